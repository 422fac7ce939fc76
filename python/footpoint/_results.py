"""What a call gives back."""

import collections
import functools
import html
import inspect
import io
import json
import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from . import _views
from ._core import Error, Output, kind_of
from ._parts import Parts
from ._rows import Array, as_array, is_frame
from ._words import Words

DIAGNOSTICS = [
    *("status", "predicted", "target", "against", "score", "baseline_score", "completeness_gap", "distance"),
    *("crossings", "angle", "negative_share", "remoteness", "nodes", "warning_count"),
]
HEADER_ARRAYS = ("features", "shape", "classes", "columns", "thresholds")


class Doubt(UserWarning):
    """Something that casts doubt on a result. Its words may change from one release to the next, and its code not."""

    def __init__(self, text: str, code: str = "unknown") -> None:
        super().__init__(text)
        self.code = code


def warn(doubts: list[Doubt]) -> None:
    """As from the user's own line."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=level)


def framed(page: str, height: int) -> str:
    """A whole page in a notebook's cell, where its style and its script cannot reach the notebook."""
    return (
        f'<iframe title="footpoint" sandbox="allow-scripts allow-downloads" srcdoc="{html.escape(page)}" '
        f'style="width: 100%; height: {height}px; border: 1px solid #dee2e8; resize: vertical"></iframe>'
    )


class Stored:
    """An output of the core."""

    def __init__(self, output: Output | None) -> None:
        self._kept = output

    @property
    def _output(self) -> Output:
        if self._kept is None:
            raise Error(
                "a result from an .npz file, or one of .inputs, has only its arrays. Use a whole result or its .json"
            )
        return self._kept

    @functools.cached_property
    def _header(self) -> dict[str, Any]:
        return json.loads(self._output.header())

    @property
    def notes(self) -> list[str]:
        """All that the run reported, such as how the model ran and its accuracy."""
        return [note["text"] for note in self._notes]

    @property
    def doubts(self) -> list[Doubt]:
        """The notes that are warnings."""
        return [Doubt(note["text"], note["code"]) for note in self._notes if note["is_warning"]]

    @property
    def _notes(self) -> list[dict[str, Any]]:
        sections = self._header.get("labels", [self._header])
        return list({note["text"]: note for section in sections for note in section["notes"]}.values())

    def __repr__(self) -> str:
        is_terminal = bool(os.environ.get("FORCE_COLOR")) or (sys.stdout is not None and sys.stdout.isatty())
        has_colours = is_terminal and not os.environ.get("NO_COLOR")
        return object.__repr__(self) if self._kept is None else self._kept.to_text(has_colours)

    def _repr_html_(self) -> str | None:
        return None if self._kept is None else framed(self._kept.to_bytes("html").decode(), 640)


class Run(Stored):
    """An output that can be loaded again."""

    @property
    def settings(self) -> dict[str, Any]:
        """The version, the whole request, and hashes of the model and the data."""
        return self._header["settings"]

    def save(self, path: str | os.PathLike[str], *, aggregate: bool = False) -> None:
        """Writes the format that the ending names, as the command line does. An `aggregate` report holds no row."""
        self._output.save(path, aggregate)


class Comparison(Run):
    """Baselines or methods side by side. `save` writes .html, .json and .csv."""

    def to_frame(self, statistic: str = "mean") -> Any:
        """One line for each entry and one column for each measure: its "mean", "error", "rows" or "is_beaten"."""
        import pandas

        entries = {entry["name"]: entry["measures"] for entry in self._header["entries"]}
        cells = {name: {measure: own[statistic] for measure, own in entry.items()} for name, entry in entries.items()}
        return pandas.DataFrame.from_dict(cells, orient="index")


class Result(Run):
    """The explanations of some rows. `result[7]` is one row's.

    A positive attribution points to the row's `target`, which by default is its predicted class, or raises a
    regression's prediction. A row without an explanation has NaN, and so does a column that was held fixed.

    `save` writes .html, .json, .csv and .npz. For NIfTI scans it also writes .nii.gz, or a folder such as "maps/".
    """

    # A Python model's logits for a few rows of the data. Two modules can have the same weights and still differ.
    _trial: Array | None = None

    def __init__(self, output: Output | None, samples: Any = None) -> None:
        super().__init__(output)
        # For each of several inputs: the shape that it was given in, and its columns if it was a frame.
        self._own_parts: dict[str, tuple[tuple[int, ...] | None, list[Any]]] = {}
        if isinstance(samples, Parts):
            for name, rows in samples.rows.items():
                self._own_parts[name] = (None, list(rows.columns)) if is_frame(rows) else (samples.shapes[name], [])
            samples = None if samples.frame is None else samples.frame[[]]
        self._own_index: Any = samples.index if is_frame(samples) else None
        self._own_columns = list(samples.columns) if is_frame(samples) else []
        self._own_shape: tuple[int, ...] | None = samples.shape if isinstance(samples, np.ndarray) else None

    @functools.cached_property
    def arrays(self) -> Mapping[str, Array]:
        """Every array of the .npz format, with flat rows in the model's order."""
        return dict(np.load(io.BytesIO(self._output.to_bytes("npz"))))

    def __len__(self) -> int:
        return len(self.arrays["row"])

    def __getitem__(self, which: Any) -> "Result":
        places = np.arange(len(self))[which if isinstance(which, int | slice) else as_array(which)]
        part = Result(self._output.select(places.ravel().tolist()))
        part._own_index, part._own_columns = self._own_index, self._own_columns
        if not self._own_columns:
            part._own_shape = (*places.shape, *self._row_shape)
        for name, (shape, columns) in self._own_parts.items():
            is_batch = shape is not None and shape[:1] == (len(self),)
            part._own_parts[name] = None if shape is None else (*places.shape, *shape[is_batch:]), columns
        return part

    @property
    def classes(self) -> list[str]:
        """The names of the classes or the labels, which `target` indexes."""
        return self._header["classes"][: len(self._header.get("thresholds", [])) or None]

    @property
    def kind(self) -> str:
        """What a row is: "table", "signal", "image", "volume", "scan", "sequence", "text" or "mixed"."""
        return self._header["kind"]

    @functools.cached_property
    def _texts(self) -> Words:
        if self.kind != "text":
            raise Error("these rows are no texts")
        return Words(self.arrays)

    @property
    def tokens(self) -> list[list[str]]:
        """For each text, its tokens, special ones included. `attributions` has one number for each."""
        return [text["tokens"] for text in self._texts.texts]

    @property
    def absent(self) -> Array:
        """For each text, the attribution to the words that it lacks. With its tokens', it makes up the whole."""
        return self._texts.absent()

    @property
    def inputs(self) -> dict[str, "Result"]:
        """For several inputs, or a scan's channels: each one's part of the result, for its arrays, frames and plots."""
        views = {}
        for own in self._header.get("inputs", []):
            view = views[own["name"]] = Result(None)
            view.arrays, view._header = _views.of_input(self.arrays, self._header, own)
            view._own_shape, view._own_columns = self._own_parts.get(own["name"], (None, []))
            view._own_index = self._own_index
        return views

    @property
    def shares(self) -> dict[str, Array]:
        """Each of the explained `inputs`' share of each row's attribution. Within one, opposite signs cancel."""
        sizes = {name: np.abs(own) for name, own in self._sums_by_input().items()}
        if not sizes:
            raise Error("only a whole result of several inputs, or of a scan's channels alone, has shares")
        whole = np.sum(list(sizes.values()), 0)
        return {name: own / np.where(whole > 0, whole, np.nan) for name, own in sizes.items()}

    def _sums_by_input(self) -> dict[str, Array]:
        parts = {name: own.arrays["attributions"] for name, own in self.inputs.items()}
        sums = {name: np.nansum(own, 1) for name, own in parts.items() if not np.isnan(own).all()}
        return {name: np.where(self.target >= 0, own, np.nan) for name, own in sums.items()}

    def _structured(self, get: Callable[["Result"], Array]) -> Any:
        """In a tuple or a dictionary, if the inputs were."""
        if self.kind == "scan" or not self._header.get("inputs"):
            return get(self)
        parts = {name: get(own) for name, own in self.inputs.items()}
        return parts if self._header["inputs"][0]["is_keyword"] else tuple(parts.values())

    @property
    def head(self) -> str:
        """What the model's outputs mean: competing "classes", "labels" that are each a yes or no, or a "quantity"."""
        return self._header["head"]["type"]

    @property
    def index(self) -> Any:
        """Each explained row's entry in its frame's index, or else its id or its number."""
        is_named = self.settings["request"]["data"]["options"]["id"]
        if self._own_index is not None and not is_named:
            return self._own_index[self.arrays["row"]]
        ids = self.arrays.get("id", self.arrays["row"])
        # A file holds an index as text.
        are_whole = (
            ids.dtype.kind == "U"
            and not is_named
            and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", str(own)) for own in ids)
        )
        return ids.astype(np.int64) if are_whole else ids

    @property
    def columns(self) -> list[Any]:
        """The columns of `to_frame`, in which the one-hot features of a category count as one."""
        own = {str(name): name for name in self._own_columns}
        return [own.get(name, name) for name in self._in_own_order(self._column_names)[0]]

    @property
    def features(self) -> list[str]:
        """The name of each number in a row of `baselines`."""
        return self._in_own_order(self._header["features"])[0]

    @property
    def attributions(self) -> Any:
        """In the samples' own shape. A frame's label and id have none, and its category columns have one each."""
        return self._structured(lambda own: own._like_samples("attributions"))

    @property
    def opposing(self) -> Any:
        """For a contrast: what each value argues for the other class, in the shape and on the scale of `attributions`.

        It has the opposite sign to them, and is no part of their sum.
        """
        if "opposing" not in self.arrays:
            raise Error("only a contrast has opposing values, and one from an earlier footpoint has none")
        return self._structured(lambda own: own._like_samples("opposing"))

    @property
    def baselines(self) -> Any:
        """Where each path starts, in the samples' own shape. A category column is one-hot, and may be a blend."""
        return self._structured(lambda own: own._shaped("baseline"))

    @property
    def samples(self) -> Any:
        """The rows as the model got them, in the shape of `baselines`."""
        return self._structured(lambda own: own._shaped("sample"))

    @property
    def filled(self) -> Array:
        """For each row and each of `columns`: whether its value was missing, and was filled in."""
        flags = self.arrays.get("filled", np.zeros(self.arrays["sample"].shape)) > 0
        places = {name: [at] for at, name in enumerate(self._header["features"])}
        places |= {group["name"]: group["features"] for group in self._header.get("groups", [])}
        return np.stack([flags[:, places[name]].any(1) for name in self._in_own_order(self._column_names)[0]], 1)

    @property
    def probabilities(self) -> Array:
        """The model's probability of each class, for each row. A regression has its prediction in `diagnostics`."""
        if self.head == "quantity":
            raise Error('a regression has no probabilities; its predictions are diagnostics["score"]')
        return self.arrays["probabilities"]

    @property
    def predicted(self) -> Array:
        """Each row's predicted class or, for several labels, a 1 for each label that is above its threshold."""
        if self.head == "labels":
            return (self.probabilities > self._header["thresholds"]).astype(int)
        return self.arrays["predicted"]

    @property
    def target(self) -> Array:
        """The class that each row's positive attributions point to, or -1 if it has none."""
        return self.arrays["target"]

    @property
    def diagnostics(self) -> dict[str, Array]:
        """One value for each row, by name. `pandas.DataFrame(result.diagnostics, result.index)` makes a table."""
        return {name: self.arrays[name] for name in DIAGNOSTICS}

    @functools.cached_property
    def _words(self) -> list[dict[str, Any]]:
        return json.loads(self._output.words())

    @property
    def warnings(self) -> list[list[str]]:
        """For each row, its warnings, and the reason if it has no explanation."""
        return [row["warnings"] + [row["reason"]] * bool(row["reason"]) for row in self._words]

    @property
    def readings(self) -> list[dict[str, Any] | None]:
        """For each row, its `summary`, `features`, `opposing`, `counterfactual` and `alternatives`, if made."""
        return [row["reading"] for row in self._words]

    def to_frame(self) -> Any:
        """The attributions, with the samples' index and columns. An input or a channel that has none is summed.

        Texts get a line for each word.
        """
        import pandas

        if self.kind == "text":
            return self._texts.to_frame(self.index)
        if self.kind == "mixed" or (self._header.get("inputs") and not self._column_names):
            views, sums = self.inputs, self._sums_by_input()
            parts = [
                views[name].to_frame() if views[name].kind == "table" else pandas.Series(own, self.index, name=name)
                for name, own in sums.items()
            ]
            return pandas.concat(parts, axis=1)
        if not self._column_names:
            raise Error("a scan has no columns; use attributions, or name its regions with atlas=")
        return pandas.DataFrame(self._by_column(), self.index, self.columns, copy=True)

    def to_shap(self) -> Any:
        """A `shap.Explanation`, without the rows and columns that have no attribution.

        SHAP's plots take all rows to explain one output. So with two classes, all rows point to the second, unless
        `target=` was given. With more, or with a class's own logit as the score, each points to its own target.
        Images have their channels last.

        SHAP's summaries also need one baseline for all rows. So in place of their contrasts, several rows of a table
        give their attributions from the data's mean. `result[7].to_shap()` gives one row's contrast.
        """
        import shap

        if self.kind == "mixed":
            raise Error(
                f"SHAP's plots take one input at a time, as in result.inputs[{next(iter(self.inputs))!r}].to_shap()"
            )
        shape, target, base = self._header["shape"], self.target, self.arrays["baseline_score"]
        values = self._by_column() if self.kind == "table" else self.arrays["attributions"]
        if self.kind == "table" and len(self) > 1 and "from_mean" in self.arrays:
            values = self._by_column("from_mean")
            target, base = self.arrays["from_mean_target"], self.arrays["from_mean_baseline_score"]
        is_explained = target >= 0
        can_turn = len(self._header["classes"]) == 2 and self._header["score"] in ("probability", "logit")
        if can_turn and self.settings["request"]["task"]["explain"]["target"] is None:
            is_turned, whole = target == 0, float(self._header["score"] == "probability")
            values, base = np.where(is_turned[:, None], -values, values), np.where(is_turned, whole - base, base)
        values, base = values[is_explained], base[is_explained]
        if self.kind == "text":
            return self._texts.to_shap(np.flatnonzero(is_explained), values, base + np.nansum(values, 1))
        if self.kind != "table":
            pictures = [flat.reshape(-1, *shape) for flat in (values, self.arrays["sample"][is_explained])]
            if len(shape) == 3 and shape[0] <= 4 < shape[2]:
                pictures = [np.moveaxis(picture, 1, -1) for picture in pictures]
            return shap.Explanation(pictures[0], base, pictures[1])
        is_assessed = ~np.isnan(values).all(0)
        numbers, shown = (table[is_explained][:, is_assessed] for table in self._values())
        names = np.array([str(name) for name in self.columns])[is_assessed].tolist()
        shown_if_other = shown if self._header.get("groups") or "filled" in self.arrays else None
        return shap.Explanation(values[:, is_assessed], base, numbers, shown_if_other, feature_names=names)

    def to_modisco(self) -> tuple[Array, Array]:
        """The one-hot sequences and their hypothetical contributions, in TF-MoDISco's shape (rows, letters, length)."""
        if self.kind != "sequence":
            raise Error("these rows are no one-hot sequences")
        return self.arrays["one_hot"], self.arrays["hypothetical"]

    def plot(self, row: int | None = None, *, top: int = 15, ax: Any = None) -> Any:
        """Draws with matplotlib, and returns the axes.

        A table gets bars for its `top` columns: one row's attributions and what opposes them, or the columns'
        importance in all rows, for which the data's mean takes the contrasts' place as the baseline. Images and
        signals get the first few rows, or the one at the place `row`. Several inputs get one row, side by side.
        """
        from . import _plot

        return _plot.plot(self, row, top, ax)

    def __getstate__(self) -> dict[str, Any]:
        derived = () if self._kept is None else ("arrays", "_header", "_words", "_texts")
        return {name: value for name, value in vars(self).items() if name not in derived}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An earlier release's pickle lacks what has been added since.
        vars(self).update(vars(Result(None)) | state)
        if self._kept is None and "kind" not in self._header:
            self._header = _header_of(self.arrays)

    @property
    def _column_names(self) -> list[str]:
        return self._header.get("columns") or self._header["features"]

    def _in_own_order(self, names: list[str]) -> tuple[list[str], Any]:
        """The core puts a frame's columns in the model's order, and this puts them back."""
        exactly = {str(name): place for place, name in enumerate(self._own_columns)}
        in_any_case = {name.casefold(): place for name, place in exactly.items()}
        places = [exactly.get(name, in_any_case.get(name.casefold(), -1)) for name in names]
        if not names or -1 in places:
            return names, slice(None)
        order = sorted(range(len(names)), key=places.__getitem__)
        return [names[index] for index in order], slice(None) if order == sorted(order) else order

    def _by_column(self, name: str = "attributions") -> Array:
        flat = self.arrays[f"column_{name}" if self._header.get("columns") else name]
        return flat[:, self._in_own_order(self._column_names)[1]]

    def _like_samples(self, name: str) -> Any:
        """Features that were one-hot in the samples already keep their own values."""
        if self.kind in ("text", "sequence"):
            return self._shaped(name)
        if "input" in self._header:
            own = self._by_column(name) if self._header["input"]["is_encoded"] else self._shaped(name)
            return (
                own.reshape(self._own_shape)
                if self._own_shape is not None and math.prod(self._own_shape) == own.size
                else own
            )
        features, ready = self._header["features"], {name for name, _ in self.settings["request"]["model"]["groups"]}
        spans = {own["name"]: own["features"] for own in self._header.get("groups", []) if own["name"] in ready}
        if not (self._header.get("columns") and features) or len(ready) >= max(1, len(self._header.get("groups", []))):
            return self._shaped(name)
        values: dict[str, Array] = {}
        for column, whole in zip(self._column_names, self.arrays[f"column_{name}"].T, strict=True):
            values |= {features[at]: self.arrays[name][:, at] for at in spans.get(column, [])} or {column: whole}
        return np.stack([values[own] for own in self._in_own_order(list(values))[0]], 1)

    def _values(self) -> tuple[Array, Array]:
        """Each row's value in each column, as a number and as it is shown. A category's number is its place."""
        samples, features = self.arrays["sample"], self._header["features"]
        numbers = dict(zip(features, samples.T, strict=True))
        shown = dict(numbers)
        for group in self._header.get("groups", []):
            hot = samples[:, group["features"]]
            numbers[group["name"]] = np.where(hot.any(1), hot.argmax(1), -1)
            shown[group["name"]] = np.array([*group["categories"], "(reference)"], object)[numbers[group["name"]]]
        # An .npz file of an earlier release does not say which features make up a category.
        unknown, names = np.full(len(samples), np.nan), self._in_own_order(self._column_names)[0]
        as_numbers, as_shown = (np.stack([own.get(name, unknown) for name in names], 1) for own in (numbers, shown))
        if "filled" in self.arrays:
            as_shown = as_shown.astype(object)
            for row, column in np.argwhere(self.filled):
                own = as_shown[row, column]
                as_shown[row, column] = f"{own if isinstance(own, str) else format(own, '.4g')} (filled in)"
        return as_numbers, as_shown

    @property
    def _row_shape(self) -> tuple[int, ...]:
        own, size = self._own_shape, math.prod(self._header["shape"])
        fitting = [shape for shape in ([] if own is None else [own[1:], own]) if math.prod(shape) == size]
        return fitting[0] if fitting else tuple(self._header["shape"])

    def _shaped(self, name: str) -> Any:
        if self.kind == "text":
            return self._texts.by_token(name)
        flat = self.arrays[name][:, self._in_own_order(self._header["features"])[1]]
        is_whole = self._own_shape is not None and math.prod(self._own_shape) == flat.size
        return flat.reshape(self._own_shape if is_whole else (len(flat), *self._row_shape))

    def _unexplained(self) -> list[Doubt]:
        if (self.target >= 0).all():
            return []
        reasons = collections.Counter(row["headline"] for row in self._words if row["reason"])
        return [Doubt(f"{why} ({rows} of {len(self)} rows).", "rows_in_doubt") for why, rows in reasons.items()]


def concat(results: Iterable[Result]) -> Result:
    """Joins results of one model with the same data and settings, in the order given.

    Parts that `rows=` or `ids=` chose keep their rows' numbers, and parts of different `samples` are numbered anew.
    """
    parts = list(results)
    if not all(isinstance(own, Result) for own in parts):
        raise TypeError("concat() needs results of explain")
    whole = Result(Output.concat([own._output for own in parts]))
    first, count = parts[0], len(whole)
    for place, own in enumerate(parts):
        whole._trial = own._trial if whole._trial is None else whole._trial
        if (
            own._trial is not None
            and whole._trial is not None
            and not np.allclose(own._trial, whole._trial, 1e-3, 1e-3)
        ):
            raise Error(f"the model of result {place} has the same weights as the others, but answers differently")
    whole._own_columns, whole._own_index = first._own_columns, first._own_index
    if len({own.settings.get("samples_sha256") or own.settings["data_sha256"] for own in parts}) > 1:
        indices = [own._own_index[own.arrays["row"]] for own in parts if own._own_index is not None]
        whole._own_index = indices[0].append(indices[1:]) if len(indices) == len(parts) else None
    elif not all(own._own_index is not None and own._own_index.equals(first._own_index) for own in parts):
        # The rows' ids then serve.
        whole._own_index = None
    if first._own_shape is not None:
        whole._own_shape = (count, *first._row_shape)
    for name, (shape, columns) in first._own_parts.items():
        whole._own_parts[name] = None if shape is None else (count, *first.inputs[name]._row_shape), columns
    return whole


def load(path: str | os.PathLike[str]) -> Any:
    """Reads a `Result` from .json or .npz, or a `Comparison` from .json. The command line's files open too."""
    path = os.fspath(path)
    if not path.lower().endswith(".npz"):
        output = Output.load(path)
        return Comparison(output) if "entries" in json.loads(output.header()) else Result(output)
    with np.load(path) as file:
        if not {"attributions", "settings", "format"} <= set(file):
            raise Error(f"{path} is no result of explain")
        if file["format"] > 1:
            raise Error(f"{path} has format {file['format']}, and this footpoint reads up to 1; upgrade footpoint")
        result = Result(None)
        result.arrays = dict(file)
    result._header = _header_of(result.arrays)
    return result


def _header_of(arrays: Mapping[str, Array]) -> dict[str, Any]:
    settings = json.loads(arrays["settings"].item())
    lists = {name: own.tolist() for name, own in arrays.items() if name in HEADER_ARRAYS}
    request = settings["request"]
    score = "output" if request["model"].get("regression") else request["task"]["explain"]["score"]
    kind = str(arrays.get("kind", kind_of(lists["shape"], bool(lists["features"]))))
    head = {"type": "quantity" if score == "output" else "labels" if "thresholds" in lists else "classes"}
    lists |= {name: json.loads(str(arrays.get(name, "[]"))) for name in ("groups", "inputs")}
    return {**lists, "kind": kind, "head": head, "settings": settings, "score": score, "notes": []}
