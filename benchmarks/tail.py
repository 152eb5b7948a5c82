"""The shared null's tail against brute force and against importance sampling.

For a threshold whose true p-value is known, the table gives the product's p-value over it, as the
smallest, median and largest of twenty seeds.
"""

import argparse

import numpy as np
from cohorts import print_table
from scipy.special import logsumexp

from whichway_builtins.association.spectral import Spectral
from whichway_builtins.association.spectral.phenotype import contrasts_of
from whichway_builtins.inference.permutation.shared_null import Sampler, draw_nulls
from whichway_core import Block, Covariates, Kind, Phenotype
from whichway_numerics.ranks import rank_basis

N, BINS, TILTS, DRAWS_PER_TILT, SEEDS = 500, 250, 4_000, 100, 20


def brute_force(score, draws, rng):
    """The 3,000 largest statistics of plain noise, largest first."""
    top = np.empty(0)
    for _ in range(draws // 1_000):
        top = np.sort(np.append(top, score(Block.of(rng.random((1_000, N))))))[-3_000:]
    return top[::-1]


def importance_sampling(score, contrasts, rng):
    """Statistics and log weights of noise from a mixture of exponentially tilted laws."""
    shapes, columns = rank_basis(BINS), contrasts.columns.T
    tilts, normalisers, sums, statistics = [], [], [], []
    for _ in range(TILTS):
        rows, width = (1, 1) if rng.random() < 0.05 else np.minimum(rng.geometric(0.35, 2), 8)
        tilt = np.zeros((8, len(columns)))
        tilt[:rows, :width] = rng.normal(size=tilt[:rows, :width].shape)
        tilt *= np.sqrt(rng.uniform(12, 34) + 1.5 * np.count_nonzero(tilt)) / np.linalg.norm(tilt)
        density = np.exp(columns.T @ tilt.T @ shapes.T)
        cumulative = np.cumsum(density, axis=1) / density.sum(axis=1, keepdims=True)
        offsets = np.arange(N)
        wanted = rng.random((DRAWS_PER_TILT, N)) + offsets
        bins = np.searchsorted((cumulative + offsets[:, None]).ravel(), wanted) - BINS * offsets
        tilts.append(tilt.ravel())
        normalisers.append(np.log(density.mean(axis=1)).sum())
        sums.append((shapes[bins].transpose(0, 2, 1) @ columns.T).reshape(len(bins), -1))
        statistics.append(score(Block.of(bins + rng.random(bins.shape))))
    tilts, normalisers = np.array(tilts).T, np.array(normalisers)
    mixture = np.concatenate([logsumexp(one @ tilts - normalisers, axis=1) for one in sums])
    return np.concatenate(statistics), np.log(TILTS) - mixture - np.log(len(mixture))


def rows(draws):
    rng = np.random.default_rng(1)
    covariates = Covariates(rng.normal(size=(N, 3)))
    latent = covariates.values[:, 0] + rng.normal(size=N)
    phenotypes = {
        "continuous": Phenotype(latent),
        "10% cases": Phenotype(1.0 * (latent > np.quantile(latent, 0.9)), Kind.TWO_LEVEL),
    }
    for name, y in phenotypes.items():
        scorer = Spectral().bind(y, covariates)

        def score(block, scorer=scorer):
            return scorer(block).estimate

        top = brute_force(score, draws, rng)
        thresholds = {
            ("brute force", p): (top[round(p * draws) - 1], (p * draws) ** -0.5)
            for p in (1e-4, 1e-5, 1e-6)
        }
        statistics, log_weights = importance_sampling(score, contrasts_of(y, covariates), rng)
        order = np.argsort(-statistics)
        weights = np.exp(log_weights[order])
        for p in (1e-6, 1e-7, 1e-8):
            last = np.searchsorted(np.cumsum(weights), p)
            error = np.linalg.norm(weights[: last + 1]) / p
            thresholds["importance sampling", p] = statistics[order][last], error
        nulls = [draw_nulls([score], Sampler(N, 20_000, seed, 1))[0] for seed in range(SEEDS)]
        for (oracle, p), (threshold, error) in thresholds.items():
            ratios = [np.exp(null.log_p(np.array([threshold]))[0][0]) / p for null in nulls]
            spread = (f"{ratio:.2f}" for ratio in np.quantile(ratios, [0, 0.5, 1]))
            yield [name, f"{oracle} (±{error:.0%})", f"{p:.0e}", *spread]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=30_000_000)
    headers = ["Phenotype", "Oracle", "True p", "Smallest", "Median", "Largest"]
    print_table(headers, rows(parser.parse_args().draws))
