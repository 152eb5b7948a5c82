"""The stage that gathers, for each significant site, what a paper reports of it."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.p_values import effect_interval
from whichway.design.designs import Design
from whichway.design.effect_words import effect_unit, level_in_words
from whichway.design.typed_columns import TypedColumns
from whichway.facts.designs import SensitivityAnalysis
from whichway.facts.paper import OutcomesFitted
from whichway.methylation.paper.outcomes import NOMINAL_P, OutcomeFit, outcome_columns
from whichway.methylation.points import FEWEST_PEOPLE_A_VALUE
from whichway.methylation.scan import Scan
from whichway.results.term_table import TermTable
from whichway_core import Array, Block, Columns, Floats, Ints, Output
from whichway_core.arrays import gather_columns

VERDICT = ("call", "leans", "ruled_out", "reason")
VALUES_A_JOB = 100_000


def list_hits(scan: Scan) -> Output:
    columns = TypedColumns(scan.cohort.samples)
    main = [design for design in scan.designs if not design.term.sensitivity]
    readers = {design.phenotype: _HitReader(scan, design, columns) for design in main}
    measured = _read(scan, readers)
    table = TermTable.best_first(
        (one.phenotype, _columns(scan, one, readers.get(one.phenotype), measured))
        for one in scan.designs
    )
    facts = [
        OutcomesFitted(
            term=term,
            model=reader.outcome.model,
            has_groups=reader.design.covariates.groups is not None,
            has_factors=bool(reader.design.covariates.hidden),
            penalised=bool(measured[term]["penalised"].any()),
        )
        for term, reader in readers.items()
        if reader.outcome
    ]
    return Output({"hits": table}, facts)


class _HitReader:
    """Works out what needs the values of one term's hits."""

    def __init__(self, scan: Scan, design: Design, columns: TypedColumns) -> None:
        self.design, self.rows = design, scan.tested.hits(design.phenotype)
        self.factor = columns.factor(design)
        self.outcome = OutcomeFit.of(scan.plan, design, columns) if len(self.rows) else None

    @np.errstate(invalid="ignore", divide="ignore")
    def __call__(self, values: Array) -> Columns:
        values = values[:, self.design.samples].astype(float, order="C")
        mean = _means(values)
        squares = np.nansum((values - mean[:, None]) ** 2, axis=1)
        found = {"mean": mean, "sd": np.sqrt(squares / (np.isfinite(values).sum(axis=1) - 1))}
        if (factor := self.factor) and factor.levels:
            for code, level in enumerate(factor.levels):
                own = _means(values[:, factor.values == code])
                found[f"mean_{level_in_words(factor.name, level).replace('=', '_')}"] = own
                found["mean"] = found["mean"] + 0 * own  # Or it would give away a hidden one.
        if self.outcome and len(values):
            found |= self.outcome.scorer(Block.of(values)).columns()
        return found


def _means(values: Floats) -> Floats:
    """Each row's, unless so few people have a value that it would be theirs."""
    counts = np.isfinite(values).sum(axis=1)
    return np.where(counts >= FEWEST_PEOPLE_A_VALUE, np.nansum(values, axis=1) / counts, np.nan)


def _read(scan: Scan, readers: dict[str, _HitReader]) -> dict[str, Columns]:
    """One reading of the matrix for all terms, a few sites to a job."""
    runner, samples = scan.passes.runner, len(scan.cohort.samples)
    pieces: dict[str, list[tuple[Ints, Columns]]] = defaultdict(list)
    wanted = np.unique(np.concatenate([reader.rows for reader in readers.values()]))
    for rows, read in scan.tested.fetch(wanted):
        jobs: list[tuple[str, Ints, Future[Columns]]] = []
        for term, reader in readers.items():
            own = np.flatnonzero(np.isin(rows, reader.rows))
            for some in _in_steps(own, max(VALUES_A_JOB // samples, 1)):
                job = runner.here(partial(reader, read.values[some]))
                jobs.append((term, np.searchsorted(reader.rows, rows[some]), job))
        for term, places, job in jobs:
            pieces[term].append((places, job.result()))
    nothing = np.empty((0, samples))
    return {
        term: gather_columns(pieces[term], len(reader.rows)) if pieces[term] else reader(nothing)
        for term, reader in readers.items()
    }


def _in_steps(rows: Ints, step: int) -> Iterator[Ints]:
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _columns(
    scan: Scan, design: Design, reader: _HitReader | None, measured: dict[str, Columns]
) -> dict[str, Array | pa.Array]:
    """A sensitivity analysis has no `reader`, and no rows of its own."""
    term, tested = design.phenotype, scan.tested
    rows, own = reader.rows if reader else np.empty(0, np.intp), measured.get(term, {})
    site = tested.sites.take(term, rows, ["site", "n", "p", "log10_p", "q", "pattern"])
    line = tested.sites.take(term, rows, ["effect", "se", "p_linear"])
    low, high = effect_interval(line["effect"], line["se"], line["p_linear"])
    return {
        "site": site["site"],
        **tested.links.places(rows),
        **site,
        "effect": line["effect"],
        "effect_low": low,
        "effect_high": high,
        "effect_unit": pa.repeat(effect_unit(design.record, scan.cohort.scale), len(rows)),
        "p_linear": line["p_linear"],
        **{name: column for name, column in own.items() if name.startswith(("mean", "sd"))},
        **outcome_columns(reader.outcome if reader else None, own, line["p_linear"]),
        **_verdicts(scan, term, site["site"]),
        **_sensitivity(scan, design, rows, line),
    }


def _verdicts(scan: Scan, term: str, sites: Array) -> dict[str, pa.Array]:
    verdicts = scan.tables["directions"].table(term, names=["site", *VERDICT])
    places = pc.index_in(pa.array(sites, pa.string()), verdicts["site"].combine_chunks())
    return {name: verdicts[name].combine_chunks().take(places).fill_null("") for name in VERDICT}


def _sensitivity(scan: Scan, design: Design, rows: Ints, line: Columns) -> Columns:
    """Each check's effect and p, and in how many the hit holds: at p ≤ 0.05, with its own sign."""
    mains = {one.term: one.main for one in scan.facts if isinstance(one, SensitivityAnalysis)}
    checks = [one for one in scan.designs if mains.get(one.phenotype) == design.phenotype]
    columns: Columns = {}
    held = np.zeros(len(rows), int)
    for check in checks:
        found = scan.tested.sites.take(check.phenotype, rows, ["effect", "p"])
        columns |= {f"{name}_in_{check.phenotype}": column for name, column in found.items()}
        # A U has no sign to keep, and another reference level turns it.
        own, main = (one.record["contrast"].split(" − ") for one in (check, design))
        sign = (line["p_linear"] <= NOMINAL_P) * (1 if own == main else -(own == main[::-1]))
        has_turned = sign * found["effect"] * line["effect"] < 0
        held += (found["p"] <= NOMINAL_P) & ~has_turned
    holds = np.array([f"{count} of {len(checks)}" for count in held], object)
    return {"holds_in": holds, **columns} if checks else {}
