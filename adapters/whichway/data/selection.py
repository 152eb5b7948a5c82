"""Some of a matrix's samples and sites, chosen as each part is read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from whichway.data.matrix import Matrix, Part, Rows, read_where
from whichway.data.site_ids import id_series
from whichway_core import Array, Ints, Mask

if TYPE_CHECKING:
    import pandas as pd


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


@dataclass(frozen=True, eq=False)
class SampleChoice:
    """The columns to take, sample after sample, and where each sample's columns start."""

    columns: Ints
    starts: Ints

    def of(self, rows: Rows) -> Rows:
        """A sample's columns are averaged; where their reads are known, those are pooled."""
        values = rows.values.take(self.columns, axis=1)
        depths = None if rows.depths is None else rows.depths.take(self.columns, axis=1)
        if len(self.starts) < len(self.columns):
            observed = ~np.isnan(values)
            weights = (observed if depths is None else observed * depths).astype(values.dtype)
            totals = np.add.reduceat(weights, self.starts, axis=1)
            sums = np.add.reduceat(np.where(observed, values, 0) * weights, self.starts, axis=1)
            with np.errstate(invalid="ignore"):  # 0/0 leaves a sample missing.
                values = sums / totals
            depths = None if depths is None else totals.astype(depths.dtype)
        return replace(rows, values=values, depths=depths)


@dataclass(frozen=True, eq=False)
class SelectedPart:
    part: Part
    samples: SampleChoice | None
    rules: tuple[SiteRule, ...]

    def read(self, rows: Ints | None = None) -> Rows:
        read = self._kept(self.part.read(), rows) if self.rules else self.part.read(rows)
        return read if self.samples is None else self.samples.of(read)

    def read_where(self, choose: Callable[[Array], Ints]) -> Rows:
        def among_kept(sites: Array) -> Ints:
            kept = np.flatnonzero(apply_rules(self.rules, id_series(sites))[0])
            return kept[choose(sites[kept])]

        read = read_where(self.part, among_kept if self.rules else choose)
        return read if self.samples is None else self.samples.of(read)

    def _kept(self, read: Rows, rows: Ints | None) -> Rows:
        kept, dropped = apply_rules(self.rules, id_series(read.sites))
        if rows is None and kept.all():
            return read
        chosen = np.flatnonzero(kept)[slice(None) if rows is None else rows]
        return replace(read.take(chosen), dropped=read.dropped | dropped)


def without_rules(part: Part) -> tuple[Part, tuple[SiteRule, ...]]:
    """The part with all its sites, and the rules that would drop some."""
    return (replace(part, rules=()), part.rules) if isinstance(part, SelectedPart) else (part, ())


class SelectedMatrix:
    """`columns` gives each sample's id and its columns in `matrix`, which are averaged."""

    def __init__(
        self, matrix: Matrix, columns: dict[str, list[int]], rules: Sequence[SiteRule] = ()
    ) -> None:
        self.name = matrix.name
        self.samples = list(columns)
        self.sequential = matrix.sequential
        self.part_count = matrix.part_count
        self._matrix = matrix
        self._rules = tuple(rules)
        groups = list(columns.values())
        self._choice = None
        if groups != [[column] for column in range(len(matrix.samples))]:
            starts = np.cumsum([0, *map(len, groups[:-1])])
            self._choice = SampleChoice(np.concatenate(groups), starts)

    def parts(self) -> Iterator[Part]:
        for part in self._matrix.parts():
            is_whole = self._choice is None and not self._rules
            yield part if is_whole else SelectedPart(part, self._choice, self._rules)
