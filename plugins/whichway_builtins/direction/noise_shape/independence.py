"""The spectral test for many unrelated pairs at once, as a model check needs it."""

from functools import lru_cache

import numpy as np

from whichway_builtins.association.spectral.scorer import SpectralScorer
from whichway_builtins.inference.permutation.shared_null import Sampler, SharedNull, draw_nulls
from whichway_builtins.numerics.ordering import order_rows
from whichway_core import DEFAULT_SEED, Covariates, Floats, Phenotype

DRAWS = 10_000
# The null settles as n grows, so nearby sample counts share one, and large ones the last.
NULL_SIZES = np.array([*range(4, 30), 30, 35, 42, 50, 60, 75, 100, 150, 250, 500])


@lru_cache(maxsize=32)
def _scorer(n: int) -> SpectralScorer:
    return SpectralScorer(Phenotype(np.arange(n, dtype=float)), Covariates.none(n))


@lru_cache
def _null(n: int) -> SharedNull:
    sampler = Sampler(n, DRAWS, DEFAULT_SEED, threads=1)
    return draw_nulls([_scorer(n).estimate], sampler)[0]


def spectral_log_p(x: Floats, y: Floats) -> Floats:
    """Natural-log p-values for independence of each complete row of x and the same row of y.

    Both are (rows × n), or y is (1 × n). Ties are broken at random by position.
    """
    n = x.shape[1]
    x_order = order_rows(x, np.full(len(x), 0x243F6A8885A308D3, np.uint64)).samples
    y_order = order_rows(y, np.full(len(y), 0x13198A2E03707344, np.uint64)).samples
    y_ranks = np.empty_like(y_order)
    np.put_along_axis(y_ranks, y_order, np.arange(n, dtype=np.uint32), axis=1)
    scorer = _scorer(n)
    statistics = scorer.evidence.estimate(
        scorer.table(np.take_along_axis(y_ranks, x_order, axis=1))
    )
    nearest = int(NULL_SIZES[np.argmin(np.abs(np.log(NULL_SIZES / n)))])
    return _null(nearest).log_p(statistics)[0]
