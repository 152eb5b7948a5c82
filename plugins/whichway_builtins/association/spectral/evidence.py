"""From a table of coefficients to one statistic: a log Bayes factor averaged over its corners."""

import numpy as np

from whichway_builtins.numerics.compiled import compiled
from whichway_core import Floats, Ints, Scores
from whichway_core.ranks import BASIS_COLUMNS

PRIOR_VARIANCE = 10.0
TREND_WEIGHT = 0.55
PATTERNS = {"trend": (0, 0), "curve": (0, 1), "spread": (1, 0), "mixed": (1, 1)}
_GAIN = np.float32(PRIOR_VARIANCE / (1 + PRIOR_VARIANCE) / 2)


class Evidence:
    """Scores (rows × 8 × width) tables; `joint` columns count as one with `width` freedoms."""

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
        self.names = np.full(sizes.shape, "mixed", dtype=object)
        self.names[0], self.names[1, 0], self.names[0, 0] = "curve", "spread", "trend"

    def __call__(self, table: Floats) -> Scores:
        """Details: `pattern`, and the first coefficient of each pattern as `z_<pattern>`."""
        squares = np.square(table, dtype=np.float32, order="C")
        if self.joint:
            squares = squares.sum(axis=2, keepdims=True)
        largest = np.empty(len(table), np.float32)
        leading = np.empty(len(table), np.int64)
        _corner_sums(squares, self.offsets, self.handicaps, largest, leading)
        total = np.exp(squares, out=squares).reshape(len(table), -1).sum(axis=1)
        coefficients = {
            f"z_{name}": table[:, row, column].astype(np.float32)
            for name, (row, column) in PATTERNS.items()
            if column < squares.shape[2]
        }
        return Scores(
            largest + np.log(total, dtype=np.float64),
            {"pattern": self.names.ravel()[leading], **coefficients},
        )


@compiled
def _corner_sums(
    cells: Floats, offsets: Floats, handicaps: Floats, largest: Floats, leading: Ints
) -> None:
    """Replace each squared coefficient by its corner's weighted log evidence, less the largest."""
    rows, height, width = cells.shape
    for row in range(rows):
        best = top = np.float32(-np.inf)
        lead = 0
        for j in range(height):
            running = np.float32(0)
            for k in range(width):
                standing = cells[row, j, k] - handicaps[j, k]
                lead = j * width + k if standing > best else lead
                best = max(best, standing)
                running += cells[row, j, k]
                cells[row, j, k] = running + cells[row, j - 1, k] if j else running
        for j in range(height):
            for k in range(width):
                cells[row, j, k] = _GAIN * cells[row, j, k] + offsets[j, k]
                top = max(top, cells[row, j, k])
        for j in range(height):
            for k in range(width):
                # The floor keeps exp away from slow subnormal numbers.
                cells[row, j, k] = max(cells[row, j, k] - top, np.float32(-60))
        largest[row], leading[row] = top, lead
