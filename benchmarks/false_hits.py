"""How often a study in which nothing is related has a discovery, across crossed designs.

    python benchmarks/false_hits.py DATA [--runs 20] [--only "few cases" gaps] [--power]

Every two features of `null_designs` meet in at least one cell. Each is scanned with the defaults,
but for a smaller permutation null. A cell that looks too bold is run again, on fresh data.
"""

import argparse
from collections import defaultdict
from dataclasses import asdict, astuple
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import print_table
from null_designs import COLUMNS, FEATURES, Cell, runs_with_a_hit, study
from scipy.stats import binom

import whichway as ww
from whichway.engine import defaults

DRAWS = 2_000
# Chances, at a true rate of 5%, that make a cell suspect, and that convict it when run again.
SUSPECT, CLEAR = 0.02, 0.005
# Designs that have given false hits before.
HARD = [
    Cell(99, "log-normal", "real"),
    Cell(99, "few cases", "real"),
    Cell(99, "normal", "real", flaw="noisy samples"),
    Cell(20, "few cases", "real"),
    Cell(30, "five levels", groups="pairs", flaw="gaps"),
    Cell(12, "normal", "real", cohorts=8),
    Cell(12, "few cases", flaw="gaps", cohorts=8),
]


def crossed_cells():
    """Few cells, in which every two features meet; chosen greedily, on real sites if possible."""
    cells = [Cell(*values) for values in product(*FEATURES.values())]
    cells = [cell for cell in cells if cell.is_possible]
    cells.sort(key=lambda cell: cell.sites)
    pairs = {cell: set(combinations(asdict(cell).items(), 2)) for cell in cells}
    chosen = list(HARD)
    unmet = set().union(*pairs.values()).difference(*(pairs.get(cell, ()) for cell in chosen))
    while unmet:
        chosen.append(max(cells, key=lambda cell: len(pairs[cell] & unmet)))
        unmet -= pairs[chosen[-1]]
    return sorted(chosen, key=astuple)


def real_matrix(data):
    """500 sites of blood above 500 of adult brain, for as many people as the latter has."""
    blood, brain, ages = (
        pd.read_csv(data / "cohorts" / name, index_col=0)
        for name in ("blood_ra/beta.csv.gz", "brain_age/beta.csv.gz", "brain_age/samples.csv")
    )
    adults = brain.loc[:, ages.index[ages["age"] > 18]].sample(len(blood), random_state=0)
    return np.vstack([blood.iloc[:, : adults.shape[1]], adults])


def measure(cell, runs, real, seed):
    """Each cell has a seed of its own, so that `--only` gives the same figures."""
    rng = np.random.default_rng([seed, *repr(cell).encode()])
    return {k: v for k, v in runs_with_a_hit(cell, runs, rng, real).items() if v is not None}


def too_many(hits, runs, chance):
    return any(binom.sf(count - 1, runs, 0.05) < chance for count in hits.values())


def size(cells, runs, real):
    totals, again = defaultdict(lambda: np.zeros((2, len(COLUMNS)))), []

    def rows():
        for cell in cells:
            try:
                hits = measure(cell, runs, real, 0)
            except ww.InputError as error:
                yield [*astuple(cell), f"refused: {error}"]
                continue
            for feature in [("all", ""), *asdict(cell).items()]:
                totals[feature] += np.array(
                    [(hits.get(c, 0), runs * (c in hits)) for c in COLUMNS]
                ).T
            again.extend([cell] * too_many(hits, runs, SUSPECT))
            yield [*astuple(cell), *(hits.get(name, "") for name in COLUMNS)]

    def shares():
        features = [(name, value) for name in FEATURES for value in sorted(FEATURES[name])]
        features.append(("cohorts", 8))
        for feature in filter(totals.__contains__, [("all", ""), *features]):
            hits, tried = totals[feature]
            percents = (f"{100 * h / t:.1f}" if t else "" for h, t in zip(hits, tried, strict=True))
            yield ["{} {}".format(*feature), f"{tried[0]:,.0f}", *percents]

    def second_looks():
        for cell in again:
            parts = [measure(cell, runs, real, seed) for seed in (1, 2, 3)]
            hits = {name: sum(part[name] for part in parts) for name in parts[0]}
            verdict = "too bold" * too_many(hits, 3 * runs, CLEAR)
            yield [*astuple(cell), *(hits.get(name, "") for name in COLUMNS), verdict]

    print_table([*asdict(Cell()), *COLUMNS], rows())
    print_table(["% of runs with a hit", "Runs", *COLUMNS], shares())
    print_table([*asdict(Cell()), *COLUMNS, f"of {3 * runs} more runs"], second_looks())


def power(real):
    """A straight line at a tenth of the sites, of a size that least squares mostly finds."""
    rng, plain = np.random.default_rng(0), {"factors": 0, "groups": False, "genes": None}
    for kind, n in product((*FEATURES["phenotype"][:4], "interaction"), (12, 30, 99, 300)):
        if not Cell(n, kind).is_possible:
            continue
        row = [kind, n]
        for sites in ("normal", "real"):
            found = np.zeros(2)
            for _ in range(4):
                dataset, keywords = study(Cell(n, kind, "real"), 1, rng, real)
                x, y = dataset["methylation"].values, dataset["y0"].values
                x[:] = x if sites == "real" else rng.normal(size=x.shape)
                if kind == "interaction":
                    known = np.column_stack([np.ones(n), y, dataset["sex"]])
                    y = y * known[:, 2] - known @ np.linalg.lstsq(known, y * known[:, 2], None)[0]
                line = (y - y.mean()) / y.std() * (4.6 + 25 / n) / np.sqrt(n)
                x[::10] += x[::10].std(axis=1, keepdims=True) * line
                for column, statistic in enumerate((None, "linear")):
                    table = ww.scan(dataset, **keywords | plain, statistic=statistic).table("sites")
                    found[column] += np.mean(table["p_linear"][::10] < 1e-4) / 4
            row.append("{:.2f} / {:.2f}".format(*found))
        yield row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--only", nargs="*", default=[], help="features that a cell must have")
    parser.add_argument("--power", action="store_true", help="of p_linear, against least squares")
    options = parser.parse_args()
    defaults.TEST = {"name": defaults.TEST, "draws": DRAWS}
    matrix = real_matrix(options.data)
    if options.power:
        print_table(["Phenotype", "n", "Normal sites", "Real sites"], power(matrix))
    else:
        wanted = [c for c in crossed_cells() if {*options.only} <= {*map(str, astuple(c))}]
        size(wanted, options.runs, matrix)
