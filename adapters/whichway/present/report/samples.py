"""Who was studied, and what their samples share. Only counts and shares: no one person shows."""

from typing import Any

import numpy as np

from whichway.data.phrases import counted, joined
from whichway.present.charts.axes import plain, value_axis
from whichway.present.charts.chart import HIT, MISSED, Chart, Dots, Mark, Name
from whichway.present.listings import Column, Listing, listing
from whichway.present.report.svg import as_svg
from whichway.results.record import Record
from whichway.results.view import View

Bar = tuple[str, float, str]
"""A label, a share of the width, and the figure as text."""
LABELS = ("phenotype", "characteristic", "level", "summary")
FACTORS = ("Name", "Sites that it moves", "Phenotype explained", "Resembles", "What was done")


def samples_of(view: View) -> dict[str, Any]:
    patterns = listing("pattern", view.table("factors"), FACTORS, table="factors")
    return {
        "table_one": _table_one(view),
        "counts": _counts(view),
        "patterns": patterns and as_svg(_patterns(view), "The patterns in the matrix", 150),
        "pattern_table": patterns,
    }


def study_bars(record: Record) -> dict[str, list[Bar]]:
    """For the whole study: the samples that failed each check, and the mix of cells."""
    entries = dict[str, Any](record)
    failed = entries.get("sample_checks", {}).get("failed", {})
    total = max(design["n"] for design in record["phenotypes"].values()) + sum(failed.values())
    means = entries.get("cells", {}).get("means", {})
    return {
        "Samples that failed each check": [
            (check, count / total, f"{count:,}") for check, count in failed.items()
        ],
        "Cell types, as estimated: the mean share": [
            (name, share, f"{share:.1%}") for name, share in means.items()
        ],
    }


def _table_one(view: View) -> tuple[Listing | None, list[str]]:
    """With the characteristics that it leaves out, since all their cells are hidden."""
    if not (rows := view.table("cohort")):
        return None, []
    names, groups = rows["characteristic"], [one for one in rows if one not in LABELS]
    is_shown = np.isin(names, names[rows["all"] != "hidden"])
    labels = zip(*(rows[one][is_shown] for one in LABELS[1:]), strict=True)
    texts = [f"{name}{f' = {level}' * bool(level)}, {summary}" for name, level, summary in labels]
    columns = [Column(one, "number", list(rows[one][is_shown])) for one in groups]
    table = Listing("row", [Column("", "text", texts), *columns], 0, len(texts), "cohort.tsv")
    return table, list(dict.fromkeys(names[~is_shown]))


def _counts(view: View) -> list[Bar]:
    design = view.design
    counts = {f"left out: {why}": count for why, count in design["dropped_samples"].items()}
    total, structure = design["n"] + sum(counts.values()), design.get("structure") or {}
    counts["analysed"] = design["n"]
    if groups := structure.get("groups"):
        shared = groups["count"] - design["n"] + groups["samples_in_groups"]
        label = f"look like repeats or relatives, in {counted(shared, 'group')}"
        if groups["source"] != "matrix":
            label = f"in {counted(shared, 'group')}, from {joined(groups['found_in'])}"
        counts[f"of these, {label}"] = groups["samples_in_groups"]
    if outliers := structure.get("outliers"):
        counts["of these, extreme at most sites"] = outliers
    return [(label, count / total, f"{count:,}") for label, count in counts.items()]


def _patterns(view: View) -> Chart:
    rows = view.table("factors")
    x, y = (100 * np.nan_to_num(rows[name]) for name in ("breadth", "explains"))
    removed = np.array([action.startswith("removed") for action in rows["action"]])
    marks: list[Mark] = [
        Dots(x[chosen], y[chosen], colour, 5, label)
        for chosen, colour, label in ((removed, HIT, "taken out"), (~removed, MISSED, "left in"))
    ]
    likes = {like: at for at in np.argsort(y) if (like := rows["resembles"][at])}
    return Chart(
        value_axis("Sites that it moves, %", np.append(x, 0)),
        value_axis("Phenotype explained, %", np.append(y, [0, 10]), 4),
        marks,
        [Name(x[at], y[at], plain(like, 14)) for like, at in reversed(likes.items())],
    )
