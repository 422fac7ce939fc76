"""The Python package, as a notebook calls it. Each time is that of the whole call."""

import functools
import time
import warnings
from collections.abc import Callable
from typing import Any

import footpoint
import numpy as np
import peers
import subjects
import torch
from captum.attr import IntegratedGradients
from harness import Array, fastest, need_agreement, report
from sklearn.datasets import load_breast_cancer
from torch import Tensor, nn


class Sequences(nn.Module):
    """Classifies 64 steps of 8 channels, by an LSTM or by a transformer."""

    def __init__(self, is_recurrent: bool) -> None:
        super().__init__()
        attention = nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 4, 256, batch_first=True), 2)
        self.lift, self.head = nn.Linear(8, 64), nn.Linear(64, 1)
        self.body = nn.LSTM(64, 64, batch_first=True) if is_recurrent else attention

    def forward(self, x: Tensor) -> Tensor:
        states = self.body(self.lift(x))
        return self.head((states[0] if isinstance(states, tuple) else states).mean(1))


def cancer() -> tuple[nn.Module, Tensor]:
    x, y = (torch.tensor(values).float() for values in load_breast_cancer(return_X_y=True))
    x = (x - x.mean(0)) / x.std(0)
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(30, 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 1))
    return subjects.fit(model, x, y, 10, 32, 3e-3), x


def sequences(is_recurrent: bool) -> tuple[nn.Module, Tensor]:
    torch.manual_seed(0)
    y = torch.arange(256) % 2
    x = torch.randn(256, 64, 8) + 0.3 * y.view(-1, 1, 1) * torch.randn(8)
    return subjects.fit(Sequences(is_recurrent), x, y, 3, 32, 1e-3), x


def against_captum(name: str, model: nn.Module, data: Tensor) -> None:
    x = data[torch.randint(len(data), (50_000,))] + 0.05 * torch.randn(50_000, data.shape[1])
    for layer in model.modules():
        layer.inplace = False

    def ours() -> tuple[Array, Array]:
        result = footpoint.explain(model, data, x, baseline="mean", steps=50, progress=False)
        return result.attributions, np.stack([result.target, result.diagnostics["against"]], 1)

    def in_captum(rows: int) -> Any:
        method = IntegratedGradients(lambda points, classes: peers.margin(model(points), classes).sigmoid())
        return method.attribute(x[:rows], data.mean(0)[None], None, torch.from_numpy(pairs[:rows]).long(), 50)

    seconds, (attributions, pairs) = fastest(ours, repeats=3)
    runs = {rows: fastest(functools.partial(in_captum, rows)) for rows in (10, 50, 250)}
    error = need_agreement(attributions[:250], runs[250][1].detach().numpy(), 0.01)
    others = {f"Captum on {rows:,} rows at once": 1e6 * run[0] / rows for rows, run in runs.items()}
    report(f"footpoint.explain, {name}", 1e6 * seconds / len(x), "µs a sample", others, f"They differ by {error:.0e}.")


def outside_the_model(name: str, model: nn.Module, data: Tensor, rows: int) -> None:
    """The model's own calls are its forward passes and torch.autograd.grad."""
    inside, largest, own_gradient = 0.0, 0, torch.autograd.grad

    def timed(call: Callable[..., Any]) -> Callable[..., Any]:
        def timed_call(*arguments: Any, **keywords: Any) -> Any:
            nonlocal inside, largest
            start, largest = time.perf_counter(), max(largest, len(arguments[0]))
            value = call(*arguments, **keywords)
            inside += time.perf_counter() - start
            return value

        return timed_call

    torch.autograd.grad = timed(own_gradient)
    try:
        start = time.perf_counter()
        explained = (footpoint.explain(timed(model), data, data[:rows], progress=False).target >= 0).sum()
        seconds = time.perf_counter() - start
    finally:
        torch.autograd.grad = own_gradient
    share = f"{1 - inside / seconds:.1%} outside the model's calls, which had up to {largest:,} rows"
    print(f"In PyTorch, the contrast for {explained} of {rows} rows, {name}: {seconds:.2f} s, {share}.", flush=True)


def python() -> None:
    warnings.simplefilter("ignore", footpoint.Doubt)
    against_captum("the paper's MLP", *subjects.mlp())
    against_captum("an MLP on cancer", *cancer())
    outside_the_model("an MLP on cancer", *cancer(), 569)
    outside_the_model("an LSTM", *sequences(True), 64)
    outside_the_model("a transformer", *sequences(False), 16)
    outside_the_model("the paper's CNN", *subjects.cnn(), 8)
    outside_the_model("ResNet-18", *subjects.resnet(), 1)
