import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from numpy.testing import assert_allclose

import whichway as ww
from whichway.engine.passes import Passes
from whichway.methylation import samples as stage
from whichway.study.config import read_study
from whichway.study.setup.checking import check_study

SEX, ARRAY, DUPLICATE = "sex differs", "array failed", "unexpected duplicate"


@pytest.mark.parametrize(
    ("name", "codes"), [("Sex", ["male", "Female"]), ("gender", [2, 1]), ("sexF", [0, 1])]
)
def test_a_swap_of_sexes_is_left_out(arrays, name, codes):
    arrays.table = arrays.table[["y"]].assign(**{name: np.array(codes)[1 * arrays.female]})
    assert arrays.left_out() == {}
    arrays.swap(4, 9)
    assert arrays.left_out() == {4: SEX, 9: SEX}


def test_leaving_out_equals_never_having_had_them(arrays):
    arrays.swap(4, 9)
    arrays.scan()
    checked = arrays.result
    assert "left out 2 of 60 samples (sex differs: 2)" in checked.record["cautions"][0]
    arrays.table["y"] = arrays.table["y"].drop([4, 9])
    arrays.scan(checks=False)
    assert_allclose(arrays.result.sites["p"], checked.sites["p"])


def test_one_male_among_females_is_found_and_a_mixed_sample_is_not_called(arrays):
    on_x = arrays.betas.index[400:440]
    male = arrays.betas.loc[on_x, 0].copy()
    arrays.betas.loc[on_x] = arrays.measured(np.full((40, 60), 0.45))
    arrays.betas.loc[on_x, 7], arrays.betas.loc[on_x, 8] = male, (male + 0.45) / 2
    arrays.table["sex"] = "F"
    assert arrays.left_out() == {7: SEX}


def test_an_x_without_a_trace_of_sex_fails_no_one(arrays):
    arrays.betas.iloc[400:440] = arrays.measured(arrays.betas.iloc[400:440, [0] * 60]).to_numpy()
    assert arrays.left_out() == {}


def test_many_failures_stop_the_run(arrays, rng):
    for sexes in (np.where(arrays.female, "M", "F"), rng.permutation(1 + arrays.female)):
        arrays.table["sex"] = sexes
        with pytest.raises(ww.InputError, match="coded the wrong way round, or the ids"):
            arrays.left_out()


def test_failed_arrays_are_left_out_but_not_a_tumour(arrays, rng):
    arrays.betas[3] = arrays.betas[3].mask(rng.random(500) < 0.7)
    arrays.betas[5] = rng.normal(0.5, 0.1, 500)
    arrays.betas.iloc[:400, 6] *= 0.4
    assert arrays.left_out() == {3: ARRAY, 5: ARRAY}


def copy(arrays, source, target):
    arrays.betas[target] = arrays.measured(arrays.betas[source])


def test_a_duplicate_is_an_error_unless_it_may_be_a_twin_or_a_replicate(arrays):
    copy(arrays, 0, 2)
    assert arrays.left_out() == {0: DUPLICATE, 2: DUPLICATE}
    plain = arrays.table
    for name, labels, flag in (
        ("family", np.arange(60) // 4, ""),
        ("FOLIO", [1, 2, 1, *range(3, 60)], "twin or replicate"),
        ("age", [40.1, 50, 40.6, *range(57)], "twin or replicate"),
    ):
        arrays.table = plain.assign(**{name: labels})
        samples = arrays.scan(factors=0)
        assert (samples["used"].all(), samples["flag"][2]) == (True, flag)


@pytest.mark.parametrize("time", ["age", "Visit"])
def test_a_follow_up_becomes_a_group_unless_the_table_has_two_people(arrays, time):
    copy(arrays, 0, 2)
    arrays.table[time] = np.arange(60) % 7
    arrays.table.loc[[0, 2], "y"] = [1.5, 1.6]
    samples = arrays.scan(factors=0, groups=None)
    assert samples["used"].all() and samples["flag"][2] == "follow-up or duplicate"
    assert list(samples.index[samples["group"].duplicated(keep=False)]) == [0, 2]
    assert arrays.design["structure"]["groups"]["found_in"] == ["the SNP probes"]
    assert "If no one gave two samples" in arrays.result.record["cautions"][0]
    plain = arrays.table
    for name in ("subject", "birth_year"):
        arrays.table = plain.assign(**{name: np.arange(60)})
        assert arrays.left_out() == {0: DUPLICATE, 2: DUPLICATE}


def test_women_s_tumours_that_lost_an_x_are_kept_but_not_a_swap(arrays, rng):
    for tumour in range(1, 25, 2):
        altered = rng.choice(400, 40, replace=False)
        arrays.betas.iloc[altered, tumour] = rng.random(40)
        arrays.betas.iloc[400:440, tumour] = arrays.measured(arrays.betas.iloc[400:440, 0])
    arrays.swap(30, 31)
    assert arrays.left_out() == {30: SEX, 31: SEX}
    assert "Kept 12 samples of women" in arrays.result.record["notes"][0]


def test_a_person_s_samples_must_agree(arrays):
    for sample in range(20, 60):
        copy(arrays, sample % 20, sample)
    assert arrays.left_out() == {}  # So many duplicates are the design.
    arrays.table["subject"] = np.arange(60) % 20
    arrays.swap(0, 22)
    assert arrays.left_out() == dict.fromkeys([0, 22], "differs from the person's other samples")


def test_strangers_under_one_label_stop_only_a_study_that_names_them_people(arrays):
    arrays.table["patient"] = np.arange(60) % 30
    assert arrays.left_out(checks=True) == {}
    with pytest.raises(ww.InputError, match="numbered anew"):
        arrays.left_out(groups="patient")


def test_methylation_that_does_not_fit_the_genotypes(arrays, rng, tmp_path):
    copies = rng.binomial(2, 0.4, (30, 60)).astype(float)
    arrays.betas.iloc[:30] = arrays.measured(0.2 + 0.2 * copies)
    about = {"chromosome": ["1"] * 30, "bp_position": arrays.genes["pos"][:30] + 50}
    to_bed(tmp_path / "g.bed", copies.T[:55].copy(), {"iid": arrays.ids[:55], **about})
    assert arrays.left_out(genotypes=tmp_path / "g.bed") == {}
    arrays.swap(10, 12)
    flags = arrays.left_out(genotypes=tmp_path / "g.bed")
    assert flags == dict.fromkeys([10, 12], "genotypes differ")


def test_a_run_reads_once_for_all_and_names_the_failures_only_in_private(
    arrays, tmp_path, monkeypatch
):
    arrays.mix("blood").swap(4, 9)
    study = arrays.write(tmp_path, 'phenotypes = ["y"]', 'sex_chromosomes = "drop"')
    assert "2 of 60 failed" in str(check_study(read_study(study)))
    monkeypatch.setattr(stage, "QUICK_TO_EXAMINE", 0)
    assert "samples will be checked" in str(check_study(read_study(study)))
    passes, run = [], Passes.run
    monkeypatch.setattr(Passes, "run", lambda *given: passes.append(given[1]) or run(*given))
    assert ww.run(study).record["sample_checks"]["failed"][SEX] == 2
    assert [name for name in passes if not name.startswith("sites")] == [
        "checks, markers, structure"
    ]
    files = (path for path in (tmp_path / "results").rglob("*.*") if path.is_file())
    naming = {path.parent.name for path in files if arrays.ids[4].encode() in path.read_bytes()}
    assert naming == {"private"}


def test_an_interaction_is_plotted_as_if_the_failed_samples_were_absent(arrays):
    def points():
        arrays.scan("y:sex", factors=0)
        return arrays.result.table("points")

    arrays.swap(0, 1)
    with_failed = points()
    arrays.table, arrays.betas = arrays.table[2:], arrays.betas.iloc[:, 2:]
    pd.testing.assert_frame_equal(with_failed, points())
