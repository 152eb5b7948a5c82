"""What a meta-analysis puts on the page."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from whichway.data.phrases import joined
from whichway.data.small_counts import shown_sizes
from whichway.present import meta
from whichway.present.charts.chart import HIT
from whichway.present.charts.diagnostics import qq_chart
from whichway.present.listings import Column, Listing, gene_column, place_column
from whichway.present.report.forest import forest
from whichway.present.report.methods import Methods
from whichway.present.report.sections import MOST_SECTIONS
from whichway.present.report.svg import as_svg
from whichway.present.report.terms import Entry, basics
from whichway.present.wording import (
    GRADES,
    SCALES,
    number_text,
    p_text,
    probability_text,
    verdict_texts,
)
from whichway.results.meta_result import ONE_COHORT, OPPOSITE, MetaResult
from whichway.results.view import QUANTILES, spaced_ranks
from whichway_core import Columns, Floats, Ints

FEWEST_ROWS, MOST_ROWS = 25, 1000
# The heading, kind and spelling of each column that a listing can show.
SHOWN: dict[str, tuple[str, Any, Callable[[Any], str]]] = {
    "site": ("Site", "names", str),
    "gene": ("Gene", "names", str),
    "log10_p": ("p", "p", p_text),
    "q": ("q", "p", probability_text),
    "p_any": ("p, any sign", "p", probability_text),
    "replication": ("Replication", "text", str),
    "lead_cohort": ("Strongest in", "names", str),
    "pattern": ("Pattern", "text", str),
    "effect": ("Effect", "number", number_text),
    "p_linear": ("Linear p", "p", probability_text),
    "i2": ("I², %", "number", lambda value: number_text(np.round(value))),
    "signs": ("Signs", "text", lambda signs: " ".join(signs.replace("-", "−"))),
    "verdict": ("Direction", "text", str),
    "reason": ("Reason", "phrases", str),
    "to_settle": ("To settle it", "phrases", str),
    "n_sites": ("Sites", "number", str),
    "lead_site": ("Lead site", "names", str),
}


POOLING = Entry(
    "",
    "",
    {
        "fixed effects": "The cohorts' weighted mean, if all have the same true effect.",
        "random effects": "Their mean, if the true effects differ among cohorts.",
        "I²": "The share of the differences among the cohorts' effects that is beyond chance.",
    },
)


def meta_content(result: MetaResult) -> dict[str, Any]:
    """Of many phenotypes, only those with the most hits get a section."""
    record, found = result.record, result.record["phenotypes"]
    shown = sorted(found, key=lambda name: -found[name]["sites_significant"])[:MOST_SECTIONS]
    return {
        "sections": [_section(result, name) for name in found if name in shown],
        "scale": SCALES.get(record["scale"] or ""),
        "methods": Methods(record["methods"], record["references"]),
        "gene_names": {},
        "terms": [basics(record["settings"]["alpha"], "directions" in result.tables), POOLING],
    }


def _section(result: MetaResult, name: str) -> dict[str, Any]:
    table, found = result.tables["sites"], result.record["phenotypes"][name]
    alpha, log10_p = result.record["settings"]["alpha"], table.column(name, "log10_p")
    order = np.argsort(log10_p, kind="stable")[: found["sites_tested"]]

    def listing(rows: Ints, hits: int, *without: str) -> Listing:
        without += () if found["contrast"] else ("p_linear", "signs")
        columns = table.take(name, rows[: _rows_to_list(hits if rows is order else len(rows))])
        return _listing("site", columns, hits, len(rows), without)

    unshared = order[:0]
    if "q_any" in table:
        own = table.take(name, names=["q", "q_any", "p_any", "replication"])
        fails = (own["replication"] == OPPOSITE) | (own["replication"] == ONE_COHORT)
        unshared = np.flatnonzero(fails & (own["q_any"] <= alpha) & (own["q"] > alpha))
        unshared = unshared[np.argsort(own["p_any"][unshared])]
    genes, tested = found["genes_significant"], found["genes_tested"]
    best_genes = result.tables["genes"].take(name, np.arange(min(_rows_to_list(genes), tested)))
    return {
        "name": name,
        "found": found,
        "comparison": table.take(name, np.arange(1), ["contrast"])["contrast"][0],
        "headline": meta.headline(result, name),
        "replication": meta.replication_lines(result, name),
        "cohorts": _cohorts(found["cohorts"]),
        "sites": listing(order, found["sites_significant"], "p_any"),
        "unshared": listing(unshared, 0, "q", "lead_cohort", "p_linear", "effect"),
        "genes": _listing("gene", best_genes, genes, tested, ()),
        "directions": _directions(result, name) if "directions" in result.tables else None,
        "forests": _forests(result, name) if "forest" in result.tables else [],
        "qq": _qq(log10_p[order]),
    }


def _directions(result: MetaResult, name: str) -> Listing | None:
    """Calls come first, then leans, then what is ruled out."""
    rows = result.tables["directions"].take(name)
    if not len(rows["site"]):
        return None
    rows["verdict"] = np.array(verdict_texts({one: rows[one] for one in GRADES}, name), object)
    order = np.lexsort([rows["ruled_out"] == "", rows["leans"] == ""])[:MOST_ROWS]
    shown = {column: cells[order] for column, cells in rows.items()}
    return _listing("site", shown, 0, len(rows["site"]), (), "directions.tsv")


def _rows_to_list(wanted: int) -> int:
    return min(max(wanted, FEWEST_ROWS), MOST_ROWS)


def _listing(
    noun: str, rows: Columns, hits: int, total: int, without: tuple[str, ...], file: str = ""
) -> Listing:
    first, *others = (
        Column(heading, kind, list(map(text, rows[name].tolist())))
        for name, (heading, kind, text) in SHOWN.items()
        if name in rows and name not in without
    )
    return Listing(
        noun,
        [first, gene_column(rows), *others, place_column(rows)],
        hits,
        total,
        file or f"{noun}s.tsv",
    )


def _cohorts(shares: Mapping[str, Mapping[str, Any] | None]) -> list[dict[str, str]]:
    def texts(share: Mapping[str, Any]) -> dict[str, str]:
        sizes = joined(
            f"{n:,} {level}" for level, n in shown_sizes(share.get("level_sizes")).items()
        )
        samples = f"{share['n']:,} samples" if share["n"] else "Samples not stated"
        sizes = f" ({sizes})" if sizes else ""
        inflation = f"; λ = {share['inflation']:.2f}" if share["inflation"] else ""
        size = f"{samples}{sizes}; {share['sites_tested']:,} sites{inflation}."
        return {"size": size, "model": meta.model_text(share)}

    absent = {"size": "Did not test it.", "model": ""}
    return [{"name": name} | (texts(one) if one else absent) for name, one in shares.items()]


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
