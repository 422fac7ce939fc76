"""Rows for a model of several inputs: a tuple or a dictionary of arrays, tensors and frames."""

import inspect
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _rows
from ._core import Error, Session
from ._rows import as_rows, is_frame


def are_parts(value: Any) -> bool:
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, tuple) else ()
    return bool(items) and (isinstance(value, Mapping) or all(len(getattr(item, "shape", ())) for item in items))


def signature_of(model: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(getattr(model, "forward", model))
    except (TypeError, ValueError):
        return None


def parameters_of(model: Any) -> list[inspect.Parameter]:
    """Those that can be given by their places, as far as the model shows them."""
    signature = signature_of(model)
    return [own for own in signature.parameters.values() if own.kind < own.VAR_POSITIONAL] if signature else []


def _input(value: Any, name: str, like: Any) -> Any:
    """A series is a column, unless it is one row of the data's frame."""
    if not _rows.is_a(value, "pandas", "Series") or (is_frame(like) and set(value.index) <= set(like.columns)):
        return as_rows(value, name)
    return as_rows(value.to_numpy(), name)


class Parts:
    def __init__(self, given: Any, name: str, model: Any, like: "Parts | None" = None) -> None:
        """`like` is the data, whose inputs samples and baselines must have too."""
        self.is_keyword = isinstance(given, Mapping)
        if like is not None:
            if len(given) != len(like.rows) or (self.is_keyword and set(given) != set(like.rows)):
                raise Error(f"{name} needs the data's inputs: {', '.join(like.rows)}")
            named = given if self.is_keyword else dict(zip(like.rows, given, strict=True))
            self.is_keyword, given = like.is_keyword, {key: named[key] for key in like.rows}
        elif not self.is_keyword:
            names = [own.name for own in parameters_of(model)]
            given = {names[at] if len(names) >= len(given) else f"input {at}": own for at, own in enumerate(given)}
        if not all(isinstance(key, str) and key for key in given) or any(map(_rows.is_path, given.values())):
            raise Error(f"{name} needs a name and an array, a tensor or a frame for each of the model's inputs")
        self.rows: dict[str, Any] = {
            key: _input(value, f"{name}[{key}]", like and like.rows[key]) for key, value in given.items()
        }
        self.shapes = {key: rows.shape for key, rows in self.rows.items()}
        for key, rows in self.rows.items():
            if like is not None and not is_frame(rows) and rows.ndim == like.rows[key].ndim - 1:
                self.rows[key] = rows[None]
        if len({rows.shape[:1] for rows in self.rows.values()} - {()}) != 1 or not all(
            rows.ndim for rows in self.rows.values()
        ):
            shapes = ", ".join(f"{key} has {shape}" for key, shape in self.shapes.items())
            raise Error(f"{name} needs as many rows in each input, on its first axis, but {shapes}")
        for value in given.values():
            _rows.check_order(value, self.frame)
        # For each input that the core encodes: how it reads its columns, as `_core.intake` gives that.
        self.intakes: dict[str, Any] = like.intakes if like else {}
        # For each input: those of its features that are not explained.
        self.passed: dict[str, list[int]] = like.passed if like else {}

    def __len__(self) -> int:
        return len(next(iter(self.rows.values())))

    @property
    def frame(self) -> Any:
        """The first, which may have the label, the id and columns to leave out."""
        return next((rows for rows in self.rows.values() if is_frame(rows)), None)

    def hold(self, session: Session, name: str, labels: Any) -> None:
        held = []
        for place, (key, rows) in enumerate(self.rows.items()):
            intake, has_roles = self.intakes.get(key), place == 0 if self.frame is None else rows is self.frame
            titles = [column["name"] for column in intake["columns"]] if intake else []
            flat = rows.reshape(len(rows), -1) if titles and not is_frame(rows) else rows
            _rows.hold(session, f"{name}[{key}]", flat, None, titles)
            about = {"is_keyword": self.is_keyword, "is_encoded": bool(intake), "passed": self.passed.get(key, [])}
            held.append(
                {"input": {"name": key} | about, "held": f"{name}[{key}]", "has_roles": has_roles, "intake": intake}
            )
        if labels is not None:
            _rows.check_order(labels, self.frame)
            _rows.hold(session, f"{name}.label", np.zeros((len(self), 1)), labels, [])
            held.append({"input": {}, "held": f"{name}.label", "has_roles": False})
        session.hold_composed(name, json.dumps({"inputs": held}))
