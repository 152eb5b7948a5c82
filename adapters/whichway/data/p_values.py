"""p-values travel as natural logs, and become plain numbers only in a table."""

import numpy as np

from whichway_core import Floats

# A p-value is never printed as 0; `log10_p` carries on below this.
SMALLEST_P = 1e-307
FREEDOMS_SEARCHED = 1.0, 1e7


def as_p(log_p: Floats) -> Floats:
    p: Floats = np.exp(np.maximum(log_p, np.log(SMALLEST_P)))
    return p


def as_z(log_p: Floats) -> Floats:
    """The size of the standard normal score that has this two-sided p-value."""
    from scipy.special import ndtri_exp

    z: Floats = -ndtri_exp(log_p - np.log(2))
    return z


def as_log_p(z: Floats) -> Floats:
    """The log of a standard normal score's two-sided p-value."""
    from scipy.special import log_ndtr

    log_p: Floats = np.log(2) + log_ndtr(-np.abs(z, dtype=float))
    return log_p


@np.errstate(invalid="ignore", divide="ignore")
def effect_interval(effect: Floats, se: Floats, p_linear: Floats) -> tuple[Floats, Floats]:
    """The 95% interval of each effect, from the t distribution in which it has its p-value.

    The tables do not hold the degrees of freedom, so these are found by bisection.
    """
    from scipy.special import stdtr, stdtrit

    t = np.abs(effect / se)
    fewer, more = (np.full(np.shape(t), end) for end in FREEDOMS_SEARCHED)
    for _ in range(30):
        freedom = np.sqrt(fewer * more)
        too_few = 2 * stdtr(freedom, -t) >= p_linear
        fewer, more = np.where(too_few, freedom, fewer), np.where(too_few, more, freedom)
    margin = se * stdtrit(more, 0.975)
    return effect - margin, effect + margin
