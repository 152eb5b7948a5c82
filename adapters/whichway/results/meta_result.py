"""What a meta-analysis found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NotRequired, TypedDict

import pandas as pd

from whichway.results.record import TableRecord
from whichway.results.result import Tables

REPLICATES, ONE_COHORT, OPPOSITE, NO_SIGN = LABELS = (
    "replicates",
    "one cohort",
    "opposite signs",
    "repeats, sign unknown",
)
"""The values of the column `replication`."""


class MetaTerm(TypedDict):
    """One phenotype. `cohorts` are in the order of the column `signs`; None for one without it."""

    contrast: str
    cohorts: dict[str, dict[str, Any] | None]
    """Each one's `n`, `sites_tested` and `inflation`, and what is known of its model."""
    sites_tested: int
    sites_significant: int
    replication: dict[str, int]
    sites_contradicted: int
    """Significant by `q_any` and not by `q`, with opposite signs; or else with no second cohort."""
    sites_only_any: int
    sites_significant_fixed: int
    sites_significant_random: int
    significant_and_heterogeneous: int
    genes_tested: int
    genes_significant: int
    inflation: float | None
    notes: list[str]
    cautions: list[str]
    sensitivity_of: NotRequired[str]
    sites_held: NotRequired[int]
    """The hits that hold in all its sensitivity analyses."""


class MetaRecord(TypedDict):
    """The content of meta.json. Each cohort has its `folder`, `scale`, `build` and `version`."""

    settings: dict[str, Any]
    scale: str | None
    cohorts: dict[str, dict[str, Any]]
    phenotypes: dict[str, MetaTerm]
    tables: dict[str, TableRecord]
    notes: list[str]
    methods: list[str]
    references: list[str]
    versions: NotRequired[dict[str, str]]
    started: NotRequired[str]


@dataclass(frozen=True, eq=False, repr=False)
class MetaResult(Tables):
    """The tables of a meta-analysis.

    Attributes
    ----------
    sites, genes
        Datasets over (site or gene) × phenotype.
    forest
        Each cohort's `n`, `effect`, `se` and p-values at each phenotype's top sites, on the
        pooled scale and contrast.
    record
        What was combined, what was put right on the way, and the counts of hits.
    """

    record: MetaRecord

    @cached_property
    def forest(self) -> pd.DataFrame:
        return self.table("forest")

    def headline(self, phenotype: str) -> str:
        """What was found for a phenotype, in a sentence."""
        from whichway.present.meta import headline

        return headline(self, phenotype)

    def __repr__(self) -> str:
        from whichway.present.meta import as_lines

        return as_lines(self)
