"""The DirectLiNGAM statistic T."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from whichway_builtins.lingam.kernel_variance import (
    COARSE,
    FINE,
    Kernel,
    Mesh,
    generalised_variance,
)
from whichway_builtins.lingam.t_base import Contrast, LinearDirection, about_linear, in_batches
from whichway_builtins.numerics.standard_pairs import StandardPairs
from whichway_core import About, Floats, Scores

WIDENED = "the values span too many kernel widths"
SHIMIZU = (
    "Shimizu S, Inazumi T, Sogawa Y, Hyvärinen A, Kawahara Y, Washio T, Hoyer PO, Bollen K (2011). "
    "DirectLiNGAM: a direct method for learning a linear non-Gaussian structural equation model. "
    "Journal of Machine Learning Research 12, 1225–1248."
)
BACH = (
    "Bach FR, Jordan MI (2002). Kernel independent component analysis. Journal of Machine Learning "
    "Research 3, 1–48."
)


@dataclass(frozen=True)
class TKernel(LinearDirection):
    """How much more the regressor and residual depend on each other for y → x than for x → y.

    T = M(y, residual of x) − M(x, residual of y), where M is the kernel generalised variance
    (Bach and Jordan, JMLR 3, 2002). `center=False` leaves the Gram matrices uncentred, as the
    `lingam` package does. `standardize=False` applies the kernel in the variables' own units.
    """

    center: bool = True
    standardize: bool = True

    name: ClassVar[str] = "t_kernel"
    blur_power: ClassVar[float] = 4.0
    about: ClassVar[About] = about_linear(
        "variables that are not Gaussian",
        "the kernel statistic of DirectLiNGAM",
        SHIMIZU,
        BACH,
        caveats={WIDENED: "The kernel was widened, so the value is on another scale."},
    )

    def score_resamples(self, x: Floats, y: Floats) -> Scores:
        # The coarse mesh's error is a few hundredths of the spread between resamples.
        return in_batches(partial(self.contrast, mesh=COARSE), x, y)

    def contrast(self, pairs: StandardPairs, mesh: Mesh = FINE) -> Contrast:
        valid = ~np.isnan(pairs.rho[:, 0])
        estimate, widened = np.full(len(valid), np.nan), np.zeros(len(valid), dtype=bool)
        if valid.any():
            couples = np.empty((len(valid), 2, 2, pairs.n))
            couples[:, 0, 0], couples[:, 0, 1] = pairs.y, pairs.x - pairs.rho * pairs.y
            couples[:, 1, 0], couples[:, 1, 1] = pairs.x, pairs.y - pairs.rho * pairs.x
            if not self.standardize:
                for own, spread in enumerate((pairs.y_spread, pairs.x_spread)):
                    couples[:, own, 0] *= spread
                    couples[:, 1 - own, 1] *= spread
            dependence, widened[valid] = generalised_variance(
                couples[valid], Kernel.for_samples(pairs.n), mesh, self.center
            )
            estimate[valid] = dependence[:, 0] - dependence[:, 1]
        caveats = {WIDENED: widened}
        return Contrast(estimate, {} if self.standardize else {"widened": widened}, caveats)
