"""Telling which design columns the others determine, up to the rounding of the file."""

import numpy as np

from whichway_core import Floats
from whichway_numerics.basis import NEGLIGIBLE, extend_basis
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import without

MOST_DECIMALS = 6


class Span:
    """The design columns so far, which takes only those that the earlier ones do not determine.

    `strata` count as earlier columns, without being stored as such.
    """

    def __init__(self, n: int, strata: Grouping | None = None) -> None:
        self.columns, self.strata = np.empty((n, 0)), strata
        self.basis: Floats = np.full((n, 1), n**-0.5)
        self.steps: list[float] = []

    def add(self, columns: Floats) -> bool:
        width = self.columns.shape[1]
        for column in columns.T:
            centred = self._centred(column[:, None])[:, 0]
            if centred.std() <= NEGLIGIBLE * column.std():
                continue
            extended = extend_basis(self.basis, centred[:, None], NEGLIGIBLE)
            step = _rounding_step(column)
            if extended.shape != self.basis.shape and not self._only_rounding(centred, step):
                self.columns, self.basis = np.column_stack([self.columns, column]), extended
                self.steps.append(step)
        return self.columns.shape[1] > width

    def _centred(self, columns: Floats) -> Floats:
        return self.strata.deviations(columns) if self.strata else columns - columns.mean(axis=0)

    def _only_rounding(self, centred: Floats, step: float) -> bool:
        """Fractions that sum to 1 no longer quite do once they are saved to a few decimals."""
        left = np.std(without(centred, self.basis))
        if left > 0.2 * np.std(centred):
            return False
        weights = np.linalg.lstsq(self._centred(self.columns), centred)[0]
        noise = np.sqrt((step**2 + np.sum((weights * self.steps) ** 2)) / 12)
        return bool(left <= 1.3 * noise)


def _rounding_step(column: Floats) -> float:
    """The last decimal that the column was saved to; whole numbers count as exact."""
    for decimals in range(MOST_DECIMALS + 1):
        if np.allclose(column, np.round(column, decimals), rtol=0, atol=1e-12):
            return 10.0**-decimals if decimals else 0.0
    return 0.0
