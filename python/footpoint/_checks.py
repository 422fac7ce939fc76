"""Tries a model on a few rows. Each fault that is looked for here would give wrong numbers without any error."""

from collections.abc import Callable

import numpy as np

from ._core import Error
from ._rows import Array

# Gives each row's margin between its pair of classes, and that margin's gradient.
Margins = Callable[[Array, Array], tuple[Array, Array]]

# Shares of the way from one row to another. Kinks spoil a long step, and rounding a short one.
STEPS = (3e-2, 3e-3, 3e-4)
MOST_SLOPE_ERROR = 0.05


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


def gradient_is_whole(
    margins: Margins, x: Array, logits: Array, names: list[str], is_held: Array, rounding: float
) -> None:
    """Holds the gradient against differences of the outputs, on the way from each row to another."""
    x, logits = (x, logits) if names else (x[:4], logits[:4])
    pairs = np.argsort(-logits, 1)[:, :2]
    ways = np.where(is_held, 0, np.roll(x, 1, 0) - x)
    noise = rounding * max(1.0, np.abs(logits).max())
    # Rows themselves often lie on kinks, such as the ReLU of a 0.
    points = x + np.float32(0.37) * ways
    here, gradients = margins(points, pairs)
    way_out = "If it is right after all, add check_gradient=False"

    is_flat = (gradients == 0).all(0) & (ways != 0).any(0)
    if is_flat.any() and (names or not gradients.any()):
        moved = margins(np.where(is_flat, np.roll(x, 1, 0), points), pairs)[0]
        if np.abs(moved - here).max() > 100 * noise:
            cut = [repr(name) for name, own in zip(names, is_flat, strict=False) if own] if gradients.any() else []
            remedy = "Hold such columns with fix=[...], or feed categories one-hot. " if cut else ""
            raise Error(
                f"the gradient is cut{' for ' + ', '.join(cut[:10]) if cut else ''}: it is 0, although the output "
                f"changes. Rounding, comparing and using a value as an index do that. {remedy}{way_out}"
            )

    for step in STEPS:
        ahead = points + np.float32(step) * ways
        there, later_gradients = margins(ahead, pairs)
        expected = ((gradients + later_gradients) / 2 * (ahead.astype(float) - points)).reshape(len(x), -1).sum(1)
        is_finite = np.isfinite(there - here - expected)
        found, expected = (there - here)[is_finite], expected[is_finite]
        error, size = np.abs(found - expected).sum(), np.maximum(np.abs(found), np.abs(expected)).sum()
        if error <= MOST_SLOPE_ERROR * size + noise * len(found):
            return
    raise Error(
        f"the gradient is cut or wrong: it misses the change in the output by {error / size:.0%}. Look for detach(), "
        f".data, no_grad(), a detour through NumPy, half precision or a backward pass of your own. {way_out}"
    )
