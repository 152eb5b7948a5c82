"""Match sample ids that R, or a typist, spelled differently in two files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

_NOT_IN_R_NAMES = re.compile(r"[^\w.]")
_NEEDS_R_PREFIX = re.compile(r"[\W\d_]")


def r_name(name: str) -> str:
    """The name as R's make.names() leaves it: `7-a` becomes `X7.a`."""
    name = unicodedata.normalize("NFC", name.strip())
    starts_badly = _NEEDS_R_PREFIX.match(name) and not re.match(r"\.(?!\d)", name)
    return ("X" if starts_badly else "") + _NOT_IN_R_NAMES.sub(".", name)


def fold(name: str) -> str:
    """Without letter case, and with each accented letter as one character."""
    return unicodedata.normalize("NFC", name).casefold()


def loose_key(name: str) -> str:
    """Equal for any two ids that `match_ids` might pair."""
    return r_name(_as_integer(name)).casefold()


def _as_integer(name: str) -> str:
    """pandas writes 101.0 for 101 in a column that has a gap."""
    return re.sub(r"^(\d+)\.0$", r"\1", name.strip())


def match_ids(matrix_ids: Sequence[str], table_ids: Sequence[str]) -> dict[str, str]:
    """Matrix id → table id, in the matrix's order.

    Equal ids pair first. The rest pair across R's renaming, letter case or a final `.0`, only
    where one id on each side has that spelling. `007` never matches `7`.
    """
    in_matrix = dict.fromkeys(name for name in matrix_ids if name.strip())
    in_table = dict.fromkeys(table_ids)
    pairs = {name: name for name in in_matrix if name in in_table}
    for key in (_as_integer, r_name, fold, loose_key):
        taken = set(pairs.values())
        left = _grouped((name for name in in_matrix if name not in pairs), key)
        right = _grouped((name for name in in_table if name not in taken) if left else (), key)
        for spelling, names in left.items():
            if len(names) == 1 and len(partners := right.get(spelling, [])) == 1:
                # R only ever writes its own spelling, so `a-1` and `a+1` are different samples.
                both = (names[0], partners[0])
                if key in (_as_integer, fold) or any(map(_could_be_from_r, both)):
                    pairs[names[0]] = partners[0]
    return {name: pairs[name] for name in in_matrix if name in pairs}


def _could_be_from_r(name: str) -> bool:
    return r_name(name) == name.strip()


def _grouped(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups
