"""Residuals of many rows of normal scores, in single precision."""

from weakref import WeakValueDictionary

import numpy as np

from whichway_builtins.numerics.compiled import compiled
from whichway_builtins.numerics.lanes import (
    LANES,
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
        self.forward, self.back = in_panels(fitted), in_panels(removed.T)
        self.groups = np.asarray([] if groups is None else groups, np.uint32)

    def apply(self, scores: Floats, ordering: Ordering, in_gaps: float) -> None:
        samples, observed = ordering.samples, ordering.observed
        has_gaps = observed.min() < scores.shape[1]
        coefficients = _product(scores, self.forward)
        if has_gaps:
            fit_observed(samples, observed, self.basis, self.groups, scores, coefficients)
        scores -= _product(coefficients, self.back)[:, : scores.shape[1]]
        if has_gaps:
            fill_gaps(samples, observed, in_gaps, scores)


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
