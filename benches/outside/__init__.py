"""footpoint's default beside Captum and SHAP, on problems that others defined."""

import json
import os
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from . import figure, sentences, tables, tetrominoes
from .methods import Scores

SEEDS = range(5)
DOCS = Path(__file__).parents[2] / "docs"


def measure(part: str, scores: Callable[[int], Scores]) -> None:
    """Prints each score's mean and deviation over the seeds, and keeps them for the figure."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with warnings.catch_warnings(action="ignore"):
        for seed in SEEDS:
            for problem, method, value in scores(seed):
                values[problem][method].append(value)
    found = {
        problem: {name: [round(float(of(own)), 3) for of in (np.mean, np.std)] for name, own in methods.items()}
        for problem, methods in values.items()
    }
    for problem, methods in found.items():
        print(f"{problem}:", "; ".join(f"{name} {mean} ± {spread}" for name, (mean, spread) in methods.items()))
    stored = DOCS / "figures" / "evidence.json"
    parts = json.loads(stored.read_text()) if stored.exists() else {}
    stored.write_text(json.dumps(parts := {**parts, part: found}) + "\n")
    figure.draw(parts, stored.with_suffix(".png"))


def tris() -> None:
    measure("tris", tetrominoes.scores)


def shapley() -> None:
    measure("shapley", tables.scores)


def text() -> None:
    if "SST2" in os.environ:
        measure("text", sentences.Sentiment(os.environ["SST2"]).scores)
    else:
        print("text: skipped. Give SST-2's validation sentences, as in scripts/bench outside sst2-dev.tsv")


def outside() -> None:
    tris()
    shapley()
    text()
