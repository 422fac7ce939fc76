"""Whole numbers that a PyTorch model looks up in an embedding, which are explained as categories.

The core has one feature for each category, and its paths blend them. The model is given each blend's largest category,
and what its embedding puts out is then replaced by the blend of the categories' vectors.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._rows import Array

# All rows of an embedding up to this size are categories. Of a larger one, only those in the data are.
SMALL_EMBEDDING = 256


class Lookups(torch.overrides.TorchFunctionMode):
    """Passes each embedding's indices, its size and itself to `replace`, which gives its output."""

    def __init__(self, replace: Callable[[int, Tensor, int, Callable[[Tensor], Tensor]], Tensor]) -> None:
        super().__init__()
        self.replace, self.calls = replace, 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") not in ("embedding", "embedding.default") or len(args) < 2:
            return func(*args, **(kwargs or {}))
        # The operator of an exported model has the weight first.
        at, self.calls = int(args[0].is_floating_point()), self.calls + 1

        def embed(indices: Tensor) -> Tensor:
            return func(*args[:at], indices, *args[at + 1 :], **(kwargs or {}))

        return self.replace(self.calls - 1, args[at], len(args[1 - at]), embed)


@dataclass
class Column:
    """One whole number of a row."""

    seen: Array
    categories: Array = field(default_factory=lambda: np.empty(0, int))
    # Where it is looked up: the call, the batch's axis there, its place in a row's indices, and what is added to it.
    uses: list[tuple[int, int, int, int]] = field(default_factory=list)


def find(run: Callable[[Tensor], Any], codes: Array) -> list[Column]:
    """`run` calls the model with rows of these codes. Each is changed in turn, to see which index follows it."""
    columns = [Column(np.unique(own)) for own in codes.T]
    probes = np.tile(codes[0], (len(columns) + 1, 1))
    for at, column in enumerate(columns):
        probes[at + 1, at] = column.seen[0] if column.seen[0] != codes[0, at] else column.seen[-1]

    def note(call: int, indices: Tensor, size: int, embed: Callable[[Tensor], Tensor]) -> Tensor:
        for axis in [axis for axis, length in enumerate(indices.shape) if length == len(probes)][:1]:
            rows = indices.movedim(axis, 0).reshape(len(probes), -1).cpu().numpy()
            for at, column in enumerate(columns):
                moved = np.flatnonzero(rows[at + 1] != rows[0])
                if len(moved) == 1 and rows[at + 1, moved] - rows[0, moved] == probes[at + 1, at] - codes[0, at]:
                    offset = int(rows[0, moved[0]] - codes[0, at])
                    is_small = offset == 0 and size <= SMALL_EMBEDDING
                    own = np.arange(size) if is_small else column.seen
                    column.categories = np.intersect1d(column.categories, own) if column.uses else own
                    column.uses.append((call, axis, int(moved[0]), offset))
        return embed(indices)

    with Lookups(note):
        run(torch.from_numpy(probes))
    return columns


def blending(blends: list[tuple[Column, Tensor]]) -> Lookups:
    """While it lasts, the embeddings put out these blends of their columns' categories."""

    def blend(call: int, indices: Tensor, _: int, embed: Callable[[Tensor], Tensor]) -> Tensor:
        vectors = embed(indices)
        uses = [(column, shares, use) for column, shares in blends for use in column.uses if use[0] == call]
        if not uses:
            return vectors
        axis = uses[0][2][1]
        whole = vectors.movedim(axis, 0)
        places = list(whole.reshape(len(whole), -1, whole.shape[-1]).unbind(1))
        for column, shares, (_, _, place, offset) in uses:
            places[place] = shares @ embed(torch.from_numpy(column.categories + offset).to(indices))
        return torch.stack(places, 1).reshape(whole.shape).movedim(0, axis).contiguous()

    return Lookups(blend)
