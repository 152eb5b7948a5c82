"""Hits kept and false hits with default settings, where the user's model is incomplete.

python benchmarks/confounding.py DATA [signatures panels batches broad null real pairs speed]
"""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import cohort, dataset, print_table
from scipy.special import expit, ndtri, stdtr
from scipy.stats import false_discovery_control

import whichway as ww

NOTHING = {"factors": 0, "groups": False}
CELLS = ["CD4T", "CD8T", "Mono", "Bcell", "NK", "Neu"]


def scan(ds, phenotypes="y", covariates=(), **options):
    return ww.scan(ds, phenotypes, covariates, directions=False, threads=1, **options)


def column(result, name):
    return result.sites[name].values.ravel()


def structure(result):
    return result.record["phenotypes"][result.phenotypes[0]]["structure"]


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


@cache
def real_factors(data, count=30):
    """`blood_ra`'s leading components, and its sites' loadings over their own noise."""
    x = standard(
        ndtri((cohort(data, "blood_ra")["methylation"].to_pandas().rank(axis=1).T - 0.5) / 658)
    )
    x = x.to_numpy()
    factors = standard(np.linalg.svd(x, full_matrices=False)[0][:, :count])
    loadings = x.T @ factors / len(x)
    return factors, loadings / np.sqrt(1 - np.sum(loadings**2, axis=1, keepdims=True))


def null_studies(data, rng):
    """Each null study's name, and a function that gives a dataset and its phenotypes."""

    def simulated(make):
        x, columns = make(rng)
        return dataset(expit(0.3 * x), **columns), "y"

    for name, make in NULLS.items():
        yield name, lambda make=make: simulated(make)
    yield "36 people of `brain_age` on two arrays, no column", lambda: real_pairs(data, rng)
    blood = cohort(data, "blood_ra")
    slides = pd.factorize(blood["slide"].values)[0]
    cells = standard(blood[CELLS].to_dataframe().to_numpy())
    causes = {
        "nothing": lambda: rng.normal(size=len(slides)),
        "the slide": lambda: rng.normal(size=slides.max() + 1)[slides],
        "neutrophils": lambda: cells[:, -1],
        "a random mix of cells": lambda: cells @ rng.normal(size=len(CELLS)),
    }

    def real(ds, cause):
        ys = {f"y{k}": ("sample", following(cause(), 0.5, rng)) for k in range(10)}
        return ds.assign(ys), list(ys)

    with_ids = blood[["methylation"]].assign_coords(sample=sample_ids(data))
    for ids, ds in (("Sentrix ids", with_ids), ("plain ids", blood[["methylation"]])):
        for what, cause in causes.items():
            yield f"`blood_ra` ({ids}), following {what}", lambda d=ds, c=cause: real(d, c)


def null_rows(run):
    for name, make in null_studies(run.data, run.rng):
        if run.wants(name):
            studies = [make() for _ in range(run.repeats)]
            before = [scan(*study, statistic="linear", **NOTHING) for study in studies]
            after = [scan(*study) for study in studies]
            pooled = [
                np.concatenate([column(result, p) for result in results])
                for results, p in ((before, "p"), (after, "p"), (after, "p_linear"))
            ]
            hits = np.mean([(r.sites["q"] <= 0.05).sum("site").mean() for r in after])
            yield [name, f"{len(pooled[1]):,}", *map(calibration, pooled), f"{hits:.1f}"]


def background(data, n, sites, rng):
    """Noise under `blood_ra`'s strongest components, with their loadings resampled."""
    factors, loadings = real_factors(data)
    factors = standard(factors[rng.permutation(len(factors))[:n], : min(n // 10, 12)])
    picks = rng.integers(len(loadings), size=(sites, factors.shape[1]))
    x = np.take_along_axis(loadings[:, : factors.shape[1]], picks, axis=0) @ factors.T
    return x + rng.normal(size=x.shape), factors


def signature(run, n, sites, share, reliability, shift, sizes="varied", z=6):
    """An exposure moves some sites, and may follow the cell mix. It is reported with error."""
    x, factors = background(run.data, n, sites, run.rng)
    exposure = following(factors[:, :2].sum(axis=1), shift, run.rng)
    truth = np.arange(sites) < share * sites
    effects = {
        "varied": run.rng.normal(size=truth.sum()),
        "equal": run.rng.choice([-1, 1], truth.sum()),
        "one way": np.ones(truth.sum()),
    }[sizes]
    x[truth] += z / n**0.5 * effects[:, None] * exposure
    return x, following(exposure, reliability, run.rng), factors, truth


def panel(run, sites, per_gene):
    """Each gene's sites rise and fall together, and one gene follows the phenotype."""
    n, genes = 300, np.arange(sites) // per_gene
    levels, y = run.rng.normal(size=(genes.max() + 1, n)), run.rng.normal(size=n)
    levels[0] = following(y, 0.2, run.rng)
    return levels[genes] + run.rng.normal(size=(sites, n)), y, np.empty((n, 0)), genes == 0


def least_squares(x, y, factors):
    """The hits and slopes, given the true covariates."""
    basis = np.linalg.qr(np.column_stack([np.ones(len(y)), factors]))[0]
    x, y, freedom = x - x @ basis @ basis.T, y - basis @ (y @ basis), len(y) - basis.shape[1] - 1
    r = x @ y / np.linalg.norm(x, axis=1) / np.linalg.norm(y)
    p = 2 * stdtr(freedom, -np.abs(r) * np.sqrt(freedom / (1 - r * r)))
    return false_discovery_control(p) <= 0.05, x @ y / (y @ y)


KEPT = ["True hits, true covariates", "Kept by `q_linear`", "False", "Kept by `q`", "False"]
KEPT += ["Effects", "Listed"]


def kept(studies, **options):
    """`Listed` counts the true hits of `q_without_factors` too."""
    sums = np.zeros(8)
    for x, y, factors, truth in studies:
        oracle, slopes = least_squares(x, y, factors)
        result = scan(dataset(x, y=y).assign_attrs(scale="M"), **options)
        linear, default, without = (
            column(result, name) <= 0.05 for name in ("q_linear", "q", "q_without_factors")
        )
        sums += [
            *(hits[truth].sum() for hits in (oracle, linear, default)),
            *(hits[~truth].sum() / max(hits.sum(), 1) for hits in (linear, default)),
            column(result, "effect")[truth] @ slopes[truth] / (slopes[truth] @ slopes[truth]),
            np.sum(oracle & truth & (linear | without)),
            1,
        ]
    oracle, linear, default, false_linear, false, effects, listed, _ = sums / sums[-1]
    shares = [f"{count / oracle:.0%}" for count in (linear, default, listed)]
    rates = [f"{rate:.3f}" for rate in (false_linear, false)]
    return [f"{oracle:.0f}", shares[0], rates[0], shares[1], rates[1], f"{effects:.2f}", shares[2]]


def signature_rows(run):
    cases = [(400, s, r, "varied") for s in (0.005, 0.02, 0.05) for r in (0.6, 0.8, 1)]
    cases += [(400, 0.05, 0.7, sizes) for sizes in ("equal", "one way")]
    cases += [(400, s, r, "varied") for s in (0.1, 0.2) for r in (0.7, 1)]
    cases += [(100, s, 0.7, "varied") for s in (0.005, 0.02, 0.05, 0.1)]
    for n, share, reliability, sizes in cases:
        for shift in (0, 0.2):
            row = [n, f"{share:.1%}, {sizes}", reliability, "yes" if shift else "no"]
            if run.wants(" ".join(map(str, row))):
                made = run.times(signature, n, run.sites, share, reliability, shift, sizes)
                yield row + kept(made)


def broad_rows(run):
    for n, sites, sizes, z, shift in [
        (300, 3000, "equal", 5.5, 0.3),
        (300, 3000, "equal", 3.5, 0.3),
        (300, 3000, "one way", 5.5, 0.3),
        (300, 3000, "one way", 15, 0.3),
        (658, 500, "equal", 5.5, 0.3),
        (30, 5000, "one way", 4.5, 0),
    ]:
        if run.wants(name := f"{sites:,} × {n}, {sizes}, z = {z}"):
            yield [name, *kept(run.times(signature, n, sites, 0.3, 1, shift, sizes, z))]


def panel_rows(run):
    for sites, per_gene in ((400, 20), (400, 40), (1000, 50), (2000, 20), (2000, 5)):
        genes = {"site": [f"cg{k:08}" for k in range(sites)]}
        genes["gene"] = [f"G{k // per_gene}" for k in range(sites)]
        for known in (genes, None):
            name = f"{sites:,} sites, {per_gene} a gene, genes {'given' if known else 'unknown'}"
            if run.wants(name):
                yield [name, *kept(run.times(panel, sites, per_gene), genes=known)]


def batched(run, count, strays, moved):
    """Half the batches hold the cases and differ at some sites, but for the stray samples."""
    n, sites = 240, 5000
    batch = np.arange(n) * count // n
    y = 1.0 * (batch < count / 2)
    effects = run.rng.normal(size=(sites, count)) * 0.3
    effects[:, : count // 2] += run.rng.normal(size=(sites, 1)) * (count < 10 or strays > 0)
    effects[run.rng.random(sites) > moved] = 0
    flipped = run.rng.choice(n, strays, replace=False)
    y[flipped] = 1 - y[flipped]
    return dataset(
        expit(0.3 * (effects[:, batch] + run.rng.normal(size=(sites, n)))), y=y, plate=batch
    )


def batch_rows(run):
    for count in (2, 6, 20):
        for moved in (1, 0.03):
            if run.wants(name := f"{count} plates, moving {moved:.0%} of the sites"):
                cells = []
                for strays in (60, 15, 5, 2, 1, 0):
                    results = [scan(ds) for ds in run.times(batched, count, strays, moved)]
                    hits = np.mean([np.sum(column(one, "q") <= 0.05) for one in results])
                    said = all(one.record["phenotypes"]["y"]["cautions"] for one in results)
                    cells.append(f"{hits:.1f}" + " !" * said)
                yield [name, *cells]


def real_rows(run):
    blood, brain = (
        cohort(run.data, name).assign_coords(sample=sample_ids(run.data, name))
        for name in ("blood_ra", "brain_age")
    )
    studies = {
        "`brain_age`, age": (brain, "age", []),
        "`brain_age`, age among adults": (brain.isel(sample=brain["age"].values >= 18), "age", []),
        "`blood_ra`, age given sex": (blood, "age", ["sexF"]),
        "`blood_ra`, `ra` given age and sex": (blood, "ra", ["age", "sexF"]),
    }
    for name, study in studies.items():
        if run.wants(name):
            before, after = (scan(*study, **options) for options in (NOTHING, {}))
            old, new = (np.sum(column(one, "q") <= 0.05) for one in (before, after))
            found, inflation = structure(after), after.findings[study[1]]["lambda"]
            groups = found["groups"]["count"] if found["groups"] else "–"
            closest = f"{found['kept_pattern']:.0%}" if found["kept_pattern"] else "–"
            yield [name, old, new, f"{inflation:.2f}", groups, found["factors"], closest]


def timed(ds, covariates=(), **options):
    scan(ds.isel(site=slice(400), sample=slice(200)), "y", covariates, **options)
    start = time.process_time()
    result = scan(ds, "y", covariates, **options)
    return result, time.process_time() - start


def factored(sites, n, rng):
    x = rng.standard_normal((sites, n), np.float32)
    x += (
        0.25 * rng.standard_normal((sites, 8), np.float32) @ rng.standard_normal((8, n), np.float32)
    )
    return x


def pair_rows(run):
    for n, pairs, likeness in (
        (4500, 0, 0),
        (18_000, 0, 0),
        (10_000, 5000, 0.3),
        (13_000, 100, 0.9),
    ):
        if run.wants(name := f"{n:,} samples, {pairs:,} pairs at r = {likeness}"):
            x, y = factored(2000, n, run.rng), run.rng.normal(size=n)
            first, second = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)
            x[:, second] = likeness * x[:, first] + (1 - likeness**2) ** 0.5 * x[:, second]
            y[second] = y[first]
            result, seconds = timed(dataset(x, y=y), statistic="linear")
            groups = structure(result)["groups"]
            found = n - groups["count"] if groups else 0
            yield [name, found, f"{result.findings['y']['lambda']:.2f}", f"{seconds:.1f}"]


def speed_rows(run):
    n, names = 504, [f"c{k}" for k in range(10)]
    x = factored(300_000, n, run.rng)
    ds = dataset(x, **{name: run.rng.normal(size=n) for name in ["y", *names]})
    for name, options in {"nothing allowed for": NOTHING, "default": {}}.items():
        yield [f"300,000 × 504, {name}", f"{timed(ds, names, **options)[1]:.1f}"]


class Run:
    def __init__(self, arguments):
        vars(self).update(vars(arguments))
        self.rng = np.random.default_rng(arguments.seed)

    def wants(self, name):
        return not self.only or any(part in name for part in self.only)

    def times(self, make, *arguments):
        return (make(self, *arguments) for _ in range(self.repeats))


TABLES = {
    "signatures": (["n", "Sites moved", "Reliability", "Cells shift", *KEPT], signature_rows),
    "panels": (["Panel", *KEPT], panel_rows),
    "broad": (["30% of the sites moved", *KEPT], broad_rows),
    "batches": (["Stray samples", "60", "15", "5", "2", "1", "0"], batch_rows),
    "null": (
        ["Study", "Tests", "`linear`, nothing allowed for", "`p`", "`p_linear`", "Hits a run"],
        null_rows,
    ),
    "real": (
        ["Study", "Hits, nothing allowed for", "Hits", "λ", "Groups", "Factors", "Kept pattern"],
        real_rows,
    ),
    "pairs": (["Study", "Pairs found", "λ", "Processor seconds"], pair_rows),
    "speed": (["Scan", "Processor seconds"], speed_rows),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="+", choices=list(TABLES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sites", type=int, default=20_000, help="of the signatures' studies")
    parser.add_argument("--only", nargs="*", help="parts of rows' names")
    options = parser.parse_args()
    for table in options.tables:
        headers, rows = TABLES[table]
        print_table(headers, rows(Run(options)))
