"""The stage that adds the samples' structure to each design's covariates."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from whichway.design.designs import FEWEST_FREEDOMS, Design
from whichway.design.groups import Grouping, Source, groupings_in, phenotype_columns
from whichway.facts import structure as facts
from whichway.methylation.first_pass import draw_sites
from whichway.methylation.scan import Scan
from whichway.methylation.structure.factors import protected_factors
from whichway.methylation.structure.grouping import (
    NESTED,
    GroupChoice,
    choose_groups,
    share_between,
)
from whichway.methylation.structure.noise import noise_levels
from whichway.methylation.structure.outliers import outlier_columns
from whichway.methylation.structure.resemblance import SampleColumns
from whichway.methylation.structure.shapes import phenotype_shapes
from whichway.methylation.structure.views import (
    FEWEST_SITES,
    SAMPLES_PER_FACTOR,
    DrawView,
    most_factors,
    views_of,
)
from whichway_core import Covariates, Fact, Floats, InputError, Ints, Output

GROUPS_PER_FACTOR = 3
FOLLOWS_GROUPS = 0.2
FREEDOMS_PER_FACTOR = 4
FEWEST_FREE_FOR_NOISE = 15
SITES_PER_FACTOR = 4


def allow_for_structure(scan: Scan) -> Output:
    """Find what the samples share, and put it into each design's covariates.

    Designs whose term has `factors = 0` and `groups = false` are left as they are.
    """
    wanted = [one for one in scan.designs if one.term.factors != 0 or one.term.groups is not False]
    if not wanted:
        return Output()
    finder = _Finder(scan.cohort.samples)
    found: dict[str, tuple[Design, facts.Structure, GroupChoice]] = {}
    for view, viewed in views_of(draw_sites(scan), wanted, scan.passes.runner.threads):
        found |= {design.phenotype: finder.structured(design, view) for design in viewed}
    counts = sorted({structure["factors"] for _, structure, _ in found.values()} - {0})
    said = [fact for one in wanted for fact in _facts(*found[one.phenotype], counts)]
    designs = [found[one.phenotype][0] if one.phenotype in found else one for one in scan.designs]
    return Output(facts=said, scan=replace(scan, designs=designs))


def foresee_structure(scan: Scan) -> Output:
    """What `allow_for_structure` will do, as far as the sample table tells."""
    samples, said = scan.cohort.samples, list[Fact]()
    groupings = groupings_in(samples) if any(d.term.groups is None for d in scan.designs) else []
    for design in scan.designs:
        _refuse_too_many_factors(design)
        term, name, most = design.term, design.phenotype, most_factors(len(design.samples))
        choice = choose_groups(design, samples, groupings, None)
        groups = facts.groups_record(choice.grouping) if choice.grouping else None
        said += [
            facts.GroupsForeseen(term=name, groups=groups, sought=term.groups is None),
            *_choice_facts(design, choice),
            facts.FactorsForeseen(
                term=name,
                asked=term.factors,
                most=most,
                sites=scan.cohort.estimated_sites,
                needed=FEWEST_SITES,
            )
            if most or term.factors is not None
            else facts.TooFewSamples(term=name, each=SAMPLES_PER_FACTOR),
        ]
    return Output(facts=said)


def _facts(
    design: Design, found: facts.Structure, choice: GroupChoice, counts: list[int]
) -> Iterator[Fact]:
    term = design.phenotype
    yield facts.StructureFound(term=term, found=found, missing_share=design.missing_share)
    if found["groups"]:
        yield facts.Grouped(term=term, groups=found["groups"])
    if found["factors"]:
        yield facts.FactorsRemoved(term=term, found=found, counts=counts)
    elif design.term.factors != 0 and found["sites"] < FEWEST_SITES:
        yield facts.TooFewSites(term=term, needed=FEWEST_SITES, usable=found["sites"])
    elif design.term.factors is None and len(design.samples) < SAMPLES_PER_FACTOR:
        yield facts.TooFewSamples(term=term, each=SAMPLES_PER_FACTOR)
    if found["kept_pattern"]:
        yield facts.PatternKept(term=term, share=found["kept_pattern"])
    if found["noise_levels"]:
        yield facts.NoiseLevels(term=term)
    if found["outliers"]:
        yield facts.Outliers(term=term, count=found["outliers"])
    yield from _choice_facts(design, choice)


def _choice_facts(design: Design, choice: GroupChoice) -> Iterator[Fact]:
    term = design.phenotype
    yield from (facts.BatchLeftToFactors(term=term, column=one.names[0]) for one in choice.left)
    if choice.in_covariates:
        yield facts.GroupsInCovariates(term=term, column=design.term.groups)
    if choice.confounded:
        yield facts.ConfoundedByGroups(term=term, column=choice.confounded[0].names[0])


def _freedom(design: Design) -> int:
    """The degrees of freedom that the covariates and the phenotype leave."""
    used = design.covariates.plain.shape[1] + phenotype_columns(design).shape[1]
    return int(len(design.samples) - used)


def _refuse_too_many_factors(design: Design) -> None:
    most = max(min(_freedom(design) // 2, _freedom(design) - FEWEST_FREEDOMS), 0)
    if (design.term.factors or 0) > most:
        raise InputError(
            f"{design.phenotype!r}: {len(design.samples):,} samples and their covariates leave "
            f"room for {most} hidden factors at most, not {design.term.factors}. Leave `factors` "
            "out to have their number chosen."
        )


class _Finder:
    """Holds what all terms need of the sample table."""

    def __init__(self, samples: pd.DataFrame) -> None:
        self.samples = samples
        self.groupings = groupings_in(samples)
        self._distinct: dict[bytes, Covariates] = {}

    @cached_property
    def columns(self) -> SampleColumns:
        return SampleColumns(self.samples)

    def structured(
        self, design: Design, view: DrawView
    ) -> tuple[Design, facts.Structure, GroupChoice]:
        choice = choose_groups(design, self.samples, self.groupings, view)
        places = view.places(design)
        grouping = choice.grouping and choice.grouping.take(places)
        found = facts.Structure(
            sites=view.site_count,
            groups=facts.groups_record(grouping) if grouping else None,
            factors=0,
            phenotype_explained=0.0,
            kept_pattern=None,
            resemblances=[],
            noise_levels=0,
            outliers=0,
        )
        covariates = replace(design.covariates, groups=grouping.codes if grouping else None)
        asked = design.term.factors
        if asked != 0 and view.site_count >= (SITES_PER_FACTOR * asked if asked else FEWEST_SITES):
            codes = choice.grouping.codes if choice.grouping else None
            covariates = self._with_patterns(
                replace(design, covariates=covariates), view, codes, found
            )
        # One object for equal covariates, so that their bases are worked out once.
        covariates = self._distinct.setdefault(covariates.fingerprint, covariates)
        missing = float(view.missing_shares[places].mean())
        return replace(design, covariates=covariates, missing_share=missing), found, choice

    def _with_patterns(
        self, design: Design, view: DrawView, groups: Ints | None, found: facts.Structure
    ) -> Covariates:
        """The covariates with outliers, factors and noise levels, which `found` then describes."""
        places, asked, given = view.places(design), design.term.factors, design.covariates
        shapes = phenotype_shapes(design)
        outliers = outlier_columns(view.deviations[places], design)
        nuisance = np.hstack([given.plain, outliers])
        freedom = _freedom(design) - outliers.shape[1]
        most = min(most_factors(len(places)), freedom // FREEDOMS_PER_FACTOR)
        factors = protected_factors(
            view.patterns(groups, asked), places, nuisance, shapes, asked or most
        )
        hidden = _affordable(_standardised(factors.columns), design)
        noise: Floats = np.empty((len(places), 0))
        if freedom - hidden.shape[1] >= FEWEST_FREE_FOR_NOISE:
            nuisance = np.hstack([nuisance, hidden])
            noise = _standardised(noise_levels(view.noise(groups, asked), places, nuisance, shapes))
        found["factors"], found["noise_levels"] = hidden.shape[1], noise.shape[1]
        found["outliers"] = outliers.shape[1]
        found["phenotype_explained"] = round(factors.explained, 2)
        found["kept_pattern"] = factors.kept and round(factors.kept, 2)
        if hidden.size:
            tested = design.record["phenotype"]
            found["resemblances"] = self.columns.resembling(hidden, design.samples, tested)
        return Covariates(
            np.hstack([given.values, hidden, outliers]),
            hidden.shape[1] + outliers.shape[1],
            noise if noise.size else None,
            given.groups,
        )


def _affordable(factors: Floats, design: Design) -> Floats:
    """Leave a phenotype that differs only between groups some freedom between them.

    Each factor that follows the groups takes one degree; the random effect covers the weaker ones.
    """
    if design.covariates.groups is None:
        return factors
    grouping = Grouping(design.covariates.groups, Source.NAMED, ())
    if share_between(grouping, design) <= NESTED:
        return factors
    columns = np.hstack([design.covariates.plain, factors])
    within = np.sum(grouping.deviations(columns) ** 2, axis=0) / np.sum(columns**2, axis=0)
    follows = within < 1 - FOLLOWS_GROUPS
    fits = np.cumsum(follows) <= 1 + len(grouping.sizes) // GROUPS_PER_FACTOR
    return factors[:, (fits | ~follows)[design.covariates.plain.shape[1] :]]


def _standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    scaled: Floats = centred / centred.std(axis=0)
    return scaled
