"""Match the sample ids of two files, which R, a spreadsheet or a typist may have respelt."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from whichway.io.text.spelling import (
    ARRAY_ID,
    GEO_ID,
    as_integer,
    grouped,
    loose_key,
    r_name,
    unpadded_key,
)
from whichway_core import InputError, Ints
from whichway_core.errors import examples

Ids = tuple[str, Sequence[str]]
"""What messages call a file, and its sample ids."""


def locate_samples(samples: Sequence[str], in_file: Sequence[str], name: str) -> Ints:
    """Each of the study's samples' position among the ids of the file `name`, or -1 if it has none.

    A sample that is repeated is found each time. At least half of the shorter list must match.
    """
    pairs = match_ids(samples, in_file)
    if fault := too_few_matched(pairs, ("the study", samples), (name, in_file), 0.5):
        raise InputError(f"{fault} Make the ids agree.")
    counts, position = Counter(in_file), {theirs: at for at, theirs in enumerate(in_file)}
    if repeated := [theirs for theirs in pairs.values() if counts[theirs] > 1]:
        raise InputError(f"{name} has the sample {examples(repeated)} more than once. Keep one.")
    return np.array([position[pairs[one]] if one in pairs else -1 for one in samples], np.intp)


def match_ids(our_ids: Sequence[str], their_ids: Sequence[str]) -> dict[str, str]:
    """Our id → their id, in our order.

    Equal ids pair first. The rest pair across another spelling, only where one id on each side
    has it. `007` matches `7` only if one file has no leading zero at all, as after a spreadsheet.
    """
    ours, theirs = dict.fromkeys(filter(str.strip, our_ids)), dict.fromkeys(their_ids)
    pairs = {name: name for name in ours if name in theirs}
    keys: list[Callable[[str], str]] = [as_integer, r_name, _fold, loose_key]
    if sum(any(re.fullmatch(r"X?0\d+", name) for name in ids) for ids in (ours, theirs)) == 1:
        keys.append(unpadded_key)
    for key in (*keys, _part(GEO_ID), _part(ARRAY_ID)):
        taken = set(pairs.values())
        left = grouped((name for name in ours if name not in pairs), key)
        right = grouped((name for name in theirs if name not in taken) if left else (), key)
        for spelling, names in left.items():
            if len(names) == 1 and len(partners := right.get(spelling, [])) == 1:
                # One id must have the spelling itself: `a-1` and `a+1` are different samples.
                both = (_fold(names[0]), _fold(partners[0]))
                if (key is unpadded_key and spelling[1:].isdigit()) or _fold(spelling) in both:
                    pairs[names[0]] = partners[0]
    return {name: pairs[name] for name in ours if name in pairs}


def too_few_matched(pairs: dict[str, str], ours: Ids, theirs: Ids, least: float) -> str:
    """What to say if under the share `least` of the shorter list match; otherwise ""."""
    our_ids, their_ids = (list(filter(None, dict.fromkeys(ids))) for _, ids in (ours, theirs))
    if pairs and len(pairs) >= least * min(len(our_ids), len(their_ids)):
        return ""
    matched = set(pairs.values())
    return (
        f"Only {len(pairs):,} of the {len(our_ids):,} samples in {ours[0]} match the "
        f"{len(their_ids):,} ids in {theirs[0]}. The first has "
        f"{examples(name for name in our_ids if name not in pairs)}; the second has "
        f"{examples(name for name in their_ids if name not in matched)}."
    )


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _part(pattern: str) -> Callable[[str], str]:
    return lambda name: found[0] if (found := re.search(pattern, name)) else name
