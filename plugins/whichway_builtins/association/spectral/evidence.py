"""From a table of coefficients to one statistic: a log Bayes factor averaged over its corners."""

import numpy as np

from whichway_core import Floats, Scores
from whichway_core.ranks import BASIS_COLUMNS

PRIOR_VARIANCE = 10.0
TREND_WEIGHT = 0.55
FIRST_CELLS = {"trend": (0, 0), "curve": (0, 1), "spread": (1, 0), "mixed": (1, 1)}
# What a coefficient that cannot be measured counts as. Under independence, this size gives the
# statistic about the median that a measured one would.
NEUTRAL = 1.25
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
        self.offsets = (np.log(weights) - penalties).astype(np.float32).reshape(-1, 1)
        # Among 64 noisy cells a high one often leads by chance, so they start behind.
        self.handicaps = (2 * np.log(sizes)).astype(np.float32).reshape(-1, 1)
        names = np.full(sizes.shape, "mixed", dtype=object)
        names[0], names[1, 0], names[0, 0] = "curve", "spread", "trend"
        self.names = names.ravel()

    def __call__(self, table: Floats) -> Scores:
        """Details: `pattern`, and the first coefficient of each pattern as `z_<pattern>`."""
        squares = self._squares(table)
        leading = np.argmax(squares.reshape(len(self.names), -1) - self.handicaps, axis=0)
        coefficients = {
            f"z_{name}": table[row, column].astype(np.float32)
            for name, (row, column) in FIRST_CELLS.items()
            if column < squares.shape[1]
        }
        return Scores(self._average(squares), {"pattern": self.names[leading], **coefficients})

    def estimate(self, table: Floats) -> Floats:
        """The statistic without its details."""
        return self._average(self._squares(table))

    def _squares(self, table: Floats) -> Floats:
        squares = np.square(table, dtype=np.float32, order="C")
        np.copyto(squares, NEUTRAL**2, where=np.isnan(squares))
        return _add_up(squares.swapaxes(0, 1))[:, None] if self.joint else squares

    def _average(self, squares: Floats) -> Floats:
        """The log of the weighted mean evidence of all top-left corners. Overwrites `squares`."""
        for column in range(1, squares.shape[1]):
            squares[:, column] += squares[:, column - 1]
        for row in range(1, len(squares)):
            squares[row] += squares[row - 1]
        corners = squares.reshape(len(self.offsets), -1)
        corners *= _GAIN
        corners += self.offsets
        largest = corners.max(axis=0)
        corners -= largest
        # The floor keeps exp away from slow subnormal numbers.
        np.exp(np.maximum(corners, -60, out=corners), out=corners)
        average: Floats = largest + np.log(_add_up(corners), dtype=np.float64)
        return average


def _add_up(terms: Floats) -> Floats:
    """The sum over the first axis, in one order. NumPy's would take another for a single site."""
    while len(terms) > 1:
        half = len(terms) // 2
        terms[:half] += terms[-half:]
        terms = terms[: len(terms) - half]
    total: Floats = terms[0].copy()
    return total
