"""From a table's columns to site ids and one value a sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichway.data.matrix import Rows
from whichway.data.notation import missing_numbers
from whichway.io.matrices.options import MatrixOptions, Scale
from whichway_core import Array, Floats, InputError, Ints

INTENSITY_OFFSET = 100
"""Illumina's beta is M / (M + U + 100), which steadies it where both signals are faint."""

LOW_DEPTH = "values with fewer reads than min_depth"
UNDETECTED = "values with a detection p-value above detection_p"


@dataclass(frozen=True, eq=False)
class Recipe:
    """Which columns of a table make each sample's value.

    `values` holds the value or methylated signal, and `partners` the unmethylated signal or, where
    `totals`, all the reads. `detection` is -1 without p-values. `counts` says signals are reads.
    """

    site_columns: tuple[int, ...]
    values: Ints
    options: MatrixOptions
    partners: Ints | None = None
    detection: Ints | None = None
    counts: bool = False
    totals: bool = False
    decimal_comma: bool = True

    @cached_property
    def columns(self) -> Ints:
        """All that `apply` needs, in increasing order."""
        groups = (self.values, self.partners, self.detection)
        return np.setdiff1d(np.concatenate([group for group in groups if group is not None]), [-1])

    @property
    def scale(self) -> Scale | None:
        return None if self.partners is None else "beta"

    def apply(self, sites: Array, raw: Floats) -> Rows:
        """(sites × `columns`) numbers → (sites × samples) values, with failed ones masked."""
        if self.partners is None and self.detection is None:
            return Rows(sites, raw)
        values, depths = self._take(raw, self.values), None
        masks, dropped = {}, {}
        if self.partners is not None:
            methylated, other = self._signal(values), self._signal(self._take(raw, self.partners))
            total = other if self.totals else methylated + other
            if (excess := (methylated > total).any(axis=1)).any():
                raise InputError(
                    f"The site {sites[excess][0]!r} has more methylated reads than reads. Correct "
                    'it or, if the columns hold percentages, set scale = "percent".'
                )
            with np.errstate(invalid="ignore"):
                values = methylated / (total if self.counts else total + INTENSITY_OFFSET)
            if self.counts:
                masks[LOW_DEPTH] = total < self.options.min_depth
                depths = np.nan_to_num(total, posinf=0).astype(np.uint32)
        if self.detection is not None:
            failed = self._take(raw, self.detection) > self.options.detection_p
            masks[UNDETECTED] = failed & (self.detection >= 0)
        for reason, mask in masks.items():
            if count := int(np.count_nonzero(mask & ~np.isnan(values))):
                dropped[reason] = count
                values[mask] = np.nan
        return Rows(sites, values, dropped, depths)

    def _take(self, raw: Floats, positions: Ints) -> Floats:
        return raw.take(np.searchsorted(self.columns, positions), axis=1)

    def _signal(self, signal: Floats) -> Floats:
        """A negative intensity is background noise, and 0. A negative count stands for missing."""
        coded = np.isin(signal, missing_numbers(self.options.missing)) | self.counts & (signal < 0)
        return np.where(coded, np.nan, np.maximum(signal, 0, dtype=np.float64))
