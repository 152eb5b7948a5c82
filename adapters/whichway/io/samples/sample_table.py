"""A study's sample table: the columns that it names, and those that may hold the ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from whichway.design.column_types import is_absent, typed_column
from whichway.design.variables import names_a_measure
from whichway.io.opening import OpenedMatrix
from whichway.io.samples.reading import read_samples
from whichway.io.samples.series_matrix import read_characteristics
from whichway.io.sources import Sources
from whichway.io.text.loaded import cell_texts
from whichway.io.text.spelling import names_samples
from whichway.io.text.tables import find_column
from whichway_core import InputError

STORED_ID = "sample"
MODEL_KEYS = ("phenotypes", "covariates")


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
    if any(map(names_samples, varied)):
        varied = [name for name in varied if names_samples(name) or not _is_score(cells[name])]
    return sorted(varied, key=lambda name: (-distinct[name], not names_samples(name)))


def _is_score(cells: "pd.Series[str]") -> bool:
    """Whole numbers that repeat would match numbered samples by chance."""
    numbers = cells[cells.str.isdecimal()]
    return 2 * len(numbers) > len(cells) and numbers.nunique() < 0.9 * len(numbers)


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
    def read(cls, study: Sources) -> Self | None:
        """None where the study gives no table, and its matrix is not a GEO series matrix."""
        if (path := study.samples.path) is None:
            path = study.methylation.path[0]
            cells = read_characteristics(path) if path.is_file() else None
            return None if cells is None else cls.of(study, path, cells)
        expect = [*study.columns_among(()), *filter(None, [study.samples.id])]
        return cls.of(study, path, read_samples(path, expect=expect, sheet=study.samples.sheet))

    @classmethod
    def inside(cls, study: Sources, matrix: OpenedMatrix) -> Self | None:
        """The table that a NetCDF file or Zarr store holds; None if there is no need of one."""
        if (stored := matrix.sample_variables) is not None and not stored.empty:
            cells = stored.apply(cell_texts).set_axis(
                pd.RangeIndex(1, len(stored) + 1, name="sample")
            )
            cells = cells.assign(**{STORED_ID: list(matrix.samples)})
            return cls.of(study, matrix.files[0], cells, STORED_ID)
        if study.columns_among(()):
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
        named = study.columns | study.columns_among(list(cells.columns))
        for name, keys in named.items():
            found = find_column(cells.columns, name, where=f"{study.place(*keys)}: {path}")
            if spelling.setdefault(found, name) != name:
                raise InputError(
                    f"{study.place(*keys)}: {name!r} and {spelling[found]!r} are both the column "
                    f"{found!r}. Spell it one way."
                )
        if id_column := id_column or study.samples.id:
            where = f"{study.place('samples', 'id')}: {path}"
            ids = [find_column(cells.columns, id_column, where=where)]
        else:
            tested = [f for f, name in spelling.items() if named[name][1] in MODEL_KEYS]
            ids = id_like_columns(cells.drop(columns=tested))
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

    def typed(self, rows: Sequence[int], without: str) -> pd.DataFrame:
        """These rows, by position, with the study's names for its columns, which must be sound."""
        columns = {}
        for found, cells in self.cells.iloc[list(rows)].items():
            if name := self.spelling.get(str(found)):
                columns[name] = self._typed(cells, name)
            elif found != without and found not in self.spelling.values():
                try:
                    columns[str(found)] = self._typed(cells, str(found))
                except InputError:  # It stays text, and is refused if it is ever used.
                    absent = is_absent(cells, self.study.samples.missing)
                    columns[str(found)] = cells.astype("str").mask(absent)
        return pd.DataFrame(columns, index=self.cells.index[list(rows)])

    def _typed(self, cells: "pd.Series[str]", name: str) -> "pd.Series[Any]":
        return typed_column(
            cells,
            where=str(self.path),
            missing=self.study.samples.missing,
            categorical=name in self.study.labels,
            numeric=name in self.study.samples.numeric,
        )
