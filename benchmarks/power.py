"""Power of the default test and of the linear one at α = 1e-4, with 500 samples."""

import numpy as np
from cohorts import dataset, print_table

import whichway as ww

N, PAIRS, ALPHA = 500, 3_000, 1e-4
SHAPES = {
    "linear": lambda x, e, rng: 0.2 * x + e,
    "heavy tails": lambda x, e, rng: 0.21 * x + rng.standard_t(3, N) / 1.3,
    "U-shape": lambda x, e, rng: 0.17 * (x**2 - 1) + e,
    "threshold": lambda x, e, rng: 0.87 * (x > 1.28) + e,
    "variance": lambda x, e, rng: np.exp(0.147 * x) * e,
    "sine": lambda x, e, rng: 0.4 * np.sin(3 * x) + e,
}
DAMAGE = {
    "linear, 10% missing": lambda x, rng: np.where(rng.random(x.shape) < 0.1, np.nan, x),
    "linear, 40% missing": lambda x, rng: np.where(rng.random(x.shape) < 0.4, np.nan, x),
    "linear, 87% zeros": lambda x, rng: np.maximum(x - 1.126, 0),
}


def rows(rng):
    for name, shape in SHAPES.items():
        pairs = [(x, shape(x, rng.normal(size=N), rng)) for x in rng.normal(size=(PAIRS, N))]
        tests = ("spectral", "linear")
        yield [name, *(f"{np.mean([ww.infer(*p, t).p < ALPHA for p in pairs]):.2f}" for t in tests)]
    for name, damage in DAMAGE.items():
        y = rng.normal(size=N)
        x = 0.28 * y / y.std() + 0.96 * rng.normal(size=(PAIRS, N))
        # Every site is affected, so hidden factors would be the effect itself.
        ds = dataset(damage(x, rng), y=y)
        scans = (ww.scan(ds, "y", directions=False, factors=0, statistic=test) for test in tests)
        yield [f"{name} (ρ = 0.28)", *(f"{(one.sites['p'] < ALPHA).mean():.2f}" for one in scans)]


if __name__ == "__main__":
    print_table(["Shape", "`spectral`", "`linear`"], rows(np.random.default_rng(1)))
