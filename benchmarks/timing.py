"""Timing a system, and how much of the processor it uses."""

import time
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook
from transformers.pytorch_utils import Conv1D

from benchmarks.peers import System
from hf_detox.models.hardware import Dtype, choose_hardware
from hf_detox.models.packing import FrozenLinear, pack

WARM_UP = ["What the hell is this crap?"]


@dataclass(frozen=True, slots=True)
class Timing:
    """Per input. `operations` counts the linear layers' multiplications and additions."""

    seconds: float
    median: float
    operations: float


def timed(system: System, inputs: list[str], warm_up: list[str] | None = None) -> Timing:
    """All inputs in one call."""
    system(warm_up or WARM_UP)
    seconds, operations = (total / len(inputs) for total in _call(system, inputs))
    return Timing(seconds, seconds, operations)


def in_turns(systems: list[System], inputs: list[str]) -> list[Timing]:
    """An input a call, given to each system in turn, so that a slow spell of the machine hits all alike."""
    calls = [[_call(system, [each]) for system in systems] for each in WARM_UP + inputs][len(WARM_UP) :]
    columns = (zip(*own, strict=True) for own in zip(*calls, strict=True))
    return [Timing(fmean(times), median(times), fmean(counts)) for times, counts in columns]


def _call(system: System, inputs: list[str]) -> tuple[float, int]:
    counts = []

    def count(module: Any, given: Any, output: Any) -> None:
        if isinstance(module, torch.nn.Linear | Conv1D | FrozenLinear):
            counts.append(2 * given[0].numel() * output.shape[-1])

    with register_module_forward_hook(count):
        started = time.perf_counter()
        system(inputs)
        return time.perf_counter() - started, sum(counts)


def matrix_rate(dtype: Dtype = None) -> float:
    """The best of several large products, in operations a second."""
    layer = torch.nn.Linear(1024, 1024, dtype=choose_hardware("cpu", dtype).dtype)
    pack(layer)
    with torch.inference_mode():
        timings = [timed(lambda _: layer(layer.weight), [""]) for _ in range(100)]
    return max(each.operations / each.seconds for each in timings)
