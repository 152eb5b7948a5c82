"""What a site's gaps do to the phenotype's side of a layer."""

import numpy as np

from whichway_builtins.association.spectral.eights import (
    WIDTH,
    cross,
    subtract_row,
    transform,
)
from whichway_builtins.association.spectral.layout import BETWEEN, WITHIN, LayerArrays
from whichway_builtins.association.spectral.phenotype import NEAR_EMPTY
from whichway_builtins.numerics.lanes import (
    add,
    load_eight,
    multiply,
    multiply_add,
    repeat_eight,
    store,
    subtract,
)
from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled

# Less than this squared length of a unit column is single-precision rounding error.
ROUNDING = 1e-4
# A contrast keeps its skewness and kurtosis while the share of its squared length that gaps take,
# times its squared coefficients, is under this. The error in log p grows with that product, and
# with the skewness of the site's shapes, which ties raise.
LITTLE_LOST, LITTLE_LOST_IF_TIED = 0.1, 0.025


@compiled
def count_observed(
    gaps: Ints, layout: LayerArrays, members: Floats, room: Floats
) -> tuple[int, float]:
    """Count each group's observed `members`, and each unit's `room`: its share of a free value.

    Returns the number of units that have any room, and the sum of it.
    """
    kind, groups, sizes, one = layout.kind, layout.groups, layout.sizes, np.float32(1)
    for group in range(len(sizes)):
        members[group] = sizes[group]
    for sample in gaps:
        members[groups[sample]] -= 1
    if kind == WITHIN:
        for sample in range(len(room)):
            room[sample] = one - one / max(members[groups[sample]], one)
        for sample in gaps:
            room[sample] = 0
    else:
        for group in range(len(room)):
            room[group] = members[group] > 0
    active, dimension = 0, np.float32(0)
    for unit in range(len(room)):
        active += room[unit] > 0
        dimension += room[unit]
    return active, float(dimension)


@compiled
def observed_gram(
    gaps: Ints, layout: LayerArrays, members: Floats, lost: Floats, system: Floats
) -> None:
    """Write the upper triangle of the design's Gram matrix among the observed into `system`.

    It is the complete design's, less that of the rows that are `lost`. That array is work space,
    one panel deeper than the design and twice as long.
    """
    design, groups, kind = layout.design, layout.groups, layout.kind
    panels, units, _ = design.shape
    for a in range(panels):
        count, source, target = 0, a * units * WIDTH, a * lost.shape[1] * WIDTH
        for at in range(len(members) if kind == BETWEEN else len(gaps)):
            if kind != BETWEEN or not members[at]:
                unit = at if kind == BETWEEN else np.int64(gaps[at])
                store(lost, target + count * WIDTH, load_eight(design, source + unit * WIDTH))
                count += 1
        if kind == WITHIN:
            count += _centring_rows(gaps, groups, members, lost[a], lost[panels])
        for b in range(a + 1):
            stride = system.shape[1]
            cross(lost[b], lost[a, :count], system, (b * stride + a) * WIDTH, stride)
    for at in range(0, system.size, WIDTH):
        store(system, at, subtract(load_eight(layout.gram, at), load_eight(system, at)))


@compiled
def _centring_rows(gaps: Ints, groups: Ints, members: Floats, lost: Floats, totals: Floats) -> int:
    """Append what is lost when each group with gaps is centred on its observed samples again."""
    for sample in gaps:
        store(totals, groups[sample] * WIDTH, repeat_eight(0.0))
    for gap in range(len(gaps)):
        at = groups[gaps[gap]] * WIDTH
        store(totals, at, add(load_eight(totals, at), load_eight(lost, gap * WIDTH)))
    for gap in range(len(gaps)):  # A group's later gaps find its total gone, and add zeros.
        group = groups[gaps[gap]]
        factor = repeat_eight(1 / np.sqrt(max(members[group], np.float32(1))))
        store(lost, (len(gaps) + gap) * WIDTH, multiply(factor, load_eight(totals, group * WIDTH)))
        store(totals, group * WIDTH, repeat_eight(0.0))
    return len(gaps)


@compiled
def refit(system: Floats, layout: LayerArrays, solved: Floats, products: Floats) -> None:
    """Give the shapes' `products` with contrasts that are orthonormal among the observed again.

    `system` holds the design's Gram matrix, and then its products with the shapes, so that
    elimination does the work of Gram–Schmidt. The even shapes also lose the noise levels.
    `solved` is left with the eliminated rows, and the pivots' inverses on its diagonal.
    """
    first, last, shapes = layout.first, layout.last, system.shape[1] - WIDTH
    for parity in range(2 if layout.noise < first else 1):
        nuisance = first if parity else layout.noise
        for at in range(0, last * system.shape[1], WIDTH):
            store(solved, at, load_eight(system, at))
        for pivot in range(last):
            least = ROUNDING if pivot < first else NEAR_EMPTY**2
            usable = solved[pivot, pivot] > least and not nuisance <= pivot < first
            inverse = np.float32(1) / solved[pivot, pivot] if usable else np.float32(0)
            for later in range(pivot + 1, last if usable else 0):
                subtract_row(solved, later, solved[pivot, later] * inverse, pivot)
            solved[pivot, pivot] = inverse
            if pivot >= first:
                scale = np.sqrt(inverse)
                for j in range(parity, WIDTH, 1 + parity):
                    products[pivot - first, j] = solved[pivot, shapes + j] * scale


@compiled
def powers_may_stay(solved: Floats, layout: LayerArrays, table: Floats, is_tied: bool) -> bool:
    """Whether the complete contrasts' powers give this `table` the same p-value, to about 1%."""
    most = np.float32(0)
    for column in range(layout.first, layout.last):
        kept = np.float32(1) / solved[column, column] if solved[column, column] else np.float32(0)
        for z in table[column - layout.first]:
            most = max(most, (layout.gram[column, column] - kept) * z * z)
    return bool(most < (LITTLE_LOST_IF_TIED if is_tied else LITTLE_LOST))


@compiled
def refitted_powers(
    solved: Floats, layout: LayerArrays, room: Floats, mixture: Floats, work: Floats, powers: Floats
) -> None:
    """Sums of the 2nd to 4th powers of the contrasts that `refit` made, up to their scale.

    Gaps that follow the phenotype can leave a few samples to carry most of a contrast.
    """
    design = layout.design
    for panel in range(len(powers)):
        for column in range(len(mixture) - 1, -1, -1):  # How each contrast mixes the design.
            store(mixture, column * WIDTH, repeat_eight(0.0))
            lane = column - layout.first - panel * WIDTH
            if 0 <= lane < WIDTH and column < layout.last:
                mixture[column, lane] = 1
            for later in range(column + 1, layout.last):
                subtract_row(mixture, column, solved[column, later] * solved[column, column], later)
        for a in range(len(design)):
            transform(design[a], mixture[a * WIDTH :], work, a > 0)
        second = third = fourth = repeat_eight(0.0)
        for unit in range(len(room)):
            lanes = multiply(load_eight(work, unit * WIDTH), repeat_eight(room[unit] > 0))
            square = multiply(lanes, lanes)
            second, third = add(square, second), multiply_add(square, lanes, third)
            fourth = multiply_add(square, square, fourth)
        for power, sums in enumerate((second, third, fourth)):
            store(powers[panel], power * WIDTH, sums)
