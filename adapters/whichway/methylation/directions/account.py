"""What the stage says of itself: the methods, for what was computed, and notes for the user."""

from collections import defaultdict
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from whichway.data.phrases import counted, joined
from whichway.engine import verdict
from whichway.methylation.directions import ancestry
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.jobs import Findings
from whichway.methylation.directions.nearby import Nearby
from whichway.methylation.directions.statistics import column_prefixes
from whichway.methylation.directions.variants import LEAST_F, PROBE_LENGTH, Lack
from whichway.methylation.directions.words import NEARBY, VERDICT, about_in_scan, name_in_scan
from whichway.methylation.scan import Scan
from whichway_core import Array, Columns
from whichway_core.about import about_of

STAGE = "direction"
CLOPPER = (
    "Clopper CJ, Pearson ES (1934). The use of confidence or fiducial limits illustrated in the "
    "case of the binomial. Biometrika 26, 404–413."
)
ALL_HITS = {
    ("phenotype_to_site", "site_to_phenotype"): "follow the instrument as consequences would",
    ("undetermined", "phenotype_to_site"): "do not follow the instrument, so most are not "
    "consequences",
}


def of_stage(
    scan: Scan, findings: Sequence[Findings], nearby: Nearby | None, *, pooled: bool, factors: bool
) -> None:
    """The direction paragraph of the methods, and the words that explain the tables."""
    plan, journal = scan.plan.directions, scan.journal
    assert plan
    if not any(one.variants for one in findings):
        return
    rule = journal.used("rule", SimpleNamespace(name="verdict"), VERDICT)
    if nearby:
        journal.used("rule", SimpleNamespace(name="nearby_variant"), NEARBY)
        if any(_has_numbers(one.variants) for one in findings):
            journal.did(STAGE, _choosing(nearby))
    weighed = []
    for number, evidence in enumerate(plan.evidence):
        if answers := [one.claims[number] for one in findings if one.claims[number]]:
            words = journal.used("evidence", evidence, about_in_scan(about_of(evidence)))
            journal.plugins[name_in_scan(evidence.name)] = journal.plugins.pop(evidence.name)
            if any(map(_was_weighed, answers)):
                weighed += answers
                own = about_of(evidence).methods
                text = words.methods if own else f"Direction was weighed by {words.methods}."
                journal.did(STAGE, text, words.references)
    if weighed:
        journal.did(STAGE, rule.methods)
        if factors:
            journal.did(
                STAGE, "Hidden factors were not taken out where direction was read from shape."
            )
        if any("p" in claims for claims in weighed):
            rate = f"false discovery rate of {verdict.FALSE_DISCOVERY_RATE:.0%}"
            text = f"Claims from these tests were held to a {rate} within each phenotype."
            journal.did(STAGE, text)
            if pooled:
                journal.did(
                    STAGE,
                    "The instrument was also tested against the sum of each gene's significant "
                    "sites, and of all of them, weighted by their correlations with the phenotype.",
                )
        if controls := scan.plan.settings.direction.negative_controls:
            journal.did(
                STAGE,
                f"As a negative control, calling methylation the cause of {joined(controls)} "
                "was counted as wrong, with a Clopper–Pearson interval.",
                [CLOPPER],
            )
    _of_statistics(scan, findings)


def _choosing(nearby: Nearby) -> str:
    found = nearby.ancestry
    allowed = counted(found.components.shape[1], "principal component")
    return (
        f"For each site, the variant within {nearby.window:,} bases that was most associated with "
        f"it given the phenotype served as its instrument, if F > {LEAST_F} and no variant within "
        f"{PROBE_LENGTH} bases could be the source of the signal. "
        + (
            f"The tests allowed for ancestry by {allowed} of the genotypes."
            if found.components.size
            else "No component of ancestry stood out in the genotypes."
        )
    )


def _of_statistics(scan: Scan, findings: Sequence[Findings]) -> None:
    plan, journal = scan.plan.directions, scan.journal
    assert plan
    by_interval, references = defaultdict(list), []

    def computed(column: str) -> bool:
        return any(np.isfinite(one.statistics.get(column, np.nan)).any() for one in findings)

    for method, prefix in zip(plan.statistics, column_prefixes(plan.statistics), strict=True):
        if computed(prefix):
            used = [journal.used("statistic", method.statistic)]
            if computed(f"{prefix}_low"):
                used.append(journal.used("inference", method.inference))
            by_interval["".join(one.methods for one in used[1:])].append(used[0].methods)
            references += [work for one in used for work in one.references]
    groups = [
        joined(names) + (f", with intervals from {interval}" if interval else "")
        for interval, names in by_interval.items()
    ]
    if groups:
        text = f"Beside the verdict, the output gives {'; and '.join(groups)}."
        if any(by_interval):
            top = counted(scan.plan.settings.direction.intervals, "top site")
            text += f" Intervals were computed for at most {top} of each phenotype."
        journal.did(STAGE, text, references)


def _has_numbers(columns: Columns) -> bool:
    return any(one.dtype.kind in "fiu" and np.nan_to_num(one).any() for one in columns.values())


def _was_weighed(claims: Columns) -> bool:
    if "p" in claims:
        return bool(np.isfinite(claims["p"]).any())
    return _has_numbers(claims) or any(claims["supports"] + claims["leans"] + claims["rules_out"])


def of_term(scan: Scan, inquiry: Inquiry, sites: Columns, nearby: Nearby | None) -> None:
    """Cautions about a term's verdicts, its verdict on all hits, and what would decide more."""
    record = inquiry.design.record
    if nearby and nearby.other_build:
        record["cautions"].append(
            f"The genotypes are for {nearby.other_build}, but the sites' positions for "
            f"{nearby.build}, so no variant was used. Lift one of them over."
        )
    elif nearby and nearby.ancestry.variants < ancestry.FEWEST_VARIANTS and any(sites["basis"]):
        record["cautions"].append(
            f"The genotypes hold only {counted(nearby.ancestry.variants, 'unlinked variant')}, too "
            "few to measure ancestry. If it varies, add its principal components as covariates."
        )
    overall = record.get("verdict")
    if said := overall and ALL_HITS.get((overall["call"], overall["ruled_out"])):
        record["notes"].append(f"Taken together, its hits ({overall['n_sites']:,}) {said}.")
    silent = (sites["call"] == verdict.UNDETERMINED) & (sites["ruled_out"] == "")
    if (
        silent.mean() > 0.5
        and record["phenotype"] not in scan.plan.settings.direction.negative_controls
    ):
        record["notes"] += _what_would_help(inquiry, sites, silent)


def _what_would_help(inquiry: Inquiry, sites: Columns, silent: Array) -> list[str]:
    if inquiry.design.y.kind not in ("continuous", "two-level"):
        return []
    n, notes = len(inquiry.design.samples), []
    if not (inquiry.has_genotypes or inquiry.instrument):
        return [
            "For most hits, the data's shape does not show the direction. Genotypes ([genotypes]) "
            "can show whether a site is a cause, and a polygenic score or a randomised arm "
            "(instruments, in [direction]) whether it is a consequence."
        ]
    for source in map(name_in_scan, ("instruments_x", "instruments_y")):
        needed = sites.get(f"{source}_n_needed", np.zeros(len(silent)))[silent]
        if len(more := needed[needed > n]):
            notes.append(
                f"For {counted(len(more), 'undecided hit')} the {source} is strong, but the study "
                f"too small. About {float(f'{np.median(more):.2g}'):,.0f} samples would decide "
                f"half of them; `{source}_n_needed` gives each one's number."
            )
    if inquiry.has_genotypes:
        reasons = " ".join(sites["reason"])
        if reasons.count(Lack.POSITION) > len(silent) / 2:
            notes.append("Genotypes need the sites' positions: give chr and pos with the genes.")
        elif reasons.count(Lack.WEAK) + reasons.count(Lack.NEARBY) > len(silent) / 2:
            notes.append(
                f"Most hits have no strong variant nearby. With {n:,} samples, one must "
                f"explain {LEAST_F / (LEAST_F + n):.1%} of a site. If you expected more, check "
                "that the genotypes' ids and genome build are those of the methylation."
            )
    return notes
