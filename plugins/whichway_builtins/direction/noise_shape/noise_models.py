"""Three nested models of effect = f(cause) + g(cause)·noise, fitted to many rows at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from whichway_builtins.direction.noise_shape.description_length import (
    LEAST_SPREAD,
    T_DEGREES,
    entropy,
    t_precision,
)
from whichway_builtins.direction.noise_shape.splines import SplineBasis
from whichway_builtins.direction.noise_shape.untie import is_outlier, take, untie, untied_pairs
from whichway_core import Covariates, Floats, Ints

MODELS = ("linear", "additive", "location-scale")
LINE = MODELS.index("linear")
# Twice Akaike's: the smoothness is chosen on the same data, and the noise's density is too.
PARAMETER_CHARGE = 2.0
MEAN_STEPS = 2
SCALE_STEPS = 4
MEAN_LOG_ABS_NORMAL = -0.635


@dataclass(frozen=True)
class Fits:
    """Each row's fits, in the order of `MODELS`, with samples in the order of the cause.

    `cause` and `effect` are (rows × n), and `noise` is (models × rows × n). `information`
    (models × rows) is what a model gains over independence, in nats a sample, less a charge for
    each parameter beyond a line's three. From `fit_both_ways`, the first half of the rows are for
    x → y, and the second for y → x.
    """

    cause: Floats
    effect: Floats
    noise: Floats
    information: Floats

    @property
    def ratio(self) -> Floats:
        """Of the likelihoods of each direction's best model, in nats a sample."""
        forward, backward = self.information.max(axis=0).reshape(2, -1)
        return np.asarray(forward - backward)

    def side(self, pairs: Ints, *, leading: bool) -> "Fits":
        """For each of these pairs, the direction that the likelihood favours, or the other."""
        rows = pairs + len(self.cause) // 2 * ((self.ratio[pairs] > 0) != leading)
        noise, information = self.noise[:, rows], self.information[:, rows]
        return Fits(self.cause[rows], self.effect[rows], noise, information)


def fits_of(xs: Floats, y: Floats, covariates: Covariates) -> Iterator[tuple[Ints, Fits]]:
    """As `fit_both_ways`, for raw rows, which may have gaps."""
    for pairs in untied_pairs(xs, y, covariates):
        for rows, fits in fit_both_ways(*pairs.adjusted):
            yield pairs.rows[rows], fits


def fit_both_ways(x: Floats, y: Floats) -> Iterator[tuple[Ints, Fits]]:
    """Some rows at a time of (rows × n) values, with their fits for x → y and for y → x.

    Outliers are left out: a handful of them would outweigh the rest of a weak relation.
    """
    x, y = untie(x, y)
    kept = ~(is_outlier(x) | is_outlier(y))
    counts = kept.sum(axis=1)
    for count in np.unique(counts):
        rows = np.flatnonzero(counts == count)
        first, second = (values[rows][kept[rows]].reshape(-1, count) for values in (x, y))
        yield rows, fit_models(np.vstack([first, second]), np.vstack([second, first]))


def fit_models(cause: Floats, effect: Floats) -> Fits:
    """Curves are fitted as if the noise were Student's t, so that long tails cannot bend them."""
    order = np.argsort(cause, axis=1)
    cause, effect = take(cause, order), take(effect, order)
    n = cause.shape[1]
    basis = SplineBasis(cause, intervals=int(np.clip(1.7 * n ** (1 / 3), 2, 30)))
    penalty = basis.bend_penalty()

    def refit_mean(residuals: Floats, scale: Floats) -> tuple[Floats, Floats]:
        precision = t_precision(residuals, scale)
        fitted, degrees = basis.smooth(effect, precision, penalty)
        return effect - fitted, degrees

    linear = residuals = line_residuals(cause, effect)
    for _ in range(MEAN_STEPS):
        residuals, additive_degrees = refit_mean(residuals, _spread(residuals))
    additive = residuals

    # Logs find a scale of any size in one step; Fisher scoring then makes the fit efficient.
    response = np.log(np.abs(residuals) + 0.02 * _spread(residuals)) - MEAN_LOG_ABS_NORMAL
    fisher = 2 * T_DEGREES / (T_DEGREES + 3)
    evenly, change_penalty = np.ones_like(cause), basis.change_penalty()
    for _ in range(SCALE_STEPS):
        fitted, scale_degrees = basis.smooth(response, evenly, change_penalty)
        fitted = np.clip(fitted, np.log(LEAST_SPREAD), -np.log(LEAST_SPREAD))
        scale = np.exp(fitted)
        residuals, mean_degrees = refit_mean(residuals, scale)
        response = fitted + (t_precision(residuals, scale) * residuals**2 - 1) / fisher

    noise = np.stack([linear, additive, residuals / scale])
    explained = entropy(effect) - entropy(noise)
    explained[-1] -= fitted.mean(axis=1)
    degrees = [np.full(len(cause), 3.0), additive_degrees + 1, mean_degrees + scale_degrees]
    return Fits(cause, effect, noise, explained - PARAMETER_CHARGE * (np.stack(degrees) - 3) / n)


def line_residuals(cause: Floats, effect: Floats) -> Floats:
    cause, effect = (values - values.mean(axis=1, keepdims=True) for values in (cause, effect))
    slope = (cause * effect).mean(axis=1) / ((cause * cause).mean(axis=1) + LEAST_SPREAD**2)
    residuals: Floats = effect - slope[:, None] * cause
    return residuals


def _spread(residuals: Floats) -> Floats:
    spread: Floats = np.abs(residuals).mean(axis=1, keepdims=True) + LEAST_SPREAD
    return spread
