"""Which way a phenotype's hits run: a card for each kind of verdict, and the tables of all."""

from collections import Counter
from typing import Any

import numpy as np

from whichway.engine.verdict import UNDETERMINED
from whichway.present import wording
from whichway.present.charts import evidence, scatter
from whichway.present.listings import VERDICTS, Listing, arrow_effect, cells_of, listing
from whichway.present.report.svg import as_svg
from whichway.present.wording import probability_text
from whichway.results.findings import ARROWS
from whichway.results.view import View
from whichway_core import Mask

MOST_REASONS = 4


def verdicts_of(view: View, count: int, most_cards: int) -> dict[str, Any] | None:
    """`plots` are (question, what was weighed, picture); `reasons` are the undetermined hits'."""
    texts = cells_of(view.directions, "Direction")
    if not any(texts):
        return None
    is_silent, is_blank = (np.array(texts) == text for text in (UNDETERMINED, ""))
    reasons = (one for text in view.directions["reason"][is_silent] for one in text.split("; "))
    return {
        "cards": [_card(view, row, texts) for row in _examples(view, texts)[:most_cards]],
        "plots": [
            (*evidence.question(view, one), as_svg(evidence.verdicts(view, one), "Each hit", 200))
            for one in evidence.sources(view)
        ],
        "answered": _listing(view, ~is_silent & ~is_blank, count, VERDICTS),
        "undetermined": _listing(view, is_silent, count, (*VERDICTS[:2], *VERDICTS[3:])),
        "reasons": Counter(reasons).most_common(MOST_REASONS),
    }


def _listing(view: View, chosen: Mask, count: int, headings: tuple[str, ...]) -> Listing:
    first = np.flatnonzero(chosen)[:count]
    rows = {name: column[first] for name, column in view.directions.items()}
    rows["arrow_effect"] = np.array([arrow_effect(_cells(view, row)) for row in first], object)
    return listing("hit", rows, headings, total=int(chosen.sum()), table="directions")


def _cells(view: View, row: int) -> dict[str, Any]:
    return {name: column[row] for name, column in view.directions.items()}


def _examples(view: View, texts: list[str]) -> list[int]:
    """The best hit of each verdict, firmest first; then of any kind of evidence not yet shown."""
    verdicts = [*wording.verdict_counts(view.directions, view.phenotype)]
    rows = [texts.index(verdict) for verdict in verdicts]
    bases = [{*one.split("; ")} - {""} for one in view.directions.get("basis", ())]
    for row, basis in enumerate(bases):
        if texts[row] != UNDETERMINED and basis.difference(*(bases[at] for at in rows)):
            rows.append(row)
    return sorted(rows, key=lambda row: verdicts.index(texts[row]))


def _card(view: View, row: int, texts: list[str]) -> dict[str, Any]:
    """One hit, for the `count` that have its verdict. `pictures` have their captions."""
    cells, arrows = _cells(view, row), wording.arrow_texts(view.phenotype)
    site, basis = cells["site"], [name for name in cells.get("basis", "").split("; ") if name]
    sources = [name for name in evidence.sources(view, row) if name in basis or not basis]
    sentences, pictures = [evidence.in_words(view, name, cells) for name in sources], []
    if sources:
        chart = evidence.site_evidence(cells, sources)
        pictures.append(("", as_svg(chart, f"Evidence on {site}", 30 * len(sources))))
    if any(_reads_shape(view, name) for name in basis):
        fits = {arrow: cells[f"p_{arrow}"] for arrow in ARROWS}
        said = {arrow: f"{arrows[arrow]} (p = {probability_text(p)})" for arrow, p in fits.items()}
        good, bad = sorted(fits, key=lambda arrow: -fits[arrow])
        sentences.append(
            f"By shape, a model with independent noise fits as {said[good]}, and fails as "
            f"{said[bad]}."
        )
        if (view.points["site"] == site).any():
            for outcome, arrow in (("Fits", good), ("Fails", bad)):
                chart = scatter.site(view, site, turned=arrow == ARROWS[0])
                pictures.append((f"{outcome} as {arrows[arrow]}", as_svg(chart, said[arrow], 110)))
    return {
        "verdict": texts[row],
        "grade": _grade(*(cells.get(name, "") for name in wording.GRADES)),
        "count": texts.count(texts[row]),
        "site": site,
        "genes": (cells.get("genes") or "").split(";"),
        "sentences": sentences,
        "pictures": pictures,
        "details": {
            "Reason": cells["reason"],
            "To settle it": cells.get("to_settle", ""),
            "Effect": arrow_effect(cells),
        },
    }


def _reads_shape(view: View, name: str) -> bool:
    """Such evidence gives the fit of its model along each arrow."""
    words = view.record["plugins"].get(name)
    return bool(words and all(f"p_{arrow}" in words["columns"] for arrow in ARROWS))


def _grade(call: str, leans: str, ruled_out: str) -> str:
    if call in ARROWS or leans:
        return "called" if call in ARROWS else "not proven"
    return ruled_out and f"{'one arrow' if ruled_out in ARROWS else 'both arrows'} ruled out"
