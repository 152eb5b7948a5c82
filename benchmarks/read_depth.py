"""False discoveries and power where read depth differs by group, on simulated counts.

    python benchmarks/read_depth.py [--sites 20000]

Each cell is λ / fold excess at p < 0.001 over the null sites, and the power at that level.
"""

import argparse

import numpy as np
import xarray as xr
from scipy.special import expit
from scipy.stats import chi2

import whichway as ww

# Kind of site, group sizes, spread of the sites' log depth ratios, and the ratio they all share.
STUDIES = {
    "Equal depth": ("plain", 30, 30, 0.0, 1),
    "Depth differs at single sites": ("plain", 100, 100, 0.7, 1),
    "One group has a third of the depth": ("plain", 100, 100, 0.0, 3),
    "With a strong covariate": ("covariate", 100, 100, 0.7, 1),
    "Sites that follow a genotype": ("genotype", 100, 100, 0.7, 1),
    "Sites under 1% methylated": ("rare", 100, 100, 0.7, 1),
    "3 against 3": ("plain", 3, 3, 0.7, 1),
    "3 shallow against 8": ("plain", 3, 8, 0.0, 3),
}
AFFECTED = 500


def simulate(rng, sites, kind, first, second, spread, ratio):
    group = np.repeat([-0.5, 0.5], [first, second])
    shape, age = (sites, len(group)), rng.normal(size=len(group))
    log_ratio = np.log(ratio) + rng.normal(0, spread, (sites, 1))
    depth = rng.poisson(20 * np.exp(log_ratio * group + rng.normal(0, 0.3, shape)))
    level = rng.normal(*((-5.5, 0.7) if kind == "rare" else (0, 2)), (sites, 1))
    if kind == "genotype":
        level = 3.5 * (rng.binomial(2, rng.uniform(0.1, 0.5, (sites, 1)), shape) - 1)
    level = level + rng.uniform(0.1, 0.6, (sites, 1)) * rng.normal(size=shape)
    level += 1.2 * age * (kind == "covariate")
    size = {"rare": 10, "genotype": 20}.get(kind, 3.2)
    level[:AFFECTED] += size * np.sqrt(1 / first + 1 / second) * group
    values = np.where(depth >= 5, rng.binomial(depth, expit(level)) / np.maximum(depth, 1), np.nan)
    return xr.Dataset(
        {
            "methylation": (("site", "sample"), values),
            "depth": (("site", "sample"), depth),
            "group": ("sample", np.where(group > 0, "b", "a")),
            "age": ("sample", age),
        },
        {
            "site": [f"chr1:{k + 1}" for k in range(sites)],
            "sample": list(map(str, range(shape[1]))),
        },
    )


def figures(ds, covariates):
    result = ww.scan(ds, "group", covariates, directions=False, threads=1)
    p = result.sites["p"].values.ravel()
    null = p[AFFECTED:][np.isfinite(p[AFFECTED:])]
    inflation = chi2.isf(np.median(null), 1) / chi2.isf(0.5, 1)
    return (
        f"{inflation:.2f} / {1e3 * np.mean(null < 1e-3):.1f} | {np.mean(p[:AFFECTED] < 1e-3):.2f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=20_000)
    sites = parser.parse_args().sites
    print("| Study | Without depths | Power | With depths | Power |\n|---|---|---|---|---|")
    for name, study in STUDIES.items():
        ds = simulate(np.random.default_rng(0), sites, *study)
        covariates = ["age"] * (study[0] == "covariate")
        cells = (figures(each, covariates) for each in (ds.drop_vars("depth"), ds))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
