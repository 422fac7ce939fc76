"""The user's model is left as it was, and each of its quirks gets the right result or an error that names it."""

import copy
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback

import footpoint
import numpy as np
import pytest
import torch
from torch import nn


def attributions(model, x, **settings):
    return footpoint.explain(model, x, x[:8], **{"steps": 30, "kernels": False} | settings).attributions


def assert_same(ours, wanted, share=1e-3):
    assert np.linalg.norm(ours - wanted) <= share * np.linalg.norm(wanted)


class Wrapped(nn.Module):
    def __init__(self, inner, forward):
        super().__init__()
        self.inner, self.own_forward = inner, forward

    def forward(self, x):
        return self.own_forward(self, x)


def as_given(model):
    return model


def as_function(model):
    return lambda x: model(x)


@pytest.mark.parametrize("form", [as_given, as_function, lambda model: model.forward])
@pytest.mark.parametrize("kernels", [False, True])
def test_a_model_in_training_is_explained_as_in_evaluation_and_left_alone(mlp, x, form, kernels):
    model = nn.Sequential(nn.BatchNorm1d(30), nn.Dropout(0.5), mlp).train()
    mlp[0].eval().requires_grad_(False)
    model(x).sum().backward()
    gradients = [None if weight.grad is None else weight.grad.clone() for weight in model.parameters()]
    before, random_state = copy.deepcopy(model), torch.get_rng_state()

    ours = attributions(form(model), x, kernels=kernels)

    assert [part.training for part in model.modules()] == [part.training for part in before.modules()]
    torch.testing.assert_close(model.state_dict(), before.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close([weight.grad for weight in model.parameters()], gradients, rtol=0, atol=0)
    assert [weight.requires_grad for weight in model.parameters()] == [own.requires_grad for own in before.parameters()]
    assert torch.equal(torch.get_rng_state(), random_state)
    assert_same(ours, attributions(before.eval(), x))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_modes_change_nothing(mlp, x, mode):
    with mode():
        modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")
        ours = attributions(mlp, x)
        assert modes == (torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu"))
    np.testing.assert_array_equal(ours, attributions(mlp, x))


def margin(logits):
    return logits[:, 1:] - logits[:, :1]


HEADS = {
    "softmax": lambda z: z.softmax(1),
    "log softmax": lambda z: z.log_softmax(1),
    "exp of log softmax": lambda z: z.log_softmax(1).exp(),
    "second column": lambda z: z.softmax(1)[:, 1],
    "one logit": margin,
    "squeezed logit": lambda z: margin(z).squeeze(),
    "sigmoid": lambda z: torch.sigmoid(margin(z))[:, 0],
    "sigmoid and its rest": lambda z: (lambda p: torch.cat([1 - p, p], 1))(margin(z).sigmoid()),
    "one of several labels": lambda z: torch.cat([z, margin(z)], 1).sigmoid()[:, 2],
    "dict": lambda z: {"hidden": 2 * z, "logits": z},
}


@pytest.mark.parametrize("head", HEADS)
def test_any_head_gives_the_logits_result(mlp, x, head):
    """In float32 the sigmoid of these logits is often exactly 1."""
    assert (margin(2 * mlp(x)).sigmoid() == 1).any()
    wanted = attributions(lambda x: 2 * mlp(x), x, score="logit")
    assert_same(attributions(lambda x: HEADS[head](2 * mlp(x)), x, score="logit"), wanted)


def test_a_sequential_that_ends_in_probabilities_takes_the_fast_path(mlp, x):
    result = footpoint.explain(nn.Sequential(mlp, nn.Softmax(1)), x, x[:8], steps=30)
    assert "own kernels" in result.notes[0]
    assert_same(result.attributions, attributions(mlp, x))


def test_an_ensemble_is_not_taken_for_its_last_member(mlp, x):
    def mean(x):
        return (mlp(x).softmax(1) + (0.3 * mlp(x)).softmax(1)) / 2

    assert_same(attributions(mean, x), attributions(lambda x: mean(x).log(), x))


def test_a_hook_keeps_a_sequential_in_pytorch(mlp, x):
    mlp[2].register_forward_hook(lambda _, __, output: torch.where(output > 1e3, 0, output))
    assert "PyTorch" in footpoint.explain(mlp, x, x[0]).notes[0]


def test_a_probability_that_is_written_out_needs_a_word(mlp, x):
    def by_hand(x):
        return 1 / (1 + torch.exp(-0.2 * margin(mlp(x))))

    with pytest.raises(footpoint.Error, match='returns="probabilities"'):
        attributions(by_hand, x)
    assert_same(attributions(by_hand, x, returns="probabilities"), attributions(lambda x: 0.2 * mlp(x), x))
    with pytest.raises(footpoint.Error, match="exactly 0 or 1"):
        attributions(lambda x: 1 / (1 + torch.exp(-9 * margin(mlp(x)))), x, returns="probabilities")


def test_one_of_several_outputs_can_be_chosen(mlp, x):
    assert_same(attributions(lambda x: (x, mlp(x)), x, output=1), attributions(mlp, x))


@pytest.mark.parametrize("form", [as_given, as_function])
def test_float64(mlp, x, form):
    assert_same(attributions(form(copy.deepcopy(mlp).double()), x.double()), attributions(mlp, x))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_runs_as_a_float32_copy(mlp, x, dtype):
    ours = attributions(mlp.to(dtype), x.to(dtype))
    assert mlp[0].weight.dtype == dtype
    with pytest.raises(footpoint.Error, match="half-precision"):
        attributions(as_function(mlp), x)
    np.testing.assert_array_equal(ours, attributions(mlp.float(), x.to(dtype).float()))


def test_a_model_may_write_into_its_input(mlp, x):
    kept = x.clone()
    assert_same(attributions(lambda x: mlp(x.mul_(2)), x), attributions(lambda x: mlp(2 * x), x))
    assert torch.equal(x, kept)


def with_rounded_column(x):
    return torch.cat([x[:, :7], 3 * x[:, 7:8].round(), x[:, 8:]], 1)


FAULTS = {
    "finds no way": lambda mlp, x: mlp(x.detach()),
    "gradient is cut or wrong": lambda mlp, x: mlp(x) + mlp(x).detach(),
    "gradient is cut: it is 0": lambda mlp, x: mlp(x.round()),
    'gradient is cut for "x8"': lambda mlp, x: mlp(with_rounded_column(x)),
    "other outputs each time": lambda mlp, x: mlp(nn.functional.dropout(x)),
    "other rows of its batch": lambda mlp, x: mlp(x - x.mean(0)),
    "Return logits, and not classes": lambda mlp, x: mlp(x).argmax(1),
    "Choose one of 0, 1 with output=": lambda mlp, x: (mlp(x), x),
    r"returned the shape \(3, 30, 30\)": lambda mlp, x: x[:, None] * x[..., None],
    "NaN or infinity for every row": lambda mlp, x: mlp(x) * torch.nan,
    "Take its autocast out": lambda mlp, x: torch.autocast("cpu")(mlp)(x),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(mlp, x, cause):
    model = Wrapped(mlp, lambda own, x: FAULTS[cause](own.inner, x)).train()
    with pytest.raises(footpoint.Error, match=cause):
        attributions(model, x)
    assert model.training


def test_a_column_without_a_gradient_can_be_held(mlp, x):
    result = footpoint.explain(lambda x: mlp(with_rounded_column(x)), x, x[:8], fix=["x8"])
    is_explained = result.target >= 0
    assert is_explained.sum() > 4 and np.isnan(result.attributions[:, 7]).all()
    assert result.diagnostics["completeness_gap"][is_explained].max() < 0.005


def test_a_missing_value_is_named_or_mended(mlp, patients):
    frame = patients[0].copy()
    frame.iloc[5, 1] = np.nan
    for data, column in [(frame, "mean texture"), (frame.to_numpy(), "x2")]:
        with pytest.raises(footpoint.Error, match=f'data: row 5, column "{column}": .* missing="drop" leaves'):
            footpoint.explain(mlp, data)
    assert list(footpoint.explain(mlp, frame, frame[3:8], missing="drop").index) == ["P003", "P004", "P006", "P007"]
    assert "filled in" in footpoint.explain(mlp, frame, frame.iloc[5], missing="fill").warnings[0][-1]


@pytest.mark.parametrize("call", [footpoint.explain, footpoint.compare])
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize("calls_before", [0, 45])
def test_an_exception_comes_back_with_its_traceback(mlp, x, call, kind, calls_before):
    calls = []

    def fragile(x):
        calls.append(len(x))
        if len(calls) == calls_before + 1:
            raise kind("from the model")
        return mlp(x)

    with pytest.raises(kind, match="from the model") as caught:
        call(fragile, x, x[:4])
    assert traceback.extract_tb(caught.tb)[-1].name == "fragile"
    assert len(calls) == calls_before + 1


@pytest.mark.parametrize("baseline", ["contrast", "optimal", "expected:4"])
def test_the_model_is_called_from_the_calling_thread_only(mlp, x, baseline):
    threads, results = set(), []
    explainer = footpoint.Explainer(
        lambda x: threads.add(threading.get_ident()) or mlp(x), x, baseline=baseline, count=1100, steps=8
    )
    caller = threading.Thread(target=lambda: results.append(explainer.explain(x[:40])))
    caller.start()
    caller.join()
    assert threads == {caller.ident} and len(results[0]) == 40


def test_other_threads_run_meanwhile_and_ctrl_c_stops_the_kernels(mlp, x, capsys):
    """Uninterrupted, this would take many minutes. The signal can only be sent while the lock is free."""
    explainer = footpoint.Explainer(mlp, x.repeat(200, 1), baseline="expected:100", steps=400)

    def interrupt():
        while "Explaining: " not in capsys.readouterr().err:
            time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        explainer.explain()
    assert len(explainer.explain(x[0])) == 1


def test_a_batch_shrinks_when_memory_runs_out(mlp, x):
    def cramped(x):
        if len(x) > 50:
            raise torch.OutOfMemoryError
        return mlp(x)

    assert_same(attributions(cramped, x), attributions(mlp, x))


def test_a_large_model_gets_small_batches(monkeypatch):
    monkeypatch.setattr("footpoint._torch.MOST_SAVED_BYTES", 2**22)
    sizes, model = [], nn.Sequential(nn.Conv2d(1, 64, 1), nn.Tanh(), nn.AdaptiveAvgPool2d(1), nn.Conv2d(64, 2, 1))
    model.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    footpoint.explain(model, torch.randn(1, 1, 32, 32), baseline=0, steps=40)
    assert 3 < max(sizes) <= 2**22 / (64 * 32 * 32 * 4)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs fork")
def test_a_forked_process_can_explain_too(mlp, x):
    wanted = footpoint.explain(mlp, x)
    context = multiprocessing.get_context("fork")
    with context.Pool(1) as pool:
        result = pool.apply_async(footpoint.explain, (mlp, x.numpy())).get(60)
    np.testing.assert_array_equal(result.attributions, wanted.attributions)
