"""The facts of what was done about one term's structure."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from whichway.facts import structure as facts
from whichway.methylation.structure import limits
from whichway.methylation.structure.adjustment import Adjustment
from whichway.methylation.structure.factors import Action
from whichway_core import Fact, Mask


def facts_of(done: Adjustment, counts: list[int]) -> Iterator[Fact]:
    """`counts` are the numbers of factors of all terms."""
    design, factors, groups, term = done.design, done.factors, done.groups, done.design.phenotype
    actions, resembles = factors.actions if factors else np.empty(0, object), done.resembles
    found = facts.Structure(
        sites=done.sites,
        groups=facts.groups_record(groups) if groups else None,
        batches=[batch.column for batch in done.batches],
        factors=design.covariates.hidden,
        phenotype_explained=round(factors.together, 2) if factors else 0.0,
        kept_pattern=round(factors.closest, 2) if factors and Action.PHENOTYPE in actions else None,
        resemblances=[
            {"factor": number, "column": column}
            for number, column in enumerate(resembles, start=1)
            if column and factors and factors.removed[number - 1]
        ],
        noise_levels=int(design.covariates.noise is not None),
        outliers=len(done.outliers),
    )
    yield facts.StructureFound(term=term, found=found, missing_share=design.missing_share)
    if found["groups"]:
        yield facts.Grouped(term=term, groups=found["groups"], samples=len(design.samples))
    yield from done.batches
    yield from (one for one in done.choice.remarks if one.column not in found["batches"])
    if design.is_untestable:
        return
    if found["factors"]:
        yield facts.FactorsRemoved(term=term, found=found, counts=counts)
    elif design.term.factors is None and not factors:
        yield facts.TooFewLoci(
            term=term, needed=limits.FEWEST_SITES, loci=limits.FEWEST_LOCI, sites=done.sites
        )
    elif design.term.factors is None and len(design.samples) < limits.SAMPLES_PER_FACTOR:
        yield facts.TooFewSamples(term=term, each=limits.SAMPLES_PER_FACTOR)
    if (share := found["kept_pattern"]) is not None:
        like = _named(resembles, actions == Action.PHENOTYPE)
        yield facts.PatternKept(term=term, share=share, resembles=like)
    if factors:
        chance = limits.MOST_CURVES / len(design.samples)
        following = (actions == Action.NARROW) & (factors.explains > limits.FOLLOWS + chance)
        if following.any():
            breadth = float(factors.breadths[following].max())
            count, like = int(following.sum()), _named(resembles, following)
            yield facts.SignatureKept(term=term, count=count, breadth=breadth, resembles=like)
    if found["noise_levels"]:
        yield facts.NoiseLevels(term=term)
    if found["outliers"]:
        yield facts.Outliers(term=term, count=found["outliers"])


def _named(resembles: list[str], chosen: Mask) -> list[str]:
    return list(dict.fromkeys(filter(None, compress(resembles, chosen))))
