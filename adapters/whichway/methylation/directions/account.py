"""The stage's facts: what was weighed and computed, and what would decide more."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from whichway.engine import verdict
from whichway.facts import directions as facts
from whichway.facts.plugins import PluginUsed
from whichway.methylation.directions import words
from whichway.methylation.directions.findings import Findings
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.nearby import FEWEST_VARIANTS, Nearby
from whichway.methylation.directions.score import Score
from whichway.methylation.directions.screening import LINKED
from whichway.methylation.directions.sources import DirectionSources
from whichway.methylation.directions.variants import Lack
from whichway.methylation.directions.verdicts import overall_verdict
from whichway.methylation.directions.words import name_in_scan
from whichway.methylation.scan import Scan
from whichway_core import Array, Columns, Fact
from whichway_core.about import about_of
from whichway_core.evidence import Y_TO_X
from whichway_core.locus import LEAST_F, PROBE_LENGTH


def of_stage(
    scan: Scan,
    sources: DirectionSources,
    scores: Mapping[str, Score | None],
    found: Mapping[str, Findings],
    verdicts: Mapping[str, Columns],
    nearby: Nearby | None,
) -> Iterator[Fact]:
    """Nothing is said of a term without hits."""
    if not (found := {term: one for term, one in found.items() if len(one.hits.rows)}):
        return
    options, genotypes, studies = scan.plan.settings.genotypes, sources.genotypes, sources.studies
    builds = {
        "genotypes": options and genotypes and (options.build or min(genotypes.builds, default="")),
        "mQTLs": studies and studies.mqtl.build,
    }
    if not scan.cohort.build:
        yield from [facts.BuildUnstated(source=s, build=b) for s, b in builds.items() if b][:1]
    for term, score in scores.items():
        if score:
            yield facts.ScoreBuilt(term=term, variants=len(score.terms), most_r2=LINKED)
        else:
            yield facts.NoScore(term=term)
    for term, findings in found.items():
        if overall := overall_verdict(findings):
            yield facts.AllHits(term=term, verdict=overall)
        yield from _of_term(scan, findings.inquiry, verdicts[term], nearby)
    yield from _of_evidence(scan, found.values(), nearby)
    yield from _of_statistics(scan, found.values())


def _of_evidence(
    scan: Scan, findings: Collection[Findings], nearby: Nearby | None
) -> Iterator[Fact]:
    plan, pooled = scan.plan.directions, any(one.pool_sizes.any() for one in findings)
    assert plan
    yield (rule := PluginUsed.of("rule", SimpleNamespace(name="verdict"), words.VERDICT))
    if nearby:
        yield PluginUsed.of("rule", SimpleNamespace(name="nearby_variant"), words.NEARBY)
        if any(_has_numbers(one.variants) for one in findings):
            components = nearby.ancestry.shape[1]
            yield facts.VariantsChosen(
                window=nearby.window, least_f=LEAST_F, probe=PROBE_LENGTH, components=components
            )
    weighed = []
    for number, evidence in enumerate(plan.evidence):
        if answers := [one.claims[number] for one in findings if one.claims[number]]:
            used = PluginUsed.of("evidence", evidence, words.about_in_scan(about_of(evidence)))
            yield replace(used, name=name_in_scan(evidence.name))
            if any(map(_was_weighed, answers)):
                weighed += answers
                yield facts.Weighed(plugin=used)
    if weighed:
        yield facts.Weighed(plugin=rule)
        if any(design.covariates.hidden for design in scan.tested.designs):
            yield facts.FactorsKeptForShape()
        if any("p" in claims for claims in weighed):
            yield facts.ClaimsCorrected(rate=verdict.FALSE_DISCOVERY_RATE)
            if pooled and nearby:
                yield facts.OwnVariantsAllowedFor()
            if pooled:
                yield facts.HitsPooled()
        if controls := scan.plan.settings.direction.negative_controls:
            yield facts.NegativeControls(names=controls)


def _of_statistics(scan: Scan, findings: Collection[Findings]) -> Iterator[Fact]:
    plan, used = scan.plan.directions, []
    assert plan

    def computed(column: str) -> bool:
        return any(np.isfinite(one.statistics.get(column, np.nan)).any() for one in findings)

    for method, prefix in zip(plan.statistics, words.column_prefixes(plan.statistics), strict=True):
        if computed(prefix):
            used.append([PluginUsed.of("statistic", method.statistic)])
            if computed(f"{prefix}_low"):
                used[-1].append(PluginUsed.of("inference", method.inference))
            yield from used[-1]
    if used:
        yield facts.StatisticsBeside(used=used, intervals=scan.plan.settings.direction.intervals)


def _has_numbers(columns: Columns) -> bool:
    return any(one.dtype.kind in "fiu" and np.nan_to_num(one).any() for one in columns.values())


def _was_weighed(claims: Columns) -> bool:
    if "p" in claims:
        return bool(np.isfinite(claims["p"]).any())
    return _has_numbers(claims) or any(claims["supports"] + claims["leans"] + claims["rules_out"])


def _of_term(scan: Scan, inquiry: Inquiry, sites: Columns, nearby: Nearby | None) -> Iterator[Fact]:
    term, column = inquiry.design.phenotype, inquiry.design.record["phenotype"]
    if inquiry.instrument and not inquiry.score and any(sites.get("instrument", ())):
        yield facts.InstrumentGiven(term=term, name=inquiry.instrument_name)
    if nearby and nearby.other_build:
        yield facts.OtherBuild(term=term, genotypes=nearby.other_build, sites=scan.cohort.build)
    elif nearby and nearby.unlinked < FEWEST_VARIANTS and any(sites["basis"]):
        yield facts.AncestryUnknown(term=term, variants=nearby.unlinked)
    calls = int(np.sum(sites["call"] == name_in_scan(Y_TO_X)))
    if calls and inquiry.instrument and not inquiry.score:
        yield facts.InstrumentAssumed(term=term, instrument=inquiry.instrument_name, calls=calls)
    silent = sites["leans"] + sites["ruled_out"] == ""
    is_control = column in scan.plan.settings.direction.negative_controls
    if silent.mean() > 0.5 and inquiry.lacking and not is_control:
        yield from _what_would_help(inquiry, sites, silent)


def _what_would_help(inquiry: Inquiry, sites: Columns, silent: Array) -> Iterator[Fact]:
    term, n = inquiry.design.phenotype, len(inquiry.design.samples)
    if not (inquiry.has_genotypes or inquiry.has_summaries or inquiry.instrument):
        yield facts.NeedsInstruments(term=term)
    for source in map(name_in_scan, ("instruments_x", "instruments_y")):
        needed = sites.get(f"{source}_n_needed", np.zeros(len(silent)))[silent]
        if len(more := needed[needed > n]):
            about = float(f"{np.median(more):.2g}")
            yield facts.NeedsSamples(term=term, source=source, hits=len(more), samples=about)
    if inquiry.has_genotypes:
        reasons = " ".join(sites.get("variant_reason", ()))
        if reasons.count(Lack.POSITION) > len(silent) / 2:
            yield facts.NeedsPositions(term=term)
        elif reasons.count(Lack.WEAK) + reasons.count(Lack.NEARBY) > len(silent) / 2:
            yield facts.NeedsVariants(term=term, samples=n, share=LEAST_F / (LEAST_F + n))
