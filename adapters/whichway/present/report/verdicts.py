"""Which way a phenotype's hits run: a card for each kind of verdict, and the tables of all."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from whichway.present import listings, wording
from whichway.present.charts import evidence, scatter
from whichway.present.listings import Listing
from whichway.present.report.svg import as_svg
from whichway.present.wording import UNDETERMINED, probability_text
from whichway.results.findings import ARROWS
from whichway.results.view import View

MOST_REASONS = 4


@dataclass(frozen=True)
class VerdictCard:
    """The best hit of the `count` with this verdict. `pictures` have their captions."""

    verdict: str
    grade: str
    count: int
    site: str
    genes: list[str]
    sentences: list[str]
    pictures: list[tuple[str, Markup]]
    details: dict[str, str]


@dataclass(frozen=True)
class Verdicts:
    """`plots` are (question, what was weighed, picture); `reasons` are the undetermined hits'."""

    cards: list[VerdictCard]
    plots: list[tuple[str, str, Markup]]
    answered: Listing
    undetermined: Listing
    reasons: list[tuple[str, int]]


def verdicts_of(view: View, rows: int, most_cards: int) -> Verdicts | None:
    sites = view.directions["site"]
    texts = np.array(listings.direction_column(view, sites).cells, object)
    if not any(texts):
        return None
    silent = np.flatnonzero(texts == UNDETERMINED)
    answered = np.flatnonzero((texts != UNDETERMINED) & (texts != ""))
    reasons = Counter(one for text in view.directions["reason"][silent] for one in text.split("; "))
    plots = [
        (*evidence.question(view, one), as_svg(evidence.verdicts(view, one), "Each hit", 200))
        for one in evidence.sources(view)
    ]
    return Verdicts(
        [_card(view, row, list(texts)) for row in _examples(view, list(texts))[:most_cards]],
        plots,
        listings.direction_listing(view, answered, rows, answered=True),
        listings.direction_listing(view, silent, rows, answered=False),
        reasons.most_common(MOST_REASONS),
    )


def _examples(view: View, texts: list[str]) -> list[int]:
    """The best hit of each verdict, firmest first; then of any kind of evidence not yet shown."""
    verdicts = [*wording.verdict_counts(view.directions, view.phenotype)]
    rows = [texts.index(verdict) for verdict in verdicts]
    bases = [one.split("; ") for one in view.direction_of(view.directions["site"], "basis")]
    for row, basis in enumerate(bases):
        if texts[row] != UNDETERMINED and set(basis) - {one for at in rows for one in bases[at]}:
            rows += [row] * any(basis)
    return sorted(rows, key=lambda row: verdicts.index(texts[row]))


def _card(view: View, row: int, texts: list[str]) -> VerdictCard:
    cells = {name: column[row] for name, column in view.directions.items()}
    site, verdict = cells["site"], texts[row]
    basis = [name for name in cells.get("basis", "").split("; ") if name]
    sources = [name for name in evidence.sources_at(view, row) if name in basis or not basis]
    sentences, pictures = [evidence.in_words(view, name, row) for name in sources], []
    if sources:
        chart = evidence.site_evidence(view, row, sources)
        pictures.append(("", as_svg(chart, f"Evidence on {site}", 30 * len(sources))))
    if any(_reads_shape(view, name) for name in basis):
        arrows = wording.arrow_texts(view.phenotype)
        fits = {arrow: cells[f"p_{arrow}"] for arrow in ARROWS}
        said = {arrow: f"{arrows[arrow]} (p = {probability_text(p)})" for arrow, p in fits.items()}
        good, bad = sorted(fits, key=lambda arrow: -fits[arrow])
        sentences.append(
            f"By shape, a model with independent noise fits as {said[good]}, and fails as "
            f"{said[bad]}."
        )
        if (view.points["site"] == site).any():
            pictures += [
                (
                    f"{outcome} as {arrows[arrow]}",
                    as_svg(scatter.site(view, site, turned=arrow == ARROWS[0]), said[arrow], 110),
                )
                for outcome, arrow in (("Fits", good), ("Fails", bad))
            ]
    details = {
        "Reason": cells["reason"],
        "To settle it": cells.get("to_settle", ""),
        "Effect": listings.arrow_effect(cells),
    }
    return VerdictCard(
        verdict,
        _grade(cells["call"], cells.get("leans", ""), cells.get("ruled_out", "")),
        texts.count(verdict),
        site,
        (cells.get("genes") or "").split(";"),
        sentences,
        pictures,
        {heading: text for heading, text in details.items() if text},
    )


def _reads_shape(view: View, name: str) -> bool:
    """Such evidence gives the fit of its model along each arrow."""
    words = view.record["plugins"].get(name)
    return bool(words and all(f"p_{arrow}" in words["columns"] for arrow in ARROWS))


def _grade(call: str, leans: str, ruled_out: str) -> str:
    if call in ARROWS or leans:
        return "called" if call in ARROWS else "not proven"
    return ruled_out and f"{'one arrow' if ruled_out in ARROWS else 'both arrows'} ruled out"
