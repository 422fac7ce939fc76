"""Turns the core's flat rows into the arguments of a PyTorch model, in a way that gradients pass."""

import copy
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import _lookups
from ._checks import are_close
from ._core import Error
from ._parts import Parts, signature_of
from ._pipelines import Columns, refuse_step_functions
from ._rows import Array, as_array, is_frame

# More are the words of a text, and no table's.
MOST_CATEGORIES = 20_000


def _is_picture(rows: Array) -> bool:
    """Its whole numbers are shades, which the model gets as real numbers."""
    return rows.ndim > 2 and rows.dtype in (np.uint8, np.int16, np.uint16) and rows.max(initial=0) > 1


class Transformer:
    """A fitted scikit-learn transformer in front of the model. Its slopes come from central differences."""

    def __init__(self, transformer: Any) -> None:
        if not hasattr(transformer, "transform") or not hasattr(transformer, "n_features_in_"):
            raise Error("preprocess= needs a fitted scikit-learn transformer, such as a ColumnTransformer")
        self._transformer = copy.deepcopy(transformer)
        refuse_step_functions(self._transformer)
        self.columns = Columns(self._transformer, None, takes_numbers=False)

    def of_raw(self, rows: Any) -> Array:
        with warnings.catch_warnings(action="ignore"):
            outputs = as_array(self._transformer.transform(rows))
        try:
            return outputs.astype(float)
        except ValueError as error:
            raise Error(f"preprocess= must put out only numbers ({error})") from None

    def _of_features(self, x: Array) -> Array:
        with self.columns.blended(x) as rows:
            return self.of_raw(rows)

    def start(self, x: Array, settings: dict[str, list[str]]) -> None:
        real = self.columns.start(x, settings, self.of_raw)
        if not are_close(self._of_features(real), self.of_raw(self.columns.raw(real)), 1e-6):
            raise Error("preprocess= has no gradient, since it reads a category outside its encoders")

    def __call__(self, x: Tensor) -> Tensor:
        rows = as_array(x).astype(float)

        class Transform(torch.autograd.Function):
            @staticmethod
            def forward(_: Any, x: Tensor) -> Tensor:
                return torch.from_numpy(self._of_features(rows)).to(x)

            @staticmethod
            def backward(_: Any, *weights: Tensor) -> Tensor:
                return torch.from_numpy(self.columns.slopes(self._of_features, rows, as_array(weights[0]))).to(x)

        return Transform.apply(x)


class Feed:
    """For one table that goes through a transformer."""

    def __init__(self, transformer: Transformer | None) -> None:
        self.transformer = transformer

    def start(self, x: Array, inputs: list[dict[str, Any]], settings: dict[str, list[str]]) -> None:
        assert self.transformer
        self.transformer.start(x, settings)

    def __call__(self, model: Callable[..., Any], x: Tensor) -> Any:
        assert self.transformer
        return model(self.transformer(x))


class PartsFeed(Feed):
    """For several inputs, of which the frame goes through any transformer."""

    def __init__(self, parts: Parts, transformer: Transformer | None, set_aside: list[str]) -> None:
        super().__init__(transformer)
        self._parts, self._set_aside = parts, {name.casefold() for name in set_aside}
        self._transformed = next((key for key, rows in parts.rows.items() if transformer and is_frame(rows)), None)
        self._codes: dict[str, list[_lookups.Column]] = {}
        if transformer:
            if sum(map(is_frame, parts.rows.values())) != 1:
                raise Error("with several inputs, preprocess= needs exactly one of them to be a frame")
            parts.intakes[str(self._transformed)] = transformer.columns.intake

    def _table(self, key: str) -> Any:
        rows = self._parts.rows[key]
        if not is_frame(rows) or key == self._transformed:
            return rows
        return rows[[name for name in rows.columns if str(name).casefold() not in self._set_aside]]

    def _call(self, model: Callable[..., Any], tensors: dict[str, Tensor]) -> Any:
        return model(**tensors) if self._parts.is_keyword else model(*tensors.values())

    def survey(self, model: Callable[..., Any], like: Tensor) -> None:
        """Finds the categories among the whole numbers. Real numbers get the type and the device of `like`."""
        if signature := signature_of(model):
            try:
                self._call(signature.bind, dict.fromkeys(self._parts.rows, like))
            except TypeError as error:
                raise Error(
                    f"the data has the inputs {', '.join(self._parts.rows)}, which the model does not take ({error}). "
                    "Labels go in label="
                ) from None
        tables = {key: self._table(key) for key in self._parts.rows}
        kinds = {
            key: {own.kind for own in (rows.dtypes if is_frame(rows) else [rows.dtype])} for key, rows in tables.items()
        }
        arrays = [
            key
            for key in tables
            if not is_frame(tables[key]) and kinds[key] <= set("iub") and not _is_picture(tables[key])
        ]
        frames = [
            key for key in tables if is_frame(tables[key]) and kinds[key] <= set("iu") and key != self._transformed
        ]
        for key in arrays:
            if np.abs(tables[key], dtype=float).max(initial=0) > 2**24:
                raise Error(f"the input {key} has whole numbers above 16,777,216, which float32 cannot hold")
            self._parts.passed[key] = list(range(math.prod(tables[key].shape[1:])))
        try:
            self._find_categories(model, like, arrays + frames)
        except RuntimeError:
            # A frame of whole numbers is more often one of measurements.
            if not frames:
                raise
            self._find_categories(model, like, arrays)

    def _find_categories(self, model: Callable[..., Any], like: Tensor, wholes: list[str]) -> None:
        # A picture's or a signal's whole numbers are no codes.
        tables = {key: self._table(key) for key in wholes}
        codes = {key: np.asarray(rows) for key, rows in tables.items() if rows.ndim <= 2}
        codes = {key: own.reshape(len(own), -1).astype(np.int64) for key, own in codes.items() if own.dtype != bool}
        first = {key: self._first_row(key, like, key in wholes) for key in self._parts.rows} if codes else {}
        found = {}
        for key, own in codes.items():

            def run(rows: Tensor, key: str = key) -> Any:
                tensors = {name: row.expand(len(rows), *row.shape[1:]).clone() for name, row in first.items()}
                return self._call(model, tensors | {key: rows.reshape(tensors[key].shape).to(tensors[key])})

            found[key] = _lookups.find(run, own)
        for key, columns in found.items():
            if any(column.uses for column in columns):
                self._encode(key, columns)

    def _first_row(self, key: str, like: Tensor, is_whole: bool) -> Tensor:
        row = self._table(key)[:1]
        row = self.transformer.of_raw(row) if self.transformer and key == self._transformed else np.array(row)
        if is_whole:
            return torch.from_numpy(row).to(like.device)
        if row.dtype == object:
            raise Error(
                f"the input {key} has a column that is no number. Encode it, or pass its encoder as preprocess="
            )
        return torch.from_numpy(row).to(like).nan_to_num()

    def _encode(self, key: str, columns: list[_lookups.Column]) -> None:
        rows, widths = self._table(key), [len(column.categories) or 1 for column in columns]
        if sum(widths) > MOST_CATEGORIES:
            raise Error(
                f"the input {key} has {sum(widths):,} categories in all, and the limit is {MOST_CATEGORIES:,}. For "
                "a text or a long sequence of codes, explain from its embedding with layer="
            )
        places = [f"{key}[{at}]" for at in range(len(columns))] if len(columns) > 1 else [key]
        firsts = np.cumsum([0, *widths]).tolist()
        taken = [
            {"name": str(name), "first_feature": first, "categories": list(map(str, column.categories.tolist()))}
            | {"takes_others": False, "imputer": None, "has_flag": False}
            for name, first, column in zip(getattr(rows, "columns", places), firsts, columns, strict=False)
        ]
        self._codes[key], self._parts.intakes[key] = columns, {"columns": taken, "is_named": True}
        self._parts.passed[key] = [first for first, column in zip(firsts, columns, strict=False) if not column.uses]

    def start(self, x: Array, inputs: list[dict[str, Any]], settings: dict[str, list[str]]) -> None:
        self._widths = [math.prod(own["shape"]) for own in inputs]
        for own, width in zip(inputs, self._widths, strict=True):
            if own["name"] == self._transformed:
                super().start(x[:, own["first"] : own["first"] + width], inputs, settings)

    def __call__(self, model: Callable[..., Any], x: Tensor) -> Any:
        tensors: dict[str, Tensor] = {}
        blends: list[tuple[_lookups.Column, Tensor]] = []
        for (key, given), flat in zip(self._parts.rows.items(), x.split(self._widths, 1), strict=True):
            if self.transformer and key == self._transformed:
                tensors[key] = self.transformer(flat)
                continue
            if columns := self._codes.get(key):
                shares = list(zip(columns, flat.split([len(own.categories) or 1 for own in columns], 1), strict=True))
                blends += shares
                flat = torch.stack(
                    [
                        flat.new_tensor(own.categories)[some.argmax(1)] if own.uses else some[:, 0]
                        for own, some in shares
                    ],
                    1,
                )
            tensors[key] = (flat if is_frame(given) else flat.reshape(len(x), *given.shape[1:])).clone()
            if key in self._parts.passed:
                kind = torch.int64 if is_frame(given) else torch.from_numpy(given[:0].copy()).dtype
                tensors[key] = tensors[key].detach().round().to(kind)
        if not blends:
            return self._call(model, tensors)
        with _lookups.blending(blends):
            return self._call(model, tensors)
