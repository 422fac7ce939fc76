"""A result's numbers by token and by word."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._rows import Array

ABSENT = "(absent)"


class Words:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays, self.texts = arrays, [json.loads(text) for text in arrays["texts"]]

    def by_token(self, name: str) -> list[Array]:
        return [row[: len(text["tokens"])] for row, text in zip(self._arrays[name], self.texts, strict=True)]

    def absent(self) -> Array:
        return self._arrays["attributions"][:, self.texts[0]["room"]]

    def words(self, row: int, name: str = "attributions") -> list[tuple[str, float]]:
        """Each word with the sum over its tokens, and at last what is absent, if that counts."""
        spans = [(word, slice(own["start"], own["end"])) for word, own in self.texts[row]["pieces"] if own["end"]]
        room = self.texts[row]["room"]
        spans += [(ABSENT, slice(room, room + 1))] * bool(self._arrays["sample"][row, room])
        return [(word, float(self._arrays[name][row, span].sum())) for word, span in spans]

    def to_frame(self, index: Any) -> Any:
        import pandas

        names = {"attribution": "attributions"} | ({"opposing": "opposing"} if "opposing" in self._arrays else {})
        lines = [
            (index[row], position, sums[0][0], *(own for _, own in sums))
            for row in range(len(self.texts))
            for position, sums in enumerate(zip(*(self.words(row, name) for name in names.values()), strict=True))
        ]
        return pandas.DataFrame(lines, columns=["row", "position", "word", *names]).set_index(["row", "position"])

    def to_shap(self, rows: Array, values: Array, scores: Array) -> Any:
        """SHAP joins words as they are, so each takes the spaces after it. What is absent is in the base value."""
        import shap

        sums, words = np.empty(len(rows), object), []
        for place, (row, own) in enumerate(zip(rows, values, strict=True)):
            pieces: list[list[Any]] = []
            for piece, span in self.texts[row]["pieces"]:
                if span["end"] or not pieces:
                    pieces.append(["", own[span["start"] : span["end"]].sum()])
                pieces[-1][0] += piece
            sums[place] = np.array([value for _, value in pieces], float)
            words.append(np.array([word for word, _ in pieces], object))
        return shap.Explanation(sums, scores - [own.sum() for own in sums], tuple(words))
