"""The order of a row's samples, as 64-bit keys: by value, then by a random tie-breaker, gaps last.

Value, tie-breaker and sample are packed into one integer, as those sort far faster than indices do.
"""

import numpy as np
from numpy.typing import NDArray

from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled

TIE_BITS = 10
CHUNK_CELLS = 64_000
_LAST = np.iinfo(np.int64).max
_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


def sort_long(values: Floats, keys: NDArray[np.uint64], samples: Ints, observed: Ints) -> None:
    """Fill in each row's sample at each rank, and how many values it has."""
    rows, n = values.shape
    bits, step = (n - 1).bit_length(), max(CHUNK_CELLS // n, 1)
    work = np.empty((min(step, rows), n), np.int64)
    for some in (slice(start, start + step) for start in range(0, rows, step)):
        packed = work[: len(keys[some])]
        _pack(values[some], keys[some], bits, packed, observed[some])
        packed.sort(axis=1)
        np.bitwise_and(packed, (1 << bits) - 1, out=samples[some], casting="unsafe")


@compiled
def random_bits(key: np.uint64, counter: int | np.int64) -> np.int64:
    """32 bits from a counter-based generator."""
    bits = (key + np.uint64(counter)) * _STEP
    bits = (bits ^ (bits >> _HALF) ^ key) * _MIX
    return np.int64(((bits ^ (bits >> _HALF)) * _MIX) >> _HALF)


@compiled
def long_key(value: float, key: np.uint64, sample: int | np.int64, bits: int) -> np.int64:
    """The 64 bits whose order is the order sought."""
    mask = -1 << (bits + TIE_BITS)
    size = np.float64(abs(value)).view(np.int64) & mask
    tie = random_bits(key, sample) >> (32 - TIE_BITS) << bits
    ordered = (-size if value < 0 else size) | tie
    return np.int64((ordered if value == value else _LAST & mask) | sample)


@compiled
def _pack(
    values: Floats, keys: NDArray[np.uint64], bits: int, packed: Ints, observed: Ints
) -> None:
    for row in range(len(values)):
        key, count = keys[row], 0
        for sample in range(values.shape[1]):
            value = values[row, sample]
            packed[row, sample] = long_key(np.float64(value), key, sample, bits)
            count += value == value
        observed[row] = count
