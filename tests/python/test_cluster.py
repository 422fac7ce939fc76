"""Explainers and reports in other processes, and results that are joined again."""

import os
import pickle

import footpoint
import joblib
import numpy as np
import pandas
import psutil
import pytest
import torch
from dask.distributed import Client
from sklearn.datasets import load_wine
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FRAME, LABELS = load_wine(return_X_y=True, as_frame=True)
FRAME = FRAME.set_axis([f"wine {row}" for row in range(len(FRAME))])
PARTS = np.array_split(np.arange(len(FRAME)), [1, 40, 47, 120])


@pytest.fixture(scope="module")
def model():
    return make_pipeline(StandardScaler(), MLPClassifier((8,), max_iter=600, random_state=0)).fit(FRAME, LABELS)


def assert_equal(joined, whole):
    for name in whole.arrays.keys() - {"settings"}:
        np.testing.assert_array_equal(joined.arrays[name], whole.arrays[name], name)
    pandas.testing.assert_frame_equal(joined.to_frame(), whole.to_frame())
    assert joined.warnings == whole.warnings and list(map(str, joined.doubts)) == list(map(str, whole.doubts))


@pytest.mark.parametrize("baseline", ["contrast", "optimal", "gaussian"])
def test_parts_of_rows_or_of_samples_equal_one_run(model, baseline):
    explainer = footpoint.Explainer(model, FRAME, baseline=baseline)
    other = pickle.loads(pickle.dumps(explainer))
    assert_equal(footpoint.concat(other.explain(rows=rows) for rows in PARTS), explainer.explain())
    assert_equal(footpoint.concat(other.explain(FRAME.iloc[rows]) for rows in PARTS), explainer.explain(FRAME))


def test_texts_of_different_lengths_are_joined():
    texts = ["good", "bad and dull", "a good and fine and very long film", "dull", "fine film", "bad film"]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, [1, 0, 1, 0, 1, 0])
    explainer = pickle.loads(pickle.dumps(footpoint.Explainer(model, None)))
    joined, whole = footpoint.concat([explainer(texts[:2]), explainer(texts[2:])]), explainer(texts)
    pandas.testing.assert_frame_equal(joined.to_frame(), whole.to_frame())
    np.testing.assert_allclose(joined.absent, whole.absent, atol=1e-6)


def test_parts_of_another_model_or_question_are_refused(model):
    first = footpoint.explain(model, FRAME, rows=[0])
    other = make_pipeline(StandardScaler(), LogisticRegression()).fit(FRAME, LABELS)
    for second, cause in [
        (footpoint.explain(other, FRAME, rows=[1]), "model_sha256"),
        (footpoint.explain(model, FRAME[1:], rows=[1]), "data_sha256"),
        (footpoint.explain(model, FRAME, rows=[1], baseline="mean"), "baseline"),
        (first, "row 0 is in two"),
    ]:
        with pytest.raises(footpoint.Error, match=cause):
            footpoint.concat([first, second])


def test_modules_with_the_same_weights_and_another_forward_are_refused():
    x, parts = torch.randn(50, 3), []
    for row, activation in enumerate([torch.nn.Tanh(), torch.nn.Softplus()]):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(3, 8), activation, torch.nn.Linear(8, 2))
        parts.append(footpoint.explain(model, x, rows=[row], baseline="mean", kernels=False))
    with pytest.raises(footpoint.Error, match="answers differently"):
        footpoint.concat(parts)


def test_rows_keep_their_names_when_a_frame_is_sorted_or_renamed(model):
    frame = FRAME.copy()
    explainer = footpoint.Explainer(model, frame)
    frame.sort_values("alcohol", inplace=True)
    assert list(explainer(rows=[0]).index) == ["wine 0"]
    parts = [explainer(FRAME[:2].set_axis(names), rows=[row]) for row, names in enumerate([["a", "b"], ["c", "d"]])]
    assert list(footpoint.concat(parts).index) == ["a", "d"]


@pytest.mark.parametrize("are_texts", [False, True])
def test_a_refitted_model_reaches_the_workers(are_texts):
    data = ["good", "bad", "good film", "bad film"] if are_texts else np.array([[1.0, 0], [-1, 0], [2, 1], [-2, 1]])
    model = make_pipeline(TfidfVectorizer() if are_texts else StandardScaler(), LogisticRegression(C=10))
    explainer = footpoint.Explainer(model.fit(data, [1, 0, 1, 0]), data)
    for labels in [1, 0, 1, 0], [0, 1, 0, 1]:
        model.fit(data, labels)
        assert list(pickle.loads(pickle.dumps(explainer))().predicted) == list(explainer().predicted) == labels


class Counting:
    rows = 0

    def logits(self, x):
        Counting.rows += len(x)
        return np.tanh(x[:, :1]) * 4 + x[:, 1:2]

    def gradient(self, x, weights):
        return weights * np.stack([4 / np.cosh(x[:, 0]) ** 2, np.ones(len(x))], 1)


def test_a_pickle_brings_its_predictions_and_its_search_along():
    data = np.random.default_rng(0).normal(size=(50_000, 2)).astype(np.float32)
    stored = pickle.dumps(footpoint.Explainer(Counting(), data, baseline="nearest", readings=False))
    assert Counting.rows > len(data)
    counts = []
    for _ in range(2):
        Counting.rows = 0
        pickle.loads(stored).explain(rows=[3])
        counts.append(Counting.rows)
    assert counts[1] < counts[0] < 1_000


def test_data_that_has_changed_is_not_taken_for_the_explainers():
    data = np.random.default_rng(0).normal(size=(50, 2))
    explainer = footpoint.Explainer(Counting(), data)
    data[0] += 1
    with pytest.raises(footpoint.Error, match="the data has changed"):
        pickle.loads(pickle.dumps(explainer)).explain()


def test_a_pickled_report_writes_the_same_files(model, tmp_path):
    report = footpoint.report(model, FRAME, label=LABELS.to_numpy())
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(report))))
    assert (again.numbers, str(again), again._repr_html_()) == (report.numbers, str(report), report._repr_html_())
    for name, own in {"first": report, "again": again}.items():
        own.save(tmp_path / name)
        own.save(tmp_path / name / "alone.csv")
    first, second = ({own.name: own.read_bytes() for own in (tmp_path / name).iterdir()} for name in ("first", "again"))
    assert first == second and len(first) > 8


def test_joblib_gives_one_runs_bits_with_a_model_that_footpoint_trained():
    explainer = footpoint.Explainer(None, FRAME, label=LABELS.to_numpy())
    parts = joblib.Parallel(2)(joblib.delayed(explainer.explain)(rows=rows) for rows in PARTS)
    assert_equal(footpoint.concat(parts), explainer.explain())


def test_dask_gives_one_runs_bits_although_a_worker_is_killed(model, tmp_path):
    def explain(explainer, rows):
        if rows[0] == 47 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        return explainer.explain(rows=rows)

    def threads_started(stored):
        before = psutil.Process().num_threads()
        pickle.loads(stored).explain()
        return psutil.Process().num_threads() - before

    explainer = footpoint.Explainer(model, FRAME)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        assert client.submit(threads_started, pickle.dumps(explainer)).result() <= 1
        shared = client.submit(pickle.loads, pickle.dumps(explainer))
        parts = client.gather([client.submit(explain, shared, rows) for rows in PARTS])
    assert (tmp_path / "killed").exists()
    assert_equal(footpoint.concat(parts), explainer.explain())
