"""Which sample column each hidden factor resembles, so that a reader can tell what it is."""

from typing import TypedDict

import numpy as np
import pandas as pd

from whichway.design.groups import codes_of
from whichway.design.variables import Variable
from whichway_core import Floats, InputError, Ints

SAMPLES_PER_LEVEL = 4
LEAST_SHARE = 0.2
# A share must also pass this many times what chance would give one numeric column.
BEYOND_CHANCE = 12


class Resemblance(TypedDict):
    factor: int
    """Counted from 1, the strongest first."""
    column: str
    share: float
    """How much of the factor's variance the column explains."""


class SampleColumns:
    """The sample table, typed once for all terms."""

    def __init__(self, samples: pd.DataFrame) -> None:
        numbers, self.labels = {}, {}
        for name, column in samples.items():
            try:
                variable = Variable.of(str(name), column)
            except InputError:
                continue
            if variable.levels is not None or variable.looks_like_batch():
                self.labels[str(name)] = codes_of(column)
            elif not variable.missing.all():
                middle = np.nanmean(variable.values)
                numbers[str(name)] = np.nan_to_num(variable.values - middle)
        self.names = list(numbers)
        self.numbers = np.array(list(numbers.values())).reshape(len(numbers), len(samples)).T

    def resembling(self, factors: Floats, samples: Ints, tested: str) -> list[Resemblance]:
        """The column, other than the `tested`, that explains most of each factor, if it is much."""
        n, names = len(samples), list(self.names)
        factors = _unit(factors)
        shares = [(_unit(self.numbers[samples]).T @ factors) ** 2]
        for name, codes in self.labels.items():
            _, codes, sizes = np.unique(codes[samples], return_inverse=True, return_counts=True)
            if 1 < len(sizes) <= n / SAMPLES_PER_LEVEL:
                sums = np.column_stack([np.bincount(codes, factor) for factor in factors.T])
                within = 1 - (1 / sizes) @ sums**2
                shares.append(1 - within[None] * (n - 1) / (n - len(sizes)))
                names.append(name)
        table = np.concatenate(shares) * (np.array(names, object) != tested)[:, None]
        return [
            {"factor": number, "column": names[own.argmax()], "share": round(float(own.max()), 2)}
            for number, own in enumerate(table.T, start=1)
            if own.max(initial=0) >= max(LEAST_SHARE, min(BEYOND_CHANCE / n, 0.7))
        ]


def _unit(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    unit: Floats = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    return unit
