"""Which sample column each hidden factor resembles, so that a reader can tell what it is."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from whichway.data.notation import is_number
from whichway.design.designs import Design
from whichway.design.groups import SLIDES, SampleGroups, codes_of, renumbered
from whichway.design.variables import Variable
from whichway.methylation.structure import limits
from whichway_core import Floats, InputError, Ints
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import centred, unit_residuals


def variables_in(samples: pd.DataFrame) -> Iterator[Variable]:
    """The columns that could be covariates, with the numbers of batches as levels."""
    for name, column in samples.items():
        if column.dtype.kind == "O" and column.is_unique and not is_number(str(column.iloc[0])):
            continue  # Ids, which are slow to type and explain nothing.
        with suppress(InputError):
            variable = Variable.of(str(name), column)
            is_batch = variable.looks_like_batch()
            yield Variable.of(str(name), column, categorical=True) if is_batch else variable


@dataclass(frozen=True, eq=False)
class SampleColumns:
    """The sample table and its `groupings_in`, typed when first needed and once for all terms."""

    samples: pd.DataFrame
    groupings: list[SampleGroups]

    @cached_property
    def _typed(self) -> tuple[dict[str, Floats], dict[str, Ints]]:
        variables = list(variables_in(self.samples))
        numbers = {one.name: centred(one.values) for one in variables if one.levels is None}
        labels = {one.name: codes_of(self.samples[one.name]) for one in variables if one.levels}
        slides = (one for one in self.groupings if one.names[0].startswith(SLIDES))
        return numbers, labels | {one.names[0]: one.codes for one in slides}

    def resembling(self, factors: Floats, design: Design) -> list[str]:
        """For each factor, the column other than the phenotype that explains most of it, or ""."""
        (numbers, labels), samples = self._typed, design.samples
        n, no_basis = len(samples), np.empty((len(samples), 0))
        factors = unit_residuals(factors.T, no_basis).T
        # No column at all competes too, with what the best of many would explain by chance.
        least = np.clip(12 / n, 2 * limits.FOLLOWS, limits.NESTED)
        shares = {"": np.full(factors.shape[1], least)}
        for name, values in numbers.items():
            shares[name] = (unit_residuals(values[samples], no_basis) @ factors) ** 2
        for name, codes in labels.items():
            levels = Grouping(renumbered(codes[samples]))
            if 1 < len(levels.sizes) <= n / 2:
                within = np.sum(levels.deviations(factors) ** 2, axis=0)
                shares[name] = 1 - within * (n - 1) / (n - len(levels.sizes))
        shares.pop(design.record["phenotype"], None)
        return [list(shares)[best] for best in np.argmax(list(shares.values()), axis=0)]
