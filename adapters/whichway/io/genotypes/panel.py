"""The variants near some sites, and an even spread of others, ready to be read by position."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.io.genotypes.contract import GenotypeFile, Reader, VariantListing, Variants, is_spread
from whichway.io.genotypes.opening import Genotypes
from whichway.io.genotypes.windows import Stretches
from whichway_core import InputError, Ints

# An imputed genome has millions of variants near the hits, so each takes only a few bytes.
COMPACT = pa.schema(
    {"pos": pa.uint32(), "row": pa.uint32()} | dict.fromkeys(["name", "ref", "alt"], pa.string())
)


@dataclass(frozen=True, eq=False)
class Track:
    """Some variants of one chromosome in one file, by position."""

    chromosome: str
    positions: Ints
    rows: Ints
    names: pa.ChunkedArray
    alleles: pa.Table
    file: GenotypeFile
    read: Reader
    columns: Ints

    @property
    def people(self) -> int:
        """How many the file has, whether or not they are among the samples."""
        return len(self.file.people[0])

    def listed(self, among: Stretches | None = None) -> pd.DataFrame:
        """`chr pos name effect_allele other_allele`, and the `row` that `variants` takes.

        Dosages count the effect allele.
        """
        rows = np.arange(len(self.positions))
        rows = rows[among.hold(self.chromosome, self.positions)] if among else rows
        alleles = self.alleles.take(rows).rename_columns(["other_allele", "effect_allele"])
        table: pd.DataFrame = alleles.to_pandas().apply(lambda column: column.str.upper())
        names = self.names.take(rows).to_pandas()
        return table.assign(chr=self.chromosome, pos=self.positions[rows], name=names, row=rows)

    def variants(self, which: slice | Ints) -> Variants:
        """Read these. One without a name is named by its position."""
        chosen = self.names[which] if isinstance(which, slice) else self.names.take(which)
        positions, names = self.positions[which], chosen.to_numpy().astype(object)
        unnamed = (names == ".") | (names == "")
        names[unnamed] = [f"{self.chromosome}:{position}" for position in positions[unnamed]]
        codes = self.read(self.rows[which])
        return Variants(names, positions, codes, self.file.steps, self.columns)


@dataclass(frozen=True, eq=False)
class Panel:
    """`near` holds each chromosome's variants in the windows; `spread` samples all the files."""

    near: dict[str, Track]
    spread: list[Track]

    @classmethod
    @contextmanager
    def open(cls, genotypes: Genotypes, windows: Stretches, spread: int) -> Iterator["Panel"]:
        """List the variants in the windows, and up to `spread` more from everywhere."""
        panel, share = cls({}, []), max(spread // len(genotypes.files), 1)
        with ExitStack() as stack:
            for file, columns in zip(genotypes.files, genotypes.columns, strict=True):
                listing = stack.enter_context(file.listing(windows, share))
                near, sampled = _sort_out(listing, windows, share)
                if sampled is None:
                    raise InputError(
                        f"No variant in {file.path} has a chromosome and a position: they are "
                        "blank, 0 or NA. Write the file again with them."
                    )
                for name in sorted(near):
                    if name in panel.near:
                        raise InputError(
                            f"Both {panel.near[name].file.path} and {file.path} hold {name}. Give "
                            "one genotype file for each chromosome, or one for all."
                        )
                    panel.near[name] = _track(name, near.pop(name), file, listing.read, columns)
                for label, some in sampled.groupby("chr"):
                    track = _track(str(label), [_compact(some)], file, listing.read, columns)
                    panel.spread.append(track)
            yield panel


def _sort_out(
    listing: VariantListing, windows: Stretches, spread: int
) -> tuple[dict[str, list[pa.Table]], pd.DataFrame | None]:
    """Each chromosome's variants in the windows, and an even sample: None if none has a place."""
    near, sampled, listed = defaultdict(list), [], 0
    for piece in listing.pieces:
        listed += len(piece)
        for spelling, some in piece[piece["pos"] > 0].groupby("chr", observed=True):
            if name := windows.name_for(str(spelling)):
                if (inside := windows.hold(name, some["pos"].to_numpy())).any():
                    near[name].append(_compact(some[inside]))
                sampled.append(some[is_spread(some["ordinal"].to_numpy(), spread)].assign(chr=name))
    if not sampled:
        return near, None if listed else pd.DataFrame({"chr": []})
    # The early part of the file was sampled more densely: thin it to the same stride.
    table, stride = pd.concat(sampled), 1
    while len(table) > spread and stride <= table["ordinal"].max():
        stride *= 2
        table = table[table["ordinal"] % stride == 0]
    return near, table


def _compact(variants: pd.DataFrame) -> pa.Table:
    return pa.table({name: pa.array(variants[name]) for name in COMPACT.names}).cast(COMPACT)


def _track(
    name: str, pieces: list[pa.Table], file: GenotypeFile, read: Reader, columns: Ints
) -> Track:
    table = pa.concat_tables(pieces).sort_by("pos")
    positions, rows = table["pos"].to_numpy().astype(np.int64), table["row"].to_numpy()
    alleles = table.select(["ref", "alt"])
    return Track(name, positions, rows, table["name"], alleles, file, read, columns)
