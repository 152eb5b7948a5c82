import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

from whichway.data import read_depth
from whichway.data.arrays import ArrayMatrix
from whichway.data.matrix import Rows
from whichway.data.read_depth import even_variances, level_depths
from whichway.data.selection import SelectedMatrix
from whichway_core import Covariates, InputError

SITES, SAMPLES = 1500, 200
DEEP = np.arange(SAMPLES) % 2 == 1
SEX = (np.arange(SAMPLES) // 2 % 2).astype(float)


def counted(rng, truth):
    depths = rng.poisson(np.where(DEEP, 35, 7), truth.shape) + 1
    values = np.where(rng.random(truth.shape) < 0.1, np.nan, rng.binomial(depths, truth) / depths)
    return values, depths, rng.integers(2**63, size=len(truth)).astype(np.uint64)


def spread_inflation(values):
    """The mean squared z-score of deep against shallow, for the ranks' distance from the middle."""
    ranks = stats.rankdata(values, axis=1, nan_policy="omit")
    distance = np.abs(ranks - np.nanmean(ranks, axis=1, keepdims=True))
    deep = DEEP[SEX == 0]
    sides = [distance[:, side] for side in (deep, ~deep)]
    variance = sum(np.nanvar(side, axis=1) / np.isfinite(side).sum(axis=1) for side in sides)
    return np.mean((np.nanmean(sides[0], 1) - np.nanmean(sides[1], 1)) ** 2 / variance)


@pytest.mark.parametrize("kind", ["plain", "rare", "genotype", "covariate"])
def test_depth_no_longer_shows_in_the_spread(kind, rng):
    noise = rng.normal(0, 0.3, (SITES, SAMPLES))
    truth = {
        "plain": special.expit(noise + rng.normal(size=(SITES, 1))),
        "rare": special.expit(noise - 3.5),
        "genotype": 0.03 + 0.47 * rng.binomial(2, 0.3, noise.shape),
        "covariate": special.expit(noise + 1.2 * SEX - 1),
    }[kind]
    values, depths, keys = counted(rng, truth)
    levelled = level_depths(values, depths, keys, Covariates(SEX[:, None]).plain)
    assert np.array_equal(np.isnan(levelled), np.isnan(values))
    assert spread_inflation(levelled[:, SEX == 0]) < 1.15
    assert spread_inflation(values[:, SEX == 0]) > 1.3


@pytest.mark.parametrize(("reads", "depth"), [(0, 1), (3, 20), (30, 64), (2, 65), (3000, 10_000)])
@pytest.mark.parametrize("spread", [1e-5, 0.05, 20])
def test_the_place_of_a_count_is_scipys(reads, depth, spread):
    law = stats.betabinom(depth, 0.3 / spread, 0.7 / spread)
    expected = law.pmf(np.arange(reads)).sum() + 0.25 * law.pmf(reads)
    assert read_depth._place(reads, depth, 0.3, spread, 0.25) == pytest.approx(expected, rel=1e-6)


def test_a_site_depends_on_its_key_alone_on_either_scale(rng):
    values, depths, keys = counted(rng, rng.random((20, SAMPLES)))
    values[3] = 0
    whole = level_depths(values, depths, keys)
    np.testing.assert_array_equal(level_depths(values[5:9], depths[5:9], keys[5:9]), whole[5:9])
    np.testing.assert_allclose(level_depths(100 * values, depths, keys, percent=True), whole)
    assert not np.allclose(
        level_depths(values, depths, keys + np.uint64(1))[0], whole[0], equal_nan=True
    )
    assert (whole[3] == 0).all()
    with pytest.raises(InputError, match="from 0 to 1"):
        level_depths(100 * values, depths, keys)


def test_replicates_pool_their_reads():
    dims = ("sample", "site")
    data = xr.Dataset(
        {"m": (dims, [[0.1], [0.5], [np.nan], [1.0]]), "d": (dims, [[10], [30], [np.nan], [7]])},
        {"site": ["s"], "sample": list("abcd")},
    )
    matrix = SelectedMatrix(ArrayMatrix(data.m, depth=data.d), {"d": [3], "abc": [0, 1, 2]})
    rows = Rows.join([part.read() for part in matrix.parts()])
    assert (rows.values.tolist(), rows.depths.tolist()) == ([[1.0, 0.4]], [[7, 40]])
    with pytest.raises(InputError, match="depth is 0 or missing"):
        next(ArrayMatrix(data.m, depth=0 * data.d).parts()).read()


def test_a_small_shallow_group_no_longer_inflates_the_t_test(rng):
    shallow = np.arange(30) < 6
    depths = rng.poisson(np.where(shallow, 8, 40), (4000, 30)) + 1
    values = rng.binomial(depths, special.expit(rng.normal(0, 0.3, depths.shape))) / depths

    def inflation(x):
        return np.mean(stats.ttest_ind(x[:, shallow], x[:, ~shallow], axis=1).statistic ** 2)

    assert inflation(values) > 1.6
    assert inflation(even_variances(values, depths)) == pytest.approx(28 / 26, abs=0.12)


def test_even_variances_keep_what_needs_no_change(rng):
    values, depths, _ = counted(rng, rng.random((5, SAMPLES)))
    np.testing.assert_allclose(even_variances(values, 0 * depths + 9), values, atol=1e-12)
    values[0], values[1], values[2] = 0.5, np.nan, 0.2 + 0.5 * SEX
    evened = even_variances(100 * values, depths, Covariates(SEX[:, None]).plain, percent=True)
    np.testing.assert_array_equal(evened[:3], 100 * values[:3])
    assert np.array_equal(np.isnan(evened), np.isnan(values))
