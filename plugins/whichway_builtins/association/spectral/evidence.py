"""From a table of coefficients to one statistic: a log Bayes factor averaged over its corners."""

import numpy as np

from whichway_builtins.numerics.decay import decay
from whichway_core import Floats, Ints, Scores
from whichway_core.compiled import compiled, compiled_part
from whichway_core.ranks import BASIS_COLUMNS

PRIOR_VARIANCE = 10.0
TREND_WEIGHT = 0.55
FIRST_CELLS = {"trend": (0, 0), "curve": (0, 1), "spread": (1, 0), "mixed": (1, 1)}
# What a coefficient that cannot be measured counts as. Under independence, this size gives the
# statistic about the median that a measured one would.
NEUTRAL = 1.25
# Sites are taken this many at a time, also at the end, so that each is rounded the same way.
SITES = 64
_GAIN = np.float32(PRIOR_VARIANCE / (1 + PRIOR_VARIANCE) / 2)


class PatternEvidence:
    """Scores (8 × width × sites) tables; `joint` columns count as one with `width` freedoms."""

    def __init__(self, width: int, joint: bool) -> None:
        self.joint = joint
        rows, columns = np.indices((BASIS_COLUMNS, 1 if joint else width))
        sizes = (rows + 1) * (columns + 1)
        weights = (1 - TREND_WEIGHT) / sizes / np.sum(1 / sizes)
        weights[0, 0] += TREND_WEIGHT
        penalties = sizes * (width if joint else 1) * np.log1p(PRIOR_VARIANCE) / 2
        self.offsets = (np.log(weights) - penalties).astype(np.float32)
        # Among 64 noisy cells a high one often leads by chance, so they start behind.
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
        return Scores(average, {"pattern": self.names[leading], **coefficients})

    def estimate(self, table: Floats) -> Floats:
        """The statistic without its details."""
        return self._weigh(table)[0]

    def _weigh(self, table: Floats) -> tuple[Floats, Ints]:
        sites = table.shape[2]
        average, leading = np.zeros(sites + SITES), np.zeros(sites + SITES, np.int32)
        cells = np.empty((*self.offsets.shape, SITES), np.float32)
        table, spare = np.ascontiguousarray(table, np.float32), np.empty((3, SITES), np.float32)
        _weigh(table, self.offsets, self.handicaps, cells, spare, average, leading)
        return average[:sites], leading[:sites]


@compiled
def _weigh(
    table: Floats,
    offsets: Floats,
    handicaps: Floats,
    cells: Floats,
    spare: Floats,
    average: Floats,
    leading: Ints,
) -> None:
    for first in range(0, table.shape[2], SITES):
        _square(table, first, cells)
        _lead(cells, handicaps, spare[0], leading[first:])
        _add_corners(cells, spare[1])
        _average(cells, offsets, spare[2], average[first:])


@compiled_part
def _square(table: Floats, first: int, cells: Floats) -> None:
    """Where `cells` has one column for the table's several, they are added up."""
    for row in range(len(table)):
        for column in range(table.shape[1]):
            given, squares = table[row, column, first:], cells[row, column % cells.shape[1]]
            if column < cells.shape[1]:
                for site in range(len(squares)):
                    squares[site] = 0
            for site in range(min(len(squares), len(given))):
                value = given[site] if given[site] == given[site] else np.float32(NEUTRAL)
                squares[site] += value * value


@compiled_part
def _lead(squares: Floats, handicaps: Floats, best: Floats, leading: Ints) -> None:
    """The number of each site's largest cell."""
    rows, columns, sites = squares.shape
    for site in range(sites):
        best[site] = -np.inf
    for row in range(rows):
        for column in range(columns):
            cell, handicap = np.int32(row * columns + column), handicaps[row, column]
            for site in range(sites):
                lead = squares[row, column, site] - handicap
                earlier, leader = best[site], leading[site]
                best[site] = lead if lead > earlier else earlier
                leading[site] = cell if lead > earlier else leader


@compiled_part
def _add_corners(cells: Floats, running: Floats) -> None:
    """Replace each cell by the sum of the top-left corner that ends in it."""
    rows, columns, sites = cells.shape
    for row in range(rows):
        for site in range(sites):
            running[site] = 0
        for column in range(columns):
            for site in range(sites):
                running[site] += cells[row, column, site]
                above = cells[row - 1, column, site] if row else np.float32(0)
                cells[row, column, site] = above + running[site]


@compiled_part
def _average(corners: Floats, offsets: Floats, largest: Floats, average: Floats) -> None:
    """The log of the weighted mean evidence of the corners. `average` starts at 0."""
    rows, columns, sites = corners.shape
    for site in range(sites):
        largest[site] = -np.inf
    for row in range(rows):
        for column in range(columns):
            offset = offsets[row, column]
            for site in range(sites):
                corners[row, column, site] = evidence = corners[row, column, site] * _GAIN + offset
                largest[site] = evidence if evidence > largest[site] else largest[site]
    for row in range(rows):
        for column in range(columns):
            for site in range(sites):
                average[site] += decay(np.float64(largest[site] - corners[row, column, site]))
    for site in range(sites):
        average[site] = largest[site] + np.log(average[site])
