"""The variants near some sites, and an even spread of others, ready to be read by position."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.io.genotypes.contract import Codes, GenotypeFile, Reader, is_spread
from whichway.io.genotypes.opening import Genotypes
from whichway.io.genotypes.windows import Stretches
from whichway_core import Floats, InputError, Ints

# An imputed genome has millions of variants near the hits, so each takes only a few bytes.
COMPACT = pa.schema(
    {"pos": pa.uint32(), "row": pa.uint32()} | dict.fromkeys(["name", "ref", "alt"], pa.string())
)


@dataclass(frozen=True, eq=False)
class Variants:
    """Some variants' genotypes. Sample i is the file's person `columns[i]`, or −1 if absent."""

    codes: Codes
    steps: int
    columns: Ints

    def dosages(self, variants: Ints | slice, samples: Ints) -> Floats:
        """(variants × samples) copies of the allele, NaN where missing."""
        columns = self.columns[samples]
        codes = self.codes[variants][:, columns]
        known = (codes >= 0) & (columns >= 0)
        return np.where(known, codes / np.float32(self.steps), np.float32(np.nan))


class Track:
    """Some variants of one chromosome in one file, by position, from tables that are `COMPACT`."""

    def __init__(
        self,
        chromosome: str,
        pieces: list[pa.Table],
        file: GenotypeFile,
        read: Reader,
        columns: Ints,
    ) -> None:
        self.chromosome, self.file, self.read, self.columns = chromosome, file, read, columns
        self.table = pa.concat_tables(pieces).sort_by("pos")
        self.positions: Ints = self.table["pos"].to_numpy().astype(np.int64)
        self.people = len(file.people[0])  # Whether or not they are among the samples.

    def name(self, row: int) -> str:
        """A variant without one is named by its position."""
        name: str = self.table["name"][row].as_py()
        return f"{self.chromosome}:{self.positions[row]}" if name in (".", "") else name

    def variants(self, which: slice | Ints) -> Variants:
        """Read these."""
        codes = self.read(self.table["row"].to_numpy()[which])
        return Variants(codes, self.file.steps, self.columns)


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
                pieces, read = stack.enter_context(file.listing(windows, share))
                near, sampled = _sort_out(pieces, windows, share, file.path)
                for name in sorted(near):
                    if name in panel.near:
                        raise InputError(
                            f"Both {panel.near[name].file.path} and {file.path} hold {name}. Give "
                            "one genotype file for each chromosome, or one for all."
                        )
                    panel.near[name] = Track(name, near.pop(name), file, read, columns)
                for label, some in sampled.groupby("chr"):
                    panel.spread.append(Track(str(label), [_compact(some)], file, read, columns))
            yield panel

    def listed(self, among: Stretches | None = None) -> pd.DataFrame:
        """`chr pos name effect_allele other_allele` of those `near`, and their `row` in a track.

        Dosages count the effect allele.
        """
        tables = []
        for name, track in self.near.items():
            rows = np.arange(len(track.positions))
            rows = rows[among.hold(name, track.positions)] if among else rows
            tables.append(track.table.take(rows).to_pandas().assign(chr=name, row=rows))
        listed: pd.DataFrame = pd.concat(
            tables or [COMPACT.empty_table().to_pandas().assign(chr="")]
        )
        alleles = {"effect_allele": listed.pop("alt"), "other_allele": listed.pop("ref")}
        listed = listed.assign(**{name: one.str.upper() for name, one in alleles.items()})
        return listed.astype({"pos": int, "row": int}).reset_index(drop=True)


def _sort_out(
    pieces: Iterable[pd.DataFrame], windows: Stretches, spread: int, path: Path
) -> tuple[dict[str, list[pa.Table]], pd.DataFrame]:
    """Each chromosome's variants in the windows, and an even sample."""
    near, sampled, listed = defaultdict(list), [], 0
    for piece in pieces:
        piece["row"] = np.arange(listed, listed := listed + len(piece))
        piece["ordinal"] = piece.get("ordinal", piece["row"])
        for spelling, some in piece[piece["pos"] > 0].groupby("chr", observed=True):
            if name := windows.name_for(str(spelling)):
                if (inside := windows.hold(name, some["pos"].to_numpy())).any():
                    near[name].append(_compact(some[inside]))
                sampled.append(some[is_spread(some["ordinal"].to_numpy(), spread)].assign(chr=name))
    if listed and not sampled:
        raise InputError(
            f"No variant in {path} has a chromosome and a position: they are blank, 0 or NA. Write "
            "the file again with them."
        )
    # The early part of the file was sampled more densely: thin it to the same stride.
    table, stride = pd.concat(sampled or [pd.DataFrame({"chr": []})]), 1
    while len(table) > spread and stride <= table["ordinal"].max():
        stride *= 2
        table = table[table["ordinal"] % stride == 0]
    return near, table


def _compact(variants: pd.DataFrame) -> pa.Table:
    return pa.table({name: pa.array(variants[name]) for name in COMPACT.names}).cast(COMPACT)
