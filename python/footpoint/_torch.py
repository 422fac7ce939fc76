"""A PyTorch module or function, with gradients from PyTorch itself."""

import contextlib
import copy
import inspect
import itertools
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from . import _sequential
from ._core import Error
from ._feeds import Feed, PartsFeed
from ._lent import Lent, Options, Weigh
from ._rows import Array, as_array

HALVES = (torch.float16, torch.bfloat16)
# What one call may keep for its backward pass on the CPU.
MOST_SAVED_BYTES = 2**28
# In CNNs and transformers, a value that is kept for the backward pass took about this many multiply-adds.
COST_OF_SAVED_VALUE = 150
# A first call starts again for each module that it finds. A function that makes new ones each time would never end.
MOST_STARTS = 100


class LastSquash(torch.overrides.TorchFunctionMode):
    """Notes what goes into the last softmax or sigmoid. A probability has lost digits that its logit still has."""

    KINDS = dict.fromkeys(["softmax", "log_softmax"], "softmax") | dict.fromkeys(
        ["sigmoid", "log_sigmoid", "special_expit"], "sigmoid"
    )
    kind = ""
    logits: Tensor

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if args and getattr(func, "__name__", "") in self.KINDS:
            self.kind, self.logits = self.KINDS[func.__name__], args[0]
        return func(*args, **(kwargs or {}))


class FoundModule(BaseException):
    """Ends a call that has begun with a module in training mode. No handler in the model should catch it."""


class Callers(torch.overrides.TorchFunctionMode):
    """Shows which modules' methods lead to each operation. A call such as `model.forward(x)` passes no hook."""

    def __init__(self, notice: Callable[[nn.Module], bool]) -> None:
        super().__init__()
        self.notice = notice

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        frame = getattr(inspect.currentframe(), "f_back", None)
        while frame and frame.f_globals is not globals():
            caller = frame.f_locals.get(frame.f_code.co_varnames[0]) if frame.f_code.co_argcount else None
            if isinstance(caller, nn.Module) and frame.f_code.co_name != "__init__" and self.notice(caller):
                raise FoundModule
            frame = frame.f_back
        return func(*args, **(kwargs or {}))


def _has_own_modes(module: nn.Module) -> bool:
    return type(module).train is not nn.Module.train or type(module).eval is not nn.Module.eval


def _scripts_in(function: Any) -> list[nn.Module]:
    """TorchScript runs outside Python, so a call does not show its modules."""
    if isinstance(function, torch.ScriptMethod):
        raise Error("a TorchScript method hides its module, which may be in training mode. Pass the module itself")
    known = inspect.getclosurevars(function) if inspect.isfunction(function) else None
    named = [*known.nonlocals.values(), *known.globals.values()] if known else []
    return [own for own in named if isinstance(own, torch.jit.ScriptModule)]


class TorchModel(Lent):
    def __init__(self, model: Callable[[Tensor], Any], options: Options, data_device: Any) -> None:
        super().__init__(options)
        self._given = self._model = model
        self._data_device = data_device
        owner = getattr(model, "__self__", model)
        owners = [owner] if isinstance(owner, nn.Module) else _scripts_in(model)
        self._modules: list[nn.Module] = [module for own in owners for module in own.modules()]
        # What makes the model's arguments, unless a row is its one argument as it stands.
        self.feed: Feed | None = None
        self._modes: dict[nn.Module, bool] = {}
        self._weights_before: list[tuple[Tensor, Tensor]] = []
        # The columns of the last softmax's or sigmoid's input that are the logits, if the model returns probabilities.
        self._recovered: slice | None = None
        self._avoids_cudnn = False
        self._tried_sums: list[float] = []

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.callback(self._restore_modes)
            stack.enter_context(torch.inference_mode(False))
            for device in ("cpu", "cuda"):
                if torch.is_autocast_enabled(device):
                    stack.enter_context(torch.autocast(device, enabled=False))
            self._evaluate(self._modules)
            yield

    def _evaluate(self, modules: list[nn.Module]) -> None:
        for module in modules:
            self._modes.setdefault(module, module.training)
        for module in modules:
            if module.training and _has_own_modes(module):
                # It may change its weights there, as one that merges a low-rank update does.
                tensors = itertools.chain(module.parameters(), module.buffers())
                self._weights_before += [(tensor, tensor.detach().clone()) for tensor in tensors]
                module.eval()
            module.training = False

    def _restore_modes(self) -> None:
        for module, was_training in self._modes.items():
            if module.training != was_training and _has_own_modes(module):
                module.train(was_training)
        while self._modes:
            module, module.training = self._modes.popitem()
        while self._weights_before:
            tensor, values = self._weights_before.pop()
            tensor.data.copy_(values)

    def _tensors(self) -> Iterator[Tensor]:
        for module in self._modules:
            yield from itertools.chain(module.parameters(recurse=False), module.buffers(recurse=False))

    def _find_form(self) -> None:
        """The input's device and type follow the weights that are known so far."""
        floats = [tensor for tensor in self._tensors() if tensor.is_floating_point()]
        self.device = torch.device(self.options.device or (floats[0].device if floats else self._data_device))
        self.dtype = torch.float64 if floats and floats[0].dtype == torch.float64 else torch.float32
        # A GPU may multiply in TF32.
        self.rounding = Lent.rounding if self.device.type == "cpu" else 1e-3
        if any(tensor.dtype in HALVES for tensor in floats):
            if not isinstance(self._given, nn.Module):
                raise Error("the function calls a half-precision module, which rounds too coarsely; use module.float()")
            self._model = copy.deepcopy(self._given).float()

    def start(self, x: Array) -> None:
        self._recovered = None
        if self.feed:
            if {"mean", "std"} & self.options.settings.keys():
                raise Error("mean= and std= are for a model of one plain input. Scale in a function around the model")
            self.feed.start(x, self.inputs, self.options.settings)
        self._meet_modules(lambda: self.forward(x[:3]))
        self._tried_sums = self._sums()

    def survey(self, feed: PartsFeed) -> None:
        with self.borrowed(), torch.no_grad():
            self._meet_modules(lambda: feed.survey(self._model, torch.empty(0, device=self.device, dtype=self.dtype)))

    def _meet_modules(self, call: Callable[[], Any]) -> None:
        """Makes a first call, and puts each module that it meets in evaluation mode."""
        thread = threading.get_ident()

        def notice(module: nn.Module) -> bool:
            is_new = threading.get_ident() == thread and module not in self._modes
            if is_new:
                self._modules += [part for part in module.modules() if part not in self._modes]
                self._evaluate(list(module.modules()))
            return is_new

        def before_call(module: nn.Module, _: Any) -> None:
            notice(module)

        self._find_form()
        with contextlib.ExitStack() as stack:
            # A function shows which modules it uses only by calling them, as does a module that keeps some in a list.
            if self._model is self._given:
                stack.enter_context(nn.modules.module.register_module_forward_pre_hook(before_call))
            if not isinstance(self._given, nn.Module):
                stack.enter_context(Callers(notice))
            for _ in range(MOST_STARTS):
                try:
                    call()
                    break
                except FoundModule:
                    self._find_form()
                except RuntimeError as error:
                    self._find_other_form(error)

    def _sums(self) -> list[float]:
        """A few rows' outputs would not show that a unit was cut out which only other rows use."""
        return [float(tensor.detach().float().nan_to_num(0, 0, 0).sum()) for tensor in self._tensors()]

    def _find_other_form(self, error: RuntimeError) -> None:
        before = self.device, self.dtype
        if "indices" in str(error) and "Long" in str(error):
            raise Error(
                "the model takes indices, which have no gradient. Explain from their embedding, with "
                "layer=model.embedding"
            ) from error
        if not isinstance(self._given, nn.Module):
            self._find_form()
            if before == (self.device, self.dtype) and "double" in str(error).lower():
                self.dtype = torch.float64
        if before == (self.device, self.dtype):
            raise error

    def has_changed(self) -> bool:
        if self._model is not self._given:
            self._find_form()
        try:
            return self.tried is not None and (self._sums() != self._tried_sums or super().has_changed())
        except RuntimeError:
            # It has moved to another device or type. Trying it afresh shows any other fault.
            return True

    def _picked(self, returned: Any) -> Tensor:
        wanted = self.options.settings.get("output", [None])[0]
        if isinstance(returned, Tensor) and wanted is None:
            outputs = returned
        else:
            if hasattr(returned, "_asdict"):
                returned = returned._asdict()
            keyed = dict(enumerate(returned)) if isinstance(returned, list | tuple) else returned
            parts = {str(key): part for key, part in keyed.items()} if isinstance(keyed, Mapping) else {}
            outputs = parts.get(wanted or "logits", getattr(returned, wanted or "logits", None))
            if not isinstance(outputs, Tensor):
                remedy = (
                    f"Choose one of {', '.join(parts)} with output="
                    if parts
                    else "Return a tensor of logits, or pass a scikit-learn model itself"
                )
                raise Error(f"the model returned a {type(returned).__name__} with no {wanted or 'logits'}. {remedy}")
        if not outputs.is_floating_point():
            raise Error(f"the model returned {outputs.dtype}, which has no gradient. Return logits, and not classes")
        if outputs.dtype in HALVES:
            raise Error(f"the model computes in {outputs.dtype}, which rounds too coarsely. Take its autocast out")
        return outputs

    def _run(self, x: Tensor) -> Any:
        return self.feed(self._model, x) if self.feed else self._model(x)

    def _call(self, x: Tensor) -> Tensor:
        if self._recovered is None:
            return self._picked(self._run(x))
        with LastSquash() as squash:
            self._run(x)
        return squash.logits.reshape(len(x), -1)[:, self._recovered]

    def _input(self, x: Array) -> Tensor:
        return torch.from_numpy(x).to(self.device, self.dtype)

    @contextlib.contextmanager
    def _running(self, has_gradients: bool) -> Iterator[None]:
        cudnn = torch.backends.cudnn.flags(enabled=False) if self._avoids_cudnn else contextlib.nullcontext()
        try:
            with torch.set_grad_enabled(has_gradients), cudnn:
                yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error

    def forward(self, x: Array) -> Array:
        with self._running(has_gradients=False):
            # The model may write into its input.
            return as_array(self._call(self._input(x).clone()))

    def backward(self, x: Array, weigh: Weigh) -> tuple[Array, Array]:
        try:
            with self._running(has_gradients=True):
                leaf = self._input(x).requires_grad_()
                outputs = self._call(leaf.clone())
                values, gradient = as_array(outputs), None
                if outputs.requires_grad:
                    weights = torch.from_numpy(weigh(values)).to(outputs)
                    (gradient,) = torch.autograd.grad(outputs, leaf, weights, allow_unused=True)
        except RuntimeError as error:
            # cuDNN differentiates its recurrent layers only in training mode.
            if self._avoids_cudnn or "cudnn RNN backward" not in str(error):
                raise
            self._avoids_cudnn = True
            return self.backward(x, weigh)
        if gradient is None:
            raise Error(
                "the gradient is cut: PyTorch finds no way from the input to the output. Look for detach(), .data, "
                "no_grad(), a detour through NumPy, or values that are used as indices"
            )
        return values, as_array(gradient)

    def recover_logits(self, x: Array, probabilities: Array) -> bool:
        with self._running(has_gradients=False), LastSquash() as squash:
            self._run(self._input(x).clone())
        if not squash.kind or squash.logits.shape[:1] != (len(x),):
            return False
        logits = squash.logits.reshape(len(x), -1)
        shares = as_array(logits.softmax(1) if squash.kind == "softmax" else logits.sigmoid())

        def gives(own: Array, wanted: Array = probabilities) -> bool:
            # Relative, since the members of an ensemble may differ only in their smallest probabilities.
            return own.shape == wanted.shape and np.allclose(own, wanted, 1e-4, 1e-30)

        if squash.kind == "sigmoid" and logits.shape[1] > 1:
            self.are_labels = gives(shares)
            labels = [slice(None), *(slice(label, label + 1) for label in range(logits.shape[1]))]
            self._recovered = next((label for label in labels if gives(shares[:, label])), None)
        else:
            are_two = max(shares.shape[1], probabilities.shape[1]) <= 2
            is_found = gives(shares[:, -1:], probabilities[:, -1:]) if are_two else gives(shares)
            self._recovered = slice(None) if is_found else None
        return self._recovered is not None

    def measure(self, x: Array) -> tuple[int | None, int]:
        def saved_bytes(rows: int) -> int:
            sizes = []

            def keep(tensor: Tensor) -> Tensor:
                sizes.append(tensor.numel() * tensor.element_size())
                return tensor.detach()

            with self._running(True), torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
                self._call(self._input(x[:rows]).requires_grad_().clone())
            return sum(sizes)

        # The difference leaves the weights out.
        for_one_row = max(saved_bytes(3) - saved_bytes(2), x[0].nbytes)
        room = torch.cuda.mem_get_info(self.device)[0] // 4 if self.device.type == "cuda" else MOST_SAVED_BYTES
        return COST_OF_SAVED_VALUE * for_one_row // self.dtype.itemsize, max(1, room // for_one_row)

    def as_network(self, x: Array, logits: Array) -> bytes | None:
        return (
            _sequential.to_checked_onnx(self._model, x, logits) if self.device.type == "cpu" and not self.feed else None
        )

    def to_onnx(self) -> bytes:
        assert self.tried is not None
        if onnx := _sequential.to_onnx(self._model, self.shape):
            return onnx
        whole = Picking(self._model, self._picked, self._modules if self._model is self._given else [])
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(whole, (self._input(self.tried[:1]),), dynamo=True, verbose=False)
        return program.model_proto.SerializeToString()

    def weights(self) -> Iterator[Array]:
        # A function may do more than its modules show, so it is known by its outputs. So is a transformer.
        if isinstance(self._given, nn.Module) and not (self.feed and self.feed.transformer):
            yield from (as_array(tensor) for tensor in self._tensors())

    def describe(self) -> str:
        copied = "" if self._model is self._given else ", as a float32 copy of its half-precision weights"
        return f"The model runs in PyTorch on {self.device}, in evaluation mode{copied}."


class Picking(nn.Module):
    """Any model as a module that returns one tensor, which is what the exporter needs."""

    def __init__(self, model: Any, pick: Callable[[Any], Tensor], modules: list[nn.Module]) -> None:
        super().__init__()
        self.model, self.pick = model, pick
        self.parts = nn.ModuleList([] if isinstance(model, nn.Module) else modules)
        self.training = self.parts.training = False

    def forward(self, x: Tensor) -> Tensor:
        return self.pick(self.model(x))
