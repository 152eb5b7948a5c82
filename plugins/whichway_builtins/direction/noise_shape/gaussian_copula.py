"""Whether a pair could be Gaussian but for the scales on which it was measured.

Such a pair has no direction to find: any that a model sees comes from the scales alone.
"""

import numpy as np

from whichway_builtins.direction.noise_shape.description_length import LEAST_SPREAD, entropy
from whichway_builtins.direction.noise_shape.fit_check import MOST_CHECKED, fit_log_p
from whichway_builtins.direction.noise_shape.noise_models import line_residuals
from whichway_builtins.direction.noise_shape.thresholds import Thresholds
from whichway_builtins.direction.noise_shape.untie import UntiedPairs, put, take
from whichway_core import Floats, Mask
from whichway_numerics.ranks import normal_scores

LATENT_STEPS = 12


def could_be_gaussian(pairs: UntiedPairs, limits: Thresholds) -> Mask:
    """True unless the pair is shown not to be Gaussian, on any increasing scales.

    Covariates may shift the values, shift them before a curve does, or change their spread.
    """
    information = _line_information(*pairs.adjusted)
    gaussian = _has_gaussian_ranks(*pairs.adjusted, information, limits)
    # Most pairs are settled by now, and the other two checks cost several times as much.
    if pairs.regression is not None and len(rows := np.flatnonzero(~gaussian)):
        rest = pairs.take(rows)
        latent = _latent(rest, rest.x), _latent(rest, rest.y)
        scaled = rest.adjust(rest.x, spread=True), rest.adjust(rest.y, spread=True)
        gaussian[rows] = _has_gaussian_ranks(*latent, information[rows], limits)
        gaussian[rows] |= _has_gaussian_ranks(*scaled, _line_information(*scaled), limits)
    return gaussian


def _line_information(x: Floats, y: Floats) -> Floats:
    """What the better linear model explains, in nats a sample."""
    explained = entropy(np.stack([y, x])) - entropy(
        np.stack([line_residuals(x, y), line_residuals(y, x)])
    )
    better: Floats = explained.max(axis=0)
    return better


def _has_gaussian_ranks(x: Floats, y: Floats, line_information: Floats, limits: Thresholds) -> Mask:
    n = x.shape[1]
    scores = normal_scores(n)
    orders = [np.argsort(values, axis=1) for values in (x, y)]
    others = take(put(scores, orders[1]), orders[0]), take(put(scores, orders[0]), orders[1])
    residuals = np.stack([line_residuals(scores[None, :], other) for other in others])
    unexplained = residuals.std(axis=2).mean(axis=0) / scores.std()
    # A Gaussian pair holds −log √(1 − ρ²) nats a sample on every scale, and no model finds more.
    surplus = (line_information + np.log(unexplained + LEAST_SPREAD)) * min(n, MOST_CHECKED)
    evidence = np.maximum(
        fit_log_p(residuals).min(axis=0) / np.log(limits.gaussian_p),
        surplus / limits.gaussian_margin,
    )
    # The closer the relation, the more of its residuals is due to ranking alone.
    plausible: Mask = evidence * unexplained < 1
    return plausible


def _latent(pairs: UntiedPairs, values: Floats) -> Floats:
    """Residuals on the scale where the values are a covariate effect plus Gaussian noise.

    Covariates that act before a curve cannot be subtracted after it. Each step simulates that
    model, and gives the values the simulated quantiles.
    """
    order, n = np.argsort(values, axis=1), values.shape[1]
    noise = normal_scores(n)[np.argsort(np.random.default_rng(n).random(n))]
    latent = put(normal_scores(n), order)
    for _ in range(LATENT_STEPS):
        residuals = pairs.adjust(latent)
        fitted = np.sort(latent - residuals)
        spread = residuals.std(axis=1, keepdims=True) * noise
        latent = put((np.sort(fitted + spread) + np.sort(fitted - spread)) / 2, order)
    return pairs.adjust(latent)
