"""Samples that come in groups, and covariates taken out within and between those groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from whichway_numerics.arrays import Floats, Ints, Mask
from whichway_numerics.residuals import without

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A covariate with more than this share of its variance between groups always gets a slope there.
MOSTLY_WITHIN = 0.2
FEW_GROUPS = 8
NO_SHARE = 1e-8
EVEN_LEVERAGE = 0.03
FREEDOM_TO_PREDICT_SPREAD = 20


@dataclass(frozen=True, eq=False)
class SplitBasis:
    """Covariates with one slope within groups and another between them (Mundlak, 1978).

    With a single slope, a site that differs far more between groups than within them would
    leak the one kind of variation into the other, and neither's freedoms could be counted.

    Parameters
    ----------
    within, between
        Orthonormal (samples × k) columns that sum to 0 in each group, or are constant in it.
        Each costs one degree of freedom there.
    removed
        What a unit of each `within` column takes out of a site: that column or, for a covariate
        with no slope of its own between groups, its part between them as well.
    """

    within: Floats
    between: Floats
    removed: Floats

    def residuals(self, columns: Floats) -> Floats:
        """What is left of (samples × k) columns."""
        return without(columns - self.removed @ (self.within.T @ columns), self.between)


@dataclass(frozen=True, eq=False)
class Grouping:
    """`codes` gives each sample's group as 0, 1, …, with no number left out."""

    codes: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes)

    def sums(self, columns: Floats) -> Floats:
        """(groups × k) sums of (samples × k) columns."""
        sums: Floats = self._members @ columns
        return sums

    @cached_property
    def _members(self) -> "csr_array":
        from scipy.sparse import csr_array

        ones = np.ones(len(self.codes), np.int16)  # So that sums keep the type of their columns.
        return csr_array((ones, (self.codes, np.arange(len(ones)))))

    def means(self, columns: Floats) -> Floats:
        """(groups × k) means of (samples × k) columns."""
        return self.sums(columns) / self.sizes[:, None]

    def observed_means(self, rows: Floats) -> tuple[Floats, Floats]:
        """Of (rows × samples) with gaps: each group's mean, 0 if it has no value, and its count."""
        counts = self.sums(1.0 * ~np.isnan(rows).T).T
        return self.sums(np.nan_to_num(rows).T).T / np.maximum(counts, 1), counts

    def deviations(self, columns: Floats) -> Floats:
        """(samples × k) columns less their groups' means."""
        return columns - self.means(columns)[self.codes]

    def share_within(self, columns: Floats) -> float:
        """How much of the variance of (samples × k) columns, taken together, lies within groups."""
        return float(self.deviations(columns).var(axis=0).sum() / columns.var(axis=0).sum())

    def share_between(self, columns: Floats) -> float:
        """How much lies between the groups, beyond what chance puts there: the adjusted R²."""
        n = len(self.codes)
        return 1 - self.share_within(columns) * (n - 1) / max(n - len(self.sizes), 1)

    def partners(self, observed: Mask | None = None) -> Floats:
        """How many others share a sample's group, on average; for each column of `observed`."""
        sizes = self.sizes[:, None] if observed is None else self.sums(observed.astype(float))
        mean: Floats = (sizes * (sizes - 1)).sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)
        return mean

    def correlation(self, residuals: Floats, observed: Mask | None = None) -> Floats:
        """Each column's intraclass correlation: that of all pairs of samples within a group.

        The (samples × k) columns have mean 0, and are 0 where not `observed`. Without a pair or
        any variance, it is 0.
        """
        squares = np.sum(residuals**2, axis=0)
        products = np.sum(self.sums(residuals) ** 2, axis=0) - squares
        if_equal = squares * self.partners(observed)
        found: Floats = products / np.where(if_equal > 0, if_equal, np.inf)
        return found

    def constant_within(self, values: Floats) -> bool:
        """Whether a variable belongs to the groups, having one value in each."""
        return bool(self.deviations(values[:, None]).var() <= NO_SHARE * values.var())

    def spread_predictors(self, split: SplitBasis, noise: Floats | None) -> tuple[Floats, Floats]:
        """What may bear on the spread of groups' residual means, where groups are many enough.

        Returns
        -------
        noise
            (samples × k) noise levels, joined by each group's leverage and its square where that
            is uneven. Hidden factors can all but single out the largest families, whose residuals
            are then small for site and phenotype alike.
        predictors
            (groups × k): a constant, the groups' sizes, the covariates and those noise levels.
        """
        noise = np.empty((len(self.codes), 0)) if noise is None else noise
        predictors = np.ones((len(self.sizes), 1))
        if len(self.sizes) - split.between.shape[1] < FREEDOM_TO_PREDICT_SPREAD:
            return noise, predictors
        leverages = (split.between**2).sum(axis=1) * self.sizes[self.codes]
        if leverages.std() > EVEN_LEVERAGE:
            noise = np.column_stack([noise, leverages, leverages**2])
        means = self.means(np.column_stack([split.between, noise]))
        return noise, np.column_stack([predictors, 1 / self.sizes, means])

    def split(self, basis: Floats) -> SplitBasis:
        """Split an orthonormal (samples × q) basis whose first column is the intercept.

        Where groups are few, as plates are, a slope between them for every covariate would leave
        no freedom. A covariate that varies mostly within groups then keeps its slope from there.
        """
        intercept, covariates = basis[:, :1], basis[:, 1:]
        means = self.means(covariates)
        # In these directions, the parts within groups are orthogonal, and so are those between.
        shares, directions = np.linalg.eigh((means.T * self.sizes) @ means)
        shares, directions = shares[::-1], directions[:, ::-1]
        whole, between = covariates @ directions, (means @ directions)[self.codes]
        affordable = np.arange(len(shares)) < (len(self.sizes) - FEW_GROUPS) // 4
        own_slope = affordable | (shares > MOSTLY_WITHIN)

        def scaled(columns: Floats, share: Floats) -> Floats:
            return columns[:, share > NO_SHARE] / np.sqrt(share[share > NO_SHARE])

        return SplitBasis(
            scaled(whole - between, 1 - shares),
            np.hstack([intercept, scaled(between, shares * own_slope)]),
            scaled(whole - between * own_slope, 1 - shares),
        )
