"""The samples that have every column, and tests among them that allow for how they vary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whichway_core import Covariates, Floats, Ints, Mask
from whichway_numerics.basis import NEGLIGIBLE, extend_basis
from whichway_numerics.residuals import Regression


@dataclass(frozen=True, eq=False)
class Sample:
    """The `complete` samples. `freedom` is their number, less the covariates' columns."""

    complete: Mask
    regression: Regression
    freedom: int
    groups: Ints | None

    @classmethod
    def of(cls, complete: Mask, covariates: Covariates) -> Self:
        """The samples in this mask, which must hold at least one."""
        basis, groups = covariates.smooth, covariates.groups
        return cls(
            complete,
            Regression(basis, None if complete.all() else complete[None].astype(float)),
            int(complete.sum()) - basis.shape[1],
            None if groups is None else groups[complete],
        )

    def adjust(self, columns: Floats) -> Floats:
        """(complete samples × k) residuals on the covariates; 0 for a column that they determine.

        `columns` is (all samples × k). A gap that is left in one is filled with its mean.
        """
        known = np.isfinite(columns) & self.complete[:, None]
        values = np.where(known, columns, 0).astype(float)
        means = values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        centred = np.where(known, values - means, 0)
        residuals = self.regression.residuals(centred.T[None])[0].T[self.complete]
        varies = _lengths(centred) > 1e-12 * _lengths(values)
        is_left = _lengths(residuals) > NEGLIGIBLE * _lengths(centred)
        adjusted: Floats = residuals * (varies & is_left)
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
        if self.groups is None:
            return 1.0
        sizes = np.bincount(self.groups)
        partners = sizes @ (sizes - 1) / len(noise)
        if not (partners and weights.any() and noise.any()):
            return 1.0
        # For each column: its correlation within groups, times a sample's number of partners.
        of_weights, of_noise = (
            np.sum(np.bincount(self.groups, column) ** 2) / (column @ column) - 1
            for column in (weights, noise)
        )
        return max(float(1 + of_weights * of_noise / partners), 1.0)


def span(*columns: Floats) -> Floats:
    """An orthonormal basis of these columns, or tables of columns."""
    stacked = np.column_stack(columns)
    return extend_basis(stacked[:, :0], stacked)


def residual_on(basis: Floats, column: Floats) -> Floats:
    """What is left of a column when an orthonormal basis is taken out."""
    rest: Floats = column - basis @ (basis.T @ column)
    return rest if np.linalg.norm(rest) > NEGLIGIBLE * np.linalg.norm(column) else 0 * rest


def _lengths(columns: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(columns, axis=0)
    return lengths
