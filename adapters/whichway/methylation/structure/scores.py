"""Normal scores of many sites at once, so that no site's outliers or skewness sway a pattern."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled
from whichway_numerics.ranks import normal_scores

# Small enough to stay in the processor's cache.
BLOCK_CELLS = 100_000


def site_scores(values: Floats, threads: int = 1) -> Floats:
    """Each site's normal scores among its observed samples.

    Parameters
    ----------
    values
        (sites × samples), NaN where missing.
    threads
        How many may share the work.

    Returns
    -------
    (samples × sites) scores in single precision, with mean 0 at each site. Ties share the score
    of their middle rank, and a gap is 0.
    """
    scores = np.empty(values.shape[::-1], np.float32)
    step = max(BLOCK_CELLS // values.shape[1], 1)
    table = normal_scores(2**16).astype(np.float32)

    def fill(start: int) -> None:
        block = values[start : start + step]
        filled = np.where(np.isnan(block), np.inf, block)
        found = np.zeros(block.shape, np.float32)
        _share_ranks(filled, filled.argsort(axis=1), table, found)
        scores[:, start : start + step] = found.T

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(0, len(values), step)))
    return scores


@compiled
def _share_ranks(values: Floats, order: Ints, table: Floats, scores: Floats) -> None:
    """Gaps are infinite. `table` has the scores of evenly spaced quantiles."""
    for row in range(len(values)):
        site, samples, found = values[row], order[row], scores[row]
        observed = len(site)
        while observed and site[samples[observed - 1]] == np.inf:
            observed -= 1
        start, total = 0, 0.0
        for stop in range(1, observed + 1):
            if stop == observed or site[samples[stop]] != site[samples[start]]:
                score = table[int((start + stop) * (len(table) / 2 / observed))]
                for rank in range(start, stop):
                    found[samples[rank]] = score
                start, total = stop, total + score * (stop - start)
        for rank in range(observed):
            found[samples[rank]] -= total / observed
