"""The models and data that both sides work on."""

import csv
import functools
import warnings

import numpy as np
import timm
import torch
from harness import FOLDER, footpoint, result
from torch import Tensor, nn
from torchvision.models.video.resnet import BasicBlock, Conv3DSimple, VideoResNet

IMAGE, VOLUME = (1, 91, 109), (1, 91, 109, 91)
# Multiply-adds of the paper's CNN on one image: its four convolutions and its dense layers.
CNN_MULTIPLY_ADDS = 87 * 105 * 200 + 83 * 101 * 3200 + 39 * 48 * 4608 + 37 * 46 * 9216 + 13248 * 256 + 257 * 64


def export(model: nn.Module, shape: tuple[int, ...], name: str) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model.eval(), (torch.zeros(1, *shape),), FOLDER / name, verbose=False)
    model.requires_grad_(False)


def fit(model: nn.Module, x: Tensor, y: Tensor, epochs: int, batch: int, rate: float, decay: float = 0.01) -> nn.Module:
    optimizer = torch.optim.AdamW(model.train().parameters(), rate, weight_decay=decay, fused=True)
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            optimizer.zero_grad()
            outputs = model(x[rows])
            logits = nn.functional.pad(outputs, (1, 0)) if outputs.shape[1] == 1 else outputs
            nn.functional.cross_entropy(logits, y[rows].long()).backward()
            optimizer.step()
    return model.eval()


@functools.cache
def mlp() -> tuple[nn.Module, Tensor]:
    """The paper's MLP, trained on Custom by the paper's recipe, as mlp.onnx and custom.npz."""
    footpoint("data custom --out custom.npz")
    x, y = (torch.from_numpy(result("custom.npz")[name]) for name in "xy")
    torch.manual_seed(0)
    hidden = [layer for inputs in (2, 10, 10, 10) for layer in (nn.Linear(inputs, 10), nn.ReLU(inplace=True))]
    model = fit(nn.Sequential(*hidden, nn.Linear(10, 1)), x, y, 15, 16, 1e-3)
    export(model, (2,), "mlp.onnx")
    return model, x


def cohort() -> tuple[nn.Module, Tensor, Tensor]:
    """An MLP as cohort.onnx, the cohort's standardised features, and each one's column. Categories are one-hot."""
    footpoint("data cohort --out cohort.csv")
    *columns, labels = np.array(list(csv.reader((FOLDER / "cohort.csv").read_text().splitlines()))[1:]).T
    parts = [cells[:, None] == np.unique(cells) if cells[0][0].isalpha() else cells[:, None] for cells in columns]
    x = torch.from_numpy(np.concatenate([part.astype(np.float32) for part in parts], 1))
    x, y = (x - x.mean(0)) / x.std(0), torch.from_numpy(labels == labels[0])
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(x.shape[1], 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 1))
    export(fit(model, x, y, 10, 32, 1e-3), (x.shape[1],), "cohort.onnx")
    return model, x, torch.arange(len(parts)).repeat_interleave(torch.tensor([part.shape[1] for part in parts]))


@functools.cache
def digits() -> tuple[nn.Module, Tensor]:
    """The layers that footpoint trains on small images, as digits.onnx, and its MNIST digits, as digits.npz."""
    footpoint("data digits --out digits.npz")
    x, y = (torch.from_numpy(result("digits.npz")[name]) for name in "xy")
    torch.manual_seed(0)
    layers: list[nn.Module] = []
    for inputs, outputs in [(1, 16), (16, 32)]:
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(), nn.Linear(64, 10))
    export(fit(model, x, y, 3, 32, 2e-3), (1, 28, 28), "digits.onnx")
    return model, x


def images(count: int) -> tuple[Tensor, Tensor]:
    """Blurred noise of the size of the paper's brain images, in which the classes differ at 53 pixels."""
    random = torch.Generator().manual_seed(0)
    signal = torch.zeros(91 * 109)
    signal[torch.randperm(91 * 109, generator=random)[:53]] = 2.5
    y = torch.arange(count) % 2
    noise = torch.randn(count, *IMAGE, generator=random) + (2 * y - 1).view(-1, 1, 1, 1) * signal.view(IMAGE)
    return 4 * nn.functional.avg_pool2d(noise, 3, 1, 1), y


def untrained_cnn() -> nn.Module:
    torch.manual_seed(0)
    layers: list[nn.Module] = []
    for inputs, middle, outputs, side in [(1, 8, 16, 5), (16, 32, 32, 3)]:
        layers += [nn.Conv2d(inputs, middle, side), nn.ReLU(True), nn.Conv2d(middle, outputs, side), nn.ReLU(True)]
        layers.append(nn.MaxPool2d(2))
    dense = [nn.Linear(13248, 256), nn.ReLU(True), nn.Linear(256, 64), nn.ReLU(True), nn.Dropout(0.4), nn.Linear(64, 1)]
    return nn.Sequential(*layers, nn.Flatten(), *dense)


@functools.cache
def cnn() -> tuple[nn.Module, Tensor]:
    """The paper's CNN, briefly trained, as cnn.onnx and images.npy."""
    x, y = images(320)
    model = fit(untrained_cnn(), x, y, 1, 16, 3e-4)
    export(model, IMAGE, "cnn.onnx")
    np.save(FOLDER / "images.npy", x[:24].numpy())
    return model, x[:24]


def resnet() -> tuple[nn.Module, Tensor]:
    return of_pictures(timm.create_model("resnet18.a1_in1k", pretrained=True), "resnet.onnx")


def vit() -> tuple[nn.Module, Tensor]:
    torch.manual_seed(0)
    return of_pictures(timm.create_model("vit_tiny_patch16_224"), "vit.onnx")


def resnet10() -> tuple[nn.Module, Tensor]:
    """MedicalNet's 3-D ResNet-10 as volumes.onnx, untrained but for its batch norms, and two smooth volumes.npy."""
    torch.manual_seed(0)
    model = VideoResNet(BasicBlock, [Conv3DSimple] * 4, [1] * 4, nn.Identity, num_classes=2)
    model.stem = nn.Sequential(nn.Conv3d(1, 64, 7, 2, 3), nn.BatchNorm3d(64), nn.ReLU(), nn.MaxPool3d(3, 2, 1))
    x = nn.functional.interpolate(torch.randn(2, 1, 12, 14, 12), VOLUME[1:], mode="trilinear")
    torch.optim.swa_utils.update_bn([x], model)
    export(model, VOLUME, "volumes.onnx")
    np.save(FOLDER / "volumes.npy", x.numpy())
    return model, x


def of_pictures(model: nn.Module, name: str) -> tuple[nn.Module, Tensor]:
    """The model under this name, and smooth random pictures, as pictures.npy."""
    export(model, (3, 224, 224), name)
    torch.manual_seed(0)
    x = sum(nn.functional.interpolate(torch.randn(2, 3, side, side), 224, mode="bicubic") for side in (4, 16, 64)) / 2
    np.save(FOLDER / "pictures.npy", np.asarray(x))
    return model, x
