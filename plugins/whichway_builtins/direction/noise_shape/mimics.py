"""Common mechanisms that a noise model fits backwards. A check is True where one may be at work."""

import numpy as np

from whichway_builtins.direction.noise_shape.description_length import LEAST_SPREAD, entropy
from whichway_builtins.direction.noise_shape.fit_check import MOST_CHECKED, fit_log_p
from whichway_builtins.direction.noise_shape.noise_models import LINE, Fits, fit_models
from whichway_builtins.direction.noise_shape.reasons import Reason, first_that_applies
from whichway_builtins.direction.noise_shape.thresholds import Thresholds
from whichway_builtins.direction.noise_shape.untie import put, take
from whichway_builtins.numerics.standard_pairs import (
    excess_kurtosis,
    looks_gaussian,
    mean_product,
    standardize,
)
from whichway_core import Array, Floats, Ints, Mask
from whichway_numerics.ranks import normal_scores

GAUSSIAN_ENTROPY = (1 + np.log(2 * np.pi)) / 2
# An end is this share of the range of the central 96%, with whatever lies beyond. It holds 8% of
# Gaussian values and 16% of uniform ones.
END = 0.15
OUTERMOST = 1 / 16


def mimic_of(winner: Fits, loser: Fits, model: Ints, limits: Thresholds) -> Array:
    """For each row, the reason that names the first mechanism suspected, or that of a call."""
    is_a_state = only_the_state_matters(winner, limits) | mostly_at_baseline(winner, limits)
    return first_that_applies(
        {
            Reason.TWO_STATES: is_a_state,
            Reason.GAUSSIAN_NOISE: has_gaussian_line(winner, model),
            Reason.SATURATES: could_saturate(winner, model, limits),
            Reason.SCALE: fits_rescaled(loser, winner, limits),
        }
    )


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


def has_gaussian_line(winner: Fits, model: Ints) -> Mask:
    """A line with Gaussian noise from a light-tailed cause: a gentle saturation, read backwards."""
    step = -(-winner.cause.shape[1] // MOST_CHECKED)
    light: Mask = (model == LINE) & (excess_kurtosis(winner.cause) < 0)
    return light & looks_gaussian(standardize(winner.noise[LINE][:, ::step])[0])


def could_saturate(winner: Fits, model: Ints, limits: Thresholds) -> Mask:
    """The seeming cause levels off at an end, and the relation is otherwise a plain trend.

    An effect that saturates, and is measured with error, piles up at a limit where its order is
    mere error. Only the backward models can describe that, so it passes for the cause.
    """
    cause, n = winner.cause, winner.cause.shape[1]
    scores = normal_scores(n) / normal_scores(n).std()
    effect_scores = put(scores, np.argsort(winner.effect, axis=1))
    r = mean_product(effect_scores, scores)
    trend = -np.log(1 - r[:, 0] ** 2 + LEAST_SPREAD) / 2
    beyond_trend = winner.information.max(axis=0) - trend
    # Saturation leaves nearly Gaussian noise about a backward line.
    noise_shape = GAUSSIAN_ENTROPY - entropy(standardize(winner.noise[LINE])[0])
    telling_noise = (model == LINE) & (noise_shape > limits.telling_noise)

    # Positive where the effect is higher than the trend predicts, with the trend turned to rise.
    excess = np.sign(r) * (effect_scores - r * scores)
    low = _End(cause, excess, limits)
    high = _End(-cause[:, ::-1], -excess[:, ::-1], limits)
    long_tailed_line = (model == LINE) & (excess_kurtosis(cause) > limits.long_tail)
    one_pile = np.zeros(len(cause), bool)
    for end in (low, high):
        # A true cause, such as a dose or a waiting time, may be densest at a sharp limit too.
        like_a_dose = long_tailed_line & end.is_sharp
        one_pile |= end.levels_off & (end.share > limits.piled_end) & ~like_a_dose
    # A gentler saturation at both ends leaves nearly uniform values, but without sharp limits.
    two_shoulders = (
        (np.minimum(low.share, high.share) > limits.shouldered_end)
        & (low.levels_off | high.levels_off)
        & ~(low.is_sharp & high.is_sharp)
    )
    suspect: Mask = (one_pile & (beyond_trend < limits.gain_of_a_pile)) | (
        two_shoulders & (beyond_trend < limits.gain_of_shoulders)
    )
    suspect &= (beyond_trend < trend) & ~telling_noise
    return suspect


class _End:
    """The low end of sorted rows of the seeming cause."""

    def __init__(self, cause: Floats, excess: Floats, limits: Thresholds) -> None:
        n = cause.shape[1]
        ranks = (n * np.array([0.005, 0.02, 0.03, 0.08, 0.25, 0.98])).round().astype(int)
        edge, first, inside, near, quartile, last = cause[:, np.minimum(ranks, n - 1)].T
        self.share: Floats = (cause < (first + END * (last - first))[:, None]).mean(axis=1)
        # Whether the outermost values go with less extreme effects than the trend predicts.
        self.levels_off: Mask = excess[:, : int(OUTERMOST * n) + 1].sum(axis=1) > 0
        # The mean gap between values in three bands, from the edge inwards.
        outer, middle, inner = (
            (inside - edge) / 0.025,
            (near - inside) / 0.05,
            (quartile - near) / 0.17,
        )
        fades = outer > limits.soft_edge * np.minimum(middle, inner)
        spikes = np.minimum(outer, middle) < limits.spiked_edge * inner
        self.is_sharp: Mask = ~fades & ~spikes
