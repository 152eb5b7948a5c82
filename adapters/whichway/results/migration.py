"""The record of an earlier format, in today's. Its tables are read as they are."""

from typing import Any

FORMAT_1_LINE = "linear"  # The one test of means that its records can name.


def migrated(record: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1:
        record = _from_format_1(record)
    if version <= 2:
        # Format 1 had no regions, so such a file beside it is the user's own.
        record = _from_format_2(record, has_regions=version == 2)
    return record


def _from_format_2(record: dict[str, Any], *, has_regions: bool) -> dict[str, Any]:
    """Format 2 had fixed tables, and no remarks on the study as a whole."""
    names = ["sites", "genes", "directions", *["regions"] * has_regions, "points"]
    tables = {name: {"file": name, "stage": name, "by_term": name != "points"} for name in names}
    return record | {"tables": tables, "notes": [], "cautions": []}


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
            "sites_significant_in_study": found["sites_significant"],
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
