"""Faster linear layers for inference on an x86 processor.

torch rearranges a weight for its kernel at every call, which for a few dozen tokens takes as long as the product.
These layers keep the rearranged copy.
"""

import os
from functools import cache
from typing import Any

import torch
from torch import nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from hf_detox.models.hardware import has_native_bf16
from hf_detox.models.memory import release_memory

MOST_BYTES = 1_000_000_000  # the copy doubles a model's memory
KERNELS_KEPT = 128  # oneDNN compiles one for each shape, and its usual 1,024 come to hold 300 MB


class _Packing(nn.Module):
    """The weight itself stays, so saving, training and moving work as before."""

    weight: torch.Tensor
    bias: Any
    _packed: tuple[Any, torch.Tensor] | None = None

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        weight = self.weight
        is_plain = inputs.dtype == weight.dtype and inputs.numel() and not torch.is_autocast_enabled("cpu")
        if not is_plain or not _can_pack(weight) or torch.is_grad_enabled():
            return super().forward(inputs)
        # Merging an adapter writes through `.data`, which only the values show.
        state = weight.data_ptr(), weight.is_inference() or weight._version, weight[0, :8].tolist()
        if self._packed is None or self._packed[0] != state:
            self._packed = state, _rearranged(weight.T if isinstance(self, Conv1D) else weight)
        return _product(inputs, self._packed[1], self.bias)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_packed": None}  # oneDNN's tensors cannot be pickled or copied


class PackedLinear(_Packing, nn.Linear):
    pass


class PackedConv1D(_Packing, Conv1D):
    """GPT-2's linear layer."""


class FrozenLinear(nn.Module):
    """Holds only the rearranged weight. It can be saved and copied, but not trained, cast or moved."""

    def __init__(self, weight: torch.Tensor, bias: nn.Parameter | None) -> None:
        super().__init__()
        self.packed, self.bias = _rearranged(weight), bias

    @property
    def weight(self) -> torch.Tensor:
        return self.packed.to_dense()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return _product(inputs.to(self.packed.dtype), self.packed, self.bias)  # under autocast they may differ

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        destination[prefix + "weight"] = self.weight
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def __reduce__(self) -> Any:
        return FrozenLinear, (self.weight, self.bias)


class FusedGELU(NewGELUActivation):
    """The same curve in one operation instead of eight."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return nn.functional.gelu(input, approximate="tanh")


def pack(model: nn.Module) -> None:
    """Switch a small model's plain layers over, if this processor gains by it."""
    if not _dtypes() or sum(weight.nbytes for weight in model.parameters()) > MOST_BYTES:
        return
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, str(KERNELS_KEPT))
    kinds: dict[type, type] = {nn.Linear: PackedLinear, Conv1D: PackedConv1D, NewGELUActivation: FusedGELU}
    for module in model.modules():
        module.__class__ = kinds.get(type(module), type(module))


def freeze(model: nn.Module) -> None:
    """Drop the original weights of a packed model that no caller is given, which halves its memory."""
    names = [
        name for name, layer in model.named_modules() if isinstance(layer, PackedLinear) and _can_pack(layer.weight)
    ]
    for name in names:
        layer: Any = model.get_submodule(name)
        model.set_submodule(name, FrozenLinear(layer.weight, layer.bias))
        del layer.weight  # a merged adapter's garbage still holds the old layer
        release_memory()
    # One weight that still lies in the mapped file would keep all that was read of it.
    for weight in model.parameters() if names else ():
        weight.data = weight.data.clone()


@cache
def _dtypes() -> tuple[torch.dtype, ...]:
    if not (torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2")):
        return ()
    return (torch.float32, torch.bfloat16) if has_native_bf16(torch.device("cpu")) else (torch.float32,)


def _can_pack(weight: torch.Tensor) -> bool:
    # A quantised weight is a subclass.
    return type(weight) is nn.Parameter and weight.is_cpu and weight.dtype in _dtypes()


def _rearranged(weight: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), None)


def _product(inputs: torch.Tensor, packed: torch.Tensor, bias: Any) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), packed, bias, "none", [], "")
