"""The page that `playground` writes, opened in Chromium."""

import json
import os
import subprocess
from pathlib import Path

import footpoint
import numpy as np
import pytest
import torch
from torch import nn


@pytest.fixture(autouse=True)
def built_page(monkeypatch):
    monkeypatch.setenv("FOOTPOINT_PAGE", str(Path(os.environ["SITE"], "footpoint.html")))


def saved_by_page(path):
    """The result that the page's own button saves."""
    script = Path(__file__).with_name("open_page.js")
    done = subprocess.run(["node", script, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_same(saved, result):
    (row,) = saved["explanations"]
    assert saved["classes"] == result.classes and row["row"] == result.arrays["row"][0]
    np.testing.assert_allclose(row["attributions"], result.arrays["attributions"][0], atol=2e-3)


def test_a_file_with_a_frame(mlp, patients, tmp_path):
    (frame, labels), settings = patients, {"classes": ["malignant", "benign"], "fix": ["mean area"], "threshold": 0.3}
    footpoint.playground(mlp, frame, tmp_path / "page.html", row=7, label=labels, **settings)
    saved = saved_by_page(tmp_path / "page.html")
    saved["explanations"][0]["attributions"][3] = np.nan
    assert_same(saved, footpoint.explain(mlp, frame, rows=7, **settings))
    assert saved["features"] == list(frame.columns) and "P007" not in json.dumps(saved)


def test_a_cell_with_a_function_of_images(tmp_path):
    x, convolution = torch.rand(20, 1, 8, 8), nn.Sequential(nn.Conv2d(1, 3, 3), nn.Dropout()).train()

    def model(x):
        return convolution(x).tanh().mean((2, 3))

    cell = footpoint.playground(model, x, row=2, baseline="constant:0.2")._repr_html_()
    (tmp_path / "notebook.html").write_text(cell)
    assert_same(saved_by_page(tmp_path / "notebook.html"), footpoint.explain(model, x, rows=2, baseline=0.2))


def test_what_the_page_cannot_run_is_refused_in_python(mlp, x):
    with pytest.raises(footpoint.Error, match="the page cannot run this: .*TopK"):
        footpoint.playground(lambda x: mlp(x.sort(1).values), x)


def test_a_package_without_the_page_says_where_to_get_it(mlp, x, monkeypatch, tmp_path):
    monkeypatch.delenv("FOOTPOINT_PAGE")
    monkeypatch.setattr(footpoint._playground, "PAGE", tmp_path / "absent.html")
    with pytest.raises(footpoint.Error, match="built without its web page"):
        footpoint.playground(mlp, x)
