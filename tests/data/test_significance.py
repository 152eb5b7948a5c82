import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

from whichway.data import significance


@pytest.mark.parametrize("adjust", ["fdr_bh", "fdr_by", "bonferroni", "holm"])
@pytest.mark.parametrize("count", [1, 7, 20_000])
def test_q_values_are_those_of_statsmodels(rng, monkeypatch, adjust, count):
    monkeypatch.setattr(significance, "AT_ONCE", 999)
    p = np.round(rng.random(count) ** 6, 7)  # Rounding makes ties.
    q = significance.q_values(np.insert(p, 0, np.nan), adjust)
    assert np.isnan(q[0])
    assert_allclose(q[1:], multipletests(p, method=adjust)[1], rtol=1e-12)


def test_a_family_without_tests_has_no_q_values():
    assert np.isnan(significance.q_values(np.full(3, np.nan))).all()
