"""The tables that scikit-learn ships, against Shapley values that are summed over every set of columns."""

import math

import footpoint
import numpy as np
import subjects
import torch
from harness import Array
from scipy.stats import spearmanr
from sklearn import datasets
from torch import Tensor, nn
from truth import shares

from .methods import Scores, dense, of_peers

EXPLAINED, MOST_BACKGROUND = 30, 100


def tables() -> dict[str, tuple[Array, Array]]:
    """Of the cancer table's 30 columns, the ten means are taken, since the sets double with each column."""
    cancer, diabetes = datasets.load_breast_cancer(), datasets.load_diabetes()
    return {
        "Breast cancer": (cancer.data[:, :10], cancer.target),
        "Diabetes": (diabetes.data, diabetes.target > np.median(diabetes.target)),
        "Wine": datasets.load_wine(return_X_y=True),
        "Iris": datasets.load_iris(return_X_y=True),
    }


@torch.no_grad()
def exact(model: nn.Module, row: Tensor, background: Tensor, pair: Tensor) -> Array:
    """Of the margin. An absent column takes its value from each background row in turn."""
    count = len(row)
    sets = (torch.arange(1 << count)[:, None] >> torch.arange(count)) % 2 == 1
    logits = sum(model(torch.where(sets, row, other)) for other in background[:MOST_BACKGROUND])
    worth = torch.as_tensor(logits)[:, pair].double().diff(dim=1).neg() / len(background[:MOST_BACKGROUND])
    weights = torch.tensor([*(1 / count / math.comb(count - 1, size) for size in range(count)), 0]).double()
    sizes = sets.sum(1, keepdim=True)
    return (torch.where(sets, weights[sizes - 1], -weights[sizes]) * worth).sum(0).numpy()


def scores(seed: int) -> Scores:
    for name, (values, labels) in tables().items():
        torch.manual_seed(seed)
        order = torch.randperm(len(values))
        x, y = torch.tensor((values - values.mean(0)) / values.std(0)).float()[order], torch.tensor(labels)[order]
        samples, data = x[:EXPLAINED], x[EXPLAINED:]
        model = subjects.fit(dense(x.shape[1], 32, 16, len(y.unique())), data, y[EXPLAINED:], 40, 32, 3e-3)
        pairs, predicted = model(samples).topk(2).indices, model(data).argmax(1)
        ours = footpoint.explain(model, data, samples, progress=False)
        found = {"footpoint": np.nan_to_num(ours.attributions + ours.opposing), **of_peers(model, samples, data, pairs)}
        for group, is_other in [("all rows", False), ("the other class", True)]:
            backgrounds = (data[predicted == pair[1]] if is_other else data for pair in pairs)
            true = np.stack([exact(model, *own) for own in zip(samples, backgrounds, pairs, strict=True)])
            if is_other:
                told = [of_peers(model, samples, data[predicted == own], pairs)["SHAP"] for own in y.unique()]
                found["SHAP, given that class"] = np.stack(told)[pairs[:, 1], range(EXPLAINED)]
            for method, own in found.items():
                measures = {
                    "order": np.mean([spearmanr(*both).statistic for both in zip(own, true, strict=True)]),
                    "top reason": np.mean(own.argmax(1) == true.argmax(1)),
                    "wrong credit": np.nanmean(np.abs(shares(own) - shares(true)).sum(1)) / 2,
                }
                yield from ((f"{name}: {what}, against {group}", method, value) for what, value in measures.items())
