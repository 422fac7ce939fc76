"""Several labels and several quantities, against the model's own outputs and against Captum."""

import types

import footpoint
import numpy as np
import pandas
import pytest
import torch
from captum.attr import IntegratedGradients
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multioutput import MultiOutputClassifier
from torch import nn

NAMES = ["edema", "mass", "nodule"]


@pytest.fixture
def findings():
    x, model = torch.randn(120, 4), nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 3)).requires_grad_(False)
    model[2].weight *= 6
    model[2].bias -= model(x).quantile(0.7, 0)
    return model, x, (model(x) > 0).float()


def assert_as_captum(result, outputs, x, target):
    theirs = IntegratedGradients(outputs).attribute(x, torch.tensor(result.baselines), target, n_steps=200).numpy()
    assert np.linalg.norm(result.attributions - theirs) <= 0.01 * np.linalg.norm(theirs)


def with_sigmoid(model):
    return nn.Sequential(model, nn.Sigmoid())


def configured(model):
    model.config = types.SimpleNamespace(problem_type="multi_label_classification", id2label=dict(enumerate(NAMES)))
    return model


def exported(model, x):
    return torch.export.export(with_sigmoid(model), (x,), dynamic_shapes=({0: torch.export.Dim.AUTO},)).module()


def as_onnx(model, x):
    torch.onnx.export(with_sigmoid(model), (x[:1],), "model.onnx", dynamo=False)
    return "model.onnx"


SIGNS = {
    "said": lambda model, x, y: (model, x, {"multi_label": True}),
    "sigmoid": lambda model, x, y: (with_sigmoid(model), x, {}),
    "written out": lambda model, x, y: (lambda x: 1 / (1 + (-model(x)).exp()), x, {}),
    "multi-hot": lambda model, x, y: (model, x, {"label": y}),
    "in a frame": lambda model, x, y: (model, pandas.DataFrame(x.numpy()), {"label": y}),
    "configuration": lambda model, x, y: (configured(model), x, {}),
    "TorchScript": lambda model, x, y: (torch.jit.script(with_sigmoid(model)), x, {}),
    "torch.export": lambda model, x, y: (exported(model, x), x, {}),
    "ONNX": lambda model, x, y: (as_onnx(model, x), x, {}),
}


@pytest.mark.parametrize("sign", SIGNS)
def test_each_row_is_explained_by_its_likeliest_label(findings, sign, command):
    model, x, _ = findings
    if sign == "TorchScript" and not hasattr(torch.jit, "script"):
        pytest.skip("this PyTorch makes no TorchScript")
    given, data, settings = SIGNS[sign](*findings)
    result, sigmoids = footpoint.explain(given, data, rows=range(12), **settings), model(x[:12]).sigmoid()
    np.testing.assert_allclose(result.probabilities, sigmoids, atol=1e-5)
    np.testing.assert_array_equal(result.predicted, sigmoids > 0.5)
    np.testing.assert_array_equal(result.target, sigmoids.argmax(1))
    assert result.head == "labels" and (sigmoids.max(1).values < 0.5).any()
    assert_as_captum(result, lambda x: model(x).sigmoid(), x[:12], sigmoids.argmax(1))


def test_each_label_has_its_own_threshold(findings, tmp_path):
    model, x, y = findings
    labels, thresholds = pandas.DataFrame(y.numpy(), columns=NAMES), {"mass": 0.2, "nodule": 0.7}
    result = footpoint.explain(model, x, x[:9], label=labels, threshold=thresholds, target="mass")
    np.testing.assert_allclose(model(torch.tensor(result.baselines)).sigmoid()[:, 1], 0.2, atol=1e-3)
    for ending in ("json", "npz"):
        result.save(tmp_path / f"result.{ending}")
        stored = footpoint.load(tmp_path / f"result.{ending}")
        np.testing.assert_array_equal(stored.predicted, model(x[:9]).sigmoid().numpy() > [0.5, 0.2, 0.7])
        assert stored.classes == NAMES
    assert footpoint.compare(model, x, label=labels, threshold=thresholds, target="mass", rows=range(5)).to_frame().size


def test_a_report_has_the_section_that_each_label_would_get_alone(findings, command):
    model, x, y = findings
    pandas.DataFrame(torch.cat([x, y], 1).numpy(), columns=[*"abcd", *NAMES]).to_csv("table.csv", index=False)
    command(f"report --data table.csv --model {as_onnx(model, x)} --label {','.join(NAMES)} --out paper")
    report = footpoint.report("model.onnx", "table.csv", label=",".join(NAMES))
    for place, name in enumerate(NAMES):
        alone = footpoint.report(lambda x, place=place: model(x)[:, place], x, label=y[:, place]).to_frame()
        written = pandas.read_csv(f"paper/label-{place + 1}-{name}_importance.csv")
        for ours in report.to_frame().loc[name], written:
            np.testing.assert_allclose(ours.mean_absolute, alone.mean_absolute, rtol=5e-3)


def test_scikit_learns_several_labels_and_quantities(findings):
    x, y = (own.numpy().astype(float) for own in findings[1:])
    classifier, regressor = MultiOutputClassifier(LogisticRegression()).fit(x, y), Ridge().fit(x, 50 + 9 * y)
    np.testing.assert_array_equal(footpoint.explain(classifier, x, x[:9]).predicted, classifier.predict(x[:9]))
    ours = footpoint.explain(regressor, x, x[:9], target=2, baseline="mean").attributions
    np.testing.assert_allclose(ours, (x[:9] - x.mean(0)) * regressor.coef_[2], atol=2e-3)


@pytest.mark.parametrize("by_labels", [False, True])
def test_one_of_several_quantities_is_explained_at_a_time(findings, by_labels):
    model, x, _ = findings
    settings = {"label": model(x)} if by_labels else {"regression": True}
    with pytest.raises(footpoint.Error, match="several quantities"):
        footpoint.explain(model, x, **settings)
    result = footpoint.explain(model, x, x[:6], target=1, threshold=-1, **settings)
    np.testing.assert_allclose(result.diagnostics["score"], model(x[:6])[:, 1], atol=1e-4)
    assert_as_captum(result, model, x[:6], 1)


def test_a_survival_models_risk_at_a_horizon(findings):
    model, x, _ = findings

    def risk(x):
        return 1 - (1 - model(x).sigmoid()[:, :2]).prod(1)

    def logit_of_risk(x):
        log_survival = nn.functional.logsigmoid(-model(x)[:, :2]).sum(1)
        return (-log_survival.expm1()).log() - log_survival

    result = footpoint.explain(logit_of_risk, x, x[:6], returns="logits", threshold=0.3, target=1)
    np.testing.assert_allclose(risk(torch.tensor(result.baselines)), 0.3, atol=1e-3)
    assert_as_captum(result, risk, x[:6], None)


def test_a_region_of_a_segmentation():
    images, model = (
        torch.rand(12, 1, 12, 12),
        nn.Sequential(nn.Conv2d(1, 3, 3, padding=1), nn.Tanh(), nn.Conv2d(3, 2, 1)),
    )
    region = torch.zeros(12, 12, dtype=torch.bool)
    region[3:6, 4:8] = True

    def in_region(x):
        return model(x).softmax(1)[:, 1, region].mean(1)

    result = footpoint.explain(in_region, images, images[:1], regression=True, baseline="blur")
    assert_as_captum(result, in_region, images[:1], None)
    assert not result.attributions[0, 0, 7:].any()


def test_percentages_are_not_taken_for_logits(findings):
    with pytest.raises(footpoint.Error, match="always sum to 100"):
        footpoint.explain(lambda x: 100 * findings[0](x).softmax(1), findings[1])


def test_labels_that_do_not_fit_the_reading_of_the_outputs_stop_the_run(findings):
    model, x, y = findings
    with pytest.raises(footpoint.Error, match="Add multi_label=True"):
        footpoint.explain(model, x, torch.utils.data.TensorDataset(x, y))
    y[3, 1] = -1
    with pytest.raises(footpoint.Error, match="not all 0 or 1"):
        footpoint.explain(model, x, label=y)


def test_a_label_without_a_boundary_fails_only_its_own_rows(findings):
    model, x, _ = findings
    result = footpoint.explain(lambda x: torch.cat([model(x), 0.9 + 0.01 * x[:, :1]], 1), x, multi_label=True)
    assert list(result.target >= 0) == (model(x).max(1).values > 0.9 + 0.01 * x[:, 0]).tolist()
