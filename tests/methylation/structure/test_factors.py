import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri
from scipy.stats import rankdata
from statsmodels.duration.hazard_regression import PHReg

import whichway as ww
from whichway.methylation.structure import patterns
from whichway.methylation.structure.scores import site_scores
from whichway.methylation.structure.shapes import _martingale_residuals
from whichway_core import Kind, Phenotype

UNADJUSTED = {"factors": 0, "groups": False}
CALIBRATED = pytest.approx(1, abs=0.16)


def test_scores_are_those_of_the_observed_ranks(rng):
    x = rng.normal(size=(30, 41)).round(1).astype(np.float32)
    x[rng.random(x.shape) < 0.2] = np.nan
    ranks = rankdata(x, axis=1, nan_policy="omit")
    expected = ndtri((ranks - 0.5) / np.isfinite(x).sum(axis=1, keepdims=True))
    expected -= np.nanmean(expected, axis=1, keepdims=True)
    assert_allclose(site_scores(x).T, np.nan_to_num(expected), atol=2e-3)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_hidden_confounders_give_no_hits(scanned, dataset, confounded, rng, missing):
    x, y, factors = confounded()
    x[rng.random(x.shape) < 2 * missing * rng.random(len(y))] = np.nan
    ds = dataset(x, y=y, cells=factors[:, 2], height=rng.normal(size=len(y)))
    before, after = scanned(ds, **UNADJUSTED), scanned(ds)
    assert before.hits.sum() > 300 and before.found is None
    assert after.hits.sum() <= 1 and after.inflation == CALIBRATED
    assert after.found["factors"] == 3
    assert after.missing_share == pytest.approx(missing, abs=0.03)
    assert {one["column"] for one in after.found["resemblances"]} == {"cells"}
    assert "3 hidden factors, resembling cells" in after.notes
    assert_allclose(after.result.sites["p_without_factors"].values.ravel(), before.p, rtol=1e-4)
    assert "s00" not in json.dumps(after.record)


def test_many_sites_can_be_found_beside_confounders(scanned, dataset, confounded):
    x, y, factors = confounded()
    x[:450] += 0.5 * y
    ds = dataset(x, y=y, a=factors[:, 0], b=factors[:, 1], c=factors[:, 2])
    hits, oracle = scanned(ds).hits, scanned(ds, "y", ["a", "b", "c"], **UNADJUSTED).hits
    assert hits[:450].sum() >= 0.95 * oracle[:450].sum() > 400
    assert hits[450:].sum() <= 0.07 * hits.sum()


@pytest.mark.parametrize("pattern", ["curve", "spread"])
def test_common_curves_and_spreads_are_not_taken_for_structure(scanned, dataset, rng, pattern):
    x, y = rng.normal(size=(800, 150)), rng.normal(size=150)
    x[:240] = x[:240] + 0.5 * y**2 if pattern == "curve" else x[:240] * np.exp(0.5 * y)
    scan = scanned(dataset(x, y=y))
    assert (scan.found["factors"], scan.found["noise_levels"]) == (0, 0)


def test_clean_data_keep_their_model(scanned, dataset, rng):
    x, y = rng.beta(0.5, 0.5, (1000, 60)), rng.normal(size=60)
    x[:10] += 0.3 * y
    ds = dataset(x, y=y)
    assert np.array_equal((scan := scanned(ds)).p, scanned(ds, **UNADJUSTED).p)
    assert scan.notes == ""


@pytest.mark.parametrize("kind", ["age", "tumour", "step"])
def test_a_pattern_that_all_but_is_the_phenotype_stays(scanned, dataset, rng, kind):
    n = 40 if kind == "step" else 100
    y = np.arange(n) % 2 if kind == "tumour" else rng.normal(size=n)
    cause = {
        "age": y + 0.25 * rng.normal(size=n),
        "tumour": 2 * y * rng.uniform(0.15, 1, n),
        "step": 2.0 * (y > 0),
    }[kind]
    x = rng.normal(size=(600, n)) + rng.choice([-1.5, 1.5], (600, 1)) * cause
    scan = scanned(dataset(x, y=y))
    assert scan.hits.mean() > 0.95
    assert "all but is y" in scan.notes


def test_a_region_is_not_a_factor(scanned, dataset, rng):
    x, y = rng.normal(size=(500, 150)), rng.normal(size=150)
    x[:15] += 1.5 * (y + rng.normal(size=150))
    scan = scanned(dataset(x, y=y))
    assert scan.found["factors"] == 0 and scan.hits[:15].all()


def test_too_few_sites_get_no_factors_unless_asked(scanned, dataset, confounded):
    x, y, _ = confounded(sites=200)
    ds = dataset(x, y=y)
    scan = scanned(ds)
    assert np.array_equal(scan.p, scanned(ds, **UNADJUSTED).p)
    assert "takes 300 sites, and the matrix has 200" in scan.notes
    assert scanned(ds, factors=5).found["factors"] == 5
    with pytest.raises(ww.InputError, match="room for 59 hidden factors at most, not 100"):
        scanned(ds, factors=100)


def test_three_extreme_samples_give_no_hits(scanned, dataset, rng):
    x, y = rng.normal(size=(1000, 60)), rng.normal(size=60)
    x[:, :3] += 5 * rng.normal(size=(1000, 3))
    y[:3] = 6
    scan = scanned(ds := dataset(x, y=y))
    assert scanned(ds, **UNADJUSTED).hits.sum() > 200
    assert scan.found["outliers"] == 3
    assert_allclose(scan.p, scanned(dataset(x[:, 3:], y=y[3:]), **UNADJUSTED).p, rtol=1e-4)


def test_a_few_cases_that_differ_everywhere_are_no_outliers(scanned, dataset, rng):
    x, y = rng.normal(size=(500, 60)), np.arange(60) < 3
    x[:, :3] += 5 * rng.choice([-1, 1], (500, 1)) + 3 * rng.normal(size=(500, 3))
    scan = scanned(dataset(x, y=1.0 * y))
    assert scan.found["outliers"] == 0 and scan.hits.mean() > 0.9


@pytest.mark.parametrize("scatter", [0, 0.2])
def test_noisier_cases_give_no_spread_hits(scanned, dataset, rng, scatter):
    y = 1.0 * (np.arange(150) < 50)
    x = rng.normal(size=(600, 150)) * np.exp(0.4 * y + scatter * rng.normal(size=150))
    scan = scanned(dataset(x, y=y), statistic="spectral")
    assert scan.found["noise_levels"] and scan.hits.sum() <= 1
    assert scan.inflation < 1.25


def test_an_interaction_and_a_time_to_event_keep_their_effects(scanned, dataset, confounded, rng):
    x, y, _ = confounded(sites=600, n=150)
    sex, risk = np.arange(150) % 2, rng.normal(size=150)
    time = rng.exponential(np.exp(-risk))
    x[:150] += 1.2 * y * sex
    x[150:300] += 0.9 * (died := time < 1) + 0.5 * died * (1 - time)
    ds = dataset(x, y=y, sex=sex, time=np.minimum(time, 1), died=1 * died)
    assert scanned(ds, "y:sex", ["died"]).hits[:150].mean() > 0.9
    assert scanned(ds, {"time": "time", "event": "died"}, statistic=None).hits[150:300].mean() > 0.9


def test_martingale_residuals_give_the_cox_score(rng):
    entry, x = rng.random(40), rng.normal(size=(40, 1))
    time, events = entry + rng.exponential(size=40), rng.random(40) < 0.7
    score = PHReg(time, x, events, entry).score(np.zeros(1))
    residuals = _martingale_residuals(Phenotype(time, Kind.TIME_TO_EVENT, events, entry))
    assert_allclose(residuals @ x, score)


def test_large_cohorts_get_the_same_factors_by_iteration(scanned, dataset, confounded, monkeypatch):
    x, y, _ = confounded(sites=600)
    exact = scanned(ds := dataset(x, y=y))
    monkeypatch.setattr(patterns, "LARGEST_EXACT", 10)
    assert_allclose(scanned(ds).p, exact.p, rtol=0.01)


def test_many_phenotypes_with_their_own_gaps_stay_calibrated(dataset, confounded, rng):
    x, y, _ = confounded(sites=600)
    ys = {f"y{k}": np.where(rng.random(120) < 0.2, np.nan, y) for k in range(10)}
    result = ww.scan(dataset(x, **ys), list(ys), statistic="linear", directions=False)
    assert {one["structure"]["factors"] for one in result.record["phenotypes"].values()} == {3}
    assert np.mean(result.sites["p"].values < 0.05) == pytest.approx(0.05, abs=0.02)
