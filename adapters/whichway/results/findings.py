"""Each phenotype's results in numbers: what the terminal, the report and run.json say first."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.arrow import from_arrow
from whichway.results.inflation import inflation, judge_inflation
from whichway.results.record import Record
from whichway.results.term_table import TermTable
from whichway_core import Array, Mask

ARROWS = ("site_to_phenotype", "phenotype_to_site")

Findings = TypedDict(
    "Findings",
    {
        "sites_tested": int,
        "sites_not_tested": dict[str, int],
        "sites_significant": int,
        "sites_significant_in_study": int,
        "sites_missed_by_linear": int,
        "sites_only_linear": int,
        "sites_only_without_factors": int,
        "sites_on_floor": int,
        "patterns": dict[str, int],
        "genes_tested": int,
        "genes_significant": int,
        "regions_significant": int,
        "lambda": float | None,
        "lambda_linear": float | None,
        "lambda_by_pattern": dict[str, float],
        "inflated_patterns": list[str],
        "calls": dict[str, int],
        "ruled_out": dict[str, int],
        "undetermined_reasons": dict[str, int],
        "negative_control": dict[str, Any] | None,
    },
)


def findings_of(tables: Mapping[str, TermTable], record: Record, term: str) -> Findings:
    """It holds one whole column of the sites at a time, at most."""
    settings, sites = record["settings"], tables["sites"]
    alpha = settings["alpha"]
    counts, untested, patterns = _count_sites(sites, term, alpha)
    genes = tables["genes"].take(term, names=["n_sites", "q"])
    directions = tables["directions"].table(term)
    calls = from_arrow(directions["call"])
    overall, by_pattern, inflated = judge_inflation(
        sites, term, declared_patterns(record, term), record["phenotypes"][term]
    )
    log_p_linear = sites.column(term, "p_linear")
    with np.errstate(divide="ignore"):
        lambda_linear = inflation(np.log(log_p_linear, out=log_p_linear))
    del log_p_linear
    has_regions, has_ruled_out = "regions" in tables, "ruled_out" in directions.column_names
    ruled_out = _tally(directions["ruled_out"]) if has_ruled_out else {}
    return {
        "sites_tested": counts["tested"],
        "sites_not_tested": dict(untested.most_common()),
        "sites_significant": counts["significant"],
        "sites_significant_in_study": counts["in_study"],
        "sites_missed_by_linear": counts["missed_by_linear"],
        "sites_only_linear": counts["only_linear"],
        "sites_only_without_factors": counts["only_without_factors"],
        "sites_on_floor": counts["on_floor"],
        "patterns": dict(patterns.most_common()),
        "genes_tested": int(np.sum(genes["n_sites"] > 0)),
        "genes_significant": int(np.sum(genes["q"] <= alpha)),
        "regions_significant": (
            int(np.sum(tables["regions"].column(term, "q") <= alpha)) if has_regions else 0
        ),
        "lambda": overall,
        "lambda_linear": lambda_linear,
        "lambda_by_pattern": by_pattern,
        "inflated_patterns": inflated,
        "calls": dict.fromkeys([*ARROWS, "undetermined"], 0) | _tally(directions["call"]),
        "ruled_out": ruled_out,
        "undetermined_reasons": _tally(directions["reason"], calls == "undetermined"),
        "negative_control": (
            control_errors(calls, ruled_out) if term in settings["negative_controls"] else None
        ),
    }


def declared_patterns(record: Record, term: str) -> dict[str, str]:
    """The patterns that the term's statistic names, each with its meaning."""
    words = record["plugins"].get(record["phenotypes"][term]["statistic"]["name"])
    return words["patterns"] if words else {}


def _count_sites(
    sites: TermTable, term: str, alpha: float
) -> tuple[Counter[str], Counter[str], Counter[str]]:
    """Counts by name, why sites were not tested, and the patterns of the significant ones."""
    numbers = ["q", "q_study", "q_linear", "q_without_factors"]
    words = ["note", "pattern", *(["p_flag"] if "p_flag" in sites else [])]
    counts: Counter[str] = Counter()
    untested: Counter[str] = Counter()
    patterns: Counter[str] = Counter()
    for table in sites.tables(term, [*numbers, *words]):
        q, q_study, q_linear, q_without = (from_arrow(table[name]) for name in numbers)
        significant, linear = q <= alpha, q_linear <= alpha
        masks = {
            "tested": ~np.isnan(q),
            "significant": significant,
            "in_study": q_study <= alpha,
            "missed_by_linear": significant & ~linear,
            "only_linear": linear & ~significant,
            "only_without_factors": (q_without <= alpha) & ~significant & ~linear,
        }
        counts.update({name: int(np.count_nonzero(mask)) for name, mask in masks.items()})
        counts["on_floor"] += _tally(table["p_flag"]).get("floor", 0) if "p_flag" in words else 0
        untested.update(_tally(table["note"], np.isnan(q)))
        patterns.update(_tally(table["pattern"], significant))
    return counts, untested, patterns


def _tally(labels: pa.ChunkedArray, among: Mask | None = None) -> dict[str, int]:
    """How often each label occurs, the commonest first; a blank is not a label."""
    found = pc.value_counts(labels if among is None else labels.filter(among)).to_pylist()
    counts = Counter({str(one["values"]): one["counts"] for one in found if one["values"]})
    return dict(counts.most_common())


def control_errors(calls: Array, ruled_out: Mapping[str, int] | None = None) -> dict[str, Any]:
    """Wrong calls among those made for a phenotype that methylation cannot cause.

    The interval is Clopper and Pearson's, at 95%. `ruled_out` counts the sites by what was ruled
    out there; to rule out that such a phenotype acts on a site is counted as wrong too.
    """
    from scipy.special import betaincinv

    wrong, right = (int(np.sum(calls == arrow)) for arrow in ARROWS)
    made = wrong + right
    low = float(betaincinv(wrong, right + 1, 0.025)) if wrong else 0.0
    high = float(betaincinv(wrong + 1, right, 0.975)) if right else 1.0
    return {
        "sites": int(np.sum(calls != "")),
        "calls": made,
        "wrong": wrong,
        "wrongly_ruled_out": sum((ruled_out or {}).get(one, 0) for one in (ARROWS[1], "both")),
        "rate": wrong / made if made else None,
        "low": low if made else None,
        "high": high if made else None,
    }
