"""Explains a PyTorch model from one of its layers on, for an input that has no gradient, such as token ids."""

from typing import Any

import torch
from torch import Tensor, nn

from ._checks import are_close
from ._core import Error
from ._lent import Options
from ._rows import Array, as_array, is_frame
from ._torch import TorchModel

ROWS_AT_ONCE = 32


class BehindLayer(nn.Module):
    """Runs the whole model on one fixed row, and puts its own input in the place of the layer's output."""

    def __init__(self, model: nn.Module, layer: nn.Module) -> None:
        super().__init__()
        self.model, self.layer = model, layer
        self.stand_in: Tensor | None = None

    def forward(self, x: Tensor) -> Any:
        assert self.stand_in is not None
        with self.layer.register_forward_hook(lambda *_: x):
            return self.model(self.stand_in.expand(len(x), *self.stand_in.shape).contiguous())


class LayerModel(TorchModel):
    def __init__(self, model: Any, layer: Any, options: Options) -> None:
        if not isinstance(model, nn.Module) or all(layer is not part for part in model.modules()):
            raise Error("layer= needs a torch.nn.Module as the model, and one of its parts, such as model.embedding")
        self._behind = BehindLayer(model, layer)
        super().__init__(self._behind, options, "cpu")

    def embedded(self, rows: Any) -> Array:
        """The layer's output for each row, if the rest of the model needs no more than that."""
        if isinstance(rows, str) or is_frame(rows):
            raise Error("with layer=, rows must be arrays or tensors")
        behind = self._behind
        with self.borrowed(), torch.no_grad():
            self._find_form()
            inputs = torch.tensor(rows, device=self.device)
            inputs = inputs.to(self.dtype) if inputs.is_floating_point() else inputs.long()
            padding = getattr(getattr(behind.model, "config", None), "pad_token_id", None)
            if padding is not None and not inputs.is_floating_point() and (inputs == padding).any():
                raise Error(
                    'padded ids need their mask, which only the baselines "contrast", "mean" and "zero" pass on'
                )
            if behind.stand_in is None:
                behind.stand_in = inputs[0]
            inputs = inputs[None] if inputs.shape == behind.stand_in.shape else inputs
            return as_array(torch.cat([self._checked(some) for some in inputs.split(ROWS_AT_ONCE)]))

    def _checked(self, inputs: Tensor) -> Tensor:
        behind, seen = self._behind, []
        with behind.layer.register_forward_hook(lambda _, __, output: seen.append(torch.clone(output))):
            outputs = as_array(self._picked(behind.model(inputs)))
        if len(seen) != 1 or len(seen[0]) != len(inputs):
            raise Error("layer= must be called once in a forward pass, and put the rows on its output's first axis")
        if not are_close(as_array(self._picked(behind(seen[0].clone()))), outputs, max(1e-4, self.rounding)):
            raise Error(
                "the model uses its input outside layer= too, as for a padding mask. Explain a function from the "
                "embeddings to the logits, with the mask of one row built in, and pass embeddings as the data"
            )
        return seen[0]

    def has_changed(self) -> bool:
        if super().has_changed():
            raise Error("the model has changed since its rows were embedded; make a new Explainer")
        return False

    def describe(self) -> str:
        return f"{super().describe()} The rows are the outputs of its {type(self._behind.layer).__name__}."
