"""How often the direction call, and each statistic's sign, is right, wrong or undetermined.

Usage: python benchmarks/direction_accuracy.py DATA_FOLDER [PAIRS_PER_FAMILY]
"""

import sys
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
from cohorts import BLOOD_COVARIATES, cohort, print_table
from direction_pairs import WITH_DIRECTION, WITHOUT_DIRECTION
from scipy.special import logit

import whichway as ww

STATISTICS = ("location_scale", "t_kernel", "t_entropy", "t_skew", "t_tanh")
SUITES = ("AN", "LS", "MN-U", "SIM", "SIM-G")
REGISTRY = ww.Registry()


def bind(y, covariates=None, groups=None):
    """The call's procedure, and a scorer for each of the other statistics."""
    design = np.empty((len(y), 0)) if covariates is None else covariates
    problem = ww.Problem(ww.Phenotype(y), ww.Covariates(design, groups=groups))
    own, *others = (REGISTRY.statistics.get(name) for name in STATISTICS)
    check = REGISTRY.inferences.get("model_check").bind(own, problem)
    return check, [other.bind(problem.y, problem.covariates) for other in others]


def signs(xs, y, covariates=None, groups=None):
    """(rows × methods): the call, the forced choice and each statistic; +1 means x → y."""
    block, (check, scorers) = ww.Block.of(xs), bind(y, covariates, groups)
    found = check(block)
    call = (found["call"] == "x_to_y") * 1.0 - (found["call"] == "y_to_x")
    estimates = [scorer(block).estimate for scorer in scorers]
    return np.sign(np.nan_to_num([call, found["score"], found["estimate"], *estimates]).T)


def swapped_at_random(pairs, rng):
    """Signs that are +1 where a method points from cause to effect."""
    found = []
    for cause, effect, *covariates in pairs:
        side = rng.choice([1, -1])
        x, y = (cause, effect)[::side]
        found.append(side * signs(x[None], y, *covariates)[0])
    return np.array(found)


def shares(name, found):
    right, wrong = 100 * (found > 0).mean(axis=0), 100 * (found < 0).mean(axis=0)
    call = [f"{share:.1f}" for share in (right[0], wrong[0], 100 * (found[:, 0] == 0).mean())]
    others = [f"{a:.0f} / {b:.0f}" for a, b in zip(right[1:], wrong[1:], strict=True)]
    return [name, f"{len(found):,}", *call, *others]


def suites(data):
    for name in SUITES:
        table = pd.read_parquet(data / "pairs" / f"{name}.parquet")
        pairs = [rows[["cause", "effect"]].to_numpy(float).T for _, rows in table.groupby("pair")]
        yield name, swapped_at_random(pairs, np.random.default_rng(0))


def age_cohorts(data):
    """Name, beta values of the sites associated with age, age and covariates."""
    brain = cohort(data, "brain_age")
    adults = (brain.age >= 18).to_numpy() & ~brain.age.to_series().duplicated().to_numpy()
    for name, ds, covariates in (
        ("brain_age", brain, []),
        ("brain_age, adults", brain.isel(sample=adults), []),
        ("blood_ra", cohort(data, "blood_ra"), [c for c in BLOOD_COVARIATES if c != "age"]),
    ):
        result = ww.scan(
            ds, phenotypes=["age"], covariates=covariates, directions=False, factors=0, groups=False
        )
        hits = result.sites.q.sel(phenotype="age", site=ds.site).to_numpy() <= 0.05
        design = np.column_stack([ds[c] for c in covariates]).astype(float) if covariates else None
        yield name, ds.methylation.to_numpy()[hits], ds.age.to_numpy().astype(float), design


def people(data):
    """A code for each of brain_age's arrays. The labels are a model's; fetal arrays have none."""
    folder = data / "cohorts" / "brain_age"
    arrays = pd.read_csv(folder / "beta.csv.gz", index_col=0, nrows=1).columns
    labels = pd.read_csv(folder / "people_inferred.csv", index_col=0).iloc[:, 0].reindex(arrays)
    return pd.factorize(labels.astype(object).fillna(arrays.to_series()))[0]


def simulated(families, count):
    for name, draw in families.items():
        rng = np.random.default_rng(crc32(name.encode()))
        yield name, swapped_at_random((draw(rng) for _ in range(count)), rng)


def main(data, count=400):
    results, opposite = list(suites(data)), 0
    cohorts = list(age_cohorts(data))
    for name, beta, age, design in cohorts:
        as_beta, as_m = (-signs(xs, age, design) for xs in (beta, logit(beta) / np.log(2)))
        results += [(f"{name}, beta", as_beta), (f"{name}, M", as_m)]
        opposite += np.sum(as_beta[:, 0] * as_m[:, 0] < 0)
    _, beta, age, _ = cohorts[0]
    results.append(("brain_age, one array a person", -signs(beta, age, groups=people(data))))
    results += simulated(WITH_DIRECTION, int(count))
    print_table(
        [
            "Data",
            "Pairs",
            "Right",
            "Wrong",
            "Undetermined",
            "`score`",
            *(f"`{s}`" for s in STATISTICS),
        ],
        [shares(*result) for result in results],
    )
    print_table(
        ["Data", "Pairs", "Called, %"],
        [
            [name, len(found), f"{100 * (found[:, 0] != 0).mean():.1f}"]
            for name, found in simulated(WITHOUT_DIRECTION, int(count))
        ],
    )
    forced = np.mean([found[:, 1] > 0 for _, found in results[: len(SUITES)]])
    print(f"\nForced choice on the five suites: {100 * forced:.1f}% right.")
    print(f"Sites with opposite calls for beta and M-values: {opposite}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
