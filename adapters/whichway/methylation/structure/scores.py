"""Normal scores of many sites at once, so that no site's outliers or skewness sway a pattern."""

import numpy as np

from whichway_core import Floats
from whichway_core.ranks import normal_scores

# Small enough to stay in the processor's cache.
BLOCK_CELLS = 100_000


def site_scores(values: Floats) -> Floats:
    """Each site's normal scores among its observed samples.

    Parameters
    ----------
    values
        (sites × samples), NaN where missing.

    Returns
    -------
    (samples × sites) scores in single precision, with mean 0 at each site. Ties share the score
    of their middle rank, and a gap is 0.
    """
    scores = np.empty(values.shape[::-1], np.float32)
    step = max(BLOCK_CELLS // values.shape[1], 1)
    for start in range(0, len(values), step):
        scores[:, start : start + step] = _block_scores(values[start : start + step]).T
    return scores


def _block_scores(values: Floats) -> Floats:
    rows, n = values.shape
    gaps = np.isnan(values)
    filled = np.where(gaps, np.inf, values)
    order = (filled.argsort(axis=1) + n * np.arange(rows)[:, None]).ravel()
    ordered = filled.ravel()[order]
    starts_run = np.ones(rows * n + 1, bool)
    starts_run[1:-1] = ordered[1:] != ordered[:-1]
    starts_run[::n] = True
    bounds = np.flatnonzero(starts_run)
    middles = np.repeat((bounds[:-1] + bounds[1:]).astype(np.float32) / 2, np.diff(bounds))
    ranks = middles.reshape(rows, n) - n * np.arange(rows, dtype=np.float32)[:, None]
    observed = np.maximum(n - gaps.sum(axis=1, keepdims=True, dtype=np.float32), 1)
    table = normal_scores(2**16).astype(np.float32)
    scores = np.empty(rows * n, np.float32)
    places = (ranks * (len(table) / observed)).astype(np.intp)
    scores[order] = table.take(places.ravel(), mode="clip")
    present = scores.reshape(rows, n) * ~gaps
    centred: Floats = (present - present.sum(axis=1, keepdims=True) / observed) * ~gaps
    return centred
