"""Telling the allocators when freed memory will be needed again, and when it will not."""

import ctypes
import platform

import numpy as np
import pyarrow as pa

LARGE_ARRAY_BYTES = 31 << 20
M_ARENA_MAX = -8


def limit_heaps(threads: int) -> None:
    """glibc gives every thread a heap that it never quite returns, and readers start many."""
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_ARENA_MAX, threads + 1)


def keep_block_memory() -> None:
    """glibc hands freed memory back until it has seen a larger array go.

    Each block would then pay for fresh pages, which took up to a third of the time.
    """
    np.empty(LARGE_ARRAY_BYTES, np.uint8)


def release_memory() -> None:
    """Between stages: otherwise their peaks add up, as each allocator keeps its own."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
