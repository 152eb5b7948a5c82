from dataclasses import dataclass

import numpy as np
import pytest

from whichway_builtins.direction.noise_shape.location_scale import LocationScale
from whichway_builtins.inference.analytic import Analytic
from whichway_builtins.inference.bootstrap import Bootstrap
from whichway_builtins.inference.resamples import draw_samples
from whichway_builtins.lingam.t_entropy import TEntropy
from whichway_builtins.lingam.t_kernel import TKernel
from whichway_builtins.lingam.t_skew import TSkew
from whichway_core import Block, Covariates, InputError, Phenotype, Problem, Trait, statistic

pytestmark = pytest.mark.filterwarnings("error")


@statistic(Trait.ASYMMETRY)
def mean_gap(x, y):
    return x.mean() - y.mean()


@dataclass
class OwnBind:
    """Hides that a statistic is a PairStatistic, so that each resample is bound afresh."""

    inner: object
    name = "own_bind"
    traits = Trait.DIRECTION

    def bind(self, y, covariates):
        return self.inner.bind(y, covariates)

    def allowance(self, *arguments):
        return self.inner.allowance(*arguments)


def run(statistic, x, y, covariates=None, strata=None, seed=0, groups=None, **options):
    design = Covariates(np.empty((len(y), 0)) if covariates is None else covariates, groups=groups)
    problem = Problem(Phenotype(y), design, strata, seed)
    return Bootstrap(**options).bind(statistic, problem)(Block.of(np.atleast_2d(x)))


@pytest.fixture
def study():
    """Sites that y causes, some with gaps, and two-level covariates that act on both."""
    rng = np.random.default_rng(0)
    covariates = 1.0 * (rng.random((200, 2)) < 0.5)
    y = rng.exponential(size=200) + covariates @ [2, -1]
    x = 0.7 * y + rng.exponential(size=(4, 200)) + covariates @ [-3, 1]
    x[1, :30] = x[3, ::7] = np.nan
    return x, y, covariates


@pytest.mark.parametrize("inner", [TSkew(), TEntropy()])
def test_weights_equal_refitting_each_resample(study, inner):
    fast, slow = (run(one, *study, resamples=40) for one in (inner, OwnBind(inner)))
    for name in ("estimate", "low", "high", "share_x_to_y", "share_y_to_x"):
        np.testing.assert_allclose(fast[name], slow[name], atol=1e-7)


def test_finds_the_direction_and_ignores_other_sites(study):
    x, *rest = study
    together = run(TKernel(), x, *rest, resamples=40)
    assert (together["high"] < 0).all()
    assert (together["share_y_to_x"] > 0.95).all()
    for row in range(len(x)):
        for name, column in run(TKernel(), x[row], *rest, resamples=40).items():
            assert column[0] == together[name][row]


def test_gaps_are_as_if_dropped_and_swapping_mirrors(study):
    x, y, _ = study
    gappy, swapped = run(TSkew(), x[1], y), run(TSkew(), y[30:], x[1, 30:])
    assert (gappy["low"], gappy["high"]) == (-swapped["high"], -swapped["low"])
    assert gappy["share_x_to_y"] == swapped["share_y_to_x"]
    assert gappy["low"] != run(TSkew(), x[1], y, seed=1)["low"]


@pytest.mark.parametrize("size", [2, 100])
def test_strata_give_the_stratified_standard_error(size):
    rng = np.random.default_rng(0)
    strata = rng.permutation(np.arange(400) // size)
    x = 10 * strata + rng.normal(size=400)
    found = run(mean_gap, x, np.zeros(400), strata=strata, resamples=2000, level=0.9)
    se = np.sqrt(np.mean([x[strata == s].var(ddof=1) for s in range(400 // size)]) / 400)
    assert found["high"] - found["low"] == pytest.approx(2 * 1.645 * se, rel=0.08)
    assert {"share_positive", "share_negative"} <= set(found)
    assert "share_x_to_y" not in found


def test_draws_stay_in_their_stratum_and_lone_samples_are_pooled():
    strata = np.array([0, 1, 0, 1, 0, 1, 2, 3, 4])
    problem = Problem(Phenotype(np.zeros(9)), Covariates.none(9), strata)
    draws = np.vstack(list(draw_samples(np.arange(1, 9), problem, 100)))
    expected = [{1, 3, 5}, {2, 4}] * 2 + [{1, 3, 5}] + [{6, 7, 8}] * 3
    assert [set(column) for column in draws.T] == expected


def test_interval_covers_the_theorem():
    rng = np.random.default_rng(0)
    covered = []
    for x, noise in rng.exponential(size=(100, 2, 300)):
        found = run(TSkew(), x, 0.6 * x + 0.8 * noise, resamples=200)
        covered.append(found["low"][0] < 2 * (0.6**2 - 0.6**3) < found["high"][0])
    assert 0.88 <= np.mean(covered) < 1


def test_says_why_there_is_no_interval():
    y = np.random.default_rng(0).normal(size=50)
    found = run(TEntropy(), np.array([np.ones(50), np.eye(50)[0]]), y)
    assert np.isnan(found["low"]).all()
    assert "constant" in found["note"][0]
    assert "too many resamples" in found["note"][1]


@pytest.mark.parametrize("options", [{"level": 95}, {"resamples": 0}])
def test_bad_options(options):
    with pytest.raises(InputError, match="'bootstrap' needs"):
        Bootstrap(**options)


def test_a_long_tail_is_covered_although_most_samples_understate_it():
    rng, covered = np.random.default_rng(0), []
    for x, noise in rng.lognormal(0, np.log(2) ** 0.5, (100, 2, 300)):
        found = run(TSkew(), x, 0.6 * x + 0.8 * noise, resamples=100)
        covered.append(found["low"][0] < 4 * (0.6**2 - 0.6**3) < found["high"][0])
    assert 0.9 <= np.mean(covered) < 1


@dataclass
class Halved(OwnBind):
    misled_by_repeats = True
    allowance = None

    def bind(self, y, covariates):
        assert len(np.unique(y.values)) == len(np.unique(covariates.groups))
        assert np.bincount(covariates.groups).min() >= 2
        return super().bind(y, covariates)


@pytest.mark.parametrize("one", [mean_gap, Halved(mean_gap)])
def test_whole_groups_of_any_size_are_drawn(one):
    rng = np.random.default_rng(0)
    sizes, (x, y) = rng.integers(2, 7, 100), rng.normal(size=(2, 100))
    groups = rng.permutation(np.repeat(np.arange(100), sizes))
    found = run(one, x[groups], y[groups], groups=groups, resamples=400)
    totals = sizes * (x - y - np.average(x - y, weights=sizes))
    se = np.sqrt(np.sum(totals**2)) / len(groups)
    assert found["high"] - found["low"] == pytest.approx(2 * 1.98 * se, rel=0.15)


def test_a_few_groups_give_no_interval():
    x, y = np.random.default_rng(0).normal(size=(2, 70))
    found = run(mean_gap, x, y, groups=np.arange(70) % 7)
    assert np.isnan(found["low"][0]) and "fewer than 8 independent groups" in found["note"][0]


def test_the_formula_allows_for_many_covariates_and_is_withheld_under_groups():
    rng, covered = np.random.default_rng(0), []
    for x, noise in rng.exponential(size=(100, 2, 300)):
        problem = Problem(Phenotype(0.6 * x + 0.8 * noise), Covariates(rng.normal(size=(300, 12))))
        found = Analytic().bind(TSkew(), problem)(Block.of(x[None]))
        covered.append(found["low"][0] < 2 * (0.6**2 - 0.6**3) < found["high"][0])
    assert np.mean(covered) >= 0.9
    grouped = Problem(problem.y, Covariates(np.empty((300, 0)), groups=np.arange(300) // 2))
    found = Analytic().bind(TSkew(), grouped)(Block.of(x[None]))
    assert np.isnan(found["low"][0]) and "ignores groups" in found["note"][0]


def test_location_scale_covers_its_limit_where_it_is_most_biased():
    # For two uniform variables the backward location-scale model is exact too, so the limit is 0.
    rng = np.random.default_rng(0)
    y = rng.uniform(size=500)
    found = run(LocationScale(), 0.5 * y + rng.uniform(size=(30, 500)), y, resamples=24)
    assert (found["estimate"] < -0.03).all()
    assert np.mean(found["high"] > -0.01) >= 0.9
