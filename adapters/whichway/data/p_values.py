"""p-values travel as natural logs, and become plain numbers only in a table."""

import numpy as np

from whichway_core import Floats

# A p-value is never printed as 0; `log10_p` carries on below this.
SMALLEST_P = 1e-307


def as_p(log_p: Floats) -> Floats:
    p: Floats = np.exp(np.maximum(log_p, np.log(SMALLEST_P)))
    return p


def as_z(log_p: Floats) -> Floats:
    """The size of the standard normal score that has this two-sided p-value."""
    from scipy.special import ndtri_exp

    z: Floats = -ndtri_exp(log_p - np.log(2))
    return z
