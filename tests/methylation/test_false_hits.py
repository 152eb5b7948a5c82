"""A seeded slice of benchmarks/false_hits.py, where two hard features meet."""

from collections import Counter
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy.stats import binom

from whichway.engine import defaults

RUNS = 8
CELLS = [
    {"n": 99, "phenotype": "log-normal", "flaw": "zeros"},
    {"n": 99, "phenotype": "few cases", "flaw": "depth"},
    {"n": 60, "phenotype": "interaction", "flaw": "covariates"},
    {"n": 60, "phenotype": "survival", "flaw": "zeros"},
    {"n": 30, "phenotype": "five levels", "groups": "pairs", "flaw": "gaps"},
    {"n": 12, "phenotype": "few cases", "flaw": "gaps"},
]


def test_crossed_null_designs_rarely_have_a_discovery(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    monkeypatch.setattr(defaults, "TEST", {"name": defaults.TEST, "draws": 1_000})
    designs, rng, total = import_module("null_designs"), np.random.default_rng(0), Counter()
    for features in CELLS:
        hits = designs.runs_with_a_hit(designs.Cell(**features), RUNS, rng, sites=500)
        assert max(hits.values()) <= binom.isf(1e-3, RUNS, 0.05), (features, hits)
        total.update(hits)
    assert max(total.values(), default=0) <= binom.isf(1e-2, RUNS * len(CELLS), 0.05), total
