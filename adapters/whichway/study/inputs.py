"""Open everything that a study names, joined and filtered, without reading all of the matrix."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from whichway.data.links import GeneSource
from whichway.data.matrix import READ_DEPTH
from whichway.data.selection import SelectedMatrix
from whichway.facts import reading
from whichway.io.errors import UndecidedError
from whichway.io.opening import OpenedMatrix, open_matrix
from whichway.io.samples.joining import Joined, join
from whichway.io.samples.sample_table import SampleTable
from whichway.io.sources import Sources
from whichway.methylation.scan import Cohort
from whichway.study.sites import SiteChoice, choose_sites
from whichway_core import Fact


@dataclass(frozen=True, eq=False, kw_only=True)
class Inputs(Cohort):
    """A cohort that came from files.

    Its sample columns are floats or categories. One that the study does not name, and that has
    more than one reading, is still text.
    """

    files: list[Path]
    sites: SiteChoice
    record: dict[str, Any]
    """JSON under `matrix`, `samples`, `sites` and `genes`. It lists samples' ids."""
    facts: tuple[Fact, ...]


def open_inputs(study: Sources, frames: Mapping[str, Any] | None = None, **options: Any) -> Inputs:
    """The arguments are as for `open_matrix_and_table`."""
    opened, table = open_matrix_and_table(study, frames, **options)
    joined, sites, genes = join(study, table, opened), choose_sites(study, opened), study.genes
    annotate = sites.annotation
    named = [*opened.files, table and table.path, study.samples.cells, study.methylation.exclude]
    named += [genes.path, genes.positions, genes.candidates]
    return Inputs(
        matrix=SelectedMatrix(opened, joined.columns, sites.rules),
        whole=SelectedMatrix(opened, joined.columns, [one for one in sites.rules if not one.keep]),
        samples=_with_read_depth(joined, opened),
        scale=opened.record["scale"],
        genes=GeneSource(str(genes.path), annotate, bool(genes.path)) if annotate else None,
        has_depths=opened.preview.depths is not None,
        build=sites.record["genes"].get("build"),
        estimated_sites=opened.record["estimated_sites"],
        files=list(dict.fromkeys(file for file in named if isinstance(file, Path))),
        sites=sites,
        record={"matrix": opened.record, "samples": joined.record, **sites.record},
        facts=(*_facts(opened.record, joined.record), *sites.facts),
    )


def open_matrix_and_table(
    study: Sources, frames: Mapping[str, Any] | None = None, **options: Any
) -> tuple[OpenedMatrix, SampleTable | None]:
    """The table is read first where it can be, since its ids help to read the matrix.

    `frames` may hold DataFrames that stand in for the files of "methylation" and "samples", whose
    paths then only name them. The `options` are those of `open_matrix`.
    """
    frames, keys = frames or {}, study.methylation.options
    table = SampleTable.read(study, frames.get("samples"))
    opener = partial(
        open_matrix,
        study.methylation.path,
        sample_ids=table.possible_ids if table else [],
        id_names=table.id_columns if table else [],
        sample_table=study.samples.path,
        frame=frames.get("methylation"),
        **options,
    )
    try:
        opened = opener(options=keys)
    except UndecidedError as doubt:
        if doubt.key != "sample_column" or table is None or (table.path,) != study.methylation.path:
            raise
        # The matrix is its own sample table, so any column of ids gives the right join.
        opened = opener(options=keys.model_copy(update={doubt.key: doubt.likeliest}))
    return opened, table or SampleTable.inside(study, opened)


def _facts(matrix: Mapping[str, Any], samples: Mapping[str, Any]) -> Iterator[Fact]:
    if "detection_p" in matrix:
        yield reading.Undetected(limit=matrix["detection_p"])
    if "min_depth" in matrix:
        yield reading.TooFewReads(limit=matrix["min_depth"])
    if samples["repeated"]:
        yield reading.RepeatsSettled(count=len(samples["repeated"]), policy=samples["repeats"])


def _with_read_depth(joined: Joined, opened: OpenedMatrix) -> pd.DataFrame:
    known = opened.sample_variables
    if known is None or READ_DEPTH not in known or READ_DEPTH in joined.samples:
        return joined.samples
    depths = known[READ_DEPTH].to_numpy(float)
    # Averaging replicates adds their reads up.
    return joined.samples.assign(**{READ_DEPTH: [depths[c].sum() for c in joined.columns.values()]})
