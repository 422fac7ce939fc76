"""Adds Keras's channels-last models to tests/fixtures/layers, with TensorFlow's own probabilities and gradients.

pip install tensorflow-cpu tf2onnx
python scripts/make_keras_fixtures.py
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
from keras import layers

LAYERS = Path(__file__).parent.parent / "tests" / "fixtures" / "layers"
REFUSED = LAYERS.parent / "onnx" / "refused"


def cases() -> dict[str, list[Any]]:
    return {
        "keras_cnn": [
            keras.Input((8, 6, 3)),
            layers.Rescaling(2.0, -1.0),
            layers.Conv2D(4, 3, strides=2, padding="same", activation="relu"),
            layers.BatchNormalization(),
            layers.MaxPooling2D(padding="same"),
            layers.Flatten(),
            layers.Dropout(0.5),
            layers.Dense(3, activation="softmax"),
        ],
        "keras_separable": [
            keras.Input((6, 5, 3)),
            layers.Normalization(mean=[0.1, 0.5, 0.9], variance=[1.0, 2.0, 4.0]),
            layers.ZeroPadding2D(((0, 1), (0, 1))),
            layers.SeparableConv2D(4, 3, activation="swish"),
            layers.UpSampling2D(),
            layers.AveragePooling2D(3, 2, padding="same"),
            layers.LayerNormalization(),
            layers.Activation("gelu"),
            layers.GlobalAveragePooling2D(),
            layers.Dense(1, activation="sigmoid"),
        ],
        "keras_volume": [
            keras.Input((5, 6, 4, 1)),
            layers.Conv3D(3, 3, padding="same", activation="elu"),
            layers.MaxPooling3D(),
            layers.GlobalMaxPooling3D(),
            layers.Dense(2, activation="softmax"),
        ],
    }


def export(model: Any, path: Path, *, by_saved_model: bool = False) -> None:
    """Keras's own export loses a Normalization layer's constants, and one by way of a SavedModel keeps them."""
    if by_saved_model:
        with tempfile.TemporaryDirectory() as saved:
            model.export(saved, verbose=False)
            command = [sys.executable, "-m", "tf2onnx.convert", "--saved-model", saved, "--output", str(path)]
            subprocess.run(command, check=True)
    else:
        model.export(path, format="onnx", verbose=False)
    exported = onnx.load(path)
    exported.graph.ClearField("doc_string")
    onnx.save(exported, path)


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    for name, parts in cases().items():
        model, path = keras.Sequential(parts), LAYERS / f"{name}.onnx"
        x = tf.constant(np.random.default_rng(0).normal(size=(2, *model.input_shape[1:])).round(2), "float32")
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = model(x)
            y = tf.concat([1 - y, y], 1) if y.shape[1] == 1 else y
            margin = tf.math.log(y[:, 1] / y[:, 0])
        answers = {"rows": x, "probabilities": y, "gradients": tape.gradient(margin, x)}
        rounded = {
            key: [[float(f"{number:.7g}") for number in row.ravel()] for row in value.numpy()]
            for key, value in answers.items()
        }
        path.with_suffix(".json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")
        export(model, path, by_saved_model=any(isinstance(part, layers.Normalization) for part in parts))
    for name, shape in {"keras_table": (3,), "keras_image": (2, 2, 3)}.items():
        scaling = layers.Normalization(mean=[0.1, 0.5, 0.9], variance=[1.0, 2.0, 4.0])
        model = keras.Sequential([keras.Input(shape), scaling, layers.Flatten(), layers.Dense(2)])
        model(tf.zeros((1, *shape)))
        export(model, REFUSED / f"{name}.onnx")
