"""What site ids look like, when two files mean the same site, and when one repeats a site."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.loci import POSITION_IN_ID
from whichway_core import Array, InputError, Mask
from whichway_core.errors import examples

Ids: TypeAlias = "Array | pd.Series[str] | pd.Index[str] | pa.Array | pa.ChunkedArray"

PROBE_PREFIX = r"(?i:(cg|rs|mu|rp)\d|ch\.|nv-)"
"""How the ids of Illumina's probes start."""

_PROBE_ID = re.compile(r"(cg\d+|ch\.\w+\.\d+[FR]?|rs\d+)(_[A-Z]{2}\d+)?", re.I)
_POSITION_ID = re.compile(r"(chr\w+[:._-]|(\d\d?|[XY]):)\d+([:._-]\S*)?", re.I)

# EPIC v2 and mouse arrays add strand, conversion, design type and replicate: cg00000029_TC21.
REPLICATE_SUFFIX = r"_[tb][co][12]\d+$"
_HASHED_AT_ONCE = 1 << 16


def looks_like_site(name: str) -> bool:
    """Whether this is an array probe's id or a position, such as `cg00000029` or `chr1:910856`."""
    return bool(_PROBE_ID.fullmatch(name) or _POSITION_ID.fullmatch(name))


def id_series(ids: "Collection[str] | Ids") -> "pd.Series[str]":
    """The ids as a Series of text, numbered from 0. Arrow's text is not copied one by one."""
    return pd.Series(pd.array(ids if hasattr(ids, "take") else list(ids), dtype="str"))  # type: ignore[arg-type]


def keys(ids: "pd.Series[str]") -> "pd.Series[str]":
    """Equal for ids that differ only in letter case, or as `chr1:5` and `1:5` do."""
    lower = ids.str.lower()
    return lower.str.removeprefix("chr") if lower.str.startswith("chr").any() else lower


def stems(site_keys: "pd.Series[str]") -> "pd.Series[str]":
    """Equal for the replicate probes of one CpG."""
    if not are_suffixed(site_keys):
        return site_keys
    return site_keys.str.replace(REPLICATE_SUFFIX, "", regex=True)


def are_suffixed(site_keys: "pd.Series[str]") -> bool:
    possible = site_keys[site_keys.str.contains("_", regex=False)]  # Far quicker than a pattern.
    return bool(possible.str.contains(REPLICATE_SUFFIX).any())


def are_alike(ids: "pd.Series[str]", others: "pd.Series[str]") -> bool:
    """Whether both have array probes, or positions, or ids of neither kind."""

    def kinds(some: "pd.Series[str]") -> set[str]:
        probes, positions = some.str.match(PROBE_PREFIX), some.str.match(POSITION_IN_ID)
        found = {"probe": probes, "position": positions, "other": ~(probes | positions)}
        return {kind for kind, matches in found.items() if matches.any()}

    return bool(kinds(ids) & kinds(others))


class DuplicateCheck:
    """Finds a repeated id among ids that arrive piece by piece, in 8 bytes a site."""

    def __init__(self) -> None:
        self._seen = bytearray()

    def add(self, ids: Ids) -> None:
        self._seen += _hashes(ids).tobytes()

    def refuse(self, name: str, read_again: Callable[[], Iterable[Ids]]) -> None:
        """Refuse an id that was added twice to the matrix `name`.

        `read_again` gives all the ids in order. It is called only if two hashes are equal.
        """
        hashes = np.frombuffer(self._seen, np.uint64)
        hashes.sort()
        suspects = hashes[1:][hashes[1:] == hashes[:-1]][:100]
        rows: dict[str, list[int]] = {}
        start = 1
        for ids in read_again() if len(suspects) else ():
            found = np.flatnonzero(np.isin(_hashes(ids), suspects))
            for row, site in zip(found.tolist(), id_series(ids).take(found), strict=True):
                rows.setdefault(site, []).append(start + row)
            start += len(ids)
        if repeated := [site for site, places in rows.items() if places[1:]]:
            first, second, *_ = rows[repeated[0]]
            raise InputError(
                f"{name} has duplicate sites: {examples(repeated)}, first as sites {first:,} and "
                f"{second:,}. Keep one row for each, or give them different ids."
            )


def refuse_duplicate_sites(ids: Ids, name: str) -> None:
    """`DuplicateCheck` for ids that are all at hand."""
    check = DuplicateCheck()
    check.add(ids)
    check.refuse(name, lambda: [ids])


def _hashes(ids: Ids) -> Array:
    """64 bits for each id, the same in every process. All are mixed at once, 8 bytes a step."""
    texts, pieces = pa.table([id_series(ids).fillna("")], ["id"])[0], [np.empty(0, np.uint64)]
    for start in range(0, len(texts), _HASHED_AT_ONCE):
        some = texts.slice(start, _HASHED_AT_ONCE).combine_chunks()
        width = pc.max(pc.binary_length(some)).as_py() // 8 + 1
        padded = pc.ascii_rpad(some, 8 * width, "\0").buffers()[2]
        hashes = np.zeros(len(some), np.uint64)
        # From the end, where the padding leaves a hash at 0, so that the width does not matter.
        for word in np.frombuffer(padded, np.uint64, len(some) * width).reshape(-1, width).T[::-1]:
            hashes = pd.util.hash_array(hashes ^ word)
        pieces.append(hashes)
    return np.concatenate(pieces)


@dataclass(frozen=True, eq=False)
class SiteSet:
    """A set of sites, as sorted 64-bit hashes so that it travels light with every part.

    An id without a suffix stands for all of its replicate probes.
    """

    hashes: Array

    @classmethod
    def of(cls, site_keys: "pd.Series[str]") -> Self:
        return cls(np.unique(_hashes(site_keys)))

    def holds(self, sites: "pd.Series[str]") -> Mask:
        site_keys = keys(sites)
        found = self._holds(site_keys)
        return found | self._holds(stems(site_keys)) if are_suffixed(site_keys) else found

    def _holds(self, site_keys: "pd.Series[str]") -> Mask:
        hashes = _hashes(site_keys)
        return np.searchsorted(self.hashes, hashes, "right") > np.searchsorted(self.hashes, hashes)
