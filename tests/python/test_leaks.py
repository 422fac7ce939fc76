"""A marker in every name, path, cell and id of the input reaches no file that is made to be shared."""

import base64
import gzip
import io
import json
import os
import re
import zipfile
from pathlib import Path

import footpoint
import nibabel
import numpy as np
import pandas
import pytest
import torch
from PIL import Image, PngImagePlugin
from simulated_scans import linear_model
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from torch import nn

MARK = "SECRET"


@pytest.fixture(autouse=True)
def home(command, monkeypatch):
    """A folder whose path is too long for a message to quote whole."""
    monkeypatch.setenv("FOOTPOINT_PAGE", str(Path(os.environ["SITE"], "footpoint.html")))
    path = Path(f"{MARK}-home", "with-a-rather-long-name" * 2).resolve()
    path.mkdir(parents=True)
    return path


def unpacked(data):
    """The bytes, and all that they hold as base64, zip or gzip."""
    inner = [base64.b64decode(text) for text in re.findall(rb"base64,([A-Za-z0-9+/=]+)", data)]
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        inner += map(archive.read, archive.namelist())
    if data.startswith(b"\x1f\x8b"):
        inner.append(gzip.decompress(data))
    return b"\n".join([data.replace(b"\0", b""), *map(unpacked, inner)])


def leaks(data, marker=MARK):
    return re.findall(rb"(?i).{0,60}%b.{0,30}" % marker.encode(), unpacked(data))


def saved_in(page):
    return page.html[page.html.rindex('<script type="text/plain" data-saved data-start') :].encode()


def patients():
    random = np.random.default_rng(0)
    frame = pandas.DataFrame(random.normal(size=(60, 2)), columns=["age", "dose"])
    frame["site"], frame[f"{MARK} name"] = random.choice(["north", "south"], 60), [f"{MARK} {n}" for n in range(60)]
    return frame.assign(record=[f"{MARK}-{n}" for n in range(60)], label=(frame.age > 0).astype(int))


def test_a_page_gets_only_the_columns_that_the_model_takes(home, capsys):
    frame = patients().rename(index=f"{MARK}{{}}".format)
    encoder = make_column_transformer((OneHotEncoder(), ["site"]), ("passthrough", ["age", "dose"]))
    model = make_pipeline(encoder, LogisticRegression()).fit(frame[["age", "dose", "site"]], frame.label)
    frame.to_csv(home / f"{MARK}.csv")
    pandas.DataFrame(model.predict_proba(frame), frame.index).to_csv(home / "predicted.csv")
    assert not leaks(saved_in(footpoint.playground(model, frame, expect=home / "predicted.csv")))
    assert leaks(saved_in(footpoint.playground(model, frame, ids=[f"{MARK}7"])), f"{MARK}59")
    for data in (frame, frame.set_index([frame.index, frame.record]), home / f"{MARK}.csv"):
        assert not leaks(saved_in(footpoint.playground(model, data)))
        assert not leaks(saved_in(footpoint.playground(None, data, ignore=[f"{MARK} name", "record"], epochs=3)))
    assert '60 rows of the columns "age", "dose", "site", "label"' in capsys.readouterr().out
    with_ids = saved_in(footpoint.playground(model, frame, id="record"))
    assert leaks(with_ids, f"{MARK}-59") and not leaks(with_ids, f"{MARK} ") and not leaks(with_ids, f"{MARK}59")
    with pytest.raises(footpoint.Error, match="would replace an input"):
        footpoint.playground(model, home / f"{MARK}.csv", home / f"{MARK}.csv")


def test_a_page_gets_no_source_code_and_no_other_array(home):
    class Net(nn.Module):
        def forward(self, x):
            return x.tanh() @ torch.ones(4, 1)  # SECRET

    np.savez(home / "rows.npz", x=np.random.default_rng(0).normal(size=(30, 4)), names=[MARK] * 30)
    page = saved_in(footpoint.playground(Net(), home / "rows.npz"))
    assert not leaks(page) and not leaks(page, "test_leaks")


def test_a_page_gets_only_the_pixels_of_a_folder(home):
    remarks, exif = PngImagePlugin.PngInfo(), Image.Exif()
    remarks.add_text("patient", MARK)
    exif[270] = MARK
    for number in range(12):
        folder = home / "photos" / ("dark", "light")[number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(0, 100, (6, 6, 3), "u1") + np.uint8(120 * (number % 2))
        ending, extra = ("png", {"pnginfo": remarks}) if number < 6 else ("jpg", {"exif": exif, "comment": MARK})
        Image.fromarray(pixels).save(folder / f"{MARK}-{number}.{ending}", **extra)
    for name in (".key.png", "notes.txt"):
        (home / "photos" / "dark" / name).write_text(MARK)
    model = nn.Sequential(nn.Flatten(), nn.Linear(108, 2))
    page = footpoint.playground(model, home / "photos", row=7, baseline="mean")
    assert not leaks(saved_in(page)) and "12 images, numbered" in page.contents[0]


def test_a_page_gets_only_the_voxels_of_a_scan(home):
    scan = nibabel.Nifti1Image(np.random.default_rng(0).random((6, 7, 8), "f"), np.eye(4))
    scan.header["descrip"] = MARK
    scan.to_filename(home / f"{MARK}.nii.gz")
    linear_model(home / f"{MARK}.onnx", np.ones((6, 7, 8)), 0)
    page = footpoint.playground(home / f"{MARK}.onnx", home / f"{MARK}.nii.gz", baseline="zero", regression=True)
    assert not leaks(saved_in(page))


def in_folder(folder):
    return b"\n".join(path.name.encode() + unpacked(path.read_bytes()) for path in Path(folder).iterdir())


@pytest.mark.parametrize("option", ["--baseline", "--toward"])
def test_reports_show_no_folder_and_aggregate_ones_no_file(home, command, option):
    frame = patients().drop(columns=f"{MARK} name")
    # These labels and values bring warnings that name the file.
    doses = (9 + frame.dose) * (np.arange(60) > 9)
    frame.assign(label=np.arange(60) < 5, dose=doses).to_csv(home / "PRIVATE-data.csv", index=False)
    frame.assign(label=MARK).to_csv(home / "PRIVATE-samples.csv", index=False)
    frame[:1].assign(age=-3).to_csv(home / "PRIVATE-one.csv", index=False)
    data = f"--data {home}/PRIVATE-data.csv --id record"
    command(f"train {data} --epochs 2 --out {home}/PRIVATE.safetensors")
    line = f"{data} --model {home}/PRIVATE.safetensors --samples {home}/PRIVATE-samples.csv"
    command(f"compare {line} --baselines mean,{home}/PRIVATE-one.csv --skip agreement --out compared.html")
    line += f" {option} {home}/PRIVATE-one.csv"
    command(f"explain {line} --out {home}/PRIVATE.json")
    for number, source in enumerate([line, f"{home}/PRIVATE.json"]):
        command(f"report {source} --out full-{number}")
        command(f"report {source} --aggregate --out aggregate-{number}")
        assert not leaks(in_folder(f"full-{number}"), f"{MARK}-home")
        assert '"PRIVATE-one.csv"' in Path(f"full-{number}/methods.txt").read_text()
        assert not leaks(in_folder(f"aggregate-{number}"), f"({MARK}|PRIVATE)")
        report = json.loads(Path(f"aggregate-{number}/report.json").read_text())
        assert "block_of_zeros" in [note["code"] for note in report["notes"]]
        assert report["request"]["data"]["options"]["id"] == ("record", None)[number]
    assert not leaks(Path("compared.html").read_bytes(), f"{MARK}-home")


def test_an_aggregate_report_drops_notes_without_a_code(command):
    command("explain --data cancer --rows 0-19 --epochs 3 --out stored.json")
    stored = json.loads(Path("stored.json").read_text())
    stored["notes"] = [{"is_warning": is_warning, "text": MARK} for is_warning in (False, True)]
    Path("stored.json").write_text(json.dumps(stored))
    command("report stored.json --aggregate --out paper")
    assert not leaks(in_folder("paper")) and "only the full report shows" in Path("paper/report.html").read_text()


def test_a_report_shows_no_folder_of_listed_scans(home, command):
    for number in range(6):
        nibabel.Nifti1Image(np.full((6, 7, 8), number, "f"), None).to_filename(home / f"{number}.nii")
    Path("list.csv").write_text("file\n" + "\n".join(f"{home}/{number}.nii" for number in range(6)))
    linear_model("model.onnx", np.full((6, 7, 8), 0.01), -8)
    command("report --data list.csv --files file --model model.onnx --baseline mean --out paper")
    command(f"report --data list.csv --files file --model model.onnx --baseline mean --ids {home}/1.nii --out one")
    assert not leaks(in_folder("paper") + in_folder("one"))
    with pytest.raises(footpoint.Error, match="lists files="):
        footpoint.playground("model.onnx", "list.csv", files="file")
