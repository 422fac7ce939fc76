"""No output replaces an input or a file of the user's, and reading stays within its memory."""

import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import footpoint
import nibabel
import numpy as np
import pytest
import torch
from PIL import Image
from simulated_scans import cohort, fit_linear, grid

SCANS = "explain --data participants.tsv --files file --model model.onnx --baseline mean"
only_linux = pytest.mark.skipif(sys.platform != "linux", reason="it sets limits with ulimit")


def attempt(line, before="true"):
    words = ["sh", "-c", f'{before}; exec "$0" {line}', os.environ["FOOTPOINT"]]
    return subprocess.run(words, capture_output=True, text=True, timeout=120)


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def stops_unharmed(line, cause, before="true"):
    earlier, done = everything(), attempt(line, before)
    assert done.returncode in (1, 2) and cause in done.stderr, done.stderr
    assert everything() == earlier
    return done.stderr


@pytest.fixture
def scan(command):
    """The path of one scan of a small cohort."""
    fit_linear("model.onnx", *cohort(Path(), *grid("LAS", 24.0), 6))
    return Path(Path("participants.tsv").read_text().splitlines()[1].split("\t")[-1])


def test_no_spelling_of_a_scans_path_replaces_it(scan):
    Path("alias").symlink_to(scan.parent.resolve())
    for out in (scan, scan.resolve(), f"alias/{scan.name}", f"{scan.parent}/../{scan.parent.name}/{scan.name}"):
        stops_unharmed(f"{SCANS} --rows 3 --out {out}", "would replace an input")
    result = footpoint.explain("model.onnx", "participants.tsv", files="file", baseline="mean", rows=3)
    with pytest.raises(footpoint.Error, match="would replace an input"):
        result.save(scan)
    result.save("stored.json")
    with pytest.raises(footpoint.Error, match="would replace an input"):
        footpoint.load("stored.json").save(scan)


def test_a_report_spares_the_data_of_its_results(command):
    command("data cancer --out own.csv")
    command("explain --data own.csv --rows 0-9 --epochs 2 --out stored.json")
    stops_unharmed("report stored.json --out own.csv", "would replace an input")
    with pytest.raises(footpoint.Error, match="would replace an input"):
        footpoint.report(footpoint.load("stored.json")).save("own.csv")


def test_a_models_side_file_is_an_input(command, mlp, x):
    import onnx

    model = torch.onnx.export(mlp, (x[:1],), verbose=False).model_proto
    onnx.save(model, "m.onnx", save_as_external_data=True, location="weights.npz", size_threshold=0)
    stops_unharmed("explain --data cancer --model m.onnx --out weights.npz", "would replace an input")


def test_maps_replace_only_unchanged_maps(scan, command):
    command(f"{SCANS} --out maps/")
    Path("maps/notes_baseline.nii.gz").write_bytes(scan.read_bytes())
    command(f"{SCANS} --out maps/")
    edited = nibabel.load("maps/sub-04_attribution.nii.gz")
    nibabel.Nifti1Image(2 * edited.get_fdata(), edited.affine, edited.header).to_filename(edited.get_filename())
    stops_unharmed(f"{SCANS} --out maps/", "sub-04_attribution.nii.gz")
    Path("maps/scans.csv").write_text(Path("maps/scans.csv").read_text() + "a remark\n")
    stops_unharmed(f"{SCANS} --rows 0 --out maps/", "scans.csv")


REPORT = "report --data cancer --rows 0-39 --epochs 5 --out paper"


@pytest.mark.parametrize("name", ["methods.txt", "importance.csv", "report.html", "contents.txt", "row-0.svg"])
def test_a_report_stops_before_any_work_at_a_file_of_the_users(command, name):
    Path("paper").mkdir()
    Path("paper", name).write_text("mine")
    assert "Trained" not in stops_unharmed(REPORT, name)


def test_a_report_replaces_only_what_is_unchanged(command):
    command(REPORT)
    for name in ("figure-1.svg", "importance-edited.svg", "table.csv"):
        Path("paper", name).write_text("mine")
    command(f"{REPORT} --aggregate")
    assert Path("paper/importance-edited.svg").read_text() == "mine" and not list(Path("paper").glob("row-*"))
    for name, added in (("contents.txt", "table.csv: A table.\n"), ("importance.svg", "<!-- edited -->")):
        path = Path("paper", name)
        own = path.read_text()
        path.write_text(own + added)
        stops_unharmed(REPORT, name)
        path.write_text(own)
    Path("paper/report.html").write_text("mine")
    with pytest.raises(OSError, match="report.html"):
        footpoint.report(None, "cancer", rows=range(9), epochs=5).save("paper")


def test_a_reproduction_spares_the_users_files(command):
    Path("paper").mkdir()
    Path("paper/results.json").write_text("mine")
    stops_unharmed("reproduce --quick --only custom --out paper", "results.json")


@only_linux
def test_a_full_disk_leaves_the_earlier_report_whole(command):
    command(REPORT)
    stops_unharmed(f"{REPORT} --seed 1", "too large", before="trap '' XFSZ; ulimit -f 20")


@only_linux
def test_a_large_scan_is_read_within_a_gigabyte_and_a_lack_of_memory_is_named(command):
    nibabel.Nifti1Image(np.ones((256, 256, 256), "f4"), np.eye(4)).to_filename("s.nii.gz")
    assert "256" in attempt("data s.nii.gz", "ulimit -v 1000000").stdout
    Path("many").mkdir()
    for number in range(20):
        os.link("s.nii.gz", f"many/{number}.nii.gz")
    assert "not enough memory" in attempt("data many", "ulimit -v 1000000").stderr


@only_linux
def test_too_many_pixels_are_refused_from_the_header(command):
    for ending in ("png", "tiff"):
        Image.new("L", (7, 9)).save(f"large.{ending}")
    png, tiff = Path("large.png").read_bytes(), Path("large.tiff").read_bytes()
    header = b"IHDR" + struct.pack(">II", 15_000, 15_000) + png[24:29]
    Path("large.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    for tag, side in ((256, 7), (257, 9), (278, 9)):
        tiff = tiff.replace(struct.pack("<HHII", tag, 4, 1, side), struct.pack("<HHII", tag, 4, 1, 20_000))
    Path("large.tiff").write_bytes(tiff)
    for ending in ("png", "tiff"):
        stops_unharmed(f"data large.{ending} --resize 32", "pixels in the image are past", "ulimit -v 1000000")
