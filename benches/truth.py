"""How true each baseline's answers are on the built-in sets, as means over five seeds.

A seed draws a synthetic set, trains the model with the default settings, and chooses the rows.
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from harness import FOLDER, MODELS, Array, footpoint, result

SEEDS = range(5)
USUAL = "contrast,optimal,nearest,mean,zero"
ONCE = "--skip instability,agreement,randomized"
# A baseline, a measure and its value.
Figures = Iterator[tuple[str, str, float]]


def compared(line: str) -> Callable[[int], Figures]:
    def figures(seed: int) -> Figures:
        footpoint(f"--seed {seed} compare --data {line} --out compared.json")
        found = json.loads((FOLDER / "compared.json").read_text())
        for entry in found["entries"]:
            yield from ((entry["name"], measure, own["mean"]) for measure, own in entry["measures"].items())
        yield from (("by chance", measure, value) for measure, value in found["chance"].items())

    return figures


def shares(values: Array) -> Array:
    """Each column's part of what raises a row's risk."""
    raising = values.clip(0)
    with np.errstate(invalid="ignore"):
        return raising / raising.sum(1, keepdims=True)


def sizes(seed: int) -> Figures:
    """For the patients who are predicted to die. The true terms are set against two groups, as the baselines are."""
    footpoint(f"--seed {seed} data cohort --out rows.npz")
    for baseline in USUAL.split(","):
        footpoint(f"--seed {seed} explain --data cohort --baseline {baseline} --out out.npz")
        arrays = result()
        column_of = np.char.partition(arrays["features"], "=")[:, 0]
        terms, dies = result("rows.npz")["truth"] @ (column_of[:, None] == arrays["columns"]), arrays["predicted"] == 0
        own = shares(arrays["column_attributions"][dies])
        yield baseline, "top share", np.nanmean(own.max(1))
        for group, rows in [("survivors", terms[~dies]), ("all", terms)]:
            true = shares(terms[dies] - rows.mean(0))
            yield baseline, f"wrong credit against {group}", np.nanmean(np.abs(own - true).sum(1)) / 2
            yield f"truth against {group}", "top share", true.max(1).mean()


def counterfactuals(seed: int) -> Figures:
    for name in ("cancer", "cohort"):
        footpoint(f"--seed {seed} explain --data {name} --out out.json")
        found = json.loads((FOLDER / "out.json").read_text())["explanations"]
        changes = [one["reading"]["counterfactual"].count("(now ") for one in found if one.get("counterfactual")]
        yield name, "rows with one", len(changes) / len(found)
        yield name, "median columns", float(np.median(changes))


def truth() -> None:
    for name in ("brain-compact", "digits"):
        shutil.copy(MODELS / f"{name}.safetensors", FOLDER)
    parts = {
        "cohort, sizes": sizes,
        "cohort": compared(f"cohort --baselines {USUAL},expected {ONCE}"),
        "cancer": compared(f"cancer --baselines {USUAL},expected"),
        "shapes": compared(f"shapes --baselines {USUAL} --steps 64 {ONCE}"),
        "shapes-fixed": compared(f"shapes-fixed --baselines {USUAL} --steps 64 {ONCE}"),
        "heartbeats": compared(f"heartbeats --baselines {USUAL} --steps 64 {ONCE}"),
        "digits": compared(f"digits --model digits.safetensors --baselines {USUAL} --steps 64 {ONCE}"),
        "counterfactuals": counterfactuals,
    }
    for title, figures in parts.items():
        show(title, [figures(seed) for seed in SEEDS])
    # The page's network has learnt the pixels of seed 0, so five sets of rows take the seeds' place.
    brain = f"brain --model brain-compact.safetensors --baselines {USUAL} --steps 64 --skip randomized --rows"
    show("brain", [compared(f"{brain} {16 * part}-{16 * part + 15}")(0) for part in SEEDS])


def show(title: str, runs: list[Figures]) -> None:
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        for name, measure, value in run:
            values[name][measure].append(value)
    print(title)
    for name, measures in values.items():
        means = (f"{measure} {np.mean(own):.3f} ± {np.std(own):.3f}" for measure, own in measures.items())
        print(f"  {name}: {', '.join(means)}", flush=True)
