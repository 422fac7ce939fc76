"""Texts, and what a tokenizer makes of them: tokens, and the words of the text that they belong to."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._core import Error
from ._rows import as_array, is_frame

Span = tuple[int, int]
WORD = r"\w+|[^\w\s]"
# Stands between the two texts of a pair.
BETWEEN = "\n"


@dataclass
class Document:
    text: str
    tokens: list[str]
    # Each token's place in the text, or None if it never moves. Neighbours with one `word` are the pieces of one.
    spans: list[Span | None]
    words: list[Any]
    ids: list[int] = field(default_factory=list)
    # What else the model takes for each token, such as the types.
    others: dict[str, list[int]] = field(default_factory=dict)

    def pieces(self) -> list[tuple[str, Span]]:
        """The whole text, cut into words, each with its tokens' places, and what lies between them."""
        words: list[list[int]] = []
        for place, span in enumerate(self.spans):
            if span is None:
                continue
            start, end = span
            while start < end - 1 and self.text[start].isspace():
                start += 1
            while end < len(self.text) and _clings(self.text, end):
                end += 1
            if words and words[-1][3] == place and self._continues(place, start, words[-1][1]):
                words[-1][1], words[-1][3] = max(end, words[-1][1]), place + 1
            else:
                words.append([start, end, place, place + 1])
        pieces, done = [], 0
        for start, end, first, last in words:
            pieces += [(self.text[done:start], (0, 0)), (self.text[max(start, done) : end], (first, last))]
            done = end
        return [own for own in [*pieces, (self.text[done:], (0, 0))] if own != ("", (0, 0))]

    def _continues(self, place: int, start: int, end_before: int) -> bool:
        # Chinese and Japanese have no spaces, so a tokenizer may take a whole sentence for one word.
        is_ideograph = unicodedata.east_asian_width(self.text[start : start + 1] or " ") == "W"
        is_piece = self.words[place] == self.words[place - 1] and not is_ideograph
        return start < end_before or is_piece or self.text[start - 1 : start].isspace() and start == end_before


def _clings(text: str, at: int) -> bool:
    """Whether a character is drawn together with the one before it, as an accent or a part of an emoji is."""
    return unicodedata.category(text[at])[0] == "M" or "\u200d" in text[at - 1 : at + 1] or "🏻" <= text[at] <= "🏿"


def as_texts(given: Any) -> list[tuple[str, ...]] | None:
    """Each row's text or pair of texts. `None` if the rows are ids."""
    if isinstance(given, str) or (isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str)):
        given = [given]
    if (
        isinstance(given, Mapping)
        or getattr(getattr(given, "dtype", None), "kind", "O") in "iuf"
        or hasattr(given, "is_cuda")
    ):
        return None
    rows = [
        tuple(row) if isinstance(row, list | tuple | np.ndarray) else (row,)
        for row in (given.to_numpy() if is_frame(given) else given)
    ]
    if rows and all(isinstance(own, int | np.integer) for row in rows for own in row):
        return None
    for number, row in enumerate(rows):
        if len(row) not in (1, 2) or not all(isinstance(text, str) for text in row):
            raise Error(
                f"row {number} is neither a text nor a pair of texts, but holds {[type(own).__name__ for own in row]}"
            )
    if not rows:
        raise Error("there are no texts")
    return rows


def of_words(text: str, spans: list[Span]) -> Document:
    return Document(text, [text[start:end] for start, end in spans], list(spans), list(range(len(spans))))


def _of_tokens(tokens: list[str], is_moving: list[bool], tokenizer: Any) -> Document:
    """Puts a text together again, where only its tokens are known."""
    words: list[list[int]] = []
    marks_starts = any(token.startswith(("Ġ", "▁")) for token in tokens)
    for place in np.flatnonzero(is_moving).tolist():
        is_piece = not tokens[place].startswith(("Ġ", "▁")) if marks_starts else tokens[place].startswith("##")
        if is_piece and words and words[-1][-1] == place - 1:
            words[-1].append(place)
        else:
            words.append([place])
    document = Document("", tokens, [None] * len(tokens), [None] * len(tokens))
    for number, places in enumerate(words):
        own = [tokens[place] for place in places]
        word = tokenizer.convert_tokens_to_string(own).strip() if tokenizer else "".join(own).replace("##", "")
        start = len(document.text) + bool(document.text)
        document.text += " " * bool(document.text) + word
        for place in places:
            document.spans[place], document.words[place] = (start, len(document.text)), number
    return document


class Tokenizing:
    def __init__(self, tokenizer: Any, padding: int | None, takes_mask: bool) -> None:
        """`tokenizer` is one of Hugging Face, a function from a text to its ids, or None."""
        self._tokenizer, self._takes_mask = tokenizer, takes_mask
        self.known = tokenizer if hasattr(tokenizer, "convert_ids_to_tokens") else None
        self._padding = getattr(tokenizer, "pad_token_id", None) if padding is None else padding
        unknown = getattr(tokenizer, "unk_token_id", None)
        self.special = set(getattr(tokenizer, "all_special_ids", [])) - {unknown} | {self._padding}

    def __call__(self, given: Any) -> list[Document]:
        if (texts := as_texts(given)) is None:
            return self._of_ids(given)
        if not callable(self._tokenizer):
            raise Error("texts need tokenizer=: one of Hugging Face, or a function from a text to its ids")
        return [self._of_text(row) for row in texts]

    def _of_text(self, texts: tuple[str, ...]) -> Document:
        text = BETWEEN.join(texts)
        if not getattr(self._tokenizer, "is_fast", False):
            encoded = self._tokenizer(*texts)
            document = self._of_ids(encoded if isinstance(encoded, Mapping) else as_array(encoded).reshape(1, -1))[0]
            moving = [place for place, span in enumerate(document.spans) if span]
            for pattern in [] if self.known else [r"\S+", WORD, r"\w+", r"[\w']+"]:
                if len(found := [own.span() for own in re.finditer(pattern, text)]) == len(moving):
                    for place, (start, end) in zip(moving, found, strict=True):
                        document.text, document.tokens[place], document.spans[place] = (
                            text,
                            text[start:end],
                            (start, end),
                        )
                    break
            return document
        encoded = self._tokenizer(*texts, return_offsets_mapping=True, truncation=False, verbose=False)
        parts, shift = encoded.sequence_ids(), len(texts[0]) + len(BETWEEN)
        places = zip(parts, encoded.pop("offset_mapping"), strict=True)
        spans = [None if part is None else (start + part * shift, end + part * shift) for part, (start, end) in places]
        words = list(zip(parts, encoded.word_ids(), strict=True))
        return Document(text, encoded.tokens(), spans, words, encoded.pop("input_ids"), dict(encoded))

    def _of_ids(self, given: Any) -> list[Document]:
        """A model that takes a mask gets each row without its padding. Any other may depend on that, and keeps it."""
        if isinstance(given, Mapping) and "input_ids" not in given:
            raise Error(f"a tokenizer's output needs input_ids, and this has {', '.join(map(str, given))}")
        columns = {
            name: _lists(own) for name, own in (given if isinstance(given, Mapping) else {"input_ids": given}).items()
        }
        documents, encodings = [], getattr(given, "encodings", None)
        for row, ids in enumerate(columns.pop("input_ids")):
            is_there = (
                columns["attention_mask"][row] if "attention_mask" in columns else [own != self._padding for own in ids]
            )
            first, *_, last = [*np.flatnonzero(is_there).tolist() * 2] or (0, -1)
            kept = slice(first, last + 1) if self._takes_mask else slice(None)
            ids, is_there = ids[kept], is_there[kept]
            is_moving = [own not in self.special and bool(there) for own, there in zip(ids, is_there, strict=True)]
            tokens = self.known.convert_ids_to_tokens(ids) if self.known else list(map(str, ids))
            if encodings:
                tokens = encodings[row].tokens[kept]
                is_moving = [not own for own in encodings[row].special_tokens_mask[kept]]
            documents.append(_of_tokens(tokens, is_moving, self.known))
            documents[-1].ids, documents[-1].others = ids, {name: own[row][kept] for name, own in columns.items()}
        return documents


def _lists(rows: Any) -> list[list[int]]:
    rows = (
        rows.tolist() if hasattr(rows, "tolist") else [own.tolist() if hasattr(own, "tolist") else own for own in rows]
    )
    return rows if rows and isinstance(rows[0], list | tuple) else [rows]
