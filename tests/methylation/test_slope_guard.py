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


@pytest.mark.parametrize("each", [3, 5])
def test_a_large_interaction_in_a_small_factorial_study_is_found(rng, dataset, each):
    a, b = np.divmod(np.arange(4 * each) // each, 2)
    x = rng.normal(size=(500, 4 * each))
    x[:10] += 50 * a * b
    guarded, exact = both(dataset(x, a=a, b=b), "a:b")
    assert guarded["p"][:10].max() < 1e-8 and guarded["q"][10:].min() > 0.01
    assert_allclose(guarded["p_linear"][:10], exact["p_linear"][:10])


def test_a_small_interaction_allows_for_sites_whose_cells_differ_in_spread(rng, dataset):
    men, treated = np.divmod(np.repeat(np.arange(4), [12, 12, 4, 4]), 2)
    x = rng.normal(size=(4000, 32))
    x[:200] *= 1 + 5 * men
    guarded, exact = both(dataset(x, men=men, treated=treated), "men:treated")
    assert exact["q_linear"].min() < 1e-3
    assert guarded["q"].min() > 0.05 and guarded["q_linear"].min() > 0.05
    assert np.mean(guarded["p"][:200] < 0.05) < 0.12
    assert 0.47 < guarded["p"].median() < 0.53


def test_p_without_factors_allows_for_the_excess_of_its_own_model(rng, dataset):
    x, y = rng.normal(size=(3000, 20)), 1 * (np.arange(20) < 4)
    x = np.maximum(x + rng.normal(size=(3000, 3)) @ rng.normal(0, 0.5, (3, 20)) - 1, 0)
    with_them, without = (
        ww.scan(dataset(x, y=y), "y", **PLAIN | {"factors": count}).table("sites")
        for count in (3, 0)
    )
    smallest = without["p_linear"].nsmallest(5).index
    assert_allclose(with_them["p_without_factors"][smallest], without["p_linear"][smallest], 0.01)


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
