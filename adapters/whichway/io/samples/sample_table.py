"""A study's sample table: the columns that it names, and those that may hold the ids."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from whichway.design.column_types import is_absent, typed_column
from whichway.design.options import CELL_PREFIX
from whichway.design.variables import names_a_measure
from whichway.io.opening import OpenedMatrix
from whichway.io.samples.reading import read_characteristics, read_samples
from whichway.io.sources import Sources
from whichway.io.text.loaded import cell_texts
from whichway.io.text.spelling import name_key, names_samples
from whichway.io.text.tables import find_column
from whichway_core import InputError


def id_like_columns(cells: pd.DataFrame) -> list[str]:
    """Columns whose cells mostly differ, the most varied first; measurements are not ids."""
    distinct = {
        str(name): column[column != ""].nunique()
        for name, column in cells.items()
        if not names_a_measure(str(name))
        and not column.str.fullmatch(r"-?\d*[.,]\d{3,}").mean() > 0.5
    }
    most = max(distinct.values(), default=0)
    varied = [name for name, count in distinct.items() if count and 4 * count >= most]
    if any(map(names_samples, varied)):  # Columns of scores could match numeric ids by chance.
        whole = [name for name in varied if cells[name].str.isdecimal().mean() > 0.5]
        scores = [name for name in whole if distinct[name] < 0.9 * (cells[name] != "").sum()]
        varied = [name for name in varied if names_samples(name) or name not in scores]
    return sorted(varied, key=lambda name: (-distinct[name], not names_samples(name)))


@dataclass(frozen=True, eq=False)
class SampleTable:
    """Text `cells` by line. `spelling` maps the file's name for a column to the study's."""

    study: Sources
    path: Path
    cells: pd.DataFrame
    spelling: dict[str, str]
    id_columns: list[str]
    """The one that the study names, or else all that might hold ids."""

    @classmethod
    def read(cls, study: Sources, frame: pd.DataFrame | None = None) -> Self | None:
        """None where the study gives no table, and its matrix is not a GEO series matrix."""
        if (path := study.samples.path) is None:
            path = study.methylation.path[0]
            cells = read_characteristics(path) if path.is_file() else None
            return None if cells is None else cls.of(study, path, cells)
        expect = [*study.columns_among(()), *filter(None, [study.samples.id])]
        cells = read_samples(path, expect=expect, sheet=study.samples.sheet, frame=frame)
        return cls.of(study, path, cells)

    @classmethod
    def inside(cls, study: Sources, matrix: OpenedMatrix) -> Self | None:
        """The table that a NetCDF file or Zarr store holds; None if there is no need of one."""
        if (stored := matrix.sample_variables) is not None and not stored.empty:
            cells = stored.apply(cell_texts).assign(sample=list(matrix.samples))
            cells.index = pd.RangeIndex(1, len(cells) + 1, name="number")
            return cls.of(study, matrix.files[0], cells, "sample")
        if not all(name.startswith(CELL_PREFIX) for name in study.columns_among(())):
            raise InputError(
                f"{study.place('samples', 'path')}: give the path of the sample table, as "
                f"{matrix.name} does not describe its samples."
            )
        return None

    @classmethod
    def of(
        cls, study: Sources, path: Path, cells: pd.DataFrame, id_column: str | None = None
    ) -> Self:
        spelling: dict[str, str] = {}
        named = study.columns_among(list(cells.columns))
        header = {name_key(name) for name in cells.columns}
        for name, keys in named.items():
            if name.startswith(CELL_PREFIX) and name_key(name) not in header:
                continue  # A cell fraction may be estimated from the matrix.
            found = _model_column(list(cells.columns), name, f"{study.place(*keys)}: {path}")
            if spelling.setdefault(found, name) != name:
                raise InputError(
                    f"{study.place(*keys)}: {name!r} and {spelling[found]!r} are both the column "
                    f"{found!r}. Spell it one way."
                )
        if id_column := id_column or study.samples.id:
            where = f"{study.place('samples', 'id')}: {path}"
            ids = [find_column(cells.columns, id_column, where=where)]
        else:
            used = {n for n, (_, key) in named.items() if key in ("phenotypes", "covariates")}
            ids = id_like_columns(
                cells[[one for one in cells if spelling.get(str(one)) not in used]]
            )
        if not ids:
            raise InputError(
                f"{path} has no column of sample ids, and samples are never joined by position. "
                "Add one with the ids that the matrix uses, or name it with `id` in [samples]."
            )
        return cls(study, path, cells, spelling, ids)

    @property
    def possible_ids(self) -> list[str]:
        cells = (cell for name in self.id_columns for cell in self.cells[name].tolist())
        return list(filter(None, dict.fromkeys(cells)))

    def typed(self, id_column: str, ids: Collection[str]) -> pd.DataFrame:
        """The rows with these ids. A column that the study names must have one reading."""
        wanted, labels = self.study.samples, self.study.labels
        rows, columns = self.cells[self.cells[id_column].isin(list(ids))], {}
        for found, cells in rows.items():
            name = self.spelling.get(found := str(found), found)
            if found not in self.spelling and found in (id_column, *self.spelling.values()):
                continue
            declared = {"categorical": name in labels, "numeric": name in wanted.numeric}
            try:
                columns[name] = typed_column(
                    cells, where=str(self.path), missing=wanted.missing, **declared
                )
            except InputError:
                if found in self.spelling:
                    raise
                columns[name] = cells.astype("str").mask(is_absent(cells, wanted.missing))
        return pd.DataFrame(columns, index=rows.index)


def _model_column(columns: list[str], name: str, where: str) -> str:
    """The column of that name. For a formula such as "age + sex", the message shows a list."""
    try:
        return find_column(columns, name, where=where)
    except InputError:
        parts = re.split(r"\s*[,;+*]\s*", name.lstrip("~ "))
        known = {column.casefold() for column in columns}
        if len(parts) < 2 or not {part.casefold() for part in parts} <= known:
            raise
    entries = ", ".join(f'"{part}"' for part in parts)
    interaction = f', and an interaction as "{":".join(parts)}"' if "*" in name else ""
    raise InputError(f"{where} has no column {name!r}. Write a list as [{entries}]{interaction}.")
