"""Processor time for each hit: the noise-shape call with every statistic, and their intervals.

Usage: python benchmarks/direction_speed.py DATA_FOLDER
"""

import sys
import time
from pathlib import Path

import numpy as np
from cohorts import BLOOD_COVARIATES, cohort, print_table
from threadpoolctl import threadpool_limits

import whichway as ww

REGISTRY = ww.Registry()
NAMES = ("location_scale", "t_kernel", "t_skew", "t_tanh", "t_entropy", "dmi_delta")
HITS, TOP_SITES = 256, 16


def cases(data):
    rng = np.random.default_rng(0)
    y, covariates = (
        rng.normal(size=500),
        np.column_stack([rng.normal(size=500), rng.random(500) < 0.5]),
    )
    yield "simulated, n = 500, 2 covariates", 0.3 * y + rng.normal(size=(HITS, 500)), y, covariates
    for name, columns in (
        ("blood_ra", [c for c in BLOOD_COVARIATES if c != "age"]),
        ("brain_age", []),
    ):
        ds = cohort(data, name)
        design = np.array([ds[c] for c in columns], float).reshape(-1, ds.sizes["sample"]).T
        yield name, ds.methylation.to_numpy()[:HITS], ds.age.to_numpy().astype(float), design


def milliseconds(procedures, values):
    """For each row, at the better of two turns."""
    turns = []
    for _ in range(2):
        block, start = ww.Block.of(values), time.process_time()
        for procedure in procedures:
            procedure(block)
        turns.append(time.process_time() - start)
    return 1000 * min(turns) / len(values)


def row(name, values, y, covariates):
    problem = ww.Problem(ww.Phenotype(y), ww.Covariates(covariates))
    own, *others = statistics = [REGISTRY.statistics.get(name) for name in NAMES]
    plain = [REGISTRY.inferences.get("model_check").bind(own, problem)]
    plain += [one.bind(problem.y, problem.covariates) for one in others]
    choices = [getattr(one, "scan_inference", None) or one.usual_inference for one in statistics]
    intervals = [
        REGISTRY.inferences.get(choice).bind(one, problem)
        for one, choice in zip(statistics, choices, strict=True)
    ]
    hit, top = milliseconds(plain, values), milliseconds(intervals, values[:TOP_SITES])
    return [name, f"{hit:.2f}", f"{top:.0f}"]


if __name__ == "__main__":
    with threadpool_limits(1):
        rows = (row(*case) for case in cases(Path(sys.argv[1])))
        print_table(["Sites", "Call and statistics, ms", "Intervals, ms"], rows)
