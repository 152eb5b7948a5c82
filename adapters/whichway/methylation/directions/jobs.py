"""Put the hits to every kind of evidence and every statistic, in jobs that can be resumed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from math import ceil

import numpy as np
import pandas as pd

from whichway.data.matrix import Rows
from whichway.engine.blocks import as_block, blaming, for_samples, run_plugin
from whichway.engine.direction_plan import DirectionPlan
from whichway.engine.passes import Batch
from whichway.engine.verdict import OWN, ask_some
from whichway.genetics.summaries import HitList, ask_summaries
from whichway.methylation.directions.findings import Findings
from whichway.methylation.directions.hits import Hits
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.nearby import Nearby
from whichway.methylation.directions.sources import DirectionSources, orientation
from whichway.methylation.directions.variants import VariantChoice, choose_variants
from whichway.methylation.directions.words import (
    WOULD_SERVE,
    column_prefixes,
    name_in_scan,
    unused_name,
)
from whichway.methylation.scan import Scan
from whichway_core import Array, Block, Columns, Evidence, Fact, Floats, Ints, Kind, Needs
from whichway_core.arrays import gather_columns
from whichway_core.offers import offers
from whichway_core.options import options_of
from whichway_core.registry import accepts

CELLS_PER_JOB = 128_000
CELLS_PER_INTERVAL_JOB = 8_000
# Each round of hits goes once along the genome, so few and large rounds read the least.
CELLS_PER_ROUND = 16_000_000


@dataclass(frozen=True, eq=False)
class HitsJob:
    """A few hits of one term, at `places` among all its hits."""

    term: str
    places: Ints
    rows: Rows
    hits: Hits
    choices: list[VariantChoice]
    own_variants: list[Floats]


def ask_cohort(scan: Scan, found: Mapping[str, Findings], nearby: Nearby | None) -> None:
    """Fill in each term's findings from the samples' values, which are read once."""
    plan, samples = scan.plan.directions, scan.cohort.sample_ids
    assert plan
    terms: list[str] = []  # Each job's.
    sizes, total = {}, 0
    for term, slow in product(found, (True, False)):  # Hits with intervals take far longer.
        most = max((CELLS_PER_INTERVAL_JOB if slow else CELLS_PER_JOB) // len(samples), 1)
        if count := int(np.sum(found[term].hits.with_intervals == slow)):
            total += ceil(count / most)
            sizes[term, slow] = ceil(count / ceil(count / most))  # Equal jobs end together.

    def jobs_of(rows: Ints, read: Rows, term: str, with_intervals: bool) -> Iterator[HitsJob]:
        hits, inquiry = found[term].hits, found[term].inquiry
        places = np.flatnonzero((hits.with_intervals == with_intervals) & np.isin(hits.rows, rows))
        among_read = rows.searchsorted(hits.rows[places])
        values = read.values[np.ix_(among_read, inquiry.design.samples)]
        choices = choose_variants(nearby, inquiry, values, hits.take(places))
        while batch := dict(islice(choices, sizes[term, with_intervals])):
            some, chosen = np.array(list(batch)), list(batch.values())
            its = hits.take(places[some])
            tables = (one.own for one in chosen)
            own = list(map(inquiry.own_variants, tables, its.chromosomes, its.positions))
            found[term].pool(places[some], values[some], own)
            terms.append(term)
            yield HitsJob(term, places[some], read.take(among_read[some]), its, chosen, own)

    wanted = np.unique(np.concatenate([one.hits.rows for one in found.values()]))
    rounds = scan.tested.fetch_joined(wanted, CELLS_PER_ROUND)
    jobs = (job for read in rounds for kind in sizes for job in jobs_of(*read, *kind))
    inquiries = {term: one.inquiry for term, one in found.items()}
    task, done = HitsTask(plan, inquiries, samples, scan.plan.settings.seed), defaultdict(list)
    for number, batch in enumerate(scan.passes.run("directions", task, jobs, total)):
        about, *parts = batch.columns
        done[terms[number]].append([(about["place"], part) for part in parts])
    for term, batches in done.items():
        its = found[term]
        its.statistics, its.variants, *its.claims = (
            gather_columns(pieces, len(its.hits.rows)) for pieces in zip(*batches, strict=True)
        )


def ask_published(
    scan: Scan, sources: DirectionSources, found: Mapping[str, Findings]
) -> list[Fact]:
    """Fill in the claims of the evidence that reads summary statistics, and no sample's values."""
    assert scan.plan.directions
    evidence, studies = scan.plan.directions.evidence, sources.studies
    asked = {at: one for at, one in enumerate(evidence) if one.needs == Needs.SUMMARY_STATISTICS}
    terms = {term: gwas for term, gwas in sources.gwas.items() if len(found[term].hits.rows)}
    if not (studies and asked and terms):
        return []
    lists = {}
    for term, gwas in terms.items():
        hits, design = found[term].hits, found[term].inquiry.design
        sign, contrast = orientation(design, studies, gwas)
        sites = pd.DataFrame(scan.tested.sites.take(term, hits.rows, ["site", "n", "effect", "se"]))
        t, y = sign * sites.pop("effect") / sites.pop("se"), design.y.values
        cases = float((y == y.max()).mean()) if design.y.kind is Kind.TWO_LEVEL else None
        table = sites.assign(chr=hits.chromosomes, pos=hits.positions, t=t)
        lists[term] = HitList(gwas, table, cases, contrast)
    claims, facts = ask_summaries(studies, list(asked.values()), lists)
    for term in terms:
        for at, its_claims in zip(asked, claims[term], strict=True):
            found[term].claims[at] = its_claims
    return facts


@dataclass(frozen=True, eq=False)
class HitsTask:
    """Does a job. Its batch holds the places, the statistics, the variants, and then the claims."""

    plan: DirectionPlan
    inquiries: Mapping[str, Inquiry]
    samples: Array
    seed: int

    def __call__(self, job: HitsJob) -> Batch:
        inquiry = self.inquiries[job.term]
        block = for_samples(as_block(job.rows, self.samples, self.seed), inquiry.design.samples)
        claims = [_claims(evidence, inquiry, block, job) for evidence in self.plan.evidence]
        known = {
            name: found.pop(f"{OWN}estimate")
            for evidence, found in zip(self.plan.evidence, claims, strict=True)
            if (name := offers(evidence).statistic) and f"{OWN}estimate" in found
        }
        statistics = self._statistics(inquiry, block, known, bool(job.hits.with_intervals[0]))
        variants: Columns = {"variant": np.array([one.name for one in job.choices], object)}
        if inquiry.has_genotypes:
            variants["variant_others"] = np.array([one.others for one in job.choices], object)
            variants["variant_distance"] = np.array([one.distance for one in job.choices])
            variants["variant_choice_f"] = np.array([one.f for one in job.choices])
        if inquiry.instrument:
            variants["instrument"] = np.full(len(block), inquiry.instrument_name, object)
        return Batch(job.rows.sites, [{"place": job.places}, statistics, variants, *claims], {})

    def _statistics(
        self, inquiry: Inquiry, block: Block, known: Columns, with_intervals: bool
    ) -> Columns:
        """Each statistic under its own name, and its details after that name.

        `known` holds the estimates that some evidence has computed on its way, by the name of a
        statistic that has no options.
        """
        methods = self.plan.statistics
        columns: Columns = {}
        design, blank = inquiry.design, np.full(len(block), np.nan)
        for method, prefix in zip(methods, column_prefixes(methods), strict=True):
            estimate = blank if options_of(method.statistic) else known.get(prefix, blank)
            if not accepts(method.statistic, design.y.kind):
                note = np.full(len(block), f"{design.y.kind} phenotype", object)
                found = {"estimate": blank, "note": note}
            elif not (with_intervals or np.isnan(estimate).any()):
                found = {"estimate": estimate}
            else:
                with blaming(method.label):
                    procedure = method.bind(inquiry.problem, infer=with_intervals)
                found = run_plugin(procedure, block, method.label, design.phenotype)
            columns[prefix] = found.pop("estimate")
            for name, column in ({"low": blank, "high": blank} | found).items():
                columns[unused_name(f"{prefix}_{name_in_scan(name)}", columns)] = column
        return columns


def _claims(evidence: Evidence, inquiry: Inquiry, block: Block, job: HitsJob) -> Columns:
    """Evidence that needs a variant is asked only of the sites that have one."""
    if not inquiry.can_ask(evidence):
        return {}
    needs_variant = Needs.INSTRUMENTS_X in evidence.needs
    lacks = np.array([str(one.lack) if needs_variant else "" for one in job.choices], object)
    served = np.flatnonzero(lacks == "")
    hits = job.hits.take(served)
    question = inquiry.question(
        evidence,
        block.take(served),
        instruments_x=[job.choices[row].instrument for row in served] if needs_variant else None,
        margins=hits.margins,
        chromosomes=hits.chromosomes,
        positions=hits.positions,
        own_variants=[job.own_variants[row] for row in served] if inquiry.has_genotypes else None,
    )
    return ask_some(evidence, question, lacks, WOULD_SERVE)
