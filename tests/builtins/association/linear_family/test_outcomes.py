"""Methylation as the predictor, against R's glm, lm and coxph, and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from whichway_builtins.association.outcome import as_predictor
from whichway_core import Block, Covariates, Kind, Phenotype

N = 240


def fitted(x, y, covariates, **structure):
    return as_predictor(y, Covariates(covariates, **structure))(Block.of(x)).columns()


def scene():
    rng = np.random.default_rng(3)
    c = np.column_stack([rng.normal(size=N), np.arange(N) < 6])
    x = rng.beta(2, 5, (2, N)) + 0.05 * c[:, 0]
    liability = 4 * x[0] + c[:, 0] + rng.logistic(size=N) - 1
    x[1, rng.random(N) < 0.2] = np.nan
    # The second covariate is a level without cases, whose own coefficient has no maximum.
    return x, c, liability, (liability > 0) & (c[:, 1] == 0), np.ceil(np.exp(2 - liability / 2))


@pytest.mark.parametrize(
    ("model", "slopes", "margins"),
    [
        ("glm", [2.916877, 1.235476], [2.003860, 2.258229]),
        ("lm", [2.782646, 1.134659], [1.489188, 1.884653]),
        ("coxph", [1.458767, 0.871352], [0.935432, 1.217132]),
        ("coxph cluster", [1.458767, 0.871352], [1.317957, 1.610510]),
    ],
)
def test_it_gives_the_numbers_of_r(model, slopes, margins):
    x, c, liability, cases, times = scene()
    y = {
        "glm": Phenotype(1.0 * cases, Kind.TWO_LEVEL),
        "lm": Phenotype(liability),
        "coxph": Phenotype(times, Kind.TIME_TO_EVENT, np.arange(N) % 4 > 0),
    }[model.split()[0]]
    found = fitted(x, y, c, groups=np.arange(N) // 3 if "cluster" in model else None)
    assert_allclose(found["estimate"], slopes, rtol=1e-4)
    assert_allclose(found["margin"], margins, rtol=1e-4)
    assert not found["penalised"].any()


def test_groups_give_the_clustered_variance():
    x, c, liability, cases, _ = scene()
    groups, columns = np.arange(N) // 3, sm.add_constant(np.column_stack([x[0], c[:, 0]]))
    how = {"cov_type": "cluster", "cov_kwds": {"groups": groups, "use_correction": False}}
    odds = fitted(x[:1], Phenotype(1.0 * cases, Kind.TWO_LEVEL), c[:, :1], groups=groups)
    assert_allclose(odds["margin"], 1.959964 * sm.Logit(cases, columns).fit(**how).bse[1], 1e-5)
    line = fitted(x[:1], Phenotype(liability), c[:, :1], groups=groups)
    assert_allclose(line["margin"], 1.97 * sm.OLS(liability, columns).fit(**how).bse[1], 1e-2)


@pytest.mark.parametrize("kind", [Kind.TWO_LEVEL, Kind.TIME_TO_EVENT])
@pytest.mark.parametrize("by", ["site", "covariates too"])
def test_separation_gives_a_large_and_finite_ratio(rng, kind, by):
    x = np.sort(rng.normal(size=(1, 40)))
    c = rng.normal(size=(40, 2)) + (by != "site") * x.T
    y = Phenotype(1.0 * (np.arange(40) > 20) if kind is Kind.TWO_LEVEL else 50 - x[0], kind)
    found = fitted(np.vstack([x, rng.normal(size=40)]), y, c, groups=np.arange(40) // 2)
    assert list(found["penalised"]) == [True, False]
    assert 0 < found["estimate"][0] - found["margin"][0] < found["estimate"][0] < 20
