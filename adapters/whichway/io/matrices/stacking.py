"""Several matrices of the same samples, such as one for each gene, read as one."""

from collections import ChainMap
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from whichway.data.matrix import Rows
from whichway.io.matrices.gene_files import by_gene
from whichway.io.matrices.source import Source, changed_parts
from whichway.io.text.spelling import counts_rows
from whichway_core import Array, InputError, Ints
from whichway_core.errors import examples


def stack(sources: dict[Path, Source], one_scale: bool) -> Source:
    """The sites of one file after another's. A sample that a file lacks is missing there."""
    sources, genes = by_gene(sources)
    (first_file, first), *_ = sources.items()
    place_of: dict[tuple[str, int], int] = {}
    places = {}
    for file, source in sources.items():
        ids, both = pd.Series(source.samples), (first, source)
        numbered = any(counts_rows(s.details.get("sample_column", "id"), s.samples) for s in both)
        if ids.isin(first.samples).mean() < 0.5 or (numbered and list(ids) != list(first.samples)):
            raise InputError(
                f"{file} has other samples ({examples(source.samples)}) than {first_file} "
                f"({examples(first.samples)}). Several matrices must have the same sample ids."
            )
        if len({(s.preview.depths is None, one_scale or _are_beta(s.preview)) for s in both}) > 1:
            raise InputError(
                f"{file} and {first_file} seem to hold different kinds of value. Save them alike "
                "or, if they are, set `scale`."
            )
        keys = zip(ids, ids.groupby(ids).cumcount(), strict=True)  # An id may be repeated.
        places[source] = np.array([place_of.setdefault(key, len(place_of)) for key in keys])
    placed = {source: partial(_placed, at, len(place_of)) for source, at in places.items()}
    left_out = dict(ChainMap(*(one.details.get("columns_left_out", {}) for one in placed)))
    return replace(
        first,
        format=f"{len(sources):,} files of {first.format}",
        samples=[name for name, _ in place_of],
        parts=lambda: (part for one, place in placed.items() for part in changed_parts(one, place)),
        known_part_count=sum(source.part_count for source in placed),
        site_count=sum(source.site_count for source in placed),
        preview=Rows.join([place(source.preview) for source, place in placed.items()]),
        sequential=any(source.sequential for source in placed),
        details=first.details | {"columns_left_out": left_out},
        sample_variables=None,
        genes=genes,
    )


def _are_beta(rows: Rows) -> bool:
    """Whole numbers may be codes for missing values, and do not tell."""
    return not (np.abs(rows.values[rows.values != rows.values.round()] - 0.5) > 1).any()


def _placed(places: Ints, width: int, rows: Rows) -> Rows:
    def spread(values: Array, gap: float) -> Array:
        wide = np.full((len(values), width), gap, values.dtype)
        wide[:, places[: values.shape[1]]] = values  # A preview may have only the first samples.
        return wide

    depths = None if rows.depths is None else spread(rows.depths, 0)
    return replace(rows, values=spread(rows.values, np.nan), depths=depths)
