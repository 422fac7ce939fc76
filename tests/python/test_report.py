"""`report`, against the command line and against sums made by pandas."""

import json
from pathlib import Path

import footpoint
import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn


def assert_importance(table, attributions):
    wanted = attributions.abs().mean().sort_values(ascending=False)
    assert list(table.index) == list(wanted.index)
    np.testing.assert_allclose(table["mean_absolute"], wanted, rtol=1e-3)


def test_a_frame_gives_the_command_lines_files(command):
    command("data cohort --size 200 --out cohort.csv")
    command("train --data cohort.csv --out model.safetensors")
    command("report --data cohort.csv --model model.safetensors --by nyha,age --out theirs")
    report = footpoint.report("model.safetensors", pd.read_csv("cohort.csv"), by=["nyha", "age"])
    for name in ("ours", "report.html", "report.json", "report.csv"):
        report.save(name)

    ours, theirs = ({path.name: path.read_bytes() for path in Path(name).iterdir()} for name in ("ours", "theirs"))
    assert ours.keys() == theirs.keys() and len(ours) > 10
    assert all(ours[name] == theirs[name] for name in ours if name.endswith((".csv", ".svg")))
    assert report.numbers == json.loads(Path("report.json").read_text())
    assert report.numbers["importance"] == json.loads(theirs["report.json"])["importance"]
    assert list(pd.read_csv("report.csv")["column"]) == list(report.to_frame().index)
    assert "By nyha" in Path("report.html").read_text() and "By nyha" in report._repr_html_()
    assert "Can I trust it?" in repr(report) and "--" not in repr(report) + "".join(report.notes)
    assert "Integrated Gradients" in report.methods


@pytest.mark.parametrize("form", ["column", "series", "array", "samples"])
def test_subgroups(mlp, patients, form):
    frame = patients[0][:90]
    site = pd.Series(np.resize(["north", "south", None], 90), frame.index, name="site")
    arguments = {
        "column": {"data": frame.assign(site=site), "by": "site"},
        "series": {"data": frame, "by": site},
        "array": {"data": frame.to_numpy(), "by": {"site": site.to_numpy()}},
        "samples": {"data": patients[0], "samples": frame, "by": site},
    }[form]
    table = footpoint.report(mlp, **arguments, baseline=0, kernels=form != "column").to_frame("site")
    attributions = footpoint.explain(mlp, frame.to_numpy() if form == "array" else frame, baseline=0).to_frame()
    assert len(table.index.unique("site")) == 3
    for name in ("north", "south"):
        np.testing.assert_allclose(
            table.loc[name, "mean_absolute"][attributions.columns],
            attributions[(site == name).to_numpy()].abs().mean(),
            atol=1e-3 if form == "column" else 1e-6,
        )


@pytest.mark.parametrize("kernels", [False, True])
def test_each_fold_is_explained_by_its_own_model(patients, kernels):
    frame, folds = patients[0][:60], np.arange(60) % 3
    models = [nn.Linear(30, 2) for _ in range(3)]
    slopes = np.stack([(model.weight[1] - model.weight[0]).detach().numpy() for model in models])
    settings = {"baseline": 0, "score": "logit", "kernels": kernels}
    for data, fold in [(frame.assign(part=folds), "part"), (frame, folds)]:
        report = footpoint.report(models, data, fold=fold, **settings)
        assert_importance(report.to_frame(), frame * slopes[folds])
        assert [(model["fold"], model["rows"]) for model in report.numbers["models"]] == [(name, 20) for name in "012"]
    seeds = footpoint.report(models, frame, **settings)
    assert_importance(seeds.to_frame(), pd.concat([frame * own for own in slopes]))


def test_results_in_memory_and_saved(command, mlp, patients):
    frame, labels = patients[0], patients[1]
    result = footpoint.explain(mlp, frame, rows=range(80), label=labels)
    result.save("result.json")
    from_mean = footpoint.explain(mlp, frame, rows=range(80), baseline="mean").to_frame()
    for given in (result, "result.json", [result[:30], result[30:]]):
        assert_importance(footpoint.report(given).to_frame(), from_mean)
    table = footpoint.report(result, frame, by={"half": np.arange(len(frame)) // 40}).to_frame("half")
    assert_importance(table.loc["1"], from_mean[40:])
    assert "P0" in footpoint.report(result)._repr_html_()
    footpoint.report(result, aggregate=True).save("shared.json")
    assert "P0" not in Path("shared.json").read_text()


def test_a_regression_and_images():
    x = torch.rand(30, 1, 6, 6)
    report = footpoint.report(lambda x: 60 * x[:, 0, 2:4].mean((1, 2)), x, threshold=30)
    assert report.numbers["classes"] == ["below 30", "above 30"]
    mean_map = np.reshape(report.numbers["by_class"]["groups"][0]["mean_attributions"], (6, 6))
    assert mean_map[2:4].all() and not mean_map[:2].any()
    with pytest.raises(footpoint.Error, match="no columns to rank"):
        report.to_frame()


def test_mistakes_are_named(mlp, patients):
    frame = patients[0][:30]
    result = footpoint.explain(mlp, frame)
    for cause, arguments, keywords in [
        ("one value for each of the 30 rows", (mlp, frame), {"by": {"site": [1, 2]}}),
        ("needs a name", (mlp, frame), {"by": np.zeros(30)}),
        ("^by: .*site", (mlp, frame), {"by": "site"}),
        ("in memory", (mlp, "cancer"), {"by": {"site": [1, 2]}}),
        ("same model", ([mlp, mlp], frame), {}),
        ("either models or results", ([mlp, result], frame), {}),
        ("only by=, ids=, aggregate=True and data=", (result,), {"baseline": "mean"}),
    ]:
        with pytest.raises(footpoint.Error, match=cause):
            footpoint.report(*arguments, **keywords)
