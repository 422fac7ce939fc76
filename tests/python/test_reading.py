"""What is explained is the model and the data that were given."""

import re
import struct
from pathlib import Path

import footpoint
import nibabel
import numpy as np
import pandas
import pytest
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

WEIGHTS = np.array([4, 2, 1, 0.5], "f")


def linear(x):
    return x @ torch.from_numpy(WEIGHTS)


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    frame = pandas.DataFrame(random.normal(size=(400, 4)), columns=["T", "p", "t", "v"])
    return frame, (frame @ WEIGHTS - 4 + random.logistic(size=400) > 0).astype(int)


def test_columns_that_differ_in_case_keep_their_places(table):
    frame = table[0]
    result = footpoint.explain(linear, frame, frame[:3], baseline="zero", score="logit", target=1)
    np.testing.assert_allclose(result.attributions, frame[:3] * WEIGHTS, rtol=1e-4)


def test_a_series_is_matched_by_its_index(table):
    frame = table[0]
    mean = pandas.Series([3.0, 2, 1, 0], frame.columns[::-1])
    found = footpoint.explain(linear, frame, mean=mean, baseline="mean").probabilities[:, 1]
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-(frame - mean)[frame.columns] @ WEIGHTS)), atol=1e-4)
    mask = (frame.p > 2)[::-1]
    with pytest.raises(footpoint.Error, match="another order"):
        footpoint.explain(linear, frame, rows=mask)
    with pytest.raises(footpoint.Error, match="another order"):
        footpoint.Explainer(linear, frame).explain(rows=mask)


@pytest.mark.parametrize(
    "model",
    [
        TunedThresholdClassifierCV(LogisticRegression()),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.9, pos_label=0),
        make_pipeline(StandardScaler(), FixedThresholdClassifier(LogisticRegression(), threshold=0.1)),
    ],
)
def test_a_models_own_threshold_is_the_boundary(table, model):
    own = model.fit(*table).predict(table[0])
    assert (own != model.predict_proba(table[0]).argmax(1)).any()
    np.testing.assert_array_equal(footpoint.explain(model, table[0]).predicted, own)


def test_a_frequent_code_stops_the_run_until_it_is_named(table):
    frame = table[0]
    frame.loc[340:, "p"] = -999
    with pytest.raises(footpoint.Error, match='"p" has -999 in 60 rows.*keep_codes'):
        footpoint.explain(linear, frame)
    assert len(footpoint.explain(linear, frame, missing_codes=-999, missing="drop")) == 340
    assert footpoint.explain(linear, frame, rows=399, keep_codes=True).samples[0, 1] == -999


def test_training_learns_nothing_from_ids(command, table):
    random = np.random.default_rng(0)
    visits = np.repeat(random.normal(size=(100, 20)), 5, 0) + 0.1 * random.normal(size=(500, 20))
    coins = np.repeat(random.integers(2, size=100), 5)
    frame = pandas.DataFrame(visits).add_prefix("x").assign(patient=np.arange(500) // 5, label=coins)
    frame.to_csv("visits.csv", index=False)
    printed = command("report --data visits.csv --id patient --rows 0-9 --out r.html") + Path("r.html").read_text()
    assert float(re.search(r"Holdout accuracy (\d\.\d+)", printed)[1]) < 0.85
    in_order = table[0].assign(label=table[1]).sort_values("label").assign(id=range(400))
    assert footpoint.explain(None, in_order, rows=0).columns == ["T", "p", "t", "v"]


def test_transparency_is_read_over_white_as_pillow_composes_it(command):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (5, 6, 4), "u1"))
    image.save("clear.png")
    over_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    for flag, wanted in (("", over_white), ("--ignore-transparency", image)):
        command(f"data clear.png {flag} --pixel-max 255 --out read.npz")
        np.testing.assert_allclose(np.load("read.npz")["x"][0].transpose(1, 2, 0), wanted.convert("RGB"), atol=1.001)


def test_a_scans_voxels_may_start_at_the_offset_zero(command):
    voxels = np.random.default_rng(0).random((5, 6, 37), "f")
    written = bytearray(nibabel.Nifti1Image(voxels, np.eye(4)).to_bytes())
    struct.pack_into("<f", written, 108, 0)
    Path("scan.nii").write_bytes(written)
    command("data scan.nii --out read.npz")
    np.testing.assert_array_equal(np.load("read.npz")["x"][0, 0], voxels)


@pytest.mark.parametrize("is_written_out", [False, True])
@pytest.mark.parametrize("offset", [1, 0])
def test_a_computed_attention_mask_hides_what_it_does_in_pytorch(command, offset, is_written_out):
    """With the offset 0, the first token may attend to none."""

    class Net(nn.Module):
        def forward(self, x):
            visible = ~torch.ones(128, 128, dtype=torch.bool).triu(offset)
            if not is_written_out:
                return nn.functional.scaled_dot_product_attention(x, x, x, attn_mask=visible)[:, 0, :6].sum(1)
            weights = (x @ x.mT).masked_fill(~visible, -torch.inf).softmax(-1)
            return (torch.where(weights.isnan(), 0, weights) @ x)[:, 0, :6].sum(1)

    x = torch.randn(4, 2, 128, 4)
    torch.onnx.export(Net().eval(), (x[:1],), "m.onnx", opset_version=23, verbose=False)
    found = footpoint.explain("m.onnx", x, baseline="mean", steps=2).probabilities
    np.testing.assert_allclose(found, Net()(x).softmax(1), atol=1e-4)


@pytest.mark.parametrize("squash", [nn.functional.logsigmoid, nn.LogSigmoid(), lambda z: z.sigmoid().log()])
def test_a_log_probability_is_not_taken_for_a_logit(squash):
    x = torch.randn(100, 4)
    found = footpoint.explain(lambda x: squash(linear(x)), x, baseline="mean").probabilities[:, 1]
    np.testing.assert_allclose(found, linear(x).sigmoid(), atol=1e-5)


def test_the_threshold_that_a_rare_outcome_is_given_works(table):
    model = LogisticRegression(C=0.002).fit(*table)
    with pytest.raises(footpoint.Error, match="rare outcome") as raised:
        footpoint.explain(model, table[0], rows=range(4))
    advised = re.search('threshold="(.*?)"', str(raised.value))[1]
    assert float(advised[2:]) == pytest.approx(model.predict_proba(table[0])[:, 1].mean(), rel=0.01)
    assert np.isfinite(footpoint.explain(model, table[0], rows=range(4), threshold=advised).attributions).all()


def test_a_log_probability_that_is_written_out_stops_until_it_is_named(command):
    class Net(nn.Module):
        def forward(self, x):
            return -nn.functional.softplus(-linear(x) / 2)

    x = torch.randn(100, 4)
    torch.onnx.export(Net().eval(), (x[:1],), "m.onnx", verbose=False)
    for model in (Net(), "m.onnx"):
        with pytest.raises(footpoint.Error, match='never rises above 0.*returns="log-probabilities"'):
            footpoint.explain(model, x, baseline="mean")
        result = footpoint.explain(model, x, baseline="zero", score="logit", target=1, returns="log-probabilities")
        np.testing.assert_allclose(result.attributions, x * WEIGHTS / 2, atol=2e-3)
    rare = footpoint.explain(lambda x: linear(x) - 16, x, baseline="mean")
    np.testing.assert_allclose(rare.probabilities[:, 1], (linear(x) - 16).sigmoid(), rtol=1e-4)


def test_nan_inside_a_model_is_seen_by_its_tests(command):
    class Net(nn.Module):
        def forward(self, x):
            logs = x.log()
            return linear(torch.nan_to_num(logs, 1.0) + (logs >= 0) + 2.0 * (logs != logs) + (50 * x).exp().isinf())

    x = torch.randn(50, 4)
    torch.onnx.export(Net().eval(), (x[:1],), "m.onnx", verbose=False)
    found = footpoint.explain("m.onnx", x, method="gradient", returns="logits").probabilities[:, 1]
    np.testing.assert_allclose(found, Net()(x).sigmoid(), atol=1e-5)


def test_a_row_whose_score_jumps_gets_no_attributions():
    x = torch.randn(60, 4)
    result = footpoint.explain(
        lambda x: x[:, 1] + 9 * (x[:, 0] > 1), x, baseline="zero", score="logit", check_gradient=False
    )
    np.testing.assert_array_equal(np.isnan(result.attributions).all(1), x[:, 0] > 1)
    assert "The score jumps" in result.warnings[int(x[:, 0].argmax())][-1]


class Moody(nn.Module):
    """It has a mode of its own, changes its weight with that, and calls no other module."""

    def __init__(self):
        super().__init__()
        self.weight, self.boost = nn.Parameter(torch.tensor(WEIGHTS) / 3), 2

    def train(self, mode=True):
        if mode != (self.boost == 2):
            self.weight.data *= 1 / 3 if mode else 3
        self.boost = 2 if mode else 1
        return super().train(mode)

    def forward(self, x):
        return x @ self.weight * self.boost + 5 * self.training


@pytest.mark.parametrize("reach", [lambda own: own, lambda own: own.forward, lambda own: lambda x: own.forward(x)])
def test_a_model_is_evaluated_however_it_is_reached_and_then_left_as_it_was(reach):
    model, x = Moody(), torch.randn(50, 4)
    before = model.weight.detach().clone()
    np.testing.assert_allclose(footpoint.explain(reach(model), x).probabilities[:, 1], linear(x).sigmoid(), atol=1e-5)
    assert model.training and model.boost == 2 and torch.equal(model.weight, before)


@pytest.mark.parametrize("drop_first", [False, True])
def test_ready_made_one_hot_columns_are_one_column(table, drop_first, tmp_path):
    sites = np.random.default_rng(1).choice(["east", "north", "south", "west"][not drop_first :], 400)
    frame = pandas.get_dummies(pandas.Series(sites), "site", drop_first=drop_first, dtype=float)
    frame.insert(1, "age", table[0].p)
    result = footpoint.explain(lambda x: linear(x) - 1.5, frame)
    assert result.columns == ["site", "age"] and result.attributions.shape == frame.shape
    assert any('"site" from' in note for note in result.notes)
    shares = np.delete(result.baselines, 1, 1)
    assert shares.min() >= 0 and shares.sum(1).max() < 1.001 and (drop_first or shares.sum(1).min() > 0.999)
    mixed = footpoint.explain(None, frame.assign(sex=["f", "m"] * 200, label=frame.age > 0), rows=[0, 1])
    assert mixed.attributions.shape == (2, 5)
    np.testing.assert_allclose(mixed.attributions[:, [1, 4]], mixed.to_frame()[["age", "sex"]])


@pytest.mark.parametrize("ending", ["npz", "json"])
def test_a_saved_result_keeps_its_categories_and_its_index(table, ending, tmp_path):
    frame = table[0].assign(site=["north", "south"] * 200, label=table[1]).set_axis(range(1000, 1800, 2))
    result = footpoint.explain(None, frame, rows=[0, 1])
    result.save(tmp_path / f"r.{ending}")
    again = footpoint.load(tmp_path / f"r.{ending}")
    pandas.testing.assert_frame_equal(again.to_frame(), result.to_frame())
    assert list(again.to_shap().display_data[:, -1]) == ["north", "south"]


def test_a_block_of_zeros_is_raised_where_the_report_asks_for_trust(table):
    frame = (table[0] * 20 + 120).round().assign(label=table[1])
    frame.loc[:59, "p"] = 0
    with pytest.warns(footpoint.Doubt, match='"p" is 0 in 60 rows'):
        page = footpoint.report(None, frame)._output.to_bytes("html").decode()
    assert "is 0 in 60 rows" in re.search("Can I trust it.*?</section>", page, re.S)[0]


def test_a_table_lists_all_its_problems_each_with_advice_that_fits(table):
    frame = table[0].assign(
        label=table[1],
        seen=pandas.date_range("2020-01-01 08:00", periods=400, freq="7h").astype(str),
        grade=["low", "high", "low", "-9999", "mid"] * 80,
        patient_id=np.arange(400) // 4,
    )
    frame.loc[:4, "T"], frame.loc[5:9, "v"] = np.nan, 888
    with pytest.raises(footpoint.Error, match="there are 5 problems") as raised:
        footpoint.explain(None, frame)
    lines = str(raised.value).splitlines()[1:]
    wanted = ["a date or a time", 'missing_codes="grade=-9999"', 'id="patient_id"', "4 more cells", "888 in 5 rows"]
    assert all(part in line for part, line in zip(wanted, lines, strict=True)) and "units" not in lines[0]
    mended = footpoint.explain(
        None, frame, rows=0, ignore="seen", id="patient_id", missing_codes="grade=-9999,v=888", missing="fill"
    )
    assert mended.columns == ["T", "p", "t", "v", "grade"]


def test_subjects_that_repeat_are_noticed_without_a_name(table):
    subjects = np.arange(len(table[0])) // 6
    frame = table[0].assign(mouse=1000 + subjects, label=np.random.default_rng(0).integers(2, size=100)[subjects])
    with pytest.raises(footpoint.Error, match='"mouse" looks like an id'):
        footpoint.explain(None, frame)


@pytest.mark.parametrize("is_script", [False, True] if hasattr(torch.jit, "script") else [False])
def test_a_module_outside_the_models_own_tree_is_evaluated_too(is_script):
    inner = nn.Sequential(nn.Linear(4, 2), nn.BatchNorm1d(2))
    inner = torch.jit.script(inner) if is_script else inner

    class Outer(nn.Module):
        def forward(self, x):
            return inner(x)

    x = torch.randn(40, 4)
    result = footpoint.explain((lambda x: inner.forward(x)) if is_script else Outer(), x, x[:3], baseline="mean")
    assert inner.training and inner.state_dict()["1.num_batches_tracked"] == 0
    np.testing.assert_allclose(result.probabilities, inner.eval()(x[:3]).softmax(1).detach(), atol=1e-5)
