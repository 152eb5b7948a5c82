"""Each guard, on pairs that would be called without it. y is the cause, where there is one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from whichway_builtins.direction.noise_shape import rule
from whichway_builtins.direction.noise_shape.call import judge
from whichway_builtins.direction.noise_shape.mimics import _End
from whichway_builtins.direction.noise_shape.thresholds import TUNED
from whichway_core import Block, Covariates, Phenotype, Problem

N, ROWS = 500, 40


def judged(xs, y, covariates=None, groups=None, **thresholds):
    design = Covariates(np.empty((len(y), 0)) if covariates is None else covariates, groups=groups)
    return judge(Block.of(xs), Problem(Phenotype(y), design), replace(TUNED, **thresholds))


def noise(rng, y):
    return rng.normal(size=(ROWS, len(y)))


def chosen(rng, log_odds):
    return rng.random((ROWS, len(log_odds))) < expit(log_odds)


SITES = {
    "on or off": lambda rng, y: np.where(chosen(rng, y), 0.8, 0.2) + 0.06 * noise(rng, y),
    "epimutation": lambda rng, y: expit(
        -3 + 0.3 * noise(rng, y) + chosen(rng, 2 * y - 2) * rng.uniform(1, 4, (ROWS, len(y)))
    ),
    "saturating": lambda rng, y: np.tanh(1.5 * (y + 0.7 * noise(rng, y))) + 0.1 * noise(rng, y),
    "gently saturating": lambda rng, y: np.tanh(y + 0.8 * noise(rng, y)) + 0.2 * noise(rng, y),
    "capped exactly": lambda rng, y: (
        np.minimum(y + 0.6 * noise(rng, y), -0.3) + 0.003 * noise(rng, y)
    ),
    "capped": lambda rng, y: np.minimum(y + 0.6 * noise(rng, y), 0.5) + 0.1 * noise(rng, y),
}


@pytest.mark.parametrize("kind", SITES)
@pytest.mark.parametrize(("n", "shape"), [(500, 1e6), (500, 4), (2000, 1e6), (2000, 4)])
def test_a_site_that_follows_the_phenotype_is_not_called_its_cause(rng, kind, n, shape):
    y = (rng.gamma(shape, size=n) - shape) / shape**0.5
    assert "x_to_y" not in judged(SITES[kind](rng, y), y)["call"]


@pytest.mark.parametrize(
    ("kind", "reason"), [("on or off", "two-state variable"), ("epimutation", "two-state variable")]
)
def test_a_state_is_named_as_one(rng, kind, reason):
    y = rng.normal(size=N)
    assert not {"could be saturation", "depends on the scale"} & {
        *(reasons := judged(SITES[kind](rng, y), y)["reason"])
    }
    assert reason in reasons


def test_a_line_with_gaussian_noise_needs_a_cause_that_could_not_have_saturated(rng):
    light, skewed = rng.uniform(-1.7, 1.7, N), rng.exponential(size=N)
    found = judged(light + 0.7 * noise(rng, light), light)
    assert np.mean(found["reason"] == "line with Gaussian noise") > 0.7
    assert np.mean(judged(skewed + noise(rng, skewed), skewed)["call"] == "y_to_x") > 0.7


def test_a_piled_cause_is_called_where_the_noise_or_the_curve_tells(rng):
    y = rng.gamma(3, size=N)
    for xs in (0.5 * y + rng.exponential(size=(ROWS, N)), np.sin(y) + 0.2 * noise(rng, y)):
        assert np.mean(judged(xs, y)["call"] == "y_to_x") > 0.75


def test_replicates_count_once_and_samples_that_only_share_a_slide_all_count(rng):
    y = rng.exponential(size=120)
    xs = 0.4 * y + rng.gamma(4, size=(ROWS, 120)) / 2
    groups = np.tile(np.arange(120), 4)
    copies = xs[:, groups] + 0.05 * rng.normal(size=(ROWS, 480)) * (np.arange(480) >= 120)
    once, grouped = judged(xs, y), judged(copies, y[groups], groups=groups)
    assert (
        list(grouped["reason"]) == list(once["reason"]) != list(judged(copies, y[groups])["reason"])
    )
    np.testing.assert_allclose(grouped["estimate"], once["estimate"])
    np.testing.assert_array_equal(judged(xs, y, groups=np.arange(120) // 6)["score"], once["score"])


@pytest.mark.parametrize(
    ("leading", "trailing", "model", "one_way"),
    [
        ([0.5, 0.5, 0.5], [1e-9, 1e-9, 1e-9], 0, True),
        ([1e-9, 0.1, 0.5], [1e-9, 1e-5, 0.5], 1, True),
        ([0.1, 1e-9, 1e-9], [1e-5, 1e-9, 1e-9], 0, False),  # Too slight a contrast for a line.
        ([1e-9, 0.5, 0.5], [0.5, 1e-9, 1e-9], 0, False),  # A simpler model fits the other way.
        ([1e-4, 1e-4, 1e-4], [1e-99, 1e-99, 1e-99], 2, False),
    ],
)
def test_what_it_takes_to_fit_one_way_only(leading, trailing, model, one_way):
    there, back = np.log([leading, trailing])[:, :, None]
    (chosen,), fits_one_way, _ = rule.choose_model(there, back, np.array([True]), TUNED)
    assert (chosen, fits_one_way[chosen, 0]) == (model, one_way)


def test_the_fits_are_named_where_they_give_no_call(rng):
    y = rng.normal(size=N)
    two_lines = rng.choice([-1, 1], (ROWS, N)) * y + 0.3 * y + 0.1 * noise(rng, y)
    assert set(judged(two_lines, y)["reason"]) == {"no model fits"}
    y = rng.exponential(size=N)
    assert "fits both ways" in judged(0.2 * y + rng.exponential(size=(ROWS, N)), y)["reason"]


def test_a_fit_a_likelihood_and_the_linear_statistic_must_all_agree(rng, monkeypatch):
    y = rng.normal(size=200)
    curves = np.tanh(2 * y) + 0.3 * noise(rng, y)
    freed = judged(curves, y, curve_margin=0)["call"] == "y_to_x"
    assert "weak or mixed evidence" in judged(curves, y)["reason"][freed]

    y = rng.exponential(size=N)
    lines = y + rng.exponential(size=(ROWS, N))
    called = judged(lines, y)["call"] == "y_to_x"
    no_contrast = judged(lines, y, line_contrast=1e9, curve_contrast=1e9)
    monkeypatch.setattr(rule, "_linear_ratio", lambda *fits: 1.0)
    assert called.mean() > 0.8
    assert set(no_contrast["call"]) == {"undetermined"}
    assert np.mean(judged(lines, y)["reason"][called] == "weak or mixed evidence") > 0.8


def test_a_bounded_effect_is_not_taken_for_the_cause(rng):
    y = rng.normal(size=N)
    xs = np.tanh(0.7 * y + 0.5 * rng.laplace(size=(ROWS, N)))
    assert "x_to_y" in judged(xs, y, rescaled_p=1)["call"]
    assert "x_to_y" not in judged(xs, y)["call"]


def test_a_proportion_is_checked_as_a_logit_on_either_side(rng):
    y = rng.exponential(size=N)
    beta = expit(rng.uniform(-3, 1, (ROWS, 1)) + 0.6 * y + rng.exponential(size=(ROWS, N)))
    as_x, as_no_proportion = judged(beta, y)["reason"], judged(beta + 1, y)["reason"]
    stopped = beta[(as_x == "depends on the scale") & (as_no_proportion == "fits one way only")]
    assert judged(y[None], stopped[0])["reason"][0] == "depends on the scale"


def test_a_spread_that_follows_a_covariate_could_still_be_gaussian(rng):
    sex, y = rng.integers(2, size=N).astype(float), rng.normal(size=N)
    xs = (0.6 * y + 0.8 * noise(rng, y)) * (1 + 3 * sex)
    assert (
        np.mean(judged(xs, y * (1 + 3 * sex), sex[:, None])["reason"] == "could be Gaussian") > 0.85
    )


def test_only_a_plain_limit_counts_as_sharp(rng):
    waits = rng.exponential(size=5000)
    rows = np.sort([waits, np.maximum(waits, 0.1), waits + 0.3 * rng.normal(size=5000)])
    assert list(_End(rows, np.zeros(rows.shape), TUNED).is_sharp) == [True, False, False]


@pytest.mark.parametrize("time_is_x", [False, True])
def test_a_waiting_time_is_not_called_the_cause_of_its_rate(rng, time_is_x):
    def wrong(**thresholds):
        pairs = zip(rates, times, strict=True)
        if time_is_x:
            return sum(judged(t[None], z, **thresholds)["call"][0] == "x_to_y" for z, t in pairs)
        return sum(judged(z[None], t, **thresholds)["call"][0] == "y_to_x" for z, t in pairs)

    rates = rng.normal(size=(60, 650))
    times = np.exp(-0.5 * rates) * rng.exponential(size=rates.shape)
    assert wrong() <= 1 < 5 < wrong(amount_spread=np.inf)
