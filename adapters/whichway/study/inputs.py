"""Open everything that a study names, joined and filtered, without reading all of the matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from whichway.data.matrix import READ_DEPTH, Matrix
from whichway.data.selection import SelectedMatrix
from whichway.io.errors import UndecidedError
from whichway.io.opening import OpenedMatrix, open_matrix
from whichway.io.samples.joining import Joined, join
from whichway.io.samples.sample_table import SampleTable
from whichway.io.sources import Sources
from whichway.study.config import Study
from whichway.study.sites import SiteChoice, choose_sites


@dataclass(frozen=True, eq=False)
class Inputs:
    matrix: Matrix
    """The matched samples, under the table's ids, and the sites that the study keeps."""
    samples: pd.DataFrame
    """A row for each of the matrix's samples, in its order; columns are floats or categories.

    One that the study does not name, and that has more than one reading, is still text.
    """
    files: list[Path]
    record: dict[str, Any]
    """JSON under `matrix`, `samples`, `sites` and `genes`."""
    sites: SiteChoice
    whole: Matrix
    """As `matrix`, but not narrowed to the candidate genes."""
    has_depths: bool
    """Whether the matrix's rows come with the number of reads behind each value."""


@dataclass(frozen=True, eq=False)
class Frames:
    """Tables in memory, which stand in for the study's files. Its paths then only name them."""

    methylation: pd.DataFrame | None = None
    samples: pd.DataFrame | None = None


_NO_FRAMES = Frames()


def open_inputs(
    study: Sources,
    *,
    scratch: Callable[[], Path] | None = None,
    portable: bool = False,
    threads: int = 1,
    frames: Frames = _NO_FRAMES,
) -> Inputs:
    """`scratch`, `portable` and `threads` are as for `open_matrix`."""
    opened, table = open_matrix_and_table(
        study, scratch=scratch, portable=portable, threads=threads, frames=frames
    )
    joined = join(study, table, opened)
    sites = choose_sites(study, opened)
    named = (
        *opened.files,
        table and table.path,
        study.samples.cells,
        study.methylation.exclude,
        study.genes.path,
        study.genes.positions,
        study.genes.candidates,
        *(study.plugins if isinstance(study, Study) else ()),
    )
    return Inputs(
        SelectedMatrix(opened, joined.columns, sites.rules),
        _with_read_depth(joined, opened),
        list(dict.fromkeys(file for file in named if isinstance(file, Path))),
        {"matrix": opened.record, "samples": joined.record, **sites.record},
        sites,
        SelectedMatrix(opened, joined.columns, [rule for rule in sites.rules if not rule.keep]),
        opened.preview.depths is not None,
    )


def open_matrix_and_table(
    study: Sources,
    *,
    scratch: Callable[[], Path] | None = None,
    portable: bool = False,
    threads: int = 1,
    frames: Frames = _NO_FRAMES,
) -> tuple[OpenedMatrix, SampleTable | None]:
    """The table is read first where it can be, since its ids help to read the matrix."""
    table, options = SampleTable.read(study, frames.samples), study.methylation.options
    opener = partial(
        open_matrix,
        study.methylation.path,
        sample_ids=table.possible_ids if table else [],
        id_names=table.id_columns if table else [],
        scratch=scratch,
        portable=portable,
        threads=threads,
        sample_table=study.samples.path,
        frame=frames.methylation,
    )
    try:
        opened = opener(options=options)
    except UndecidedError as doubt:
        if doubt.key != "sample_column" or table is None or (table.path,) != study.methylation.path:
            raise
        # Any column of ids joins a file to itself rightly.
        opened = opener(options=options.model_copy(update={doubt.key: doubt.likeliest}))
    return opened, table or SampleTable.inside(study, opened)


def _with_read_depth(joined: Joined, opened: OpenedMatrix) -> pd.DataFrame:
    known = opened.sample_variables
    if known is None or READ_DEPTH not in known or READ_DEPTH in joined.samples:
        return joined.samples
    depths = known[READ_DEPTH].to_numpy(float)
    # Averaging replicates adds their reads up.
    return joined.samples.assign(**{READ_DEPTH: [depths[c].sum() for c in joined.columns.values()]})
