import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ttest_rel

from whichway_builtins.association.survival import Cox, CoxRanks
from whichway_core import InputError, Kind, Phenotype
from whichway_numerics.ranks import normal_scores


def followed(times, events, entry=None, strata=None):
    return Phenotype(times, Kind.TIME_TO_EVENT, events, entry, strata)


def test_it_gives_the_numbers_of_coxph_with_ties_delayed_entry_gaps_and_groups(scored):
    rng = np.random.default_rng(7)
    c, x = rng.normal(size=(90, 2)), rng.gamma(2, size=(4, 90))
    t = np.ceil(8 * rng.exponential(size=90) * np.exp(2 - c[:, 0] / 2 - (x[0] + x[2]) / 2))
    y = followed(t, rng.random(90) < 0.7, np.floor(0.6 * t * rng.random(90)))
    x[2:][rng.random((2, 90)) < 0.2] = np.nan
    plain, grouped = scored(Cox(), x, y, c), scored(Cox(), x, y, c, groups=np.arange(90) // 3)
    # What R's survival gave for these data: score tests at the null fit, then the full fit.
    assert_allclose(plain["estimate"] ** 2, [10.3015412, 0.8945659, 5.6720739, 0.441845], rtol=1e-6)
    assert_allclose(grouped["estimate"] ** 2, [8.551361, 3.455417, 6.198271, 0.657666], rtol=2e-5)
    full = [plain["effect"][0], plain["se"][0], grouped["se"][0]]
    assert_allclose(full, [0.320068124, 0.101749295, 0.0731469052], rtol=2e-5)


def test_it_gives_the_numbers_of_coxph_with_strata(scored):
    rng = np.random.default_rng(11)
    sets = np.unique(rng.integers(25, size=120), return_inverse=True)[1]
    c = np.column_stack([rng.normal(size=120), rng.normal(size=25)[sets]])
    x = rng.gamma(2, size=(3, 120)) + rng.normal(size=(3, 25))[:, sets]
    t = np.ceil(8 * rng.exponential(size=120) * np.exp(1 - c[:, 0] / 2 - c[:, 1] - x[0] / 2))
    y = followed(t, rng.random(120) < 0.7, np.floor(0.6 * t * rng.random(120)), sets)
    x[2, rng.random(120) < 0.2] = np.nan
    plain, grouped = scored(Cox(), x, y, c), scored(Cox(), x, y, c, groups=sets // 2)
    assert_allclose(plain["estimate"] ** 2, [2.66027023, 0.521637927, 0.163444678], rtol=1e-4)
    assert_allclose(plain["effect"], [0.255672479, -0.0869929096, -0.0483083116], rtol=1e-4)
    assert_allclose(plain["se"], [0.158628114, 0.120885509, 0.119674509], rtol=1e-4)
    assert_allclose(grouped["se"], [0.214409981, 0.134819518, 0.0912089075], rtol=1e-4)


def test_in_matched_pairs_ranks_give_the_paired_t_test_of_normal_scores(rng, scored):
    x = rng.gamma(2, size=(5, 80)) + 3 * rng.normal(size=(5, 40)).repeat(2, axis=1)
    y = followed(np.ones(80), np.arange(80) % 2 == 0, strata=np.arange(80) // 2)
    scores = normal_scores(80)[x.argsort().argsort()]
    paired = ttest_rel(scores[:, ::2], scores[:, 1::2], axis=1)
    assert_allclose(np.exp(scored(CoxRanks(), x, y)["log_p"]), paired.pvalue, atol=0.01)


@pytest.mark.parametrize("statistic", [Cox(), CoxRanks()])
@pytest.mark.parametrize(
    ("size", "gaps", "plates"), [(2, 0, 0), (4, 0.2, 0), (2, 0, 60), (2, 0, 1)]
)
def test_matched_sets_hold_their_size(
    rng, scored, with_gaps, assert_calibrated, statistic, size, gaps, plates
):
    n, sets, age = 400, np.arange(400) // size, rng.normal(size=400)
    times = rng.exponential(size=n) / np.exp(rng.normal(size=n)[sets] + age / 2)
    y = followed(times, rng.random(n) < 0.7, strata=sets)
    x = rng.gamma(2, size=(1500, n)) + age + 2 * rng.normal(size=(1500, n))[:, sets]
    groups = {0: None, 1: sets, 60: rng.permutation(n) % 60}[plates]
    found = scored(statistic, with_gaps(x, gaps), y, age[:, None], groups=groups)
    assert_calibrated(found["log_p"], level=0.05)


@pytest.mark.parametrize("gaps", [9, 150])
def test_in_a_large_model_gaps_are_as_if_dropped_and_exactly_so_at_a_hit(rng, scored, gaps):
    c, x = rng.normal(size=(300, 8)), rng.gamma(2, size=(40, 300))
    t, events = rng.exponential(size=300) / np.exp(c[:, 0] + x[0] / 2), rng.random(300) < 0.4
    dropped = scored(Cox(), x[:, gaps:], followed(t[gaps:], events[gaps:]), c[gaps:])["log_p"]
    x[:, :gaps] = np.nan
    gappy = scored(Cox(), x, followed(t, events), c)["log_p"]
    assert_allclose(gappy, dropped, atol=0.01)
    assert gappy[0] == pytest.approx(dropped[0], rel=1e-7)


def test_only_the_factors_that_the_events_can_bear_join_the_model(rng, scored):
    y = followed(rng.exponential(size=100), np.arange(100) < 30)
    x, c = rng.normal(size=(5, 100)), rng.normal(size=(100, 10))
    found = scored(Cox(), x, y, c, hidden=9)
    assert_allclose(found["log_p"], scored(Cox(), x, y, c[:, :2])["log_p"])
    assert_allclose(found["log_p_without_factors"], scored(Cox(), x, y, c[:, :1])["log_p"])


@pytest.mark.parametrize("sites", ["skewed", "mostly zero", "x-like", "on plates"])
def test_ranks_hold_their_size_with_few_events_and_censoring_by_a_covariate(
    rng, scored, assert_calibrated, sites
):
    n, plates = 240, np.arange(240) // 30
    sex, age = 1.0 * (np.arange(n) % 2), rng.normal(size=n)
    times = rng.exponential(8, n) / np.exp(1.5 * sex + rng.normal(size=8)[plates] - 1)
    ends, noise = rng.exponential(size=n) * np.exp(age / 2), rng.normal(size=(8000, n))
    x = {
        "skewed": np.exp(noise + age),
        "mostly zero": np.maximum(noise - 1.2, 0),
        "x-like": noise * (1 + 3 * sex),
        "on plates": noise + rng.normal(size=(8000, 8))[:, plates],
    }[sites]
    y, groups = (
        followed(np.minimum(times, ends), times < ends),
        plates if "plates" in sites else None,
    )
    log_p = scored(CoxRanks(), x, y, np.column_stack([sex, age]), groups=groups)["log_p"]
    assert_calibrated(log_p)


def test_ranks_find_a_hazard_and_keep_going_below_the_smallest_float(rng, scored):
    x = rng.normal(size=(2, 4000))
    y = followed(rng.exponential(size=4000) / np.exp(2 * x[0]), rng.random(4000) < 0.8)
    log_p = scored(CoxRanks(), x, y)["log_p"]
    assert -np.inf < log_p[0] < -300
    assert log_p[1] > -7


def test_a_site_that_is_missing_at_the_events_is_left_out(rng, scored):
    x, events = rng.normal(size=(1, 40)), np.arange(40) < 10
    x[0, :9] = np.nan
    found = scored(Cox(), x, followed(rng.exponential(size=40), events))
    assert list(found["note"]) == ["too few events among the observed"]


@pytest.mark.parametrize(
    ("events", "delay", "message"),
    [(0, 1, "at least one event"), (3, 1, "too few"), (20, 0, "must come before")],
)
def test_impossible_follow_up_is_refused(rng, scored, events, delay, message):
    times = 1 + rng.random(30)
    y = followed(times, np.arange(30) < events, times - delay)
    with pytest.raises(InputError, match=message):
        scored(Cox(), rng.normal(size=(1, 30)), y, rng.normal(size=(30, 2)))


def test_a_few_plates_are_strata_unless_they_hold_the_outcome(rng, scored):
    plates, cause = np.arange(240) % 6, rng.normal(size=240)
    x = cause + rng.normal(size=(5, 240)) + rng.normal(size=(5, 6))[:, plates]
    times, events = rng.exponential(np.exp(-cause)), rng.random(240) < 0.7
    found = scored(Cox(), x, followed(times, events), groups=plates)
    stratified = scored(Cox(), x, followed(times, events, strata=plates))
    assert_allclose(found["se"], stratified["se"])
    assert found["log_p"].max() < np.log(1e-5)
    people = np.arange(240) // 6  # Each has one outcome, and six samples.
    x = cause[people] + rng.normal(size=(5, 240))
    found = scored(Cox(), x, followed(times[people], events[people]), groups=people)
    assert found["log_p"].max() < np.log(0.05)
