"""What goes in and what comes out, and that it is what the command line gives."""

import json
import os
import pickle
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import footpoint
import nbclient
import nbformat
import nibabel
import numpy as np
import pandas as pd
import pytest
import shap
import torch
from matplotlib import pyplot
from simulated_scans import save
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import nn

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


def assert_same_arrays(result, path):
    theirs = dict(np.load(path))
    for name in theirs.keys() - {"settings"}:
        np.testing.assert_array_equal(result.arrays[name], theirs[name], err_msg=name, strict=True)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--baseline contrast", {}),
        ("--baseline optimal --count 50 --seed 3", {"baseline": "optimal", "count": 50, "seed": 3}),
        ("--baseline mean --method shapley:5 --fix age", {"baseline": "mean", "method": "shapley:5", "fix": ["age"]}),
        ("--baseline contrast --toward nearest:9 --threshold 0.2", {"toward": "nearest:9", "threshold": 0.2}),
    ],
)
def test_a_frame_with_categories_gives_the_command_lines_bits(command, flags, keywords):
    command("data cohort --size 300 --out cohort.csv")
    command("train --data cohort.csv --out model.safetensors")
    command(f"explain --data cohort.csv --model model.safetensors --rows 0-29 {flags} --out theirs.npz")
    for data in (pd.read_csv("cohort.csv"), Path("cohort.csv")):
        assert_same_arrays(footpoint.explain("model.safetensors", data, rows=range(30), **keywords), "theirs.npz")


def test_a_sequential_gives_the_bits_of_its_export(command, mlp, exported_mlp, x, patients):
    Path("model.onnx").write_bytes(exported_mlp)
    patients[0].to_csv("data.csv")
    command("explain --data data.csv --model model.onnx --baseline contrast --out theirs.npz")
    result = footpoint.explain(mlp, patients[0])
    assert_same_arrays(result, "theirs.npz")
    np.testing.assert_array_equal(footpoint.explain(mlp, x).attributions, result.attributions)

    command("explain --data data.csv --model model.onnx --baseline contrast --out theirs.csv")
    result.save("ours.csv")
    ours, theirs = (pd.read_csv(f"{name}.csv").drop(columns="note") for name in ("ours", "theirs"))
    pd.testing.assert_frame_equal(ours, theirs)


def test_every_flag_is_a_keyword(command, mlp, x):
    for call in (footpoint.explain, footpoint.compare, footpoint.report):
        flags = set(re.findall(r"^ +--([a-z-]+)", command(f"{call.__name__} --help"), re.MULTILINE))
        documented = set(re.findall(r"^ *(\w+): ", call.__doc__, re.MULTILINE))
        assert len(flags) > 40
        left = {flag.replace("-", "_") for flag in flags} - documented
        assert left <= {"out", "aggregate", "data", "model", "samples", "device"}
    with pytest.raises(TypeError, match="Did you mean 'baseline'"):
        footpoint.explain(mlp, x, baselin="zero")
    with pytest.raises(footpoint.Error, match='"-1" is no valid value for steps: it needs a whole number'):
        footpoint.explain(mlp, x, steps=-1)
    with pytest.raises(footpoint.Error, match="rows: it needs at least one"):
        footpoint.explain(mlp, x, rows=[])


def test_a_frame_keeps_its_names_and_its_order(mlp, patients):
    frame, labels = patients
    wanted = footpoint.explain(mlp, frame, label=labels, classes=["malignant", "benign"]).to_frame()
    assert wanted.index.equals(frame.index) and wanted.columns.equals(frame.columns)
    samples = frame.iloc[[9, 2, 400], ::-1]
    result = footpoint.explain(mlp, frame, samples)
    pd.testing.assert_frame_equal(result.to_frame(), wanted.loc[samples.index, samples.columns])
    np.testing.assert_array_equal(result.attributions, result.to_frame())
    np.testing.assert_array_equal(result.samples, samples.to_numpy(np.float32))
    pd.testing.assert_frame_equal(result[1:].to_frame(), result.to_frame()[1:])
    for choice in ({"rows": frame.index == "P009"}, {"ids": ["P009"]}, {"samples": frame.iloc[9]}):
        pd.testing.assert_frame_equal(footpoint.explain(mlp, frame, **choice).to_frame(), wanted[9:10])
    with pytest.raises(footpoint.Error, match="index in another order"):
        footpoint.explain(mlp, frame, label=pd.Series(labels, frame.index)[::-1])
    numbered = pd.DataFrame(frame.to_numpy())
    assert footpoint.explain(mlp, numbered, numbered[5:7]).to_frame().loc[6, 3] == wanted.iloc[6, 3]


def test_a_frame_keeps_its_categories():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": random.normal(size=200), "site": pd.Categorical(random.choice([3, 5, 8], 200))})
    frame["smokes"], frame["arm"] = random.random(200) < 0.5, random.choice(["a", "b"], 200)
    result = footpoint.explain(None, frame, label=(frame.dose + 3 * (frame.site == 5) > 1).rename("ill"))
    assert result.columns == list(frame.columns) and result.attributions.shape == frame.shape
    assert result.features == ["dose", "site=3", "site=5", "site=8", "smokes", "arm=a", "arm=b"]
    assert list(result.to_frame().abs().mean().nlargest(2).index) == ["site", "dose"]
    assert list(result.to_shap().display_data[:, 3]) == list(frame.arm)
    with pytest.raises(footpoint.Error, match='row 0, column "arm": .* is not a number'):
        footpoint.explain(nn.Linear(4, 2), frame)


@pytest.mark.parametrize("shape", [(), (5,), (1, 6), (4, 5, 3), (2, 3, 4, 5)])
def test_rows_of_any_shape(shape):
    x, weights = torch.randn(30, *shape), torch.randn(shape)

    def model(x):
        return (x.reshape(len(x), *shape) * weights).reshape(len(x), -1).sum(1)

    explainer = footpoint.Explainer(model, x, baseline=0, score="logit", target=1)
    for samples in (None, x[:1], x[3], x[:4].numpy().astype(float)) if shape else (None, x[:4]):
        result = explainer.explain(samples)
        wanted = torch.as_tensor(x if samples is None else samples) * weights
        np.testing.assert_allclose(result.attributions, wanted, atol=1e-5)
        assert result.attributions.shape == wanted.shape
    assert result[2].attributions.shape == shape
    assert result.plot() is not None


def test_mean_and_std_keep_the_datas_units(mlp, x):
    mean, std = torch.linspace(-5, 5, 30), torch.linspace(1, 9, 30)
    raw = x * std + mean
    wanted = footpoint.explain(lambda raw: mlp((raw - mean) / std), raw, raw[:8], steps=30)
    for kernels in (False, True):
        result = footpoint.explain(mlp, raw, raw[:8], steps=30, mean=mean, std=std, kernels=kernels)
        np.testing.assert_allclose(result.attributions, wanted.attributions, atol=1e-4)
        np.testing.assert_allclose(result.baselines, wanted.baselines, atol=1e-2)


class Linear:
    def __init__(self, weights):
        self.weights, self.rows_seen = weights, 0

    def logits(self, x):
        self.rows_seen += len(x)
        return x @ self.weights

    def gradient(self, x, weights):
        return weights @ self.weights.T


def test_an_object_over_numpy_arrays_has_the_closed_form(x):
    x, weights = x.numpy(), np.random.default_rng(0).normal(size=(30, 3))
    result = footpoint.explain(Linear(weights), x, baseline=x[1], score="logit", rows=range(2, 20))
    slopes = weights.T[result.target] - weights.T[result.diagnostics["against"]]
    np.testing.assert_allclose(result.attributions, (x[2:20] - x[1]) * slopes, atol=1e-4)

    wrong = Linear(weights)
    wrong.gradient = lambda x, seed: 2 * seed @ weights.T
    with pytest.raises(footpoint.Error, match="misses the change in the output by 50%"):
        footpoint.explain(wrong, x)


def test_an_explainer_keeps_its_search_until_the_model_changes(x):
    x, model = x.numpy(), Linear(np.random.default_rng(0).normal(size=(30, 2)))
    explainer = footpoint.Explainer(model, x, baseline="nearest", steps=4)
    explainer.explain(x[:2])
    first, model.rows_seen = model.rows_seen, 0
    second = explainer.explain(x[2:4])
    assert model.rows_seen < len(x) < first / 10
    for _ in range(2):
        afresh = footpoint.explain(model, x, x[2:4], baseline="nearest", steps=4)
        np.testing.assert_array_equal(second.attributions, afresh.attributions)
        model.weights = model.weights[::-1]
        second = explainer.explain(x[2:4])


def test_an_explainer_sees_that_a_unit_was_cut_out_which_few_rows_use():
    x, model = torch.linspace(-1, 1, 200)[:, None], nn.Sequential(nn.Linear(1, 2), nn.ReLU(), nn.Linear(2, 1))
    weights = {"0.weight": [[1.0], [1]], "0.bias": [2.0, -0.9], "2.weight": [[1.0, 50]], "2.bias": [-2.0]}
    model.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    explainer = footpoint.Explainer(model, x, baseline=0, score="logit")
    assert explainer.explain(x[-1]).attributions == pytest.approx(6)
    model[2].weight.data[0, 1] = 0
    assert explainer.explain(x[-1]).attributions == pytest.approx(1)


@pytest.mark.parametrize("last", [LogisticRegression(), MLPClassifier((8,), max_iter=60, random_state=0)], ids=str)
def test_a_scikit_learn_pipeline(patients, last):
    frame, labels = 10 + 3 * patients[0], np.array(["malignant", "benign"])[patients[1]]
    pipeline = make_pipeline(StandardScaler(), last).fit(frame, labels)
    result = footpoint.explain(pipeline, frame.iloc[:, ::-1], frame[:9], label=labels)
    assert result.classes == ["benign", "malignant"] and result.columns == list(frame.columns)
    assert any("agree with predict_proba on 9 rows" in note for note in result.notes)
    np.testing.assert_allclose(
        pipeline.predict_proba(pd.DataFrame(result.baselines, columns=frame.columns)), 0.5, atol=1e-3
    )
    own = pipeline.predict_proba(frame[:9]).max(1)
    np.testing.assert_allclose(result.attributions.sum(1), own - 0.5, atol=2e-3)


def raw_table():
    """With gaps, texts, flags, coded categories and a column that no model takes."""
    random, rows = np.random.default_rng(0), 200
    frame = pd.DataFrame({"age": random.integers(20, 90, rows), "body mass": random.normal(25, 4, rows)})
    frame["site"], frame["ward"] = random.choice(["north", "south", "east"], rows), random.choice([3, 5, 8], rows)
    frame["smokes"], frame["note"] = random.random(rows) < 0.4, [f"seen {day}" for day in range(rows)]
    risk = frame.age / 20 + frame["body mass"] / 4 + 2 * (frame.site == "east") + frame.smokes + (frame.ward == 5)
    frame.loc[3, "body mass"], frame.loc[4, "site"] = np.nan, np.nan
    return frame.set_axis(range(1000, 1000 + rows)), (risk + random.normal(size=rows)).to_numpy()


def raw_pipeline(last):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    texts = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="first"))
    parts = (numbers, ["age", "body mass"]), (texts, ["site"]), (OneHotEncoder(), ["ward"]), ("passthrough", ["smokes"])
    return make_pipeline(make_column_transformer(*parts), last)


@pytest.mark.parametrize("last", [LogisticRegression(), Ridge()], ids=str)
def test_a_pipeline_on_a_raw_frame_has_the_closed_form(last):
    (frame, risk), is_regression = raw_table(), isinstance(last, Ridge)
    pipeline = raw_pipeline(last).fit(frame, risk if is_regression else risk > np.median(risk))
    settings = {} if is_regression else {"score": "logit", "target": 1}
    result = footpoint.explain(pipeline, frame, frame[:9], baseline=frame[20:21], **settings)
    assert any("agree with predict" in note for note in result.notes)
    terms = np.ravel(last.coef_) * (pipeline[0].transform(frame[:9]) - pipeline[0].transform(frame[20:21]))
    sums = np.add.reduceat(np.asarray(terms, float), [0, 1, 2, 4, 7], 1)
    wanted = pd.DataFrame(sums, frame.index[:9], frame.columns[:5])
    pd.testing.assert_frame_equal(result.to_frame(), wanted, check_dtype=False, atol=1e-4)
    assert "body mass" in result.warnings[3][-1] and "site" in result.warnings[4][-1]
    assert any(label.get_text() == f"site = {frame.site[1000]}" for label in result.plot(0).get_yticklabels())


def test_a_scikit_learn_regressor(tmp_path):
    x = np.random.default_rng(0).normal(size=(100, 4))
    model = MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs", random_state=0).fit(x, 60 + 9 * x[:, 0] - x[:, 1])
    result = footpoint.explain(model, x, threshold=60)
    np.testing.assert_allclose(result.attributions.sum(1), model.predict(x) - 60, atol=0.05)
    result.save(tmp_path / "result.npz")
    from_mean = footpoint.explain(model, x, threshold=60, baseline="mean").attributions
    np.testing.assert_allclose(footpoint.load(tmp_path / "result.npz").to_shap().values, from_mean, atol=1e-4)
    np.testing.assert_array_equal(result[3].to_shap().values[0], result.attributions[3])


def test_scans_keep_their_shape_and_their_grid(command):
    scans, affine = np.random.default_rng(0).random((4, 8, 10, 6), np.float32), np.diag([-2.0, 3, 5, 1])
    regions = np.broadcast_to(np.uint8([1] * 4 + [2] * 4)[:, None, None], scans.shape[1:])
    for name, values in [*((f"scans/{row}", scan) for row, scan in enumerate(scans)), ("atlas", regions)]:
        save(f"{name}.nii.gz", values, affine[:, [0, 2, 1, 3]])
    model = nn.Sequential(nn.Flatten(), nn.Linear(480, 1))
    wanted = scans[:, None] * model[1].weight.detach().numpy().reshape(8, 10, 6)
    settings = {"baseline": 0, "score": "logit", "target": 1, "kernels": False, "returns": "logits"}
    result = footpoint.explain(model, "scans", **settings)
    np.testing.assert_allclose(result.attributions, wanted, atol=1e-6, strict=True)
    assert result[2].attributions.shape == (1, 8, 10, 6)
    assert [(ax.images[1].get_array().shape, ax.get_aspect()) for ax in result.plot()] == [((6, 8), 1.5)] * 4
    with pytest.raises(footpoint.Error, match="atlas="):
        result.to_frame()

    result.save("maps/")
    saved = nibabel.load("maps/2_attribution.nii.gz")
    np.testing.assert_array_equal(saved.get_fdata(), result.attributions[2, 0])
    np.testing.assert_array_equal(saved.affine, result.arrays["affine"])
    assert len(pd.read_csv("maps/scans.csv")) == 4
    result.save("result.npz")
    assert footpoint.load("result.npz").plot(1).images

    result = footpoint.explain(model, "scans", atlas="atlas.nii.gz", **settings)
    np.testing.assert_allclose(result.to_frame(), wanted.reshape(4, 2, -1).sum(2), atol=1e-5)
    assert result.attributions.shape == result.to_shap().values.shape == wanted.shape


def test_trees_are_refused_by_name(patients):
    with pytest.raises(footpoint.Error, match="(?i)tree"):
        footpoint.explain(RandomForestClassifier(2).fit(*patients), patients[0])


@pytest.mark.parametrize("score", ["probability", "logit"])
def test_shap_gets_values_that_add_up_toward_one_class(mlp, x, patients, score):
    explanation = footpoint.explain(mlp, patients[0], score=score, fix="mean area").to_shap()
    logits = mlp(x).detach()
    wanted = logits.softmax(1)[:, 1] if score == "probability" else logits[:, 1] - logits[:, 0]
    np.testing.assert_allclose(explanation.base_values + explanation.values.sum(1), wanted, atol=1e-3)
    assert explanation.feature_names == list(patients[0].columns.drop("mean area"))
    if score == "logit":
        for draw, part in [("beeswarm", explanation), ("bar", explanation), ("waterfall", explanation[0])]:
            getattr(shap.plots, draw)(part, show=False)
        shap.plots.scatter(explanation[:, "worst radius"], show=False)


def test_a_plot_shows_the_largest_attributions(mlp, patients):
    result = footpoint.explain(mlp, patients[0], rows=range(30))
    from_mean = footpoint.explain(mlp, patients[0], rows=range(30), baseline="mean").to_frame()
    for row, lengths in [(None, from_mean.abs().mean()), (4, result.to_frame().iloc[4])]:
        ax, largest = result.plot(row, top=5), lengths.abs().nlargest(5).index
        widths = [bar.get_width() for bar in ax.patches]
        widths, opposing = widths[:6], widths[6:]
        wanted = [] if row is None else np.sort(result.opposing[row])[:5]
        np.testing.assert_allclose(opposing, wanted, rtol=1e-5)
        np.testing.assert_allclose(widths, [*lengths[largest], lengths.drop(largest).sum()], rtol=1e-5)
        assert [label.get_text().split(" = ")[0] for label in ax.get_yticklabels()[:5]] == list(largest)


@pytest.mark.parametrize("place", [0, 1])
def test_the_first_releases_pickles_open(place):
    """One is of a fresh result, and one of a result from an .npz file."""
    result, frame = pickle.loads((Path(__file__).parents[1] / "fixtures/format-1/results.pickle").read_bytes())[place]
    np.testing.assert_array_equal(result.to_frame(), frame)
    if place == 0:
        np.testing.assert_array_equal(result[1].to_frame(), frame[1:])
    assert result.kind == "table" and result.plot() and result.plot(0) and result.to_shap().shape == (2, 2)


def test_results_are_saved_loaded_and_shown(command, mlp, patients):
    result = footpoint.explain(mlp, patients[0], ids=["P007", "P100"])
    for name in ("result.json", "result.npz"):
        result.save(name)
        pd.testing.assert_frame_equal(footpoint.load(name).to_frame(), result.to_frame())
        np.testing.assert_array_equal(footpoint.load(name).to_shap().values, result.to_shap().values)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).to_frame(), result.to_frame())
    result.save("result.html")
    result.save("shared.html", aggregate=True)
    assert "P007" in Path("result.html").read_text() and "P007" not in Path("shared.html").read_text()
    assert "P007" in repr(result) and "P007" in result._repr_html_() and result.readings[0]["summary"] in repr(result)
    with pytest.raises(footpoint.Error, match="result.txt.* must end in .json or"):
        result.save("result.txt")
    with pytest.raises(OSError, match="absent.json"):
        footpoint.load("absent.json")

    command("explain --data cancer --baseline contrast --rows 7 --out theirs.json")
    stored = json.loads(Path("theirs.json").read_text())["explanations"][0]
    np.testing.assert_array_equal(footpoint.load("theirs.json").attributions[0], np.float32(stored["attributions"]))


def test_doubts_are_warnings_that_name_keywords(mlp, patients):
    frame = patients[0].copy()
    frame.iloc[3, 0] = 999
    with pytest.warns(footpoint.Doubt) as caught:
        result = footpoint.explain(mlp, frame, rows=range(30))
    (wild,) = (own for own in caught if own.message.code == "wild_cells")
    assert 'metric="robust"' in str(wild.message) and wild.filename == __file__
    assert "--" not in repr(result) + "".join(result.notes)


def test_compare(command, mlp, exported_mlp, x):
    Path("model.onnx").write_bytes(exported_mlp)
    np.save("x.npy", x)
    command("compare --data x.npy --model model.onnx --baselines contrast,zero --rows 0-9 --out theirs.json")
    theirs, settings = footpoint.load("theirs.json").to_frame(), {"baselines": ["contrast", "zero"], "rows": range(10)}
    pd.testing.assert_frame_equal(footpoint.compare(mlp, x, **settings).to_frame(), theirs)
    in_pytorch = footpoint.compare(mlp, x, **settings, kernels=False, other_models=[mlp])
    pd.testing.assert_series_equal(in_pytorch.to_frame()["deletion"], theirs["deletion"], atol=0.01)
    np.testing.assert_allclose(in_pytorch.to_frame()["agreement"], 1)
    assert "randomized" in theirs and "randomized" not in in_pytorch.to_frame()


def test_importing_needs_only_numpy(tmp_path):
    script = """
import sys
before = set(sys.modules)
import footpoint
assert footpoint.explain(None, "cancer", rows=7).attributions.shape == (1, 30)
print(sorted({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "['footpoint', 'numpy']\n"


def test_the_wheel_installs_the_command_and_its_types(command):
    package, line = Path(footpoint.__file__).parent, "explain --data cancer --baseline contrast --rows 7"
    folders = [package.parent / "bin", Path(sysconfig.get_path("scripts"))]
    installed = next(folder / "footpoint" for folder in folders if (folder / "footpoint").exists())
    assert subprocess.run([installed, *line.split()], capture_output=True, text=True).stdout == command(line)
    assert subprocess.run([installed, "explain", "--data", "absent.csv"], capture_output=True).returncode == 1
    assert command("--version").split() == ["footpoint", footpoint.__version__]
    assert (package / "py.typed").exists() and list(package.glob("_core.abi3.*"))


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.setenv("FOOTPOINT_PAGE", str(Path(os.environ["SITE"], "footpoint.html")))
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) >= 3
    assert sum("<iframe" in data.get("text/html", "") for data in shown) == 3
