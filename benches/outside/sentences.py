"""DistilBERT on SST-2, by the measures of Sanyal and Ren (Discretized Integrated Gradients, 2021)."""

import csv
import os
import time
import warnings
from collections.abc import Callable
from typing import Any

import footpoint
import numpy as np
import torch
from captum.attr import LayerIntegratedGradients
from harness import Array
from torch import Tensor

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MEASURES = ["log-odds", "comprehensiveness", "sufficiency", "negative share", "seconds"]


class Sentiment:
    def __init__(self) -> None:
        import transformers

        self.tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(MODEL).requires_grad_(False)
        self.explainer = footpoint.Explainer(self.model, None, tokenizer=self.tokenizer, progress=False)

    def probabilities(self, ids: Tensor) -> Tensor:
        return self.model(ids).logits.softmax(1)

    def from_token(self, token: int) -> Callable[[Tensor, int], Any]:
        """Captum's IG of the margin."""

        def attribute(ids: Tensor, target: int) -> Any:
            start = ids.clone()
            start[0, 1:-1] = token
            signs = torch.tensor([1.0, -1]) * (1 - 2 * target)
            method = LayerIntegratedGradients(
                lambda own: self.model(own).logits @ signs, self.model.get_input_embeddings()
            )
            return method.attribute(ids, start, n_steps=50)[0].sum(1)

        return attribute

    def by_masking(self, ids: Tensor, target: int) -> Any:
        masked = ids.repeat(ids.shape[1], 1)
        masked[range(1, len(masked) - 1), range(1, len(masked) - 1)] = self.tokenizer.mask_token_id
        margins = self.model(masked).logits.diff(dim=1)[:, 0] * (2 * target - 1)
        return margins[0] - margins

    def measures(self, ids: Tensor, target: int, attributions: Array) -> list[float]:
        """The top fifth of all tokens are masked, deleted, and kept alone with the special ones."""
        is_top = torch.zeros(ids.shape[1], dtype=torch.bool)
        is_top[np.argsort(-attributions, kind="stable")[: max(1, ids.shape[1] // 5)]] = True
        is_kept = is_top.clone()
        is_kept[[0, -1]] = True
        changed = [ids, ids.masked_fill(is_top, self.tokenizer.mask_token_id), ids[:, ~is_top], ids[:, is_kept]]
        own, masked, deleted, kept = (float(self.probabilities(one)[0, target]) for one in changed)
        negative = -attributions.clip(max=0).sum() / max(np.abs(attributions).sum(), 1e-30)
        return [np.log(masked / own), own - deleted, own - kept, negative]


def on_sentences(path: str, count: int) -> dict[str, Array]:
    """For each method, the measures of each of some sentences, which are drawn at random."""
    with open(path, encoding="utf-8") as file:
        sentences = [line[0] for line in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)][1:]
    sentences = np.random.default_rng(0).permutation(sentences)[:count].tolist()
    subject, found = Sentiment(), {}
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        ours = iter(subject.explainer.explain(sentences).attributions)
        seconds = (time.perf_counter() - start) / len(sentences)
    methods: dict[str, Callable[[Tensor, int], Any]] = {
        "footpoint": lambda *_: np.nan_to_num(next(ours)),
        "IG from [PAD]": subject.from_token(subject.tokenizer.pad_token_id),
        "IG from [MASK]": subject.from_token(subject.tokenizer.mask_token_id),
        "masking one token": subject.by_masking,
    }
    for name, method in methods.items():
        lines = []
        for sentence in sentences:
            ids = subject.tokenizer(sentence, return_tensors="pt").input_ids
            target, start = int(subject.probabilities(ids).argmax()), time.perf_counter()
            attributions = np.asarray(method(ids, target))
            took = seconds if name == "footpoint" else time.perf_counter() - start
            lines.append([*subject.measures(ids, target, attributions), took])
        found[name] = np.array(lines)
    return found


def text() -> None:
    """SST2 names a TSV file with a header and the sentences in its first column. SENTENCES says how many to take."""
    if "SST2" not in os.environ:
        print("text: skipped. Give SST-2's validation sentences, as in scripts/bench text sst2-dev.tsv")
        return
    for name, lines in on_sentences(os.environ["SST2"], int(os.environ.get("SENTENCES", 100))).items():
        errors = lines.std(0, ddof=1) / np.sqrt(len(lines))
        cells = (
            f"{own} {mean:.3f} ± {error:.3f}" for own, mean, error in zip(MEASURES, lines.mean(0), errors, strict=True)
        )
        print(f"{name}: {'; '.join(cells)}", flush=True)
