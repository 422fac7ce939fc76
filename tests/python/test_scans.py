"""NIfTI in and an overlay out, held against nibabel, SciPy and PyTorch."""

import base64
import gzip
import io
import json
import os
import re
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import footpoint
import nibabel
import numpy as np
import pandas
import pytest
import torch
from captum.attr import IntegratedGradients
from conftest import fitted
from PIL import Image
from scipy.ndimage import gaussian_filter
from simulated_scans import LESION, LESION_RADIUS, brain, cohort, fit_linear, grid, linear_model, places, save
from torch import nn

TABLE = "--data participants.tsv --files file --model model.onnx"
CONTRAST = f"explain {TABLE} --baseline contrast"


def attempt(line):
    return subprocess.run([os.environ["FOOTPOINT"], *line.split()], capture_output=True, text=True, timeout=120)


def refused(line, *fragments):
    done = attempt(line)
    assert done.returncode in (1, 2) and all(fragment in done.stderr for fragment in fragments), done.stderr


def prepare(orientation="LAS", count=12, spacing=8.0):
    shape, affine = grid(orientation, spacing)
    scans, labels = cohort(Path(), shape, affine, count)
    return scans, labels, affine, fit_linear("model.onnx", scans, labels)


def peak_in_the_world(path):
    image = nibabel.load(path)
    voxel = np.unravel_index(np.abs(image.get_fdata()).argmax(), image.shape)
    return nibabel.affines.apply_affine(image.affine, voxel)


def small_cnn():
    layers = [nn.Conv3d(1, 4, 3, padding=1), nn.BatchNorm3d(4), nn.MaxPool3d(2), nn.ReLU()]
    layers += [nn.Conv3d(4, 4, 3, padding=1), nn.ReLU(), nn.AdaptiveMaxPool3d(1), nn.Flatten(), nn.Linear(4, 2)]
    return nn.Sequential(*layers)


@pytest.mark.parametrize("orientation", ["RAS", "LAS"])
def test_a_cnns_map_finds_the_lesion_on_its_own_side(command, orientation):
    shape, affine = grid(orientation, 12.0)
    scans, labels = cohort(Path(), shape, affine, 8)
    x = torch.from_numpy(scans[:, None])
    model = fitted(small_cnn(), x, torch.from_numpy(labels))
    torch.onnx.export(model, (x[:1],), "model.onnx", dynamo=False)
    np.save("logits.npy", model(x).detach().numpy())
    command(f"{CONTRAST} --expect logits.npy --rows 0-3 --out maps/")

    table, world = pandas.read_csv("maps/scans.csv"), places(shape, affine)
    near = np.linalg.norm(world - LESION, axis=-1) < 1.5 * LESION_RADIUS
    assert list(table.id) == [f"sub-{number:02}" for number in range(4)] and list(table.predicted) == [0, 1, 0, 1]
    for row in table[table.label == 1].itertuples():
        image, source = nibabel.load(f"maps/{row.map}_attribution.nii.gz"), nibabel.load(f"scans/{row.id}.nii.gz")
        for form in ("get_qform", "get_sform"):
            np.testing.assert_equal(getattr(image, form)(coded=True), getattr(source, form)(coded=True))
        assert image.header.get_xyzt_units()[0] == "mm"
        values, peak = image.get_fdata(), peak_in_the_world(image.get_filename())
        # The network also reads noise, so the lesion's true share is what Captum finds from the other class's mean.
        whole_way = IntegratedGradients(lambda rows: model(rows).diff()[:, 0])
        true = whole_way.attribute(x[row.row][None], x[labels == 0].mean(0)[None])[0, 0].clamp(min=0).numpy()
        assert np.linalg.norm(peak - LESION) < LESION_RADIUS + 4
        assert values[near].sum() / np.abs(values).sum() >= true[near].sum() / true.sum() > 5 * near.mean()
        assert list(peak) == [row.peak_x, row.peak_y, row.peak_z]
        assert values.sum() == pytest.approx(row.score - 0.5, abs=0.01)
        baseline = torch.from_numpy(nibabel.load(f"maps/{row.map}_baseline.nii.gz").get_fdata(dtype=np.float32))
        assert model(baseline[None, None]).softmax(1)[0, 1].item() == pytest.approx(0.5, abs=1e-3)

    result = footpoint.explain(model, "participants.tsv", files="file", rows=[1])
    wanted = nibabel.load("maps/sub-01_attribution.nii.gz").get_fdata()
    assert np.linalg.norm(result.attributions[0, 0] - wanted) < 0.02 * np.linalg.norm(wanted)
    drawn = result.plot().images[1].get_array()
    line, column = (np.array(np.unravel_index(drawn.argmax(), drawn.shape)) + 0.5) / drawn.shape
    assert [column - 0.5, 0.5 - line] == pytest.approx(
        peak_in_the_world("maps/sub-01_attribution.nii.gz")[:2] / [168, 192]
    )
    result.save("one.nii.gz")
    np.testing.assert_array_equal(nibabel.load("one.nii.gz").get_fdata(), result.attributions[0, 0])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_voxels_are_those_that_nibabel_gives(command, kind, order):
    values = np.random.default_rng(0).normal(30, 100, (5, 6, 7, 1))
    image = nibabel.Nifti1Image(values, np.diag([2, 3, 4, 1]), nibabel.Nifti1Header(endianness=order))
    image.set_data_dtype(order + kind)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"before the voxels"))
    for name in ("scan.nii", "scan.nii.gz"):
        nibabel.save(image, name)
        saved = nibabel.load(name)
        assert saved.header.endianness == order and (saved.dataobj.slope != 1) == (kind[0] != "f")
        command(f"data {name} --out read.npz")
        np.testing.assert_array_equal(np.load("read.npz")["x"][0, 0], saved.get_fdata()[..., 0].astype(np.float32))


@pytest.mark.parametrize(("qform", "sform"), [(1, 0), (0, 4), (1, 2), (0, 0)])
@pytest.mark.parametrize("handedness", [1, -1])
def test_the_affine_is_the_one_that_nibabel_chooses(command, qform, sform, handedness):
    turn = nibabel.eulerangles.euler2mat(0.3, -0.2, 2.5) @ np.diag([2 * handedness, 3, 4])
    image = nibabel.Nifti1Image(np.random.default_rng(0).random((5, 6, 7), np.float32), None)
    image.header.set_qform(nibabel.affines.from_matvec(turn, [10, -20, 30]), qform)
    image.header.set_sform(nibabel.affines.from_matvec(-turn, [1, 2, 3]), sform)
    image.header["descrip"] = b"Jane Doe"
    nibabel.save(image, "scan.nii")
    linear_model("model.onnx", np.ones((5, 6, 7)), -100)
    line = "explain --data scan.nii --model model.onnx --baseline zero"
    log = attempt(f"{line} --out map.nii.gz").stderr
    command(f"{line} --out result.npz")
    source, written = nibabel.load("scan.nii"), nibabel.load("map.nii.gz")
    np.testing.assert_allclose(np.load("result.npz")["affine"], source.affine, atol=1e-5)
    np.testing.assert_array_equal(written.affine, source.affine)
    assert b"Jane" not in gzip.decompress(Path("map.nii.gz").read_bytes())
    assert ("disagree on left and right" in log) == bool(qform and sform)
    assert ("Left and right are unknown" in log) == (not qform and not sform)
    assert not (qform or sform) or f"oriented {''.join(nibabel.aff2axcodes(source.affine))}" in log


@pytest.mark.parametrize(
    "flags",
    [
        "contrast",
        "contrast --toward nearest:2 --metric standardized",
        "contrast --toward 0",
        "mean --method deeplift",
        "expected:3",
        "gaussian",
        "max-distance --metric robust",
        "optimal --count 4",
    ],
)
def test_scans_that_are_read_on_demand_give_what_an_array_gives(command, flags):
    scans, labels, *_ = prepare(spacing=24.0)
    np.savez("scans.npz", x=scans[:, None], y=labels)
    command(f"explain {TABLE} --rows 1,3 --baseline {flags} --out files.npz")
    command(f"explain --data scans.npz --model model.onnx --rows 1,3 --baseline {flags} --out array.npz")
    files, array = np.load("files.npz"), np.load("array.npz")
    assert list(files["status"]) == ["ok", "ok"] and not files["features"].size
    assert len({json.loads(each["settings"].item())["data_sha256"] for each in (files, array)}) == 1
    for name in ("sample", "baseline", "attributions", "distance", "remoteness"):
        np.testing.assert_allclose(files[name], array[name], rtol=1e-5, atol=1e-7, err_msg=name)


def test_a_blur_runs_along_all_three_axes(command):
    scans, *_ = prepare(count=2)
    command(f"explain {TABLE} --rows 1 --baseline blur:1.5 --out maps/")
    blurred = nibabel.load("maps/sub-01_baseline.nii.gz").get_fdata()
    np.testing.assert_allclose(blurred, gaussian_filter(scans[1], 1.5), atol=1e-6)


def regions(affine, shape):
    """Four quarters of the brain, of which the lesion is in 3, with a table of their names."""
    world = places(shape, affine)
    atlas = brain(world) * np.array([[1, 3], [20, 40]])[(world[..., 0] > 0) * 1, (world[..., 1] > 0) * 1]
    save("atlas.nii.gz", atlas.astype(np.int16), affine)
    Path("names.tsv").write_text("name\tindex\nLeft back\t1\nLeft front\t3\n=Right back\t20\nRight front\t40\n")
    return atlas


def test_a_mask_holds_the_outside_still_and_an_atlas_sums_by_region(command):
    scans, _, affine, weights = prepare()
    atlas = regions(affine, scans.shape[1:])
    inside = (atlas > 0) & (atlas != 40)
    save("mask.nii.gz", inside.astype(np.uint8), affine)
    flags = "--mask mask.nii.gz --atlas atlas.nii.gz --atlas-names names.tsv --rows 1"
    command(f"explain {TABLE} {flags} --baseline mean --score logit --out maps/")
    wanted = inside * weights * (scans[1] - scans.mean(0))
    np.testing.assert_allclose(nibabel.load("maps/sub-01_attribution.nii.gz").get_fdata(), wanted, atol=1e-6)
    np.testing.assert_array_equal(nibabel.load("maps/sub-01_baseline.nii.gz").get_fdata()[~inside], scans[1][~inside])
    table = pandas.read_csv("maps/scans.csv")
    assert list(table.region) == ["Left back", "Left front", "'=Right back", "Right front", "(no region)"]
    sums = [wanted[atlas == label].sum() for label in (1, 3, 20)]
    np.testing.assert_allclose(table.attributions, [*sums, np.nan, np.nan], rtol=1e-4)
    assert re.search(r"share\n +Left front", command(f"{CONTRAST} {flags}"))

    Path("names.tsv").write_text(
        "# FreeSurfer's layout\n0  Unknown 0 0 0 0\n3\tLeft front 1 2\t3 0\n 1  Back 1 2 3 0\n"
    )
    done = attempt(f"{CONTRAST} {flags}")
    assert (
        re.search(r"share\n +Left front  ", done.stdout)
        and 'no name for 2 regions of the atlas: "20", "40"' in done.stderr
    )
    refused(f"{CONTRAST} --atlas scans/sub-00.nii.gz", "lies among the data")
    save("smooth.nii", scans[0], affine)
    refused(f"{CONTRAST} --atlas smooth.nii", "smooth.nii", "whole numbers")
    save("mirrored.nii", inside.astype(np.uint8), grid("RAS")[1])
    refused(f"{CONTRAST} --mask mirrored.nii", "mirrored.nii", "RAS", "LAS")
    refused(f"{CONTRAST} --fix x1", "--mask")


@pytest.mark.parametrize("orientation", ["RAS", "LAS", "PIL"])
def test_the_report_draws_the_lesion_beside_the_letter_of_its_side(command, orientation):
    scans, _, affine, _ = prepare(orientation, count=10)
    regions(affine, scans.shape[1:])
    command(f"report {TABLE} --atlas atlas.nii.gz --atlas-names names.tsv --by sex --out figures/")
    report = json.loads(Path("figures/report.json").read_text())
    assert report["importance"][0]["column"] == "Left front"
    assert [group["rows"] for group in report["subgroups"][0]["groups"]] == [6, 4]
    assert np.linalg.norm(peak_in_the_world("figures/mean-by-predicted-class-1.nii.gz") - LESION) < LESION_RADIUS
    command(f"explain {TABLE} --baseline mean --rows 1,3,5,7,9 --out maps/")
    mean = np.mean([nibabel.load(path).get_fdata() for path in Path("maps").glob("*_attribution.nii.gz")], 0)
    np.testing.assert_allclose(nibabel.load("figures/mean-by-predicted-class-1.nii.gz").get_fdata(), mean, atol=1e-7)

    figure = Path("figures/mean-by-predicted-class-1.svg").read_text()
    pictures = [
        np.asarray(Image.open(io.BytesIO(base64.b64decode(png)))) for png in re.findall('base64,(.*?)"', figure)
    ]
    # Where the lesion is in the views from behind, from the side and from above, as shares from the top left.
    x, y, z = 0.5 + LESION / [168, 192, 144]
    for picture, wanted in zip(pictures[1:6:2], [(1 - z, x), (1 - z, y), (1 - y, x)], strict=True):
        is_red = picture[..., 0] > picture[..., 2] + 80.0
        np.testing.assert_allclose((np.argwhere(is_red).mean(0) + 0.5) / is_red.shape, wanted, atol=0.04)
    letters = sorted((float(x), letter) for x, letter in re.findall(r'<text x="(\d+)"[^>]*>\s*([LRPA])\s*<', figure))
    assert "".join(letter for _, letter in letters) == "LRPALR"


def test_a_folder_and_a_table_list_the_same_scans(command):
    scans, labels, affine, _ = prepare(count=6)
    for number, (scan, label) in enumerate(zip(scans, labels, strict=True)):
        save(f"classes/{label}/{number}.nii", scan, affine)
        save(f"bids/sub-{number:02}/anat/sub-{number:02}_T1w.nii.gz", scan, affine)
    Path("bids/participants.tsv").write_text(Path("participants.tsv").read_text().replace("F\t0", "F\tn/a", 1))
    command("data classes --out folder.npz")
    np.testing.assert_array_equal(np.load("folder.npz")["x"][:, 0], scans[np.argsort(labels, stable=True)])
    assert list(np.load("folder.npz")["y"]) == sorted(labels)
    assert "The folders are subjects" in attempt("data bids").stderr

    bids = "data bids/participants.tsv --files {participant_id}/anat/{participant_id}_T1w.nii.gz"
    refused(bids, 'row 0 (line 2), column "label"', "--missing drop")
    command(f"{bids} --missing drop --out table.npz")
    np.testing.assert_array_equal(np.load("table.npz")["x"][:, 0], scans[1:])
    refused("data participants.tsv --files path", 'no column "path"')
    refused("data participants.tsv --files sex", '"F"', ".nii")
    refused("explain --data classes --baseline contrast", "--model")
    refused("explain --data classes --model model.onnx --out classes/maps/", "would take the maps for scans")
    refused(f"{CONTRAST} --out map.nii.gz", "there are 6 scans")
    refused("explain --data cancer --baseline mean --out maps/", "NIfTI scans")
    assert not Path("maps").exists() and not Path("classes/maps").exists()

    for name, grey in (("z.png", 255), ("a.png", 51)):
        Image.new("L", (3, 2), grey).save(name)
    Path("images.csv").write_text("image,kind\nz.png,white\na.png,dark\n")
    command("data images.csv --files image --label kind --out images.npz")
    images = np.load("images.npz")
    assert list(images["y"]) == ["white", "dark"] and list(images["x"][:, 0, 0, 0]) == pytest.approx([1, 0.2])


def test_the_visits_of_one_patient_get_a_map_each(command):
    prepare(count=4)
    Path("participants.tsv").write_text(re.sub(r"(?m)^sub-0\d", "../Zoë", Path("participants.tsv").read_text()))
    command(f"{CONTRAST} --out maps/")
    stems = list(pandas.read_csv("maps/scans.csv")["map"])
    assert len(set(stems)) == 4 and all(Path(f"maps/{stem}_attribution.nii.gz").exists() for stem in stems)


@pytest.mark.parametrize("odd", [0, 5])
def test_a_scan_on_another_grid_is_refused_by_name(command, odd):
    scans, _, affine, _ = prepare(count=6)
    name, shifted = f"scans/sub-0{odd}.nii.gz", affine + np.eye(4, k=3) * 0.5
    for values, own_affine, cause in [
        (scans[0, 1:], affine, "20 × 24 × 18 voxels"),
        (scans[0], grid("RAS")[1], "oriented RAS"),
        (scans[0], shifted, "0.5 mm apart"),
        (np.stack([scans[0]] * 2, -1), affine, "2 channels"),
        (np.stack([scans[0]] * 40, -1), affine, "many volumes"),
        (np.where(scans[0] > 0, scans[0], np.nan), affine, "NaN"),
    ]:
        save(name, values, own_affine)
        refused(CONTRAST, f"{name}: ", cause)
    save(name, scans[0], affine + np.eye(4, k=3) * 1e-4)
    save("new.nii", scans[0], grid("RAS")[1])
    command(CONTRAST)
    refused(f"{CONTRAST} --samples new.nii", "new.nii", "oriented RAS")
    refused(f"{CONTRAST} --toward new.nii", "new.nii", "oriented RAS")


def test_a_damaged_file_is_refused(command):
    save("whole.nii", np.random.default_rng(0).random((9, 8, 7), np.float32), np.eye(4))
    whole = Path("whole.nii").read_bytes()
    packed = gzip.compress(whole)

    def patched(at, layout, *values):
        return whole[:at] + struct.pack(layout, *values) + whole[at + struct.calcsize(layout) :]

    for content, cause in [
        (b"", "cut short"),
        (whole[:200], "cut short"),
        (whole[:-1], "declares 9 × 8 × 7 voxels in 2,016 bytes, but it holds 2,015"),
        (packed[: len(packed) // 2], "cut short"),
        (packed[:-3], "cut short"),
        (packed[:-8] + bytes(4) + packed[-4:], "damaged"),
        (gzip.compress(patched(42, "<3h", 250, 250, 250)), "declares 250 × 250 × 250"),
        (patched(42, "<3h", 30000, 30000, 30000), "past the limit"),
        (patched(42, "<h", -9), "dimensions"),
        (patched(70, "<h", 32), "Complex64"),
        (patched(108, "<f", 1e30), "start at byte"),
        (patched(280, "<4f", 0, 0, 0, 0), "affine"),
        (nibabel.Nifti2Image(np.zeros((2, 2, 2)), np.eye(4)).to_bytes(), "NIfTI-2"),
        (b"version https://git-lfs.github.com/spec/v1\n", "pointer"),
    ]:
        Path("bad.nii.gz").write_bytes(content)
        refused("data bad.nii.gz", "bad.nii.gz: ", cause)

    linear_model("model.onnx", np.ones((9, 8, 7)), -250)
    random = np.random.default_rng(1)
    for _ in range(60):
        header = np.frombuffer(whole, np.uint8).copy()
        header[random.choice([*range(40, 124), *range(252, 328)], 3)] = random.choice([0, 1, 127, 128, 255], 3)
        Path("bad.nii").write_bytes(header.tobytes())
        done = attempt("explain --data bad.nii --model model.onnx --baseline zero --steps 2 --out report.html")
        assert done.returncode in (0, 1), done.stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_shards_give_what_one_run_gives(command):
    prepare(count=6)
    for out in ("whole/", "whole.npz"):
        command(f"{CONTRAST} --out {out}")
    for shard in range(2):
        command(f"{CONTRAST} --shard {shard}/2 --out shards/")
        command(f"{CONTRAST} --shard {shard}/2 --out part-{shard}.json")
    whole, shards = contents("whole"), contents("shards")
    del whole["scans.csv.sha256"], shards["scans-0-of-2.csv.sha256"], shards["scans-1-of-2.csv.sha256"]
    first, second = (shards.pop(f"scans-{shard}-of-2.csv") for shard in range(2))
    assert first + second.split(b"\n", 1)[1] == whole.pop("scans.csv") and shards == whole
    command("merge part-0.json part-1.json --out merged.npz")
    # The settings say whether sentences were written, which only JSON has.
    np.testing.assert_equal(*(dict(np.load(name), settings=None) for name in ("merged.npz", "whole.npz")))
    command("report part-0.json part-1.json --out report.html")
    assert "Mean attribution by predicted class" in Path("report.html").read_text()
    command("report part-0.json part-1.json --data participants.tsv --by sex --out report.json")
    assert [group["rows"] for group in json.loads(Path("report.json").read_text())["subgroups"][0]["groups"]] == [4, 2]


def test_a_regression_on_scans_is_explained_in_its_own_units(command):
    scans, _, _, weights = prepare(spacing=24.0)
    linear_model("model.onnx", weights, 50)
    command(f"explain {TABLE} --ignore label --regression --baseline mean --rows 1 --out map.nii.gz")
    np.testing.assert_allclose(nibabel.load("map.nii.gz").get_fdata(), weights * (scans[1] - scans.mean(0)), atol=1e-5)


def start(line):
    one_thread = {**os.environ, "RAYON_NUM_THREADS": "1"}
    return subprocess.Popen([os.environ["FOOTPOINT"], *line.split()], stderr=subprocess.PIPE, text=True, env=one_thread)


@pytest.mark.skipif(sys.platform == "win32", reason="it pauses a process")
def test_a_killed_run_resumes_and_a_changed_scan_stops_one(command):
    # Scans of this size are explained and written one at a time.
    scans, _, affine, _ = prepare(count=16, spacing=4.0)
    line = f"explain {TABLE} --baseline mean --steps 8 --out"

    def paused_at_a_checkpoint(out):
        """A checkpoint is due each second, which a pause makes pass on a machine of any speed."""
        run = start(f"{line} {out}/")
        for name, seconds in (("sub-00_attribution.nii.gz", 1.1), ("scans.csv.partial/checkpoint.json", 0)):
            run.send_signal(signal.SIGCONT)
            while not Path(out, name).exists():
                assert run.poll() is None
                time.sleep(0.001)
            run.send_signal(signal.SIGSTOP)
            time.sleep(seconds)
        return run

    command(f"{line} whole/")
    killed = paused_at_a_checkpoint("maps")
    killed.kill()
    killed.communicate()
    Path("maps/sub-00_attribution.nii.gz").unlink()
    assert re.search("(?s)Resuming after.*The maps of 1 finished scan are gone", attempt(f"{line} maps/").stderr)
    resumed = {name: data for name, data in contents("maps").items() if not name.startswith(".")}
    assert resumed == contents("whole")

    disturbed = paused_at_a_checkpoint("other")
    save("scans/sub-15.nii.gz", scans[0], affine)
    disturbed.send_signal(signal.SIGCONT)
    assert "sub-15.nii.gz: it has changed" in disturbed.communicate()[1] and disturbed.returncode == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    "line",
    [
        f"{CONTRAST} --rows 0-3 --out maps/",
        f"explain {TABLE} --regression --baseline zero",
        f"report {TABLE} --method gradient --out report.html",
    ],
)
def test_memory_does_not_grow_with_the_cohort(command, line):
    scans, *_ = prepare(count=2, spacing=6.0)

    def megabytes(count):
        Path("participants.tsv").write_text("file\n" + "scans/sub-00.nii.gz\nscans/sub-01.nii.gz\n" * (count // 2))
        run, peak = start(line), 0
        while run.poll() is None:
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text()))])
            time.sleep(0.01)
        assert run.returncode == 0, run.communicate()[1]
        return peak / 1e3

    # The peak varies by 15 MB from run to run.
    assert megabytes(1000) - megabytes(100) < 0.5 * 900 * scans[0].nbytes / 1e6


@pytest.mark.parametrize("files", ["both", "t1,flair"])
def test_each_channel_gets_a_map_and_a_share(command, files):
    shape, affine = grid("LAS", 16.0)
    x = torch.randn(14, 2, *shape) + torch.tensor([1.0, -1] * 7).view(-1, 1, 1, 1, 1)
    inside = brain(places(shape, affine))
    weights = torch.rand(2, *shape) * torch.from_numpy(inside) * torch.tensor([3.0, 1]).view(2, 1, 1, 1) / x[0].numel()
    model = nn.Sequential(nn.Flatten(), nn.Linear(x[0].numel(), 1, bias=False)).requires_grad_(False)
    model[1].weight.copy_(weights.flatten())
    torch.onnx.export(model, (x[:1],), "model.onnx", dynamo=False)
    for number, scan in enumerate(x.numpy()):
        for name, values in {"t1": scan[0], "flair": scan[1], "both": np.moveaxis(scan, 0, -1)}.items():
            save(f"{name}-{number}.nii.gz", values, affine)
    names = {name: [f"{name}-{number}.nii.gz" for number in range(14)] for name in ("t1", "flair", "both")}
    pandas.DataFrame(names).to_csv("table.csv", index=False)
    save("mask.nii.gz", inside.astype(np.uint8), affine)

    result = footpoint.explain("model.onnx", "table.csv", files=files, rows=[0], mask="mask.nii.gz")
    baselines = torch.tensor(result.baselines)
    wanted = IntegratedGradients(lambda x: model(x).sigmoid()).attribute(x[:1], baselines, 0)[0].numpy()
    assert list(result.shares) == (["channel 0", "channel 1"] if files == "both" else ["t1", "flair"])
    np.testing.assert_allclose(np.ravel(list(result.shares.values())), wanted.sum((1, 2, 3)) / wanted.sum(), atol=1e-3)
    assert np.isnan(result.attributions[0][:, ~inside]).all() and len(result.plot()) == 2

    line = f"--data table.csv --files {files} --model model.onnx --mask mask.nii.gz"
    command(f"explain {line} --rows 0 --out maps/")
    table = pandas.read_csv("maps/scans.csv")
    ours = np.moveaxis(nibabel.load(f"maps/{table['map'][0]}_attribution.nii.gz").get_fdata(), -1, 0)
    assert np.linalg.norm(ours - wanted) <= 0.01 * np.linalg.norm(wanted) and list(table.region) == list(result.shares)
    command(f"report {line} --out paper")
    assert set(pandas.read_csv("paper/importance.csv").column) == set(result.shares)
    assert len(list(Path("paper").glob("mean-by-predicted-class-*.nii.gz"))) == 4
