"""What a reader is told first: the same in the terminal, a notebook and the report."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from whichway.data.phrases import counted, few
from whichway.present import overview, sentences
from whichway.present.comparison import Comparison, comparisons
from whichway.present.effects import effect_meaning
from whichway.present.listings import Listing, best_listing
from whichway.results.result import Result
from whichway.results.view import View

MOST_IN_FULL = 4
"""With more phenotypes than this, each gets only a row of the overview."""
BEST, BEST_IF_NONE = 8, 3
OVERVIEW_ROWS = 12
MOST_REMARKS = 4
NUMBERS_AND_PLURALS = r"\b\d+\b|[.,]|s\b|\band\b|\s"
BRIEF_OVERVIEW = ("Phenotype", "Samples", "Hits", "Hold", "Genes", "λ", "Strongest", "Direction")
HITS_MEANING = (
    "A hit is a site that is significant within its phenotype. It holds if it stays so when all "
    "phenotypes are corrected together."
)


@dataclass(frozen=True)
class Remarks:
    cautions: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Account:
    """One phenotype. `below` goes under its table, and says what that leaves out."""

    name: str
    headlines: list[str]
    best: Listing
    below: str
    effect: str
    remarks: Remarks


@dataclass(frozen=True)
class Summary:
    """With few phenotypes it has `accounts`; with many, an `opening` and an `overview`.

    `shared` has each remark that several phenotypes have in common, once.
    """

    opening: list[str]
    overview: Listing | None
    accounts: list[Account]
    comparisons: list[Comparison]
    shared: Remarks

    @property
    def brief_overview(self) -> Listing | None:
        """What fits a screen: all of a dozen phenotypes, and of more only those with hits."""
        if self.overview is None:
            return None
        count = self.overview.significant if len(self.overview) > OVERVIEW_ROWS else OVERVIEW_ROWS
        return self.overview.only(BRIEF_OVERVIEW, min(count, OVERVIEW_ROWS))

    @property
    def brief_shared(self) -> Remarks:
        if self.overview is None:
            return self.shared
        return Remarks(_cut(self.shared.cautions, "caution"), _cut(self.shared.notes, "note"))

    @property
    def footnotes(self) -> list[str]:
        if (brief := self.brief_overview) is None:
            return sorted({note for account in self.accounts for note in account.best.footnotes})
        more = brief.significant - len(brief)
        rest = [f"The report has {counted(more, 'more phenotype')} with hits."] if more > 0 else []
        return [*rest, HITS_MEANING] if brief else []


def summarise(result: Result) -> Summary:
    views = [View(result, name) for name in result.main_phenotypes]
    if len(views) > MOST_IN_FULL:
        ordered = [View(result, name) for name in overview.by_evidence(result)]
        shared = _shared(
            result, _alike(ordered, sentences.cautions), _alike(ordered, sentences.notes)
        )
        listing = overview.overview_listing(result)
        return Summary(overview.opening(result), listing, [], comparisons(result), shared)
    cautions, notes = _in_common(views, sentences.cautions), _in_common(views, sentences.notes)
    accounts = [account_of(view, {*cautions, *notes}) for view in views]
    shared = _shared(result, cautions.values(), notes.values())
    return Summary([], None, accounts, comparisons(result), shared)


def _shared(result: Result, cautions: Iterable[str], notes: Iterable[str]) -> Remarks:
    """Those on the whole study come first."""
    return Remarks([*result.record["cautions"], *cautions], [*result.record["notes"], *notes])


def account_of(view: View, said_elsewhere: Collection[str] = ()) -> Account:
    best = best_listing(view, BEST, BEST_IF_NONE)
    more = best.significant - len(best)
    below = f"And {more:,} more in {best.file}." if more > 0 else ""
    if best and not best.significant:
        below = f"These are the best {best.noun}s, but none is significant."
    if best and best.noun == "gene" and view.design["contrast"]:
        below += " A gene's effect and pattern are its lead site's."
    cautions, notes = (
        [line for line in lines(view) if line not in said_elsewhere]
        for lines in (sentences.cautions, sentences.notes)
    )
    return Account(
        view.phenotype,
        sentences.headlines(view),
        best,
        below.strip(),
        effect_meaning(view) if best else "",
        Remarks(cautions, notes),
    )


def _in_common(views: list[View], lines_of: Callable[[View], list[str]]) -> dict[str, str]:
    """Each sentence that several phenotypes have, and the same with their names before it."""
    owners = defaultdict(list)
    for view in views:
        for line in dict.fromkeys(lines_of(view)):
            owners[line].append(view.phenotype)
    return {line: f"{few(names)}: {line}" for line, names in owners.items() if len(names) > 1}


def _alike(views: list[View], lines_of: Callable[[View], list[str]]) -> list[str]:
    """Of the sentences that differ only in numbers and the phenotype's name, the first."""
    kinds: dict[str, dict[str, str]] = defaultdict(dict)
    for view in views:
        name = rf"(?<!\w){re.escape(view.design['phenotype'])}(?!\w)"
        for line in lines_of(view):
            kind = re.sub(NUMBERS_AND_PLURALS, "", re.sub(name, "", line))
            kinds[kind].setdefault(view.phenotype, line)
    lines = []
    for own in sorted(kinds.values(), key=len, reverse=True):
        (first, line), *others = own.items()
        if len(set(own.values())) > 1:
            lines.append(f"{first} (and similarly {counted(len(others), 'other')}): {line}")
        else:
            lines.append(f"{'All' if len(own) == len(views) else few([*own], 3)}: {line}")
    return lines


def _cut(lines: list[str], noun: str) -> list[str]:
    if len(lines) <= MOST_REMARKS + 1:
        return lines
    rest = counted(len(lines) - MOST_REMARKS, f"more {noun}")
    return [*lines[:MOST_REMARKS], f"The report has {rest}, under Checks."]
