"""Residuals of many rows of normal scores, in single precision."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from whichway_builtins.numerics.lanes import WIDE, add, load_wide, multiply_add, repeat_wide, store
from whichway_builtins.numerics.observed_fit import fill_gaps, fit_observed
from whichway_builtins.numerics.ordering import Ordering
from whichway_builtins.numerics.panels import in_panels, padded
from whichway_core import Covariates, Floats, Ints
from whichway_numerics.compiled import compiled, prefetch

# Six rows of two vectors and their inputs fill the sixteen registers of AVX2.
TILE_ROWS = 6
ROWS_PER_SWEEP = 2 * TILE_ROWS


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
        self.forward, self.back = in_panels(fitted, WIDE), in_panels(-removed.T, WIDE)
        self.groups = np.asarray([] if groups is None else groups, np.uint32)

    def apply(self, scores: Floats, ordering: Ordering, in_gaps: float) -> None:
        samples, observed = ordering.samples, ordering.observed
        has_gaps = observed.min() < scores.shape[1]
        coefficients = np.zeros((len(scores), self.basis.shape[1]), np.float32)
        spare = np.empty(WIDE, np.float32)
        _add_product(scores, self.forward, coefficients, spare)
        if has_gaps:
            fit_observed(samples, observed, self.basis, self.groups, scores, coefficients)
        _add_product(coefficients, self.back, scores, spare)
        if has_gaps:
            fill_gaps(samples, observed, in_gaps, scores)


@compiled
def _add_product(left: Floats, panels: Floats, total: Floats, spare: Floats) -> None:
    """Not BLAS, whose rounding changes with a row's place and would swap neighbouring ranks."""
    last, depth = len(left) - 1, panels.shape[1]
    share = TILE_ROWS * depth // len(panels)
    for first in range(0, last + 1, ROWS_PER_SWEEP):
        for panel in range(len(panels)):
            for row in range(first, min(first + ROWS_PER_SWEEP, last + 1), TILE_ROWS):
                later = row + ROWS_PER_SWEEP
                prefetch(left, later * depth + panel * share, share)
                prefetch(total, later * total.shape[1] + panel * TILE_ROWS * WIDE, TILE_ROWS * WIDE)
                a, b, c = left[row], left[min(row + 1, last)], left[min(row + 2, last)]
                d, e = left[min(row + 3, last)], left[min(row + 4, last)]
                f = left[min(row + 5, last)]
                s0 = s1 = s2 = s3 = s4 = s5 = repeat_wide(0.0)
                for inner in range(depth):
                    lanes = load_wide(panels, (panel * depth + inner) * WIDE)
                    s0 = multiply_add(repeat_wide(a[inner]), lanes, s0)
                    s1 = multiply_add(repeat_wide(b[inner]), lanes, s1)
                    s2 = multiply_add(repeat_wide(c[inner]), lanes, s2)
                    s3 = multiply_add(repeat_wide(d[inner]), lanes, s3)
                    s4 = multiply_add(repeat_wide(e[inner]), lanes, s4)
                    s5 = multiply_add(repeat_wide(f[inner]), lanes, s5)
                _add_at(total, row, panel * WIDE, s0, spare)
                _add_at(total, row + 1, panel * WIDE, s1, spare)
                _add_at(total, row + 2, panel * WIDE, s2, spare)
                _add_at(total, row + 3, panel * WIDE, s3, spare)
                _add_at(total, row + 4, panel * WIDE, s4, spare)
                _add_at(total, row + 5, panel * WIDE, s5, spare)


@compiled
def _add_at(total: Floats, row: int, column: int, sums: Any, spare: Floats) -> None:
    """Add as many of the lanes as lie within `total`."""
    rows, width = total.shape
    if row < rows and column + WIDE <= width:
        at = row * width + column
        store(total, at, add(load_wide(total, at), sums))
    elif row < rows:
        store(spare, 0, sums)
        for lane in range(width - column):
            total[row, np.uintp(column + lane)] += spare[lane]
