"""The peers, as their users call them, on the margin between two classes."""

from collections.abc import Iterator

import numpy as np
import shap
import torch
from captum.attr import DeepLift, GradientShap, IntegratedGradients
from harness import Array
from torch import Tensor, nn

# A problem with its measure, a method, and the value.
Scores = Iterator[tuple[str, str, float]]


def dense(*sizes: int) -> nn.Module:
    layers = [layer for pair in zip(sizes, sizes[1:], strict=False) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(nn.Flatten(), *layers[:-1])


def of_peers(model: nn.Module, x: Tensor, data: Tensor, pairs: Tensor) -> dict[str, Array]:
    """Each method is linear in the output, so the margin's attributions are the difference of two classes'."""

    def by_shap() -> Tensor:
        explainer = shap.DeepExplainer(model.requires_grad_(), data[torch.randperm(len(data))[:100]])
        return torch.from_numpy(explainer.shap_values(x, check_additivity=False)).movedim(-1, 0)

    def in_captum(method: IntegratedGradients | GradientShap | DeepLift, baselines: Tensor, **options: int) -> Tensor:
        def of_class(target: int) -> Tensor:
            # The classes share their draws.
            np.random.seed(0)
            return method.attribute(x, baselines, target=target, **options).detach()

        return torch.stack([of_class(target) for target in range(model(x[:1]).shape[1])])

    by_class = {
        "IG from zero": in_captum(IntegratedGradients(model), torch.zeros_like(x)),
        "GradientShap": in_captum(GradientShap(model), data, n_samples=200),
        "DeepLIFT": in_captum(DeepLift(model), torch.zeros_like(x)),
        "SHAP": by_shap(),
    }
    rows = torch.arange(len(x))
    return {name: (own[pairs[:, 0], rows] - own[pairs[:, 1], rows]).numpy() for name, own in by_class.items()}
