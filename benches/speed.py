"""footpoint's whole process against its peers' computation alone."""

import copy
import functools
import re
import subprocess
from pathlib import Path

import numpy as np
import peers
import subjects
import torch
from harness import FOLDER, Usage, fastest, footpoint, need_agreement, report, result
from PIL import Image
from sklearn.datasets import load_sample_image
from torch import Tensor, nn

FROM_MEAN = "--baseline mean --steps 50 --out out.npz"


def search() -> None:
    model, data = subjects.mlp()
    ours = footpoint("boundary --data custom.npz --model mlp.onnx --count 500000 --out out.npz", repeats=7)
    points = torch.from_numpy(result()["baselines"])
    chunks = (32_768, 131_072, 500_000)
    seconds, theirs = fastest(*(functools.partial(peers.search, model, data, 500_000, chunk) for chunk in chunks))
    if len(points) < 499_500 or (model(points).sigmoid() - 0.5).abs().max() > 0.001:
        raise AssertionError("PyTorch does not find the samples on the boundary")
    histograms = [np.histogramdd(each.numpy(), 12, [(-6, 6)] * 2)[0] for each in (points, theirs)]
    remark = f"Their histograms differ by {need_agreement(histograms[0], histograms[1], 0.02):.1%}."
    report("500,000 boundary samples", ours.seconds, "s", {"PyTorch": seconds}, remark)


def class_pairs() -> Tensor:
    """Those of the last result."""
    return torch.from_numpy(np.stack([result()["target"], result()["against"]], 1)).long()


def compare_integrals(work: str, ours: Usage, model: nn.Module, x: Tensor, mean: Tensor, batches: list[int]) -> None:
    arrays, is_image = result(), x.dim() == 4
    pairs = class_pairs()
    tuned = copy.deepcopy(model).to(memory_format=torch.channels_last) if is_image else model
    runs = (functools.partial(peers.integrated_gradients, tuned, x, mean, pairs, batch) for batch in batches)
    seconds, theirs = fastest(*runs, repeats=1 if is_image else 2)
    few = 2 if is_image else 250
    for layer in model.modules():
        layer.inplace = False
    slow_seconds, slow = fastest(lambda: peers.captum(model, x[:few], mean, pairs[:few], 10 if is_image else None))
    error = max(
        need_agreement(arrays["attributions"], theirs, 0.01), need_agreement(arrays["attributions"][:few], slow, 0.01)
    )
    scale, unit = (1e3, "ms an image") if is_image else (1e6, "µs a sample")
    others = {"PyTorch": scale * seconds / len(x), "Captum": scale * slow_seconds / few}
    report(work, scale * ours.seconds / len(x), unit, others, f"They differ by {error:.0e}; {ours.megabytes:.0f} MB.")


def many_samples(count: int) -> Tensor:
    x = subjects.mlp()[1].repeat(count // 2_000, 1) + 0.05 * torch.randn(count, 2)
    np.save(FOLDER / "samples.npy", x.numpy())
    return x


def mlp() -> None:
    (model, data), x = subjects.mlp(), many_samples(200_000)
    ours = footpoint(f"explain --data custom.npz --samples samples.npy --model mlp.onnx {FROM_MEAN}", repeats=5)
    compare_integrals("IG, the paper's MLP", ours, copy.deepcopy(model), x, data.mean(0), [12_800, 51_200, 204_800])


def cnn() -> None:
    model, x = subjects.cnn()
    ours = footpoint(f"explain --data images.npy --model cnn.onnx {FROM_MEAN}", repeats=3)
    compare_integrals("IG, the paper's CNN", ours, copy.deepcopy(model), x, x.mean(0), [10, 25, 50])
    achieved = 4 * subjects.CNN_MULTIPLY_ADDS * 50 * len(x) / ours.seconds / 1e9
    command = ["cargo", "bench", "--quiet", "--bench", "peak"]
    peak = float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[0])
    print(f"  That is {achieved:.0f} GFLOP/s for the whole process, {achieved / peak:.0%} of a peak of {peak:.0f}.")


def resnet() -> None:
    model, x = subjects.resnet()
    ours = footpoint(f"explain --data pictures.npy --model resnet.onnx {FROM_MEAN}", repeats=2)
    compare_integrals("IG, ResNet-18", ours, model, x, x.mean(0), [5, 10])


def vit() -> None:
    model, x = subjects.vit()
    ours = footpoint(f"explain --data pictures.npy --model vit.onnx {FROM_MEAN}", repeats=2)
    compare_integrals("IG, ViT-Ti", ours, model, x, x.mean(0), [2, 5, 10])


def volumes() -> None:
    model, x = subjects.resnet10()
    line = "explain --data volumes.npy --rows 0 --model volumes.onnx"
    compare_volume("IG, a 3-D ResNet-10", line, model, x[:1], x.mean(0))


def compare_volume(work: str, line: str, model: nn.Module, x: Tensor, mean: Tensor) -> None:
    """One volume with 24 nodes. PyTorch takes the layout that is faster for two nodes."""
    ours = footpoint(f"{line} --baseline mean --steps 24 --out out.npz")
    layouts = [model, copy.deepcopy(model).to(memory_format=torch.channels_last_3d)]
    runs = [functools.partial(peers.integrated_gradients, own, x, mean, class_pairs(), 2) for own in layouts]
    run = min(runs, key=lambda run: fastest(functools.partial(run, 2), repeats=1)[0])
    seconds, theirs = fastest(functools.partial(run, 24), repeats=1)
    remark = f"They differ by {need_agreement(result()['attributions'], theirs, 0.01):.0e}; {ours.megabytes:.0f} MB."
    report(f"{work} at 91 × 109 × 91", ours.seconds, "s a volume", {"PyTorch": seconds}, remark)


def photo() -> tuple[nn.Module, Tensor]:
    """ResNet-18, and a photo as photo.png and as the model takes it."""
    picture = Image.fromarray(load_sample_image("flower.jpg")[:, 100:527]).resize((224, 224))
    picture.save(FOLDER / "photo.png")
    scaled = (np.asarray(picture) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return subjects.resnet()[0], torch.tensor(scaled).float().permute(2, 0, 1)[None]


def against_captum(work: str, ours: Usage, model: nn.Module, x: Tensor, batch: int) -> None:
    """The last result, which has the default settings, against Captum's default of 50 steps from zero."""
    for layer in model.modules():
        layer.inplace = False
    seconds, _ = fastest(lambda: peers.captum(model, x, torch.zeros_like(x[0]), class_pairs(), batch), repeats=1)
    remark = f"Negative share {result()['negative_share'][0]:.1%}; {ours.megabytes:.0f} MB."
    report(work, ours.seconds, "s", {"Captum's IG": seconds}, remark)


def contrast() -> None:
    model, x = photo()
    scaling = "--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225"
    ours = footpoint(f"explain --data photo.png --model resnet.onnx {scaling} --out out.npz", repeats=3)
    against_captum("The contrast, a photo in ResNet-18", ours, model, x, 10)


def training() -> None:
    x, y = subjects.images(1_000)
    np.savez(FOLDER / "training.npz", x=x.numpy(), y=y.numpy())
    ours = footpoint("train --data training.npz --epochs 1 --learning-rate 3e-4 --out m.safetensors", repeats=2)

    def fit(layout: torch.memory_format) -> nn.Module:
        return subjects.fit(subjects.untrained_cnn().to(memory_format=layout), x[:850], y[:850], 1, 16, 3e-4)

    seconds, model = fastest(lambda: fit(torch.channels_last), lambda: fit(torch.contiguous_format), repeats=1)
    accuracies = [
        float(re.findall(r"accuracy ([\d.]+),", ours.log)[0]),
        ((model(x[850:])[:, 0] > 0) == y[850:]).float().mean(),
    ]
    if min(accuracies) < 0.9:
        raise AssertionError(f"one side has not learnt: {accuracies}")
    remark = f"Holdout accuracy {accuracies[0]:.2f} and {accuracies[1]:.2f}."
    report(
        "Training the paper's CNN", 1e3 * ours.seconds / 850, "ms an image", {"PyTorch": 1e3 * seconds / 850}, remark
    )


def scaling() -> None:
    """Time and memory at the usual size and at ten times that."""
    subjects.cnn()
    for count in (200_000, 2_000_000):
        many_samples(count)
        run = footpoint(f"explain --data custom.npz --samples samples.npy --model mlp.onnx {FROM_MEAN}", repeats=2)
        print(f"MLP, {count:,} samples: {run.seconds:.2f} s, {run.megabytes:.0f} MB", flush=True)
    np.save(FOLDER / "all.npy", subjects.images(2_500)[0].numpy())
    for count in (250, 2_500):
        run = footpoint(
            f"explain --data all.npy --model cnn.onnx --rows 0-{count - 1} --baseline mean --steps 8 --out out.npz"
        )
        print(f"CNN, {count:,} of 2,500 images, 8 nodes: {run.seconds:.1f} s, {run.megabytes:.0f} MB", flush=True)


def browser() -> None:
    subjects.cnn()
    photo()
    subprocess.run(["node", Path(__file__).with_name("browser.js"), FOLDER], check=True)
