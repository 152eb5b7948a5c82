import threading
from dataclasses import dataclass

import numpy as np
import pytest

import whichway as ww
from whichway import Trait
from whichway_builtins import whichway_statistics
from whichway_builtins.lingam.t_skew import TSkew


def abs_r(x, y):
    return abs(np.corrcoef(x, y)[0, 1])


def skew(x, y):
    return TSkew().score_resamples(x[None], y[None]).estimate[0]


@dataclass
class Batched(ww.PairStatistic):
    function: object
    traits: Trait = Trait.DEPENDENCE
    name: str = "batched"

    def score(self, x, y):
        return self.function(x, y)


def rows_abs_r(x, y):
    return np.array(list(map(abs_r, *np.broadcast_arrays(x, y))))


def centres_in_place(x, y):
    y -= y.mean()
    return ww.Scores(rows_abs_r(x, y))


def plain(function, traits=Trait.DEPENDENCE):
    return ww.statistic(traits)(function)


def with_details(**details):
    return lambda x, y: ww.Scores(
        rows_abs_r(x, y), {name: np.full(len(x), value) for name, value in details.items()}
    )


LOCK = threading.Lock()
ANALYTIC = Trait.DEPENDENCE | Trait.ANALYTIC
FAULTS = [
    ("traits_agree", plain(abs_r, Trait.DEPENDENCE | Trait.DIRECTION)),
    ("finite_results", plain(lambda x, y: np.nan)),
    ("finite_results", plain(lambda x, y: 1 / 0)),
    ("finite_results", Batched(lambda x, y: ww.Scores(rows_abs_r(x, y), {"n": np.ones(2)}))),
    ("two_levels", plain(lambda x, y: abs_r(x, y) if len(set(y)) > 2 else np.nan)),
    ("same_in_any_batch", Batched(lambda x, y: ww.Scores(rows_abs_r(x, y) / x.std()))),
    ("same_in_any_batch", plain(lambda x, y: abs_r(x, y) + np.random.default_rng().random())),
    ("leaves_input_alone", Batched(centres_in_place)),
    ("pickles", plain(lambda x, y, lock=LOCK: abs_r(x, y))),
    ("larger_when_dependent", plain(lambda x, y: np.corrcoef(x, y)[0, 1])),
    ("larger_when_dependent", plain(lambda x, y: 1.0)),
    ("antisymmetric", plain(abs_r, Trait.ASYMMETRY)),
    ("positive_means_x_to_y", plain(lambda x, y: skew(y, x), Trait.DIRECTION)),
    ("sees_only_ranks", plain(abs_r, Trait.DEPENDENCE | Trait.RANK_BASED)),
    ("ignores_level_order", plain(abs_r, Trait.DEPENDENCE | Trait.CATEGORICAL)),
    (
        "one_null_for_all_sites",
        plain(lambda x, y: 1 / len(x), Trait.DEPENDENCE | Trait.RANK_BASED | Trait.SELF_ADJUSTING),
    ),
    ("allows_for_groups", plain(abs_r, Trait.DEPENDENCE | Trait.GROUPED)),
    ("cross_fits", plain(abs_r, Trait.DEPENDENCE | Trait.CROSS_FITTED)),
    ("formula_is_calibrated", plain(abs_r, ANALYTIC)),
    ("formula_is_calibrated", Batched(with_details(se=1e-3), ANALYTIC)),
    ("formula_is_calibrated", Batched(with_details(log_p=-5.0), ANALYTIC)),
]


@pytest.mark.parametrize("name", [statistic.name for statistic in whichway_statistics()])
def test_built_ins_pass(name):
    assert "same_in_any_batch" in ww.check_statistic(name)


@pytest.mark.parametrize(("check", "statistic"), FAULTS)
def test_each_fault_is_named(check, statistic):
    with pytest.raises(ww.PluginError, match=f"- {check}: "):
        ww.check_statistic(statistic)


def test_traits_select_the_checks():
    dependence = set(ww.check_statistic(plain(abs_r)))
    direction = set(ww.check_statistic(plain(skew, Trait.DIRECTION)))
    assert dependence - direction == {"larger_when_dependent"}
    assert direction - dependence == {"antisymmetric", "positive_means_x_to_y"}


def test_one_error_lists_every_failure():
    signed = plain(lambda x, y: np.corrcoef(x, y)[0, 1], Trait.DEPENDENCE | Trait.RANK_BASED)
    with pytest.raises(ww.PluginError, match=r"(?s)failed 2 of .*when_dependent.*only_ranks"):
        ww.check_statistic(signed)


def test_a_name_from_a_plugin_file(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        "import numpy as np\nimport whichway as ww\n"
        "@ww.statistic(ww.Trait.DEPENDENCE)\n"
        "def r2(x, y):\n    return np.corrcoef(x, y)[0, 1] ** 2\n"
    )
    assert "pickles" in ww.check_statistic("r2", plugins=[path])
