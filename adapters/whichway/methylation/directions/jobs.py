"""Put the hits to every kind of evidence and every statistic, in jobs that can be resumed."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whichway.data.matrix import Rows
from whichway.engine.blocks import as_block, for_samples
from whichway.engine.direction_plan import DirectionPlan
from whichway.engine.passes import Batch
from whichway.engine.verdict import OWN, as_columns, ask
from whichway.methylation.directions.hits import Hits
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.nearby import Nearby
from whichway.methylation.directions.pooling import Pool
from whichway.methylation.directions.statistics import statistic_columns
from whichway.methylation.directions.variants import VariantChoice
from whichway.methylation.directions.words import WOULD_SERVE
from whichway.methylation.scan import Scan, Tested
from whichway_core import Array, Block, Claims, Columns, Evidence, Floats, Ints, Needs
from whichway_core.arrays import gather_columns
from whichway_core.offers import offers

CELLS_PER_JOB = 128_000
CELLS_PER_INTERVAL_JOB = 8_000
# Each round of hits goes once along the genome, so few and large rounds read the least.
CELLS_PER_ROUND = 16_000_000


@dataclass(frozen=True, eq=False)
class Gathered:
    """For all of a term's hits. `claims` has each kind of evidence's, or {} if not asked."""

    statistics: Columns
    variants: Columns
    claims: list[Columns]


@dataclass(frozen=True, eq=False)
class Job:
    """A few hits of the `term`-th inquiry."""

    term: int
    rows: Rows
    hits: Hits
    choices: list[VariantChoice]
    own_variants: list[Floats]
    with_intervals: bool


def gather_findings(
    scan: Scan,
    tested: Tested,
    inquiries: Sequence[Inquiry],
    hits: Sequence[Hits],
    pools: Sequence[Pool],
    nearby: Nearby | None,
) -> list[Gathered]:
    """Each term's findings. The hits are read once, and added to the `pools` on the way."""
    plan, samples = scan.plan.directions, scan.cohort.sample_ids
    assert plan
    sizes = {
        True: max(CELLS_PER_INTERVAL_JOB // len(samples), 1),
        False: max(CELLS_PER_JOB // len(samples), 1),
    }
    places: deque[tuple[int, Ints]] = deque()

    def jobs_of(term: int, rows: Ints, read: Rows) -> Iterator[Job]:
        its, inquiry = hits[term], inquiries[term]
        _, among_read, among_hits = np.intersect1d(rows, its.rows, True, return_indices=True)
        if not len(among_read):
            return
        values = read.values[np.ix_(among_read, inquiry.design.samples)]
        choices: Iterable[tuple[int, VariantChoice]] = enumerate([VariantChoice()] * len(values))
        if nearby:
            where = its.chromosomes[among_hits], its.positions[among_hits]
            choices = nearby.choices(inquiry.design.samples, inquiry.genetic, values, *where)
        for slow, batch in _batched(choices, its.with_intervals[among_hits], sizes):
            some = np.array([row for row, _ in batch])
            places.append((term, among_hits[some]))
            chosen = [choice for _, choice in batch]
            batched = its.take(among_hits[some])
            own = list(map(inquiry.own_variants, chosen, batched.chromosomes, batched.positions))
            pools[term].add(among_hits[some], values[some], own)
            yield Job(term, read.take(among_read[some]), batched, chosen, own, slow)

    wanted = np.unique(np.concatenate([one.rows for one in hits]))
    jobs = (
        job
        for rows, read in _in_rounds(tested.fetch(wanted))
        for term in range(len(hits))
        for job in jobs_of(term, rows, read)
    )
    total = sum(
        -(-int(np.sum(one.with_intervals == slow)) // size)
        for one in hits
        for slow, size in sizes.items()
    )
    task = Task(plan, inquiries, samples, scan.plan.settings.seed)
    pieces: list[list[tuple[Ints, list[Columns]]]] = [[] for _ in hits]
    for batch in scan.passes.run("directions", task, jobs, total):
        term, rows = places.popleft()
        pieces[term].append((rows, batch.columns))

    def joined(term: int) -> Gathered:
        statistics, variants, *claims = (
            gather_columns(
                [(rows, found[part]) for rows, found in pieces[term]], len(hits[term].rows)
            )
            for part in range(2 + len(plan.evidence))
        )
        return Gathered(statistics, variants, claims)

    return [joined(term) for term in range(len(hits))]


def _in_rounds(parts: Iterable[tuple[Ints, Rows]]) -> Iterator[tuple[Ints, Rows]]:
    held: list[tuple[Ints, Rows]] = []

    def together() -> tuple[Ints, Rows]:
        columns = zip(*((rows, read.sites, read.values) for rows, read in held), strict=True)
        rows, sites, values = (np.concatenate(column) for column in columns)
        held.clear()
        return rows, Rows(sites, values)

    for part in parts:
        held.append(part)
        if sum(read.values.size for _, read in held) >= CELLS_PER_ROUND:
            yield together()
    if held:
        yield together()


def _batched(
    choices: Iterable[tuple[int, VariantChoice]], with_intervals: Array, sizes: dict[bool, int]
) -> Iterator[tuple[bool, list[tuple[int, VariantChoice]]]]:
    """Hits that get intervals take far longer, so they go in smaller jobs of their own."""
    waiting: dict[bool, list[tuple[int, VariantChoice]]] = {True: [], False: []}
    for row, choice in choices:
        slow = bool(with_intervals[row])
        waiting[slow].append((row, choice))
        if len(waiting[slow]) == sizes[slow]:
            yield slow, waiting[slow]
            waiting[slow] = []
    yield from ((slow, rest) for slow, rest in waiting.items() if rest)


@dataclass(frozen=True, eq=False)
class Task:
    """Does a job. Its batch holds the parts of `Gathered`, in their order."""

    plan: DirectionPlan
    inquiries: Sequence[Inquiry]
    samples: Array
    seed: int

    def __call__(self, job: Job) -> Batch:
        inquiry = self.inquiries[job.term]
        block = for_samples(as_block(job.rows, self.samples, self.seed), inquiry.design.samples)
        claims = [_claims(evidence, inquiry, block, job) for evidence in self.plan.evidence]
        known = {
            name: found.pop(f"{OWN}estimate")
            for evidence, found in zip(self.plan.evidence, claims, strict=True)
            if (name := offers(evidence).statistic) and f"{OWN}estimate" in found
        }
        statistics = statistic_columns(
            self.plan.statistics,
            block,
            inquiry,
            known,
            with_intervals=job.with_intervals,
        )
        variants: Columns = {"variant": np.array([one.name for one in job.choices], object)}
        if inquiry.has_genotypes:
            variants["variant_others"] = np.array([one.others for one in job.choices], object)
            variants["variant_distance"] = np.array([one.distance for one in job.choices])
            variants["variant_choice_f"] = np.array([one.f for one in job.choices])
        if inquiry.instrument:
            variants["instrument"] = np.full(len(block), inquiry.instrument_name, object)
        return Batch(job.rows.sites, [statistics, variants, *claims], {})


def _claims(evidence: Evidence, inquiry: Inquiry, block: Block, job: Job) -> Columns:
    """Evidence that needs a variant is asked only of the sites that have one."""
    if not inquiry.can_ask(evidence):
        return {}
    needs_variant = Needs.INSTRUMENTS_X in evidence.needs
    lacks = np.array([str(one.lack) if needs_variant else "" for one in job.choices], object)
    served, lacking = np.flatnonzero(lacks == ""), np.flatnonzero(lacks != "")
    wanted = np.array([WOULD_SERVE[lack] for lack in lacks[lacking]], object)
    pieces = [(lacking, as_columns(Claims(lacks[lacking], to_settle=wanted), len(lacking)))]
    if len(served):
        hits, choices = job.hits.take(served), [job.choices[row] for row in served]
        own = [job.own_variants[row] for row in served]
        question = inquiry.question(
            evidence,
            block.take(served),
            instruments_x=[one.instrument for one in choices] if needs_variant else None,
            margins=hits.margins,
            chromosomes=hits.chromosomes,
            positions=hits.positions,
            own_variants=own if inquiry.has_genotypes else None,
        )
        pieces.append((served, ask(evidence, question)))
    return gather_columns(pieces, len(block))
