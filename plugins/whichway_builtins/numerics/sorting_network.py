"""Sorting a vector's worth of rows at once, each row in its own lane.

A sorting network makes the same comparisons whatever the values, so it needs only the minimum
and maximum of whole vectors. This is Batcher's bitonic one. It takes eight places at a time into
registers, and makes up to three rounds of comparisons before it puts them back.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from whichway_builtins.numerics.lanes import LANES
from whichway_core import Ints
from whichway_core.compiled import (
    compiled_part,
)

HELD = 8
_SORT_EIGHT = (
    *((0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7), (0, 1), (2, 3)),
    *((4, 5), (6, 7), (2, 4), (3, 5), (1, 4), (3, 6), (1, 2), (3, 4), (5, 6)),
)


def places_for(n: int) -> int:
    """How many places the network touches in sorting n."""
    return max(1 << (n - 1).bit_length(), LANES)


def _rounds(*masks: int) -> tuple[tuple[int, int], ...]:
    """In each round, a place meets the one whose number differs from its own by the mask's bits."""
    return tuple((i, i ^ mask) for mask in masks for i in range(HELD) if i < i ^ mask)


def _network(comparisons: tuple[tuple[int, int], ...]) -> Any:
    """Makes the comparisons on four places from `low` and four from `high`, `step` apart."""

    def apply(_: Any, keys: Any, low: Any, high: Any, step: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            data = context.make_array(keys)(context, builder, arguments[0]).data
            vectors = builder.bitcast(data, ir.VectorType(ir.IntType(32), LANES).as_pointer())
            *firsts, step = arguments[1:]
            addresses = [
                builder.gep(builder.gep(vectors, [first]), [builder.mul(step, step.type(i))])
                for first in firsts
                for i in range(HELD // 2)
            ]
            held = [builder.load(address, align=4) for address in addresses]
            for first, second in comparisons:
                a, b = held[first], held[second]
                less = builder.icmp_unsigned("<", a, b)
                held[first], held[second] = builder.select(less, a, b), builder.select(less, b, a)
            for value, address in zip(held, addresses, strict=True):
                builder.store(value, address, align=4)

        return types.void(keys, types.int64, types.int64, types.int64), generate

    return intrinsic(apply)


_sort_eight, _fold = _network(_SORT_EIGHT), _network(_rounds(7, 2, 1))
_halve_thrice, _halve_twice, _halve = (_network(_rounds(*m)) for m in ((4, 2, 1), (2, 1), (1,)))


@compiled_part
def take_in(keys: Ints, stop: int, n: int) -> None:
    """Sort the eight places before `stop`, and merge the runs that are complete with them.

    Doing so for each eight in turn sorts the first n places of (`places_for(n)` × lanes) uint32
    keys, if the rest are the largest. Runs are merged while they are still in the cache.
    """
    _sort_eight(keys, stop - HELD, stop - HELD // 2, 1)
    size = 2 * HELD
    while size <= len(keys) and (stop & (size - 1) == 0 or stop >= n):
        start = (stop - 1) & -size
        if start + size // 2 < n:
            _merge(keys, start, size, min(start + size, n))
        size *= 2


@compiled_part
def _merge(keys: Ints, start: int, size: int, stop: int) -> None:
    """Merge the sorted halves of `size` places, which hold nothing from `stop` on."""
    step = size // HELD
    for i in range(step):
        _fold(keys, start + i, start + 5 * step - 1 - i, step)
    while step >= HELD:
        step //= HELD
        for first in range(start, stop, HELD * step):
            for at in range(first, first + step):
                _halve_thrice(keys, at, at + 4 * step, step)
    if step == 4:
        for at in range(start, stop, HELD):
            _halve_twice(keys, at, at + 4, 1)
    elif step == 2:
        for at in range(start, stop, HELD):
            _halve(keys, at, at + 4, 1)
