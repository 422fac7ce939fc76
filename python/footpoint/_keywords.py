"""Turns keywords into what would be typed after the command line's flags. The core's table says which there are."""

import difflib
import functools
import json
import numbers
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._rows import as_array, is_path

Typed = dict[str, list[str]]
# What stands between the numbers of a pair.
PAIRS = {"HxW": "x", "I/N": "/"}


@dataclass
class Keyword:
    name: str
    arity: str
    placeholder: str
    help: str
    default: list[str]


@functools.cache
def table(command: str) -> dict[str, Keyword]:
    return {entry["name"]: Keyword(**entry) for entry in json.loads(_core.keywords(command))}


def describe(command: str) -> str:
    """The end of a docstring."""
    lines = ["", "The settings are the command line's flags. Rows in memory can stand wherever a file of them can.", ""]
    for keyword in table(command).values():
        if keyword.name not in ("data", "model", "samples", "results"):
            default = "".join(f" By default it is {item}." for item in keyword.default if item != "off")
            lines += textwrap.wrap(f"{keyword.name}: {keyword.help}{default}", 110, subsequent_indent="    ")
    return textwrap.indent("\n".join(lines), "    ")


def typed(command: str, settings: Mapping[str, Any], name_rows: Callable[[str, Any], str]) -> Typed:
    """`name_rows` is given a name and some rows or a path, and returns what the request calls them."""
    known = table(command)
    result: Typed = {}
    for name, value in settings.items():
        if name not in known:
            guess = "".join(f". Did you mean {other!r}?" for other in difflib.get_close_matches(name, known, 1))
            raise TypeError(f"{command}() got an unexpected keyword argument {name!r}{guess}")
        if known[name].arity == "switch":
            state = ["on" if value else "off"]
            result |= {} if value is None or state == known[name].default else {name: state}
        elif value is not None and (items := _items(known[name], value, name_rows)) is not None:
            result[name] = items
    return result


def _items(keyword: Keyword, value: Any, name_rows: Callable[[str, Any], str]) -> list[str] | None:
    name, takes_file = keyword.name, "FILE" in keyword.placeholder
    if takes_file and keyword.arity == "one" and isinstance(value, Mapping):
        return [name_rows(name, value)]
    if name == "allow" and isinstance(value, Mapping):
        return [f"{column}={change}" for column, own in value.items() for change in _changes(own)] or None
    if isinstance(value, Mapping):
        entries = [f"{key}={','.join(texts(own))}" for key, own in value.items()]
        if keyword.arity == "one" and len(value) > 1 and name != "threshold":
            raise _core.Error(f"{name}= takes one entry")
        return ([",".join(entries)] if keyword.arity == "one" else entries) if entries else None
    if name == "threshold" and np.size(value) > 1:
        return _items(keyword, dict(value.items() if hasattr(value, "items") else enumerate(value)), name_rows)
    if is_path(value):
        parts = value.split(",") if isinstance(value, str) and keyword.arity == "list" else [value]
        return [name_rows(name, part) if takes_file else str(part) for part in parts]
    if isinstance(value, numbers.Real):
        return [f"constant:{value}" if name in ("baseline", "fill") else str(value)]
    is_list = isinstance(value, list | tuple)
    if takes_file and keyword.arity == "list" and is_list:
        return [name_rows(f"{name}[{place}]", item) for place, item in enumerate(value)] or None
    if takes_file:
        return [name_rows(name, value)]
    if keyword.placeholder in PAIRS:
        return [PAIRS[keyword.placeholder].join(texts(value))]
    if name == "rows" and as_array(value).dtype == bool:
        value = np.flatnonzero(as_array(value))
    items = [",".join(texts(value))] if name == "files" else texts(value)
    if keyword.arity == "one" and len(items) != 1:
        raise _core.Error(f"{name}= takes one value, and got {len(items)}")
    # An empty choice of rows must not pass for all of them.
    return items if items or name in ("rows", "ids") else None


def _changes(given: Any) -> list[str]:
    """A direction, a range whose ends may be None, or a list of both."""
    if isinstance(given, str):
        return [given]
    if all(end is None or isinstance(end, numbers.Real) for end in given):
        return ["..".join("" if end is None else str(end) for end in given)]
    return [change for own in given for change in _changes(own)]


def texts(value: Any) -> list[str]:
    if isinstance(value, Iterable) and not is_path(value) and not hasattr(value, "shape"):
        return [text for item in value for text in texts(item)]
    return [str(item) for item in as_array(value).ravel().tolist()]
