"""What each format's reader is given, and what it hands to `open_matrix`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from whichway.data.arrays import sites_per_part
from whichway.data.matrix import Part, Rows, read_where
from whichway.io.matrices.options import MatrixOptions, Scale
from whichway.io.text.spelling import unpadded_key
from whichway_core import Array, InputError, Ints

LIMITS = {
    "samples": (200_000, 'If its columns are sites, set sites_in = "columns".'),
    "sites": (200_000_000, "Split it, by chromosome for example."),
    "columns": (3_000_000, "Save it with sites as rows."),
    "files": (20_000, "Does the pattern match more than it should?"),
}
"""Sizes past which input is refused, far above any real study's, and what to do then."""


def require_within_limits(name: object, **counts: int) -> None:
    for kind, count in counts.items():
        limit, hint = LIMITS[kind]
        if count > limit:
            raise InputError(f"{name} has about {count:,} {kind}; the limit is {limit:,}. {hint}")


@dataclass(frozen=True)
class Request:
    """`spool` gives the folder for large temporary files, or None for the system's.

    `id_names` holds the `name_key` of each column in which the sample table may have its ids.
    """

    path: Path
    sample_ids: frozenset[str]
    options: MatrixOptions
    spool: Callable[[], Path | None]
    id_names: frozenset[str]
    threads: int

    def is_sample(self, name: str) -> bool:
        """Whether the sample table has this id, in any spelling."""
        return bool(name) and unpadded_key(name) in self._sample_keys

    @cached_property
    def _sample_keys(self) -> frozenset[str]:
        return frozenset(map(unpadded_key, self.sample_ids))


@dataclass(frozen=True, eq=False)
class Source:
    format: str
    samples: Sequence[str]
    parts: Callable[[], Iterator[Part]]
    site_count: int
    """An estimate for text."""
    preview: Rows
    """Some of the sites, for the first samples at least, read without a pass over the file."""
    details: dict[str, Any]
    """For the record, such as `columns_left_out`: each one's name → the reason."""
    scale: Scale | None = None
    """Where the format itself tells."""
    sample_variables: pd.DataFrame | None = None
    """What a NetCDF file or Zarr store holds about each sample, indexed by sample id."""
    genes: pd.DataFrame | None = None
    """`site` and `gene`, where there is a file for each gene."""
    known_part_count: int = 0
    sequential: bool = False
    rearranged: bool = False
    """Whether each call of `parts` rewrites all the data, so that a large one is worth storing."""

    @property
    def part_count(self) -> int:
        return self.known_part_count or -(-self.site_count // sites_per_part(len(self.samples)))


@dataclass(frozen=True, eq=False)
class ChangedPart:
    """`change` keeps the rows, and may alter their values or refuse them."""

    part: Part
    change: Callable[[Rows], Rows]

    def read(self, rows: Ints | None = None) -> Rows:
        return self.change(self.part.read(rows))

    def read_where(self, choose: Callable[[Array], Ints]) -> Rows:
        return self.change(read_where(self.part, choose))


def changed_parts(source: Source, change: Callable[[Rows], Rows]) -> Iterator[Part]:
    return (ChangedPart(part, change) for part in source.parts())
