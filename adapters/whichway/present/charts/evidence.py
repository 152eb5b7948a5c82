"""The evidence for a verdict: what an arrow predicts of an instrument, and what was observed.

Any kind of evidence gets these charts by giving `<source>_predicted` and `<source>_observed`,
each with `_low` and `_high`.
"""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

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
from whichway.present.wording import GRADES, arrow_texts, verdict_text
from whichway.results.findings import ARROWS
from whichway.results.view import View
from whichway_core import InputError, Mask

ENDS = ("_low", "", "_high")
COLUMNS = [f"_{what}{end}" for what in ("predicted", "observed") for end in ENDS]
MOST_HITS = 300
MOST_INTERVALS = 40
MOST_NAMED = 6
LEANING = ("#f2b27e", "#8fb8e0")


def sources(view: View, row: int | None = None) -> list[str]:
    """Those that were weighed at this row of the verdicts, or at any."""
    names = [name.removesuffix("_observed") for name in view.directions]
    whole = [n for n in dict.fromkeys(names) if all(n + one in view.directions for one in COLUMNS)]
    return [name for name in whole if _weighed(view, name)[row].any()]


def _tests(view: View, source: str) -> str | None:
    """The arrow that it tests, where its columns tell: a variant moves the site."""
    if source == "variant" or f"{source}_variant" in view.directions:
        return ARROWS[0]
    return ARROWS[1] if source == "instrument" else None


def _cause_and_effect(view: View, source: str) -> tuple[str, str]:
    sides = "the site", view.phenotype
    unknown = "the supposed cause", "its supposed effect"
    return {ARROWS[0]: sides, ARROWS[1]: sides[::-1], None: unknown}[_tests(view, source)]


def question(view: View, source: str) -> tuple[str, str]:
    """What the source asks, and how it answers."""
    cause, effect = _cause_and_effect(view, source)
    asked, name = f"Does {cause} change {effect}?", source.replace("_", " ")
    return asked, f"By the {name}: what moves {cause} should then move {effect} too."


def in_words(view: View, source: str, cells: Mapping[str, Any]) -> str:
    """What it showed in one row of the verdicts."""
    cause, effect = _cause_and_effect(view, source)
    if published := cells.get(f"{source}_variant"):
        mover, where = f"the published mQTL {published}", " in the GWAS"
    else:
        mover, where = f"the {source.replace('_', ' ')} {cells.get(source, '')}".strip(), ""
    _, predicted, _, low, observed, high = (cells[source + one] for one in COLUMNS)
    # A GWAS has small correlations, and narrow intervals.
    digits = 2 if high - low > 0.05 else 3 if high - low > 0.005 else 4
    return (
        f"If {cause} changed {effect}, {mover}, which moves {cause}, would correlate "
        f"{predicted:.{digits}f} with {effect}; it correlates {observed:.{digits}f}{where} (95% "
        f"interval {low:.{digits}f} to {high:.{digits}f})."
    )


def verdicts(view: View, source: str) -> Chart:
    """The best hits, by verdict. On the diagonal the arrow holds, and at 0 it is ruled out."""
    if source not in sources(view):
        raise InputError(f"No {source} was weighed for a hit of {view.phenotype!r}.")
    rows = np.flatnonzero(_weighed(view, source))[:MOST_HITS]
    hits = {name: column[rows] for name, column in view.directions.items()}
    _, predicted, _, low, observed, high = (hits[source + one] for one in COLUMNS)
    x = value_axis("Predicted correlation", np.append(predicted, 0))
    y = value_axis("Observed correlation", np.concatenate([[0], low, high, predicted]))
    phenotype = plain(view.phenotype, 14)
    arrow = arrow_texts(phenotype).get(_tests(view, source) or "", "the arrow holds")
    marks: list[Mark] = [Line(x.ends, x.ends, label=f"if {arrow}"), level(x, 0, "if not")]
    if len(rows) <= MOST_INTERVALS:
        marks.append(strokes((predicted, predicted), (low, high), PALE, 1))
    call, leans, ruled_out = (hits.get(name, np.full(len(rows), "")) for name in GRADES)
    arrows = [grade == one for grade in (call, leans) for one in ARROWS]
    texts = np.array(list(map(verdict_text, call, leans, ruled_out, repeat(phenotype))))
    colours = np.select([*arrows, ruled_out != ""], [MISSED, HIT, *LEANING, INK], GREY)
    for colour in (GREY, INK, *LEANING, HIT, MISSED):
        chosen = colours == colour
        label = " or ".join(dict.fromkeys(texts[chosen]))
        marks.append(Dots(predicted[chosen], observed[chosen], colour, 4.5, label))
    names: dict[str, Name] = {}
    for at in np.argsort(-np.abs(predicted), kind="stable")[:MOST_NAMED]:
        genes = hits["genes"][at] if "genes" in hits else ""
        label = plain((genes or hits["site"][at]).partition(";")[0], 16)
        names.setdefault(label, Name(predicted[at], observed[at], label))
    return Chart(x, y, marks, list(names.values()))


def site_evidence(cells: Mapping[str, Any], names: list[str]) -> Chart:
    """The two 95% intervals of each of these sources, in one row of the verdicts."""
    labels = [name.split("_")[0] * (len(names) > 1) for name in names]
    places = -np.arange(len(names), dtype=float)
    y = Axis("", places[-1] - 0.5, 0.5, dict(zip(places, map(plain, labels), strict=True)))
    marks: list[Mark] = [Line(np.zeros(2), y.ends, dashed=True)]
    reach = [np.zeros(1)]
    for what, shift, colour in (("predicted", 0.16, GREY), ("observed", -0.16, INK)):
        low, middle, high = np.array([[cells[f"{n}_{what}{end}"] for n in names] for end in ENDS])
        marks += [
            strokes((low, high), (places + shift, places + shift), colour, 1.2),
            Dots(middle, places + shift, colour, 4.5, what),
        ]
        reach += [low, high]
    return Chart(value_axis("Correlation", np.concatenate(reach)), y, marks)


def _weighed(view: View, source: str) -> Mask:
    weighed: Mask = np.isfinite(sum(view.directions[source + one] for one in COLUMNS))
    return weighed
