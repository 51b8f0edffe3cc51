"""Running models from several threads at the speed of one.

GNU OpenMP gives each thread that has run torch a team of helpers, and keeps it. Once all teams together outnumber the
processors, every helper sleeps between operations, and a small model takes half as long again. So idle teams are ended.
"""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

SOFT_PAUSE = 1  # OpenMP's `omp_pause_soft`, which keeps the settings

_pause = getattr(ctypes.CDLL(torch._C.__file__), "omp_pause_resource_all", None) if sys.platform == "linux" else None


def release_helpers() -> None:
    """End this thread's team, before it leaves the work to another. Its next operation starts a new one."""
    # A forked process can run on one thread only, and would wait for ever for its parent's helpers.
    if _pause and torch.get_num_threads() > 1:
        _pause(SOFT_PAUSE)


@contextmanager
def inference() -> Iterator[None]:
    """`torch.inference_mode`. The main thread keeps its team, since in most programs no other runs a model."""
    try:
        with torch.inference_mode():
            yield
    finally:
        if threading.current_thread() is not threading.main_thread():
            release_helpers()
