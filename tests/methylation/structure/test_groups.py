import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import whichway as ww
from whichway.design import reused_labels
from whichway.design.groups import groupings_in
from whichway.facts.journal import worded
from whichway.methylation import pipeline
from whichway.methylation.stages import BuiltInStage
from whichway.methylation.structure import foresee_structure
from whichway.methylation.structure.relatives import find_relatives

CALIBRATED = pytest.approx(1, abs=0.2)


@pytest.fixture
def related(rng):
    """Sites that share half their variance within groups, and a phenotype of the group."""

    def build(groups, sites=1000):
        count = groups.max() + 1
        x = rng.normal(size=(sites, count))[:, groups] + rng.normal(size=(sites, len(groups)))
        return x, rng.normal(size=count)[groups]

    return build


@pytest.mark.parametrize(
    ("name", "source"),
    [
        *((name, "people") for name in ("subject_id", "DonorID", "twin pair", "FID", "family")),
        *((name, "batches") for name in ("Sentrix_ID", "Sample_Plate", "slide", "chip")),
        *((name, "batches") for name in ("bisulfite_plate", "extractionBatch", "Batch2", "run")),
        *((name, None) for name in ("family_history", "donor_age", "platelets", "visit")),
        *((name, None) for name in ("template", "plate_position", "chip_vaf")),
    ],
)
def test_columns_are_known_by_their_whole_names(name, source):
    found = groupings_in(pd.DataFrame({name: np.arange(12) // 2}))
    assert [one.origin for one in found] == [source] * bool(source)


def test_slides_in_both_the_ids_and_a_column_count_once():
    ids = [f"780024602{row // 4}_R0{row % 4 + 1}C01" for row in range(12)]
    (found,) = groupings_in(pd.DataFrame({"slide": np.arange(12) // 4}, ids))
    assert found.names == ("'slide'",)


def test_a_column_of_answers_names_no_groups():
    assert not groupings_in(pd.DataFrame({"patient": ["yes", "no"] * 6, "CHIP": [0, 1] * 6}))


@pytest.mark.parametrize("sizes", [[2] * 36, [1, 2, 3, 4, 5, 6] * 6, [10] * 10])
def test_the_matrix_shows_its_groups(scanned, dataset, related, rng, sizes):
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x, y = related(groups, 2000)
    x += 0.5 * rng.normal(size=(2000, 2)) @ rng.normal(size=(len(sizes), 2))[groups].T
    ds = dataset(x, y=y, truth=groups)
    scan = scanned(ds)
    assert scanned(ds, groups=False).inflation > 1.25
    assert scan.found["groups"]["source"] == "matrix" and scan.inflation == CALIBRATED
    assert_allclose(scan.p, scanned(ds, groups="truth").p, rtol=1e-3)
    several = [size for size in sizes if size > 1]
    assert f"{sum(several)} samples look like repeats of {len(several)} people" in scan.notes
    assert np.array_equal(scan.result.table("samples")["group"] - 1, pd.factorize(groups)[0])


@pytest.mark.parametrize("are_mix_ups", [False, True])
def test_a_few_repeats_are_groups_only_if_they_share_the_phenotype(
    scanned, dataset, rng, are_mix_ups
):
    x, y = rng.normal(size=(600, 120)), np.arange(120) % 2
    x[:20] += 1.5 * y
    copies = np.arange(8) + (9 if are_mix_ups else 8)
    x[:, copies] = x[:, :8] + 0.1 * rng.normal(size=(600, 8))
    scan = scanned(dataset(x, y=y))
    assert scan.hits[:20].all() and (scan.found["groups"] is None) == are_mix_ups
    assert sum(scan.result.table("samples")["flag"] == "like another sample") == 16 * are_mix_ups


def test_many_pairs_are_groups_though_they_differ_in_the_phenotype(scanned, dataset, related):
    x, _ = related(np.arange(60) // 2)
    assert scanned(dataset(x, y=np.arange(60) % 2)).found["groups"]["count"] == 30


def test_the_arms_of_an_experiment_are_no_groups(scanned, dataset, rng):
    dose = np.arange(12) // 3
    x = rng.normal(size=(2000, 12)) + 2 * rng.normal(size=(2000, 4))[:, dose]
    assert scanned(dataset(x, y=dose)).found["groups"] is None


def test_people_columns_are_joined_and_gaps_stand_alone(scanned, dataset, related):
    person = np.arange(80) // 2
    x, y = related(person // 2, sites=50)
    family = np.where(person < 36, person // 2, np.nan)
    scan = scanned(dataset(x, y=y, subject=person, family=family))
    assert "22 groups of up to 4 samples, from 'family' and 'subject'" in scan.notes


def test_slides_count_only_if_their_samples_are_alike(scanned, dataset, related, rng):
    slides = np.arange(96) // 8
    ids = [f"GSM{k}_78002460{slide:02}_R0{k % 6 + 1}C01" for k, slide in enumerate(slides)]
    x, y = related(slides, sites=200)[0], np.arange(96.0) % 8
    scan = scanned(dataset(x, y=y).assign_coords(sample=ids))
    assert scan.found["groups"]["found_in"] == ["the slides in the sample ids"]
    clean = dataset(rng.normal(size=x.shape), y=y).assign_coords(sample=ids)
    assert scanned(clean).found["groups"] is None


def test_people_come_before_the_slides_that_they_cross(scanned, dataset, related, rng):
    person, slide = np.arange(120) // 2, np.arange(120) % 6
    x, y = related(person)
    x += 0.7 * rng.normal(size=(len(x), 6))[:, slide]
    scan = scanned(dataset(x, y=y + 0.5 * slide, donor=person, slide=slide))
    assert scan.found["groups"]["found_in"] == ["'donor'"]
    assert scan.found["batches"] == ["'slide'"] and scan.inflation == CALIBRATED


@pytest.mark.parametrize("groups", [None, "subject"])
def test_groups_among_the_covariates_need_no_random_effect(scanned, dataset, related, groups):
    x, _ = related(person := np.arange(20) // 2, sites=20)
    ds = dataset(x, y=np.arange(20) % 2, subject=person)
    assert scanned(ds, strata="subject", groups=groups).found["groups"] is None


def test_a_phenotype_that_is_the_grouping_is_refused_or_gets_no_result(scanned, dataset, related):
    x, y = related(plate := np.arange(20) // 10, sites=150)
    ds = dataset(x, y=y, plate=plate)
    with pytest.raises(ww.InputError, match="cannot be told from the groups in 'plate'"):
        scanned(ds, groups="plate")
    scan = scanned(ds)
    assert "within the groups of 'plate'" in scan.record["cautions"][0] and np.isnan(scan.p).all()
    assert scanned(ds, groups=False).hits.any()


@pytest.mark.parametrize(
    ("plates", "unlabelled", "options"),
    [(3, 0, {}), (2, 4, {}), (2, 0, {"groups": "subject"}), (2, 0, {"statistic": "spectral"})],
)
def test_only_the_phenotype_that_a_few_plates_determine_gets_no_result(
    scanned, dataset, related, plates, unlabelled, options
):
    plate, dose = np.arange(48) * plates // 48, np.arange(48.0) % 7
    x = related(plate, 20)[0] + dose
    labels = np.where(np.arange(48) % 12 < unlabelled // 4, -1, plate)
    columns = {"plate": np.array(["a", "b", "c", ""])[labels], "subject": np.arange(48) // 2}
    scan = scanned(dataset(x, y=plate % 2, dose=dose, **columns), ["y", "dose"], **options)
    sites = scan.result.table("sites").set_index("phenotype")
    assert sites.loc["y", ["p", "p_linear", "effect"]].isna().all(axis=None)
    assert sites.loc["dose", "q"].max() < 0.05 and "No site has" in scan.record["cautions"][0]


def test_slides_of_cases_alone_are_cautioned_beside_named_people(scanned, dataset, related):
    x, _ = related(slide := np.arange(48) // 4, sites=20)
    scan = scanned(dataset(x, y=slide % 2, slide=slide, who=np.arange(48) // 2), groups="who")
    assert "hardly varies within the groups of 'slide'" in scan.record["cautions"][0]


@pytest.mark.parametrize("plates", [2, 3, 4])
def test_visits_on_plates_of_their_own_give_no_hits(scanned, dataset, related, plates):
    person, visit = np.divmod(np.arange(48), 2)
    plate = np.where(visit, 1 + person % 2 * (plates > 2), person % 2 * 3 * (plates > 3))
    x = related(person, 200)[0] + related(plate, 200)[0]
    assert not scanned(dataset(x, y=visit, plate=plate, subject=person)).hits.any()


def test_factors_leave_freedom_between_few_groups(scanned, dataset, rng):
    plate = np.arange(120) // 20
    factors = rng.normal(size=(6, 5))[plate] + rng.normal(size=(120, 5))
    x = 2 * rng.normal(size=(600, 5)) @ factors.T + rng.normal(size=(600, 120))
    scan = scanned(dataset(x, y=rng.normal(size=6)[plate], plate=plate), groups="plate")
    actions = {*scan.result.table("factors")["action"]}
    assert actions == {"removed: broad", "kept: too few samples"} and np.isfinite(scan.p).all()


def test_check_says_what_will_be_done(dataset, rng, monkeypatch):
    said = []

    def listen(scan):
        said.extend(worded(fact.note, fact) for fact in foresee_structure(scan).facts)
        return ww.Output()

    monkeypatch.setattr(pipeline, "BUILT_IN", (*pipeline.BUILT_IN, BuiltInStage("listen", listen)))
    columns = {"y": np.arange(40.0), "subject": np.arange(40) // 2}
    ww.scan(dataset(rng.random((5, 40)), **columns), "y", statistic="linear", directions=False)
    assert said[0] == "Groups: 20 groups of up to 2 samples, from 'subject'."
    assert said[1].startswith("Hidden factors: up to 4")


@pytest.mark.filterwarnings("error")
def test_exact_copies_count_once(scanned, dataset, rng):
    x, y, twice = rng.normal(size=(420, 10)), rng.normal(size=10), np.arange(20) // 2
    scan = scanned(dataset(x[:, twice], y=y[twice]))
    assert scan.found["groups"]["count"] == 10 and scan.hits.sum() <= 1


@pytest.mark.parametrize(("dealt_by_plate", "source"), [(False, "matrix"), (True, "batches")])
def test_families_on_plates(scanned, dataset, related, rng, dealt_by_plate, source):
    family, plate = np.arange(144) // 3, np.arange(144) // 18
    (x, y), (by_plate, of_plate) = related(family), related(plate)
    scan = scanned(dataset(x + 0.5 * by_plate, y=of_plate if dealt_by_plate else y, plate=plate))
    assert scan.found["groups"]["source"] == source and scan.inflation == CALIBRATED


@pytest.mark.parametrize("family_size", [1, 3])
def test_a_second_thread_changes_nothing(scanned, dataset, related, rng, family_size):
    slide = np.arange(96) % 12
    x, y = related(np.arange(96) // family_size, 600)
    x += 0.4 * related(slide, 600)[0] + np.outer(rng.normal(size=600), y + rng.normal(size=96))
    one, two = (scanned(dataset(x, y=y, slide=slide), threads=count) for count in (1, 2))
    assert one.found["groups"]["source"] == ("matrix" if family_size > 1 else "batches")
    assert one.found["factors"] and np.array_equal(one.p, two.p)


def test_tissues_with_a_mislabelled_sample_are_no_groups(scanned, dataset, related):
    x, _ = related(tissue := np.arange(84) // 12)
    labels = np.array(list("abcdefg"))[np.r_[6, tissue[1:]]]
    scan = scanned(dataset(x, y=labels))
    assert scan.found["groups"] is None and scan.hits.mean() > 0.9


@pytest.mark.parametrize("groups", [None, "patient"])
@pytest.mark.parametrize("tested", ["arm", "y"])
def test_people_numbered_within_arms_are_told_apart(scanned, dataset, related, groups, tested):
    x, y = related(person := np.arange(96) // 4, sites=80)
    ds = dataset(x, y=y, arm=person // 12, patient=person % 12, tissue=np.arange(96) % 4)
    scan = scanned(ds, tested, groups=groups)
    assert "'patient' within each 'arm'" in scan.notes
    assert_allclose(scan.p, scanned(ds.assign(own=("sample", person)), tested, groups="own").p)


def test_a_crossover_with_a_large_effect_keeps_its_people(scanned, dataset, related, rng):
    x, _ = related(person := np.arange(96) // 8, sites=80)
    x += 3 * rng.normal(size=(80, 1)) * (period := np.arange(96) % 2)
    assert scanned(dataset(x, y=period, patient=person)).found["groups"]["count"] == 12


def test_a_column_that_changes_in_one_person_raises_no_question(scanned, dataset, related):
    x, y = related(person := np.arange(48) // 2, sites=80)
    smoker = (person % 2 == 1) | (np.arange(48) == 0)
    assert scanned(dataset(x, y=y, subject=person, smoker=smoker)).found["groups"]["count"] == 24


def test_labels_that_start_again_only_late_in_the_table_are_told_apart(
    scanned, dataset, related, monkeypatch
):
    monkeypatch.setattr(reused_labels, "MOST_SAMPLES", 80)
    x, y = related(person := np.arange(192) // 2, sites=200)
    labels, centre = np.where(person < 72, person, person - 24), np.digitize(person, [48, 72])
    assert "within each 'centre'" in scanned(dataset(x, y=y, patient=labels, centre=centre)).notes


def test_labels_under_which_sex_changes_are_divided_or_asked_about(scanned, dataset, related):
    x, y = related(person := np.arange(48) // 2, sites=2)
    sex = np.where((person % 2 == 0) | (person >= 12), "F", "M")
    ds = dataset(x, y=y, patient=person % 12, sex=sex, centre=person // 12, visit=np.arange(48) % 2)
    assert "'patient' within each 'centre'" in scanned(ds).notes
    with pytest.raises(ww.InputError, match="'sex' differs between samples with the same label"):
        scanned(ds[["methylation", "patient", "sex"]].assign(y=("sample", np.arange(48.0))))


def test_too_few_sites_to_tell_people_apart_raise_a_question(scanned, dataset):
    rng, person = np.random.default_rng(5), np.arange(96) // 4
    x = 3 * rng.normal(size=(2, 24))[:, person] + rng.normal(size=(2, 96))
    ds = dataset(x, y=person // 12, patient=person % 12)
    with pytest.raises(ww.InputError, match="Does each label in 'patient' stand for one person"):
        scanned(ds)
    assert scanned(ds, groups="patient").found["groups"]["count"] == 12


@pytest.mark.parametrize(("pairs", "likeness"), [(5, 0.9), (1250, 0.6)])
def test_pairs_are_found_among_far_more_samples_than_sites(rng, pairs, likeness):
    x = rng.standard_normal((2500, 250), np.float32)
    x[1 : 2 * pairs : 2] *= (1 - likeness**2) ** 0.5
    x[1 : 2 * pairs : 2] += likeness * x[: 2 * pairs : 2]
    codes = find_relatives(x, np.full((2500, 1), 0.02))
    assert np.mean(codes[1 : 2 * pairs : 2] == codes[: 2 * pairs : 2]) > 0.98
    assert codes.max() + 1 == pytest.approx(2500 - pairs, abs=0.02 * pairs)
