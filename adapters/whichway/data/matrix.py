"""A methylation matrix as the scan sees it: a sequence of parts that are read one at a time."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, cast

import numpy as np

from whichway_core import Array, Floats, Ints

PART_CELLS = 2_000_000
"""About how many values a part holds: enough to amortise a task, few enough for flat memory."""

INFINITE = "infinite values"

DEPTH = "depth"
"""The variable (site × sample) of a Dataset or store with the number of reads behind each value."""

GENE = "gene"
"""The coordinate (site) of a Dataset with each site's genes, as "A;B", where its files told."""

READ_DEPTH = "read_depth"
"""The sample column with each sample's typical number of reads, for a matrix without `DEPTH`."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Site ids (an object array of str) and their (sites × samples) values, NaN where missing.

    `dropped` counts what was left out or masked while reading, by reason. `depths` holds the
    number of reads behind each value (uint32), where that is known.
    """

    sites: Array
    values: Floats
    dropped: dict[str, int] = field(default_factory=dict)
    depths: Array | None = None

    @classmethod
    def join(cls, pieces: Sequence["Rows"]) -> "Rows":
        """The pieces one below the other."""
        if len(pieces) == 1:
            return pieces[0]
        dropped: Counter[str] = Counter()
        for piece in pieces:
            dropped.update(piece.dropped)
        sites = np.concatenate([piece.sites for piece in pieces])
        values = np.concatenate([piece.values for piece in pieces])
        depths = [piece.depths for piece in pieces if piece.depths is not None]
        return cls(sites, values, dict(dropped), np.concatenate(depths) if depths else None)

    def without_infinities(self) -> "Rows":
        """An infinite value, such as the M-value of a beta of 0 or 1, becomes missing."""
        if not (infinite := np.isinf(self.values)).any():
            return self
        dropped = self.dropped | {INFINITE: int(infinite.sum())}
        return replace(self, values=np.where(infinite, np.nan, self.values), dropped=dropped)

    def take(self, rows: Ints | slice) -> "Rows":
        """These rows, without `dropped`."""
        depths = None if self.depths is None else self.depths[rows]
        return Rows(self.sites[rows], self.values[rows], depths=depths)

    def read(self, rows: Ints | None = None) -> "Rows":
        """Rows that are at hand are their own `Part`."""
        return self if rows is None else self.take(rows)


class Part(Protocol):
    """Consecutive sites. It pickles small, and any thread or worker may read it."""

    def read(self, rows: Ints | None = None) -> Rows:
        """All of the part, or only these rows: increasing positions in what `read()` returns."""


def read_where(part: Part, choose: Callable[[Array], Ints]) -> Rows:
    """The rows that `choose` picks from the part's site ids, as increasing positions.

    A part that can do so without reading all its values has a method of this name.
    """
    if own := getattr(part, "read_where", None):
        return cast(Rows, own(choose))
    rows = part.read()
    return rows.take(choose(rows.sites))


def read_ids(part: Part) -> Array:
    """The part's site ids, without its values where the format allows."""
    offered: list[Array] = []

    def first(ids: Array) -> Ints:
        offered.append(ids)
        return np.arange(len(ids))[:1]

    read_where(part, first)
    return offered[-1]


def order_by_id(samples: Collection[str]) -> Ints:
    """The order in which samples are analysed, so that no result depends on a file's order."""
    return np.argsort(np.array(samples, str), kind="stable")


class Matrix(Protocol):
    @property
    def name(self) -> str:
        """What messages call it: its path, as a rule."""

    @property
    def samples(self) -> Sequence[str]:
        """The id of each column of the values."""

    @property
    def part_count(self) -> int:
        """How many parts there are; an estimate where `sequential`."""

    @property
    def sequential(self) -> bool:
        """Whether parts come from one stream (gzip), and so carry their bytes with them."""

    def parts(self) -> Iterator[Part]:
        """The same parts, in the same order, at every call."""
