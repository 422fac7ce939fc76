"""The calls that explain."""

import collections
import functools
import hashlib
import threading
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _keywords, _sklearn
from ._inputs import Inputs
from ._parts import Parts
from ._results import Comparison, Result, warn
from ._rows import Array, check_mask, is_a

# A counterfactual takes many small calls of the model, so by default only so many rows are put into words.
MOST_READINGS = 20

# The last explainers that were unpickled in this process, which gets the same one again with every task.
_RESTORED: collections.OrderedDict[str, "Explainer"] = collections.OrderedDict()
MOST_RESTORED = 2


class Explainer:
    """Explains any number of batches. It takes what `explain` takes, and keeps the set-up between calls.

    It keeps the data as it was when it was made. A model in Python is set up again if it has changed.
    Its pickle holds the set-up too, so a worker does not repeat the training, the predictions or the search.
    """

    def __init__(self, model: Any, data: Any, **settings: Any) -> None:
        self._arguments, self._name, self._lock = (model, data, dict(settings)), uuid.uuid4().bytes, threading.RLock()
        self._readings = settings.pop("readings", None)
        self._set_up = functools.partial(Inputs, "explain", model, data, settings)
        self._inputs = self._set_up()
        self._fit = self._fit_of_estimator()

    def _fit_of_estimator(self) -> bytes | None:
        return _sklearn.digest(self._arguments[0]) if _sklearn.is_estimator(self._inputs.model) else None

    def _follow_refit(self) -> None:
        """An estimator is converted once, so one that was fitted again must be read afresh."""
        if (fit := self._fit_of_estimator()) != self._fit:
            self._inputs, self._fit = self._set_up(), fit

    def explain(self, samples: Any = None, *, rows: Any = None, ids: Any = None) -> Result:
        """Explains the samples or, without any, the data. `rows` or `ids` choose among them."""
        with self._lock:
            result = self._explain(samples, {"rows": rows, "ids": ids}, self._readings)
        warn(result.doubts)
        return result

    __call__ = explain

    def __reduce__(self) -> tuple[Any, ...]:
        # Texts need no set-up.
        if self._inputs.are_texts:
            return functools.partial(Explainer, **self._arguments[2]), self._arguments[:2]
        with self._lock:
            self._follow_refit()
            self._inputs.run(None, {}, None)
            handover = self._inputs.session.hand_over()
        return _restored, (hashlib.sha256(self._name + handover).hexdigest(), *self._arguments, handover)

    def _explain(self, samples: Any, settings: dict[str, Any], readings: bool | None) -> Result:
        self._follow_refit()
        inputs = self._inputs
        more = _keywords.typed("explain", settings, inputs.name_rows)
        samples = inputs.samples(samples, more)
        explained = inputs.data if samples is None else samples
        check_mask(settings.get("rows"), explained)
        if readings is None:
            readings = self._count(explained, inputs.typed | more) <= MOST_READINGS
        output = inputs.run(samples, more, readings)
        result = Result(output, None if "point" in inputs.typed else explained)
        result._trial = inputs.lent[0].tried_logits if inputs.lent and not inputs.are_texts else None
        return result

    def _count(self, explained: Any, typed: _keywords.Typed) -> float:
        """How many rows will be explained, as far as that shows before any file is read."""
        if "ids" in typed or "point" in typed:
            return len(typed.get("ids", [0]))
        if "rows" in typed:
            ends = [item.split("-") for item in typed["rows"]]
            return sum(int(own[-1]) - int(own[0]) + 1 for own in ends if all(end.isdigit() for end in own))
        if isinstance(explained, str):
            return float("inf")
        if isinstance(explained, Parts):
            return len(explained)
        is_one_row = explained.shape == np.shape(self._inputs.data)[1:] or not explained.shape
        return 1 if is_one_row else len(explained)


def _restored(key: str, model: Any, data: Any, settings: dict[str, Any], handover: bytes) -> Explainer:
    explainer = _RESTORED.pop(key, None)
    if explainer is None:
        explainer = Explainer(model, data, **settings)
        explainer._inputs.session.take_over(handover)
    _RESTORED[key] = explainer
    while len(_RESTORED) > MOST_RESTORED:
        _RESTORED.popitem(last=False)
    return explainer


def explain(model: Any, data: Any, samples: Any = None, **settings: Any) -> Result:
    """Explains a model's predictions for the samples, by default with Integrated Gradients from the contrast baseline.

    model: A torch.nn.Module or any function from a tensor to logits; a fitted scikit-learn model; the path of
        an ONNX or footpoint model; an object with logits(x) and gradient(x, weights) over NumPy arrays; or None, to
        train one on the data's labels.
    data: Rows like those that the model was trained on: an array, a tensor, a data frame, a path, or a PyTorch
        Dataset or DataLoader. They give the other class, the range and the mean. For a model of several inputs, they
        are a tuple or a dictionary, which it gets by position or by keyword.
    samples: The rows to explain, or one row. By default they are all of the data.

    These keywords are Python's own:

    device: Where a function's input goes. By default it follows the weights, or else the data.
    tokenizer: For texts: one of Hugging Face, or a function from a text to its ids. The data is then the texts.
    layer: A part of the module whose output is explained in place of the input. An embedding makes ids a text.
    preprocess: A fitted scikit-learn transformer that makes a PyTorch model's input from the raw frame.
    kernels: False keeps a plain nn.Sequential in PyTorch.
    check_gradient: False takes the model's gradient on trust.
    readings: Whether each row gets sentences and a counterfactual. By default up to 20 rows do.
    progress: False hides the progress of a long run.
    """
    return Explainer(model, data, **settings).explain(samples)


def baselines(model: Any, data: Any, samples: Any = None, **settings: Any) -> Any:
    """Only the baselines, in the samples' shape, to hand to Captum. It takes what `explain` takes.

    Samples that are a tensor get a tensor of their type, on their device. A row that has no baseline gets NaN.
    """
    result = Explainer(model, data, **settings)._explain(samples, {"steps": 1}, readings=False)
    # One node gives no integral, so the doubts about that are void.
    warn([doubt for doubt in result.doubts if doubt.code != "rows_in_doubt"] + result._unexplained())
    like, found = data if samples is None else samples, result.baselines
    if isinstance(found, dict):
        return {name: _like(like[name] if isinstance(like, Mapping) else None, own) for name, own in found.items()}
    if isinstance(found, tuple):
        return tuple(map(_like, like, found)) if isinstance(like, tuple | list) else found
    return _like(like, found)


def _like(given: Any, values: Array) -> Any:
    if not is_a(given, "torch", "Tensor"):
        return values
    return (given if given.is_floating_point() else given.float()).new_tensor(values)


def compare(model: Any, data: Any, samples: Any = None, **settings: Any) -> Comparison:
    """Sets baselines or methods side by side on a model. The arguments are those of `explain`."""
    inputs = Inputs("compare", model, data, settings)
    comparison = Comparison(inputs.run(inputs.samples(samples, {}), {}, False))
    warn(comparison.doubts)
    return comparison


explain.__doc__ = f"{explain.__doc__}{_keywords.describe('explain')}"
compare.__doc__ = f"{compare.__doc__}\n{_keywords.describe('compare')}"
