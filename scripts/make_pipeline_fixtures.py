"""Makes tests/fixtures/pipelines: scikit-learn pipelines that take a raw table, and that table.

    pip install torch onnx onnxscript onnxruntime pandas "scikit-learn<1.10" skl2onnx
    python scripts/make_pipeline_fixtures.py

Each NAME.onnx has a NAME.json with the pipeline's own predictions for patients.csv, and their slopes by age.
"""

import warnings
from typing import Any

import numpy as np
import onnx
import pandas as pd
import torch
from make_fixtures import FOLDER, Apply, Array, save
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, RobustScaler, StandardScaler
from torch import nn

PIPELINES = FOLDER.parent / "pipelines"
NUMBERS = ["age", "body mass (kg/m2)"]


def patients() -> pd.DataFrame:
    random, rows = np.random.default_rng(0), 60
    table = pd.DataFrame(random.normal([60, 27], [10, 4], (rows, 2)).round(1), columns=NUMBERS)
    table["ward"] = random.choice(["day", "icu", "general"], rows)
    table["smoker"] = random.choice(["never", "former", "daily", ""], rows, p=[0.5, 0.2, 0.2, 0.1])
    table["stage"] = random.integers(1, 4, rows)
    table["1st visit"] = random.random(rows) < 0.4
    table["dose"] = random.choice([999.0, 1.5, 2.5, 4.0], rows)
    table["site"] = random.choice(["north", "south"], rows)
    risk = table.age + 15 * (table.ward == "icu") + 3 * table.stage + random.normal(0, 4, rows)
    table["outcome"] = np.where(risk > 70, "died", "survived")
    table["grade"] = np.digitize(risk, [65, 77])
    table["days"] = (risk * 30).round()
    table.loc[::9, NUMBERS[1]] = np.nan
    # The last rows are left out of training.
    table.loc[[rows - 2, rows - 1], "site"] = ["east", "North"]
    return table


def pipelines() -> dict[str, tuple[str, Pipeline]]:
    def columns(*steps: tuple[Any, list[str]]) -> Any:
        return make_column_transformer((make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS), *steps)

    def network(kind: Any) -> Any:
        return kind(hidden_layer_sizes=(5,), activation="tanh", solver="lbfgs", alpha=3.0, max_iter=40, random_state=0)

    smoker = make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), OneHotEncoder())
    dose = make_pipeline(SimpleImputer(missing_values=999.0, strategy="median"), MinMaxScaler())
    unknown_as_number = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    members = [("linear", LogisticRegression()), ("network", network(MLPClassifier))]
    voting = VotingClassifier(members, voting="soft", flatten_transform=False)
    return {
        "selected": (
            "outcome",
            make_pipeline(columns((OneHotEncoder(), ["ward"])), SelectKBest(k=4), LogisticRegression()),
        ),
        "everything": (
            "outcome",
            make_pipeline(
                columns(
                    (smoker, ["smoker"]),
                    (dose, ["dose"]),
                    (OneHotEncoder(handle_unknown="ignore"), ["site", "ward"]),
                    (OneHotEncoder(drop="first"), ["stage"]),
                    ("passthrough", ["1st visit"]),
                ),
                network(MLPClassifier),
            ),
        ),
        "ordinal": (
            "grade",
            make_pipeline(
                columns(
                    (OrdinalEncoder(), ["ward", "smoker"]), (unknown_as_number, ["site"]), (RobustScaler(), ["stage"])
                ),
                PCA(4),
                LogisticRegression(),
            ),
        ),
        "voting": ("outcome", make_pipeline(columns((OneHotEncoder(), ["ward"])), voting)),
        "ridge": ("days", make_pipeline(columns((OneHotEncoder(drop="first"), ["ward"])), Ridge())),
        "regressor": ("grade", make_pipeline(columns((OneHotEncoder(), ["ward"])), network(MLPRegressor))),
    }


def answers(predict: Any, table: pd.DataFrame) -> dict[str, Array]:
    def score(step: float) -> Array:
        outputs = predict(table.assign(age=table.age + step))
        return np.asarray(outputs if outputs.ndim == 1 else np.log(outputs[:, 1] / outputs[:, 0]))

    return {"predictions": predict(table), "slopes": (score(1e-4) - score(-1e-4)) / 2e-4}


def as_exported(table: pd.DataFrame) -> pd.DataFrame:
    """skl2onnx joins only columns of one type of number."""
    return table.astype(dict.fromkeys([*NUMBERS, "dose", "1st visit"], "float32"))[:1]


def make_embedding(table: pd.DataFrame) -> None:
    """A PyTorch model with one input for the numbers and one for a category's index."""
    torch.manual_seed(0)

    class Embedded(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.embed, self.head = (
                nn.Embedding(4, 3),
                nn.Sequential(nn.Linear(4, 4), Apply(torch.tanh), nn.Linear(4, 2)),
            )

        def forward(self, age: torch.Tensor, stage: torch.Tensor) -> torch.Tensor:
            logits: torch.Tensor = self.head(torch.cat([age / 60, self.embed(stage[:, 0])], 1))
            return logits

    model, path = Embedded().eval(), PIPELINES / "embedding.onnx"
    example = torch.zeros(1, 1), torch.zeros(1, 1).long()
    torch.onnx.export(model, example, path, input_names=["age", "stage"], external_data=False, verbose=False)

    def predict(rows: pd.DataFrame) -> Array:
        inputs = (torch.tensor(rows[[name]].to_numpy()) for name in ("age", "stage"))
        return np.asarray(model.double()(*inputs).softmax(1).detach())

    save("embedding", onnx.load(path), answers(predict, table), PIPELINES)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    PIPELINES.mkdir(exist_ok=True)
    everything = patients()
    everything.to_csv(PIPELINES / "patients.csv", index=False)
    features, known = everything.drop(columns=["outcome", "grade", "days"]), everything[:-2]
    for name, (label, pipeline) in pipelines().items():
        pipeline.fit(features[:-2], known[label])
        predict = getattr(pipeline, "predict_proba", pipeline.predict)
        # Without a ZipMap, the ensemble's labels must be told from its members'.
        options = {"zipmap": False} if name == "voting" else None
        save(name, to_onnx(pipeline, as_exported(features), options=options), answers(predict, features), PIPELINES)

    # Fitted on an array, whose columns have no names.
    plain = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression())
    plain.fit(known[NUMBERS].to_numpy(), known.outcome)
    found = answers(lambda rows: plain.predict_proba(rows[NUMBERS].to_numpy()), features)
    save("unnamed", to_onnx(plain, np.zeros((1, 2), "float32")), found, PIPELINES)

    forest = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["ward"])), RandomForestClassifier(1, random_state=0)
    )
    save("refused/forest", to_onnx(forest.fit(known[["ward"]], known.outcome), known[["ward"]][:1]), None)
    make_embedding(features)
