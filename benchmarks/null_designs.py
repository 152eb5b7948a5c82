"""Studies in which nothing is related, built from features that can be crossed at will."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

import whichway as ww

COLUMNS = ("p", "p_linear", "p_without_factors", "genes", "regions")
SITES_A_GENE = 5
# Each feature's first value is the plain one.
FEATURES = {
    "n": (99, 6, 12, 20, 30, 60, 300, 1000),
    "phenotype": (
        *("normal", "log-normal", "half cases", "few cases", "five levels"),
        *("interaction", "survival"),
    ),
    "sites": ("simulated", "real"),
    "groups": ("none", "pairs", "visits"),
    "flaw": ("none", "gaps", "zeros", "depth", "noisy samples", "covariates"),
}


@dataclass(frozen=True)
class Cell:
    """One design. Within "pairs" the phenotype varies; over "visits" it belongs to the person."""

    n: int = 99
    phenotype: str = "normal"
    sites: str = "simulated"
    groups: str = "none"
    flaw: str = "none"
    cohorts: int = 1

    @property
    def people(self):
        return np.arange(self.n) // (1 if self.groups == "none" else 2)

    @property
    def is_possible(self):
        units = self.people[-1] + 1 if self.groups == "visits" else self.n
        fewest = {"five levels": 12, "interaction": 20, "survival": 20}.get(self.phenotype, 6)
        has_people = self.sites != "real" or self.n <= 300
        return units >= fewest + 4 * (self.flaw == "covariates") and has_people


def simulated_sites(sites, people, rng):
    """Betas of every level and spread; a tenth have rare outliers, and a fiftieth follow a SNP."""
    shape, share = (sites, len(people)), rng.choice([0, 0.3, 0.8], (sites, 1))
    own = np.sqrt(share) * rng.normal(size=shape)[:, people]
    noise = own + np.sqrt(1 - share) * rng.normal(size=shape)
    kind = rng.random((sites, 1))
    noise += (kind < 0.1) * (rng.random(shape) < 0.02) * rng.normal(0, 6, shape)
    noise += (
        (kind > 0.98) * 5 * rng.binomial(2, rng.uniform(0.05, 0.5, (sites, 1)), shape)[:, people]
    )
    return expit(rng.normal(0, 2, (sites, 1)) + rng.lognormal(-1.3, 0.4, (sites, 1)) * noise)


def real_sites(real, people, rng):
    """People drawn at random. The two samples of a pair are each half a third person's."""
    drawn = np.resize(rng.permutation(real.shape[1]), 2 * len(people))
    values, shared = np.hsplit(real[:, drawn], 2)
    return values if people[-1] + 1 == len(people) else (values + shared[:, people]) / 2


def phenotype(cell, signal, rng):
    """The values, and for a time to event whether each ended in one. They follow `signal`."""
    units = cell.people if cell.groups == "visits" else np.arange(cell.n)
    count = units[-1] + 1
    latent = rng.normal(size=count) + signal[np.unique(units, return_index=True)[1]]
    ranks = latent.argsort().argsort()
    values = {
        "normal": latent,
        "half cases": 1.0 * (ranks < count // 2),
        "few cases": 1.0 * (ranks < np.clip(count // 5, 2, 5)),
        "five levels": np.array(list("abcde"))[ranks * 5 // count],
    }.get(cell.phenotype, np.exp(latent))
    return values[units], (rng.permutation(count) < min(30, 0.6 * count))[units]


def study(cell, runs, rng, real=None, sites=1000):
    """A dataset with `runs` unrelated phenotypes, and the keywords that scan it."""
    people = cell.people
    x = (
        real_sites(real, people, rng)
        if cell.sites == "real"
        else simulated_sites(sites, people, rng)
    )
    age, sex = rng.normal(size=cell.n)[people], rng.permutation(people[-1] + 1)[people] % 2
    columns, signal = {"age": age, "sex": sex, "person": people}, np.zeros(cell.n)
    extra, spread = {}, x.std(axis=1, keepdims=True)
    if cell.flaw == "covariates":  # Both curve with age, and the sites' spread differs by sex.
        signal = age / 2 + age**2 / 8
        slopes, mean = rng.normal(0, 0.5, (len(x), 1)), x.mean(axis=1, keepdims=True)
        x = mean + (x - mean) * (0.5 + sex / 2) + 2 * slopes * spread * signal
    if cell.flaw == "noisy samples":
        x = x + (rng.permutation(cell.n) < cell.n / 5) * rng.normal(0, 0.05, x.shape)
    x = np.clip(x, 0, 1)
    if cell.flaw == "zeros":
        x = np.maximum(x - np.quantile(x, rng.uniform(0.5, 0.9), axis=1, keepdims=True), 0)
    if cell.flaw == "gaps":
        x[rng.random(x.shape) < 0.2] = np.nan
    if cell.flaw == "depth":  # The phenotype follows the samples' depth, which varies severalfold.
        signal = age
        depth = 1 + rng.poisson(20 * np.exp(0.5 * age), x.shape)
        x, extra = rng.binomial(depth, x) / depth, {"depth": (("site", "sample"), depth)}
    terms = []
    for name in (f"y{run}" for run in range(runs)):
        columns[name], columns[f"event_{name}"] = phenotype(cell, signal, rng)
        special = {
            "interaction": f"{name}:sex",
            "survival": {"time": name, "event": f"event_{name}"},
        }
        terms.append(special.get(cell.phenotype, name))
    ids = [f"cg{row:08}" for row in range(len(x))]
    variables = {name: ("sample", values) for name, values in columns.items()}
    dataset = xr.Dataset(
        {"methylation": (("site", "sample"), x), **extra, **variables},
        {"site": ids},
        {"scale": "beta"},
    )
    genes, places = np.divmod(np.arange(len(x)), SITES_A_GENE)
    links = {"site": ids, "gene": [f"G{gene}" for gene in genes], "chr": "1"}
    return dataset, {
        "phenotypes": terms,
        "covariates": ["age", "sex"] if cell.flaw == "covariates" else [],
        "genes": pd.DataFrame(links | {"pos": 1 + 100_000 * genes + 50 * places}),
        "groups": None if cell.groups == "none" else "person",
        "directions": False,
        "threads": 1,
    }


def runs_with_a_hit(cell, runs, rng, real=None, sites=1000, **options):
    """For each of `COLUMNS`, how many runs have a discovery at 5%; None where there is no such."""
    results = []
    for _ in range(cell.cohorts):
        dataset, keywords = study(cell, runs, rng, real, sites)
        results.append(ww.scan(dataset, **keywords | options))
    result = results[0] if cell.cohorts == 1 else ww.meta_analyse(results)
    found, table = {}, result.table("sites")
    for name in COLUMNS[:3]:
        found[name] = (
            int(table.groupby("phenotype")[name].agg(_has_hit).sum()) if name in table else None
        )
    for name in COLUMNS[3:]:
        rows = result.table(name) if name == "genes" or cell.cohorts == 1 else None
        found[name] = None if rows is None else rows.loc[rows["q"] <= 0.05, "phenotype"].nunique()
    return found


def _has_hit(p):
    """By Benjamini and Hochberg's rule."""
    p = np.sort(p.dropna())
    return (p <= 0.05 * np.arange(1, len(p) + 1) / max(len(p), 1)).any()
