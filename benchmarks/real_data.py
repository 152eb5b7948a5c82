"""The cohorts' known answers, the combiners' size, and a plugin's size.

python benchmarks/real_data.py DATA
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import BLOOD_COVARIATES, cohort, dataset, print_table
from scipy.special import expit

import whichway as ww

PLAIN = {"directions": False, "factors": 0, "groups": False}


def known_answers(data):
    folder = data / "cohorts"
    blood = cohort(data, "blood_ra")

    def sites(statistic, *more):
        terms = ["ra", "age"], [*BLOOD_COVARIATES, *more]
        return ww.scan(blood, *terms, categorical=more, statistic=statistic, **PLAIN).table("sites")

    both = sites("moderated").merge(pd.read_csv(folder / "blood_ra" / "limma.csv"))
    gap = np.abs(both[["effect", "p_linear"]].values / both[["coef", "p_ols"]].values - 1).max()
    yield ["Blood: largest relative difference from limma's effect and ordinary p", f"{gap:.0e}"]
    for name, more in (("", []), (", with slide as a covariate", ["slide"])):
        tables = [sites(statistic, *more) for statistic in (None, "linear")]
        for phenotype in ("age", "ra"):
            p = [table.loc[table["phenotype"] == phenotype, "p"] for table in tables]
            label = f"Blood: {phenotype} sites at Bonferroni, `spectral` / linear{name}"
            yield [label, "{} / {}".format(*((one < 0.05 / len(one)).sum() for one in p))]
    links = pd.read_csv(folder / "brain_age" / "sites.csv")
    genes = ww.scan(cohort(data, "brain_age"), "age", genes=links, **PLAIN).table("genes")
    rank = genes.index[genes["gene"] == "ELOVL2"][0] + 1
    yield ["Brain: ELOVL2's rank among the genes", f"{rank} of {len(genes):,}"]


def with_null_phenotypes(blood, count, rng):
    """Phenotypes that follow the real covariates, and nothing else."""
    z = (blood[["age", "sexF", "CD4T", "NK"]].to_dataframe().apply(lambda c: c / c.std())).values
    signal = (z - z.mean(axis=0)) @ [0.5, 0.4, 0.3, -0.3]
    names = [f"y{k}" for k in range(count)]
    return blood.assign({n: ("sample", signal + rng.normal(size=len(z))) for n in names}), names


def combiner_sizes(data):
    """The brain's sites all follow age, so a gene's sites are as correlated as sites get."""
    rng = np.random.default_rng(2)
    for name, covariates in (("blood_ra", BLOOD_COVARIATES), ("brain_age", [])):
        ds, links = cohort(data, name), pd.read_csv(data / "cohorts" / name / "sites.csv")
        if covariates:
            ds, names = with_null_phenotypes(ds, 300, rng)
        else:
            noise = rng.normal(size=(300, ds.sizes["sample"]))
            names = [f"y{k}" for k in range(len(noise))]
            ds = ds.assign({name: ("sample", y) for name, y in zip(names, noise, strict=True)})
        result = ww.scan(ds, names, covariates, links, **PLAIN)
        several = result.genes["p"].where(result.genes["n_sites"] > 1).to_series().dropna()
        yield [name, f"{len(several):,}", *(f"{np.mean(several <= a):.2g}" for a in (0.05, 0.001))]


@ww.statistic(ww.Trait.DEPENDENCE)
def squares(x, y):
    x, y = (x - x.mean()) ** 2, (y - y.mean()) ** 2
    return abs((x - x.mean()) @ y) / x.std() / y.std()


def simulated(condition, sites, rng, n=500):
    """Sites and a phenotype that both follow age and sex, and are otherwise independent."""
    age, sex = rng.uniform(-1.7, 1.7, n), rng.integers(0, 2, n)
    age = rng.normal(size=n) if "bell" in condition else age
    curve, spread = 0.6 * age**2 * ("curved" in condition), 1 + sex * ("variance" in condition)
    y = 0.5 * age + 0.5 * sex + curve + spread * rng.normal(size=n)
    x = curve + spread * rng.normal(size=(sites, n))
    x += rng.normal(0, 0.4, (sites, 1)) * age + rng.normal(0, 0.4, (sites, 1)) * sex
    return dataset(expit(0.3 * x), y=y, age=age, sex=sex)


def plugin_sizes():
    rng = np.random.default_rng(3)
    inference = {"name": "permutation", "permutations": 199}
    options = {"statistic": squares, "inference": inference, "directions": False}
    for condition in ("curved effect of a bell-shaped age", "variance of both differs by sex"):
        cohorts = (simulated(condition, 100, rng) for _ in range(30))
        p = np.ravel([ww.scan(ds, "y", ["age", "sex"], **options).sites["p"] for ds in cohorts])
        yield [condition, f"{len(p):,}", *(f"{np.mean(p <= a):.2g}" for a in (0.05, 0.01))]


if __name__ == "__main__":
    data = Path(sys.argv[1])
    print_table(["Check", "Result"], known_answers(data))
    print_table(["Cohort", "Tests", "At 0.05", "At 0.001"], combiner_sizes(data))
    print_table(["Condition", "Tests", "At 0.05", "At 0.01"], plugin_sizes())
