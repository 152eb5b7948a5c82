"""The first pass: draws of sites from the whole matrix, fixed by their ids alone.

Each id is hashed, and the usable sites with the lowest hashes are drawn. So a draw does not depend
on the order of the file, on its parts or on the seed. One reading serves all of a scan's draws.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.draws import Draw, usable
from whichway.data.links import GeneSource
from whichway.data.matrix import Part, order_by_id, read_where
from whichway.data.selection import apply_rules, without_rules
from whichway.data.site_ids import id_series
from whichway.design.terms import Term
from whichway.engine.passes import Batch
from whichway.methylation.scan import Scan
from whichway_core import Array, Ints, Mask

FEWEST_SITES, MOST_SITES = 1_000, 20_000
MOST_CELLS = 40_000_000
SPARE = 1.15
"""A part gives a little more than its share, since some of its sites are not usable."""
END_OF_HASHES = 2**64
STRUCTURE = "structure"


@dataclass(frozen=True, eq=False)
class Wish:
    """Up to `most` sites: of all, or only of the few that `sought` marks by their ids.

    Sites that the study excludes are drawn only `with_excluded`.
    """

    most: int
    sought: Callable[[Array], Mask] | None = None
    with_excluded: bool = False
    share: float = 0
    """How many of them are expected of each part."""

    def rows(self, hashes: Array, eligible: Mask) -> tuple[Ints, int]:
        """A part's eligible rows with the lowest hashes, and the first hash that it leaves out."""
        rows, share = np.flatnonzero(eligible), SPARE * self.share
        if len(rows) <= (quota := int(share + 4 * share**0.5 + 8)):
            return rows, END_OF_HASHES
        limit = np.partition(hashes[rows], quota)[quota]
        return rows[hashes[rows] < limit], int(limit)


def seeks_structure(term: Term) -> bool:
    return term.factors != 0 or term.groups is not False


def structure_wish(samples: int) -> Wish:
    return Wish(min(MOST_SITES, max(MOST_CELLS // samples, FEWEST_SITES)))


def draw_sites(scan: Scan) -> Draw:
    """The draw in which groups, factors and people's own slopes are sought."""
    draw_all(scan, {STRUCTURE: structure_wish(len(scan.cohort.samples))})
    return scan.draws[STRUCTURE]


def draw_all(scan: Scan, wishes: Mapping[str, Wish]) -> None:
    """Add to `scan.draws` those that it lacks: a share of each part, and more if that is short."""
    matrix, order = scan.cohort.whole, order_by_id(scan.cohort.sample_ids)
    # Only a stream takes longer to read again than the draws take to save.
    passes = scan.passes if matrix.sequential else replace(scan.passes, checkpoints=None)
    short = {
        name: replace(wish, share=wish.most / (1 if wish.sought else max(matrix.part_count - 1, 1)))
        for name, wish in wishes.items()
        if name not in scan.draws
    }
    for attempt in count(1):
        if not short:
            return
        task = partial(_read_lowest, dict(short), order, scan.cohort.scale)
        # The label names the saved parts too, so it says which draws they hold.
        label = ", ".join(short) + (f" {attempt}" if attempt > 1 else "")
        pools = {name: _Pool(name, wish.most) for name, wish in short.items()}
        for batch in passes.run(label, task, matrix.parts(), matrix.part_count):
            for pool in pools.values():
                pool.add(batch)
        for name, pool in pools.items():
            wish, lowest = short.pop(name), pool.lowest()
            if pool.limit == END_OF_HASHES or len(lowest.sites) == wish.most:
                scan.draws[name] = Draw(
                    lowest.sites, lowest.columns[0]["values"], np.argsort(order)
                )
            else:
                growth = min(1.5 * wish.most / max(len(lowest.sites), 1), 100)
                short[name] = replace(wish, share=growth * wish.share)


def annotation_of(sites: Array, genes: GeneSource | None) -> pd.DataFrame:
    """`gene`, `chr` and `pos`, indexed by the site's row, which may occur several times or not."""
    ids = pa.array(sites, pa.string())
    table = genes.annotate(ids) if genes and len(ids) else pd.DataFrame({"site": []})
    listed = pa.array(table["site"].astype("str")).cast(pa.string())
    rows = pc.index_in(listed, ids).fill_null(-1).to_numpy()
    known: pd.DataFrame = table[rows >= 0].reindex(columns=["gene", "chr", "pos"])
    return known.set_axis(rows[rows >= 0]).sort_index(kind="stable")


def _read_lowest(wishes: dict[str, Wish], order: Ints, scale: str | None, part: Part) -> Batch:
    """A column marks each draw's rows, and `dropped` has the first hash that each leaves out."""
    from whichway.data.reordering import take_samples

    part, rules = without_rules(part)
    columns: dict[str, Array] = {}
    limits: dict[str, int] = {}

    def choose(ids: Array) -> Ints:
        hashes, marks = _hashes(ids), np.zeros((len(wishes), len(ids)), bool)
        included = apply_rules(rules, id_series(ids))[0] if rules else np.ones(len(ids), bool)
        for mark, (name, wish) in zip(marks, wishes.items(), strict=True):
            eligible = (included | wish.with_excluded) & (wish.sought(ids) if wish.sought else True)
            rows, limits[name] = wish.rows(hashes, eligible)
            mark[rows] = True
        rows = np.flatnonzero(marks.any(axis=0))
        columns.update(zip(wishes, marks[:, rows], strict=True), hash=hashes[rows])
        return rows

    rows = read_where(part, choose)
    values = rows.values.astype(np.float32, copy=False)
    if (np.diff(order) != 1).any():
        values = take_samples(values, order)[0]
    kept = usable(values)
    if rows.depths is not None and scale != "M":
        from whichway.data.read_depth import level_depths

        # Levelling adds noise, which the sites of a panel are better without.
        sought = [columns[name] for name, wish in wishes.items() if wish.sought]
        if (some := kept & ~np.any(sought, axis=0)).any():
            values, depths = values.copy(), rows.depths[some].take(order, axis=1)
            hashes = columns["hash"][some]
            values[some] = level_depths(values[some], depths, hashes, percent=scale == "percent")
    columns |= {name: columns[name] & kept for name in wishes}
    return Batch(rows.sites, [columns | {"values": values}], limits)


def _hashes(ids: Array) -> Array:
    hashes: Array = pd.util.hash_array(np.asarray(ids, object), categorize=False)
    return hashes


class _Pool:
    """One draw's batches so far. They hold every site of it whose hash is below `limit`."""

    def __init__(self, name: str, most: int) -> None:
        self.name, self.most, self.limit = name, most, END_OF_HASHES
        self.batches, self.count = list[Batch](), 0

    def add(self, batch: Batch) -> None:
        self.limit = min(self.limit, batch.dropped[self.name])
        self.batches.append(batch)
        self.count += len(batch.sites)
        if self.count > 2 * structure_wish(batch.columns[0]["values"].shape[1]).most + self.most:
            self.batches, self.count = [self.lowest()], self.most

    def lowest(self) -> Batch:
        """The draw's rows in order of hash. Each is copied straight to its place."""
        pieces = [batch.columns[0] for batch in self.batches]
        hashes, own = (np.concatenate([one[key] for one in pieces]) for key in ("hash", self.name))
        rows = np.flatnonzero(own & (hashes <= np.uint64(max(self.limit - 1, 0))))
        rows = rows[np.argsort(hashes[rows], kind="stable")[: self.most]]
        places = np.full(len(hashes), -1)
        places[rows] = np.arange(len(rows))
        values = np.empty((len(rows), pieces[0]["values"].shape[1]), np.float32)
        edges = np.cumsum([len(piece["hash"]) for piece in pieces])
        for piece, some in zip(pieces, np.split(places, edges[:-1]), strict=True):
            values[some[some >= 0]] = piece["values"][some >= 0]
        sites = np.concatenate([batch.sites for batch in self.batches])[rows]
        return Batch(sites, [{"hash": hashes[rows], self.name: own[rows], "values": values}], {})
