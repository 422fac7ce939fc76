"""The models and the data that docs/gallery.md takes for granted."""

from pathlib import Path

import footpoint
import numpy as np
import pandas as pd
import simulated_scans as scans
import torch
import transformers
from conftest import fitted
from matplotlib.cbook import get_sample_data
from PIL import Image
from sklearn.datasets import load_breast_cancer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn


class Fusion(nn.Module):
    def __init__(self):
        super().__init__()
        self.spot = nn.Sequential(nn.Conv2d(1, 4, 5), nn.AdaptiveMaxPool2d(1), nn.Flatten())
        self.head = nn.Linear(7, 1)

    def forward(self, image, table):
        return self.head(torch.cat([self.spot(image), table], 1))


def two_inputs():
    places, brightness = torch.cartesian_prod(torch.arange(24.0), torch.arange(24.0)), torch.rand(600, 1)
    spots = (-(torch.cdist(5 + 14 * torch.rand(600, 2), places) ** 2) / 8).exp()
    images, table = (brightness * spots + 0.05 * torch.randn(600, 576)).view(-1, 1, 24, 24), torch.randn(600, 3)
    risk = 8 * (brightness[:, 0] - 0.5) + table @ torch.tensor([1.2, 0.8, 0])
    # The first patient has both a bright spot and a risky table.
    order, fusion = torch.minimum(3 * brightness[:, 0] - 1, table[:, :2].amin(1)).argsort(descending=True), Fusion()
    optimizer = torch.optim.Adam(fusion.parameters(), 0.03)
    for _ in range(200):
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(fusion(images, table)[:, 0], risk.sigmoid()).backward()
        optimizer.step()
    patients = pd.DataFrame(table[order].numpy(), columns=["age", "pressure", "height"])
    return {"fusion": fusion.eval(), "images": images[order], "patients": patients}


def given():
    cancer = load_breast_cancer(as_frame=True)
    pipeline = make_pipeline(StandardScaler(), MLPClassifier((16,), max_iter=1000, random_state=0))
    shape, affine = scans.grid("RAS", 6)
    volumes, labels = scans.cohort(Path(), shape, affine, 12)
    layers = [nn.Conv3d(1, 4, 3, padding=1), nn.BatchNorm3d(4), nn.AvgPool3d(2), nn.ReLU(), nn.Conv3d(4, 4, 3)]
    network = nn.Sequential(*layers, nn.AdaptiveMaxPool3d(1), nn.Flatten(), nn.Linear(4, 2))
    photo = Image.open(get_sample_data("grace_hopper.jpg")).crop((0, 30, 512, 542)).resize((224, 224))
    return {
        "footpoint": footpoint,
        "table": cancer.data,
        "pipeline": pipeline.fit(cancer.data, cancer.target_names[cancer.target]),
        "resnet": transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50"),
        "photo": torch.tensor(np.asarray(photo) / 255).float().permute(2, 0, 1)[None],
        "network": fitted(network, torch.tensor(volumes)[:, None], torch.tensor(labels)),
        "sentiment": transformers.pipeline(model="distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
        **two_inputs(),
    }
