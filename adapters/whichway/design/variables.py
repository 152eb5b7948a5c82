"""One column of the sample table as numbers: a measurement, or the codes of its levels."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from whichway_core import Floats, InputError, Ints, Kind, Mask

BATCH_WORDS = re.compile(
    r"batch|slide|plate|chip|sentrix|barcode|cohort|(?<![a-z])"
    r"(array|cent(er|re)|site|lab|run|lane|well|row|col|column|position|study|family|id)(?![a-z])"
)
MEASURE_WORDS = re.compile(r"(?<![a-z])(age|years?|months?|weeks?|days?|score|count|dose)(?![a-z])")
SERIAL_NUMBER = 1e6
FEWEST_ANONYMOUS_BATCHES = 4


@dataclass(frozen=True, eq=False)
class Variable:
    """`values` is NaN where missing. With `levels`, it holds positions in that list."""

    name: str
    values: Floats
    levels: tuple[str, ...] | None = None

    @classmethod
    def of(cls, name: str, column: Any, *, categorical: bool = False) -> Self:
        """Numbers stay numbers unless `categorical`; text and pandas categories become levels."""
        if not categorical and not isinstance(getattr(column, "dtype", None), pd.CategoricalDtype):
            numbers = _as_numbers(name, column)
            if numbers is not None:
                if np.isinf(numbers).any():
                    raise InputError(f"{name!r} has an infinite value. Correct it or make it NaN.")
                return cls(name, numbers)
        factor = pd.Categorical(pd.Series(column).replace("", None))
        levels = tuple(f"{v:.15g}" if isinstance(v, float) else str(v) for v in factor.categories)
        return cls(name, np.where(factor.codes < 0, np.nan, factor.codes), levels)

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    @property
    def kind(self) -> Kind:
        low, high = self.values.min(), self.values.max()
        if ((self.values == low) | (self.values == high)).all():
            return Kind.TWO_LEVEL
        return Kind.CONTINUOUS if self.levels is None else Kind.CATEGORICAL

    def take(self, samples: Ints) -> Self:
        """These complete samples, with the levels that occur among them."""
        values = self.values[samples]
        if self.levels is None:
            return type(self)(self.name, values)
        used, codes = np.unique(values, return_inverse=True)
        return type(self)(self.name, 1.0 * codes, tuple(self.levels[int(code)] for code in used))

    def columns(self) -> Floats:
        """(samples × k) design columns: the values, or a 0/1 column per level but the first."""
        if self.levels is None:
            return self.values[:, None]
        return np.asarray(self.values[:, None] == np.arange(1, len(self.levels)), float)

    def looks_like_batch(self) -> bool:
        """Whole numbers that are named like a batch, long like a barcode, or dealt out evenly."""
        labels, counts = np.unique(self.values[~self.missing], return_counts=True)
        if self.levels is not None or len(labels) < 3 or (labels % 1).any():
            return False
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.name).lower()
        if MEASURE_WORDS.search(name):
            return False
        if BATCH_WORDS.search(name):
            return True
        numbered = labels[0] in (0, 1) and labels[-1] - labels[0] == len(labels) - 1
        even = len(labels) >= FEWEST_ANONYMOUS_BATCHES and counts.max() <= 3 * counts[:-1].min()
        return bool(counts.mean() >= 3 and (labels[0] >= SERIAL_NUMBER or (numbered and even)))


def _as_numbers(name: str, column: Any) -> Floats | None:
    """The column as floats, or None where it is text. Numbers with a stray word are refused."""
    array = np.asarray(column)
    if array.dtype.kind in "biuf":
        return array.astype(np.float64)
    if array.dtype.kind not in "OUST":
        raise InputError(f"{name!r} holds {array.dtype} values. Convert them to real numbers.")
    cells = pd.Series(array, dtype=object)
    present = cells.notna() & (cells != "")
    numbers = pd.to_numeric(cells.where(present), errors="coerce")
    words = cells[present & numbers.isna()]
    if words.empty:
        return numbers.to_numpy(np.float64, na_value=np.nan)
    if numbers.nunique() > words.nunique() and len(words) < present.sum() / 2:
        raise InputError(
            f"{name!r} holds numbers, but also the non-numeric value {words.iloc[0]!r} (entry "
            f"{words.index[0] + 1}). Correct it, or declare the column categorical."
        )
    return None
