"""How column names and sample ids are spelt, and what a column's name says about it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from whichway.data.notation import is_fraction

Item = TypeVar("Item")

GEO_ID, ARRAY_ID = r"GSM\d+", r"\d{9,}_R\d\dC\d\d"
"""A sample's accession, and an array's slide and position. IDAT names hold these among others."""
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|median)( ?\(.*\))?:?", re.I)
_SAMPLE_NAMES = re.compile(
    r"(sample|subject|participant|individual|patient|donor)s?(id|name)?|i?id|basename"
)
_INDEX_NAMES = re.compile(
    r"|column\d+|x\d?|v?1|unnamed:\d+|index|(index)?level\d|row(names?|num|number|id)?|rn|n[or]|obs"
)


def name_key(name: str) -> str:
    """Equal for names that differ in letter case, spaces, dots, dashes or underscores."""
    return re.sub(r"[\s._-]+", "", name).lstrip("#").casefold()


def present(header: Iterable[str], names: Sequence[str]) -> list[str]:
    """The header's spelling of each of these names that it has."""
    spelling = {name_key(label): label for label in header}
    return [spelling[name_key(name)] for name in names if name_key(name) in spelling]


def grouped(items: Iterable[Item], key: Callable[[Item], str]) -> defaultdict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def names_samples(column: str) -> bool:
    return bool(_SAMPLE_NAMES.fullmatch(name_key(column)))


def may_number_rows(column: str, cells: Sequence[str]) -> bool:
    """Small whole numbers in a nameless column, as R's row names are after sorting or dropping."""
    whole = names_an_index(column) and all(re.fullmatch(r"0|[1-9]\d*", cell) for cell in cells)
    return whole and min(map(int, cells), default=0) <= 100


def counts_rows(column: str, cells: Sequence[str]) -> bool:
    """Exactly 1, 2, 3… or 0, 1, 2…, in a nameless column."""
    counts = ([str(start + row) for row in range(len(cells))] for start in (0, 1))
    return names_an_index(column) and list(cells) in counts


def are_unique_labels(cells: Sequence[str]) -> bool:
    """Nearly all different, as ids are, and not measurements."""
    return len({cell for cell in cells if not is_fraction(cell)}) >= 0.9 * len(cells)


def names_an_index(column: str) -> bool:
    return bool(_INDEX_NAMES.fullmatch(name_key(column)))


def is_summary(label: str) -> bool:
    """The label of a row that sums up the others, with which spreadsheets often end."""
    return _SUMMARY.fullmatch(label) is not None


def r_name(name: str) -> str:
    """The name as R's make.names() leaves it: `7-a` becomes `X7.a`."""
    name = unicodedata.normalize("NFC", name.strip())
    starts_badly = re.match(r"[\W\d_]", name) and not re.match(r"\.(?!\d)", name)
    return ("X" if starts_badly else "") + re.sub(r"[^\w.]", ".", name)


def as_integer(name: str) -> str:
    """pandas writes 101.0 for 101 in a column that has a gap."""
    return re.sub(r"^(\d+)\.0$", r"\1", name.strip())


def loose_key(name: str) -> str:
    """Equal for ids that differ by R's renaming, letter case or a final `.0`."""
    return r_name(as_integer(name)).casefold()


def unpadded_key(name: str) -> str:
    """As `loose_key`, and also for whole numbers with and without leading zeros."""
    return re.sub(r"^x0+(?=\d+$)", "x", loose_key(name))
