"""Faster layers for inference on a CPU with bf16.

torch rearranges a weight for oneDNN's kernel at every call, which for a few dozen tokens takes as long as the product.
These layers keep the rearranged copy. The weights themselves stay, so saving, training and moving work as before.
"""

import os
from typing import Any

import torch
from torch import nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from hf_detox.models.hardware import has_native_bf16

MOST_PARAMETERS = 500_000_000  # the copy doubles a model's memory
KERNELS_KEPT = 128  # oneDNN compiles one for each shape, and its usual 1,024 come to hold 300 MB


class _Packing(nn.Module):
    weight: torch.Tensor
    bias: Any
    _packed: tuple[Any, torch.Tensor] | None = None

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        weight = self.weight
        is_plain = type(weight) is nn.Parameter and weight.is_cpu  # a quantised weight is a subclass
        suits = is_plain and inputs.dtype == weight.dtype == torch.bfloat16 and inputs.numel()
        if not suits or torch.is_grad_enabled():
            return super().forward(inputs)
        # Merging an adapter writes through `.data`, which only the values show.
        state = weight.data_ptr(), weight.is_inference() or weight._version, weight[0, :8].tolist()
        if self._packed is None or self._packed[0] != state:
            by_output = weight.T.contiguous() if isinstance(self, Conv1D) else weight
            self._packed = state, torch.ops.mkldnn._reorder_linear_weight(by_output, None)
        return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), self._packed[1], self.bias, "none", [], "")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_packed": None}  # oneDNN's tensors cannot be pickled or copied


class PackedLinear(_Packing, nn.Linear):
    pass


class PackedConv1D(_Packing, Conv1D):
    """GPT-2's linear layer."""


class FusedGELU(NewGELUActivation):
    """The same curve in one operation instead of eight."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return nn.functional.gelu(input, approximate="tanh")


def pack(model: nn.Module) -> None:
    """Switch a small model's plain layers over, if this processor gains by it."""
    if not has_native_bf16(torch.device("cpu")) or sum(map(torch.numel, model.parameters())) > MOST_PARAMETERS:
        return
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, str(KERNELS_KEPT))
    kinds: dict[type, type] = {nn.Linear: PackedLinear, Conv1D: PackedConv1D, NewGELUActivation: FusedGELU}
    for module in model.modules():
        module.__class__ = kinds.get(type(module), type(module))
