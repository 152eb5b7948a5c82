"""The cost, the false hits and the lost hits of statistics that are permuted site by site.

`cost` times the README's `abs_r`, and `genome` scans 450,000 sites with it. `null` tests many null
sites. `exact` and `tail` draw null sites of known rarity, down to 1e-10, and so give the rate of
false hits at levels that no plain run could reach. For each level they show that rate over the
level itself, with its standard error, and then the share of the sites at least ten times rarer
than the level that were missed. `exact` counts all permutations; `tail` serves any statistic, by
one large subset simulation of sites.
"""

import argparse
import time
import timeit

import numpy as np
import xarray as xr
from cohorts import print_table
from scipy.special import expit, ndtr, stdtr

import whichway as ww
from whichway_builtins.inference.permutation import Permutation
from whichway_numerics.ranks import normal_scores

N = 200
LEVELS = (1e-4, 1e-6, 1e-7, 1e-8)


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
    while mass > 1e-10:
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
    return rates(drawn)


def rates(drawn):
    """From the true p, the test's p and the weight of the sites of each power of ten."""
    true, p, weights = np.swapaxes(drawn, 0, 1)
    cells = []
    for level in LEVELS:
        hits = weights * (p <= level) / level
        error = np.sqrt(hits.var(axis=1).sum() * hits.shape[1])
        missed = p[true < level / 10] > level
        cells.append(f"{hits.sum():.2f} ± {error:.2f}; {missed.sum() / max(len(missed), 1):.0%}")
    return cells


EXACT_PHENOTYPES = {
    "half cases": {0: 50, 1: 50},
    "10% cases": {0: 90, 1: 10},
    "cases and outliers": {0: 78, 1: 20, 8: 2},
}
EXACT_SITES = {"normal": lambda z: z, "skewed": np.exp, "outliers": lambda z: z + 12 * (z > 2)}
EXACT_SCENES = [(site, phenotype) for phenotype in EXACT_PHENOTYPES for site in EXACT_SITES]


def exact(site_law, phenotype, rng, sites):
    """For whole numbers, the ways to reach each Σxy can be counted, and drawn from evenly."""
    classes = EXACT_PHENOTYPES[phenotype]
    y = np.repeat(list(classes), list(classes.values()))
    levels, sizes = np.array(list(classes.items()))[1:].T
    x = EXACT_SITES[site_law](normal_scores(len(y)))
    x = np.round(5 * (x - x.min())).astype(int)
    # ways[i][counts, total]: the first i values give so many to each class but 0, and that Σxy.
    ways = np.zeros((len(x) + 1, *sizes + 1, x @ y + 1), np.float32)
    ways[0].flat[0] = 1
    steps = [np.c_[np.eye(len(levels), dtype=int), value * levels] for value in x]
    for i, options in enumerate(steps):
        ways[i + 1] = ways[i]
        for step in options:
            kept = tuple(map(slice, ways.shape[1:] - step))
            ways[i + 1][tuple(slice(one, None) for one in step)] += ways[i][kept]

    def site_with(total):
        state, chosen = np.array([*sizes, total]), np.zeros(len(x), int)
        for i in reversed(range(len(x))):
            before = [state, *(state - steps[i])]
            odds = np.cumsum([ways[i][tuple(one)] if min(one) >= 0 else 0 for one in before])
            chosen[i] = np.searchsorted(odds, rng.random() * float(odds[-1]), side="right")
            state = before[chosen[i]]
        return x[np.lexsort((rng.random(len(x)), chosen))]

    mass = ways[-1][tuple(sizes)].astype(float) / ways[-1][tuple(sizes)].sum()
    distance = np.abs(len(x) * np.arange(len(mass)) - x.sum() * y.sum())
    true = (distance >= distance[:, None]) @ mass
    problem = ww.Problem(ww.Phenotype(1.0 * y), ww.Covariates.none(len(y)))
    test, drawn = Permutation().bind(Batched(abs_r), problem), []
    for power in range(2, 10):
        band = mass * (true <= 10.0**-power) * (true > (power < 9) * 10.0 ** (-power - 1))
        if band.any():
            totals = rng.choice(len(band), sites, p=band / band.sum())
            keys = rng.integers(2**63, size=sites, dtype="u8")
            p = np.exp(test(ww.Block.of(1.0 * np.array([*map(site_with, totals)]), keys))["log_p"])
            drawn.append([true[totals], p, np.full(sites, band.sum() / sites)])
    return rates(drawn)


@ww.statistic(ww.Trait.DEPENDENCE)
def readme_abs_r(x, y):
    return abs(np.corrcoef(x, y)[0, 1])


def seconds_a_call(n):
    function, (x, y) = readme_abs_r.__wrapped__, np.random.default_rng(0).normal(size=(2, n))
    return timeit.timeit(lambda: function(x, y), timer=time.process_time, number=20_000) / 20_000


COSTS = [(100, 0, 0, 0), (500, 0, 0, 0), (500, 10, 0, 0), (500, 10, 0.2, 42), (500, 10, 1, 0)]


def cost(n, columns, gappy, groups, rng, sites):
    x, y = rng.normal(size=(sites, n)), ww.Phenotype(rng.normal(size=n))
    x[(rng.random((sites, 1)) < gappy) & (rng.random(x.shape) < 0.01)] = np.nan
    codes = np.arange(n) % groups if groups else None
    problem = ww.Problem(y, ww.Covariates(rng.normal(size=(n, columns)), groups=codes))
    test = Permutation().bind(readme_abs_r, problem)
    test(ww.Block.of(x[:: sites // 10]))  # Loads compiled code.
    call, start = seconds_a_call(n), time.process_time()
    calls = test(ww.Block.of(x))["permutations"].mean() + 1
    seconds = (time.process_time() - start) / sites
    return [f"{calls:.0f}", f"{2 * seconds / (call + seconds_a_call(n)):.0f}"]


def genome(n, rho, rng, sites):
    """One whole `ww.scan`. The first site is planted, with a correlation of exactly `rho`."""
    x, y = rng.standard_normal((sites, n), np.float32), rng.normal(size=n)
    trend, noise = standard(np.array([y, x[0]]))
    noise = standard((noise - (noise @ trend) * trend)[None])[0]
    x[0] = n**0.5 * (rho * trend + (1 - rho**2) ** 0.5 * noise)
    names = {"site": [f"cg{i:08}" for i in range(sites)], "sample": [f"s{i}" for i in range(n)]}
    ds = xr.Dataset({"methylation": (("site", "sample"), 0.5 + x / 20), "y": ("sample", y)}, names)
    call, start = seconds_a_call(n), time.process_time()
    table = ww.scan(ds, "y", statistic=readme_abs_r, threads=1).table("sites").set_index("site")
    seconds = (time.process_time() - start) / sites
    p, others = table["p"][names["site"][0]], table.drop(names["site"][0])
    exact_p = 2 * stdtr(n - 2, -rho * ((n - 2) / (1 - rho**2)) ** 0.5)
    return [
        f"{table['permutations'].mean() + 1:.1f}",
        f"{2 * seconds / (call + seconds_a_call(n)):.1f}",
        f"{p:.1e} ({exact_p:.1e})",
        f"{1 + (others['p'] < p).sum()}",
        f"{(others['q'] <= 0.05).sum()}",
        " / ".join(f"{(others['p'] <= level).sum()}" for level in (1e-3, 1e-4, 1e-5, 1e-6)),
    ]


def of_scene(measure):
    return lambda *words: measure(*scene(*words[:-1]), *words[-2:])


SCENE, RARE = ["Statistic", "Site", "Phenotype", "With"], [f"{level:.0e}" for level in LEVELS]
COMMON = ["0.5", "0.05", "0.01", "0.001", "Least p", "Calls a site"]
CALLS = ["Calls a site", "Time, in calls"]
FOUND = ["Planted p (t-test's)", "Rank", "False hits", "Null p ≤ 1e-3 / 1e-4 / 1e-5 / 1e-6"]
TABLES = {
    "cost": (cost, COSTS, 20_000, ["Samples", "Covariates", "Sites lacking 1%", "Groups", *CALLS]),
    "genome": (genome, [(100, 0.56)], 450_000, ["Samples", "r", *CALLS, *FOUND]),
    "null": (of_scene(null), SCENES, 10_000, [*SCENE, *COMMON]),
    "exact": (exact, EXACT_SCENES, 100, ["Site", "Phenotype", *RARE]),
    "tail": (of_scene(tail), SCENES, 100, [*SCENE, *RARE]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--sites", type=int, help="in all, or for each power of ten")
    parser.add_argument("--scenes", type=int, nargs="+")
    arguments = parser.parse_args()
    measure, scenes, sites, columns = TABLES[arguments.table]
    rows = []
    for number in arguments.scenes or range(len(scenes)):
        found = measure(*scenes[number], np.random.default_rng(number), arguments.sites or sites)
        rows.append([*(getattr(word, "__name__", str(word)) for word in scenes[number]), *found])
    print_table(columns, rows)
