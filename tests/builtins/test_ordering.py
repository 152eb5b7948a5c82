"""Rows are ranked by value, then by tie-breaker, whichever way they are sorted."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from whichway_builtins.numerics import sorting
from whichway_builtins.numerics.long_keys import random_bits
from whichway_builtins.numerics.ordering import order_rows

pytestmark = pytest.mark.kernels


def awkward_rows(rng, n):
    x = rng.normal(size=(45, n)).round(6)  # So that unequal values differ within eight digits.
    x[:5], x[20:23], x[30, ::2], x[31] = x[:5].round(1), 5e3 + x[20:23].round(4), -np.inf, np.nan
    x[35, -1], x[36, 0], x[37], x[38] = x[35, 0], 1e30, 1e-60 * x[37], 1e200 * x[38]
    x[40], x[41], x[43] = 0.25, np.exp(8 * x[41]), x[43].round(4)
    x[::3][rng.random((15, n)) < 0.3] = np.nan
    return x


def assert_literal_order(x, rng):
    keys = rng.integers(2**63, size=len(x)).astype(np.uint64)
    with np.errstate(over="ignore"):
        bits = [random_bits.__wrapped__(key, np.arange(x.shape[1])) >> 22 for key in keys]
    ordering = order_rows(x, keys)
    assert_array_equal(ordering.samples, np.lexsort((bits * ~np.isnan(x), x)))
    assert_array_equal(ordering.observed, (~np.isnan(x)).sum(axis=1))


@pytest.mark.parametrize("n", [2, 7, 130, 512, 2_048, 2_049, 18_000, 32_769])
def test_the_order_is_by_value_then_tie_breaker(rng, n):
    assert_literal_order(awkward_rows(rng, n), rng)


def test_the_network_sorts_every_length(rng):
    for n in [*range(1, 140), *rng.integers(140, 2_100, 25)]:
        assert_literal_order(rng.normal(size=(3, n)).round(2), rng)


@pytest.mark.parametrize("outlier", [0.0, 1e30])
def test_only_rows_that_rounding_would_flatten_take_the_long_keys(rng, outlier):
    x = rng.normal(size=(20, 500))
    x[3, 0] = outlier
    ties = sorting.sort_rows(x, np.arange(20, dtype=np.uint64))[2]
    assert np.flatnonzero(ties == 500).tolist() == ([3] if outlier else [])


def test_the_largest_tie_is_exact_above_an_eighth(rng):
    sizes = np.arange(26, 201, 6)
    x = rng.normal(size=(len(sizes), 200))
    for row, size in zip(x, sizes, strict=True):
        row[rng.permutation(200)[:size]] = rng.normal()
    assert_array_equal(order_rows(x, sizes.astype(np.uint64)).largest_tie, sizes)
