"""Taking covariates out, given an orthonormal basis of them."""

import numpy as np

from whichway_numerics.arrays import Floats
from whichway_numerics.basis import NEGLIGIBLE

# Keeps the fit defined when a row lacks every sample of some factor level.
RIDGE = 1e-9
SMALLEST_SCALE = 0.2


def without(columns: Floats, basis: Floats) -> Floats:
    """A column, or (samples × k) columns, less their fit. Single precision stays single."""
    if columns.dtype == np.float32:
        basis = basis.astype(np.float32, copy=False)
    fit: Floats = basis @ (basis.T @ columns)
    return np.subtract(columns, fit, out=fit)


def centred(rows: Floats) -> Floats:
    """Each row less its mean, with 0 in its gaps."""
    known = np.isfinite(rows)
    values = np.where(known, rows, 0)
    means = values.sum(axis=-1, keepdims=True) / np.maximum(known.sum(axis=-1, keepdims=True), 1)
    deviations: Floats = (values - means.astype(rows.dtype)) * known
    return deviations


def unit_residuals(rows: Floats, basis: Floats) -> Floats:
    """Each row, with its mean in its gaps, less its fit, at length 1; 0 if nothing is left."""
    filled = centred(rows.astype(float))
    residuals = without(filled.T, basis).T
    before, after = (np.linalg.norm(one, axis=-1, keepdims=True) for one in (filled, residuals))
    unit: Floats = residuals / np.where(after > NEGLIGIBLE * before, after, np.inf)
    return unit


def observed_residuals(rows: Floats, basis: Floats) -> Floats:
    """Each row less its fit over its own observed samples, with 0 in its gaps.

    `basis` starts with the intercept.
    """
    observed, filled = np.isfinite(rows), centred(rows)
    residuals = Regression(basis).residuals(filled)
    if basis.shape[1] > 1 and (gappy := ~observed.all(axis=1)).any():
        residuals[gappy] = Regression(basis, 1.0 * observed[gappy]).residuals(filled[gappy])
    residuals *= observed
    return residuals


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
            # Neighbouring rows often have the same weights, as a site's permutations do.
            is_new = np.append(True, (weights[1:] != weights[:-1]).any(axis=1))
            grams = np.stack([_gram(basis, row) for row in weights[is_new]])
            inverses = np.linalg.inv(grams + RIDGE * np.eye(basis.shape[1]))
            self.inverse = inverses[is_new.cumsum() - 1] if len(inverses) > 1 else inverses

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
