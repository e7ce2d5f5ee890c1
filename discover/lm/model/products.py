"""Give a model's matrix products to oneDNN, which torch ships beside its default library."""

from typing import Any

import torch
from torch import Tensor, nn


def _suits_onednn(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32


def _is_autocast(tensor: Tensor) -> bool:
    """Try an empty product, since torch's own question has another name in each version."""
    nothing = tensor.new_empty(0, 0)
    return (nothing @ nothing).dtype != tensor.dtype


class OneDnnLinear(nn.Linear):
    """In float32 as before. On AMD's processors, the default takes over twice as long."""

    def forward(self, input: Tensor) -> Tensor:
        if torch.backends.mkldnn.enabled and _suits_onednn(input) and not _is_autocast(input):
            return super().forward(input.to_mkldnn()).to_dense()
        return super().forward(input)


def _as_linear(layer: Any) -> OneDnnLinear:
    """GPT-2's `Conv1D` is a linear layer that keeps its weight transposed."""
    inputs, outputs = layer.weight.shape
    linear = OneDnnLinear(inputs, outputs, device="meta")
    linear.weight, linear.bias = nn.Parameter(layer.weight.T.contiguous()), layer.bias
    return linear


def speed_up(model: nn.Module) -> None:
    """Replace the model's linear layers for good. This is not for a caller's own model."""
    from transformers.pytorch_utils import Conv1D

    if not torch.backends.mkldnn.is_available():
        return
    for module in list(model.modules()):
        if type(module) is nn.Linear:
            module.__class__ = OneDnnLinear
        for name, child in module.named_children():
            if type(child) is Conv1D and _suits_onednn(child.get_parameter("weight")):
                setattr(module, name, _as_linear(child))
