"""Whole scans, through Python and the command line. Each function yields a table's rows."""

import itertools
import os
import shutil
import tempfile

import inputs
import numpy as np
from inputs import COVARIATES, PHENOTYPES
from timing import best, command, duration, in_r, ratio

import whichway as ww

PLAIN = {"directions": False, "factors": 0, "groups": False}
SEEDS = itertools.count(1)  # With the same seed, a repeated scan would reuse its null.


def scan_seconds(ds, genes, phenotypes=1, repeats=3, covariates=COVARIATES, **options):
    """To every site's and gene's p and q, as arrays."""
    tested = PHENOTYPES[:phenotypes] if isinstance(phenotypes, int) else phenotypes

    def scan():
        result = ww.scan(ds, tested, covariates, genes, seed=next(SEEDS), **PLAIN | options)
        return result.sites["q"].values, result.genes["q"].values

    return best(scan, repeats)


def in_memory(arguments):
    for sites, samples in ((20_000, 500), (300_000, 500), (400_000, 150), (60_000, 2_000)):
        ds, genes = inputs.in_memory(sites, samples)
        ours = scan_seconds(ds, genes)
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
            ds["methylation"].values.tofile(f"{folder}/values")
            inputs.sample_table(samples).to_csv(f"{folder}/samples.csv")
            del ds
            data = (f"{folder}/values", sites, f"{folder}/samples.csv")
            peers = [
                in_r(arguments.matrixeqtl, "matrixeqtl.R", *data, 2),
                in_r("Rscript", "limma.R", "memory", *data, 1),
            ]
        theirs = [f"{duration(seconds)} ({ratio(seconds / ours)})" for seconds in peers]
        yield [f"{sites:,} × {samples:,}", duration(ours), *theirs]


def irregular_sites(_):
    """Each kind's scan over the complete one, and the same without a scan's fixed cost."""
    for sites, samples, extra in ((200_000, 500, 0), (100_000, 1_000, 40)):
        others = np.random.default_rng(4).normal(size=(extra, samples))
        more = {f"d{number}": ("sample", column) for number, column in enumerate(others)}
        times = []
        for kind in ({}, {"missing": 0.2}, {"dominant": 0.6}):
            ds, genes = inputs.in_memory(sites, samples, **kind)
            whole, fixed = (
                scan_seconds(some.assign(more), genes, covariates=[*COVARIATES, *more])
                for some in (ds, ds.isel(site=slice(100)))
            )
            times.append(np.array([whole, whole - fixed]))
        ratios = ("{} ({} a site)".format(*map(ratio, both / times[0])) for both in times[1:])
        yield [f"{sites:,} × {samples:,}, {10 + extra} covariates", duration(times[0][0]), *ratios]


def features(_):
    """Each feature's time, over that of the plain scan."""
    ds, genes = inputs.in_memory(200_000, 500)
    rng, people = np.random.default_rng(5), np.arange(500)
    ds = ds.assign(
        family=("sample", people // 2),
        sex=("sample", people % 2),
        smoking=("sample", rng.choice(["never", "former", "current"], 500)),
        years=("sample", rng.exponential(size=500)),
        died=("sample", rng.integers(2, size=500)),
    )
    plain = scan_seconds(ds, genes)
    yield ["The plain scan", duration(plain), ""]
    women = {"name": "women", "phenotype": "y0", "subset": {"sex": 1}}
    for name, options in {
        "On one core": {"threads": 1},
        "Defaults: hidden factors, and looking for groups": {
            "factors": None,
            "groups": None,
            "ds": ds.drop_vars("family"),
        },
        "`groups`, 250 pairs": {"groups": "family"},
        "Ten phenotypes": {"phenotypes": 10},
        "Three levels, with two contrasts": {
            "phenotypes": "smoking",
            "reference": {"smoking": "never"},
        },
        "An interaction": {"phenotypes": "y0:sex"},
        "A subgroup beside the whole": {"analyses": [women]},
        "Time to event": {"phenotypes": {"time": "years", "event": "died"}},
        "Regions": {"genes": inputs.with_positions(genes)},
        "`linear`": {"statistic": "linear"},
        "`moderated`": {"statistic": "moderated"},
    }.items():
        seconds = scan_seconds(**{"ds": ds, "genes": genes, "repeats": 2} | options)
        yield [name, duration(seconds), ratio(seconds / plain)]
    depths = rng.poisson(30, ds["methylation"].shape).astype(np.uint32) + 5
    ds["methylation"].values = rng.binomial(depths, ds["methylation"].values) / depths
    seconds = scan_seconds(ds.assign(depth=(("site", "sample"), depths)), genes, repeats=2)
    yield ["Read depth at each value", duration(seconds), ratio(seconds / plain)]


def as_zarr(folder):
    shutil.rmtree(folder / "beta.zarr", ignore_errors=True)
    return command("convert", folder / "beta.csv", folder / "beta.zarr")


def from_files(arguments):
    for sites in (20_000, 500_000):
        folder = inputs.as_files(arguments.scratch, sites, 500)
        files = (folder / name for name in ("beta.csv", "limma.csv", "samples.csv"))
        theirs = in_r("Rscript", "limma.R", "files", *files, 2)
        as_zarr(folder)
        for matrix in ("beta.csv", "beta.zarr"):
            ours = min(command("run", inputs.study(folder, matrix))[0] for _ in range(2))
            times = (ours, theirs)
            yield [f"{sites:,} × 500, {matrix}", *map(duration, times), ratio(theirs / ours)]


def large(arguments):
    folder = inputs.as_files(arguments.scratch, 900_000, 1_000)
    for name, measure in {
        "`run` from CSV": lambda: command("run", inputs.study(folder)),
        "`convert`": lambda: as_zarr(folder),
        "`run` from Zarr": lambda: command("run", inputs.study(folder, "beta.zarr")),
    }.items():
        seconds, peak, _ = measure()
        yield [f"900,000 × 1,000, {name}", duration(seconds), f"{peak / 1e6:.0f} MB"]


def commands(arguments):
    small, medium = (inputs.as_files(arguments.scratch, sites, 500) for sites in (21, 20_000))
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
            "`run`, 20,000 × 500, without factors or groups": [
                "run",
                inputs.study(medium, plain=True).resolve(),
            ],
            "`pairwise`, 20 columns of 500 rows": ["pairwise", (small / "samples.csv").resolve()],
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
    for name in ("study.toml", "planted.csv", "planted_more.csv"):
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
    yield row("`dmi` with `permutation`", ds, genes, statistic="dmi")
    yield row("A plain Python function", ds.isel(site=slice(20, 520)), genes, statistic=abs_r)
    hits = ds.isel(site=slice(2_000)).copy(deep=True)
    hits["methylation"] += 0.05 * np.tanh(hits["y0"])
    yield row("Direction calls alone", hits, genes, directions="all", direction_statistics=[])
    yield row("Calls and every statistic", hits, genes, directions="all", intervals=0)
    scored = hits.assign(score=hits["y0"] + np.random.default_rng(6).normal(0, 3, 500))
    with_score = {"directions": "all", "intervals": 0, "instruments": {"y0": "score"}}
    yield row("With an instrument too", scored, genes, **with_score)
    yield row(
        "With intervals too", hits.isel(site=slice(100)), genes, directions="all", intervals=100
    )
