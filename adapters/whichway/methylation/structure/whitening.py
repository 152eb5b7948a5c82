"""Making a typical site's noise independent between samples, and equal in all of them.

Without this, each person who gave two samples, and each noisy sample, would pass for a factor.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whichway.design.groups import renumbered
from whichway.methylation.structure import limits
from whichway_core import Floats, Ints
from whichway_numerics.groups import Grouping


@dataclass(frozen=True, eq=False)
class Whitening:
    """`ratio` is the variance between `groups` over that within; `spread` is each sample's."""

    spread: Floats
    groups: Grouping | None = None
    ratio: float = 0.0

    def take(self, samples: Ints) -> Self:
        groups = self.groups and Grouping(renumbered(self.groups.codes[samples]))
        return replace(self, spread=self.spread[samples], groups=groups)

    def apply(self, columns: Floats) -> Floats:
        """Whiten (samples × k) columns."""
        return self._scale_means(columns, -0.5) / self._spread_as(columns)

    def undo(self, columns: Floats) -> Floats:
        return self._scale_means(columns * self._spread_as(columns), 0.5)

    def weights(self, columns: Floats) -> Floats:
        """What to multiply raw sites by for their coordinates on these whitened columns."""
        return self._scale_means(columns / self._spread_as(columns), -0.5)

    def undo_weights(self, columns: Floats) -> Floats:
        """What to multiply whitened sites by, in place of raw ones by these columns."""
        return self._scale_means(columns, 0.5) * self._spread_as(columns)

    def refitted(self, residuals: Floats, basis: Floats) -> Self:
        """A better whitening, from whitened (samples × sites) residuals on `basis`."""
        freedom = 1 - np.sum(basis**2, axis=1)
        variance = np.einsum("ij,ij->i", residuals, residuals).astype(float)
        typical = variance.sum() / freedom.sum()
        borrowed = np.maximum(limits.LEAST_FREEDOM - freedom, 0)
        spread = self.spread * np.sqrt((variance / typical + borrowed) / (freedom + borrowed))
        spread = np.maximum(spread / np.median(spread), limits.QUIETEST)
        return replace(self, spread=spread, ratio=self._refitted_ratio(residuals, basis))

    def _refitted_ratio(self, residuals: Floats, basis: Floats) -> float:
        if (groups := self.groups) is None:
            return 0.0
        sizes, shared = groups.sizes, groups.sizes > 1
        members = shared[groups.codes]

        def split(columns: Floats) -> Floats:
            """Sums of squares between and within the groups of two or more."""
            between = np.sum(groups.sums(columns)[shared] ** 2, axis=1) @ (1 / sizes[shared])
            return np.array([between, np.sum(columns**2, axis=1)[members].sum() - between])

        freedoms = np.array([shared.sum(), members.sum() - shared.sum()]) - split(basis)
        if freedoms.min() < 0.5:
            return self.ratio
        between, within = split(residuals * self._spread_as(residuals)) / freedoms
        size = sizes[shared].mean()
        ratio = ((1 + size * self.ratio) * between / max(within, 1e-9) - 1) / size
        return float(np.clip(ratio, 0, 100))  # Exact copies would make it infinite.

    def _spread_as(self, columns: Floats) -> Floats:
        return self.spread.astype(columns.dtype)[:, None]

    def _scale_means(self, columns: Floats, power: float) -> Floats:
        """Multiply each group's mean by a power of its variance, and leave the rest as it is."""
        if self.groups is None or not self.ratio:
            return columns
        sizes = self.groups.sizes
        gains = (((1 + sizes * self.ratio) ** power - 1) / sizes).astype(columns.dtype)
        scaled: Floats = columns + (gains[:, None] * self.groups.sums(columns))[self.groups.codes]
        return scaled
