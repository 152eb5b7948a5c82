"""Some of a matrix's samples and sites, chosen as each part is read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd

from whichway.data.matrix import Matrix, Part, Rows, read_where
from whichway.data.site_ids import id_series
from whichway_core import Array, Ints, Mask

Change: TypeAlias = Callable[[Rows], Rows]
"""Keeps the sites, and may alter their values or refuse them."""


class Sites(Protocol):
    """A set of sites that pickles small."""

    def holds(self, sites: "pd.Series[str]") -> Mask: ...


@dataclass(frozen=True, eq=False)
class SiteRule:
    """Drop these sites, or with `keep` all others, and count them under `reason`."""

    reason: str
    sites: Sites
    keep: bool = False


def apply_rules(rules: Sequence[SiteRule], sites: "pd.Series[str]") -> tuple[Mask, dict[str, int]]:
    """Which sites stay, and how many each rule was the first to drop."""
    kept = np.ones(len(sites), bool)
    dropped = {}
    for rule in rules:
        out = kept & (rule.sites.holds(sites) != rule.keep)
        if out.any():
            dropped[rule.reason] = int(out.sum())
            kept &= ~out
    return kept, dropped


def _of_samples(columns: Ints, starts: Ints, rows: Rows) -> Rows:
    """Sample i is the mean of `columns[starts[i]:starts[i + 1]]`, weighted by any reads."""
    values = rows.values.take(columns, axis=1)
    depths = None if rows.depths is None else rows.depths.take(columns, axis=1)
    if len(starts) < len(columns):
        observed = ~np.isnan(values)
        weights = (observed if depths is None else observed * depths).astype(values.dtype)
        totals = np.add.reduceat(weights, starts, axis=1)
        sums = np.add.reduceat(np.where(observed, values, 0) * weights, starts, axis=1)
        with np.errstate(invalid="ignore"):  # 0/0 leaves a sample missing.
            values = sums / totals
        depths = None if depths is None else totals.astype(depths.dtype)
    return replace(rows, values=values, depths=depths)


@dataclass(frozen=True, eq=False)
class SelectedPart:
    """The sites of `part` that the rules keep, with `change` applied to their values."""

    part: Part
    change: Change
    rules: tuple[SiteRule, ...] = ()

    def read(self, rows: Ints | None = None) -> Rows:
        if not self.rules:
            return self.change(self.part.read(rows))
        read = self.part.read()
        kept, dropped = apply_rules(self.rules, id_series(read.sites))
        if rows is not None or dropped:
            chosen = np.flatnonzero(kept)[slice(None) if rows is None else rows]
            read = replace(read.take(chosen), dropped=read.dropped | dropped)
        return self.change(read)

    def read_where(self, choose: Callable[[Array], Ints]) -> Rows:
        def among_kept(sites: Array) -> Ints:
            kept = np.flatnonzero(apply_rules(self.rules, id_series(sites))[0])
            return kept[choose(sites[kept])]

        return self.change(read_where(self.part, among_kept if self.rules else choose))


def without_rules(part: Part) -> tuple[Part, tuple[SiteRule, ...]]:
    """The part with all its sites, and the rules that would drop some."""
    return (replace(part, rules=()), part.rules) if isinstance(part, SelectedPart) else (part, ())


class SelectedMatrix:
    """`columns` gives each sample's id and its columns in `matrix`, which are averaged."""

    def __init__(
        self, matrix: Matrix, columns: dict[str, list[int]], rules: Sequence[SiteRule] = ()
    ) -> None:
        self.name, self.samples = matrix.name, list(columns)
        self.sequential, self.part_count = matrix.sequential, matrix.part_count
        self._matrix, self._rules, groups = matrix, tuple(rules), list(columns.values())
        self._change: Change = Rows.read
        if groups != [[column] for column in range(len(matrix.samples))]:
            starts = np.cumsum([0, *map(len, groups[:-1])])
            self._change = partial(_of_samples, np.concatenate(groups), starts)

    def parts(self) -> Iterator[Part]:
        return (SelectedPart(part, self._change, self._rules) for part in self._matrix.parts())
