import numpy as np
import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit, logsumexp, ndtri

import whichway as ww
from whichway_builtins.numerics.ordering import order_rows
from whichway_numerics.ranks import rank_basis


def literal_spectral(x, y, covariates):
    """The formulas of docs/methods.md, for untied and complete data."""
    n, basis = len(x), rank_basis(len(x))

    def shapes(values):
        return basis[np.argsort(np.argsort(values))]

    def bends(column):
        knots = np.quantile(column, np.linspace(0.025, 0.975, 4))
        ends = {"lower_bound": knots[0], "upper_bound": knots[-1]}
        return np.column_stack([column**2, patsy.cr(column, knots=knots[1:-1], **ends)[:, 1:-1]])

    def span(*blocks):
        return np.linalg.qr(np.column_stack(blocks))[0]

    q = span(np.ones(n), covariates, *map(bends, covariates.T))
    fit = q @ q.T @ shapes(y)[:, 0]
    c = span(q, shapes(fit)[:, :6]) if covariates.size else q
    g = span(c, shapes(shapes(y)[:, 0] - fit))[:, c.shape[1] :]
    h = np.maximum(c @ c.T @ g**2, 0.1 / n)
    a = shapes(shapes(x)[:, 0] - q @ q.T @ shapes(x)[:, 0])
    t = a.T @ g / np.sqrt((a**2).T @ (h / h.sum(axis=0)))
    t[::2] /= np.sqrt(1 + ((q.shape[1] - 1) / (n - q.shape[1] + 1)) ** np.arange(1, 9, 2))[:, None]
    corners = (10 / 11 * t**2 / 2 - np.log(11) / 2).cumsum(axis=0).cumsum(axis=1)
    weights = 1 / np.outer(np.arange(1, 9), np.arange(1, 9))
    weights *= 0.45 / weights.sum()
    weights[0, 0] += 0.55
    return logsumexp(corners, b=weights)


@pytest.mark.parametrize(("n", "columns"), [(30, 0), (201, 0), (300, 2), (333, 6)])
def test_it_matches_a_literal_version(rng, n, columns):
    covariates = rng.normal(size=(n, columns))
    x = rng.normal(size=n) + covariates.sum(axis=1)
    y = np.abs(x) + rng.normal(size=n) + covariates.sum(axis=1)
    measured = ww.measure(x, y, covariates=covariates if columns else None)
    assert_allclose(measured, literal_spectral(x, y, covariates), rtol=1e-4, atol=1e-4)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(width=32, allow_infinity=False), min_size=2, max_size=70))
def test_rows_are_ordered_with_their_gaps_last(values):
    values = np.array([values])
    ordering = order_rows(values, np.array([7], np.uint64))
    assert_array_equal(values[0, ordering.samples[0]], np.sort(values[0]))
    assert sorted(ordering.completed()[0]) == list(range(values.size))


def test_beta_and_m_values_agree(rng):
    beta, y = rng.beta(2, 5, 200).round(2).clip(0.01), rng.normal(size=200)
    assert ww.measure(beta, y) == ww.measure(logit(beta), y)


@pytest.mark.parametrize(
    ("pattern", "site"),
    [
        ("trend", lambda y, noise: y + noise),
        ("curve", lambda y, noise: 0.5 * y**2 + noise),
        ("spread", lambda y, noise: np.exp(0.5 * y) * noise),
    ],
)
def test_it_finds_and_names_each_pattern(rng, pattern, site):
    y = rng.normal(size=400)
    found = ww.infer(site(y, rng.normal(size=400)), y)
    assert found.p < 1e-6
    assert found.pattern == pattern


def test_renaming_levels_changes_nothing(rng):
    codes = rng.integers(0, 11, 400)
    x = rng.normal(size=400) + 0.3 * (codes % 3)
    first, second = (ww.infer(x, np.array(list(n))[codes]) for n in ("abcdefghijk", "kcbhdagfjei"))
    assert (first.estimate, first.p) == (second.estimate, second.p)


def null_cohort(condition, rng, n=300):
    sites = 1_500 if condition in ("gaps", "zeros") else 6_000
    age, sex = rng.uniform(-1.7, 1.7, n), rng.integers(0, 2, n)
    spread = 1 + sex * (condition == "variance")
    mean = 0.5 * age + 0.5 * sex + 0.6 * age**2 * (condition == "curved")
    y, x = mean + spread * rng.normal(size=n), mean + spread * rng.normal(size=(sites, n))
    order = np.argsort(y)
    x, y, age, sex = x[:, order], y[order], age[order], sex[order]
    if condition == "rounded":
        x, y = (2 * x).round(), y.round()
    if condition == "zeros":
        x = np.maximum(x - 1.5, 0)
    if "gaps" in condition:
        x[rng.random(x.shape) < np.linspace(0, 0.06 if "few" in condition else 0.8, n)] = np.nan
    return x, {"y": y, "age": age, "sex": sex}


@pytest.mark.parametrize(
    "condition", ["curved", "variance", "rounded", "zeros", "few gaps", "gaps"]
)
def test_it_is_calibrated(rng, dataset, condition):
    x, columns = null_cohort(condition, rng)
    result = ww.scan(dataset(x, **columns), "y", ["age", "sex"], directions=False, checks=False)
    p = result.sites["p"].values
    assert 0.8 < (ndtri(np.nanmedian(p) / 2) / ndtri(0.25)) ** 2 < 1.2
    assert np.mean(p < 0.01) < 0.018


@pytest.mark.parametrize("damage", ["gaps", "zeros"])
def test_gaps_and_zeros_cost_no_more_power_than_they_cost_the_linear_test(rng, dataset, damage):
    y = rng.normal(size=400)
    x = 0.3 * y + rng.normal(size=(300, 400))
    x = (
        np.where(rng.random(x.shape) < 0.4, np.nan, x)
        if damage == "gaps"
        else np.maximum(x - 1.2, 0)
    )
    sites = ww.scan(dataset(x, y=y), "y", directions=False).sites
    assert (sites["p"] < 1e-3).mean() > 0.9 * (sites["p_linear"] < 1e-3).mean() > 0.3
