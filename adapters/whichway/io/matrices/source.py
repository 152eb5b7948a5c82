"""What each format's reader is given, and what it hands to `open_matrix`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from whichway.data.matrix import Part, Rows, read_where
from whichway.io.matrices.options import MatrixOptions, Orientation, Scale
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


def system_folder() -> None:
    """Where `tempfile` puts files by default."""


@dataclass(frozen=True)
class Request:
    """`spool` gives the folder for large temporary files, or None for the system's.

    `id_names` holds the `name_key` of each column in which the sample table may have its ids.
    """

    path: Path
    sample_ids: frozenset[str]
    options: MatrixOptions
    spool: Callable[[], Path | None] = system_folder
    id_names: frozenset[str] = frozenset()
    threads: int = 1

    def for_parts(self) -> "Request":
        """Without what is large or cannot be pickled."""
        return Request(self.path, frozenset(), self.options)


@dataclass(frozen=True, eq=False)
class Source:
    format: str
    samples: Sequence[str]
    parts: Callable[[], Iterator[Part]]
    part_count: int
    site_count: int
    """An estimate for text."""
    preview: Rows
    """Some of the sites, for the first samples at least, read without a pass over the file."""
    sites_in: Orientation = "rows"
    sequential: bool = False
    rearranged: bool = False
    """Whether each call of `parts` rewrites all the data, so that a large one is worth storing."""
    scale: Scale | None = None
    """Where the format itself tells."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Column name → reason."""
    details: dict[str, Any] = field(default_factory=dict)
    sample_variables: pd.DataFrame | None = None
    """What a NetCDF file or Zarr store holds about each sample, indexed by sample id."""


@dataclass(frozen=True, eq=False)
class LoadedPart:
    """A part that carries its values."""

    rows: Rows

    def read(self, rows: Ints | None = None) -> Rows:
        return self.rows if rows is None else self.rows.take(rows)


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
