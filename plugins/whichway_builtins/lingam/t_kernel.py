"""The DirectLiNGAM statistic T."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_builtins.lingam.kernel_variance import (
    COARSE,
    FINE,
    Kernel,
    Mesh,
    generalised_variance,
)
from whichway_builtins.lingam.t_base import Contrast, LinearDirection, about_linear
from whichway_builtins.numerics.standard_pairs import StandardPairs
from whichway_core import About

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
    about: ClassVar[About] = about_linear(
        "variables that are not Gaussian",
        "the kernel statistic of DirectLiNGAM",
        SHIMIZU,
        BACH,
        caveats={WIDENED: "The kernel was widened, so the value is on another scale."},
    )

    def contrast(self, pairs: StandardPairs) -> Contrast:
        return self._on_mesh(pairs, FINE)

    def resample_contrast(self, pairs: StandardPairs) -> Contrast:
        # Its error is a few hundredths of the spread between resamples.
        return self._on_mesh(pairs, COARSE)

    def _on_mesh(self, pairs: StandardPairs, mesh: Mesh) -> Contrast:
        valid = ~np.isnan(pairs.rho[:, 0])
        estimate, widened = np.full(len(valid), np.nan), np.zeros(len(valid), dtype=bool)
        if valid.any():
            x_unit, y_unit = (1.0, 1.0) if self.standardize else (pairs.x_spread, pairs.y_spread)
            x, y = np.broadcast_arrays(pairs.x * x_unit, pairs.y * y_unit)
            x_rest = pairs.x_noise * (pairs.unexplained * x_unit)
            y_rest = pairs.y_noise * (pairs.unexplained * y_unit)
            values, wide = generalised_variance(
                np.concatenate([y[valid], x[valid]]),
                np.concatenate([x_rest[valid], y_rest[valid]]),
                Kernel.for_samples(pairs.n),
                mesh,
                self.center,
            )
            estimate[valid] = np.subtract(*values.reshape(2, -1))
            widened[valid] = wide.reshape(2, -1).any(axis=0)
        caveats = {WIDENED: widened}
        return Contrast(estimate, {} if self.standardize else {"widened": widened}, caveats)
