"""Regions' error rate, power and cost, and meta-analysis against a whole cohort and at scale.

python benchmarks/regions_and_meta.py DATA [null power bank1 designs cost halves many]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from cohorts import print_table

import whichway as ww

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


PARTS = {part.__name__: part for part in (null, power, bank1)}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        print_table(["Check", "Result"], PARTS[name](Path(sys.argv[1])))
