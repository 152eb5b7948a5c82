import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control
from statsmodels.duration.hazard_regression import PHReg

import whichway as ww
from whichway.methylation.structure import limits
from whichway.methylation.structure.breadth import share_moved
from whichway.methylation.structure.shapes import _martingale_residuals
from whichway_core import Kind, Phenotype

UNADJUSTED = {"factors": 0, "groups": False}
CALIBRATED = pytest.approx(1, abs=0.16)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.3, 1])
def test_breadth_is_the_share_of_sites_moved(rng, share):
    t = rng.normal(size=20_000) * np.where(rng.random(20_000) < share, 5, 1)
    assert share_moved(t) == pytest.approx(share, rel=0.3)


@pytest.mark.parametrize("share", [0.02, 0.05])
def test_a_signature_reported_with_error_stays(scanned, dataset, confounded, rng, share):
    x, exposure, factors = confounded()
    moved = int(share * len(x))
    x[:moved] += 0.9 * exposure
    ds = dataset(x, y=exposure + 0.7 * rng.normal(size=120), a=factors[:, 0], b=factors[:, 1])
    scan = scanned(ds)
    oracle = scanned(ds.assign(c=("sample", factors[:, 2])), "y", ["a", "b", "c"], **UNADJUSTED)
    assert scan.hits[:moved].sum() >= 0.9 * oracle.hits[:moved].sum() > moved / 2
    assert scan.hits[moved:].sum() <= 0.15 * moved
    table = scan.result.table("factors")
    assert list(table["action"]) == ["removed: broad"] * 3 + ["kept: narrow"]
    assert share <= table["breadth"].iloc[-1] < 2.5 * share and table["explains"].iloc[-1] > 0.5


@pytest.mark.parametrize(
    ("moved", "size", "stays"), [(150, 0.22, True), (310, 0.15, False), (500, 0.12, False)]
)
def test_a_pattern_that_only_the_phenotype_raises_stays_unless_it_moves_most_sites(
    scanned, dataset, rng, moved, size, stays
):
    x, cause = rng.normal(size=(500, 300)), rng.normal(size=300)
    x[:moved] += size * rng.normal(size=(moved, 1)) * cause
    scan = scanned(dataset(x, y=cause + 0.7 * rng.normal(size=300)))
    assert scan.hits.sum() > 40 if stays else scan.hits.sum() <= 1


def test_gaps_do_not_make_a_signature_broad(scanned, dataset, rng):
    x, exposure = rng.normal(size=(1500, 120)), rng.normal(size=120)
    x[:45] += exposure
    x[rng.random(x.shape) < 0.3] = np.nan
    assert scanned(dataset(x, y=exposure + 0.7 * rng.normal(size=120))).hits[:45].mean() > 0.9


def test_a_gene_is_no_pattern_however_much_of_a_panel_it_is(scanned, dataset, rng):
    x, y = rng.normal(size=(600, 100)), rng.normal(size=100)
    x[:250] += y + rng.normal(size=100)
    ds = dataset(x, y=y)
    assert not scanned(ds).hits[:250].any()
    named = {"site": ds["site"].values[:250], "gene": ["A"] * 250}
    placed = named | {"gene": [""] * 250, "chr": ["chr1"] * 250, "pos": np.arange(1, 251)}
    for genes in (named, placed):
        assert scanned(ds, genes=genes).hits[:250].mean() > 0.95


@pytest.mark.parametrize(("plates", "moved"), [(2, 1000), (2, 30), (12, 30)])
def test_a_known_batch_comes_out_at_any_share(scanned, dataset, rng, plates, moved):
    plate = np.arange(120) * plates // 120
    x, y = rng.normal(size=(1000, 120)), 1.0 * (plate < plates / 2)
    x[:moved] += 2 * y
    y[[0, -1]] = 0, 1
    scan = scanned(dataset(x, y=y, plate=plate))
    assert not scan.hits.any() and scan.found["batches"] == ["'plate'"]
    assert "The batches in 'plate' explain 9" in scan.record["cautions"][0]


@pytest.mark.parametrize("with_people", [False, True, "named"])
def test_a_narrow_fault_on_one_plate_brings_no_hits(scanned, dataset, rng, with_people):
    plate, x = np.arange(640) // 16, rng.normal(size=(100, 640))
    y = 1.0 * ((plate == 0) | (np.arange(640) % 8 < 2))
    x[:2] += 8 * (plate == 0)
    x[-10:] += y
    people = {"subject": np.arange(640) // 2} if with_people else {}
    groups = "subject" if with_people == "named" else None
    hits = scanned(dataset(x, y=y, plate=plate, **people), groups=groups).hits
    assert not hits[:2].any() and hits[-10:].all()


def test_samples_without_a_batch_label_bring_no_hits(scanned, dataset, rng):
    plate, x = np.arange(120) // 60, rng.normal(size=(250, 120))
    y, labels = plate ^ (np.arange(120) % 30 == 1), np.where(np.arange(120) % 3, plate, np.nan)
    scan = scanned(dataset(x + plate * rng.normal(size=(250, 1)), y=y, plate=labels))
    assert scan.hits.sum() <= 1 and scan.found["groups"] is None


def test_drift_over_many_plates_brings_no_hits_in_a_panel(scanned, dataset, rng):
    plate = np.arange(192) // 12
    x = rng.normal(size=(200, 192)) + rng.normal(0, 0.15, (200, 1)) * plate
    assert scanned(dataset(x, y=plate + rng.normal(0, 4.6, 192), plate=plate)).hits.sum() <= 1


@pytest.mark.parametrize("moved", [30, 600])
def test_a_kept_pattern_names_the_column_that_it_resembles(scanned, dataset, rng, moved):
    clinic, x = np.arange(100) // 50, rng.normal(size=(600, 100))
    x[:moved] += 2 * clinic
    scan = scanned(dataset(x, y=clinic ^ (np.arange(100) == 0), clinic=clinic))
    assert "also follow clinic" in " ".join([scan.notes, *scan.record["cautions"]])


def test_a_pattern_that_a_batch_explains_comes_out_without_groups(scanned, dataset, rng):
    plate, x = np.arange(120) // 60, rng.normal(size=(1000, 120))
    x[:30] += 3 * plate
    scan = scanned(dataset(x, y=plate + 0.6 * rng.normal(size=120), plate=plate), groups=False)
    (row,) = scan.result.table("factors").itertuples()
    assert (row.action, row.resembles) == ("removed: a batch", "plate") and scan.hits.sum() <= 1


def test_what_goes_with_the_factors_is_listed_and_can_be_refitted(scanned, dataset, confounded):
    x, y, _ = confounded()
    scan = scanned(dataset(x, y=y))
    sites, samples = scan.result.table("sites"), scan.result.table("samples")
    assert_allclose(sites["q_without_factors"], false_discovery_control(sites["p_without_factors"]))
    further = sites[(sites["q_without_factors"] <= 0.05) & (sites["q"] > 0.05)]
    assert {*scan.result.table("without_factors")["site"]} == {*further["site"]}
    assert f"{len(further)} further sites follow y without them" in scan.record["cautions"][0]
    names = list(scan.result.table("factors")["factor"])
    assert list(samples) == ["sample", "used", "flag", "group", *names]
    refitted = scanned(dataset(x, y=y, **samples[names]), "y", names, **UNADJUSTED)
    assert_allclose(refitted.p, scan.p, rtol=1e-3)


def test_a_hit_that_needs_the_factors_is_cautioned(scanned, dataset, confounded, rng):
    x, y, factors = confounded(sites=600)
    x[0] = y - 0.7 * factors[:, 0] - 0.4 * factors[:, 1]
    x[0] -= factors[:, 0] * (x[0] @ y) / (factors[:, 0] @ y) + 0.3 * rng.normal(size=120)
    assert "1 of the 1 hit would show nothing" in " ".join(
        scanned(dataset(x, y=y)).record["cautions"]
    )


@pytest.mark.parametrize("missing", [0, 0.2])
def test_hidden_confounders_give_no_hits(scanned, dataset, confounded, rng, missing):
    x, y, factors = confounded()
    x[rng.random(x.shape) < 2 * missing * rng.random(len(y))] = np.nan
    ds = dataset(x, y=y, cells=factors[:, 2], height=rng.normal(size=len(y)))
    before, after = scanned(ds, **UNADJUSTED), scanned(ds)
    assert before.hits.sum() > 300 and before.found is None
    assert after.hits.sum() <= 1 and after.inflation == CALIBRATED
    assert after.found["factors"] == 3
    assert after.record["missing_share"] == pytest.approx(missing, abs=0.03)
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


def test_effects_of_one_sign_do_not_leak_into_a_factor_of_one_sign(scanned, dataset, rng):
    y, factor = rng.normal(size=(2, 150))
    x = rng.normal(size=(1000, 150)) + rng.uniform(0.3, 1, (1000, 1)) * (factor + y / 2)
    x[:300] += 0.5 * y
    hits = scanned(dataset(x, y=y)).hits
    assert hits[:300].mean() > 0.9 and hits[300:].sum() < 0.1 * hits.sum()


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
    assert "closely follows y" in scan.record["cautions"][0]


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
    assert "the matrix has 200 that can be used" in scan.notes
    assert scanned(ds, factors=5).found["factors"] == 5
    with pytest.raises(ww.InputError, match="room for 59 hidden factors at most, not 100"):
        scanned(ds, factors=100)


def test_three_extreme_samples_give_no_hits(scanned, dataset, rng):
    x, y = rng.normal(size=(1000, 60)), rng.normal(size=60)
    x[:, :3] += 5 * rng.normal(size=(1000, 3))
    y[:3] = 6
    scan = scanned(ds := dataset(x, y=y))
    assert scanned(ds, **UNADJUSTED).hits.sum() > 200
    samples = scan.result.table("samples")
    assert list(samples["flag"][~samples["used"]]) == ["extreme at most sites"] * 3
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


@pytest.mark.parametrize("strata", [None, np.arange(40) % 3])
def test_martingale_residuals_give_the_cox_score(rng, strata):
    entry, x = rng.random(40), rng.normal(size=(40, 1))
    time, events = entry + rng.exponential(size=40), rng.random(40) < 0.7
    score = PHReg(time, x, events, entry, strata).score(np.zeros(1))
    residuals = _martingale_residuals(
        Phenotype(time, Kind.TIME_TO_EVENT, events, entry, strata=strata)
    )
    assert_allclose(residuals @ x, score)


def test_large_cohorts_get_the_same_factors_by_iteration(scanned, dataset, confounded, monkeypatch):
    x, y, _ = confounded(sites=600)
    exact = scanned(ds := dataset(x, y=y))
    monkeypatch.setattr(limits, "LARGEST_EXACT", 10)
    assert_allclose(scanned(ds).p, exact.p, rtol=0.01)


def test_many_phenotypes_with_their_own_gaps_stay_calibrated(dataset, confounded, rng):
    x, y, _ = confounded(sites=600)
    ys = {f"y{k}": np.where(rng.random(120) < 0.2, np.nan, y) for k in range(10)}
    result = ww.scan(dataset(x, **ys), list(ys), statistic="linear", directions=False)
    assert {one["structure"]["factors"] for one in result.record["phenotypes"].values()} == {3}
    assert np.mean(result.sites["p"].values < 0.05) == pytest.approx(0.05, abs=0.02)
