import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import whichway as ww
from whichway.data.p_values import effect_interval

PLAIN = {"directions": False, "factors": 0, "groups": False}
CHEAP = {"inference": {"name": "permutation", "draws": 1_000}}


def both(ds, *terms, plain="linear", **options):
    """The site tables of the guarded test, and of the plain model."""
    guarded = ww.scan(ds, *terms, **PLAIN | options)
    exact = ww.scan(ds, *terms, **PLAIN | options | {"statistic": plain, "inference": None})
    return guarded.table("sites"), exact.table("sites")


@pytest.mark.parametrize("statistic", [None, "robust"])
def test_skewed_sites_and_a_skewed_phenotype_give_no_small_p(rng, dataset, statistic):
    ds = dataset(rng.lognormal(size=(2000, 99)), y=rng.lognormal(0, 1.5, 99))
    guarded, exact = both(ds, "y", **({"statistic": statistic} if statistic else CHEAP))
    assert exact["q_linear"].min() < 1e-3 and guarded["q_linear"].min() > 0.05
    assert (guarded["effect"] == exact["effect"]).all()
    t = guarded["effect"] / guarded["se"]
    assert_allclose(2 * stats.t.sf(t.abs(), 97), guarded["p_linear"], rtol=1e-6)


@pytest.mark.parametrize("n", [8, 30, 200])
@pytest.mark.parametrize("skewed", [False, True])
def test_at_normal_sites_it_is_nearly_always_least_squares(rng, dataset, n, skewed):
    y = rng.lognormal(0, 0.6, n) if skewed else rng.normal(size=n)
    slopes = np.repeat([0, 4.5, 40], 200)[:, None] / y.std() / np.sqrt(n)
    ds = dataset(slopes * y + rng.normal(size=(600, n)), y=y)
    guarded, exact = both(ds, "y", **(CHEAP if n > 99 else {}))
    assert np.mean(guarded["p_linear"] == exact["p_linear"]) > 0.9
    assert np.sum(guarded["p_linear"] < 1e-4) > 0.95 * np.sum(exact["p_linear"] < 1e-4)


def test_an_interaction_with_unequal_variances_is_guarded(rng, dataset):
    men = np.arange(200) < 40
    ds = dataset(rng.normal(size=(500, 200)) * (1 + 3 * men), y=rng.normal(size=200), men=1 * men)
    guarded, exact = both(ds, "y:men")
    assert exact["q_linear"].min() < 1e-3 and guarded["q_linear"].min() > 0.05


def test_p_without_factors_is_guarded_and_keeps_what_went_with_them(rng, dataset):
    y, x = rng.lognormal(size=99), rng.lognormal(size=(2000, 99))
    x[:500] = rng.normal(size=(500, 99)) + rng.normal(0, 3, (500, 1)) * (y + rng.normal(0, 1.5, 99))
    guarded, exact = both(dataset(x, y=y), "y", factors=1, **CHEAP)
    assert exact["p_without_factors"][500:].min() < 1e-6
    assert guarded["p_without_factors"][500:].min() > 2e-5
    assert np.mean(guarded["p_without_factors"][:500] < 1e-4) > 0.7


@pytest.mark.parametrize("n", [4, 12, 3000])
def test_the_interval_is_that_of_least_squares(rng, n):
    y = sm.add_constant(rng.normal(size=n))
    fits = [sm.OLS(slope * y[:, 1] + rng.normal(size=n), y).fit() for slope in (0, 0.1, 0.5)]
    columns = np.array([(fit.params[1], fit.bse[1], fit.pvalues[1]) for fit in fits]).T
    expected = np.array([fit.conf_int()[1] for fit in fits]).T
    assert_allclose(effect_interval(*columns), expected, rtol=1e-5)
