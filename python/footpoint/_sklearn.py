"""A fitted scikit-learn model. It runs as ONNX if that gives its own outputs, and otherwise by central differences."""

import copy
import hashlib
import io
import json
import pickle
import types
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _core, _skl2onnx
from ._core import Error
from ._lent import Lent, Options, Weigh
from ._pipelines import MOST_VALUES_IN_CALL, Columns, as_texts, parts, refuse_step_functions
from ._rows import Array, is_a, is_frame

# Added to a probability, so that one which has rounded to 0 keeps a logarithm.
LEAST_PROBABILITY = 1e-10
# The points on the way from one row to another at which the model is tried.
NODES = 512
# The share of the change along those ways that may come in jumps.
MOST_JUMPS = 0.05


def is_estimator(model: Any) -> bool:
    return is_a(model, "sklearn.base", "BaseEstimator")


def settle(model: Any, settings: dict[str, Any]) -> Any:
    """Puts what a model says of its outputs into the settings. A method such as `predict_proba` gives its model."""
    if isinstance(model, list | tuple):
        each = [dict(settings) for _ in model]
        models = [settle(one, own) for one, own in zip(model, each, strict=True)]
        if len({str(own.get("threshold")) for own in each}) > 1:
            raise Error("the models have different thresholds. Name one for all of them with threshold=")
        settings |= each[0] if each else {}
        return models
    method = ""
    if is_estimator(getattr(model, "__self__", None)):
        method, model = model.__name__, model.__self__
    if not is_estimator(model):
        return model
    from sklearn.base import is_regressor
    from sklearn.utils.validation import check_is_fitted

    classifier, threshold = _without_threshold(model, settings.get("threshold") is None)
    check_is_fitted(classifier)
    if is_regressor(classifier):
        settings["regression"] = True
    elif method == "decision_function" or not hasattr(classifier, "predict_proba"):
        settings["returns"] = "logits"
    if threshold:
        settings["threshold"] = threshold
    return model


def _without_threshold(model: Any, is_wanted: bool = True) -> tuple[Any, dict[str, float]]:
    """The classifier inside one with a tuned or fixed threshold, and that threshold with its class."""
    inner = getattr(model, "best_estimator_", model)
    if steps := getattr(inner, "steps", None):
        inner, (last, rule) = copy.copy(inner), _without_threshold(steps[-1][1], is_wanted)
        inner.steps = [*(own for own in steps[:-1] if own[1] not in (None, "passthrough")), (steps[-1][0], last)]
        return inner, rule
    if type(inner).__name__ == "FrozenEstimator":
        return _without_threshold(inner.estimator, is_wanted)
    kinds = ("TunedThresholdClassifierCV", "FixedThresholdClassifier")
    if not any(is_a(inner, "sklearn.model_selection", kind) for kind in kinds):
        return inner, {}
    classifier = _without_threshold(getattr(inner, "estimator_", inner.estimator))[0]
    if not is_wanted or not hasattr(classifier, "classes_"):
        return classifier, {}
    is_on_logit = inner.response_method == "decision_function" or not hasattr(classifier, "predict_proba")
    if hasattr(inner, "best_threshold_"):
        event, threshold = inner._curve_scorer._get_pos_label(), inner.best_threshold_
    else:
        event, threshold = (
            inner.pos_label,
            (0 if is_on_logit else 0.5) if inner.threshold == "auto" else inner.threshold,
        )
    name = as_texts([classifier.classes_[1] if event is None else event])[0]
    # scikit-learn puts a row on the threshold above it, and a tuned one is some row's own score.
    share = float(1 / (1 + np.exp(-threshold)) if is_on_logit else threshold)
    return classifier, {name: share - 1e-6 * min(share, 1 - share) * hasattr(inner, "best_threshold_")}


def _shares(logits: Array) -> Array:
    logits = logits.reshape(len(logits), -1).astype(float)
    logits = np.pad(logits, ((0, 0), (logits.shape[1] == 1, 0)))
    powers = np.exp(logits - logits.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def _stacked(outputs: Any) -> Any:
    """`MultiOutputClassifier` gives one array of probabilities for each label."""
    if isinstance(outputs, list) and any(own.shape[1] != 2 for own in outputs):
        raise Error("each of the model's outputs must have two classes. Explain one of its estimators_ at a time")
    return np.stack([own[:, 1] for own in outputs], 1) if isinstance(outputs, list) else outputs


class Estimator(Lent):
    """Which of its methods gives the logits, whatever its rows are."""

    _method: str

    def __init__(self, model: Any, options: Options, keeps_own_rule: bool) -> None:
        super().__init__(options)
        self._whole, self._keeps_own_rule = copy.deepcopy(model), keeps_own_rule
        self._model, self._threshold = _without_threshold(self._whole, keeps_own_rule)
        refuse_step_functions(self._model)
        classes = getattr(self._model, "classes_", None)
        self.classes = list(as_texts(classes)) if isinstance(classes, np.ndarray) else None

    def _call(self, method: str, rows: Any, model: Any = None) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return _stacked(getattr(self._model if model is None else model, method)(rows))

    def _outputs_for(self, rows: Any) -> Array:
        outputs = self._call(self._method, rows)
        if self._method != "predict_proba":
            return np.asarray(outputs, float)
        if (
            self.options.settings.get("score", ["probability"]) != ["probability"]
            and outputs.min() < 1e3 * LEAST_PROBABILITY
        ):
            raise Error('the model gives a probability too near 0 or 1 to have a logit. Use score="probability"')
        absences = np.log(1 - outputs.astype(float) + LEAST_PROBABILITY) if self.are_labels else 0
        return np.log(outputs + LEAST_PROBABILITY, dtype=float) - absences

    def _choose_method(self, rows: Any) -> str:
        """A probability has lost digits that its logit still has."""
        if "regression" in self.options.settings:
            return "predict"
        if self.options.settings.get("returns") == ["logits"]:
            if not hasattr(self._model, "decision_function"):
                raise Error("the model has neither predict_proba nor decision_function to explain")
            self.are_labels = self._call("predict", rows).ndim > 1
            return "decision_function"
        shares = self._call("predict_proba", rows)
        if not np.allclose(shares.sum(1), 1, atol=1e-3):
            self.are_labels = True
            return "predict_proba"
        has_exact_logarithms = any(hasattr(part, "predict_joint_log_proba") for part in parts(self._model))
        for method in ["decision_function", *["predict_log_proba"] * has_exact_logarithms]:
            own = _shares(self._call(method, rows)) if hasattr(self._model, method) else np.empty(0)
            if own.shape == shares.shape and np.allclose(own, shares, 0, 1e-6):
                return method
        return "predict_proba"

    def _read_outputs(self, x: Array, outputs: Array) -> bool:
        return self._method != "predict" and "returns" not in self.options.settings

    def describe(self) -> str:
        return f"The model runs in scikit-learn, with gradients from central differences of its {self._method}."


class SklearnModel(Estimator):
    def __init__(self, model: Any, options: Options, keeps_own_rule: bool) -> None:
        super().__init__(model, options, keeps_own_rule)
        try:
            self._onnx: bytes | None = _skl2onnx.to_onnx(self._model)
            intake = json.loads(_core.intake(self._onnx))
        except (Error, ImportError) as error:
            self._onnx, self._why_no_onnx, intake = None, str(error), None
        self.columns = Columns(self._model, intake, takes_numbers=self._onnx is not None)
        self.intake = json.dumps(self.columns.intake)

    def start(self, x: Array) -> None:
        self._real = self.columns.start(
            x, self.options.settings, lambda rows: self._call(self._choose_method(rows), rows)
        )
        rows = self.columns.raw(self._real)
        self._method = self._choose_method(rows)
        self._real_outputs = self._outputs_for(rows)
        if self.are_labels and self._method == "predict_proba":
            self._onnx, self._why_no_onnx = None, "it takes no scikit-learn model of several labels"

    def forward(self, x: Array) -> Array:
        with self.columns.blended(x.reshape(len(x), -1).astype(float)) as rows:
            return self._outputs_for(rows)

    def backward(self, x: Array, weigh: Weigh) -> tuple[Array, Array]:
        def run(rows: Array) -> Array:
            self.tick()
            return self.forward(rows)

        flat, outputs = x.reshape(len(x), -1).astype(float), self.forward(x)
        return outputs, self.columns.slopes(run, flat, weigh(outputs).reshape(len(x), -1)).reshape(x.shape)

    def measure(self, x: Array) -> tuple[int | None, int]:
        return min(200 * x[0].size ** 2, 10**8), max(1, MOST_VALUES_IN_CALL // (8 * x[0].size))

    def _agrees(self, outputs: Array) -> bool:
        """With the model's own, on real rows and on each category."""
        own, outputs = (values.reshape(len(self._real), -1) for values in (self._real_outputs, outputs))
        if self._method == "predict":
            return bool(np.abs(outputs[:, -own.shape[1] :] - own).max() <= 1e-4 * own.std() + 1e-5 * np.abs(own).max())
        return _shares(own).shape == _shares(outputs).shape and np.allclose(_shares(own), _shares(outputs), 0, 1e-4)

    def as_network(self, x: Array, logits: Array) -> bytes | None:
        if self._onnx and not self._agrees(np.array(_core.logits(self._onnx, self._real.astype(np.float32)))):
            self._onnx, self._why_no_onnx = None, "skl2onnx converts the model to one with other outputs"
        return self._onnx

    def _ways(self, x: Array, held: list[int]) -> tuple[Array, Array]:
        """Points on the way from each of some rows to another, and that way."""
        x = x.reshape(len(x), -1).astype(float)[
            :: max(2, len(x) * NODES * x[0].size // MOST_VALUES_IN_CALL) if len(x) > 8 else 1
        ]
        ways = np.roll(x, 1, 0) - x
        ways[:, held] = 0
        return x[:, None] + np.linspace(0, 1, NODES)[:, None] * ways[:, None], ways

    def check(self, x: Array, held: list[int], runs_here: bool) -> bool:
        can_blend = self._agrees(self.forward(self._real))
        if runs_here and not can_blend:
            raise Error("the model has no gradient, since it reads a category outside its encoders")
        if self._keeps_own_rule and self._method != "predict" and self.classes and not self.are_labels:
            points = self._ways(x, [])[0].reshape(-1, self._real.shape[1])
            self._check_predict(self.columns.raw(np.concatenate([self._real, points])))
        if runs_here and self.options.check_gradient:
            self._check_smoothness(*self._ways(x, held))
        return False

    def _check_predict(self, rows: Any) -> None:
        assert self.classes
        shares, said = _shares(self._outputs_for(rows)), self._call("predict", rows, self._whole)
        said = (said.reshape(-1, 1) == self._model.classes_).argmax(1)
        ranked = shares.copy()
        for name, threshold in self._threshold.items():
            ranked[:, self.classes.index(name)] += 1 - 2 * threshold
        differs = ranked.max(1) - ranked[np.arange(len(said)), said] > 1e-3
        if not differs.any():
            return
        remedies = ['For the classes of its decision function, add returns="logits"'] * (
            self._method == "predict_proba" and hasattr(self._model, "decision_function")
        )
        if len(self.classes) > 2:
            remedies = ["To go by the likeliest class, pass model.predict_proba as the model"] * hasattr(
                self._model, "predict_proba"
            )
        else:
            below, above = shares[said == 0, 1].max(initial=0), shares[said == 1, 1].min(initial=1)
            remedies.insert(0, f'For the same classes, add threshold="{self.classes[1]}={(below + above) / 2:.3g}"')
        cause = f"the model's predict() does not follow its probabilities at {differs.mean():.1%} of the points tried"
        raise Error(". ".join([cause, *remedies]))

    def _check_smoothness(self, points: Array, ways: Array) -> None:
        """Slopes on a short stretch around each point miss a jump between two points."""
        near = [self.forward((points + side * 1e-6 * ways[:, None]).reshape(-1, ways.shape[1])) for side in (0, 1)]
        here, ahead = (own.reshape(len(ways), NODES, -1) for own in near)
        changes, slopes = np.diff(here, axis=1), (ahead - here) / 1e-6 / (NODES - 1)
        missed = np.abs((changes - (slopes[:, 1:] + slopes[:, :-1]) / 2).sum(1)).sum()
        if (share := missed / (np.abs(changes).sum() + 1e-5)) > MOST_JUMPS:
            raise Error(
                f"the model is not supported: jumps make {min(1, share):.0%} of the change in its output, and have no "
                "gradient. Rounding, binning and voting make them. Hold such columns with fix=[...], or use SHAP"
            )

    def to_onnx(self) -> bytes:
        if self._onnx is None:
            raise Error(f"the page needs an ONNX model, and {self._why_no_onnx}")
        return self._onnx

    def weights(self) -> Iterator[Array]:
        yield self._real_outputs


def digest(model: Any) -> bytes | None:
    """It changes when the model is fitted again. `None` for one that holds something that no pickle takes."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, own: Any) -> int | None:
            # A pipeline may hold lambdas and local classes.
            return id(own) if isinstance(own, types.FunctionType | type) else None

    try:
        Pickler(file := io.BytesIO()).dump(model)
    except (TypeError, pickle.PicklingError):
        return None
    return hashlib.sha256(file.getbuffer()).digest()


def predictions(
    model: Any, rows: Any, set_aside: list[str], settings: dict[str, list[str]]
) -> tuple[str, Array | None]:
    """A method's name and what it gives, for the core to check its reading of the rows by. `None` if it cannot tell."""
    method = (
        "predict" if "regression" in settings else "decision_function" if "returns" in settings else "predict_proba"
    )
    if isinstance(rows, str) or not hasattr(model, method):
        return method, None
    try:
        if is_frame(rows) and hasattr(model, "feature_names_in_"):
            rows = rows[list(model.feature_names_in_)]
        elif is_frame(rows):
            others = {name.casefold() for name in set_aside}
            rows = rows[[name for name in rows.columns if str(name).casefold() not in others]]
        rows = rows if is_frame(rows) else rows.reshape(-1, model.n_features_in_)
        with warnings.catch_warnings(action="ignore"):
            outputs = getattr(model, method)(rows)
            are_competing = method == "decision_function" and model.predict(rows[:1]).ndim == 1
        return method, _shares(outputs) if are_competing else _stacked(outputs)
    except (AttributeError, KeyError, TypeError, ValueError):
        # The core says better what is wrong with such rows, or mends them.
        return method, None
