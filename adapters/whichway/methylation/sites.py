"""The stage that tests every site, in a pass over the matrix."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from whichway.data.arrays import sites_per_part
from whichway.data.arrow import to_arrow
from whichway.data.links import Links, link_sites
from whichway.data.memory import keep_block_memory, release_memory
from whichway.data.site_ids import DuplicateCheck
from whichway.design.effect_words import comparison
from whichway.engine.blocks import blaming
from whichway.engine.passes import Batch
from whichway.engine.plan import SiteTest
from whichway.facts.association import SitesDropped
from whichway.methylation.association import Association, Survey
from whichway.methylation.methods_used import methods_used
from whichway.methylation.pilot import paced
from whichway.methylation.scan import Cohort, Scan, Tested
from whichway.results import term_table
from whichway.results.site_table import site_table
from whichway.results.term_table import Piece, StoredPiece, TermTable
from whichway_core import InputError, Ints, Output
from whichway_core.arrays import gather_columns
from whichway_core.offers import offers

# A bound test holds its null, and a batch its rows, so very many terms take several passes.
MOST_TERMS_A_PASS = 32
MOST_ROWS_A_BATCH = 1_000_000
SITES_TO_LINK = 1_000_000
SITES_TO_SURVEY = 1_000_000


@dataclass(frozen=True, eq=False)
class Parts:
    """What each part gave for each term. Part i of the matrix starts at row `edges[i]`."""

    table: TermTable
    edges: Ints
    dropped: dict[str, int]
    on_disk: bool

    def ids(self) -> Iterator[pa.Array]:
        """The site ids in order, about a million at a time."""
        held: list[pa.Array] = []
        for piece in self.table.tables(next(iter(self.table.pieces)), ["site"]):
            held += piece["site"].chunks
            if sum(map(len, held)) >= SITES_TO_LINK:
                yield pa.concat_arrays(held)
                held = []
        if held:
            yield pa.concat_arrays(held)


def foresee_sites(scan: Scan) -> Output:
    """The first stages leave a core free, on which the genes can be linked."""
    _link_meanwhile(scan)
    return Output()


def scan_sites(scan: Scan) -> Output:
    cohort, options = scan.cohort, scan.plan.settings.association
    tests = tune_statistics(scan, [scan.plan.test_for(design) for design in scan.designs])
    facts = list(methods_used(scan, tests))
    early_links = _link_meanwhile(scan)
    parts = test_sites(scan, tests)
    release_memory()
    links = early_links.result() if early_links else _link(cohort, parts.ids)
    release_memory()
    contrasts = {design.phenotype: comparison(design.record) for design in scan.designs}
    main = [design.phenotype for design in scan.designs if not design.term.sensitivity]
    sites = site_table(parts.table, contrasts, main, links, options.adjust)
    tested = Tested(
        cohort.matrix, scan.passes, options.alpha, tests, sites, links, parts.edges, parts.table
    )
    wanted = [rows for term in contrasts for rows in (tested.top(term), tested.hits(term))]
    tested.expect(np.unique(np.concatenate(wanted)))
    facts.append(SitesDropped(counts=parts.dropped))
    return Output({"sites": sites}, facts, replace(scan, site_tests=tested))


def _link_meanwhile(scan: Scan) -> Future[Links] | None:
    """Where the ids are known from the start, genes are linked beside other work."""
    if (ids := scan.cohort.site_ids) is None:
        return None

    def link() -> Links:
        whole = to_arrow(ids)
        return _link(scan.cohort, lambda: [whole])

    return scan.once("links", lambda: scan.passes.runner.here(link))


def _link(cohort: Cohort, ids: Callable[[], Iterable[pa.Array]]) -> Links:
    duplicates = DuplicateCheck()
    for piece in ids():
        duplicates.add(piece)
    duplicates.refuse(cohort.matrix.name, ids)
    del duplicates
    if not cohort.genes:
        return Links.none()
    return link_sites(cohort.genes, ids(), cohort.matrix.name)


def tune_statistics(scan: Scan, tests: Sequence[SiteTest]) -> list[SiteTest]:
    """Let each statistic that borrows strength from all sites see them, in a pass of its own.

    Of a very large matrix it sees evenly spaced parts, which tell it as much in bounded memory.
    It sees those outside any candidate genes too: a prior from a few sites makes p too small.
    """
    matrix, tuned = scan.cohort.whole, {}
    sites = matrix.part_count * sites_per_part(len(matrix.samples))
    stride = max(sites // SITES_TO_SURVEY, 1)
    borrowing = [test for test in tests if offers(test.method.statistic).tuned]
    # Factors take up outlying samples, so a guard would learn too little of them from that model.
    without = {
        test: test.without_factors()
        for test in borrowing
        if test.is_own_guard and test.design.covariates.hidden
    }
    for number, some in enumerate(_passes(scan, [*borrowing, *without.values()])):
        task = Survey.of(scan, some)
        parts = islice(matrix.parts(), 0, None, stride)
        batches = scan.passes.run(f"survey{number}", task, parts, -(-matrix.part_count // stride))
        found = [(len(batch.sites), batch.columns) for batch in batches]
        edges = np.cumsum([0, *(length for length, _ in found)])
        for index, test in enumerate(some if edges[-1] else ()):
            pieces = [(slice(*edges[n : n + 2]), one[index]) for n, (_, one) in enumerate(found)]
            with blaming(test.method.label):
                untuned: Any = test.method.statistic
                tuned[test] = untuned.tuned(gather_columns(pieces, edges[-1]))
    guards = {test: tuned.get(other) for test, other in without.items()}
    return [
        replace(test.using(tuned[test]), guard_without_factors=guards.get(test))
        if test in tuned
        else test
        for test in tests
    ]


def test_sites(scan: Scan, tests: Sequence[SiteTest]) -> Parts:
    """Where the parts are saved and many, they are not kept in memory too."""
    matrix, passes = scan.cohort.matrix, scan.passes
    keep_block_memory()
    pieces: dict[str, list[Piece]] = {test.design.phenotype: [] for test in tests}
    rows = matrix.part_count * sites_per_part(len(matrix.samples)) * len(tests)
    on_disk = passes.checkpoints if rows > term_table.MOST_ROWS_IN_MEMORY else None
    for number, some in enumerate(_passes(scan, tests)):
        task = paced(scan, Association.of(scan, some), len(tests), first=not number)
        edges, name = [0], f"sites{number}"
        dropped: Counter[str] = Counter()
        for index, batch in enumerate(passes.run(name, task, matrix.parts(), matrix.part_count)):
            edges.append(edges[-1] + len(batch.sites))
            dropped.update(batch.dropped)
            place = StoredPiece.of(batch.table)
            if on_disk:
                path = on_disk.path(f"{name}-{index}")
                place = replace(place, table=None, file=path, metadata=pq.read_metadata(path))
            for test, piece in zip(some, _pieces(batch, place), strict=False):
                pieces[test.design.phenotype].append(piece)
        if not edges[-1]:
            why = "".join(f" Left out as {reason}: {n:,}." for reason, n in dropped.items())
            raise InputError(f"{matrix.name}: there is no site to test.{why}")
    table = TermTable(pieces)
    return Parts(
        table if on_disk else table.joined(), np.array(edges), dict(+dropped), bool(on_disk)
    )


def _passes(scan: Scan, tests: Sequence[SiteTest]) -> list[Sequence[SiteTest]]:
    sites = sites_per_part(len(scan.cohort.matrix.samples))
    size = min(MOST_TERMS_A_PASS, MOST_ROWS_A_BATCH // sites)
    return [tests[start : start + size] for start in range(0, len(tests), size)]


def _pieces(batch: Batch, place: StoredPiece) -> Iterator[StoredPiece]:
    """Each term's columns of a batch that lies in this place; none if it has no site."""
    for number, columns in enumerate(batch.columns if len(batch.sites) else ()):
        stored_as = {"site": "site"} | {name: f"{number}/{name}" for name in columns}
        fields = [place.schema.field(stored).with_name(name) for name, stored in stored_as.items()]
        yield replace(place, schema=pa.schema(fields), stored_as=stored_as)
