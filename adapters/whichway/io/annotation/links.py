"""From a table's gene cells to one row for each site and gene."""

from pathlib import Path

import numpy as np
import pandas as pd

from whichway.data.notation import is_missing, is_number, to_number
from whichway.design.column_types import typed_column
from whichway.io.annotation.columns import DISTANCE_TO_START
from whichway.io.annotation.names import clean_names, split_lists
from whichway.io.annotation.options import DEFAULT_FLANK, GeneOptions
from whichway.io.annotation.regions import choose
from whichway.io.text.spelling import name_key
from whichway_core import InputError


def gene_links(
    cells: pd.DataFrame,
    lines: pd.DataFrame,
    roles: dict[str, str],
    options: GeneOptions,
    path: Path,
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """`row gene` and perhaps `weight`; then the regions kept, and notes.

    `lines` gives the `row`, `chr` and perhaps `weight` of each line of `cells`.
    """
    items = split_lists(cells[roles["gene"]])
    has_blanks = bool((cells[roles["gene"]] == "").any())
    names, notes = clean_names(
        items, lines["chr"], str(path), drop_dates=options.drop_dates, has_blanks=has_blanks
    )
    regions: list[str] = []
    if options.regions:
        names, labels = _with_regions(names, cells[roles["region"]], path)
        regions = choose(options.regions, labels.unique(), f"{path}, column {roles['region']!r},")
        names = names[labels.isin(regions).to_numpy()]
    names = names.dropna()
    if names.empty:
        raise InputError(
            f"{path}: column {roles['gene']!r} names no gene. Name another with gene_column."
        )
    links = lines.filter(["row", "weight"]).loc[names.index].assign(gene=names.array)
    links = links.drop_duplicates()
    if "weight" in links:
        _need_one_weight(links, path, roles["weight"])
    return links.reset_index(drop=True), regions, notes


def _with_regions(
    names: "pd.Series[str]", cells: "pd.Series[str]", path: Path
) -> tuple["pd.Series[str]", "pd.Series[str]"]:
    """Each name beside its region: the lists run parallel, unless one has a single entry."""
    labels = split_lists(cells)
    if name_key(str(cells.name)) == DISTANCE_TO_START:
        distance = pd.to_numeric(labels, errors="coerce").abs()
        near = np.where(distance <= DEFAULT_FLANK, "promoter", "body")
        labels = pd.Series(np.where(distance.isna(), "", near), index=labels.index, dtype="str")
    left = names.rename("gene").rename_axis("line").reset_index()
    right = labels.rename("region").rename_axis("line").reset_index()
    genes, regions = left.groupby("line")["gene"], right.groupby("line")["region"]
    uneven = genes.size() != regions.size()
    unclear = uneven & (genes.nunique() > 1) & (regions.nunique() > 1)
    if unclear.any():
        line = unclear.index[unclear][0]
        raise InputError(
            f"{path}, line {line}: there are {genes.size()[line]} genes but "
            f"{regions.size()[line]} entries in {cells.name!r}, so which lies where is unknown. "
            "Give one region for each gene, or leave out `regions`."
        )
    for side, grouped in ((left, genes), (right, regions)):
        side["item"] = grouped.cumcount().where(~side["line"].map(uneven), 0)
    pairs = left.merge(right, on=["line", "item"]).dropna().set_index("line")
    return pairs["gene"], pairs["region"]


def weights_of(cells: "pd.Series[str]", path: Path) -> "pd.Series[float]":
    for line, cell in cells.drop_duplicates().items():
        if not is_missing(cell) and not (is_number(cell) and 0 <= to_number(cell) < np.inf):
            raise InputError(
                f"{path}, line {line}: {cell!r} in column {cells.name!r} is not a weight. Weights "
                "are numbers, 0 or more."
            )
    return typed_column(cells, where=str(path))


def _need_one_weight(links: pd.DataFrame, path: Path, column: str) -> None:
    faults = {
        "has no weight": links["weight"].isna(),
        "has a second, different weight": links.duplicated(["row", "gene"]),
    }
    for fault, found in faults.items():
        if found.any():
            first = links[found].head(1)
            raise InputError(
                f"{path}, line {first.index[0]}: this site of {first['gene'].iloc[0]!r} {fault} "
                f"in column {column!r}. Give one for each site and gene; 0 leaves a site out."
            )
