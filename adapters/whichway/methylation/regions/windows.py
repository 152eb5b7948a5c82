"""Windows of neighbouring sites, fixed by position alone, and the few that are worth a test."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt

import numpy as np
from scipy.special import ndtri

from whichway.data.arrow import from_arrow
from whichway.data.links import Loci, ranges
from whichway.results.term_table import TermTable
from whichway_core import Array, Floats, Ints, Mask

# Windows of each of these numbers of positions slide along a run, by a sixth of their length.
SIZES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256)
# Windows of under 4, 8 and 16 positions, and longer ones, get equal shares of the error rate.
# Otherwise the many short ones, whose sites can be found singly, would take nearly all of it.
CLASS_LIMITS = (4, 8, 16)
SITES_AT_ONCE = 2**17
# Capped, a very strong site neither makes a region nor cuts one short.
LARGEST_Z = 6.0
# What a window must reach without its best site: p = 0.01, and this share of that site's z.
# Among the many windows around a strong site, some would otherwise pass by chance.
SUPPORT_Z, SUPPORT_SHARE = 2.576, 0.6
# A window is worth a test if its sites, were they independent, would give p below the smaller
# of these: the first as it is, the second divided by the number of sites.
SCREEN_P, SCREEN_SITES = 2e-3, 2.0


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows that do not overlap, in the genome's order.

    `rows` holds their sites' rows in the matrix, window after window; window i has those from
    `edges[i]` up to `edges[i + 1]`. A window's `burden` is what Bonferroni's correction
    multiplies its p-value by: the windows tried in its class, times the number of classes.
    """

    rows: Ints
    edges: Ints
    burdens: Ints
    tried: int

    @classmethod
    def none(cls) -> "Windows":
        return cls(np.empty(0, np.int32), np.zeros(1, np.intp), np.empty(0, np.intp), 0)

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.edges)

    @property
    def firsts(self) -> Ints:
        return self.rows[self.edges[:-1]]

    def take(self, chosen: Ints) -> "Windows":
        starts, sizes = self.edges[chosen], self.sizes[chosen]
        places = ranges(starts, starts + sizes)
        return Windows(self.rows[places], _edges(sizes), self.burdens[chosen], self.tried)


def genome_order(loci: Loci) -> Ints:
    """The rows of the sites that have a place, by chromosome and then by position."""
    # A counting sort in pieces takes 4 bytes a site, where `argsort` would take 16.
    counts = np.zeros(len(loci.chromosomes), np.intp)
    for _, codes in _placed(loci):
        counts += np.bincount(codes, minlength=len(counts))
    edges = _edges(counts)
    order, free = np.empty(edges[-1], np.int32), edges[:-1].copy()
    for rows, codes in _placed(loci):
        counts = np.bincount(codes, minlength=len(counts))
        order[ranges(free, free + counts)] = rows[np.argsort(codes, kind="stable")]
        free += counts
    for start, stop in pairwise(edges):
        positions = loci.positions[order[start:stop]]
        if (positions[1:] < positions[:-1]).any():
            order[start:stop] = order[start:stop][np.argsort(positions)]
    return order


def _placed(loci: Loci) -> Iterator[tuple[Ints, Ints]]:
    for start in range(0, len(loci.codes), SITES_AT_ONCE):
        span = slice(start, start + SITES_AT_ONCE)
        rows = start + np.flatnonzero((loci.codes[span] >= 0) & (loci.positions[span] >= 0))
        yield rows, loci.codes[rows]


def signed_scores(sites: TermTable, term: str) -> Array:
    """Each site's linear test as a capped z with its effect's sign; NaN if it was not tested."""
    z, start = np.empty(sites.length(term), np.float32), 0
    for table in sites.tables(term, ["effect", "p_linear"]):
        size = np.minimum(-ndtri(from_arrow(table["p_linear"]) / 2), LARGEST_Z)
        z[start : start + len(table)] = np.copysign(size, from_arrow(table["effect"]))
        start += len(table)
    return z


def choose_windows(z: Array, order: Ints, loci: Loci, gap: int) -> Windows:
    """The strongest window of each stretch, by the sum of its sites' `z`.

    Choosing by the data is safe, because each window's p-value is later corrected for all those
    that were tried. Sites that share a position, such as replicate probes, count as one.
    """
    least = -ndtri(min(SCREEN_P, SCREEN_SITES / max(len(order), 1)) / 2)
    found, tried = [], np.zeros(len(CLASS_LIMITS) + 1, np.intp)
    for rows, starts_run in _whole_runs(z, order, loci, gap):
        positions = loci.positions[rows]
        places = np.flatnonzero(starts_run | (np.diff(positions, prepend=0) > 0))
        edges = np.append(places, len(rows))
        scores = np.add.reduceat(z[rows], places, dtype=float) / np.diff(edges)
        firsts, stops = _every_window(np.flatnonzero(starts_run[places]), positions[places])
        by_size = np.bincount(stops - firsts)
        np.add.at(tried, np.digitize(np.arange(len(by_size)), CLASS_LIMITS), by_size)
        firsts, stops = _strongest(scores, firsts, stops, least)
        sizes = edges[stops] - edges[firsts]
        found.append((rows[ranges(edges[firsts], edges[stops])], sizes, stops - firsts))
    if not found:
        return Windows.none()
    members, sizes, widths = map(np.concatenate, zip(*found, strict=True))
    burdens = tried[np.digitize(widths, CLASS_LIMITS)] * np.count_nonzero(tried)
    return Windows(members, _edges(sizes), burdens, int(tried.sum()))


def _whole_runs(z: Array, order: Ints, loci: Loci, gap: int) -> Iterator[tuple[Ints, Mask]]:
    """The tested sites' rows, a piece at a time, and which of them start a run.

    A run is cut only if it fills half a piece.
    """
    start = 0
    while start < len(order):
        stop = start + SITES_AT_ONCE
        tested = start + np.flatnonzero(~np.isnan(z[order[start:stop]]))
        rows = order[tested]
        starts_run = np.ones(len(rows), bool)
        starts_run[1:] = (np.diff(loci.codes[rows]) != 0) | (np.diff(loci.positions[rows]) > gap)
        if len(rows):
            last = np.flatnonzero(starts_run)[-1]
            if stop < len(order) and tested[last] > start + SITES_AT_ONCE // 2:
                stop, rows, starts_run = int(tested[last]), rows[:last], starts_run[:last]
        if len(rows):
            yield rows, starts_run
        start = stop


def _every_window(run_starts: Ints, positions: Ints) -> tuple[Ints, Ints]:
    """The first position of each window, and the one after its last. A short run is one too."""
    lengths = np.diff(run_starts, append=len(positions))
    firsts, stops = [], []
    for shorter, nominal in pairwise((1, *SIZES)):
        run_starts, lengths = run_starts[lengths > shorter], lengths[lengths > shorter]
        step, sizes = max(nominal // 6, 1), np.minimum(lengths, nominal)
        counts = -((sizes - lengths) // step) + 1
        first = np.repeat(run_starts, counts) + step * ranges(0 * counts, counts)
        first[np.cumsum(counts) - 1] = run_starts + lengths - sizes  # The last ends with its run.
        stop = first + np.repeat(sizes, counts)
        if nominal == 2:  # The two strands of one CpG are not a region.
            is_wider = positions[first + 1] - positions[first] > 1
            first, stop = first[is_wider], stop[is_wider]
        firsts.append(first)
        stops.append(stop)
    return np.concatenate(firsts), np.concatenate(stops)


def _strongest(scores: Floats, firsts: Ints, stops: Ints, least: float) -> Ints:
    """(2 × chosen) firsts and stops, in order. The stronger of two that overlap is chosen."""
    sums = np.append(0, np.cumsum(scores))
    strengths = (sums[stops] - sums[firsts]) / np.sqrt(stops - firsts)
    passing = np.flatnonzero(np.abs(strengths) >= least)
    passing = passing[np.argsort(-np.abs(strengths[passing]), kind="stable")]
    taken, chosen = bytearray(len(scores)), []
    for first, stop in zip(firsts[passing].tolist(), stops[passing].tolist(), strict=True):
        if taken.find(1, first, stop) < 0 and _is_supported(scores[first:stop].tolist()):
            taken[first:stop] = b"\1" * (stop - first)
            chosen.append((first, stop))
    return np.array(sorted(chosen), np.intp).reshape(-1, 2).T


def _is_supported(scores: list[float]) -> bool:
    total = sum(scores)
    best = max(scores) if total > 0 else -min(scores)
    return abs(total) - best >= max(SUPPORT_Z, SUPPORT_SHARE * best) * sqrt(len(scores) - 1)


def _edges(lengths: Ints) -> Ints:
    return np.append(0, np.cumsum(lengths))
