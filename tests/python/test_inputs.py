"""Several inputs, transformers in front of a model, and loaders, each against Captum from the same baselines."""

import os
from pathlib import Path

import footpoint
import nibabel
import numpy as np
import pandas
import pytest
import torch
from captum.attr import IntegratedGradients
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import nn
from torch.utils.data import DataLoader, Dataset, IterableDataset, SubsetRandomSampler, TensorDataset

COLUMNS = ["age", "bmi", "pulse"]
PAGE = Path(os.environ["SITE"], "footpoint.html")


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.float32)


def captum(probabilities, result, samples, baselines, *others):
    return IntegratedGradients(probabilities).attribute(
        samples, baselines, torch.from_numpy(result.target), others or None, n_steps=200
    )


def assert_near(ours, theirs):
    assert np.linalg.norm(ours - np.asarray(theirs.detach())) <= 0.01 * float(theirs.detach().norm())


def centred(model, *inputs):
    """So that half of the rows are in each class."""
    with torch.no_grad():
        model.head.weight *= 8
        model.head.bias -= model(*inputs).median(0).values
    return model.eval()


class Fusion(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution, self.head = nn.Conv2d(1, 2, 3), nn.Linear(2 * 6 * 6 + 3, 2)

    def forward(self, image, row):
        return self.head(torch.cat([self.convolution(image).tanh().flatten(1), row], 1))


@pytest.fixture
def fusion():
    images, rows = torch.rand(60, 1, 8, 8).mul(255).round() / 255, torch.randn(60, 3)
    return centred(Fusion(), images, rows), images, pandas.DataFrame(rows.numpy(), columns=COLUMNS).astype(float)


@pytest.mark.parametrize("by_keyword", [False, True])
def test_an_image_and_a_table_share_one_baseline_and_one_sum(fusion, by_keyword, tmp_path):
    model, images, frame = fusion
    data = {"row": frame.assign(died=[0, 1] * 30), "image": images} if by_keyword else (images, frame)
    result = footpoint.explain(model, data, rows=range(6), label="died" if by_keyword else [0, 1] * 30)

    def pair(parts):
        assert isinstance(parts, dict if by_keyword else tuple)
        return (parts["image"], parts["row"]) if by_keyword else parts

    starts = tuple(map(tensor, pair(result.baselines)))
    np.testing.assert_allclose(model(*starts).softmax(1).detach(), 0.5, atol=1e-3)
    theirs = captum(lambda *x: model(*x).softmax(1), result, (images[:6], tensor(frame[:6])), starts)
    for ours, opposing, own in zip(pair(result.attributions), pair(result.opposing), theirs, strict=True):
        assert ours.shape == opposing.shape == own.shape
        assert_near(ours, own)
    assert set(result.to_frame()) == {"image", *COLUMNS} and list(result.inputs["row"].to_frame()) == COLUMNS
    assert f"image {result.shares['image'][0]:.0%}" in result.readings[0]["summary"] and len(result.plot()) == 2
    for ending in ("json", "npz"):
        result.save(tmp_path / f"result.{ending}")
        stored = footpoint.load(tmp_path / f"result.{ending}")
        np.testing.assert_equal(pair(stored.attributions), pair(result.attributions))
    result.save(tmp_path / "result.csv")
    lines = pandas.read_csv(tmp_path / "result.csv").pivot(index="row", columns="feature", values="attributions")
    np.testing.assert_allclose(lines[list(result.to_frame())], result.to_frame(), atol=1e-6)


def test_one_row_of_several_inputs_needs_no_batch_axis(fusion):
    model, images, frame = fusion
    explainer = footpoint.Explainer(model, (images, tensor(frame)))
    one, among = explainer((images[7], tensor(frame)[7])), explainer(rows=[7])
    for own, other in zip(one.attributions, among.attributions, strict=True):
        np.testing.assert_array_equal(own, other[0])


def test_a_report_ranks_a_whole_image_beside_the_columns(fusion, tmp_path):
    model, images, frame = fusion
    report = footpoint.report(model, (images, frame), by={"site": np.arange(60) % 2})
    from_mean = footpoint.explain(model, (images, frame), baseline="mean").to_frame().abs().mean()
    np.testing.assert_allclose(report.to_frame().mean_absolute[from_mean.index], from_mean, rtol=1e-3)
    assert {own["column"] for own in report.numbers["dependence"]} == set(COLUMNS)
    report.save(tmp_path / "paper")
    assert (tmp_path / "paper/mean-by-predicted-class-image.svg").exists()


def test_neither_many_small_pixels_nor_a_few_columns_are_starved():
    signs = torch.tensor([1.0, -1] * 20)
    images, rows = signs.view(-1, 1, 1, 1) + 0.2 * torch.randn(40, 1, 100, 100), signs[:, None].expand(40, 2) * 1000

    def model(scan, table):
        return 1.86 * scan.mean((1, 2, 3)) + 1.14 * table.mean(1) / 1000

    shares = footpoint.explain(model, (images, rows), rows=range(4)).shares
    np.testing.assert_allclose([shares["scan"], shares["table"]], [[0.62] * 4, [0.38] * 4], atol=0.01)


class Visits(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.head = nn.GRU(2, 4, batch_first=True), nn.Linear(4, 2)

    def forward(self, visits, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(visits, lengths, batch_first=True, enforce_sorted=False)
        return self.head(self.gru(packed)[1][0])


def test_a_length_is_passed_on_with_its_row():
    visits, lengths = torch.randn(40, 9, 2), torch.randint(2, 10, (40,))
    model = centred(Visits(), visits, lengths)
    result = footpoint.explain(model, (visits, lengths), rows=range(3))
    (ours, unexplained), (starts, kept) = result.attributions, result.baselines
    assert np.isnan(unexplained).all() and list(kept) == lengths[:3].tolist()
    assert_near(ours, captum(lambda *x: model(*x).softmax(1), result, visits[:3], tensor(starts), lengths[:3]))


class Embedded(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(7, 3), nn.Linear(8, 2)

    def of_vectors(self, numbers, vectors):
        return self.head(torch.cat([numbers, vectors.flatten(1)], 1).tanh())

    def forward(self, numbers, codes):
        return self.of_vectors(numbers, self.embedding(codes + torch.tensor([0, 3])))


def test_whole_numbers_that_an_embedding_looks_up_are_categories():
    numbers, codes = torch.randn(80, 2), torch.stack([torch.randint(3, (80,)), torch.randint(4, (80,))], 1)
    model = centred(Embedded(), numbers, codes)
    result = footpoint.explain(model, (numbers, codes), rows=range(5))
    blends, weight = tensor(result.baselines[1]), model.embedding.weight.detach()
    starts = tensor(result.baselines[0]), torch.stack([blends[:, :7] @ weight, blends[:, 7:] @ weight[3:]], 1)
    samples = numbers[:5], weight[codes[:5] + torch.tensor([0, 3])]
    theirs = captum(lambda *x: model.of_vectors(*x).softmax(1), result, samples, starts)
    assert_near(result.attributions[0], theirs[0])
    assert_near(result.attributions[1], theirs[1].sum(2))


@pytest.fixture
def raw():
    random = np.random.default_rng(0)
    frame = pandas.DataFrame({"age": random.normal(60, 12, 90), "bmi": random.normal(27, 4, 90)})
    frame = frame.assign(site=random.choice(["north", "south", "east"], 90), bmi=frame.bmi.mask(frame.index % 9 == 1))
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    return frame, make_column_transformer((numbers, ["age", "bmi"]), (OneHotEncoder(), ["site"])).fit(frame)


@pytest.mark.parametrize("has_image", [False, True])
def test_a_transformer_lets_the_raw_frame_be_explained(raw, has_image):
    (frame, transformer), layers = raw, nn.Sequential(nn.Linear(5, 6), nn.Tanh(), nn.Linear(6, 1))
    fed, images = tensor(transformer.transform(frame)), torch.zeros(90, 1, 4, 4)
    middle = layers(fed).median().item() + 1e-3

    def model(table, image=images[:1]):
        return 9 * (layers(table) - middle) + image.mean((1, 2, 3))[:, None]

    whole = footpoint.explain(model, (frame, images) if has_image else frame, preprocess=transformer, rows=range(4))
    result = whole.inputs["table"] if has_image else whole
    np.testing.assert_allclose(whole.probabilities[:, 1:], model(fed[:4]).sigmoid().detach(), atol=1e-5)
    starts, scaler = result.baselines.astype(float), transformer.transformers_[0][1][1]
    starts[:, :2] = (starts[:, :2] - scaler.mean_) / scaler.scale_
    theirs = captum(lambda x: nn.functional.pad(model(x), (1, 0)).softmax(1), whole, fed[:4], tensor(starts))
    assert list(result.to_frame()) == ["age", "bmi", "site"] and "filled in" in str(whole.warnings[1])
    assert_near(result.attributions, torch.cat([theirs[:, :2], theirs[:, 2:].sum(1, keepdim=True)], 1))


class Stream(IterableDataset):
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        return iter(self.items)


@pytest.mark.parametrize(
    "wrap", [lambda own: own, lambda own: DataLoader(own, 7, shuffle=True), lambda own: DataLoader(Stream(own), 7)]
)
def test_a_loader_gives_what_its_tensors_do(fusion, wrap):
    model, images, frame = fusion
    labels, state = torch.arange(60) % 2, torch.get_rng_state()
    ours = footpoint.explain(model, wrap(TensorDataset(images, tensor(frame), labels)), rows=[3, 40])
    assert torch.equal(torch.get_rng_state(), state)
    wanted = footpoint.explain(model, (images, tensor(frame)), label=labels, rows=[3, 40])
    np.testing.assert_equal(dict(ours.arrays) | {"settings": 0}, dict(wanted.arrays) | {"settings": 0})


def test_a_sampler_leaves_its_rows_their_numbers(mlp, x):
    result = footpoint.explain(mlp, DataLoader(TensorDataset(x), 9, sampler=SubsetRandomSampler(range(1, 569, 3))))
    assert list(result.index) == list(range(1, 569, 3))
    np.testing.assert_array_equal(result.attributions, footpoint.explain(mlp, x[1::3]).attributions)


class Endless(Dataset):
    reads = 0

    def __len__(self):
        return 10**6

    def __getitem__(self, number):
        self.reads += 1
        return {"image": torch.full((1, 40, 40), number / 10**6), "label": int(number > 500_000)}


def test_a_large_data_set_is_not_read_whole(monkeypatch):
    monkeypatch.setattr("footpoint._loaders.DRAWN_VALUES", 100 * 40 * 40)
    data = Endless()
    explainer = footpoint.Explainer(lambda x: 8 * x.mean((1, 2, 3)) - 4, data)
    result = explainer(rows=[900_000])
    assert data.reads == 102 and list(result.index) == [900_000] and list(result.arrays["label"]) == [1]
    assert result.probabilities[0, 1] == pytest.approx(1 / (1 + np.exp(-3.2)), abs=1e-5)
    with pytest.raises(footpoint.Error, match="Explain some at a time"):
        explainer()


@pytest.mark.parametrize("ending", ["png", "nii.gz"])
def test_an_onnx_model_takes_listed_files_and_columns(command, fusion, ending):
    model, images, frame = fusion
    for number, image in enumerate(images[:, 0].numpy()):
        if ending == "png":
            Image.fromarray((255 * image).round().astype(np.uint8)).save(f"{number}.png")
        else:
            nibabel.save(nibabel.Nifti1Image(image[..., None], np.eye(4)), f"{number}.nii.gz")
    frame.assign(file=[f"{number}.{ending}" for number in range(60)]).to_csv("table.csv", index=False)
    torch.onnx.export(model, (images[:1], tensor(frame[:1])), "model.onnx", input_names=["image", "row"], dynamo=False)
    line = "explain --data table.csv --files file --model model.onnx"
    assert "The shares of the attribution are: image" in command(f"{line} --rows 0")
    Path("samples.csv").write_text("".join(Path("table.csv").read_text().splitlines(True)[:5]))
    command(f"{line} --samples samples.csv --out result.json")
    wanted = footpoint.explain(model, (images, frame), rows=range(4)).attributions
    from_python = footpoint.explain("model.onnx", {"row": frame, "image": images}, rows=range(4)).attributions
    for ours in footpoint.load("result.json").attributions, (from_python["image"], from_python["row"]):
        for own, other in zip(ours, wanted, strict=True):
            assert_near(own.reshape(other.shape), tensor(other))
    if ending != "png":
        command(f"{line} --rows 0 --out maps/")
        assert_near(nibabel.load(Path("maps/0_attribution.nii.gz")).get_fdata()[..., 0], tensor(wanted[0][0, 0]))


@pytest.mark.parametrize(
    ("cause", "call"),
    [
        ("Labels go in label=", lambda model, x, rows: footpoint.explain(model.convolution, (x, rows))),
        ("as many rows in each", lambda model, x, rows: footpoint.explain(model, (x, rows[1:]))),
        ("needs the data's inputs: image, row", lambda model, x, rows: footpoint.explain(model, (x, rows), x)),
        ("a tuple or a dictionary", lambda model, x, rows: footpoint.explain(model, [x, tensor(rows)])),
        ("in another order", lambda model, x, rows: footpoint.explain(torch.add, (rows, rows[::-1]))),
        ("may be the label", lambda _, x, rows: footpoint.explain(lambda x, sex=None: x, TensorDataset(x, x))),
        ("trains no model of several", lambda model, x, rows: footpoint.explain(None, (x, rows), label=[0, 1] * 30)),
        ("the page takes one", lambda model, x, rows: footpoint.playground(model, (x, rows), page=PAGE)),
    ],
)
def test_a_mistake_is_named(fusion, cause, call):
    with pytest.raises(footpoint.Error, match=cause):
        call(*fusion)
