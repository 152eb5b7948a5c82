"""Putting a matrix's samples into another order, several times as fast as `numpy.take`."""

import numpy as np

from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled, prefetch_row, read_only


def take_samples(values: Floats, samples: Ints) -> tuple[Floats, bool]:
    """`values[:, samples]`, and whether any value is infinite, which costs nothing to see too.

    The samples are not checked.
    """
    taken = np.empty((len(values), len(samples)), values.dtype)
    return taken, _take(read_only(values), samples.astype(np.uint32), taken)


@compiled
def _take(values: Floats, samples: Ints, taken: Floats) -> bool:
    n, infinite = values.shape[1], 0
    for row in range(len(values)):
        prefetch_row(values, row + 1)
        given, line = values[row], taken[row]
        for sample in range(n):
            infinite += abs(given[sample]) == np.inf
        for place in range(len(samples)):
            line[place] = given[samples[place]]
    return infinite > 0
