import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import mutual_info_regression

from whichway_builtins.dmi.statistics import Dmi, DmiDelta, MutualInformation
from whichway_core import Block, Covariates, InputError, Phenotype
from whichway_numerics.ranks import normal_scores

pytestmark = pytest.mark.filterwarnings("error")
N = 500
DMI = Dmi()


def scores(x, y, statistic=DMI, covariates=None):
    design = Covariates.none(len(y)) if covariates is None else Covariates(covariates)
    return statistic.bind(Phenotype(y), design)(Block.of(np.atleast_2d(x))).columns()


def gaussian(rho, shape=N, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, *np.atleast_1d(shape)))
    return x, rho * x + np.sqrt(1 - rho**2) * noise


def design(seed=9):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.integers(2, size=N), rng.integers(20, 30, size=N)]).astype(float)


@pytest.mark.parametrize("rho", [0, 0.3, 0.6, 0.9])
def test_gaussian_mi_is_as_accurate_as_ksg(rho):
    x, y = gaussian(rho, (30, N))
    ksg = [
        mutual_info_regression(a[:, None], b, random_state=0)[0] for a, b in zip(x, y, strict=True)
    ]
    errors = np.array([MutualInformation().score(x, y).estimate, ksg]) + np.log(1 - rho**2) / 2
    ours, theirs = np.sqrt((errors**2).mean(axis=1))
    assert ours < 1.1 * theirs


@pytest.mark.parametrize("curve", [np.square, lambda x: 2 * np.sin(3 * x)])
def test_curved_mi_matches_integration(curve):
    x, noise = gaussian(0, (20, 1000))
    centres = curve(normal_scores(2000))
    grid, step = np.linspace(-8, 20, 600, retstep=True)
    density = stats.norm.pdf(grid[:, None] - centres).mean(axis=1)
    truth = -np.sum(density * np.log(density)) * step - stats.norm.entropy()
    found = MutualInformation().score(x, curve(x) + noise).estimate.mean()
    assert found == pytest.approx(truth, abs=0.035)


@pytest.mark.parametrize("law", [stats.norm(), stats.uniform(), stats.expon(), stats.t(5)])
@pytest.mark.parametrize("step", [0, 0.05])
def test_entropies_match_their_formulas(law, step):
    x = law.rvs((40, N), random_state=0)
    if step:
        x = (np.floor(x / step) + 0.5) * step
    found = scores(x, gaussian(0)[1], Dmi(scale="raw"))["h_x"].mean()
    assert found == pytest.approx(law.entropy(), abs=0.025)


def test_scales_divide_by_the_deviation_or_the_range():
    x, y = gaussian(0.5)
    raw, standard, ranged = (scores(7 * x, y, Dmi(s))["h_x"] for s in ("raw", "standard", "range"))
    assert standard == pytest.approx(raw - np.log(7 * x.std()))
    assert ranged == pytest.approx(raw - np.log(7 * np.ptp(x)))
    with pytest.raises(InputError, match="Did you mean 'range'"):
        Dmi(scale="ranges")


@pytest.mark.parametrize("covariates", [None, design()])
def test_details_follow_the_definitions_and_are_shared(covariates):
    x, y = gaussian(0.7)
    mi, dmi, delta = (
        scores(np.exp(x), y, one, covariates) for one in (MutualInformation(), Dmi(), DmiDelta())
    )
    for name in mi.keys() - {"estimate"}:
        assert mi[name] == dmi[name] == delta[name]
    given_y, given_x = np.exp(mi["h_xy"] - mi["h_y"]), np.exp(mi["h_xy"] - mi["h_x"])
    assert np.exp(mi["h_x_given_y"]) == pytest.approx(given_y)
    assert np.exp(mi["h_y_given_x"]) == pytest.approx(given_x)
    assert mi["estimate"] == pytest.approx(mi["h_x"] + mi["h_y"] - mi["h_xy"])
    assert mi["er_xy"] == pytest.approx(given_y / (given_x + given_y))
    assert dmi["estimate"] == pytest.approx(mi["mi"] * mi["er_xy"])
    assert mi["dmi_yx"] == pytest.approx(mi["mi"] * mi["er_yx"])
    assert delta["estimate"] == pytest.approx(mi["dmi_xy"] - mi["dmi_yx"])


def test_delta_is_positive_when_x_leaves_less_doubt_about_y():
    x, noise = gaussian(0)
    found = scores(x, x**2 + 0.3 * noise, DmiDelta())
    assert found["h_y_given_x"] < found["h_x_given_y"]
    assert found["estimate"] > 0.05


@pytest.mark.parametrize("covariates", [None, design()])
@pytest.mark.parametrize("decimals", [(12, 12), (12, 1), (1, 1)])
def test_swap_order_and_units(decimals, covariates):
    a, b = gaussian(0.6)
    x, y = np.exp(a / 2).round(decimals[0]), b.round(decimals[1])
    delta = scores(x, y, DmiDelta(), covariates)["estimate"]
    assert scores(y, x, DmiDelta(), covariates)["estimate"] == -delta
    assert scores(x / 300 + 2, y * 7.5, DmiDelta(), covariates)["estimate"] == pytest.approx(delta)
    order = np.argsort(y, kind="stable")
    moved = None if covariates is None else covariates[order]
    assert scores(x[order], y[order], DmiDelta(), moved)["estimate"] == pytest.approx(delta)


@pytest.mark.parametrize("tie", [lambda v: np.round(3 * v), lambda v: np.maximum(v, 0.5)])
def test_ties_in_a_sorted_table_are_not_dependence(tie):
    x, y = gaussian(0, (40, N))
    assert scores(tie(x), np.sort(tie(y[0])))["mi"].mean() < 0.006


def test_rounding_is_not_hidden_by_a_covariate_or_a_stray_value():
    x, y = gaussian(0.5)
    rounded, sex = np.round(4 * y), design()[:, :1]
    assert scores(x, rounded, covariates=sex)["h_y"] == pytest.approx(1.419, abs=0.04)
    rounded[0] = 0.01  # As when a gap is filled with the mean.
    assert scores(x, rounded)["h_y"] == pytest.approx(1.419, abs=0.04)


def test_a_shared_covariate_is_not_dependence():
    x, y = gaussian(0)
    sex, age = design().T
    x, y = (age + (1 + 3 * sex) * v for v in (x, y))
    assert scores(x, y)["mi"] > 0.15
    assert scores(x, y, covariates=design())["mi"] < 0.02


def test_an_outlier_leaves_mi_alone():
    x, y = gaussian(0.6)
    wild = np.where(x == x.max(), 1e9, x)
    found = scores(np.stack([x, wild]), y)
    assert found["mi"][0] == found["mi"][1]
    assert np.isfinite(found["delta"]).all()


@pytest.mark.parametrize("covariates", [None, design()])
def test_degenerate_rows_get_a_note(covariates):
    x, y = gaussian(0.6)
    few = np.where(np.arange(N) < 8, x, np.nan)
    rows = [x, np.maximum(x, 0), 0 * x, np.sign(x), np.r_[np.inf, x[1:]], few]
    found = scores(np.stack(rows), y, covariates=covariates)
    assert np.isfinite(found["estimate"]).tolist() == [True] + 5 * [False]
    assert (found["note"] != "").tolist() == [False] + 5 * [True]
    assert 0.1 < found["mi"][1] < found["mi"][0]  # Excess zeros leave MI defined.


def test_a_row_that_the_covariates_explain_gets_a_note():
    found = scores(design() @ [0.3, 0.1], gaussian(0)[1], covariates=design())
    assert np.isnan(found["estimate"]) and "covariates" in found["note"][0]


def test_a_noiseless_curve_is_large_and_finite():
    x = gaussian(0)[0]
    assert all(4 < mi < 8 for mi in scores(np.stack([x**3, -np.exp(x)]), x)["mi"])


@pytest.mark.parametrize("covariates", [None, design()])
def test_a_row_ignores_its_block(covariates):
    x, y = gaussian(0.4, (70, N))
    x[::3], x[1, :40], x[2, 40:80], y = x[::3].round(1), np.nan, np.nan, y[0].round(1)
    together = scores(x, y, covariates=covariates)["h_xy"]
    for row in (0, 1, 2, 68, 69):
        assert scores(x[row], y, covariates=covariates)["h_xy"] == together[row]


def test_the_tested_statistic_is_continuous_and_sees_a_curve():
    tested = pickle.loads(pickle.dumps(Dmi(scale="raw"))).tested_by
    assert hash(tested) == hash(MutualInformation().tested_by)
    y, rng = normal_scores(N), np.random.default_rng(0)
    null = scores(rng.permuted(np.tile(y, (500, 1)), axis=1), y, tested)["estimate"]
    assert len(np.unique(null)) == len(null)
    assert scores(0.4 * y**2 + rng.normal(size=N), y, tested)["estimate"] > 2 * null.max()
