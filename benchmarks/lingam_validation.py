"""Validation of t_kernel, t_skew, t_tanh and t_entropy, as Markdown tables.

python benchmarks/lingam_validation.py agreement PEERS/bin/python
python benchmarks/lingam_validation.py coverage [--pairs 200] [--samples 500] [--covariates 0]
python benchmarks/lingam_validation.py assumptions DATA
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from whichway_builtins.direction.noise_shape.location_scale import LocationScale
from whichway_builtins.inference.analytic import Analytic
from whichway_builtins.inference.bootstrap import Bootstrap
from whichway_builtins.lingam.kernel_variance import FINE, Kernel, generalised_variance
from whichway_builtins.lingam.t_entropy import TEntropy
from whichway_builtins.lingam.t_kernel import TKernel
from whichway_builtins.lingam.t_skew import TSkew
from whichway_builtins.lingam.t_tanh import TTanh
from whichway_builtins.numerics.standard_pairs import StandardPairs
from whichway_core import Block, Covariates, Phenotype, Problem, Trait

STATISTICS = [TKernel(), TSkew(), TTanh(), TEntropy()]
EVEN, UNEVEN = [-1.5, -0.5, 0.5, 1.5], [0.0, 0.7, 1.3, 1.9]
POPULATION = 2_000_000
# Each has mean 0 and variance 1.
LAWS = {
    "exponential": lambda rng, shape: rng.exponential(size=shape) - 1,
    "gamma(4)": lambda rng, shape: rng.gamma(4, size=shape) / 2 - 2,
    "lognormal": lambda rng, shape: (rng.lognormal(0, np.log(2) ** 0.5, shape) - 2**0.5) / 2**0.5,
    "Laplace": lambda rng, shape: rng.laplace(size=shape) / 2**0.5,
    "uniform": lambda rng, shape: rng.uniform(-1, 1, shape) * 3**0.5,
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
}
MODELS = [
    ("exponential", "exponential", 0.3),
    ("exponential", "exponential", 0.6),
    ("exponential", "Gaussian", 0.3),
    ("gamma(4)", "gamma(4)", -0.5),
    ("lognormal", "lognormal", 0.5),
    ("Laplace", "Laplace", 0.3),
    ("Laplace", "Laplace", 0.6),
    ("uniform", "uniform", 0.3),
    ("uniform", "uniform", 0.6),
]


def linear_pairs(rng, cause, noise, rho, shape):
    x = LAWS[cause](rng, shape)
    return x, rho * x + np.sqrt(1 - rho**2) * LAWS[noise](rng, shape)


def print_table(header, rows):
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)


def agreement(rng, peer):
    for n in (100, 500, 1001):
        x, y = np.concatenate([linear_pairs(rng, *model, (1, n)) for model in MODELS], axis=1)
        with tempfile.TemporaryDirectory() as folder:
            np.savez(path := Path(folder, "pairs.npz"), x=x, y=y)
            script = Path(__file__).with_name("lingam_peer.py")
            command = [peer, script, path, f"--kernel-pairs={len(x)}"]
            theirs = json.loads(subprocess.check_output(command))
        gaps = (
            np.abs(statistic.score(x, y).estimate - theirs[name]["values"]).max()
            for name, statistic in (("kernel", TKernel(center=False)), ("entropy", TEntropy()))
        )
        yield [f"{n:,}", *(f"{gap:.0e}" for gap in gaps)]


def population_value(statistic, x, y, n):
    if isinstance(statistic, LocationScale):
        return statistic.score(x[:, :300_000], y[:, :300_000]).estimate[0]
    if not isinstance(statistic, TKernel):
        return statistic.score_resamples(x, y).estimate[0]
    (pairs,) = StandardPairs.batches(x, y)  # The kernel is the one that n samples get.
    rests = np.vstack([pairs.x_noise, pairs.y_noise]) * pairs.unexplained
    couples = np.stack([np.vstack([pairs.y, pairs.x]), rests], axis=1)[None]
    return np.subtract(*generalised_variance(couples, Kernel.for_samples(n), FINE, True)[0][0])


def procedures():
    """As a scan runs them, and then the formulas."""
    for statistic in (*STATISTICS, LocationScale()):
        yield Bootstrap(statistic.scan_inference["resamples"]), statistic
    yield from ((Analytic(), one) for one in STATISTICS if Trait.ANALYTIC in one.traits)


def coverage(rng, count, n, covariates):
    for model in MODELS:
        population = linear_pairs(rng, *model, (1, POPULATION))
        xs, ys = linear_pairs(rng, *model, (count, n))
        zs = rng.normal(size=(count, n, covariates))
        xs, ys = xs + zs.sum(axis=2), ys - zs.sum(axis=2)
        cells = []
        for inference, statistic in procedures():
            truth, covered = population_value(statistic, *population, n), 0
            for seed, (x, y, z) in enumerate(zip(xs, ys, zs, strict=True)):
                problem = Problem(Phenotype(y), Covariates(z), seed=seed)
                columns = inference.bind(statistic, problem)(Block.of(x[None]))
                covered += columns["low"][0] <= truth <= columns["high"][0]
            cells.append(f"{100 * covered / count:.0f}")
        yield [f"{model[0]}, {model[1]}, {model[2]}", *cells]


def likert(rng, latent, items, cuts):
    noisy = (0.8 * latent + 0.6 * rng.normal(size=latent.shape) for _ in range(items))
    return 1.0 * sum(np.digitize(item, cuts) for item in noisy)


def known_directions(rng, data):
    """(name, causes, effects)."""
    shape = (1000, 500)
    rho = rng.uniform(0.25, 0.7, (shape[0], 1))
    for law in LAWS:
        yield f"linear, {law}", *linear_pairs(rng, law, law, rho, shape)
    x, y = linear_pairs(rng, "Gaussian", "Gaussian", rho, shape)
    yield "Gaussian, effect through a logistic curve", x, expit(y + 1.5)
    for items in (1, 8):
        scores = (likert(rng, latent, items, cuts) for latent, cuts in ((x, EVEN), (y, UNEVEN)))
        yield f"Gaussian, as sums of {items} five-point items", *scores
    beta = pd.read_csv(data / "cohorts/brain_age/beta.csv.gz", index_col=0).dropna()
    age = pd.read_csv(data / "cohorts/brain_age/samples.csv", index_col=0).age[beta.columns]
    yield "age → methylation in brain", *np.broadcast_arrays(age.to_numpy(), beta.to_numpy())
    suites = pd.concat(pd.read_parquet(path) for path in sorted(data.glob("pairs/*.parquet")))
    count = suites.pair.diff().ne(0).sum()
    yield "five benchmark suites", *suites[["cause", "effect"]].to_numpy().T.reshape(2, count, -1)


def assumptions(rng, data):
    for name, x, y in known_directions(rng, data):
        cells = []
        for statistic in STATISTICS:
            none = Covariates.none(x.shape[1])
            pairs = zip(x, y, strict=True)
            found = [statistic.bind(Phenotype(b), none)(Block.of(a[None])) for a, b in pairs]
            wrong = np.array([one.estimate[0] < 0 for one in found])
            hold = np.array([one.details["assumptions"][0] == "hold" for one in found])
            shares = 100 * np.mean([wrong, hold, hold & wrong], axis=1)
            cells.append("{:.0f} / {:.0f} / {:.1f}".format(*shares))
        yield [name, *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    tables = parser.add_subparsers(dest="table", required=True)
    tables.add_parser("agreement").add_argument("peer", help="an interpreter that has lingam")
    tables.add_parser("assumptions").add_argument("data", type=Path)
    sizes = tables.add_parser("coverage")
    sizes.add_argument("--pairs", type=int, default=200)
    sizes.add_argument("--samples", type=int, default=500)
    sizes.add_argument("--covariates", type=int, default=0)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    if arguments.table == "agreement":
        print_table(["n", "`t_kernel`, uncentred", "`t_entropy`"], agreement(rng, arguments.peer))
    elif arguments.table == "coverage":
        names = [f"`{one.name}` {inference.name}" for inference, one in procedures()]
        rows = coverage(rng, arguments.pairs, arguments.samples, arguments.covariates)
        print_table(["Cause, noise, ρ", *names], rows)
    else:
        names = [f"`{statistic.name}`" for statistic in STATISTICS]
        print_table(["Pairs", *names], assumptions(rng, arguments.data))


if __name__ == "__main__":
    main()
