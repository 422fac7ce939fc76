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
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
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


def test_a_label_column_does_not_skip_the_check_of_a_conversion(table):
    frame, labels = table
    model = LinearDiscriminantAnalysis().fit(frame.to_numpy(), labels)
    with pytest.raises(footpoint.Error, match="our predictions differ"):
        footpoint.explain(model, frame.assign(label=labels))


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


@pytest.mark.parametrize("offset", [1, 0])
def test_a_computed_attention_mask_hides_what_it_does_in_pytorch(command, offset):
    """With the offset 0, the first token may attend to none."""

    class Net(nn.Module):
        def forward(self, x):
            visible = ~torch.ones(128, 128, dtype=torch.bool).triu(offset)
            return nn.functional.scaled_dot_product_attention(x, x, x, attn_mask=visible)[:, 0, :6].sum(1)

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
