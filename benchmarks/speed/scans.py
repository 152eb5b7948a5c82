"""Whole scans, through Python and the command line. Each function yields a table's rows."""

import os
import shutil
import tempfile
from functools import partial

import inputs
import numpy as np
from inputs import COVARIATES, PHENOTYPES
from timing import best, command, duration, limma, ratio

import whichway as ww
from whichway.engine.execution import open_runner
from whichway.io.opening import open_matrix


def scan_seconds(ds, genes, phenotypes=1, repeats=3, **options):
    options = {"directions": False} | options
    return best(
        partial(ww.scan, ds, PHENOTYPES[:phenotypes], COVARIATES, genes, **options), repeats
    )


def in_memory(arguments):
    for sites, missing in ((20_000, 0), (200_000, 0), (500_000, 0), (500_000, 0.01), (50_000, 0.2)):
        ds, genes = inputs.in_memory(sites, 500, missing)
        ours = scan_seconds(ds, genes)
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
            ds["methylation"].values.tofile(f"{folder}/values")
            inputs.sample_table(500).to_csv(f"{folder}/samples.csv")
            del ds
            theirs = limma("memory", f"{folder}/values", sites, f"{folder}/samples.csv", 3)
        name = f"{sites:,} × 500" + (f", {missing:.0%} missing" if missing else "")
        yield [name, duration(ours), duration(theirs), ratio(theirs / ours)]


def scaling(_):
    def row(name, before, after):
        return [name, duration(before), duration(after), ratio(max(after / before, before / after))]

    small = scan_seconds(*inputs.in_memory(50_000, 500))
    ds, genes = inputs.in_memory(500_000, 500)
    usual = scan_seconds(ds, genes, repeats=5)
    yield row("One core → two", scan_seconds(ds, genes, repeats=5, threads=1), usual)
    yield row("One phenotype → ten", usual, scan_seconds(ds, genes, 10, repeats=5))
    del ds
    yield row("50,000 sites → 500,000", small, usual)
    yield row(
        "500 samples → 5,000 (50,000 sites)", small, scan_seconds(*inputs.in_memory(50_000, 5_000))
    )
    few, many = (scan_seconds(*inputs.in_memory(10_000, n), repeats=2) for n in (2_000, 20_000))
    yield row("2,000 samples → 20,000 (10,000 sites)", few, many)


def reading_seconds(path):
    with open_runner() as runner:
        count = lambda part: len(part.read().sites)  # noqa: E731
        return best(lambda: sum(runner.map(count, open_matrix(path).parts())), 2)


def as_zarr(folder):
    shutil.rmtree(folder / "beta.zarr", ignore_errors=True)
    return command("convert", folder / "beta.csv", folder / "beta.zarr")


def from_files(arguments):
    for sites in (20_000, 500_000):
        folder = inputs.as_files(arguments.scratch, sites, 500)
        files = (folder / name for name in ("beta.csv", "limma.csv", "samples.csv"))
        theirs = limma("files", *files, 2)
        as_zarr(folder)
        for matrix in ("beta.csv", "beta.zarr"):
            ours = min(command("run", inputs.study(folder, matrix))[0] for _ in range(2))
            times = (ours, reading_seconds(folder / matrix), theirs)
            yield [f"{sites:,} × 500, {matrix}", *map(duration, times), ratio(theirs / ours)]


def large(arguments):
    folder = inputs.as_files(arguments.scratch, 900_000, 1_000)
    for name, measure in {
        "`check`": lambda: command("check", inputs.study(folder)),
        "`run` from CSV": lambda: command("run", inputs.study(folder, directions="significant")),
        "`convert`": lambda: as_zarr(folder),
        "`run` from Zarr": lambda: command(
            "run", inputs.study(folder, "beta.zarr", 1, "significant")
        ),
    }.items():
        seconds, peak = measure()
        yield [name, duration(seconds), f"{peak / 1e6:.0f} MB"]


def commands(arguments):
    small = inputs.as_files(arguments.scratch, 21, 500)
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        uncached = os.environ | dict.fromkeys(
            ("NUMBA_CACHE_DIR", "MPLCONFIGDIR"), f"{folder}/cache"
        )
        yield [
            "`demo`, first run after installing",
            duration(command("demo", cwd=folder, env=uncached)[0]),
        ]
        for name, line in {
            "`demo`, later runs": ["demo"],
            "`--help`": ["--help"],
            "`plugins`": ["plugins"],
            "`check`, the demo": ["check", "whichway-demo/study.toml"],
            "`run`, 21 sites × 500, 10 of them hits": [
                "run",
                inputs.study(small, "beta.csv", 1, "significant").resolve(),
            ],
            "`pair`, 500 rows, every statistic": [
                "pair",
                (small / "samples.csv").resolve(),
                "y0",
                "c0",
            ],
        }.items():
            yield [name, duration(min(command(*line, cwd=folder)[0] for _ in range(2)))]
        yield ["`init`, the demo's files", duration(_init_seconds(folder))]


def _init_seconds(folder):
    for name in ("study.toml", "planted.csv"):
        os.remove(f"{folder}/whichway-demo/{name}")  # noqa: PTH107
    return command("init", cwd=f"{folder}/whichway-demo")[0]


@ww.statistic(ww.Trait.DEPENDENCE)
def abs_r(x, y):
    return abs(np.corrcoef(x, y)[0, 1])


def other_stages(_):
    def row(name, ds, genes, **options):
        scan_seconds(
            ds.isel(site=slice(20, 22)), genes, repeats=1, **options
        )  # Loads compiled code.
        seconds, sites = scan_seconds(ds, genes, repeats=1, **options), ds.sizes["site"]
        return [f"{name}, {sites:,} sites", duration(seconds), duration(seconds / sites)]

    ds, genes = inputs.in_memory(100_000, 500)
    yield row("`linear`", ds, genes, statistic="linear")
    yield row("`dmi` with `permutation`", ds, genes, statistic="dmi")
    yield row("A plain Python function", ds.isel(site=slice(20, 520)), genes, statistic=abs_r)
    hits = ds.isel(site=slice(2_000)).copy(deep=True)
    hits["methylation"] += 0.05 * np.tanh(hits["y0"])
    yield row("Direction calls alone", hits, genes, directions="all", direction_statistics=[])
    yield row("Calls and every statistic", hits, genes, directions="all", intervals=0)
    yield row("With intervals too", hits.isel(site=slice(100)), genes, directions="all")
