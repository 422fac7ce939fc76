"""XAI-TRIS (Clark, Wilming and Haufe, arXiv:2306.12816): two shapes in noise, whose pixels are the truth."""

import itertools

import footpoint
import numpy as np
import subjects
import torch
from harness import Array
from scipy import ndimage

from .methods import Scores, dense, of_peers

COUNT, TRAINED, EXPLAINED = 10_000, 8_000, 200
SHAPES = np.array([[[1, 0], [1, 1], [1, 0]], [[1, 0], [1, 0], [1, 1]]])
CORNERS = [(1, 1), (4, 5)]
# The signal's share, in white and in correlated noise.
STRENGTHS = {"Linear": (0.18, 0.0125), "Multiplicative": (0.7, 0.1), "Moving": (0.65, 0.2), "XOR": (0.35, 0.15)}


def placed(shape: Array, top: int, left: int) -> Array:
    image = np.zeros((8, 8))
    image[top : top + shape.shape[0], left : left + shape.shape[1]] = shape
    return image


def images(problem: str, is_correlated: bool, random: np.random.Generator) -> tuple[Array, Array, Array]:
    """The images, their labels, and the pixels that matter in each."""
    labels = random.integers(2, size=COUNT)
    fixed = np.stack([placed(shape, *corner) for shape, corner in zip(SHAPES, CORNERS, strict=True)])
    signal, truth = fixed[labels], np.broadcast_to(fixed.sum(0), (COUNT, 8, 8))
    if problem == "Moving":
        turned = (np.rot90(SHAPES[label], int(random.integers(4))) for label in labels)
        signal = truth = np.stack([placed(own, *random.integers(9 - np.array(own.shape))) for own in turned])
    elif problem == "XOR":
        signs = random.choice([-1, 1], (COUNT, 1, 1))
        signal = signs * (fixed[0] + (1 - 2 * labels[:, None, None]) * fixed[1])
    noise, strength = random.normal(size=(COUNT, 8, 8)), STRENGTHS[problem][is_correlated]
    if is_correlated:
        noise = ndimage.gaussian_filter(noise, (0, 3, 3))
    if problem == "Multiplicative":
        mixed = (1 - strength * signal) * noise
    else:
        mixed = strength * signal / np.linalg.norm(signal) + (1 - strength) * noise / np.linalg.norm(noise)
    return (mixed / mixed.std()).astype(np.float32)[:, None], labels, truth > 0


def precision(maps: Array, truth: Array, random: np.random.Generator) -> float:
    """The share of true pixels among the k largest, where k are true. Ties are broken at random."""
    sizes, truth = np.nan_to_num(np.abs(maps)).reshape(-1, 64), truth.reshape(-1, 64)
    order = np.lexsort((random.random(sizes.shape), -sizes))
    return float(np.take_along_axis(truth, order[:, : truth[0].sum()], 1).mean())


def scores(seed: int) -> Scores:
    for problem, is_correlated in itertools.product(STRENGTHS, (False, True)):
        name, random = f"{problem}, {'correlated' if is_correlated else 'white'}", np.random.default_rng(seed)
        pixels, labels, truth = images(problem, is_correlated, random)
        x, y = torch.from_numpy(pixels), torch.from_numpy(labels)
        torch.manual_seed(seed)
        model = subjects.fit(dense(64, 64, 32, 16, 2), x[:TRAINED], y[:TRAINED], 60, 128, 2e-3, decay=0.3)
        is_right = model(x[TRAINED:]).argmax(1) == y[TRAINED:]
        yield name, "accuracy", float(is_right.float().mean())
        rows = TRAINED + is_right.nonzero()[:EXPLAINED, 0]
        chosen = pixels[rows]
        ours, optimal, expected = (
            footpoint.explain(model, pixels[:TRAINED], chosen, baseline=baseline, progress=False)
            for baseline in ("contrast", "optimal", "expected")
        )
        maps = {
            # The peers' maps have both signs too.
            "footpoint": ours.attributions + ours.opposing,
            "without opposing": ours.attributions,
            "optimal": optimal.attributions,
            "expected": expected.attributions,
            **of_peers(model, x[rows], x[:TRAINED], torch.stack([y[rows], 1 - y[rows]], 1)),
            "Edges": np.stack([ndimage.laplace(image[0]) for image in chosen]),
            "Random": random.random(chosen.shape),
        }
        yield from ((name, method, precision(own, truth[rows], random)) for method, own in maps.items())
