"""The default test and its null under groups, noise levels, gaps and few samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import ndtri

import whichway as ww
from whichway_builtins.association.spectral import RankTrend, Spectral
from whichway_builtins.association.spectral.scorer import SpectralScorer
from whichway_builtins.association.spectral.shapes import bases_for
from whichway_builtins.inference.permutation import Permutation
from whichway_builtins.inference.permutation.shuffles import Shuffles
from whichway_builtins.numerics.ordering import order_rows
from whichway_builtins.numerics.projection import Projection
from whichway_core import Block, Covariates, Kind, Phenotype, Problem, Registry

PAIRS = np.arange(72) // 2
FAMILIES = np.repeat(np.arange(48), np.tile(np.arange(1, 7), 8))
PLATES = np.arange(160) % 8


def clustered(correlation, groups, rows, rng):
    shared = rng.normal(size=(rows, groups.max() + 1))[:, groups]
    own = rng.normal(size=(rows, len(groups)))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


def p_values(x, y, covariates, statistic=None, seed=0, draws=2_000, **options):
    y = y if isinstance(y, Phenotype) else Phenotype(y)
    problem = Problem(y, covariates, seed=seed)
    test = Permutation(draws=draws, **options).bind(statistic or Spectral(), problem)
    return np.exp(test(Block.of(x))["log_p"])


def details(x, y, covariates):
    return Spectral().bind(Phenotype(y), covariates)(Block.of(x)).details


def assert_calibrated(p):
    """Within about three standard errors. Ignoring the groups gives λ from 1.5 to 15."""
    assert 0.75 < (ndtri(np.median(p) / 2) / ndtri(0.25)) ** 2 < 1.25
    assert 0.02 < np.mean(p < 0.05) < 0.08


@pytest.mark.parametrize("groups", [PAIRS, FAMILIES, PLATES], ids=["pairs", "families", "plates"])
@pytest.mark.parametrize("of_group", [1.0, 0.5])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_groups_are_calibrated_with_factors_from_the_same_samples(rng, groups, of_group, missing):
    x = clustered(np.resize([0, 0.5, 0.95], (2_400, 1)), groups, 2_400, rng)
    hidden = (groups.max() + 1) // 4
    factors = np.linalg.svd(x[:600] - x[:600].mean(axis=1, keepdims=True), False)[2][:hidden].T
    values = np.column_stack([rng.normal(size=len(groups)), factors])
    x += 0.5 * values[:, 0]
    x[rng.random(x.shape) < missing] = np.nan
    y = clustered(of_group, groups, 1, rng)[0]
    assert_calibrated(p_values(x, y, Covariates(values, hidden, groups=groups), draws=4_000))


def test_a_phenotype_of_plates_gets_the_t_test_of_their_means(rng):
    cases = 1.0 * (PLATES < 4)
    x = clustered(0.3, PLATES, 200, rng)
    scores = ndtri((stats.rankdata(x, axis=1) - 0.5) / len(PLATES))
    means = scores.reshape(200, -1, 8).mean(axis=1)
    exact = stats.ttest_ind(means[:, 4:], means[:, :4], axis=1)
    found = details(x, cases, Covariates(np.empty((160, 0)), groups=PLATES))
    moderate = exact.pvalue > 0.05
    expected = np.sign(exact.statistic) * ndtri(exact.pvalue / 2)
    assert_allclose(found["z_trend"][moderate], expected[moderate], rtol=0.12)
    assert np.isnan(found["z_spread"]).all()


def test_a_phenotype_of_the_visit_gains_the_power_of_the_pairing(rng):
    y = rng.normal(size=72)
    x = 0.25 * y + clustered(0.9, PAIRS, 200, rng)
    alone, paired = (
        details(x, y, Covariates(np.empty((72, 0)), groups=g))["z_trend"] for g in (None, PAIRS)
    )
    assert paired.mean() > 1.5 * alone.mean() > 0


def test_groups_of_one_change_nothing(rng):
    x, y, values = rng.normal(size=(5, 50)), rng.normal(size=50), rng.normal(size=(50, 2))
    assert_array_equal(
        p_values(x, y, Covariates(values)), p_values(x, y, Covariates(values, groups=np.arange(50)))
    )


def test_a_phenotype_of_groups_that_the_covariates_use_up_is_refused(rng):
    values = rng.normal(size=(8, 6))[PLATES]
    with pytest.raises(ww.InputError, match="only between the 8 groups"):
        Spectral().bind(Phenotype(rng.normal(size=8)[PLATES]), Covariates(values, 6, groups=PLATES))


@pytest.mark.parametrize("groups", [None, np.arange(200) // 2], ids=["alone", "pairs"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_noise_levels_leave_the_spread_and_spare_the_trend(rng, groups, missing):
    level = rng.normal(size=200)
    y = level + rng.normal(size=200)
    x = np.exp(0.3 * level) * rng.normal(size=(300, 200)) + 0.1 * y
    x[rng.random(x.shape) < missing] = np.nan
    without, found = (
        details(x, y, Covariates(np.empty((200, 0)), noise=noise, groups=groups))
        for noise in (None, level[:, None])
    )
    assert without["z_spread"].mean() > 2
    assert abs(found["z_spread"].mean()) < 0.4
    assert found["z_trend"].mean() > 0.8 * without["z_trend"].mean() > 1


@pytest.mark.parametrize("groups", [None, FAMILIES], ids=["alone", "families"])
def test_a_site_has_one_result_in_any_block(rng, groups):
    n = len(FAMILIES)
    x = rng.normal(size=(45, n))
    x[10:20] = np.maximum(x[10:20], 0)
    x[::3][rng.random((15, n)) < 0.2] = np.nan
    x[1, 0] = np.nan
    covariates = Covariates(rng.normal(size=(n, 3)), 1, rng.normal(size=(n, 1)), groups)
    score, block = Spectral().bind(Phenotype(rng.normal(size=n)), covariates), Block.of(x)
    alone = [score(block.take(slice(row, row + 1))).estimate[0] for row in range(len(x))]
    assert_array_equal(score(block).estimate, alone)


@pytest.mark.parametrize(("rows", "n", "columns"), [(1, 9, 1), (13, 67, 15), (31, 160, 33)])
def test_complete_rows_get_least_squares_at_any_size(rng, rows, n, columns):
    values = rng.normal(size=(n, columns))
    ordering = order_rows(rng.normal(size=(rows, n)), np.arange(rows, dtype=np.uint64))
    scores, design = ordering.scores(), np.column_stack([np.ones(n), values])
    expected = scores - (design @ np.linalg.lstsq(design, scores.T)[0]).T
    found = Projection(Covariates(values, columns)).residuals(scores, ordering)
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("grouped", [False, True])
def test_rows_with_gaps_get_least_squares_on_their_observed(rng, grouped):
    n = len(FAMILIES)
    values = rng.normal(size=(n, 12))
    x = rng.normal(size=(6, n)) + values[:, 0]
    x[rng.random(x.shape) < 0.3] = np.nan
    ordering = order_rows(x, np.arange(6, dtype=np.uint64))
    scores = ordering.scores()
    covariates = Covariates(values, 12, groups=FAMILIES if grouped else None)
    found = Projection(covariates).residuals(scores.copy(), ordering)
    intercepts = np.eye(48)[FAMILIES] if grouped else np.ones((n, 1))
    for site, residuals, seen in zip(scores, found, ~np.isnan(x), strict=True):

        def left(design, values, seen=seen):
            return values[seen] - design[seen] @ np.linalg.lstsq(design[seen], values[seen])[0]

        expected = left(np.hstack([intercepts, values]), site)
        assert_allclose(left(intercepts, residuals), expected, atol=0.05)
        assert np.isnan(residuals[~seen]).all()


@pytest.mark.kernels
@pytest.mark.parametrize("n", [9, 67, 512, 32_769])
def test_reordering_ranks_the_residuals(rng, n):
    x = rng.normal(size=(35, n))
    x[::3][rng.random((12, n)) < 0.1] = np.nan
    ordering = order_rows(x, np.arange(35, dtype=np.uint64))
    projection = Projection(Covariates(rng.normal(size=(n, 2)), 2, groups=np.arange(n) // 3))
    residuals = projection.residuals(ordering.scores(), ordering)
    reordered, squares = projection.reordered(ordering)
    found = np.take_along_axis(residuals, reordered.samples, axis=1)
    assert_allclose(found, np.sort(residuals), atol=2e-6)
    assert_allclose(squares, np.nansum(residuals**2, axis=1), rtol=1e-4)


@pytest.mark.kernels
@pytest.mark.parametrize(("n", "size"), [(9, 3), (67, 2), (150, 12), (1_001, 2)])
@pytest.mark.parametrize("levels", [0, 3, 11])
def test_short_cuts_for_complete_untied_sites_give_what_the_general_route_does(
    rng, n, size, levels
):
    groups = np.arange(n) // size
    y = Phenotype(rng.exponential(size=n))
    if 0 < levels < n / 2:
        y = Phenotype(1.0 * rng.permutation(n) % levels, Kind.CATEGORICAL)
    covariates = Covariates(np.empty((n, 0)), noise=rng.normal(size=(n, 1)), groups=groups)
    layered = SpectralScorer(y, covariates).layered
    x = clustered(np.resize([0, 0.5, 0.95, 1], (20, 1)), groups, 20, rng)
    ordering = order_rows(x, np.arange(20, dtype=np.uint64))
    # Scores that are given as tied, but are all distinct, take the general route.
    scores = bases_for(n)[-1, np.argsort(ordering.samples), 0]
    assert_allclose(layered(ordering), layered(ordering, (scores, scores)), atol=2e-3)


def test_pairs_whose_ranks_cancel_exactly_have_p_of_one(rng):
    visit, x = np.tile([0.0, 1], 4), rng.normal(size=(200, 8))
    test = RankTrend().bind(Phenotype(visit), Covariates(np.empty((8, 0)), groups=PAIRS[:8]))
    log_p = test(Block.of(x)).details["log_p"]
    ranks = np.sort(stats.rankdata(x, axis=1)[:, ::2])
    cancel = (ranks + ranks[:, ::-1] == 9).all(axis=1)
    assert cancel.sum() > 5
    assert_allclose(log_p[cancel], 0, atol=1e-5)


def test_one_gap_at_a_strong_tied_site_is_as_if_the_sample_were_dropped(rng):
    y = np.append(rng.exponential(size=199).clip(max=3), 2.8)
    x = np.maximum(y / 2 + rng.normal(size=(30, 200)), 1.2)

    def log_p(x, y):
        test = RankTrend().bind(Phenotype(y), Covariates.none(len(y)))
        return test(Block.of(x)).details["log_p"]

    dropped = log_p(x[:, :-1], y[:-1])
    x[:, -1] = np.nan
    assert_allclose(log_p(x, y), dropped, atol=0.04)


def test_gaps_in_a_small_study_keep_the_power_of_the_t_test(rng):
    y = rng.normal(size=40)
    x = 1.3 * y / y.std() + rng.normal(size=(400, 40))
    x[rng.random(x.shape) < 0.2] = np.nan
    linear = Registry().statistics.get("linear").bind(Phenotype(y), Covariates.none(40))
    power = np.mean(linear(Block.of(x)).details["log_p"] < np.log(1e-5))
    assert np.mean(p_values(x, y, Covariates.none(40)) < 1e-5) > 0.85 * power > 0.6


def test_six_observed_samples_cannot_beat_their_number_of_orders():
    x = np.where(np.arange(12) % 2, np.arange(12.0), np.nan)[None]
    assert p_values(x, np.arange(12.0), Covariates.none(12), draws=20_000)[0] > 2 / 720


def test_sites_that_follow_a_strong_covariate_are_no_hits_in_a_tiny_study(rng):
    """The covariate's ranks leave residuals that separate the cases from the controls."""
    covariate = np.array([-3, -1.2, -1.1, -1, 1, 1.1, 1.2, 3])
    cases = Phenotype(np.array([1.0, 0, 0, 1, 0, 1, 1, 0]), Kind.TWO_LEVEL)
    x = 30 * covariate + rng.normal(size=(200, 8))
    z = Spectral().bind(cases, Covariates(covariate[:, None]))(Block.of(x)).details["z_trend"]
    assert np.abs(z).mean() < 0.5


class Covariance(ww.PairStatistic):
    name = "covariance"
    traits = ww.Trait.DEPENDENCE

    def score(self, x, y):
        x, y = x - x.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
        return ww.Scores(np.abs((x * y).sum(axis=1)))


class RankCovariance(Covariance):
    traits = ww.Trait.DEPENDENCE | ww.Trait.RANK_BASED


@pytest.mark.parametrize("groups", [FAMILIES, PLATES], ids=["families", "plates"])
@pytest.mark.parametrize("of_group", [1.0, 0.5])
def test_any_rank_based_statistic_honours_groups(rng, groups, of_group):
    x, y = clustered(0.8, groups, 1_500, rng), clustered(of_group, groups, 1, rng)[0]
    covariates = Covariates(rng.normal(size=(len(groups), 2)), groups=groups)
    x[:20] += 3 * y
    p = p_values(x, y, covariates, RankCovariance(), draws=1_000)
    assert np.median(p[:20]) < 0.02
    assert_calibrated(p[20:])


def test_a_plain_statistic_honours_groups(rng):
    x, y = clustered(0.8, FAMILIES, 250, rng), clustered(1.0, FAMILIES, 1, rng)[0]
    covariates = Covariates(np.empty((len(y), 0)), groups=FAMILIES)
    p = p_values(x, y, covariates, Covariance(), permutations=39, stop_after=5)
    assert 0.01 < np.mean(p < 0.051) < 0.1


def test_shuffles_keep_groups_whole_and_strata_in_place(rng):
    strata = rng.integers(0, 2, len(FAMILIES))
    covariates = Covariates(strata[:, None] * 1.0, groups=FAMILIES)
    samples = np.flatnonzero(rng.random(len(strata)) < 0.9)
    observed = np.isin(np.arange(len(strata)), samples)
    shuffler = Shuffles(Problem(Phenotype(strata), covariates, strata), observed[None])
    numbers = np.tile(np.where(observed, observed.cumsum() - 1.0, np.nan), (20, 1))
    moved = shuffler.shuffled(numbers, np.zeros(20, int), np.arange(20, dtype=np.uint64))
    shuffles = moved[:, samples].astype(int)
    groups = FAMILIES[samples]
    for order in shuffles:
        assert_array_equal(np.sort(order), np.arange(len(samples)))
        assert_array_equal(strata[samples][order], strata[samples])
        assert_array_equal(groups[order] == groups[order, None], groups == groups[:, None])
    assert (groups[shuffles] != groups).mean() > 0.2


def test_too_few_groups_to_permute_are_refused(rng):
    groups = np.repeat(np.arange(8), np.arange(10, 18))
    problem = Problem(Phenotype(groups % 2.0), Covariates(np.empty((108, 0)), groups=groups))
    with pytest.raises(ww.InputError, match="'spectral' or 'linear'"):
        Permutation().bind(Covariance(), problem)


def test_the_seed_does_not_decide_where_the_phenotype_ties(rng):
    y = (1.5 * rng.normal(size=120)).round()
    x = rng.normal(size=(60, 120))
    found = [p_values(x, y, Covariates.none(120), RankCovariance(), s, 20_000) for s in (1, 2)]
    common = found[0] > 0.05
    assert_allclose(found[0][common], found[1][common], rtol=0.12)


def test_the_methods_phrase_names_only_what_is_done():
    y, none = Phenotype(np.arange(8.0)), Covariates.none(8)
    strata = np.arange(8) % 2
    within = Problem(y, Covariates(strata[:, None] * 1.0), strata)
    words = Permutation().about_for
    assert "strata as covariates" in words(Spectral(), within).methods
    assert "within strata" in words(Covariance(), within).methods
    assert "residuals" not in words(Covariance(), Problem(y, none)).methods


def test_a_mostly_zero_site_with_rare_cases_and_gaps_has_no_heavy_tail(rng):
    cases = np.arange(400) < 60
    x = np.maximum(rng.normal(size=(6_000, 400)) - 1.1, 0)
    x[rng.random(x.shape) < np.where(cases, 0.9, 0.05)] = np.nan
    score = Spectral().bind(Phenotype(1.0 * cases, Kind.TWO_LEVEL), Covariates.none(400))
    assert np.sum(score(Block.of(x)).details["z_trend"] > ndtri(1 - 1e-3)) < 15


def test_four_plates_cannot_give_a_small_p_value(rng):
    plates = np.arange(40) % 4
    x = 10 * (plates % 2) + rng.normal(size=(5, 40))
    assert p_values(x, plates % 2.0, Covariates(np.empty((40, 0)), groups=plates)).min() > 1 / 12


def test_one_plate_against_the_rest_is_refused():
    with pytest.raises(ww.InputError, match="too few of those differ"):
        Spectral().bind(
            Phenotype(1.0 * (PLATES == 0)), Covariates(np.empty((160, 0)), groups=PLATES)
        )
