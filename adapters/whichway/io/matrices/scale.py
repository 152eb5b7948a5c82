"""Tell beta, percent and M-values apart, and catch codes for missing values among them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whichway.data.matrix import Rows
from whichway.io.matrices.options import Scale
from whichway.io.text.spelling import is_summary
from whichway_core import Array, Floats, InputError, Ints

PLAUSIBLE: dict[Scale, tuple[float, float]] = {
    "beta": (-0.5, 1.5),
    "percent": (-0.5, 150),
    "M": (-50, 50),
}
"""Wider than each scale, since normalisation and batch correction overshoot a little."""

_USUAL_CODES = (-1, -9, -99, -999, -9999, 999, 9999)
_TELLING_QUANTILES = (0.02, 0.98)


def refuse_totals(ids: Sequence[str] | Array, name: str) -> None:
    for label in ids[-3:]:
        if is_summary(re.sub(r":\d*$", "", label)):  # It may stand in the column of chromosomes.
            raise InputError(f"{name} has a row {label!r}, which is not data. Remove it.")


def detect_scale(preview: Rows, screen: "Screen") -> Scale:
    """Judged on the samples that the study uses, or on all if the preview has none of those."""
    name, width = screen.name, preview.values.shape[1]
    columns = [column for column in screen.checked if column < width] or list(range(width))
    values = preview.values[:, columns]
    finite = values[np.isfinite(values)]
    fractions = finite[finite != np.round(finite)]
    # Codes for missing values are whole numbers, and must not decide.
    telling = fractions if len(fractions) > len(finite) / 5 else finite
    telling = telling[~np.isin(telling, _USUAL_CODES)]
    if not len(telling):
        return "beta"
    low, high = np.quantile(telling, _TELLING_QUANTILES)
    if high > PLAUSIBLE["percent"][1] or low < PLAUSIBLE["M"][0]:
        raise InputError(
            f"{name} holds values from {telling.min():g} to {telling.max():g}, which are not beta, "
            "percent or M-values. Signals need columns such as 'S1 Methylated signal' and 'S1 "
            'Unmethylated signal\'. To use the values as they are, set scale = "M".'
        )
    # Xena's beta - 0.5 is signed too, but stays within 0.5.
    is_signed = np.mean(telling < 0) > 0.25 and np.abs(telling).max() > 0.5
    if (low < -0.5 and high < 50) or (is_signed and high <= 1.5):
        # -9 is a possible M-value, but then it is no commoner than its neighbours.
        if np.sum(finite == -9) > max(2, 0.7 * np.sum(np.abs(finite + 9) <= 1)):
            raise InputError(
                f"{name} holds M-values, and many of them are exactly -9. If that stands "
                'for a missing value, add missing = [-9]; to use it as it is, set scale = "M".'
            )
        return "M"
    _require_one_scale(values, [screen.samples[column] for column in columns], name)
    return "percent" if high > 1.5 else "beta"


def _require_one_scale(values: Floats, samples: Sequence[str], name: str) -> None:
    known = np.isfinite(values) & (values != np.round(values))
    count = known.sum(axis=0)
    large = (known & (values > 1.5)).sum(axis=0)
    as_percent, as_beta = (count >= 20) & (large > 0.8 * count), (count >= 20) & (large == 0)
    if as_percent.any() and as_beta.any():
        raise InputError(
            f"{name}: {samples[as_beta.argmax()]!r} holds beta values, but "
            f"{samples[as_percent.argmax()]!r} does not. Put all samples on one scale, and remove "
            "columns that are not samples; or set scale, to use the values as they are."
        )


@dataclass(frozen=True, eq=False)
class Screen:
    """Makes the user's codes and infinities missing, and refuses values that are off the scale.

    Where the scale `is_given`, only usual codes among beta values or percentages are refused. Only
    the `checked` columns can cause a refusal: the others are in no analysis.
    """

    name: str
    samples: Sequence[str]
    codes: tuple[float, ...]
    checked: Ints
    scale: Scale = "M"
    is_given: bool = True
    """With these defaults no value is refused, as is needed before the scale is known."""

    def __call__(self, rows: Rows) -> Rows:
        refuse_totals(rows.sites, self.name)
        if self.codes:
            coded = np.isin(rows.values, np.array(self.codes, rows.values.dtype))
            rows = replace(rows, values=np.where(coded, np.nan, rows.values))
        low, high = (ufunc.reduce(rows.values, None, initial=0) for ufunc in (np.fmin, np.fmax))
        if np.isinf([low, high]).any():
            rows = rows.without_infinities()
        least, most = PLAUSIBLE[self.scale]
        if (low < least or high > most) and not (self.is_given and self.scale == "M"):
            self._require_scale(rows, least, most)
        return rows

    def _require_scale(self, rows: Rows, least: float, most: float) -> None:
        """Off the scale, refuses any whole number, and others that fill much of a row or column."""
        checked = self.checked[self.checked < rows.values.shape[1]]
        values = rows.values[:, checked]
        off = (values < least) | (values > most)
        off &= np.isin(values, _USUAL_CODES) if self.is_given else True
        refused = off & (values == values.round())
        for axis in (0, 1):
            refused |= off & (off.sum(axis, keepdims=True) >= max(3, off.shape[axis] / 4))
        if refused.any():
            row, column = np.argwhere(refused)[0]
            value = values[row, column]
            fix = f"Correct it or, if it stands for a missing value, add missing = [{value:g}]."
            if value % 1:
                fix = "So are many more. Put all values on one scale or, if they are, set `scale`."
            raise InputError(
                f"{self.name}, site {rows.sites[row]!r}, sample {self.samples[checked[column]]!r}: "
                f"{value:g} is off the {self.scale} scale. {fix}"
            )


def scale_of(values: Floats) -> Scale:
    """By their range alone, for values that come from no matrix file."""
    some = values[:: values.size // 100_000 + 1]
    if not len(finite := some[np.isfinite(some)]):
        return "beta"
    (low, high), (least, most) = np.quantile(finite, _TELLING_QUANTILES), PLAUSIBLE["beta"]
    return "M" if low < least else "percent" if high > most else "beta"


def as_betas(values: Floats, scale: str) -> Floats:
    if scale == "M":
        return np.asarray(1 / (1 + np.exp2(-np.clip(values, *PLAUSIBLE["M"]))))
    return values / 100 if scale == "percent" else values
