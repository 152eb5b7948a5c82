"""Sites turned into scores that have one null, for a rank-based statistic that needs that help.

Noise takes the same steps as a site, so whatever the steps do to the scores is in the null too.
"""

from functools import partial

import numpy as np

from whichway_builtins.inference.permutation.layers import Layers
from whichway_builtins.numerics.ordering import order_rows
from whichway_core import Block, Covariates, Floats, Ints, Kind, Phenotype
from whichway_numerics.ranks import at_ranks, normal_scores

# Samples with equal covariates must stay tied in spite of rounding error in the fit.
DECIMALS = 9
_GOLDEN = (5**0.5 - 1) / 2


class Exchangeable:
    """`phenotype` and each block's `scores` are complete, untied and free of the covariates."""

    def __init__(self, y: Phenotype, covariates: Covariates) -> None:
        self.covariates, self.phenotype = covariates, y
        self.tie_of: Ints | None = None
        self.layers = Layers(covariates, covariates.grouping, y) if covariates.grouping else None
        if y.kind is Kind.CONTINUOUS:
            self._untie(y.values)

    def _untie(self, values: Floats) -> None:
        n = len(values)
        scores = at_ranks(values, normal_scores(n))
        if self.layers:
            adjusted = self.layers.split.residuals(scores)
        else:
            adjusted = _adjusted(scores[None], self.covariates)[0]
        _, ties = np.unique(adjusted.round(DECIMALS), return_inverse=True)
        by_rank = np.argsort(ties, kind="stable")
        self.phenotype = Phenotype(normal_scores(n)[np.argsort(by_rank)])
        if ties.max() < n - 1:
            self.tie_of = ties.astype(np.min_scalar_type(n))
            # Multiples of the golden ratio scatter a tie's places as evenly as can be.
            self.places = by_rank[np.lexsort((np.arange(n) * _GOLDEN % 1, ties[by_rank]))]

    def scores(self, block: Block) -> Floats:
        """(sites × n) normal scores.

        Among samples that tie in the phenotype, a site's values are dealt out in one fixed order
        that shows no pattern. How the tie was broken then has no bearing on any result.
        """
        of_groups = self.layers and self.layers.of_groups
        name = "exchangeable order", self.covariates.fingerprint, of_groups
        samples = block.shared(name, partial(self._samples_by_rank, block))
        scores, table = np.empty(samples.shape), normal_scores(samples.shape[1])
        if self.tie_of is None:
            np.put_along_axis(scores, samples, table, axis=1)
        else:
            scores[:, self.places] = table[np.argsort(self.tie_of[samples], axis=1, kind="stable")]
        return scores

    def _samples_by_rank(self, block: Block) -> Ints:
        ordering = order_rows(block.values, block.keys)
        if self.layers:
            ordering = order_rows(self.layers.rebuilt(ordering), block.keys)
        elif not self.covariates.is_empty:
            scores = np.where(np.isnan(block.values), np.nan, ordering.scores().astype(np.float64))
            ordering = order_rows(_adjusted(scores, self.covariates), block.keys)
        return ordering.completed()


def _adjusted(scores: Floats, covariates: Covariates) -> Floats:
    """Rows of scores, NaN where missing, free of the covariates' effect on mean and spread."""
    if covariates.is_empty:
        return scores
    missing = np.isnan(scores)
    adjusted = np.empty(scores.shape)
    for has_gaps in (False, True):
        if (rows := missing.any(axis=1) == has_gaps).any():
            regression = covariates.regression(1.0 * ~missing[rows] if has_gaps else None)
            adjusted[rows] = regression.scaled_residuals(scores[rows])
    adjusted[missing] = np.nan
    return adjusted
