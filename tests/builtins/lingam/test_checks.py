"""The checks behind the column `assumptions`, against literal versions."""

import numpy as np
from numpy.testing import assert_allclose
from statsmodels.multivariate.cancorr import CanCorr

from whichway_builtins.lingam import linear_misfit
from whichway_builtins.numerics.coarseness import Coarseness


def test_the_misfit_is_n_times_the_squared_canonical_correlations(rng):
    cause = rng.normal(size=(1, 203))
    noise = rng.laplace(size=(5, 203)) * (1 + np.linspace(0, 0.6, 5)[:, None] * cause)

    def powers(values):
        return np.tanh(values / linear_misfit.SOFTNESS)[:, None] ** [1, 2, 3]

    expected = [203 * np.sum(CanCorr(powers(cause[0]), powers(row)).cancorr ** 2) for row in noise]
    assert_allclose(linear_misfit.misfit(cause, noise), expected, rtol=0.01)


def test_coarseness_counts_values_ties_and_piles(rng):
    x = rng.normal(size=(60, 90))
    x[:20], x[20:40], x[40] = x[:20].round(), x[20:40].clip(-1, 2).round(2), 1
    x[::3][rng.random((20, 90)) < 0.3] = np.nan
    found = Coarseness.of(x, np.arange(90.0))
    for row, values, tie, pile in zip(x, found.values, found.tie, found.pile, strict=True):
        counts = np.unique(row[~np.isnan(row)], return_counts=True)[1]
        ends = (counts[:2], counts[:-3:-1]) if len(counts) > 1 else ()
        piled = max((end for end, beside in ends if end > 3 * beside), default=0)
        assert (values, tie, pile) == (
            len(counts),
            counts.max() / counts.sum(),
            piled / counts.sum(),
        )
