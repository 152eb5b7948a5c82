import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import cauchy

import whichway as ww


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.floats(1e-7, 0.99), st.floats(0.1, 9)), min_size=1, max_size=12))
def test_each_matches_its_formula(pairs):
    p, weights = np.array(pairs).T
    statistic = np.average(np.tan((0.5 - p) * np.pi), weights=weights)
    assert ww.combine(p, weights=weights) == pytest.approx(cauchy.sf(statistic), 1e-6)
    assert ww.combine(p, "bonferroni") == pytest.approx(min(p.min() * len(p), 1))
    assert ww.combine(p, "simes") == pytest.approx(
        min(np.sort(p) * len(p) / np.arange(1, len(p) + 1))
    )


@pytest.mark.parametrize("tiny", [2e-16, 1e-100, 1e-290])
def test_cauchy_keeps_its_precision(tiny):
    assert ww.combine([tiny, 0.5, 0.3, np.nan]) / tiny == pytest.approx(3, 1e-9)


def test_a_p_of_one_does_not_erase_a_gene():
    assert ww.combine([1e-4, 1.0, 1.0]) == pytest.approx(3e-4, 0.03)


def test_cauchy_holds_its_size_on_early_stopped_correlated_sites(rng, dataset):
    x = np.repeat(rng.normal(size=(400, 40)), 4, axis=0) + rng.normal(size=(1_600, 40))
    ds = dataset(x, y=rng.normal(size=40))
    genes = {"site": ds["site"].values, "gene": np.arange(1_600) // 4}
    inference = {"name": "permutation", "permutations": 199, "stop_after": 10}
    found = ww.scan(ds, "y", genes=genes, statistic="linear", inference=inference, directions=False)
    assert 0.02 < (found.genes["p"] < 0.05).mean() < 0.09


@pytest.mark.parametrize("bad", [[], [0.2, 1.5], [-0.1], ["low"]])
def test_bad_p_values_are_refused(bad):
    with pytest.raises(ww.InputError):
        ww.combine(bad)
