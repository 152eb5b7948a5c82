from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import make_lsq_spline

from whichway_builtins.direction.noise_shape.description_length import entropy
from whichway_builtins.direction.noise_shape.splines import STRENGTHS, SplineBasis
from whichway_builtins.direction.noise_shape.untie import is_outlier, untie


def dense(basis):
    design = np.zeros((basis.pieces.shape[2], basis.centres.shape[1]))
    for j, (start, stop) in enumerate(pairwise(basis.starts[0])):
        design[start:stop, j : j + 4] = basis.pieces[0, :, start:stop].T
    return design


def square(penalty):
    lower = sum(np.diag(diagonal[k:], -k) for k, diagonal in enumerate(penalty.band[0]))
    return lower + np.tril(lower, -1).T


@pytest.mark.parametrize(
    "law", [stats.norm(3, 2), stats.t(5), stats.uniform(), stats.expon(), stats.laplace()]
)
def test_entropy_matches_the_formula(law, rng):
    assert entropy(law.rvs(20_000, random_state=rng)) == pytest.approx(law.entropy(), abs=0.025)


def test_basis_spans_the_cubic_splines_on_its_knots(rng):
    x = np.linspace(0, 1, 200)  # Even values put the knots at even steps.
    y = rng.normal(size=200)
    design = dense(SplineBasis(x[None], intervals=5))
    knots = np.r_[0, 0, 0, np.linspace(0, 1, 6), 1, 1, 1]
    np.testing.assert_allclose(
        design @ np.linalg.lstsq(design, y)[0], make_lsq_spline(x, y, knots)(x), atol=1e-9
    )


def test_lines_are_not_penalised_on_uneven_knots(rng):
    x = np.sort(rng.lognormal(size=(1, 300)))
    basis = SplineBasis(x, intervals=8)
    line = np.linalg.lstsq(dense(basis), 2 - 3 * x[0])[0]
    np.testing.assert_allclose(dense(basis) @ line, 2 - 3 * x[0], atol=1e-8)
    np.testing.assert_allclose(square(basis.bend_penalty()) @ line, 0, atol=1e-8)


@pytest.mark.parametrize("kind", ["bend_penalty", "change_penalty"])
def test_smoother_matches_a_literal_search_of_the_marginal_likelihood(kind, rng):
    x = np.sort(rng.normal(size=(1, 150)))
    y, weights = np.sin(2 * x[0]) + 0.3 * rng.normal(size=150), rng.uniform(0.5, 2, 150)
    basis = SplineBasis(x, intervals=9)
    banded = getattr(basis, kind)()
    design, penalty = dense(basis), square(banded)
    gram = design.T * weights @ design

    def literal(strength):
        system = gram + strength * np.sort(np.diag(gram))[6] * penalty
        hat = design @ np.linalg.solve(system, design.T * weights)
        volume = np.linalg.slogdet(system)[1] - np.linalg.matrix_rank(penalty) * np.log(strength)
        return 149 * np.log(weights * y @ (y - hat @ y)) + volume, hat

    _, hat = min(map(literal, STRENGTHS), key=lambda found: found[0])
    fitted, degrees = basis.smooth(y[None], weights[None], banded)
    np.testing.assert_allclose(fitted[0], hat @ y, atol=1e-8)
    assert degrees[0] == pytest.approx(np.trace(hat))


def test_ties_spread_within_their_interval_and_carry_nothing_of_the_other_variable(rng):
    values, other = rng.integers(6, size=(1, 3000)).astype(float), np.arange(3000.0)[None]
    spread = untie(values, other)[0][0]
    assert len(np.unique(spread)) == 3000
    assert (np.diff(values[0, np.argsort(spread)]) >= 0).all()
    level = values[0] == 2
    assert abs(stats.spearmanr(spread[level], other[0, level]).statistic) < 0.12


def test_outliers_are_few_and_far(rng):
    values = rng.normal(size=(2, 500))
    values[0, :2] = 9, -40
    values[1, :20] += 50  # A cluster of 4% is data; at most 2% of a side can be left out.
    found = is_outlier(values)
    assert list(np.flatnonzero(found[0])) == [0, 1]
    assert found[1].sum() == 10
