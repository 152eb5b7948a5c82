"""How far from continuous the two variables of a pair are, before covariates blur their ties."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whichway_core import Floats, Ints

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
        one, other = (
            cls._of_rows(xs),
            cls._of_rows(y[None] if seen.all() else np.where(seen, y, np.nan)),
        )
        return cls(
            np.minimum(one.values, other.values),
            np.maximum(one.tie, other.tie),
            np.maximum(one.pile, other.pile),
        )

    @classmethod
    def _of_rows(cls, values: Floats) -> Self:
        ordered = np.sort(values)
        seen, level = ~np.isnan(ordered), np.zeros(ordered.shape, np.intp)
        np.cumsum(ordered[:, 1:] > ordered[:, :-1], axis=1, out=level[:, 1:])
        rows, top = np.arange(len(level)), level[:, -1]
        places = level + values.shape[1] * rows[:, None]
        counts = np.bincount(places[seen], minlength=level.size).reshape(level.shape)
        ends = counts[rows, [np.zeros_like(top), top]]
        beside = counts[rows, [np.minimum(top, 1), np.maximum(top - 1, 0)]]
        n = np.maximum(seen.sum(axis=1), 1)
        piles = np.where(ends > PILE_OVER_NEXT * beside, ends, 0)
        return cls(top + 1, counts.max(axis=1) / n, piles.max(axis=0) / n)
