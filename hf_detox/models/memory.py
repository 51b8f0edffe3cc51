"""Handing freed memory back to the system."""

import ctypes
import platform


def release_memory() -> None:
    """glibc keeps the gaps between small, lasting allocations, and tensors of ever new sizes seldom fit them."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
