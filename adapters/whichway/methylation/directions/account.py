"""The stage's facts: what was weighed and computed, and what would decide more."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from whichway.engine import verdict
from whichway.facts import directions as facts
from whichway.facts.plugins import PluginUsed
from whichway.methylation.directions import ancestry
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.jobs import Gathered
from whichway.methylation.directions.nearby import Nearby
from whichway.methylation.directions.score import Score
from whichway.methylation.directions.statistics import column_prefixes
from whichway.methylation.directions.variants import LEAST_F, LINKED, Lack
from whichway.methylation.directions.words import NEARBY, VERDICT, about_in_scan, name_in_scan
from whichway.methylation.scan import Scan
from whichway_core import Array, Columns, Fact
from whichway_core.about import about_of
from whichway_core.evidence import Y_TO_X
from whichway_core.locus import PROBE_LENGTH


def of_stage(
    scan: Scan, findings: Sequence[Gathered], nearby: Nearby | None, *, pooled: bool, factors: bool
) -> Iterator[Fact]:
    plan = scan.plan.directions
    assert plan
    if not any(one.variants for one in findings):
        return
    yield (rule := PluginUsed.of("rule", SimpleNamespace(name="verdict"), VERDICT))
    if nearby:
        yield PluginUsed.of("rule", SimpleNamespace(name="nearby_variant"), NEARBY)
        if any(_has_numbers(one.variants) for one in findings):
            components = nearby.ancestry.components.shape[1]
            yield facts.VariantsChosen(
                window=nearby.window, least_f=LEAST_F, probe=PROBE_LENGTH, components=components
            )
    weighed = []
    for number, evidence in enumerate(plan.evidence):
        if answers := [one.claims[number] for one in findings if one.claims[number]]:
            used = PluginUsed.of("evidence", evidence, about_in_scan(about_of(evidence)))
            yield replace(used, name=name_in_scan(evidence.name))
            if any(map(_was_weighed, answers)):
                weighed += answers
                yield facts.Weighed(plugin=used)
    if weighed:
        yield facts.Weighed(plugin=rule)
        if factors:
            yield facts.FactorsKeptForShape()
        if any("p" in claims for claims in weighed):
            yield facts.ClaimsCorrected(rate=verdict.FALSE_DISCOVERY_RATE)
            if pooled and nearby:
                yield facts.OwnVariantsAllowedFor()
            if pooled:
                yield facts.HitsPooled()
        if controls := scan.plan.settings.direction.negative_controls:
            yield facts.NegativeControls(names=controls)
    yield from _of_statistics(scan, findings)


def of_scores(scores: Mapping[str, Score | None]) -> Iterator[Fact]:
    for term, score in scores.items():
        if score:
            yield facts.ScoreBuilt(term=term, variants=len(score.terms), most_r2=LINKED)
        else:
            yield facts.NoScore(term=term)


def _of_statistics(scan: Scan, findings: Sequence[Gathered]) -> Iterator[Fact]:
    plan, used = scan.plan.directions, []
    assert plan

    def computed(column: str) -> bool:
        return any(np.isfinite(one.statistics.get(column, np.nan)).any() for one in findings)

    for method, prefix in zip(plan.statistics, column_prefixes(plan.statistics), strict=True):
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


def of_term(scan: Scan, inquiry: Inquiry, sites: Columns, nearby: Nearby | None) -> Iterator[Fact]:
    term, column = inquiry.design.phenotype, inquiry.design.record["phenotype"]
    if inquiry.instrument and not inquiry.score and any(sites.get("instrument", ())):
        yield facts.InstrumentGiven(term=term, name=inquiry.instrument_name)
    if nearby and nearby.other_build:
        yield facts.OtherBuild(term=term, genotypes=nearby.other_build, sites=nearby.build)
    elif nearby and nearby.ancestry.variants < ancestry.FEWEST_VARIANTS and any(sites["basis"]):
        yield facts.AncestryUnknown(term=term, variants=nearby.ancestry.variants)
    calls = int(np.sum(sites["call"] == name_in_scan(Y_TO_X)))
    if calls and inquiry.instrument and not inquiry.score:
        yield facts.InstrumentAssumed(term=term, instrument=inquiry.instrument_name, calls=calls)
    silent = sites["leans"] + sites["ruled_out"] == ""
    if silent.mean() > 0.5 and column not in scan.plan.settings.direction.negative_controls:
        yield from _what_would_help(inquiry, sites, silent)


def _what_would_help(inquiry: Inquiry, sites: Columns, silent: Array) -> Iterator[Fact]:
    if inquiry.design.y.kind not in ("continuous", "two-level"):
        return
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
