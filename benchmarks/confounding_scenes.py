"""Simulated studies in which the user's model is incomplete. Matrices are (sites × samples)."""

from functools import cache

import numpy as np
import pandas as pd
from cohorts import cohort, dataset
from scipy.special import expit, ndtri

CELLS = ["CD4T", "CD8T", "Mono", "Bcell", "NK", "Neu"]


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


def plate_fault(run, plates=20, size=24, sites=2000):
    """One plate holds only cases, and is far off at 10 sites. The last 30 have true effects."""
    plate, x = of_size(size, plates * size), run.rng.normal(size=(sites, plates * size))
    y = 1.0 * ((plate == 0) | (run.rng.random(len(plate)) < 0.4))
    x[:10] += 8 * (plate == 0)
    x[-30:] += 4.5 / len(y) ** 0.5 * standard(y)
    return dataset(x, y=y, plate=plate).assign_attrs(scale="M")


def faint(run, share, n=300, sites=1000):
    """A hidden cause of 70% of the phenotype, whose pattern is twice the noise's strongest."""
    x, cause, moved = run.rng.normal(size=(sites, n)), run.rng.normal(size=n), int(share * sites)
    x[:moved] += (4 / n / share) ** 0.5 * run.rng.normal(size=(moved, 1)) * cause
    return dataset(x, y=following(cause, 0.7, run.rng)).assign_attrs(scale="M")
