"""Quick figures in matplotlib, for the user to change. The report's own figures are drawn by the core."""

import itertools
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from ._core import Error
from ._rows import Array

try:
    from matplotlib import pyplot
except ImportError as error:
    raise ImportError('plot() needs matplotlib. Install it, or use result.save("report.html")') from error

if TYPE_CHECKING:
    from ._results import Result

TOWARD, AWAY, NEUTRAL = "#b2182b", "#2166ac", "#606874"
SCORES = {"probability": "probability", "output": "prediction"}
MOST_PICTURES = 4
MOST_SIGNAL_CHANNELS = 12


def plot(result: "Result", row: int | None, top: int, ax: Any) -> Any:
    chosen = np.arange(len(result)) if row is None else np.arange(len(result))[[row]]
    places = chosen[result.target[chosen] >= 0]
    if not len(places):
        raise Error("no row has an explanation to draw; result.warnings says why")
    shape = [size for size in result._header["shape"] if size > 1]
    if len(result._header["shape"]) == 1:
        return _bars(result, places, len(chosen) == 1, top, ax)
    places = places[: MOST_PICTURES if ax is None else 1]
    is_signal = len(shape) < 2 or (len(shape) == 2 and min(shape) <= min(MOST_SIGNAL_CHANNELS, max(shape) // 4))
    if ax is None:
        grid, size = ((len(places), 1), (7, 2.2 * len(places))) if is_signal else ((1, len(places)), None)
        ax = pyplot.subplots(*grid, figsize=size or (3.2 * len(places), 3.2), layout="constrained")[1]
    for own, place in zip(np.ravel(ax), places, strict=True):
        sample, values = (result.arrays[name][place].reshape(shape or 1) for name in ("sample", "attributions"))
        if "affine" in result.arrays:
            drawn = _axial_slice(own, result, place)
        else:
            drawn = (_signal if is_signal else _image)(own, sample, np.nan_to_num(values))
        own.figure.colorbar(drawn, ax=own, shrink=0.7).formatter.set_powerlimits((-2, 3))
        own.set_title(f"Row {_short(result.index[place])}:\nred {_push(result, place)}", fontsize=9, parse_math=False)
    return ax


def _class(result: "Result", place: int) -> str:
    name = result.classes[result.target[place]]
    return f"class {name}" if name.isdigit() else _short(name)


def _push(result: "Result", place: int) -> str:
    return "raises the prediction" if result._header["score"] == "output" else f"is toward {_class(result, place)}"


def _short(text: object) -> str:
    return textwrap.shorten(str(text), 40, placeholder="…") if " " in str(text) else str(text)[:40]


def _bars(result: "Result", places: Array, is_one_row: bool, top: int, ax: Any) -> Any:
    values, score = result._by_column()[places], SCORES.get(result._header["score"], "logit")
    lengths = values[0] if is_one_row else np.abs(values).mean(0)
    order = [column for column in np.argsort(-np.abs(lengths), kind="stable") if not np.isnan(lengths[column])]
    labels, bars = [_short(result.columns[column]) for column in order[:top]], list(lengths[order[:top]])
    if is_one_row:
        shown = result._values()[1][places[0], order[:top]]
        cells = (_short(cell) if isinstance(cell, str) else f"{cell:.4g}" for cell in shown)
        labels = [f"{label} = {cell}" for label, cell in zip(labels, cells, strict=True)]
    if len(order) > top:
        labels.append(f"the other {len(order) - top}, summed")
        bars.append(lengths[order[top:]].sum())
    ax = ax or pyplot.subplots(figsize=(7, 1.2 + 0.28 * len(bars)), layout="constrained")[1]
    colors = [TOWARD if length > 0 else AWAY for length in bars] if is_one_row else [NEUTRAL] * len(bars)
    ax.barh(range(len(bars)), bars, color=colors[:top] + ["#c3c8d0"] * (len(order) > top))
    ax.set_yticks(range(len(bars)), labels, parse_math=False)
    ax.set_ylim(len(bars) - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    ax.axvline(0, color="black", linewidth=0.8)
    if is_one_row:
        start, end = (result.arrays[name][places[0]] for name in ("baseline_score", "score"))
        title = f"Row {result.index[places[0]]}: from {start:.3g} at the baseline to {end:.3g}"
        whose = "" if score == "prediction" else f" of {_class(result, places[0])}"
        ax.set_xlabel(f"attribution to the {score}{whose}", parse_math=False)
    else:
        title = f"Which columns matter in {len(places):,} rows"
        ax.set_xlabel(f"mean absolute attribution to the {score}")
    ax.set_title(title, loc="left", fontsize=11, parse_math=False)
    return ax


def _scale(values: Array) -> dict[str, Any]:
    end = np.percentile(np.abs(values), 99.5) or np.abs(values).max() or 1.0
    return {"cmap": "RdBu_r", "vmin": -end, "vmax": end}


def _signal(ax: Any, sample: Array, values: Array) -> Any:
    """One line for each channel."""
    sample, values = (np.atleast_2d(own.T if len(own) > own.shape[-1] else own) for own in (sample, values))
    lines = sample - 1.1 * np.ptp(sample) * np.arange(len(sample))[:, None]
    ax.plot(lines.T, color=NEUTRAL, linewidth=0.7, zorder=1)
    if len(lines) > 1:
        ax.set_yticks(lines.mean(1), range(len(lines)))
        ax.set_ylabel("channel")
    return ax.scatter(np.indices(lines.shape)[1], lines, 16, values, **_scale(values))


def _axial_slice(ax: Any, result: "Result", place: int) -> Any:
    """A scan and its attributions through their peak, seen from above."""
    turn, space = result.arrays["affine"][:3, :3], result._header.get("space", {})
    nearness = np.abs(turn) / np.linalg.norm(turn, axis=0)
    order = list(max(itertools.permutations(range(3)), key=lambda order: nearness[range(3), order].sum()))
    reversed_axes = tuple(axis for axis in range(3) if turn[axis, order[axis]] < 0)
    volumes = (result.arrays[name][place].reshape(result._header["shape"][1:]) for name in ("sample", "attributions"))
    sample, values = (np.flip(np.nan_to_num(volume).transpose(order), reversed_axes) for volume in volumes)
    level = np.unravel_index(np.abs(values).argmax(), values.shape)[2]
    if any(space.get("codes", ())):
        ax.set_xlabel("The subject's left is on the left.", fontsize=9)
    drawn = _image(ax, np.rot90(sample[..., level]), np.rot90(values[..., level]))
    width, height, _ = np.linalg.norm(turn, axis=0)[order]
    ax.set_aspect(height / width)
    return drawn


def _image(ax: Any, sample: Array, values: Array) -> Any:
    """Channels, and a volume's depth, are summed."""
    if sample.ndim == 3 and sample.shape[2] <= 4 < sample.shape[0]:
        sample, values = np.moveaxis(sample, 2, 0), np.moveaxis(values, 2, 0)
    sample, values = (own.reshape(-1, *own.shape[-2:]).sum(0) for own in (sample, values))
    scale = _scale(values)
    ax.imshow(sample, cmap="gray", alpha=0.45)
    ax.set(xticks=[], yticks=[])
    return ax.imshow(values, alpha=np.clip(np.abs(values) / scale["vmax"], 0, 1) ** 0.5, **scale)
