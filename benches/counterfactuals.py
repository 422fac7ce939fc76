"""Three counterfactuals for each row, from footpoint and from DiCE, on the same scikit-learn network."""

import contextlib
import io
import json
import time
import warnings
from typing import Any

import footpoint
import numpy as np
from harness import FOLDER, Array
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS = 40


def ours(model: Any, frame: Any, rows: Any) -> list[Array]:
    footpoint.explain(model, frame, rows, readings=True, progress=False).save(FOLDER / "out.json")
    explanations = json.loads((FOLDER / "out.json").read_text())["explanations"]
    found = ([own.get("counterfactual"), *own.get("alternatives", [])] for own in explanations)
    return [np.array([own["point"] for own in some if own and not own.get("falls_short")]) for some in found]


def theirs(model: Any, frame: Any, rows: Any, method: str) -> list[Array]:
    import dice_ml

    table = frame.assign(label=model.predict(frame))
    data = dice_ml.Data(dataframe=table, continuous_features=list(frame), outcome_name="label")
    explainer = dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"), method=method)
    with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
        found = explainer.generate_counterfactuals(rows, total_CFs=3, desired_class="opposite").cf_examples_list
    tables = (own.final_cfs_df if own.final_cfs_df_sparse is None else own.final_cfs_df_sparse for own in found)
    return [np.empty(0) if own is None else own[list(frame)].to_numpy(float) for own in tables]


def describe(model: Any, frame: Any, rows: Any, found: list[Array]) -> str:
    all_rows, classes, valid, changed, ordinary, distances = frame.to_numpy(), model.predict(frame), [], [], [], []
    for row, own, points in zip(rows.to_numpy(), model.predict(rows), found, strict=True):
        others = all_rows[classes != own]
        low, high = np.percentile(others, [5, 95], 0)
        points = points[model.predict(points) != own] if len(points) else points
        valid.append(len(points))
        for point in points:
            differs = np.abs(point - row) > 1e-3 * all_rows.std(0)
            changed.append(differs.sum())
            ordinary += list(((low <= point) & (point <= high))[differs])
            distances.append(np.linalg.norm((others - point) / all_rows.std(0), axis=1).min())
    return (
        f"{np.mean(np.array(valid) > 0):.0%} of the rows have a valid one, and {np.mean(valid):.1f} on average; "
        f"{np.mean(changed):.1f} columns changed; {np.mean(ordinary):.0%} of the new values ordinary; "
        f"{np.median(distances):.1f} deviations from a real row"
    )


def dice() -> None:
    diabetes = load_diabetes(as_frame=True, scaled=False)
    tables = {
        "cancer": load_breast_cancer(return_X_y=True, as_frame=True),
        "diabetes": (diabetes.data, 1 * (diabetes.target > 140)),
    }
    warnings.simplefilter("ignore")
    for name, (frame, labels) in tables.items():
        model = make_pipeline(StandardScaler(), MLPClassifier((16,), alpha=1, max_iter=500, random_state=0)).fit(
            frame, labels
        )
        rows = frame.sample(ROWS, random_state=0)
        for method in ("footpoint", "random", "genetic"):
            start = time.perf_counter()
            found = ours(model, frame, rows) if method == "footpoint" else theirs(model, frame, rows, method)
            seconds = (time.perf_counter() - start) / ROWS
            print(f"{name}, {method}: {seconds:.3f} s a row; {describe(model, frame, rows, found)}", flush=True)
