"""A meta-analysis in words, for the terminal and the report."""

from collections.abc import Mapping
from typing import Any

import pyarrow.compute as pc

from whichway.data.phrases import counted, few, joined
from whichway.present.wording import GRADES, verdict_counts
from whichway.results.meta_result import NO_SIGN, ONE_COHORT, OPPOSITE, REPLICATES, MetaResult

FINDINGS = {
    REPLICATES: "Replicated",
    ONE_COHORT: "Resting on one cohort",
    OPPOSITE: "Significant although a cohort has the opposite sign",
    NO_SIGN: "Seen in several cohorts, in a shape whose sign cannot be compared",
}
NAMED_SITES = 5


def headline(result: MetaResult, phenotype: str) -> str:
    found, alpha = result.record["phenotypes"][phenotype], result.record["settings"]["alpha"]
    hits = f"{found['sites_significant']:,} of {counted(found['sites_tested'], 'site')}"
    if found["genes_tested"]:
        hits += f" and {found['genes_significant']:,} of {counted(found['genes_tested'], 'gene')}"
    return f"{hits} are significant (q\u00a0≤\u00a0{alpha:g})."


def replication_lines(result: MetaResult, phenotype: str) -> list[str]:
    """The hits of each kind, with the best by name, and then the sites that are no hits."""
    found, sites = result.record["phenotypes"][phenotype], result.tables["sites"]
    names = [name for name in ("site", "genes", "log10_p", "q", "replication") if name in sites]
    table = sites.table(phenotype, names=names)
    hits = table.filter(pc.field("q") <= result.record["settings"]["alpha"]).sort_by("log10_p")
    lines = []
    for label, count in found["replication"].items():
        if best := hits.filter(pc.field("replication") == label)[:NAMED_SITES].to_pylist():
            more = [f"{count - len(best):,} more"] if count > len(best) else []
            named = joined([*map(_named, best), *more])
            lines.append(f"{FINDINGS[label]}, {counted(count, 'site')}: {named}.")
    if count := found["sites_contradicted"]:
        lines.append(f"Not counted, as the cohorts have opposite signs: {counted(count, 'site')}.")
    if count := found["sites_only_any"]:
        lines.append(
            f"Not counted, as one cohort shows what the rest do not: {counted(count, 'site')}."
        )
    if "directions" in result.tables:
        grades = result.tables["directions"].take(phenotype, names=GRADES)
        counts = [f"{text}, {n:,}" for text, n in verdict_counts(grades, phenotype).items()]
        lines += [f"Direction: {'; '.join(counts)}."] if counts else []
    return lines


def _named(site: Mapping[str, Any]) -> str:
    genes = site.get("genes")
    return f"{site['site']} ({few(genes.split(';'), 2)})" if genes else site["site"]


def model_text(share: Mapping[str, Any]) -> str:
    """A cohort's model, as far as its files state it."""
    if "table" in share:
        return f"Its {share['table'] or 'own'} table does not state the model."
    factors = [counted(share["factors"], "hidden factor")] if share.get("factors") else []
    parts = [
        f"Tested by {share['statistic']}",
        f"adjusted for {joined([*share['covariates'], *factors]) or 'nothing'}",
    ]
    if groups := share.get("groups"):
        count = counted(groups["count"], "group")
        parts.append(f"with a random intercept for {count} from {joined(groups['found_in'])}")
    if share.get("strata"):
        parts.append(f"within strata of {share['strata']}")
    if share["subset"]:
        parts.append(f"where {joined(share['subset'])}")
    return ", ".join(parts) + "."


def as_lines(result: MetaResult) -> str:
    lines = [f"Meta-analysis of {counted(len(result.record['cohorts']), 'cohort')}"]
    for name, found in result.record["phenotypes"].items():
        lines.append(f"{name}: {headline(result, name)}")
        lines += [f"  Caution: {text}" for text in found["cautions"]]
        lines += [f"  {text}" for text in (*replication_lines(result, name), *found["notes"])]
    return "\n".join([*lines, *result.record["notes"]])
