"""Some sites of the whole matrix, from which the samples are judged before any site is tested."""

from dataclasses import dataclass

import numpy as np

from whichway_core import Array, Floats, Ints, Mask

LEAST_OBSERVED = 0.5


@dataclass(frozen=True, eq=False)
class Draw:
    """The `sites` and their (sites × samples) `values`, in order of hash.

    Sample i of the table is in `columns[i]`.
    """

    sites: Array
    values: Floats
    columns: Ints

    def of(self, samples: Ints) -> Floats:
        """The sites that are usable among these samples."""
        columns = self.columns[samples]
        if np.array_equal(columns, np.arange(self.values.shape[1])):
            return self.values
        values = self.values.take(columns, axis=1)
        return values if (kept := usable(values)).all() else values[kept]


def usable(values: Floats) -> Mask:
    """The sites that vary, and that are mostly observed."""
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    kept: Mask = varies & (np.isfinite(values).mean(axis=1) >= LEAST_OBSERVED)
    return kept
