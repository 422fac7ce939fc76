"""The figures and tables for a paper."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _keywords, _rows
from ._core import Error, Output
from ._inputs import Inputs
from ._results import Result, Stored, warn
from ._rows import is_frame, is_path


class Report(Stored):
    """What many explanations say together. A notebook shows it in the cell."""

    @property
    def numbers(self) -> dict[str, Any]:
        """All that its .json file holds."""
        return self._header

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods section."""
        return "\n\n".join(section["methods"] for section in self.numbers.get("labels", [self.numbers]))

    def to_frame(self, by: str | None = None) -> Any:
        """Each column's importance and rank, with their intervals: overall, or for each subgroup of one of `by=`.

        With several labels, the index begins with the label. Texts get each class's words, with their counts.
        """
        import pandas

        if "labels" not in self.numbers:
            return self._importance(self.numbers, by)
        return pandas.concat(
            {own["label"]: self._importance(own, by) for own in self.numbers["labels"]}, names=["label"]
        )

    @staticmethod
    def _importance(numbers: dict[str, Any], by: str | None) -> Any:
        import pandas

        def table(entries: list[dict[str, Any]]) -> Any:
            if not entries:
                raise Error("the report has no columns to rank. Images and scans have their mean maps")
            frame = pandas.DataFrame(entries).set_index("column")
            directions = [own or {} for own in frame.pop("direction")]
            return frame.assign(
                direction=[own.get("values") for own in directions], toward=[own.get("toward") for own in directions]
            )

        if by is None and "words" in numbers:
            return pandas.DataFrame(numbers["words"]).set_index(["toward", "word"])
        if by is None:
            return table(numbers["importance"])
        splits = {split["by"]: split["groups"] for split in numbers["subgroups"]}
        if not splits.get(by):
            raise Error(f"the report has no subgroups by {by!r}; it has {[name for name in splits if splits[name]]}")
        return pandas.concat({group["name"]: table(group["importance"]) for group in splits[by]}, names=[by])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes .html, .json, .csv or, for a path without an ending, a folder of figures and tables."""
        self._output.save(path, False)

    def __reduce__(self) -> tuple[Any, ...]:
        output = self._output
        return Report, (_Written(output) if isinstance(output, Output) else output,)


class _Written:
    """A report as its files, which stands in for the core's output in a pickle."""

    def __init__(self, output: Output) -> None:
        self._request, self._folder = output.report_files()
        self._single = {ending: output.to_bytes(ending) for ending in ("html", "json", "csv")}
        self._text = output.to_text(False)

    def header(self) -> bytes:
        return self._single["json"]

    def to_bytes(self, ending: str) -> bytes:
        return self._single[ending]

    def to_text(self, _has_colours: bool) -> str:
        return self._text

    def save(self, path: str | os.PathLike[str], _aggregate: bool) -> None:
        Output.save_report_files(self._request, self._folder, list(self._single.items()), path)


def report(model: Any, data: Any = None, samples: Any = None, **settings: Any) -> Report:
    """The figures and tables for a paper. The arguments are those of `explain`, with these additions.

    model: Also a list of models, such as folds or seeds, or what scikit-learn's `cross_validate` returns. Or results of
        `explain`, in memory or as .json files, which need `data` only to divide the rows by what is no feature.

    For rows in memory, `by` can also be a series, or a dictionary of names and arrays, and `fold` an array. Each
    has one value for each row of the samples or, without any, of the data.
    """
    if isinstance(model, Mapping):
        model = _take_folds(model, data if samples is None else samples, settings)
    models = list(model) if isinstance(model, list | tuple) else [model]
    are_results = [isinstance(own, Result) or (is_path(own) and str(own).lower().endswith(".json")) for own in models]
    if not models or any(are_results) != all(are_results):
        raise Error("a report needs either models or results")
    if data is None and not any(are_results):
        raise TypeError("report() needs data beside a model")
    readings, columns = settings.pop("readings", True), _take_columns(settings)

    inputs = Inputs("report", None if any(are_results) else model, data, settings, has_results=any(are_results))
    for place, result in enumerate(models if any(are_results) else []):
        name = f"results[{place}]" if isinstance(result, Result) else os.fspath(result)
        if isinstance(result, Result):
            inputs.session.hold_file(name, result._output.to_bytes("json"))
        inputs.typed.setdefault("results", []).append(name)

    samples = inputs.samples(samples, {})
    source, rows = ("data", inputs.data) if samples is None else ("samples", samples)
    for name, values in columns.items():
        if rows is None or isinstance(rows, str):
            raise Error(f"the values of {name!r} need {source}= as rows in memory. Otherwise, name a column")
        _rows.hold_column(inputs.session, source, name, values, rows)
    result = Report(inputs.run(samples, {}, readings))
    warn(result.doubts)
    return result


def _take_folds(validated: Mapping[str, Any], rows: Any, settings: dict[str, Any]) -> list[Any]:
    """The estimators of `cross_validate`. Each explains the rows that it was tested on."""
    if not {"estimator", "indices"} <= validated.keys():
        raise Error("call cross_validate with return_estimator=True and return_indices=True")
    tested = np.concatenate(validated["indices"]["test"])
    if is_path(rows) or rows is None or tested.max() >= np.shape(rows)[0] or settings.get("fold") is not None:
        raise Error("the result of cross_validate needs the rows that it was given as the data, and no fold=")
    if len(np.unique(tested)) < len(tested):
        raise Error("some rows were tested more than once, as with repeated folds. Cross-validate with one repeat")
    settings["fold"] = np.zeros(np.shape(rows)[0], int)
    for fold, own in enumerate(validated["indices"]["test"]):
        settings["fold"][own] = fold
    if len(tested) < len(settings["fold"]):
        asked = np.arange(len(settings["fold"]))[
            slice(None) if settings.get("rows") is None else np.asarray(settings["rows"])
        ]
        settings["rows"] = np.intersect1d(asked, tested)
    return list(validated["estimator"])


def _take_columns(settings: dict[str, Any]) -> dict[str, Any]:
    """The arrays among `by=` and `fold=`, whose names take their places in the settings."""
    by: Any = settings.get("by")
    columns = {}
    if not isinstance(settings.get("fold"), str | int | None):
        columns["fold"], settings["fold"] = settings["fold"], "fold"
    if _rows.is_a(by, "pandas", "Series"):
        by = {"group" if by.name is None else by.name: by}
    if isinstance(by, Mapping) or is_frame(by):
        given = {str(name): values for name, values in by.items()}
        if "fold" in given and "fold" in settings:
            raise Error('by= cannot have an entry "fold" beside fold=; give it another name')
        columns, settings["by"] = columns | given, list(given)
    elif hasattr(by, "shape") and not _rows.is_a(by, "pandas", "Index"):
        raise Error('by= needs a name for its values, as in by={"site": values}')
    return columns


report.__doc__ = f"{report.__doc__}{_keywords.describe('report')}"
