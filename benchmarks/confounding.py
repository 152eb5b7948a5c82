"""False discoveries and power with default settings, where the user's model is incomplete.

python benchmarks/confounding.py DATA [null] [power] [real] [cautions] [speed]
"""

import argparse
import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from cohorts import cohort, dataset, print_table
from scipy.special import expit, ndtri

import whichway as ww

RELEASED = {"factors": 0, "groups": False}
CELLS = ["CD4T", "CD8T", "Mono", "Bcell", "NK", "Neu"]


def scan(ds, phenotypes, covariates=(), **options):
    return ww.scan(ds, phenotypes, covariates, directions=False, threads=1, **options)


def calibration(p):
    p = p[~np.isnan(p)]
    return f"{(ndtri(np.median(p) / 2) / ndtri(0.25)) ** 2:.2f} / {np.mean(p < 1e-3) * 1e3:.1f}"


def standard(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def following(cause, share, rng):
    """A phenotype that has this share of its variance from the cause."""
    return share**0.5 * standard(cause) + (1 - share) ** 0.5 * rng.normal(size=len(cause))


def shared_within(groups, sites, rng, likeness=0.4):
    """Noise of which each site's groups share a part, from none to twice `likeness`."""
    share = 2 * likeness * rng.random((sites, 1))
    between = rng.normal(size=(sites, groups.max() + 1))[:, groups]
    return share**0.5 * between + (1 - share) ** 0.5 * rng.normal(size=between.shape)


def loaded(factors, sites, rng):
    strengths = 0.6 / np.sqrt(1 + np.arange(factors.shape[1]))
    return (rng.normal(size=(sites, factors.shape[1])) * strengths) @ factors.T


def grouped(groups, sites, rng, column=None, share=1.0, factors=0, likeness=0.4):
    x = shared_within(groups, sites, rng, likeness)
    cause = rng.normal(size=groups.max() + 1)
    if factors:
        scores = rng.normal(size=(len(cause), factors))
        x += loaded(scores[groups] + 0.3 * rng.normal(size=(len(groups), factors)), sites, rng)
        cause += 0.7 * scores[:, 0]
    named = {column: [f"g{code}" for code in groups]} if column else {}
    return x, {"y": following(cause[groups], share, rng), **named}


def families(count, rng):
    return np.repeat(np.arange(count), rng.integers(1, 7, count))


def extreme(n, sites, rng, alike):
    x, y = rng.normal(size=(sites, n)), rng.normal(size=n)
    x[:, :3] += 5 * rng.normal(size=(sites, 1 if alike else 3))
    y[:3] = 5 + rng.random(3)
    return x, {"y": y}


def noisy(n, sites, rng, scatter):
    y = 1.0 * (rng.random(n) < 0.3)
    return rng.normal(size=(sites, n)) * np.exp(0.25 * y + scatter * rng.normal(size=n)), {"y": y}


def confounded(n, sites, rng, count=5, missing=0.0, share=0.4):
    factors = rng.normal(size=(n, count))
    x = loaded(factors, sites, rng) + rng.normal(size=(sites, n))
    x[rng.random(x.shape) < 2 * missing * rng.random(n)] = np.nan
    return x, {"y": following(factors[:, :3].sum(axis=1), share, rng)}


def of_size(size, n):
    return np.arange(n) // size


NULLS = {
    "36 people on two arrays, no column": lambda r: grouped(of_size(2, 72), 5000, r, factors=4),
    "100 people × 2 visits, `subject_id`": lambda r: grouped(
        of_size(2, 200), 5000, r, "subject_id"
    ),
    "the same, a phenotype of the visit": lambda r: grouped(
        of_size(2, 200), 5000, r, "subject_id", 0.5, 3
    ),
    "10 people × 10 visits, no column": lambda r: grouped(of_size(10, 100), 5000, r),
    "families of 1–6, `family`": lambda r: grouped(families(100, r), 5000, r, "family", 0.7),
    "families of 1–6 with factors, no column": lambda r: grouped(
        families(80, r), 5000, r, None, 0.7, 5, 0.25
    ),
    "8 plates of 50, `plate`": lambda r: grouped(of_size(50, 400), 5000, r, "plate", 0.5),
    "8 plates of 50, no column": lambda r: grouped(of_size(50, 400), 5000, r, None, 0.5),
    "8 plates, one phenotype a plate, no column": lambda r: grouped(of_size(30, 240), 5000, r),
    "three samples extreme alike, n = 200": lambda r: extreme(200, 5000, r, True),
    "three samples extreme apart, n = 60": lambda r: extreme(60, 5000, r, False),
    "cases noisier, samples vary": lambda r: noisy(200, 5000, r, 0.2),
    "cases noisier, all alike": lambda r: noisy(200, 5000, r, 0),
    "5 factors, n = 300, 500 sites": lambda r: confounded(300, 500, r),
    "5 factors, n = 300, 15% missing": lambda r: confounded(300, 5000, r, missing=0.15),
    "5 factors explain 70%, n = 100": lambda r: confounded(100, 5000, r, share=0.7),
    "3 factors, n = 40": lambda r: confounded(40, 5000, r, 3),
    "1 factor, n = 20": lambda r: confounded(20, 5000, r, 1),
    "1 factor, n = 14": lambda r: confounded(14, 5000, r, 1),
}


def compared(name, studies):
    """A row of the null table, from (dataset, phenotypes) pairs."""
    before = [scan(ds, names, statistic="linear", **RELEASED) for ds, names in studies]
    after = [scan(ds, names) for ds, names in studies]
    pooled = [
        np.concatenate([result.sites[column].values.ravel() for result in results])
        for results, column in ((before, "p"), (after, "p"), (after, "p_linear"))
    ]
    return [name, f"{len(pooled[1]):,}", *map(calibration, pooled)]


def null_rows(arguments, rng):
    for name, make in NULLS.items():
        if arguments.only in name:
            made = (make(rng) for _ in range(arguments.repeats * (6 if "500 sites" in name else 1)))
            yield compared(name, [(dataset(expit(0.3 * x), **columns), "y") for x, columns in made])
    if arguments.only in (name := "36 people of `brain_age` on two arrays, no column"):
        yield compared(name, [real_pairs(arguments.data, rng) for _ in range(arguments.repeats)])
    blood = cohort(arguments.data, "blood_ra")
    slides = pd.factorize(blood["slide"].values)[0]
    cells = standard(blood[CELLS].to_dataframe().to_numpy())
    causes = {
        "nothing": lambda: rng.normal(size=len(slides)),
        "the slide": lambda: rng.normal(size=slides.max() + 1)[slides],
        "neutrophils": lambda: cells[:, -1],
        "a random mix of cells": lambda: cells @ rng.normal(size=len(CELLS)),
    }
    with_ids = blood[["methylation"]].assign_coords(sample=sample_ids(arguments.data))
    for ids, ds in (("Sentrix ids", with_ids), ("plain ids", blood[["methylation"]])):
        for what, cause in causes.items():
            if arguments.only in (name := f"`blood_ra` ({ids}), a phenotype that follows {what}"):
                ys = {
                    f"y{k}": ("sample", following(cause(), 0.5, rng))
                    for k in range(10 * arguments.repeats)
                }
                yield compared(name, [(ds.assign(ys), list(ys))])


def real_pairs(data, rng, count=36):
    """The arrays of some people who have two, with random phenotypes of the person."""
    people = pd.read_csv(data / "cohorts/brain_age/people_inferred.csv", index_col=0)["person"]
    codes = pd.factorize(people.reindex(sample_ids(data, "brain_age")))[0]
    twice = np.flatnonzero(np.bincount(codes[codes >= 0]) == 2)
    chosen = np.isin(codes, rng.choice(twice, count, replace=False))
    ys = {f"y{k}": ("sample", rng.normal(size=len(codes))[codes[chosen]]) for k in range(3)}
    return cohort(data, "brain_age")[["methylation"]].isel(sample=chosen).assign(ys), list(ys)


def sample_ids(data, name="blood_ra"):
    return list(pd.read_csv(data / "cohorts" / name / "beta.csv.gz", index_col=0, nrows=0))


def real_factors(data, count=30):
    """`blood_ra`'s leading components, and its sites' loadings over their own noise."""
    x = standard(
        ndtri((cohort(data, "blood_ra")["methylation"].to_pandas().rank(axis=1).T - 0.5) / 658)
    )
    x = x.to_numpy()
    factors = standard(np.linalg.svd(x, full_matrices=False)[0][:, :count])
    loadings = x.T @ factors / len(x)
    return factors, loadings / np.sqrt(1 - np.sum(loadings**2, axis=1, keepdims=True))


def planted(shape, size, y, noise, signs):
    if shape == "spread":
        return noise * np.exp(0.7 * size * signs * y)
    return noise + size * signs * (standard(y**2) * 1.1 if shape == "curve" else y)


SIZES = {"line": 5.5, "curve": 7, "spread": 7}
# Samples, sites, share affected, shape, size in standard errors, all one way, confounded.
POWER = [
    *((658, 8000, share, *size, False, True) for size in SIZES.items() for share in (0.01, 0.3)),
    *((300, 3000, 0.3, *size, True, True) for size in SIZES.items()),
    (300, 3000, 0.3, "line", 3.5, False, True),
    (300, 3000, 0.3, "line", 15, True, True),
    (658, 500, 0.3, "line", 5.5, False, True),
    (120, 20000, 0.1, "line", 6.5, False, True),
    *((200, 5000, share, shape, 5.5, True, False) for shape in SIZES for share in (0.01, 0.3)),
    (12, 5000, 0.05, "line", 6, False, False),
    (30, 5000, 0.3, "line", 4.5, True, False),
]


def given_true_factors(ds, factors):
    """The hits with the true factors in the place of estimated ones.

    As measured covariates they would also get smooth terms, which cost power.
    """

    def supply(_, designs):
        return [replace(designs[0], covariates=ww.Covariates(factors, factors.shape[1]))]

    with patch("whichway.methylation.pipeline.allow_for_structure", supply):
        return hits_of(scan(ds, "y"))


def hits_of(result):
    return result.sites["q"].values.ravel() <= 0.05


def power_rows(arguments, rng):
    all_factors, all_loadings = real_factors(arguments.data)
    for n, sites, share, shape, size, one_sided, is_confounded in POWER:
        name = f"{sites:,} × {n}, {share:.0%} {shape}{', one way' * one_sided}, z = {size}"
        name += ", real factors" if is_confounded else ", clean"
        if arguments.only not in name:
            continue
        counts = np.zeros((3, 2))
        truth = np.arange(sites) < share * sites
        for _ in range(arguments.repeats):
            factors = all_factors[
                rng.permutation(len(all_factors))[:n], : min(n // 10, 30) * is_confounded
            ]
            y = (
                following(factors[:, :4].sum(axis=1), 0.3, rng)
                if is_confounded
                else rng.normal(size=n)
            )
            x = rng.normal(size=(sites, n))
            signs = 1 if one_sided else rng.choice([-1, 1], (truth.sum(), 1))
            x[truth] = planted(shape, size / n**0.5, standard(y), x[truth], signs)
            # Drawn for each factor apart, so that no two sites are copies.
            picks = rng.integers(len(all_loadings), size=(sites, factors.shape[1]))
            x += np.take_along_axis(all_loadings[:, : factors.shape[1]], picks, axis=0) @ factors.T
            ds = dataset(expit(0.3 * x), y=y).assign_coords(sample=[f"s{k:04}" for k in range(n)])
            before, after = (hits_of(scan(ds, "y", **options)) for options in (RELEASED, {}))
            for row, hits in zip(
                counts, (before, given_true_factors(ds, factors), after), strict=True
            ):
                row += hits[truth].sum(), hits[~truth].sum()
        power = counts[:, 0] / truth.sum() / arguments.repeats
        false = counts[:, 1] / np.maximum(counts.sum(axis=1), 1)
        cells = [f"{one:.2f} / {other:.3f}" for one, other in zip(power, false, strict=True)]
        yield [name, *cells, f"{power[2] / power[1]:.0%}"]


def real_rows(arguments):
    blood, brain = (
        cohort(arguments.data, name).assign_coords(sample=sample_ids(arguments.data, name))
        for name in ("blood_ra", "brain_age")
    )
    studies = {
        "`brain_age`, age": (brain, "age", []),
        "`brain_age`, age among adults": (brain.isel(sample=brain["age"].values >= 18), "age", []),
        "`blood_ra`, age given sex": (blood, "age", ["sexF"]),
        "`blood_ra`, age": (blood, "age", []),
        "`blood_ra`, age given sex, no slides": (
            blood.drop_vars(["slide", "sample"]),
            "age",
            ["sexF"],
        ),
        "`blood_ra`, `ra` given age and sex": (blood, "ra", ["age", "sexF"]),
    }
    for name, study in studies.items():
        before, after = (scan(*study, **options) for options in (RELEASED, {}))
        old, new = hits_of(before), hits_of(after)
        found = after.record["phenotypes"][study[1]]["structure"]
        groups = found["groups"]["count"] if found["groups"] else "–"
        kept = f"{found['kept_pattern']:.0%}" if found["kept_pattern"] else "–"
        yield [name, old.sum(), new.sum(), (old & new).sum(), groups, found["factors"], kept]


def caution_rows(arguments, rng):
    blood, count = cohort(arguments.data, "blood_ra")[["methylation"]], 25 * arguments.repeats
    names = [f"y{k}" for k in range(count)]

    def share(ds, draw, **options):
        found = scan(ds.assign({y: ("sample", draw()) for y in names}), names, **options).findings
        return f"{sum(bool(one['inflated_patterns']) for one in found.values())} of {count}"

    choices = ({}, RELEASED, {"statistic": "spectral"}, {"statistic": "linear", **RELEASED})
    for size in (3, 5, 10):
        ds, arms = dataset(rng.random((1000, 2 * size))), np.arange(2.0 * size) % 2
        draw = partial(rng.permutation, arms)
        yield [f"pure noise, {size} a group", *(share(ds, draw, **one) for one in choices)]
    draw = partial(rng.normal, size=blood.sizes["sample"])
    yield ["`blood_ra`, null phenotypes", *(share(blood, draw, **one) for one in choices)]


SVA = """
suppressMessages({library(sva); library(limma)})
numbers <- matrix(readBin(commandArgs(TRUE), "double", 20001 * 500), ncol = 500, byrow = TRUE)
model <- model.matrix(~ numbers[1, ])
x <- numbers[-1, ]
spent <- system.time({
  capture.output(found <- sva(x, model, model[, 1]))
  eBayes(lmFit(x, cbind(model, found$sv)))
})
cat(spent[["user.self"]] + spent[["sys.self"]])
"""


def speed_rows(rng):
    """Processor seconds on one thread, for 500 samples with 20 factors and 20 planted sites."""
    for sites in (500_000, 20_000):
        y, factors = rng.normal(size=500), rng.standard_normal((500, 20), np.float32)
        x = rng.standard_normal((sites, 500), np.float32)
        x += 0.25 * rng.standard_normal((sites, 20), np.float32) @ factors.T
        x[:20] += y
        ds = dataset(
            x, y=y, twins=np.arange(500) // 2, **{f"c{k}": rng.random(500) for k in range(10)}
        )
        covariates = [f"c{k}" for k in range(10)] if sites > 20_000 else []
        models = {"nothing allowed for": RELEASED, "default": {}, "250 pairs": {"groups": "twins"}}
        for name, options in models.items():
            scan(ds.isel(site=slice(500)), "y", covariates, **options)
            start = time.process_time()
            scan(ds, "y", covariates, **options)
            yield [f"{sites:,} × 500, {name}", f"{time.process_time() - start:.1f}"]
    with tempfile.NamedTemporaryFile() as file:
        np.vstack([y, x]).tofile(file.name)
        seconds = subprocess.check_output(["Rscript", "-", file.name], input=SVA, text=True)
    yield ["20,000 × 500, sva and limma", f"{float(seconds):.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=["null", "power", "real", "cautions"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=4)
    parser.add_argument("--only", default="", help="part of a row's name")
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    if "null" in arguments.tables:
        headers = [
            "Study",
            "Tests",
            "`linear`, nothing allowed for",
            "Default `p`",
            "Default `p_linear`",
        ]
        print_table(headers, null_rows(arguments, rng))
    if "power" in arguments.tables:
        headers = ["Study", "Nothing allowed for", "True factors", "Default", "Power kept"]
        print_table(headers, power_rows(arguments, rng))
    if "real" in arguments.tables:
        headers = ["Study", "Hits before", "Default", "Both", "Groups", "Factors", "Kept pattern"]
        print_table(headers, real_rows(arguments))
    if "cautions" in arguments.tables:
        headers = ["Study", "Default", "Nothing allowed for", "`spectral`", "`linear`, nothing"]
        print_table(headers, caution_rows(arguments, rng))
    if "speed" in arguments.tables:
        print_table(["Scan", "Processor seconds"], speed_rows(rng))
