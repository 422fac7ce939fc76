"""Runs the commands and the code of the README and the manual, each page from top to bottom in a new folder."""

import json
import os
import re
import subprocess
from pathlib import Path

import footpoint
import gallery
import nibabel
import numpy as np
import onnx
import pandas as pd
import pytest
import simulated_scans as scans
import skl2onnx
import torch
from conftest import fitted, for_release
from matplotlib import pyplot
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import nn

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These build or install the project, or need a cluster.
NOT_HERE = re.compile(r"(SBATCH_\w+=\w+ )?scripts/|cargo |pip install ")


def people():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.normal(size=90), "bmi": random.normal(size=90), "sex": np.arange(90) % 2})
    return table, (table.age + table.bmi + table.sex > 0.5).to_numpy(int)


def linear(path, names, weights, bias):
    scans.linear_model(path, np.array(weights), bias)
    model = onnx.load(path)
    del model.graph.input[0].type.tensor_type.shape.dim[1]
    onnx.helper.set_model_props(model, {"feature_names": json.dumps(names)})
    onnx.save(model, path)


def for_results():
    table, label = people()
    for number, name in enumerate(["model", "fold-1", "fold-2", "fold-3"]):
        linear(f"{name}.onnx", list(table), [2, 3 + number / 10, 2], -1)
    patients = [f"P{number:04}" for number in table.index]
    table.assign(patient=patients, fold=table.index % 3, label=label).to_csv("table.csv", index=False)
    shell("footpoint explain --data table.csv --model model.onnx --out result.json")


def for_models():
    table, label = people()
    linear("age.onnx", ["bmi", "sex"], [10, 2], 59)
    table.assign(age=59 + 10 * table.bmi + table.age).to_csv("people.csv", index=False)
    table["sex"] = table.sex.map({0: "f", 1: "m"})
    columns = make_column_transformer((StandardScaler(), ["age", "bmi"]), (OneHotEncoder(), ["sex"]))
    pipeline = make_pipeline(columns, LogisticRegression()).fit(table, label)
    return {"onnx": onnx, "skl2onnx": skl2onnx, "table": table, "pipeline": pipeline}


def for_python():
    table, y = people()
    x = torch.tensor(table.to_numpy()).float()
    models = [fitted(nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2)), x, torch.tensor(y)) for _ in range(4)]
    labelled = table.assign(died=np.array(["no", "yes"])[y])
    return {
        **dict(zip(["model", "model_1", "model_2", "model_3"], models, strict=True)),
        **{"footpoint": footpoint, "torch": torch, "x": x, "y": y, "table": table, "data": table},
        **{"train": labelled[:80], "test": labelled[80:], "folds": table.index % 3, "sites": table.index // 45},
        "result": footpoint.explain(models[0], x),
        "validated": cross_validate(LogisticRegression(), table, y, return_estimator=True, return_indices=True),
    }


def for_scans():
    shape, affine = scans.grid("LAS")
    volumes, labels = scans.cohort(Path(), shape, affine, 12)
    Path("participants.tsv").write_text(Path("participants.tsv").read_text().replace("label", "group"))
    world = scans.places(shape, affine)
    scans.save("brain.nii.gz", scans.brain(world).astype(np.uint8), affine)
    scans.save("atlas.nii.gz", (1 + (world[..., 0] > 0)).astype(np.uint8), affine)
    Path("atlas.tsv").write_text("index\tname\n1\tLeft\n2\tRight\n")
    model = nn.Sequential(nn.Conv3d(1, 2, 3), nn.Flatten(), nn.LazyLinear(2))
    model(torch.zeros(1, 1, *shape))
    model = fitted(model, torch.tensor(volumes)[:, None], torch.tensor(labels), 30)
    return {"torch": torch, "nibabel": nibabel, "model": model}


def for_shapes():
    table, images = people()[0], torch.rand(90, 1, 8, 8) - torch.rand(90, 1, 1, 1)
    transformer = make_column_transformer((StandardScaler(), ["age", "bmi"]), (OneHotEncoder(), ["sex"])).fit(table)
    region = torch.arange(64).view(8, 8) < 12
    return {
        "torch": torch,
        **{"footpoint": footpoint, "table": table, "images": images, "x": torch.tensor(table.to_numpy()).float()},
        **{"transformer": transformer, "region": region, "segmenter": nn.Conv2d(1, 2, 3, padding=1)},
        "fusion": lambda image, row: image.mean((1, 2, 3)) + row[:, 0],
        "network": lambda row: row[:, 0] + row[:, 2],
        "chest": lambda image: 9 * image[:, 0, :2].mean(2),
        "survival": lambda row: row,
    }


def for_text():
    model = nn.Sequential(nn.Embedding(99, 4), nn.Flatten(), nn.Linear(20, 2))
    return {"footpoint": footpoint, "model": model, "tokenizer": lambda text: [len(word) for word in text.split()]}


# What a page takes for granted that its reader has.
GIVEN = {
    "gallery.md": gallery.given,
    "text.md": for_text,
    "shapes.md": for_shapes,
    "results.md": for_results,
    "models.md": for_models,
    "python.md": for_python,
    "scans.md": for_scans,
}


def shell(script):
    start = 'footpoint() { "$FOOTPOINT" "$@"; }; exec 2>&1\n'
    done = subprocess.run(["bash", "-ec", start + script], capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


def wording(line):
    """Training rounds differently on another processor, so a line is compared without its numbers and its bar."""
    return re.sub(r"-?\d[\d.,e–-]*", "#", line).rstrip("+- ").split()


def console(block):
    for command, *shown in (part.splitlines() for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]):
        if not NOT_HERE.match(command):
            output = shell(command)
            printed = [wording(line) for line in output.splitlines()]
            missing = [line for line in shown if line.strip() != "…" and wording(line) not in printed]
            assert not missing, f"{command}\n{output}"


@for_release
@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_a_pages_examples_run_and_print_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOOTPOINT_PAGE", str(Path(os.environ["SITE"], "footpoint.html")))
    names = GIVEN.get(page.name, dict)() or {}
    pictures = re.findall(r"\((gallery/\w+\.png)\)", page.read_text())
    folder = page.parent if "PICTURES" in os.environ else tmp_path
    (tmp_path / "gallery").mkdir()
    for language, block in BLOCK.findall(page.read_text()):
        {"sh": shell, "console": console, "python": lambda code: exec(code, names)}[language](block)
        if pictures:
            pyplot.savefig(folder / pictures.pop(0), dpi=90, bbox_inches="tight")
        pyplot.close("all")


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([^:)#]*)#?([^:)]*)\)", page.read_text())]
    assert len(links) > 50
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {file}#{anchor}"
