"""From a table of coefficients to one statistic: a log Bayes factor averaged over its corners."""

import math
from typing import Any

import numpy as np

from whichway_builtins.numerics.lanes import (
    LANES,
    ROUNDER,
    add,
    if_above,
    larger,
    load,
    multiply,
    multiply_add,
    repeat,
    shift_in,
    store,
    subtract,
)
from whichway_builtins.numerics.panels import padded
from whichway_core import Floats, Scores
from whichway_numerics.compiled import compiled
from whichway_numerics.ranks import BASIS_COLUMNS

PRIOR_VARIANCE = 10.0
TREND_WEIGHT = 0.55
FIRST_CELLS = {"trend": (0, 0), "curve": (0, 1), "spread": (1, 0), "mixed": (1, 1)}
# What a coefficient that cannot be measured counts as. Under independence, this size gives the
# statistic about the median that a measured one would.
NEUTRAL = 1.25
_GAIN = np.float32(PRIOR_VARIANCE / (1 + PRIOR_VARIANCE) / 2)
_POWER_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(7, -1, -1))


class PatternEvidence:
    """Scores (8 × width × sites) tables; `joint` columns count as one with `width` freedoms."""

    def __init__(self, width: int, joint: bool) -> None:
        rows, columns = np.indices((BASIS_COLUMNS, 1 if joint else width))
        sizes = (rows + 1) * (columns + 1)
        weights = (1 - TREND_WEIGHT) / sizes / np.sum(1 / sizes)
        weights[0, 0] += TREND_WEIGHT
        penalties = sizes * (width if joint else 1) * np.log1p(PRIOR_VARIANCE) / 2
        self.offsets = (np.log(weights) - penalties).astype(np.float32)
        # Of the many high-frequency cells, one often leads by chance, so they need a margin.
        self.handicaps = (2 * np.log(sizes)).astype(np.float32)
        names = np.full(sizes.shape, "mixed", dtype=object)
        names[0], names[1, 0], names[0, 0] = "curve", "spread", "trend"
        self.names = names.ravel()

    def __call__(self, table: Floats) -> Scores:
        """Details: `pattern`, and the first coefficient of each pattern as `z_<pattern>`."""
        average, leading = self._weigh(table)
        coefficients = {
            f"z_{name}": table[row, column].astype(np.float32)
            for name, (row, column) in FIRST_CELLS.items()
            if column < self.offsets.shape[1]
        }
        return Scores(average, {"pattern": self.names[leading.astype(np.intp)], **coefficients})

    def estimate(self, table: Floats) -> Floats:
        """The statistic without its details."""
        return self._weigh(table)[0]

    def _weigh(self, table: Floats) -> tuple[Floats, Floats]:
        """The log of the weighted mean evidence of all top-left corners, and the leading cell."""
        cells = padded(table)
        found = np.empty((3, cells.shape[2]), np.float32)
        corners = np.empty((self.offsets.size, LANES), np.float32)
        _weigh(cells, self.offsets, self.handicaps, corners, found)
        largest, total, leading = found[:, : table.shape[2]]
        return largest + np.log(total, dtype=np.float64), leading


@compiled
def _weigh(
    table: Floats, offsets: Floats, handicaps: Floats, corners: Floats, found: Floats
) -> None:
    """`found` gets the largest log evidence, the sum of all in units of that, and the lead."""
    (rows, columns), sites = offsets.shape, table.shape[2]
    joined = table.shape[1] // columns
    for site in range(0, sites, LANES):
        largest = best = repeat(-np.inf)
        total = leading = repeat(0.0)
        for row in range(rows):
            in_row = repeat(0.0)
            for column in range(columns):
                cell, square = row * columns + column, repeat(0.0)
                for part in range(cell * joined, (cell + 1) * joined):
                    square = add(square, _square(load(table, part * sites + site)))
                lead = subtract(square, repeat(handicaps[row, column]))
                leading, best = if_above(lead, best, repeat(cell), leading), larger(lead, best)
                in_row = add(in_row, square)
                corner = add(in_row, load(corners, (cell - columns) * LANES)) if row else in_row
                store(corners, cell * LANES, corner)
                largest = larger(_evidence(corner, offsets[row, column]), largest)
        for row in range(rows):
            for column in range(columns):
                corner = load(corners, (row * columns + column) * LANES)
                total = add(total, _exp(subtract(_evidence(corner, offsets[row, column]), largest)))
        store(found, site, largest)
        store(found, sites + site, total)
        store(found, 2 * sites + site, leading)


@compiled
def _square(coefficients: Any) -> Any:
    square = multiply(coefficients, coefficients)
    return if_above(square, repeat(-1.0), square, repeat(NEUTRAL**2))  # Only NaN is not above.


@compiled
def _evidence(squares: Any, offset: float) -> Any:
    return multiply_add(squares, repeat(_GAIN), repeat(offset))


@compiled
def _exp(exponent: Any) -> Any:
    """Up to 0: a whole power of two, made of its bits, times a series for the rest."""
    powers = multiply(larger(exponent, repeat(-60.0)), repeat(1 / math.log(2)))
    biased = add(powers, repeat(ROUNDER + 127))  # A float32's exponent counts from 127.
    rest, series = subtract(powers, subtract(biased, repeat(ROUNDER + 127))), repeat(0.0)
    for factor in _POWER_SERIES:
        series = multiply_add(series, rest, repeat(factor))
    return multiply(series, shift_in(biased, 23, 0))
