"""Turns a plain `nn.Sequential` into ONNX, for footpoint's own kernels. PyTorch's exporter would take seconds."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from torch import nn

from . import _core, _onnx
from ._checks import are_close
from ._rows import Array, as_array

# An operator, its weights and its attributes.
Layer = tuple[str, list[Any], dict[str, Any]]
# Any of these on a module can change what it computes.
OVERRIDES = ("forward", "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def _window(layer: Any, axes: int) -> dict[str, Any]:
    def each(value: Any) -> list[Any]:
        return [value] * axes if isinstance(value, int) else list(value)

    sizes, dilations = each(layer.kernel_size), each(layer.dilation)
    named = {"valid": [0] * axes, "same": [step * (size // 2) for size, step in zip(sizes, dilations, strict=True)]}
    pads = named[layer.padding] if isinstance(layer.padding, str) else each(layer.padding)
    return {"kernel_shape": sizes, "strides": each(layer.stride), "dilations": dilations, "pads": 2 * pads}


def _convolution(layer: Any) -> Layer | None:
    attributes = {**_window(layer, len(layer.kernel_size)), "group": layer.groups}
    return ("Conv", [layer.weight, layer.bias], attributes) if layer.padding_mode == "zeros" else None


def _batch_norm(layer: Any) -> Layer | None:
    weights = [layer.weight, layer.bias, layer.running_mean, layer.running_var]
    is_whole = all(weight is not None for weight in weights)
    return ("BatchNormalization", weights, {"epsilon": float(layer.eps)}) if is_whole else None


def _layer_norm(layer: Any) -> Layer:
    scale = np.ones(layer.normalized_shape) if layer.weight is None else layer.weight
    return "LayerNormalization", [scale, layer.bias], {"axis": -len(scale.shape), "epsilon": float(layer.eps)}


def _plain(operator: str) -> Callable[[Any], Layer]:
    return lambda _: (operator, [], {})


# By exact type, since a subclass may compute something else. `None` stands for settings that are not covered.
LAYERS: dict[type, Callable[[Any], Layer | None]] = {
    nn.Linear: lambda layer: ("Gemm", [layer.weight, layer.bias], {"transB": 1}),
    nn.Conv1d: _convolution,
    nn.Conv2d: _convolution,
    nn.MaxPool1d: lambda layer: ("MaxPool", [], {**_window(layer, 1), "ceil_mode": int(layer.ceil_mode)}),
    nn.MaxPool2d: lambda layer: ("MaxPool", [], {**_window(layer, 2), "ceil_mode": int(layer.ceil_mode)}),
    nn.BatchNorm1d: _batch_norm,
    nn.BatchNorm2d: _batch_norm,
    nn.LayerNorm: _layer_norm,
    nn.Flatten: lambda layer: ("Flatten", [], {}) if (layer.start_dim, layer.end_dim) == (1, -1) else None,
    nn.LeakyReLU: lambda layer: ("LeakyRelu", [], {"alpha": float(layer.negative_slope)}),
    nn.ELU: lambda layer: ("Elu", [], {"alpha": float(layer.alpha)}),
    nn.GELU: lambda layer: ("Gelu", [], {"approximate": layer.approximate}),
    nn.Softmax: lambda layer: ("Softmax", [], {"axis": 1 if layer.dim is None else layer.dim}),
    nn.LogSoftmax: lambda layer: ("LogSoftmax", [], {"axis": 1 if layer.dim is None else layer.dim}),
    nn.ReLU: _plain("Relu"),
    nn.SELU: _plain("Selu"),
    nn.SiLU: _plain("Swish"),
    nn.Mish: _plain("Mish"),
    nn.Tanh: _plain("Tanh"),
    nn.Sigmoid: _plain("Sigmoid"),
    nn.Identity: _plain("Identity"),
    nn.Dropout: _plain("Identity"),
    nn.Dropout2d: _plain("Identity"),
}


def _layers(module: Any) -> Iterator[Layer | None]:
    kind = type(module)
    if (kind is not nn.Sequential and kind not in LAYERS) or any(vars(module).get(name) for name in OVERRIDES):
        yield None
    elif kind is nn.Sequential:
        for part in module:
            yield from _layers(part)
    else:
        yield LAYERS[kind](module)


def to_onnx(model: Any, row_shape: Sequence[int]) -> bytes | None:
    layers = []
    for layer in _layers(model):
        if layer is None:
            return None
        operator, weights, attributes = layer
        layers.append((operator, [as_array(weight) for weight in weights if weight is not None], attributes))
    return _onnx.chain(row_shape, layers)


def to_checked_onnx(model: Any, x: Array, logits: Array) -> bytes | None:
    """`None` unless the core reads the file, and gets these logits from it."""
    if (onnx := to_onnx(model, x.shape[1:])) is None:
        return None
    try:
        ours = np.reshape(_core.logits(onnx, x), (len(x), -1))
    except _core.Error:
        return None
    # The core leaves a final LogSoftmax out, which shifts all of a row's logits alike.
    is_same = ours.shape == logits.shape and are_close(ours - ours[:, :1], logits - logits[:, :1], 1e-4)
    return onnx if is_same else None
