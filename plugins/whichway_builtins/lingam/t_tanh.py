"""The tanh-based direction statistic (Hyvärinen and Smith, JMLR 14, 2013)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_builtins.lingam.moment_contrast import contrast_variance, moment_contrast
from whichway_builtins.lingam.t_base import Contrast, LinearDirection, about_linear
from whichway_builtins.numerics.standard_pairs import StandardPairs, mean_product
from whichway_builtins.references import HYVARINEN
from whichway_core import About, Floats, Trait

LEAST_TAIL_Z = 2.5
# √n times the standard error of `_tail_weight` for a Gaussian variable.
GAUSSIAN_TAIL_ERROR = 0.3535
LIGHT_TAILS = "the implied cause lacks heavy tails"


@dataclass(frozen=True)
class TTanh(LinearDirection):
    """ρ·E[x·tanh y − y·tanh x]. Needs a heavy-tailed cause: light tails reverse its sign."""

    name: ClassVar[str] = "t_tanh"
    blur_power: ClassVar[float] = 1.5
    traits: ClassVar[Trait] = LinearDirection.traits | Trait.ANALYTIC
    about: ClassVar[About] = about_linear(
        "a heavy-tailed cause",
        "the tanh statistic",
        HYVARINEN,
        caveats={LIGHT_TAILS: "Light tails reverse the sign."},
        has_se=True,
    )

    def contrast(self, pairs: StandardPairs) -> Contrast:
        curves = np.tanh(pairs.x), np.tanh(pairs.y)
        estimate = moment_contrast(pairs, *curves)
        se = np.sqrt(contrast_variance(pairs, curves, (1 - curves[0] ** 2, 1 - curves[1] ** 2)))
        weight = np.where(
            estimate > 0, _tail_weight(pairs.x, curves[0]), _tail_weight(pairs.y, curves[1])
        )
        light = weight * pairs.n**0.5 < LEAST_TAIL_Z * GAUSSIAN_TAIL_ERROR
        return Contrast(estimate, {"se": se}, {LIGHT_TAILS: light})


def _tail_weight(u: Floats, tanh_u: Floats) -> Floats:
    """E[g′(u) − u·g(u)]: 0 for a Gaussian variable, by Stein's lemma, and positive for heavier."""
    return 1 - mean_product(tanh_u, tanh_u + u)[:, 0]
