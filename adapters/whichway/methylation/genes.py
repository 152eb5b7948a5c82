"""Linking sites to genes, and combining the sites' results by gene."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.engine.blocks import blaming
from whichway.results.significance import p_columns
from whichway_core import Array, Columns, Combiner, Floats, GroupedP, InputError, Ints, PluginError
from whichway_core.errors import examples


@dataclass(frozen=True, eq=False)
class Links:
    """Each site–gene pair once, as positions in `index` and in `names`, gene after gene."""

    index: pd.Index
    names: Array
    genes: Ints
    sites: Ints
    weights: Floats | None
    positions: Columns

    @classmethod
    def of(cls, table: pd.DataFrame | None, sites: pd.Index) -> Self:
        """From a table with `site` and `gene`, and perhaps `weight`, `chr` and `pos`."""
        if table is None:
            nothing = np.empty(0, np.intp)
            return cls(sites, np.empty(0, object), nothing, nothing, None, {})
        rows = pc.index_in(_text(table["site"]), _text(sites)).fill_null(-1).to_numpy()
        if len(table) and not (rows >= 0).any():
            raise InputError(
                f"No site of the gene table ({examples(table['site'].head(3))}) is in the matrix "
                f"({examples(sites[:3])}). Is it for another array?"
            )
        if (rows < 0).any():
            table, rows = table[rows >= 0], rows[rows >= 0]
        positions = {}
        if "chr" in table and "pos" in table:
            positions = {"chr": np.full(len(sites), "", object), "pos": np.full(len(sites), np.nan)}
            codes, chromosomes = pd.factorize(table["chr"])
            positions["chr"][rows] = np.array([*map(str, chromosomes), ""], object)[codes]
            positions["pos"][rows] = table["pos"].to_numpy(float, na_value=np.nan)
        genes, names = pd.factorize(
            table["gene"].convert_dtypes().astype(str).replace("", None), sort=True
        )
        linked = np.flatnonzero(genes >= 0)
        pairs = genes[linked] * len(sites) + rows[linked]
        first = linked[np.unique(pairs, return_index=True)[1]]
        weights = table["weight"].to_numpy(float)[first] if "weight" in table else None
        if weights is not None:
            check_weights(weights)
        return cls(sites, names.to_numpy(object), genes[first], rows[first], weights, positions)


def check_weights(weights: Floats) -> None:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("Weights must be numbers of 0 or more, with none missing.")


def _text(ids: "pd.Series[str] | pd.Index") -> pa.Array:
    try:
        return pa.array(ids, pa.large_string())
    except (pa.ArrowTypeError, pa.ArrowInvalid):  # Ids may be numbers.
        return pa.array(ids.astype(str), pa.large_string())


def combined_log_p(combiner: Combiner, groups: GroupedP) -> Floats:
    with blaming(f"The combiner {combiner.name!r}"):
        log_p = np.asarray(combiner.combine(groups), float)
        if log_p.shape != groups.starts.shape or (log_p > 1e-9).any():
            raise PluginError("it must return the natural log of one p-value per gene.")
    return log_p


def gene_columns(
    links: Links, sites: Array, results: Columns, combiner: Combiner, adjust: str
) -> Columns:
    """(phenotypes × genes) columns from the (phenotypes × sites) `results`."""
    shape = (len(results["log_p"]), len(links.names))
    log_p, counts = np.full(shape, np.nan), np.zeros(shape, np.int64)
    leads = np.full(shape, "", object)
    for phenotype, site_log_p in enumerate(results["log_p"]):
        linked = site_log_p[links.sites]
        counted = ~np.isnan(linked) & (True if links.weights is None else links.weights > 0)
        genes, rows, linked = links.genes[counted], links.sites[counted], linked[counted]
        if not len(rows):
            continue
        starts = np.flatnonzero(np.diff(genes, prepend=-1))
        mid = results["log_mid_p"][phenotype, rows] if "log_mid_p" in results else linked
        weights = None if links.weights is None else links.weights[counted]
        groups = GroupedP(linked, mid, starts, weights)
        log_p[phenotype, genes[starts]] = combined_log_p(combiner, groups)
        counts[phenotype, genes[starts]] = groups.sizes
        best = np.flatnonzero(
            linked == np.repeat(np.minimum.reduceat(linked, starts), groups.sizes)
        )
        # Among equal p-values the largest statistic leads; it is written last.
        best = best[np.argsort(results["estimate"][phenotype, rows[best]], kind="stable")]
        leads[phenotype, genes[best]] = sites[rows[best]]
    return {"n_sites": counts, **p_columns(log_p, adjust), "lead_site": leads}


def call_counts(links: Links, phenotypes: int, called: Ints, calls: Array) -> Columns:
    """How many of each gene's sites got each call; `calls` is (phenotypes × called sites)."""
    inside = np.flatnonzero(np.isin(links.sites, called))
    genes, columns = links.genes[inside], np.searchsorted(called, links.sites[inside])
    return {
        f"n_{call}": np.array(
            [
                np.bincount(genes[calls[phenotype, columns] == call], minlength=len(links.names))
                for phenotype in range(phenotypes)
            ]
        )
        for call in ("site_to_phenotype", "phenotype_to_site", "undetermined")
    }
