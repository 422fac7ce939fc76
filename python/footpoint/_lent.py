"""A model that runs in Python while the core explains it."""

import contextlib
import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _checks
from ._core import Error, reading_of
from ._keywords import Typed
from ._rows import Array

# Given a batch's outputs, the weight of each in the sum that is differentiated.
Weigh = Callable[[Array], Array]


@dataclass
class Options:
    settings: Typed
    device: Any
    kernels: bool
    check_gradient: bool


@dataclass
class Trial:
    """What the core needs to know. With `onnx` it runs that, and never calls the model."""

    note: str
    onnx: bytes | None
    outputs: int
    is_probability: bool
    are_labels: bool
    sha256: str
    cost: int | None
    batch: int
    classes: list[str] | None
    # The features that are held, and the rounding error, if the core is to check the gradient.
    probe: tuple[list[int], float] | None


class Lent(ABC):
    """The core calls `try_on` once, and then `logits` and `logits_and_gradients`, with the bytes of float32 rows."""

    # The relative error of the framework's arithmetic.
    rounding = 2e-6
    # What the model knows of its columns, as `_core.intake` gives it, and the names of its classes.
    intake = "null"
    classes: list[str] | None = None

    def __init__(self, options: Options) -> None:
        self.options = options
        self.tick: Callable[[], None] = lambda: None
        self.tried: Array | None = None
        self.chunk = 1
        # Whether each output is a yes or no of its own, and how outputs become logits, in the core's words.
        self.are_labels, self._reading = False, "logits"

    @abstractmethod
    def forward(self, x: Array) -> Array:
        """The outputs, with the batch's axis first."""

    @abstractmethod
    def backward(self, x: Array, weigh: Weigh) -> tuple[Array, Array]:
        """The outputs, and the gradient of their weighted sum."""

    @abstractmethod
    def describe(self) -> str:
        """How it runs, for a note."""

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[None]:
        """Surrounds all calls, and undoes whatever they needed."""
        yield

    def start(self, x: Array) -> None:  # noqa: B027
        """Finds out how to call the model."""

    def recover_logits(self, x: Array, probabilities: Array) -> bool:
        """Has the outputs taken from before the final softmax or sigmoid, if the framework can."""
        return False

    def measure(self, x: Array) -> tuple[int | None, int]:
        """Roughly the multiply-adds for a row, and how many rows one call may have."""
        return None, max(1, 2**20 // x[0].size)

    def as_network(self, x: Array, logits: Array) -> bytes | None:
        """An ONNX file that gives these logits on footpoint's own kernels, if there is a quick way to one."""
        return None

    def check(self, x: Array, held: list[int], runs_here: bool) -> bool:
        """Stops for any fault that only it can find. True if the core is to check the gradient."""
        return runs_here and self.options.check_gradient

    def to_onnx(self) -> bytes:
        raise Error("the page needs an ONNX model; export yours, and pass the file's path")

    def weights(self) -> Iterator[Array]:
        """What tells this model from another, besides its outputs."""
        yield from ()

    def try_on(self, rows: bytearray, shape: list[int], names: list[str], inputs: str) -> Trial:
        self.inputs = json.loads(inputs)
        self.shape, self.are_labels, self._reading = tuple(shape), False, "logits"
        self._mean, self._std = self._scaling("mean", 0), self._scaling("std", 1)
        if not (np.isfinite(self._mean).all() and (self._std > 0).all()):
            raise Error("mean= must be finite, and std= above 0")
        x = _checks.varied(self._fed(rows))
        self.start(x)
        cost, self.chunk = self.measure(x)
        self.outputs = _checks.count_outputs(self.forward(x[:3]), 3)
        outputs = self._outputs(x)
        is_finite = np.isfinite(outputs).all(1)
        if not is_finite.any():
            raise Error("the model puts out NaN or infinity for every row tried")
        is_probability = self._read_outputs(x[is_finite], outputs[is_finite])
        x = x[is_finite]
        logits = self._logits(x) if is_probability else self._as_logits(outputs[is_finite])
        _checks.rows_stand_alone(self._logits, x, logits, self.rounding)
        onnx = self.as_network(x, logits) if self.options.kernels else None
        fixed = {name.strip().casefold() for name in self.options.settings.get("fix", [])}
        held = [at for at, name in enumerate(names) if {name.casefold(), name.casefold().split("=")[0]} & fixed]
        held += [own["first"] + at for own in self.inputs for at in own["passed"]]
        probe = (held, self.rounding) if self.check(x, held, onnx is None) else None
        self.tried, self.tried_logits = x[:3], logits[:3]
        note = self.describe() if onnx is None else "The model runs on footpoint's own kernels, with the same outputs."
        weights = list(self.weights()) or [logits]
        digest = hashlib.sha256()
        for values in weights:
            digest.update(np.ascontiguousarray(values).data)
        batch = min(self.chunk, 1024)
        kinds = is_probability, self.are_labels and self.outputs > 1
        return Trial(note, onnx, self.outputs, *kinds, digest.hexdigest(), cost, batch, self.classes, probe)

    def has_changed(self) -> bool:
        """Whether it now answers otherwise than when it was tried, as it does after more training."""
        return self.tried is not None and not _checks.are_close(self._logits(self.tried), self.tried_logits, 2e-6)

    def logits(self, rows: bytearray) -> Array:
        return self._logits(self._fed(rows)).astype(np.float32, copy=False)

    def logits_and_gradients(self, rows: bytearray, pairs: bytearray) -> tuple[Array, Array]:
        logits, gradients = self._differentiated(self._fed(rows), np.frombuffer(pairs, np.uint32).reshape(-1, 2))
        gradients = gradients / self._std if "std" in self.options.settings else gradients
        return logits.astype(np.float32, copy=False), gradients.astype(np.float32, copy=False)

    def _scaling(self, name: str, default: float) -> Array:
        """One value in all, for each channel or for each feature."""
        try:
            values = np.array(self.options.settings.get(name, [default]), np.float32)
        except ValueError:
            raise Error(f"{name}= needs numbers") from None
        if len(values) in (1, self.shape[0]):
            return values.reshape(-1, *[1] * (len(self.shape) - 1))
        if len(values) == math.prod(self.shape):
            return values.reshape(self.shape)
        if len(values) != self.shape[-1] or len(self.shape) != 3:
            raise Error(f"{name}= has {len(values)} values, but a row has the shape {self.shape}")
        return values

    def _fed(self, rows: bytearray) -> Array:
        x = np.frombuffer(rows, np.float32).reshape(-1, *self.shape)
        return (x - self._mean) / self._std if {"mean", "std"} & self.options.settings.keys() else x

    def _read_outputs(self, x: Array, outputs: Array) -> bool:
        """Settles how logits come from the outputs. True if those are probabilities."""
        settings, is_single, x = self.options.settings, self.outputs == 1, x[: self.chunk]
        if "regression" in settings:
            return False
        returns = settings.get("returns", [""])[0].lower().replace("_", "-")

        # A probability's logarithm would pass for a rare outcome's logit. Of several, only one score can tell the two.
        is_class_logit = settings.get("score", [""])[0].lower().startswith("class")
        may_be_logarithms = (
            returns in ("", "log-probabilities") and (is_single or is_class_logit) and (outputs <= 0).all()
        )
        may_be_shares = returns in ("", "probabilities") and ((outputs >= 0) & (outputs <= 1)).all()
        shares = np.exp(outputs[: len(x)]) if may_be_logarithms else outputs[: len(x)]
        if (may_be_logarithms or may_be_shares) and self.recover_logits(x, shares):
            self.outputs = self.forward(x[:1]).size
            return True
        said: Typed = {name: settings[name] for name in ("returns", "multi_label") if name in settings}
        self._reading = json.loads(reading_of(outputs.ravel().tolist(), self.outputs, said))
        self.are_labels = self._reading.endswith("sigmoids")
        return self._reading != "logits"

    def _in_chunks(self, rows: int, run: Callable[[slice], tuple[Array, ...]]) -> list[Array]:
        parts, first = [], 0
        while first < rows:
            self.tick()
            # Equal parts, since a last small one would waste a call.
            size = math.ceil((rows - first) / math.ceil((rows - first) / self.chunk))
            try:
                parts.append(run(slice(first, first + size)))
                first += size
            except MemoryError:
                if size == 1:
                    raise
                self.chunk = size // 2
        return [own[0] if len(own) == 1 else np.concatenate(own) for own in zip(*parts, strict=True)]

    def _outputs(self, x: Array) -> Array:
        return self._in_chunks(len(x), lambda some: (self.forward(x[some]).reshape(len(x[some]), self.outputs),))[0]

    def _logits(self, x: Array) -> Array:
        return self._as_logits(self._outputs(x))

    def _as_logits(self, outputs: Array) -> Array:
        """A single output `z` has the logits (0, z)."""
        if self._reading != "logits":
            shares = self._shares(outputs)
            outputs = np.log(shares) if self._reading == "probabilities" else np.log(shares) - np.log1p(-shares)
        return np.concatenate([np.zeros_like(outputs), outputs], 1) if self.outputs == 1 else outputs

    def _shares(self, outputs: Array) -> Array:
        shares = np.exp(outputs, dtype=float) if self._reading == "log_sigmoids" else outputs.astype(float)
        if self.are_labels and self.outputs > 1:
            # One of several labels is often certain in float32, and must not fail the others.
            return np.clip(shares, 1e-37, 1 - 6e-8)
        if (shares <= 0).any() or (self.outputs == 1 and (shares >= 1).any()):
            raise Error("the model puts out a probability of exactly 0 or 1, which has no logit. Return its logits")
        return shares

    def _differentiated(self, x: Array, pairs: Array) -> tuple[Array, Array]:
        """The logits, and the gradient of each row's first class's logit less its second's, if that is another."""

        def run(some: slice) -> tuple[Array, Array]:
            rows = np.arange(len(pairs[some]))
            seed: Array = np.zeros((len(rows), max(2, self.outputs)), np.float32)
            seed[rows, pairs[some, 1]] = -1
            seed[rows, pairs[some, 0]] = 1
            seed = seed[:, -self.outputs :]

            def weigh(outputs: Array) -> Array:
                if self._reading == "logits":
                    return seed.reshape(outputs.shape)
                own = self._shares(outputs.reshape(seed.shape))
                slopes = {"probabilities": own, "sigmoids": own * (1 - own), "log_sigmoids": 1 - own}[self._reading]
                return (seed / slopes).astype(outputs.dtype).reshape(outputs.shape)

            outputs, gradients = self.backward(x[some], weigh)
            return outputs.reshape(seed.shape), gradients

        outputs, gradients = self._in_chunks(len(x), run)
        return self._as_logits(outputs), gradients


class ArrayModel(Lent):
    """An object with the methods `logits(x)` and `gradient(x, weights)`."""

    def __init__(self, model: Any, options: Options) -> None:
        super().__init__(options)
        self._model = model

    def forward(self, x: Array) -> Array:
        # The model may write into its input, or reuse its output's memory.
        return np.array(self._model.logits(x.copy()))

    def backward(self, x: Array, weigh: Weigh) -> tuple[Array, Array]:
        outputs = self.forward(x)
        gradients = np.array(self._model.gradient(x.copy(), weigh(outputs)))
        if gradients.shape != x.shape:
            raise Error(f"gradient() returned the shape {gradients.shape} for an input of the shape {x.shape}")
        return outputs, gradients

    def describe(self) -> str:
        return f"The logits and their gradient come from {type(self._model).__name__}."
