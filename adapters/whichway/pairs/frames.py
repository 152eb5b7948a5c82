"""The columns of a table in memory, typed as the user has declared them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from whichway.design.designs import refuse_batch_numbers
from whichway.design.variables import Variable
from whichway.pairs.all_pairs import refuse_large
from whichway_core import InputError
from whichway_core.errors import examples, suggest


def frame_columns(
    table: Any,
    columns: Sequence[str] | None,
    covariates: Sequence[str],
    categorical: Collection[str],
    numeric: Collection[str],
) -> tuple[list[Variable], list[Variable]]:
    """The columns to test, and the covariates."""
    frame = _as_frame(table)
    if not frame.columns.is_unique:
        repeated = examples(frame.columns[frame.columns.duplicated()].unique())
        raise InputError(f"The table has several columns named {repeated}. Rename them.")
    adjusted, labels, numbers = (_names(one, frame) for one in (covariates, categorical, numeric))
    tested = [n for n in _names(frame if columns is None else columns, frame) if n not in adjusted]
    refuse_large(len(tested), len(frame))
    variables = {
        name: Variable.of(name, frame[name], categorical=name in labels, numeric=name in numbers)
        for name in (*tested, *adjusted)
    }
    refuse_batch_numbers([variables[name] for name in adjusted], numbers)
    return [variables[name] for name in tested], [variables[name] for name in adjusted]


def _as_frame(table: Any) -> pd.DataFrame:
    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    if not isinstance(table, pd.DataFrame | Mapping) and getattr(table, "ndim", 0) != 2:
        raise InputError(
            f"Give a DataFrame or a mapping of columns, not a {type(table).__name__}. For a file, "
            "use `whichway pairwise FILE`."
        )
    try:
        return pd.DataFrame(table).rename(columns=str)
    except ValueError as error:
        raise InputError(f"The columns do not make a table: {error}.") from None


def _names(given: Any, frame: pd.DataFrame) -> list[str]:
    names = [given] if isinstance(given, str) else [str(name) for name in given]
    for name in names:
        if name not in frame.columns:
            raise InputError(f"The table has no column {name!r}. {suggest(name, frame.columns)}")
    return list(dict.fromkeys(names))
