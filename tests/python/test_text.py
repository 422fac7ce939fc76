"""Texts, through tiny models of our own."""

import re

import footpoint
import numpy as np
import pandas
import pytest
import shap
import tokenizers
import torch
import transformers
from captum.attr import IntegratedGradients
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from torch import nn

FILLERS = ["the", "wound", "is", "very", "today", "it", "a"]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FILLERS, "heal", "##ing", "worse", "fever", "."]
TEXTS = ["The wound is HEALING.", "It is worse today", "A very very worse wound is healing healing today."]


def corpus(*reasons, count=120):
    random = np.random.default_rng(0)
    words = [[*random.choice(FILLERS, random.integers(2, 6)), reasons[number % 2]] for number in range(count)]
    return [" ".join(random.permutation(own)).strip() for own in words], np.arange(count) % 2


def train(model, loss, steps):
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    return model.eval()


@pytest.fixture(scope="module")
def tokenizer():
    made = tokenizers.BertWordPieceTokenizer({token: place for place, token in enumerate(VOCABULARY)})
    special = dict(zip(["pad_token", "unk_token", "cls_token", "sep_token", "mask_token"], VOCABULARY, strict=False))
    names = ["input_ids", "token_type_ids", "attention_mask"]
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made._tokenizer, model_input_names=names, **special)


@pytest.fixture(scope="module")
def bert(tokenizer):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    names = {"id2label": {0: "ill", 1: "well"}, "max_position_embeddings": 32}
    model = transformers.BertForSequenceClassification(
        transformers.BertConfig(vocab_size=len(VOCABULARY), **sizes, **names)
    )
    # Each "healing" adds 2 to the margin, and each "worse" takes 2 off.
    random = np.random.default_rng(0)
    words = [random.choice([*FILLERS, ".", "worse", "healing"], random.integers(3, 10)) for _ in range(200)]
    margins = torch.tensor([2.0 * (sum(own == "healing") - sum(own == "worse")) for own in words])
    batch = tokenizer([" ".join(own) for own in words], padding=True, return_tensors="pt")
    return train(model.eval(), lambda: nn.functional.mse_loss(model(**batch).logits.diff()[:, 0], margins), 100)


def own_probabilities(model, tokenizer, *text):
    return model(**tokenizer(*text, return_tensors="pt")).logits.softmax(1)[0].detach()


def test_the_word_that_decides_leads_and_the_baseline_is_on_the_boundary(bert, tokenizer):
    result = footpoint.explain(bert, TEXTS, tokenizer=tokenizer)
    assert result.tokens[0] == ["[CLS]", "the", "wound", "is", "heal", "##ing", ".", "[SEP]"]
    assert result.attributions[0].shape == (8,) and not result.attributions[0][[0, -1]].any()
    np.testing.assert_allclose(
        result.probabilities, [own_probabilities(bert, tokenizer, own) for own in TEXTS], atol=1e-5
    )
    np.testing.assert_allclose(result.diagnostics["baseline_score"], 0.5, atol=1e-3)
    sums = [own.sum() for own in result.attributions] + result.absent
    np.testing.assert_allclose(sums, result.diagnostics["score"] - 0.5, rtol=0.01)
    frame = result.to_frame()
    assert list(frame.loc[0].word[:5]) == ["The", "wound", "is", "HEALING", "."] and result.classes == ["ill", "well"]
    assert frame.loc[0].nlargest(1, "attribution").word.item() == "HEALING"
    assert frame.loc[2].nsmallest(1, "opposing").word.item() == "worse"


def test_a_tokens_attribution_is_captums_sum_over_its_vector(bert, tokenizer):
    result, ids = footpoint.explain(bert, TEXTS[2], tokenizer=tokenizer, baseline="mean"), tokenizer(TEXTS[2]).input_ids
    weight = bert.get_input_embeddings().weight.detach()
    vectors, start = weight[ids][None], weight[ids][None].clone()
    start[0, 1:-1] = weight.mean(0)
    method = IntegratedGradients(lambda own: bert(inputs_embeds=own).logits.softmax(1))
    theirs = method.attribute(vectors, start, int(result.target[0]), n_steps=300)[0].sum(1).numpy()
    assert np.linalg.norm(result.attributions[0] - theirs) <= 0.01 * np.linalg.norm(theirs)


@pytest.mark.parametrize("form", ["alone", "pipeline", "padded", "left", "ids"])
def test_padding_and_batching_change_no_result(bert, tokenizer, form):
    side = "left" if form == "left" else "right"
    batch = tokenizer(TEXTS, padding="max_length", max_length=30, padding_side=side, return_tensors="pt")
    model, data, settings = {
        "alone": (bert, TEXTS[0], {"tokenizer": tokenizer}),
        "pipeline": (transformers.pipeline("text-classification", bert, tokenizer=tokenizer), TEXTS, {}),
        "ids": (bert, batch.input_ids, {"layer": bert.bert.embeddings, "tokenizer": tokenizer}),
    }.get(form, (bert, batch, {"tokenizer": tokenizer}))
    ours, wanted = footpoint.explain(model, data, **settings), footpoint.explain(bert, TEXTS, tokenizer=tokenizer)
    assert ours.tokens[0] == wanted.tokens[0]
    np.testing.assert_allclose(ours.attributions[0], wanted.attributions[0], atol=1e-4)


def test_a_pair_keeps_its_token_types(bert, tokenizer):
    result = footpoint.explain(bert, [TEXTS[:2]], tokenizer=tokenizer)
    np.testing.assert_allclose(result.probabilities[0], own_probabilities(bert, tokenizer, *TEXTS[:2]), atol=1e-5)
    assert list(result.to_frame().word[4:7]) == [".", "It", "is"]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [(["it", "it " * 31], "row 1 has 33 tokens, and the model takes 32"), (["it", None], "row 1 is neither")],
)
def test_a_bad_text_is_refused_by_name(bert, tokenizer, texts, cause):
    with pytest.raises(footpoint.Error, match=cause):
        footpoint.explain(bert, texts, tokenizer=tokenizer)


def test_any_script_stays_as_it_was_written_and_markup_stays_text(bert, tokenizer, tmp_path, monkeypatch):
    text = "=cmd() <script>x</script> Café́ घाव 伤口 👩‍⚕️ is\tworse \x1b[2J"
    result = footpoint.explain(bert, pandas.Series([text], ["P1"]), tokenizer=tokenizer)
    assert {"Café́", "घाव", "👩‍⚕️"} <= set(result.to_frame().loc["P1"].word)
    for ending in ("html", "csv", "json", "npz"):
        result.save(tmp_path / f"result.{ending}")
    shown = re.search('<p class="text".*?</p>', (tmp_path / "result.html").read_text(), re.DOTALL)[0]
    assert re.sub("</?(p|span)[^>]*>", "", shown) == text.replace("<", "&lt;").replace(">", "&gt;")
    assert pandas.read_csv(tmp_path / "result.csv").feature[0] == "'="
    for ending in ("json", "npz"):
        np.testing.assert_equal(
            footpoint.load(tmp_path / f"result.{ending}").to_frame().to_numpy(), result.to_frame().to_numpy()
        )
    assert "\x1b" not in str(result) and "".join(result.to_shap()[0].data) == text
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[0m" in str(result) and "\x1b[2J" not in str(result)


def test_shaps_text_plot_and_our_own_take_the_result(bert, tokenizer):
    result = footpoint.explain(bert, TEXTS, tokenizer=tokenizer)
    assert "HEALING" in shap.plots.text(result.to_shap(), display=False)
    assert "HEALING" in [label.get_text() for label in result.plot(0).get_yticklabels()]


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm, self.head = (
            nn.Embedding(len(VOCABULARY), 8),
            nn.LSTM(8, 8, batch_first=True),
            nn.Linear(8, 2),
        )

    def forward(self, ids):
        return self.head(self.lstm(self.embedding(ids))[0].amax(1))


def split(text):
    return [VOCABULARY.index(word) for word in text.split()]


def test_a_class_that_is_due_to_an_absent_word_blames_no_filler():
    (texts, labels), model = corpus("", "fever", count=40), Recurrent()
    ids, labels = [torch.tensor([split(text)]) for text in texts], torch.from_numpy(labels)
    train(model, lambda: nn.CrossEntropyLoss(label_smoothing=0.05)(torch.cat([*map(model, ids)]), labels), 30)
    result = footpoint.explain(model, ["the wound is very", "the fever is very"], tokenizer=split)
    assert list(result.predicted) == [0, 1] and result.tokens[1][result.attributions[1].argmax()] == "fever"
    assert "absent" in result.warnings[0][0] and '"fever"' in result.warnings[0][0]
    assert result.absent[0] > 0.5 * (result.absent[0] + result.attributions[0].sum()) and result.absent[1] == 0


def test_tf_idf_with_a_linear_model_has_its_closed_form():
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=50)).fit(*corpus("worse", "healing"))
    result = footpoint.explain(model, TEXTS[2], baseline="zero", score="logit", target=1)
    terms = pandas.Series(
        model[0].transform(TEXTS[2:]).toarray()[0] * model[1].coef_[0], model[0].get_feature_names_out()
    )
    ours = result.to_frame().groupby("word").attribution.sum()
    np.testing.assert_allclose(ours.drop(["A", "."]), terms[ours.index.drop(["A", "."])], atol=1e-4)


@pytest.mark.parametrize("last", [LogisticRegression(C=50), MultinomialNB()])
def test_a_report_ranks_words_and_an_aggregate_one_has_no_rare_ones(last, tmp_path):
    texts, labels = corpus("worse", "healing", count=40)
    texts[:12:2] = ["the wound of Zzyzx is worse"] * 6
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), last).fit(texts, labels)
    np.testing.assert_allclose(footpoint.explain(model, texts).probabilities, model.predict_proba(texts), atol=1e-5)
    words = footpoint.report(model, texts, label=labels).to_frame()
    assert [words.loc[own].index[0] for own in "01"] == ["worse", "healing"] and words.texts["0", "zzyzx"] == 6
    footpoint.report(model, texts, label=labels, aggregate=True).save(tmp_path / "paper")
    written = " ".join(path.read_text() for path in (tmp_path / "paper").iterdir()).lower()
    assert "healing" in written and "zzyzx" not in written
