"""The samples that have every column, and tests among them that allow for how they vary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whichway_core import Covariates, Floats, Mask
from whichway_numerics.basis import NEGLIGIBLE, extend_basis
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import Regression, centred


@dataclass(frozen=True, eq=False)
class CompleteCases:
    """The `complete` samples. `freedom` is their number, less the covariates' columns."""

    complete: Mask
    regression: Regression
    freedom: int
    grouping: Grouping | None

    @classmethod
    def of(cls, complete: Mask, covariates: Covariates, also: Floats | None = None) -> Self:
        """The samples in this mask, which must hold at least one. `also` are more covariates."""
        basis = covariates.smooth
        if also is not None:
            basis = extend_basis(basis, centred(also.T.astype(float)).T)
        grouping = covariates.grouping and covariates.take(np.flatnonzero(complete)).grouping
        regression = Regression(basis, None if complete.all() else complete[None].astype(float))
        return cls(complete, regression, int(complete.sum()) - basis.shape[1], grouping)

    def adjust(self, columns: Floats) -> Floats:
        """(complete samples × k) residuals on the covariates; 0 for a column that they determine.

        `columns` is (all samples × k). A gap that is left in one is filled with its mean.
        """
        rows = np.where(self.complete, columns.T.astype(float), np.nan)
        filled = centred(rows)
        residuals = self.regression.residuals(filled[None])[0][:, self.complete]
        raw, about_mean, left = (
            np.linalg.norm(one, axis=1) for one in (np.nan_to_num(rows), filled, residuals)
        )
        adjusted: Floats = residuals.T * (
            (about_mean > 1e-12 * raw) & (left > NEGLIGIBLE * about_mean)
        )
        return adjusted

    def variance(self, weights: Floats, noise: Floats) -> float:
        """Of the sum of `weights` × `noise`, where the two are unrelated.

        It is the larger of the usual and the sandwich estimate. The usual one fails where the
        noise's size follows the weights, and the sandwich where a few samples hold the weight.
        """
        usual = (weights @ weights) * (noise @ noise)
        sandwich = len(noise) * (weights**2 @ noise**2)
        return float(max(usual, sandwich) / self.freedom * self._design_effect(weights, noise))

    def z(self, first: Floats, second: Floats) -> float:
        """The standard normal score of two adjusted columns' correlation."""
        if not (product := float(first @ second)):
            return 0.0
        noise = second - first * product / (first @ first)
        t2 = product**2 / max(self.variance(first, noise), 1e-12 * product**2)
        # From Student's t to the normal scale.
        return float(np.sign(product) * np.sqrt((self.freedom - 1.5) * np.log1p(t2 / self.freedom)))

    def _design_effect(self, weights: Floats, noise: Floats) -> float:
        """Moulton's factor: a sum varies more where members of a group resemble each other."""
        if self.grouping is None:
            return 1.0
        correlations = self.grouping.correlation(np.column_stack([weights, noise]))
        return max(float(1 + self.grouping.partners()[0] * correlations.prod()), 1.0)
