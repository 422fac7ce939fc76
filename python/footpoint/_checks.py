"""Tries a model on a few rows. Each fault that is looked for here would give wrong numbers without any error."""

from collections.abc import Callable

import numpy as np

from ._core import Error
from ._rows import Array


def varied(x: Array) -> Array:
    """At least three rows, even if the data is one photo."""
    random = np.random.default_rng(0)
    others = [x[:1] * random.uniform(0.5, 1, x[:1].shape).astype(np.float32) for _ in range(3 - len(x))]
    return np.concatenate([x, *others])


def are_close(one: Array, other: Array, share: float) -> bool:
    return bool(np.abs(one - other).max() <= share * np.abs(other).max())


def count_outputs(outputs: Array, rows: int) -> int:
    if outputs.shape[:1] != (rows,) or sum(size != 1 for size in outputs.shape[1:]) > 1 or not outputs.size:
        raise Error(
            f"the model returned the shape {outputs.shape} for {rows} rows, and footpoint needs (rows, classes), or "
            "(rows,) for one logit. Pass a function that picks the logits to explain"
        )
    return outputs.size // rows


def rows_stand_alone(logits_of: Callable[[Array], Array], x: Array, logits: Array, rounding: float) -> None:
    share = max(1e-3, 10 * rounding)
    # A recurrent layer that runs along the batch's axis leaves the first row as it is.
    if are_close(np.concatenate([logits_of(x[:1]), logits_of(x[-1:])]), logits[[0, -1]], share):
        return
    if not are_close(logits_of(x), logits, share):
        raise Error(
            "the model gives the same rows other outputs each time. Turn its dropout or sampling off: a call such as "
            "F.dropout(x) stays on in evaluation mode, unless it has training=self.training"
        )
    raise Error(
        "a row's output depends on the other rows of its batch. Look for batch normalisation without running "
        "statistics, a layer that lacks batch_first=True, or a mean or softmax along the first axis"
    )
