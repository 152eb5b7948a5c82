import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.oneway import anova_generic

from whichway.meta.effects import log_chi_square_tail, pool_effects
from whichway.meta.shapes import _are_opposite, pool_shapes
from whichway.results.meta_result import LABELS
from whichway_builtins.combiners.cauchy import Cauchy

# From metafor's rma(), with method = "FE" and "DL".
NAMES = "effect se p_linear effect_random se_random p_random cochran_q p_heterogeneity i2 tau2"
METAFOR = {
    (0.30, 0.12, -0.05, 0.41): (
        *(0.14261682243, 0.0410151556215, 0.00050672932715),
        *(0.163792832534, 0.0791886070161, 0.0386034719684),
        *(7.04537383178, 0.070465529984, 57.4188670235, 0.0135161592506),
    ),
    (0.20, 0.22, 0.19, 0.25): (
        *(0.214392523364, 0.0410151556215, 1.72139378184e-07) * 2,
        *(0.106308411215, 0.991069790715, 0, 0),
    ),
}


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize("effects", METAFOR)
def test_normal_tests_are_pooled_as_by_metafor(effects):
    effect, se = column(np.nan, *effects), column(np.nan, 0.1, 0.05, 0.12, 0.2)
    found = pool_effects(effect, se, 2 * stats.norm.sf(abs(effect / se)), 500 + 0 * se)
    assert [found[name][0] for name in NAMES.split()] == pytest.approx(METAFOR[effects], rel=1e-9)
    ends = stats.norm.interval(0.95, found["effect"], found["se"])
    assert np.ravel([found["effect_low"], found["effect_high"]]) == pytest.approx(np.ravel(ends))


def test_small_cohorts_get_welchs_test_of_heterogeneity():
    effect, se, n = column(0.3, -0.2, 0.9), column(0.2, 0.1, 0.4), column(8, 12, 20)
    # A slope on n samples has the degrees of freedom of a mean of n − 1.
    welch = anova_generic(effect[:, 0], (se**2 * (n - 1))[:, 0], n[:, 0] - 1)
    assert pool_effects(effect, se, 0 * n + 0.5, n)["p_heterogeneity"] == pytest.approx(
        welch.pvalue
    )


def test_the_chi_square_tail_goes_below_the_smallest_float():
    x = np.array([3.0, 1200, 1400, 1e5])
    expected = -x / 2 + np.log1p(x / 2)  # Exact for four degrees of freedom.
    assert log_chi_square_tail(x, np.full(4, 4.0)) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("slope", [0, 0.3])
def test_eight_cohorts_of_twelve_have_valid_tests_and_intervals(rng, slope):
    shape = (8, 20_000)
    effect, se = slope + 0.3 * rng.normal(size=shape), 0.3 * np.sqrt(rng.chisquare(10, shape) / 10)
    found = pool_effects(effect, se, 2 * stats.t.sf(abs(effect / se), 10), np.full(shape, 12))
    low, high = found["effect_low"], found["effect_high"]
    assert np.mean((low < slope) & (slope < high)) > 0.94
    assert ((low * high > 0) == (found["p_linear"] < 0.05)).all()
    assert np.mean(found["p_heterogeneity"] < 0.01) < 0.015
    if slope:
        assert np.mean(found["p_linear"] < 0.05) > 0.68  # With known variances, 0.81.
    else:
        assert np.sum(found["p_linear"] < 1e-3) <= 30  # Inverse variances alone give about 200.
        assert np.sum(found["p_random"] < 1e-3) <= 30


def test_a_cohorts_guarded_p_value_holds_for_the_pooled_effect():
    found = pool_effects(column(0.8, 0), column(0.1, 0.1), column(0.03, 1), column(99, 99))
    assert found["effect"] == pytest.approx(0.4)
    assert found["p_linear"] > 0.05
    assert found["effect_low"] < 0


def pooled_shape(trend, curve=None, weights=1.0, wave=(0,)):
    trend = column(*trend)
    curve = 0 * trend if curve is None else column(*curve)
    patterns, weights = {"trend": trend, "curve": curve}, np.reshape(weights, (-1, 1)) + 0 * trend
    log_p = -(trend**2 + curve**2 + column(*wave) ** 2) / 2
    found = pool_shapes(log_p, patterns, weights, Cauchy())
    return bool(found["log_p"][0] < np.log(1e-4)), LABELS[found["replication"][0]]


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ({"trend": [5, 4]}, (True, "replicates")),
        ({"trend": [-2] * 8}, (True, "replicates")),
        ({"trend": [0, 1], "curve": [5, 4]}, (True, "replicates")),
        ({"trend": [9, 0.5]}, (True, "one cohort")),
        ({"trend": [9, np.nan]}, (True, "one cohort")),
        ({"trend": [9, 0], "curve": [0, 8]}, (True, "one cohort")),
        ({"trend": [1, 0], "wave": [6, 5]}, (True, "repeats, sign unknown")),
        ({"trend": [0, 3], "wave": [9, 0]}, (False, "one cohort")),
        ({"trend": [9, -9], "wave": [15, 15]}, (False, "opposite signs")),
        ({"trend": [6, -6]}, (False, "opposite signs")),
        ({"trend": [15, -5], "weights": [3, 1]}, (False, "opposite signs")),
        ({"trend": [12, -12], "curve": [6, 6]}, (False, "opposite signs")),
        ({"trend": [0, 0], "curve": [9, -5]}, (False, "opposite signs")),
        ({"trend": [6] * 19 + [-8]}, (True, "opposite signs")),
    ],
)
def test_a_hit_needs_one_shape_and_sign(scene, expected):
    assert pooled_shape(**scene) == expected


@pytest.mark.parametrize("cohorts", [2, 5])
def test_gail_and_simons_test_has_its_size_where_one_cohort_has_all_the_effect(rng, cohorts):
    z = rng.normal(size=(cohorts, 100_000))
    z[0] += 50
    assert np.mean(_are_opposite(z, np.isfinite(z))) == pytest.approx(0.01, abs=0.001)
