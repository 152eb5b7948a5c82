"""Least squares on the observed samples of each row, without a Gram matrix for each.

Among the observed, an orthonormal basis has the Gram matrix I less the gaps' outer products.
Conjugate gradients solve that in a few sweeps over the gaps, far sooner than it can be written.
"""

from typing import NamedTuple

import numpy as np

from whichway_builtins.numerics.lanes import (
    LANES,
    add_lanes,
    load,
    multiply_add,
    repeat,
    store,
)
from whichway_builtins.numerics.panels import padded
from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled
from whichway_numerics.groups import Grouping

# The fit's squared error may be this share of the residuals' sum of squares, or this much in all.
# The error lies among the covariates, from which the phenotype's contrasts are nearly free.
TOLERANCE = 2e-4
MOST_STEPS = 50
# So many rows of the basis stay in the nearest cache between their two uses.
GAPS_AT_ONCE = 16


class ObservedDesign(NamedTuple):
    """An orthonormal basis. With any `groups`, it sums to 0 in each, and each gets an intercept."""

    basis: Floats
    groups: Ints
    sizes: Floats


def observed_design(basis: Floats, grouping: Grouping | None) -> ObservedDesign:
    codes = np.asarray(grouping.codes if grouping else [], np.uint32)
    return ObservedDesign(padded(basis), codes, np.bincount(codes).astype(np.float32))


@compiled
def fit_observed(
    gaps: Ints, design: ObservedDesign, sums: Floats, coefficients: Floats, work: Floats
) -> None:
    """Turn a row's products with the basis into the coefficients of its fit on the observed.

    `sums` holds the row's total in each of the design's groups, and then its sum of squares.
    """
    basis, groups, width = design.basis, design.groups, design.basis.shape[1]
    solution, error, heading, image = work[0], work[1], work[2], work[3]
    at_gaps, members, totals = work[4], work[5], work[6]
    for column in range(width):
        error[column], solution[column] = coefficients[column], 0
    left = sums[len(design.sizes)]
    if len(groups):
        left -= np.float32(_observed_means(sums, gaps, design, members, at_gaps))
        _add_rows(basis, gaps, at_gaps, error)
    size = np.float32(0)
    for column in range(width):
        heading[column] = error[column]
        size += error[column] * error[column]
    for _ in range(MOST_STEPS):
        if size < TOLERANCE * max(float(left), 1.0):
            break
        for column in range(width):
            image[column] = heading[column]
        at_once = len(gaps) if len(groups) else GAPS_AT_ONCE
        for first in range(0, len(gaps), at_once):
            some = gaps[first : first + at_once]
            _minus_products(basis, some, heading, at_gaps)
            if len(groups):
                _centre_again(some, groups, members, totals, at_gaps)
            _add_rows(basis, some, at_gaps, image)
        curvature = np.float32(1e-30)
        for column in range(width):
            curvature += heading[column] * image[column]
        step, before, size = size / curvature, size, np.float32(0)
        left -= step * before
        for column in range(width):
            solution[column] += step * heading[column]
            error[column] -= step * image[column]
            size += error[column] * error[column]
        for column in range(width):
            heading[column] = error[column] + size / before * heading[column]
    for column in range(width):
        coefficients[column] = solution[column]


@compiled
def _four_rows(basis: Floats, gaps: Ints, first: int) -> tuple[int, int, int, int]:
    """Where the rows of four gaps start. Past the last gap, it is repeated."""
    width, last = basis.shape[1], len(gaps) - 1
    return (
        gaps[first] * width,
        gaps[min(first + 1, last)] * width,
        gaps[min(first + 2, last)] * width,
        gaps[min(first + 3, last)] * width,
    )


@compiled
def _minus_products(basis: Floats, gaps: Ints, vector: Floats, at_gaps: Floats) -> None:
    """`at_gaps` has room for three more."""
    for gap in range(0, len(gaps), 4):
        a, b, c, d = _four_rows(basis, gaps, gap)
        s0 = s1 = s2 = s3 = repeat(0.0)
        for column in range(0, basis.shape[1], LANES):
            lanes = load(vector, column)
            s0 = multiply_add(load(basis, a + column), lanes, s0)
            s1 = multiply_add(load(basis, b + column), lanes, s1)
            s2 = multiply_add(load(basis, c + column), lanes, s2)
            s3 = multiply_add(load(basis, d + column), lanes, s3)
        at_gaps[gap], at_gaps[gap + 1] = -add_lanes(s0), -add_lanes(s1)
        at_gaps[gap + 2], at_gaps[gap + 3] = -add_lanes(s2), -add_lanes(s3)


@compiled
def _add_rows(basis: Floats, gaps: Ints, weights: Floats, total: Floats) -> None:
    """Add the weighted rows of the basis at the gaps. `weights` has room for three more."""
    weights[len(gaps)] = weights[len(gaps) + 1] = weights[len(gaps) + 2] = 0
    for gap in range(0, len(gaps), 4):
        a, b, c, d = _four_rows(basis, gaps, gap)
        w0, w1 = repeat(weights[gap]), repeat(weights[gap + 1])
        w2, w3 = repeat(weights[gap + 2]), repeat(weights[gap + 3])
        for column in range(0, basis.shape[1], LANES):
            four = multiply_add(load(basis, a + column), w0, load(total, column))
            four = multiply_add(load(basis, b + column), w1, four)
            four = multiply_add(load(basis, c + column), w2, four)
            store(total, column, multiply_add(load(basis, d + column), w3, four))


@compiled
def _observed_means(
    totals: Floats, gaps: Ints, design: ObservedDesign, members: Floats, at_gaps: Floats
) -> float:
    """Count each group's observed `members`, and give each gap the mean of its group.

    Returns the sum of squares that the groups' means explain.
    """
    groups, sizes = design.groups, design.sizes
    for group in range(len(sizes)):
        members[group] = sizes[group]
    for sample in gaps:
        members[groups[sample]] -= 1
    for gap in range(len(gaps)):
        group = groups[gaps[gap]]
        at_gaps[gap] = totals[group] / max(members[group], np.float32(1))
    explained = np.float32(0)
    for group in range(len(sizes)):
        explained += totals[group] * totals[group] / max(members[group], np.float32(1))
    return float(explained)


@compiled
def _centre_again(
    gaps: Ints, groups: Ints, members: Floats, totals: Floats, at_gaps: Floats
) -> None:
    """Allow for the mean that a group's observed rows have, once those at its gaps are gone."""
    for sample in gaps:
        totals[groups[sample]] = 0
    for gap in range(len(gaps)):
        totals[groups[gaps[gap]]] += at_gaps[gap]
    for gap in range(len(gaps)):
        group = groups[gaps[gap]]
        at_gaps[gap] += totals[group] / max(members[group], np.float32(1))
