"""Hits kept and false hits with default settings, where the user's model is incomplete.

python benchmarks/confounding.py DATA [null signatures batches fault faint cells real]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import cohort, dataset, print_table
from confounding_scenes import (
    CELLS,
    batched,
    confounded,
    extreme,
    faint,
    families,
    following,
    grouped,
    noisy,
    of_size,
    panel,
    plate_fault,
    sample_ids,
    signature,
    standard,
)
from scipy.special import expit, ndtri, stdtr
from scipy.stats import false_discovery_control

import whichway as ww

NOTHING = {"factors": 0, "groups": False}
NULLS = {
    "36 people on two arrays, no column": lambda r: grouped(of_size(2, 72), 5000, r, factors=4),
    "100 people × 2 visits, `subject_id`": lambda r: grouped(
        of_size(2, 200), 5000, r, "subject_id", 0.5, 3
    ),
    "10 people × 10 visits, no column": lambda r: grouped(of_size(10, 100), 5000, r),
    "Families of 1–6, no column": lambda r: grouped(families(80, r), 5000, r, None, 0.7, 5, 0.25),
    "8 plates of 50, no column": lambda r: grouped(of_size(50, 400), 5000, r, None, 0.5),
    "Three extreme samples of 60": lambda r: extreme(60, 5000, r, False),
    "Noisier cases, n = 200": lambda r: noisy(200, 5000, r, 0.2),
    "5 factors, 15% gaps, n = 300": lambda r: confounded(300, 5000, r, missing=0.15),
    "5 factors explain 70%, n = 100": lambda r: confounded(100, 5000, r, share=0.7),
    "1 factor, n = 20": lambda r: confounded(20, 5000, r, 1),
}


def scan(ds, phenotypes="y", covariates=(), **options):
    return ww.scan(ds, phenotypes, covariates, directions=False, threads=1, **options)


def column(result, name):
    return result.sites[name].values.ravel()


def structure(result):
    return result.record["phenotypes"][result.phenotypes[0]]["structure"]


def hits(result):
    return column(result, "q") <= 0.05


def inflation(results, name="p"):
    p = np.concatenate([column(result, name) for result in results])
    return f"{(ndtri(np.nanmedian(p) / 2) / ndtri(0.25)) ** 2:.2f}"


def real(run, name):
    return cohort(run.data, name).assign_coords(sample=sample_ids(run.data, name))


def with_phenotypes(ds, causes, rng):
    """Each has half its variance from one of the causes."""
    ys = {f"y{k}": ("sample", following(cause, 0.5, rng)) for k, cause in enumerate(causes)}
    return ds.assign(ys), list(ys)


def null_studies(run):
    rng, blood = run.rng, real(run, "blood_ra")
    for name, make in NULLS.items():
        made = (make(rng) for _ in range(run.repeats))
        yield name, [(dataset(expit(0.3 * x), **columns), "y") for x, columns in made]
    slides, matrix = pd.factorize(blood["slide"].values)[0], blood[["methylation"]]
    for name, causes in {
        "slides": rng.normal(size=(10, slides.max() + 1))[:, slides],
        "neutrophils": [blood["Neu"].values] * 10,
    }.items():
        yield f"`blood_ra`'s {name}", [with_phenotypes(matrix, causes, rng)]


def null_rows(run):
    for name, studies in null_studies(run):
        before = [scan(*study, statistic="linear", **NOTHING) for study in studies]
        after = [scan(*study) for study in studies]
        found = np.mean([hits(one).sum() / len(one.phenotypes) for one in after])
        yield [
            name,
            inflation(before),
            inflation(after),
            inflation(after, "p_linear"),
            f"{found:.1f}",
        ]


def least_squares(x, y, factors):
    """The hits and slopes, given the true covariates."""
    basis = np.linalg.qr(np.column_stack([np.ones(len(y)), factors]))[0]
    x, y, freedom = x - x @ basis @ basis.T, y - basis @ (y @ basis), len(y) - basis.shape[1] - 1
    r = x @ y / np.linalg.norm(x, axis=1) / np.linalg.norm(y)
    p = 2 * stdtr(freedom, -np.abs(r) * np.sqrt(freedom / (1 - r * r)))
    return false_discovery_control(p) <= 0.05, x @ y / (y @ y)


def kept(studies):
    """The oracle's true hits; the shares kept, false and listed; and effects over the oracle's."""
    rows = []
    for x, y, factors, truth in studies:
        oracle, slopes = least_squares(x, y, factors)
        result = scan(dataset(x, y=y).assign_attrs(scale="M"))
        found, without = hits(result), column(result, "q_without_factors") <= 0.05
        counts = [np.sum(some & truth) for some in (oracle, found, oracle & (found | without))]
        effects = column(result, "effect")[truth] @ slopes[truth] / (slopes[truth] @ slopes[truth])
        rows.append([*counts, found[~truth].sum() / max(found.sum(), 1), effects])
    oracle, found, listed, false, effects = np.mean(rows, axis=0)
    shares = f"{found / oracle:.0%}", f"{false:.3f}", f"{listed / oracle:.0%}"
    return [f"{oracle:.0f}", *shares, f"{effects:.2f}"]


def signature_rows(run):
    for n, share, reliability in (
        *((400, share, 0.7) for share in (0.005, 0.05, 0.1, 0.2)),
        (400, 0.2, 1),
        (100, 0.05, 0.7),
    ):
        made = run.times(signature, n, 10_000, share, reliability, 0.2)
        yield [f"{100 * share:g}%, reliability {reliability}, n = {n}", *kept(made)]
    yield ["One of a panel's 20 genes, n = 300", *kept(run.times(panel, 1000, 50))]


def batch_rows(run):
    for count in (2, 6, 20):
        cells = []
        for strays in (60, 5, 1, 0):
            made = run.times(batched, count, strays, 0.03)
            cells.append(f"{np.mean([hits(scan(ds)).sum() for ds in made]):.1f}")
        yield [count, *cells]


def fault_rows(run):
    studies = list(run.times(plate_fault))
    for name, options in {"default": {}, "`groups = false`": {"groups": False}}.items():
        found = np.mean([hits(scan(ds, **options)) for ds in studies], axis=0)
        yield [
            f"A fault on one plate, {name}",
            f"{found[:10].sum():.1f} false, {found[-30:].sum():.1f} true",
        ]


def faint_rows(run):
    for share in (0.1, 0.4, 0.6, 1):
        found = [hits(scan(ds)).sum() for ds in run.times(faint, share)]
        yield [f"A faint cause on {share:.0%} of the sites", ", ".join(map(str, found))]


def cell_rows(run):
    """40 phenotypes follow random mixes of cells. 40 others move 3 sites each."""
    blood = real(run, "blood_ra")[["methylation", *CELLS]]
    mixes = run.rng.normal(size=(40, len(CELLS))) @ standard(blood[CELLS].to_dataframe().values).T
    null, names = with_phenotypes(blood, mixes, run.rng)
    free = with_phenotypes(blood, run.rng.normal(size=mixes.shape), run.rng)[0]
    moved, x = run.rng.permutation(500)[:120].reshape(40, 3), null["methylation"].values.copy()
    for name, rows in zip(names, moved, strict=True):
        x[rows] += 0.12 * x[rows].std(axis=1, keepdims=True) * free[name].values
    planted = free.assign(methylation=(("site", "sample"), x)).assign_attrs(scale="beta")
    for name, options in {
        "Default": {},
        "`factors = 25`": {"factors": 25},
        "`factors = 59`": {"factors": 59},
        "The fractions as covariates": {"covariates": CELLS},
    }.items():
        false, true = (scan(ds, names, statistic="linear", **options) for ds in (null, planted))
        q = true.sites["q"].transpose("phenotype", "site").sel(phenotype=names).values
        power = np.mean(np.take_along_axis(q, moved, axis=1) <= 0.05)
        yield [name, f"{hits(false).sum() / len(names):.1f}", f"{power:.0%}"]


def real_rows(run):
    blood, brain = real(run, "blood_ra"), real(run, "brain_age")
    for name, study in {
        "`brain_age`, age": (brain, "age", []),
        "`blood_ra`, age given sex": (blood, "age", ["sexF"]),
        "`blood_ra`, `ra` given age and sex": (blood, "ra", ["age", "sexF"]),
    }.items():
        before, after = (scan(*study, **options) for options in (NOTHING, {}))
        found = structure(after)
        counts = hits(before).sum(), hits(after).sum(), found["groups"]["count"], found["factors"]
        yield [name, *counts, f"{found['kept_pattern']:.0%}" if found["kept_pattern"] else "–"]


class Run:
    def __init__(self, arguments):
        vars(self).update(vars(arguments))
        self.rng = np.random.default_rng(arguments.seed)

    def times(self, make, *arguments):
        return (make(self, *arguments) for _ in range(self.repeats))


TABLES = {
    "null": (
        ["Structure", "λ, nothing allowed for", "λ of `p`", "λ of `p_linear`", "Hits"],
        null_rows,
    ),
    "signatures": (
        ["Sites moved", "True hits", "Kept", "False", "Listed", "Effects"],
        signature_rows,
    ),
    "batches": (["Plates", "60 strays", "5", "1", "None"], batch_rows),
    "fault": (["Study", "Hits"], fault_rows),
    "faint": (["Study", "Hits"], faint_rows),
    "cells": (["Model", "False hits a run", "Power"], cell_rows),
    "real": (
        ["Study", "Hits, nothing allowed for", "Hits", "Groups", "Factors", "Kept pattern"],
        real_rows,
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--seed", type=int, default=303)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for table in options.tables:
        headers, rows = TABLES[table]
        print_table(headers, rows(Run(options)))
