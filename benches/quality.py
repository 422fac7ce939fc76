"""How well the search covers the boundary, what each baseline gives, and how far the maps can be trusted."""

import json
import warnings

import numpy as np
from harness import FOLDER, MODELS, Array, footpoint, need_agreement, result
from sklearn.manifold import trustworthiness
from umap import UMAP


def has_neighbour(points: Array, others: Array, radius: float) -> Array:
    parts = np.array_split(points, len(points) // 200 + 1)
    return np.concatenate([((part[:, None] - others) ** 2).sum(2).min(1) <= radius**2 for part in parts])


def coverage() -> None:
    """The inner boundary lies within 5% of the data's width of a row. A sample covers 1% of that width around it."""
    for name in ("custom", "spiral"):
        footpoint(f"data {name} --out rows.npz")
        footpoint(f"map --data {name} --out map.json")
        rows, segments = result("rows.npz")["x"], np.array(json.loads((FOLDER / "map.json").read_text())["segments"])
        width, lengths = np.ptp(rows, axis=0).max(), np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)
        random = np.random.default_rng(0)
        chosen = segments[random.choice(len(segments), 5_000, p=lengths / lengths.sum())]
        points = chosen[:, 0] + random.random((5_000, 1)) * (chosen[:, 1] - chosen[:, 0])
        inner = points[has_neighbour(points, rows, 0.05 * width)]
        for schedule, flags in [("default", ""), ("the authors'", "--step-scale 0.025")]:
            for count in (2_000, 20_000):
                footpoint(f"boundary --data {name} --count {count} {flags} --out b.json")
                found = json.loads((FOLDER / "b.json").read_text())
                share = has_neighbour(inner, np.array(found["baselines"]), 0.01 * width).mean()
                arrived, steps = len(found["steps"]) / count, np.mean(found["steps"])
                print(
                    f"{name}, {schedule}, {count:,} walks: {arrived:.2%} arrive in {steps:.1f} steps, cover {share:.1%}"
                )


def baselines() -> None:
    """Over 500 rows: means, and the median remoteness. Distances are all in the set's default metric."""
    optimal = [f"--baseline optimal --metric {metric}" for metric in ("euclidean", "standardized", "mahalanobis")]
    nearest = [f"--baseline nearest --count {count}" for count in (100, 2_000, 50_000)]
    for name in ("custom", "three", "cancer"):
        footpoint(f"data {name} --out rows.npz")
        scale = result("rows.npz")["x"].std(0) if name == "cancer" else 1
        for flags in optimal + nearest:
            footpoint(f"explain --data {name} --rows 0-499 {flags} --out out.npz")
            arrays = result()
            distance = np.linalg.norm(arrays["delta"] / scale, axis=1).mean()
            share, remoteness = arrays["negative_share"].mean(), np.median(arrays["remoteness"])
            print(f"{name} {flags}: negative share {share:.2%}, distance {distance:.3g}, remoteness {remoteness:.2g}")


def steadiness() -> None:
    """How far 200 digits' attributions move when each weight is rounded another way."""
    stored = (MODELS / "digits.safetensors").read_bytes()
    start = 8 + int.from_bytes(stored[:8], "little")
    weights = np.frombuffer(stored[start:], np.float32)
    nudged = weights * (1 + 2e-7 * np.random.default_rng(0).standard_normal(len(weights)))
    digits = "--data digits --model m.safetensors --rows 0-199 --steps 64"
    for baseline in ("contrast", "optimal"):
        runs = []
        for values in (weights, nudged):
            (FOLDER / "m.safetensors").write_bytes(stored[:start] + values.astype(np.float32).tobytes())
            footpoint(f"explain {digits} --baseline {baseline} --out out.npz")
            runs.append(result()["attributions"].reshape(200, -1))
        change = np.linalg.norm(runs[0] - runs[1], axis=1) / np.linalg.norm(runs[0], axis=1)
        print(
            f"{baseline}:", ", ".join(f"{(change > part).sum()} change by over {part:.0%}" for part in (0.01, 0.1, 0.2))
        )


def umap() -> None:
    """Both layouts of the same distances, each scored by scikit-learn."""
    for name, view in [("custom", "deepview"), ("three", "deepview"), ("cancer", "deepview"), ("cancer", "umap")]:
        footpoint(f"map --data {name} --view {view} --distances --out map.json")
        found = json.loads((FOLDER / "map.json").read_text())
        places = np.array(found["points"] + found["boundary_samples"])
        distances = np.array(found["embedding"]["distances"]).reshape(len(places), -1)
        with warnings.catch_warnings(action="ignore"):
            peer = UMAP(n_neighbors=30, min_dist=0.1, metric="precomputed", random_state=0).fit_transform(distances)
        ours, theirs = (
            trustworthiness(distances, each, n_neighbors=10, metric="precomputed") for each in (places, peer)
        )
        need_agreement(np.array(found["embedding"]["trustworthiness"]), np.array(ours), 1e-3)
        print(f"{name}, {view}: trustworthiness {ours:.3f}; umap-learn {theirs:.3f}")
        if ours < theirs - 0.02:
            raise AssertionError("that is over 0.02 below umap-learn's")
