"""Hands a call's model, rows and settings to the core, and runs its jobs."""

import contextlib
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _keywords, _rows, _sklearn, _text
from ._core import Error, Output, Session
from ._keywords import Typed
from ._lent import ArrayModel, Lent, Options
from ._parts import Parts, are_parts
from ._progress import Progress
from ._rows import as_rows, is_a, is_frame, is_loader, is_path

# Keywords that only Python has, with their defaults.
OWN_KEYWORDS = {
    "device": None,
    "layer": None,
    "tokenizer": None,
    "preprocess": None,
    "kernels": True,
    "check_gradient": True,
}
# A path with one of these names must not be taken for rows in memory.
HELD_NAMES = ("data", "samples", "model", "baseline", "toward", "via", "expect", "classes", "fill", "truth")
# Keywords that take one number for each column.
PER_COLUMN = ("mean", "std", "point", "baseline_point", "via_point")


def _names_columns(labels: Any, frame: Any) -> bool:
    is_list = isinstance(labels, list | tuple) and len(labels) != len(frame)
    return is_list and all(isinstance(name, str) for name in labels)


def _follow_configuration(model: Any, settings: dict[str, Any]) -> None:
    """Takes what a Hugging Face model says of its outputs."""
    configuration = getattr(model, "config", None)
    problem, names = (getattr(configuration, name, None) for name in ("problem_type", "id2label"))
    if problem in ("multi_label_classification", "regression"):
        settings.setdefault("regression" if problem == "regression" else "multi_label", True)
    if names and len(names) > 1 and type(model).__name__.endswith("Classification"):
        settings.setdefault("classes", [names[place] for place in sorted(names)])


class Inputs:
    def __init__(
        self,
        command: str,
        model: Any,
        data: Any,
        settings: Mapping[str, Any],
        *,
        for_page: bool = False,
        has_results: bool = False,
    ) -> None:
        settings = dict(settings)
        # Among more than two classes, `predict` may go by votes, and whoever passes the probabilities wants those.
        is_of_many = len(getattr(getattr(model, "__self__", None), "classes_", ())) > 2
        self._keeps_own_rule = settings.get("threshold") is None and not is_of_many
        self.are_texts = _text.are_texts(model, data, settings)
        if is_a(model, "transformers", "Pipeline"):
            model, settings["tokenizer"] = model.model, model.tokenizer
        model = _sklearn.settle(model, settings)
        _follow_configuration(model, settings)
        self.command, self.model, self.session = command, model, Session(for_page)
        self._mask = settings.get("rows")
        own = {name: settings.pop(name, default) for name, default in OWN_KEYWORDS.items()}
        self.is_shown = bool(settings.pop("progress", True))
        self.typed: Typed = {}
        self.lent: list[Lent] = []
        self._layer, preprocess = own.pop("layer"), own.pop("preprocess")
        self._tokenizer, self._baseline = own.pop("tokenizer"), settings.get("baseline")
        self._transformer: Any = None
        if preprocess is not None:
            from ._feeds import Transformer

            self._transformer = Transformer(preprocess)
        self._options = Options(self.typed, **own)
        self._data_device = data.device if is_a(data, "torch", "Tensor") else "cpu"
        self._embed: Any = None
        # A loader that is too large to hold. For samples that came from a loader: their labels and their place in it.
        self._loader: Any = None
        self._of_samples: tuple[Any, Any] = None, None
        # The columns that an array has for a model which imputes or encodes them.
        self._table_names: list[str] = []

        excerpt = None
        if is_loader(data):
            data, excerpt = self._draw(data, settings)
        self._is_several = are_parts(data) and not self.are_texts
        if command == "report" and isinstance(model, list | tuple):
            self.model = model[0] if len(model) == 1 else model
            self.typed["model"] = [self._name_model(f"model[{place}]", own) for place, own in enumerate(model)]
        elif model is not None:
            self.typed["model"] = [self._name_model("model", model)]
        is_in_framework = any(not isinstance(lent, _sklearn.Estimator) for lent in self.lent)
        if not is_in_framework and (self._layer is not None or str(own["device"] or "cpu") != "cpu"):
            raise Error("layer= and device= are for a model that runs in Python, such as PyTorch's")
        if self._transformer and not self.lent:
            raise Error("preprocess= is for a PyTorch model. For an ONNX file, export the whole pipeline")
        others = settings.pop("other_models", None) if command == "compare" else None
        if others is not None:
            others = others if isinstance(others, list | tuple) else [others]
            names = [
                self._name_model(f"other_models[{place}]", _sklearn.settle(other, {}))
                for place, other in enumerate(others)
            ]
            self.typed |= {"other_models": names} if names else {}
        self.data: Any = None
        self.labels: Any = None
        if self.are_texts:
            if not self.lent or len(self.lent) < len(self.typed["model"]):
                raise Error("texts need a PyTorch or a scikit-learn model in memory, and no file")
            self.typed["data"], self._texts = ["data"], (data, settings.pop("label", None), settings.pop("id", None))
        elif data is not None or not has_results:
            self._hold_data(data, settings, excerpt, is_for_training=model is None and not has_results)
        if settings.get("classes") is not None and not is_path(settings["classes"]):
            self.session.hold_file("classes", "\n".join(_keywords.texts(settings.pop("classes"))).encode())
            self.typed["classes"] = ["classes"]
        columns = getattr(model, "feature_names_in_", getattr(self.data, "columns", ()))
        settings |= {name: _rows.by_columns(settings[name], columns) for name in PER_COLUMN if name in settings}
        self.typed |= _keywords.typed(command, settings, self.name_rows)

    def _name_model(self, name: str, model: Any) -> str:
        if is_path(model):
            return self.name_rows(name, model)
        if isinstance(model, bytes) or is_a(model, "onnx", "ModelProto"):
            self.session.hold_file(name, model if isinstance(model, bytes) else model.SerializeToString())
        else:
            self.lent.append(self._lend(model))
            self.session.hold_model(name, self.lent[-1], self.lent[-1].intake)
        return name

    def _lend(self, model: Any) -> Lent:
        if self.are_texts and _sklearn.is_estimator(model):
            from ._text_sklearn import VectorizedModel

            return VectorizedModel(model, self._options)
        if self.are_texts:
            from ._text_torch import TextModel

            return TextModel(model, self._tokenizer, self._layer, self._options, self._baseline)
        lent = self._lend_plainly(model)
        if self._is_several or self._transformer:
            if not hasattr(lent, "feed") or self._layer is not None:
                raise Error("several inputs and preprocess= need a PyTorch module or function, without layer=")
            if not self._is_several:
                from ._feeds import Feed

                columns = self._transformer.columns
                lent.feed, lent.intake = Feed(self._transformer), json.dumps(columns.intake)
                self._table_names = [] if columns.are_plain else columns.names
        return lent

    def _lend_plainly(self, model: Any) -> Lent:
        if _sklearn.is_estimator(model):
            estimator = _sklearn.SklearnModel(model, self._options, self._keeps_own_rule)
            self._table_names = [] if estimator.columns.are_plain else estimator.columns.names
            return estimator
        if self._layer is not None:
            from ._embedding import LayerModel

            if self.lent:
                raise Error("layer= belongs to one model, and cannot go with several")
            lent = LayerModel(model, self._layer, self._options)
            self._embed = lent.embedded
            return lent
        if callable(getattr(model, "logits", None)) and callable(getattr(model, "gradient", None)):
            return ArrayModel(model, self._options)
        if not callable(model) or isinstance(model, type):
            raise TypeError(
                "model needs a torch.nn.Module or a function of tensors, a fitted scikit-learn model, the path of an "
                f"ONNX file, or an object with logits() and gradient(). This is a {type(model).__name__}"
            )
        try:
            from ._torch import TorchModel
        except ModuleNotFoundError as error:
            raise ImportError(
                "a function as the model needs PyTorch. For another framework, pass an object with the methods "
                "logits(x) and gradient(x, weights)"
            ) from error
        return TorchModel(model, self._options, self._data_device)

    def _open(self, loader: Any) -> Any:
        from ._loaders import Loader

        return Loader(loader, self.model[0] if isinstance(self.model, list | tuple) else self.model)

    def _draw(self, source: Any, settings: dict[str, Any]) -> tuple[Any, Any]:
        """The rows that stand for a loader's, and their place in it."""
        loader = self._open(source)
        numbers = loader.drawn(settings.get("seed") or 0)
        rows, labels = loader.read(numbers)
        if settings.get("label") is None:
            settings["label"] = labels
        elif len(numbers) < len(loader.numbers):
            raise Error("label= cannot go with so large a loader. Have it give each row's label after its inputs")
        self._loader = loader if len(numbers) < len(loader.numbers) else None
        return rows, (numbers.tolist(), len(loader.numbers))

    def _hold_parts(self, data: Any, settings: dict[str, Any]) -> None:
        first = self.model[0] if isinstance(self.model, list | tuple) else self.model
        self.data = Parts(data, "data", first)
        if self.data.frame is not None and _names_columns(settings.get("label"), self.data):
            settings["label"] = ",".join(settings["label"])
        if self.lent:
            from ._feeds import PartsFeed

            label = settings["label"].split(",") if isinstance(settings.get("label"), str) else "label"
            set_aside = _keywords.texts([label, *(settings.get(name) or [] for name in ("id", "ignore", "fold"))])
            feed = PartsFeed(self.data, self._transformer, ",".join(set_aside).split(","))
            models: list[Any] = self.lent
            models[0].survey(feed)
            for lent in models:
                lent.feed = feed

    def _hold_data(self, data: Any, settings: dict[str, Any], excerpt: Any, is_for_training: bool) -> None:
        if self._is_several:
            self._hold_parts(data, settings)
        else:
            self.data = self.rows(data, "data")
        if is_frame(self.data) and _names_columns(settings.get("label"), self.data):
            settings["label"] = ",".join(settings["label"])
        if not isinstance(settings.get("label"), str | int | None):
            self.labels = settings.pop("label")
            if isinstance(self.data, str):
                raise Error('label= needs a column\'s name, or several as in "a,b", since the data is a file')
            if is_frame(self.labels) and not is_frame(self.data):
                settings.setdefault("classes", list(self.labels.columns))
            if not is_frame(self.data) and getattr(self.data, "shape", ())[1:] == (len(self._table_names),):
                settings["label"] = _rows.label_names(self.labels, self.data, self._table_names)
        if is_frame(self.data):
            if self.labels is not None:
                self.data, settings["label"] = _rows.with_labels(self.data, self.labels)
            if is_for_training and "category" not in settings:
                left_out = _keywords.texts([settings.get(name) or [] for name in ("label", "id", "ignore", "fold")])
                declared = self.data.select_dtypes("category").columns
                settings["category"] = [name for name in declared if str(name) not in [*left_out, "label"]]
        self.typed["data"] = [self.hold("data", self.data, self.labels, excerpt)]

    def rows(self, value: Any, name: str) -> Any:
        if self.are_texts:
            raise Error(f"with texts, {name}= takes a name, and no rows")
        if isinstance(self.data, Parts):
            if not isinstance(value, Mapping | tuple | list):
                raise Error(f"{name} needs the data's inputs: {', '.join(self.data.rows)}")
            return Parts(value, name, None, self.data)
        rows = as_rows(value, name)
        return self._embed(rows) if self._embed else rows

    def samples(self, given: Any, more: Typed) -> Any:
        """The rows to explain, or None for the data's own. Of a loader, they are only those that `rows=` names."""
        if self.are_texts:
            # A text needs no other rows, so samples take the data's place.
            texts, labels, ids = self._texts if given is None else (given, None, None)
            if texts is None:
                raise Error("there are no texts")
            count = _text.hold(self.session, self.lent, texts, labels, ids)
            self.data = texts.to_frame()[[]] if is_a(texts, "pandas", "Series") else np.empty((count, 0))
            return None
        asked, self._of_samples = (self.typed | more).get("rows"), (None, None)
        needs_more = given is None and self._loader and (asked is not None or self.command == "explain")
        if is_loader(given) or needs_more:
            loader = self._loader if given is None else self._open(given)
            numbers = loader.asked(asked)
            given, labels = loader.read(numbers)
            self._of_samples = labels, (numbers.tolist(), len(loader.numbers))
        return None if given is None else self.rows(given, "samples")

    def hold(self, name: str, rows: Any, labels: Any = None, excerpt: Any = None) -> str:
        """What a request calls these rows. An `excerpt` has their numbers in a larger set, and its size."""
        if excerpt and excerpt[0] != list(range(excerpt[1])):
            how = {"held": self.hold(f"{name}[some]", rows, labels), "numbers": excerpt[0], "of": excerpt[1]}
            self.session.hold_composed(name, json.dumps({"excerpt": how}))
            return name
        if isinstance(rows, Parts):
            rows.hold(self.session, name, labels)
            return name
        if isinstance(rows, str):
            return os.path.join(".", rows) if rows in HELD_NAMES else rows
        is_input = name.split("[")[0] in ("data", "samples", "baseline", "baselines", "toward", "via", "fill")
        _rows.hold(self.session, name, rows, labels, self._table_names if is_input else [])
        return name

    def name_rows(self, name: str, value: Any) -> str:
        are_inputs = not is_path(value) and name not in ("expect", "truth")
        return self.hold(name, self.rows(value, name) if are_inputs else as_rows(value, name))

    def run(self, samples: Any, more: Typed, readings: bool | None) -> Output:
        """The `samples` are what the method of that name gave. If `readings` is None, it only sets up."""
        explained = self.data if samples is None else samples
        _rows.check_mask(None if "rows" in more else self._mask, explained)
        typed = (
            self.typed
            | more
            | ({} if samples is None else {"samples": [self.hold("samples", samples, *self._of_samples)]})
        )
        if (
            _sklearn.is_estimator(self.model)
            and not self.are_texts
            and not {"expect", "missing", "mean", "std"} & typed.keys()
        ):
            set_aside = [*typed.get("label", ["label"])[0].split(","), *typed.get("id", []), *typed.get("ignore", [])]
            method, expected = _sklearn.predictions(self.model, explained, set_aside, typed)
            typed |= {} if expected is None else {"expect": [self.hold(method, expected)]}
        with contextlib.ExitStack() as stack:
            progress = stack.enter_context(contextlib.closing(Progress(self.is_shown)))
            for lent in self.lent:
                stack.enter_context(lent.borrowed())
                lent.tick = progress.tick
            if any(lent.has_changed() for lent in self.lent):
                self.session.forget()
            return self.session.run(self.command, typed, readings, progress.show)
