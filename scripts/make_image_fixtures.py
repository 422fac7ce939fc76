"""Makes tests/fixtures/images: small images as Pillow saves them, with the pixels that Pillow reads from them.

    pip install numpy onnx "pillow>=13"
    python scripts/make_image_fixtures.py

pixels.json has, for each file and size, the levels of (channels, height, width) after a bilinear resize.
It also makes tests/fixtures/thousand.onnx, a tiny model with random weights, shaped like an ImageNet model, and
thousand-scaling.onnx, which is the same behind its own scaling.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from PIL import Image, ImageOps  # type: ignore[import-not-found, unused-ignore]

FOLDER = Path(__file__).parent.parent / "tests" / "fixtures" / "images"
ORIENTATION = 0x0112
SIZES = [(13, 17), (5, 6), (8, 8), (13, 4), (3, 17), (20, 9), (1, 1), (15, 23), (4, 15), (6, 20), (7, 14)]


def levels(image: Any) -> list[int]:
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1).ravel().tolist()


def save_thousand_classes() -> None:
    random = np.random.default_rng(0)
    # Filters that sum to zero see only edges, so a blur changes the class.
    filters = random.normal(size=(4, 3, 4, 4))
    filters -= filters.mean(axis=(2, 3), keepdims=True)
    weights = {"filters": filters, "dense": random.normal(size=(4, 1000)), "bias": random.normal(size=1000)}
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        thousand (float[N, 3, 224, 224] photo) => (float[N, 1000] logits) {
            edges = Conv<strides = [3, 3]>(photo, filters)
            found = Relu(edges)
            means = GlobalAveragePool(found)
            flat = Flatten(means)
            logits = Gemm(flat, dense, bias)
        }""")
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
    onnx.save(model, FOLDER.parent / "thousand.onnx")
    scaling = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        scaling (float[N, 3, 224, 224] pixels) => (float[N, 3, 224, 224] scaled)
        <float[3, 1, 1] mean = {0.485, 0.456, 0.406}, float[3, 1, 1] std = {0.229, 0.224, 0.225}> {
            centred = Sub(pixels, mean)
            scaled = Div(centred, std)
        }""")
    onnx.save(onnx.compose.merge_models(scaling, model, [("scaled", "photo")]), FOLDER.parent / "thousand-scaling.onnx")


def main() -> None:
    save_thousand_classes()
    FOLDER.mkdir(exist_ok=True)
    noise = np.random.default_rng(0).integers(256, size=(13, 17, 4), dtype=np.uint8)
    clear = Image.fromarray(noise)
    colour = clear.convert("RGB")
    turned = Image.Exif()
    turned[ORIENTATION] = 6

    clear.save(FOLDER / "clear.png")
    colour.convert("L").save(FOLDER / "grey.png")
    colour.convert("P").save(FOLDER / "palette.bmp")
    colour.save(FOLDER / "colour.bmp")
    colour.save(FOLDER / "colour.tif", compression="tiff_lzw")
    colour.save(FOLDER / "pages.tif", save_all=True, append_images=[ImageOps.invert(colour)])
    colour.save(FOLDER / "colour.webp", lossless=True)
    colour.save(FOLDER / "lossy.webp")
    colour.save(FOLDER / "colour.jpg")
    colour.save(FOLDER / "progressive.jpg", progressive=True)
    colour.save(FOLDER / "turned.png", exif=turned)
    colour.save(FOLDER / "turned.jpg", exif=turned)

    cases = []
    for path in sorted(set(FOLDER.iterdir()) - {FOLDER / "pixels.json"}):
        image = Image.open(path).convert("L" if path.name == "grey.png" else "RGB")
        for height, width in SIZES if path.name in ("clear.png", "grey.png") else [(13, 17)]:
            small = image.resize((width, height), Image.Resampling.BILINEAR)
            cases.append({"file": path.name, "size": [height, width], "upright": False, "levels": levels(small)})
    upright = ImageOps.exif_transpose(Image.open(FOLDER / "turned.png")).resize((5, 7), Image.Resampling.BILINEAR)
    cases.append({"file": "turned.png", "size": [7, 5], "upright": True, "levels": levels(upright)})
    (FOLDER / "pixels.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
