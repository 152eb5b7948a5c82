import numpy as np
import pytest
from numpy.testing import assert_allclose

from whichway_builtins.association.linear import Linear
from whichway_builtins.association.moderated import Moderated
from whichway_core import Block, Covariates, InputError, Kind, Phenotype


def test_it_gives_the_numbers_of_limma(scored):
    rng, y = np.random.default_rng(7), np.arange(9) % 3
    x = rng.normal(size=(60, 9)) * np.exp(rng.normal(size=(60, 1)) / 2) + y
    # What lmFit and eBayes of limma 3.54 gave for these data.
    levels = scored(Moderated(), x, y, kind=Kind.CATEGORICAL)
    assert_allclose(np.exp(levels["log_p"][:3]), [0.0235774117, 0.0298212102, 0.2648595636])
    x[rng.random(x.shape) < 0.2] = np.nan
    log_p = scored(Moderated(), x, y)["log_p"]
    assert_allclose(np.exp(log_p[:3]), [0.0371764685, 0.0171973973, 0.0957436195])
    assert_allclose(log_p.sum(), -208.3074465471)


def test_without_a_prior_it_is_the_ordinary_test(rng, scored):
    x, y = rng.normal(size=(1, 12)), rng.normal(size=12)
    assert_allclose(scored(Moderated(), x, y)["log_p"], scored(Linear(), x, y)["log_p"])


def test_three_pairs_give_one_test_as_groups_or_as_covariates(rng, scored):
    pairs, y = np.divmod(np.arange(6), 2)
    x = (
        rng.normal(size=(200, 6)) * rng.uniform(0.3, 2, (200, 1))
        + rng.normal(size=(200, 3))[:, pairs]
    )
    fixed = scored(Moderated(), x, y, np.eye(3)[pairs, 1:])
    assert_allclose(scored(Moderated(), x, y, groups=pairs)["log_p"], fixed["log_p"], rtol=1e-5)


def test_separated_sites_are_tested_and_constant_ones_leave_the_prior_alone(rng, scored):
    y = np.arange(6) // 3
    x = np.vstack([y, rng.normal(size=(50, 6)) / 20])
    found = scored(Moderated(), x, y)
    assert found["log_p"].argmin() == 0
    assert scored(Linear(), x, y)["effect"][0] == pytest.approx(1)
    padded = scored(Moderated(), np.vstack([x, np.zeros((100, 6))]), y)
    assert_allclose(padded["log_p"][:51], found["log_p"])
    assert set(padded["note"][51:]) == {"constant"}


def test_a_prior_without_a_variance_is_refused():
    with pytest.raises(InputError, match="positive variance"):
        Moderated(prior_freedom=4)


def test_guarded_lets_no_single_wild_value_make_a_hit(rng, scored):
    y = np.append(rng.normal(size=29), 6)
    x = rng.normal(size=(400, 30))
    x[:100, -1] += 20
    x[100:200] += y
    x[200] = 20 * (np.arange(30) == 29)
    plain, guarded = (scored(Moderated(guarded=r), x, y)["log_p"] for r in (False, True))
    assert plain[:100].max() < np.log(5e-4) < guarded[:100].min()
    assert guarded[200] == 0
    plain, guarded = (scored(Moderated(guarded=r), x[100:], y)["log_p"] for r in (False, True))
    assert np.mean(guarded[:100] == plain[:100]) > 0.85


def test_guarded_allows_for_a_curve_only_if_the_phenotype_shares_it(rng, scored, assert_calibrated):
    age = np.linspace(-2, 2, 40)[:, None]
    x, y = age.T**2 + rng.normal(size=(2000, 40)), np.arange(40) % 2
    assert_calibrated(scored(Moderated(guarded=True), x, age[:, 0] ** 2 + y, age)["log_p"])
    plain, guarded = (scored(Moderated(guarded=g), x, y, age)["log_p"] for g in (False, True))
    assert_allclose(guarded, plain)


def test_guarded_raises_p_by_the_excess_that_skewed_sites_show_with_few_cases(rng):
    block, none = Block.of(rng.exponential(size=(4000, 20))), Covariates.none(20)
    cases = [Phenotype(1.0 * (rng.permutation(20) < 4), Kind.TWO_LEVEL) for _ in range(40)]

    def excess(statistic, column):
        tuned = statistic.tuned(statistic.survey(cases[0], none)(block))
        found = [tuned.bind(y, none)(block).details[column] for y in cases]
        return np.mean(np.array(found) < np.log(2e-4)) / 2e-4

    assert excess(Moderated(), "log_p") > 2.5
    assert excess(Moderated(guarded=True), "log_p") < 1.5
    assert excess(Moderated(guarded=True), "log_p_trend") < 1.5


def test_real_effects_and_an_unnamed_batch_are_no_excess(rng, scored):
    y, batch = np.arange(8) // 4, np.arange(8) % 2
    x = rng.normal(size=(2000, 8))
    x[:200] += 30 * y
    x[200:400] += 30 * batch
    plain, guarded = (scored(Moderated(guarded=g), x, y)["log_p"] for g in (False, True))
    assert_allclose(guarded, plain)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_levels_within_and_between_pairs_borrow_no_variance(rng, scored, with_gaps, missing):
    pairs = np.arange(30) // 2
    y = np.append(np.arange(24) % 4, [4] * 6)  # The last level has its own pairs.
    x = rng.normal(size=(1000, 30)) + 3 * rng.normal(size=(1000, 15))[:, pairs]
    design = with_gaps(x, missing), y, None, Kind.CATEGORICAL
    log_p = scored(Moderated(), *design, groups=pairs)["log_p"]
    assert_allclose(log_p, scored(Linear(), *design, groups=pairs)["log_p"])
    assert np.nanmin(log_p) > np.log(1e-5)


def test_guarded_gives_no_weight_to_a_case_that_gaps_have_left_alone(rng, scored):
    y, x = np.arange(20) < 4, rng.normal(size=(300, 20))
    x[0, :4] = [15, np.nan, np.nan, np.nan]
    plain, guarded = (scored(Moderated(guarded=g), x, y)["log_p"][0] for g in (False, True))
    assert plain < np.log(1e-10) and guarded == 0


def test_guarded_allows_for_a_few_cases_that_are_noisier(rng, scored, assert_calibrated):
    y = np.arange(60) < 12
    x = rng.normal(size=(4000, 60)) * np.where(y, 2.5, 1)
    assert np.mean(scored(Moderated(), x, y)["log_p"] < np.log(0.01)) > 0.08
    assert_calibrated(scored(Moderated(guarded=True), x, y)["log_p_trend"])
    assert np.mean(scored(Moderated(guarded=True), x, y)["log_p"] < np.log(0.01)) < 0.02
