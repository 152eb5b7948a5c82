"""What happens on each side of every threshold of the samples' structure.

python benchmarks/confounding_sweeps.py DATA [--only NARROW]
"""

import argparse
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import confounding_scenes as scenes
import numpy as np
from cohorts import cohort, dataset, print_table
from confounding import column, scan, structure
from confounding_scenes import following, of_size
from scipy.special import ndtri

from whichway.methylation.structure import limits


def null(x, columns, **options):
    return dataset(x, **columns), np.zeros(len(x), bool), options


def moved(run, share, reliability, n=150, sites=2000, **sizes):
    x, y, _, truth = scenes.signature(run, n, sites, share, reliability, 0.2, **sizes)
    return dataset(x, y=y), truth, {}


def one_way(run):
    """A factor raises all sites, and the phenotype a third of them."""
    y, factor = run.rng.normal(size=(2, 150))
    x = run.rng.normal(size=(1500, 150)) + run.rng.uniform(0.3, 1, (1500, 1)) * (factor + y / 2)
    x[:450] += 0.5 * y
    return dataset(x, y=y), np.arange(1500) < 450, {}


def real(run, name, phenotype):
    ds = cohort(run.data, name)
    ds = ds.isel(site=slice(None, None, 3), sample=slice(None, None, 3)) if "brain" in name else ds
    return ds[["methylation"]].assign(y=ds[phenotype]), np.ones(ds.sizes["site"], bool), {}


def cell_mix(run):
    blood = cohort(run.data, "blood_ra")
    cells = scenes.standard(blood[scenes.CELLS].to_dataframe().to_numpy())
    y = following(cells @ run.rng.normal(size=cells.shape[1]), 0.5, run.rng)
    return null(blood["methylation"].values, {"y": y})


def locus(run):
    x, y = run.rng.normal(size=(600, 100)), run.rng.normal(size=100)
    x[:200] += y + run.rng.normal(size=100)
    ds = dataset(
        x, sites=[f"chr1:{1000 + 100 * k + (k >= 200) * 25_000 * k}" for k in range(600)], y=y
    )
    return ds, np.arange(600) < 200, {}


def stepped(run):
    y = run.rng.normal(size=100)
    x = run.rng.normal(size=(600, 100)) + run.rng.choice([-3, 3], (600, 1)) * (y > 0)
    return dataset(x, y=y), np.ones(600, bool), {}


def spreads(run):
    x, y = run.rng.normal(size=(1000, 200)), run.rng.normal(size=200)
    x[:300] *= np.exp(0.35 * y)
    return dataset(x, y=y), np.arange(1000) < 300, {"statistic": "spectral"}


def gappy_phenotypes(run):
    x, columns = scenes.confounded(120, 600, run.rng)
    ys = {f"y{k}": np.where(run.rng.random(120) < 0.2, np.nan, columns["y"]) for k in range(6)}
    return null(x, ys, phenotypes=list(ys))


def few_pairs(run, likeness):
    x, y = run.rng.normal(size=(2000, 150)), run.rng.normal(size=150)
    x[:, :5] = likeness * x[:, 5:10] + (1 - likeness**2) ** 0.5 * x[:, :5]
    return null(x, {"y": y})


def in_groups(run, size, n, sites=1500, name=None, **options):
    return null(*scenes.grouped(of_size(size, n), sites, run.rng, name, **options))


def crossed(run):
    x, columns = scenes.grouped(of_size(2, 120), 600, run.rng, "subject")
    return null(x, columns | {"pair": (np.arange(120) % 20 + 1) // 2 + 11 * of_size(20, 120)})


def plates(run, count, strays):
    return scenes.batched(run, count, strays, 0.03), np.zeros(5000, bool), {}


SCENES = {
    "5% signature": lambda run: moved(run, 0.05, 0.7),
    "10% signature": lambda run: moved(run, 0.1, 0.7),
    "20% signature": lambda run: moved(run, 0.2, 0.7),
    "30% signature, reliability 0.9": lambda run: moved(run, 0.3, 0.9, sizes="equal"),
    "30% moved one way": one_way,
    "cell mix in blood": cell_mix,
    "age in blood": lambda run: real(run, "blood_ra", "age"),
    "age in brain": lambda run: real(run, "brain_age", "age"),
    "confounders": lambda run: null(*scenes.confounded(120, 1500, run.rng)),
    "confounders of 80%": lambda run: null(*scenes.confounded(120, 1500, run.rng, share=0.8)),
    "confounders, 200 sites": lambda run: null(*scenes.confounded(120, 200, run.rng)),
    "3 confounders, n = 24": lambda run: null(*scenes.confounded(24, 1500, run.rng, 3)),
    "noise": lambda run: null(run.rng.normal(size=(500, 100)), {"y": run.rng.normal(size=100)}),
    "one locus": locus,
    "a step": stepped,
    "six phenotypes": gappy_phenotypes,
    "3 outliers": lambda run: null(*scenes.extreme(60, 1500, run.rng, False)),
    "noisier cases": lambda run: null(*scenes.noisy(200, 1000, run.rng, 0.1), statistic="spectral"),
    "30% spread": spreads,
    "60 pairs": lambda run: in_groups(run, 2, 120),
    "60 pairs, 150 sites": lambda run: in_groups(run, 2, 120, 150, likeness=0.49),
    "60 faint pairs": lambda run: in_groups(run, 2, 120, 3000, likeness=0.15),
    "800 pairs": lambda run: in_groups(run, 2, 1600, 1200, likeness=0.25),
    "5 pairs at 0.3": lambda run: few_pairs(run, 0.3),
    "families": lambda run: null(*scenes.grouped(scenes.families(40, run.rng), 1500, run.rng)),
    "8 people × 10": lambda run: in_groups(run, 10, 80),
    "4 named people": lambda run: in_groups(run, 5, 20, name="subject"),
    "unalike named groups": lambda run: in_groups(run, 8, 96, name="family", likeness=0.01),
    "crossed columns": crossed,
    "a fault on one plate": lambda run: (scenes.plate_fault(run), np.arange(2000) >= 1970, {}),
    "6 plates": lambda run: plates(run, 6, 60),
    "20 plates, 25 strays": lambda run: plates(run, 20, 25),
    "20 plates, 5 strays": lambda run: plates(run, 20, 5),
}

# For each threshold: a lower value, a higher one, and the scenes that feel it most.
SWEEPS = {
    "NARROW": (0.05, 0.4, "10% signature", "20% signature", "cell mix in blood"),
    "ALL_BUT": (0.7, 0.95, "30% signature, reliability 0.9", "confounders of 80%"),
    "MOSTLY": (0.3, 0.7, "age in brain", "30% moved one way"),
    "FOLLOWS": (0.05, 0.3, "age in blood", "5% signature", "families"),
    "SAME_Z": (0.05, 10, "30% moved one way"),
    "STEPS": (3, 40, "30% moved one way", "10% signature"),
    "EDGE_MARGIN": (0, 12, "noise", "cell mix in blood"),
    "WEAKEST": (0.05, 3, "3 confounders, n = 24"),
    "FEWEST_SITES": (150, 2000, "confounders, 200 sites", "confounders"),
    "LOCUS_BASES": (50, 100_000, "one locus"),
    "SAMPLES_PER_FACTOR": (5, 20, "3 confounders, n = 24"),
    "FREEDOMS_PER_COLUMN": (2, 16, "3 confounders, n = 24"),
    "MOST_FACTORS": (3, 128, "confounders"),
    "MOST_CURVES": (2, 16, "a step"),
    "PILOT_SITES": (300, 8000, "families"),
    "LARGEST_EXACT": (50, 3000, "confounders"),
    "MOST_VIEWS": (2, 16, "six phenotypes"),
    "BLOCK_CELLS": (10_000, 4_000_000, "60 pairs"),
    "LINK_CELLS": (1_000_000, 64_000_000, "800 pairs"),
    "LEAST_FREEDOM": (0.05, 0.6, "3 outliers"),
    "QUIETEST": (0.1, 0.8, "noisier cases"),
    "PRIOR_FREEDOM": (1, 40, "3 confounders, n = 24"),
    "EXTREME": (1.3, 30, "3 outliers", "noisier cases"),
    "FEW": (0.01, 0.3, "3 outliers"),
    "EVERYWHERE": (0.05, 1.2, "noisier cases", "30% spread"),
    "FEWEST_LOCI": (50, 200, "60 pairs, 150 sites"),
    "FEWEST_GROUPS": (2, 5, "4 named people"),
    "MANY_BATCHES": (4, 25, "6 plates"),
    "BATCH_SHARE": (0.4, 0.95, "20 plates, 5 strays", "20 plates, 25 strays"),
    "MOST_BATCHES": (15, 400, "20 plates, 5 strays"),
    "SMALL_GROUP": (3, 12, "unalike named groups"),
    "ALIKE": (0.01, 0.25, "unalike named groups"),
    "NESTED": (0.6, 0.95, "8 people × 10"),
    "LARGEST_GROWTH": (1, 30, "crossed columns"),
    "FALSE_LINKS": (1e-8, 1, "60 faint pairs", "noise"),
    "WEAKEST_LINK": (0.01, 0.2, "60 faint pairs"),
    "STRONG_LINK": (0.1, 0.5, "5 pairs at 0.3"),
    "LEAST_DENSITY": (0.1, 0.9, "families"),
    "FEWEST_CLUSTERS": (3, 10, "8 people × 10"),
}


@cache
def study(name, data):
    return SCENES[name](SimpleNamespace(data=data, rng=np.random.default_rng(7)))


@cache
def outcome(name, data, threshold=None, value=None):
    """True hits, false hits, λ of the unmoved sites, factors and groups."""
    ds, truth, options = study(name, data)
    with patch.object(limits, threshold or "NARROW", limits.NARROW if value is None else value):
        result = scan(ds, **{"statistic": "linear"} | options)
    hits, p = (column(result, one).reshape(len(truth), -1) for one in ("q", "p"))
    hits, found = hits[:, 0] <= 0.05, structure(result)
    said = [f"{hits[truth].sum()} true"] if truth.any() else []
    if not truth.all():
        inflation = (ndtri(np.nanmedian(p[~truth]) / 2) / ndtri(0.25)) ** 2
        said += [f"{hits[~truth].sum()} false", f"λ {inflation:.2f}"]
    said += [f"{found['factors']} F"] * bool(found["factors"])
    return ", ".join(said + ([f"{found['groups']['count']} G"] if found["groups"] else []))


def rows(data, only):
    for threshold, (low, high, *names) in SWEEPS.items():
        for name in names if not only or threshold in only else ():
            values = f"{low:,} / {getattr(limits, threshold):,} / {high:,}"
            below, above = (outcome(name, data, threshold, value) for value in (low, high))
            yield [f"`{threshold}`", values, name, below, outcome(name, data), above]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="*", help="names of thresholds")
    options = parser.parse_args()
    assert SWEEPS.keys() == {name for name in vars(limits) if name.isupper()}
    headers = ["Threshold", "Values", "Study", "Lower", "As set", "Higher"]
    print_table(headers, rows(options.data, options.only))
