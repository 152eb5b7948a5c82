"""Float32 arrays laid out for kernels that read whole vectors."""

import math

import numpy as np

from whichway_builtins.numerics.lanes import LANES
from whichway_core import Floats
from whichway_numerics.compiled import CACHE_LINE


def unset(*shape: int) -> Floats:
    """Float32 work space that starts on a cache line."""
    size = math.prod(shape)
    memory = np.empty(size + CACHE_LINE // 4, np.float32)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(shape)


def aligned(*shape: int) -> Floats:
    """Float32 zeros that start on a cache line."""
    zeros = unset(*shape)
    zeros.fill(0)
    return zeros


def padded(matrix: Floats, multiple: int = LANES) -> Floats:
    """An aligned copy, with its last axis filled with zeros to a multiple."""
    copy = aligned(*matrix.shape[:-1], -(-matrix.shape[-1] // multiple) * multiple)
    copy[..., : matrix.shape[-1]] = matrix
    return copy


def in_panels(matrix: Floats, lanes: int = LANES) -> Floats:
    """(panels × rows × lanes): a vector's worth of columns at a time, each read in one sweep."""
    panels = padded(matrix, lanes).reshape(len(matrix), -(-matrix.shape[1] // lanes), lanes)
    return padded(panels.swapaxes(0, 1), lanes)
