"""What the evidence is told about one term."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from whichway.data.phrases import counted, joined
from whichway.design.designs import Design
from whichway.methylation.directions.nearby import Nearby
from whichway.methylation.directions.score import Score
from whichway.methylation.directions.sources import DirectionSources
from whichway.methylation.scan import Scan
from whichway_core import (
    Block,
    Covariates,
    Evidence,
    Floats,
    Instrument,
    Ints,
    Kind,
    Needs,
    Problem,
    Question,
)
from whichway_core.evidence import X_TO_Y, Y_TO_X


@dataclass(frozen=True, eq=False)
class Inquiry:
    """The design, in two forms.

    `genetic` is for instruments, and allows for ancestry too. `problem` is for whatever reads the
    pair's shape, and has no hidden factors: they are made of sites, so they may be effects of the
    phenotype, and taking an effect out of its cause can make the cause look like the effect.
    """

    design: Design
    problem: Problem
    genetic: Problem
    instrument: Instrument | None
    instrument_name: str
    score: Score | None
    has_genotypes: bool
    has_summaries: bool
    scale: str | None

    @classmethod
    def of(
        cls,
        scan: Scan,
        design: Design,
        sources: DirectionSources,
        nearby: Nearby | None,
        score: Score | None,
    ) -> Self:
        """The inquiry into this design's hits."""
        genetic = design.problem(scan.plan.settings.seed)
        measured = Covariates(design.covariates.measured, groups=design.covariates.groups)
        problem = replace(genetic, covariates=measured)
        if nearby:
            ancestry, people = nearby.ancestry, nearby.people
            allowed = _allowing(design.covariates, ancestry[design.samples], people[design.samples])
            genetic = replace(genetic, covariates=allowed)
        instrument, name = None, ""
        if columns := sources.instruments[design.phenotype]:
            instrument = Instrument(np.hstack([*columns.values()])[design.samples])
            name = joined(columns)
        elif score:
            instrument = score.instrument(design.samples)
            name = f"a score of {counted(len(score.terms), 'variant')}"
        has_summaries = bool(sources.studies) and design.phenotype in sources.gwas
        inputs = instrument, name, score, nearby is not None, has_summaries
        return cls(design, problem, genetic, *inputs, scan.cohort.scale)

    @property
    def lacking(self) -> dict[str, str]:
        """For each arrow, an input that would test it and that the study does not have.

        It is empty for a phenotype without a slope, which no instrument can test.
        """
        if self.design.y.kind not in (Kind.CONTINUOUS, Kind.TWO_LEVEL):
            return {}
        has_variants = self.has_genotypes or self.has_summaries
        score = "a GWAS of {y}" if self.has_genotypes else "a polygenic score"
        return {
            X_TO_Y: "" if has_variants else "genotypes, or published mQTLs with a GWAS",
            Y_TO_X: "" if self.instrument else f"{score}, or a randomised arm",
        }

    def own_variants(self, chosen: Floats | None, chromosome: str, position: int) -> Floats:
        """(samples × few): those chosen for a site, and the score's that lie near it."""
        own = np.empty((len(self.design.samples), 0)) if chosen is None else chosen.astype(float)
        if self.score is None:
            return own
        return np.hstack([own, self.score.near(chromosome, position, self.design.samples)])

    def can_ask(self, evidence: Evidence) -> bool:
        """Whether the study has the inputs that this evidence needs."""
        has = {Needs.INSTRUMENTS_X: self.has_genotypes, Needs.INSTRUMENTS_Y: bool(self.instrument)}
        return all(has.get(need) for need in evidence.needs)

    def question(self, evidence: Evidence, block: Block, **of_rows: Any) -> Question:
        """What this evidence is asked of these sites. `of_rows` are fields of `Question`."""
        return Question(
            block,
            self.genetic if evidence.needs else self.problem,
            instruments_y=self.instrument,
            x_in_percent=self.scale == "percent",
            term=self.design.phenotype,
            phenotype=self.design.record["phenotype"],
            **of_rows,
        )


def _allowing(covariates: Covariates, ancestry: Floats, people: Ints) -> Covariates:
    """With ancestry as more hidden factors, and each person a group if there are no others."""
    own = np.where(people >= 0, people, -1 - np.arange(len(people)))
    distinct, groups = np.unique(own, return_inverse=True)
    if covariates.groups is None and len(distinct) < len(people):
        covariates = replace(covariates, groups=groups)
    values, hidden = np.hstack([covariates.values, ancestry]), covariates.hidden + ancestry.shape[1]
    return replace(covariates, values=values, hidden=hidden)
