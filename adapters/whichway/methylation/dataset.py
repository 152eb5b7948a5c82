"""`scan`: the scan of an xarray Dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from whichway.data.arrays import ArrayMatrix, as_ids
from whichway.design.designs import build_designs
from whichway.engine.execution import open_runner
from whichway.engine.plan import Plan, Settings
from whichway.engine.stages import Stages
from whichway.methylation.scan import Scan
from whichway.results.result import Result
from whichway_core import DEFAULT_SEED, Combiner, Inference, InputError, Statistic
from whichway_core.errors import examples, suggest
from whichway_core.registry import Named


def scan(
    ds: xr.Dataset,
    phenotypes: str | Sequence[str],
    covariates: str | Sequence[str] | None = None,
    genes: pd.DataFrame | Mapping[str, Any] | None = None,
    *,
    categorical: str | Sequence[str] = (),
    numeric: str | Sequence[str] = (),
    strata: str | None = None,
    statistic: Named | Statistic = "spectral",
    inference: Named | Inference | None = None,
    combiner: Named | Combiner = "cauchy",
    adjust: str = "fdr_bh",
    alpha: float = 0.05,
    directions: bool | str = True,
    direction_statistics: Sequence[Named | Statistic] | None = None,
    direction_inference: Named | Inference | None = None,
    intervals: int = 100,
    negative_controls: str | Sequence[str] = (),
    plugins: Sequence[object] = (),
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
) -> Result:
    """Test every site of `ds.methylation` (site × sample) against each phenotype.

    Phenotypes and covariates are variables on `sample`. `genes` has the columns `site` and
    `gene`, and may have `weight`, `chr` and `pos`. `directions` is True for the significant
    sites, "all" or False. The other arguments are the study file's keys of the same names.
    An active Dask client runs the scan on its cluster.
    """
    if not isinstance(directions, str):
        directions = "significant" if directions else "none"
    plan = Plan.resolve(
        Settings(
            plugins=plugins,
            statistic=statistic,
            inference=inference,
            combiner=combiner,
            adjust=adjust,
            alpha=alpha,
            seed=seed,
            direction_sites=directions,
            direction_statistics=direction_statistics,
            direction_inference=direction_inference,
            intervals=intervals,
            negative_controls=_names(negative_controls),
        )
    )
    if not isinstance(ds, xr.Dataset) or "methylation" not in ds:
        found = f" {suggest('methylation', map(str, ds))}" if isinstance(ds, xr.Dataset) else ""
        raise InputError(
            f"scan needs a Dataset with the variable methylation(site, sample).{found}"
        )
    matrix = ArrayMatrix(ds["methylation"])
    designs = build_designs(
        _sample_table(ds, matrix.samples),
        _names(phenotypes),
        _names(covariates),
        categorical=_names(categorical),
        numeric=_names(numeric),
        strata=strata,
        depth_matters=plan.sees_spread,
    )
    table = None if genes is None else _gene_table(genes)
    with open_runner(threads=threads) as runner:
        running = Scan(matrix, designs, plan, Stages(runner), ds.attrs.get("scale"))
        annotate = None if table is None else lambda _: table
        # The ids are known from the start, so genes are linked while sites are tested.
        links = runner.here(lambda: running.link(as_ids(ds["site"].values), annotate))
        return running.finish(running.test_sites(), links.result())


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


def _names(names: str | Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _sample_table(ds: xr.Dataset, ids: Sequence[str]) -> pd.DataFrame:
    index = pd.Index(ids)
    if not index.is_unique:
        raise InputError(
            f"Duplicate sample ids: {examples(index[index.duplicated()].unique())}. "
            "Drop or average the repeats."
        )
    columns = {
        str(name): variable.compute().data
        for name, variable in ds.variables.items()
        if variable.dims == ("sample",)
    }
    return pd.DataFrame(columns, index)
