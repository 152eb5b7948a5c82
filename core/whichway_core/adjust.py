"""Taking covariates out of many rows at once, each over its own observed samples."""

import numpy as np

from whichway_core.arrays import Floats

# Keeps the fit defined when a row lacks every sample of some factor level.
RIDGE = 1e-9
SMALLEST_SCALE = 0.2


class Regression:
    """Least squares of each row on an orthonormal basis that starts with the intercept.

    `weights` (rows × samples) is 0 for a missing sample, or a resample's counts. Every product
    is taken row by row, so a row's result is the same to the last bit in any batch.
    `spread_basis`, where given, takes the place of `basis` in predicting the spread.
    """

    def __init__(
        self, basis: Floats, weights: Floats | None = None, spread_basis: Floats | None = None
    ) -> None:
        self.basis = basis
        self.weights = weights
        self.spread = None if spread_basis is None else Regression(spread_basis, weights)
        if weights is not None:
            distinct = weights[:1] if (weights == weights[0]).all() else weights
            grams = np.stack([_gram(basis, row) for row in distinct])
            self.inverse = np.linalg.inv(grams + RIDGE * np.eye(basis.shape[1]))

    def fit(self, values: Floats) -> Floats:
        """Fitted values for (rows × samples), or for (rows × variables × samples)."""
        stacked = values[:, None, :] if values.ndim == 2 else values
        if self.weights is None:
            coefficients = stacked @ self.basis
        else:
            weights = self.weights[:, None, :]
            coefficients = (np.where(weights > 0, stacked, 0) * weights) @ self.basis @ self.inverse
        fitted: Floats = coefficients @ self.basis.T
        return fitted[:, 0] if values.ndim == 2 else fitted

    def residuals(self, values: Floats) -> Floats:
        return values - self.fit(values)

    def scale(self, residuals: Floats) -> Floats:
        """The spread that the covariates predict for each sample, relative to the row's own."""
        predicted = (self.spread or self).fit(np.abs(residuals))
        typical = np.average(predicted, axis=1, weights=self.weights, keepdims=True)
        relative = np.divide(predicted, typical, out=np.ones_like(predicted), where=typical > 0)
        scale: Floats = np.maximum(relative, SMALLEST_SCALE)
        return scale

    def scaled_residuals(self, values: Floats) -> Floats:
        """Residuals freed of the covariates' effect on both mean and spread."""
        residuals = self.residuals(values)
        return self.residuals(residuals / self.scale(residuals))


def _gram(basis: Floats, weights: Floats) -> Floats:
    """The identity, corrected for the samples whose weight is not 1: usually few."""
    changed = np.flatnonzero(weights != 1)
    rows = basis[changed]
    gram: Floats = np.eye(basis.shape[1]) + (rows.T * (weights[changed] - 1)) @ rows
    return gram
