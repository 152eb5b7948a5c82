"""The stage that adds the samples' structure to each design's covariates."""

from dataclasses import replace

from whichway.data.draws import Draw
from whichway.design.designs import FEWEST_FREEDOMS, Design
from whichway.design.groups import Origin, SampleGroups, freedom_of, groupings_in
from whichway.facts import structure as facts
from whichway.methylation.first_pass import draw_sites
from whichway.methylation.scan import Scan
from whichway.methylation.structure import account, limits
from whichway.methylation.structure.adjustment import (
    Adjustment,
    most_factors,
    with_groups,
    with_patterns,
)
from whichway.methylation.structure.batches import needs_own_means, with_batches
from whichway.methylation.structure.grouping import choose_groups
from whichway.methylation.structure.loci import first_of_each_locus
from whichway.methylation.structure.tables import StructureTables
from whichway.methylation.structure.views import views_of
from whichway_core import Covariates, Fact, InputError, Output


def allow_for_structure(scan: Scan) -> Output:
    """Find what the samples share, and put it into each design's covariates.

    Designs whose term has `factors = 0` and `groups = false` are left as they are.
    """
    wanted = [one for one in scan.designs if one.term.factors != 0 or one.term.groups is not False]
    done = _adjusted(scan, wanted) if wanted else []
    # One object for equal covariates, so that their bases are worked out once.
    distinct: dict[bytes, Covariates] = {}
    designs = {design.phenotype: design for design in scan.designs}
    for design in (one.design for one in done):
        covariates = distinct.setdefault(design.covariates.fingerprint, design.covariates)
        designs[design.phenotype] = replace(design, covariates=covariates)
    tables = StructureTables(scan, done)
    factors = tables.factors()
    resembles = {term: list(column) for term, column in factors.groupby("phenotype")["resembles"]}
    counts = sorted({one.design.covariates.hidden for one in done} - {0})
    said = [
        fact
        for one in done
        for fact in account.facts_of(one, resembles.get(one.design.phenotype, []), counts)
    ]
    given = {"factors": factors} if any(one.factors for one in done) else {}
    given["private/samples"] = tables.samples()
    return Output(given, said, replace(scan, designs=list(designs.values())))


def foresee_structure(scan: Scan) -> Output:
    """What `allow_for_structure` will do, as far as the sample table tells."""
    samples, said = scan.cohort.samples, list[Fact]()
    is_sought = any(one.term.groups is not False for one in scan.designs)
    groupings = groupings_in(samples) if is_sought else []
    is_large = (scan.cohort.estimated_sites or limits.FEWEST_SITES) >= limits.FEWEST_SITES
    for given in scan.designs:
        design, batches = _with_known_batches(given, groupings, is_large)
        _refuse_too_many_factors(design)
        term, name, most = design.term, design.phenotype, most_factors(len(design.samples))
        choice = choose_groups(design, samples, groupings, None)
        groups = facts.groups_record(choice.grouping) if choice.grouping else None
        said += [
            facts.GroupsForeseen(term=name, groups=groups, sought=term.groups is None),
            *batches,
            *account.choice_facts(design, choice, []),
            facts.FactorsForeseen(
                term=name,
                asked=term.factors,
                most=most,
                sites=scan.cohort.estimated_sites,
                needed=limits.FEWEST_SITES,
            )
            if most or term.factors is not None
            else facts.TooFewSamples(term=name, each=limits.SAMPLES_PER_FACTOR),
        ]
    return Output(facts=said)


def _adjusted(scan: Scan, designs: list[Design]) -> list[Adjustment]:
    table, draw = scan.cohort.samples, draw_sites(scan)
    groupings = groupings_in(table)
    batches = [one for one in groupings if one.origin is Origin.BATCHES]
    is_first = first_of_each_locus(draw.sites, scan.cohort.genes)
    is_large = is_first.sum() >= limits.FEWEST_LOCI and len(is_first) >= limits.FEWEST_SITES
    if is_large and not is_first.all():
        draw = Draw(draw.sites[is_first], draw.values[is_first], draw.columns)
    found = {}
    known = {one.phenotype: _with_known_batches(one, groupings, is_large) for one in designs}
    batched = [design for design, _ in known.values()]
    for view, viewed in views_of(draw, batched, scan.passes.runner.threads):
        for design in viewed:
            done = with_groups(design, view, choose_groups(design, table, groupings, view))
            if (asked := design.term.factors) is None:
                is_possible = is_large and view.site_count >= limits.FEWEST_LOCI
            else:
                is_possible = 0 < asked <= view.site_count / limits.FREEDOMS_PER_COLUMN
            done = with_patterns(done, view, batches) if is_possible else done
            found[design.phenotype] = replace(
                done, batches=known[design.phenotype][1] + done.batches
            )
    return [found[design.phenotype] for design in designs]


def _with_known_batches(
    design: Design, groupings: list[SampleGroups], is_large: bool
) -> tuple[Design, list[facts.BatchRemoved]]:
    """Unless the user has turned groups off, or has given the whole model."""
    term = design.term
    if term.groups is False or (term.groups and term.factors == 0):
        return design, []
    spoken_for = {repr(term.groups), repr(design.record["phenotype"])}
    batches = (
        one.take(design.samples)
        for one in groupings
        if one.origin is Origin.BATCHES and one.names[0] not in spoken_for
    )
    return with_batches(design, [one for one in batches if needs_own_means(one, design, is_large)])


def _refuse_too_many_factors(design: Design) -> None:
    most = max(min(freedom_of(design) // 2, freedom_of(design) - FEWEST_FREEDOMS), 0)
    if (design.term.factors or 0) > most:
        raise InputError(
            f"{design.phenotype!r}: {len(design.samples):,} samples and their covariates leave "
            f"room for {most} hidden factors at most, not {design.term.factors}. Leave `factors` "
            "out to have their number chosen."
        )
