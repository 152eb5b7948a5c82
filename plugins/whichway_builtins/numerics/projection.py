"""Residuals of many rows on one set of covariates, in single precision.

Rows go through in tiles of (2 × samples × lanes), each row in a lane of its own, as the sorting
network takes them. So residuals are ranked while they are still in the cache, and a row's rounding
does not depend on its place, as it would in BLAS.
"""

from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from whichway_builtins.numerics.lanes import LANES, add, add_both, load, multiply_add, repeat, store
from whichway_builtins.numerics.observed_fit import ObservedDesign, fit_observed, observed_design
from whichway_builtins.numerics.ordering import Ordering, order_rows, scatter_scores, score_table
from whichway_builtins.numerics.panels import aligned, in_panels
from whichway_builtins.numerics.sorting import LONGEST_SHORT_ROW, lines_for, rank_lanes
from whichway_builtins.numerics.sorting_network import places_for
from whichway_core import Covariates, Floats, Ints
from whichway_numerics.compiled import borrowed, compiled
from whichway_numerics.groups import Grouping

# Six sums for each half of a tile, and their inputs, fill the sixteen registers of AVX2.
PANEL = 6
TILE = 2 * LANES


class Step(NamedTuple):
    """`forward` gives the products with a basis; `back` adds what their fit takes away."""

    forward: Floats
    back: Floats
    design: ObservedDesign


class Projection:
    """Takes covariates out of rows, each fitted on its own observed samples."""

    def __init__(self, covariates: Covariates) -> None:
        basis, grouping = covariates.smooth, covariates.grouping
        self.n, self.width = basis.shape
        # Within groups, then between them. An empty first step lets one compiled kernel serve all.
        self.steps = _step(basis[:, :0], basis[:, :0]), _step(basis, basis)
        if grouping:
            split = grouping.split(basis)
            within = _step(split.within, split.removed, grouping)
            self.steps = within, _step(split.between, split.between)

    def residuals(self, scores: Floats, ordering: Ordering) -> Floats:
        """Replace (rows × n) scores, which are 0 in the gaps, by residuals that are NaN there."""
        _residuals(ordering.samples, ordering.observed, self.steps, self._space(), scores)
        return scores

    def reordered(self, ordering: Ordering) -> tuple[Ordering, Floats]:
        """The order of the residuals of each row's normal scores, and their sums of squares.

        Residuals tie only by chance, so the sample's number may break their ties.
        """
        if self.n > LONGEST_SHORT_ROW:
            left = self.residuals(ordering.scores(), ordering)
            return order_rows(left, ordering.keys), np.nansum(left * left, axis=1)
        samples, observed = np.empty_like(ordering.samples), ordering.observed
        squares = np.empty(len(samples) + TILE, np.float32)
        given = ordering.samples, observed, score_table(self.n), (self.n - 1).bit_length()
        _reorder(*given, self.steps, self._space(), lines_for(self.n), samples, squares)
        return Ordering(samples, observed, np.minimum(observed, 1), ordering.keys), squares[:-TILE]

    def _space(self) -> tuple[Floats, Floats, Floats, Floats]:
        """A tile, its coefficients, and the sums and work space for `fit_observed`."""
        lengths = places_for(self.n) + PANEL, self.width + TILE, self.n + 1
        tile, coefficients, sums = (aligned(2, length, LANES) for length in lengths)
        return tile, coefficients, sums, aligned(7, self.n + TILE)


_in_use: WeakValueDictionary[bytes, Projection] = WeakValueDictionary()


def projection_of(covariates: Covariates) -> Projection:
    """One for all the phenotypes that have these covariates, as it is large."""
    projection = _in_use.get(covariates.fingerprint) or Projection(covariates)
    _in_use[covariates.fingerprint] = projection
    return projection


def _step(fitted: Floats, removed: Floats, grouping: Grouping | None = None) -> Step:
    """Regresses rows on the orthonormal `fitted`, and takes away `removed` times the result."""
    panels = in_panels(fitted, PANEL), in_panels(-removed.T, PANEL)
    return Step(*panels, observed_design(fitted, grouping))


@compiled
def _residuals(samples: Ints, observed: Ints, steps: Any, space: Any, scores: Floats) -> None:
    samples, observed, scores, steps, space = borrowed((samples, observed, scores, steps, space))
    tile = space[0]
    for first in range(0, len(scores), TILE):
        rows = slice(first, first + TILE)
        for row, line in enumerate(scores[rows]):
            for sample in range(len(line)):
                tile[row // LANES, sample, row % LANES] = line[sample]
        _project(samples[rows], observed[rows], steps, space)
        _fill_gaps(samples[rows], observed[rows], np.nan, tile)
        for row, line in enumerate(scores[rows]):
            for sample in range(len(line)):
                line[sample] = tile[row // LANES, sample, row % LANES]


@compiled
def _reorder(
    samples: Ints,
    observed: Ints,
    table: Floats,
    bits: int,
    steps: Any,
    space: Any,
    lines: Floats,
    reordered: Ints,
    squares: Floats,
) -> None:
    samples, observed, table, lines, reordered = borrowed(
        (samples, observed, table, lines, reordered)
    )
    steps, space = borrowed((steps, space))
    tile, n = space[0], samples.shape[1]
    for first in range(0, len(samples), TILE):
        rows = slice(first, first + TILE)
        for row, count in enumerate(observed[rows]):
            scatter_scores(samples[first + row], count, table, tile[row // LANES, :, row % LANES])
        _project(samples[rows], observed[rows], steps, space)
        for half in range(2):
            store(squares, first + half * LANES, _squares(tile[half], n))
        _fill_gaps(samples[rows], observed[rows], np.nan, tile)
        for half, start in enumerate(range(first, min(first + TILE, len(samples)), LANES)):
            work = tile[half, : tile.shape[1] - PANEL]
            rank_lanes(work, bits, lines, samples[start + TILE :], reordered[start:])


@compiled
def _project(samples: Ints, observed: Ints, steps: Any, space: Any) -> None:
    """Replace a tile that is 0 in the gaps by its residuals, which are too."""
    (tile, coefficients, sums, work), n = space, samples.shape[1]
    for step in steps:
        if not len(step.forward):
            continue
        coefficients[:] = 0
        _add_product(step.forward, tile, coefficients)
        for half in range(2 if observed.min() < n else 0):
            _add_up(tile[half], n, step.design, sums[half])
        for row, count in enumerate(observed):
            if count < n:
                half, lane = row // LANES, row % LANES
                own = sums[half, :, lane], coefficients[half, :, lane]
                fit_observed(samples[row, count:], step.design, *own, work)
        _add_product(step.back, coefficients, tile)
        _fill_gaps(samples, observed, 0.0, tile)


@compiled
def _fill_gaps(samples: Ints, observed: Ints, value: float, tile: Floats) -> None:
    for row, count in enumerate(observed):
        for sample in samples[row, count:]:
            tile[row // LANES, sample, row % LANES] = value


@compiled
def _add_up(lanes: Floats, n: int, design: ObservedDesign, sums: Floats) -> None:
    """Each lane's total in each of the design's groups, and then its sum of squares."""
    sums[: len(design.sizes)] = 0
    for sample, group in enumerate(design.groups):
        store(sums, group * LANES, add(load(sums, group * LANES), load(lanes, sample * LANES)))
    store(sums, len(design.sizes) * LANES, _squares(lanes, n))


@compiled
def _squares(lanes: Floats, n: int) -> Any:
    total = repeat(0.0)
    for sample in range(n):
        values = load(lanes, sample * LANES)
        total = multiply_add(values, values, total)
    return total


@compiled
def _add_product(panels: Floats, right: Floats, total: Floats) -> None:
    """Add the product of a matrix, in (panels × depth × 6), with both halves of a tile."""
    for panel in range(len(panels)):
        at, left = panel * PANEL, panels[panel]
        s0, s1, s2 = _halves(total, at), _halves(total, at + 1), _halves(total, at + 2)
        s3, s4, s5 = _halves(total, at + 3), _halves(total, at + 4), _halves(total, at + 5)
        for inner in range(len(left)):
            both = _halves(right, inner)
            s0 = add_both(s0, repeat(left[inner, 0]), both)
            s1 = add_both(s1, repeat(left[inner, 1]), both)
            s2 = add_both(s2, repeat(left[inner, 2]), both)
            s3 = add_both(s3, repeat(left[inner, 3]), both)
            s4 = add_both(s4, repeat(left[inner, 4]), both)
            s5 = add_both(s5, repeat(left[inner, 5]), both)
        for line, sums in enumerate((s0, s1, s2, s3, s4, s5)):
            store(total, (at + line) * LANES, sums[0])
            store(total, (total.shape[1] + at + line) * LANES, sums[1])


@compiled
def _halves(tile: Floats, line: int) -> tuple[Any, Any]:
    return load(tile, line * LANES), load(tile, (tile.shape[1] + line) * LANES)
