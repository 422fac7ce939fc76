"""A scikit-learn pipeline that starts with word counts or TF-IDF. A word's vector is its share of the features."""

import copy
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from ._core import Error
from ._documents import WORD, Document, as_texts, of_words
from ._lent import Options, Weigh
from ._rows import Array
from ._sklearn import Estimator
from ._text import MOST_TYPICAL, OfTexts

# A word takes part in no n-gram that reaches past this many others, stop words included.
REACH = 12
# A blank leans toward this many words at each end.
LEANING_WORDS = 20
STEP = 1e-4


class VectorizedModel(OfTexts, Estimator):
    def __init__(self, model: Any, options: Options) -> None:
        super().__init__(model, options, keeps_own_rule=False)
        pipeline = self._model
        first = 2 if isinstance(pipeline.steps[1][1], TfidfTransformer) else 1
        self._vectorizer, self._model, self._counter = pipeline[:first], pipeline[first:], copy.copy(pipeline[0])
        self._counter.binary = False
        self._names = self._counter.get_feature_names_out()

    def read(self, given: Any) -> list[Document]:
        texts = as_texts(given)
        if texts is None or any(len(row) > 1 for row in texts):
            raise Error("this pipeline takes one string for each row")
        return [of_words(text, [own.span() for own in re.finditer(WORD, text)]) for (text,) in texts]

    def take(self, documents: list[Document]) -> None:
        super().take(documents)
        self._shares_of: dict[int, tuple[Any, Any]] = {}

    def typical(self) -> list[list[str]]:
        self.start(np.empty(0))
        probes = sparse.vstack(
            [sparse.csr_array((1, len(self._names))), 0.1 * sparse.eye_array(len(self._names))], "csr"
        )
        outputs = np.concatenate([self._outputs_for(probes[at : at + 4096]) for at in range(0, probes.shape[0], 4096)])
        effects = (outputs[1:] - outputs[0]).reshape(len(self._names), -1).T
        order = np.argsort(-effects, 1, kind="stable")
        is_leading = np.isin(
            np.argsort(order, 1), np.r_[:LEANING_WORDS, len(self._names) - LEANING_WORDS : len(self._names)]
        )
        leading = effects * is_leading
        self._directions = sparse.csr_array(leading / np.maximum(np.linalg.norm(leading, axis=1, keepdims=True), 1e-30))
        return [self._names[own[:MOST_TYPICAL]].tolist() for own in [*order, *order[:, ::-1]]]

    def start(self, x: Array) -> None:
        self._method = self._choose_method(self._vectorizer.transform([own.text for own in self.documents[:20]]))

    def _vectors(self, number: int) -> tuple[Any, Any]:
        """The text's features, and each word's share of those whose count its deletion lowers."""
        if number not in self._shares_of:
            text, spans = self.documents[number].text, [span for span in self.documents[number].spans if span]
            around = [
                (spans[max(0, at - REACH)][0], spans[min(len(spans) - 1, at + REACH)][1]) for at in range(len(spans))
            ]
            whole = [text[left:right] for left, right in around]
            without = [
                f"{text[left:start]} {text[end:right]}"
                for (left, right), (start, end) in zip(around, spans, strict=True)
            ]
            counts = sparse.csr_array(CountVectorizer.transform(self._counter, whole + without + [""]), dtype=float)
            lost, features = (
                (counts[: len(spans)] - counts[len(spans) : -1]).maximum(0),
                sparse.csr_array(self._vectorizer.transform([text])),
            )
            self._shares_of[number] = (
                features,
                sparse.csr_array(lost.multiply(features.multiply(1 / np.maximum(lost.sum(0), 1)))),
            )
        return self._shares_of[number]

    def _of_text(self, number: int, x: Array) -> Array:
        features, vectors = self._vectors(number)
        gone, is_known = 1 - x[:, : vectors.shape[0]], abs(vectors).sum(1) > 0
        lean = np.where(x[:, self.room + 2] > 0, 1 - x[:, self.room], gone[:, is_known].sum(1) / max(1, is_known.sum()))
        leans = sparse.csr_array(lean[:, None] * x[:, self.room + 3 :]) @ self._directions
        rows = features[np.zeros(len(x), int)] - sparse.csr_array(gone) @ vectors + leans
        return self._outputs_for(sparse.csr_matrix(rows)).reshape(len(x), -1)

    def forward(self, x: Array) -> Array:
        numbers = np.array(self.numbers(x))
        sets = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
        outputs = [self._of_text(numbers[rows[0]], x[rows].astype(float)) for rows in sets]
        return np.concatenate(outputs)[np.argsort(np.concatenate(sets))]

    def backward(self, x: Array, weigh: Weigh) -> tuple[Array, Array]:
        outputs, slopes, numbers = self.forward(x), np.zeros(x.shape), np.array(self.numbers(x))
        x, weights, last = x.astype(float), weigh(outputs), self._model[-1]
        is_linear = (
            self._method in ("decision_function", "predict") and len(self._model) == 1 and hasattr(last, "coef_")
        )
        for number in np.unique(numbers):
            rows = np.flatnonzero(numbers == number)
            moving = np.r_[: len(self.documents[number].tokens), self.room, self.room + 3 : x.shape[1]]
            for some in np.array_split(rows, min(len(rows), 1 + len(rows) * len(moving) * x.shape[1] // 2**20)):
                self.tick()
                if is_linear:
                    own = [
                        self._linear_slopes(number, x[row], weights[row] @ np.atleast_2d(last.coef_)) for row in some
                    ]
                    slopes[np.ix_(some, moving)] = own
                    continue
                steps = STEP * (moving[:, None] == np.arange(x.shape[1]))
                moved = np.stack([x[some, None] + steps, x[some, None] - steps])
                ahead, behind = self._of_text(number, moved.reshape(-1, x.shape[1])).reshape(*moved.shape[:3], -1)
                slopes[np.ix_(some, moving)] = ((ahead - behind) * weights[some, None]).sum(2) / (2 * STEP)
        return outputs, slopes

    def _linear_slopes(self, number: int, row: Array, by_feature: Array) -> Array:
        """Central differences would take time with the square of a text's length."""
        vectors, by_lean, is_absent = self._vectors(number)[1], self._directions @ by_feature, row[self.room + 2] > 0
        is_known = abs(vectors).sum(1) > 0
        each = np.zeros(len(is_known)) if is_absent else is_known / max(1, is_known.sum())
        lean, of_lean = (
            1 - row[self.room] if is_absent else each @ (1 - row[: len(each)]),
            by_lean @ row[self.room + 3 :],
        )
        return np.r_[vectors @ by_feature - each * of_lean, -of_lean * is_absent, lean * by_lean]

    def measure(self, x: Array) -> tuple[int | None, int]:
        return 10_000, 1024

    def weights(self) -> Iterator[Array]:
        yield self._directions.toarray()
