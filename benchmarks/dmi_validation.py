"""MI's error against scikit-learn's KSG estimator, the coverage of `split`, and the test's power.

python benchmarks/dmi_validation.py [rmse] [coverage] [bootstrap] [power] [--pairs 200]

The pairs are simulated, and their true entropies come from formulas or numerical integration.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import optimize, signal, special, stats

from whichway_builtins.dmi.statistics import Dmi, DmiDelta, MutualInformation
from whichway_builtins.inference.bootstrap import Bootstrap
from whichway_builtins.inference.permutation import Permutation
from whichway_builtins.inference.split import Split
from whichway_core import Block, Covariates, Floats, Phenotype, Problem

NORMAL, UNIFORM, SKEWED, HEAVY = stats.norm(), stats.uniform(-1, 2), stats.expon(), stats.t(5)
QUANTILES = (np.arange(200_000) + 0.5) / 200_000


@dataclass(frozen=True)
class Model:
    """`lean` is Δ/MI for the standardised variables."""

    draw: Callable[[np.random.Generator, tuple[int, int]], tuple[Floats, Floats]]
    mi: float
    lean: float


def standard_entropy(law) -> float:
    return float(law.entropy() - np.log(law.std()))


def copula(law_x, law_y, mi: float, step: float = 0.0) -> Model:
    """Gaussian dependence between two margins, rounded to `step` standard deviations."""
    rho = np.sqrt(1 - np.exp(-2 * mi))

    def draw(rng, shape):
        a, noise = rng.normal(size=(2, *shape))
        x = law_x.ppf(special.ndtr(a)) / law_x.std()
        y = law_y.ppf(special.ndtr(rho * a + np.sqrt(1 - rho**2) * noise)) / law_y.std()
        return (np.round(x / step * 4), np.round(y / step)) if step else (x, y)

    return Model(draw, mi, np.tanh((standard_entropy(law_x) - standard_entropy(law_y)) / 2))


def additive(law_x, curve, noise, mi: float) -> Model:
    """y = slope · curve(x) + noise, with the slope that gives this MI."""
    effect = curve(law_x.ppf(QUANTILES))

    def entropy_of_y(slope: float) -> float:
        low, high = noise.ppf([1e-7, 1 - 1e-7])
        edges, width = np.linspace(low, high, 20_001, retstep=True)
        shifts = np.bincount(np.round(slope * (effect - effect.min()) / width).astype(int))
        mass = signal.fftconvolve(shifts / len(effect), np.diff(noise.cdf(edges)))
        return special.entr(np.maximum(mass, 0)).sum() + np.log(width)

    most = 10 * noise.std() / effect.std()
    slope = optimize.brentq(lambda s: entropy_of_y(s) - noise.entropy() - mi, 0, most, rtol=1e-4)
    h_y = mi + noise.entropy() - np.log(slope**2 * effect.var() + noise.var()) / 2

    def draw(rng, shape):
        x = law_x.rvs(shape, random_state=rng)
        return x, slope * curve(x) + noise.rvs(shape, random_state=rng)

    return Model(draw, mi, np.tanh((standard_entropy(law_x) - h_y) / 2))


FAMILIES: dict[str, Callable[[float], Model]] = {
    "Gaussian": lambda mi: copula(NORMAL, NORMAL, mi),
    "skewed x": lambda mi: copula(stats.lognorm(0.6), NORMAL, mi),
    "both skewed": lambda mi: copula(SKEWED, SKEWED, mi),
    "U-shaped beta x": lambda mi: copula(stats.beta(0.5, 0.5), NORMAL, mi),
    "heavy-tailed x": lambda mi: copula(HEAVY, NORMAL, mi),
    "t₃ x": lambda mi: copula(stats.t(3), NORMAL, mi),
    "rounded": lambda mi: copula(stats.gamma(3), NORMAL, mi, step=0.16),
    "linear, t₅ noise": lambda mi: additive(HEAVY, np.positive, HEAVY, mi),
    "linear, exponential noise": lambda mi: additive(SKEWED, np.positive, SKEWED, mi),
    "linear, uniform noise": lambda mi: additive(UNIFORM, np.positive, UNIFORM, mi),
    "square, uniform noise": lambda mi: additive(UNIFORM, np.square, UNIFORM, mi),
    "square": lambda mi: additive(NORMAL, np.square, NORMAL, mi),
    "cube": lambda mi: additive(NORMAL, lambda x: x**3, NORMAL, mi),
    "tanh 2x": lambda mi: additive(NORMAL, lambda x: np.tanh(2 * x), NORMAL, mi),
    "sin 2x": lambda mi: additive(NORMAL, lambda x: np.sin(2 * x), NORMAL, mi),
    "two waves": lambda mi: additive(UNIFORM, lambda x: np.sin(2 * np.pi * x), NORMAL, mi),
}
CURVED_OR_NOISY = list(FAMILIES)[7:]


def table(header: list[str], rows: Iterator[list[str]]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()


def rmse(pairs: int) -> None:
    from sklearn.feature_selection import mutual_info_regression

    def cell(models: list[Model], n: int) -> str:
        ratios = []
        for model in models:
            x, y = model.draw(np.random.default_rng(n), (pairs // 2, n))
            peer = [
                mutual_info_regression(a[:, None], b, random_state=0)[0]
                for a, b in zip(x, y, strict=True)
            ]
            errors = np.array([MutualInformation().score(x, y).estimate, peer]) - model.mi
            ours, theirs = np.sqrt((errors**2).mean(axis=1))
            ratios.append(f"{ours / theirs:.2f}")
        return ", ".join(ratios)

    gaussian = [-np.log(1 - rho**2) / 2 for rho in (0, 0.3, 0.6, 0.9)]
    cases = {"Gaussian, ρ = 0, 0.3, 0.6, 0.9": [FAMILIES["Gaussian"](mi) for mi in gaussian]}
    cases |= {name: [FAMILIES[name](mi) for mi in (0.1, 0.4, 0.8)] for name in CURVED_OR_NOISY}
    sizes = (200, 500, 2000)
    table(
        ["RMSE ÷ KSG's, at MI = 0.1, 0.4, 0.8", *(f"n = {n:,}" for n in sizes)],
        ([name, *(cell(models, n) for n in sizes)] for name, models in cases.items()),
    )


def intervals(inference, statistic, x: Floats, y: Floats) -> Floats:
    """(2 × pairs) lower and upper bounds."""
    none = Covariates.none(x.shape[1])
    found = [
        inference.bind(statistic, Problem(Phenotype(b), none, seed=seed))(Block.of(a[None]))
        for seed, (a, b) in enumerate(zip(x, y, strict=True))
    ]
    return np.array([[one[end][0] for one in found] for end in ("low", "high")])


def covered(bounds: Floats, truth: float) -> str:
    """Per cent of the intervals shown that cover, with the per cent shown if some are withheld."""
    shown = np.isfinite(bounds[0])
    if not shown.any():
        return "none"
    low, high = bounds[:, shown]
    share = f"{100 * np.mean((low <= truth) & (truth <= high)):.0f}"
    return share if shown.all() else f"{share} ({100 * shown.mean():.0f})"


def coverage(pairs: int) -> None:
    def cell(model: Model, n: int) -> str:
        x, y = model.draw(np.random.default_rng(n), (pairs, n))
        truths = {Dmi(): model.mi * (1 + model.lean) / 2, DmiDelta(): model.mi * model.lean}
        return " / ".join(covered(intervals(Split(), s, x, y), t) for s, t in truths.items())

    levels = (0, 0.01, 0.03, 0.05, 0.2, 0.6)
    for n in (500, 2000):
        table(
            [f"DMI / Δ, n = {n:,}", *(f"MI = {mi}" for mi in levels)],
            (
                [name, *(cell(family(mi), n) if mi or first else "" for mi in levels)]
                for name, family in FAMILIES.items()
                for first in [name not in CURVED_OR_NOISY]
            ),
        )


def bootstrap(pairs: int) -> None:
    def cell(model: Model) -> str:
        x, y = model.draw(np.random.default_rng(0), (pairs // 2, 500))
        found = [intervals(how, DmiDelta(), x, y) for how in (Bootstrap(resamples=40), Split())]
        truth = model.mi * model.lean
        return " / ".join(f"{covered(b, truth)}, {np.nanmedian(b[1] - b[0]):.3f}" for b in found)

    levels = (0.05, 0.2)
    table(
        ["Δ's coverage, width: bootstrap / split", *(f"MI = {mi}" for mi in levels)],
        (
            [name, *(cell(FAMILIES[name](mi)) for mi in levels)]
            for name in ("Gaussian", "skewed x", "rounded", "square, uniform noise")
        ),
    )


def power(pairs: int) -> None:
    n, rng = 500, np.random.default_rng(0)
    y, none = rng.normal(size=n), Covariates.none(n)
    noise, more = rng.normal(size=(4 * pairs, n)), rng.normal(size=(200 * pairs, n))
    cases = {
        "none": more,
        "none, both rounded": np.round(3 * more),
        "0.2y + e": 0.2 * y + noise,
        "0.17y² + e": 0.17 * y**2 + noise,
        "exp(0.147y)·e": np.exp(0.147 * y) * noise,
        "0.4 sin 3y + e": 0.4 * np.sin(3 * y) + noise,
    }

    def row(name: str, x: Floats) -> list[str]:
        phenotype = Phenotype(np.round(6 * y) if "rounded" in name else y)
        log_p = Permutation().bind(Dmi(), Problem(phenotype, none))(Block.of(x))["log_p"]
        return [name, *(f"{np.mean(log_p <= np.log(alpha)):.2g}" for alpha in (0.05, 1e-3, 1e-4))]

    header = ["x, at n = 500", "p ≤ 0.05", "p ≤ 0.001", "p ≤ 0.0001"]
    table(header, (row(*case) for case in cases.items()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rmse, coverage, bootstrap, power)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--pairs", type=int, default=200)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.pairs)
