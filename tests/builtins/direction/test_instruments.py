from collections import Counter

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.sandbox.regression.gmm import IV2SLS

from whichway_builtins.direction.instruments import InstrumentsOfX, InstrumentsOfY
from whichway_builtins.direction.instruments.rule import Ruling, Trio, assess, measure
from whichway_core import Block, Covariates, Instrument, Kind, Phenotype, Problem, Question

N = 1500


def draw(seed, n=N):
    """A variant, and three independent noises."""
    rng = np.random.default_rng(seed)
    return rng.binomial(2, 0.4, n).astype(float), *rng.normal(size=(3, n))


def assessed(g, x, y, covariates=None, linked=None, margin=np.inf, chosen=False, **trio):
    columns = g.reshape(len(x), -1)
    instrument = Instrument(columns, linked, columns if chosen else None)
    covariates = Covariates.none(len(x)) if covariates is None else covariates
    return assess(Trio(instrument, x, y, margin=margin, **trio), covariates)


def grouped(groups):
    return Covariates(np.empty((len(groups), 0)), groups=groups)


SCENES = {
    "cause": (lambda g, a, b, u: (g + a, 0.3 * (g + a) + b), Ruling.ASSUMED),
    "lowering cause": (lambda g, a, b, u: (a - g, 0.3 * (g - a) + b), Ruling.ASSUMED),
    "noisy cause": (lambda g, a, b, u: (g + a + u, 0.3 * (g + a) + b), Ruling.ASSUMED),
    "cause of a status": (
        lambda g, a, b, u: (g + a, 1.0 * (g + a + 2 * b > 1)),
        Ruling.ASSUMED,
    ),
    "consequence": (lambda g, a, b, u: (g + a + 0.4 * b, b), Ruling.NO_EFFECT),
    "bystander": (lambda g, a, b, u: (g + a + u, b + u), Ruling.NO_EFFECT),
    "weak": (lambda g, a, b, u: (0.08 * g + a + u, b + u), Ruling.WEAK),
    "unrelated": (lambda g, a, b, u: (g + a, b), Ruling.NO_TREND),
    "drives both": (lambda g, a, b, u: (g + a, 0.5 * g + b), Ruling.WHOLE),
    "dominant on both": (lambda g, a, b, u: (4 * (g > 0) + a, 2 * (g > 0) + b), Ruling.WHOLE),
    "through y": (lambda g, a, b, u: (g + b + a, g + b), Ruling.TOO_STRONG),
    "opposite": (lambda g, a, b, u: (g + a + u, b + 2 * u - 0.5 * g), Ruling.NEITHER),
    "small": (lambda g, a, b, u: (0.25 * g + a, 0.15 * a + 0.04 * g + b), Ruling.UNDECIDED),
    "constant": (lambda g, a, b, u: (0 * a + 0.1, b), Ruling.CONSTANT),
}


@pytest.mark.parametrize("name", SCENES)
def test_each_explanation_gets_its_reason(name):
    scene, expected = SCENES[name]
    draws = [draw(seed) for seed in range(10)]
    reasons = Counter(assessed(one[0], *scene(*one)).reason for one in draws)
    assert reasons[expected] >= 8, reasons


def test_an_effect_far_beyond_the_prediction_is_no_support():
    g, a, b, _ = draw(0, 40_000)
    found = assessed(g, 0.5 * g + a, 0.3 * g + 0.03 * a + b)
    assert found.figures["observed"] ** 2 < found.figures["r2"]
    assert found.reason is Ruling.TOO_STRONG


def test_a_bent_cause_is_not_ruled_out():
    rng = np.random.default_rng(0)
    g, a, b = rng.binomial(2, 0.05, 20_000), *rng.normal(size=(2, 20_000))
    x = 3 * g + a
    assert assessed(g * 1.0, x, np.sin(1.05 * x) + b).reason is not Ruling.NO_EFFECT


@pytest.mark.parametrize("columns", [1, 3])
def test_effect_and_strength_are_those_of_two_stage_least_squares(columns):
    rng = np.random.default_rng(columns)
    z, sex = rng.normal(size=(N, columns)), rng.integers(0, 2, (N, 1)) * 1.0
    _, a, b, u = draw(5)
    x = 0.4 * z.sum(axis=1) + sex[:, 0] + a + u
    y = 0.5 * x - sex[:, 0] + b + u
    x[:40], z[30:60, 0] = np.nan, np.nan
    found = assessed(z, x, y, Covariates(sex)).figures
    base = sm.add_constant(sex)[60:]
    both = np.column_stack([base, z[60:]])
    fit = IV2SLS(y[60:], np.column_stack([base, x[60:]]), both).fit()
    assert found["n"] == N - 60
    assert found["effect"] == pytest.approx(fit.params[-1])
    assert [found["effect_low"], found["effect_high"]] == pytest.approx(
        fit.conf_int()[-1], abs=0.01
    )
    f = sm.OLS(x[60:], both).fit().compare_f_test(sm.OLS(x[60:], base).fit())[0]
    assert 0.9 * f < found["f"] < 1.0001 * f


def test_columns_that_imply_different_effects_make_no_claim():
    g, a, b, u = draw(0)
    x = g + u + a
    assert assessed(np.column_stack([g, u]), x, 0.3 * x + b).reason is Ruling.ASSUMED
    assert assessed(np.column_stack([g, u]), x, 0.3 * x + 0.4 * u + b).reason is Ruling.DISAGREE


def test_a_linked_variant_with_its_own_route_withholds_the_call():
    g, a, b, u = draw(0)
    linked = np.where(np.arange(N) % 2, g, draw(1)[0])
    x, y = g + a + u, 0.8 * linked + b + 0.7 * u
    assert assessed(g, x, y).reason is Ruling.ASSUMED
    assert assessed(g, x, y, linked=linked[:, None]).reason is Ruling.LINKED
    assert assessed(g, x, 0.3 * x + b, linked=linked[:, None]).reason is Ruling.ASSUMED


def two_variants(seed, n=6000):
    (g, a, b, u), (h, error, *_) = draw(seed, n), draw(seed + 100, n)
    return g, h, a, b, u, error


# Each gives the instrument, x and y.
CHOSEN = {
    "clean cause": (lambda g, h, a, b, u, e: ([g], g + a, 0.3 * (g + a) + b), Ruling.AS_PREDICTED),
    "noisy cause": (
        lambda g, h, a, b, u, e: ([g], g + a + 0.7 * e, 0.4 * (g + a) + b),
        Ruling.SECOND_ROUTE,
    ),
    "noisy cause with two variants": (
        lambda g, h, a, b, u, e: ([g, h], g + h + a + 0.7 * e, 0.4 * (g + h + a) + b),
        Ruling.PARTS_AGREE,
    ),
    "shared variant and hidden cause": (
        lambda g, h, a, b, u, e: ([g], g + a + u, 0.4 * (g + u) + b),
        Ruling.SECOND_ROUTE,
    ),
    "one of two variants is shared": (
        lambda g, h, a, b, u, e: ([g, h], g + h + a + u, 0.4 * (g + u) + b),
        Ruling.DISAGREE,
    ),
    "two shared variants": (
        lambda g, h, a, b, u, e: ([g, h], g + h + a, 0.4 * (g + h) + b),
        Ruling.WHOLE,
    ),
    "two tags of a shared variant": (
        lambda g, h, a, b, u, e: ([g, h], g + h + 0.6 * u + a, 0.4 * (g + h + 0.6 * u) + b),
        Ruling.SECOND_ROUTE,
    ),
}


@pytest.mark.parametrize("name", CHOSEN)
def test_variants_must_survive_a_test_for_a_second_route(name):
    scene, expected = CHOSEN[name]
    draws = (scene(*two_variants(seed)) for seed in range(5))
    reasons = Counter(assessed(np.column_stack(g), x, y, chosen=True).reason for g, x, y in draws)
    assert reasons[expected] >= 4, reasons


def test_a_slight_second_route_of_either_sign_withholds_the_call():
    g, a, b, _ = draw(0)
    x = g + a
    own = sm.OLS(g, sm.add_constant(x)).fit().resid
    noise = sm.OLS(b, sm.add_constant(np.column_stack([x, g]))).fit().resid
    step = noise.std() * own / np.linalg.norm(own)  # Adds 1 to the variant's z, given x.
    for kind, call in (("chosen", Ruling.AS_PREDICTED), ("in_scan", Ruling.ASSUMED)):
        ys = (0.3 * x + noise + z * step for z in (-2.15, -1.8, 1.4, 1.85))
        reasons = [assessed(g, x, y, **{kind: True}).reason for y in ys]
        assert reasons == [Ruling.SECOND_ROUTE, call, call, Ruling.SECOND_ROUTE]


def test_a_weak_variant_of_the_site_can_be_the_rest_of_the_association():
    g, h, a, b, _, _ = two_variants(0)
    x, y = g + h + a, 0.4 * (g + h) + b
    assert assessed(g, x, y, chosen=True).reason is not Ruling.WHOLE
    assert assessed(g, x, y, chosen=True, own_variants=h[:, None]).reason is Ruling.WHOLE


def test_a_linked_variant_that_adds_to_the_effect_makes_a_call_lean():
    g, h, a, b, u, _ = two_variants(0)
    linked = np.where(np.arange(len(g)) % 2, g, h)
    x, y = g + a + u, 0.2 * (g + a + u) + 0.2 * linked + 0.3 * u + b
    assert assessed(g, x, y, chosen=True).reason is Ruling.AS_PREDICTED
    assert assessed(g, x, y, linked=linked[:, None], chosen=True).reason is Ruling.SECOND_ROUTE


@pytest.mark.parametrize(
    ("variants", "acting", "expected"),
    [(12, 12, Ruling.PARTS_AGREE), (12, 4, Ruling.DISAGREE), (1, 1, Ruling.FEW_PARTS)],
)
def test_a_score_calls_only_in_parts_that_agree(variants, acting, expected):
    rng = np.random.default_rng(0)
    parts, (a, b, u) = rng.normal(size=(3000, variants)) / variants**0.5, rng.normal(size=(3, 3000))
    phenotype = parts.sum(axis=1) + 2 * u + a
    source = phenotype if acting == variants else 3 * parts[:, :acting].sum(axis=1) + 2.5 * u
    site, score = 0.15 * source + b, parts.sum(axis=1, keepdims=True)

    def reason(instrument):
        return assess(Trio(instrument, phenotype, site, False), Covariates.none(3000)).reason

    assert reason(Instrument(score)) is Ruling.ASSUMED
    assert reason(Instrument(score, parts=parts)) is expected


def test_sargans_statistic_has_the_mean_of_its_chi_square():
    rng, found = np.random.default_rng(0), []
    for _ in range(40):
        parts, (a, b) = rng.normal(size=(400, 40)), rng.normal(size=(2, 400))
        score = Instrument(parts.sum(axis=1, keepdims=True), parts=parts)
        x = 0.1 * score.values[:, 0] + a
        trio = Trio(score, x, 0.3 * x + b, False)
        found.append(measure(trio, np.ones(400, bool), Covariates.none(400)).heterogeneity)
    assert np.mean(found, axis=0) == pytest.approx([39, 39], abs=3.5)


def test_parts_too_many_and_weak_to_disagree_only_lean():
    rng = np.random.default_rng(1)
    parts, (a, b) = rng.normal(size=(3000, 400)) / 20, rng.normal(size=(2, 3000))
    score = Instrument(parts.sum(axis=1, keepdims=True), parts=parts[:, :20])
    phenotype = score.values[:, 0] + 2 * a
    found = assess(Trio(score, phenotype, 0.1 * phenotype + b, False), Covariates.none(3000))
    assert found.reason is Ruling.FEW_PARTS


def test_a_pair_that_chance_made_a_hit_is_not_called_a_cause():
    g, a, _, _ = draw(0, 400)
    x = 1.2 * g + a
    x = (x - x.mean()) / x.std()
    ys = np.random.default_rng(1).normal(size=(150, 400))
    z = 4.5 + np.random.default_rng(2).exponential(1 / 4.5, 150)  # The normal's tail beyond 4.5.
    ys += np.outer(z / 20 - ys @ x / 400, x)

    def called(margins):
        found = [assessed(g, x, y, margin=m) for y, m in zip(ys, margins, strict=True)]
        return sum(one.reason is Ruling.ASSUMED and one.p <= 0.01 for one in found)

    assert called(np.full(150, np.inf)) > 50
    assert called(1 - 4.5 / z) <= 4


def test_copies_of_a_person_do_not_narrow_the_interval():
    g, a, b, _ = draw(0, 300)
    x, copies = g + a, np.repeat(np.arange(300), 4)
    y = 0.3 * x + b
    once = assessed(g, x, y).figures
    found = assessed(g[copies], x[copies], y[copies], grouped(copies)).figures
    assert found["effect_low"] == pytest.approx(once["effect_low"], abs=0.005)
    assert found["f"] == pytest.approx(once["f"], rel=0.03)


def test_one_outlying_carrier_does_not_make_a_variant_strong():
    _, a, b, _ = draw(0)
    g = 1.0 * (np.arange(N) < 8)
    a[0] = 25
    assert sm.OLS(a, sm.add_constant(g)).fit().fvalue > 40
    assert assessed(g, a, a + b).reason is Ruling.WEAK


def test_an_instrument_that_is_a_covariate_or_mostly_missing_says_so():
    g, a, b, _ = draw(0)
    assert assessed(g, g + a, a + b, Covariates(g[:, None])).reason is Ruling.CONSTANT
    assert assessed(np.where(np.arange(N) < 20, g, np.nan), g + a, b).reason is Ruling.FEW_SAMPLES


def test_the_two_plugins_are_mirror_images():
    g, a, b, _ = draw(0)
    x, none, instrument = g + a, Covariates.none(N), Instrument(g[:, None])
    y = 0.3 * x + b
    there = InstrumentsOfX().weigh(
        Question(Block.of(x[None]), Problem(Phenotype(y), none), instruments_x=[instrument])
    )
    back = InstrumentsOfY().weigh(
        Question(Block.of(y[None]), Problem(Phenotype(x), none), instruments_y=instrument)
    )
    assert (there.supports[0], back.supports[0]) == ("x_to_y", "y_to_x")
    assert there.columns["causal_effect"] == back.columns["reverse_effect"]
    assert there.reason[0] in InstrumentsOfX.about.terms
    assert set(back.columns) - {"reverse_effect_unit"} == set(InstrumentsOfY.about.columns)


@pytest.mark.parametrize("kind", [Kind.CATEGORICAL, Kind.INTERACTION, Kind.TIME_TO_EVENT])
def test_a_phenotype_without_a_slope_is_not_tested(kind):
    g, a, b, _ = draw(0)
    problem = Problem(Phenotype(g + a + b, kind), Covariates.none(N))
    found = InstrumentsOfX().weigh(
        Question(Block.of((g + a)[None]), problem, [Instrument(g[:, None])])
    )
    assert "cannot test" in found.reason[0]
    assert np.isnan(found.p[0])


def test_a_few_carriers_without_a_case_are_no_effect():
    _, a, b, _ = draw(0)
    g = 1.0 * (np.arange(N) < 15)
    status = 1.0 * (a + b > 2) * (1 - g)
    found = assessed(g, a - 3 * g, status).figures
    assert found["observed_low"] < 0 < found["observed_high"]


def test_many_columns_are_not_weighted_towards_the_outcome():
    rng, scores = np.random.default_rng(0), []
    for _ in range(30):
        z, (hidden, a, b) = rng.normal(size=(400, 40)), rng.normal(size=(3, 400))
        x, y = 0.15 * z.sum(axis=1) + hidden + 0.3 * a, hidden + 0.3 * b
        trio = Trio(Instrument(z), x, y)
        scores.append(measure(trio, np.ones(400, bool), Covariates.none(400)).z_reach)
    assert abs(np.mean(scores)) < 0.5
