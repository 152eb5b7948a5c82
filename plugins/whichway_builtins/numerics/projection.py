"""Residuals of many rows of normal scores, in single precision."""

from weakref import WeakValueDictionary

import numpy as np

from whichway_builtins.numerics.compiled import compiled
from whichway_builtins.numerics.lanes import (
    LANES,
    add,
    in_panels,
    load,
    multiply_add,
    padded,
    repeat,
    store,
)
from whichway_builtins.numerics.observed_fit import fill_gaps, fit_observed
from whichway_builtins.numerics.ordering import Ordering
from whichway_core import Covariates, Floats, Ints

ROWS_PER_SWEEP = 32


class Projection:
    """Takes covariates out of rows, each fitted on its own observed samples."""

    def __init__(self, covariates: Covariates) -> None:
        basis, grouping = covariates.smooth, covariates.grouping
        self.steps = [_Step(basis, basis)]
        if grouping:
            split = grouping.split(basis)
            self.steps = [_Step(split.between, split.between)]
            if split.within.size:
                self.steps.insert(0, _Step(split.within, split.removed, grouping.codes))

    def residuals(self, scores: Floats, ordering: Ordering) -> Floats:
        """Replace (rows × n) scores, which are 0 in the gaps, by residuals that are NaN there."""
        for step in self.steps:
            step.apply(scores, ordering, in_gaps=np.nan if step is self.steps[-1] else 0.0)
        return scores


_in_use: WeakValueDictionary[bytes, Projection] = WeakValueDictionary()


def projection_of(covariates: Covariates) -> Projection:
    """One for all the phenotypes that have these covariates, as it is large."""
    projection = _in_use.get(covariates.fingerprint) or Projection(covariates)
    _in_use[covariates.fingerprint] = projection
    return projection


class _Step:
    """Regresses rows on the orthonormal `fitted`, and takes away `removed` times the result.

    With `groups`, each group has an intercept of its own in the fit.
    """

    def __init__(self, fitted: Floats, removed: Floats, groups: Ints | None = None) -> None:
        self.basis = padded(fitted)
        self.forward, self.back = in_panels(fitted), in_panels(-removed.T)
        self.groups = np.asarray([] if groups is None else groups, np.uint32)

    def apply(self, scores: Floats, ordering: Ordering, in_gaps: float) -> None:
        samples, observed = ordering.samples, ordering.observed
        has_gaps = observed.min() < scores.shape[1]
        coefficients = np.zeros((len(scores), self.basis.shape[1]), np.float32)
        _add_product(scores, self.forward, coefficients)
        if has_gaps:
            fit_observed(samples, observed, self.basis, self.groups, scores, coefficients)
        _add_product(coefficients, self.back, scores)
        if has_gaps:
            fill_gaps(samples, observed, in_gaps, scores)


@compiled
def _add_product(left: Floats, panels: Floats, total: Floats) -> None:
    """Not BLAS, whose rounding changes with a row's place and would swap neighbouring ranks."""
    last, width, depth = len(left) - 1, total.shape[1], panels.shape[1]
    tile = np.empty((8, LANES), np.float32)
    for first in range(0, last + 1, ROWS_PER_SWEEP):
        for panel in range(len(panels)):
            for r0 in range(first, min(first + ROWS_PER_SWEEP, last + 1), 8):
                r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
                r4, r5, r6 = min(r0 + 4, last), min(r0 + 5, last), min(r0 + 6, last)
                r7 = min(r0 + 7, last)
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
                store(tile, 0, s0)
                store(tile, LANES, s1)
                store(tile, 2 * LANES, s2)
                store(tile, 3 * LANES, s3)
                store(tile, 4 * LANES, s4)
                store(tile, 5 * LANES, s5)
                store(tile, 6 * LANES, s6)
                store(tile, 7 * LANES, s7)
                column = panel * LANES
                for row in range(r7 + 1 - r0):
                    if column + LANES <= width:
                        at = (r0 + row) * width + column
                        store(total, at, add(load(total, at), load(tile, row * LANES)))
                    else:
                        for lane in range(width - column):
                            total[r0 + row, column + lane] += tile[row, lane]
