"""The order that `long_keys` defines, found sooner with keys of 32 bits.

These hold a rounded value and the sample. Long keys settle what the rounding leaves open.
"""

import numpy as np
from numpy.typing import NDArray

from whichway_builtins.numerics.lanes import (
    LANES,
    ROUNDER,
    add,
    divide,
    larger,
    load,
    multiply,
    repeat,
    shift_in,
    smaller,
    store,
    subtract,
    transpose,
)
from whichway_builtins.numerics.long_keys import TIE_BITS, long_key, random_bits, sort_long
from whichway_builtins.numerics.panels import aligned
from whichway_builtins.numerics.sorting_network import RUN, places_for, take_in
from whichway_core import Array, Floats, Ints
from whichway_numerics.compiled import compiled, prefetch, read_only

# In a longer row, the bits that the sample leaves would round too many values alike.
LONGEST_SHORT_ROW = 2**15
# From one tie in this many values, sorting again is quicker than settling them one by one: with
# short keys, where these have room for tie-breakers, and with long ones.
MANY_FOR_SHORT, MANY_FOR_LONG = 16, 2
STRETCH = 64
_HUGE = 1e37


def sort_rows(values: Floats, keys: NDArray[np.uint64]) -> tuple[NDArray[np.uint32], Ints, Ints]:
    """Order (rows × n) values; those equal to eight to ten digits count as tied.

    Returns
    -------
    samples
        (rows × n): the sample at each rank.
    observed
        How many values each row has.
    ties
        At most this many of them equal the one before.
    """
    rows, n = values.shape
    samples, observed = np.empty((rows, n), np.uint32), np.empty(rows, np.int64)
    ties = np.full(rows, n)
    if n > LONGEST_SHORT_ROW:
        sort_long(values, keys, samples, observed)
        return samples, observed, ties
    work = aligned(places_for(n), LANES)
    _sort_short(values, keys, (n - 1).bit_length(), lines_for(n), work, samples, observed, ties)
    if len(left := np.flatnonzero(ties == n)):
        theirs = samples[left]
        sort_long(read_only(values[left]), keys[left], theirs, observed[left])
        samples[left] = theirs
    return samples, observed, ties


def lines_for(n: int) -> Floats:
    """Work space. Lines of an odd number of vectors do not compete for one place in the cache."""
    return aligned(LANES, (n + -n % LANES) | LANES)


@compiled
def rank_lanes(work: Floats, bits: int, lines: Floats, upcoming: Ints, samples: Ints) -> None:
    """Write the order of each lane of `work` into a row of `samples`, by the short keys alone."""
    n = samples.shape[1]
    _make_keys(work, n, bits)
    _sort_to_lines(work, n, lines, upcoming, samples)
    for row in range(min(LANES, len(samples))):
        _unpack(lines[row], 0, bits, samples[row])


@compiled
def _sort_short(
    values: Floats,
    keys: NDArray[np.uint64],
    bits: int,
    lines: Floats,
    work: Floats,
    samples: Ints,
    observed: Ints,
    ties: Ints,
) -> None:
    """A row that would take long to settle gets n as its `ties`, and is left for the long keys."""
    n, has_room = values.shape[1], 2 * bits + TIE_BITS <= 32
    many = n // (MANY_FOR_SHORT if has_room else MANY_FOR_LONG) + 1
    for first in range(0, len(values), LANES):
        last, most = min(first + LANES, len(values)), 0
        for row in range(first, last):
            observed[row] = _narrow(values[row], lines[row - first])
        _to_lanes(lines, n, work)
        _make_keys(work, n, bits)
        to_fetch = values[last:], samples[first:]
        _sort_to_lines(work, n, lines, *to_fetch)
        for row in range(first, last):
            ties[row] = _unpack(lines[row - first], observed[row], bits, samples[row])
            most = max(most, ties[row])
        again = most > many and has_room
        if again:
            for row in range(first, last):
                _add_tie_breakers(
                    lines[row - first], keys[row], bits, samples[row, : observed[row]]
                )
            _to_lanes(lines, n, work)
            _sort_to_lines(work, n, lines, *to_fetch)
        for row in range(first, last):
            line, order, count = lines[row - first], samples[row], observed[row]
            if again:
                _unpack(line, count, bits, order)
                settled = _mend(values[row], keys[row], bits, order[:count])
            else:
                settled = ties[row] == 0 or (
                    ties[row] <= many and _settle(line, values[row], keys[row], bits, order[:count])
                )
            if not settled:
                ties[row] = n


@compiled
def _narrow(values: Floats, line: Floats) -> int:
    """Copy to single precision, and count the observed."""
    count = np.uint32(0)
    for sample in range(len(values)):
        line[sample] = value = np.float32(values[sample])
        count = np.uint32(count + (value == value))
    return int(count)


@compiled
def _to_lanes(lines: Floats, n: int, work: Floats) -> None:
    for at in range(0, n, LANES):
        transpose(lines, at, lines.shape[1], work, at * LANES, LANES)


@compiled
def _sort_to_lines(work: Floats, n: int, lines: Floats, next_values: Array, samples: Ints) -> None:
    """Meanwhile, it fetches the first rows of the two arrays that are needed next."""
    for place in range(n, len(work)):
        store(work, place * LANES, shift_in(repeat(0.0), 0, 0xFFFFFFFF))
    for place in range(0, n, RUN):
        prefetch(next_values, place * LANES, RUN * LANES)
        prefetch(samples, place * LANES, RUN * LANES)
        take_in(work, place + RUN, n)
    for at in range(0, n, LANES):
        transpose(work, at * LANES, LANES, lines, at, lines.shape[1])


@compiled
def _make_keys(work: Floats, n: int, bits: int) -> None:
    """Replace each value by its level, on even steps through its lane's range, and its sample."""
    low = next_low = repeat(_HUGE)
    high = next_high = repeat(-_HUGE)
    for sample in range(n):  # Two of each take turns, so that none has to wait for its last.
        value = load(work, sample * LANES)
        low, next_low = next_low, smaller(value, low)
        high, next_high = next_high, larger(value, high)
    low = larger(smaller(low, next_low), repeat(-_HUGE))
    high = smaller(larger(high, next_high), repeat(_HUGE))
    levels = min(1 << (32 - bits), ROUNDER)
    top, gap = repeat(levels - 2), repeat(levels - 1)
    scale = divide(top, larger(subtract(high, low), repeat(1e-30)))
    for sample in range(n):
        level = multiply(subtract(load(work, sample * LANES), low), scale)
        level = smaller(smaller(top, larger(repeat(0.0), level)), gap)  # Only NaN becomes `gap`.
        store(work, sample * LANES, shift_in(add(level, repeat(ROUNDER)), bits, sample))


@compiled
def _key(line: Floats, rank: int) -> np.uint32:
    return np.float32(line[np.uintp(rank)]).view(np.uint32)


@compiled
def _unpack(line: Floats, count: int, bits: int, order: Ints) -> int:
    """Fill in the samples of a sorted line, and count the ties among the observed."""
    for rank in range(len(order)):
        order[rank] = _key(line, rank) & np.uint32((1 << bits) - 1)
    return _count_ties(line, count, bits)


@compiled
def _count_ties(line: Floats, count: int, bits: int) -> int:
    """How many of the first `count` sorted keys have the level of the one before."""
    ties, size, later = np.uint32(0), np.uint32(1 << bits), line[1:]
    for rank in range(count - 1):
        ties = np.uint32(ties + (np.uint32(_key(line, rank) ^ _key(later, rank)) < size))
    return int(ties)


@compiled
def _settle(line: Floats, values: Floats, key: np.uint64, bits: int, order: Ints) -> bool:
    """Put a few ties in order, looking closely only at the stretches that hold any."""
    moves = 0
    for start in range(0, len(order), STRETCH):
        stop = min(start + STRETCH + 1, len(order))
        if _count_ties(line[start:], stop - start, bits):
            for rank in range(start + 1, stop):
                if (_key(line, rank) ^ _key(line, rank - 1)) >> bits == 0:
                    moves += _move_back(values, key, bits, order, rank)
            if moves > len(values):
                return False
    return True


@compiled
def _add_tie_breakers(line: Floats, key: np.uint64, bits: int, order: Ints) -> None:
    """Number a sorted line's distinct levels, which leaves room in its keys for tie-breakers."""
    for rank in range(len(order)):  # A loop of its own, so that it vectorises.
        order[rank] |= random_bits(key, order[rank]) >> (32 - TIE_BITS) << (bits & 31)
    level, step, last = 0, 1 << (bits + TIE_BITS), _key(line, 0)
    for rank in range(len(order)):
        level += step * int(np.int64(_key(line, rank) ^ last) >= 1 << bits)
        last = _key(line, rank)
        line[rank] = np.uint32(level | order[rank]).view(np.float32)


@compiled
def _mend(values: Floats, key: np.uint64, bits: int, order: Ints) -> bool:
    """Put in order the values that are distinct but were rounded alike, unless they are many."""
    moves, last = 0, values[order[0]] if len(order) else values[0]
    for rank in range(1, len(order)):
        value = values[order[rank]]
        if value < last:
            moves += _move_back(values, key, bits, order, rank)
            if moves > len(values):
                return False
        else:
            last = value
    return True


@compiled
def _move_back(values: Floats, key: np.uint64, bits: int, order: Ints, rank: int) -> int:
    """Move the sample at this rank to its place among the earlier ones, and say how far."""
    sample, place = order[rank], rank
    own = long_key(np.float64(values[sample]), key, np.int64(sample), bits)
    while place:
        other = order[place - 1]
        if long_key(np.float64(values[other]), key, np.int64(other), bits) < own:
            break
        order[place] = other
        place -= 1
    order[place] = sample
    return rank - place
