"""What a reader is told first: the same in the terminal, a notebook and the report."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from whichway.data.phrases import counted, few
from whichway.present import listings, overview, sentences
from whichway.present.comparison import Comparison, comparisons
from whichway.present.effects import effect_meaning, signs_of
from whichway.present.listings import Listing
from whichway.results.result import Result
from whichway.results.view import View

MOST_IN_FULL = 4
"""With more phenotypes than this, each gets only a row of the overview."""
BEST, BEST_IF_NONE = 8, 3
MOST_REMARKS = 4
BRIEF = ("p", "q", "Sites", "Effect", "Pattern", "Direction")
NUMBERS_AND_PLURALS = r"\b\d+\b|[.,]|s\b|\band\b|\s"


@dataclass(frozen=True)
class Account:
    """One phenotype. `below` goes under the table of its `best` genes or sites."""

    name: str
    headlines: list[str]
    best: Listing
    below: str
    cautions: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Summary:
    """With few phenotypes it has `accounts`; with many, an `opening` and an `overview`.

    Its `cautions` and `notes` are the whole study's, then those that phenotypes have in common.
    """

    opening: list[str]
    overview: Listing | None
    accounts: list[Account]
    comparisons: list[Comparison]
    cautions: list[str]
    notes: list[str]


def summarise(result: Result) -> Summary:
    is_many = len(result.main_phenotypes) > MOST_IN_FULL
    names = overview.by_evidence(result) if is_many else result.main_phenotypes
    views = [View(result, name) for name in names]
    cautions, notes = (_in_common(views, one) for one in (cautions_of, sentences.notes))
    return Summary(
        overview.opening(result) if is_many else [],
        overview.overview_listing(result) if is_many else None,
        [] if is_many else [account_of(view, {*cautions, *notes}) for view in views],
        comparisons(result),
        [*result.record["cautions"], *cautions.values()],
        [*result.record["notes"], *notes.values()],
    )


def account_of(view: View, said_elsewhere: Collection[str] = ()) -> Account:
    best = _best(view)
    more, below = best.significant - len(best), []
    if more > 0:
        below.append(f"And {more:,} more in {best.file}.")
    if best and not best.significant:
        below.append(f"These are the best {best.noun}s, but none is significant.")
    if best and best.noun == "gene" and view.design["contrast"]:
        below.append("A gene's effect and pattern are its lead site's.")
    cautions, notes = (
        [line for line in lines_of(view) if line not in said_elsewhere]
        for lines_of in (cautions_of, sentences.notes)
    )
    text = " ".join([*below, effect_meaning(view)]).strip() if best else ""
    return Account(view.phenotype, sentences.headlines(view), best, text, cautions, notes)


def _best(view: View) -> Listing:
    """Significant genes or, failing that, sites; with no hit at all, the best few."""
    genes, sites = view.found["genes_significant"], view.found["sites_significant"]
    if genes or (view.found["genes_tested"] and not sites):
        rows = listings.gene_rows(view, min(genes, BEST) or BEST_IF_NONE)
        best = listings.gene_listing(view, rows, ("Gene", *BRIEF))
    else:
        rows = view.of_best_sites(min(sites, BEST) or BEST_IF_NONE).described()
        best = listings.listing("site", rows, ("Site", *BRIEF), sites)
    # Beside a tiny q and with no interval, the line through a U would pass for a finding.
    is_flat = (rows["q"] <= view.alpha) & (signs_of(rows) == 0) & ~np.isnan(rows["effect"])
    effects = np.where(is_flat, "no slope", listings.cells_of(rows, "Effect")).tolist()
    columns = [replace(c, cells=effects) if c.heading == "Effect" else c for c in best.columns]
    return replace(best, columns=columns)


def cautions_of(view: View) -> list[str]:
    """A phenotype's own, and then any others of its sensitivity analyses."""
    lines = sentences.cautions(view)
    own = {_gist(line, view) for line in lines}
    for name in view.result.sensitivity_analyses[view.phenotype]:
        check = View(view.result, name)
        others = (line for line in sentences.cautions(check) if _gist(line, check) not in own)
        lines += [f"In the sensitivity analysis “{name}”: {line}" for line in others]
    return lines


def _gist(line: str, view: View) -> str:
    """The same for sentences that differ only in numbers and the phenotype's name."""
    name = rf"(?<!\w){re.escape(view.design['phenotype'])}(?!\w)"
    return re.sub(NUMBERS_AND_PLURALS, "", re.sub(name, "", line))


def _in_common(views: list[View], lines_of: Callable[[View], list[str]]) -> dict[str, str]:
    """Each sentence that several phenotypes have, and the same with their names before it.

    Of many phenotypes it is every sentence, and one stands for all that have its gist.
    """
    is_many, owners = len(views) > MOST_IN_FULL, defaultdict[str, dict[str, str]](dict)
    for view in views:
        for line in lines_of(view):
            owners[_gist(line, view) if is_many else line].setdefault(view.phenotype, line)
    lines = {}
    for key, own in sorted(owners.items(), key=lambda pair: -len(pair[1])):
        (first, line), *others = own.items()
        names = "All" if is_many and len(own) == len(views) else few([*own], MOST_IN_FULL)
        if len(set(own.values())) > 1:
            names = f"{first} (and similarly {counted(len(others), 'other')})"
        if others or is_many:
            lines[key] = f"{names}: {line}"
    return lines


def shortened(lines: list[str], noun: str) -> list[str]:
    """The first of many phenotypes' remarks."""
    if len(lines) <= MOST_REMARKS + 1:
        return lines
    rest = counted(len(lines) - MOST_REMARKS, f"more {noun}")
    return [*lines[:MOST_REMARKS], f"The report has {rest}, under Checks."]
