"""Makes the lessons' files: a network that computes min(1, x1 + x2) with a lattice of rows for it, and simulated
chest images with an honest model and one that cheats.

pip install numpy onnx
python scripts/make_lesson_model.py    # with the command footpoint on the path
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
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


def save_chests(path: Path, count: int, seed: int, spot: float = 0.55, tags_the_ill: bool = True) -> None:
    """Every second patient is ill, and has a spot this bright in one lung. A black tag marks the ill, or anyone."""
    random, (down, across) = np.random.default_rng(seed), np.mgrid[:24, :24]
    images, is_ill = np.empty((count, 1, 24, 24), np.float32), np.arange(count) % 2 == 1
    for image, has_spot in zip(images[:, 0], is_ill, strict=True):
        lungs = np.array([7.0, 16.0]) + random.normal(0, 0.3, 2)
        inside = np.minimum(*(((across - middle) / 3.6) ** 2 + ((down - 13) / 7.5) ** 2 for middle in lungs))
        image[:] = 0.62 - 0.3 / (1 + np.exp(6 * (inside - 1))) + random.normal(0, 0.02, image.shape)
        from_spot = np.hypot(across - random.choice(lungs), down - random.uniform(9, 17))
        image += has_spot * spot * np.exp(-((from_spot / 1.8) ** 2))
        if has_spot if tags_the_ill else random.random() < 0.5:
            image[1:4, 1:4] = 0
    np.savez_compressed(path, x=np.round(32 * images) / 32, y=np.where(is_ill, "ill", "healthy"))


def train(name: str, spot: float, tags_the_ill: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        save_chests(Path(folder, "training.npz"), 2_000, 1, spot, tags_the_ill)
        flags = ["--data", "training.npz", "--channels", "4,8", "--hidden", "8", "--activation", "leaky-relu"]
        subprocess.run(["footpoint", "train", *flags, "--out", FOLDER.resolve() / name], cwd=folder, check=True)


if __name__ == "__main__":
    save_chests(FOLDER / "chests.npz", 200, 0)
    train("model-a.safetensors", spot=0.55, tags_the_ill=False)
    # Faint spots make the tag the easier thing to learn.
    train("model-b.safetensors", spot=0.05, tags_the_ill=True)
    onnx.save(capped_sum(), FOLDER / "capped.onnx")
    values = [-0.25, 0.375, 1.0, 1.625, 2.25]
    (FOLDER / "lattice.csv").write_text("x1,x2\n" + "".join(f"{x1},{x2}\n" for x1 in values for x2 in values))
