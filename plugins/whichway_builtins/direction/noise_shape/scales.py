"""Whether a call holds on the other scales on which a variable might have been measured."""

import numpy as np
from scipy.special import logit

from whichway_builtins.direction.noise_shape.fit_check import MOST_CHECKED, fit_log_p
from whichway_builtins.direction.noise_shape.location_scale import likelihood_ratios
from whichway_builtins.direction.noise_shape.noise_models import fits_of
from whichway_builtins.direction.noise_shape.thresholds import Thresholds
from whichway_core import Covariates, Floats, Mask, Problem


def holds_for_logits(xs: Floats, problem: Problem, score: Floats) -> Mask:
    """Whether `location_scale` keeps its side when a proportion is replaced by its logit.

    A call always has that statistic's sign, so beta and M-values cannot get opposite ones.
    """
    holds = np.ones(len(xs), bool)
    y, covariates = problem.y.values, problem.covariates
    if (rows := _is_proportion(xs)).any():
        holds[rows] = likelihood_ratios(_finite_logit(xs[rows]), y, covariates) * score[rows] > 0
    if len(xs) and _is_proportion(y):
        holds &= likelihood_ratios(xs, _finite_logit(y), covariates) * score > 0
    return holds


def reverses_on_logs(xs: Floats, problem: Problem, score: Floats, limits: Thresholds) -> Mask:
    """Whether the seeming cause is an amount whose logarithm does about as well as the effect.

    An effect with multiplicative noise, such as a waiting time, can otherwise mimic a cause.
    """
    y, reverses = problem.y.values, np.zeros(len(xs), bool)
    suspects = (score > 0) & _is_amount(xs, limits), (score < 0) & _is_amount(y, limits)
    for cause, suspect in enumerate(suspects):
        if suspect.any():
            some = xs[suspect]
            logged = (some, _finite_log(y)) if cause else (_finite_log(some), y)
            called, _ = _best_fit(some, y, problem.covariates, cause)
            rival, log_p = _best_fit(*logged, problem.covariates, 1 - cause)
            lead = (called - rival) * min(len(y), MOST_CHECKED)
            fits = log_p > np.log(limits.rescaled_p)
            reverses[suspect] = fits & (lead < limits.rescaled_margin)
    return reverses


def _best_fit(xs: Floats, y: Floats, covariates: Covariates, cause: int) -> Floats:
    """The best model's information and log p of fit, with x (0) or y (1) as the cause."""
    found = np.full((2, len(xs)), np.nan)
    for rows, fits in fits_of(xs, y, covariates):
        half = slice(cause * len(rows), (cause + 1) * len(rows))
        each = fits.information[:, half], fit_log_p(fits.noise[:, half])
        found[:, rows] = np.max(each, axis=1)
    return found


def _is_amount(values: Floats, limits: Thresholds) -> Mask:
    """Crowded against one end, so that a logarithm changes its shape."""
    amounts = _from_nearer_end(values)
    spread = np.nanstd(amounts, axis=-1)
    return np.asarray(spread > limits.amount_spread * np.nanmean(amounts, axis=-1))


def _finite_log(values: Floats) -> Floats:
    """The end itself becomes half of the smallest other distance from it."""
    amounts = _from_nearer_end(values)
    edge = amounts.min(axis=-1, where=amounts > 0, initial=np.inf, keepdims=True) / 2
    logs: Floats = np.log(np.maximum(amounts, edge))
    return logs


def _from_nearer_end(values: Floats) -> Floats:
    """Not from zero, so that neither the variable's origin nor its sign can change a call."""
    centred = values - np.nanmean(values, axis=-1, keepdims=True, dtype=np.float64)
    low, high = (end(centred, axis=-1, keepdims=True) for end in (np.nanmin, np.nanmax))
    return np.asarray(np.where(-low < high, centred - low, high - centred))


def _is_proportion(values: Floats) -> Mask:
    return np.asarray(~((values < 0) | (values > 1)).any(axis=-1))


def _finite_logit(values: Floats) -> Floats:
    """Exact zeros and ones move in by half the nearest approach of any other value."""
    values = values.astype(np.float64)
    room = np.minimum(values, 1 - values)
    edge = room.min(axis=-1, where=room > 0, initial=0.5, keepdims=True) / 2
    logits: Floats = np.sign(0.5 - values) * logit(np.maximum(room, edge))
    return logits
