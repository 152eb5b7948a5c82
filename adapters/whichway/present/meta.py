"""A meta-analysis in words, for the terminal and the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from whichway.data.arrow import from_arrow
from whichway.data.phrases import counted, few, joined
from whichway.present.effects import sensitivity_text, signs_of
from whichway.present.sentences import direction_lines, significant_text
from whichway.results.columns import GRADES
from whichway.results.meta_result import (
    NO_SIGN,
    ONE_COHORT,
    OPPOSITE,
    REPLICATES,
    MetaResult,
    MetaTerm,
)

FINDINGS = {
    REPLICATES: "Replicated",
    ONE_COHORT: "Resting on one cohort",
    OPPOSITE: "Significant although a cohort has the opposite sign",
    NO_SIGN: "Seen in several cohorts, in a shape whose sign cannot be compared",
}
NAMED_SITES = 5


def headline(result: MetaResult, phenotype: str) -> str:
    found, alpha = result.record["phenotypes"][phenotype], result.record["settings"]["alpha"]
    return f"{significant_text(found, alpha)}."


def findings(result: MetaResult, phenotype: str) -> list[str]:
    """The hits of each kind, with the best by name; the sites that are no hits; and verdicts."""
    found, sites = result.record["phenotypes"][phenotype], result.tables["sites"]
    wanted = ("site", "genes", "log10_p", "q", "replication", "effect", "p_linear")
    names = [name for name in wanted if name in sites]
    hits = sites.table(phenotype, names=names)
    hits = hits.filter(pc.field("q") <= result.record["settings"]["alpha"]).sort_by("log10_p")
    signs = signs_of({name: from_arrow(hits[name]) for name in ("effect", "p_linear")})
    up, down = int(np.sum(signs > 0)), int(np.sum(signs < 0))
    said = f"The pooled effect is positive at {counted(up, 'hit')}, and negative at {down:,}."
    lines = [said] if up + down else []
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
    if (checks := result.sensitivity_analyses.get(phenotype)) and found["sites_significant"]:
        lines.append(sensitivity_text(found["sites_held"], found["sites_significant"], checks))
    if table := result.tables.get("directions"):
        lines += direction_lines(table.take(phenotype, names=GRADES), phenotype)
    return lines


def linear_text(found: MetaTerm) -> str:
    if not found["contrast"]:
        return "Three or more levels have no single effect, so only the p-values were combined."
    return (
        f"By the linear effect alone: {counted(found['sites_significant_fixed'], 'site')} with "
        f"fixed effects, and {found['sites_significant_random']:,} with random effects."
    )


def cautions(result: MetaResult, phenotype: str) -> list[str]:
    """Its own, and then any others of its sensitivity analyses."""
    terms = result.record["phenotypes"]
    own = terms[phenotype]["cautions"]
    return own + [
        f"In the sensitivity analysis “{name}”: {line}"
        for name in result.sensitivity_analyses[phenotype]
        for line in terms[name]["cautions"]
        if line not in own
    ]


def _named(site: Mapping[str, Any]) -> str:
    genes = site.get("genes")
    return f"{site['site']} ({few(genes.split(';'), 2)})" if genes else site["site"]


def model_text(share: Mapping[str, Any]) -> str:
    """A cohort's model, as far as its files state it."""
    if "table" in share:
        return f"Its {share['table'] or 'own'} table does not state the model."
    factors = [counted(share["factors"], "hidden factor")] if share.get("factors") else []
    parts = [
        f"Tested by {share.get('test') or share['statistic']}",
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
    for name in result.main_phenotypes:
        notes = result.record["phenotypes"][name]["notes"]
        lines.append(f"{name}: {headline(result, name)}")
        lines += [f"  Caution: {text}" for text in cautions(result, name)]
        lines += [f"  {text}" for text in (*findings(result, name), *notes)]
    return "\n".join([*lines, *result.record["notes"]])
