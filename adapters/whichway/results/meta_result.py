"""What a meta-analysis found, and the files that hold it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

import pandas as pd
import pyarrow as pa

from whichway.data.phrases import counted
from whichway.results.term_table import TermTable
from whichway_core import InputError
from whichway_core.errors import suggest

if TYPE_CHECKING:
    import xarray as xr


class CohortShare(TypedDict):
    """What one cohort gave to one phenotype."""

    n: int
    sites_tested: int
    inflation: float | None
    statistic: str
    covariates: list[str]
    subset: list[str]


class MetaTerm(TypedDict):
    """One phenotype. `cohorts` are in the order of the column `signs`; None for one without it."""

    contrast: str
    cohorts: dict[str, CohortShare | None]
    sites_tested: int
    sites_significant: int
    sites_significant_fixed: int
    sites_significant_random: int
    significant_and_heterogeneous: int
    genes_tested: int
    genes_significant: int
    inflation: float | None
    notes: list[str]
    cautions: list[str]


class MetaRecord(TypedDict):
    """The content of meta.json. Each cohort has its `folder`, `scale`, `build` and `version`."""

    settings: dict[str, Any]
    scale: str | None
    cohorts: dict[str, dict[str, Any]]
    phenotypes: dict[str, MetaTerm]
    notes: list[str]
    methods: list[str]
    references: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class MetaResult:
    """The tables of a meta-analysis.

    Attributes
    ----------
    sites, genes
        Datasets over (site or gene) × phenotype.
    forest
        Each cohort's `n`, `effect`, `se` and `log10_p` at each phenotype's top sites, on the
        pooled scale and contrast.
    record
        What was combined, what was put right on the way, and the counts of hits.
    """

    tables: Mapping[str, TermTable]
    forest: pd.DataFrame
    record: MetaRecord

    @property
    def phenotypes(self) -> list[str]:
        return list(self.record["phenotypes"])

    def table(self, name: str) -> pd.DataFrame:
        """One table in long form, as in the folder.

        Parameters
        ----------
        name
            "sites" or "genes".

        Returns
        -------
        A row for each site or gene and each phenotype.
        """
        if name not in self.tables:
            raise InputError(f"There is no table {name!r}. {suggest(name, self.tables)}")
        pieces = (self.tables[name].table(term) for term in self.phenotypes)
        frame: pd.DataFrame = pa.concat_tables(pieces).to_pandas()
        return frame

    @cached_property
    def sites(self) -> "xr.Dataset":
        from whichway.results.datasets import site_dataset

        return site_dataset(self.tables["sites"])

    @cached_property
    def genes(self) -> "xr.Dataset":
        from whichway.results.datasets import sparse_dataset

        return sparse_dataset(self.tables["genes"], None)

    def headline(self, phenotype: str) -> str:
        """What was found for a phenotype, in a sentence."""
        found, alpha = self.record["phenotypes"][phenotype], self.record["settings"]["alpha"]
        hits = f"{found['sites_significant']:,} of {counted(found['sites_tested'], 'site')}"
        if found["genes_tested"]:
            hits += (
                f" and {found['genes_significant']:,} of {counted(found['genes_tested'], 'gene')}"
            )
        return f"{hits} are significant (q\u00a0≤\u00a0{alpha:g})."

    def __repr__(self) -> str:
        lines = [f"Meta-analysis of {counted(len(self.record['cohorts']), 'cohort')}"]
        for name, found in self.record["phenotypes"].items():
            lines.append(f"{name}: {self.headline(name)}")
            lines += [f"  Caution: {text}" for text in found["cautions"]]
            lines += [f"  {text}" for text in found["notes"]]
        return "\n".join([*lines, *self.record["notes"]])
