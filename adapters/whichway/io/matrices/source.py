"""What each format's reader hands to `open_matrix`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whichway.data.matrix import Part, Rows
from whichway.io.matrices.options import MatrixOptions, Orientation, Scale
from whichway_core import Ints

if TYPE_CHECKING:
    import pandas as pd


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
    sample_variables: "pd.DataFrame | None" = None


@dataclass(frozen=True, eq=False)
class LoadedPart:
    """A part that carries its values."""

    rows: Rows

    def read(self, rows: Ints | None = None) -> Rows:
        return self.rows if rows is None else self.rows.take(rows)
