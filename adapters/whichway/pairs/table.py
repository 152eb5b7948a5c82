"""Columns of any table file, typed as the user has declared them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from whichway.design.column_types import typed_column
from whichway.design.designs import refuse_batch_numbers
from whichway.design.variables import Variable
from whichway.io.samples.reading import read_samples
from whichway.io.text.margins import refuse_summary_rows, without_units
from whichway.io.text.tables import find_column
from whichway.pairs.alignment import Pair
from whichway.pairs.all_pairs import refuse_large
from whichway_core import InputError


@dataclass(frozen=True)
class TableFile:
    """A file, and what the user has said of its columns."""

    path: Path
    covariates: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    missing: Sequence[str] = ()
    sheet: str | None = None

    def pair(self, x: str, y: str, of_x: Sequence[str] = (), of_y: Sequence[str] = ()) -> Pair:
        """Two columns, with the covariates and the instruments of each."""
        cells = _Cells(self, [x, y, *of_x, *of_y])
        both = cells.found([x, y])
        if len(both) == 1:
            raise InputError(
                f"Both variables are the column {both[0]!r}. Name two different columns."
            )
        first, second = cells.tested(both)
        instruments = (cells.variables(cells.found(names)) for names in (of_x, of_y))
        return Pair(first, second, cells.covariates(but=both), None, *instruments)

    def columns(self, names: Sequence[str]) -> tuple[list[Variable], list[Variable]]:
        """These columns or, without names, all but the covariates; and then the covariates."""
        cells = _Cells(self, names)
        adjusted = cells.found(self.covariates)
        tested = [name for name in cells.found(names or cells.names) if name not in adjusted]
        refuse_large(len(tested), len(cells.table))
        return cells.tested(tested), cells.covariates(but=tested)


class _Cells:
    def __init__(self, file: TableFile, expected: Sequence[str]) -> None:
        table = read_samples(file.path, expect=[*expected, *file.covariates], sheet=file.sheet)
        self.file, self.where = file, str(file.path)
        self.table = without_units(table, file.missing)
        self.names = list(self.table.columns)
        self.labels, self.numbers = self.found(file.categorical), self.found(file.numeric)

    def found(self, names: Sequence[str]) -> list[str]:
        """As the file spells them, each once."""
        return list(
            dict.fromkeys(find_column(self.names, name, where=self.where) for name in names)
        )

    def variables(self, names: Sequence[str]) -> list[Variable]:
        return [self._variable(name) for name in names]

    def tested(self, names: Sequence[str]) -> list[Variable]:
        refuse_summary_rows(self.table, names, where=self.where)
        return self.variables(names)

    def covariates(self, but: Sequence[str]) -> list[Variable]:
        adjusted = self.variables([n for n in self.found(self.file.covariates) if n not in but])
        refuse_batch_numbers(adjusted, self.numbers, '--{kind} "{name}"')
        return adjusted

    def _variable(self, name: str) -> Variable:
        declared = {"categorical": name in self.labels, "numeric": name in self.numbers}
        column = typed_column(
            self.table[name], where=self.where, missing=self.file.missing, **declared
        )
        return Variable.of(name, column, **declared)
