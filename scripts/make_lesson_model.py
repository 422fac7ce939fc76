"""Makes the axioms lesson's files: a network that computes min(1, x1 + x2), and a lattice of rows for it.

pip install onnx
python scripts/make_lesson_model.py
"""

from pathlib import Path

import onnx
from onnx import TensorProto, helper

FOLDER = Path(__file__).parent.parent / "www" / "lessons"


def capped_sum() -> onnx.ModelProto:
    """min(1, x1 + x2) = 1 - relu(1 - x1 - x2)."""
    weights = [
        helper.make_tensor("inner", TensorProto.FLOAT, [2, 1], [-1, -1]),
        helper.make_tensor("outer", TensorProto.FLOAT, [1, 1], [-1]),
        helper.make_tensor("one", TensorProto.FLOAT, [1], [1]),
    ]
    nodes = [
        helper.make_node("Gemm", ["x", "inner", "one"], ["shortfall"]),
        helper.make_node("Relu", ["shortfall"], ["missing"]),
        helper.make_node("Gemm", ["missing", "outer", "one"], ["logit"]),
    ]
    rows = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", 2])
    logits = helper.make_tensor_value_info("logit", TensorProto.FLOAT, ["rows", 1])
    graph = helper.make_graph(nodes, "capped sum", [rows], [logits], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


if __name__ == "__main__":
    onnx.save(capped_sum(), FOLDER / "capped.onnx")
    values = [-0.25, 0.375, 1.0, 1.625, 2.25]
    (FOLDER / "lattice.csv").write_text("x1,x2\n" + "".join(f"{x1},{x2}\n" for x1 in values for x2 in values))
