"""A file's sets, as sums over units (genes or sites), and those units as sums over sites."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from whichway.data.site_ids import id_series, keys, stems
from whichway.io.sets import SetFile
from whichway.methylation.scan import Tested
from whichway_core import Array, InputError, Ints
from whichway_core.errors import examples

# Sets of sites compete with each other's sites, and with about this many others.
BACKGROUND_SITES = 20_000
# Each unit holds a number for every random phenotype: this many take 2 GB.
MOST_UNITS = 1_000_000


@dataclass(frozen=True, eq=False)
class Collection:
    """`members` is (sets × units), and counts the reports. `weights` is (units × sites)."""

    file: SetFile
    sets: Array
    units: Array
    members: sparse.csr_array
    weights: sparse.csr_array
    of_genes: bool
    found: int
    listed: int

    @property
    def sizes(self) -> Ints:
        return np.diff(self.members.indptr)


def collection_of(file: SetFile, tested: Tested) -> Collection:
    """Its members are taken as genes or as sites, whichever more of them are."""
    set_codes, sets = pd.factorize(file.members["set"])
    codes, spellings = pd.factorize(file.members["member"])
    same, names = pd.factorize(_key(id_series(spellings)))
    links, index = tested.links, pd.Index(names)
    gene_names = index.get_indexer(pd.Index(_key(id_series(links.names))))
    rows, units, site_names = _sites(tested, index)
    found = [len(np.unique(one[one >= 0])) for one in (gene_names, site_names)]
    if not any(found):
        genes = f"its genes {examples(links.names)}" if len(links) else "it has no gene file"
        raise InputError(
            f"{file.path} names none of this study's sites or genes: it lists "
            f"{examples(spellings)}, while the study's sites are {examples(units)} and {genes}. "
            "Give sets with the same kind of names."
        )
    if of_genes := found[0] >= found[1]:
        # A site that several genes share is split among them.
        shares = 1 / np.bincount(links.sites)[links.sites]
        pairs, units, places = (links.genes, links.sites), links.names, gene_names
    elif len(rows) <= MOST_UNITS:
        shares, pairs, places = np.ones(len(rows)), (np.arange(len(rows)), rows), site_names
    else:
        raise InputError(f"{file.path} names over {MOST_UNITS:,} of the study's sites, the limit.")
    weights = _sparse(shares, *pairs, (len(units), int(tested.edges[-1])))
    known = np.flatnonzero(places >= 0)
    members = _sparse(1, set_codes, same[codes], (len(sets), len(names)))
    members = members @ _sparse(1, places[known], known, (len(names), len(units)))
    return Collection(
        file, np.asarray(sets), units, members, weights, of_genes, max(found), len(names)
    )


def known_of(sites: Array, collections: list[Collection]) -> Array:
    """For each site, the sets of sites that hold it, the most often reported first."""
    reports = {site: Counter[str]() for site in sites}
    for one in (one for one in collections if not one.of_genes):
        units = np.flatnonzero(pd.Index(one.units).isin(reports))
        found = one.members[:, units].tocoo()
        for row, column, count in zip(found.row, found.col, found.data.tolist(), strict=True):
            reports[one.units[units[column]]][one.sets[row]] += count
    return np.array(["; ".join(dict(some.most_common())) for some in reports.values()], object)


def _key(names: "pd.Series[str]") -> "pd.Series[str]":
    return stems(keys(names))


def _sites(tested: Tested, names: pd.Index) -> tuple[Ints, Array, Ints]:
    """The rows and ids of the named sites and of a background, and their places in `names`."""
    term = tested.designs[0].phenotype
    every = max(tested.sites.length(term) // BACKGROUND_SITES, 1)
    found, start = [], 0
    for piece in tested.sites.tables(term, ["site"]):
        ids = id_series(piece["site"])
        places, text = names.get_indexer(pd.Index(_key(ids))), ids.to_numpy(object)
        # By id, so that the matrix's order makes no difference.
        is_drawn = pd.util.hash_array(text, categorize=False) % every == 0
        kept = np.flatnonzero((places >= 0) | is_drawn)
        found.append((start + kept, text[kept], places[kept]))
        start += len(ids)
    rows, units, places = map(np.concatenate, zip(*found, strict=True))
    return rows, units, places


def _sparse(
    values: Array | int, rows: Ints, columns: Ints, shape: tuple[int, int]
) -> sparse.csr_array:
    return sparse.csr_array((np.full(len(rows), values, np.float32), (rows, columns)), shape)
