"""The evidence for a verdict: what an arrow predicts of an instrument, and what was observed.

Any kind of evidence gets these charts by giving `<source>_predicted` and `<source>_observed`,
each with `_low` and `_high`.
"""

import numpy as np

from whichway.present.charts.axes import Axis, plain, value_axis
from whichway.present.charts.chart import (
    GREY,
    HIT,
    INK,
    MISSED,
    PALE,
    Chart,
    Dots,
    Line,
    Mark,
    Name,
    level,
    strokes,
)
from whichway.present.wording import GRADES, verdict_texts
from whichway.results.view import View
from whichway_core import Floats, InputError, Ints

ENDS = ("_low", "", "_high")
COLUMNS = [f"_{what}{end}" for what in ("predicted", "observed") for end in ENDS]
MOST_HITS = 300
MOST_INTERVALS = 40
MOST_NAMED = 6


def sources(view: View) -> list[str]:
    """Those that were weighed for at least one hit."""
    names = [name.removesuffix("_observed") for name in view.directions]
    whole = [n for n in dict.fromkeys(names) if all(n + one in view.directions for one in COLUMNS)]
    return [name for name in whole if len(_weighed(view, name))]


def verdicts(view: View, source: str) -> Chart:
    """The best hits, by verdict. On the diagonal the arrow holds, and at 0 it is ruled out."""
    if source not in sources(view):
        raise InputError(f"No {source} was weighed for a hit of {view.phenotype!r}.")
    rows = _weighed(view, source)[:MOST_HITS]
    predicted = view.directions[f"{source}_predicted"][rows]
    low, observed, high = _interval(view, f"{source}_observed", rows)
    x = value_axis("Predicted correlation", np.append(predicted, 0))
    y = value_axis("Observed correlation", np.concatenate([[0], low, high, predicted]))
    marks: list[Mark] = [Line(x.ends, x.ends), level(x, 0)]
    if len(rows) <= MOST_INTERVALS:
        marks.append(strokes((predicted, predicted), (low, high), PALE, 1))
    grades = {name: view.direction_of(view.directions["site"][rows], name) for name in GRADES}
    calls, ruled_out = grades["call"], grades["ruled_out"]
    texts = np.array(verdict_texts(grades, plain(view.phenotype, 14)))
    colours = np.select(
        [calls == "site_to_phenotype", calls == "phenotype_to_site", ruled_out != ""],
        [MISSED, HIT, INK],
        GREY,
    )
    for colour in (GREY, INK, HIT, MISSED):
        chosen = colours == colour
        label = " or ".join(dict.fromkeys(texts[chosen]))
        marks.append(Dots(predicted[chosen], observed[chosen], colour, 4.5, label))
    named = np.argsort(-np.abs(predicted), kind="stable")[:MOST_NAMED]
    labels = [plain(_name(view, row), 16) for row in rows[named]]
    names = [
        Name(predicted[at], observed[at], label)
        for rank, (at, label) in enumerate(zip(named, labels, strict=True))
        if label not in labels[:rank]
    ]
    return Chart(x, y, marks, names)


def site_evidence(view: View, site: str) -> Chart | None:
    """The two 95% intervals of each source behind the verdict or, with no verdict, of all."""
    row = np.flatnonzero(view.directions["site"] == site)
    names = [name for name in sources(view) if np.isin(row, _weighed(view, name)).any()]
    if basis := view.direction_of(np.array([site], object), "basis")[0]:
        names = [name for name in names if name in basis.split("; ")]
    if not names:
        return None
    places = -np.arange(len(names), dtype=float)
    y = Axis("", places[-1] - 0.5, 0.5, dict(zip(places, map(plain, names), strict=True)))
    marks: list[Mark] = [Line(np.zeros(2), y.ends, dashed=True)]
    reach = [np.zeros(1)]
    for what, shift, colour in (("predicted", 0.16, GREY), ("observed", -0.16, INK)):
        low, middle, high = np.hstack([_interval(view, f"{name}_{what}", row) for name in names])
        marks += [
            strokes((low, high), (places + shift, places + shift), colour, 1.2),
            Dots(middle, places + shift, colour, 4.5, what),
        ]
        reach += [low, high]
    return Chart(value_axis("Correlation", np.concatenate(reach)), y, marks)


def _weighed(view: View, source: str) -> Ints:
    return np.flatnonzero(np.isfinite(sum(view.directions[source + one] for one in COLUMNS)))


def _interval(view: View, name: str, rows: Ints) -> Floats:
    return np.array([view.directions[name + end][rows] for end in ENDS])


def _name(view: View, row: int) -> str:
    genes = view.directions["genes"][row] if "genes" in view.directions else ""
    return str(genes or view.directions["site"][row]).partition(";")[0]
