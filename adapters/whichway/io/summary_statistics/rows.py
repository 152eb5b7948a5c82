"""What is asked of a file of summary statistics, and the table that comes back."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.data.site_ids import keys, stems
from whichway.io.genotypes import Stretches
from whichway_core import Mask

_LABEL = pa.dictionary(pa.int32(), pa.string())
ROWS = pa.schema(
    {"site": _LABEL, "chr": _LABEL, "pos": pa.int64(), "name": pa.string()}
    | {"effect_allele": _LABEL, "other_allele": _LABEL, "clumped": pa.bool_()}
    | dict.fromkeys(["beta", "z", "n", "cases", "frequency"], pa.float32())
)
"""`site` is a `site_key`, and `frequency` the effect allele's. What is unknown is "", 0 or NaN."""


def site_keys(sites: "pd.Series[str]") -> "pd.Series[str]":
    """Equal for one CpG on every array."""
    return stems(keys(sites))


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows to keep: those that meet every condition given.

    Parameters
    ----------
    sites
        `site_keys`.
    windows
        Where the variant lies.
    least_z
        The least |z|, except in the windows `whatever_z`.
    directory
        `chr pos effect_allele other_allele` by variant name, for a file that lacks them. As in
        genotypes, the effect allele is the alternative one.
    """

    sites: tuple[str, ...] | None = None
    windows: Stretches | None = None
    least_z: float = 0
    whatever_z: Stretches | None = None
    directory: pd.DataFrame | None = None

    @cached_property
    def _site_index(self) -> "pd.Index[str]":
        return pd.Index(self.sites or (), dtype=object).unique()

    def has_sites(self, sites: "pd.Series[str]") -> Mask:
        return self._site_index.get_indexer(pd.Index(site_keys(sites))) >= 0

    def look_up(self, names: pa.Array) -> pd.DataFrame:
        """The directory's row for each name, or a blank one."""
        blank = {"chr": "", "pos": 0, "effect_allele": "", "other_allele": ""}
        assert self.directory is not None
        found = self.directory.reindex(names.to_numpy(zero_copy_only=False)).reset_index(drop=True)
        return found.fillna(blank).astype({"pos": np.int64})


def as_rows(pieces: Iterable[pa.Table]) -> pa.Table:
    """One table of `ROWS`, from pieces that have those columns in any type."""
    plain = pa.schema(one.with_type(pa.string()) if one.type == _LABEL else one for one in ROWS)
    typed = (piece.select(ROWS.names).cast(plain).cast(ROWS) for piece in pieces)
    return pa.concat_tables([ROWS.empty_table(), *typed])
