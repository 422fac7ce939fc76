"""The ONNX standard's own cases for each operator: footpoint gives their outputs and their slopes, or refuses them."""

import re
import warnings
from pathlib import Path
from types import SimpleNamespace

import footpoint
import numpy as np
import onnx
import pytest
from conftest import for_release
from footpoint import _core
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

ROOT = Path(__file__).parents[2]
MOST_VALUES = 4000
CATALOGUE = (ROOT / "src/model/onnx/catalogue.rs").read_text().split("pub(super) fn is_supported")[0]
OPERATORS = set(re.findall(r'"([A-Z]\w+)"\s*(?:\||=>)', CATALOGUE))


# The standard has no case for these that footpoint takes.
OWN_CASES = [
    "y = CastLike(x, x)",
    "y = NonZero(x)",
    "row = Reshape(x, shape) y = ai.onnx.ml.FeatureVectorizer<inputdimensions = [4, 4]>(row, row)",
]


def own_case(nodes):
    header = '<ir_version: 9, opset_import: ["": 19, "ai.onnx.ml": 1]> own (float[4] x) => (float[N] y)'
    model = onnx.parser.parse_model(f"{header} {{ shape = Constant<value_ints = [1, 4]>() {nodes} }}")
    x = np.array([0.5, 0, -2, 3], "f")
    data_sets = [([x], ReferenceEvaluator(model).run(None, {"x": x}))]
    return SimpleNamespace(name=nodes, model=model, data_sets=data_sets, rtol=1e-6)


@pytest.fixture(scope="module")
def cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        found = collect_testcases(None)

    def is_plain(values):
        values = [as_array(value) for value in values]
        return all(own.dtype.kind in "biuf" and own.dtype.isbuiltin == 1 and own.size <= MOST_VALUES for own in values)

    found += map(own_case, OWN_CASES)
    return [case for case in found if is_plain([*case.data_sets[0][0], *case.data_sets[0][1]])]


def as_array(value):
    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic | int | float) else np.array(None)


def as_classifier(case, varying, output, weights=None, origin=0):
    """Its logits are the row and then the output, or the output's weighted sum. All inputs but one are constants."""
    graph, inputs = case.model.graph, [as_array(value) for value in case.data_sets[0][0]]
    row = np.zeros((1, 2), "f") if varying is None else inputs[varying].reshape(1, -1)
    constants = {
        own.name: value for at, (own, value) in enumerate(zip(graph.input, inputs, strict=True)) if at != varying
    }
    constants["@flat"], nodes = np.array([1, -1]), []
    if varying is not None:
        constants["@shape"] = np.array(inputs[varying].shape, np.int64)
        constants["@origin"] = np.zeros_like(row) + origin
        nodes.append(helper.make_node("Add", ["@row", "@origin"], ["@moved"]))
        nodes.append(helper.make_node("Reshape", ["@moved", "@shape"], [graph.input[varying].name]))
    nodes += [
        *graph.node,
        helper.make_node("Cast", [graph.output[output].name], ["@real"], to=TensorProto.FLOAT),
        helper.make_node("Reshape", ["@real", "@flat"], ["@line"]),
        helper.make_node("Concat", ["@row", "@line"], ["@all"], axis=1),
    ]
    if weights is not None:
        constants["@weights"] = np.concatenate([np.zeros(row.size), weights]).astype("f")[:, None]
        nodes.append(helper.make_node("MatMul", ["@all", "@weights"], ["@sum"]))
    whole = helper.make_graph(
        nodes,
        case.name,
        [helper.make_tensor_value_info("@row", TensorProto.FLOAT, row.shape)],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    # A case names the opset in which its operator last changed.
    opsets = {own.domain: own.version for own in case.model.opset_import}
    opsets[""] = max(7, opsets.get("", 17))
    return helper.make_model(whole, opset_imports=[helper.make_opsetid(*own) for own in opsets.items()]), row


def matches(case, varying, output):
    """False if it is refused."""
    model, row = as_classifier(case, varying, output)
    try:
        found = np.array(_core.logits(model.SerializeToString(), row))[row.size :]
    except footpoint.Error:
        return False
    wanted = as_array(case.data_sets[0][1][output]).ravel().astype(float)
    # A row with NaN or infinity in its logits gets no explanation, and a vast number stands for infinity.
    if np.isfinite(wanted).all() and np.abs(wanted).max(initial=0) < 1e27:
        is_coarse = any(as_array(value).dtype == np.float16 for value in [*case.data_sets[0][0], *case.data_sets[0][1]])
        tolerance = 5e-3 if is_coarse else 1e-5
        np.testing.assert_allclose(
            found, wanted, max(case.rtol, tolerance), tolerance, err_msg=f"{case.name}, {varying}"
        )
    return True


def has_right_slope(case, varying):
    """Along one random way, against the standard's own evaluator. False if the case has no slope to compare."""
    random = np.random.default_rng(0)
    row, weights = as_array(case.data_sets[0][0][varying]).reshape(1, -1), as_array(case.data_sets[0][1][0])
    # The cases like to lie on kinks.
    origin = (row + random.uniform(0.01, 0.3, row.shape)).astype("f")
    way = random.choice([-1, 1], row.shape) * random.uniform(0.5, 1, row.shape)
    model, row = as_classifier(case, varying, 0, random.normal(size=weights.size), origin)[0], np.zeros_like(row)
    evaluate = ReferenceEvaluator(model).run
    with warnings.catch_warnings(action="ignore"):
        steps = [(step * way).astype("f") for step in (2**-3, 2**-6, 2**-9, 2**-12)]
        changes = [
            (evaluate(None, {"@row": row + step})[0] - evaluate(None, {"@row": row - step})[0]).item() / 2
            for step in steps
        ]
        if not np.isfinite(changes).all():
            return False
        settings = {"method": "gradient", "score": "logit", "target": 1, "returns": "logits", "readings": False}
        gradient = footpoint.explain(model, row, **settings).attributions
    # Where the true slope is 0, both are only rounding.
    errors = [
        abs(change - (gradient * step).sum()) / (np.linalg.norm(gradient * step) + 0.01 * np.abs(step).max())
        for change, step in zip(changes, steps, strict=True)
    ]
    assert min(errors) < 0.03, f"{case.name}, input {varying}: {errors}"
    return True


def tried(cases):
    """The operators of the cases that are not refused."""
    passed, failures = set(), []
    for case in cases:
        inputs = [as_array(value) for value in case.data_sets[0][0]]
        real = [at for at, own in enumerate(inputs) if own.dtype == np.float32 and own.size and np.isfinite(own).all()]
        for varying in [None, *real[:3]]:
            try:
                is_taken = [matches(case, varying, output) for output in range(len(case.model.graph.output))][0]
                # An operator on constants alone has no gradient to check.
                if is_taken and (
                    not real or is_on_constants(case) if varying is None else has_right_slope(case, varying)
                ):
                    passed |= {node.op_type for node in case.model.graph.node}
            except AssertionError as failure:
                failures.append(str(failure)[:600])
    assert not failures, "\n".join(failures)
    return passed


def is_on_constants(case):
    return re.search(f'"{case.model.graph.node[-1].op_type}"[^=]*=> OnConstants', CATALOGUE)


def in_fixtures():
    """The operators of the models whose gradients tests/native holds against their frameworks'."""
    models = [
        path for folder in ("onnx", "layers", "pipelines") for path in (ROOT / "tests/fixtures" / folder).glob("*.onnx")
    ]
    return {node.op_type for path in models for node in onnx.load(path, load_external_data=False).graph.node}


def test_every_operator_has_a_case_for_its_gradient(cases):
    assert len(OPERATORS) > 110
    others = OPERATORS - in_fixtures()
    own = [case for case in cases if len(case.model.graph.node) <= 3 and case.model.graph.node[-1].op_type in others]
    assert others - tried(own) == set()


@for_release
def test_each_case_of_the_standard_matches_or_is_refused(cases):
    assert len(tried(cases) & OPERATORS) > 90
