"""`scan`: the scan of an xarray Dataset."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any

import pandas as pd
import pyarrow as pa
import xarray as xr

from whichway.data.arrays import ArrayMatrix, as_ids
from whichway.data.documents import validate
from whichway.data.fields import Section
from whichway.data.links import GeneSource
from whichway.data.loci import IDS_TO_JUDGE, are_positions, loci_in_ids
from whichway.data.matrix import DEPTH, GENE
from whichway.data.site_ids import id_series
from whichway.design.options import ModelOptions
from whichway.design.variables import SAMPLE_ID
from whichway.engine.direction_plan import DirectionOptions
from whichway.engine.execution import open_runner
from whichway.engine.passes import Passes
from whichway.engine.plan import Plan
from whichway.engine.settings import AssociationOptions, GeneTest, Settings
from whichway.methylation.pipeline import run_pipeline
from whichway.methylation.scan import Cohort, Scan
from whichway.results.result import Result
from whichway_core import Array, InputError
from whichway_core.errors import examples, suggest

SECTIONS: dict[str, type[Section]] = {
    "direction": DirectionOptions,
    "genes": GeneTest,
    "samples": ModelOptions,
    "association": AssociationOptions,
}
# Each keyword with its place in the settings. A later section wins a name that two share.
PLACE_OF_KEYWORD: dict[str, tuple[str, ...]] = {
    key: (section, key)
    for section, model in SECTIONS.items()
    for key in model.model_fields
    if key not in ("sites", "statistics")
}
PLACE_OF_KEYWORD |= {key: (key,) for key in Settings.model_fields if key not in SECTIONS}
PLACE_OF_KEYWORD |= {
    "directions": ("direction", "sites"),
    "direction_statistics": ("direction", "statistics"),
    "direction_inference": ("direction", "inference"),
}


def scan(
    ds: xr.Dataset,
    phenotypes: str | Sequence[str] | Mapping[str, str] = (),
    covariates: str | Sequence[str] | None = None,
    genes: pd.DataFrame | Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Test every site against each phenotype, then genes, regions and directions.

    Parameters
    ----------
    ds
        Has `methylation(site, sample)`, in memory or as a dask array, and the sample table's
        columns as variables on `sample`. An active Dask client runs the scan on its cluster.
    phenotypes, covariates
        Names of those variables, patterns such as "metab_*", or interactions such as "bmi:sex".
        A phenotype may also be `{"time": "years", "event": "died"}`.
    genes
        A table with the columns `site` and `gene`, and perhaps `weight`, `chr` and `pos`.
        Without the last two, ids such as "chr1:910856" give the positions. By default,
        the Dataset's coordinate `gene`, if it has one.
    **options
        The study file's keys: `groups`, `reference`, `subset`, `statistic`, `factors`,
        `analyses`, `genotypes`, `mqtl`, `gwas`, `seed` and the rest. `directions` is True for the
        significant sites, "all" or False; `direction_statistics` and `direction_inference` are
        the keys `statistics` and `inference` of `[direction]`.

    Returns
    -------
    The result, with the tables that `whichway run` would write.
    """
    plan = Plan.resolve(_settings({"phenotypes": phenotypes, "covariates": covariates, **options}))
    if not isinstance(ds, xr.Dataset) or "methylation" not in ds:
        found = f" {suggest('methylation', map(str, ds))}" if isinstance(ds, xr.Dataset) else ""
        raise InputError(
            f"scan needs a Dataset with the variable methylation(site, sample).{found}"
        )
    matrix = ArrayMatrix(ds["methylation"], depth=ds.get(DEPTH))
    samples = _sample_table(ds, matrix)
    ids = as_ids(ds["site"].values).copy()
    cohort = Cohort(
        matrix,
        matrix,
        samples,
        ds.attrs.get("scale"),
        _gene_source(_own_genes(ds, ids) if genes is None else genes, ids),
        ids,
        DEPTH in ds,
        ds.attrs.get("build"),
    )
    with open_runner(threads=plan.settings.threads) as runner:
        return run_pipeline(Scan(cohort, plan, Passes(runner)))


def _settings(keywords: dict[str, Any]) -> Settings:
    table: dict[str, Any] = {"samples": {}}
    for name, value in keywords.items():
        if name not in PLACE_OF_KEYWORD:
            raise InputError(f"scan has no option {name!r}. {suggest(name, PLACE_OF_KEYWORD)}")
        if name == "directions" and not isinstance(value, str):
            value = "significant" if value else "none"
        elif name in ("genotypes", "sets") and isinstance(value, str | PathLike | list | tuple):
            value = {"path": value}
        elif isinstance(value, Collection) and all(isinstance(one, str) for one in value):
            value = value if isinstance(value, str | Mapping) else list(dict.fromkeys(value))
        if value is not None:
            *section, key = PLACE_OF_KEYWORD[name]
            (table.setdefault(section[0], {}) if section else table)[key] = value
    return validate(Settings, table)


def _own_genes(ds: xr.Dataset, ids: Array) -> pd.DataFrame | None:
    if GENE not in ds.coords or ds[GENE].dims != ("site",):
        return None
    genes = pd.Series(ds[GENE].values, dtype="str").str.split(";")
    return pd.DataFrame({"site": ids, "gene": genes}).explode("gene")


def _gene_source(genes: pd.DataFrame | Mapping[str, Any] | None, ids: Array) -> GeneSource | None:
    ids_give_places = len(ids) and are_positions(id_series(ids[:IDS_TO_JUDGE]))
    if genes is None:
        return GeneSource("The site ids", partial(_placed, None)) if ids_give_places else None
    table = _gene_table(genes)
    name = f"The gene table (of {examples(table['site'].head(3))})"
    if "chr" in table or "pos" in table or not ids_give_places:
        return GeneSource(name, lambda _: table)
    return GeneSource(name, partial(_placed, table), needs_genes=not table.empty)


def _placed(genes: pd.DataFrame | None, ids: pa.Array) -> pd.DataFrame:
    """Every site with the position in its id, and with any genes."""
    sites = id_series(ids)
    places = loci_in_ids(sites).assign(site=sites)
    if genes is None:
        return places.assign(gene=None)
    return places.merge(genes.astype({"site": "str"}), how="left", on="site")


def _gene_table(genes: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
    try:
        table = (
            genes.to_dataframe().reset_index()
            if isinstance(genes, xr.Dataset)
            else pd.DataFrame(genes)
        )
    except ValueError:
        raise InputError("genes must be a table with the columns 'site' and 'gene'.") from None
    for name in ("site", "gene"):
        if name not in table:
            raise InputError(f"The gene table has no column {name!r}. {suggest(name, table)}")
    return table


def _sample_table(ds: xr.Dataset, matrix: ArrayMatrix) -> pd.DataFrame:
    index = pd.Index(matrix.samples, name=SAMPLE_ID)
    if not index.is_unique:
        raise InputError(
            f"Duplicate sample ids: {examples(index[index.duplicated()].unique())}. "
            "Drop or average the repeats."
        )
    columns = {
        str(name): variable.compute().data[matrix.order]
        for name, variable in ds.variables.items()
        if variable.dims == ("sample",)
    }
    return pd.DataFrame(columns, index)
