"""Names for the array types that cross the hooks."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from whichway_numerics.arrays import Array as Array
from whichway_numerics.arrays import Floats as Floats
from whichway_numerics.arrays import Ints as Ints
from whichway_numerics.arrays import Mask as Mask

Columns: TypeAlias = dict[str, Array]
"""Named results with one entry per site. Text is an object array, with "" for nothing."""


def blank_column(like: Array, length: int) -> Array:
    """A column of "no result" that can hold the entries of `like`."""
    shape = (length, *like.shape[1:])
    if like.dtype.kind in "OUT":
        return np.full(shape, "", dtype=object)
    if like.dtype.kind == "b":
        return np.zeros(shape, bool)
    return np.full(shape, np.nan, np.float32 if like.dtype == np.float32 else np.float64)


def gather_columns(pieces: Sequence[tuple[Ints | slice, Columns]], length: int) -> Columns:
    """Lay results for some rows each into full-length columns, blank where there is none."""
    gathered: Columns = {}
    for name in dict.fromkeys(name for _, columns in pieces for name in columns):
        found = [(rows, columns[name]) for rows, columns in pieces if name in columns]
        first = found[0][1]
        if first.dtype.kind in "UT" or sum(len(column) for _, column in found) < length:
            gathered[name] = blank_column(first, length)
        else:
            kind = np.result_type(*{column.dtype for _, column in found})
            gathered[name] = np.empty((length, *first.shape[1:]), kind)
        for rows, column in found:
            gathered[name][rows] = column
    return gathered
