"""Putting a matrix's samples into another order, several times as fast as `numpy.take`."""

import numpy as np

from whichway_core import Floats, Ints
from whichway_core.compiled import compiled_in_place, prefetch, read_only


def take_samples(values: Floats, samples: Ints) -> Floats:
    """`values[:, samples]`, C-contiguous. The samples are not checked."""
    taken = np.empty((len(values), len(samples)), values.dtype)
    _take(read_only(values), samples.astype(np.uint32), taken)
    return taken


@compiled_in_place
def _take(values: Floats, samples: Ints, taken: Floats) -> None:
    for row in range(len(values)):
        prefetch(values, (row + 1) * values.shape[1], values.shape[1])
        given, line = values[row], taken[row]
        for place in range(len(samples)):
            line[place] = given[samples[place]]
