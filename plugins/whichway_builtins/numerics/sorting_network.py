"""Sorting a vector's worth of rows at once, each row in its own lane.

A sorting network makes the same comparisons whatever the values, so it needs only the minimum
and maximum of whole vectors. This is Batcher's bitonic one. Loading and storing take as long as
comparing, so it makes several rounds of comparisons on the places that it holds in registers.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from whichway_builtins.numerics.lanes import LANES
from whichway_core import Floats
from whichway_numerics.compiled import compiled

Comparisons: TypeAlias = list[tuple[int, int]]

RUN = 16
"""So many places are sorted in registers."""
HELD = 8
"""So many are held at a time in merging runs, which allows three rounds."""


def places_for(n: int) -> int:
    """How many places the network touches in sorting n."""
    return max(1 << (n - 1).bit_length(), RUN)


def _odd_even_sort(places: list[int]) -> Comparisons:
    """Batcher's other network has fewer comparisons, but suits only places that are all held."""

    def merge(some: list[int]) -> Comparisons:
        if len(some) == 2:
            return [(some[0], some[1])]
        return [*merge(some[::2]), *merge(some[1::2]), *zip(some[1::2], some[2::2], strict=False)]

    if not (half := len(places) // 2):
        return []
    return [*_odd_even_sort(places[:half]), *_odd_even_sort(places[half:]), *merge(places)]


def _rounds(*masks: int) -> Comparisons:
    """In each round, a place meets the one whose number differs from its own by the mask's bits."""
    return [(i, i ^ mask) for mask in masks for i in range(HELD) if i < i ^ mask]


def _network(comparisons: Comparisons) -> Any:
    """Makes the comparisons on places `step` apart: half of them from `low`, half from `high`."""
    half = max(map(max, comparisons)) // 2 + 1

    def apply(_: Any, keys: Any, low: Any, high: Any, step: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            data = context.make_array(keys)(context, builder, arguments[0]).data
            vectors = builder.bitcast(data, ir.VectorType(ir.IntType(32), LANES).as_pointer())
            *firsts, step = arguments[1:]
            addresses = [
                builder.gep(builder.gep(vectors, [first]), [builder.mul(step, step.type(i))])
                for first in firsts
                for i in range(half)
            ]
            held: dict[int, Any] = {}
            for turn, pair in enumerate(comparisons):  # Each is held no longer than it is needed.
                a, b = (held.get(one) or builder.load(addresses[one], align=4) for one in pair)
                less = builder.icmp_unsigned("<", a, b)
                held[pair[0]] = builder.select(less, a, b)
                held[pair[1]] = builder.select(less, b, a)
                for done in sorted(set(pair).difference(*comparisons[turn + 1 :])):
                    builder.store(held[done], addresses[done], align=4)

        return types.void(keys, types.int64, types.int64, types.int64), generate

    return intrinsic(apply)


_sort_run, _fold = _network(_odd_even_sort([*range(RUN)])), _network(_rounds(7, 2, 1))
_halve_thrice, _halve_twice, _halve = (_network(_rounds(*m)) for m in ((4, 2, 1), (2, 1), (1,)))


@compiled
def take_in(keys: Floats, stop: int, n: int) -> None:
    """Sort the `RUN` places before `stop`, and merge the runs that are complete with them.

    Doing so for each run in turn sorts the first n places of (`places_for(n)` × lanes) keys, read
    as unsigned integers, if the rest are the largest. Runs are merged while still in the cache.
    """
    _sort_run(keys, stop - RUN, stop - RUN // 2, 1)
    size = 2 * RUN
    while size <= len(keys) and (stop & (size - 1) == 0 or stop >= n):
        start = (stop - 1) & -size
        if start + size // 2 < n:
            _merge(keys, start, size, min(start + size, n))
        size *= 2


@compiled
def _merge(keys: Floats, start: int, size: int, stop: int) -> None:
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
