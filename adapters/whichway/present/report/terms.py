"""The words on a page that need explaining, in the words of the plugins that wrote them."""

from collections.abc import Collection
from dataclasses import dataclass

from whichway.present.wording import RULED_OUT, UNDETERMINED
from whichway.results.record import Record

VERDICTS = {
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
    name: str
    description: str
    meanings: dict[str, str]


def entries(record: Record, words: Collection[str], has_verdicts: bool) -> list[Entry]:
    """Each plugin that was used, with those of its `words` that no earlier one explains."""
    found, explained = [], set[str]()
    for name, plugin in record["plugins"].items():
        offered = (plugin["columns"] | plugin["terms"]).items()
        meanings = plugin["patterns"] | {
            word: text for word, text in offered if word in words and word not in explained
        }
        explained |= meanings.keys()
        if plugin["description"] or meanings:
            found.append(Entry(name, plugin["description"], meanings))
    return [Entry("Direction", "", VERDICTS)] * has_verdicts + found
