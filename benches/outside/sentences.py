"""DistilBERT on SST-2, by the measures of Sanyal and Ren (Discretized Integrated Gradients, 2021)."""

import csv
import time
from collections.abc import Callable
from typing import Any

import footpoint
import numpy as np
import shap
import torch
import transformers
from captum.attr import DeepLift, GradientShap, IntegratedGradients
from harness import Array
from torch import Tensor, nn

from .methods import Scores

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MEASURES = ["log-odds", "comprehensiveness", "sufficiency", "seconds"]
EXPLAINED = 12


class Margin(nn.Module):
    """Of the positive class, from embeddings."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, embedded: Tensor) -> Tensor:
        return self.model(inputs_embeds=embedded).logits.diff(dim=1)[:, 0]


class Sentiment:
    def __init__(self, path: str) -> None:
        """The file has a header, and the sentences in its first column."""
        with open(path, encoding="utf-8") as file:
            sentences = [line[0] for line in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)][1:]
        self.sentences = np.random.default_rng(0).permutation(sentences).tolist()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(MODEL).requires_grad_(False)
        self.explainer = footpoint.Explainer(self.model, None, tokenizer=self.tokenizer, progress=False)
        self.words = torch.tensor([token for ids in self.tokenizer(sentences).input_ids for token in ids[1:-1]])

    def methods(self, sentence: str, ids: Tensor, sign: int) -> dict[str, Callable[[], Any]]:
        embed, margin = self.model.get_input_embeddings(), Margin(self.model)

        def in_captum(method: Any, inner: Tensor, **options: int) -> Tensor:
            """The special tokens stay."""
            baselines = embed(ids).repeat(len(inner), 1, 1)
            baselines[:, 1:-1] = inner
            return sign * method(margin).attribute(embed(ids), baselines, **options)[0].sum(1).detach()

        def by_shap() -> Array:
            def margins(texts: Array) -> Array:
                encoded = self.tokenizer(list(texts), padding=True, return_tensors="pt")
                return self.model(encoded.input_ids, encoded.attention_mask).logits.diff(dim=1)[:, 0].numpy()

            return sign * shap.Explainer(margins, self.tokenizer)([sentence], silent=True).values[0]

        zero, mask = torch.zeros(1, 1, 1), embed(torch.tensor([[self.tokenizer.mask_token_id]]))
        drawn = embed(self.words[torch.randint(len(self.words), (50, ids.shape[1] - 2))])
        return {
            "footpoint": lambda: np.nan_to_num(self.explainer.explain([sentence]).attributions[0]),
            "IG from zero": lambda: in_captum(IntegratedGradients, zero),
            "IG from [MASK]": lambda: in_captum(IntegratedGradients, mask),
            "GradientShap": lambda: in_captum(GradientShap, drawn, n_samples=50),
            "DeepLIFT": lambda: in_captum(DeepLift, zero),
            "SHAP": by_shap,
        }

    def measures(self, ids: Tensor, target: int, attributions: Array) -> list[float]:
        """The top fifth of all tokens are masked, deleted, and kept alone with the special ones."""
        is_top = torch.zeros(ids.shape[1], dtype=torch.bool)
        is_top[np.argsort(-attributions, kind="stable")[: max(1, ids.shape[1] // 5)]] = True
        is_kept = is_top.clone()
        is_kept[[0, -1]] = True
        changed = [ids, ids.masked_fill(is_top, self.tokenizer.mask_token_id), ids[:, ~is_top], ids[:, is_kept]]
        own, masked, deleted, kept = (float(self.model(one).logits.softmax(1)[0, target]) for one in changed)
        return [np.log(masked / own), own - deleted, own - kept]

    def scores(self, seed: int) -> Scores:
        """The model is given, so each seed has sentences of its own."""
        torch.manual_seed(seed)
        np.random.seed(seed)
        lines: dict[str, list[list[float]]] = {}
        for sentence in self.sentences[seed * EXPLAINED : (seed + 1) * EXPLAINED]:
            ids = self.tokenizer(sentence, return_tensors="pt").input_ids
            target = int(self.model(ids).logits.argmax())
            for name, method in self.methods(sentence, ids, 2 * target - 1).items():
                start, attributions = time.perf_counter(), np.asarray(method())
                seconds = time.perf_counter() - start
                lines.setdefault(name, []).append([*self.measures(ids, target, attributions), seconds])
        for name, own in lines.items():
            yield from ((f"SST-2: {what}", name, mean) for what, mean in zip(MEASURES, np.mean(own, 0), strict=True))
