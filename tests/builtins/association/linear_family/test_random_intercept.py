import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.optimize import minimize_scalar

from whichway_builtins.association.linear import Linear
from whichway_core import Kind


def dense_reml(x, columns, groups):
    """The first column's coefficient and standard error, from the whole covariance matrix."""
    seen = ~np.isnan(x)
    x, columns = x[seen], np.column_stack([columns, np.ones(len(seen))])[seen]
    together = groups[seen, None] == groups[seen]

    def fit(icc):
        weights = np.linalg.inv((1 - icc) * np.eye(len(x)) + icc * together)
        information = columns.T @ weights @ columns
        effects = np.linalg.solve(information, columns.T @ weights @ x)
        residuals, freedom = x - columns @ effects, len(x) - columns.shape[1]
        variance = residuals @ weights @ residuals / freedom
        log_dets = np.linalg.slogdet(information)[1] - np.linalg.slogdet(weights)[1]
        se = np.sqrt(variance * np.linalg.inv(information)[0, 0])
        return log_dets + freedom * np.log(variance), effects[0], se

    return fit(minimize_scalar(lambda icc: fit(icc)[0], bounds=(0, 1), options={"xatol": 1e-8}).x)[
        1:
    ]


@pytest.mark.parametrize("sizes", [[1, 2, 3, 6] * 3 + [2] * 12, [25, 14, 9, 9, 4]])
def test_effects_are_those_of_reml_with_and_without_gaps(rng, sizes, scored, with_gaps):
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    n = len(groups)
    y, covariates = rng.normal(size=n)[groups] + rng.normal(size=n) / 2, rng.normal(size=(n, 3))
    shared = np.array([[0], [0.5], [1], [8]] * 2) * rng.normal(size=(8, n))[:, groups]
    x = shared + rng.normal(size=(8, n)) + y
    x[4:] = with_gaps(x[4:], 0.2)
    found = scored(Linear(), x, y, covariates, groups=groups)
    expected = [dense_reml(row, np.column_stack([y, covariates]), groups) for row in x]
    assert_allclose(np.column_stack([found["effect"], found["se"]]), expected, rtol=2e-4)


def test_gaps_that_empty_a_covariate_are_as_if_it_were_left_out(rng, scored):
    groups, y, z = np.arange(60) // 3, rng.normal(size=60), rng.normal(size=(60, 1))
    x = rng.normal(size=(10, 60)) + rng.normal(size=(10, 20))[:, groups] + y / 2
    x[:, 0] = np.nan
    found = scored(Linear(), x, y, np.column_stack([z, np.arange(60) == 0]), groups=groups)
    without = scored(Linear(), x, y, z, groups=groups)
    assert_allclose(found["log_p"], without["log_p"], atol=0.01)


def test_the_coding_of_levels_has_no_bearing_on_a_site_with_gaps(rng, scored, with_gaps):
    groups = np.arange(60) // 2
    x = with_gaps(rng.normal(size=(20, 60)) + rng.normal(size=(20, 30))[:, groups], 0.4)
    one, other = (
        scored(Linear(), x, codes[groups % 5], kind=Kind.CATEGORICAL, groups=groups)["log_p"]
        for codes in (np.arange(5), np.array([3, 0, 4, 1, 2]))
    )
    assert_allclose(one, other, atol=1e-5)


def test_balanced_designs_get_their_exact_tests_even_where_groups_do_not_matter(rng, scored):
    groups, visit = np.divmod(np.arange(18), 2)
    x = rng.normal(size=(40, 18))
    paired = scored(Linear(), x, visit, groups=groups)
    assert_allclose(
        np.exp(paired["log_p"]), stats.ttest_rel(x[:, ::2].T, x[:, 1::2].T)[1], rtol=1e-6
    )
    means = x.reshape(40, 3, 3, 2).mean(axis=3)
    between = scored(Linear(), x, groups // 3, kind=Kind.CATEGORICAL, groups=groups)
    expected = stats.f_oneway(*means.transpose(1, 2, 0))[1]
    assert_allclose(np.exp(between["log_p"]), expected, rtol=1e-6)
    x[:, :2] = np.nan
    paired = scored(Linear(), x, visit, groups=groups)
    assert_allclose(
        np.exp(paired["log_p"]), stats.ttest_rel(x[:, 2::2].T, x[:, 3::2].T)[1], rtol=1e-3
    )


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_phenotype_that_mostly_follows_eight_plates_is_calibrated(
    rng, missing, scored, with_gaps, assert_calibrated
):
    groups = np.arange(160) // 20
    y = rng.normal(size=8)[groups] + 0.4 * rng.normal(size=160)
    x = rng.normal(size=(12_000, 160)) + 0.6 * rng.normal(size=(12_000, 8))[:, groups]
    assert_calibrated(scored(Linear(), with_gaps(x, missing), y, groups=groups)["log_p"])


def test_a_phenotype_that_is_one_of_two_groups_cannot_be_tested(rng, scored):
    groups = np.arange(30) // 15
    x = rng.normal(size=(2, 30))
    x[1, 3] = np.nan
    found = scored(Linear(), x, groups, groups=groups)
    assert list(found["note"]) == ["too few groups"] * 2
    assert np.isnan(found["log_p"]).all()


def test_identical_replicates_count_once_and_show_nothing_within(rng, scored, with_gaps):
    groups, y, x = np.arange(40) // 2, rng.normal(size=20), rng.normal(size=(30, 20))
    x[0] += 1000 * y
    once, twice = scored(Linear(), x, y), scored(Linear(), x[:, groups], y[groups], groups=groups)
    for name in ("effect", "se", "log_p"):
        assert_allclose(twice[name], once[name], rtol=1e-4)
    within = scored(Linear(), with_gaps(x[1:, groups], 0.1), rng.normal(size=40), groups=groups)
    assert within["log_p"].min() > np.log(0.5)


@pytest.mark.parametrize("groups", [None, np.arange(60) // 3])
def test_p_without_factors_is_that_of_the_smaller_model_in_any_block(
    rng, groups, scored, with_gaps
):
    y, covariates, x = rng.normal(size=60), rng.normal(size=(60, 7)), rng.normal(size=(11, 60))
    x[::2] = with_gaps(x[::2], 0.15)
    found = scored(Linear(), x, y, covariates, hidden=5, groups=groups)
    smaller = scored(Linear(), x, y, covariates[:, :2], groups=groups)
    assert_allclose(found["log_p_without_factors"], smaller["log_p"], rtol=1e-8)
    alone = [scored(Linear(), row[None], y, covariates, hidden=5, groups=groups) for row in x]
    assert_array_equal(found["log_p"], [one["log_p"][0] for one in alone])


def test_the_same_change_in_every_pair_has_no_p_value(scored):
    pairs, visit = np.divmod(np.arange(6), 2)
    found = scored(Linear(), (pairs / 4 + visit / 2)[None], visit, groups=pairs)
    assert list(found["note"]) == ["perfectly correlated with the phenotype"]
    assert found["effect"] == pytest.approx([0.5])
