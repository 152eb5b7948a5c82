"""Many phenotypes at a glance. It reads no table of sites, so a thousand are quick."""

import numpy as np

from whichway.data.phrases import counted
from whichway.present.listings import NAME_SEPARATOR, Column, Listing
from whichway.present.wording import GRADES, verdict_counts
from whichway.results.result import Result

MOST_NAMED = 2


def by_evidence(result: Result) -> list[str]:
    """The phenotypes, first those with the most hits over the whole study."""

    def hits(name: str) -> tuple[int, int]:
        found = result.findings[name]
        return -found["sites_significant_in_study"], -found["sites_significant"]

    return sorted(result.main_phenotypes, key=hits)


def with_hits(result: Result) -> list[str]:
    """Those with a hit over the whole study, the most first."""
    return [n for n in by_evidence(result) if result.findings[n]["sites_significant_in_study"]]


def opening(result: Result) -> list[str]:
    """What stands once the number of phenotypes is allowed for."""
    findings = [result.findings[name] for name in result.main_phenotypes]
    alpha = result.record["settings"]["alpha"]
    hits = sum(found["sites_significant_in_study"] for found in findings)
    has_hits = len(with_hits(result))
    how = f"Over all {len(findings):,} phenotypes together (q_study ≤ {alpha:g})"
    what = f"{counted(hits, 'association')} with {counted(has_hits, 'phenotype')}"
    lines = [f"{how}, {what if hits else 'no site'} {'are' if hits > 1 else 'is'} significant."]
    if others := sum(
        found["sites_significant"] > 0
        for found in findings
        if not found["sites_significant_in_study"]
    ):
        lines.append(
            f"{counted(others, 'other phenotype' if hits else 'phenotype')} "
            f"{'has' if others == 1 else 'have'} a hit only if taken alone (q ≤ {alpha:g}), which "
            f"chance gives to as many as {alpha:.0%} of unrelated ones."
        )
    return lines


def overview_listing(result: Result) -> Listing:
    """A row for each phenotype."""
    names, leading = by_evidence(result), with_hits(result)
    found = [result.findings[name] for name in names]
    designs = [result.record["phenotypes"][name] for name in names]

    def counts(heading: str, values: list[int]) -> Column:
        return Column(heading, "number", [f"{value:,}" for value in values] * any(values))

    statistics = [design["statistic"]["name"] for design in designs]
    patterns = [_tally(one["patterns"]) for one in found[: len(leading)]]
    directions = result.tables["directions"]
    grades = [name for name in GRADES if name in directions]
    verdicts = [_tally(verdict_counts(directions.take(one, None, grades), one)) for one in leading]
    blanks = [""] * (len(names) - len(leading))
    columns = [
        Column("Phenotype", "names", names),
        counts("Samples", [design["n"] for design in designs]),
        Column("Hits", "number", [f"{one['sites_significant_in_study']:,}" for one in found]),
        counts("If alone", [one["sites_significant"] for one in found]),
        counts("Genes", [one["genes_significant"] for one in found]),
        counts("Regions", [one["regions_significant"] for one in found]),
        Column("λ", "number", [f"{one['lambda']:.2f}" if one["lambda"] else "" for one in found]),
        Column("Strongest", "phrases", _strongest(result, leading) + blanks),
        Column("Patterns", "phrases", patterns + blanks),
        Column("Direction", "phrases", verdicts + blanks),
        Column("Statistic", "text", statistics * (len(set(statistics)) > 1)),
    ]
    return Listing("phenotype", columns, len(leading), len(names), "run.json")


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _strongest(result: Result, names: list[str]) -> list[str]:
    """Each one's best significant genes or, failing that, its best site."""
    first = result.points.drop_duplicates("phenotype")
    sites = dict(zip(first["phenotype"], first["site"], strict=True))
    texts = []
    for name in names:
        count = result.findings[name]["genes_significant"]
        best = result.tables["genes"].take(name, np.arange(min(count, MOST_NAMED)), ["gene"])
        text = NAME_SEPARATOR.join(best["gene"]) + (", …" if count > MOST_NAMED else "")
        texts.append(text or sites.get(name, ""))
    return texts
