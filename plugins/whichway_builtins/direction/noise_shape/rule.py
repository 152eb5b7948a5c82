"""From the fits of both directions to a reason for or against a call.

The likelihood picks the leading direction. A call then needs a model that fits that way and fails
the other, and no sign of a mechanism that is known to fit backwards.
"""

import numpy as np

from whichway_builtins.direction.noise_shape.description_length import LEAST_SPREAD
from whichway_builtins.direction.noise_shape.fit_check import MOST_CHECKED, fit_log_p
from whichway_builtins.direction.noise_shape.gaussian_copula import could_be_gaussian
from whichway_builtins.direction.noise_shape.mimics import mimic_of
from whichway_builtins.direction.noise_shape.noise_models import LINE, MODELS, Fits, fit_both_ways
from whichway_builtins.direction.noise_shape.reasons import Reason, first_that_applies
from whichway_builtins.direction.noise_shape.thresholds import Thresholds
from whichway_builtins.direction.noise_shape.untie import UntiedPairs
from whichway_builtins.lingam.t_entropy import TEntropy
from whichway_core import Columns, Floats, Ints, Mask
from whichway_core.arrays import gather_columns


def weigh(pairs: UntiedPairs, limits: Thresholds) -> Columns:
    """Each row's `location_scale` estimate, forced choice, reason, model and fit p-values."""
    x, y = pairs.adjusted
    gaussian = could_be_gaussian(pairs, limits)
    weighed = [
        (rows, _weigh_fits(fits, gaussian[rows], limits)) for rows, fits in fit_both_ways(x, y)
    ]
    columns = gather_columns(weighed, len(x))
    explained_in_full = np.minimum(x.std(axis=1), y.std(axis=1)) < LEAST_SPREAD
    columns["reason"][explained_in_full] = Reason.CONSTANT.value
    return columns


def choose_model(
    there: Floats, back: Floats, forward_leads: Mask, limits: Thresholds
) -> tuple[Ints, Mask, Mask]:
    """For each row, the simplest of `MODELS` that fits the leading way only, or else either way.

    `there` and `back` are the (models × rows) log p-values of the fits in each direction. Also
    gives which models fit that way only, and which either way.
    """
    leading, trailing = np.where(forward_leads, [there, back], [back, there])
    passes = np.log(limits.fits_p)
    is_line = np.arange(len(MODELS))[:, None] == LINE
    contrast = np.where(is_line, limits.line_contrast, limits.curve_contrast)
    # The trailing direction must fail this model and every simpler one.
    trailing_fits = np.logical_or.accumulate(trailing > passes)
    one_way = (leading > np.log(limits.lowest_fit_p)) & (trailing < contrast * leading)
    one_way &= ~trailing_fits
    either_way = one_way | (np.maximum(there, back) > passes)
    simplest = [one_way.argmax(axis=0), either_way.argmax(axis=0)]
    model = np.select([one_way.any(axis=0), either_way.any(axis=0)], simplest, len(MODELS) - 1)
    return model, one_way, either_way


def _weigh_fits(fits: Fits, gaussian: Mask, limits: Thresholds) -> Columns:
    ratio = fits.ratio
    there, back = np.split(fit_log_p(fits.noise), 2, axis=1)
    model, one_way, either_way = choose_model(there, back, ratio > 0, limits)
    own = model, np.arange(len(model))
    # Where a line fits, t_entropy sees departures from the Gaussian too slight for the likelihood.
    linear_ratio = np.where(either_way[LINE], _linear_ratio(fits), 0)

    lead = np.abs(ratio) * min(fits.cause.shape[1], MOST_CHECKED)
    lead_needed = np.where(model == LINE, 0, limits.curve_margin)
    association = fit_log_p(fits.effect).reshape(2, -1).max(axis=0)
    worse_fit = np.minimum(there[own], back[own])
    reason = first_that_applies(
        {
            Reason.FAILED: ~np.isfinite(ratio + worse_fit),
            Reason.WEAK: association > np.log(limits.associated_p),
            Reason.GAUSSIAN: gaussian,
            Reason.NEITHER: ~either_way[own],
            Reason.BOTH: worse_fit > np.log(limits.fits_p),
            Reason.CLOSE: ~one_way[own] | (lead <= lead_needed) | (linear_ratio * ratio < 0),
        }
    )
    # Mimics cost further fits, so they are sought only where a call still stands.
    if len(standing := np.flatnonzero(reason == Reason.CALLED.value)):
        winner, loser = (fits.side(standing, leading=one) for one in (True, False))
        reason[standing] = mimic_of(winner, loser, model[standing], limits)
    return {
        "estimate": ratio,
        "score": ratio + np.clip(linear_ratio, -limits.linear_say, limits.linear_say),
        "reason": reason,
        "model": np.array(MODELS, dtype=object)[model],
        "p_x_to_y": np.exp(there[own]),
        "p_y_to_x": np.exp(back[own]),
    }


def _linear_ratio(fits: Fits) -> Floats:
    """Taken in both orders of the samples, so that a swap changes the sign and no other bit."""
    there, back = TEntropy().estimates(fits.cause, fits.effect).reshape(2, -1)
    return np.nan_to_num((there - back) / 2)
