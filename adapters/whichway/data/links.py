"""Each site's genes and position, as numbers: millions of ids would not fit in memory."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.arrow import to_arrow
from whichway_core import Array, Floats, InputError, Ints
from whichway_core.errors import examples


@dataclass(frozen=True)
class GeneSource:
    """`annotate` gives `site gene`, and perhaps `weight`, `chr` and `pos`, for some site ids.

    It may list other sites too. If a source that `needs_genes` gives none, it is the wrong one.
    """

    name: str
    annotate: Callable[[pa.Array], pd.DataFrame]
    needs_genes: bool = False


@dataclass(frozen=True, eq=False)
class Loci:
    """Site i lies at `positions[i]`, counted from 1, on `chromosomes[codes[i]]`.

    A code or a position of −1 is unknown.
    """

    chromosomes: Array
    codes: Ints
    positions: Ints

    def columns(self, rows: Ints) -> dict[str, pa.Array]:
        positions = self.positions[rows]
        names = to_arrow(np.append(self.chromosomes, ""))
        return {
            "chr": names.take(self.codes[rows] % len(names)),
            "pos": pa.array(positions.astype(np.int64), mask=positions < 0),
        }


@dataclass(frozen=True, eq=False)
class Links:
    """Each site–gene pair once, gene after gene, as positions in the matrix and in `names`."""

    names: Array
    genes: Ints
    sites: Ints
    weights: Floats | None = None
    loci: Loci | None = None

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, object), np.empty(0, np.int32), np.empty(0, np.int32))

    def __len__(self) -> int:
        return len(self.sites)

    def sites_of(self, gene: int) -> Ints:
        start, stop = np.searchsorted(self.genes, np.array([gene, gene + 1], self.genes.dtype))
        return self.sites[start:stop]

    def genes_of(self, rows: Ints) -> pa.ListArray:
        """The names of each of these sites' genes."""
        sites, genes = self._by_site
        rows = rows.astype(sites.dtype)  # Otherwise NumPy would convert all the links.
        starts, stops = np.searchsorted(sites, rows), np.searchsorted(sites, rows, "right")
        offsets = np.append(0, np.cumsum(stops - starts)).astype(np.int32)
        return pa.ListArray.from_arrays(
            offsets, self._arrow_names.take(genes[ranges(starts, stops)])
        )

    def places(self, rows: Ints, names: Collection[str] = ("pos", "genes")) -> dict[str, pa.Array]:
        """The columns `chr`, `pos` and `genes` ("A;B") of these sites, as far as any is known."""
        columns = self.loci.columns(rows) if self.loci else {}
        if len(self) and "genes" in names:
            columns["genes"] = pc.binary_join(self.genes_of(rows), ";")
        return columns

    @cached_property
    def _arrow_names(self) -> pa.Array:
        return to_arrow(self.names)

    @cached_property
    def _by_site(self) -> tuple[Ints, Ints]:
        return _unpacked(_packed(self.sites, self.genes))


def ranges(starts: Ints, stops: Ints) -> Ints:
    """The numbers from each start up to its stop, one range after another."""
    counts = stops - starts
    return np.repeat(stops - np.cumsum(counts), counts) + np.arange(counts.sum())


def link_sites(source: GeneSource, pieces: Iterable[pa.Array], matrix: str) -> Links:
    """The links of a matrix's sites, whose ids come in order, piece by piece."""
    genes, chromosomes = dict[str, int](), dict[str, int]()
    pairs, weights, codes, positions = [], [], [], []
    start = listed = matched = 0
    first_ids: list[str] = []
    for ids in pieces:
        first_ids = first_ids or ids[:3].to_pylist()
        table = source.annotate(ids)
        rows = pc.index_in(pa.array(table["site"].astype("str")), ids).fill_null(-1).to_numpy()
        listed, matched = listed + len(rows), matched + int(np.sum(rows >= 0))
        if (rows < 0).any():
            table, rows = table[rows >= 0], rows[rows >= 0]
        gene = _codes(table["gene"], genes)
        pairs.append((gene[gene >= 0], (start + rows[gene >= 0]).astype(np.int32)))
        if "weight" in table:
            weights.append(table["weight"].to_numpy(float, na_value=np.nan)[gene >= 0])
        code, position = np.full((2, len(ids)), -1)
        if "chr" in table and "pos" in table:
            code[rows] = _codes(table["chr"], chromosomes)
            position[rows] = np.nan_to_num(table["pos"].to_numpy(float, na_value=np.nan), nan=-1)
        codes.append(_narrowed(code))
        positions.append(_narrowed(position))
        start += len(ids)
    if (listed and not matched) or (source.needs_genes and not genes):
        raise InputError(
            f"{source.name} gives no gene to any site in {matrix}, such as {examples(first_ids)}. "
            "Is it for another array, genome or region? Use another, or leave it out to test "
            "sites alone."
        )
    loci, weight = None, None
    if chromosomes:
        loci = Loci(np.array([*chromosomes], object), *map(np.concatenate, (codes, positions)))
    order = np.argsort(names := np.array([*genes], object))
    renumbered = np.argsort(order).astype(np.int32)
    keys = np.concatenate([_packed(renumbered[gene], sites) for gene, sites in pairs])
    pairs.clear()
    if weights:  # Of a repeated pair, the first counts.
        check_weights(weight := np.concatenate(weights)[np.unique(keys, return_index=True)[1]])
    return Links(names[order], *_unpacked(keys), weight, loci)


def _packed(major: Ints, minor: Ints) -> Ints:
    """Two int32 in one int64, so that pairs are sorted in place."""
    keys = major.astype(np.int64)
    keys <<= 32
    keys |= minor
    return keys


def _unpacked(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct pairs, in order."""
    keys.sort()
    distinct = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    minor = keys.astype(np.int32)[distinct]
    keys >>= 32
    return keys.astype(np.int32)[distinct], minor


def _narrowed(numbers: Ints) -> Ints:
    """In the smallest signed type that holds them."""
    return numbers.astype(np.min_scalar_type(-numbers.max(initial=1) - 1))


def _codes(column: "pd.Series[Any]", known: dict[str, int]) -> Ints:
    """Each name's number in `known`, which gains the new ones. A blank is −1."""
    codes, found = pd.factorize(column)
    names = pd.Series(found).convert_dtypes().astype(str).tolist()
    numbers = [known.setdefault(name, len(known)) if name else -1 for name in names]
    return np.array([*numbers, -1], np.int32)[codes]


def check_weights(weights: Floats) -> None:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("Weights must be numbers of 0 or more, with none missing.")
