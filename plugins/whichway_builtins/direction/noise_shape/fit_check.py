"""The test of a model's fit: is its noise independent of the cause, by the spectral test?"""

from functools import lru_cache

import numpy as np

from whichway_builtins.association.spectral.scorer import SpectralScorer
from whichway_builtins.inference.permutation.shared_null import Sampler, SharedNull, draw_nulls
from whichway_builtins.numerics.ordering import order_rows
from whichway_core import DEFAULT_SEED, Covariates, Floats, Phenotype

# No model is exact, so with enough samples every one would fail. Checking no more than this many
# sets a fixed tolerance.
MOST_CHECKED = 2_000
DRAWS = 10_000
TIE_KEY = 0x243F6A8885A308D3  # Any number: it seeds the order of tied values.
# The null settles as n grows, so nearby sample counts share one, and large ones the last.
NULL_SIZES = np.array([*range(4, 30), 30, 35, 42, 50, 60, 75, 100, 150, 250, 500])


def fit_log_p(noise: Floats) -> Floats:
    """Natural-log p-values for (… × n) noise, given in the order of the cause."""
    n = min(noise.shape[-1], MOST_CHECKED)
    rows = noise.reshape(-1, noise.shape[-1])
    if n < rows.shape[1]:
        rows = rows[:, (2 * np.arange(n) + 1) * rows.shape[1] // (2 * n)]
    order = order_rows(rows, np.full(len(rows), TIE_KEY, np.uint64)).samples
    nearest = int(NULL_SIZES[np.argmin(np.abs(np.log(NULL_SIZES / n)))])
    statistics = _scorer(n).evidence.estimate(_scorer(n).table(order))
    return _null(nearest).log_p(statistics)[0].reshape(noise.shape[:-1])


@lru_cache(maxsize=32)
def _scorer(n: int) -> SpectralScorer:
    return SpectralScorer(Phenotype(np.arange(n, dtype=float)), Covariates.none(n))


@lru_cache
def _null(n: int) -> SharedNull:
    sampler = Sampler(n, DRAWS, DEFAULT_SEED, threads=1)
    return draw_nulls([_scorer(n).estimate], sampler)[0]
