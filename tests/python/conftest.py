"""The tests run on the installed wheel. FOOTPOINT names the binary, and SITE the built site."""

import copy
import os
import subprocess

import pytest
import torch
from sklearn.datasets import load_breast_cancer
from torch import nn

os.environ["MPLBACKEND"] = "agg"
torch.set_num_threads(1)
for_release = pytest.mark.skipif(os.environ.get("RELEASE") != "true", reason="RELEASE=true runs it")


def fitted(model, x, y, steps=60):
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=0.003)
    for _ in range(steps):
        optimizer.zero_grad()
        outputs = model(x)
        logits = nn.functional.pad(outputs, (1, 0)) if outputs.shape[1] == 1 else outputs
        nn.functional.cross_entropy(logits, y).backward()
        optimizer.step()
    optimizer.zero_grad()
    return model.eval()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def patients():
    """The breast cancer table in standard deviations, with an index of its own, and its labels."""
    table = load_breast_cancer(as_frame=True)
    frame = (table.data - table.data.mean()) / table.data.std()
    frame.index = [f"P{number:03}" for number in range(len(frame))]
    return frame, table.target.to_numpy()


@pytest.fixture
def x(patients):
    return torch.tensor(patients[0].to_numpy(), dtype=torch.float32)


@pytest.fixture(scope="session")
def trained_mlp(patients):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(30, 16), nn.ReLU(), nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, 2))
    return fitted(model, torch.tensor(patients[0].to_numpy()).float(), torch.tensor(patients[1]))


@pytest.fixture
def mlp(trained_mlp):
    return copy.deepcopy(trained_mlp)


@pytest.fixture(scope="session")
def exported_mlp(trained_mlp):
    """As PyTorch's own exporter writes it."""
    return torch.onnx.export(trained_mlp, (torch.zeros(1, 30),), verbose=False).model_proto.SerializeToString()


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the binary in a new folder, which is the test's own working folder too."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        done = subprocess.run([os.environ["FOOTPOINT"], *line.split()], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
