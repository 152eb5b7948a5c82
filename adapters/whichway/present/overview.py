"""Many phenotypes at a glance. It reads no table of sites, so a thousand are quick."""

import numpy as np

from whichway.data.phrases import counted
from whichway.present.effects import signs_of
from whichway.present.listings import NAME_SEPARATOR, Column, Listing
from whichway.present.wording import GRADES, verdict_counts
from whichway.results.findings import Findings
from whichway.results.inflation import OVERALL
from whichway.results.result import Result

MOST_NAMED = 2
HITS_MEANING = (
    "A hit is a site that is significant within its phenotype. It holds if it stays so when all "
    "phenotypes are corrected together."
)


def held(found: Findings) -> int:
    """The hits that stand a correction over all phenotypes. Both q-values rank sites alike."""
    return min(found["sites_significant"], found["sites_significant_in_study"])


def by_evidence(result: Result) -> list[str]:
    """The phenotypes, first those with the most hits that hold over the whole study."""

    def hits(name: str) -> tuple[int, int]:
        found = result.findings[name]
        return -held(found), -found["sites_significant"]

    return sorted(result.main_phenotypes, key=hits)


def with_hits(result: Result) -> list[str]:
    """Those with a hit over the whole study, the most first."""
    return [n for n in by_evidence(result) if held(result.findings[n])]


def opening(result: Result) -> list[str]:
    """What stands once the number of phenotypes is allowed for."""
    findings = [result.findings[name] for name in result.main_phenotypes]
    alpha = result.record["settings"]["alpha"]
    hits, holding = sum(map(held, findings)), len(with_hits(result))
    what = f"{counted(hits, 'hit')} of {counted(holding, 'phenotype')}" if hits else "no hit"
    how = f"Corrected over all {len(findings):,} phenotypes together"
    lines = [f"{how}, {what} {'hold' if hits > 1 else 'holds'}."]
    if others := sum(found["sites_significant"] > 0 for found in findings) - holding:
        lines.append(
            f"{counted(others, 'other phenotype' if hits else 'phenotype')} "
            f"{'has' if others == 1 else 'have'} only hits that do not hold, which chance gives to "
            f"as many as {alpha:.0%} of unrelated ones."
        )
    return lines


def overview_listing(result: Result) -> Listing:
    """A row for each phenotype."""
    names, leading = by_evidence(result), with_hits(result)
    found = [result.findings[name] for name in names]
    designs = [result.record["phenotypes"][name] for name in names]

    def counts(heading: str, values: list[int]) -> Column:
        return Column(heading, "number", [f"{value:,}" for value in values] * any(values))

    patterns = [_tally(one["patterns"]) for one in found[: len(leading)]]
    directions = result.tables["directions"]
    grades = [name for name in GRADES if name in directions]
    verdicts = [_tally(verdict_counts(directions.take(one, None, grades), one)) for one in leading]
    blanks = [""] * (len(names) - len(leading))
    columns = [
        Column("Phenotype", "names", names),
        counts("Samples", [design["n"] for design in designs]),
        Column("Hits", "number", [f"{one['sites_significant']:,}" for one in found]),
        Column("Hold", "number", [f"{held(one):,}" for one in found]),
        counts("Genes", [one["genes_significant"] for one in found]),
        counts("Regions", [one["regions_significant"] for one in found]),
        Column("λ", "number", list(map(_inflation, found))),
        Column("Strongest", "names", _strongest(result, leading) + blanks),
        Column("Effects", "phrases", [_signs(result, name) for name in leading] + blanks),
        Column("Patterns", "phrases", patterns + blanks),
        Column("Direction", "phrases", verdicts + blanks),
    ]
    return Listing("phenotype", columns, len(leading), len(names), "run.json")


def _inflation(found: Findings) -> str:
    """λ, and that of any pattern that is inflated."""
    sizes = found["lambda_by_pattern"]
    marked = [
        "inflated" if name == OVERALL else f"{name} inflated: {sizes[name]:.2f}"
        for name in found["inflated_patterns"]
    ]
    return ", ".join([f"{found['lambda']:.2f}", *marked]) if found["lambda"] else ""


def _signs(result: Result, name: str) -> str:
    if "hits" not in result.tables:
        return ""
    signs = signs_of(result.tables["hits"].take(name, names=["effect", "p_linear"]))
    counts = {"up": int(np.sum(signs > 0)), "down": int(np.sum(signs < 0))}
    return _tally({way: count for way, count in counts.items() if count})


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
