"""What the reader of each genotype format gives."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from whichway.io.genotypes.windows import Windows
from whichway.io.text.files import reading
from whichway_core import Array, Floats, Ints

Codes: TypeAlias = NDArray[np.int8]
"""(variants × people) copies of an allele, in a byte each; negative where missing."""

# Imputed dosages run from 0 to 2, and are kept in this many steps for each copy.
STEPS = 63


class Reader(Protocol):
    """Gives the codes of the variants at these `row`s of a listing."""

    def __call__(self, rows: Ints, /) -> Codes: ...


@dataclass(frozen=True, eq=False)
class Listing:
    """Some variants of one file: tables of `chr`, `pos`, `name`, `row` and `ordinal`.

    `ordinal` is the variant's place in the file, or −1 where that is not known.
    """

    pieces: Iterable[pd.DataFrame]
    read: Reader


class GenotypeFile(Protocol):
    """`people` lists each way to spell the file's ids, best first. A copy is `steps` codes."""

    path: Path
    people: list[list[str]]
    build: str | None
    steps: int

    def listing(self, windows: Windows, spread: int) -> AbstractContextManager[Listing]:
        """At least the variants in the windows, and those that `is_spread` picks."""


@dataclass(frozen=True, eq=False)
class Variants:
    """Variants of one file, by position. Sample i is person `columns[i]`, or −1 if absent."""

    names: Array
    positions: Ints
    codes: Codes
    steps: int
    columns: Ints

    def dosages(self, variants: Ints | slice, samples: Ints) -> Floats:
        """(variants × samples) copies of the allele, NaN where missing."""
        columns = self.columns[samples]
        codes = self.codes[variants][:, columns]
        known = (codes >= 0) & (columns >= 0)
        return np.where(known, codes / np.float32(self.steps), np.float32(np.nan))


def as_codes(dosages: Floats) -> Codes:
    """Dosages in `STEPS`. Anything outside 0 to 2 is missing."""
    known = (dosages >= 0) & (dosages <= 2.001)
    return np.where(known, np.rint(dosages * STEPS), -1).astype(np.int8)


def is_spread(ordinals: Ints, spread: int) -> NDArray[np.bool_]:
    """Every variant at first, then every second, fourth, …: an even sample of any length."""
    strides = 2 ** np.ceil(np.log2(np.maximum((ordinals + 1) / spread, 1))).astype(np.int64)
    chosen: NDArray[np.bool_] = (ordinals >= 0) & (ordinals % strides == 0)
    return chosen


def numbered(pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """A listing's pieces, from the `chr`, `pos` and `name` of every variant in a file."""
    start = 0
    for piece in pieces:
        rows = np.arange(start, start + len(piece))
        start += len(piece)
        yield piece.assign(row=rows, ordinal=rows)


def beside(path: Path, *suffixes: str) -> Path:
    """The file that must come with this one, under the first of these suffixes that exists."""
    options = [path.with_suffix(suffix) for suffix in suffixes]
    companion = next((option for option in options if option.exists()), options[0])
    with reading(companion), companion.open("rb"):
        return companion
