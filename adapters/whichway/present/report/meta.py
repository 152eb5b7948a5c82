"""What a meta-analysis puts on the page."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from whichway.data.phrases import joined
from whichway.data.small_counts import shown_sizes
from whichway.present import meta
from whichway.present.charts.chart import HIT
from whichway.present.charts.diagnostics import qq_chart
from whichway.present.listings import GENES, VERDICTS, Listing, listing
from whichway.present.report.forest import forest
from whichway.present.report.sections import MOST_SECTIONS
from whichway.present.report.svg import as_svg
from whichway.present.report.terms import POOLING, basics
from whichway.present.summary import BEST, Account
from whichway.present.wording import GRADES, SCALES, p_text
from whichway.results.meta_result import ONE_COHORT, OPPOSITE, MetaResult
from whichway.results.view import QUANTILES, spaced_ranks
from whichway_core import Floats, Ints

FEWEST_ROWS, MOST_ROWS = 25, 1000
SITES = (
    *("Site", "Genes", "p", "q", "Replication", "Strongest in", "Pattern", "Effect", "Linear p"),
    *("I², %", "Signs", "Position"),
)
UNSHARED = (
    *("Site", "Genes", "p", "p, any sign", "Replication", "Strongest in", "Pattern", "I², %"),
    *("Signs", "Position"),
)


def meta_content(result: MetaResult) -> dict[str, Any]:
    """Of many phenotypes, only those with the most hits get a section."""
    record, names = result.record, result.main_phenotypes
    shown = sorted(names, key=lambda name: -record["phenotypes"][name]["sites_significant"])
    return {
        "sections": [_section(result, name) for name in names if name in shown[:MOST_SECTIONS]],
        "gene_names": [],
        "terms": [basics(record["settings"]["alpha"], "directions" in result.tables), POOLING],
    }


def _section(result: MetaResult, name: str) -> dict[str, Any]:
    table, found = result.tables["sites"], result.record["phenotypes"][name]
    alpha, log10_p = result.record["settings"]["alpha"], table.column(name, "log10_p")
    order = np.argsort(log10_p, kind="stable")[: found["sites_tested"]]
    hits, gene_hits = found["sites_significant"], found["genes_significant"]

    def listed(rows: Ints, headings: tuple[str, ...], hits: int, count: int) -> Listing:
        cells = table.take(name, rows[:count])
        if "lead_cohort" in cells:  # Numbered, as long names that begin alike are cut alike.
            numbered = {one: f"{at}.\xa0{one}" for at, one in enumerate(found["cohorts"], start=1)}
            cells["lead_cohort"] = np.array([numbered.get(n, "") for n in cells["lead_cohort"]])
        shown = (one for one in headings if found["contrast"] or one not in ("Linear p", "Signs"))
        return listing("site", cells, shown, hits, total=len(rows))

    sites = listed(order, SITES, hits, _rows_for(hits))
    unshared = order[:0]
    if "q_any" in table:
        own = table.take(name, names=["q", "q_any", "p_any", "replication"])
        fails = (own["replication"] == OPPOSITE) | (own["replication"] == ONE_COHORT)
        unshared = np.flatnonzero(fails & (own["q_any"] <= alpha) & (own["q"] > alpha))
        unshared = unshared[np.argsort(own["p_any"][unshared])]
    gene_rows = np.arange(min(_rows_for(gene_hits), found["genes_tested"]))
    genes = result.tables["genes"].take(name, gene_rows)
    comparison = table.take(name, np.arange(1), ["contrast"])["contrast"][0]
    scale = SCALES.get(result.record["scale"] or "", "the cohorts' units")
    meaning = f"Effects are {comparison}, in {scale}." if found["contrast"] else ""
    brief = sites.only(("Site", "Genes", "q", "Effect", "Replication"), min(hits, BEST))
    lines = [meta.headline(result, name), *meta.findings(result, name), meta.linear_text(found)]
    account = Account(name, lines, brief, meaning, meta.cautions(result, name), found["notes"])
    return {
        "name": name,
        "found": found,
        "account": account,
        "cohorts": {cohort: _cohort(share) for cohort, share in found["cohorts"].items()},
        "sites": sites,
        "unshared": listed(unshared, UNSHARED, 0, MOST_ROWS),
        "genes": listing("gene", genes, GENES, gene_hits, total=found["genes_tested"]),
        "directions": _directions(result, name) if "directions" in result.tables else None,
        "forests": _forests(result, name) if "forest" in result.tables else [],
        "qq": _qq(log10_p[order]),
    }


def _rows_for(hits: int) -> int:
    return min(max(hits, FEWEST_ROWS), MOST_ROWS)


def _directions(result: MetaResult, name: str) -> Listing:
    """Calls come first, then leans, then what is ruled out."""
    table = result.tables["directions"]
    call, leans, ruled_out = table.take(name, names=GRADES).values()
    rows = table.take(name, np.lexsort([ruled_out == "", leans == "", call != leans]))
    return listing("site", rows, (*VERDICTS, "Position"), count=MOST_ROWS, table="directions")


def _cohort(share: Mapping[str, Any] | None) -> tuple[str, str]:
    """Its size, and its model."""
    if not share:
        return "Did not test it.", ""
    sizes = joined(f"{n:,} {level}" for level, n in shown_sizes(share.get("level_sizes")).items())
    samples = f"{share['n']:,} samples" if share["n"] else "Samples not stated"
    inflation = f"; λ = {share['inflation']:.2f}" if share["inflation"] else ""
    size = f"{samples}{f' ({sizes})' * bool(sizes)}; {share['sites_tested']:,} sites{inflation}."
    return size, meta.model_text(share)


def _forests(result: MetaResult, name: str) -> list[dict[str, Any]]:
    sites, found = result.tables["sites"], []
    ids = sites.column(name, "site")
    for site, cohorts in result.forest.query("phenotype == @name").groupby("site", sort=False):
        row = sites.table(name, np.flatnonzero(ids == site)).to_pylist()[0]
        if row["effect"] is not None:
            found.append(row | {"plot": forest(row, cohorts), "p_text": p_text(row["log10_p"])})
    return found


def _qq(ordered_log10_p: Floats) -> str:
    if len(ordered_log10_p) < 2:
        return ""
    ranks = spaced_ranks(len(ordered_log10_p), QUANTILES)
    chart = qq_chart([("", ranks, ordered_log10_p[ranks - 1], HIT)])
    return as_svg(chart, "QQ plot of the combined p-values", 200)
