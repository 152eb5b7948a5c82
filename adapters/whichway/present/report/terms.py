"""The words on a page that need explaining, in the words of the plugins that wrote them."""

from collections.abc import Collection
from dataclasses import dataclass

from whichway.engine.verdict import UNDETERMINED
from whichway.present.wording import RULED_OUT, plugin_title
from whichway.results.record import Record

BASICS = {
    "hit": "A site that is significant for a phenotype: its q is at most {alpha:g}.",
    "q": "The p-value, corrected for the number of sites, genes, regions or sets that were tested.",
    "lead site": "A gene's site with the smallest p-value.",
    "linear scan": "The same analysis, testing only for a straight line.",
    "λ": "How much smaller the middle p-value is than chance would give; 1 means not at all. Many "
    "true effects raise it, as do a missing covariate and sites that were chosen beforehand.",
    "hidden factor": "A pattern that moves many sites together, such as a batch or the mix of "
    "cells. It is found in the data, and allowed for like a covariate.",
}
VERDICTS = {
    "variant": "A genetic variant near the site that changes its methylation: an mQTL.",
    "instrument": "Something that moves the phenotype, and that methylation cannot change, such "
    "as a polygenic score or a randomised arm.",
    "negative control": "A phenotype that methylation cannot cause, such as age. Any verdict that "
    "it does is wrong, which shows how far to trust the others.",
    "site → phenotype": "The evidence supports the site as a cause, and none rules that out.",
    "phenotype → site": "The evidence supports the site as a consequence, and none rules that out.",
    "leans": "The evidence favours this arrow, but something else could explain it. The reason "
    "says what.",
    RULED_OUT["site_to_phenotype"]: "An effect of the site on the phenotype is ruled out. The "
    "site is a consequence, or the two share a cause.",
    RULED_OUT["phenotype_to_site"]: "An effect of the phenotype on the site is ruled out. The "
    "site is a cause, or the two share one.",
    RULED_OUT["both"]: "Both arrows are ruled out, which leaves a cause that the two share.",
    UNDETERMINED: "Nothing is ruled out; the reason says why.",
}


@dataclass(frozen=True)
class Entry:
    """`phrases` are the meanings that hold only for a whole reason or note, not within prose."""

    name: str
    description: str
    meanings: dict[str, str]
    phrases: Collection[str] = ()


POOLING = Entry(
    "",
    "",
    {
        "trend": "The site's level rises or falls with the phenotype, or differs between groups.",
        "curve": "The site's level bends with the phenotype, as in a U.",
        "spread": "The site's variability changes with the phenotype.",
        "fixed effects": "The cohorts' weighted mean, if all have the same true effect.",
        "random effects": "Their mean, if the true effects differ among cohorts.",
        "I²": "The share of the differences among the cohorts' effects that is beyond chance.",
    },
)


def basics(alpha: float, has_verdicts: bool) -> Entry:
    meanings = {word: text.format(alpha=alpha) for word, text in BASICS.items()}
    return Entry("", "", meanings | (VERDICTS if has_verdicts else {}))


def entries(record: Record, words: Collection[str], has_verdicts: bool) -> list[Entry]:
    """Each plugin that was used, with those of its `words` that no earlier one explains."""
    found, explained = [], {*BASICS, *VERDICTS}
    for name, plugin in record["plugins"].items():
        terms = {word: text for word, text in plugin["terms"].items() if word in words}
        meanings = plugin["patterns"] | {one: terms[one] for one in terms if one not in explained}
        explained |= meanings.keys()
        if plugin["description"] or meanings:
            title = plugin_title(record, name)
            found.append(Entry(title, plugin["description"], meanings, plugin["terms"]))
    found.sort(key=lambda one: bool(one.description))  # Else they would seem another's terms.
    return [basics(record["settings"]["alpha"], has_verdicts), *found]
