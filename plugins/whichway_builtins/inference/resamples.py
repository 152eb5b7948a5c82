"""Which samples each resample holds. Every site with the same gaps gets the same draws."""

from collections.abc import Iterator

import numpy as np

from whichway_core import Covariates, Ints, Problem

VALUES_AT_ONCE = 2**15
# With fewer groups than this, no interval is given.
FEWEST_TO_RESAMPLE = 8


def independent_units(observed: Ints, covariates: Covariates) -> Ints:
    """A code from 0 for each observed sample: its group's or, without groups, its own."""
    groups = covariates.groups
    if groups is None:
        return np.arange(len(observed))
    return np.unique(groups[observed], return_inverse=True)[1]


def draw_samples(observed: Ints, problem: Problem, resamples: int) -> Iterator[Ints]:
    """Batches of (resamples × observed) sample positions, drawn with replacement.

    One unit sits each draw out (Hesterberg's "bootknife"): plain draws from k units would find
    only (k − 1)/k of the variance.
    """
    draw = _within_strata if problem.covariates.groups is None else _whole_groups
    rng = np.random.default_rng(problem.seed)
    step = max(1, VALUES_AT_ONCE // len(observed))
    for done in range(0, resamples, step):
        yield observed[draw(observed, problem, min(step, resamples - done), rng)]


def draw_halves(observed: Ints, problem: Problem, resamples: int) -> Iterator[Ints]:
    """Random halves of the units, without repeats. They vary about as much as resamples do.

    Strata stay whole, since half of a small one would be lost to its own covariate.
    """
    units = independent_units(observed, problem.covariates)
    if problem.covariates.groups is None and problem.strata is not None:
        strata = np.unique(problem.strata[observed], return_inverse=True)[1]
        units = strata if strata.max() + 1 >= len(observed) ** 0.5 else units
    rng, count = np.random.default_rng(problem.seed), units.max() + 1
    for _ in range(resamples):
        yield observed[rng.permutation(count)[units] < (count + 1) // 2]


def _within_strata(observed: Ints, problem: Problem, count: int, rng: np.random.Generator) -> Ints:
    strata = np.zeros_like(observed) if problem.strata is None else problem.strata[observed]
    _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    pooled = np.where(sizes[stratum] > 1, stratum, -1)  # A sample on its own would never vary.
    _, stratum, sizes = np.unique(pooled, return_inverse=True, return_counts=True)
    start, size = (np.cumsum(sizes) - sizes)[stratum], sizes[stratum]
    left_out = rng.integers(sizes, size=(count, len(sizes)))[:, stratum]
    onward = 1 + (rng.random((count, len(observed))) * (size - 1)).astype(np.intp)
    draws: Ints = np.argsort(stratum, kind="stable")[start + (left_out + onward) % size]
    return draws


def _whole_groups(observed: Ints, problem: Problem, count: int, rng: np.random.Generator) -> Ints:
    """Groups are drawn until the resample is full, so the last one may be cut short."""
    units, n = independent_units(observed, problem.covariates), len(observed)
    members, sizes = np.argsort(units, kind="stable"), np.bincount(units)
    starts, draws = np.cumsum(sizes) - sizes, np.empty((count, n), np.intp)
    for draw in draws:
        groups = (rng.integers(len(sizes)) + rng.integers(1, len(sizes), n)) % len(sizes)
        ends = np.cumsum(sizes[groups])
        turn = np.searchsorted(ends, np.arange(n), side="right")
        draw[:] = members[(starts[groups] + sizes[groups] - ends)[turn] + np.arange(n)]
    return draws
