"""Size and power of the default test with few samples or many gaps.

python benchmarks/small_samples.py [--only gaps covariate power]
"""

import argparse

import numpy as np
from cohorts import print_table
from scipy.optimize import brentq
from scipy.special import expit
from structured_nulls import STATISTICS, p_values, summary

from whichway_core import Block, Covariates, Kind, Phenotype

LEVELS = ["λ", "Excess at 1e-2", "At 1e-3", "At 1e-4"]


def phenotype(kind, n, rng):
    if kind == "cases":
        return Phenotype(np.arange(n) % 2.0, Kind.TWO_LEVEL)
    return Phenotype(rng.normal(size=n))


def with_gaps(x, share, rng):
    """Each site lacks exactly this share of the samples."""
    places = rng.permuted(np.broadcast_to(np.arange(x.shape[1]), x.shape), axis=1)
    return np.where(places < round(share * x.shape[1]), np.nan, x)


def gap_rows(rng):
    for n, columns in ((12, 0), (16, 0), (20, 1), (30, 0), (40, 3), (100, 10), (300, 30)):
        for kind in ("continuous", "cases"):
            for share in (0.2, 0.5):
                found = []
                for _ in range(4):
                    values = rng.normal(size=(n, columns))
                    x = rng.normal(size=(10_000, n)) + 0.3 * values[:, :3].sum(axis=1)
                    study = with_gaps(x, share, rng), phenotype(kind, n, rng), Covariates(values)
                    found.append(p_values("spectral", *study, rng))
                yield [n, columns, kind, f"{share:.0%}", *summary(np.ravel(found))]


def covariate_rows(rng):
    """Every site follows one covariate closely, and so in part does the phenotype."""
    for n in (8, 12, 20, 40):
        for kind in ("continuous", "cases"):
            for strength in (1, 3, 10):
                found = []
                for _ in range(30):
                    y = phenotype(kind, n, rng)
                    covariate = rng.normal(size=n) + 0.5 * y.values / y.values.std()
                    x = expit(0.1 * (strength * covariate + rng.normal(size=(1_000, n))))
                    found.append(p_values("spectral", x, y, Covariates(covariate[:, None]), rng))
                worst = max(np.mean(p < 0.01) for p in found)
                yield [n, kind, strength, *summary(np.ravel(found)), f"{worst / 0.01:.1f}×"]


def power_rows(rng):
    """Power on a straight line where the t-test has 0.8."""
    for n in (20, 30, 40, 60, 100, 200):
        for kind in ("continuous", "cases"):
            y, none = phenotype(kind, n, rng), Covariates.none(n)
            signal = (y.values - y.values.mean()) / y.values.std()
            powers = []
            for share in (0, 0.3):
                noise = with_gaps(rng.normal(size=(4_000, n)), share, rng)
                for level in (1e-3, 1e-6):
                    linear = STATISTICS.get("linear").bind(y, none)

                    def surplus(size, linear=linear, noise=noise, signal=signal, level=level):
                        log_p = linear(Block.of(size * signal + noise)).details["log_p"]
                        return np.mean(log_p < np.log(level)) - 0.8

                    x = brentq(surplus, 0, 30, xtol=1e-3) * signal + noise
                    powers.append(f"{np.mean(p_values('spectral', x, y, none, rng) < level):.2f}")
            yield [n, kind, *powers]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", default=["gaps", "covariate", "power"])
    only, generator = parser.parse_args().only, np.random.default_rng(1)
    if "gaps" in only:
        print_table(["n", "Covariates", "Phenotype", "Missing", *LEVELS], gap_rows(generator))
    if "covariate" in only:
        headers = ["n", "Phenotype", "Slope", *LEVELS, "Worst study at 1e-2"]
        print_table(headers, covariate_rows(generator))
    if "power" in only:
        cases = [f"{gaps}, α = {a}" for gaps in ("complete", "30% missing") for a in (1e-3, 1e-6)]
        print_table(["n", "Phenotype", *cases], power_rows(generator))
