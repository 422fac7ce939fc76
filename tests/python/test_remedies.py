"""Provokes a message, and pastes each setting that it recommends into the call, on the command line and in Python."""

import ast
import os
import re
import shlex
import subprocess
import warnings
from pathlib import Path

import footpoint
import numpy as np
import onnx
import pandas as pd
import pytest
from footpoint._keywords import table
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

SWITCHES = {name for name, keyword in table("explain").items() if keyword.arity == "switch"}
SETTINGS = "|".join(sorted(table("explain"), key=len, reverse=True))
FLAG = re.compile(rf"--({SETTINGS.replace('_', '-')})(?![\w-])(?:[ =]('[^']*'|[^\s']*[^\s'.,]))?")
KEYWORD = re.compile(rf"""\b({SETTINGS})=("(?:[^"\\]|\\.)*"|\[[^]]*\]|True|-?\d+(?:\.\d+)?)""")


def model(name, weights, bias=0.0, outputs=("z",)):
    nodes = [helper.make_node("Flatten", ["x"], ["f"])]
    nodes += [helper.make_node("Gemm", ["f", "w", "b"], [output]) for output in outputs]
    weights = np.array(weights, "f")
    constants = [numpy_helper.from_array(weights.reshape(-1, 1), "w"), numpy_helper.from_array(np.float32([bias]), "b")]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", *weights.shape])
    ends = [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["n", 1]) for output in outputs]
    graph = helper.make_graph(nodes, name, [x], ends, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), f"{name}.onnx")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("remedies"))
        random, rows = np.random.default_rng(0), np.arange(200)
        bare = pd.DataFrame(random.normal(size=(200, 2)).round(3), columns=["heart rate", "b"])
        rate, label = bare["heart rate"], np.where(bare.sum(axis=1) > 0, "ill", "well")
        tables = {
            "bare": bare,
            "rare": bare.assign(label=np.where(bare.sum(axis=1) > 1.8, "ill", "fine")),
            "grades": bare.assign(label=rows % 5),
            "gaps": bare.assign(b=bare.b.mask(rows == 7)),
            "word": bare.assign(b=bare.b.astype(str).mask(rows == 7, "n/k")),
            "wild": bare.assign(**{"heart rate": rate.mask(rows == 7, -999)}),
            "coded": bare.assign(**{"heart rate": rate.mask(rows >= 160, -999)}),
            "zeros": bare.assign(b=(9 + bare.b).mask(rows >= 160, 0), **{"heart rate": rate - 9}),
            "visits": bare.assign(patient=rows // 4, label=label),
            "graded": bare.assign(grade=np.where(rows % 50 == 7, "-9", np.where(rows % 2, "low", "high")), label=label),
            "empty": bare.assign(note="", label=label),
            "units": bare.assign(dose=[f"{row % 2} mg" for row in rows], label=label),
            "counter": bare.assign(visit=rows, label=label),
        }
        for name, own in tables.items():
            own.to_csv(f"{name}.csv", index=False)
        bare.to_csv("headless.csv", index=False, header=False)
        Path("marks.csv").write_text("a;b\n1,234;2\n-2,345;1\n3,456;-3\n")
        Path("pictures").mkdir()
        for size in (4, 5):
            Image.fromarray(random.integers(256, size=(size, size), dtype="u1")).save(f"pictures/{size}.png")
        model("plain", [1, 1])
        model("rare", [1, 1], -5)
        model("shy", [1, 1], -3)
        model("steep", [9, 9])
        model("age", [9, 4], 60)
        model("share", [0.05, 0.05], 0.5)
        model("heads", [1, 1], outputs=("left head", "right"))
        model("sight", random.normal(size=(1, 4, 4)))
        yield Path.cwd()


def on_the_command_line(settings):
    words = [f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in settings.items()]
    done = subprocess.run([os.environ["FOOTPOINT"], "explain", *words], capture_output=True, text=True)
    return done.returncode == 0, (done.stderr + done.stdout).splitlines()


def flags_in(sentence):
    found = [(name.replace("-", "_"), value) for name, value in FLAG.findall(sentence)]
    return [(name, name in SWITCHES or shlex.split(value)[0]) for name, value in found if value or name in SWITCHES]


def in_python(settings):
    try:
        with warnings.catch_warnings(action="ignore"):
            result = footpoint.explain(**{"model": None, **settings})
    except footpoint.Error as error:
        return False, str(error).splitlines()
    return True, [*result.notes, *result.warnings[0]]


def keywords_in(sentence):
    return [(name, ast.literal_eval(value)) for name, value in KEYWORD.findall(sentence)]


MEAN = {"baseline": "mean"}
# The model, the data, further settings, words of the cause, and how many remedies have something to paste.
CASES = [
    ("plain", "gaps.csv", {}, "is missing", 2),
    ("plain", "word.csv", {}, "is not a number", 2),
    ("plain", "wild.csv", {}, "lie far from all others", 2),
    ("plain", "coded.csv", {}, "far from the other values", 3),
    ("plain", "headless.csv", {}, "no header", 1),
    ("plain", "marks.csv", MEAN, "1,234", 2),
    (None, "empty.csv", {}, "note", 1),
    (None, "units.csv", MEAN, "not a plain number", 3),
    (None, "counter.csv", {}, "looks like an id", 1),
    (None, "visits.csv", {}, "looks like an id", 3),
    (None, "graded.csv", {}, "stands among words", 4),
    ("plain", "zeros.csv", {}, "may not have been measured", 3),
    ("rare", "bare.csv", {}, "every row", 2),
    ("shy", "rare.csv", {}, "imbalanced", 1),
    ("steep", "bare.csv", {"baseline": "constant:2", "point": "3,3"}, "hardly changes", 1),
    ("age", "bare.csv", MEAN, "looks like regression", 2),
    ("age", "grades.csv", MEAN, "looks like regression", 1),
    ("age", "bare.csv", {"regression": True}, "boundary", 2),
    ("share", "bare.csv", MEAN, "between 0 and 1", 3),
    ("heads", "bare.csv", {}, "several outputs", 2),
    ("sight", "pictures", {**MEAN, "returns": "logits"}, "5.png", 1),
]


@pytest.mark.parametrize(("run", "settings_in"), [(on_the_command_line, flags_in), (in_python, keywords_in)])
@pytest.mark.parametrize(
    ("model", "data", "more", "cause", "count"), CASES, ids=[f"{own[0]}-{own[1]}" for own in CASES]
)
def test_each_remedy_can_be_pasted_and_one_removes_the_cause(folder, run, settings_in, model, data, more, cause, count):
    given = {"data": data, **({"model": f"{model}.onnx"} if model else {"epochs": 2}), **more}
    given |= {} if "point" in more else {"rows": "0"}
    told = run(given)[1]
    message = next((line for line in told if cause in line), None)
    assert message, told
    remedies = []
    for sentence in re.split(r"\. (?=[A-Z]|--|\w+=)", message)[1:]:
        first, *others = (settings_in(part) for part in sentence.split(" or "))
        # In "add A with B or C", C takes the place of B.
        remedies += [dict(own) for own in [first, *([*first[:-1], *other] for other in others if other)] if own]
    assert len(remedies) >= count, message
    outcomes = [(remedy, *run(given | remedy)) for remedy in remedies]
    # A remedy for a case that this is not may lead to another message, but none is refused as it is written.
    refused = re.compile("no valid value|invalid value|unexpected argument|names no column|there is no (class|feature)")
    for remedy, has_run, lines in outcomes:
        assert (has_run or message not in lines) and not refused.search("\n".join(lines)), (remedy, lines)
    assert any(has_run and message not in lines for _, has_run, lines in outcomes), message
