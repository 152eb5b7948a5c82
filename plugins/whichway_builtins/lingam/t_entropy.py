"""The likelihood ratio of the two linear models, from approximate entropies."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_builtins.lingam.exponentials import entropy_moments
from whichway_builtins.lingam.t_base import Contrast, LinearDirection, about_linear
from whichway_builtins.numerics.standard_pairs import StandardPairs
from whichway_builtins.references import HYVARINEN
from whichway_core import About, Floats

SPARSE_WEIGHT = 79.047
SKEWED_WEIGHT = 7.4129
GAUSSIAN_LOG_COSH = 0.37457


@dataclass(frozen=True)
class TEntropy(LinearDirection):
    """Hyvärinen and Smith's likelihood ratio, from maximum-entropy approximations.

    H(y) + H(residual of x) − H(x) − H(residual of y), all standardised (JMLR 14, 2013).
    """

    name: ClassVar[str] = "t_entropy"
    per_skewness: ClassVar[float] = 0.1
    blur_power: ClassVar[float] = 3.5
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


def _negentropy(u: Floats) -> Floats:
    log_cosh, odd = np.empty((2, len(u)))
    entropy_moments(u, log_cosh, odd)
    return SPARSE_WEIGHT * (log_cosh - GAUSSIAN_LOG_COSH) ** 2 + SKEWED_WEIGHT * odd**2
