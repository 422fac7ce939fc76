"""A PyTorch model of texts. It gets each text's own ids, and its embedding's output is replaced on the way."""

import contextlib
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ._core import Error
from ._documents import Document, Tokenizing
from ._lent import Options, Weigh
from ._parts import signature_of
from ._rows import Array, is_a
from ._text import MOST_TYPICAL, OfTexts
from ._torch import TorchModel

TOKENS_IN_CALL = 1024
# The core plans its steps by a row's cost. That must not depend on the other texts, so it is that of this many tokens.
USUAL_TOKENS = 32
# How many words are tried as a blank, and how many of those that the gradient points to are tried in a blank text.
TRIED_WORDS = 60
ORDINARY_SHARE, FEWEST_ORDINARY = 0.8, 3
MASKS, LENGTHS = ("attention_mask", "mask"), ("lengths", "length", "lens", "text_lengths")


def _embedding_of(model: nn.Module, layer: Any) -> nn.Embedding:
    if layer is not None and all(layer is not part for part in model.modules()):
        raise Error("layer= needs one of the model's parts, such as model.embedding")
    own = model.get_input_embeddings() if hasattr(model, "get_input_embeddings") else None
    found = [part for part in (model if layer is None else layer).modules() if isinstance(part, nn.Embedding)]
    if not found:
        raise Error("the model has no nn.Embedding, whose output a text is explained by")
    return own if own in found else found[0]


def _tokenizer_beside(model: Any) -> Any:
    """Ids alone do not say which tokens are special."""
    if is_a(model, "transformers", "PreTrainedModel") and model.name_or_path:
        from transformers import AutoTokenizer

        with contextlib.suppress(OSError, ValueError):
            return AutoTokenizer.from_pretrained(model.name_or_path, local_files_only=True)
    return None


class TextModel(OfTexts, TorchModel):
    def __init__(self, model: Any, tokenizer: Any, layer: Any, options: Options, baseline: Any) -> None:
        if not isinstance(model, nn.Module):
            raise Error("texts need a torch.nn.Module, a transformers pipeline, or a pipeline that starts with TF-IDF")
        super().__init__(model, options, "cpu")
        embedding, self._baseline = _embedding_of(model, layer), str(baseline).lower()
        self._path = next(name for name, part in model.named_modules() if part is embedding)
        self._takes = set(getattr(signature_of(model), "parameters", ()))
        tokenizer, configuration = tokenizer or _tokenizer_beside(model), getattr(model, "config", None)
        padding = getattr(configuration, "pad_token_id", embedding.padding_idx)
        self._tokenize = Tokenizing(tokenizer, padding, takes_mask=bool(self._takes & {*MASKS, *LENGTHS}))
        limits = getattr(configuration, "max_position_embeddings", None), getattr(tokenizer, "model_max_length", None)
        self._most_tokens = min((limit for limit in limits if limit and limit > 0), default=float("inf"))
        self._directions: dict[int, Tensor] = {}

    @property
    def _embedding(self) -> Any:
        model: Any = self._model
        return model.get_submodule(self._path)

    def read(self, given: Any) -> list[Document]:
        documents = self._tokenize(given)
        for row, own in enumerate(documents):
            if len(own.ids) > self._most_tokens:
                raise Error(
                    f"row {row} has {len(own.ids):,} tokens, and the model takes {self._most_tokens:,}. Split it, or "
                    "cut it yourself by passing tokenizer(texts, truncation=True)"
                )
            if not own.ids or not 0 <= min(own.ids) <= max(own.ids) < self._embedding.num_embeddings:
                raise Error(f"row {row} has no tokens, or one that the model's embedding lacks")
        return documents

    def take(self, documents: list[Document]) -> None:
        super().take(documents)
        self._directions.clear()
        self._blanks: dict[int, Tensor] = {}
        self._find_form()
        with self.borrowed(), torch.no_grad():
            self._vectors = self._embedding(torch.arange(self._embedding.num_embeddings, device=self.device))
            self._usual_length, mean = self._vectors.norm(dim=1).median(), self._vectors.mean(0)
            self._pattern = self._any_text()
            mask = getattr(self._tokenize.known, "mask_token_id", None)
            named = {"zero": 0 * mean, "mean": mean}
            # [MASK] means something only to a model that was pretrained with it.
            if mask is not None and any(getattr(part, "name_or_path", "") for part in self._modules):
                self._blank = named.get(self._baseline, self._vectors[mask])
            elif self._baseline in named:
                self._blank = named[self._baseline]
            else:
                self._choose_blanks()

    def _any_text(self) -> Document:
        """One that does not depend on the user's texts, unless the model takes only their length."""
        pattern = self._tokenize(["a a a a a" if self._tokenize.known else [self._embedding.num_embeddings - 1] * 8])[0]
        try:
            self._with_vectors([pattern], lambda vectors, _: vectors)
        except RuntimeError:
            return self.documents[0]
        return pattern

    def _choose_blanks(self) -> None:
        """Each text's blank is the most ordinary of its own words, by what the model makes of nothing but that word.

        A word that is unusual among the whole vocabulary is never one. A text that has no others gets the vocabulary's.
        """

        def alone(ids: list[int]) -> Tensor:
            vectors = self._vectors[ids, None]
            returned = self._with_vectors(
                [self._pattern] * len(ids), lambda own, moves: torch.where(moves, vectors, own)
            )
            return self._picked(returned).reshape(len(ids), -1)

        def middle(outputs: Tensor) -> int:
            return int(torch.cdist(outputs, outputs, 1).sum(1).argmin())

        drawn = np.random.default_rng(0).permutation(len(self._vectors)).tolist()
        drawn = [id_ for id_ in drawn if id_ not in self._tokenize.special][:TRIED_WORDS]
        outputs = alone(drawn)
        usual, self._blank = outputs[middle(outputs)], self._vectors[drawn[middle(outputs)]]
        reach = (outputs - usual).abs().sum(1).quantile(ORDINARY_SHARE)
        for number, document in enumerate(self.documents):
            ids = (
                sorted({id_ for id_, span in zip(document.ids, document.spans, strict=True) if span})[:TRIED_WORDS]
                or drawn[:1]
            )
            outputs = alone(ids)
            ordinary = ((outputs - usual).abs().sum(1) <= reach).nonzero()[:, 0]
            if len(ordinary) >= FEWEST_ORDINARY:
                self._blanks[number] = self._vectors[ids[ordinary[middle(outputs[ordinary])]]]

    def _with_vectors(self, documents: list[Document], change: Any) -> Any:
        """Runs texts of one length. `change` is given their vectors and which of them move, and gives others."""
        ids = torch.tensor([own.ids for own in documents], device=self.device)
        is_moving = torch.tensor([[span is not None for span in own.spans] for own in documents], device=self.device)
        others = {
            name: ids.new_tensor([own.others[name] for own in documents])
            for name in self._takes & {*documents[0].others}
        }
        for name in self._takes - others.keys():
            if name in MASKS:
                others[name] = torch.ones_like(ids, dtype=torch.bool if name == "mask" else None)
            elif name in LENGTHS:
                others[name] = torch.full((len(ids),), ids.shape[1])
        calls: list[Tensor] = []

        def replace(_: nn.Module, given: tuple[Tensor], vectors: Tensor) -> Tensor:
            calls.append(given[0])
            if len(calls) == 1 and torch.equal(given[0], ids):
                return change(vectors, is_moving[..., None])
            if len(calls) == 1 and torch.equal(given[0], ids.T):
                return change(vectors.transpose(0, 1), is_moving[..., None]).transpose(0, 1)
            raise Error("the model must look up its ids once, as they are. Name the embedding that does with layer=")

        with self._embedding.register_forward_hook(replace):
            returned = self._model(ids, **others)
        if not calls:
            raise Error("the model does not call its embedding. Name the one that takes the ids with layer=")
        return returned

    def _at_blank(self, document: Document, start: Tensor) -> Tensor:
        """For each output, the direction in which the blanks raise it most, as long as a word's vector."""
        with torch.enable_grad():
            blank = start.clone().requires_grad_()
            shift = blank - start
            returned = self._with_vectors(
                [document], lambda own, moves: torch.where(moves, blank, own + shift * ~moves.any())
            )
            outputs = self._picked(returned).flatten()
            if not outputs.requires_grad:
                raise Error("the gradient is cut: PyTorch finds no way from the embedding to the output")
            slopes = torch.stack([torch.autograd.grad(own, blank, retain_graph=True)[0] for own in outputs])
        return nn.functional.normalize(slopes, eps=1e-30) * self._usual_length

    def typical(self) -> list[list[str]]:
        known, pattern = self._tokenize.known, self._pattern
        seen = {id_: token for own in self.documents for id_, token in zip(own.ids, own.tokens, strict=True)}
        with self.borrowed(), torch.no_grad():
            directions = self._at_blank(pattern, self._blank)
            signs = torch.eye(len(directions), device=self.device, dtype=self.dtype)
            signs -= (len(signs) > 1) / len(signs)
            signs, words = torch.cat([signs, -signs]), []
            for weights in signs:
                ids = ((self._vectors - self._blank) @ (weights @ directions)).argsort(descending=True)[:2000].tolist()
                names = {id_: known.decode([id_]).strip() if known else seen.get(id_, "") for id_ in ids}
                ids = [id_ for id_ in ids if names[id_].isalpha()][: max(MOST_TYPICAL, TRIED_WORDS // len(signs))]
                effects = self._effects(pattern, ids) @ weights if ids else torch.empty(0)
                best = [
                    names[ids[at]] for at in effects.argsort(descending=True) if effects[at] > 0.2 * effects.max() > 0
                ]
                words.append(list(dict.fromkeys(best))[:MOST_TYPICAL])
        return words

    def _effects(self, pattern: Document, ids: list[int]) -> Tensor:
        """What each of these words changes, in the middle of a blank text."""

        def change(vectors: Tensor, is_moving: Tensor) -> Tensor:
            vectors = torch.where(is_moving, self._blank, vectors)
            vectors[1:, vectors.shape[1] // 2] = self._vectors[ids]
            return vectors

        outputs = self._picked(self._with_vectors([pattern] * (len(ids) + 1), change)).reshape(len(ids) + 1, -1)
        return outputs[1:] - outputs[0]

    def _run(self, x: Tensor) -> Any:
        numbers, (absent, _, is_absent), leans = (
            self.numbers(x),
            x[:, self.room : self.room + 3].T,
            x[:, self.room + 3 :],
        )
        # The core asks for a lean's gradient only at a blank text.
        may_lean = leans.any(1) | (~x[:, : self.room].any(1) & x.requires_grad)
        for number in {
            number for number, leans in zip(numbers, may_lean, strict=True) if leans
        } - self._directions.keys():
            self._directions[number] = self._at_blank(self.documents[number], self._blanks.get(number, self._blank))
        blanks = torch.stack([self._blanks.get(number, self._blank) for number in numbers])[:, None]
        none = x.new_zeros(leans.shape[1], len(self._blank))
        lean = leans[:, None] @ torch.stack([self._directions.get(number, none) for number in numbers])

        def change(vectors: Tensor, is_moving: Tensor) -> Tensor:
            gone = (1 - x[:, : vectors.shape[1], None]) * is_moving
            of_all = (1 - absent[:, None, None]) * (is_moving | ~is_moving.any(1, keepdim=True))
            return vectors + gone * (blanks - vectors) + torch.where(is_absent[:, None, None] > 0, of_all, gone) * lean

        return self._with_vectors([self.documents[number] for number in numbers], change)

    def _by_length(self, x: Array) -> list[Array]:
        """Texts of one length run together, so that none is ever padded."""
        lengths = np.array([len(self.documents[number].ids) for number in self.numbers(x)])
        sets = [(np.flatnonzero(lengths == length), max(1, TOKENS_IN_CALL // length)) for length in np.unique(lengths)]
        return [some for rows, most in sets for some in np.array_split(rows, -(-len(rows) // most))]

    def forward(self, x: Array) -> Array:
        sets = self._by_length(x)
        outputs = [TorchModel.forward(self, x[rows]).reshape(len(rows), -1) for rows in sets]
        return np.concatenate(outputs)[np.argsort(np.concatenate(sets))]

    def backward(self, x: Array, weigh: Weigh) -> tuple[Array, Array]:
        outputs, gradients = np.full((len(x), self.outputs), 0.5, np.float32), np.empty_like(x)
        for rows in self._by_length(x):

            def weigh_some(own: Array, rows: Array = rows) -> Array:
                outputs[rows] = own.reshape(len(rows), -1)
                return weigh(outputs)[rows].reshape(own.shape)

            gradients[rows] = TorchModel.backward(self, x[rows], weigh_some)[1]
        return outputs, gradients

    def recover_logits(self, x: Array, probabilities: Array) -> bool:
        return super().recover_logits(x[:1], probabilities[:1])

    def measure(self, x: Array) -> tuple[int | None, int]:
        weights = sum(own.numel() for own in self._tensors()) - self._embedding.weight.numel()
        return USUAL_TOKENS * max(weights, len(self._blank)), 256
