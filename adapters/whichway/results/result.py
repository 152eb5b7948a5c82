"""What a scan found, and the tables that any result consists of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from whichway.data.links import Links
from whichway.results.findings import Findings, findings_of
from whichway.results.record import Record
from whichway.results.term_table import TermTable
from whichway_core import Array, InputError
from whichway_core.errors import suggest

if TYPE_CHECKING:
    import xarray as xr

LACKING = {
    "sets": "Name files of sets in [sets].",
    "regions": "Regions need the sites' positions.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """What a scan's result and a meta-analysis share: named tables, and a record of the run."""

    tables: Mapping[str, TermTable]
    record: Any

    @property
    def phenotypes(self) -> list[str]:
        return list(self.record["phenotypes"])

    @cached_property
    def sensitivity_analyses(self) -> dict[str, list[str]]:
        """Each main phenotype's, if any."""
        terms = self.record["phenotypes"]
        found: dict[str, list[str]] = {n: [] for n in terms if "sensitivity_of" not in terms[n]}
        for name in terms:
            if name not in found:
                found[terms[name]["sensitivity_of"]].append(name)
        return found

    @property
    def main_phenotypes(self) -> list[str]:
        """Those that are not sensitivity analyses."""
        return list(self.sensitivity_analyses)

    def table(self, name: str) -> pd.DataFrame:
        """One table in long form, as in the result folder.

        Parameters
        ----------
        name
            "sites", "genes", "directions", or any other of the folder's tables.

        Returns
        -------
        A row for each site, gene or region and each phenotype.
        """
        if name not in self.tables:
            why = LACKING.get(name) or suggest(name, self.tables)
            raise InputError(f"There is no table {name!r}. {why}")
        frame: pd.DataFrame = self.tables[name].whole().to_pandas()
        return frame

    @cached_property
    def sites(self) -> "xr.Dataset":
        from whichway.results.datasets import site_dataset

        return site_dataset(self.tables["sites"], self._site_ids())

    @cached_property
    def genes(self) -> "xr.Dataset":
        from whichway.results.datasets import sparse_dataset

        return sparse_dataset(self.tables["genes"], None)

    def _site_ids(self) -> Array | None:
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Result(Tables):
    """The tables of a scan, each read or assembled when it is first used.

    Attributes
    ----------
    sites, genes, directions
        Datasets over (site or gene) × phenotype. The variables of a long `sites` are read on
        first use, and past two million rows they are dask arrays.
    links
        Each site with each of its genes.
    points
        The data behind the plots of the top sites, coarsened so that it shows no one person.
    record
        What was run, on what, and what was dropped: the content of run.json.
    findings
        For each phenotype: counts of hits and calls, inflation, and the negative control.
    """

    record: Record
    link_source: Links | Callable[[], Links]
    stored_findings: dict[str, Findings] | None = None
    site_ids: Array | None = None  # Where they are at hand, they need not be made again.

    @property
    def site_count(self) -> int:
        return self.tables["sites"].length(self.phenotypes[0])

    @property
    def gene_count(self) -> int:
        return self.tables["genes"].length(self.phenotypes[0])

    @cached_property
    def points(self) -> pd.DataFrame:
        return self.table("points")

    @cached_property
    def directions(self) -> "xr.Dataset":
        from whichway.results.datasets import sparse_dataset

        return sparse_dataset(self.tables["directions"], self.sites["site"].values)

    @cached_property
    def site_links(self) -> Links:
        """`links` as positions, which take far less memory."""
        return self.link_source() if callable(self.link_source) else self.link_source

    @cached_property
    def links(self) -> pd.DataFrame:
        links = self.site_links
        ids = pd.Index(self.tables["sites"].column(self.phenotypes[0], "site"), dtype=object)
        return pd.DataFrame(
            {
                "site": pd.Categorical.from_codes(links.sites, ids),
                "gene": pd.Categorical.from_codes(links.genes, pd.Index(links.names, dtype=object)),
            }
        )

    @cached_property
    def findings(self) -> dict[str, Findings]:
        return self.stored_findings or {
            term: findings_of(self.tables, self.record, term) for term in self.phenotypes
        }

    def _site_ids(self) -> Array | None:
        return self.site_ids

    def __repr__(self) -> str:
        from whichway.present.display import as_lines

        return as_lines(self)

    def _repr_html_(self) -> str:
        from whichway.present.display import as_html

        return as_html(self)
