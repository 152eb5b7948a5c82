"""A result folder of an earlier format, as one of today's. Nothing else knows those formats."""

from typing import Any

import numpy as np

from whichway.data.significance import q_values
from whichway.results.term_table import TermTable
from whichway_core import Columns

FORMAT_1_LINE = "linear"  # The one test of means that its records can name.


def migrated(record: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1:
        record = _from_format_1(record)
    if version <= 2:
        # Format 1 had no regions, so such a file beside it is the user's own.
        record = _from_format_2(record, has_regions=version == 2)
    return record


def _from_format_2(record: dict[str, Any], *, has_regions: bool) -> dict[str, Any]:
    """Format 2 had fixed tables, no remarks on the study as a whole, and ids in its record."""
    names = ["sites", "genes", "directions", *["regions"] * has_regions, "points"]
    tables = {name: {"file": name, "stage": name, "by_term": name != "points"} for name in names}
    ids = record.get("inputs", {}).get("samples", {})
    counts = {why: len(ids.get(why, ())) for why in ("only_in_matrix", "only_in_table", "repeated")}
    return record | {"tables": tables, "notes": [], "cautions": [], "unmatched": counts}


def _from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one statistic for all phenotypes, and no contrasts, regions or journal."""
    settings = record["settings"]
    for name, design in record["phenotypes"].items():
        design |= {
            "phenotype": name,
            "level_sizes": None,
            "contrast": _contrast(name, design["levels"]),
            "subset": [],
            "notes": [],
            "cautions": [],
            "sees_means_only": settings["statistic"]["name"] == FORMAT_1_LINE,
            "statistic": settings["statistic"],
            "inference": settings["inference"],
        }
    for found in record["findings"].values():
        found |= {
            "sites_only_without_factors": 0,
            "regions_significant": 0,
            "ruled_out": {},
        }
    return {"methods": [], "plugins": {}, "inflation_explained": {}} | record


def _contrast(name: str, levels: list[str] | None) -> str:
    if levels is None:
        return f"per unit of {name}"
    return f"{levels[1]} − {levels[0]}" if len(levels) == 2 else ""


def migrated_meta(record: dict[str, Any], version: int) -> dict[str, Any]:
    """A meta-analysis of format 1 kept no forests, and did not judge replication."""
    if version == 1:
        names = ("sites", "genes")
        record["tables"] = {
            name: {"file": name, "stage": "meta", "by_term": True} for name in names
        }
        for found in record["phenotypes"].values():
            found |= {"replication": {}, "sites_contradicted": 0, "sites_only_any": 0}
    return record


def migrated_tables(tables: dict[str, TermTable], record: Any) -> dict[str, TermTable]:
    """Format 1 had no `q_linear` or `q_study`, and a gene had its lead site's verdict."""
    sites, settings = tables["sites"], record["settings"]
    if "q_study" in sites:
        return tables
    terms = list(sites.pieces)
    p = np.concatenate([sites.column(term, "p") for term in terms])
    q_study = dict(zip(terms, np.split(q_values(p, settings["adjust"]), len(terms)), strict=True))
    for term, q in q_study.items():
        record["findings"][term]["sites_significant_in_study"] = int(np.sum(q <= settings["alpha"]))

    def corrected(term: str) -> Columns:
        q_linear = q_values(sites.column(term, "p_linear"), settings["adjust"])
        return {"q_linear": q_linear, "q_study": q_study[term]}

    def called(term: str) -> Columns:
        calls = dict(
            zip(*tables["directions"].take(term, None, ["site", "call"]).values(), strict=True)
        )
        leads = tables["genes"].column(term, "lead_site")
        return {"call": np.array([calls.get(site, "") for site in leads], object)}

    return tables | {
        name: TermTable(tables[name].with_columns(added).pieces, shown=tables[name].names)
        for name, added in (("sites", corrected), ("genes", called))
    }
