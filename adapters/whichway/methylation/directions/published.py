"""The part of published summary statistics in the stage."""

from collections.abc import Sequence

import pandas as pd

from whichway.design.designs import Design
from whichway.facts.summary_statistics import BuildUnstated
from whichway.genetics.studies import CONTROLS, Studies, as_cases, require_named
from whichway.genetics.summaries import HitList, ask_summaries
from whichway.io.genotypes import Genotypes
from whichway.methylation.directions.hits import Hits
from whichway.methylation.directions.jobs import Gathered
from whichway.methylation.scan import Scan
from whichway_core import Fact, InputError, Kind, Needs


def open_studies(scan: Scan, genotypes: Genotypes | None) -> Studies | None:
    """Check `[mqtl]` and `[gwas]` against each other, and against the phenotypes."""
    settings, designs = scan.plan.settings, scan.designs
    if scan.plan.directions is None:
        return None
    require_named(settings.gwas, [n for one in designs for n in _names(one)])
    if settings.mqtl is None:
        if settings.gwas and not genotypes:
            raise InputError("[gwas] needs [mqtl], to test causes, or [genotypes], for a score.")
        return None
    studies = Studies.open(settings.mqtl, settings.gwas, scan.cohort.build, genotypes)
    for design in designs:
        if (name := _gwas_of(design, studies)) and _turned(design, studies, name)[0]:
            studies.require_fit(name, design.phenotype, of_cases=design.y.kind is Kind.TWO_LEVEL)
    return studies


def add_published(
    scan: Scan, genotypes: Genotypes | None, hits: Sequence[Hits], findings: Sequence[Gathered]
) -> list[Fact]:
    """Put the claims of the evidence that reads summary statistics among each term's findings."""
    assert scan.plan.directions
    evidence, studies = scan.plan.directions.evidence, open_studies(scan, genotypes)
    asked = {at: one for at, one in enumerate(evidence) if one.needs == Needs.SUMMARY_STATISTICS}
    terms = {
        design.phenotype: _listed(scan, design, studies, name, its)
        for design, its in zip(scan.designs, hits, strict=True)
        if studies and (name := _gwas_of(design, studies)) and len(its.rows)
    }
    facts: list[Fact] = []
    if studies and asked and terms:
        claims, facts = ask_summaries(studies, list(asked.values()), terms)
        for term, its_findings in zip(scan.phenotypes, findings, strict=True):
            for at, its_claims in zip(asked, claims.get(term, ()), strict=False):
                its_findings.claims[at] = its_claims
    options = scan.plan.settings.genotypes
    builds = {
        "genotypes": options and genotypes and (options.build or min(genotypes.builds, default="")),
        "mQTLs": studies and studies.mqtl.build,
    }
    if not scan.cohort.build and any(len(one.rows) for one in hits):
        facts += [BuildUnstated(source=s, build=b) for s, b in builds.items() if b][:1]
    return facts


def _names(design: Design) -> tuple[str, str]:
    """A contrast or a subgroup shares its column's GWAS, unless it has its own."""
    return design.phenotype, design.record["phenotype"]


def _gwas_of(design: Design, studies: Studies) -> str | None:
    return next((name for name in _names(design) if name in studies.gwas), None)


def _turned(design: Design, studies: Studies, gwas: str) -> tuple[int, str]:
    """As `as_cases`. The sign is 0 if the term has no slope to compare with the GWAS."""
    if design.y.kind is not Kind.TWO_LEVEL:
        is_graded_case = design.is_trend and studies.is_of_cases(gwas)
        return int(design.y.kind is Kind.CONTINUOUS and not is_graded_case), ""
    column = design.record["phenotype"]
    fix = (
        f'Name the controls, as reference = {{ {column} = "…" }}. If they are the higher number, '
        "write the levels as case and control instead."
    )
    has_controls = CONTROLS & {level.casefold() for level in design.record["level_sizes"] or ()}
    is_named = column in design.term.reference and not has_controls
    return as_cases(design.record["contrast"], fix, has_reference=is_named)


def _listed(scan: Scan, design: Design, studies: Studies, gwas: str, hits: Hits) -> HitList:
    found = scan.tested.sites.take(design.phenotype, hits.rows, ["site", "n", "effect", "se"])
    sign, contrast = _turned(design, studies, gwas)
    t = sign * found["effect"] / found["se"]
    places = {"site": found["site"], "chr": hits.chromosomes, "pos": hits.positions}
    y = design.y.values
    cases = float((y == y.max()).mean()) if design.y.kind is Kind.TWO_LEVEL else None
    return HitList(gwas, pd.DataFrame(places | {"t": t, "n": found["n"]}), cases, contrast)
