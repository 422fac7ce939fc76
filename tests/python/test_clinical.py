"""The report and the counterfactuals for a clinical table with a rare outcome, gaps and folds."""

import json
import re

import footpoint
import numpy as np
import pandas
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

THRESHOLD = 0.08


@pytest.fixture(scope="module")
def cohort():
    random, count = np.random.default_rng(0), 900
    frame = pandas.DataFrame({"age": random.integers(20, 85, count), "bmi": random.normal(28, 5, count).round(1)})
    frame = frame.assign(sugar=random.lognormal(4.6, 0.3, count).round(), smoker=random.binomial(1, 0.25, count))
    margin = (frame.age - 55) / 14 + (frame.sugar - 100) / 50 + frame.smoker + (frame.bmi - 28) / 9 - 3.6
    frame = frame.assign(
        work=["rare", *random.choice(["office", "farm"], count - 1)], bmi=frame.bmi.mask(frame.index % 20 == 3)
    )
    return frame, 1 * (margin + random.logistic(size=count) > 0).to_numpy()


def pipeline():
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = (numbers, ["age", "bmi", "sugar", "smoker"]), (OneHotEncoder(handle_unknown="ignore"), ["work"])
    return make_pipeline(make_column_transformer(*columns), LogisticRegression())


@pytest.fixture(scope="module")
def model(cohort):
    return pipeline().fit(*cohort)


def test_folds_with_a_rare_category_are_measured_as_scikit_learn_measures_them(cohort):
    (frame, y), risks = cohort, cross_val_predict(pipeline(), *cohort, method="predict_proba")[:, 1]
    validated = cross_validate(pipeline(), frame, y, return_estimator=True, return_indices=True)
    report = footpoint.report(validated, frame, label=y, threshold=THRESHOLD)
    trust, is_called = report.numbers["trust"], risks > THRESHOLD
    wanted = [metrics.roc_auc_score(y, risks), is_called[y == 1].mean(), 1 - is_called[y == 0].mean()]
    assert [trust[name] for name in ("auc", "sensitivity", "specificity")] == pytest.approx(wanted, abs=1e-4)
    assert trust["brier"] == pytest.approx(metrics.brier_score_loss(y, risks), abs=1e-5)
    resampled = stats.bootstrap(
        (y, risks), metrics.roc_auc_score, n_resamples=400, paired=True, method="percentile", rng=0
    )
    assert trust["intervals"]["auc"] == pytest.approx(tuple(resampled.confidence_interval), abs=0.015)
    wilson = stats.binomtest(is_called[y == 1].sum(), y.sum()).proportion_ci(method="wilson")
    assert trust["intervals"]["sensitivity"] == pytest.approx(tuple(wilson), abs=2e-3)
    assert [own["observed"] for own in trust["calibration"]] == pytest.approx(
        y[risks.argsort()].reshape(10, -1).mean(1)
    )
    assert "AUC" in str(report).splitlines()[1] and "were held out" in str(report) and trust["rows"] == len(frame)

    parts = [
        footpoint.explain(own, frame, rows=rows, baseline="mean", threshold=THRESHOLD)
        for own, rows in zip(validated["estimator"], validated["indices"]["test"], strict=True)
    ]
    sizes = pandas.concat([own.to_frame() for own in parts]).abs().mean()
    for pooled in report, footpoint.report(parts):
        np.testing.assert_allclose(pooled.to_frame().mean_absolute[sizes.index], sizes, rtol=1e-3)


def test_copies_are_named_unless_an_id_accounts_for_them(cohort, model):
    frame = cohort[0].assign(label=cohort[1]).rename_axis("patient").reset_index()
    many = pandas.concat([frame] * 4, ignore_index=True)
    one, copied, named = (
        footpoint.report(model, rows, threshold=THRESHOLD, **more)
        for rows, more in [(frame, {}), (many, {}), (many, {"id": "patient"})]
    )
    assert "2,700 of the 3,600 rows are exact copies" in str(copied) and "copies" not in str(named)
    assert named.numbers["trust"]["intervals"]["auc"] == pytest.approx(one.numbers["trust"]["intervals"]["auc"])


def test_a_regression_and_several_classes_have_their_own_measures(cohort):
    frame = cohort[0][["bmi", "sugar"]].fillna(28)
    ages = cohort[0].age + frame.sugar / 2
    ridge, classes = Ridge().fit(frame, ages), pandas.qcut(ages, 3, labels=False)
    trust = footpoint.report(ridge, frame, label=ages, baseline="mean").numbers["trust"]
    for name, measure in {"r2": metrics.r2_score, "mean_absolute_error": metrics.mean_absolute_error}.items():
        assert trust[name] == pytest.approx(measure(ages, ridge.predict(frame)), rel=1e-4)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(frame, classes)
    wanted = metrics.roc_auc_score(classes, model.predict_proba(frame), multi_class="ovr")
    assert footpoint.report(model, frame, label=classes).numbers["trust"]["auc"] == pytest.approx(wanted, abs=1e-4)


def test_rows_at_high_risk_raise_no_alarm(cohort, model):
    frame = cohort[0].assign(label=cohort[1])
    report = footpoint.report(model, frame, frame[model.predict_proba(frame)[:, 1] > THRESHOLD], threshold=THRESHOLD)
    assert not re.search("(near|than) chance", str(report)) and "low_accuracy" not in [
        doubt.code for doubt in report.doubts
    ]


def test_counterfactuals_keep_to_what_is_allowed_and_change_no_attribution(cohort, model, tmp_path):
    frame = cohort[0].dropna()
    is_high = model.predict_proba(frame)[:, 1] > THRESHOLD
    settings = {"threshold": THRESHOLD, "readings": True, "rows": is_high}
    free = footpoint.explain(model, frame, **settings)
    bound = footpoint.explain(model, frame, immutable=["age"], allow={"bmi": "down", "sugar": (80, None)}, **settings)
    np.testing.assert_array_equal(free.attributions, bound.attributions)
    assert all(
        len(own["alternatives"]) > 0
        for own in free.readings
        if "age" in own["counterfactual"] and "," not in own["counterfactual"].split(", the")[0]
    )
    bound.save(tmp_path / "result.json")
    ends, kinds = frame[~is_high].quantile([0.09, 0.91], numeric_only=True), set()
    for one in json.loads((tmp_path / "result.json").read_text())["explanations"]:
        row, used = frame.iloc[one["row"]], []
        for other in filter(None, [one.get("counterfactual"), *one.get("alternatives", [])]):
            new = dict(zip(bound.features, other["point"], strict=True))
            changes = {name: new[name] for name in ("age", "bmi", "sugar", "smoker") if new[name] != row[name]}
            work = max(["farm", "office", "rare"], key=lambda own, new=new: new[f"work={own}"])
            risk = model.predict_proba(pandas.DataFrame([{**row, **changes, "work": work}]))[0, 1]
            assert (risk > THRESHOLD) == other.get("falls_short", False) and risk == pytest.approx(
                1 - other["probability"], abs=1e-4
            )
            assert "age" not in changes and new["bmi"] <= row.bmi and changes.get("sugar", 80) >= 80
            assert all(
                value in frame[name].array and ends[name].iloc[0] <= value <= ends[name].iloc[1]
                for name, value in changes.items()
            )
            used += changes
            kinds.add(risk > THRESHOLD)
        assert len(set(used)) == len(used)
    assert kinds == {False, True}


def test_a_filled_value_is_marked_wherever_it_is_shown(cohort, model, tmp_path):
    result = footpoint.explain(model, cohort[0], rows=[3, 4], threshold=THRESHOLD)
    assert result.filled.tolist() == [[False, True, False, False, False], [False] * 5]
    for ending in ("html", "csv", "npz"):
        result.save(tmp_path / f"result.{ending}")
    assert pandas.read_csv(tmp_path / "result.csv").is_filled.tolist() == result.filled.ravel().tolist()
    np.testing.assert_array_equal(footpoint.load(tmp_path / "result.npz").filled, result.filled)
    labels = " ".join(label.get_text() for label in result.plot(0).get_yticklabels())
    for shown in (tmp_path / "result.html").read_text(), str(result), labels:
        assert re.search(r"bmi[^a-z]*\(filled in\)", shown)
