import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.stats import norm, sem, ttest_1samp

from whichway_builtins.association.linear import Linear
from whichway_builtins.association.robust import Robust
from whichway_builtins.association.trajectory import Trajectory
from whichway_core import Kind


def test_with_many_samples_it_is_the_hc2_test_and_linear_gives_the_effect(rng, scored):
    parents = 1.0 * (rng.random((4000, 2)) < 0.5)
    y = parents.prod(axis=1)
    x = rng.normal(size=(4, 4000)) * (1 + 3 * y) + 0.3 * y
    x[2:, :300] = np.nan
    columns = sm.add_constant(np.column_stack([y, parents]))
    fits = [sm.OLS(row, columns, missing="drop").fit(cov_type="HC2") for row in x]
    log_p = scored(Robust(), x, y, parents, Kind.INTERACTION)["log_p"]
    assert_allclose(norm.isf(np.exp(log_p) / 2), [abs(f.tvalues[1]) for f in fits], rtol=5e-3)
    effect = scored(Linear(), x, y, parents, Kind.INTERACTION)["effect"]
    assert_allclose(effect, [f.params[1] for f in fits])


@pytest.mark.parametrize("size", [1, 2, 40])
def test_it_holds_its_size_at_x_like_sites_with_curves_groups_and_gaps(
    rng, scored, with_gaps, assert_calibrated, size
):
    n, sites = 320, 4000
    groups = rng.permutation(n) // size
    sex = 1.0 * (rng.random(n)[groups if size == 2 else slice(None)] < 0.3)
    bmi = rng.normal(size=n)[groups if size == 2 else slice(None)] + sex
    noise = rng.gamma(3, size=(sites, n)) + rng.normal(size=(sites, n))[:, groups]
    x = with_gaps(10 * sex + bmi**2 + noise * (1 + 2 * sex), 0.1)
    found = scored(Robust(), x, bmi * sex, np.column_stack([bmi, sex]), groups=groups)
    assert_calibrated(found["log_p"])


@pytest.mark.parametrize("tested", ["arm:years", "arm:last visit", "years"])
def test_it_holds_its_size_where_people_have_their_own_slopes(
    rng, scored, assert_calibrated, tested
):
    people, years = np.divmod(np.arange(200), 5)
    arm, visits = 1.0 * (people % 2), 1.0 * (years[:, None] == np.arange(1, 5))
    levels, slopes = rng.normal(size=(2, 2000, 40))[:, :, people]
    x = rng.normal(size=(2000, 200)) + levels + slopes * years
    y, others = {
        "arm:years": (arm * years, np.c_[arm, years]),
        "arm:last visit": (arm * visits[:, 3], np.c_[arm, visits, arm[:, None] * visits[:, :3]]),
        "years": (years, arm[:, None]),
    }[tested]
    found = scored(Trajectory() if tested == "years" else Robust(), x, y, others, groups=people)
    assert_calibrated(found.get("log_p_trend", found["log_p"]))
    assert np.mean(found["log_p"] < np.log(0.05)) < 0.065


def test_a_few_plates_do_not_limit_an_interaction_within_them(rng, scored):
    sex, bmi = 1.0 * (rng.random(400) < 0.5), rng.normal(size=400)
    x = rng.normal(size=(3, 400)) + sex * bmi
    found = scored(Robust(), x, sex * bmi, np.c_[sex, bmi], groups=np.arange(400) // 100)
    assert found["log_p"].max() < np.log(1e-6)


def test_a_cell_of_one_sample_cannot_be_tested(rng, scored):
    a, b = 1.0 * (np.arange(40) < 20), 1.0 * (np.arange(40) % 21 // 19 + (np.arange(40) > 30) > 0)
    found = scored(Robust(), rng.normal(size=(3, 40)), a * b, np.column_stack([a, b]))
    assert (a * b).sum() == 1
    assert set(found["note"]) == {"too few samples"}


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_peoples_levels_do_not_hide_an_interaction_within_them(rng, scored, with_gaps, gaps):
    people, dose = np.arange(240) // 2, rng.normal(size=240)
    arm = 1.0 * (people % 2)
    x = rng.normal(size=(20, 240)) + 5 * rng.normal(size=(20, 120))[:, people] + 1.6 * arm * dose
    found = scored(Robust(), with_gaps(x, gaps), arm * dose, np.c_[arm, dose], groups=people)
    assert np.median(found["log_p"]) < np.log(1e-5)


def test_the_mean_of_a_few_peoples_slopes_has_students_test(rng, scored):
    people, years = np.divmod(np.arange(48), 6)
    x = rng.normal(size=(5, 48)) + (4 + rng.normal(size=(5, 8))[:, people]) * years
    slopes = np.polyfit(np.arange(6), x.reshape(40, 6).T, 1)[0].reshape(5, 8)
    found = scored(Trajectory(bend=False), x, years, groups=people)
    assert_allclose(np.exp(found["log_p"]), ttest_1samp(slopes, 0, 1).pvalue, 0.01)
    assert_allclose(found["se_trend"], sem(slopes, 1))
