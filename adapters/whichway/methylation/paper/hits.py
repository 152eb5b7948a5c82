"""The stage that gathers, for each significant site, what a paper reports of it."""

from collections import defaultdict
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.p_values import effect_interval
from whichway.data.small_counts import FEWEST_SHOWN
from whichway.design.designs import Design
from whichway.design.effect_words import MINUS, effect_unit, level_in_words
from whichway.design.typed_columns import TypedColumns
from whichway.facts.designs import SensitivityAnalysis
from whichway.facts.paper import OutcomesFitted
from whichway.methylation.paper.cohort import shown_levels
from whichway.methylation.paper.outcomes import NOMINAL_P, OutcomeFit, outcome_columns
from whichway.methylation.paper.overlaps import Ledger, blurring_step, is_few, people
from whichway.methylation.scan import Scan
from whichway.results.columns import GRADES
from whichway.results.term_table import TermTable
from whichway_core import Array, Block, Columns, Floats, Ints, Mask, Output
from whichway_core.arrays import gather_columns

VERDICT = (*GRADES, "reason")
LINE = ("p", "effect", "p_linear")
"""The columns by which a hit holds in a sensitivity analysis."""
VALUES_A_JOB = 100_000


def list_hits(scan: Scan) -> Output:
    """A sensitivity analysis has no rows of its own."""
    columns, ledger = TypedColumns(scan.cohort.samples), Ledger()
    readers = {one.phenotype: _HitReader(scan, one, columns) for one in scan.designs}
    measured, facts = _read(scan, readers), []
    for term, reader in readers.items():
        reader.blur_means(measured[term], ledger)
        if reader.outcome:
            covariates = reader.design.covariates
            fitted = OutcomesFitted(
                term=term,
                model=reader.outcome.model,
                has_groups=covariates.groups is not None,
                has_factors=bool(covariates.hidden),
                penalised=bool(measured[term]["penalised"].any()),
            )
            facts.append(fitted)
    rows = ((term, _columns(scan, reader, measured[term])) for term, reader in readers.items())
    return Output({"hits": TermTable.best_first(rows)}, facts)


class _HitReader:
    """Works out what needs the values of one term's hits."""

    def __init__(self, scan: Scan, design: Design, columns: TypedColumns) -> None:
        self.design, is_main = design, not design.term.sensitivity
        self.rows = scan.tested.hits(design.phenotype) if is_main else np.empty(0, np.intp)
        self.outcome = OutcomeFit.of(scan.plan, design, columns) if len(self.rows) else None
        factor = columns.factor(design) if is_main else None
        self.levels = {
            f"mean_{level_in_words(factor.name, level).replace('=', '_')}": members
            for level, members in shown_levels(factor).items()
            if factor
        }

    @np.errstate(invalid="ignore", divide="ignore")
    def __call__(self, values: Array) -> Columns:
        values = values[:, self.design.samples].astype(float, order="C")
        counts, mean = np.isfinite(values).sum(axis=1), _means(values)
        deviations = values - (np.nansum(values, axis=1) / counts)[:, None]
        sd = np.sqrt(np.nansum(deviations**2, axis=1) / (counts - 1))
        found = {"mean": mean, "sd": np.where(np.isnan(mean), np.nan, sd), "own_sd": sd}
        means = [_means(values[:, members]) for members in self.levels.values()]
        # With the overall mean, the other levels' would give away a hidden one.
        found |= zip(self.levels, np.where(np.isnan(sum(means)), np.nan, means), strict=True)
        if self.outcome and len(values):
            found |= self.outcome.scorer(Block.of(values)).columns()
        return found

    def blur_means(self, measured: Columns, ledger: Ledger) -> None:
        """Those that, less an earlier phenotype's at the same site, would be a few people's."""
        samples, sites = self.design.samples, list(map(str, self.rows))
        columns = [people(samples), *(people(samples[one]) for one in self.levels.values())]
        exposed = ledger.exposed(columns, sites)
        is_rough = np.array([any(map(is_few, exposed.get(site, ()))) for site in sites], bool)
        step = blurring_step(measured["own_sd"], min(one.bit_count() for one in columns))
        for name in ("mean", "sd", *self.levels):
            rough = np.round(np.round(measured[name] / step) * step, 12)
            measured[name] = np.where(is_rough, rough, measured[name])
        ledger.add(columns, list(compress(sites, ~is_rough)))


def _means(values: Floats) -> Floats:
    """Each row's, unless so few people have a value that it would be theirs."""
    counts = np.isfinite(values).sum(axis=1)
    return np.where(counts >= FEWEST_SHOWN, np.nansum(values, axis=1) / counts, np.nan)


def _read(scan: Scan, readers: dict[str, _HitReader]) -> dict[str, Columns]:
    """One reading of the matrix for all terms. Hits of several parts share a job."""
    runner, samples = scan.passes.runner, len(scan.cohort.samples)
    step, pieces = max(VALUES_A_JOB // samples, 1), defaultdict[str, list[Any]](list)
    wanted = np.unique(np.concatenate([reader.rows for reader in readers.values()]))
    for rows, read in scan.tested.fetch_joined(wanted, step * samples):
        jobs = []
        for term, reader in readers.items():
            own = np.flatnonzero(np.isin(rows, reader.rows, kind="sort"))
            for some in (own[start : start + step] for start in range(0, len(own), step)):
                places = np.searchsorted(reader.rows, rows[some])
                jobs.append((term, places, runner.here(partial(reader, read.values[some]))))
        for term, places, job in jobs:
            pieces[term].append((places, job.result()))
    nothing = np.empty((0, samples))
    return {
        term: gather_columns(pieces[term], len(reader.rows)) if pieces[term] else reader(nothing)
        for term, reader in readers.items()
    }


def _columns(scan: Scan, reader: _HitReader, own: Columns) -> dict[str, Array | pa.Array]:
    design, rows, tested = reader.design, reader.rows, scan.tested
    names = ["site", "n", "p", "log10_p", "q", "pattern", "effect"]
    site = tested.sites.take(design.phenotype, rows, [*names, "se", "p_linear"])
    low, high = effect_interval(site["effect"], site["se"], site["p_linear"])
    return {
        "site": site["site"],
        **tested.links.places(rows),
        **{name: site[name] for name in names},
        "effect_low": low,
        "effect_high": high,
        "effect_unit": pa.repeat(effect_unit(design.record, scan.cohort.scale), len(rows)),
        "p_linear": site["p_linear"],
        **{name: own[name] for name in ("mean", "sd", *reader.levels)},
        **outcome_columns(reader.outcome, own, site["p_linear"]),
        **_verdicts(scan, design.phenotype, site["site"]),
        **_sensitivity(scan, design, rows, site),
    }


def _verdicts(scan: Scan, term: str, sites: Array) -> dict[str, pa.Array]:
    verdicts = scan.tables["directions"].table(term, names=["site", *VERDICT])
    places = pc.index_in(pa.array(sites, pa.string()), verdicts["site"].combine_chunks())
    return {name: verdicts[name].combine_chunks().take(places).fill_null("") for name in VERDICT}


def _sensitivity(scan: Scan, design: Design, rows: Ints, own: Columns) -> Columns:
    """Each sensitivity analysis's effect and p, and in how many the hit holds."""
    mains = {one.term: one.main for one in scan.facts if isinstance(one, SensitivityAnalysis)}
    checks = [one for one in scan.designs if mains.get(one.phenotype) == design.phenotype]
    columns, held = Columns(), np.zeros(len(rows), int)
    for check in checks:
        found = scan.tested.sites.take(check.phenotype, rows, ["effect", "p"])
        columns |= {f"{name}_in_{check.phenotype}": column for name, column in found.items()}
        held += holds(own, design.record["contrast"], found, check.record["contrast"])
    counts = np.array([f"{count} of {len(checks)}" for count in held], object)
    return {"holds_in": counts, **columns} if checks else {}


def holds(hits: Columns, contrast: str, check: Columns, its_contrast: str) -> Mask:
    """Whether each hit has p ≤ 0.05 in a sensitivity analysis, and keeps its sign there."""
    # A U has no sign to keep, and another reference level turns it.
    own, main = its_contrast.split(MINUS), contrast.split(MINUS)
    sign = (hits["p_linear"] <= NOMINAL_P) * (1 if own == main else -(own == main[::-1]))
    held: Mask = (check["p"] <= NOMINAL_P) & ~(sign * check["effect"] * hits["effect"] < 0)
    return held
