import numpy as np
import pandas as pd
import pytest
from scipy import stats

import whichway as ww
from whichway.engine.passes import Passes
from whichway.methylation import visits


@pytest.fixture
def scanned(dataset):
    def scan(values, person, y, **options):
        ds = dataset(values, y=y, subject=[f"P{one}" for one in person])
        return ww.scan(ds, "y", directions=False, factors=0, **options)

    return scan


@pytest.mark.parametrize(
    ("people", "ages_apart", "sites_with_slopes"), [(12, 0, 300), (40, 6, 300), (16, 0, 6)]
)
def test_own_slopes_give_no_hits_but_a_shared_slope_does(
    rng, scanned, people, ages_apart, sites_with_slopes
):
    person, years = np.divmod(np.arange(people * 6), 6)
    age = years + ages_apart * rng.normal(size=people)[person]
    levels, slopes = rng.normal(size=(2, 300, people))[:, :, person]
    slopes[sites_with_slopes:] = 0
    values = rng.normal(size=levels.shape) + 8 * levels + slopes * years
    values[0] += 3 * age
    result = scanned(values, person, age)
    sites = result.table("sites")
    assert result.record["phenotypes"]["y"]["statistic"]["name"] == "trajectory"
    for column in ("q", "q_linear"):
        assert list(np.flatnonzero(sites[column] < 0.02)) == [0]
    assert np.mean(sites["p_linear"] < 0.05) < 0.08


def test_some_of_the_people_show_own_slopes_in_one_reading(rng, scanned, monkeypatch):
    person, years = np.divmod(np.arange(160), 4)
    person[:60] = 100 + np.arange(60)  # Those who came once say nothing of slopes.
    values = rng.normal(size=(50, 160)) + rng.normal(size=(50, 160))[:, person] * years
    passes, run = [], Passes.run
    monkeypatch.setattr(Passes, "run", lambda *given: passes.append(given[1]) or run(*given))
    monkeypatch.setattr(visits, "MOST_SAMPLES", 40)
    result = scanned(values, person, years)
    assert result.record["phenotypes"]["y"]["statistic"]["name"] == "trajectory"
    assert sum("structure" in name for name in passes) == 1


@pytest.mark.parametrize("is_constant", [False, True])
def test_own_slopes_are_seen_in_the_last_people(rng, scanned, monkeypatch, is_constant):
    person, years = np.divmod(np.arange(800), 4)
    is_late = person >= (190 if is_constant else 100)
    values = rng.normal(size=(50, 800)) + rng.normal(size=(50, 200))[:, person] * years * is_late
    monkeypatch.setattr(visits, "MOST_SAMPLES", 100)
    result = scanned(values, person, years * is_late if is_constant else years)
    assert result.record["phenotypes"]["y"]["statistic"]["name"] == "trajectory"


def test_without_own_slopes_any_shape_is_still_found(rng, scanned):
    person, dose = np.arange(240) // 4, rng.normal(size=240)
    values = rng.standard_t(4, size=(100, 240)) + rng.normal(size=(100, 60))[:, person]
    values[0] = np.sin(4 * dose) + 0.3 * values[0]
    values[1:10] += dose
    assert scanned(values, person, dose).table("sites")["q"][:10].max() < 1e-4


def test_sites_and_regions_have_the_standard_error_of_peoples_slopes(rng, scanned):
    person, years = np.divmod(np.arange(100), 5)
    values = rng.normal(size=(30, 100)) + rng.normal(size=(30, 20))[:, person] * years
    values[:3] = values[0] + 2 * years + rng.normal(0, 0.1, (3, 100))
    ids = scanned(values, person, years).table("sites")["site"]
    places = np.where(np.arange(30) < 3, 50, 10**5).cumsum()
    links = pd.DataFrame({"site": ids, "gene": "G", "chr": "1", "pos": places})
    result = scanned(values, person, years, genes=links)
    slopes = np.polyfit(np.arange(5), values.reshape(-1, 5).T, 1)[0].reshape(30, 20)
    np.testing.assert_allclose(result.table("sites")["se"], stats.sem(slopes, 1), 0.1)
    np.testing.assert_allclose(result.table("regions")["se"], [stats.sem(slopes[0])], 0.1)
