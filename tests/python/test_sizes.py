"""The sizes that users read off a result, against closed forms and Captum."""

import footpoint
import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import IntegratedGradients
from torch import nn

WEIGHTS = torch.tensor([2, 1, 0.5, 0.25])


def linear(x):
    return x @ WEIGHTS


def test_one_row_has_true_ratios_for_and_against(tmp_path):
    data = pd.DataFrame(torch.randn(400, 4).numpy(), columns=list("abcd"))
    row, reference = (pd.DataFrame([own], columns=list("dcba")) for own in ([-1.0, 1, 1, 1], [1.0, -1, -1, -1]))
    result = footpoint.explain(linear, data, row, toward=reference, score="logit")
    np.testing.assert_allclose(result.attributions[0], np.array([0, 1, 2, 4]) * 3.25 / 7, atol=1e-3)
    np.testing.assert_allclose(result.opposing[0], np.array([-0.5, 0, 0, 0]) * 3.25 / 7, atol=1e-3)
    assert result.readings[0]["opposing"][0].startswith("d -1, against 1")
    ax = result.plot()
    assert [bar.get_hatch() is not None for bar in ax.patches] == [False, False, False, True]
    assert ax.get_yticklabels()[-1].get_text() == "d = -1" and "no part of the sum" in ax.texts[0].get_text()
    for name in ("result.json", "result.npz"):
        result.save(tmp_path / name)
        np.testing.assert_array_equal(footpoint.load(tmp_path / name).opposing, result.opposing[:, ::-1])
    with pytest.raises(footpoint.Error, match="only a contrast"):
        _ = footpoint.explain(linear, data, row, baseline="mean").opposing


def test_what_opposes_is_captums_integral_from_the_reference():
    x, model = torch.randn(200, 7), nn.Sequential(nn.Linear(7, 12), nn.Tanh(), nn.Linear(12, 1))
    model[2].bias.data -= model(x).median().detach()
    result = footpoint.explain(model, x, x[:30], returns="logits")
    theirs = IntegratedGradients(model).attribute(x[:30], torch.tensor(result.arrays["reference"]), n_steps=100)
    theirs = theirs.detach().numpy() * (2 * result.target[:, None] - 1)
    scale = result.attributions.sum(1, keepdims=True) / theirs.clip(0).sum(1, keepdims=True)
    np.testing.assert_allclose(result.opposing, theirs.clip(max=0) * scale, atol=2e-4)
    assert (result.opposing < -0.005).any() and not (result.opposing * result.attributions).any()


@pytest.mark.parametrize("offset", [0, -4])
def test_every_summary_has_the_weights_ratios(offset, tmp_path):
    x = torch.randn(3000, 4)
    result = footpoint.explain(lambda x: linear(x) + offset, x, score="logit")
    result.save(tmp_path / "result.npz")
    wanted = ((x - x.mean(0)) * WEIGHTS).abs().mean(0)
    for found in (
        footpoint.report(lambda x: linear(x) + offset, x, score="logit").to_frame()["mean_absolute"],
        footpoint.report(result).to_frame()["mean_absolute"],
        [bar.get_width() for bar in result.plot().patches],
        [bar.get_width() for bar in footpoint.load(tmp_path / "result.npz").plot().patches],
        np.abs(result.to_shap().values).mean(0),
    ):
        np.testing.assert_allclose(found, wanted, rtol=1e-3)
