"""Covariates, as the orthonormal bases that statistics regress on."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Self

import numpy as np

from whichway_core.arrays import Floats, Ints
from whichway_numerics.basis import extend_basis, natural_spline
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import Regression

SMOOTH_TERMS = 3
OUTER_KNOT = 0.025
FEWEST_FREE = 12
# Up to this mean size, most covariates differ enough between groups to need a slope there.
SMALL_GROUP = 5


@dataclass(frozen=True, eq=False)
class Covariates:
    """A complete (samples × columns) design without the intercept; levels are 0/1 columns.

    The last `hidden` columns are estimated factors, which get no smooth terms. `noise` holds
    (samples × k) measures of each sample's noise level, which bear on a site's spread and not on
    its mean. `groups` codes 0, 1, … the samples that are not independent of each other.
    """

    values: Floats
    hidden: int = 0
    noise: Floats | None = None
    groups: Ints | None = None

    @classmethod
    def none(cls, samples: int) -> Self:
        return cls(np.empty((samples, 0)))

    def __bool__(self) -> bool:
        return bool(self.values.shape[1])

    @property
    def is_empty(self) -> bool:
        """Whether there are neither columns, nor noise levels, nor groups."""
        return not self and self.noise is None and self.grouping is None

    def take(self, samples: Ints) -> Self:
        noise, groups = self.noise, self.groups
        return type(self)(
            self.values[samples],
            self.hidden,
            None if noise is None else noise[samples],
            None if groups is None else np.unique(groups[samples], return_inverse=True)[1],
        )

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for equal designs, so that phenotypes can share work."""
        digest = blake2b(str(self.hidden).encode())
        for part in (self.values, self.noise, self.groups):
            digest.update(b"-" if part is None else repr(part.shape).encode() + part.tobytes())
        return digest.digest()

    @cached_property
    def plain(self) -> Floats:
        """Orthonormal basis of the intercept and the columns."""
        n = len(self.values)
        return extend_basis(np.full((n, 1), n**-0.5), self.values - self.values.mean(axis=0))

    @property
    def measured(self) -> Floats:
        """The columns without the hidden factors."""
        return self.values[:, : self.values.shape[1] - self.hidden]

    @cached_property
    def curved(self) -> Floats:
        """(samples × k): the measured columns with more than two values."""
        measured = self.measured
        return measured[:, [len(np.unique(column)) > 2 for column in measured.T]]

    @cached_property
    def grouping(self) -> Grouping | None:
        """The groups, unless every sample is alone in its own."""
        if self.groups is None:
            return None
        levels, codes = np.unique(self.groups, return_inverse=True)
        return Grouping(codes) if len(levels) < len(codes) else None

    @property
    def units(self) -> int:
        """What the covariates' degrees of freedom come out of: small groups, or else samples."""
        n = len(self.values)
        groups = len(self.grouping.sizes) if self.grouping else n
        return groups if SMALL_GROUP * groups >= n else n

    @property
    def smooth_terms(self) -> int:
        """How many spline terms each curved column gets.

        Together they take up to a third of the degrees of freedom left, or half to have one each.
        """
        free = self.units - self.plain.shape[1]
        each = free // max(self.curved.shape[1], 1)
        return min(SMOOTH_TERMS, max(each // 3, int(each >= 2))) if free >= FEWEST_FREE else 0

    @cached_property
    def smooth(self) -> Floats:
        """`plain`, then the smooth terms: a curve that is left out inflates every test."""
        if not (self.curved.size and self.smooth_terms):
            return self.plain
        bends = [_bends(column, self.smooth_terms) for column in self.curved.T]
        return extend_basis(self.plain, np.hstack(bends))

    @cached_property
    def with_noise(self) -> Floats:
        """`smooth`, then the noise levels: all that may bear on a site's spread."""
        if self.noise is None:
            return self.smooth
        return extend_basis(self.smooth, self.noise.reshape(len(self.values), -1))

    def regression(self, weights: Floats | None = None) -> Regression:
        """A fit of means on `smooth` and of spreads on `with_noise`; see `Regression`."""
        return Regression(self.smooth, weights, None if self.noise is None else self.with_noise)


def _bends(values: Floats, terms: int) -> Floats:
    """The square, which serves the tails, then a natural cubic spline with knots at quantiles."""
    z = (values - values.mean()) / values.std()
    levels = np.linspace(OUTER_KNOT, 1 - OUTER_KNOT, terms + 1)
    knots = np.quantile(z, levels)
    if not np.diff(knots).all():
        knots = np.quantile(np.unique(z), levels)
    return np.column_stack([z**2, natural_spline(z, knots)])
