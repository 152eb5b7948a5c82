"""Residuals of many rows of normal scores, in single precision."""

import numpy as np

from whichway_builtins.numerics.compiled import compiled
from whichway_builtins.numerics.lanes import LANES, load, multiply_add, padded, repeat, store
from whichway_builtins.numerics.ordering import Ordering
from whichway_core import Floats, Ints

# Each round of refilling a few gaps with their fitted values shrinks the error by their leverage.
REFILLS = 3
ROWS_PER_SWEEP = 32


class Projection:
    """Takes an orthonormal (n × q) basis out of rows that have at most a few gaps."""

    def __init__(self, basis: Floats) -> None:
        self.basis = padded(basis)
        self.forward, self.back = _panels(basis), _panels(basis.T)

    def residuals(self, ordering: Ordering) -> Floats:
        """(rows × n) residuals of the rows' normal scores, NaN where missing."""
        scores = ordering.scores()
        coefficients = _product(scores, self.forward)
        if ordering.observed.min() < scores.shape[1]:
            _refill(ordering.samples, ordering.observed, self.basis, scores, coefficients)
        scores -= _product(coefficients, self.back)[:, : scores.shape[1]]
        return scores


def _panels(matrix: Floats) -> Floats:
    """(panels × rows × lanes): a vector's worth of columns at a time, each read in one sweep."""
    return padded(padded(matrix).reshape(len(matrix), -1, LANES).swapaxes(0, 1))


def _product(left: Floats, panels: Floats) -> Floats:
    product = np.empty((len(left), len(panels) * LANES), np.float32)
    _multiply(left, panels, product)
    return product


@compiled
def _multiply(left: Floats, panels: Floats, product: Floats) -> None:
    """Not BLAS, whose rounding changes with a row's place and would swap neighbouring ranks."""
    last, width, depth = len(left) - 1, product.shape[1], panels.shape[1]
    for first in range(0, last + 1, ROWS_PER_SWEEP):
        for panel, group in np.ndindex(
            len(panels), (min(last - first, ROWS_PER_SWEEP - 1)) // 8 + 1
        ):
            column, r0 = panel * LANES, first + 8 * group
            r1, r2, r3, r4 = (
                min(r0 + 1, last),
                min(r0 + 2, last),
                min(r0 + 3, last),
                min(r0 + 4, last),
            )
            r5, r6, r7 = min(r0 + 5, last), min(r0 + 6, last), min(r0 + 7, last)
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat(0.0)
            for inner in range(depth):
                lanes = load(panels, (panel * depth + inner) * LANES)
                s0 = multiply_add(repeat(left[r0, inner]), lanes, s0)
                s1 = multiply_add(repeat(left[r1, inner]), lanes, s1)
                s2 = multiply_add(repeat(left[r2, inner]), lanes, s2)
                s3 = multiply_add(repeat(left[r3, inner]), lanes, s3)
                s4 = multiply_add(repeat(left[r4, inner]), lanes, s4)
                s5 = multiply_add(repeat(left[r5, inner]), lanes, s5)
                s6 = multiply_add(repeat(left[r6, inner]), lanes, s6)
                s7 = multiply_add(repeat(left[r7, inner]), lanes, s7)
            store(product, r0 * width + column, s0)
            store(product, r1 * width + column, s1)
            store(product, r2 * width + column, s2)
            store(product, r3 * width + column, s3)
            store(product, r4 * width + column, s4)
            store(product, r5 * width + column, s5)
            store(product, r6 * width + column, s6)
            store(product, r7 * width + column, s7)


@compiled
def _refill(
    samples: Ints, observed: Ints, basis: Floats, scores: Floats, coefficients: Floats
) -> None:
    """Move the coefficients toward the fit on the observed alone, and mark the gaps."""
    for row in range(len(samples)):
        gaps = samples[row, observed[row] :]
        for _ in range(REFILLS):
            for sample in gaps:
                change = -scores[row, sample]
                for column in range(basis.shape[1]):
                    change += basis[sample, column] * coefficients[row, column]
                scores[row, sample] += change
                for column in range(basis.shape[1]):
                    coefficients[row, column] += change * basis[sample, column]
        for sample in gaps:
            scores[row, sample] = np.nan
