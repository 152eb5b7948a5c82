"""What is asked of a file of summary statistics, and the table that comes back."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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

_PLACE_IN_ID = r"^(?P<chr>(?i:chr)?(?:\d\d?|[XY]))[:_-](?P<pos>\d{1,10})(?:[:_-]|$)"
_ALLELES_IN_ID = r"\d[:_-](?P<ref>[ACGTacgt]+)[:_/-](?P<alt>[ACGTacgt]+)(?:_b3[78])?$"


def site_keys(sites: "pd.Series[str]") -> "pd.Series[str]":
    """Equal for one CpG on every array."""
    return stems(keys(sites))


def places_in_ids(names: pa.Array) -> pd.DataFrame:
    """`chr` and `pos` of ids such as chr7:7222222:SNP and 8_2417589_G_C."""
    found = pc.extract_regex(names, _PLACE_IN_ID)
    chromosomes, positions = (pc.struct_field(found, name) for name in ("chr", "pos"))
    positions = positions.cast(pa.int64()).fill_null(0).to_numpy()
    return pd.DataFrame({"chr": as_labels(chromosomes.fill_null("")), "pos": positions})


def alleles_in_ids(names: pa.Array) -> list[pa.Array]:
    """The reference and the other allele of ids such as 1:5:A:G."""
    found = pc.extract_regex(names, _ALLELES_IN_ID)
    return [pc.struct_field(found, name).fill_null("") for name in ("ref", "alt")]


def as_labels(texts: pa.Array) -> "pd.Series[str]":
    """As categories, so that each distinct text is worked on once."""
    labels: pd.Series[str] = texts.dictionary_encode().to_pandas()
    return labels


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

    def typed(piece: pa.Table) -> pa.Table:
        columns = [
            piece[one.name].cast(pa.string()) if one.type == _LABEL else piece[one.name]
            for one in ROWS
        ]
        return pa.table(columns, ROWS.names).cast(ROWS)

    return pa.concat_tables([ROWS.empty_table(), *map(typed, pieces)])
