"""Where a model runs, and in which precision."""

from dataclasses import dataclass

import torch

Device = str | int | torch.device | None
Dtype = str | torch.dtype | None


@dataclass(frozen=True, slots=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype


def choose_hardware(device: Device = None, dtype: Dtype = None) -> Hardware:
    """Fill in what the caller left open: an accelerator if there is one, and bf16 where it is native."""
    if device is None:
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    device = torch.device("cpu" if device == -1 else device)
    if dtype in (None, "auto"):
        dtype = torch.bfloat16 if has_native_bf16(device) else torch.float32
    chosen = getattr(torch, dtype, None) if isinstance(dtype, str) else dtype
    if not isinstance(chosen, torch.dtype):
        raise ValueError(f"{dtype!r} is not a torch dtype. Use 'float32', 'bfloat16' or 'auto'.")
    return Hardware(device, chosen)


def has_native_bf16(device: torch.device) -> bool:
    # Emulated bf16 is several times slower than fp32.
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("amx_bf16") or features.get("avx512_bf16"))
