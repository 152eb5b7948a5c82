"""The first pass: draws of sites from the whole matrix, fixed by their ids alone.

Each id is hashed, and the usable sites with the lowest hashes are drawn. So a draw does not depend
on the order of the file, on its parts or on the seed. One reading serves all of a scan's draws.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import pandas as pd

from whichway.data.draws import Draw, usable
from whichway.data.matrix import Part, order_by_id, read_where
from whichway.data.reordering import take_samples
from whichway.data.selection import apply_rules, without_rules
from whichway.data.site_ids import id_series
from whichway.engine.passes import Batch
from whichway.methylation.scan import Scan
from whichway_core import Array, Floats, Ints, Mask

MOST_SITES = 20_000
MOST_CELLS = 40_000_000
AT_LEAST = 1_000
SPARE = 1.15
"""A part gives a little more than its share, since some of its sites are not usable."""
END_OF_KEYS = 2**64
STRUCTURE = "structure"


@dataclass(frozen=True, eq=False)
class Wish:
    """Up to `most` sites: of all, or only of the few that `sought` marks by their ids.

    Sites that the study excludes are drawn only `with_excluded`.
    """

    most: int
    sought: "Callable[[pd.Series[str]], Mask] | None" = None
    with_excluded: bool = False


def structure_wish(samples: int) -> Wish:
    return Wish(min(MOST_SITES, max(MOST_CELLS // samples, AT_LEAST)))


def draw_sites(scan: Scan) -> Draw:
    """The draw in which groups and factors are sought. The scan holds it no longer."""
    draw_all(scan, {STRUCTURE: structure_wish(len(scan.cohort.samples))})
    return scan.draws.pop(STRUCTURE)


def draw_all(scan: Scan, wishes: Mapping[str, Wish]) -> None:
    """Add to `scan.draws` those that it lacks: a share of each part, and more if that is short."""
    matrix, order = scan.cohort.whole, order_by_id(scan.cohort.sample_ids)
    short = {
        name: _Gathering(wish, wish.most / (1 if wish.sought else max(matrix.part_count - 1, 1)))
        for name, wish in wishes.items()
        if name not in scan.draws
    }
    for attempt in count(1):
        if not short:
            return
        task = _Lowest({name: one.ask() for name, one in short.items()}, order, scan.cohort.scale)
        # The label names the saved parts too, so it says which draws they hold.
        label = ", ".join(short) + (f" {attempt}" if attempt > 1 else "")
        for batch in scan.passes.run(label, task, matrix.parts(), matrix.part_count):
            for name, gathering in short.items():
                gathering.add(batch, name)
        for name in [name for name, gathering in short.items() if gathering.is_complete()]:
            found = short.pop(name)
            scan.draws[name] = Draw(found.sites[0], found.values[0], np.argsort(order))


@dataclass(frozen=True, eq=False)
class _Ask:
    """Of one part: the `quota` sites whose keys are the lowest from `start` on."""

    wish: Wish
    start: int
    quota: int

    def rows(self, keys: Array, eligible: Mask) -> tuple[Ints, int]:
        """Those, and the key below which they are all that the part has."""
        rows = np.flatnonzero(eligible & (keys >= np.uint64(self.start)))
        if len(rows) <= self.quota:
            return rows, END_OF_KEYS
        limit = np.partition(keys[rows], self.quota)[self.quota]
        return rows[keys[rows] < limit], int(limit)


@dataclass(frozen=True, eq=False)
class _Lowest:
    """Reads what is asked of a part. Its batch marks each draw's rows, and gives its limit."""

    asks: dict[str, _Ask]
    order: Ints
    scale: str | None

    def __call__(self, part: Part) -> Batch:
        part, rules = without_rules(part)
        marks: dict[str, Array] = {}
        limits: dict[str, int] = {}
        wishes = {name: ask.wish for name, ask in self.asks.items()}

        def choose(ids: Array) -> Ints:
            keys, texts, chosen = _keys(ids), id_series(ids), {}
            for name, wish in wishes.items():
                eligible = apply_rules(() if wish.with_excluded else rules, texts)[0]
                eligible &= wish.sought(texts) if wish.sought else True
                chosen[name], limits[name] = self.asks[name].rows(keys, eligible)
            rows = np.unique(np.concatenate(list(chosen.values())))
            marks.update({name: np.isin(rows, own) for name, own in chosen.items()}, key=keys[rows])
            return rows

        rows = read_where(part, choose)
        rows = rows.take(kept := np.flatnonzero(usable(rows.values)))
        columns = {name: mark[kept] for name, mark in marks.items()}
        values = take_samples(rows.values, self.order)[0]
        if rows.depths is not None and self.scale != "M" and len(kept):
            from whichway.data.read_depth import level_depths

            depths, percent = rows.depths.take(self.order, axis=1), self.scale == "percent"
            levelled = level_depths(values, depths, columns["key"], percent=percent)
            # Levelling adds noise, which the sites of a panel are better without.
            sought = [columns[name] for name, wish in wishes.items() if wish.sought]
            values = np.where(np.any(sought, axis=0)[..., None], values, levelled)
        columns["values"] = values.astype(np.float32, copy=False)
        return Batch(rows.sites, [columns], limits)


def _keys(ids: Array) -> Array:
    keys: Array = pd.util.hash_array(np.asarray(ids, object), categorize=False)
    return keys


@dataclass(eq=False)
class _Gathering:
    """One draw's pieces so far. They hold every site whose key is below `limit`."""

    wish: Wish
    share: float
    limit: int = 0
    keys: list[Array] = field(default_factory=list)
    sites: list[Array] = field(default_factory=list)
    values: list[Floats] = field(default_factory=list)

    def ask(self) -> _Ask:
        start, self.limit, share = self.limit, END_OF_KEYS, SPARE * self.share
        return _Ask(self.wish, start, int(share + 4 * share**0.5 + 8))

    def add(self, batch: Batch, name: str) -> None:
        columns = batch.columns[0]
        self.limit = min(self.limit, batch.dropped[name])
        rows = slice(None) if columns[name].all() else columns[name]
        self.keys.append(columns["key"][rows])
        self.sites.append(batch.sites[rows])
        self.values.append(columns["values"][rows])
        if sum(map(len, self.keys)) > 2 * self.wish.most:
            self._keep_lowest()

    def is_complete(self) -> bool:
        """If not, the next reading asks for enough more."""
        self._keep_lowest()
        self.share *= min(1.5 * self.wish.most / max(len(self.keys[0]), 1), 100)
        return self.limit == END_OF_KEYS or len(self.keys[0]) == self.wish.most

    def _keep_lowest(self) -> None:
        """The pieces as one, in order of key. Each is copied straight to its place."""
        joined = np.concatenate(self.keys)
        order = np.argsort(joined, kind="stable")[: self.wish.most]
        order = order[joined[order] <= np.uint64(max(self.limit - 1, 0))]
        places = np.full(len(joined), -1)
        places[order] = np.arange(len(order))
        lowest = np.empty((len(order), self.values[0].shape[1]), np.float32)
        edges = np.cumsum([len(piece) for piece in self.keys])
        for piece, own in zip(self.values, np.split(places, edges[:-1]), strict=True):
            lowest[own[own >= 0]] = piece[own >= 0]
        self.keys, self.values = [joined[order]], [lowest]
        self.sites = [np.concatenate(self.sites)[order]]
