"""P-values of t and F statistics, as logs that reach below the smallest float."""

import numpy as np
from scipy.special import betainc, betaln, hyp2f1, log_ndtr

from whichway_numerics.arrays import Floats, Ints

# Residual degrees of freedom, below which nothing is tested. Three matched pairs have so many.
FEWEST_FREEDOMS = 2
MANY_FREEDOMS, SMALL_ODDS = 200, 1 / 9


@np.errstate(invalid="ignore", divide="ignore")
def log_p_of_f(f: Floats, rank: Ints, freedom: Floats) -> Floats:
    """The natural log of the upper tail of F on `rank` and `freedom` degrees of freedom.

    A t-test with many freedoms takes Hill's (1970) normal deviate, which is good to seven digits
    there and several times as quick.
    """
    odds = f * rank / freedom
    y, b = (freedom - 0.5) * np.log1p(odds), 48 * (freedom - 0.5) ** 2
    series = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b) + y + 3
    log_p: Floats = np.log(2) + log_ndtr(-(series / b + 1) * np.sqrt(y))
    if (exact := (rank > 1) | (freedom < MANY_FREEDOMS) | (odds > SMALL_ODDS)).any():
        log_p[exact] = _log_beta_tail(1 / (1 + odds[exact]), freedom[exact] / 2, rank[exact] / 2)
    return np.minimum(log_p, 0)


def _log_beta_tail(x: Floats, a: Floats, b: Floats) -> Floats:
    """log Iₓ(a, b), also where it is too small for a float (DLMF 8.17.8)."""
    tail = betainc(a, b, x)
    log_tail: Floats = np.log(np.maximum(tail, 1e-290))
    if (tiny := tail < 1e-290).any():
        x, a, b = x[tiny], a[tiny], b[tiny]
        series = np.log(hyp2f1(a + b, 1, a + 1, x))
        log_tail[tiny] = a * np.log(x) + b * np.log1p(-x) - np.log(a) - betaln(a, b) + series
    return log_tail
