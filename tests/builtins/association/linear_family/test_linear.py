import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import t as student

import whichway as ww


def test_it_matches_statsmodels_with_gaps_and_a_level_that_goes_missing(rng, dataset):
    table = pd.DataFrame(
        {"y": rng.normal(50, 9, 90), "age": rng.normal(size=90), "plate": rng.choice([*"abcd"], 90)}
    )
    x = rng.normal(size=(6, 90)) + 0.02 * table["y"].to_numpy()
    x[1:4][rng.random((3, 90)) < 0.2] = np.nan
    x[4, table["plate"] == "a"] = np.nan
    sites = ww.scan(dataset(x, **table), "y", ["age", "plate"], directions=False).table("sites")
    for row, site in sites.iterrows():
        fit = smf.ols("x ~ y + age + plate", table.assign(x=x[row]).dropna()).fit()
        expected = [fit.nobs, fit.params["y"], fit.bse["y"], fit.pvalues["y"]]
        assert_allclose(site[["n", "effect", "se", "p_linear"]].astype(float), expected, rtol=1e-8)


def test_levels_get_the_f_test_and_no_effect(rng, dataset):
    table = pd.DataFrame({"group": rng.choice([*"abc"], 70), "age": rng.normal(size=70)})
    x = rng.normal(size=(2, 70))
    x[1, :9] = np.nan
    sites = ww.scan(dataset(x, **table), "group", "age", directions=False).table("sites")
    for row in range(2):
        data = table.assign(x=x[row]).dropna()
        full, reduced = (smf.ols(f, data).fit() for f in ("x ~ group + age", "x ~ age"))
        assert_allclose(sites["p_linear"][row], full.compare_f_test(reduced)[1], rtol=1e-8)
    assert sites["effect"].isna().all()


def test_p_is_the_t_tests_with_many_samples(rng, dataset):
    y = rng.normal(size=205)
    x = rng.normal(size=(200, 205)) + np.linspace(0, 0.5, 200)[:, None] * y
    sites = ww.scan(dataset(x, y=y), "y", statistic="linear", directions=False).table("sites")
    assert_allclose(sites["p"], 2 * student(203).sf(abs(sites["effect"] / sites["se"])), rtol=1e-7)


def test_log_p_goes_below_the_smallest_float(rng):
    y = rng.normal(size=800)
    found = ww.infer(y + 0.1 * rng.normal(size=800), y, "linear")
    t, law = found.effect / found.se, student(798)
    beyond = quad(lambda s: np.exp(law.logpdf(s) - law.logpdf(t)), t, 2 * t)[0]
    assert found.log10_p < -400
    assert_allclose(found.log10_p, (law.logpdf(t) + np.log(2 * beyond)) / np.log(10), rtol=1e-8)
