"""Ordinary designs in which a non-linear test would find what is not there."""

import numpy as np
import pytest

import whichway as ww


def share_below(ds, covariates, alpha=0.01, **options):
    return (ww.scan(ds, "y", covariates, directions=False, **options).sites["p"] < alpha).mean()


@pytest.mark.parametrize(("n", "group_size", "others"), [(100, 100, 10), (192, 8, 7), (200, 2, 0)])
def test_a_curve_is_allowed_for_beside_many_covariates(rng, dataset, n, group_size, others):
    columns = {f"c{k}": rng.normal(size=n) for k in range(others)}
    columns |= {"age": rng.normal(size=n), "slide": (np.arange(n) // group_size).astype(str)}
    values = rng.normal(size=(2_001, n)) + 0.5 * columns["age"] ** 2
    ds = dataset(values[1:], y=values[0], **columns)
    assert share_below(ds, list(columns), categorical="slide") < 0.025


def test_twins_keep_their_size_and_much_of_their_power(rng, dataset):
    pair, y = np.arange(200) // 2, rng.normal(size=200)
    x = rng.normal(size=(2_000, 200)) + 2 * rng.normal(size=(2_000, 100))[:, pair]
    assert 0.003 < share_below(dataset(x, y=y, pair=pair), [], strata="pair") < 0.02
    assert share_below(dataset(x + 0.6 * y, y=y, pair=pair), [], 1e-4, strata="pair") > 0.6


def test_a_depth_column_joins_the_covariates_only_where_it_follows_the_phenotype(rng, dataset):
    case = np.arange(160) % 2
    typical = np.where(case, 30, 10) * rng.lognormal(0, 0.3, 160)
    reads = rng.poisson(typical, (400, 160)) + 5
    columns = {"y": case, "other": np.arange(160) // 2 % 2, "read_depth": np.log(typical)}
    ds = dataset(rng.binomial(reads, 0.5) / reads, **columns)
    designs = ww.scan(ds, ["y", "other"], directions=False).record["phenotypes"]
    assert [list(design["covariates"]) for design in designs.values()] == [["read_depth"], []]
    unaided = share_below(ds.drop_vars("read_depth"), [], factors=0)
    assert share_below(ds, [], factors=0) < 0.03 < 0.1 < unaided
