"""The variants near some sites, and an even spread of others, ready to be read by position."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichway.io.genotypes.contract import Reader, Variants
from whichway.io.genotypes.opening import Genotypes
from whichway.io.genotypes.windows import Windows
from whichway_core import InputError, Ints


@dataclass(frozen=True, eq=False)
class Track:
    """Some variants of one chromosome in one file, by position."""

    chromosome: str
    positions: Ints
    rows: Ints
    names: "pd.Series[str]"
    read: Reader
    steps: int
    columns: Ints
    people: int

    def variants(self, which: slice) -> Variants:
        """Read these. One without a name is named by its position."""
        positions, names = self.positions[which], self.names.iloc[which].to_numpy(object)
        unnamed = (names == ".") | (names == "")
        names[unnamed] = [f"{self.chromosome}:{position}" for position in positions[unnamed]]
        return Variants(names, positions, self.read(self.rows[which]), self.steps, self.columns)


@dataclass(frozen=True, eq=False)
class Panel:
    """`near` holds each chromosome's variants in the windows; `spread` samples all the files."""

    near: dict[str, Track]
    spread: list[Track]

    @classmethod
    @contextmanager
    def open(cls, genotypes: Genotypes, windows: Windows, spread: int) -> Iterator["Panel"]:
        """List the variants in the windows, and up to `spread` more from everywhere."""
        panel, share = cls({}, []), max(spread // len(genotypes.files), 1)
        homes: dict[str, object] = {}
        with ExitStack() as stack:
            for file, columns in zip(genotypes.files, genotypes.columns, strict=True):
                listing = stack.enter_context(file.listing(windows, share))
                source = (listing.read, file.steps, columns, len(file.people[0]))
                table = listing.table
                ours = {name: windows.name_for(name) for name in table["chr"].unique()}
                names, positions = table["chr"].map(ours), table["pos"].to_numpy()
                is_spread = _thinned(table["ordinal"].to_numpy(), share)
                for name in sorted(set(ours.values()) - {""}):
                    here = np.flatnonzero(names == name)
                    here = here[np.argsort(positions[here], kind="stable")]
                    if len(some := here[is_spread[here]]):
                        panel.spread.append(_track(name, table.iloc[some], *source))
                    if len(some := here[windows.hold(name, positions[here])]):
                        if homes.setdefault(name, file.path) != file.path:
                            raise InputError(
                                f"Both {homes[name]} and {file.path} hold {name}. Give one "
                                "genotype file for each chromosome, or one for all."
                            )
                        panel.near[name] = _track(name, table.iloc[some], *source)
                del listing, table, names, positions  # The tracks hold what is needed.
            yield panel


def _track(
    name: str, table: pd.DataFrame, read: Reader, steps: int, columns: Ints, people: int
) -> Track:
    positions, rows = table["pos"].to_numpy(copy=True), table["row"].to_numpy(copy=True)
    return Track(
        name, positions, rows, table["name"].reset_index(drop=True), read, steps, columns, people
    )


def _thinned(ordinals: Ints, most: int) -> "np.typing.NDArray[np.bool_]":
    """Every variant, or every second, fourth, …, so that at most this many are left."""
    stride = 1
    while (chosen := (ordinals >= 0) & (ordinals % stride == 0)).sum() > most:
        if stride > ordinals.max():
            break
        stride *= 2
    return np.asarray(chosen)
