"""From the fits of both directions to a forced choice and a guarded call."""

from enum import StrEnum

import numpy as np

from whichway_builtins.direction.noise_shape.description_length import LEAST_SPREAD
from whichway_builtins.direction.noise_shape.fit_check import MOST_CHECKED, fit_log_p
from whichway_builtins.direction.noise_shape.gaussian_copula import could_be_gaussian
from whichway_builtins.direction.noise_shape.mimics import (
    could_saturate,
    fits_rescaled,
    mostly_at_baseline,
    only_the_state_matters,
)
from whichway_builtins.direction.noise_shape.noise_models import (
    MODELS,
    Fits,
    fit_both_ways,
    likelihood_ratio,
)
from whichway_builtins.direction.noise_shape.untied_pairs import UntiedPairs
from whichway_builtins.lingam.t_entropy import entropy_ratio
from whichway_core import Columns, Floats, Mask
from whichway_core.arrays import gather_columns

ASSOCIATED = np.log(0.001)
FITS = np.log(0.01)
# Estimating a model leaves some dependence in sharp-edged noise, and a hidden cause leaves much
# both ways. So a fit is judged against its rival's: p may be this low, if log p is far lower there.
LOWEST_FIT = np.log(0.001)
CONTRASTS = np.array([[20.0], [3.0], [3.0]])
# Nats of likelihood, also by model: a curve mimics a direction far more easily than a line does.
MARGINS = np.array([0.0, 30.0, 30.0])
# Where a line fits, t_entropy sees departures from the Gaussian that are too slight for the
# likelihood. A gentle curve misleads it badly, so it may add no more nats a sample than this.
LINEAR_SAY = 0.02


class Reason(StrEnum):
    """Why a call was not made, in order of precedence, and last why one was."""

    CATEGORICAL = "categorical variable"
    CONSTANT = "constant variable"
    TWO_LEVELS = "two-level variable"
    FEW_SAMPLES = "too few samples"
    FEW_VALUES = "few distinct values"
    TIED = "many tied values"
    FAILED = "fit failed"
    WEAK = "association too weak"
    GAUSSIAN = "could be Gaussian"
    NEITHER = "no model fits"
    BOTH = "fits both ways"
    CLOSE = "weak or mixed evidence"
    TWO_STATES = "two-state variable"
    GAUSSIAN_NOISE = "line with Gaussian noise"
    SCALE = "depends on the scale"
    DISAGREES = "statistic disagrees"
    CALLED = "fits one way only"


def unjudged(rows: int, reason: Reason) -> Columns:
    """The columns of `judge` for rows without a fit."""
    numbers = {
        name: np.full(rows, np.nan) for name in ("estimate", "score", "p_x_to_y", "p_y_to_x")
    }
    return numbers | {
        "reason": np.full(rows, reason.value, object),
        "model": np.full(rows, "", object),
    }


def judge(pairs: UntiedPairs) -> Columns:
    """Each row's `location_scale` estimate, forced choice, reason, model and fit p-values."""
    x, y = pairs.adjusted()
    gaussian = could_be_gaussian(pairs)
    judged = [
        (rows, _weigh(forward, backward, gaussian[rows]))
        for rows, forward, backward in fit_both_ways(x, y)
    ]
    columns = gather_columns(judged, len(x))
    columns["reason"][np.minimum(x.std(axis=1), y.std(axis=1)) < LEAST_SPREAD] = (
        Reason.CONSTANT.value
    )
    return columns


def _weigh(forward: Fits, backward: Fits, gaussian: Mask) -> Columns:
    log_p = fit_log_p(np.stack([forward.noise, backward.noise]))  # (directions × models × rows)
    ratio = likelihood_ratio(forward, backward)
    ahead, behind = np.where(ratio > 0, log_p, log_p[::-1])

    fits_behind = np.logical_or.accumulate(behind > FITS)  # This model or a simpler one.
    one_way = (ahead > LOWEST_FIT) & (behind < CONTRASTS * ahead) & ~fits_behind
    fitting = one_way | (log_p.max(axis=0) > FITS)
    model = np.select(
        [one_way.any(axis=0), fitting.any(axis=0)],
        [one_way.argmax(axis=0), fitting.argmax(axis=0)],
        -1,
    )
    chosen = model, np.arange(len(model))

    linear_ratio = np.where(fitting[0], _linear_ratio(forward, backward), 0)
    margin = np.abs(ratio) * min(forward.cause.shape[1], MOST_CHECKED)
    association = fit_log_p(np.stack([forward.effect, backward.effect])).max(axis=0)
    objections = {
        Reason.FAILED: ~np.isfinite(ratio + log_p.sum(axis=(0, 1))),
        Reason.WEAK: association > ASSOCIATED,
        Reason.GAUSSIAN: gaussian,
        Reason.NEITHER: ~fitting[chosen],
        Reason.BOTH: log_p.min(axis=0)[chosen] > FITS,
        Reason.CLOSE: ~one_way[chosen] | (margin <= MARGINS[model]) | (linear_ratio * ratio < 0),
    }
    phrases = [reason.value for reason in objections]
    reason = np.select(list(objections.values()), phrases, Reason.CALLED.value).astype(object)
    called = np.flatnonzero(reason == Reason.CALLED.value)
    if len(called):
        winner, loser = (
            Fits.chosen(side, forward, backward, called) for side in (ratio > 0, ratio <= 0)
        )
        mimics = {
            Reason.TWO_STATES: only_the_state_matters(winner) | mostly_at_baseline(winner),
            Reason.GAUSSIAN_NOISE: (model[called] == 0) & could_saturate(winner),
            Reason.SCALE: fits_rescaled(loser, winner),
        }
        reason[called] = np.select(list(mimics.values()), list(mimics), Reason.CALLED.value)
    return {
        "estimate": ratio,
        "score": ratio + np.clip(linear_ratio, -LINEAR_SAY, LINEAR_SAY),
        "reason": reason,
        "model": np.array(MODELS, dtype=object)[model],
        "p_x_to_y": np.exp(log_p[0][chosen]),
        "p_y_to_x": np.exp(log_p[1][chosen]),
    }


def _linear_ratio(forward: Fits, backward: Fits) -> Floats:
    """Taken in both orders of the samples, so that a swap changes the sign and no other bit."""
    there, back = (entropy_ratio(fits.cause, fits.effect) for fits in (forward, backward))
    return np.nan_to_num((there - back) / 2)
