"""What a model of texts has in any framework. `src/data/text.rs` says what the numbers of a text's row mean."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _rows
from ._core import Session
from ._documents import Document
from ._lent import Lent, Trial
from ._rows import Array, is_a

BASELINES = ("contrast", "mean", "zero")
TRIED_TEXTS = 12
# For each output and direction: how many words that would change it are named.
MOST_TYPICAL = 3


class OfTexts(Lent):
    documents: list[Document]
    # The tokens that a row has room for.
    room: int

    @abstractmethod
    def read(self, given: Any) -> list[Document]:
        """The rows as the user gave them."""

    @abstractmethod
    def typical(self) -> list[list[str]]:
        """For each of the model's outputs, some words that raise it. Then the same for those that lower it.

        It is called after `take`, and before any row.
        """

    def take(self, documents: list[Document]) -> None:
        self.documents, self.room = documents, max(len(own.tokens) for own in documents)
        self.tried = None

    def numbers(self, x: Any) -> list[int]:
        """Each row's text."""
        return [round(own) for own in x[:, self.room + 1].tolist()]

    def try_on(self, rows: bytearray, shape: list[int], names: list[str], inputs: str) -> Trial:
        return super().try_on(rows[: 4 * shape[0] * TRIED_TEXTS], shape, names, inputs)

    def as_network(self, x: Array, logits: Array) -> bytes | None:
        return None

    def check(self, x: Array, held: list[int], runs_here: bool) -> bool:
        """A wrong gradient shows in each row's sum."""
        return False


def is_vectorizer(step: Any) -> bool:
    return is_a(step, "sklearn.feature_extraction.text", "CountVectorizer")


def are_texts(model: Any, data: Any, settings: Mapping[str, Any]) -> bool:
    model = model[0] if isinstance(model, list | tuple) and model else model
    estimator = getattr(model, "__self__", model)
    steps = getattr(getattr(estimator, "best_estimator_", estimator), "steps", [(None, None)])
    if settings.get("tokenizer") is not None or is_a(model, "transformers", "Pipeline") or is_vectorizer(steps[0][1]):
        return True
    if isinstance(data, Mapping):
        return "input_ids" in data and set(data) <= {"input_ids", "attention_mask", "token_type_ids"}
    if isinstance(data, list) and data and all(isinstance(own, str) for own in data):
        return True
    # Any other baseline is a point among the vectors themselves.
    baseline = settings.get("baseline")
    parts: Any = getattr(settings.get("layer"), "modules", list)()
    has_blanks = settings.get("toward") is None and (
        baseline is None or (isinstance(baseline, str) and baseline.lower() in BASELINES)
    )
    has_embedding = any(is_a(part, "torch.nn", "Embedding") for part in parts) or hasattr(model, "get_input_embeddings")
    kind = str(getattr(data, "dtype", "int" * isinstance(data, list))).removeprefix("torch.")
    return has_blanks and has_embedding and kind.startswith("int")


def hold(session: Session, models: list[Any], given: Any, labels: Any, ids: Any) -> int:
    """Holds the texts as the data, and gives their number."""
    documents = models[0].read(given)
    for model in models:
        model.take(documents)
    rows = [{"tokens": own.tokens, "pieces": own.pieces(), "room": models[0].room} for own in documents]
    stand_in = np.zeros((len(rows), 1))
    for values in labels, ids:
        _rows.check_order(values, given.to_frame() if is_a(given, "pandas", "Series") else given)
    _rows.hold(session, "label", stand_in, labels, [])
    typical = [model.typical() for model in models]
    texts = {"rows": rows, "ids": None if ids is None else _rows.as_ids(ids, stand_in), "typical": typical[0]}
    session.hold_composed("data", json.dumps({"texts": [texts, "label"]}))
    session.forget()
    return len(rows)
