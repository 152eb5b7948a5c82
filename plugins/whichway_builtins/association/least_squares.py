"""Sums of squares for many rows on one design, each row over its own observed samples."""

from dataclasses import dataclass

import numpy as np

from whichway_builtins.numerics.compiled import compiled
from whichway_core import Floats, Ints

# A column with less than this share of its squared length left is redundant among the observed.
_REDUNDANT = 1e-10


@dataclass(frozen=True)
class Centred:
    """Rows less their means, with 0 in the gaps; `total` is each row's sum of squares.

    Row r lacks the samples `gaps[starts[r]:starts[r + 1]]`.
    """

    values: Floats
    total: Floats
    gaps: Ints
    starts: Ints

    @classmethod
    def of(cls, values: Floats) -> "Centred":
        centred, total = np.empty(values.shape), np.empty(len(values))
        starts = np.zeros(len(values) + 1, np.int64)
        _centre(np.ascontiguousarray(values), centred, total, starts)
        gaps = np.flatnonzero(np.isnan(values)) % values.shape[1] if starts[-1] else starts[:0]
        return cls(centred, total, gaps, starts)

    def products(self, columns: Floats) -> Floats:
        """(rows × k) inner products with (k × n) columns."""
        products = np.empty((len(self.values), len(columns)))
        _products(self.values, columns, products)
        return products


@dataclass(frozen=True)
class Fit:
    """Each row's fit on orthonormal nuisance columns, ready to take tested columns as well.

    A row with gaps has the Cholesky factor of the columns' Gram matrix among its observed.
    """

    rows: Centred
    factors: Floats
    coefficients: Floats
    residual: Floats
    rank: Ints

    @classmethod
    def of(cls, rows: Centred, basis: Floats) -> "Fit":
        coefficients = rows.products(np.ascontiguousarray(basis.T))
        count, width = coefficients.shape
        factors = np.empty((count if len(rows.gaps) else 0, width, width))
        rank = np.full(count, width)
        if len(rows.gaps):
            nothing = np.empty((count, 0, 0))
            _eliminate(basis, rows.gaps, rows.starts, nothing, factors, coefficients, rank)
        residual = rows.total - np.einsum("rk,rk->r", coefficients, coefficients)
        return cls(rows, factors, coefficients, residual, rank)

    def extended(self, tested: Floats, design: Floats) -> tuple[Floats, Floats, Ints]:
        """Add (k × n) orthonormal columns; `design` (n × (q + k)) holds them after the nuisance.

        Returns each row's (rows × k) orthonormal coefficients, the length of the last column
        among its observed, and how many of the columns are not redundant there.
        """
        coefficients = self.rows.products(tested)
        count, added = coefficients.shape
        rank = np.full(count, added)
        if not len(self.rows.gaps):
            return coefficients, np.ones(count), rank
        factors = np.empty((count, added, design.shape[1]))
        coefficients = np.hstack([self.coefficients, coefficients])
        gaps, starts = self.rows.gaps, self.rows.starts
        _eliminate(design, gaps, starts, self.factors, factors, coefficients, rank)
        return coefficients[:, -added:], factors[:, -1, -1], rank


@compiled
def _centre(values: Floats, centred: Floats, total: Floats, starts: Ints) -> None:
    n = values.shape[1]
    for row in range(len(values)):
        count, mean = 0, 0.0
        for sample in range(n):
            value = np.float64(values[row, sample])
            count += value == value
            mean += value if value == value else 0.0
        mean /= max(count, 1)
        squares = 0.0
        for sample in range(n):
            value = np.float64(values[row, sample])
            centred[row, sample] = deviation = value - mean if value == value else 0.0
            squares += deviation * deviation
        # What is left of a constant row is the rounding error of its mean.
        total[row] = 0.0 if squares < count * (1e-13 * mean) ** 2 else squares
        starts[row + 1] = starts[row] + n - count


@compiled
def _products(values: Floats, columns: Floats, products: Floats) -> None:
    """Not BLAS, whose rounding changes with a row's place in the block."""
    for row in range(len(values)):
        for column in range(len(columns)):
            total = 0.0
            for sample in range(values.shape[1]):
                total += values[row, sample] * columns[column, sample]
            products[row, column] = total


@compiled
def _eliminate(
    design: Floats,
    gaps: Ints,
    starts: Ints,
    known: Floats,
    factors: Floats,
    coefficients: Floats,
    rank: Ints,
) -> None:
    """Continue each row's Cholesky factor past its `known` lines, solving as it goes.

    Among the observed, the Gram matrix is the identity less the missing samples' outer products.
    A redundant column gets an infinite pivot, which zeroes its coefficient.
    """
    first, width = known.shape[1], design.shape[1]
    for row in range(len(coefficients)):
        for i in range(first, width):
            line = factors[row, i - first]
            for j in range(i + 1):
                line[j] = 1.0 if j == i else 0.0
            for gap in range(starts[row], starts[row + 1]):
                missing = design[gaps[gap]]
                for j in range(i + 1):
                    line[j] -= missing[i] * missing[j]
            left, solved = line[i], coefficients[row, i]
            for j in range(i):
                other = known[row, j] if j < first else factors[row, j - first]
                entry = line[j]
                for k in range(j):
                    entry -= line[k] * other[k]
                line[j] = entry = entry / other[j]
                left -= entry * entry
                solved -= entry * coefficients[row, j]
            line[i] = np.sqrt(left) if left > _REDUNDANT else np.inf
            coefficients[row, i] = solved / line[i]
            rank[row] -= left <= _REDUNDANT
