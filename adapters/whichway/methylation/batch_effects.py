"""A second look at a high λ: whether chance gives it, and which unused column accounts for it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.draws import usable
from whichway.data.matrix import Rows
from whichway.design.variables import Variable
from whichway.engine.blocks import as_block, for_samples
from whichway.engine.execution import Runner
from whichway.engine.plan import SiteTest
from whichway.facts.structure import ChanceLambda, InflationExplained
from whichway.methylation.scan import Scan, Tested
from whichway.methylation.structure.resemblance import variables_in
from whichway.results.inflation import (
    FEWEST_SITES,
    OVERALL,
    inflation,
    judge_inflation,
    z_inflation,
)
from whichway_core import Array, Block, Covariates, Fact, Floats, InputError, Output
from whichway_core.about import about_of
from whichway_numerics.basis import extend_basis
from whichway_numerics.residuals import without

SAMPLED_SITES = 2_000
SAMPLED_CELLS = 10_000_000
SAMPLED_PARTS = 4
RANDOM_PHENOTYPES = 1_000
BY_CHANCE = 0.004
MOST_COLUMNS, MOST_GAPS = 40, 0.2
SAMPLES_PER_LEVEL = 4
# A column is named when it removes at least this share of the excess.
ACCOUNTS_FOR = 0.5


def explain_inflation(scan: Scan) -> Output:
    """For each term whose λ would be too high for independent sites."""
    tested, block, limits = scan.tested, None, {}
    facts: list[Fact] = []
    phenotypes = {design.record["phenotype"] for design in tested.designs}
    for test in tested.tests:
        design, record = test.design, test.design.record
        judge = partial(
            judge_inflation,
            tested.sites,
            design.phenotype,
            about_of(test.method.statistic).patterns,
        )
        if not judge(record)[2]:
            continue
        block = block or _sample(scan, tested, design.phenotype)
        own = for_samples(block, design.samples)
        own = own.take(np.flatnonzero(usable(own.values)))
        if len(own) < FEWEST_SITES:
            continue
        model = design.samples.tobytes(), design.covariates.fingerprint
        if model not in limits:
            limits[model] = chance_lambda(own.values, design.covariates, scan.passes.runner)
        facts.append(ChanceLambda(term=design.phenotype, limit=round(limits[model], 3)))
        record = record | {"chance_lambda": round(limits[model], 3)}
        used = {*phenotypes, *record["covariates"], *record["dropped_covariates"]}
        if (patterns := judge(record)[2]) and (
            columns := unused_columns(scan.cohort.samples, used)
        ):
            found = sorted(_explaining(test, own, patterns, columns), key=lambda one: one["after"])
            facts.append(InflationExplained(phenotype=design.phenotype, columns=found))
    return Output(facts=facts)


def chance_lambda(values: Floats, covariates: Covariates, runner: Runner) -> float:
    """The λ that few random phenotypes pass, in mean or in spread, at these (sites × samples).

    Sites that are correlated rise and fall together, so their λ scatters far more than that of
    independent ones.
    """
    from whichway_numerics.tied_scores import tied_scores

    known, gaps = covariates.plain, np.isnan(values).T
    residuals = without(tied_scores(values.astype(np.float32)).T, known)
    sizes = np.abs(residuals)
    sizes = np.where(gaps, 0, sizes - np.mean(sizes, axis=0, where=~gaps))
    noise = known if covariates.noise is None else extend_basis(known, covariates.noise)
    draws = np.random.default_rng(0).standard_normal((len(known), RANDOM_PHENOTYPES), np.float32)

    def lambdas(shape: Floats, basis: Floats) -> Floats:
        phenotypes = without(draws, basis)
        phenotypes /= np.linalg.norm(phenotypes, axis=0)
        z = phenotypes.T @ (shape / (np.linalg.norm(shape, axis=0) + 1e-6))
        np.square(z, out=z).partition(middle := z.shape[1] // 2)
        return np.asarray(z[:, middle] / z[:, middle].mean())

    of_means = runner.here(lambda: lambdas(residuals, known))
    of_spreads = lambdas(without(sizes, noise), noise)
    return float(np.quantile(np.maximum(of_means.result(), of_spreads), 1 - BY_CHANCE))


def _sample(scan: Scan, tested: Tested, term: str) -> Block:
    """Tested sites, evenly spaced within a few parts so that little is read again."""
    positions = np.flatnonzero(~np.isnan(tested.sites.column(term, "log10_p")))
    parts = np.searchsorted(tested.edges, positions, side="right")
    present = np.unique(parts)
    wanted = min(SAMPLED_SITES, SAMPLED_CELLS // len(scan.cohort.samples))
    needed = max(SAMPLED_PARTS, wanted * len(present) // len(positions))
    is_stream = scan.cohort.matrix.sequential
    chosen = present[:needed] if is_stream else present[:: -(-len(present) // needed)]
    positions = positions[np.isin(parts, chosen)]
    positions = positions[:: -(-len(positions) // wanted)]
    rows = Rows.join([rows for _, rows in tested.fetch(positions)])
    return as_block(rows, scan.cohort.sample_ids, scan.plan.settings.seed)


def unused_columns(samples: pd.DataFrame, used: set[str]) -> list[Variable]:
    """Columns that could be covariates: batches first, since they are the usual cause."""
    unused = variables_in(samples.drop(columns=list(used), errors="ignore"))
    found = [one for one in unused if len(one.levels or ()) * SAMPLES_PER_LEVEL <= len(samples)]
    return sorted(found, key=lambda variable: variable.levels is None)[:MOST_COLUMNS]


def _explaining(
    test: SiteTest, block: Block, patterns: list[str], columns: list[Variable]
) -> Iterator[dict[str, Any]]:
    """The columns that, as one more covariate, take much of a pattern's excess from these sites."""
    design, is_overall = test.design, patterns == [OVERALL]
    # Overall, the effects' model stands in for a statistic whose p-values may be slow.
    statistic = test.effects if is_overall else test.method.statistic

    def lambdas(*added: Array) -> list[float | None]:
        values = np.column_stack([*added, design.covariates.values])
        found = statistic.bind(design.y, replace(design.covariates, values=values))(block).details
        if is_overall:
            return [inflation(found["log_p"])]
        return [z_inflation(found[f"z_{name}"]) for name in patterns]

    usual = lambdas()
    for column in (replace(one, values=one.values[design.samples]) for one in columns):
        if column.missing.mean() > MOST_GAPS:
            continue
        with suppress(InputError):  # It is the phenotype under another name.
            adjusted = lambdas(np.nan_to_num(column.columns()), column.missing)
            for name, before, after in zip(patterns, usual, adjusted, strict=True):
                if before and after and before - after >= ACCOUNTS_FOR * (before - 1) > 0:
                    yield {"pattern": name, "column": column.name, "before": before, "after": after}
