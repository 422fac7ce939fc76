"""Makes tests/fixtures/methods: three small models, with what Captum's methods and SciPy's blur give for them.

    pip install torch onnx captum scipy
    python scripts/make_method_fixtures.py

Every attribution is to the model's one output, from one baseline that is not zero.
"""

import json
import warnings
from pathlib import Path

import torch
from captum import attr
from captum.attr._utils.lrp_rules import EpsilonRule
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn

FOLDER = Path(__file__).parent.parent / "tests" / "fixtures" / "methods"


def dense(activation: type[nn.Module]) -> nn.Module:
    return nn.Sequential(nn.Linear(5, 8), activation(), nn.Linear(8, 6), activation(), nn.Linear(6, 1))


class Copy(nn.Module):
    """Where a ReLU feeds a pooling directly, Captum's DeepLIFT does not add up. A copy parts their hooks."""

    def forward(self, x: Tensor) -> Tensor:
        return x.clone()


def convolutional() -> nn.Module:
    windows = [nn.Conv2d(1, 3, 2), nn.ReLU(), Copy(), nn.MaxPool2d(2), nn.Conv2d(3, 2, 2, padding=1), nn.Sigmoid()]
    return nn.Sequential(*windows, nn.AvgPool2d(2), nn.Flatten(), nn.Linear(4, 1))


def answers(model: nn.Module, rows: Tensor, baseline: Tensor) -> dict[str, Tensor]:
    integrated = attr.IntegratedGradients(model)
    found = {
        "ig": integrated.attribute(rows, baseline, 0, n_steps=3000),
        "gradient": attr.Saliency(model).attribute(rows, 0, abs=False),
        "gradient-input": attr.InputXGradient(model).attribute(rows, 0),
        "perturbation": attr.FeatureAblation(model).attribute(rows, baseline, 0),
        "deeplift": attr.DeepLift(model).attribute(rows, baseline, 0),
    }
    torch.testing.assert_close(found["deeplift"].flatten(1).sum(1), (model(rows) - model(baseline))[:, 0])
    if rows.dim() == 2:
        found["shapley"] = attr.ShapleyValues(model).attribute(rows, baseline, 0)
        for layer in model.modules():
            if isinstance(layer, nn.Linear):
                layer.rule = EpsilonRule(0.05)
        found["lrp:0.05"] = attr.LRP(model).attribute(rows, 0)
    return found


def flat(values: Tensor) -> list[list[float]]:
    return [[float(f"{number:.7g}") for number in row] for row in values.detach().flatten(1).tolist()]


def make(name: str, model: nn.Module, shape: tuple[int, ...]) -> None:
    for weight in model.parameters():
        nn.init.uniform_(weight, -0.9, 0.9)
    rows, baseline = ((torch.randn(count, *shape) * 64).round() / 64 for count in (3, 1))
    torch.onnx.export(model.eval(), (baseline,), FOLDER / f"{name}.onnx", dynamo=False, opset_version=17)
    found = answers(model.double(), rows.double().requires_grad_(), baseline.double())
    fixture = {"rows": flat(rows), "baseline": flat(baseline), "methods": {key: flat(found[key]) for key in found}}
    if len(shape) > 1:
        fixture["blurred"] = flat(torch.from_numpy(gaussian_filter(rows.double().numpy(), (0, 0, 1.7, 1.7))))
    (FOLDER / f"{name}.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    FOLDER.mkdir(exist_ok=True)
    torch.manual_seed(0)
    make("relu", dense(nn.ReLU), (5,))
    make("tanh", dense(nn.Tanh), (5,))
    make("cnn", convolutional(), (1, 6, 7))
