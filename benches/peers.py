"""The same work in PyTorch, batched by hand, and in Captum."""

from collections.abc import Callable

import numpy as np
import torch
from captum.attr import GradientShap, IntegratedGradients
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


def integrated_gradients(
    model: nn.Module, x: Tensor, baseline: Tensor, pairs: Tensor, batch: int, steps: int = 50
) -> Array:
    """Of the probability, by Gauss-Legendre quadrature, in batches of about `batch` points.

    There is one baseline, or one for each row.
    """
    nodes, weights = (x.new_tensor(values) for values in np.polynomial.legendre.leggauss(steps))
    rules = list(zip(((nodes + 1) / 2).split(batch), (weights / 2).split(batch), strict=True))
    attributions = []
    parts = (each.split(max(1, batch // steps)) for each in (x, baseline.expand_as(x), pairs))
    for samples, baselines, classes in zip(*parts, strict=True):
        delta = (samples - baselines).flatten(1)
        cumulated = torch.zeros_like(delta)
        for places, shares in rules:
            points = (baselines.flatten(1) + places.view(-1, 1, 1) * delta).view(-1, *x.shape[1:])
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


def gradient_shap(model: nn.Module, x: Tensor, baselines: Tensor, pairs: Tensor, draws: int) -> Array:
    """Expected gradients by sampling, 32 draws of a baseline and a place at a time."""
    method = GradientShap(lambda points, classes: margin(model(points), classes).sigmoid())
    runs = (method.attribute(x, baselines, 32, additional_forward_args=pairs) for _ in range(draws // 32))
    return torch.stack(list(runs)).mean(0).flatten(1).numpy()


def contrast(model: nn.Module, x: Tensor, data: Tensor, column: Tensor) -> Tensor:
    """The contrast points of standardised rows, for a model with one output. `column` is each feature's column.

    They head for the other class's mean or, where that finds no boundary, for the mean of its nearer half, and so on.
    """
    sides, is_second = model(x)[:, 0].sign(), model(data)[:, 0] > 0
    means = torch.stack([data[is_second].mean(0), data[~is_second].mean(0)])
    found, share = toward(model, x, sides, means[(sides > 0).long()], column), 0.5
    while (waiting := found[:, 0].isnan()).any() and share * len(data) >= 1:
        is_other = is_second != (sides[waiting, None] > 0)
        ranks = torch.cdist(x[waiting], data).masked_fill(~is_other, torch.inf).argsort(1).argsort(1)
        near = (ranks < (share * is_other.sum(1, keepdim=True)).clamp_min(1)).float()
        found[waiting] = toward(model, x[waiting], sides[waiting], near @ data / near.sum(1, keepdim=True), column)
        share /= 2
    return found


def toward(model: nn.Module, x: Tensor, sides: Tensor, references: Tensor, column: Tensor) -> Tensor:
    """Equal shares of the way by 16 linearisations, then grown to their first root. NaN if there is none."""
    way, shares = references - x, torch.zeros(len(x), int(column.max()) + 1)

    def left(shares: Tensor) -> Tensor:
        return sides * model(x + shares[:, column] * way)[:, 0]

    def bisected(is_past: Callable[[Tensor], Tensor], low: Tensor, high: Tensor, halvings: int) -> Tensor:
        for _ in range(halvings):
            past = is_past(middle := (low + high) / 2)
            low, high = torch.where(past, low, middle), torch.where(past, middle, high)
        return high

    def equal(gains: Tensor, needed: Tensor) -> Tensor:
        unit = (gains / (0.05 * gains.clamp_min(0).mean(1, keepdim=True)).clamp_min(1e-20)).clamp(0, 1)
        return (unit * (needed / (unit * gains).sum(1).clamp_min(1e-20))[:, None]).clamp(0, 1)

    for step in range(16):
        margins = left(shares.requires_grad_())
        gains, shares = -torch.autograd.grad(margins.sum(), shares)[0], shares.detach()
        shares = shares.lerp(equal(gains, margins.detach() + (gains * shares).sum(1)), max(1 / (step + 1), 0.15))

    def grown(growth: Tensor) -> Tensor:
        doubled = (shares * growth.clamp_max(2)[:, None]).clamp_max(1)
        return doubled + (1 - doubled) * (growth - 2).clamp_min(0)[:, None]

    grid = torch.linspace(0, 3, 37)
    has_crossed = torch.stack([left(grown(growth.expand(len(x)))) <= 0 for growth in grid], 1)
    high = grid[has_crossed.int().argmax(1)]
    root = bisected(lambda growth: left(grown(growth)) <= 0, high - grid[1], high, 18)
    return (x + grown(root)[:, column] * way).masked_fill(~has_crossed.any(1, keepdim=True), torch.nan)
