"""The same work in PyTorch, batched by hand, and in Captum."""

import numpy as np
import torch
from captum.attr import IntegratedGradients
from harness import Array
from torch import Tensor, nn


@torch.inference_mode()
def search(model: nn.Module, data: Tensor, count: int, chunk: int) -> Tensor:
    """Informed Baseline Search with footpoint's default schedule and root finder. Finished walks leave the batch."""
    is_second = model(data)[:, 0] > 0
    pooled, sizes = torch.cat([data[~is_second], data[is_second]]), (len(data) - is_second.sum(), is_second.sum())
    neutral, found = float(np.log(0.501 / 0.499)), []

    def draw(from_second: Tensor) -> Tensor:
        size = torch.where(from_second, sizes[1], sizes[0])
        return pooled[(torch.rand(len(size), device=data.device) * size).long() + from_second * sizes[0]]

    for first in range(0, count, chunk):
        x = draw(torch.rand(min(chunk, count - first), device=data.device) < 0.5)
        z, brackets = model(x), []
        while len(x):
            ahead = torch.lerp(x, draw(z[:, 0] < 0), 0.5 * (z.sigmoid() - 0.5).abs())
            state = torch.cat([x, z, ahead, model(ahead)], 1)
            is_done, has_crossed = state[:, 5].abs() <= neutral, state[:, 2] * state[:, 5] < 0
            found.append(ahead[is_done])
            brackets.append(state[has_crossed & ~is_done])
            x, z = state[~(has_crossed | is_done), 3:].split([2, 1], 1)
        old, new = torch.cat(brackets).split(3, 1)
        while len(new):
            x = torch.lerp(old[:, :2], new[:, :2], old[:, 2:] / (old[:, 2:] - new[:, 2:]))
            guess = torch.cat([x, model(x)], 1)
            old[:, 2] *= 0.5
            old = torch.where(guess[:, 2:] * new[:, 2:] < 0, new, old)
            is_open = guess[:, 2].abs() > neutral
            found.append(x[~is_open])
            old, new = old[is_open], guess[is_open]
    return torch.cat(found)


def margin(outputs: Tensor, pairs: Tensor) -> Tensor:
    logits = nn.functional.pad(outputs, (1, 0)) if outputs.shape[1] == 1 else outputs
    chosen = logits.gather(1, pairs)
    return chosen[:, 0] - chosen[:, 1]


def integrated_gradients(model: nn.Module, x: Tensor, baseline: Tensor, pairs: Tensor, batch: int) -> Array:
    """Of the probability, with 50 Gauss-Legendre nodes, in batches of about `batch` points."""
    nodes, weights = (x.new_tensor(values) for values in np.polynomial.legendre.leggauss(50))
    rules = list(zip(((nodes + 1) / 2).split(batch), (weights / 2).split(batch), strict=True))
    attributions = []
    for samples, classes in zip(x.split(max(1, batch // 50)), pairs.split(max(1, batch // 50)), strict=True):
        delta = (samples - baseline).flatten(1)
        cumulated = torch.zeros_like(delta)
        for places, shares in rules:
            points = (baseline.flatten() + places.view(-1, 1, 1) * delta).view(-1, *x.shape[1:])
            if points.dim() == 4:
                points = points.contiguous(memory_format=torch.channels_last)
            scores = margin(model(points.requires_grad_()), classes.repeat(len(places), 1)).sigmoid()
            (gradients,) = torch.autograd.grad(scores.sum(), points)
            cumulated += (shares @ gradients.reshape(len(places), -1)).view_as(delta)
        attributions.append(delta * cumulated)
    return torch.cat(attributions).cpu().numpy()


def captum(model: nn.Module, x: Tensor, baseline: Tensor, pairs: Tensor, batch: int | None) -> Array:
    method = IntegratedGradients(lambda points, classes: margin(model(points), classes).sigmoid())
    options = {"n_steps": 50, "method": "gausslegendre", "internal_batch_size": batch}
    return method.attribute(x, baseline[None], additional_forward_args=pairs, **options).flatten(1).numpy()
