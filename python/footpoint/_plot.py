"""Quick figures in matplotlib, for the user to change. The report's own figures are drawn by the core."""

import itertools
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from ._core import Error, class_color
from ._rows import Array

try:
    from matplotlib import pyplot
    from matplotlib.collections import LineCollection
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.font_manager import FontProperties
    from matplotlib.patches import PathPatch
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Bbox, BboxTransform
except ImportError as error:
    raise ImportError('plot() needs matplotlib. Install it, or use result.save("report.html")') from error

if TYPE_CHECKING:
    from ._results import Result

TOWARD, AWAY, NEUTRAL = "#be2d37", "#2864af", "#606874"
SCORES = {"probability": "probability", "output": "prediction"}
MOST_PICTURES = 4
MOST_OPPOSING = 5
MOST_LETTERS = 100
# The deviation of the blur on a photo's map, as a share of its shorter side.
SMOOTHING = 0.012
BASES = {"A": "#008c46", "C": "#1e5ac8", "G": "#e19600", "T": "#cd282d", "U": "#cd282d"}


def plot(result: "Result", row: int | None, top: int, ax: Any) -> Any:
    chosen = np.arange(len(result)) if row is None else np.arange(len(result))[[row]]
    is_table = result.kind == "table"
    is_from_mean = is_table and len(chosen) > 1 and "from_mean" in result.arrays
    places = chosen[result.arrays["from_mean_target" if is_from_mean else "target"][chosen] >= 0]
    if not len(places):
        raise Error("no row has an explanation to draw; result.warnings says why")
    if result.kind == "text":
        return _text(result, places[0], top, ax)
    if result.kind == "sequence":
        return _logos(result, places[: MOST_PICTURES if ax is None else 1], ax)
    if not is_table and result.inputs:
        return _inputs(result, places[0], top, ax)
    if is_table:
        return _summary(result, places, top, ax) if len(chosen) > 1 else _row(result, places[0], top, ax)
    return _pictures(result, places[: MOST_PICTURES if ax is None else 1], ax)


def _text(result: "Result", place: int, top: int, ax: Any) -> Any:
    words, lengths = zip(*result._texts.words(place), strict=True)
    opposing = [own for _, own in result._texts.words(place, "opposing")] if "opposing" in result.arrays else None
    return _bars_of_row(result, place, list(map(_short, words)), np.array(lengths), opposing, top, ax)


def _logos(result: "Result", places: Array, ax: Any) -> Any:
    """Each position's letter, as tall as its attribution. A long sequence shows its strongest stretch."""
    if ax is None:
        ax = pyplot.subplots(len(places), figsize=(10, 0.4 + 1.7 * len(places)), layout="constrained")[1]
    alphabet, bold = result._header["groups"][0]["categories"], FontProperties(family="DejaVu Sans", weight="bold")
    glyphs = [TextPath((0, 0), letter, prop=bold) for letter in alphabet]
    for own, place in zip(np.ravel(ax), places, strict=True):
        one_hot, heights = result.arrays["one_hot"][place], np.nan_to_num(result.arrays["column_attributions"][place])
        first = np.convolve(heights**2, np.ones(8), "same").argmax() - MOST_LETTERS // 2
        shown = np.arange(len(heights))[max(0, min(first, len(heights) - MOST_LETTERS)) :][:MOST_LETTERS]
        for name, alpha in ("column_attributions", 1), ("column_opposing", 0.35):
            values = np.nan_to_num(result.arrays[name][place]) if name in result.arrays else 0 * heights
            for position in shown[(values[shown] != 0) & one_hot[:, shown].any(0)]:
                letter, height = one_hot[:, position].argmax(), values[position]
                box = Bbox.from_bounds(position - 0.47, min(height, 0), 0.94, abs(height))
                path = glyphs[letter].transformed(BboxTransform(glyphs[letter].get_extents(), box))
                color = BASES.get(alphabet[letter], NEUTRAL) if len(alphabet) <= 5 else f"C{letter}"
                own.add_patch(PathPatch(path, color=color, alpha=alpha, linewidth=0))
        own.axhline(0, color="#c3c8d0", linewidth=0.8)
        own.autoscale_view()
        own.set(xlim=(shown[0] - 1, shown[-1] + 1), xlabel="position", ylabel="attribution")
        own.spines[["top", "right"]].set_visible(False)
        pale = " Pale letters oppose, and are no part of the sum." * ("opposing" in result.arrays)
        title = f"Row {_short(result.index[place])}: upward {_push(result, place)}.{pale}"
        own.set_title(title, loc="left", fontsize=10, parse_math=False)
    return ax


def _inputs(result: "Result", place: int, top: int, ax: Any) -> Any:
    """One figure for each input that is explained."""
    shares, views = result.shares, result.inputs
    if ax is None:
        widths = [3.6 if views[name].kind in ("image", "volume", "scan") else 5.5 for name in shares]
        figure, ax = pyplot.subplots(
            1, len(shares), figsize=(sum(widths), 3.8), width_ratios=widths, layout="constrained"
        )
        figure.suptitle(
            f"Row {_short(result.index[place])}: red, or a bar to the right, {_push(result, place)}", parse_math=False
        )
    if np.size(ax) != len(shares):
        raise Error(f"ax= needs {len(shares)} axes, one for each of {', '.join(shares)}")
    for own, (name, share) in zip(np.ravel(ax), shares.items(), strict=True):
        plot(views[name], place, top, own)
        own.set_title("", loc="left")
        own.set_title(f"{_short(name)}: {share[place]:.0%} of the attribution", fontsize=11, parse_math=False)
    return ax


def _pictures(result: "Result", places: Array, ax: Any) -> Any:
    """Returns the attributions' axes. In a figure of its own, what opposes gets axes beside or beneath those."""
    shape = [size for size in result._header["shape"] if size > 1]
    is_signal = result.kind == "signal"
    names = ["attributions"] + ["opposing"] * (ax is None and "opposing" in result.arrays)
    grid = [np.ravel(ax)]
    if ax is None:
        kinds, rows = len(names), len(places)
        layout, size = (
            ((rows, kinds), (7 * kinds, max(2.2, 1 + 0.2 * min(shape) * (len(shape) > 1)) * rows))
            if is_signal
            else ((1, kinds), (3.8 * kinds, 3.6))
            if rows == 1
            else ((kinds, rows), (3.2 * rows, 3.2 * kinds))
        )
        axes = pyplot.subplots(*layout, figsize=size, layout="constrained", squeeze=False)[1]
        grid = list(axes.T if is_signal or rows == 1 else axes)
        ax = grid[0] if rows > 1 else grid[0][0]
    for name, line in zip(names, grid, strict=True):
        for own, place in zip(line, places, strict=True):
            sample, values = (result.arrays[key][place].reshape(shape or 1) for key in ("sample", name))
            if result.kind == "scan":
                drawn = _axial_slice(own, result, place, name)
            else:
                drawn = (_signal if is_signal else _image)(own, sample, np.nan_to_num(values))
            own.figure.colorbar(drawn, ax=own, shrink=0.7).formatter.set_powerlimits((-2, 3))
            title = f"Row {_short(result.index[place])}:\nred {_push(result, place)}"
            apart = f"{_opposing_title(result, place)}:\nno part of the sum"
            own.set_title(apart if name == "opposing" else title, fontsize=9, parse_math=False)
    return ax


def _class(result: "Result", place: int, which: str = "target") -> str:
    name = result._header["classes"][result.arrays[which][place]]
    return f"class {name}" if name.isdigit() else _short(name)


def _color(result: "Result", place: int, which: str) -> str:
    """A class has the colour that it has on the page and in the report."""
    index = result.arrays[which][place]
    return "#{:02x}{:02x}{:02x}".format(*class_color(int(which == "target") if result.head == "labels" else index))


def _push(result: "Result", place: int) -> str:
    return "raises the prediction" if result.head == "quantity" else f"is toward {_class(result, place)}"


def _opposing_title(result: "Result", place: int) -> str:
    are_positive = result.arrays["score"][place] < result.arrays["baseline_score"][place]
    if result.head == "quantity":
        return f"For a {'higher' if are_positive else 'lower'} prediction"
    return f"For {_class(result, place, 'target' if are_positive else 'against')}"


def _short(text: object) -> str:
    return textwrap.shorten(str(text), 40, placeholder="…") if " " in str(text) else str(text)[:40]


def _leading(lengths: Array) -> list[int]:
    return [column for column in np.argsort(-np.abs(lengths), kind="stable") if not np.isnan(lengths[column])]


def _bars(lengths: Array, order: list[int], names: list[str], colors: list[str], top: int, ax: Any) -> Any:
    """The first `top` columns of the order, and the others as one."""
    labels, bars, fills = ([own[column] for column in order[:top]] for own in (names, list(lengths), colors))
    if rest := order[top:]:
        labels, bars = [*labels, f"the other {len(rest)}, summed"], [*bars, lengths[rest].sum()]
    ax.barh(range(len(bars)), bars, color=fills + ["#c3c8d0"] * bool(rest))
    ax.set_yticks(range(len(bars)), labels, parse_math=False)
    ax.set_ylim(len(bars) - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    ax.axvline(0, color="black", linewidth=0.8)
    return ax


def _axes_for(lines: int) -> Any:
    return pyplot.subplots(figsize=(7, 1.2 + 0.28 * lines), layout="constrained")[1]


def _summary(result: "Result", places: Array, top: int, ax: Any) -> Any:
    is_from_mean, score = "from_mean" in result.arrays, SCORES.get(result._header["score"], "logit")
    lengths = np.abs(result._by_column("from_mean" if is_from_mean else "attributions")[places]).mean(0)
    order, names = _leading(lengths), [_short(name) for name in result.columns]
    ax = _bars(lengths, order, names, [NEUTRAL] * len(names), top, ax or _axes_for(min(len(order), top + 1)))
    title = f"Which columns matter in {len(places):,} rows"
    if result.head == "labels":
        are_alike = len(set(result.target[places])) == 1
        title += f", for {_class(result, places[0])}" if are_alike else ", each for its likeliest label"
    if "reference" in result.arrays and not is_from_mean:
        title = f"The own reasons of {len(places):,} rows, from their contrasts:\nthis is not the columns' importance"
    ax.set_title(title, loc="left", fontsize=11)
    ax.set_xlabel(f"mean absolute attribution to the {score}" + ", from the data's mean" * is_from_mean)
    return ax


def _row(result: "Result", place: int, top: int, ax: Any) -> Any:
    cells = (_short(cell) if isinstance(cell, str) else f"{cell:.4g}" for cell in result._values()[1][place])
    names = [f"{_short(name)} = {cell}" for name, cell in zip(result.columns, cells, strict=True)]
    opposing = result._by_column("opposing")[place] if "opposing" in result.arrays else None
    return _bars_of_row(result, place, names, result._by_column()[place], opposing, top, ax)


def _bars_of_row(
    result: "Result", place: int, names: list[str], lengths: Array, opposing: Any, top: int, ax: Any
) -> Any:
    opposing = np.zeros_like(lengths) if opposing is None else np.asarray(opposing)
    score = SCORES.get(result._header["score"], "logit")
    apart = [column for column in _leading(opposing) if abs(opposing[column]) > abs(lengths[column])][:MOST_OPPOSING]
    order = [column for column in _leading(lengths) if column not in apart or lengths[column]]
    lines = min(len(order), top + 1)
    toward, away = (_color(result, place, which) for which in ("target", "against"))
    colors = [toward if length > 0 else away for length in lengths]
    ax = _bars(lengths, order, names, colors, top, ax or _axes_for(lines + len(apart) + bool(apart)))
    if apart:
        places, color = lines + 1 + np.arange(len(apart)), toward if opposing[apart[0]] > 0 else away
        ax.barh(places, opposing[apart], facecolor="none", edgecolor=color, hatch="////")
        labels = [label.get_text() for label in ax.get_yticklabels()] + [names[column] for column in apart]
        ax.set_yticks([*range(lines), *places], labels, parse_math=False)
        ax.set_ylim(places[-1] + 0.6, -0.6)
        ax.axhline(lines - 0.4, color="#c3c8d0", linewidth=0.8)
        heading = f"{_opposing_title(result, place)}: no part of the sum"
        ax.text(
            1,
            lines + 0.15,
            heading,
            transform=ax.get_yaxis_transform(),
            ha="right",
            va="center",
            color=color,
            parse_math=False,
        )
    start, end = (result.arrays[name][place] for name in ("baseline_score", "score"))
    title = f"Row {result.index[place]}: from {start:.3g} at the baseline to {end:.3g}"
    whose = "" if score == "prediction" else f" of {_class(result, place)}"
    ax.set_xlabel(f"attribution to the {score}{whose}", parse_math=False)
    ax.set_title(title, loc="left", fontsize=11, parse_math=False)
    return ax


def _scale(values: Array) -> dict[str, Any]:
    end = np.percentile(np.abs(values), 99.5) or np.abs(values).max() or 1.0
    return {"cmap": "RdBu_r", "vmin": -end, "vmax": end}


def _signal(ax: Any, sample: Array, values: Array) -> Any:
    """One line for each channel, in its own range. It is grey where it has no attribution."""
    sample, values = (np.atleast_2d(own.T if len(own) > own.shape[-1] else own) for own in (sample, values))
    low, span = sample.min(1, keepdims=True), np.ptp(sample, axis=1, keepdims=True)
    lines = (
        sample
        if len(sample) == 1
        else (sample - low) / np.where(span > 0, span, 1) - 1.1 * np.arange(len(sample))[:, None]
    )
    points = np.stack([np.indices(lines.shape)[1], lines], -1)
    means = (values[:, 1:] + values[:, :-1]) / 2
    order, end = np.abs(means).argsort(None), _scale(means)["vmax"]
    pieces, means = np.stack([points[:, :-1], points[:, 1:]], 2).reshape(-1, 2, 2)[order], means.ravel()[order]
    shades = LinearSegmentedColormap.from_list("signed", [AWAY, "#b0b4bc", TOWARD])
    widths = 0.8 + 1.4 * np.clip(np.abs(means) / end, 0, 1)
    drawn = ax.add_collection(
        LineCollection(pieces, array=means, cmap=shades, clim=(-end, end), linewidths=widths, capstyle="round")
    )
    ax.autoscale_view()
    ax.set(xlabel="time step", xlim=(0, lines.shape[1] - 1))
    ax.spines[["top", "right"]].set_visible(False)
    if len(lines) > 1:
        ax.set_yticks(0.5 - 1.1 * np.arange(len(lines)), range(len(lines)), fontsize=8)
        ax.set_ylabel("channel")
    return drawn


def _axial_slice(ax: Any, result: "Result", place: int, kind: str) -> Any:
    """A scan and one kind of its values through their peak, seen from above."""
    turn, space = result.arrays["affine"][:3, :3], result._header.get("space", {})
    nearness = np.abs(turn) / np.linalg.norm(turn, axis=0)
    order = list(max(itertools.permutations(range(3)), key=lambda order: nearness[range(3), order].sum()))
    reversed_axes = tuple(axis for axis in range(3) if turn[axis, order[axis]] < 0)
    channels = [np.nan_to_num(result.arrays[name][place]).reshape(result._header["shape"]) for name in ("sample", kind)]
    volumes = channels[0][0], channels[1].sum(0)
    sample, values = (np.flip(volume.transpose(order), reversed_axes) for volume in volumes)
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
    is_photo = sample.ndim == 3 and len(sample) == 3 and min(sample.shape[1:]) >= 96
    sample, values = (own.reshape(-1, *np.atleast_2d(own).shape[-2:]).sum(0) for own in (sample, values))
    if is_photo:
        deviation = SMOOTHING * min(values.shape)
        bell = np.exp(-0.5 * (np.arange(-round(3 * deviation), round(3 * deviation) + 1) / deviation) ** 2)
        for axis in (0, 1):
            values = np.apply_along_axis(np.convolve, axis, values, bell / bell.sum(), "same")
        ax.set_xlabel("The map is smoothed.", fontsize=9)
    scale = _scale(values)
    ax.imshow(sample, cmap="gray", alpha=0.45)
    ax.set(xticks=[], yticks=[])
    return ax.imshow(values, alpha=np.clip(np.abs(values) / scale["vmax"], 0, 1) ** 0.5, **scale)
