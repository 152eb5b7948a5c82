"""Calibration of a test under groups, gaps and few samples: λ and the excess of small p-values.

python benchmarks/structured_nulls.py [--statistic mi] [--only pairs] [--data DATA]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import print_table
from scipy.special import expit, ndtri

from whichway_builtins.inference.permutation import Permutation
from whichway_core import Block, Covariates, Kind, Phenotype, Problem, Registry, Trait, statistic

STATISTICS = Registry().statistics
DESIGNS = {
    "36 × 2 arrays": np.full(36, 2),
    "100 × 2 visits": np.full(100, 2),
    "200 pairs": np.full(200, 2),
    "families of 1–6": np.tile(np.arange(1, 7), 20),
    "8 plates of 50": np.full(8, 50),
    "10 pairs in 300": np.repeat([2, 1], [10, 280]),
}
CORRELATIONS = np.array([0, 0.1, 0.5, 0.9, 0.99])
PHENOTYPES = {"person": 1.0, "visit": 0.5, "cases": 1.0}
CONDITIONS = ["plain", "covariates", "factors", "20% missing", "60% zeros", "uneven noise"]


def clustered(correlation, groups, rows, rng):
    shared = rng.normal(size=(rows, groups.max() + 1))[:, groups]
    own = rng.normal(size=(rows, len(groups)))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


def leading_factors(values, count):
    return np.linalg.svd(values - values.mean(axis=1, keepdims=True), False)[2][:count].T


def grouped_study(sizes, phenotype, condition, sites, rng):
    """Sites with each intraclass correlation in turn, and an unrelated phenotype."""
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = clustered(np.resize(CORRELATIONS, sites)[:, None], groups, sites, rng)
    y = clustered(PHENOTYPES[phenotype], groups, 1, rng)[0]
    values, hidden = np.empty((len(groups), 0)), 0
    if condition == "uneven noise":
        x *= np.exp(0.3 * clustered(1.0, groups, sites, rng))
    if condition != "plain":
        of_person = 1.0 if sizes.max() < 10 else 0.0
        age, sex = clustered(of_person, groups, 2, rng)
        values = np.column_stack([age, sex > 0, clustered(0.3 * of_person, groups, 1, rng)[0]])
        x += rng.normal(0, 0.4, (sites, 3)) @ values.T
        y = y + 0.5 * of_person * age
    if condition == "factors":
        hidden = min(len(groups) // 10, len(sizes) // 3)
        values = np.hstack([values, leading_factors(x[:4000], hidden)])
    if condition == "20% missing":
        x[rng.random(x.shape) < 0.4 * expit(y)] = np.nan
    if condition == "60% zeros":
        x = np.maximum(x - np.quantile(x, 0.6, axis=1, keepdims=True), 0)
    if phenotype == "cases":
        y = Phenotype(1.0 * (y > np.median(y)), Kind.TWO_LEVEL)
    else:
        y = Phenotype(y)
    return x, y, Covariates(values, hidden, groups=groups)


@statistic(Trait.DEPENDENCE)
def function(x, y):
    """A user's plain function, which sees a trend and a change of spread."""
    x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
    return (x @ y) ** 2 + ((x * x - 1) @ y) ** 2 / 2


def p_values(name, x, y, covariates, rng):
    problem = Problem(y, covariates, seed=int(rng.integers(1000)))
    test = Permutation().bind(function if name == "function" else STATISTICS.get(name), problem)
    keys = rng.integers(2**63, size=len(x)).astype(np.uint64)
    spans = (slice(start, start + 1000) for start in range(0, len(x), 1000))
    return np.exp(np.concatenate([test(Block.of(x[s], keys[s]))["log_p"] for s in spans]))


def inflation(p):
    return (ndtri(np.nanmedian(p) / 2) / ndtri(0.25)) ** 2


def summary(p):
    return [
        f"{inflation(p):.2f}",
        *(f"{np.mean(p < level) / level:.1f}×" for level in (1e-2, 1e-3, 1e-4)),
    ]


def grouped_rows(arguments, rng):
    for design, sizes in DESIGNS.items():
        for phenotype in PHENOTYPES:
            for condition in CONDITIONS:
                name = f"{design}, {phenotype}, {condition}"
                if arguments.statistic in ("mi", "dmi") and phenotype == "cases":
                    continue
                if not all(word in name for word in arguments.only):
                    continue
                studies = (
                    grouped_study(sizes, phenotype, condition, arguments.sites, rng)
                    for _ in range(arguments.studies)
                )
                p = np.concatenate([p_values(arguments.statistic, *s, rng) for s in studies])
                classes = p.reshape(-1, len(CORRELATIONS)).T
                yield [
                    name,
                    *summary(p),
                    " ".join(f"{inflation(one):.2f}" for one in classes),
                    " ".join(f"{np.mean(one < 1e-3) * 1e3:.1f}" for one in classes),
                ]


def slide_rows(arguments, rng):
    """Real sites against phenotypes that follow the slide."""
    folder = arguments.data / "cohorts" / "blood_ra"
    beta = pd.read_csv(folder / "beta.csv.gz", index_col=0)
    samples = pd.read_csv(folder / "samples.csv", index_col=0).loc[beta.columns]
    slides = pd.factorize(samples["slide"])[0]
    covariates = Covariates(samples[["age", "sexF"]].to_numpy(float), groups=slides)
    for share in (0.5, 1.0):
        phenotypes = map(Phenotype, clustered(share, slides, 10 * arguments.studies, rng))
        found = [p_values(arguments.statistic, beta.values, y, covariates, rng) for y in phenotypes]
        yield [f"blood sites, {share:.0%} of the phenotype by slide", *summary(np.ravel(found))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--statistic", default="spectral")
    parser.add_argument("--sites", type=int, default=20_000)
    parser.add_argument("--studies", type=int, default=5)
    parser.add_argument("--only", nargs="*", default=[], help="parts of a condition's name")
    options, generator = parser.parse_args(), np.random.default_rng(1)
    headers = ["Condition", "λ", "Excess at 1e-2", "At 1e-3", "At 1e-4"]
    by_class = [f"{name} at correlations {CORRELATIONS.tolist()}" for name in ("λ", "Excess")]
    print_table(headers + by_class, grouped_rows(options, generator))
    if options.data:
        print_table(headers, slide_rows(options, generator))
