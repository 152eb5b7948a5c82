"""Whatever a user passes as x, y and covariates, lined up as one block and one design."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from whichway.design.designs import Design, build_design, refuse_batch_numbers
from whichway.design.variables import Variable
from whichway_core import Block, InputError, Ints, Kind
from whichway_core.errors import examples, suggest


@dataclass(frozen=True, eq=False)
class Pair:
    """Variables of equal length, sample by sample, with their gaps."""

    x: Variable
    y: Variable
    covariates: list[Variable]
    strata: Variable | None

    @classmethod
    def of(
        cls,
        x: Any,
        y: Any,
        covariates: Any = None,
        strata: Any = None,
        categorical: Collection[str] = (),
        numeric: Collection[str] = (),
    ) -> "Pair":
        """Inputs with labels are aligned by label; the others go by position."""
        named = _covariate_columns(covariates)
        for name in (*categorical, *numeric):
            if name not in (known := ["x", "y", *named]):
                raise InputError(f"There is no covariate {name!r}. {suggest(name, known)}")
        columns = [("x", x), ("y", y), *named.items()]
        columns += [] if strata is None else [("strata", strata)]
        first, second, *rest = (
            Variable.of(name, column, categorical=name in categorical or name == "strata")
            for name, column in _aligned([(n, _column(n, column)) for n, column in columns])
        )
        refuse_batch_numbers(rest, numeric)
        # A design would take a covariate called "y" for the phenotype.
        rest = [
            Variable(f"covariate {v.name}", v.values, v.levels) if v.name == "y" else v
            for v in rest
        ]
        return cls(first, second, rest, None if strata is None else rest[-1])

    def swapped(self) -> "Pair":
        return Pair(self.y, self.x, self.covariates, self.strata)

    def prepare(self, seed: int, *, shuffle: bool, symmetric: bool) -> tuple[Block, Design]:
        """The complete samples. With `shuffle`, their order follows from their values alone."""
        if self.x.levels is not None and len(self.x.levels) > 2:
            raise InputError(
                f"{self.x.name!r} must be numeric, but holds {examples(self.x.levels)}. "
                "Only the second variable may be categorical."
            )
        variables = [self.x, self.y, *self.covariates]
        for variable in variables:
            if len(variable.values) and variable.missing.all():
                raise InputError(f"{variable.name!r} has no values: all of them are missing.")
        order = np.flatnonzero(~np.any([variable.missing for variable in variables], axis=0))
        key = seed
        if shuffle and len(order):
            shuffled, key = _canonical_order([v.take(order) for v in variables], seed, symmetric)
            order = order[shuffled]
        design = build_design(self.y, self.covariates, order, self.strata)
        values = self.x.values[order][None, :]
        values.flags.writeable = False
        return Block(values, np.array(["x"], object), order, np.array([key], np.uint64)), design


def _canonical_order(variables: list[Variable], seed: int, symmetric: bool) -> tuple[Ints, int]:
    """An order and a random key that the input's order and units have no part in.

    Samples go in order of y, so that calls of one size share a null. Where `symmetric`, swapping
    x and y changes neither result.
    """
    x, y, *rest = (np.unique(variable.values, return_inverse=True)[1] for variable in variables)
    if variables[1].kind is Kind.CATEGORICAL:  # The names of the levels must not matter.
        first = np.unique(y[np.argsort(x, kind="stable")], return_index=True)[1]
        y = first[y]
    candidates = []
    for leading, following in [(y, x), (x, y)] if symmetric else [(y, x)]:
        order = np.lexsort((*rest, leading * len(x) + following))
        pattern = np.stack([leading[order], following[order]]).tobytes() + str(seed).encode()
        candidates.append(
            (int.from_bytes(blake2b(pattern, digest_size=8).digest()), order, leading)
        )
    key, order, leading = min(candidates, key=lambda candidate: candidate[0])
    order = np.random.default_rng(key).permutation(order)  # Ties in y must not follow x.
    return order[np.argsort(leading[order], kind="stable")], key


def _covariate_columns(covariates: Any) -> dict[str, Any]:
    if covariates is None:
        return {}
    if isinstance(covariates, pd.DataFrame | Mapping):
        return {str(name): column for name, column in covariates.items()}
    if isinstance(covariates, str):
        raise InputError("Give a pair's covariates as values, such as table[['age', 'sex']].")
    if hasattr(covariates, "to_pandas"):
        covariates = covariates.to_pandas()
        if isinstance(covariates, pd.DataFrame):
            return _covariate_columns(covariates)
    if isinstance(covariates, list | tuple) and all(
        hasattr(one, "shape") and one.shape for one in covariates
    ):
        columns = list(covariates)
    elif np.ndim(covariates) == 2:
        table = np.asarray(covariates)
        columns = list(table.T if len(table) >= table.shape[1] else table)
    else:
        columns = [covariates]
    names = [getattr(column, "name", None) for column in columns]
    return {
        str(name) if name is not None and names.count(name) == 1 else f"covariate {number}": column
        for number, (name, column) in enumerate(zip(names, columns, strict=True), start=1)
    }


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
