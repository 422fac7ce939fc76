"""Arrays, tensors and data frames, on their way to the core."""

import io
import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Error, Session

Array = NDArray[Any]


def is_a(value: object, library: str, kind: str) -> bool:
    """Imports nothing: a library that is not loaded has made no value."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind, ()))


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_frame(value: object) -> bool:
    return is_a(value, "pandas", "DataFrame")


def is_loader(value: object) -> bool:
    return any(is_a(value, "torch.utils.data", kind) for kind in ("Dataset", "DataLoader"))


def as_array(value: Any) -> Array:
    if is_a(value, "torch", "Tensor"):
        tensor = value.detach().cpu()
        # NumPy has no bfloat16.
        value = tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor
        return value.numpy()
    if np.ma.is_masked(value):
        return np.ma.filled(value.astype(float), np.nan)
    return value.toarray() if hasattr(value, "toarray") else np.asarray(value)


def as_rows(value: Any, name: str) -> Any:
    """A path as text, a pandas frame, or an array of numbers."""
    if is_path(value):
        return os.fspath(value)
    if is_a(value, "pandas", "Series"):
        # One row, as `frame.iloc[7]` gives it.
        return value.to_frame().T.infer_objects()
    if is_frame(value):
        # Its rows must keep their names if the user's own is sorted in place.
        return value.copy(deep=False)
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        import pandas

        return pandas.DataFrame({column: value[column].to_list() for column in value.columns})
    try:
        array = as_array(value)
        return array if array.dtype.kind in "biufc" else array.astype(object).astype(float)
    except (TypeError, ValueError) as error:
        raise Error(
            f"{name} needs an array or a tensor of numbers, a data frame or a path, "
            f"and this {type(value).__name__} is none of them ({error}). Several inputs go in a tuple or a dictionary"
        ) from None


def with_labels(frame: Any, labels: Any) -> tuple[Any, str]:
    """The frame with the labels as more columns, and the list of their names."""
    columns = _label_columns(labels, frame, frame.columns)
    return frame.assign(**columns), ",".join(columns)


def _label_columns(labels: Any, rows: Any, taken: Any) -> dict[str, Array]:
    array = _labels(labels, rows)
    names = ["label"] if array.ndim == 1 else map(str, getattr(labels, "columns", range(array.shape[1])))
    columns = {}
    for name, values in zip(names, array.reshape(len(array), -1).T, strict=True):
        while name in map(str, taken):
            name += "_"
        columns[name] = values
    return columns


def label_names(labels: Any, rows: Any, titles: list[str]) -> str:
    """What `hold` calls the labels of an array that it holds as a table."""
    return ",".join(_label_columns(labels, rows, titles))


def _beside(values: Any, rows: Any, wrong_length: str) -> Array:
    """One value for each of the rows, by its place."""
    array = as_array(values)
    if array.shape[:1] != (len(rows),):
        raise Error(wrong_length)
    check_order(values, rows)
    return array[:, 0] if array.shape[1:] == (1,) else array


def check_order(values: Any, rows: Any) -> None:
    are_indexed = is_frame(rows) and (is_a(values, "pandas", "Series") or is_frame(values))
    if are_indexed and not values.index.equals(rows.index) and values.index.isin(rows.index).all():
        raise Error(
            "a series or a second frame has the frame's index in another order. Use series.loc[frame.index] to match "
            "them by the index, or series.to_numpy() to match them by place"
        )


def check_mask(mask: Any, rows: Any) -> None:
    """A series of True and False picks rows by their places, so it must have the frame's order."""
    if is_a(mask, "pandas", "Series") and mask.dtype == bool and is_frame(rows):
        _beside(mask, rows, f"rows= has {len(mask)} values of True and False, for {len(rows)} rows")


def by_columns(values: Any, columns: Any) -> Any:
    """A series whose index names some of these columns, in their order."""
    if is_a(values, "pandas", "Series") and set(values.index) <= set(columns):
        return values[[name for name in columns if name in values.index]]
    return values


def _labels(labels: Any, rows: Any) -> Array:
    array = _beside(labels, rows, f"label= needs a column's name, or one label for each of the {len(rows)} rows")
    return np.array(_texts(array.ravel())).reshape(array.shape) if array.dtype == object else array


def as_ids(ids: Any, rows: Any) -> list[str]:
    return _texts(_beside(ids, rows, f"id= needs one value for each of the {len(rows)} texts"))


def _texts(values: Array) -> list[str]:
    """A missing value is empty."""
    if "pandas" in sys.modules:
        is_missing = sys.modules["pandas"].isna(values)
    else:
        is_missing = [value is None or value != value for value in values.tolist()]
    return ["" if own else str(value) for value, own in zip(values.tolist(), is_missing, strict=True)]


def hold_column(session: Session, source: str, name: str, values: Any, rows: Any) -> None:
    """One more column beside the rows that are held as `source`, which is no feature."""
    wrong_length = f"{name!r} needs one value for each of the {len(rows)} rows of {source}"
    array = _beside(values, rows, wrong_length)
    if array.ndim > 1:
        raise Error(wrong_length)
    cells = np.ascontiguousarray(array, np.float64) if array.dtype.kind == "f" else _texts(array)
    session.hold_frame(f"{source}[{name}]", [(name, cells)], None)


def to_numpy_file(array: Array, labels: Any = None) -> bytes:
    file = io.BytesIO()
    if labels is None:
        np.save(file, np.asarray(array, order="C"))
    else:
        np.savez(file, x=array, y=_labels(labels, array))
    return file.getvalue()


def _has_own_index(frame: Any) -> bool:
    import pandas

    return not frame.index.equals(pandas.RangeIndex(len(frame)))


def hold(session: Session, name: str, rows: Any, labels: Any, titles: list[str]) -> None:
    """An array that has one column for each of some `titles` is held as a table."""
    if is_frame(rows):
        columns = [(str(title), _cells(column)) for title, column in rows.items()]
        session.hold_frame(name, columns, list(map(str, rows.index.tolist())) if _has_own_index(rows) else None)
    elif rows.ndim <= 2 and rows.shape[-1:] == (len(titles),):
        cells = np.ascontiguousarray(rows.reshape(-1, len(titles)).T, np.float64)
        named = {} if labels is None else _label_columns(labels, rows, titles)
        labelled = [(title, _texts(values)) for title, values in named.items()]
        session.hold_frame(name, [*zip(titles, cells, strict=True), *labelled], None)
    else:
        session.hold_array(name, to_numpy_file(rows, labels))


def _cells(column: Any) -> NDArray[np.float64] | list[str]:
    # A long id would lose digits as a float.
    if column.dtype.kind in "bf" or (column.dtype.kind in "iu" and not (column.abs() > 2**53).any()):
        return np.ascontiguousarray(column.to_numpy(np.float64, na_value=np.nan))
    return ["" if is_missing else str(cell) for cell, is_missing in zip(column.tolist(), column.isna(), strict=True)]
