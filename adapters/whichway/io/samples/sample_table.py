"""A study's sample table: the columns that it names, and the one that holds the ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from whichway.data.matrix import Matrix
from whichway.io.matrices.axes import names_an_index, names_samples
from whichway.io.matrices.opening import OpenedMatrix
from whichway.io.samples.ids import match_ids
from whichway.io.samples.reading import read_samples, typed_column
from whichway.io.samples.series_matrix import read_characteristics
from whichway.io.sources import Sources
from whichway.io.text.tables import find_column
from whichway_core import InputError
from whichway_core.errors import examples

STORED_ID = "sample"


def is_series_matrix(path: Path) -> bool:
    return path.is_file() and read_characteristics(path) is not None


def stored_cells(matrix: OpenedMatrix) -> pd.DataFrame | None:
    variables = matrix.sample_variables
    if variables is None or variables.empty:
        return None
    from whichway.io.matrices.frames import as_text

    cells = {str(name): as_text(column).tolist() for name, column in variables.items()}
    numbers = pd.RangeIndex(1, len(variables) + 1, name="sample")
    return pd.DataFrame({STORED_ID: list(matrix.samples)} | cells, index=numbers, dtype="str")


def id_like_columns(cells: pd.DataFrame) -> list[str]:
    """Columns whose cells mostly differ, the most varied first; measurements are not ids."""
    distinct = {
        str(name): column[column != ""].nunique()
        for name, column in cells.items()
        if not column.str.fullmatch(r"-?\d*[.,]\d{3,}").mean() > 0.5
    }
    most = max(distinct.values(), default=0)
    varied = [name for name, count in distinct.items() if count and 4 * count >= most]
    if any(map(names_samples, varied)):
        varied = [name for name in varied if not _matches_by_chance(name, cells[name])]
    return sorted(varied, key=lambda name: (-distinct[name], not names_samples(name)))


def _matches_by_chance(name: str, cells: "pd.Series[str]") -> bool:
    """Row numbers from R or pandas, ages and scores would all match numbered samples."""
    counted = ([str(start + row) for row in range(len(cells))] for start in (0, 1))
    if names_an_index(name) and cells.tolist() in counted:
        return True
    numbers = cells[cells.str.isdecimal()]
    often_repeated = 2 * len(numbers) > len(cells) and numbers.nunique() < 0.9 * len(numbers)
    return often_repeated and not names_samples(name)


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
        path = study.samples.path
        if path is None and is_series_matrix(study.methylation.path[0]):
            path = study.methylation.path[0]
        if path is None:
            return None
        expect = [*study.columns_among(()), *filter(None, [study.samples.id])]
        return cls.of(study, path, read_samples(path, expect=expect, sheet=study.samples.sheet))

    @classmethod
    def inside(cls, study: Sources, matrix: OpenedMatrix) -> Self | None:
        """The table that a NetCDF file or Zarr store holds; None if there is no need of one."""
        if (cells := stored_cells(matrix)) is not None:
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
        wanted = study.samples
        spelling: dict[str, str] = {}
        for name, keys in (study.columns | study.columns_among(list(cells.columns))).items():
            found = find_column(cells.columns, name, where=f"{study.place(*keys)}: {path}")
            if spelling.setdefault(found, name) != name:
                raise InputError(
                    f"{study.place(*keys)}: {name!r} and {spelling[found]!r} are both the column "
                    f"{found!r}. Spell it one way."
                )
        if id_column := id_column or wanted.id:
            ids = [
                find_column(
                    cells.columns, id_column, where=f"{study.place('samples', 'id')}: {path}"
                )
            ]
        else:
            tested = {*wanted.phenotypes, *wanted.covariates}
            ids = id_like_columns(
                cells[[name for name in cells.columns if spelling.get(name) not in tested]]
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

    def match(self, matrix: Matrix) -> tuple[str, dict[str, str]]:
        """The id column, and each matched matrix id's spelling in it."""
        column, pairs = self._best_column(matrix)
        ours = list(dict.fromkeys(matrix.samples))
        theirs = list(filter(None, dict.fromkeys(self.cells[column].tolist())))
        if not pairs or len(pairs) < self.study.samples.min_matched * min(len(ours), len(theirs)):
            matched = set(pairs.values())
            fix = "Make the ids agree, or name the column that holds them with `id` in [samples]."
            if pairs:
                fix += " If the files are meant to share so few, set min_matched = 0 there."
            raise InputError(
                f"Only {len(pairs):,} of the {len(ours):,} samples in {matrix.name} match the "
                f"{len(theirs):,} ids in {self.path}, column {column!r}. The matrix has "
                f"{examples(name for name in ours if name not in pairs)}; the table has "
                f"{examples(name for name in theirs if name not in matched)}. {fix}"
            )
        return column, pairs

    def _best_column(self, matrix: Matrix) -> tuple[str, dict[str, str]]:
        ids = {name: self.cells[name].tolist() for name in self.id_columns}
        pairs = {name: match_ids(matrix.samples, cells) for name, cells in ids.items()}
        best = max(pairs, key=lambda name: len(pairs[name]))
        rows = {}
        for name in (name for name in pairs if 2 * len(pairs[name]) > len(pairs[best])):
            row_of = {cell: row for row, cell in enumerate(ids[name])}
            rows[name] = {sample: row_of[cell] for sample, cell in pairs[name].items()}
        if rivals := [name for name in rows if not rows[name].items() <= rows[best].items()]:
            raise InputError(
                f"{self.path}: the columns {examples([best, *rivals])} each match the sample ids "
                f"in {matrix.name}, but on different rows. Name the right one in [samples], as in "
                f'id = "{best}".'
            )
        return best, pairs[best]

    def typed(self, rows: Sequence[int], without: str) -> pd.DataFrame:
        """These rows, by position, with the study's names for its columns, which must be sound."""
        columns = {}
        for found, cells in self.cells.iloc[list(rows)].items():
            if name := self.spelling.get(str(found)):
                columns[name] = self._typed(cells, categorical=name in self.study.labels)
            elif found != without and found not in self.spelling.values():
                try:
                    columns[str(found)] = self._typed(cells, categorical=False)
                except InputError:
                    columns[str(found)] = self._typed(cells, categorical=True)
        return pd.DataFrame(columns, index=self.cells.index[list(rows)])

    def _typed(self, cells: "pd.Series[str]", *, categorical: bool) -> "pd.Series[float]":
        missing = self.study.samples.missing
        return typed_column(cells, where=str(self.path), missing=missing, categorical=categorical)
