"""Sums of squares for many rows on one design, each row over its own observed samples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whichway_builtins.association.linear_model.kernels import (
    REDUNDANT,
    TILE_COLUMNS,
    TILE_ROWS,
    add_gram,
    add_tile,
    factorise,
    products,
    solve_back,
    solve_forward,
)
from whichway_core import Block, Floats, Ints
from whichway_numerics.compiled import (
    compiled,
    prefetch,
    prefetch_row,
    read_only,
)

# So many samples are searched for gaps at once.
STRETCH = 64


@dataclass(frozen=True)
class Centred:
    """Rows less their means, with 0 in the gaps; `total` is each row's sum of squares.

    Row r lacks the samples `gaps[starts[r]:starts[r + 1]]`. Centring a row again takes less time
    than storing it, so most fits need only the `source`.
    """

    source: Floats
    means: Floats
    total: Floats
    gaps: Ints
    starts: Ints

    @classmethod
    def of(cls, block: Block) -> "Centred":
        """The block's rows, centred once for all the phenotypes."""
        no_columns = np.empty((0, block.values.shape[1]))
        return block.shared("centred", lambda: cls.with_products(block.values, no_columns)[0])

    @classmethod
    def with_products(cls, values: Floats, columns: Floats) -> tuple["Centred", Floats]:
        """The rows, and their (rows × k) products with (k × n) `columns`, in one sweep."""
        values = read_only(values)
        means, total, starts, found = _sweep(values, columns)
        gaps = np.empty(starts[-1] + 1, np.int64)
        if starts[-1]:
            _list_gaps(values, starts, gaps)
        return cls(values, means, total, gaps[:-1], starts), found

    @cached_property
    def values(self) -> Floats:
        centred, (means, total) = np.empty(self.source.shape), np.empty((2, len(self.source)))
        _centre(self.source, centred, means, total, np.zeros_like(self.starts))
        return centred

    @property
    def observed(self) -> Ints:
        """How many samples each row has."""
        counts: Ints = self.source.shape[1] - np.diff(self.starts)
        return counts


@dataclass(frozen=True)
class Fit:
    """Each row's fit on orthonormal nuisance columns, ready to take tested columns as well.

    A row with gaps has the Cholesky factor of the columns' Gram matrix among its observed.
    `products` are the rows' with the columns, and `foreseen` holds one set of tested columns and
    the products with those.
    """

    rows: Centred
    factors: Floats
    coefficients: Floats
    products: Floats
    foreseen: tuple[Floats, Floats]

    @classmethod
    def of(cls, values: Floats, basis: Floats, tested: Floats) -> "Fit":
        """The (k × n) `tested` columns that `products_with` will get first share this sweep."""
        count, width = len(values), basis.shape[1]
        rows, found = Centred.with_products(values, np.vstack([basis.T, tested]))
        coefficients = found[:, :width].copy()
        factors = np.empty((count if len(rows.gaps) else 0, width, width))
        if len(rows.gaps):
            _factorise_rows(basis, rows.gaps, rows.starts, factors, coefficients)
        return cls(rows, factors, coefficients, found[:, :width], (tested, found[:, width:].copy()))

    def leading(self, width: int) -> "Fit":
        """The fit on the first `width` columns alone."""
        return replace(
            self, coefficients=self.coefficients[:, :width], products=self.products[:, :width]
        )

    @cached_property
    def residual(self) -> Floats:
        """Each row's sum of squares about its fit."""
        left: Floats = self.rows.total - np.einsum("rk,rk->r", self.coefficients, self.coefficients)
        return left

    @cached_property
    def rank(self) -> Ints:
        """How many of the columns are not redundant among each row's observed."""
        count, width = self.coefficients.shape
        rank = np.full(count, width)
        if len(self.factors):
            partial, pivots = np.diff(self.rows.starts) > 0, np.diagonal(self.factors, 0, 1, 2)
            rank[partial] -= np.isinf(pivots[partial, :width]).sum(axis=1)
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

    def products_with(self, tested: Floats) -> Floats:
        """The rows' (rows × k) products with (k × n) columns."""
        foreseen, found = self.foreseen
        return found if tested is foreseen else _sweep(self.rows.source, tested)[-1]

    def extended(self, coefficients: Floats, design: Floats) -> tuple[Floats, Floats, Ints]:
        """Add the last k of the orthonormal `design`, given the rows' products with those columns.

        Returns each row's (rows × k) orthonormal coefficients, the length of the last column
        among its observed, and how many of the columns are not redundant there.
        """
        count, added = coefficients.shape
        rank = np.full(count, added)
        if not len(self.rows.gaps):
            return coefficients, np.ones(count), rank
        factors = np.ones((count, added, design.shape[1]))
        coefficients = np.hstack([self.coefficients, coefficients])
        gaps, starts = self.rows.gaps, self.rows.starts
        _eliminate(design, gaps, starts, self.factors, factors, coefficients, rank)
        return coefficients[:, -added:], factors[:, -1, -1], rank


def _sweep(values: Floats, columns: Floats) -> tuple[Floats, Floats, Ints, Floats]:
    """The rows' `means`, `total` and `starts`, and their products with the columns."""
    (means, total), starts = np.empty((2, len(values))), np.zeros(len(values) + 1, np.int64)
    found = np.zeros((len(values), len(columns)))
    _centred_products(values, np.array(columns, float, order="C"), means, total, starts, found)
    return means, total, starts, found


@compiled
def _centred_products(
    values: Floats, columns: Floats, means: Floats, total: Floats, starts: Ints, found: Floats
) -> None:
    n, turns = values.shape[1], -(-len(columns) // TILE_COLUMNS)
    share, tile = TILE_ROWS * n // max(turns, 1), np.empty((TILE_ROWS, n))
    for first in range(0, len(values), TILE_ROWS):
        stop = min(first + TILE_ROWS, len(values))
        _centre(values[first:stop], tile, means[first:], total[first:], starts[first:])
        for turn in range(turns):
            prefetch(values, stop * n + turn * share, share)
            add_tile(tile[: stop - first], columns, 0, turn * TILE_COLUMNS, n, 1.0, found[first:])


@compiled
def _centre(values: Floats, centred: Floats, means: Floats, total: Floats, starts: Ints) -> None:
    n = values.shape[1]
    for row in range(len(values)):
        count, mean = 0, 0.0
        for sample in range(n):
            value = np.float64(values[row, sample])
            count += value == value
            mean += value if value == value else 0.0
        means[row] = mean = mean / max(count, 1)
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
        prefetch_row(values, row + 1)
        at = starts[row]
        for first in range(0, values.shape[1] if at < starts[row + 1] else 0, STRETCH):
            some, missing = values[row, first : first + STRETCH], 0
            for sample in range(len(some)):
                missing += some[sample] != some[sample]
            for sample in range(len(some) if missing else 0):
                gaps[at] = first + sample  # Kept only at a gap: a branch would mispredict.
                at += some[sample] != some[sample]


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
    first, width = design.shape[1] - factors.shape[1], design.shape[1]
    for row in range(len(coefficients)):
        if starts[row] == starts[row + 1]:
            continue
        for i in range(first, width):
            line = factors[row, i - first]
            for j in range(i + 1):
                line[j] = 1.0 if j == i else 0.0
            _subtract_outer(design, gaps[starts[row] : starts[row + 1]], line[: i + 1])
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


@compiled
def _subtract_outer(design: Floats, samples: Ints, line: Floats) -> None:
    """Take these samples' share out of a line of the Gram matrix, which ends on its diagonal."""
    i, fours = len(line) - 1, len(samples) // 4 * 4
    for at in range(0, fours, 4):
        a, b = design[np.uintp(samples[at])], design[np.uintp(samples[at + 1])]
        c, d = design[np.uintp(samples[at + 2])], design[np.uintp(samples[at + 3])]
        ai, bi, ci, di = a[i], b[i], c[i], d[i]
        for j in range(len(line)):
            line[j] -= ai * a[j] + bi * b[j] + ci * c[j] + di * d[j]
    for sample in samples[fours:]:
        for j in range(len(line)):
            line[j] -= design[sample, i] * design[sample, j]
