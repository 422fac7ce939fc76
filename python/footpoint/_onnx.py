"""Writes the few messages of onnx.proto that a chain of layers needs, so that the fast path needs no other package."""

import json
import struct
from collections.abc import Sequence

from ._rows import Array

Attribute = int | float | str | Sequence[int]
OPSET = 24
FLOAT = 1


def _varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number // 128)


def _message(*fields: tuple[int, int | float | str | bytes]) -> bytes:
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(8 * number), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(8 * number + 5), struct.pack("<f", value)]
        else:
            content = value.encode() if isinstance(value, str) else value
            parts += [_varint(8 * number + 2), _varint(len(content)), content]
    return b"".join(parts)


def _attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, int | float | str):
        field, kind = (2, 1) if isinstance(value, float) else (3, 2) if isinstance(value, int) else (4, 3)
        return _message((1, name), (field, value), (20, kind))
    return _message((1, name), *((8, item) for item in value), (20, 7))


def _value(name: str, shape: Sequence[int] | None) -> bytes:
    axes = [(2, _message(*((1, _message((1, size))) for size in shape)))] if shape else []
    return _message((1, name), (2, _message((1, _message((1, FLOAT), *axes)))))


def chain(row_shape: Sequence[int], layers: Sequence[tuple[str, Sequence[Array], dict[str, Attribute]]]) -> bytes:
    """Each layer is an operator, its weights and its attributes."""
    names = ["x", *(f"x{index}" for index in range(1, len(layers))), "output"]
    graph = [(2, b"chain"), (11, _value("x", [1, *row_shape])), (12, _value("output", None))]
    for index, (operator, weights, attributes) in enumerate(layers):
        node: list[tuple[int, str | bytes]] = [(1, names[index])]
        for place, weight in enumerate(weights):
            name, sizes = f"w{index}.{place}", [(1, size) for size in weight.shape]
            graph.append((5, _message(*sizes, (2, FLOAT), (8, name), (9, weight.astype("<f4").tobytes()))))
            node.append((1, name))
        node += [(2, names[index + 1]), (4, operator), *((5, _attribute(*own)) for own in attributes.items())]
        graph.append((1, _message(*node)))
    return _message((1, 10), (7, _message(*graph)), (8, _message((2, OPSET))))


def with_names(onnx: bytes, key: str, names: Sequence[object]) -> bytes:
    """Adds `feature_names` or `class_names` to any model's metadata."""
    return onnx + _message((14, _message((1, key), (2, json.dumps([str(name) for name in names])))))
