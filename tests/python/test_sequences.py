"""One-hot sequences, from arrays and from FASTA files."""

import gzip
from pathlib import Path

import footpoint
import numpy as np
import pytest
import torch
from captum.attr import IntegratedGradients
from torch import nn

MOTIF = "GATAAG"


def one_hot(sequences):
    return torch.tensor(
        [[[own == letter for own in text.ljust(40)] for letter in "ACGT"] for text in sequences]
    ).float()


class Scanner(nn.Module):
    def __init__(self, are_last=False):
        super().__init__()
        self.weight, self.are_last = nn.Parameter(one_hot([MOTIF])[..., :6]), are_last

    def forward(self, x):
        return (3 * nn.functional.conv1d(x.transpose(1, 2) if self.are_last else x, self.weight)).logsumexp(2) - 16.5


@pytest.fixture
def sequences():
    """The odd ones have the motif from position 12. Their lengths differ, and each has an N."""
    random = np.random.default_rng(0)
    drawn = ["".join(random.choice(list("ACGT"), random.integers(30, 41))) for _ in range(40)]
    return [f"{own[:3]}N{own[4:12]}{MOTIF if number % 2 else own[12:18]}{own[18:]}" for number, own in enumerate(drawn)]


@pytest.mark.parametrize("are_last", [False, True])
def test_each_position_is_a_category(sequences, are_last):
    x, model = one_hot(sequences), Scanner(are_last)
    given = x.mT if are_last else x
    result = footpoint.explain(model, given, given[1:9:2])
    by_letter = [own.swapaxes(1, 2) if are_last else own for own in (result.baselines, result.attributions)]
    assert result.kind == "sequence" and len(result.plot()) == 4
    np.testing.assert_allclose(by_letter[0].sum(1), x[1:9:2].sum(1), atol=1e-5)
    assert (by_letter[1][..., 12:18].sum((1, 2)) > 0.97 * np.abs(by_letter[1].sum(1)).sum(1)).all()
    theirs = IntegratedGradients(lambda x: model(x).sigmoid()).attribute(
        given[1:9:2], torch.tensor(result.baselines), 0
    )
    assert np.linalg.norm(result.attributions - theirs.detach().numpy()) <= 0.01 * theirs.norm()
    letters, hypothetical = result.to_modisco()
    np.testing.assert_array_equal(letters, x[1:9:2])
    np.testing.assert_allclose((letters * hypothetical).sum(1), by_letter[1].sum(1), atol=1e-6)


@pytest.mark.parametrize("are_last", [False, True])
def test_a_fasta_file_gives_what_its_array_does(command, sequences, are_last):
    x = one_hot(sequences).mT if are_last else one_hot(sequences)
    torch.onnx.export(Scanner(are_last), (x[:1],), "model.onnx", dynamo=False)
    np.save("x.npy", x)
    lines = [
        f">s{at} label={at % 2}\r\n{own[:20].lower()}\r\n{own[20:].replace('T', 'U')}\r\n\r\n"
        for at, own in enumerate(sequences)
    ]
    Path("x.fa.gz").write_bytes(gzip.compress("".join(lines).encode()))
    for name in ("x.npy", "x.fa.gz"):
        command(f"explain --data {name} --model model.onnx --out {name}.npz")
    ours, wanted = np.load("x.fa.gz.npz"), np.load("x.npy.npz")
    np.testing.assert_array_equal(ours["hypothetical"], wanted["hypothetical"])
    assert ours["id"][3] == "s3" and list(ours["label"][:2]) == [0, 1]
    command("report --data x.fa.gz --model model.onnx --out report.html")
    assert "A letter above the line" in Path("report.html").read_text()
    Path("one.fasta").write_text(f">alone\n{sequences[1]}")
    assert "all letters equally likely" in command("explain --data one.fasta --model model.onnx")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ACGT", "line 1 comes before any header"),
        (">a\nACGT\n>b\nACLT", "line 3.*'L' at position 2"),
        (">a\n>b\nA", "no letters"),
    ],
)
def test_a_bad_fasta_file_is_refused_by_its_line(tmp_path, text, cause):
    (tmp_path / "bad.fa").write_text(text)
    with pytest.raises(footpoint.Error, match=cause):
        footpoint.explain(Scanner(), tmp_path / "bad.fa")


def test_the_built_in_motif_is_found():
    found = footpoint.compare(None, "motif", baselines=["contrast"], skip=["agreement", "randomized"]).to_frame()
    assert found.localization["contrast"] > 0.9
