"""From the sites' results to the table of regions: screen, read again, test, correct."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from whichway.data.arrow import to_arrow
from whichway.data.links import Links
from whichway.data.matrix import Rows
from whichway.data.p_values import as_p
from whichway.data.significance import q_values
from whichway.engine.plan import SiteTest
from whichway.facts.regions import RegionsNeedReference, RegionsSought
from whichway.methylation.regions.window_test import WindowTest
from whichway.methylation.regions.windows import (
    Windows,
    choose_windows,
    genome_order,
    signed_scores,
)
from whichway.methylation.scan import Scan
from whichway.results.term_table import StoredPiece, TermTable
from whichway_core import Fact, Floats, Ints, Kind, Output

MOST_VALUES_HELD = 32_000_000
VALUES_AT_ONCE = 250_000


def find_regions(scan: Scan) -> Output:
    """Each term's significant regions, best first.

    Windows of neighbouring sites are fixed by position. The stored site results pick the
    strongest of each stretch, and only those sites are read again, for all terms together. Each
    p-value is corrected for every window tried, so picking costs no false regions.
    """
    tested = scan.tested
    if (loci := tested.links.loci) is None:
        return Output()
    order, gap = genome_order(loci), scan.plan.settings.regions.gap
    windows = [
        choose_windows(signed_scores(tested.sites, one.phenotype), order, loci, gap)
        if one.y.kind is not Kind.CATEGORICAL
        else Windows.none()
        for one in tested.designs
    ]
    del order
    found = [np.full((3, len(some)), np.nan) for some in windows]
    for chosen in _batches(scan, windows):
        parts = [some.take(own) for some, own in zip(windows, chosen, strict=True)]
        wanted = np.unique(np.concatenate([part.rows for part in parts]))
        rows = _read(scan, wanted)
        for test, part, own, numbers in zip(tested.tests, parts, chosen, found, strict=True):
            if len(part):
                numbers[:, own] = _test(scan, test, part, rows, wanted)
        del rows
    table = TermTable(
        {
            design.phenotype: [StoredPiece.of(_table(scan, design.phenotype, some, numbers))]
            for design, some, numbers in zip(tested.designs, windows, found, strict=True)
        }
    )
    facts: list[Fact] = [
        RegionsNeedReference(term=one.phenotype)
        for one in tested.designs
        if one.y.kind is Kind.CATEGORICAL and one.term.phenotype not in one.term.reference
    ]
    if any(some.tried for some in windows):
        facts.append(RegionsSought(gap=gap, adjust=scan.plan.settings.association.adjust))
    return Output({"regions": table}, facts)


def _batches(scan: Scan, windows: Sequence[Windows]) -> Iterator[list[Ints]]:
    """Each term's windows, in batches whose sites fit in memory: nearly always, one batch."""
    cohort = scan.cohort
    room = max(MOST_VALUES_HELD // (len(cohort.matrix.samples) * (1 + cohort.has_depths)), 1)
    if not any(map(len, windows)):
        return
    # A site stands for the first window that it is in, since the terms' windows overlap.
    rows = np.concatenate([some.rows for some in windows])
    firsts = np.concatenate([np.repeat(some.firsts, some.sizes) for some in windows])
    limits = np.unique(np.sort(firsts[np.unique(rows, return_index=True)[1]])[room::room])
    numbers = [np.searchsorted(limits, some.firsts, side="right") for some in windows]
    for batch in np.unique(np.concatenate(numbers)):
        yield [np.flatnonzero(own == batch) for own in numbers]


def _read(scan: Scan, wanted: Ints) -> Rows:
    """In single precision, and never twice in memory."""
    shape = len(wanted), len(scan.cohort.matrix.samples)
    sites, values, depths = np.empty(shape[0], object), np.empty(shape, np.float32), None
    for rows, read in scan.tested.fetch(wanted):
        places = np.searchsorted(wanted, rows)
        sites[places], values[places] = read.sites, read.values
        if read.depths is not None:
            depths = np.empty(shape, np.uint32) if depths is None else depths
            depths[places] = read.depths
    return Rows(sites, values, depths=depths)


def _test(scan: Scan, test: SiteTest, windows: Windows, rows: Rows, read: Ints) -> Floats:
    """(3 × windows): log p and, where it is small, the effect and its standard error.

    `rows` are the sites at the places `read` in the matrix.
    """
    tester, found = WindowTest(scan, test), np.full((3, len(windows)), np.nan)
    edges, step = windows.edges, max(VALUES_AT_ONCE // rows.values.shape[1], 1)
    cuts = np.unique([*np.searchsorted(edges, np.arange(0, edges[-1], step)), len(windows)])

    def sites_of(chosen: Ints) -> tuple[Rows, Ints]:
        some = windows.take(chosen)
        return rows.take(np.searchsorted(read, some.rows)), some.edges[:-1]

    for chosen in (np.arange(*span) for span in pairwise(cuts)):
        found[0, chosen] = tester.log_p(*sites_of(chosen))
        if len(chosen := chosen[as_p(found[0, chosen]) <= scan.plan.settings.association.alpha]):
            found[1:, chosen] = tester.effects(*sites_of(chosen), found[0, chosen])
    return found


def region_q_values(p: Floats, burdens: Ints, adjust: str) -> Floats:
    """For windows that do not overlap, chosen in any way among all those tried.

    A region counts once among the discoveries, however many windows cover it. Any `adjust` but
    "fdr_bh" gives Bonferroni's correction, which holds under any dependence.
    """
    scaled = p * burdens / max(int(np.sum(~np.isnan(p))), 1)
    return q_values(scaled, "fdr_bh" if adjust == "fdr_bh" else "bonferroni")


def _table(scan: Scan, term: str, windows: Windows, numbers: Floats) -> pa.Table:
    options, links = scan.plan.settings.association, scan.tested.links
    loci = links.loci
    assert loci is not None
    q = region_q_values(as_p(numbers[0]), windows.burdens, options.adjust)
    kept = np.flatnonzero(q <= options.alpha)
    kept = kept[np.argsort(numbers[0, kept], kind="stable")]
    regions, (log_p, effect, se) = windows.take(kept), numbers[:, kept]
    columns = {
        "chr": loci.chromosomes[loci.codes[regions.firsts]],
        "start": loci.positions[regions.firsts].astype(np.int64),
        "end": loci.positions[regions.rows[regions.edges[1:] - 1]].astype(np.int64),
        "phenotype": pa.repeat(term, len(kept)),
        "n_sites": regions.sizes.astype(np.int64),
        "effect": effect,
        "se": se,
        "p": as_p(log_p),
        "q": q[kept],
        "genes": _genes(links, regions),
        "log10_p": log_p / np.log(10),
    }
    return pa.table({name: to_arrow(column) for name, column in columns.items()})


def _genes(links: Links, regions: Windows) -> pa.Array:
    """Each region's genes, as "A;B"."""
    if not (len(links) and len(regions)):
        return pa.repeat("", len(regions))
    of_sites = links.genes_of(regions.rows)
    names, edges = of_sites.flatten().to_pylist(), of_sites.offsets.to_numpy()[regions.edges]
    return pa.array([";".join(sorted({*names[start:stop]})) for start, stop in pairwise(edges)])
