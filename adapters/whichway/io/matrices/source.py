"""What each format's reader is given, and what it hands to `open_matrix`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from whichway.data.arrays import sites_per_part
from whichway.data.matrix import Part, Rows
from whichway.data.selection import Change, SelectedPart
from whichway.io.matrices.options import MatrixOptions, Scale
from whichway.io.text.spelling import unpadded_key
from whichway_core import InputError

PREVIEW_ROWS = 300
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
    pieces: list[Part] | Callable[[], Iterator[Part]]
    """The parts if they can be read in any order, or else a function that streams them."""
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
    stream_length: int = 0
    """About how many parts a stream has, if it is read as it lies rather than rearranged."""

    @property
    def sequential(self) -> bool:
        return callable(self.pieces)

    @property
    def rearranged(self) -> bool:
        """Whether each pass rewrites all the data, so that a large matrix is worth storing."""
        return self.sequential and not self.stream_length

    @property
    def part_count(self) -> int:
        if not callable(self.pieces):
            return len(self.pieces)
        return self.stream_length or -(-self.site_count // sites_per_part(len(self.samples)))

    def parts(self) -> Iterator[Part]:
        return self.pieces() if callable(self.pieces) else iter(self.pieces)


def changed_parts(changes: dict[Source, Change]) -> list[Part] | Callable[[], Iterator[Part]]:
    """As `Source.pieces`: one source's parts after another's, each read through its change."""

    def parts() -> Iterator[Part]:
        return (SelectedPart(part, how) for one, how in changes.items() for part in one.parts())

    return parts if any(source.sequential for source in changes) else list(parts())
