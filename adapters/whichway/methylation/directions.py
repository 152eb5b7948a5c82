"""The direction stage: a guarded call and every direction statistic for the chosen sites."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whichway.data.matrix import Rows
from whichway.design.designs import Design
from whichway.engine.blocks import as_block, blaming, for_samples, run_plugin
from whichway.engine.direction_plan import DirectionPlan
from whichway.engine.methods import Method
from whichway.engine.stages import Batch
from whichway.methylation.scan import Scan, Tested
from whichway.results.findings import ARROWS
from whichway.results.ranking import strongest
from whichway_core import Array, Block, Columns, Ints
from whichway_core.arrays import gather_columns
from whichway_core.registry import accepts

CELLS_PER_JOB = 128_000
CELLS_PER_INTERVAL_JOB = 8_000
CALLS = {"x_to_y": "site_to_phenotype", "y_to_x": "phenotype_to_site"}


@dataclass(frozen=True, eq=False)
class Directions:
    """For one term: the columns of its chosen sites, `site` first, and of all its genes."""

    sites: dict[str, Array | pa.Array]
    genes: Columns


def chosen_rows(scan: Scan, tested: Tested, term: str) -> Ints:
    """The sites that get a verdict."""
    settings = scan.plan.settings
    if settings.direction.sites == "none":
        return np.empty(0, np.intp)
    limit = 1 if settings.direction.sites == "all" else settings.association.alpha
    return np.flatnonzero(tested.sites.column(term, "q") <= limit)


def call_directions(scan: Scan, tested: Tested, chosen: dict[str, Ints]) -> dict[str, Directions]:
    """`chosen` holds each term's `chosen_rows`."""
    pieces = _judge(scan, tested, chosen) if scan.plan.directions else {}
    found = {}
    for term, rows in chosen.items():
        words = np.empty(0, object)
        columns = gather_columns(pieces.get(term, []), len(rows)) or {
            "call": words,
            "reason": words,
        }
        labels = tested.sites.take(term, rows, ["site", "log10_p"])
        sites = {"site": labels["site"], **columns, **labels, **tested.links.places(rows)}
        genes = _call_counts(tested, rows, columns["call"]) if scan.plan.directions else {}
        found[term] = Directions(sites, genes)
    return found


def _judge(
    scan: Scan, tested: Tested, chosen: dict[str, Ints]
) -> dict[str, list[tuple[Ints, Columns]]]:
    assert scan.plan.directions
    settings, cohort, terms = scan.plan.settings, scan.cohort, list(chosen)
    with_intervals = {
        term: strongest(tested.sites, term, min(settings.direction.intervals, len(rows)))
        for term, rows in chosen.items()
        if len(rows)
    }
    places: deque[tuple[str, Ints]] = deque()

    def jobs() -> Iterator[DirectionJob]:
        for rows, read in tested.fetch(np.unique(np.concatenate(list(chosen.values())))):
            for term, top in with_intervals.items():
                wanted, slow = np.isin(rows, chosen[term]), np.isin(rows, top)
                for intervals, cells in ((True, CELLS_PER_INTERVAL_JOB), (False, CELLS_PER_JOB)):
                    some = np.flatnonzero(wanted & (slow == intervals))
                    step = max(cells // len(cohort.matrix.samples), 1)
                    for few in (some[at : at + step] for at in range(0, len(some), step)):
                        places.append((term, np.searchsorted(chosen[term], rows[few])))
                        yield DirectionJob(terms.index(term), read.take(few), intervals)

    in_percent = cohort.scale == "percent"
    task = Direction(
        scan.plan.directions, tested.designs, cohort.sample_ids, settings.seed, in_percent
    )
    total = -(-sum(map(len, chosen.values())) * len(cohort.matrix.samples) // CELLS_PER_JOB)
    pieces = defaultdict(list)
    for batch in scan.stages.run("directions", task, jobs(), total):
        term, rows = places.popleft()
        pieces[term].append((rows, batch.columns[0]))
    return pieces


def _call_counts(tested: Tested, rows: Ints, calls: Array) -> Columns:
    """How many of each gene's sites got each call."""
    links = tested.links
    inside = np.flatnonzero(np.isin(links.sites, rows))
    genes, linked = links.genes[inside], calls[np.searchsorted(rows, links.sites[inside])]
    return {
        f"n_{call}": np.bincount(genes[linked == call], minlength=len(links.names))
        for call in (*ARROWS, "undetermined")
    }


def in_site_terms(name: str) -> str:
    for general, particular in CALLS.items():
        name = name.replace(general, particular)
    return name


@dataclass(frozen=True, eq=False)
class DirectionJob:
    phenotype: int
    rows: Rows
    with_intervals: bool


@dataclass(frozen=True, eq=False)
class Direction:
    plan: DirectionPlan
    designs: Sequence[Design]
    samples: Array
    seed: int
    in_percent: bool

    def __call__(self, job: DirectionJob) -> Batch:
        design = self.designs[job.phenotype]
        block = for_samples(as_block(job.rows, self.samples, self.seed), design.samples)
        # The call checks a proportion on its logit scale too, and knows one by its range.
        proportions = block.with_values(block.values / 100) if self.in_percent else block
        verdict = self._run(self.plan.call, proportions, design, infer=True)
        verdict["call"] = np.array([in_site_terms(call) for call in verdict["call"]], object)
        own = verdict.pop("estimate")
        columns = {"call": verdict["call"], "reason": verdict["reason"]}
        columns |= {in_site_terms(name): column for name, column in verdict.items()}
        for method, prefix in zip(
            self.plan.statistics, column_prefixes(self.plan.statistics), strict=True
        ):
            if not accepts(method.statistic, design.y.kind):
                found = {
                    "estimate": np.full(len(block), np.nan),
                    "note": np.full(len(block), f"{design.y.kind} phenotype", object),
                }
            elif method.statistic == self.plan.call.statistic and not job.with_intervals:
                found = {"estimate": own}
            else:
                found = self._run(method, block, design, infer=job.with_intervals)
            columns[prefix] = found.pop("estimate")
            blank = np.full(len(block), np.nan)
            for name, column in ({"low": blank, "high": blank} | found).items():
                columns[f"{prefix}_{in_site_terms(name)}"] = column
        return Batch(job.rows.sites, [columns], {})

    def _run(self, method: Method, block: Block, design: Design, *, infer: bool) -> Columns:
        with blaming(method.label):
            procedure = method.bind(design.problem(self.seed), infer=infer)
        return run_plugin(procedure, block, method.label, design.phenotype)


def column_prefixes(methods: Sequence[Method]) -> list[str]:
    """Each statistic's name, numbered from its second use with other options."""
    names = [method.statistic.name for method in methods]
    return [
        f"{name}_{repeats + 1}" if (repeats := names[:index].count(name)) else name
        for index, name in enumerate(names)
    ]
