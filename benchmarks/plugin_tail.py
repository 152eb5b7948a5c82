"""False and lost hits of statistics that are permuted site by site.

`null` tests many null sites. `tail` draws null sites of known rarity, down to 1e-9, from one large
subset simulation of sites, and so gives the rate of false hits at levels that no plain run could
reach. For each level it shows that rate over the level itself, and then the share of the sites at
least ten times rarer than the level that were missed.
"""

import argparse

import numpy as np
from cohorts import print_table
from scipy.special import expit, ndtr

import whichway as ww
from whichway_builtins.inference.permutation import Permutation
from whichway_numerics.ranks import normal_scores

N = 200


def standard(v):
    v = v - v.mean(axis=1, keepdims=True)
    return v / np.sqrt(np.vecdot(v, v))[:, None]


def abs_r(x, y):
    return np.abs(np.vecdot(standard(x), standard(y)))


def squares(x, y):
    return abs_r(standard(x) ** 2, standard(y) ** 2)


def largest_of_four(x, y):
    xs, ys = ([standard(v), standard(np.abs(standard(v)))] for v in (x, y))
    return np.max([np.abs(np.vecdot(a, b)) for a in xs for b in ys], axis=0)


def corner_count(x, y):
    return 1.0 * ((standard(x) > 0.5 / N**0.5) & (standard(y) > 0.5 / N**0.5)).sum(axis=1)


def bayes_factor(x, y):
    return (1 - abs_r(x, y) ** 2) ** (-N / 2)


class Batched(ww.PairStatistic):
    name, traits = "batched", ww.Trait.DEPENDENCE

    def __init__(self, function):
        self.function = function

    def score(self, x, y):
        return ww.Scores(self.function(x, y))


LAWS = {
    "normal": lambda z: z,
    "skewed": lambda z: expit(z - 4),
    "outliers": lambda z: z + 12 * (ndtr(z) > 0.99),
    "10% cases": lambda z: 1.0 * (ndtr(z) > 0.9),
}
SCENES = [
    (abs_r, "normal", "normal", ""),
    (abs_r, "skewed", "skewed", ""),
    (abs_r, "outliers", "outliers", ""),
    (abs_r, "outliers", "10% cases", ""),
    (squares, "skewed", "normal", ""),
    (largest_of_four, "skewed", "normal", ""),
    (corner_count, "skewed", "normal", ""),
    (bayes_factor, "normal", "normal", ""),
    (abs_r, "skewed", "normal", "covariates"),
    (abs_r, "outliers", "skewed", "covariates"),
    (squares, "skewed", "normal", "covariates"),
    (abs_r, "skewed", "normal", "groups"),
]


def scene(function, site_law, phenotype_law, design, rng):
    """A function from normal noise to sites, the noise's width, and the scorer and the test."""
    columns = rng.normal(size=(N, 4 * bool(design)))
    groups = np.arange(N) // 4 if design == "groups" else None

    def values(noise, law):
        z = noise[:, :N] if groups is None else 0.8 * noise[:, :N] + 0.6 * noise[:, N + groups]
        # Every site has the same values, so that its rank among sites is its permutation p-value.
        z = normal_scores(N)[z.argsort(axis=1).argsort(axis=1)] if not design else z
        return LAWS[law](z + 0.2 * columns.sum(axis=1))

    width = N + N // 4
    kind = ww.Kind.TWO_LEVEL if "cases" in phenotype_law else ww.Kind.CONTINUOUS
    y = ww.Phenotype(values(rng.normal(size=(1, width)), phenotype_law)[0], kind)
    covariates, statistic = ww.Covariates(columns, groups=groups), Batched(function)
    test = Permutation().bind(statistic, ww.Problem(y, covariates))

    def block(noise):
        return ww.Block.of(
            values(noise, site_law), rng.integers(2**63, size=len(noise), dtype="u8")
        )

    return block, width, statistic.bind(y, covariates), test


def null(block, width, _, test, rng, sites):
    found = [test(block(rng.normal(size=(1_000, width)))) for _ in range(sites // 1_000)]
    p, calls = (np.concatenate([one[name] for one in found]) for name in ("log_p", "permutations"))
    rates = [f"{np.mean(np.exp(p) <= level) / level:.2f}" for level in (0.5, 0.05, 1e-2, 1e-3)]
    return [*rates, f"{np.exp(p.min()):.0e}", f"{calls.mean() + 1:.0f}"]


def tail(block, width, score, test, rng, sites):
    """With covariates or groups, `true` is a rank among unlike sites, and only a rough guide."""
    noise, mass, step = rng.normal(size=(4_000, width)), 1.0, 0.6
    statistics, drawn = score(block(noise)).estimate, []
    while mass > 1e-9:
        threshold = np.quantile(statistics, 0.9)
        passed = statistics > threshold
        if not passed.any():
            break
        chosen = rng.choice(np.flatnonzero(~passed), sites)
        true = mass * (statistics >= statistics[chosen, None]).mean(axis=1)
        p = np.exp(test(block(noise[chosen]))["log_p"])
        drawn.append([true, p, np.full(sites, mass * (1 - passed.mean()) / sites)])
        mass *= passed.mean()
        starts = rng.choice(np.flatnonzero(passed), 200)
        noise, statistics, chain = noise[starts], statistics[starts], []
        for _ in range(20):
            moved = (1 - step**2) ** 0.5 * noise + step * rng.normal(size=noise.shape)
            kept = (found := score(block(moved)).estimate) > threshold
            noise, statistics = (
                np.where(kept[:, None], moved, noise),
                np.where(kept, found, statistics),
            )
            chain.append((noise, statistics))
            step = min(step * np.exp((kept.mean() - 0.4) / 2), 1)
        noise, statistics = map(np.concatenate, zip(*chain, strict=True))
    true, p, weights = np.concatenate(drawn, axis=1)
    return [
        f"{weights @ (p <= level) / level:.2f}; {np.mean(p[true < level / 10] > level):.0%}"
        for level in (1e-4, 1e-6, 1e-7)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["null", "tail"])
    parser.add_argument("--sites", type=int, help="in all, or for each power of ten")
    parser.add_argument("--scenes", type=int, nargs="+", default=range(len(SCENES)))
    arguments = parser.parse_args()
    measure, sites, columns = {
        "null": (null, 10_000, ["0.5", "0.05", "0.01", "0.001", "Least p", "Calls a site"]),
        "tail": (tail, 20, ["1e-4", "1e-6", "1e-7"]),
    }[arguments.table]
    rows = []
    for number in arguments.scenes:
        function, *words = SCENES[number]
        rng = np.random.default_rng(number)
        found = measure(*scene(function, *words, rng), rng, arguments.sites or sites)
        rows.append([function.__name__, *words, *found])
    print_table(["Statistic", "Site", "Phenotype", "With", *columns], rows)
