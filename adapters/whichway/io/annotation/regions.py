"""The parts of a gene that `regions` can choose."""

import re
from collections.abc import Iterable, Sequence

from whichway_core import InputError
from whichway_core.errors import suggest

# Illumina's labels; EPIC v2 numbers the exons where earlier arrays said 1stExon and Body.
GROUPS = {
    "promoter": r"tss200|tss1500|5utr|1stexon|exon1",
    "upstream": r"tss200|tss1500",
    "1stexon": r"exon1",
    "body": r"exonbnd|exon(?!1$)\d+",
}


def choose(wanted: Sequence[str], labels: Iterable[str], where: str) -> list[str]:
    """The labels that the wanted regions mean, by name or as a group."""
    known = [label for label in labels if label]
    chosen = []
    for region in wanted:
        name = _folded(region)
        pattern = f"{name}|{GROUPS.get(name, name)}"
        meant = [label for label in known if re.fullmatch(pattern, _folded(label))]
        if not meant:
            hint = suggest(region, sorted({*known, "promoter"} - {name}))
            raise InputError(f"{where} has no region {region!r}. {hint}")
        chosen += meant
    return list(dict.fromkeys(chosen))


def _folded(label: str) -> str:
    return re.sub(r"[^a-z0-9]", "", label.lower()).replace("promoters", "promoter")
