"""Known batches as covariates, whatever share of the phenotype they explain."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from whichway.design.designs import Design
from whichway.design.groups import (
    Origin,
    SampleGroups,
    freedom_of,
    phenotype_columns,
    share_between,
)
from whichway.facts.structure import BatchRemoved
from whichway.methylation.structure import limits
from whichway.methylation.structure.shapes import phenotype_shapes
from whichway_numerics.basis import NEGLIGIBLE, gram_schmidt, orthonormal
from whichway_numerics.residuals import without
from whichway_numerics.tails import FEWEST_FREEDOMS


def other_batches(design: Design, groupings: list[SampleGroups]) -> list[SampleGroups]:
    """Those that the term does not name, over its samples; none if the user gave the model."""
    term = design.term
    if term.groups is False or (term.groups and term.factors == 0):
        return []
    spoken_for = {repr(term.groups), repr(design.record["phenotype"])}
    return [
        one.take(design.samples)
        for one in groupings
        if one.origin is Origin.BATCHES and one.names[0] not in spoken_for
    ]


def with_known_batches(
    design: Design, groupings: list[SampleGroups], has_factors: bool
) -> tuple[Design, list[BatchRemoved]]:
    """A mean for each batch where a random effect will not do.

    A random effect takes many batches, and it would credit the phenotype with any shift that their
    order shares with it, unless hidden factors take that out.
    """
    most = limits.BATCH_SHARE if has_factors else limits.FOLLOWS

    def needs_means(batch: SampleGroups) -> bool:
        if (count := int(np.sum(batch.sizes > 1))) < limits.MANY_BATCHES:
            return count > 1
        return count <= limits.MOST_BATCHES and share_between(batch, design) > most

    return with_batches(design, list(filter(needs_means, other_batches(design, groupings))))


def with_batches(
    design: Design, batches: Iterable[SampleGroups]
) -> tuple[Design, list[BatchRemoved]]:
    """Give each of these batches, over the design's samples, a mean of its own.

    One is passed over if the covariates hold it already, if it takes over half of the freedom, or
    if it would leave nothing of the phenotype or of one of its levels.
    """
    removed = []
    for batch in batches:
        known, y = design.covariates.plain, phenotype_columns(design)
        # Samples without a label are each a batch of one. Pooled, they would keep their batches'
        # confounding, and apart they count for nothing.
        most = min(limits.MOST_BATCHES, freedom_of(design) / 2)
        are_apart = len(batch.sizes) < most and batch.share_between(y) > limits.FOLLOWS
        own = np.flatnonzero((batch.sizes > 1) | are_apart)
        columns = np.asarray(batch.codes[:, None] == own, float)
        new, lengths = gram_schmidt(known, columns, NEGLIGIBLE * len(known) ** 0.5)
        added = int(np.count_nonzero(lengths))
        wider, left = np.hstack([known, new[:, lengths > 0]]), freedom_of(design) - added
        if not added or left < max(added, FEWEST_FREEDOMS):
            continue
        if orthonormal(y, wider).shape[1] < orthonormal(y, known).shape[1]:
            continue
        tested = y if design.y.events is None else phenotype_shapes(design)[:, :1]
        before, after = (
            np.sum(without(tested, basis) ** 2) / (len(y) - basis.shape[1])
            for basis in (known, wider)
        )
        share = round(float(max(1 - after / before, 0)), 2)
        removed.append(
            BatchRemoved(
                term=design.phenotype,
                column=batch.names[0],
                share=share,
                takes_most=share > limits.MOSTLY,
            )
        )
        values = np.hstack([design.covariates.values, columns[:, lengths > 0]])
        design = replace(design, covariates=replace(design.covariates, values=values))
    return design, removed
