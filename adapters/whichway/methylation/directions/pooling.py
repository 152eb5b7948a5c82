"""Pool a gene's hits, or all of a term's, for an instrument too weak to judge single sites.

The pool is one more site: the sum of the hits, each standardised and weighted by its correlation
with the phenotype. An instrument's effect on it is the regression of the observed effects on the
predicted ones, and its own spread allows for the sites' correlation.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from whichway.data.links import Links
from whichway.engine.verdict import ask
from whichway.methylation.directions.hits import Hits
from whichway.methylation.directions.inquiry import Inquiry
from whichway_core import Block, Columns, Evidence, Floats, Ints, Needs
from whichway_numerics.basis import orthonormal
from whichway_numerics.residuals import unit_residuals, without


class Pool:
    """Sums for each of `genes`, those with a hit, and in a last row for all the hits."""

    def __init__(self, links: Links, inquiry: Inquiry, hits: Hits) -> None:
        from scipy.sparse import csc_array

        self.inquiry, self.hits = inquiry, hits
        pooled = np.flatnonzero(np.isfinite(hits.margins) & bool(inquiry.instrument))
        linked = np.flatnonzero(np.isin(links.sites, hits.rows[pooled]))
        self.genes, places = np.unique(links.genes[linked], return_inverse=True)
        rows = np.r_[places, np.full(len(pooled), len(self.genes))]
        columns = np.r_[hits.rows.searchsorted(links.sites[linked]), pooled]
        shape = len(self.genes) + 1, len(hits.rows)
        self._members = csc_array((np.ones(len(rows)), (rows, columns)), shape)
        self.sizes = np.bincount(rows, minlength=shape[0])
        self._sums = np.zeros((shape[0], len(inquiry.design.samples)))
        self._correlations = np.zeros(len(hits.rows))

    def add(self, which: Ints, values: Floats, own_variants: Sequence[Floats]) -> None:
        """Take in a few hits' (sites × samples) values, less what their own variants explain."""
        if not self.sizes.any():
            return
        basis = self.inquiry.genetic.covariates.smooth
        sites = unit_residuals(values, basis)
        for row, own in enumerate(own_variants):
            if own.size:
                sites[row] = without(sites[row], orthonormal(unit_residuals(own.T, basis).T))
        correlations = sites @ unit_residuals(self.inquiry.design.y.values, basis)
        self._correlations[which] = correlations
        members = self._members[:, which].tocsr()
        touched = np.flatnonzero(np.diff(members.indptr))
        self._sums[touched] += np.asarray(members[touched] @ (correlations[:, None] * sites))

    def claims(
        self, evidence: Sequence[Evidence], rows: slice
    ) -> Iterator[tuple[Evidence, Columns]]:
        """What the evidence that needs only the phenotype's instrument says of these sums."""
        if not self.sizes[rows].any():
            return
        margins = self._mean(np.nan_to_num(self.hits.margins, posinf=0))[rows]
        block, curse = Block.of(self._sums[rows]), self._mean(self.hits.winners_curse)[rows]
        for one in evidence:
            if one.needs == Needs.INSTRUMENTS_Y:
                question = self.inquiry.question(one, block, margins=margins, winners_curse=curse)
                yield one, ask(one, question)

    def _mean(self, values: Floats) -> Floats:
        """Over each sum's hits, weighted by their parts in its association."""
        weights = self._correlations**2
        totals, sizes = (np.asarray(self._members @ one) for one in (weights * values, weights))
        means: Floats = totals / np.maximum(sizes, 1e-300)
        return means
