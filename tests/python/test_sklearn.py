"""Any smooth scikit-learn model is explained as it predicts, and any other is refused by name."""

import footpoint
import numpy as np
import pandas
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, PowerTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC

WEIGHTS = np.array([2, -1, 1, 0.5])
NUMBERS = ["age", "dose", "sugar", "pulse"]


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    frame = pandas.DataFrame(random.normal(size=(300, 4)), columns=NUMBERS)
    return frame, np.where(frame @ WEIGHTS + random.logistic(size=300) > 0, "ill", "well")


@pytest.fixture
def raw(table):
    """With a category, and with gaps in it and in a number."""
    random = np.random.default_rng(1)
    frame = table[0].assign(site=random.choice(np.array(["north", "south", "east", np.nan], object), 300))
    frame["sugar"] = frame.sugar.mask(random.random(300) < np.where(table[1] == "ill", 0.3, 0.1))
    return frame, table[1]


def assert_as_it_predicts(model, frame, result):
    assert result.classes == [str(own) for own in model.classes_]
    np.testing.assert_allclose(result.probabilities, model.predict_proba(frame), atol=1e-4)
    np.testing.assert_array_equal(model.classes_[result.predicted], model.predict(frame))
    assert (result.diagnostics["completeness_gap"] < 5e-3).all()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        LinearDiscriminantAnalysis(),
        QuadraticDiscriminantAnalysis(),
        GaussianNB(),
        CalibratedClassifierCV(LinearSVC()),
        CalibratedClassifierCV(OneVsRestClassifier(SVC()), cv=2),
        OneVsRestClassifier(LogisticRegression()),
        RFE(LogisticRegression(), n_features_to_select=3),
        make_pipeline(PowerTransformer(), LogisticRegression()),
        make_pipeline(SelectFromModel(RandomForestClassifier(5, random_state=0)), GaussianNB()),
        VotingClassifier([("a", LogisticRegression()), ("b", GaussianNB())], voting="soft"),
    ],
    ids=lambda model: str(model)[:40],
)
def test_a_smooth_model_is_explained_as_it_predicts(table, model, classes):
    frame, labels = table
    model.fit(frame, labels if classes == 2 else np.where(frame.pulse > 0.6, "other", labels))
    assert_as_it_predicts(model, frame[:12], footpoint.explain(model, frame, frame[:12], readings=False))


def test_differences_give_the_closed_form(table):
    frame, model = table[0], LinearDiscriminantAnalysis().fit(*table)
    result = footpoint.explain(model.predict_proba, frame, baseline="zero", score="logit", target="well")
    assert "central differences" in result.notes[0]
    np.testing.assert_allclose(result.attributions, frame * model.coef_, rtol=1e-3, atol=1e-5)


def test_a_wrong_conversion_is_found_on_every_path(table, tmp_path):
    frame, labels = table
    model = LinearDiscriminantAnalysis().fit(frame.to_numpy(), labels)
    wanted = model.predict_proba(frame.to_numpy())
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data, settings in [(frame.assign(label=labels), {}), (tmp_path / "t.csv", {}), (frame, {"missing": "drop"})]:
        np.testing.assert_allclose(footpoint.explain(model, data, **settings).probabilities, wanted, atol=1e-4)
    folds = np.arange(300) % 2
    models = [LinearDiscriminantAnalysis().fit(frame[folds != fold], labels[folds != fold]) for fold in (0, 1)]
    found = footpoint.report(models, frame, fold=folds, score="logit").to_frame()["mean_absolute"][NUMBERS]
    effects = (frame - frame.mean()) * np.array([own.coef_[0] for own in models])[folds]
    np.testing.assert_allclose(found, effects.abs().mean(), rtol=0.01)


def pipeline(numbers, categories):
    columns = make_column_transformer((make_pipeline(numbers, StandardScaler()), NUMBERS), (categories, ["site"]))
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.parametrize(
    "model",
    [
        pipeline(SimpleImputer(add_indicator=True), OneHotEncoder()),
        pipeline(SimpleImputer(add_indicator=True), OneHotEncoder(sparse_output=False)).set_output(transform="pandas"),
        pipeline(SimpleImputer(), OrdinalEncoder(encoded_missing_value=-1)),
        pipeline(SimpleImputer(), make_pipeline(OrdinalEncoder(), SimpleImputer())),
        pipeline(
            SimpleImputer(), make_pipeline(SimpleImputer(strategy="most_frequent", add_indicator=True), OneHotEncoder())
        ),
        CalibratedClassifierCV(pipeline(SimpleImputer(strategy="median"), OneHotEncoder(handle_unknown="ignore"))),
    ],
    ids=range(6),
)
def test_a_raw_table_reaches_the_model_as_it_does_in_scikit_learn(raw, model, tmp_path):
    frame = raw[0]
    model.fit(*raw)
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data in (frame, tmp_path / "t.csv"):
        assert_as_it_predicts(model, frame[:30], footpoint.explain(model, data, rows=range(30)))


def test_a_category_and_a_missing_value_get_their_own_terms(raw):
    frame, model = raw[0], pipeline(SimpleImputer(add_indicator=True), OneHotEncoder()).fit(*raw)
    found = footpoint.explain(model, frame, baseline="mean", score="logit", target="well").to_frame()
    encoded = model[0].transform(frame)
    terms = (encoded - encoded.mean(0)) * model[-1].coef_
    np.testing.assert_allclose(found[[*NUMBERS, "sugar is missing"]], terms[:, :5], atol=1e-4)
    np.testing.assert_allclose(found.site, terms[:, 5:].sum(1), atol=1e-4)


def test_an_array_may_have_gaps_for_the_model_to_fill(raw):
    x = raw[0][NUMBERS].to_numpy()
    model = make_pipeline(SimpleImputer(add_indicator=True), LogisticRegression()).fit(x, raw[1])
    assert_as_it_predicts(model, x[:30], footpoint.explain(model, x, x[:30], label=raw[1]))


def test_a_regression_keeps_its_units(table):
    frame = table[0]
    model = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp).fit(
        frame, np.exp(frame @ WEIGHTS / 4)
    )
    result = footpoint.explain(model, frame, baseline="mean")
    change = model.predict(frame) - model.predict(frame.mean().to_frame().T)
    np.testing.assert_allclose(result.attributions.sum(1), change, atol=0.02)


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (RandomForestClassifier(5), "RandomForestClassifier"),
        (HistGradientBoostingClassifier(max_iter=5), "HistGradientBoostingClassifier"),
        (KNeighborsClassifier(), "KNeighborsClassifier"),
        (CalibratedClassifierCV(LogisticRegression(), method="isotonic"), 'IsotonicRegression.*method="sigmoid"'),
        (make_pipeline(FunctionTransformer(np.round), LogisticRegression()), "jumps make"),
    ],
)
def test_a_step_function_is_refused(table, model, named):
    with pytest.raises(footpoint.Error, match=named):
        footpoint.explain(model.fit(*table), table[0])


def test_a_rule_of_its_own_in_predict_is_found(table):
    class Cautious(LogisticRegression):
        def predict(self, x):
            return self.classes_[(self.predict_proba(x)[:, 1] > 0.47).astype(int)]

    model = Cautious().fit(*table)
    with pytest.raises(footpoint.Error, match='predict.*threshold="well=0.47"'):
        footpoint.explain(model, table[0])
    assert_as_it_predicts(model, table[0], footpoint.explain(model, table[0], threshold="well=0.47"))


@pytest.mark.parametrize("event", ["ill", "well"])
def test_a_threshold_on_the_decision_function_is_the_boundary(table, event):
    model = FixedThresholdClassifier(LinearSVC(), threshold=0.5, pos_label=event).fit(*table)
    np.testing.assert_array_equal(model.classes_[footpoint.explain(model, table[0]).predicted], model.predict(table[0]))


def encoded(*categories):
    return make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(), list(categories)))


@pytest.mark.parametrize(
    "steps",
    [
        [encoded("site"), SVC()],
        ["passthrough", encoded("site"), LogisticRegression()],
        [
            FunctionTransformer(lambda frame: frame.assign(age=np.tanh(frame.age))),
            encoded("site"),
            LogisticRegression(),
        ],
        [encoded("band"), LogisticRegression()],
    ],
)
def test_an_encoder_is_found_wherever_it_reads_the_raw_columns(table, steps):
    frame, y = table
    frame = frame.assign(site=["north", "south", "east"] * 100, band=pandas.cut(frame.dose, 3))
    frame = frame.drop(columns="band") if isinstance(steps[0], FunctionTransformer) else frame
    model = make_pipeline(*steps).fit(frame, y)
    result = footpoint.explain(model, frame, rows=range(9))
    np.testing.assert_array_equal(model.classes_[result.predicted], model.predict(frame[:9]))
    assert result.attributions.shape == (9, 5)


def test_no_median_stands_in_for_what_the_model_would_fill_in(raw):
    frame = raw[0][NUMBERS]
    with pytest.raises(footpoint.Error, match="own KNNImputer"):
        footpoint.explain(make_pipeline(KNNImputer(), LogisticRegression()).fit(frame, raw[1]), frame, missing="fill")
