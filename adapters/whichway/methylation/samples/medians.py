"""Medians of rows with gaps. NumPy's `nanmedian` would go row by row."""

import numpy as np

from whichway_core import Floats


def observed_medians(rows: Floats) -> Floats:
    """NaN for a row without values."""
    counts = np.sum(~np.isnan(rows), axis=1, keepdims=True)
    middles = np.hstack([(counts - 1) // 2, counts // 2])
    return np.asarray(np.take_along_axis(np.sort(rows), middles, axis=1).mean(axis=1))
