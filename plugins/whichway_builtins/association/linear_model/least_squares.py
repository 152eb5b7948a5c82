"""Sums of squares for many rows on one design, each row over its own observed samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichway_builtins.association.linear_model.kernels import (
    REDUNDANT,
    add_gram,
    factorise,
    products,
    solve_back,
    solve_forward,
)
from whichway_builtins.numerics.compiled import compiled
from whichway_core import Block, Floats, Ints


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
    def of(cls, block: Block) -> "Centred":
        """The block's rows, centred once for all the phenotypes."""

        def centre() -> "Centred":
            values = np.ascontiguousarray(block.values)
            centred, total = np.empty(values.shape), np.empty(len(values))
            starts = np.zeros(len(values) + 1, np.int64)
            _centre(values, centred, total, starts)
            gaps = np.empty(starts[-1] + 1, np.int64)
            if starts[-1]:
                _list_gaps(values, starts, gaps)
            return cls(centred, total, gaps[:-1], starts)

        return block.shared("centred", centre)

    @property
    def observed(self) -> Ints:
        """How many samples each row has."""
        counts: Ints = self.values.shape[1] - np.diff(self.starts)
        return counts


@dataclass(frozen=True)
class Fit:
    """Each row's fit on orthonormal nuisance columns, ready to take tested columns as well.

    A row with gaps has the Cholesky factor of the columns' Gram matrix among its observed.
    """

    rows: Centred
    factors: Floats
    coefficients: Floats

    @classmethod
    def of(cls, rows: Centred, basis: Floats) -> "Fit":
        coefficients = products(rows.values, basis.T)
        count, width = coefficients.shape
        factors = np.empty((count if len(rows.gaps) else 0, width, width))
        if len(rows.gaps):
            _factorise_rows(basis, rows.gaps, rows.starts, factors, coefficients)
        return cls(rows, factors, coefficients)

    def leading(self, width: int) -> "Fit":
        """The fit on the first `width` columns alone."""
        factors = np.ascontiguousarray(self.factors[:, :width, :width])
        return Fit(self.rows, factors, self.coefficients[:, :width])

    @cached_property
    def residual(self) -> Floats:
        """Each row's sum of squares about its fit."""
        left: Floats = self.rows.total - np.einsum("rk,rk->r", self.coefficients, self.coefficients)
        return left

    @cached_property
    def rank(self) -> Ints:
        """How many of the columns are not redundant among each row's observed."""
        rank = np.full(len(self.coefficients), self.coefficients.shape[1])
        if len(self.factors):
            partial = np.diff(self.rows.starts) > 0
            rank[partial] -= np.isinf(np.diagonal(self.factors, 0, 1, 2)[partial]).sum(axis=1)
        return rank

    def remainder(self, values: Floats, basis: Floats) -> Floats:
        """(rows × samples) `values` less their fit on `basis`, with this fit's gaps, as zeros."""
        rows = self.rows
        gaps = np.repeat(np.arange(len(values)), np.diff(rows.starts)), rows.gaps
        left = np.array(values, order="C")
        left[gaps] = 0
        coefficients = products(left, basis.T)
        _solve_rows(self.factors, rows.starts, coefficients)
        _subtract(left, coefficients, np.ascontiguousarray(basis.T))
        left[gaps] = 0
        return left

    def extended(self, tested: Floats, design: Floats) -> tuple[Floats, Floats, Ints]:
        """Add (k × n) orthonormal columns; `design` (n × (q + k)) holds them after the nuisance.

        Returns each row's (rows × k) orthonormal coefficients, the length of the last column
        among its observed, and how many of the columns are not redundant there.
        """
        coefficients = products(self.rows.values, tested)
        count, added = coefficients.shape
        rank = np.full(count, added)
        if not len(self.rows.gaps):
            return coefficients, np.ones(count), rank
        factors = np.ones((count, added, design.shape[1]))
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
def _list_gaps(values: Floats, starts: Ints, gaps: Ints) -> None:
    for row in range(len(values)):
        at = starts[row]
        if at < starts[row + 1]:
            for sample in range(values.shape[1]):
                gaps[at] = sample  # Written always and kept at a gap: a branch would mispredict.
                at += values[row, sample] != values[row, sample]


@compiled
def observed_gram(design: Floats, missing: Ints, scratch: Floats, gram: Floats) -> None:
    """The Gram matrix of orthonormal columns without the `missing` samples, in `gram`'s corner.

    It is the identity less those samples' outer products. `scratch` is (columns × samples).
    """
    width = design.shape[1]
    gram[:] = 0.0
    for column in range(width):
        gram[column, column] = 1.0
        for gap in range(len(missing)):
            scratch[column, gap] = design[np.uintp(missing[gap]), column]
    add_gram(scratch, len(missing), -1.0, gram)


@compiled
def _factorise_rows(
    basis: Floats, gaps: Ints, starts: Ints, factors: Floats, coefficients: Floats
) -> None:
    width = basis.shape[1]
    scratch = np.empty((width, len(basis)))
    for row in range(len(coefficients)):
        if starts[row] == starts[row + 1]:
            continue
        factor, solved = factors[row], coefficients[row]
        observed_gram(basis, gaps[starts[row] : starts[row + 1]], scratch, factor)
        factorise(factor, REDUNDANT)
        solve_forward(factor, solved)


@compiled
def _solve_rows(factors: Floats, starts: Ints, coefficients: Floats) -> None:
    for row in range(len(coefficients)):
        if starts[row] < starts[row + 1]:
            solve_forward(factors[row], coefficients[row])
            solve_back(factors[row], coefficients[row])


@compiled
def _subtract(values: Floats, coefficients: Floats, columns: Floats) -> None:
    for row in range(len(values)):
        for column in range(len(columns)):
            weight = coefficients[row, column]
            for sample in range(values.shape[1]):
                values[row, sample] -= weight * columns[column, sample]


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

    A redundant column gets an infinite pivot, as in `factorise`.
    """
    first, width = known.shape[1], design.shape[1]
    for row in range(len(coefficients)):
        if starts[row] == starts[row + 1]:
            continue
        for i in range(first, width):
            line = factors[row, i - first]
            for j in range(i + 1):
                line[j] = 1.0 if j == i else 0.0
            for gap in range(starts[row], starts[row + 1]):
                sample = np.uintp(gaps[gap])
                weight = design[sample, i]
                for j in range(i + 1):
                    line[j] -= weight * design[sample, j]
            left, solved = line[i], coefficients[row, i]
            for j in range(i):
                other = known[row, j] if j < first else factors[row, j - first]
                entry = line[j]
                for k in range(j):
                    entry -= line[k] * other[k]
                line[j] = entry = entry / other[j]
                left -= entry * entry
                solved -= entry * coefficients[row, j]
            line[i] = np.sqrt(left) if left > REDUNDANT else np.inf
            coefficients[row, i] = solved / line[i]
            rank[row] -= left <= REDUNDANT
