"""The columns of a table, in memory or in a file, typed as the user has declared them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from whichway.design.column_types import typed_column
from whichway.design.designs import refuse_batch_numbers
from whichway.design.variables import Variable
from whichway.io.samples.reading import read_samples
from whichway.io.text.margins import refuse_summary_rows, without_units
from whichway.io.text.tables import find_column
from whichway.pairs.alignment import Pair
from whichway.pairs.all_pairs import refuse_large
from whichway_core import InputError
from whichway_core.errors import examples, suggest


class DeclaredTable:
    """A table, with the names of its covariates, its labels and its measurements."""

    syntax = '{kind} = ["{name}"]'
    """How its user declares a column's kind."""

    def __init__(
        self, table: Any, covariates: Any = (), categorical: Any = (), numeric: Any = ()
    ) -> None:
        self.table = _as_frame(table)
        self.adjusted, self.labels, self.numbers = map(
            self._found, (covariates, categorical, numeric)
        )

    def columns(self, names: Sequence[str] | None) -> tuple[list[Variable], list[Variable]]:
        """These columns or, without names, all but the covariates; and then the covariates."""
        found = self._found(self.table if names is None else names)
        tested = [name for name in found if name not in self.adjusted]
        refuse_large(len(tested), len(self.table))
        return self._with_covariates(tested)

    def pair(self, x: str, y: str, of_x: Sequence[str] = (), of_y: Sequence[str] = ()) -> Pair:
        """Two columns, with the covariates and the instruments of each."""
        if len(both := self._found([x, y])) == 1:
            raise InputError(
                f"Both variables are the column {both[0]!r}. Name two different columns."
            )
        (first, second), covariates = self._with_covariates(both)
        instruments = ([*map(self._variable, self._found(names))] for names in (of_x, of_y))
        return Pair(first, second, covariates, None, *instruments)

    def _with_covariates(self, names: list[str]) -> tuple[list[Variable], list[Variable]]:
        tested = [self._variable(name) for name in names]
        covariates = [self._variable(name) for name in self.adjusted if name not in names]
        refuse_batch_numbers(covariates, self.numbers, self.syntax)
        return tested, covariates

    def _found(self, names: Iterable[Any]) -> list[str]:
        """As the table spells them, each once."""
        names = [names] if isinstance(names, str) else names
        return list(dict.fromkeys(self._spelt(str(name)) for name in names))

    def _spelt(self, name: str) -> str:
        if name not in self.table:
            raise InputError(f"The table has no column {name!r}. {suggest(name, self.table)}")
        return name

    def _variable(self, name: str) -> Variable:
        declared = {"categorical": name in self.labels, "numeric": name in self.numbers}
        return Variable.of(name, self._column(name, declared), **declared)

    def _column(self, name: str, declared: Mapping[str, Any]) -> "pd.Series[Any]":
        return self.table[name]


class TableFile(DeclaredTable):
    """Its cells are text, and its columns may be named in any case. `expect` finds its header."""

    syntax = '--{kind} "{name}"'

    def __init__(
        self,
        path: Path,
        *declared: Sequence[str],
        expect: Sequence[str] = (),
        missing: Sequence[str] = (),
        sheet: str | None = None,
    ) -> None:
        self.where, self.missing = str(path), missing
        cells = read_samples(path, expect=expect, sheet=sheet)
        super().__init__(without_units(cells, missing), *declared)

    def _with_covariates(self, names: list[str]) -> tuple[list[Variable], list[Variable]]:
        refuse_summary_rows(self.table, names, where=self.where)
        return super()._with_covariates(names)

    def _spelt(self, name: str) -> str:
        return find_column(list(self.table.columns), name, where=self.where)

    def _column(self, name: str, declared: Mapping[str, Any]) -> "pd.Series[Any]":
        return typed_column(self.table[name], where=self.where, missing=self.missing, **declared)


def _as_frame(table: Any) -> pd.DataFrame:
    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    if not isinstance(table, pd.DataFrame | Mapping) and getattr(table, "ndim", 0) != 2:
        raise InputError(
            f"Give a DataFrame or a mapping of columns, not a {type(table).__name__}. For a file, "
            "use `whichway pairwise FILE`."
        )
    try:
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    except ValueError as error:
        raise InputError(f"The columns do not make a table: {error}.") from None
    frame = frame.rename(columns=str)
    if len(repeated := frame.columns[frame.columns.duplicated()].unique()):
        raise InputError(f"The table has several columns named {examples(repeated)}. Rename them.")
    return frame
