"""footpoint and PyTorch on one GPU, in float32.

A process spends seconds on opening the GPU and compiling kernels. So footpoint's time is that of a run less that of a
small one, and PyTorch's is the fastest of several in one process.
"""

import copy
import functools
import os
import time

import numpy as np
import peers
import subjects
import torch
from harness import FOLDER, fastest, footpoint, need_agreement, report, result
from torch import Tensor, nn

# "cpu" tries this benchmark itself on a machine with no GPU.
DEVICE = os.environ.get("DEVICE", "cuda")
SHRINKAGE = 1 if DEVICE == "cuda" else 50


def after_warm_up(small: str, large: str) -> float:
    first, second = (footpoint(f"--device {DEVICE} {line} --out out.npz", repeats=3) for line in (small, large))
    return second.seconds - first.seconds


def search() -> None:
    (model, data), count = subjects.mlp(), 1_000_000
    line = "boundary --data custom.npz --model mlp.onnx --count"
    ours = after_warm_up(f"{line} 1000", f"{line} {count + 1000}")
    points = torch.from_numpy(result()["baselines"])
    if len(points) < 0.999 * count or (model(points).sigmoid() - 0.5).abs().max() > 0.00101:
        raise AssertionError("PyTorch does not find the samples on the boundary")
    moved, rows = copy.deepcopy(model).to(DEVICE), data.to(DEVICE)
    seconds, theirs = fastest(lambda: peers.search(moved, rows, count, count).cpu(), repeats=3)
    histograms = [np.histogramdd(each.numpy(), 12, [(-6, 6)] * 2)[0] for each in (points, theirs)]
    remark = f"Their histograms differ by {need_agreement(histograms[0], histograms[1], 0.02):.1%}."
    report("1,000,000 boundary samples", ours, "s", {"PyTorch": seconds}, remark)


def gradients(work: str, model: nn.Module, name: str, x: Tensor, batches: list[int]) -> None:
    """IG with 50 nodes, so each image takes 50 forward passes and 50 gradients."""
    np.save(FOLDER / "many.npy", x.numpy())
    line = f"explain --data many.npy --model {name} --baseline mean --steps 50"
    ours, arrays = after_warm_up(f"{line} --rows 0", line), result()
    pairs = torch.from_numpy(np.stack([arrays["target"], arrays["against"]], 1)).long().to(DEVICE)
    moved, rows = copy.deepcopy(model).to(DEVICE), x.to(DEVICE)
    runs = (functools.partial(peers.integrated_gradients, moved, rows, rows.mean(0), pairs, batch) for batch in batches)
    seconds, theirs = fastest(*runs)
    remark = f"They differ by {need_agreement(arrays['attributions'], theirs, 0.01):.0e}."
    report(work, 20 * ours / (len(x) - 1), "ms a gradient", {"PyTorch": 20 * seconds / len(x)}, remark)


def gpu() -> None:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "On the CPU, to try the benchmark itself", flush=True)
    search()
    gradients("The paper's CNN", subjects.cnn()[0], "cnn.onnx", subjects.images(1_000 // SHRINKAGE)[0], [500, 2_000])
    model, pictures = subjects.resnet()
    gradients("ResNet-18", model, "resnet.onnx", pictures.repeat(50 // SHRINKAGE, 1, 1, 1), [50, 250])
    if DEVICE == "cuda":
        start = time.perf_counter()
        footpoint("--device cuda reproduce --out paper")
        print(f"reproduce, in full: {time.perf_counter() - start:.0f} s")
