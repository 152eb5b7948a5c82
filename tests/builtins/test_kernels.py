"""Every built-in statistic, on sizes that fill no vector or panel evenly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import whichway as ww
from whichway_builtins import whichway_statistics

pytestmark = pytest.mark.kernels
each_statistic = pytest.mark.parametrize("statistic", whichway_statistics(), ids=lambda s: s.name)
N = 141


def phenotype(statistic, rng):
    if ww.Trait.TIME_TO_EVENT in statistic.traits:
        return ww.Phenotype(rng.exponential(size=N), ww.Kind.TIME_TO_EVENT, rng.random(N) < 0.7)
    return ww.Phenotype(rng.exponential(size=N))


@each_statistic
@pytest.mark.parametrize("groups", [None, np.arange(N) // 4], ids=["independent", "grouped"])
def test_a_row_scores_the_same_alone_and_in_a_ragged_block(statistic, groups, rng):
    values = rng.exponential(size=(19, N))
    values[1, 5] = values[2, ::3] = values[-1, -9:] = np.nan
    values[3], values[4] = values[3].round(1), np.maximum(values[4], 0.5)
    covariates = ww.Covariates(rng.normal(size=(N, 3)), 1, rng.normal(size=(N, 1)), groups)
    score, block = statistic.bind(phenotype(statistic, rng), covariates), ww.Block.of(values)
    together = score(block).estimate
    rows = [0, 1, 2, 3, 4, 18]
    alone = [score(block.take(slice(row, row + 1))).estimate[0] for row in rows]
    assert np.isfinite(together[0])
    assert_allclose(alone, together[rows], rtol=1e-9)


@each_statistic
def test_arrays_of_the_wrong_size_are_refused(statistic, rng):
    y = phenotype(statistic, rng)
    score = statistic.bind(y, ww.Covariates.none(N))
    for width in (N - 40, N + 40):
        with pytest.raises(ww.InputError, match=f"has {N} samples"):
            score(ww.Block.of(rng.random((3, width))))
    with pytest.raises(ww.InputError, match="key for each"):
        score(ww.Block.of(rng.random((3, N)), np.zeros(2, np.uint64)))
    for wrong in (ww.Covariates.none(N - 1), ww.Covariates(np.empty((N, 0)), groups=np.arange(9))):
        with pytest.raises(ww.InputError, match=f"the phenotype has {N}"):
            statistic.bind(y, wrong)
