"""The evidence page's figure: a line for each problem, with each method's mean and deviation."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

Parts = dict[str, dict[str, dict[str, list[float]]]]
STYLES = {
    "footpoint": ("#c8401f", "o"),
    "IG from zero": ("#2a6fb0", "s"),
    "IG from [MASK]": ("#6db1e0", "s"),
    "GradientShap": ("#7a55a8", "D"),
    "DeepLIFT": ("#c99a1d", "^"),
    "SHAP": ("#1f8a66", "v"),
    "SHAP, given that class": ("#7cc9a8", "v"),
    "Edges": ("#777777", "x"),
    "Random": ("#777777", "|"),
}
# The title, the part, and how the names of its problems end.
COLUMNS = [
    [
        ("XAI-TRIS: precision, higher is better", "tris", ""),
        ("SST-2: comprehensiveness, higher is better", "text", ": comprehensiveness"),
        ("SST-2: sufficiency, lower is better", "text", ": sufficiency"),
    ],
    [
        ("Order against the other class, higher is better", "shapley", ": order, against the other class"),
        ("Wrong credit against the other class, lower is better", "shapley", ": wrong credit, against the other class"),
        ("Wrong credit against all rows, lower is better", "shapley", ": wrong credit, against all rows"),
    ],
]


def draw(parts: Parts, path: Path) -> None:
    figure = Figure((11, 8), layout="constrained")
    for side, panels in zip(figure.subfigures(1, 2), COLUMNS, strict=True):
        found = [
            {name.removesuffix(end): own for name, own in parts.get(part, {}).items() if name.endswith(end)}
            for _, part, end in panels
        ]
        all_axes = side.subplots(len(panels), height_ratios=[max(len(problems), 1) for problems in found])
        for axes, (title, *_), problems in zip(all_axes, panels, found, strict=True):
            for line, methods in enumerate(problems.values()):
                axes.axhspan(line - 0.5, line + 0.5, color="#f3f3f3" if line % 2 == 0 else "white", linewidth=0)
                shown = [name for name in STYLES if name in methods]
                for place, name in enumerate(shown):
                    (mean, spread), (colour, marker) = methods[name], STYLES[name]
                    height, size = line + 0.8 * ((place + 0.5) / len(shown) - 0.5), 8 if name == "footpoint" else 4.5
                    axes.errorbar(mean, height, xerr=spread, color=colour, marker=marker, markersize=size, linewidth=1)
            axes.set_yticks(range(len(problems)), list(problems))
            axes.set_ylim(max(len(problems), 1) - 0.5, -0.5)
            axes.set_title(title, loc="left", fontsize=11)
            axes.tick_params(left=False)
            axes.spines[["left", "top", "right"]].set_visible(False)
    marks = [Line2D([], [], color=colour, marker=marker, linewidth=0) for colour, marker in STYLES.values()]
    figure.legend(marks, list(STYLES), loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, dpi=110)
