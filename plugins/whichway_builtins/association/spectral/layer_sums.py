"""The kernel that gives a site's coefficients in one layer, from its observed samples alone."""

from typing import NamedTuple

import numpy as np

from whichway_builtins.association.spectral.eights import (
    WIDTH,
    cross,
    orthonormaliser,
    power_sums,
    subtract_row,
    transform,
)
from whichway_builtins.association.spectral.phenotype import NEAR_EMPTY
from whichway_builtins.numerics.compiled import compiled
from whichway_builtins.numerics.lanes import load_eight, multiply, multiply_add, repeat_eight, store
from whichway_core import Floats, Ints

__all__ = ["BETWEEN", "WHOLE", "WIDTH", "WITHIN", "Layout", "Sums", "layer_sums"]

WHOLE, WITHIN, BETWEEN = range(3)
# Less than this squared length of a unit column is single-precision rounding error.
ROUNDING = 1e-4


class Layout(NamedTuple):
    """A layer of the phenotype. Its units are groups if its `kind` is BETWEEN, and else samples.

    `design`, `variances` and `contrasts` are (panels × units × 8). The design has orthonormal
    nuisance columns up to `noise`, noise levels up to `first`, and the contrasts up to `last`.
    """

    kind: int
    groups: Ints
    weights: Floats
    design: Floats
    variances: Floats
    contrasts: Floats
    noise: int
    first: int
    last: int


class Sums(NamedTuple):
    """For each site: what `layer_sums` fills in.

    `table` (sites × k × 8) is 0 where a cell cannot be measured. The powers are sums of the 2nd,
    3rd and 4th, as (sites × 3 × 8) and (sites × panels × 3 × 8). `counts` holds the observed
    units, and the number of independent values among them.
    """

    table: Floats
    shape_powers: Floats
    contrast_powers: Floats
    counts: Floats


@compiled
def layer_sums(shapes: Floats, samples: Ints, observed: Ints, layout: Layout, sums: Sums) -> None:
    """Fill `sums` for sites with (sites × n × 8) `shapes`, given their order and count."""
    panels, units, _ = layout.design.shape
    size, tested = panels * WIDTH, len(layout.contrasts)
    present = np.empty(shapes.shape[1], np.float32)
    members = np.empty(len(layout.weights), np.float32)
    means = np.empty((len(layout.weights), WIDTH), np.float32)
    room = np.empty(units, np.float32)
    own, squares = np.empty((units, WIDTH), np.float32), np.empty((units, WIDTH), np.float32)
    design = np.empty((panels, units, WIDTH), np.float32)
    system = np.empty((size, size + WIDTH), np.float32)
    odd, even = np.empty_like(system), np.empty_like(system)
    spread = np.empty((tested * WIDTH, WIDTH), np.float32)
    shares = np.empty(tested * WIDTH, np.float32)
    powers = np.empty((tested, 3 * WIDTH), np.float32)
    work, matrix = np.empty((WIDTH, 2 * WIDTH), np.float32), np.empty((WIDTH, WIDTH), np.float32)
    active, dimension, was_complete = 0, 0.0, False
    for row in range(len(shapes)):
        complete = observed[row] == shapes.shape[1]
        if not (complete and was_complete):  # Complete sites share the phenotype's side.
            active, dimension = _count(samples[row], observed[row], layout, present, members, room)
            for a in range(panels):
                _observed_part(layout.design[a], layout, room, members, means, design[a])
                for b in range(a + 1):
                    cross(design[b], design[a], system, (b * (size + WIDTH) + a) * WIDTH, size + 8)
            for a in range(tested):
                _observed_part(layout.contrasts[a], layout, room, members, means, own)
                power_sums(own, squares, powers, a * 3 * WIDTH)
                _weighted_sum(layout.variances[a], room, shares, a * WIDTH)
        was_complete = complete
        site = shapes[row]
        if layout.kind != WHOLE:
            _shapes_in_layer(site, layout, room, members, means, own)
            site = own
        power_sums(site, squares, sums.shape_powers, row * 3 * WIDTH)
        for a in range(panels):
            cross(design[a], site, system, a * WIDTH * (size + WIDTH) + size, size + WIDTH)
        for a in range(tested):
            cross(layout.variances[a], squares, spread, a * WIDTH * WIDTH, WIDTH)
        _eliminate(system, layout, layout.noise, odd)
        if layout.noise < layout.first:
            _eliminate(system, layout, layout.first, even)
        table = sums.table[row]
        _standardise(
            odd, even if layout.noise < layout.first else odd, layout, spread, shares, table
        )
        _decorrelate(site, work, matrix, table)
        for at in range(0, powers.size, WIDTH):
            store(sums.contrast_powers, row * powers.size + at, load_eight(powers, at))
        sums.counts[row, 0], sums.counts[row, 1] = active, dimension


@compiled
def _count(
    order: Ints, observed: int, layout: Layout, present: Floats, members: Floats, room: Floats
) -> tuple[int, float]:
    """Count each group's observed `members`, and each unit's `room`: its share of a free value."""
    for rank in range(len(order)):
        present[order[rank]] = rank < observed
    if layout.kind != WHOLE:
        for group in range(len(members)):
            members[group] = 0
        for sample in range(len(order)):
            members[layout.groups[sample]] += present[sample]
    active, dimension = 0, 0.0
    for unit in range(len(room)):
        if layout.kind == WITHIN:
            room[unit] = present[unit] * (1 - 1 / max(members[layout.groups[unit]], 1))
        else:
            room[unit] = present[unit] if layout.kind == WHOLE else members[unit] > 0
        active += room[unit] > 0
        dimension += room[unit]
    return active, dimension


@compiled
def _observed_part(
    columns: Floats, layout: Layout, room: Floats, members: Floats, means: Floats, part: Floats
) -> None:
    """The layer's columns with 0 in the gaps; within groups, centred on the observed again."""
    for unit in range(len(room)):
        kept = repeat_eight(1.0 if room[unit] > 0 else 0.0)
        store(part, unit * WIDTH, multiply(kept, load_eight(columns, unit * WIDTH)))
    if layout.kind == WITHIN:
        _shapes_in_layer(part, layout, room, members, means, part)


@compiled
def _shapes_in_layer(
    values: Floats, layout: Layout, room: Floats, members: Floats, means: Floats, part: Floats
) -> None:
    """From (n × 8) values that are 0 in gaps: groups' weighted means, or distances from them."""
    one = repeat_eight(1.0)
    target = part if layout.kind == BETWEEN else means
    for group in range(len(members)):
        store(target, group * WIDTH, repeat_eight(0.0))
    for sample in range(len(values)):
        at = layout.groups[sample] * WIDTH
        lanes = load_eight(values, sample * WIDTH)
        store(target, at, multiply_add(one, lanes, load_eight(target, at)))
    for group in range(len(members)):
        factor = repeat_eight(layout.weights[group] / max(members[group], np.float32(1)))
        store(target, group * WIDTH, multiply(factor, load_eight(target, group * WIDTH)))
    if layout.kind == WITHIN:
        for sample in range(len(values)):
            mean = load_eight(means, layout.groups[sample] * WIDTH)
            distance = multiply_add(repeat_eight(-1.0), mean, load_eight(values, sample * WIDTH))
            kept = repeat_eight(1.0 if room[sample] > 0 else 0.0)
            store(part, sample * WIDTH, multiply(kept, distance))


@compiled
def _weighted_sum(columns: Floats, weights: Floats, sums: Floats, at: int) -> None:
    total = repeat_eight(0.0)
    for unit in range(len(weights)):
        total = multiply_add(repeat_eight(weights[unit]), load_eight(columns, unit * WIDTH), total)
    store(sums, at, total)


@compiled
def _eliminate(system: Floats, layout: Layout, nuisance: int, solved: Floats) -> None:
    """Gram–Schmidt on the contrasts, after the first `nuisance` columns, by way of their products.

    `system` holds the upper triangle of the design's Gram matrix, and then its products with the
    site's shapes.
    """
    for at in range(0, layout.last * system.shape[1], WIDTH):
        store(solved, at, load_eight(system, at))
    for pivot in range(layout.last):
        least = ROUNDING if pivot < layout.first else NEAR_EMPTY**2
        if nuisance <= pivot < layout.first or solved[pivot, pivot] <= least:
            solved[pivot, pivot] = np.inf
            continue
        inverse = 1 / solved[pivot, pivot]
        for later in range(pivot + 1, layout.last):
            subtract_row(solved, later, solved[pivot, later] * inverse, pivot)


@compiled
def _standardise(
    odd: Floats, even: Floats, layout: Layout, spread: Floats, shares: Floats, table: Floats
) -> None:
    """Divide each product of a shape and a contrast by its standard deviation."""
    products = odd.shape[1] - WIDTH
    for k in range(layout.last - layout.first):
        at = layout.first + k
        for j in range(WIDTH):
            product = even[at, products + j] if j % 2 else odd[at, products + j]
            length = even[at, at] if j % 2 else odd[at, at]
            variance = length * (spread[k, j] + np.float32(1e-30))
            table[k, j] = product * np.sqrt(shares[k] / variance)


@compiled
def _decorrelate(site: Floats, work: Floats, matrix: Floats, table: Floats) -> None:
    """Make the coefficients of a site's shapes uncorrelated, as gaps and groups leave them not."""
    cross(site, site, work, 0, 2 * WIDTH)
    for j in range(WIDTH):
        matrix[0, j] = 1 / np.sqrt(work[j, j]) if work[j, j] > ROUNDING else 0.0
    scales = load_eight(matrix, 0)
    for j in range(WIDTH):
        lanes = multiply(scales, load_eight(work, 2 * j * WIDTH))
        store(work, 2 * j * WIDTH, multiply(lanes, repeat_eight(matrix[0, j])))
    orthonormaliser(work, NEAR_EMPTY**2, matrix)
    transform(table, matrix)
