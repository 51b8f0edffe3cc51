"""Timing a system, and how much of the processor it uses."""

import time
from dataclasses import dataclass
from statistics import median
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook
from transformers.pytorch_utils import Conv1D

from benchmarks.peers import System
from hf_detox.models.hardware import Dtype, choose_hardware
from hf_detox.models.packing import FrozenLinear, pack


@dataclass(frozen=True, slots=True)
class Timing:
    """Per input. `operations` counts the linear layers' multiplications and additions."""

    seconds: float
    median: float
    operations: float


def timed(system: System, inputs: list[str], singly: bool = False, warm_up: list[str] | None = None) -> Timing:
    system(warm_up or ["What the hell is this crap?"])
    counts, times = [], []

    def count(module: Any, given: Any, output: Any) -> None:
        if isinstance(module, torch.nn.Linear | Conv1D | FrozenLinear):
            counts.append(2 * given[0].numel() * output.shape[-1])

    with register_module_forward_hook(count):
        for piece in [[each] for each in inputs] if singly else [inputs]:
            started = time.perf_counter()
            system(piece)
            times.append(time.perf_counter() - started)
    return Timing(sum(times) / len(inputs), median(times), sum(counts) / len(inputs))


def matrix_rate(dtype: Dtype = None) -> float:
    """The best of several large products, in operations a second."""
    layer = torch.nn.Linear(1024, 1024, dtype=choose_hardware("cpu", dtype).dtype)
    pack(layer)
    with torch.inference_mode():
        timings = [timed(lambda _: layer(layer.weight), [""]) for _ in range(100)]
    return max(each.operations / each.seconds for each in timings)
