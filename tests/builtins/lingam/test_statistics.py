"""The four statistics against literal formulas and the theorem."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import skew, zscore

from whichway_builtins.lingam import kernel_variance
from whichway_builtins.lingam.t_entropy import TEntropy
from whichway_builtins.lingam.t_kernel import TKernel
from whichway_builtins.lingam.t_skew import TSkew
from whichway_builtins.lingam.t_tanh import TTanh
from whichway_core import Block, Covariates, Phenotype

pytestmark = pytest.mark.filterwarnings("error")
each_statistic = pytest.mark.parametrize(
    "statistic", [TKernel(), TSkew(), TTanh(), TEntropy()], ids=lambda statistic: statistic.name
)


def linear(law, shape, slope=0.7, seed=0):
    x, noise = getattr(np.random.default_rng(seed), law)(size=(2, *shape))
    return x, slope * x + noise


def residual(effect, cause):
    return effect - np.polyfit(cause, effect, 1)[0] * cause


def literal_kernel(x, y, center, standardize):
    n = len(x)
    width, kappa = (1, 0.02) if n <= 1000 else (0.5, 0.002)

    def dependence(u, v):
        grams = [np.exp(-(np.subtract.outer(w, w) ** 2) / (2 * width**2)) for w in (u, v)]
        if center:
            grams = [k - k.mean(axis=0) - k.mean(axis=1)[:, None] + k.mean() for k in grams]
        a, b = (np.linalg.matrix_power(k + n * kappa / 2 * np.eye(n), 2) for k in grams)
        cross = grams[0] @ grams[1]
        whole, first, second = (
            np.linalg.slogdet(m)[1] for m in (np.block([[a, cross], [cross.T, b]]), a, b)
        )
        return (first + second - whole) / 2

    x, y = (zscore(x), zscore(y)) if standardize else (x, y)
    return dependence(y, residual(x, y)) - dependence(x, residual(y, x))


def literal_skew(x, y):
    x, y = (zscore(v) * np.sign(skew(v)) for v in (x, y))
    return np.mean(x * y) * np.mean(x**2 * y - x * y**2)


def literal_tanh(x, y):
    x, y = zscore(x), zscore(y)
    return np.mean(x * y) * np.mean(x * np.tanh(y) - y * np.tanh(x))


def literal_entropy(x, y):
    def entropy(u):
        u = zscore(u)
        sparse = np.mean(np.logaddexp(u, -u)) - np.log(2) - 0.37457
        return -79.047 * sparse**2 - 7.4129 * np.mean(u * np.exp(-(u**2) / 2)) ** 2

    return entropy(y) + entropy(residual(x, y)) - entropy(x) - entropy(residual(y, x))


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(("standardize", "unit"), [(True, 1), (False, 0.3), (False, 12)])
@pytest.mark.parametrize("law", ["uniform", "exponential", "standard_cauchy"])
def test_kernel_matches_the_cubic_formula(law, center, standardize, unit):
    x, y = linear(law, (2, 120))
    expected = [literal_kernel(unit * a, b, center, standardize) for a, b in zip(x, y, strict=True)]
    found = TKernel(center, standardize).score(unit * x, y).estimate
    np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)


def test_kernel_narrows_above_1000_samples_also_in_pieces(monkeypatch):
    x, y = linear("laplace", (1, 1001))
    x[0, 0] = 100
    expected = pytest.approx(literal_kernel(x[0], y[0], True, True), abs=1e-4)
    assert TKernel().score(x, y).estimate[0] == expected
    monkeypatch.setattr(kernel_variance, "SAMPLES_AT_ONCE", 100)
    assert TKernel().score(x, y).estimate[0] == expected


def test_kernel_of_resamples_is_close_beside_its_spread():
    x, y = linear("exponential", (50, 500))
    exact = TKernel().score(x, y).estimate
    assert np.abs(TKernel().score_resamples(x, y).estimate - exact).max() < 0.05 * exact.std()


def test_wide_units_widen_the_kernel_and_say_so():
    x, y = linear("exponential", (1, 5000))
    scores = TKernel(standardize=False).score(1e6 * x, 1e9 * y)
    assert np.isfinite(scores.estimate[0])
    assert scores.details["widened"][0]
    assert scores.details["assumptions"][0] == "the values span too many kernel widths"


@pytest.mark.parametrize(
    ("statistic", "literal"),
    [(TSkew(), literal_skew), (TTanh(), literal_tanh), (TEntropy(), literal_entropy)],
)
def test_formulas(statistic, literal):
    x, y = linear("laplace", (8, 100), slope=-0.5)
    np.testing.assert_allclose(statistic.score(x, y).estimate, list(map(literal, x, y)), atol=1e-12)


def test_entropy_survives_a_value_that_overflows_cosh():
    x, y = linear("laplace", (1, 600_000))
    x[0, 0] = 1e5
    found = TEntropy().score_resamples(x, y).estimate[0]
    assert found == pytest.approx(literal_entropy(x[0], y[0]), abs=1e-9)


@pytest.mark.parametrize("rho", [0.3, 0.8, -0.5])
def test_skew_theorem(rho):
    # On a full grid of cause and noise, the two are exactly independent.
    cause, noise = zscore(np.random.default_rng(0).exponential(size=(2, 60)), axis=1)
    x = np.repeat(cause, 60)
    y = rho * x + np.sqrt(1 - rho**2) * np.tile(noise, 60)
    assert TSkew().score(x[None], y[None]).estimate[0] == pytest.approx(skew(x) * (rho**2 - rho**3))


@pytest.mark.parametrize(
    ("statistic", "literal"), [(TSkew(), literal_skew), (TTanh(), literal_tanh)]
)
def test_standard_error_matches_the_jackknife(statistic, literal):
    (x,), (y,) = linear("exponential", (1, 600))
    left_out = [literal(np.delete(x, i), np.delete(y, i)) for i in range(len(x))]
    se = statistic.score(x[None], y[None]).details["se"][0]
    assert se == pytest.approx(np.sqrt((len(x) - 1) * np.var(left_out)), rel=0.04)


@each_statistic
def test_swapping_mirrors_exactly_and_units_do_not_matter(statistic):
    x, y = linear("exponential", (10, 200))
    scores, swapped = statistic.score(x, y), statistic.score(y, x)
    rescaled = statistic.score(5 - 1e-4 * x, 1e3 * y + 7)
    np.testing.assert_array_equal(swapped.estimate, -scores.estimate)
    np.testing.assert_allclose(rescaled.estimate, scores.estimate, atol=1e-9)
    for name, column in scores.details.items():
        np.testing.assert_array_equal(swapped.details[name], column)


@each_statistic
def test_a_row_is_the_same_in_any_batch(statistic):
    x, y = linear("standard_cauchy", (30, 150))
    alone = [statistic.score(row[None], y[:1]).estimate[0] for row in x]
    np.testing.assert_array_equal(statistic.score(x, y[:1]).estimate, alone)


@each_statistic
@pytest.mark.parametrize("adjusted", [False, True])
def test_degenerate_rows_get_a_note(statistic, adjusted):
    (x, z), (y, _) = linear("exponential", (2, 300))
    outlier = np.r_[1e6, x[1:]]
    gappy = np.r_[np.nan, np.full(299, 0.1)]
    rows = np.array([x, outlier, np.full(300, 0.1), gappy, 3 - 2 * y, 2 * z])
    covariates = Covariates(z[:, None]) if adjusted else Covariates.none(300)
    scores = statistic.bind(Phenotype(y), covariates)(Block.of(rows))
    lacking = [False, False, True, True, True, adjusted]
    assert list(np.isnan(scores.estimate)) == list(scores.details["note"] != "") == lacking
    assert "constant" in scores.details["note"][2]
    assert "perfectly correlated" in scores.details["note"][4]


@each_statistic
def test_assumptions_hold_for_the_linear_model(statistic):
    scores = statistic.score(*linear("exponential", (40, 1000), slope=0.5))
    hold = scores.details["assumptions"] == "hold"
    assert hold.mean() > 0.8
    assert (scores.estimate[hold] > 0).all()


@each_statistic
@pytest.mark.parametrize(
    ("change", "reasons"),
    [
        (lambda x, y: (x, y), {"both variables look Gaussian"}),
        (lambda x, y: (x, y[::-1]), {"no clear correlation"}),
        (lambda x, y: (x[:, :20], y[:, :20]), {"too few samples to check"}),
        (lambda x, y: (x, np.tanh(2 * x) + (y - 0.7 * x) / 5), {"no linear model fits"}),
        (lambda x, y: (x, expit(y + 1)), None),
        (lambda x, y: (x.round(), expit(y + 1).round(2)), None),
    ],
)
def test_assumptions_fail_where_the_sign_misleads(statistic, change, reasons):
    found = statistic.score(*change(*linear("normal", (40, 500)))).details["assumptions"]
    assert np.mean(found == "hold") <= 0.05
    assert reasons is None or np.isin(found, list(reasons)).mean() > 0.85


@pytest.mark.parametrize(
    ("statistic", "reason"),
    [
        (TSkew(), "the implied cause is not skewed"),
        (TTanh(), "the implied cause lacks heavy tails"),
    ],
)
def test_uniform_variables_are_beyond_the_moment_statistics(statistic, reason):
    found = statistic.score(*linear("uniform", (40, 500))).details["assumptions"]
    assert np.mean(found == reason) > 0.85


@each_statistic
@pytest.mark.parametrize("adjusted", [False, True])
def test_items_cut_from_one_gaussian_never_pass(statistic, adjusted):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=1000)
    y = 1.0 * np.digitize(latent, [-1.5, -0.5, 0.5, 1.5])
    x = 1.0 * np.digitize(0.6 * latent + 0.8 * rng.normal(size=(20, 1000)), [0.5, 1.1, 1.6, 2.1])
    covariates = Covariates(rng.normal(size=(1000, 1 if adjusted else 0)))
    found = statistic.bind(Phenotype(y), covariates)(Block.of(x)).details["assumptions"]
    assert set(found) == {"a variable is too coarse"}


def test_replicates_do_not_make_the_assumptions_hold():
    (cause,), _ = linear("exponential", (1, 60))
    effects = 0.5 * cause + np.random.default_rng(1).exponential(size=(60, 60))
    groups = np.tile(np.arange(60), 6)

    def holding(samples, groups):
        covariates = Covariates(np.empty((len(samples), 0)), groups=groups)
        score = TEntropy().bind(Phenotype(cause[samples]), covariates)
        return score(Block.of(effects[:, samples])).details["assumptions"] == "hold"

    once = holding(np.arange(60), None)
    assert (holding(groups, None) & ~once).any()
    assert not (holding(groups, groups) & ~once).any()
