"""Common mechanisms that a noise model fits backwards. A check is True where one may be at work."""

import numpy as np

from whichway_builtins.direction.noise_shape.description_length import LEAST_SPREAD
from whichway_builtins.direction.noise_shape.fit_check import MOST_CHECKED, fit_log_p
from whichway_builtins.direction.noise_shape.noise_models import Fits, fit_models
from whichway_builtins.direction.noise_shape.thresholds import Thresholds
from whichway_builtins.direction.noise_shape.untie import put, take
from whichway_builtins.numerics.standard_pairs import standardize
from whichway_core import Floats, Mask
from whichway_numerics.ranks import normal_scores


def fits_rescaled(loser: Fits, winner: Fits, limits: Thresholds) -> Mask:
    """The losing direction does about as well once its effect is made Gaussian.

    A skewed or bounded effect, such as a count, otherwise passes for the cause.
    """
    n = loser.cause.shape[1]
    rival = fit_models(loser.cause, put(normal_scores(n), np.argsort(loser.effect, axis=1)))
    lead = (winner.information.max(axis=0) - rival.information.max(axis=0)) * min(n, MOST_CHECKED)
    fits = fit_log_p(rival.noise[:2]).max(axis=0) > np.log(limits.rescaled_p)
    rivals: Mask = fits & (lead < limits.rescaled_margin)
    return rivals


def only_the_state_matters(winner: Fits, limits: Thresholds) -> Mask:
    """The cause falls into two clusters, and within them the effect does not follow it.

    It is then a two-level variable in all but name, as a site that is on or off.
    """
    between, is_high = _two_clusters(winner.cause)
    suspect = (between > limits.clustered) & (
        _two_clusters(np.sort(winner.noise[1]))[0] < limits.clustered
    )
    if suspect.any():
        cause, effect = (
            _within(v[suspect], is_high[suspect]) for v in (winner.cause, winner.effect)
        )
        log_p = fit_log_p(take(effect, np.argsort(cause, axis=1)))
        suspect[suspect] = log_p > np.log(limits.associated_p)
    return suspect


def mostly_at_baseline(winner: Fits, limits: Thresholds) -> Mask:
    """Half of the cause's values, unlike the noise's, are all but equal: epimutations, say."""
    return (_tightest_half(winner.cause) < limits.at_baseline) & (
        _tightest_half(np.sort(winner.noise[1])) > limits.spread_out
    )


def _tightest_half(ordered: Floats) -> Floats:
    half, values = ordered.shape[1] // 2, standardize(ordered)[0]
    width: Floats = (values[:, half:] - values[:, :-half]).min(axis=1)
    return width


def _two_clusters(ordered: Floats) -> tuple[Floats, Mask]:
    """For each sorted row's best cut: the share of the variance it explains, and who is above."""
    n = ordered.shape[1]
    below = np.arange(1, n)
    shares = standardize(ordered)[0].cumsum(axis=1)[:, :-1] ** 2 / (below * (n - below))
    return shares.max(axis=1), np.arange(n) > shares.argmax(axis=1)[:, None]


def _within(values: Floats, is_high: Mask) -> Floats:
    """Standardised within each cluster."""
    for cluster in (is_high, ~is_high):
        mean, spread = (f(values, axis=1, where=cluster, keepdims=True) for f in (np.mean, np.std))
        values = np.where(cluster, (values - mean) / (spread + LEAST_SPREAD), values)
    return values
