"""Two columns of any table, with their covariates, as a pair."""

from collections.abc import Sequence
from pathlib import Path

from whichway.design.designs import refuse_batch_numbers
from whichway.design.variables import Variable
from whichway.io.samples.reading import read_samples, typed_column
from whichway.io.text.margins import refuse_summary_rows, without_units
from whichway.io.text.tables import find_column
from whichway.pairs.alignment import Pair
from whichway_core import InputError


def read_pair(
    path: Path,
    x: str,
    y: str,
    covariates: Sequence[str],
    categorical: Sequence[str],
    numeric: Sequence[str],
    missing: Sequence[str],
    sheet: str | None,
) -> Pair:
    cells = without_units(read_samples(path, expect=[x, y, *covariates], sheet=sheet), missing)

    def found(names: Sequence[str]) -> list[str]:
        return [find_column(cells.columns, name, where=str(path)) for name in names]

    def variable(name: str) -> Variable:
        is_label = name in found(categorical)
        column = typed_column(cells[name], where=str(path), missing=missing, categorical=is_label)
        return Variable.of(name, column)

    both = found([x, y])
    if both[0] == both[1]:
        raise InputError(f"Both variables are the column {both[0]!r}. Name two different columns.")
    refuse_summary_rows(cells, both, where=str(path))
    adjusted = [variable(name) for name in dict.fromkeys(found(covariates)) if name not in both]
    refuse_batch_numbers(adjusted, found(numeric), '--{kind} "{name}"')
    return Pair(variable(both[0]), variable(both[1]), adjusted, None)
