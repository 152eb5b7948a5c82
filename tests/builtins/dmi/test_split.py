from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from whichway_builtins.dmi.statistics import Dmi, DmiDelta, MutualInformation
from whichway_builtins.inference.split import Split
from whichway_core import (
    Block,
    Covariates,
    InputError,
    PairStatistic,
    Phenotype,
    PluginError,
    Problem,
    Scores,
    Trait,
)

pytestmark = pytest.mark.filterwarnings("error")


def infer(x, y, statistic, level=0.95, groups=None):
    problem = Problem(Phenotype(y), Covariates(np.empty((len(y), 0)), groups=groups))
    return Split(level).bind(statistic, problem)(Block.of(np.atleast_2d(x)))


def skewed_pair(mi, n=500, seed=0):
    a, noise = np.random.default_rng(seed).normal(size=(2, n))
    return np.exp(0.6 * a), np.sqrt(1 - np.exp(-2 * mi)) * a + np.exp(-mi) * noise


@pytest.mark.parametrize("mi", [0.05, 0.3])
def test_intervals_cover_and_are_informative(mi):
    law = stats.lognorm(0.6)
    lean = np.tanh((law.entropy() - np.log(law.std()) - stats.norm.entropy()) / 2)
    truths = {MutualInformation(): mi, Dmi(): mi * (1 + lean) / 2, DmiDelta(): mi * lean}
    for statistic, truth in truths.items():
        found = [infer(*skewed_pair(mi, seed=seed), statistic) for seed in range(60)]
        low, high = (np.concatenate([one[end] for one in found]) for end in ("low", "high"))
        assert np.mean((low <= truth) & (truth <= high)) >= 0.9
        ideal = 2 * 1.96 * np.std([one["estimate"] for one in found])
        assert np.nanmedian(high - low) < 2.2 * ideal


def test_swapping_mirrors_the_interval():
    x, y = (values.round(1) for values in skewed_pair(0.3))
    found, swapped = infer(x, y, DmiDelta()), infer(y, x, DmiDelta())
    assert found["low"] == pytest.approx(-swapped["high"])
    assert found["high"] < 0


def test_a_withheld_interval_has_its_reason():
    x, y = skewed_pair(0.3)
    noise = np.random.default_rng(1).normal(size=500)
    cases = {
        "too weak": noise,
        "thinner curve": y**2 + 0.02 * noise,
        "fewer than 200": np.where(np.arange(500) < 150, x, np.nan),
        "distinct values": np.sign(y),
        "excess zeros": np.maximum(y + noise, 0),
    }
    found = infer(np.stack([*cases.values(), x]), y, Dmi())
    assert np.isnan([found[name][:-1] for name in ("se", "low", "high")]).all()
    assert all(reason in note for reason, note in zip(cases, found["note"], strict=False))
    assert found["note"][-1] == "" and 0 < found["low"][-1] < found["estimate"][-1]


@dataclass(frozen=True)
class MeanProduct(PairStatistic):
    name = "mean_product"
    traits = Trait.DEPENDENCE | Trait.CROSS_FITTED

    def score(self, x, y):
        return Scores((x * y).mean(axis=1))


class Fitted(MeanProduct):
    def cross_fit(self, x, y, half):
        return {"terms": x * y}


@pytest.mark.parametrize("level", [0.8, 0.99])
def test_a_plain_mean_gets_the_textbook_error(level):
    x, y = np.random.default_rng(0).uniform(size=(2, 20_000))
    found = infer(x, y, Fitted(), level)
    assert found["se"] == pytest.approx(stats.sem(x * y))
    expected = stats.norm.interval(level, np.mean(x * y), stats.sem(x * y))
    assert np.r_[found["low"], found["high"]] == pytest.approx(expected, abs=5e-5)


def test_mistakes_are_named():
    with pytest.raises(PluginError, match="cross_fit"):
        infer(*skewed_pair(0.1), MeanProduct())
    with pytest.raises(InputError, match="level"):
        Split(level=95)


def test_groups_stay_whole_in_the_halves_and_in_the_error():
    x, y = np.random.default_rng(0).uniform(size=(2, 300))
    groups = np.random.default_rng(1).permutation(np.arange(900) // 3)

    class Watched(MeanProduct):
        def cross_fit(self, x, y, half):
            assert set(np.bincount(groups, half)) == {0, 3}
            return {"terms": x * y}

    found = infer(x[groups], y[groups], Watched(), groups=groups)
    assert found["se"] == pytest.approx(stats.sem(x * y))
    few = infer(x[groups], y[groups], Fitted(), groups=groups % 7)
    assert np.isnan(few["low"][0]) and "fewer than 8 independent groups" in few["note"][0]


def test_replicates_do_not_pass_for_information():
    x, y = skewed_pair(0.2, n=300)
    groups = np.tile(np.arange(300), 3)
    jitter = 0.01 * np.random.default_rng(0).normal(size=900) * (np.arange(900) >= 300)
    found, once = infer(x[groups] + jitter, y[groups], Dmi(), groups=groups), infer(x, y, Dmi())
    for name in ("estimate", "low", "high"):
        assert found[name] == pytest.approx(once[name])
