"""How a scikit-learn model reads a table's raw columns, and how it is given the core's features in their place.

The core has one feature for each category, and its paths blend them. No cell can hold such a blend. So each encoder is
shown every category once, and from then on it puts out the blend of what it gave. A missing value is treated alike.
"""

import collections
import contextlib
import functools
import numbers
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._core import Error
from ._rows import Array, as_array, is_a, is_frame

# Ranks rise in many small and uneven steps.
STEP_FUNCTIONS = re.compile(
    "Tree|Forest|Boost|XGB|LGBM|Neighbors|Isotonic|KBins|^Binarizer|BernoulliNB|QuantileTransformer"
)
# As a share of a column's spread.
STEP = 1e-4
MOST_VALUES_IN_CALL = 2**22


def as_texts(values: Any) -> Array:
    """As the core writes a frame's cells."""

    def text(value: Any) -> str:
        if isinstance(value, numbers.Real | np.bool_):
            return "" if np.isnan(float(value)) else np.format_float_positional(float(value), trim="-")
        return "" if value is None or type(value).__name__ == "NAType" else str(value)

    return np.array([text(value) for value in values], object)


def _members(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        for item in value:
            yield from _members(item)
    elif not isinstance(value, type) and any(
        hasattr(type(value), name) for name in ("fit", "predict", "predict_proba")
    ):
        yield value


def _children(part: Any) -> list[Any]:
    # What chose the features has no say in a prediction.
    if steps := getattr(part, "steps", None):
        chosen = [step for _, step in steps[:-1] if not is_a(step, "sklearn.feature_selection", "SelectorMixin")]
        return list(_members([*chosen, steps[-1][1]]))
    return [] if hasattr(part, "imputation_sequence_") else list(_members(list(getattr(part, "__dict__", {}).values())))


def parts(model: Any) -> Iterator[Any]:
    """The model and all estimators inside it."""
    yield model
    for child in _children(model):
        yield from parts(child)


def refuse_step_functions(model: Any) -> None:
    if steps := sorted(filter(STEP_FUNCTIONS.search, {type(part).__name__ for part in parts(model)})):
        remedies = {
            "IsotonicRegression": 'Calibrate with method="sigmoid"',
            "QuantileTransformer": "Use PowerTransformer",
        }
        remedy = remedies.get(", ".join(steps), "Use SHAP on it, as TreeSHAP on trees")
        raise Error(
            f"the model is not supported: {', '.join(steps)} is a step function, which has no gradient. {remedy}"
        )


@dataclass
class Seen:
    """What the model's first steps know of one column."""

    categories: dict[str, Any] = field(default_factory=dict)
    takes_others: bool = True
    fillings: list[Any] = field(default_factory=list)
    marker: Any = np.nan
    has_indicator: bool = False


class Columns:
    def __init__(self, model: Any, intake: Any, takes_numbers: bool) -> None:
        """`intake` is how the core reads the columns for the model's ONNX form, if that takes them one by one."""
        if not hasattr(model, "n_features_in_"):
            raise Error("the model does not say how many features it takes, as n_features_in_ would")
        self._names = getattr(model, "feature_names_in_", None)
        self.names = (
            [f"x{place + 1}" for place in range(model.n_features_in_)] if self._names is None else list(self._names)
        )
        self._seen: dict[int, Seen] = collections.defaultdict(Seen)
        # By their ids: the steps that read categories, and those that read missing numbers.
        self._encoders: dict[int, Any] = {}
        self._imputers: dict[int, Any] = {}
        # The places that some `ColumnTransformer` drops, and those that one takes.
        self._dropped: set[int] = set()
        self._taken: set[int] = set()
        self._visit(model, list(range(len(self.names))))
        self._visit_later_steps(model)
        unread = set() if self._names is None else self._dropped - self._taken
        own = [self._column(place, takes_numbers) for place in range(len(self.names)) if place not in unread]
        self.intake = intake or {"columns": own, "is_named": self._names is not None}
        # Each column's place in the model's input, its features, and the cell that each of its categories stands for.
        self._layout: list[tuple[int, slice, Array]] = []
        places, self.features = {name: place for place, name in enumerate(self.names)}, 0
        for index, column in enumerate(self.intake["columns"]):
            place = index if self._names is None else places[column["name"]]
            cells, column["first_feature"] = self._cells(self._seen[place], column), self.features
            self.features += len(cells) or 1 + column["has_flag"]
            self._layout.append((place, slice(column["first_feature"], self.features), cells))
        spans = [(range(own.start, own.stop), len(cells) > 0) for _, own, cells in self._layout]
        self._categories = [feature for span, is_category in spans if is_category for feature in span]
        self.discrete = self._categories + [span[1] for span, is_category in spans if not is_category and len(span) > 1]
        self._effects: list[tuple[Any, Any, Array]] = []

    @property
    def are_plain(self) -> bool:
        return not any(column["categories"] or column["imputer"] for column in self.intake["columns"])

    def _visit(self, part: Any, places: list[int]) -> None:
        """`places` are those of the part's inputs among the model's."""
        if steps := getattr(part, "steps", None):
            first = next((at for at, (_, step) in enumerate(steps) if not hasattr(step, "statistics_")), len(steps))
            for _, step in steps[: first + 1]:
                self._visit(step, places)
            # An encoder may leave a missing value for the next step to fill in.
            if (
                steps[first + 1 :]
                and hasattr(steps[first + 1][1], "statistics_")
                and self._encoders.pop(id(steps[first][1]), None)
            ):
                self._encoders[id(steps[first + 1][1])] = steps[first + 1][1]
        elif hasattr(part, "transformers_"):
            for name, branch, _ in part.transformers_:
                if (own := part._transformer_to_input_indices[name]) and max(own) < len(places):
                    (self._dropped if branch == "drop" else self._taken).update(places[at] for at in own)
                    self._visit(branch, [places[at] for at in own])
        elif hasattr(part, "categories_"):
            self._encoders[id(part)] = part
            for place, categories in zip(places, part.categories_, strict=False):
                self._seen[place].categories |= dict(zip(as_texts(categories), categories, strict=True))
                self._seen[place].takes_others &= getattr(part, "handle_unknown", "") != "error"
        elif hasattr(part, "statistics_") or is_a(part, "sklearn.impute", "MissingIndicator"):
            self._imputers[id(part)] = part
            for place, filling in zip(places, getattr(part, "statistics_", []), strict=False):
                self._seen[place].fillings.append(filling)
                self._seen[place].marker = part.missing_values
            for at in getattr(getattr(part, "indicator_", part), "features_", []):
                self._seen[places[at]].has_indicator = True
        else:
            for child in _children(part):
                self._visit(child, places)

    def _visit_later_steps(self, model: Any) -> None:
        """An encoder still reads raw columns if it knows them by their names. An imputer's may have been changed."""
        places = {name: place for place, name in enumerate(self.names) if not self._seen[place].categories}
        self._other_imputers = []
        for part in parts(model):
            names = [
                name if name in places else name.partition("__")[2] for name in getattr(part, "feature_names_in_", [])
            ]
            if hasattr(part, "categories_") and names and all(name in places for name in names):
                self._visit(part, [places[name] for name in names])
            elif "Imputer" in type(part).__name__ and id(part) not in self._imputers | self._encoders:
                self._other_imputers += [type(part).__name__] * hasattr(part, "n_features_in_")

    def _column(self, place: int, takes_numbers: bool) -> dict[str, Any]:
        seen = self._seen[place]
        fillings, marker = as_texts(seen.fillings), as_texts([seen.marker])[0]
        # The members of an ensemble may each fill in their own value.
        can_tell = not takes_numbers and len(fillings) > 0 and (seen.has_indicator or len(set(fillings)) > 1)
        imputer = {"marker": marker or None, "filling": fillings[0] or "0"} if len(fillings) else None
        if seen.categories and can_tell:
            seen.categories[marker], imputer = seen.marker, None
        return {
            "name": self.names[place],
            "categories": [text or "nan" for text in seen.categories],
            "takes_others": bool(seen.categories) and seen.takes_others,
            "imputer": imputer,
            "has_flag": can_tell and not seen.categories,
        }

    @staticmethod
    def _cells(seen: Seen, column: dict[str, Any]) -> Array:
        known = {"nan": seen.categories.get("", np.nan)} | seen.categories
        is_text = (
            not all(isinstance(value, numbers.Real | np.bool_ | None) for value in known.values())
            or not seen.categories
        )
        texts = [text or "nan" for text in column["categories"]]
        cells = [known[text] if text in known else text if is_text else float(text) for text in texts]
        other = ["(other)" if is_text else -987654321.0] if cells and column["takes_others"] else []
        return np.array(cells + other, object if is_text else float)

    def variants(self, row: Array) -> Array:
        """The row with each category in turn, and then with each number missing that the model can tell as such."""
        rows = np.tile(row, (len(self.discrete), 1))
        for (_, features, cells), column in zip(self._layout, self.intake["columns"], strict=True):
            for feature in set(self.discrete).intersection(range(features.start, features.stop)):
                own = rows[self.discrete.index(feature)]
                own[features] = 0 if len(cells) else float(column["imputer"]["filling"])
                own[feature] = 1
        return rows

    def raw(self, x: Array) -> Any:
        """As the model takes them. A blend becomes its largest category."""
        if self._names is None and not self.discrete and x.shape[1] == len(self.names):
            return x
        columns: list[Array] = [np.zeros(len(x))] * len(self.names)
        for place, features, cells in self._layout:
            own = x[:, features]
            columns[place] = cells[own.argmax(1)] if len(cells) else own[:, 0]
            if not len(cells) and own.shape[1] > 1:
                columns[place] = np.where(own[:, 1] > 0.5, self._seen[place].marker, own[:, 0]).astype(float)
        if self._names is None:
            return np.stack(columns, 1)
        import pandas

        return pandas.DataFrame(
            {name: pandas.Series(own, dtype=own.dtype) for name, own in zip(self.names, columns, strict=True)}
        )

    @contextlib.contextmanager
    def _replacing(self, transforms: list[tuple[Any, Callable[..., Any]]]) -> Iterator[None]:
        try:
            for part, transform in transforms:
                part.transform = functools.partial(transform, part.transform)
            yield
        finally:
            for part, _ in transforms:
                vars(part).pop("transform", None)

    def start(self, x: Array, settings: dict[str, list[str]], run: Callable[[Any], Any]) -> Array:
        """Prepares for blends and slopes. Gives the rows `x`, and after them the variants of the first."""
        x = x.reshape(len(x), -1).astype(float)
        if x.shape[1] != self.features:
            raise Error(
                f"the model takes {self.features} features, but the data has {x.shape[1]}. "
                "Name a label column with label=, and leave others out with id= or ignore="
            )
        if self.discrete and {"mean", "std"} & settings.keys():
            raise Error("this model takes a table's columns as they are. Leave out mean= and std=")
        if self._other_imputers and settings.get("missing", [""])[0].lower() == "fill":
            raise Error(
                f"the model's own {self._other_imputers[0]} would fill in other values than the medians. Use "
                'missing="drop", or explain the steps after it, on the rows that it puts out'
            )
        self._record(x[0], run)
        # The median's distance suits a skewed column, whose small values may have a logarithm taken.
        spread = np.median(np.abs(x - np.median(x, 0)), 0)
        self._steps = STEP * np.where(spread > 0, spread, np.where(x.std(0) > 0, x.std(0), 1))
        self._is_never_negative = (x >= 0).all(0)
        return np.concatenate([x, self.variants(x[0])])

    def slopes(self, run: Callable[[Array], Array], x: Array, weights: Array) -> Array:
        """The gradient of a weighted sum of what `run` gives for each row, by central differences."""
        ahead, behind, size = x + self._steps, x - self._steps, x.shape[1]
        behind = np.where(self._is_never_negative & (x >= 0), np.maximum(behind, x / 2), behind)
        slopes, pieces = np.empty_like(x), -(-2 * x.size * max(size, weights.shape[1]) // MOST_VALUES_IN_CALL)
        for some in np.array_split(np.arange(size), min(pieces, size)):
            moved = np.tile(x, (2, len(some), 1, 1))
            moved[:, np.arange(len(some)), :, some] = np.stack([ahead[:, some].T, behind[:, some].T], 1)
            there = run(moved.reshape(-1, size)).reshape(2, len(some), *weights.shape)
            slopes[:, some] = ((there[0] - there[1]) * weights).sum(2).T / (ahead - behind)[:, some]
        return slopes

    def _record(self, row: Array, run: Callable[[Any], Any]) -> None:
        """Notes what each category and each missing number adds to the output of each encoder and imputer."""
        self._base, self._effects = row.copy(), []
        flags = self.discrete[len(self._categories) :]
        self._base[flags] = 0
        for flag, variant in zip(flags, self.variants(self._base)[len(self._categories) :], strict=True):
            self._base[flag - 1] = variant[flag - 1]

        def note(part: Any, transform: Callable[..., Any], rows: Any) -> Any:
            outputs = transform(rows)
            if as_array(outputs).dtype != object:
                is_own = np.isin(self.discrete, self._categories) == (id(part) in self._encoders)
                values = as_array(outputs).astype(float)
                self._effects += [(part, outputs[:1], np.where(is_own[:, None], values[1:] - values[0], 0))] * bool(
                    is_own.any()
                )
            return outputs

        if self.discrete:
            with self._replacing(
                [(part, functools.partial(note, part)) for part in (self._imputers | self._encoders).values()]
            ):
                run(self.raw(np.vstack([self._base, self.variants(self._base)])))

    @contextlib.contextmanager
    def blended(self, x: Array) -> Iterator[Any]:
        """Rows for which the model, while this lasts, puts out what it would for the blends in `x`."""

        def blend(part: Any, first: Any, effects: Array, transform: Callable[..., Any], rows: Any) -> Any:
            values = as_array(first if id(part) in self._encoders else transform(rows)) + x[:, self.discrete] @ effects
            if is_frame(first):
                return type(first)(values, getattr(rows, "index", None), first.columns)
            return type(first)(values) if hasattr(first, "toarray") else values

        plain = x.copy()
        plain[:, self.discrete] = self._base[self.discrete]
        once = {id(own[0]): own for own in self._effects}.values()
        with self._replacing([(own[0], functools.partial(blend, *own)) for own in once]):
            yield self.raw(plain)
