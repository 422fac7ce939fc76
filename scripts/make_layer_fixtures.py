"""Makes tests/fixtures/layers: attention, volumes, rarer layers and old opsets, from both of PyTorch's exporters.

    pip install torch timm onnx onnxscript onnxruntime scikit-learn skl2onnx
    python scripts/make_layer_fixtures.py [NAME ...]

The answers have the form of make_fixtures.py's. They are PyTorch's, and ONNX Runtime must agree on every export.
"""

import copy
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
from make_fixtures import FOLDER, Apply, export, save
from timm.layers import StdConv2dSame
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn

LAYERS = FOLDER.parent / "layers"
ROW, TOKENS, IMAGE, VOLUME = (4,), (3, 4), (2, 6, 5), (2, 5, 6, 4)


class Case(NamedTuple):
    shape: tuple[int, ...]
    model: nn.Module
    # For the legacy exporter.
    opsets: tuple[int, ...] = (17,)
    gives_probabilities: bool = False


def headed(shape: tuple[int, ...], *layers: nn.Module, opsets: tuple[int, ...] = (17,)) -> Case:
    return Case(shape, nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(2)), opsets)


def resized(**options: Any) -> nn.Module:
    return Apply(lambda x: functional.interpolate(x, **options))


def linears(*outputs: int) -> list[nn.Module]:
    return [nn.Linear(4, count) for count in outputs]


class TableTransformer(nn.Module):
    """As FT-Transformer: each column is a token, and the class is read from one more."""

    def __init__(self) -> None:
        super().__init__()
        self.weight, self.bias, self.token = (nn.Parameter(torch.randn(rows, 4)) for rows in (4, 4, 1))
        self.encoder = nn.TransformerEncoderLayer(4, 2, 6, activation="gelu", batch_first=True, norm_first=True)

    def forward(self, x: Tensor) -> Tensor:
        tokens = torch.cat([self.token.expand(x.shape[0], -1, -1), x[:, :, None] * self.weight + self.bias], 1)
        encoded: Tensor = self.encoder(tokens)
        return encoded[:, 0]


def by_einsum(x: Tensor, project: nn.Module) -> Tensor:
    q, k, v = (part.reshape(x.shape[0], 3, 2, 2).transpose(1, 2) for part in project(x).chunk(3, -1))
    scores = torch.einsum("bhid,bhjd->bhij", q, k).masked_fill(torch.ones(3, 3).triu(1).bool(), -torch.inf)
    return torch.einsum("bhij,bhjd->bhid", scores.softmax(-1), v)


def sfcn() -> nn.Module:
    """As Peng and others' network for brain age."""
    layers: list[nn.Module] = []
    for inputs, outputs in [(1, 8), (8, 3)]:
        layers += [nn.Conv3d(inputs, outputs, 3, padding=1), nn.BatchNorm3d(outputs), nn.MaxPool3d(2), nn.ReLU()]
    layers += [nn.Conv3d(3, 4, 1), nn.BatchNorm3d(4), nn.ReLU(), nn.AvgPool3d((1, 2, 1)), nn.Dropout()]
    return nn.Sequential(*layers, nn.Conv3d(4, 3, 1), nn.Flatten(), nn.LogSoftmax(1))


def resnet10(widths: tuple[int, ...]) -> nn.Module:
    def normed(inputs: int, outputs: int, side: int, stride: int) -> nn.Module:
        return nn.Sequential(nn.Conv3d(inputs, outputs, side, stride, side // 2, bias=False), nn.BatchNorm3d(outputs))

    layers = [normed(1, widths[0], 7, 2), nn.ReLU(), nn.MaxPool3d(3, 2, 1)]
    for index, (inputs, outputs) in enumerate(zip((widths[0], *widths), widths, strict=False)):
        stride = 2 if index else 1
        parts = normed(inputs, outputs, 3, stride), normed(outputs, outputs, 3, 1)
        shortcut = normed(inputs, outputs, 1, stride) if index else nn.Identity()
        layers.append(Apply(lambda x, a, b, c: (b(a(x).relu()) + c(x)).relu(), *parts, shortcut))
    return nn.Sequential(*layers, nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(widths[-1], 2))


def of_probabilities(function: Callable[..., Tensor], *outputs: int) -> Case:
    return Case(ROW, Apply(function, *linears(*outputs)), gives_probabilities=True)


def cases() -> dict[str, Case]:
    bound, old = torch.tensor([0.31, 0.72, 1.13, 1.54]), (9, 10, 11, 12)
    encoder = nn.TransformerEncoderLayer(4, 2, 6, batch_first=True)
    vit = {"img_size": 4, "patch_size": 2, "in_chans": 2, "embed_dim": 4, "depth": 2, "num_heads": 2, "mlp_ratio": 2}
    return {
        "group_norm": headed(IMAGE, nn.Conv2d(2, 4, 3), nn.GroupNorm(2, 4), nn.ReLU(), opsets=(9, 17)),
        "instance_norm": headed(IMAGE, nn.InstanceNorm2d(2, affine=True), nn.Tanh(), nn.InstanceNorm2d(2)),
        "unit_length": headed(ROW, Apply(lambda x: functional.normalize(x) + functional.normalize(x, p=1))),
        "root_mean_square": headed(TOKENS, Apply(lambda x: x * (x.pow(2).mean(-1, keepdim=True) + 1e-5).rsqrt())),
        "resize_nearest": headed(IMAGE, resized(scale_factor=2), resized(size=(5, 7)), opsets=(11, 17)),
        "resize_old": headed(IMAGE, resized(scale_factor=2), opsets=(9, 10)),
        "resize_linear": headed(
            IMAGE, resized(scale_factor=1.5, mode="bilinear"), resized(size=(4, 3), mode="bilinear", align_corners=True)
        ),
        "resize_cubic": headed(IMAGE, resized(size=(8, 3), mode="bicubic")),
        "pixel_shuffle": headed((4, 2, 3), nn.PixelShuffle(2), opsets=(9, 17)),
        "tile": headed((1, 3, 3), Apply(lambda x: x.repeat(1, 3, 1, 2)), nn.Conv2d(3, 1, 2), opsets=(9, 17)),
        "transposed": headed((2, 3, 2), nn.ConvTranspose2d(2, 4, (3, 2), 2, (1, 0), (1, 0), groups=2, dilation=(1, 2))),
        "transposed_1d": headed((2, 4), nn.ConvTranspose1d(2, 1, 4, 2, 1)),
        "clamp": headed(ROW, Apply(lambda x: x.clamp(-bound, bound))),
        "comparisons": headed(
            ROW, Apply(lambda x: torch.where((x >= 0.3) & (x < 1.1), x * x, x.maximum(x.flip(1))) + (x <= 0.1) * x)
        ),
        "same_padding": headed(IMAGE, StdConv2dSame(2, 2, 3, stride=2)),
        "rounded_shapes": headed(
            IMAGE, Apply(lambda x: functional.interpolate(x, scale_factor=0.7, recompute_scale_factor=True))
        ),
        "centred_weight": headed(ROW, Apply(lambda x, f: x @ (f.weight - f.weight.mean(1, True)).T, *linears(3))),
        "inner_softmax": headed(ROW, nn.Linear(4, 3), nn.Softmax(1), Apply(torch.sin), nn.LogSoftmax(1), nn.Tanh()),
        "sigmoid_column": of_probabilities(lambda x, f: f(x).sigmoid()[:, 1], 3),
        "exp_of_log": of_probabilities(lambda x, f: f(x).log_softmax(1).exp(), 3),
        "softmax_of_log": of_probabilities(lambda x, f: f(x).log_softmax(1).softmax(1), 3),
        "ensemble": of_probabilities(lambda x, *nets: torch.stack([f(x).softmax(1) for f in nets]).mean(0), 3, 3, 3),
        "ensemble_weighted": of_probabilities(lambda x, f, g: 0.3 * f(x).sigmoid() + 0.7 * g(x).sigmoid(), 1, 1),
        "encoder": headed(TOKENS, nn.TransformerEncoder(encoder, 2), opsets=(14, 17)),
        "causal": headed(
            (1, 3, 4),
            Apply(lambda x, f: functional.scaled_dot_product_attention(f(x), x, x, is_causal=True), *linears(4)),
        ),
        "einsum": headed(TOKENS, Apply(by_einsum, *linears(12))),
        "vit": Case((2, 4, 4), VisionTransformer(**vit, num_classes=3)),
        "table_transformer": headed(ROW, TableTransformer()),
        "old_cnn": headed(
            IMAGE,
            nn.ZeroPad2d(1),
            nn.Conv2d(2, 4, 3),
            nn.ReLU6(),
            nn.MaxPool2d(2),
            nn.AvgPool2d(2, 1, 1),
            Apply(lambda x: torch.cat(x.split([1, 3], 1)[::-1], 1)[:, :3].sum(2).unsqueeze(1).softmax(3)),
            nn.LayerNorm(3),
            nn.GELU(),
            opsets=old,
        ),
        "conv3d": headed(VOLUME, nn.Conv3d(2, 4, (3, 2, 2), (2, 1, 2), (1, 0, 1), (1, 2, 1), groups=2)),
        "pools3d": headed(VOLUME, nn.MaxPool3d(2, (2, 1, 1), ceil_mode=True), nn.AvgPool3d(3, 2, 1)),
        "norms3d": headed(
            VOLUME,
            nn.InstanceNorm3d(2, affine=True),
            nn.Softplus(),
            nn.GroupNorm(1, 2),
            Apply(lambda x: 9 * x**3),
            nn.AdaptiveAvgPool3d(1),
        ),
        "enlarge3d": headed((1, 2, 3, 2), nn.ConvTranspose3d(1, 1, 2, 2), resized(size=(3, 4, 5), mode="trilinear")),
        "sfcn": Case((1, 5, 9, 6), sfcn()),
        "resnet3d": Case((1, 9, 10, 7), resnet10((3, 3, 4, 4))),
    }


def as_logits(y: Tensor, are_probabilities: bool) -> Tensor:
    y = y.reshape(len(y), -1)
    if are_probabilities:
        y = y.logit() if y.shape[1] == 1 else y.log()
    return functional.pad(y, (1, 0)) if y.shape[1] == 1 else y


def make(name: str) -> None:
    torch.manual_seed(0)
    shape, model, opsets, gives_probabilities = cases()[name]
    # This sizes the lazy layers.
    model(3 * torch.randn(8, *shape) + 1)
    # Some layers start as the identity, or too small to matter.
    for parameter in model.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    if any(isinstance(layer, nn.BatchNorm3d) for layer in model.modules()):
        update_bn([torch.randn(8, *shape)], model)
    rows = (torch.randn(2, *shape) * 64).round() / 64
    x = rows.double().requires_grad_()
    logits = as_logits(copy.deepcopy(model.eval()).double()(x), gives_probabilities)
    (gradients,) = torch.autograd.grad((logits[:, 1] - logits[:, 0]).sum(), x)
    probabilities = logits.softmax(1).detach().numpy()
    assert gradients.abs().max() > 0.01, name
    exports = {f"opset{opset}": export(model, shape, None if opset % 2 else 1, opset) for opset in opsets}
    for exporter, exported in (exports | {"default": export(model, shape, None, None)}).items():
        runtime = onnxruntime.InferenceSession(exported.SerializeToString())
        outputs = np.stack([runtime.run(None, {runtime.get_inputs()[0].name: row[None].numpy()})[0] for row in rows])
        found = as_logits(torch.from_numpy(outputs), gives_probabilities).softmax(1)
        np.testing.assert_allclose(found, probabilities, atol=1e-5, err_msg=f"{name}, {exporter}")
        answers = {"rows": rows.numpy(), "probabilities": probabilities, "gradients": gradients.numpy()}
        save(f"{name}.{exporter}", exported, answers, LAYERS)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    LAYERS.mkdir(exist_ok=True)
    for case in sys.argv[1:] or cases():
        make(case)
