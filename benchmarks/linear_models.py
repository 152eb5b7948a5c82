"""Calibration, power and speed of the linear family of statistics.

Usage: python benchmarks/linear_models.py DATA [SECTION ...]
Sections: groups default interactions factorial visits survival matched speed

A cell "λ / excess" is the inflation, and the fold excess of p < 0.001, where nothing is related.
"""

import sys
import time
from pathlib import Path

import numpy as np
from cohorts import cohort, print_table
from scipy.optimize import brentq
from scipy.stats import chi2, false_discovery_control

from whichway.engine.default_statistic import ranks_lose_much
from whichway_builtins.association import Cox, CoxRanks, Linear, Moderated, Robust, Spectral
from whichway_builtins.association.trajectory import Trajectory
from whichway_builtins.inference.permutation import Permutation
from whichway_core import Block, Covariates, Kind, Phenotype, Problem

rng = np.random.default_rng(1)


def noise(*shape):
    return rng.normal(size=shape)


def with_gaps(x, share):
    return np.where(rng.random(x.shape) < share, np.nan, x)


def families(n):
    return np.repeat(np.arange(n), rng.integers(1, 7, n))[:n]


def real_sites(blood, n, copies=1):
    """Each copy holds every site, in random people."""
    return np.vstack([blood[:, rng.permutation(blood.shape[1])[:n]] for _ in range(copies)])


def log_p(statistic, x, y, covariates=None, **structure):
    y = y if isinstance(y, Phenotype) else Phenotype(1.0 * y)
    design = y, Covariates(noise(x.shape[1], 0) if covariates is None else covariates, **structure)
    if hasattr(statistic, "tuned"):
        statistic = statistic.tuned(statistic.survey(*design)(Block.of(x)))
    return statistic.bind(*design)(Block.of(x)).details["log_p"]


def calibration(runs):
    p = np.exp(np.concatenate(runs))
    p = p[~np.isnan(p)]
    return f"{chi2.isf(np.median(p), 1) / chi2.median(1):.2f} / {1e3 * np.mean(p < 1e-3):.1f}"


def groups(blood):
    designs = {
        "8 plates of 50": np.arange(400) // 50,
        "36 people × 2": np.arange(72) // 2,
        "families of 1–6": families(200),
        "200 pairs": np.arange(400) // 2,
        "3 pairs": np.arange(6) // 2,
    }
    cases = [(0, 0), (0.05, 0), (0.3, 0), (0.9, 0), (0.3, 0.2)]

    def row(codes, y):
        n = len(codes)
        own, shared = noise(40_000, n), noise(40_000, codes.max() + 1)[:, codes]
        covariates = noise(n, 2 if n > 6 else 0)
        for icc, missing in cases:
            x = with_gaps(own * (1 - icc) ** 0.5 + shared * icc**0.5, missing)
            yield calibration([log_p(Linear(), x, y, covariates, groups=codes)])

    print_table(
        ["Groups", "Phenotype of the", *(f"ICC {icc}, {gaps:.0%} missing" for icc, gaps in cases)],
        (
            [name, whose, *row(codes, y)]
            for name, codes in designs.items()
            for whose, y in [("group", noise(400)[codes]), ("sample", np.arange(len(codes)) % 2)]
        ),
    )


def share_of_limmas_power(y, covariates, missing, prior_freedom, alpha, sites=600):
    """The default's power on a straight line where limma's is 0.8, over 0.8; and
    whether the default is `moderated`."""
    n = len(y.values)
    errors = noise(sites, n) + covariates.values[:, :1].sum(axis=1) / 2
    if covariates.groups is not None:
        errors += noise(sites, n)[:, covariates.groups]
    errors = with_gaps(errors, missing) * np.sqrt(
        prior_freedom / rng.chisquare(prior_freedom, (sites, 1))
    )
    limma = Moderated().tuned(Moderated().survey(y, covariates)(Block.of(errors)))
    limma = limma.bind(y, covariates)

    def power(procedure, slope):
        found = procedure(Block.of(errors + slope * y.values))
        return np.mean(getattr(found, "details", found)["log_p"] < np.log(alpha))

    if ranks_lose_much(y, covariates, missing):
        return np.nan, True
    slope = brentq(lambda slope: power(limma, slope) - 0.8, 0, 1e4, rtol=3e-3)
    return power(Permutation().bind(Spectral(), Problem(y, covariates)), slope) / 0.8, False


def default(blood):
    def designs(n):
        y, none, pairs = Phenotype(noise(n)), Covariates.none(n), np.arange(n) // 2
        cases = Phenotype(np.arange(n) % 2.0, Kind.TWO_LEVEL)
        yield y, none, 0
        yield cases, none, 0
        yield Phenotype(1.0 * (np.arange(n) % 5 == 0), Kind.TWO_LEVEL), none, 0
        yield y, none, 0.3
        yield cases, Covariates(noise(n, min(3, n // 6))), 0
        yield cases, Covariates(none.values, groups=pairs), 0

    def row(n, *test):
        draws = [[share_of_limmas_power(*one, *test) for one in designs(n)] for _ in range(5)]
        for share, is_moderated in np.mean(draws, axis=0):
            yield "–" if is_moderated else f"{share:.2f}"

    names = ["continuous", "two levels", "1 against 4", "30% missing", "3 covariates", "pairs"]
    for prior_freedom, alpha in [(4, 1e-7), (1e6, 1e-4), (1e6, 1e-7)]:
        print(f"\nPrior freedom {prior_freedom:g}, α = {alpha:g}; a dash is `moderated`.")
        print_table(
            ["n", *names],
            ([n, *row(n, prior_freedom, alpha)] for n in (6, 12, 30, 60, 72, 104, 140, 240)),
        )


def interactions(blood):
    blood = blood / blood.std(axis=1, keepdims=True)

    def row(n, share, codes):
        found = {}
        for _ in range(60):
            sex, bmi = 1.0 * (rng.permutation(n) < share * n), rng.gamma(3, size=n) / 3**0.5
            x = real_sites(blood, n) + (0 if codes is None else 0.7 * noise(500, n)[:, codes])
            parents = np.column_stack([sex, bmi])
            basis = Covariates(parents).plain
            product = sex * bmi - basis @ (sex * bmi @ basis)
            kinds = {
                "real": x,
                "X-like": x * (1 + 2 * sex) + 10 * sex + bmi**2,
                "related": x + 6 * product / np.linalg.norm(product),
            }
            for kind, sites in kinds.items():
                for one in (Robust(), Linear()):
                    run = log_p(one, sites, sex * bmi, parents, groups=codes)
                    found.setdefault((kind, one.name), []).append(run)
        for (kind, _), runs in found.items():
            power = np.mean(np.concatenate(runs) < np.log(1e-4))
            yield f"{power:.2f}" if kind == "related" else calibration(runs)

    studies = {
        "658, half men": (658, 0.5, None),
        "658, a fifth men": (658, 0.2, None),
        "120, half men": (120, 0.5, None),
        "400 in families": (400, 0.5, families(400)),
        "400 on 8 plates": (400, 0.5, np.arange(400) // 50),
    }
    kinds = ("Real sites", "X-like, curved", "Power at 1e-4")
    headers = [f"{kind}: `{name}`" for kind in kinds for name in ("robust", "linear")]
    print_table(["Samples", *headers], ([name, *row(*one)] for name, one in studies.items()))


def factorial(blood):
    blood = (blood - blood.mean(axis=1, keepdims=True)) / blood.std(axis=1, keepdims=True)
    statistics = {"default": Moderated(guarded=True), "`robust`": Robust(), "`linear`": Linear()}

    def row(cells):
        sex, treated = 1.0 * np.array(np.divmod(np.repeat(np.arange(4), cells), 2))
        y, found = Phenotype(sex * treated, Kind.INTERACTION), {}
        for _ in range(40):
            x = real_sites(blood, len(sex), copies=6)
            x[::20] = x[::20] * (1 + 2 * sex) + 10 * sex
            x[1::100] += 10 * y.values
            for name, one in statistics.items():
                found.setdefault(name, []).append(log_p(one, x, y, np.c_[sex, treated]))
        for runs in found.values():
            null = np.exp(np.delete(runs, np.s_[1::100], axis=1))
            yield np.sum(false_discovery_control(np.nan_to_num(null, nan=1), axis=1).min(1) <= 0.05)
        for runs in found.values():
            yield f"{np.mean(np.array(runs)[:, 1::100] < np.log(1e-7)):.2f}"

    designs = [(3, 3, 3, 3), (5, 5, 5, 5), (10, 10, 10, 10), (7, 7, 3, 3), (12, 12, 4, 4)]
    headers = [f"{kind}: {name}" for kind in ("False", "Power") for name in statistics]
    print_table(["Cells", *headers], ([", ".join(map(str, one)), *row(one)] for one in designs))


def survival(blood):
    blood = blood / blood.std(axis=1, keepdims=True)

    def row(n, rate, codes, factors):
        found, events = {}, []
        for _ in range(50):
            sex, age, cause = 1.0 * (rng.random(n) < 0.5), noise(n), noise(n)
            risk = sex + age / 2 - 0.6 + (0 if codes is None else 0.7 * noise(n)[codes])
            times = rng.exponential(size=n) / np.exp(risk + 0.7 * cause) / rate
            ends = rng.exponential(size=n) * np.exp(0.7 * age)
            y = Phenotype(np.minimum(times, ends), Kind.TIME_TO_EVENT, times < ends)
            events.append(y.events.sum())
            x = real_sites(blood, n) + (0 if codes is None else 0.7 * noise(500, n)[:, codes])
            kinds = {
                "real": x,
                "zeros": np.maximum(noise(500, n) - 1.5, 0),
                "related": x[:50] + 10 / events[-1] ** 0.5 * cause,
            }
            covariates = np.column_stack([sex, age, noise(n, factors)])
            for kind, sites in kinds.items():
                for one in (CoxRanks(), Cox()):
                    run = log_p(one, sites, y, covariates, hidden=factors, groups=codes)
                    found.setdefault((kind, one.name), []).append(run)
        yield round(np.mean(events))
        for (kind, _), runs in found.items():
            power = np.mean(np.concatenate(runs) < np.log(1e-4))
            yield f"{power:.2f}" if kind == "related" else calibration(runs)

    studies = {
        "658": (658, 1, None, 0),
        "658, rare events": (658, 0.02, None, 0),
        "658, 40 factors": (658, 0.15, None, 40),
        "60": (60, 0.5, None, 0),
        "200 pairs": (400, 0.5, np.arange(400) // 2, 0),
        "400 on 8 plates": (400, 0.5, np.arange(400) // 50, 0),
    }
    kinds = ("Real sites", "93% zeros", "Power at 1e-4")
    headers = [f"{kind}: `{name}`" for kind in kinds for name in ("cox_ranks", "cox")]
    rows = ([name, *row(*one)] for name, one in studies.items())
    print_table(["Samples", "Events", *headers], rows)


def visits(blood):
    blood = blood / blood.std(axis=1, keepdims=True)

    def row(people, each, gaps):
        person, years = np.divmod(np.arange(people * each), each)
        arm, (levels, slopes) = 1.0 * (person % 2), noise(2, 10_000, people)[:, :, person]
        x = with_gaps(real_sites(blood, len(arm), 20) + levels + 0.4 * slopes * years, gaps)
        for one in (Robust(), Linear()):
            yield calibration([log_p(one, x, arm * years, np.c_[arm, years], groups=person)])
        for one in (Trajectory(), Linear()):
            yield calibration([log_p(one, x, years, groups=person)])
        # Everyone has the same slope, so allowing for their own can only cost.
        x = x[:1000] - 0.4 * slopes[:1000] * years + 5.5 * years / years.std() / len(arm) ** 0.5
        for one in (Trajectory(), Linear()):
            yield f"{np.mean(log_p(one, x, years, groups=person) < np.log(1e-4)):.2f}"

    studies = [(30, 3, 0), (40, 5, 0), (40, 5, 0.2), (130, 5, 0)]
    tests = ["`arm:years`: `robust`", "`linear`", "`years`: `trajectory`", "`linear`"]
    print_table(
        ["People × visits", *tests, "Power at 1e-4, one slope for all: `trajectory`", "`linear`"],
        (["{} × {}, {:.0%} missing".format(*one), *row(*one)] for one in studies),
    )


def matched(blood):
    blood = blood / blood.std(axis=1, keepdims=True)

    def row(sets, size, gaps, plates):
        n, found = sets * size, {Cox(): [], CoxRanks(): []}
        for _ in range(200):
            strata, age, codes = np.arange(n) // size, noise(n), rng.permutation(n) % max(plates, 1)
            times = rng.exponential(size=n) / np.exp(noise(n)[strata] + age / 2 + noise(n)[codes])
            y = Phenotype(times, Kind.TIME_TO_EVENT, rng.random(n) < 0.7, strata=strata)
            x = real_sites(blood, n) + age + noise(500, n)[:, strata] + noise(500, n)[:, codes]
            x, structure = with_gaps(x, gaps), {"groups": codes if plates else None}
            for one, runs in found.items():
                runs.append(log_p(one, x, y, age[:, None], **structure))
        return map(calibration, found.values())

    studies = {
        "50 pairs": (50, 2, 0, 0),
        "300 pairs": (300, 2, 0, 0),
        "40 sets of 4, 20% missing": (40, 4, 0.2, 0),
        "100 pairs, across 20 plates": (100, 2, 0, 20),
        "3 centres of 60": (3, 60, 0, 0),
    }
    rows = ([name, *row(*one)] for name, one in studies.items())
    print_table(["Strata", "`cox`", "`cox_ranks`"], rows)


def speed(blood):
    def cost(statistic, n, width, codes, missing):
        y = Phenotype(rng.exponential(size=n), events=rng.random(n) < 0.5)
        score = statistic.bind(y, Covariates(noise(n, width), groups=codes))
        x = noise(512, n) + (0 if codes is None else 0.6 * noise(512, n)[:, codes])
        x, times = with_gaps(x, missing).astype(np.float32), []
        for _ in range(5):
            start = time.process_time()
            score(Block.of(x))
            times.append(time.process_time() - start)
        return f"{min(times) / len(x) * 1e6:.1f}"

    cases = {
        "`linear`": (Linear(), lambda n: None),
        "`linear`, pairs": (Linear(), lambda n: np.arange(n) // 2),
        "`linear`, families": (Linear(), families),
        "`robust`": (Robust(), lambda n: None),
        "`cox`": (Cox(), lambda n: None),
        "`cox_ranks`": (CoxRanks(), lambda n: None),
    }
    shapes = [(n, q, gaps) for n, q in [(500, 10), (500, 60), (1000, 50)] for gaps in (0, 0.2)]
    print_table(
        [
            "µs of CPU a site",
            *(f"{n} × {q} covariates, {gaps:.0%} missing" for n, q, gaps in shapes),
        ],
        (
            [name, *(cost(statistic, n, q, codes(n), gaps) for n, q, gaps in shapes)]
            for name, (statistic, codes) in cases.items()
        ),
    )


if __name__ == "__main__":
    every = (groups, default, interactions, factorial, visits, survival, matched, speed)
    sections = {f.__name__: f for f in every}
    betas = cohort(Path(sys.argv[1]), "blood_ra")["methylation"].to_numpy()
    for section in sys.argv[2:] or sections:
        rng = np.random.default_rng(1)
        sections[section](betas)
