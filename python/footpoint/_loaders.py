"""A PyTorch `Dataset` or `DataLoader`, of which only some rows are read if it is large."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch.utils import data

from ._core import Error
from ._parts import parameters_of

# What stands for a large set: about this many values, within these numbers of rows.
DRAWN_VALUES, DRAWN_ROWS = 2**24, (64, 100_000)
# The results take many times as much memory as the rows that are explained.
MOST_EXPLAINED_VALUES = 2**26
LABEL_KEYS = ("label", "labels", "target", "targets", "y")
WHOLE_SAMPLERS = (data.SequentialSampler, data.RandomSampler, data.WeightedRandomSampler)


class Loader:
    """Its rows are numbered as its data set has them, whatever a `DataLoader` shuffles."""

    def __init__(self, source: Any, model: Any) -> None:
        is_loader = isinstance(source, data.DataLoader)
        self._set, self._parameters = source.dataset if is_loader else source, parameters_of(model)
        self._collate = source.collate_fn if is_loader and source.batch_sampler is not None else data.default_collate
        self._is_stream = isinstance(self._set, data.IterableDataset)
        with torch.random.fork_rng([]):
            if self._is_stream:
                self.numbers = np.arange(sum(1 for _ in self._set))
            elif is_loader and not isinstance(getattr(source.batch_sampler, "sampler", None), WHOLE_SAMPLERS):
                self.numbers = np.unique(np.hstack([[], *(source.batch_sampler or source.sampler)])).astype(int)
            else:
                self.numbers = np.arange(len(self._set))
        first = self.read(self.numbers[:1])[0]
        inputs = first.values() if isinstance(first, Mapping) else first if isinstance(first, tuple) else [first]
        self._values = max(1, sum(math.prod(np.shape(own)) for own in inputs))

    def drawn(self, seed: int) -> Any:
        """The numbers of the rows that stand for all."""
        count = min(np.clip(DRAWN_VALUES // self._values, *DRAWN_ROWS), len(self.numbers))
        return np.sort(np.random.default_rng(seed).choice(self.numbers, count, replace=False))

    def asked(self, rows: list[str] | None) -> Any:
        """The numbers that `rows=` names, as typed."""
        is_asked = np.full(len(self.numbers), rows is None)
        for item in rows or []:
            first, last = item.split("-")[0].strip(), item.split("-")[-1].strip()
            own = first.isdigit() and last.isdigit() and (int(first) <= self.numbers) & (self.numbers <= int(last))
            if not np.any(own):
                raise Error(f"rows= names {item}, and the loader has rows from {self.numbers[0]} to {self.numbers[-1]}")
            is_asked |= own
        if is_asked.sum() * self._values > MOST_EXPLAINED_VALUES:
            most = max(1, MOST_EXPLAINED_VALUES // self._values)
            raise Error(
                f"the results for {is_asked.sum():,} such rows are too large to hold. Explain some at a time, as with "
                f"rows=range({most}), or sum them up with footpoint.report"
            )
        return self.numbers[is_asked]

    def read(self, numbers: Any) -> tuple[Any, Any]:
        """The model's inputs and the labels, as one batch, so that all rows are padded alike."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            if self._is_stream:
                wanted = set(numbers.tolist())
                stream = zip(range(numbers.max(initial=-1) + 1), self._set, strict=False)
                items = [item for number, item in stream if number in wanted]
            else:
                items = [self._set[number] for number in numbers.tolist()]
        if not items or len(items) < len(numbers):
            raise Error("the loader has no rows, or can be read only once")
        try:
            return self._split(self._collate(items))
        except (RuntimeError, TypeError) as error:
            raise Error(
                f"the data set's items make no batch ({error}). Pass a DataLoader whose collate_fn pads them"
            ) from error

    def _split(self, batch: Any) -> tuple[Any, Any]:
        if isinstance(batch, Mapping):
            label = next((key for key in LABEL_KEYS if key in batch), None)
            others = {key: own for key, own in batch.items() if key != label and isinstance(own, torch.Tensor)}
            taken = {key: own for key, own in others.items() if any(key == own.name for own in self._parameters)}
            inputs = next(iter(others.values())) if len(others) == 1 and not taken else taken or others
            return inputs, batch.get(label)
        if not isinstance(batch, list | tuple):
            return batch, None
        needed = max(1, sum(own.default is own.empty for own in self._parameters))
        if self._parameters and len(batch) > len(self._parameters) + 1:
            raise Error(
                f"the loader gives {len(batch)} values for a row, and the model takes {len(self._parameters)}. Have it "
                "give the model's inputs, and then at most the label"
            )
        last = self._parameters[len(batch) - 1] if needed < len(batch) <= len(self._parameters) else None
        if last and last.default is None:
            names = ", ".join(own.name for own in self._parameters[: len(batch) - 1])
            raise Error(
                f"the loader's last value may be the label, or the model's {last.name}. If it is the label, pass "
                f"lambda {names}: model({names}). Otherwise pass "
                f"lambda {names}, {last.name}: model({names}, {last.name})"
            )
        has_label = len(batch) > needed or (len(batch) == 2 and isinstance(batch[0], list | tuple | Mapping))
        inputs, labels = (batch[:-1], batch[-1]) if has_label else (batch, None)
        only = inputs[0] if len(inputs) == 1 else inputs
        return tuple(only) if isinstance(only, list | tuple) else only, labels
