"""The attributions against Captum's, from the baselines that footpoint chose."""

import footpoint
import numpy as np
import pytest
import torch
from captum.attr import IntegratedGradients, LayerIntegratedGradients
from conftest import fitted
from torch import nn


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = nn.LSTM(4, 8, batch_first=True), nn.Linear(8, 3)

    def forward(self, x):
        return self.head(self.lstm(x)[0].mean(1))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.lift, self.head = nn.Linear(4, 8), nn.Linear(8, 3)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)

    def forward(self, x):
        return self.head(self.encoder(self.lift(x)).mean(1))


class Text(nn.Module):
    def __init__(self, masks=False):
        super().__init__()
        self.embedding, self.rest, self.masks = nn.Embedding(12, 4), Recurrent(), masks

    def forward(self, tokens):
        return self.rest(self.embedding(tokens) * ((tokens != 0)[..., None] if self.masks else 1))


def cnn():
    convolutions = [nn.Conv2d(2, 4, 3, padding="same"), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(4 * 3 * 4, 3))


def mlp():
    return nn.Sequential(nn.Linear(7, 12), nn.ReLU(), nn.Linear(12, 12), nn.ReLU(), nn.Linear(12, 3))


SUBJECTS = {"mlp": (mlp, [7]), "cnn": (cnn, [2, 6, 8]), "lstm": (Recurrent, [6, 4]), "attention": (Transformer, [6, 4])}


def subject(name):
    make, shape = SUBJECTS[name]
    y = torch.arange(90) % 3
    x = torch.randn(90, *shape) + 0.7 * torch.randn(3, *shape)[y]
    return fitted(make(), x, y, 25), x


def score_of(model):
    def score(points, pairs):
        chosen = model(points).gather(1, pairs)
        return (chosen[:, 0] - chosen[:, 1]).sigmoid()

    return score


def pairs_of(result):
    return torch.tensor(np.stack([result.target, result.diagnostics["against"]], 1)).long()


def error(ours, theirs):
    return np.linalg.norm(ours - theirs.detach().numpy()) / np.linalg.norm(theirs.detach().numpy())


@pytest.mark.parametrize(("name", "kernels"), [*((name, False) for name in SUBJECTS), ("mlp", True), ("cnn", True)])
def test_integrated_gradients_are_captums(name, kernels):
    model, x = subject(name)
    samples, method = x[:6], IntegratedGradients(score_of(model))
    result = footpoint.explain(model, x, samples, steps=50, kernels=kernels)
    assert ("own kernels" in result.notes[0]) == kernels
    assert result.attributions.shape == result.baselines.shape == samples.shape

    baselines, pairs = footpoint.baselines(model, x, samples, kernels=kernels), pairs_of(result)
    np.testing.assert_array_equal(baselines, result.baselines)
    np.testing.assert_allclose(score_of(model)(baselines, pairs).detach(), 0.5, atol=2e-3)
    assert error(result.attributions, method.attribute(samples, baselines, None, pairs, n_steps=50)) < 1e-4

    refined = footpoint.explain(model, x, samples, kernels=kernels)
    assert error(refined.attributions, method.attribute(samples, baselines, None, pairs, n_steps=600)) < 0.01


@pytest.mark.parametrize("name", ["lstm", "attention"])
def test_the_foot_point_lies_on_the_boundary_along_the_gradient(name):
    model, x = subject(name)
    result = footpoint.explain(model, x, x[:2], baseline="optimal", count=40)
    points = torch.tensor(result.baselines, requires_grad=True)
    scores = score_of(model)(points, pairs_of(result))
    np.testing.assert_allclose(scores.detach(), 0.5, atol=2e-3)
    gradients = torch.autograd.grad(scores.sum(), points)[0]
    assert nn.functional.cosine_similarity(gradients.flatten(1), (x[:2] - points).flatten(1)).min() > 0.97


@pytest.mark.parametrize("head", [nn.Identity(), nn.Softmax(1), nn.LogSoftmax(1)], ids=str)
@pytest.mark.parametrize(("classes", "kernels"), [(2, False), (3, False), (3, True)])
def test_a_classs_own_logit_is_captums_target(head, classes, kernels):
    x, model = torch.randn(20, 7), nn.Sequential(nn.Linear(7, 12), nn.Tanh(), nn.Linear(12, classes))
    settings = {"score": "class-logit", "baseline": 0, "steps": 20, "kernels": kernels}
    result = footpoint.explain(nn.Sequential(model, head), x, **settings)
    assert ("own kernels" in result.notes[0]) == kernels and len(set(result.target)) > 1
    theirs = IntegratedGradients(model).attribute(x, 0, target=result.target.tolist(), n_steps=20)
    assert error(result.attributions, theirs) < 1e-4
    explanation = result.to_shap()
    assert error(explanation.base_values + explanation.values.sum(1), model(x).amax(1)) < 1e-4


@pytest.mark.parametrize("kernels", [False, True])
def test_a_regression_is_explained_in_its_own_units(kernels):
    x, model = torch.randn(60, 7), nn.Sequential(nn.Linear(7, 12), nn.Tanh(), nn.Linear(12, 1))
    model[2].weight.data *= 40
    model[2].bias.data[:] = 60
    ages, method = model(x).detach()[:, 0], IntegratedGradients(model)
    result = footpoint.explain(model, x, threshold=60, steps=30, kernels=kernels)
    assert result.classes == ["below 60", "above 60"] and list(result.predicted) == (ages > 60).tolist()
    baselines = torch.tensor(result.baselines)
    np.testing.assert_allclose(model(baselines).detach(), 60, atol=0.05)
    assert error(result.attributions, method.attribute(x, baselines, n_steps=30)) < 1e-4
    explanation = result.to_shap()
    np.testing.assert_allclose(explanation.base_values + explanation.values.sum(1), ages, atol=1e-2)
    assert result.plot(0).get_xlabel() == "attribution to the prediction"
    with pytest.raises(footpoint.Error, match="no probabilities"):
        _ = result.probabilities

    for sign in ({"regression": True}, {"label": ages}):
        result = footpoint.explain(model, x, baseline="mean", steps=30, kernels=kernels, **sign)
        assert error(result.attributions, method.attribute(x, x.mean(0)[None], n_steps=30)) < 1e-4
    assert any("R² 1.000" in note for note in result.notes)

    share = nn.Sequential(nn.Linear(7, 1), nn.Sigmoid())
    result = footpoint.explain(share, x, regression=True, baseline=0, steps=30, kernels=kernels)
    assert error(result.attributions, IntegratedGradients(share).attribute(x, 0, n_steps=30)) < 1e-4


def test_tokens_are_explained_from_their_embedding():
    tokens = torch.randint(0, 12, (90, 6))
    model, padding = fitted(Text(), tokens, tokens[:, 2] % 3, 25), torch.zeros(1, 6, dtype=torch.long)
    with pytest.raises(footpoint.Error, match="layer=model.embedding"):
        footpoint.explain(model, tokens)
    result = footpoint.explain(model, tokens, tokens[:4], layer=model.embedding, baseline=padding, steps=50)
    method = LayerIntegratedGradients(score_of(model), model.embedding)
    assert error(result.attributions, method.attribute(tokens[:4], padding, None, pairs_of(result))) < 1e-4

    masking = Text(masks=True)
    with pytest.raises(footpoint.Error, match="uses its input outside layer="):
        footpoint.explain(masking, tokens, layer=masking.embedding, baseline=padding)


@pytest.mark.parametrize(
    "layer",
    [nn.LeakyReLU(0.2), nn.ELU(0.7), nn.SELU(), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Mish(), nn.Tanh()]
    + [nn.Sigmoid(), nn.LayerNorm(8), nn.LayerNorm(8, elementwise_affine=False), nn.BatchNorm1d(8), nn.Dropout()],
    ids=str,
)
def test_each_layer_of_the_fast_path_has_pytorchs_gradient(layer):
    x = torch.randn(40, 2, 9)
    front = nn.Sequential(nn.Conv1d(2, 4, 3, 2, 1, bias=False), nn.MaxPool1d(2), nn.Flatten())
    model = fitted(nn.Sequential(front, layer, nn.Linear(8, 3), nn.LogSoftmax(1)), x, torch.arange(40) % 3, 3)
    result = footpoint.explain(model, x, baseline=0, steps=20)
    assert "own kernels" in result.notes[0]
    theirs = IntegratedGradients(score_of(model)).attribute(x, 0, None, pairs_of(result), n_steps=20)
    assert error(result.attributions, theirs) < 1e-4
