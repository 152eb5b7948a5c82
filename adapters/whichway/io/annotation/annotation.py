"""The genes and positions of any sites, from whichever files a study has."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from whichway.data.links import ranges
from whichway.data.loci import loci_in_ids
from whichway.data.site_ids import SiteSet, id_series
from whichway.io.annotation.table import SiteTable
from whichway_core import InputError, Ints, Mask

END_OF_ANY_CHROMOSOME = 10**12
_CHROMOSOME_SPAN = 2 * END_OF_ANY_CHROMOSOME


def overlaps(loci: pd.DataFrame, intervals: pd.DataFrame) -> tuple[Ints, Ints]:
    """The row in `loci` (`chr pos`) and the row in `intervals` of every pair that overlaps.

    Chromosomes are laid end to end, so that one search serves all. Intervals include their ends.
    """
    codes, names = pd.factorize(loci["chr"])
    placed = np.flatnonzero((codes >= 0) & loci["pos"].notna().to_numpy())
    places = codes[placed] * _CHROMOSOME_SPAN + loci["pos"].iloc[placed].to_numpy(np.int64)
    order = np.argsort(places)
    origins = names.get_indexer(pd.Index(intervals["chr"])) * _CHROMOSOME_SPAN
    first = np.searchsorted(places[order], origins + intervals["start"].to_numpy())
    last = np.searchsorted(places[order], origins + intervals["end"].to_numpy(), "right")
    return placed[order[ranges(first, last)]], np.repeat(np.arange(len(first)), last - first)


@dataclass(frozen=True, eq=False)
class SitesWithin:
    """The sites whose ids are positions inside these `chr start end` intervals."""

    intervals: pd.DataFrame

    def holds(self, sites: "pd.Series[str]") -> Mask:
        inside = np.zeros(len(sites), bool)
        inside[overlaps(loci_in_ids(sites), self.intervals)[0]] = True
        return inside


@dataclass(frozen=True, eq=False)
class Annotation:
    """Genes come from `genes` or from `windows`; positions from `places`, or else the ids."""

    genes: SiteTable | None = None
    windows: pd.DataFrame | None = None
    places: SiteTable | None = None

    def __call__(self, sites: Collection[str]) -> pd.DataFrame:
        """`site gene` and, where known, `chr pos weight`: a row for each site and gene.

        A site with only a position has one row, without a gene. Rows follow the order of `sites`.
        """
        ids = id_series(sites)
        listed = self.genes.rows_of(ids) if self.genes else None
        loci = self.locate(ids, listed if self.places is self.genes else None)
        table = pd.DataFrame({"site": ids}).join(self._links(listed, loci).set_index("row"))
        if loci["chr"].count():
            table = table.assign(**{n: loci[n].array.take(table.index) for n in ("chr", "pos")})
        table = table.dropna(how="all", subset=table.columns.intersection(["gene", "chr"]))
        return table.filter(["site", "gene", "chr", "pos", "weight"]).reset_index(drop=True)

    def locate(self, ids: "pd.Series[str]", rows: Ints | None = None) -> pd.DataFrame:
        """Each site's `chr` and `pos`, missing where unknown; `rows` are theirs in `places`."""
        if self.places is None:
            return loci_in_ids(ids)
        rows = self.places.rows_of(ids) if rows is None else rows
        return self.places.sites.drop(columns=["site", "key"]).reindex(rows).reset_index(drop=True)

    def _links(self, listed: Ints | None, loci: pd.DataFrame) -> pd.DataFrame:
        """`row gene` and perhaps `weight`, for sites at `loci` and at these rows of `genes`."""
        if self.windows is not None:
            rows, holders = overlaps(loci, self.windows)
            links = pd.DataFrame({"row": rows, "gene": self.windows["gene"].array.take(holders)})
            return links.assign(weight=loci["weight"].array[rows]) if "weight" in loci else links
        if self.genes is None or self.genes.links is None:
            return pd.DataFrame({"row": np.empty(0, np.intp), "gene": id_series([])})
        sites = pd.DataFrame({"listed": listed}).reset_index(names="row")
        return sites.merge(self.genes.links.rename(columns={"row": "listed"}), on="listed")

    @property
    def gene_names(self) -> list[str]:
        source = self.genes.links if self.genes else self.windows
        return [] if source is None else source["gene"].unique().tolist()

    def only(self, genes: Collection[str]) -> Self:
        """Without other genes, which would be tested on just the sites that they share."""
        if self.windows is not None:
            return replace(self, windows=self.windows[self.windows["gene"].isin(genes)])
        assert self.genes is not None and self.genes.links is not None
        links = self.genes.links[self.genes.links["gene"].isin(genes)]
        return replace(self, genes=replace(self.genes, links=links))

    def sites_in_genes(self) -> SiteSet | SitesWithin:
        if self.genes is not None and self.genes.links is not None:
            return SiteSet.of(self.genes.sites["key"].take(self.genes.links["row"].to_numpy()))
        assert self.windows is not None
        if self.places is None:
            return SitesWithin(self.windows)
        rows, _ = overlaps(self.places.sites, self.windows)
        return SiteSet.of(self.places.sites["key"].take(rows))

    def sites_on(self, chromosomes: list[str]) -> SiteSet | SitesWithin:
        if self.places is None:
            whole = {"chr": chromosomes, "start": 0, "end": END_OF_ANY_CHROMOSOME}
            return SitesWithin(pd.DataFrame(whole))
        sites = self.places.sites
        named = set(sites["chr"].dropna().unique())
        if "chr23" in named and not named & {"chrX", "chr25"}:
            raise InputError(
                f"{self.places.path} has a chromosome 23 but no X, so which sites to drop is "
                "unclear. Write the sex chromosomes as X and Y."
            )
        return SiteSet.of(sites["key"][sites["chr"].isin(chromosomes)])
