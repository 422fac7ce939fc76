"""A seeded cohort of heads, half of which have a bright lesion on the subject's left."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
LESION = np.array([-30.0, 18.0, 12.0])
LESION_RADIUS = 16.0
EXTENT = np.array([168.0, 192.0, 144.0])


def grid(orientation: str, spacing: float = 8.0) -> tuple[tuple[int, ...], Array]:
    """The shape and the affine of one box of the world, with its voxels stored toward these sides."""
    affine, shape = np.eye(4), []
    affine[:3, :3] = 0
    for axis, letter in enumerate(orientation):
        world, is_reversed = divmod("RLAPSI".index(letter), 2)
        shape.append(round(EXTENT[world] / spacing))
        affine[world, axis] = -spacing if is_reversed else spacing
        affine[world, 3] = -affine[world, axis] * (shape[-1] - 1) / 2
    return tuple(shape), affine


def places(shape: tuple[int, ...], affine: Array) -> Array:
    """Each voxel's centre in the world."""
    return np.asarray(nibabel.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)))


def brain(world: Array) -> Array:
    return np.asarray(np.linalg.norm(world / (0.46 * EXTENT), axis=-1) < 1)


def head(world: Array, is_ill: bool, seed: int) -> Array:
    random, radius = np.random.default_rng(seed), np.linalg.norm(world / (0.46 * EXTENT), axis=-1)
    tissue = np.select([radius < 0.2, radius < 0.8], [0.15, 0.6], 0.4)
    lesion = np.exp(-((np.linalg.norm(world - LESION - random.normal(0, 2, 3), axis=-1) / LESION_RADIUS) ** 4))
    values = tissue + is_ill * 0.5 * lesion + random.normal(0, 0.05, radius.shape)
    return np.asarray(values * brain(world), np.float32)


def save(path: Path | str, values: Array, affine: Array) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image = nibabel.Nifti1Image(values, affine)
    image.set_qform(affine, 1)
    image.header.set_xyzt_units("mm")
    nibabel.save(image, path)


def cohort(folder: Path, shape: tuple[int, ...], affine: Array, count: int) -> tuple[Array, Array]:
    """Writes scans/sub-00.nii.gz and so on, with participants.tsv. Gives the scans, and whether each is ill."""
    world, labels = places(shape, affine), np.arange(count) % 2
    scans = np.stack([head(world, bool(label), seed) for seed, label in enumerate(labels)])
    lines = ["participant_id\tsex\tlabel\tfile"]
    for number, (scan, label) in enumerate(zip(scans, labels, strict=True)):
        save(folder / f"scans/sub-{number:02}.nii.gz", scan, affine)
        lines.append(f"sub-{number:02}\t{'FM'[number // 2 % 2]}\t{label}\tscans/sub-{number:02}.nii.gz")
    (folder / "participants.tsv").write_text("\n".join(lines) + "\n")
    return scans, labels


def linear_model(path: Path | str, weights: Array, bias: float) -> None:
    """One logit, from a weight for each voxel."""
    nodes = [helper.make_node("Flatten", ["x"], ["flat"]), helper.make_node("Gemm", ["flat", "w", "b"], ["z"])]
    tensors = {"w": weights.reshape(-1, 1), "b": np.array([bias])}
    graph = helper.make_graph(
        nodes,
        "linear",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 1, *weights.shape])],
        [helper.make_tensor_value_info("z", onnx.TensorProto.FLOAT, ["batch", 1])],
        [numpy_helper.from_array(values.astype(np.float32), name) for name, values in tensors.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def fit_linear(path: Path | str, scans: Array, labels: Array) -> Array:
    """The difference of the classes' means, scaled to give those the logits -4 and 4."""
    well, ill = (scans[labels == label].mean(0) for label in (0, 1))
    weights: Array = 8 * (ill - well) / ((ill - well) ** 2).sum()
    linear_model(path, weights, -float((weights * (ill + well) / 2).sum()))
    return weights
