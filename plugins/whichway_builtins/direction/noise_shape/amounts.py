"""An effect with multiplicative noise, such as a waiting time, can mimic a cause."""

import numpy as np

from whichway_builtins.direction.noise_shape.fit_check import MOST_CHECKED, fit_log_p
from whichway_builtins.direction.noise_shape.noise_models import fit_both_ways
from whichway_builtins.direction.noise_shape.thresholds import Thresholds
from whichway_builtins.direction.noise_shape.untied_pairs import untied_pairs
from whichway_core import Covariates, Floats, Mask, Problem


def reverses_on_logs(xs: Floats, problem: Problem, score: Floats, limits: Thresholds) -> Mask:
    """Whether the seeming cause is an amount whose logarithm does about as well as the effect."""
    y, reverses = problem.y.values, np.zeros(len(xs), bool)
    for cause, suspect in enumerate(
        [(score > 0) & _is_amount(xs, limits), (score < 0) & _is_amount(y, limits)]
    ):
        if suspect.any():
            some = xs[suspect]
            logged = (some, _finite_log(y)) if cause else (_finite_log(some), y)
            called, _ = _best_fit(some, y, problem.covariates, cause)
            rival, log_p = _best_fit(*logged, problem.covariates, 1 - cause)
            lead = (called - rival) * min(len(y), MOST_CHECKED)
            reverses[suspect] = (log_p > np.log(limits.rescaled_p)) & (
                lead < limits.rescaled_margin
            )
    return reverses


def _best_fit(xs: Floats, y: Floats, covariates: Covariates, cause: int) -> Floats:
    """The best model's information and log p of fit, with x (0) or y (1) as the cause."""
    found = np.full((2, len(xs)), np.nan)
    for pairs in untied_pairs(xs, y, covariates):
        for rows, *both_ways in fit_both_ways(*pairs.adjusted):
            fits = both_ways[cause]
            found[:, pairs.rows[rows]] = (
                fits.information.max(axis=0),
                fit_log_p(fits.noise).max(axis=0),
            )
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
