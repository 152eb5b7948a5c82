import gc
import os
import threading
import weakref
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom, chisquare, gamma, hypergeom, kstest

import whichway as ww
from whichway.methylation import pilot
from whichway_builtins.inference.permutation import Permutation, ranked
from whichway_builtins.inference.permutation.freedman_lane import FreedmanLane
from whichway_builtins.inference.permutation.shared_null import Sampler, _walk, draw_nulls
from whichway_builtins.inference.permutation.shuffles import Shuffles


@ww.statistic(ww.Trait.DEPENDENCE)
def abs_cov(x, y):
    return abs((x - x.mean()) @ y)


@ww.statistic(ww.Trait.DEPENDENCE)
def squares(x, y):
    x, y = (x - x.mean()) ** 2, (y - y.mean()) ** 2
    return abs((x - x.mean()) @ y) / x.std() / y.std()


class Ranks(ww.PairStatistic):
    name = "ranks"
    traits = ww.Trait.DEPENDENCE | ww.Trait.RANK_BASED

    def score(self, x, y):
        x, y = (np.argsort(np.argsort(v)) - (v.shape[1] - 1) / 2 for v in (x, y))
        return ww.Scores(np.abs((x * y).sum(axis=1)))


def test_a_null_is_drawn_again_only_for_another_design(rng, monkeypatch):
    drawn = []
    monkeypatch.setattr(ranked, "draw_nulls", lambda *given: drawn.append(1) or draw_nulls(*given))
    x, y, z, other = rng.normal(size=(4, 90))

    def p(y, covariate, seed=0):
        inference = {"name": "permutation", "draws": 1_000}
        return ww.infer(x, y, "spectral", inference, covariates=covariate, seed=seed).p

    assert p(y, z) == p(y.copy(), z.copy()) and len(drawn) == 1
    p(y, other), p(other, z), p(y, z, seed=1)
    assert len(drawn) == 4


def ranked_p(statistic, x, y):
    problem = ww.Problem(y, ww.Covariates.none(x.shape[1]))
    return Permutation(draws=1_000).bind(statistic, problem)(ww.Block.of(x))["log_p"]


def test_a_statistic_that_has_changed_gets_a_null_of_its_own(rng):
    settings = {"factor": 1}

    @dataclass(frozen=True)
    class Scaled(Ranks):
        def score(self, x, y):
            return ww.Scores(settings["factor"] * super().score(x, y).estimate)

    x, y = rng.normal(size=(5, 30)), ww.Phenotype(rng.normal(size=30))
    before = ranked_p(Scaled(), x, y)
    settings["factor"] = 4
    assert_array_equal(ranked_p(Scaled(), x, y), before)


def test_a_remembered_null_keeps_nothing_of_its_first_caller(rng):
    @dataclass(frozen=True)
    class Difference(ww.PairStatistic):
        name, traits = "difference", Ranks.traits | ww.Trait.CATEGORICAL

        def score(self, x, y):
            return ww.Scores(np.abs((x * (y - y.mean())).sum(axis=1)))

    cases = 1.0 * (np.arange(40) < 20)
    x, first = rng.normal(size=(1, 40)) + 1.5 * cases, ww.Phenotype(cases.copy(), ww.Kind.TWO_LEVEL)
    ranked_p(Difference(), np.arange(40.0)[None] % 2, first)
    first.values[5:], held = 0, weakref.ref(first)
    del first
    y = ww.Phenotype(cases, ww.Kind.TWO_LEVEL)
    fresh = type("Fresh", (Difference,), {})()
    assert_array_equal(ranked_p(Difference(), x, y), ranked_p(fresh, x, y))
    gc.collect()
    assert held() is None


def exponential_sum(block):
    return -np.log1p(-block.values.astype(float)).sum(axis=1)


def test_the_shared_null_follows_a_known_tail():
    null = draw_nulls([exponential_sum], Sampler(100, 20_000, 0, 2))[0]
    wanted = np.array([0.5, 1e-2, 1e-4, 1e-6, 1e-8, 1e-14])
    log_p, flags = null.log_p(gamma(100).isf(wanted))
    assert_allclose(log_p[:-1], np.log(wanted[:-1]), atol=np.log(2))
    assert list(flags) == [""] * 4 + ["extrapolated"] * 2
    assert 1e-14 < np.exp(log_p[-1]) < 1e-10


def test_the_shared_null_counts_ties_against_the_site():
    null = draw_nulls([lambda block: (block.values < 0.5).sum(axis=1)], Sampler(60, 20_000, 0, 1))[
        0
    ]
    counts = np.array([30.0, 38, 44, 50])
    assert_allclose(null.log_p(counts)[0], binom(60, 0.5).logsf(counts - 1), atol=0.4)


def test_plain_draws_give_the_share_that_is_as_large(rng):
    sampler = Sampler(20, 2_000, 1, 1)
    noise = np.concatenate([sampler.noise(batch) for batch in sampler.batches(2_000)])
    drawn = exponential_sum(ww.Block.of(noise))
    sought = np.array([0.0, *rng.uniform(10, 25, 50), *np.sort(drawn)[[0, 1, 1_000]]])
    expected = ((drawn >= sought[:, None]).sum(axis=1) + 1) / 2_001
    assert_allclose(np.exp(draw_nulls([exponential_sum], sampler)[0].log_p(sought)[0]), expected)


def test_a_rejected_move_leaves_no_trace_even_where_it_drew_a_place_twice(rng):
    noise = rng.random((6, 5), np.float32)
    start, accepted = noise.copy(), np.arange(6) < 3
    for state in _walk(noise, 4, rng, lambda *_: accepted):
        assert_array_equal((state != start).any(axis=1), accepted)


def test_how_deep_other_sites_go_changes_no_p_value():
    shallow, deep = (draw_nulls([exponential_sum], Sampler(50, 2_000, 3, t))[0] for t in (1, 3))
    deep.log_p(np.array([500.0]))
    for statistic in np.linspace(40, 100, 13)[:, None]:
        assert_array_equal(shallow.log_p(statistic)[0], deep.log_p(statistic)[0])


@pytest.mark.parametrize("statistic", [Ranks(), abs_cov])
def test_p_matches_exact_enumeration(statistic):
    x, y = np.array([0.0, 2, 1, 4, 6, 3, 5]), np.arange(7.0)
    exact = np.mean([abs_cov(np.array(order), y) >= abs_cov(x, y) for order in permutations(x)])
    assert ww.infer(x, y, statistic, "permutation", stop_after=9_999).p == pytest.approx(
        exact, 0.12
    )


def test_a_perfect_small_sample_sits_on_the_exact_floor():
    assert ww.infer(np.arange(6.0) ** 2, np.arange(6.0), Ranks()).p == pytest.approx(2 / 720, 0.4)


def test_null_sites_stop_early_and_a_floor_is_flagged(rng, dataset):
    y = rng.normal(size=60)
    x = rng.normal(size=(30, 60))
    x[0] += 3 * y
    inference = {"name": "permutation", "permutations": 999}
    ds = dataset(x, y=y)
    sites = ww.scan(ds, "y", statistic=abs_cov, inference=inference, directions=False).table(
        "sites"
    )
    assert (sites["p"][0], sites["p_flag"][0]) == (pytest.approx(1 / 1000), "floor")
    assert sites["permutations"][1:].median() < 100


@pytest.mark.parametrize("statistic", [squares, abs_cov, Ranks()])
def test_a_plugin_holds_its_size_under_a_curve_and_unequal_variance(rng, dataset, statistic):
    age, sex = rng.uniform(-1.7, 1.7, 250), rng.integers(0, 2, 250)
    values = age**2 + (1 + sex) * rng.normal(size=(301, 250))
    ds = dataset(values[1:], y=values[0], age=age, sex=sex)
    inference = {"name": "permutation", "permutations": 99, "stop_after": 6, "draws": 2_000}
    found = ww.scan(
        ds, "y", ["age", "sex"], statistic=statistic, inference=inference, directions=False
    )
    assert 0.01 < (found.sites["p"] <= 0.05).mean() < 0.09


@pytest.mark.parametrize("statistic", ["spectral", squares])
def test_strata_remove_what_they_share(rng, dataset, statistic):
    batch = np.repeat(np.arange(6), 30)
    values = 2 * batch + np.exp(batch / 3) * rng.exponential(size=(301, 180))
    ds = dataset(values[1:], y=values[0], batch=batch)
    inference = {"name": "permutation", "permutations": 99, "stop_after": 6}
    p = ww.scan(ds, "y", strata="batch", statistic=statistic, inference=inference, directions=False)
    assert 0.01 < (p.sites["p"] <= 0.05).mean() < 0.09


class Product(ww.PairStatistic):
    name, traits = "product", ww.Trait.DEPENDENCE

    def score(self, x, y):
        return ww.Scores(np.vecdot(x, y))


def permuted(x, y, groups=None, statistic=None):
    problem = ww.Problem(ww.Phenotype(y), ww.Covariates(np.empty((len(y), 0)), groups=groups))
    return Permutation().bind(statistic or Product(), problem)(ww.Block.of(x))


def test_null_sites_are_uniform_and_cost_few_permutations(rng):
    found = permuted(rng.exponential(size=(1_500, 40)), rng.normal(size=40))
    assert kstest(np.exp(found["log_p"]), "uniform").pvalue > 0.01
    assert found["permutations"].mean() < 45


@pytest.mark.parametrize("size", [1, 2])
def test_the_tail_follows_fishers_exact_test(size):
    y, overlaps = 1.0 * (np.arange(80) < 40), np.array([27, 29, 31, 32, 33, 38])
    x = 1.0 * ((np.arange(80) < overlaps[:, None]) | (np.arange(80) >= 40 + overlaps[:, None]))
    groups = np.arange(80 * size) // size
    found = permuted(x[:, groups], y[groups], groups)
    errors = found["log_p"] - hypergeom(80, 40, 40).logsf(overlaps - 1)
    assert np.abs(errors[:-1]).max() < np.log(6)
    assert abs(errors[:-1].mean()) < np.log(2)
    assert found["p_flag"][-1] == "extrapolated"
    assert 0 < errors[-1] < np.log(1e-9) - (found["log_p"] - errors)[-1]


def test_a_meeting_of_outliers_that_the_chains_overlook_is_no_hit(rng):
    class Meeting(Product):
        """Near normal, unless the first three samples hold the three largest values."""

        def score(self, x, y):
            return ww.Scores(np.where(x[:, :3].min(axis=1) > 9, 1e3, np.vecdot(x, y)))

    x = rng.normal(size=(5, 30))
    x[:, :3] = 10, 11, 12
    y = np.append(np.zeros(3), rng.normal(size=27))
    exact = 6 / (30 * 29 * 28)
    log_p = permuted(x, y, statistic=Meeting())["log_p"]
    assert np.median(log_p) > np.log(exact / 5)
    assert log_p.min() > np.log(exact / 100)


def test_a_site_gets_the_same_p_value_in_any_block(rng):
    y, x = rng.normal(size=50), rng.normal(size=(8, 50))
    x[:2] += 0.6 * y
    x[1::3, 4] = np.nan
    problem = ww.Problem(ww.Phenotype(y), ww.Covariates(rng.normal(size=(50, 2))))
    test, block = Permutation().bind(Product(), problem), ww.Block.of(x)
    alone = [test(block.take(slice(row, row + 1)))["log_p"][0] for row in range(8)]
    assert_array_equal(alone, test(block)["log_p"])


@pytest.mark.parametrize("groups", [None, np.arange(50) // 5])
def test_copies_are_scored_as_the_statistic_itself_scores_sites(rng, groups):
    class OwnBind(Product):
        def bind(self, y, covariates):
            return super().bind(y, covariates)

    y, x = rng.normal(size=50), rng.normal(size=(12, 50))
    x[:2] += 0.6 * y
    x[1::3, 4] = x[1::4, 7] = np.nan
    covariates = ww.Covariates(rng.normal(size=(50, 2)), noise=rng.random((50, 1)), groups=groups)
    problem = ww.Problem(ww.Phenotype(y), covariates)
    quick, plain = (Permutation().bind(s, problem)(ww.Block.of(x)) for s in (Product(), OwnBind()))
    assert_allclose(quick["log_p"], plain["log_p"])


@pytest.mark.parametrize(("groups", "orders"), [(None, 720), (np.array([0, 1, 2, 0, 1, 2, 2]), 48)])
def test_shuffles_are_uniform_by_seed_and_by_noise(rng, groups, orders):
    covariates = ww.Covariates(np.empty((7, 0)), groups=groups)
    problem = ww.Problem(ww.Phenotype(np.arange(7.0)), covariates)
    values, draws = np.append(rng.permutation(6), np.nan), 20_000
    shuffles = Shuffles(problem, ~np.isnan(values)[None])
    own, deal = shuffles.by_noise(0, values, rng)
    assert_array_equal(deal(own)[0], values)
    seeds, sites = np.arange(draws, dtype=np.uint64), np.zeros(draws, int)
    by_seed = shuffles.shuffled(np.tile(values, (draws, 1)), sites, seeds)
    for rows in (by_seed, deal(rng.random((draws, own.shape[1])))):
        counts = np.unique(rows[:, :6] @ 6 ** np.arange(6), return_counts=True)[1]
        assert len(counts) == orders
        assert chisquare(counts).pvalue > 0.001


def test_an_outlier_is_shuffled_at_about_its_own_size(rng):
    x = rng.normal(size=(200, 200)) + 12 * np.eye(200)
    problem = ww.Problem(ww.Phenotype(rng.normal(size=200)), ww.Covariates(rng.random((200, 4))))
    residuals = FreedmanLane(Product(), problem).taken_apart(ww.Block.of(x))[0]
    assert 8 < np.median(np.diagonal(residuals)) < 12


def test_a_slow_scan_uses_processes_and_says_what_is_quicker(rng, dataset, monkeypatch, caplog):
    class Portable(ww.PairStatistic):
        name, traits = "portable", ww.Trait.DEPENDENCE

        def score(self, x, y):
            return ww.Scores(np.vecdot(x, y), {"process": np.full(len(x), os.getpid())})

    def sites(statistic):
        return ww.scan(ds, "y", statistic=statistic, directions=False, threads=2).table("sites")

    ds, stuck = dataset(rng.normal(size=(40, 30)), y=rng.normal(size=30)), Portable()
    stuck.lock = threading.Lock()
    monkeypatch.setattr(pilot, "WORTH_A_PROCESS", 1e-9)
    monkeypatch.setattr(pilot, "WORTH_AN_ESTIMATE", 0)
    monkeypatch.setattr(pilot, "SECONDS_A_SLICE", 0.002)
    here, away = sites(stuck), sites(Portable())
    assert set(here["process"]) == {os.getpid()}
    assert os.getpid() not in set(away["process"])
    assert_array_equal(here["p"], away["p"])
    assert "RANK_BASED" in caplog.text
