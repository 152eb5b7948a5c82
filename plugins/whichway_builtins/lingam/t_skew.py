"""The skewness-based direction statistic (Hyvärinen and Smith, JMLR 14, 2013)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from whichway_builtins.lingam.moment_contrast import contrast_variance, moment_contrast
from whichway_builtins.lingam.t_base import Contrast, LinearDirection, about_linear
from whichway_builtins.numerics.standard_pairs import StandardPairs, mean_product
from whichway_builtins.references import HYVARINEN
from whichway_core import About, Floats, Trait

LEAST_SKEWNESS_Z = 2.5
NOT_SKEWED = "the implied cause is not skewed"


@dataclass(frozen=True)
class TSkew(LinearDirection):
    """ρ·E[x²y − xy²], after turning each variable to positive skew. Needs a skewed cause."""

    name: ClassVar[str] = "t_skew"
    per_skewness: ClassVar[float] = 0.55
    traits: ClassVar[Trait] = LinearDirection.traits | Trait.ANALYTIC
    about: ClassVar[About] = about_linear(
        "a skewed cause",
        "the skewness statistic",
        HYVARINEN,
        caveats={NOT_SKEWED: "The sign then says nothing."},
        has_se=True,
    )

    def contrast(self, pairs: StandardPairs) -> Contrast:
        pairs = _turned(pairs)
        x, y = pairs.x, pairs.y
        curves = -(x**2), -(y**2)
        estimate = moment_contrast(pairs, *curves)
        x_z, y_z = _skewness_z(x), _skewness_z(y)
        # Turning a variable the other way makes the estimate jump, which no derivative shows.
        x_turn, y_turn = (
            2 * ndtr(-z) * (2 * pairs.rho * mean_product(curve, other))[:, 0] ** 2
            for z, curve, other in ((x_z, curves[0], y), (y_z, curves[1], x))
        )
        se = np.sqrt(contrast_variance(pairs, curves, (-2 * x, -2 * y)) + (x_turn + y_turn))
        symmetric = np.where(estimate > 0, x_z, y_z) < LEAST_SKEWNESS_Z
        return Contrast(estimate, {"se": se}, {NOT_SKEWED: symmetric})


def _turned(pairs: StandardPairs) -> StandardPairs:
    x_sign, y_sign = (np.where(mean_product(v**2, v) < 0, -1.0, 1.0) for v in (pairs.x, pairs.y))
    return replace(pairs, x=pairs.x * x_sign, y=pairs.y * y_sign, rho=pairs.rho * x_sign * y_sign)


def _skewness_z(u: Floats) -> Floats:
    """Skewness over its standard error, which heavy tails make far larger than √(6/n)."""
    squares = u**2
    skewness = mean_product(squares, u)
    influence = u * (squares - 3) - skewness * (1.5 * squares - 0.5)
    z: Floats = skewness / np.sqrt(mean_product(influence, influence) / u.shape[1])
    return z[:, 0]
