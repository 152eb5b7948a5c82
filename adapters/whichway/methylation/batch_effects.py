"""Finding the unused sample columns, such as slide or plate, that account for inflation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.matrix import Rows
from whichway.design.designs import Design
from whichway.design.variables import Variable
from whichway.engine.blocks import as_block, for_samples
from whichway.methylation.scan import Scan, Tested
from whichway.results.inflation import inflated, pattern_inflation
from whichway_core import Block, Covariates, Floats, InputError, Statistic
from whichway_core.about import about_of

SAMPLED_SITES = 2_000
SAMPLED_PARTS = 4
MOST_COLUMNS = 40
SAMPLES_PER_LEVEL = 4
# A column is named when it removes at least this share of the excess.
ACCOUNTS_FOR = 0.5


def explain_inflation(scan: Scan, tested: Tested) -> dict[str, list[dict[str, Any]]]:
    """For each phenotype: the `column`s that lower a `pattern`'s λ from `before` to `after`."""
    explained, samples = {}, scan.cohort.samples
    phenotypes = {design.record["phenotype"] for design in tested.designs}
    for test in tested.tests:
        design, statistic = test.design, test.method.statistic
        names = [f"z_{name}" for name in about_of(statistic).patterns]
        sizes: dict[str, float] = {}
        for name in (name for name in names if name in tested.sites):
            sizes |= pattern_inflation({name: tested.sites.column(design.phenotype, name)})
        if not (patterns := inflated(sizes, tested.sites.length(design.phenotype))):
            continue
        used = {*phenotypes, *design.record["covariates"], *design.record["dropped_covariates"]}
        if columns := unused_columns(samples, used):
            explanation = Explanation(statistic, design, _sample(scan, tested, design.phenotype))
            explained[design.phenotype] = explanation.of(patterns, columns)
    return explained


def _sample(scan: Scan, tested: Tested, term: str) -> Block:
    """Tested sites, evenly spaced within a few parts so that little is read again."""
    positions = np.flatnonzero(~np.isnan(tested.sites.column(term, "log10_p")))
    parts = np.searchsorted(tested.edges, positions, side="right")
    present = np.unique(parts)
    needed = max(SAMPLED_PARTS, SAMPLED_SITES * len(present) // len(positions))
    is_stream = scan.cohort.matrix.sequential
    chosen = present[:needed] if is_stream else present[:: -(-len(present) // needed)]
    positions = positions[np.isin(parts, chosen)]
    positions = positions[:: -(-len(positions) // SAMPLED_SITES)]
    rows = Rows.join([rows for _, rows in tested.fetch(positions)])
    return as_block(rows, scan.cohort.sample_ids, scan.plan.settings.seed)


def unused_columns(samples: pd.DataFrame, used: set[str]) -> list[Variable]:
    """Columns that could be covariates: batches first, since they are the usual cause."""
    found = []
    for name in samples.columns.difference(list(used), sort=False):
        try:
            variable = Variable.of(str(name), samples[name])
        except InputError:
            continue
        if variable.looks_like_batch():
            variable = Variable.of(str(name), samples[name], categorical=True)
        if len(variable.levels or ()) * SAMPLES_PER_LEVEL <= len(samples):
            found.append(variable)
    return sorted(found, key=lambda variable: variable.levels is None)[:MOST_COLUMNS]


@dataclass(frozen=True, eq=False)
class Explanation:
    """Scores a sample of sites again, with each unused column as one more covariate."""

    statistic: Statistic
    design: Design
    block: Block

    def of(self, patterns: list[str], columns: list[Variable]) -> list[dict[str, Any]]:
        before = self._inflation(np.empty((len(self.design.samples), 0)))
        found: list[dict[str, Any]] = []
        for column in columns:
            variable = Variable(column.name, column.values[self.design.samples], column.levels)
            if variable.missing.mean() > 0.2:
                continue
            added = np.column_stack([np.nan_to_num(variable.columns()), variable.missing])
            try:
                after = self._inflation(added)
            except InputError:  # It is the phenotype under another name.
                continue
            found += [
                {
                    "pattern": name,
                    "column": column.name,
                    "before": before[name],
                    "after": after[name],
                }
                for name in patterns
                if before.get(name, 0) > 1
                and name in after
                and before[name] - after[name] >= ACCOUNTS_FOR * (before[name] - 1)
            ]
        return sorted(found, key=lambda entry: entry["after"])

    def _inflation(self, added: Floats) -> dict[str, float]:
        design = self.design
        covariates = Covariates(np.hstack([design.covariates.values, added]))
        score = self.statistic.bind(design.y, covariates)
        return pattern_inflation(score(for_samples(self.block, design.samples)).details)
