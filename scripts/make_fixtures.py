"""Makes tests/fixtures/onnx: small models as PyTorch and scikit-learn export them, with the right answers.

    pip install torch onnx onnxscript onnxruntime scikit-learn skl2onnx
    python scripts/make_fixtures.py

Each NAME.onnx has a NAME.json with a few rows, their class probabilities, and the gradient of logit[1] - logit[0].
A model under refused/ must be refused, or warned of.
"""

import copy
import json
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor, nn
from torch.nn import functional

FOLDER = Path(__file__).parent.parent / "tests" / "fixtures" / "onnx"
Array = NDArray[Any]


class Apply(nn.Module):
    """A function of the input and of some submodules."""

    def __init__(self, function: Callable[..., Tensor], *parts: nn.Module) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x, *self.parts)


def dense(*middle: nn.Module) -> tuple[tuple[int, ...], list[nn.Module]]:
    """No bias before the layer under test, so that a row of zeros lands on its kink."""
    return (4,), [nn.Linear(4, 6, bias=False), *middle, nn.LazyLinear(3)]


def shaped(shape: tuple[int, ...], *layers: nn.Module) -> tuple[tuple[int, ...], list[nn.Module]]:
    return shape, [*layers, nn.Flatten(), nn.LazyLinear(2)]


def torch_cases() -> dict[str, tuple[tuple[int, ...], list[nn.Module]]]:
    image, signal = (2, 7, 6), (2, 11)
    return {
        "relu": dense(nn.ReLU()),
        "leaky_relu": dense(nn.LeakyReLU(0.2)),
        "clip": dense(nn.ReLU6(), nn.Hardtanh(-0.3, 0.7)),
        "elu": dense(nn.ELU(0.7), nn.SELU()),
        "gelu": dense(nn.GELU(), nn.GELU("tanh")),
        "silu": dense(nn.SiLU(), nn.Mish()),
        "tanh_sigmoid": dense(nn.Tanh(), nn.Sigmoid()),
        "softplus": dense(nn.Softplus(), nn.Softplus(beta=2.0)),
        "hard_activations": dense(nn.Hardswish(), nn.Hardsigmoid()),
        "prelu": dense(nn.PReLU(6)),
        "norms_dropout": dense(nn.BatchNorm1d(6), nn.Dropout(), nn.Linear(6, 5), nn.LayerNorm(5)),
        "residual_concat": dense(
            Apply(lambda x, a, b: torch.cat([x + a(x).relu(), b(x) - x[:, 1:3]], 1), nn.Linear(6, 6), nn.Linear(6, 2))
        ),
        "products": dense(Apply(lambda x, a: (2 - x) * a(x) / (1 + x * x) + x.exp() / 3, nn.Linear(6, 6)), nn.GLU()),
        "conv2d": shaped(image, nn.Conv2d(2, 4, (3, 2), stride=(2, 1), padding=(1, 2)), nn.BatchNorm2d(4)),
        "conv2d_groups": shaped(image, nn.Conv2d(2, 4, 2, stride=(1, 3), dilation=(3, 2), groups=2, bias=False)),
        "conv2d_same": shaped(image, nn.Conv2d(2, 2, (2, 4), padding="same")),
        "conv2d_pad": shaped(image, nn.ZeroPad2d((1, 0, 0, 2)), nn.Conv2d(2, 1, 3, padding=1, padding_mode="reflect")),
        "conv1d": shaped(signal, nn.Conv1d(2, 4, 3, stride=2, padding=2, dilation=2, groups=2)),
        "max_pool": shaped(image, nn.MaxPool2d(2)),
        "max_pool_overlap": shaped(image, nn.MaxPool2d(3, stride=2, padding=1, ceil_mode=True)),
        "max_pool_1d": shaped(signal, nn.MaxPool1d(2, stride=3, dilation=2, ceil_mode=True)),
        "average_pool": shaped(image, nn.AvgPool2d(3, stride=2, padding=1, ceil_mode=True)),
        "average_pool_1d": shaped(signal, nn.AvgPool1d(3, stride=2, padding=1, count_include_pad=False)),
        "global_pools": shaped(
            image, Apply(lambda x, a, b: torch.cat([a(x), b(x)], 1), nn.AdaptiveAvgPool2d(1), nn.AdaptiveMaxPool2d(1))
        ),
        "squeeze_excite": shaped(
            image,
            nn.BatchNorm2d(2),
            Apply(lambda x, a: x * a(x.mean((2, 3))).sigmoid()[:, :, None, None], nn.Linear(2, 2)),
        ),
        "reshapes": shaped(
            image,
            Apply(lambda x: x.permute(0, 2, 3, 1).reshape(x.size(0), x.size(2), -1)),
            nn.LayerNorm([7, 12]),
            nn.Linear(12, 3),
            Apply(lambda x: x.transpose(1, 2).unsqueeze(1).sum(2).view(x.shape[0], -1)),
        ),
        "one_logit": ((4,), [nn.Linear(4, 1), Apply(lambda x: x.squeeze(-1))]),
        "final_sigmoid": ((4,), [nn.Linear(4, 1), nn.Sigmoid()]),
        "final_softmax": ((4,), [nn.Linear(4, 2), nn.Softmax(1)]),
        "final_column": ((4,), [nn.Linear(4, 2), nn.Softmax(1), Apply(lambda p: p[:, 1])]),
        "final_log_softmax": ((4,), [nn.Linear(4, 5), nn.LogSoftmax(-1)]),
    }


def save(name: str, model: onnx.ModelProto, answers: dict[str, Any] | None, folder: Path = FOLDER) -> None:
    """Drops what exporters record about the machine that they ran on."""
    for part in [
        model,
        model.graph,
        *model.graph.node,
        *model.graph.initializer,
        *model.graph.input,
        *model.graph.output,
    ]:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    model.graph.ClearField("value_info")
    model.graph.name = name
    onnx.save(model, folder / f"{name}.onnx")
    if answers:
        rounded = {
            key: [[float(f"{number:.7g}") for number in row] for row in value.reshape(len(value), -1)]
            if isinstance(value, np.ndarray)
            else value
            for key, value in answers.items()
        }
        (folder / f"{name.partition('.')[0]}.json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")


def export(model: nn.Module, shape: tuple[int, ...], batch: int | None, opset: int | None) -> onnx.ModelProto:
    """With an opset, by the legacy exporter. Without a batch, with a dynamic one."""
    example, path = (torch.zeros(batch or 2, *shape),), FOLDER / "scratch.onnx"
    if opset:
        axes = None if batch else {"x": {0: "batch"}}
        torch.onnx.export(model, example, path, dynamo=False, opset_version=opset, input_names=["x"], dynamic_axes=axes)
    else:
        shapes = None if batch else ({0: torch.export.Dim("batch")},)
        torch.onnx.export(model, example, path, dynamic_shapes=shapes, external_data=False, verbose=False)
    exported = onnx.load(path)
    path.unlink()
    return exported


def torch_answers(model: nn.Sequential, shape: tuple[int, ...]) -> dict[str, Any]:
    """A random row, a row of zeros that sits on every kink, and a coarse one full of ties."""
    rows = torch.stack([(torch.randn(shape) * 128).round() / 64, torch.zeros(shape), torch.randint(0, 2, shape)])
    x = rows.double().requires_grad_()
    y = copy.deepcopy(model).double()(x).reshape(3, -1)
    if isinstance(model[1], nn.Sigmoid | nn.Softmax):
        y = y.logit() if y.shape[1] == 1 else y.log()
    logits = functional.pad(y, (1, 0)) if y.shape[1] == 1 else y
    (gradients,) = torch.autograd.grad((logits[:, 1] - logits[:, 0]).sum(), x)
    return {"rows": rows.numpy(), "probabilities": logits.softmax(1).detach().numpy(), "gradients": gradients.numpy()}


def make_torch() -> None:
    torch.manual_seed(0)
    for index, (name, (shape, layers)) in enumerate(torch_cases().items()):
        model = nn.Sequential(*layers)
        # A pass in training mode sizes the lazy layers and moves the batch norms' statistics.
        model(3 * torch.randn(8, *shape) + 1)
        for module in model.modules():
            if isinstance(module, nn.LayerNorm | nn.BatchNorm1d | nn.BatchNorm2d | nn.PReLU):
                for parameter in module.parameters():
                    nn.init.uniform_(parameter, 0.2, 1.5)
        answers = torch_answers(model.eval(), shape)
        batches = [None, 1, 4]
        save(f"{name}.legacy", export(model, shape, batches[index % 3], 13), answers)
        save(f"{name}.default", export(model, shape, batches[(index + 1) % 3], None), None)
        if name == "relu":
            moved = onnx.load(FOLDER / "relu.default.onnx")
            onnx.save(
                moved,
                FOLDER / "side" / "model.onnx",
                save_as_external_data=True,
                location="model.onnx.data",
                size_threshold=0,
            )
        if name == "reshapes":
            save(f"{name}.batch4", export(model, shape, 4, 17), None)
            save(f"{name}.dynamic", export(model, shape, None, 17), None)
    refused: dict[str, tuple[tuple[int, ...], list[nn.Module]]] = {
        "multi_label": ((4,), [nn.Linear(4, 3), nn.Sigmoid()]),
        "clamped_sigmoid": ((4,), [nn.Linear(4, 1), nn.Sigmoid(), nn.Hardtanh(0.01, 0.99)]),
        "own_sigmoid": ((4,), [nn.Linear(4, 1), Apply(lambda z: 1 / (1 + (-z).exp()))]),
        "own_softmax": ((4,), [nn.Linear(4, 3), Apply(lambda z: z.exp() / z.exp().sum(1, keepdim=True))]),
        "several": ((4,), [Apply(lambda x: x.tan().cumsum(1).floor().tan()), nn.Linear(4, 2)]),
        "batch_mean": ((4,), [Apply(lambda x: x - x.mean(0)), nn.Linear(4, 2)]),
    }
    for name, (shape, layers) in refused.items():
        save(f"refused/{name}", export(nn.Sequential(*layers).eval(), shape, 4, 17), None)


def numeric_answers(probabilities: Callable[[Array], Array], rows: Array, step: float) -> dict[str, Any]:
    """Gradients by central differences."""

    def margin(x: Array) -> Array:
        logits = np.log(probabilities(x).astype(float))
        return np.asarray(logits[:, 1] - logits[:, 0])

    steps = step * np.eye(rows[0].size).reshape(-1, *rows.shape[1:])
    gradients = np.stack([(margin(rows + shift) - margin(rows - shift)) / (2 * step) for shift in steps], 1)
    return {"rows": rows, "probabilities": probabilities(rows), "gradients": gradients}


def make_scikit() -> None:
    random = np.random.default_rng(0)
    x = np.round(random.normal([5, -20, 0.3], [1, 8, 0.1], (90, 3)), 3)
    score = (x - x.mean(0)) / x.std(0) @ [1, -1, 0.5] + random.normal(size=90)
    two, three = np.where(score > 0, "ill", "healthy"), np.digitize(score, [-0.7, 0.7]) * 5

    def mlp(activation: str) -> MLPClassifier:
        return MLPClassifier((5, 4), activation=activation, max_iter=50, random_state=0)

    cases = {
        "mlp_two": (make_pipeline(StandardScaler(), mlp("relu")), two, True),
        "mlp_two_plain": (make_pipeline(MinMaxScaler(), mlp("logistic")), two, False),
        "mlp_three": (mlp("tanh"), three, False),
        "logistic_two": (make_pipeline(RobustScaler(), LogisticRegression()), two, True),
        "logistic_three": (make_pipeline(StandardScaler(), LogisticRegression()), three, False),
        "logistic_alone": (LogisticRegression(), two, False),
    }
    for name, (model, labels, zipmap) in cases.items():
        model.fit(x, labels)
        answers = numeric_answers(model.predict_proba, x[:3], 1e-6) | {
            "classes": [str(label) for label in model.classes_]
        }
        save(f"scikit_{name}", to_onnx(model, x[:1].astype("float32"), options={"zipmap": zipmap}), answers)
        # An example in float64 makes skl2onnx spell the same model in standard operators.
        save(f"scikit_{name}.double", to_onnx(model, x[:1], options={"zipmap": False}), None)
    save("refused/tree", to_onnx(DecisionTreeClassifier(max_depth=1).fit(x, two), x[:1].astype("float32")), None)

    # Older scikit-learn fitted one class against the rest, and skl2onnx wrote that as this pair of nodes.
    rest = OneVsRestClassifier(LogisticRegression()).fit(x, three)
    classifier = helper.make_node(
        "LinearClassifier",
        ["x"],
        ["label", "scores"],
        domain="ai.onnx.ml",
        classlabels_ints=[0, 5, 10],
        coefficients=[float(weight) for each in rest.estimators_ for weight in each.coef_[0]],
        intercepts=[float(each.intercept_[0]) for each in rest.estimators_],
        post_transform="LOGISTIC",
    )
    normalizer = helper.make_node("Normalizer", ["scores"], ["y"], domain="ai.onnx.ml", norm="L1")
    save(
        "scikit_logistic_rest",
        assemble([classifier, normalizer], (3,), {}),
        numeric_answers(rest.predict_proba, x[:3], 1e-6),
    )


def assemble(nodes: list[onnx.NodeProto], shape: tuple[int, ...], weights: dict[str, Array]) -> onnx.ModelProto:
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", *shape])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", "classes"])],
        [numpy_helper.from_array(value.astype("float32"), name) for name, value in weights.items()],
    )
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def make_by_hand() -> None:
    """Attributes that the specification has and these exporters do not write. ONNX Runtime gives the answers."""
    random = np.random.default_rng(0)
    nodes = [
        helper.make_node("Conv", ["x", "kernel"], ["a"], auto_pad="SAME_LOWER", strides=[2, 1]),
        helper.make_node("AveragePool", ["a"], ["b"], auto_pad="SAME_UPPER", kernel_shape=[2, 2], count_include_pad=1),
        helper.make_node("AveragePool", ["b"], ["c"], kernel_shape=[1, 2], dilations=[1, 2], pads=[0, 1, 0, 0]),
        helper.make_node("Flatten", ["c"], ["d"]),
        helper.make_node("Gemm", ["d", "weight", "bias"], ["e"], alpha=0.5, beta=2.0),
        helper.make_node("Softmax", ["e"], ["y"]),
    ]
    weights = {
        "kernel": random.normal(size=(1, 1, 2, 2)),
        "weight": random.normal(size=(9, 2)),
        "bias": random.normal(size=(1, 2)),
    }
    model = assemble(nodes, (1, 5, 4), weights)
    runtime = onnxruntime.InferenceSession(model.SerializeToString())
    rows = np.round(random.normal(size=(2, 1, 5, 4)), 2)
    # The margin is linear, so a long step is exact.
    save(
        "attributes",
        model,
        numeric_answers(lambda x: np.asarray(runtime.run(None, {"x": x.astype("float32")})[0]), rows, 1.0),
    )
    save(
        "refused/attribute", assemble([helper.make_node("Relu", ["x"], ["y"], name="first", slope=2.0)], (2,), {}), None
    )


def make_other_families() -> None:
    """Models that no other way of exporting would make readable, some of them with a second fault."""
    torch.manual_seed(0)
    head = nn.Flatten(), nn.Linear(6, 2)
    for name, layer, opset in [("recurrent", nn.LSTM, 17), ("recurrent_old", nn.GRU, 11)]:
        recurrent = Apply(lambda x, part: part(x)[0], layer(2, 2, batch_first=True))
        save(f"refused/{name}", export(nn.Sequential(recurrent, *head).eval(), (3, 2), 1, opset), None)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    shutil.rmtree(FOLDER, ignore_errors=True)
    for part in ("refused", "side"):
        (FOLDER / part).mkdir(parents=True)
    make_torch()
    make_scikit()
    make_by_hand()
    make_other_families()
