"""The likelihood ratio of the two linear models, from approximate entropies."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_builtins.lingam.t_base import Contrast, LinearDirection, about_linear
from whichway_builtins.numerics.standard_pairs import StandardPairs, mean_product, row_mean
from whichway_builtins.references import HYVARINEN
from whichway_core import About, Floats

SPARSE_WEIGHT = 79.047
SKEWED_WEIGHT = 7.4129
GAUSSIAN_LOG_COSH = 0.37457
# cosh overflows at 710, which a standardised value, at most √n, can reach only in a longer row.
LONGEST_SAFE_ROW = 700**2


@dataclass(frozen=True)
class TEntropy(LinearDirection):
    """Hyvärinen and Smith's likelihood ratio, from maximum-entropy approximations.

    H(y) + H(residual of x) − H(x) − H(residual of y), all standardised (JMLR 14, 2013).
    """

    name: ClassVar[str] = "t_entropy"
    about: ClassVar[About] = about_linear(
        "variables that are not Gaussian",
        "the maximum-entropy likelihood ratio",
        HYVARINEN,
        caveats={},
    )

    def contrast(self, pairs: StandardPairs) -> Contrast:
        forward = _negentropy(pairs.x) + _negentropy(pairs.y_noise)
        backward = _negentropy(pairs.y) + _negentropy(pairs.x_noise)
        return Contrast(forward - backward, {}, {})


def entropy_ratio(x: Floats, y: Floats) -> Floats:
    """`t_entropy` for each row of x (rows × n) and y (1 × n or rows × n); NaN where degenerate."""
    return TEntropy().score_resamples(x, y).estimate


def _negentropy(u: Floats) -> Floats:
    if u.shape[1] <= LONGEST_SAFE_ROW:
        work = np.cosh(u)
        np.log(work, out=work)
    else:
        work = np.logaddexp(u, -u) - np.log(2)
    sparse = row_mean(work) - GAUSSIAN_LOG_COSH
    np.square(u, out=work)
    work *= -0.5
    skewed = mean_product(u, np.exp(work, out=work))
    return (SPARSE_WEIGHT * sparse**2 + SKEWED_WEIGHT * skewed**2)[:, 0]
