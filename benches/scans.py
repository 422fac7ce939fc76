"""3-D scans: IG against PyTorch, and memory against the size of the cohort."""

import nibabel
import numpy as np
import subjects
import torch
from harness import FOLDER, footpoint
from speed import against_captum, compare_volume
from torch import Tensor, nn

USUAL, LARGE = (91, 109, 91), (160, 192, 160)


def sfcn() -> nn.Module:
    """The layers of Peng and others' Simple Fully Convolutional Network, with random weights."""
    torch.manual_seed(0)
    layers: list[nn.Module] = []
    for inputs, outputs in [(1, 32), (32, 64), (64, 128), (128, 256), (256, 256)]:
        layers += [nn.Conv3d(inputs, outputs, 3, padding=1), nn.BatchNorm3d(outputs), nn.MaxPool3d(2), nn.ReLU(True)]
    layers += [nn.Conv3d(256, 64, 1), nn.BatchNorm3d(64), nn.ReLU(True), nn.AdaptiveAvgPool3d(1), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(64, 1))
    for layer in model:
        if isinstance(layer, nn.Conv3d):
            nn.init.kaiming_normal_(layer.weight)
    return model.eval()


def prepare(shape: tuple[int, int, int]) -> tuple[nn.Module, Tensor]:
    """Writes two noisy scans, of which one has a bright block, and an SFCN that gives them the logits -2 and 2."""
    model, x = sfcn(), 0.5 + 0.05 * torch.randn(2, 1, *shape)
    x[1, 0, 20:40, 40:60, 30:50] += 1
    with torch.no_grad():
        low, high = (model(scan[None]).item() for scan in x)
        model[-1].weight *= 4 / (high - low)
        model[-1].bias.sub_((low + high) / 2).mul_(4 / (high - low))
    subjects.export(model, (1, *shape), "sfcn.onnx")
    for number, scan in enumerate(x):
        nibabel.save(nibabel.Nifti1Image(scan[0].numpy(), np.diag([-2, 2, 2, 1])), FOLDER / f"{number}.nii.gz")
    return model, x


def cohort(count: int) -> str:
    """Each line of a table is read as a scan of its own, so two files can stand for any number."""
    (FOLDER / "cohort.tsv").write_text("file\n" + "0.nii.gz\n1.nii.gz\n" * (count // 2))
    return "explain --data cohort.tsv --files file --model sfcn.onnx"


def scans() -> None:
    model, x = prepare(USUAL)
    compare_volume("IG, an SFCN", f"{cohort(2)} --rows 1", model, x[1:], x.mean(0))
    against_captum("The contrast, an SFCN", footpoint(f"{cohort(2)} --rows 1 --out out.npz"), model, x[1:], 1)


def cohorts() -> None:
    for shape, count, rows in [(USUAL, 50, "0-3"), (USUAL, 500, "0-3"), (LARGE, 2, "1")]:
        prepare(shape)
        run = footpoint(f"{cohort(count)} --rows {rows} --baseline contrast --out maps/")
        size, usage = " × ".join(map(str, shape)), f"{run.seconds:.0f} s, {run.megabytes:.0f} MB"
        print(f"The contrast, rows {rows} of {count} scans of {size}: {usage}", flush=True)
