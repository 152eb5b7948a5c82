"""Two steps that choosing variants, ancestry and pooling share."""

import numpy as np

from whichway_core import Floats


def filled(rows: Floats) -> Floats:
    """Each row less its mean, with 0 in the gaps."""
    known = np.isfinite(rows)
    values = np.where(known, rows, 0)
    means = values.sum(axis=-1, keepdims=True) / np.maximum(known.sum(axis=-1, keepdims=True), 1)
    centred: Floats = (values - means.astype(rows.dtype)) * known
    return centred


def unit_residuals(rows: Floats, basis: Floats) -> Floats:
    """Each row, filled, less its fit on an orthonormal basis, at length 1; 0 if nothing is left."""
    centred = filled(rows.astype(float))
    residuals = centred - centred @ basis @ basis.T
    before, after = (np.linalg.norm(one, axis=-1, keepdims=True) for one in (centred, residuals))
    unit: Floats = residuals / np.where(after > 1e-6 * before, after, np.inf)
    return unit
