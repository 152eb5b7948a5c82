from collections import Counter

import numpy as np
import pytest
from scipy.special import expit, logit

from whichway_builtins.direction.noise_shape.location_scale import LocationScale
from whichway_builtins.direction.noise_shape.model_check import ModelCheck
from whichway_builtins.direction.noise_shape.reasons import Reason
from whichway_core import Block, Covariates, Kind, Phenotype, Problem, Trait, statistic

N = 500


def problem(y, covariates=None, kind=Kind.CONTINUOUS):
    design = np.empty((len(y), 0)) if covariates is None else covariates
    return Problem(Phenotype(y, kind), Covariates(design))


def check(xs, y, covariates=None, kind=Kind.CONTINUOUS, using=None):
    procedure = ModelCheck().bind(using or LocationScale(), problem(y, covariates, kind))
    return procedure(Block.of(np.atleast_2d(xs)))


def effects(cause, model, rng, rows=20):
    noise = rng.uniform(-1.7, 1.7, (rows, len(cause)))
    return {
        "linear": 0.7 * cause + noise,
        "additive": np.sin(2 * cause) + 0.4 * noise,
        "location-scale": cause**2 + 0.4 * np.exp(0.7 * cause) * noise,
    }[model]


@pytest.fixture
def cause(rng):
    return rng.uniform(-1.7, 1.7, N)


@pytest.mark.parametrize("model", ["linear", "additive", "location-scale"])
def test_each_model_is_recognised_and_called(model, cause, rng):
    found = check(effects(cause, model, rng), cause)
    called = found["call"] == "y_to_x"
    assert called.mean() >= 0.85
    assert (found["score"] < 0).all()
    assert Counter(found["model"]).most_common(1)[0][0] == model
    assert (found["p_y_to_x"][called] > 0.001).all()
    assert (found["p_x_to_y"][called] <= 0.01).all()
    assert set(found["reason"][called]) == {"fits one way only"}


SCALES = {
    "plain": lambda v: v,
    "logistic": lambda v: expit(v - 1),
    "exponential": np.exp,
    "rounded": lambda v: np.round(6 * v),
    "floored": lambda v: np.maximum(v, np.quantile(v, 0.08)),
}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("adjusted", [False, True])
def test_gaussian_pairs_get_no_call(scale, adjusted, rng):
    covariates = np.column_stack([rng.integers(2, size=N), rng.uniform(-1, 1, N)])
    shift = adjusted * covariates @ [3, 1]
    y = rng.normal(size=N)
    rho = rng.uniform(0.3, 0.95, (80, 1))
    xs = rho * y + np.sqrt(1 - rho**2) * rng.normal(size=(80, N))
    found = check(SCALES[scale](xs + shift), y + shift, covariates if adjusted else None)
    assert (found["call"] != "undetermined").sum() <= 1


def test_a_spread_that_follows_a_covariate_is_no_direction(rng):
    sex, y = rng.integers(2, size=N).astype(float), rng.normal(size=N)
    xs = 0.6 * y + 0.8 * rng.normal(size=(80, N))
    found = check(xs * (1 + 2 * sex), y * (1 + 2 * sex), sex[:, None])
    assert (found["call"] != "undetermined").sum() <= 1


def test_outliers_do_not_turn_the_choice(cause, rng):
    xs = effects(cause, "linear", rng)
    xs[:, :3], cause[3:6] = [1e6, -30, 12], [-999, 15, 40]
    assert (check(xs, cause)["call"] == "y_to_x").mean() >= 0.85


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("n", [4, 9, 60, 700, 2500])
def test_swapping_and_shuffling_mirror_to_the_last_bit(n, adjusted, rng):
    sex = rng.permutation(np.arange(n) % 2)[:, None] * 1.0 if adjusted else np.empty((n, 0))
    x = np.round(rng.uniform(0, 40, n))
    y = np.round(x + rng.uniform(0, 40, n) + 5 * sex.sum(axis=1))
    order = rng.permutation(n)
    there, back = check(x, y, sex), check(y[order], x[order], sex[order])
    assert np.isfinite(there["score"])
    for name in ("estimate", "score"):
        assert there[name] == -back[name]
    for one, other in [("p_x_to_y", "p_y_to_x"), ("p_y_to_x", "p_x_to_y"), ("reason", "reason")]:
        np.testing.assert_array_equal(there[one], back[other])
    assert there["call"][0] == back["call"][0].translate(str.maketrans("xy", "yx"))


def test_units_change_nothing(cause, rng):
    xs = np.round(effects(cause, "additive", rng, rows=3), 1)
    plain, rescaled = check(xs, cause), check(1e-9 * xs + 5e-8, 1e7 * cause - 3)
    np.testing.assert_allclose(rescaled["score"], plain["score"], rtol=1e-5)
    assert list(rescaled["call"]) == list(plain["call"])


def test_a_site_is_judged_alone_and_on_its_observed_samples(cause, rng):
    xs = effects(cause, "additive", rng, rows=6)
    xs[1, :40] = xs[2, 100:140] = xs[3] = np.nan
    xs[4, 0] = 50
    covariates = rng.normal(size=(N, 2))
    together = check(xs, cause, covariates)
    for row, x in enumerate(xs):
        for name, column in check(x, cause, covariates).items():
            np.testing.assert_array_equal(column, together[name][[row]])
    scorer = LocationScale().bind(Phenotype(cause), Covariates(covariates))
    np.testing.assert_array_equal(scorer(Block.of(xs)).estimate, together["estimate"])
    assert check(xs[1], cause)["score"] == check(xs[1, 40:], cause[40:])["score"]


def test_beta_and_m_values_never_disagree(rng):
    # A logistic effect of a skewed cause is where the scale misleads most.
    y = rng.exponential(size=N)
    beta = expit(rng.uniform(-3, 1, (150, 1)) + 0.6 * y + rng.exponential(size=(150, N)))
    as_beta, as_m = check(beta, y), check(logit(beta) / np.log(2), y)
    called = as_beta["call"] != "undetermined"
    assert (as_m["call"] == "y_to_x").mean() > 0.7
    assert (as_beta["score"][called] * as_m["estimate"][called] > 0).all()
    assert "depends on the scale" in as_beta["reason"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda x: 0 * x, "constant variable"),
        (lambda x: 1.0 * (x > 0), "two-level variable"),
        (lambda x: np.where(np.arange(N) < 30, x, np.nan), "too few samples"),
        (lambda x: x * np.nan, "too few samples"),
        (np.round, "few distinct values"),
        (lambda x: np.where(np.abs(x) < 0.5, 0, x), "many tied values"),
        (lambda x: np.minimum(x, np.quantile(x, 0.95)), "many tied values"),
        (lambda x: np.r_[np.inf, x[1:]], "fit failed"),
        (lambda x: x[::-1], "association too weak"),
    ],
)
def test_unsuitable_values_are_named_despite_covariates(change, reason, cause, rng):
    x = change(effects(cause, "linear", rng, rows=1)[0])
    found = check(x, cause, rng.normal(size=(N, 1)))
    assert (found["call"][0], found["reason"][0]) == ("undetermined", reason)


def test_a_variable_that_is_a_covariate_counts_as_constant(cause, rng):
    x = effects(cause, "linear", rng, rows=1)
    assert check(x, cause, cause[:, None])["reason"][0] == "constant variable"


@pytest.mark.parametrize(
    ("levels", "kind", "reason"),
    [
        (2, Kind.TWO_LEVEL, "two-level variable"),
        (30, Kind.CATEGORICAL, "categorical variable"),
        (400, Kind.TIME_TO_EVENT, "time to event"),
        (400, Kind.INTERACTION, "interaction"),
    ],
)
def test_other_kinds_of_phenotype_lean_neither_way(levels, kind, reason, rng):
    y = rng.integers(levels, size=N).astype(float)
    found = check(y + rng.uniform(size=N), y, kind=kind)
    assert (found["call"][0], found["reason"][0]) == ("undetermined", reason)
    assert found["score"][0] == 0


@pytest.mark.parametrize(
    ("value", "reason"),
    [(-1.0, "fits one way only"), (1.0, "statistic disagrees"), (np.nan, "statistic disagrees")],
)
def test_another_statistic_must_agree(value, reason, cause, rng):
    fixed = statistic(Trait.DIRECTION)(lambda x, y: value)
    found = check(effects(cause, "additive", rng, rows=1), cause, using=fixed)
    np.testing.assert_array_equal(found["estimate"], value)
    assert found["reason"][0] == reason
    assert found["call"][0] == ("y_to_x" if value < 0 else "undetermined")


def test_a_slight_misfit_does_not_silence_a_large_sample(rng):
    x = rng.uniform(-1, 1, 100_000)
    y = x + rng.uniform(-1, 1, len(x)) + 0.02 * np.sin(300 * x) * (x > 0)
    assert check(x, y)["call"][0] == "x_to_y"


def test_every_reason_is_explained():
    assert set(ModelCheck.about.terms) == set(Reason)
