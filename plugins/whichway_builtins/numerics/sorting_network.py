"""Sorting eight rows at once, each row in its own lane.

A sorting network makes the same comparisons whatever the values, so it needs only the minimum
and maximum of whole vectors. Without AVX-512 that is several times as fast as sorting row by row.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from whichway_builtins.numerics.compiled import compiled_part
from whichway_core import Ints

ROWS = 8
# Places are sorted in runs of this many, which stay in registers while two runs are merged.
RUN = 4
_SORT_RUN = ((0, 1), (2, 3), (0, 2), (1, 3), (1, 2))
_MERGE_RUNS = ((0, 4), (1, 5), (2, 6), (3, 7), (2, 4), (3, 5), (1, 2), (3, 4), (5, 6))


@lru_cache(maxsize=64)
def merges_for(n: int) -> Ints:
    """(merges × 2) runs to merge in turn, to sort n places: Batcher's merge exchange."""
    runs = np.arange(-(-n // RUN))
    top = 1 << max((len(runs) - 1).bit_length() - 1, 0)
    stages, bit = [], top
    while bit:
        span, wanted, distance = top, 0, bit
        while distance:
            low = runs[(runs & bit == wanted) & (runs + distance < len(runs))]
            stages.append(np.column_stack([low, low + distance]))
            span, wanted, distance = span // 2, bit, span - bit
        bit //= 2
    return np.concatenate(stages).astype(np.uint32)


def _network(comparisons: tuple[tuple[int, int], ...]) -> Any:
    """Makes the comparisons on places 0 to 7, which are the runs `low` and `high` of `keys`."""

    def apply(_: Any, keys: Any, low: Any, high: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            data = context.make_array(keys)(context, builder, arguments[0]).data
            vectors = builder.bitcast(data, ir.VectorType(ir.IntType(32), ROWS).as_pointer())
            index = ir.IntType(64)
            starts = [builder.gep(vectors, [builder.mul(run, index(RUN))]) for run in arguments[1:]]
            places = sorted({place for pair in comparisons for place in pair})
            addresses = [builder.gep(starts[p // RUN], [index(p % RUN)]) for p in places]
            held = [builder.load(address, align=4) for address in addresses]
            for first, second in comparisons:
                a, b = held[first], held[second]
                less = builder.icmp_unsigned("<", a, b)
                held[first], held[second] = builder.select(less, a, b), builder.select(less, b, a)
            for value, address in zip(held, addresses, strict=True):
                builder.store(value, address, align=4)

        return types.void(keys, types.int64, types.int64), generate

    return intrinsic(apply)


def _transpose(
    _: Any, source: Any, start: Any, step: Any, target: Any, at: Any, stride: Any
) -> Any:
    """Copies an 8 × 8 tile, turned over. Each array comes with an offset and its rows' distance."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), ROWS)

        def addresses(first: int) -> list[Any]:
            array, offset, distance = arguments[first : first + 3]
            data = context.make_array(signature.args[first])(context, builder, array).data
            steps = (builder.mul(distance, distance.type(row)) for row in range(ROWS))
            found = (builder.gep(data, [builder.add(offset, one)]) for one in steps)
            return [builder.bitcast(address, vector.as_pointer()) for address in found]

        held = [builder.load(address, align=4) for address in addresses(0)]
        for bit in (1, 2, 4):  # Swap this bit of a value's row with that of its column.
            low = vector([i - bit + ROWS if i & bit else i for i in range(ROWS)])
            high = vector([i + ROWS if i & bit else i + bit for i in range(ROWS)])
            held = [
                builder.shuffle_vector(held[i & ~bit], held[i | bit], high if i & bit else low)
                for i in range(ROWS)
            ]
        for value, address in zip(held, addresses(3), strict=True):
            builder.store(value, address, align=4)

    return types.void(source, types.int64, types.int64, target, types.int64, types.int64), generate


_transpose_tile = intrinsic(_transpose)
_sort_run, _merge_runs = _network(_SORT_RUN), _network(_MERGE_RUNS)


@compiled_part
def sort_lines(lines: Ints, merges: Ints, work: Ints) -> None:
    """Sort each row of (8 × places) uint32 `lines`, by way of the (places × 8) `work`.

    The places are a multiple of 8.
    """
    places = len(work)
    for at in range(0, places, ROWS):
        _transpose_tile(lines, at, places, work, at * ROWS, ROWS)
    for run in range(places // RUN):
        _sort_run(work, run, run)
    for merge in range(len(merges)):
        _merge_runs(work, merges[merge, 0], merges[merge, 1])
    for at in range(0, places, ROWS):
        _transpose_tile(work, at * ROWS, ROWS, lines, at, places)
