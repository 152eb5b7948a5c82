"""Which sample column each hidden factor resembles, so that a reader can tell what it is."""

import numpy as np
import pandas as pd

from whichway.design.groups import codes_of, groupings_in, renumbered
from whichway.design.variables import Variable
from whichway.methylation.structure import limits
from whichway_core import Floats, InputError, Ints
from whichway_numerics.groups import Grouping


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
        for slides in groupings_in(samples):
            if not slides.names[0].startswith(("'", '"')):  # They are no column of their own.
                self.labels[slides.names[0]] = slides.codes
        self.names = list(numbers)
        self.numbers = np.array(list(numbers.values())).reshape(len(numbers), len(samples)).T

    def resembling(self, factors: Floats, samples: Ints, tested: str) -> list[str]:
        """For each factor, the column other than the `tested` that explains most of it, or ""."""
        n, names = len(samples), ["", *self.names]
        factors = _unit(factors)
        # No column at all competes too, with what the best of many would explain by chance.
        least = max(2 * limits.FOLLOWS, min(12 / n, limits.NESTED))
        shares = [np.full((1, factors.shape[1]), least)]
        shares.append((_unit(self.numbers[samples]).T @ factors) ** 2)
        for name, codes in self.labels.items():
            levels = Grouping(renumbered(codes[samples]))
            if 1 < len(levels.sizes) <= n / 2:
                within = np.sum(levels.deviations(factors) ** 2, axis=0, keepdims=True)
                shares.append(1 - within * (n - 1) / (n - len(levels.sizes)))
                names.append(name)
        table = np.concatenate(shares) * (np.array(names, object) != tested)[:, None]
        return [names[best] for best in table.argmax(axis=0)]


def _unit(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    unit: Floats = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    return unit
