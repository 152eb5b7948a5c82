"""Whatever a user passes as x, y, covariates and instruments, lined up sample by sample."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from whichway.design.designs import FEWEST_SAMPLES, refuse_batch_numbers
from whichway.design.variables import Variable
from whichway_core import InputError
from whichway_core.errors import examples, suggest


@dataclass(frozen=True, eq=False)
class Pair:
    """Variables of equal length, sample by sample, with their gaps."""

    x: Variable
    y: Variable
    covariates: list[Variable]
    strata: Variable | None
    instruments_x: Sequence[Variable] = ()
    instruments_y: Sequence[Variable] = ()

    def __post_init__(self) -> None:
        others = [self.x, self.y, *self.covariates]
        for instruments in (self.instruments_x, self.instruments_y):
            for instrument, other in product(instruments, others):
                if np.array_equal(instrument.values, other.values, equal_nan=True):
                    raise InputError(
                        f"The instrument {instrument.name!r} is the same column as {other.name!r}. "
                        "It cannot also be a variable of the pair, a covariate, or the other "
                        "variable's instrument."
                    )
            others += instruments

    @classmethod
    def of(
        cls,
        x: Any,
        y: Any,
        covariates: Any,
        categorical: Collection[str],
        numeric: Collection[str],
        strata: Any = None,
        instruments: tuple[Any, Any] = (None, None),
    ) -> "Pair":
        """Inputs with labels are aligned by label; the others go by position."""
        roles = [
            {"x": x, "y": y},
            _named_columns(covariates, "covariate"),
            {} if strata is None else {"strata": strata},
            _named_columns(instruments[0], "instrument of x"),
            _named_columns(instruments[1], "instrument of y"),
        ]
        columns = [(name, _column(name, one)) for role in roles for name, one in role.items()]
        for name in (*categorical, *numeric):
            if name not in (known := dict(columns)):
                raise InputError(f"There is no covariate {name!r}. {suggest(name, known)}")
        labels = {*categorical, "strata"}
        variables = (
            Variable.of(name, column, categorical=name in labels, numeric=name in numeric)
            for name, column in _aligned(columns)
        )
        (first, second), adjusted, sets, of_x, of_y = (
            list(islice(variables, len(role))) for role in roles
        )
        refuse_batch_numbers(adjusted, numeric)
        return cls(first, second, adjusted + sets, sets[0] if sets else None, of_x, of_y)

    def swapped(self) -> "Pair":
        mirrored = self.instruments_y, self.instruments_x
        return Pair(self.y, self.x, self.covariates, self.strata, *mirrored)


def _named_columns(given: Any, role: str) -> dict[str, Any]:
    """One or several columns in any usual form. Those without a name are named by their role."""
    if given is None:
        return {}
    if isinstance(given, str) or (isinstance(given, list | tuple) and _are_names(given)):
        raise InputError(f"Give each {role} as values, such as table[['age', 'sex']], not by name.")
    if hasattr(given, "to_pandas"):
        given = given.to_pandas()
    if isinstance(given, pd.DataFrame | Mapping):
        return {str(name): column for name, column in given.items()}
    if isinstance(given, list | tuple) and all(
        hasattr(one, "shape") and one.shape for one in given
    ):
        columns = list(given)
    elif np.ndim(given) == 2:
        table = np.asarray(given)
        columns = list(table.T if len(table) >= table.shape[1] else table)
    else:
        columns = [given]
    names = [getattr(column, "name", None) for column in columns]
    return {
        str(name) if name is not None and names.count(name) == 1 else f"{role} {number}": column
        for number, (name, column) in enumerate(zip(names, columns, strict=True), start=1)
    }


def _are_names(values: Sequence[Any]) -> bool:
    return 0 < len(values) < FEWEST_SAMPLES and all(isinstance(one, str) for one in values)


def _column(name: str, values: Any) -> Any:
    """A Series where the values have labels, and otherwise an array."""
    if hasattr(values, "to_series") and hasattr(values, "indexes") and values.ndim == 1:
        return values.to_series() if values.indexes else values.values
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    if isinstance(values, list | tuple) and any(isinstance(value, str) for value in values):
        values = np.array(values, object)
    if not isinstance(values, pd.Series | pd.Categorical):
        values = np.asarray(values)
    if values.ndim != 1:
        raise InputError(f"{name} must have one dimension, not the shape {values.shape}.")
    return values


def _aligned(columns: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    indexes = [(n, column.index) for n, column in columns if isinstance(column, pd.Series)]
    counted = all(index.equals(pd.RangeIndex(len(index))) for _, index in indexes)
    if not counted and not all(index.equals(indexes[0][1]) for _, index in indexes):
        if len(indexes) < len(columns):
            raise InputError(
                "The labelled inputs are in different orders, so those without labels cannot be "
                "lined up with them. Give every input labels."
            )
        for name, index in indexes:
            if not index.is_unique:
                repeats = examples(index[index.duplicated()].unique())
                raise InputError(
                    f"{name} has duplicate labels ({repeats}), so it cannot be aligned."
                )
        (_, labels), (other, others) = indexes[:2]
        if labels.intersection(others).empty:
            raise InputError(
                f"x ({examples(labels)}) and {other} ({examples(others)}) share no label."
            )
        labels = labels.union(others, sort=False)
        columns = [(name, column.reindex(labels)) for name, column in columns]
    for name, column in columns[1:]:
        if len(column) != len(columns[0][1]):
            raise InputError(
                f"Unequal lengths: x has {len(columns[0][1])} values, and {name} has {len(column)}."
            )
    return columns
