"""Results as long tables, one row per site or gene and phenotype, and back again."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr

from whichway.results.result import as_dataset
from whichway_core import Array, InputError, Ints
from whichway_core.arrays import gather_columns
from whichway_core.errors import suggest

if TYPE_CHECKING:
    from whichway.results.result import Result

TABLES = ("sites", "genes", "directions")
POSITIONS = ("chr", "pos")
SITES_AT_ONCE = 2**17


def long_pieces(result: "Result", name: str) -> Iterator[pa.Table]:
    """Phenotype after phenotype: sites in the matrix's order, genes and directions best first."""
    if name not in TABLES:
        raise InputError(f"There is no table {name!r}. {suggest(name, TABLES)}")
    dataset: xr.Dataset = getattr(result, name)
    dimension = "gene" if name == "genes" else "site"
    labels = dataset[dimension].values
    gene_lists = _gene_lists(result.links) if dimension == "site" and len(result.links) else None
    if gene_lists is not None and name == "directions":
        gene_lists = gene_lists.take(
            result.sites.indexes["site"].get_indexer(dataset.indexes["site"])
        )
    step = SITES_AT_ONCE if name == "sites" else max(len(labels), 1)
    for index, phenotype in enumerate(result.phenotypes):
        for start in range(0, max(len(labels), 1), step):
            rows = slice(start, start + step)
            columns = {dimension: to_arrow(labels[rows])}
            columns["phenotype"] = pa.repeat(phenotype, len(columns[dimension]))
            columns |= {str(n): to_arrow(one.values[rows, index]) for n, one in dataset.items()}
            if "pos" in dataset.coords:
                columns["chr"] = to_arrow(dataset["chr"].values[rows])
                columns["pos"] = to_arrow(dataset["pos"].values[rows]).cast(pa.int64())
            if gene_lists is not None:
                columns["genes"] = gene_lists[rows]
            piece = pa.table(columns)
            if name == "directions":
                piece = piece.filter(pc.not_equal(piece["call"], ""))
            if name != "sites":
                piece = piece.sort_by([("log10_p", "ascending"), (dimension, "ascending")])
            yield piece


def link_frame(sites: Ints, genes: Ints, site_ids: pd.Index, gene_names: pd.Index) -> pd.DataFrame:
    """`site gene` as categories, whose codes are positions in the result's sites and genes."""
    return pd.DataFrame(
        {
            "site": pd.Categorical.from_codes(sites, site_ids.rename(None)),
            "gene": pd.Categorical.from_codes(genes, gene_names.rename(None)),
        }
    )


def wide_dataset(table: pa.Table, phenotypes: Sequence[str], order: Array | None) -> xr.Dataset:
    """The Dataset behind a long table, with its labels in this `order` or else as they come."""
    dimension = table.column_names[0]
    labels = pc.unique(table[dimension])
    if order is not None:
        labels = to_arrow(order).filter(pc.is_in(to_arrow(order), labels))
    rows = pc.index_in(table[dimension], labels).to_numpy()
    cells = pc.index_in(table["phenotype"], to_arrow(np.array(phenotypes, object))).to_numpy()
    columns = {name: from_arrow(table[name]) for name in table.column_names[2:] if name != "genes"}
    first = np.unique(rows, return_index=True)[1]
    positions = {name: columns.pop(name)[first] for name in POSITIONS if name in columns}
    if "pos" in positions:
        positions["pos"] = positions["pos"].astype(float)
    shape = (len(phenotypes), len(labels))
    flat = gather_columns([(cells * np.intp(len(labels)) + rows, columns)], shape[0] * shape[1])
    wide = {name: column.reshape(shape) for name, column in flat.items()}
    return as_dataset(dimension, from_arrow(labels), phenotypes, wide, positions)


def to_arrow(column: Array) -> pa.Array:
    """NaN becomes null, which a text table leaves empty."""
    if column.dtype != object:
        return pa.array(column, from_pandas=True)
    try:
        return pa.array(column, pa.string(), from_pandas=True)
    except pa.ArrowTypeError:  # A plugin's labels need not be strings.
        return pa.array(map(str, column), pa.string())


def from_arrow(column: pa.Array | pa.ChunkedArray) -> Array:
    array: Array = column.to_numpy(zero_copy_only=False)
    return array


def _gene_lists(links: pd.DataFrame) -> pa.Array:
    """Every site's genes, as in "A;B"."""
    sites, genes = links["site"].cat, links["gene"].cat
    counts = np.bincount(sites.codes, minlength=len(sites.categories))
    in_order = genes.codes.to_numpy()[np.argsort(sites.codes.to_numpy(), kind="stable")]
    names = to_arrow(genes.categories.to_numpy(object)).take(in_order)
    offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, names), ";")
