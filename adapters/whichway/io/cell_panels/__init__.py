"""Reference panels of cell types: those that come with whichway (see CREDIT.md), or a user's."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from whichway.data.site_ids import id_series, keys, looks_like_site, stems
from whichway.design.column_types import typed_column
from whichway.design.options import CELL_PREFIX
from whichway.io.annotation import columns
from whichway.io.matrices.scale import as_betas, refuse_totals, scale_of
from whichway.io.text.spelling import present
from whichway.io.text.tables import read_table
from whichway_core import InputError
from whichway_core.errors import examples

_MIDDLETON = (
    "Middleton LYM et al. (2020). Saliva cell type DNA methylation reference panel for "
    "epidemiology studies in children."
)
SHIPPED = {
    "Salas": (
        "blood",
        "Salas LA et al. (2018). An optimized library for reference-based deconvolution of "
        "whole-blood biospecimens assayed using the Illumina HumanMethylationEPIC BeadArray. "
        "Genome Biology 19:64.",
    ),
    "Reinius": (
        "blood",
        "Reinius LE et al. (2012). Differential DNA methylation in purified human blood cells: "
        "implications for cell lineage and studies on disease susceptibility. PLoS One 7:e41361.",
    ),
    "Bakulski": (
        "cord_blood",
        "Bakulski KM et al. (2016). DNA methylation of cord blood cell types: applications for "
        "mixed cell birth studies. Epigenetics 11:354–362.",
    ),
    "deGoede": (
        "cord_blood",
        "de Goede OM et al. (2015). Nucleated red blood cells impact DNA methylation and "
        "expression analyses of cord blood hematopoietic cells. Clinical Epigenetics 7:95.",
    ),
    "Middleton_450K": ("saliva", _MIDDLETON),
    "Middleton_EPIC": ("saliva", _MIDDLETON),
}
"""Each panel's tissue and source."""
MOST_CELL_TYPES = 50
"""A file with more columns is the matrix, or the sorted samples one by one."""


@dataclass(frozen=True, eq=False)
class CellPanel:
    """`profiles` holds betas: a row for each site's key, and a column `cell_…` for each type."""

    name: str
    profiles: pd.DataFrame
    tissue: str | None = None
    source: str | None = None


def panels_for(cells: str | Path | None) -> list[CellPanel]:
    """The panels to choose from: a file's, a tissue's, or for None all that are shipped."""
    if isinstance(cells, Path):
        return [read_panel(cells)]
    return [_shipped(name) for name, (tissue, _) in SHIPPED.items() if cells in (None, tissue)]


@cache
def _shipped(name: str) -> CellPanel:
    profiles = pd.read_csv(Path(__file__).with_name(f"{name}.csv"), index_col="site")
    return CellPanel(name.replace("_", ", "), profiles.add_prefix(CELL_PREFIX), *SHIPPED[name])


def read_panel(path: Path) -> CellPanel:
    """A table with a row for each site and a column for each cell type, or the other way round."""
    table = read_table(path)
    if sum(map(looks_like_site, table.columns)) > len(table.columns) / 2:
        table = table.set_index(table.columns[0]).T.rename_axis("site").reset_index()
    with_ids = [name for name, cells in table.items() if cells.head(20).map(looks_like_site).any()]
    site = str((with_ids or present(table.columns, columns.SITE) or table.columns)[0])
    beside = present(table.columns, [*columns.GENE, *columns.CHR, *columns.POS])
    types = [n for n in table.columns if n not in (site, *beside) and not n.startswith("column ")]
    if not 2 <= len(types) <= MOST_CELL_TYPES or table.empty:
        raise InputError(
            f"{path} is no panel of cell types. It needs a row for each site: its id, then the "
            f"mean methylation of each of 2 to {MOST_CELL_TYPES} types."
        )
    refuse_totals(table[site].tolist(), str(path))
    try:
        profiles = pd.DataFrame({n: typed_column(table[n], where=str(path)) for n in types})
    except InputError as error:  # Its advice names keys that apply to the sample table alone.
        raise InputError(
            f"{str(error).partition('. ')[0]}. Correct it, or leave it blank."
        ) from None
    if words := [name for name in types if profiles[name].dtype != float]:
        raise InputError(f"{path}: {examples(words)} is not a cell type's methylation. Remove it.")
    names = [CELL_PREFIX + re.sub(r"\W+", "_", name).removeprefix(CELL_PREFIX) for name in types]
    if len(set(names)) < len(names):
        raise InputError(f"{path}: two of {examples(types, 12)} differ only in signs. Rename one.")
    values = profiles.to_numpy()
    betas = pd.DataFrame(as_betas(values, scale_of(values)), columns=names)
    return CellPanel(path.name, by_cpg(betas, id_series(table[site])).dropna())


def by_cpg(betas: pd.DataFrame, sites: "pd.Series[str]") -> pd.DataFrame:
    """The rows under their sites' keys, with the replicate probes of a CpG averaged."""
    return betas.groupby(stems(keys(sites)).to_numpy()).mean()
