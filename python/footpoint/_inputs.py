"""Hands a call's model, rows and settings to the core, and runs its jobs."""

import contextlib
import os
from collections.abc import Mapping
from typing import Any

from . import _keywords, _rows, _sklearn
from ._core import Error, Output, Session
from ._keywords import Typed
from ._lent import ArrayModel, Lent, Options
from ._progress import Progress
from ._rows import as_rows, is_a, is_frame, is_path

# Keywords that only Python has, with their defaults.
OWN_KEYWORDS = {"device": None, "layer": None, "kernels": True, "check_gradient": True}
# A path with one of these names must not be taken for rows in memory.
HELD_NAMES = ("data", "samples", "model", "baseline", "toward", "via", "expect", "classes", "fill", "truth")
# Keywords that take one number for each column.
PER_COLUMN = ("mean", "std", "point", "baseline_point", "via_point")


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
        self._keeps_own_rule = settings.get("threshold") is None
        model = _sklearn.settle(model, settings)
        self.command, self.model, self.session = command, model, Session(for_page)
        self._mask = settings.get("rows")
        own = {name: settings.pop(name, default) for name, default in OWN_KEYWORDS.items()}
        self.is_shown = bool(settings.pop("progress", True))
        self.typed: Typed = {}
        self.lent: list[Lent] = []
        self._layer = own.pop("layer")
        self._options = Options(self.typed, **own)
        self._data_device = data.device if is_a(data, "torch", "Tensor") else "cpu"
        self._embed: Any = None
        # The columns that an array has for a model which imputes or encodes them.
        self._table_names: list[str] = []

        if command == "report" and isinstance(model, list | tuple):
            self.model = model[0] if len(model) == 1 else model
            self.typed["model"] = [self._name_model(f"model[{place}]", own) for place, own in enumerate(model)]
        elif model is not None:
            self.typed["model"] = [self._name_model("model", model)]
        is_in_framework = any(not isinstance(lent, _sklearn.SklearnModel) for lent in self.lent)
        if not is_in_framework and (self._layer is not None or str(own["device"] or "cpu") != "cpu"):
            raise Error("layer= and device= are for a model that runs in Python, such as PyTorch's")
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
        if data is not None or not has_results:
            self._hold_data(data, settings, is_for_training=model is None and not has_results)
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

    def _hold_data(self, data: Any, settings: dict[str, Any], is_for_training: bool) -> None:
        self.data = self.rows(data, "data")
        if not isinstance(settings.get("label"), str | int | None):
            self.labels = settings.pop("label")
            if isinstance(self.data, str):
                raise Error("label= needs a column's name, since the data is a file")
        if is_frame(self.data):
            if self.labels is not None:
                self.data, settings["label"] = _rows.with_labels(self.data, self.labels)
            if is_for_training and "category" not in settings:
                left_out = _keywords.texts([settings.get(name) or [] for name in ("label", "id", "ignore", "fold")])
                declared = self.data.select_dtypes("category").columns
                settings["category"] = [name for name in declared if str(name) not in [*left_out, "label"]]
        self.typed["data"] = [self.hold("data", self.data, self.labels)]

    def rows(self, value: Any, name: str) -> Any:
        rows = as_rows(value, name)
        return self._embed(rows) if self._embed else rows

    def hold(self, name: str, rows: Any, labels: Any = None) -> str:
        """What a request calls these rows."""
        if isinstance(rows, str):
            return os.path.join(".", rows) if rows in HELD_NAMES else rows
        is_input = name.split("[")[0] in ("data", "samples", "baseline", "baselines", "toward", "via", "fill")
        _rows.hold(self.session, name, rows, labels, self._table_names if is_input else [])
        return name

    def name_rows(self, name: str, value: Any) -> str:
        are_inputs = not is_path(value) and name not in ("expect", "truth")
        return self.hold(name, self.rows(value, name) if are_inputs else as_rows(value, name))

    def run(self, samples: Any, more: Typed, readings: bool) -> Output:
        """`samples` have been through `rows`."""
        explained = self.data if samples is None else samples
        _rows.check_mask(None if "rows" in more else self._mask, explained)
        typed = self.typed | more | ({} if samples is None else {"samples": [self.hold("samples", samples)]})
        if _sklearn.is_estimator(self.model) and not {"expect", "missing", "mean", "std"} & typed.keys():
            set_aside = [*typed.get("label", ["label"]), *typed.get("id", []), *typed.get("ignore", [])]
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
