"""Whether a set's units rank higher than others that chance favours as much."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import betainc, gammaincc

from whichway.data.p_values import SMALLEST_P
from whichway.methylation.sets.collection import Collection
from whichway_core import Array, Floats, Ints, Mask
from whichway_numerics.basis import orthonormal
from whichway_numerics.ranks import at_ranks, rank_basis

MOST_BINS = 20
# A rank says no more than 1 / the size of its bin.
FEWEST_IN_A_BIN = 200
# With fewer units for each term, a trend would follow a set's own members.
TREND_TERMS, UNITS_A_TERM = 5, 50
# Units above this quantile count as equally variable: a true effect may add variance of its own.
VARIABLE = 0.9
# Leading members are among the best tenth of their bin.
LEADS = -np.log(0.1)


class Ranking:
    """The units that have a tested site, ranked for the real phenotype and for the random ones.

    Parameters
    ----------
    scores
        The `null_scores`. They are worked on in place, since they may be large.
    squares, is_hit
        The real z² of each site, and whether it is significant.
    """

    def __init__(
        self, collection: Collection, scores: Array, squares: Floats, is_hit: Mask
    ) -> None:
        self.scores, variances = scores, scores[:, 0].copy()
        self.weights = weights = collection.weights @ ~np.isnan(squares)
        self.hits = np.minimum(collection.weights @ is_hit, 1)
        units = np.flatnonzero(variances > 0)
        scores[:, 0] = collection.weights @ np.nan_to_num(squares)
        scores -= weights[:, None].astype(np.float32)
        spread = np.sqrt(np.einsum("ud,ud->u", scores[:, 1:], scores[:, 1:]))
        scores /= np.where(spread > 0, spread, 1)[:, None]
        best = units[np.lexsort([-scores[units, 0], self.hits[units] == 0])]
        # Genes with more sites, and sites that vary more, have more true hits of any kind.
        advantage = weights if collection.of_genes else variances
        self.bins = [units[some] for some in _bins_of(advantage[units])]
        rank_within(self.bins, scores)
        self.leaders = best[(scores[best, 0] > LEADS) | (self.hits[best] > 0)]
        variances = variances / np.maximum(weights, 1e-9)
        capped = np.minimum(variances, np.quantile(variances[units], VARIABLE))
        self.trends = _trends_in([weights, capped], units)

    def p_values(self, members: sparse.csr_array) -> Floats:
        """For (sets × units) members: the smaller p of the two tests, doubled. Call it once."""
        tests = [self._p_of_hits(members)] if self.hits.any() else []
        slopes = self.trends.T @ self.scores
        for units in self.bins:  # A bin at a time, to spare memory.
            self.scores[units] -= self.trends[units] @ slopes
        tests.append(p_of_ranks(members, self.scores))
        return np.asarray(np.clip(len(tests) * np.min(tests, axis=0), SMALLEST_P, 1))

    def _p_of_hits(self, members: sparse.csr_array) -> Floats:
        """Whether a set has more than its share of units with a hit, too few to sway its ranks.

        Within a bin, the chance of a hit goes with a unit's weight, or with the trends if they give
        more. Each random phenotype marks as many units as have one, which shows how much
        correlation widens a set's count.
        """
        hits, weights = self.hits, self.weights
        chances, limits = np.zeros(len(hits)), np.full(len(hits), np.inf, self.scores.dtype)
        for units in self.bins:
            count = hits[units].sum()
            chances[units] = np.minimum(count * weights[units] / weights[units].sum(), 1)
            limits[units] = -np.log(max(count, 1) / len(units))
        fitted = self.trends @ (self.trends.T @ hits) + hits.sum() / sum(map(len, self.bins))
        null = members @ (self.scores[:, 1:] > limits[:, None])
        with np.errstate(invalid="ignore", divide="ignore"):
            excess = np.maximum(np.nan_to_num(null.var(axis=1) / null.mean(axis=1)) - 1, 1e-6)
        found, size = members @ hits, (members @ np.maximum(chances, fitted)) / excess
        # The tail of a negative binomial with that mean and variance.
        return np.where(found > 0, betainc(found, size, excess / (1 + excess)), 1)


def _bins_of(advantage: Array) -> list[Ints]:
    """Units with a like advantage, such as a gene's number of sites. Equal ones stay together."""
    count = int(np.clip(len(advantage) // FEWEST_IN_A_BIN, 1, MOST_BINS))
    edges = np.unique(np.quantile(advantage, np.arange(1, count) / count, method="lower"))
    codes = np.searchsorted(edges[edges < advantage.max()], advantage)
    return [np.flatnonzero(codes == code) for code in np.unique(codes)]


def rank_within(bins: Sequence[Ints], scores: Array) -> None:
    """Replace (units × phenotypes) scores by −log of the share of their bin that is as high."""
    for units in bins:
        by_rank = -np.log((np.arange(len(units), 0, -1, dtype=scores.dtype) - 0.5) / len(units))
        some = np.ascontiguousarray(scores[units].T)
        np.put_along_axis(some, np.argsort(some, axis=1), by_rank, axis=1)
        scores[units] = some.T


def _trends_in(advantages: Sequence[Array], units: Ints) -> Array:
    """Orthonormal smooth functions of these units' advantages, with mean 0; 0 at other units."""
    shapes = rank_basis(len(units))[:, : min(TREND_TERMS, len(units) // UNITS_A_TERM)]
    columns = [np.ones((len(units), 1)), *(at_ranks(one[units], shapes) for one in advantages)]
    if shapes.size:  # Ranks would hide a gap, such as that between quiet and variable sites.
        columns += [np.log(one[units, None]) for one in advantages]
    basis = orthonormal(np.hstack(columns))[:, 1:]
    trends = np.zeros((len(advantages[0]), basis.shape[1]), np.float32)
    trends[units] = basis
    return trends


def p_of_ranks(members: sparse.csr_array, ranked: Array) -> Floats:
    """The first column of `ranked` is the real phenotype's, and the others give the null."""
    sums = (members @ ranked).astype(float)
    real, null = sums[:, 0], sums[:, 1:]
    mean, spread = null.mean(axis=1), null.std(axis=1, ddof=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        spread[spread < 1e-4 * mean] = np.nan  # A set of all units has nothing to outrank.
        skew = (((null - mean[:, None]) / spread[:, None]) ** 3).mean(axis=1)
        # A few hundred draws often miss the skew that a sum of such scores must have.
        shape = 4 / np.maximum(skew, 2 * spread / mean) ** 2
        tail = gammaincc(shape, np.maximum(shape + (real - mean) / spread * np.sqrt(shape), 0))
    return np.asarray(tail)
