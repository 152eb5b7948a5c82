"""How far from continuous the two variables of a pair are, before covariates blur their ties."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whichway_core import Floats, Ints, Mask
from whichway_numerics.compiled import compiled

# Past these, a variable's steps can pass for a direction.
FEWEST_VALUES = 20
LARGEST_TIE = 0.1
LARGEST_PILE = 0.03
# A floor or a ceiling differs from rounding in that the next value is much rarer.
PILE_OVER_NEXT = 3


@dataclass(frozen=True)
class Coarseness:
    """For each row, of the worse variable: its number of distinct `values`, the share of the
    samples in its largest `tie`, and the share in a `pile` on a floor or a ceiling."""

    values: Ints
    tie: Floats
    pile: Floats

    @classmethod
    def of(cls, xs: Floats, y: Floats) -> Self:
        """The rows of `xs` may have gaps; y counts where they have none."""
        seen = ~np.isnan(xs)
        ys = y[None] if seen.all() else np.where(seen, y, np.nan)
        (values, tie, pile), (y_values, y_tie, y_pile) = _of_rows(xs), _of_rows(ys)
        return cls(np.minimum(values, y_values), np.maximum(tie, y_tie), np.maximum(pile, y_pile))

    @property
    def is_stepped(self) -> Mask:
        return (self.values < FEWEST_VALUES) | (self.tie > LARGEST_TIE) | (self.pile > LARGEST_PILE)


def _of_rows(values: Floats) -> tuple[Ints, Floats, Floats]:
    found = np.empty(len(values), np.intp), np.empty(len(values)), np.empty(len(values))
    ordered = np.array(values, np.float64, order="C")
    ordered.sort()
    _count_runs(ordered, *found)
    return found


@compiled
def _count_runs(ordered: Floats, distinct: Ints, tie: Floats, pile: Floats) -> None:
    for row in range(len(ordered)):
        values, n = ordered[row], ordered.shape[1]
        while n and np.isnan(values[n - 1]):
            n -= 1
        # The sizes of the first two runs of equal values, of the last two, and of the largest.
        runs = start = first = second = before_last = last = largest = 0
        for stop in range(1, n + 1):
            if stop == n or values[stop] > values[start]:
                runs, before_last, last, start = runs + 1, last, stop - start, stop
                first, second = last if runs == 1 else first, last if runs == 2 else second
                largest = max(largest, last)
        floor = first if runs > 1 and first > PILE_OVER_NEXT * second else 0
        ceiling = last if runs > 1 and last > PILE_OVER_NEXT * before_last else 0
        distinct[row] = max(runs, 1)
        tie[row], pile[row] = largest / max(n, 1), max(floor, ceiling) / max(n, 1)
