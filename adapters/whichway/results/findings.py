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
    ruled_out = _tally(directions["ruled_out"]) if "ruled_out" in directions.column_names else {}
    regions = tables["regions"].column(term, "q") if "regions" in tables else np.empty(0)
    return _count_sites(sites, term, alpha) | {  # type: ignore[no-any-return]
        "genes_tested": int(np.sum(genes["n_sites"] > 0)),
        "genes_significant": int(np.sum(genes["q"] <= alpha)),
        "regions_significant": int(np.sum(regions <= alpha)),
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


def _count_sites(sites: TermTable, term: str, alpha: float) -> Any:
    """The findings that count sites, piece by piece."""
    numbers = ["q", "q_study", "q_linear", "q_without_factors"]
    words = [name for name in ("note", "pattern", "p_flag") if name in sites]
    counts, untested, patterns = Counter[str](), Counter[str](), Counter[str]()
    for table in sites.tables(term, [*numbers, *words]):
        q, q_study, q_linear, q_without = (from_arrow(table[name]) for name in numbers)
        significant, linear = q <= alpha, q_linear <= alpha
        masks = {
            "sites_tested": ~np.isnan(q),
            "sites_significant": significant,
            "sites_significant_in_study": q_study <= alpha,
            "sites_missed_by_linear": significant & ~linear,
            "sites_only_linear": linear & ~significant,
            "sites_only_without_factors": (q_without <= alpha) & ~significant & ~linear,
        }
        counts.update({name: int(np.count_nonzero(mask)) for name, mask in masks.items()})
        counts["sites_on_floor"] += _tally(table["p_flag"]).get("floor", 0) if words[2:] else 0
        untested.update(_tally(table["note"], np.isnan(q)))
        patterns.update(_tally(table["pattern"], significant))
    tallies = {"sites_not_tested": untested, "patterns": patterns}
    return {**counts, **{name: dict(one.most_common()) for name, one in tallies.items()}}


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
