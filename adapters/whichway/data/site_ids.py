"""Telling when two files mean the same site."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from whichway.data.loci import POSITION_IN_ID
from whichway_core import Array, Mask

PROBE = r"(?i:cg\d|ch\.|rs\d|nv-)"

# EPIC v2 and mouse arrays add strand, conversion, design type and replicate: cg00000029_TC21.
REPLICATE_SUFFIX = r"_[tb][co][12]\d+$"


def as_text(ids: Collection[str]) -> "pd.Series[str]":
    return pd.Series(np.asarray(ids, object), dtype="str")


def keys(ids: "pd.Series[str]") -> "pd.Series[str]":
    """Equal for ids that differ only in letter case, or as `chr1:5` and `1:5` do."""
    return ids.str.lower().str.removeprefix("chr")


def stems(site_keys: "pd.Series[str]") -> "pd.Series[str]":
    """Equal for the replicate probes of one CpG."""
    return site_keys.str.replace(REPLICATE_SUFFIX, "", regex=True)


def are_suffixed(site_keys: "pd.Series[str]") -> bool:
    return bool(site_keys.str.contains(REPLICATE_SUFFIX).any())


def are_alike(ids: "pd.Series[str]", others: "pd.Series[str]") -> bool:
    """Whether both have array probes, or positions, or ids of neither kind."""

    def kinds(some: "pd.Series[str]") -> set[str]:
        probes, positions = some.str.match(PROBE), some.str.match(POSITION_IN_ID)
        found = {"probe": probes, "position": positions, "other": ~(probes | positions)}
        return {kind for kind, matches in found.items() if matches.any()}

    return bool(kinds(ids) & kinds(others))


@dataclass(frozen=True, eq=False)
class SiteSet:
    """A set of sites, as sorted 64-bit hashes so that it travels light with every part.

    An id without a suffix stands for all of its replicate probes.
    """

    hashes: Array

    @classmethod
    def of(cls, site_keys: "pd.Series[str]") -> Self:
        return cls(np.unique(_hashed(site_keys)))

    def holds(self, sites: "pd.Series[str]") -> Mask:
        site_keys = keys(sites)
        found = self._holds(site_keys)
        return found | self._holds(stems(site_keys)) if are_suffixed(site_keys) else found

    def _holds(self, site_keys: "pd.Series[str]") -> Mask:
        hashes = _hashed(site_keys)
        return np.searchsorted(self.hashes, hashes, "right") > np.searchsorted(self.hashes, hashes)


def _hashed(site_keys: "pd.Series[str]") -> Array:
    return pd.util.hash_array(site_keys.to_numpy(object), categorize=False)
