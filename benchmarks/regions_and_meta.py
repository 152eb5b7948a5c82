"""Regions' error rate, power and cost, and meta-analysis against a whole cohort and at scale.

python benchmarks/regions_and_meta.py DATA [PART ...]

The parts are null, power, bank1, designs, cost, sequencing, halves, size,
small, replication and many.
"""

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr
from cohorts import BLOOD_COVARIATES, cohort, print_table
from null_designs import Cell, runs_with_a_hit
from scipy import stats

import whichway as ww
from whichway.data.links import Loci
from whichway.methylation import pipeline
from whichway.methylation.regions import find_regions, windows
from whichway.results import stored
from whichway.study.meta import meta_analyse

QUICK = {"directions": False, "threads": 1}
PLAIN = {"factors": 0, "groups": False}


def dataset(values, sites, columns, depth=None):
    layers = {"methylation": values} | ({} if depth is None else {"depth": depth})
    return xr.Dataset(
        {name: (("site", "sample"), layer) for name, layer in layers.items()}
        | {name: ("sample", column) for name, column in columns.items()},
        {"site": list(sites), "sample": [f"s{i:04}" for i in range(values.shape[1])]},
    )


def chr7(data):
    folder = data / "regions" / "chr7_array"
    sites = pd.read_csv(folder / "sites.csv.gz").sort_values("Coordinate_37")
    values = pd.read_csv(folder / "methylation.csv.gz", index_col=0).loc[sites.IlmnID].to_numpy()
    places = {"site": sites.IlmnID, "gene": "", "chr": "chr7", "pos": sites.Coordinate_37}
    return values, pd.DataFrame(places).reset_index(drop=True)


def share_with_a_region(values, places, phenotypes, covariates=None, depth=None, **options):
    columns = {f"y{number}": y for number, y in enumerate(phenotypes)}
    ds = dataset(values, places.site, columns | (covariates or {}), depth)
    result = ww.scan(ds, list(columns), list(covariates or {}), places, **QUICK, **options)
    return f"{result.table('regions').phenotype.nunique() / len(columns):.1%} of {len(columns)}"


def null(data, runs=300):
    values, places = chr7(data)
    rng = np.random.default_rng(0)
    draws = {
        "normal": lambda: rng.normal(size=80),
        "log-normal": lambda: rng.lognormal(size=80),
        "40 against 40": lambda: rng.permutation(80) % 2,
        "8 against 72": lambda: 1 * (rng.permutation(80) < 8),
    }
    for name, draw in draws.items():
        share = share_with_a_region(values, places, [draw() for _ in range(runs)])
        yield [f"chr7_array, null runs with a region: {name}", share]


def power(data, runs=100):
    """An effect of `size` standard deviations is added to ten real neighbours."""
    values, places = chr7(data)
    rng = np.random.default_rng(1)
    near = np.diff(places.pos) <= 500
    firsts = [first for first in range(len(near) - 8) if near[first : first + 9].all()]
    for size in (0.2, 0.25, 0.3):
        found = np.zeros(2)
        for _ in range(runs):
            y, planted = rng.normal(size=80), values.copy()
            rows = rng.choice(firsts) + np.arange(10)
            planted[rows] += size * values[rows].std(axis=1, keepdims=True) * y
            result = ww.scan(dataset(planted, places.site, {"y": y}), "y", genes=places, **QUICK)
            regions, (start, end) = result.table("regions"), places.pos[rows[[0, -1]]]
            as_region = ((regions.start <= end) & (regions.end >= start)).any()
            found += as_region, (result.table("sites").q[rows] <= 0.05).any()
        label = f"chr7_array, ten sites moved {size} SD: found as a region / by a site"
        yield [label, "{:.0%} / {:.0%}".format(*found / runs)]


def bank1(data):
    counts = pd.read_csv(data / "regions" / "bank1_counts" / "counts.csv.gz")
    depth, methylated = (
        counts.pivot(index="Position", columns="ID", values=name)
        for name in ("Total_Counts", "Meth_Counts")
    )
    values = (methylated / depth).to_numpy()
    places = pd.DataFrame({"site": depth.index.astype(str), "gene": "BANK1", "chr": "chr4"})
    places["pos"] = depth.index
    cell = counts.groupby("ID").T_cell.first().to_numpy()
    ds = dataset(values, places.site, {"cell": cell}, depth.to_numpy())
    for row in ww.scan(ds, "cell", genes=places, **QUICK).table("regions").itertuples():
        found = f"{row.n_sites} sites, effect {row.effect:.3f} ± {row.se:.3f}, q = {row.q:.0e}"
        yield [f"bank1_counts, cell type: {row.chr}:{row.start}–{row.end}", found]
    rng = np.random.default_rng(2)
    shuffled = [rng.permutation(cell) for _ in range(300)]
    share = share_with_a_region(values, places, shuffled, depth=depth.to_numpy())
    yield ["bank1_counts, shuffled cell types: runs with a region", share]


def designs(data, runs=100):
    """Null phenotypes on chr7_array, with what could mislead a test planted in it."""
    values, places = chr7(data)
    rng = np.random.default_rng(3)
    spread, sex = values.std(axis=1, keepdims=True), np.arange(80) % 2

    def normal(shift=0):
        return rng.normal(size=(runs, 80)) + shift

    def share(values, phenotypes, *more, **options):
        return share_with_a_region(values, places, phenotypes, *more, **options)

    age = rng.normal(size=80)
    aged = values + spread * age
    aged[rng.random(aged.shape) < 0.1] = np.nan
    yield ["A confounding covariate and 10% gaps", share(aged, normal(age), {"age": age})]
    twins = values[:, :40].repeat(2, axis=1) + 0.3 * spread * rng.normal(size=values.shape)
    alike, pairs = normal()[:, :40].repeat(2, axis=1), {"pair": np.arange(80) // 2}
    ds = dataset(twins, places.site, {f"y{i}": y for i, y in enumerate(alike)} | pairs)
    table = ww.scan(ds, "y*", genes=places, groups="pair", **QUICK).table("regions")
    yield ["Pairs of replicates", f"{table.phenotype.nunique() / runs:.1%} of {runs}"]
    six = [rng.permutation(12) % 2 for _ in range(runs)]
    yield ["6 against 6", share(values[:, :12], six)]
    few = np.arange(80) < 16
    depth = 1 + rng.poisson(np.where(few, 4, 40), values.shape)
    found = 0
    for _ in range(runs):
        counted = rng.binomial(depth, values[:, rng.permutation(80)]) / depth
        ds = dataset(counted, places.site, {"y": 1 * few}, depth)
        found += len(ww.scan(ds, "y", genes=places, **QUICK).table("regions")) > 0
    yield ["16 samples at 5 reads against 64 at 41", f"{found / runs:.1%} of {runs}"]
    columns = {f"y{i}": y for i, y in enumerate(normal())} | {"sex": sex}
    columns |= {f"t{i}": rng.exponential(size=80) for i in range(runs)}
    uneven = values + sex * (3 * spread + values - values.mean(axis=1, keepdims=True))
    ds = dataset(uneven, places.site, columns | {"died": rng.random(80) < 0.6})
    for label, terms in {
        "Interactions with sex, which moves mean and spread": [f"y{i}:sex" for i in range(runs)],
        "Times to an event": [{"time": f"t{i}", "event": "died"} for i in range(runs)],
    }.items():
        analyses = [{"name": f"a{i}", "phenotype": term} for i, term in enumerate(terms)]
        table = ww.scan(ds, genes=places, analyses=analyses, **QUICK).table("regions")
        yield [label, f"{table.phenotype.nunique() / runs:.1%} of {runs}"]


def genome(rng, sites, samples):
    """Runs of six sites on average, correlated at 0.4, in no order, as on an array."""
    starts = rng.random(sites) < 1 / 6
    run = np.cumsum(starts)
    values = rng.standard_normal((sites, samples), np.float32)
    values += 0.8 * rng.standard_normal((run[-1] + 1, samples), np.float32)[run]
    places = pd.DataFrame({"gene": run // 8, "chr": 1 + run * 21 // run[-1]}).astype(str)
    places["pos"] = np.cumsum(np.where(starts, 2000, 60))
    order = rng.permutation(sites)
    return values[order], places.iloc[order].assign(site=[f"cg{row:08}" for row in range(sites)])


def cost(_):
    rng, find, spent = np.random.default_rng(4), find_regions, []

    def timed(*arguments):
        start, found = time.process_time(), find(*arguments)
        spent.append(time.process_time() - start)
        return found

    stages = pipeline.BUILT_IN
    pipeline.BUILT_IN = [replace(one, run=timed) if one.run is find else one for one in stages]
    for sites, samples, terms in ((2000, 100, 1), (900_000, 100, 1), (40_000, 100, 100)):
        values, places = genome(rng, sites, samples)
        ds = dataset(values, places.site, {f"y{i}": rng.normal(size=samples) for i in range(terms)})
        start = time.process_time()
        table = ww.scan(ds, "y*", genes=places, **QUICK).table("regions")
        rest = time.process_time() - start - spent[-1]
        if sites > 2000:  # The first scan only loads the code.
            label = f"{sites:,} sites × {samples} samples × {terms} phenotypes"
            yield [label, f"{spent[-1]:.1f} s of CPU, beside {rest:.1f} s: +{spent[-1] / rest:.0%}"]
            yield [f"{label}: phenotypes with a region", table.phenotype.nunique()]
    pipeline.BUILT_IN = stages


def sequencing(_, sites=28_000_000):
    """The screen, which is the only step that holds something for every site."""
    rng = np.random.default_rng(5)
    codes = np.repeat(np.arange(28, dtype=np.int8), sites // 28)
    positions = np.tile(np.cumsum(rng.geometric(0.01, sites // 28), dtype=np.int32), 28)
    loci = Loci(np.arange(28).astype(str), codes, positions)
    z = rng.standard_normal(sites, np.float32) * 0.77
    z += 0.63 * rng.standard_normal(sites // 10, np.float32).repeat(10)
    tracemalloc.start()
    start = time.process_time()
    found = windows.choose_windows(z, windows.genome_order(loci), loci, 500)
    spent, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1] + z.nbytes
    tracemalloc.stop()
    result = f"{spent:.0f} s of CPU, {peak / 1e6:.0f} MB, {len(found.rows):,} sites to read again"
    yield [f"Screening {found.tried:,} windows of {sites:,} sites", result]


def blood_parts(data, covariates, order, count):
    blood = cohort(data, "blood_ra").assign_attrs(scale="beta")
    parts = (blood.isel(sample=some) for some in np.array_split(order, count))
    return [ww.scan(part, "age", covariates, **QUICK, **PLAIN) for part in parts]


def halves(data, splits=5):
    for label, covariates in (("sex", ["sexF"]), ("all covariates", BLOOD_COVARIATES)):
        hits = blood_parts(data, covariates, np.arange(658), 1)[0].table("sites").q <= 0.05
        orders = (np.random.default_rng(seed).permutation(658) for seed in range(splits))
        results = (meta_analyse(blood_parts(data, covariates, order, 2)) for order in orders)
        found = [one.table("sites").q <= 0.05 for one in results]
        counts = [[int(one.sum()) for one in found], [int((one & hits).sum()) for one in found]]
        yield [f"Age given {label}, {hits.sum()} hits: the halves' hits, and those shared", counts]


def size(_, sites=40_000):
    """Null sites and a null phenotype, both skewed."""
    rng = np.random.default_rng(7)
    for sizes in ([150, 150], [100] * 10, [300, 100, 30, 30]):
        draws = ((rng.beta(2, 12, (sites, n)), {"y": rng.lognormal(0, 0.5, n)}) for n in sizes)
        cohorts = (dataset(values, range(sites), columns) for values, columns in draws)
        result = meta_analyse([ww.scan(ds, "y", **QUICK, **PLAIN) for ds in cohorts])
        p, found = result.table("sites").p, result.record["phenotypes"]["y"]
        figures = (
            f"{found['inflation']:.2f} / {np.mean(p < 0.05):.3f} / {np.mean(p < 1e-3) * 1e3:.1f}"
        )
        yield [f"Null cohorts of {sizes}: λ / share under 0.05 / excess at 1e-3", figures]


def small(data, runs=40):
    rng, real = np.random.default_rng(9), cohort(data, "blood_ra").methylation.values
    kinds = [(12, "normal"), (12, "log-normal", "real"), (12, "few cases")]
    for cell in (Cell(*one, cohorts=8) for one in (*kinds, (30, "interaction"), (30, "survival"))):
        found = runs_with_a_hit(cell, runs, rng, real, 500)
        figures = " / ".join(str(found[name]) for name in ("p", "p_linear", "genes"))
        yield [f"{cell}: null runs of {runs} with a hit by q / q_linear / genes", figures]


def replication(_, each=300, nulls=6000):
    """Planted sites, whose effects explain about 25 samples' variance in all cohorts together."""
    rng = np.random.default_rng(8)
    for sizes in ([200, 200], [400, 100], [100] * 6, [12] * 8):
        results, slope = [], np.sqrt(25 / sum(sizes))
        for number, n in enumerate(sizes):
            y, noise = rng.normal(size=n), rng.normal(size=(nulls + 7 * each, n))
            means = {
                "line": slope * y,
                "U": slope * y**2,
                "wave": 2.5 * slope * np.cos(4 * np.pi * stats.norm.cdf(y)),
                "spread": 0 * y,
                "first cohort only": 2 * slope * y * (number == 0) * len(sizes) ** 0.5,
                "opposite, ±0.3": 0.3 * y * (-1) ** number,
                "opposite, ±1": y * (-1) ** number,
            }
            kinds = np.append(np.repeat(list(means), each), ["null"] * nulls)
            noise[kinds == "spread"] *= np.exp(slope * y)
            noise[kinds != "null"] += np.repeat(list(means.values()), each, axis=0)
            ds = dataset(noise, range(len(noise)), {"y": y}).assign_attrs(scale="M")
            results.append(ww.scan(ds, "y", **QUICK, **PLAIN))
        table = meta_analyse(results).table("sites")
        found = {"hits": table.q <= 0.05}
        found["replicate"] = found["hits"] & (table.get("replication") == "replicates")
        found["by q_any"] = table.get("q_any", table.q) <= 0.05
        for kind, shares in pd.DataFrame(found).groupby(kinds, sort=False).mean().iterrows():
            figures = " / ".join(f"{share:.1%}" for share in shares)
            yield [f"{sizes}, {kind}: {' / '.join(found)}", figures]


# A child's own peak: getrusage would count its parent's too.
MEASURED = """import sys, time; from whichway.study.meta import meta_analyse
meta_analyse(sys.argv[2:], sys.argv[1])
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(f"{time.process_time():.0f} s of CPU, {peak / 1024:.0f} MB", end="")"""


def many(_, cohorts=20, sites=900_000):
    """One small scan's record, with simulated sites of which each cohort lacks 1%."""
    rng = np.random.default_rng(6)
    values, places = genome(rng, 200, 100)
    ds = dataset(values, places.site, {"y": rng.normal(size=100)}).assign_attrs(scale="M")
    small = ww.scan(ds, "y", **QUICK, **PLAIN)
    record = small.record | {"findings": small.findings}
    places = pa.Table.from_pandas(genome(rng, sites, 1)[1].rename(columns={"gene": "genes"}))
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, f"cohort{number}") for number in range(cohorts)]
        for folder in folders:
            folder.mkdir()
            table = places.filter(rng.random(sites) > 0.01)
            z, p = rng.normal(size=(4, len(table))), rng.random(len(table))
            columns = {"phenotype": ["y"] * len(p)}
            columns |= {"n": np.full(len(p), 100), "log10_p": np.log10(p), "p_linear": p}
            columns |= {"effect": 0.1 * z[0], "se": np.full(len(p), 0.1)}
            columns |= dict(zip(("z_trend", "z_curve", "z_spread", "z_mixed"), z, strict=True))
            for label, column in columns.items():
                table = table.append_column(label, pa.array(column))
            pq.write_table(table, folder / "sites.parquet", 2**17, use_dictionary=["chr", "genes"])
            text = json.dumps({"format_version": stored.FORMAT_VERSION, **record}, default=repr)
            (folder / stored.RECORD).write_text(text)
        command = [sys.executable, "-c", MEASURED, Path(name, "meta"), *folders]
        result = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    yield [f"Combining and writing {cohorts} cohorts of {sites:,} sites", result]


PARTS = {
    part.__name__: part
    for part in (
        null,
        power,
        bank1,
        designs,
        cost,
        sequencing,
        halves,
        size,
        small,
        replication,
        many,
    )
}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        print_table(["Check", "Result"], PARTS[name](Path(sys.argv[1])))
