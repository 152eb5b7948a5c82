"""The first pass: a draw of sites from the whole matrix, fixed by their ids alone.

Each id is hashed, and the usable sites with the lowest hashes are drawn. So the draw does not
depend on the order of the file, on its parts or on the seed.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from whichway.data.matrix import Part, order_by_id, read_where
from whichway.data.reordering import take_samples
from whichway.engine.passes import Batch
from whichway.methylation.scan import Scan
from whichway_core import Array, Floats, Ints, Mask

MOST_SITES = 20_000
MOST_CELLS = 40_000_000
AT_LEAST = 1_000
LEAST_OBSERVED = 0.5
SPARE = 1.15
END_OF_KEYS = 2**64
COMPLETE_BELOW = "complete below"


@dataclass(frozen=True, eq=False)
class Draw:
    """(sites × samples) `values`, in order of hash. Sample i of the table is in `columns[i]`."""

    values: Floats
    columns: Ints

    def of(self, samples: Ints) -> Floats:
        """The sites that are usable among these samples."""
        columns = self.columns[samples]
        if np.array_equal(columns, np.arange(self.values.shape[1])):
            return self.values
        values = self.values.take(columns, axis=1)
        return values if (kept := usable(values)).all() else values[kept]


def usable(values: Floats) -> Mask:
    """The sites that vary, and that are mostly observed."""
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    kept: Mask = varies & (np.isfinite(values).mean(axis=1) >= LEAST_OBSERVED)
    return kept


@dataclass(frozen=True, eq=False)
class _Lowest:
    """Reads the `quota` sites of a part whose keys are the lowest from `start` on."""

    start: int
    quota: int
    order: Ints
    scale: str | None

    def __call__(self, part: Part) -> Batch:
        complete_below = END_OF_KEYS

        def choose(ids: Array) -> Ints:
            nonlocal complete_below
            keys = _keys(ids)
            rows = np.flatnonzero(keys >= np.uint64(self.start))
            if len(rows) > self.quota:
                complete_below = int(np.partition(keys[rows], self.quota)[self.quota])
                rows = rows[keys[rows] < np.uint64(complete_below)]
            return rows

        rows = read_where(part, choose)
        rows = rows.take(np.flatnonzero(usable(rows.values)))
        keys, values = _keys(rows.sites), take_samples(rows.values, self.order)[0]
        if rows.depths is not None and self.scale != "M" and len(keys):
            from whichway.data.read_depth import level_depths

            depths = rows.depths.take(self.order, axis=1)
            values = level_depths(values, depths, keys, percent=self.scale == "percent")
        columns = {"key": keys, "values": values.astype(np.float32, copy=False)}
        return Batch(rows.sites, [columns], {COMPLETE_BELOW: complete_below})


def _keys(ids: Array) -> Array:
    keys: Array = pd.util.hash_array(np.asarray(ids, object), categorize=False)
    return keys


def draw_sites(scan: Scan) -> Draw:
    """Read about as many sites as are wanted: a share from each part, and more if that is short."""
    matrix, ids = scan.cohort.whole, scan.cohort.sample_ids
    order = order_by_id(ids)
    wanted = min(MOST_SITES, max(MOST_CELLS // len(ids), AT_LEAST))
    share = SPARE * wanted / max(matrix.part_count - 1, 1)
    keys, values, start = [np.empty(0, np.uint64)], [np.empty((0, len(ids)), np.float32)], 0
    for attempt in count(1):
        task = _Lowest(start, int(share + 4 * share**0.5 + 8), order, scan.cohort.scale)
        name = "structure" if attempt == 1 else f"structure {attempt}"
        start = END_OF_KEYS
        for batch in scan.passes.run(name, task, matrix.parts(), matrix.part_count):
            start = min(start, batch.dropped[COMPLETE_BELOW])
            keys.append(batch.columns[0]["key"])
            values.append(batch.columns[0]["values"])
            # Of the keys above `start`, other parts may hold some that they did not give.
            if sum(map(len, keys)) > 2 * wanted:
                keys, values = _lowest(keys, values, start, wanted)
        keys, values = _lowest(keys, values, start, wanted)
        if start == END_OF_KEYS or len(keys[0]) == wanted:
            break
        share *= min(1.5 * wanted / max(len(keys[0]), 1), 100)
    return Draw(values[0], np.argsort(order))


def _lowest(
    keys: list[Array], values: list[Floats], below: int, most: int
) -> tuple[list[Array], list[Floats]]:
    """The pieces as one, of the lowest keys in order. Each is copied straight to its place."""
    joined = np.concatenate(keys)
    order = np.argsort(joined, kind="stable")[:most]
    order = order[joined[order] <= np.uint64(max(below - 1, 0))]
    places = np.full(len(joined), -1)
    places[order] = np.arange(len(order))
    lowest = np.empty((len(order), values[0].shape[1]), np.float32)
    edges = np.cumsum([len(piece) for piece in keys])
    for piece, own in zip(values, np.split(places, edges[:-1]), strict=True):
        lowest[own[own >= 0]] = piece[own >= 0]
    return [joined[order]], [lowest]
