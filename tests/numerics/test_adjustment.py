import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm, rankdata

from whichway_core import Covariates
from whichway_numerics.basis import orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.ranks import at_ranks, rank_basis
from whichway_numerics.residuals import Regression, observed_residuals
from whichway_numerics.tied_scores import tied_scores


@pytest.mark.parametrize("n", [9, 50, 501])
def test_the_rank_basis_is_orthonormal_and_alternates_in_parity(n):
    basis = rank_basis(n)
    assert_allclose(basis.T @ basis / n, np.eye(8), atol=1e-10)
    assert_allclose(basis[::-1], basis * (-1.0) ** np.arange(1, 9), atol=1e-9)


def test_tied_values_share_their_mean_row(rng):
    values = rng.integers(0, 6, 40)
    assert_allclose(at_ranks(values, np.arange(1.0, 41)), rankdata(values))


def test_a_weighted_fit_is_least_squares_on_the_repeated_samples(rng):
    basis = Covariates(rng.normal(size=(80, 3))).smooth
    values, counts = rng.normal(size=(4, 80)), rng.integers(0, 3, (4, 80))
    fitted = Regression(basis, 1.0 * counts).fit(np.where(counts, values, np.nan))
    for row in range(4):
        kept = np.repeat(np.arange(80), counts[row])
        expected = basis @ np.linalg.lstsq(basis[kept], values[row, kept])[0]
        assert_allclose(fitted[row], expected, atol=1e-6)


def test_smooth_terms_absorb_a_curve_only_where_samples_allow(rng):
    age = rng.normal(size=300)
    curves = np.stack([age**2, np.abs(age), np.tanh(2 * age), np.exp(age / 2)])
    left = Regression(Covariates(age[:, None]).smooth).residuals(curves)
    assert (left.var(axis=1) < 0.05 * curves.var(axis=1)).all()
    assert Covariates(age[:12, None]).smooth.shape == (12, 2)


def test_tied_scores_are_each_rows_own_among_its_observed_samples(rng):
    values = rng.integers(0, 30, (6, 40)).astype(float)
    values[1:4][rng.random((3, 40)) < 0.2] = np.nan
    values[4] = np.nan
    for row, scores in zip(values, tied_scores(values), strict=True):
        seen = ~np.isnan(row)
        exact = norm.ppf((np.arange(seen.sum()) + 0.5) / seen.sum())
        expected = [exact[np.sort(row[seen]) == value].mean() for value in row[seen]]
        assert_allclose(scores[seen], expected, atol=1e-12)
        assert not scores[~seen].any()


def test_a_basis_leaves_out_what_is_not_new(rng):
    known, (a, b) = np.linalg.qr(rng.normal(size=(30, 2)))[0], rng.normal(size=(2, 30))
    new = orthonormal(np.column_stack([a, 2 * a + known[:, 0], 0 * a, b]), known)
    expected = np.linalg.qr(np.column_stack([known, a, b]))[0][:, 2:]
    assert_allclose(np.abs(new.T @ expected), np.eye(2), atol=1e-12)


def test_observed_residuals_are_least_squares_on_each_rows_samples(rng):
    basis, rows = Covariates(rng.normal(size=(50, 3))).plain, rng.normal(size=(3, 50))
    rows[1:, ::7] = np.nan
    for row, found in zip(rows, observed_residuals(rows, basis), strict=True):
        seen = ~np.isnan(row)
        fit = basis @ np.linalg.lstsq(basis[seen], row[seen])[0]
        assert_allclose(found, np.nan_to_num(row - fit), atol=1e-7)


def test_the_intraclass_correlation_is_that_of_all_pairs_in_a_group(rng):
    codes = rng.permutation(np.repeat(np.arange(20), 3))
    values = rng.normal(size=20)[codes] + rng.normal(size=60)
    first, second = np.nonzero((codes[:, None] == codes) & ~np.eye(60, dtype=bool))
    found = Grouping(codes).correlation((values - values.mean())[:, None])
    assert_allclose(found, np.corrcoef(values[first], values[second])[0, 1])
