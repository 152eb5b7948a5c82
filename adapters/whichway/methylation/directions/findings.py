"""What the evidence says of one term's hits, singly and pooled.

A gene's hits, or all of a term's, are pooled for an instrument too weak to judge single sites.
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


class Findings:
    """The jobs fill in `statistics`, `variants` and `claims`, where a kind not asked has {}.

    `linked` holds the gene and the hit of each link between two. There is a pool for each of
    `genes`, and a last one for all the hits. Hit `_hits[i]` is in pool `_pools[i]`.
    """

    def __init__(
        self, evidence: Sequence[Evidence], inquiry: Inquiry, hits: Hits, links: Links
    ) -> None:
        self.evidence, self.inquiry, self.hits, self.links = evidence, inquiry, hits, links
        self.statistics: Columns = {}
        self.variants: Columns = {}
        self.claims: list[Columns] = [{} for _ in evidence]
        inside = np.flatnonzero(np.isin(links.sites, hits.rows))
        genes, linked = links.genes[inside], hits.rows.searchsorted(links.sites[inside])
        self.linked = genes, linked
        pooled = np.isfinite(hits.margins) & bool(inquiry.instrument)
        self.genes, places = np.unique(genes[pooled[linked]], return_inverse=True)
        self._pools = np.r_[places, np.full(pooled.sum(), len(self.genes))]
        self._hits = np.r_[linked[pooled[linked]], np.flatnonzero(pooled)]
        self.pool_sizes = np.bincount(self._pools, minlength=len(self.genes) + 1)
        self._sums = np.zeros((len(self.pool_sizes), len(inquiry.design.samples)))
        self._correlations = np.zeros(len(hits.rows))

    def pool(self, which: Ints, values: Floats, own_variants: Sequence[Floats]) -> None:
        """Take in a few hits' (sites × samples) values, less what their own variants explain."""
        if not self.pool_sizes.any():
            return
        basis = self.inquiry.genetic.covariates.smooth
        sites = unit_residuals(values, basis)
        correlations, y = self._correlations, unit_residuals(self.inquiry.design.y.values, basis)
        members = np.flatnonzero(np.isin(self._hits, which))
        for hit, site, own in zip(which, sites, own_variants, strict=True):
            if own.size:
                site = without(site, orthonormal(unit_residuals(own.T, basis).T))
            correlations[hit] = site @ y
            self._sums[self._pools[members[self._hits[members] == hit]]] += correlations[hit] * site

    def pooled_claims(self, pools: slice) -> Iterator[tuple[Evidence, Columns]]:
        """What the evidence that needs only the phenotype's instrument says of these pools."""
        if not self.pool_sizes[pools].any():
            return
        weights = self._correlations[self._hits] ** 2  # Each hit's part in its pool's association.
        totals = np.maximum(np.bincount(self._pools, weights), 1e-300)
        margins, curse = (
            (np.bincount(self._pools, weights * one[self._hits]) / totals)[pools]
            for one in (self.hits.margins, self.hits.winners_curse)
        )
        block = Block.of(self._sums[pools])
        for one in self.evidence:
            if one.needs == Needs.INSTRUMENTS_Y:
                question = self.inquiry.question(one, block, margins=margins, winners_curse=curse)
                yield one, ask(one, question)
