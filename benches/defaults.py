"""What users run: the contrast on a table, expected gradients, and the integral without --steps."""

import copy
import functools
import itertools

import numpy as np
import peers
import subjects
import torch
from harness import FOLDER, Array, fastest, footpoint, need_agreement, report, result
from speed import class_pairs
from torch import Tensor


def errors(found: Array, wanted: Array) -> Array:
    """Each row's, as a share of its length."""
    return np.linalg.norm(found - wanted, axis=1) / np.linalg.norm(wanted, axis=1)


def cohort() -> None:
    """Both sides find the contrast points and integrate from them: footpoint exactly, and PyTorch with 50 nodes.

    footpoint's time also has two more integrals, for what opposes and from the data's mean.
    """
    model, data, column = subjects.cohort()
    names = [f"c{int(own)}_{feature}" for feature, own in enumerate(column)]
    np.savetxt(FOLDER / "encoded.csv", data.numpy(), "%.9g", ",", header=",".join(names), comments="")
    groups = " ".join(f"--group c{own}=c{own}_*" for own, size in enumerate(column.bincount()) if size > 1)

    def in_pytorch(x: Tensor, pairs: Tensor, batch: int) -> Array:
        points = torch.cat([peers.contrast(model, some, data, column) for some in x.split(batch)])
        return peers.integrated_gradients(model, x, points, pairs, 12_800)

    for x in (data, data.repeat(20, 1)):
        np.save(FOLDER / "samples.npy", x.numpy())
        line = f"explain --data encoded.csv --samples samples.npy --model cohort.onnx {groups} --baseline contrast"
        ours = footpoint(f"{line} --out out.npz", repeats=5)
        batches = {min(batch, len(x)) for batch in (7_500, 30_000)}
        seconds, theirs = fastest(*(functools.partial(in_pytorch, x, class_pairs(), batch) for batch in batches))
        remark = f"They differ by {need_agreement(result()['attributions'], theirs, 0.2):.0%}."
        report(f"The contrast, {len(x):,} rows of cohort", ours.seconds, "s", {"PyTorch": seconds}, remark)


def expected() -> None:
    """Captum samples what footpoint integrates. Its error falls as the root of its draws, which gives its time."""
    model, data = subjects.digits()
    tuned, draws = copy.deepcopy(model).to(memory_format=torch.channels_last), 512
    np.save(FOLDER / "samples.npy", data[:8].numpy())
    np.random.seed(0)
    # Of all 5,000 digits, 1,000 stand in for the truth, which adds a little to both sides' errors.
    for baselines, finely in [(data[100:132], "expected --steps 400"), (data, "expected:1000 --steps 16 --seed 1")]:
        np.save(FOLDER / "baselines.npy", baselines.numpy())
        line = "explain --data baselines.npy --samples samples.npy --model digits.onnx --out out.npz --baseline"
        footpoint(f"{line} {finely}")
        wanted = result()["attributions"]
        seconds, theirs = fastest(
            functools.partial(peers.gradient_shap, tuned, data[:8], baselines, class_pairs(), draws)
        )
        for flags in ("expected", "expected:256 --steps 4"):
            ours = footpoint(f"{line} {flags}", repeats=2)
            error, own = (errors(each, wanted).mean() for each in (result()["attributions"], theirs))
            remark = f"It is {error:.2%} off, and Captum's {draws} draws are {own:.0%} off in {seconds:.2f} s."
            others = {"GradientShap at equal error": seconds * float(own / error) ** 2}
            report(f"{flags}, 8 digits, for the mean over {len(baselines):,}", ours.seconds, "s", others, remark)


def refinement() -> None:
    """Against a fine rule, and against even rules that are doubled until two in a row agree within 0.5%."""
    subjects.digits()
    subjects.cnn()
    for name, line, count in [
        ("digits", "--data digits.npz --model digits.onnx", 8),
        ("the paper's CNN", "--data images.npy --model cnn.onnx", 2),
    ]:
        for baseline in ("mean", "contrast"):

            def run(steps: str, own: str = f"{line} --rows 0-{count - 1} --baseline {baseline}") -> float:
                return footpoint(f"explain {own} {steps} --out out.npz").seconds

            seconds, ours = run(""), result()
            rules = np.stack([(run(f"--steps {16 << power}"), result())[1]["attributions"] for power in range(7)])
            wanted = (run("--steps 4096" if name == "digits" else "--steps 2048"), result())[1]["attributions"]
            agree = [errors(coarse, fine) <= 0.005 for coarse, fine in itertools.pairwise(rules)]
            last = 1 + np.argmax([*agree[:-1], np.full(count, True)], 0)
            own, doubled = (errors(each, wanted).mean() for each in (ours["attributions"], rules[last, range(count)]))
            print(
                f"IG from {baseline}, {name}: {seconds / count:.3g} s a row, {ours['nodes'].mean():.0f} nodes,",
                f"error {own:.2%}; doubling takes {((32 << last) - 16).mean():.0f} nodes, error {doubled:.2%}",
                flush=True,
            )
