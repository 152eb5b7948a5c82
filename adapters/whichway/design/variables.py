"""One column of the sample table as numbers: a measurement, or the codes of its levels."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from whichway.design.column_types import MOST_LEVELS as MOST_LEVELS
from whichway.design.column_types import is_absent, missing_fix, typed_column
from whichway_core import Floats, InputError, Ints, Kind, Mask

BATCH_WORDS = re.compile(
    r"batch|slide|plate|chip|sentrix|barcode|cohort|(?<![a-z])"
    r"(array|cent(er|re)|site|lab|run|lane|well|row|col|column|position|study|family|id)(?![a-z])"
)
UNIT_NAMES = re.compile(
    r"((matched|twin|sib).?)?(pair|donor|patient|subject|twin|person|individual|participant|set"
    r"|match|block|stratum|strata|cluster|animal|mouse|litter|cage|household|fam|[fips]id"
    r"|couple|dyad|trio|sibship|pedigree|proband|volunteer|(risk|case).?set)s?"
    r".?(id|no|nr|num|number|code|#)?"
)
"""Whole names only: `donor_bmi` is a measurement."""
ID_WORD = re.compile(r"(?<![a-z])id(?![a-z])")
MEASURE_WORDS = re.compile(r"(?<![a-z])(age|years?|months?|weeks?|days?|score|count|dose)(?![a-z])")
SAMPLE_ID = "sample id"
"""Messages name an entry by an index of this name, and otherwise by its position."""
SERIAL_NUMBER = 1e6
FEWEST_ANONYMOUS_BATCHES = 4
MISSING_CODES = (
    *(sign * code for sign in (1, -1) for code in (99, 99.9, 777, 888, 998, 999, 999.9, 9999)),
    *(9, 99999, -7, -8, -9, -9.9, -9.99, -77, -88, -98, -99999),
)
SURVEY_CODES = (7, 8, 9, 77, 88, 97, 98, 99)
"""For "refused" and "don't know", among a few small codes. They often come together."""


@dataclass(frozen=True, eq=False)
class Variable:
    """`values` is NaN where missing. With `levels`, it holds positions in that list."""

    name: str
    values: Floats
    levels: tuple[str, ...] | None = None

    @classmethod
    def of(
        cls, name: str, column: Any, *, categorical: bool = False, numeric: bool = False
    ) -> Self:
        """Type a column, and refuse it where it has more than one reading.

        Parameters
        ----------
        name
            What messages and results call it.
        column
            Any one-dimensional values. Text and dates are typed as a file's cells are, and a
            pandas category keeps its levels and their order.
        categorical, numeric
            What the user has declared. `numeric` vouches for values such as -9 and 999.

        Returns
        -------
        Numbers, unless `categorical`; otherwise the codes of levels.
        """
        series = pd.Series(column, name=name).infer_objects()
        if series.index.name != SAMPLE_ID:
            series.index = pd.RangeIndex(1, len(series) + 1, name="entry")
        is_factor = isinstance(series.dtype, pd.CategoricalDtype)
        if not is_factor and (categorical or series.dtype.kind in "OSM"):
            cells = series.astype(object).map(_label).where(series.notna(), "")
            series = typed_column(cells, categorical=categorical, numeric=numeric)
        if isinstance(series.dtype, pd.CategoricalDtype):
            factor = pd.Categorical(series)
            labels = pd.Series([_label(level) for level in factor.categories], dtype="str")
            absent = is_absent(labels, ()).to_numpy()
            factor = factor.set_categories(factor.categories[~absent])
            codes = np.where(factor.codes < 0, np.nan, factor.codes)
            return cls(name, codes, tuple(labels[~absent]))
        if series.dtype.kind not in "biuf":
            raise InputError(f"{name!r} holds {series.dtype} values. Convert them to real numbers.")
        numbers = series.to_numpy(np.float64, na_value=np.nan, copy=True)
        if np.isinf(numbers).any():
            raise InputError(f"{name!r} has an infinite value. Correct it or make it NaN.")
        if not numeric and (code := likely_code(numbers)) is not None:
            raise InputError(
                f"{name!r} holds {code:g}, apart from its other values. If that stands for a "
                f"missing value, {missing_fix(f'{code:g}')}; if it is a real value, "
                "list the column under numeric."
            )
        return cls(name, numbers)

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    @property
    def kind(self) -> Kind:
        low, high = self.values.min(), self.values.max()
        if ((self.values == low) | (self.values == high)).all():
            return Kind.TWO_LEVEL
        return Kind.CONTINUOUS if self.levels is None else Kind.CATEGORICAL

    @property
    def has_unordered_levels(self) -> bool:
        return len(self.levels or ()) > 2

    @property
    def has_too_many_levels(self) -> bool:
        """To be tested: past `MOST_LEVELS`, or with under two samples a level."""
        return len(self.levels or ()) > min(MOST_LEVELS, np.sum(~self.missing) / 2)

    def take(self, samples: Ints) -> Self:
        """These complete samples, with the levels that occur among them."""
        values = self.values[samples]
        if self.levels is None:
            return type(self)(self.name, values)
        used, codes = np.unique(values, return_inverse=True)
        return type(self)(self.name, 1.0 * codes, tuple(self.levels[int(code)] for code in used))

    def among(self, samples: Mask) -> Self:
        """Missing outside these samples, and with only the levels that occur among them."""
        present = np.flatnonzero(samples & ~self.missing)
        inside, values = self.take(present), np.full(len(samples), np.nan)
        values[present] = inside.values
        return type(self)(self.name, values, inside.levels)

    def columns(self) -> Floats:
        """(samples × k) design columns: the values, or a 0/1 column per level but the first."""
        if self.levels is None:
            return self.values[:, None]
        return np.asarray(self.values[:, None] == np.arange(1, len(self.levels)), float)

    def as_levels(self) -> Self:
        """With each distinct number as a level. It must have no gaps."""
        if self.levels is not None:
            return self
        distinct, codes = np.unique(self.values, return_inverse=True)
        return type(self)(self.name, 1.0 * codes, tuple(f"{value:g}" for value in distinct))

    def is_named_like_id(self) -> bool:
        is_named_so = UNIT_NAMES.fullmatch(name := words_of(self.name)) or ID_WORD.search(name)
        return bool(is_named_so) and len(np.unique(self.values[~self.missing])) > 2

    def could_name_people(self) -> bool:
        """Whether it is named like an id, or has more values than each value has samples."""
        present = self.values[~self.missing]
        return self.is_named_like_id() or len(np.unique(present)) ** 2 > len(present)

    def looks_like_batch(self) -> bool:
        """Whole numbers named like a batch or a pair, long like a barcode, or dealt out evenly."""
        labels, counts = np.unique(self.values[~self.missing], return_counts=True)
        if self.levels is not None or len(labels) < 3 or (labels % 1).any():
            return False
        if names_a_measure(name := words_of(self.name)):
            return False
        if BATCH_WORDS.search(name) or UNIT_NAMES.fullmatch(name):
            return True
        numbered = labels[0] in (0, 1) and labels[-1] - labels[0] == len(labels) - 1
        even = len(labels) >= FEWEST_ANONYMOUS_BATCHES and counts.max() <= 3 * counts[:-1].min()
        paired = len(labels) > FEWEST_ANONYMOUS_BATCHES and np.mean(counts == 2) >= 0.8
        shared = counts.mean() >= 3 and (labels[0] >= SERIAL_NUMBER or (numbered and even))
        return bool(paired or shared)


def names_a_measure(name: str) -> bool:
    """Whether a column is called something like `age` or `packYears`."""
    return bool(MEASURE_WORDS.search(words_of(name)))


def words_of(name: str) -> str:
    """A column's name in lower case, with `packYears` as `pack_years`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def likely_code(numbers: Floats) -> float | None:
    """A usual code for a missing value, such as -9 or 999, that stands apart from the rest."""
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    # Single precision, since that is how Stata and some Parquet files store 99.9.
    coded = np.isin(distinct.astype(np.float32), np.array(MISSING_CODES, np.float32))
    if len(others := distinct[~coded]) < 2:
        return None
    if others[0] == -1 and others[1] > 1 and len(others) > 5:
        return -1.0
    answers = others[~np.isin(others, SURVEY_CODES)]
    if 1 < len(answers) < 7 and answers[0] in (0, 1) and (np.diff(answers) == 1).all():
        # Among answers coded 1, 2, 3…, only a value far above them is a code: a count can be 9.
        far = distinct[distinct - answers[-1] >= 3 * np.ptp(answers)]
        if len(far := far[far >= 9]):
            return float(far[-1])
    are_fractions = np.mean(others != others.round(1)) > 0.5
    for code, count in zip(distinct[coded], counts[coded], strict=True):
        gap = max(others[0] - code, code - others[-1])
        # A smaller gap will do for the commonest value, or for a whole number among fractions.
        stands_out = count > max(2, counts[~coded].max()) or (code % 1 == 0 and are_fractions)
        widths = 3 if code == 9 else 0.25 if stands_out and gap > 3 else 1
        if gap > widths * np.ptp(others) or code < 0 <= others[0]:
            return float(code)
    return None


def _label(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return value.decode() if isinstance(value, bytes) else str(value)
