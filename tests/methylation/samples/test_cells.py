import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import whichway as ww
from whichway.io.cell_panels import panels_for, read_panel
from whichway.methylation.samples.deconvolution import cell_fractions

ADDED = ["cell_B", "cell_CD4T", "cell_CD8T", "cell_NK", "cell_Mono"]


def error(samples, arrays):
    return (samples.filter(like="cell_") - arrays.fractions).abs().mean(axis=None, skipna=False)


def test_fractions_equal_huber_s_regression_sample_by_sample(arrays, rng):
    profiles = panels_for("blood")[0].profiles
    betas = arrays.mix("blood").betas.loc[profiles.index].to_numpy()[:, :4].copy()
    betas[rng.random(betas.shape) < 0.1], betas[rng.random(betas.shape) < 0.1] = 1, np.nan
    betas[3:, 3] = np.nan
    found = cell_fractions(betas, profiles.to_numpy())
    for sample, fractions in zip(betas.T[:3], found, strict=False):
        fit = sm.RLM(sample, sm.add_constant(profiles.to_numpy()), missing="drop").fit()
        amounts = np.maximum(fit.params[1:], 0)
        assert_allclose(fractions, amounts / amounts.sum(), atol=1e-4)
    assert np.isnan(found[3]).all()


@pytest.mark.parametrize("tissue", ["blood", "cord_blood", "saliva"])
def test_the_tissue_is_recognised(arrays, tissue):
    assert error(arrays.mix(tissue).scan(), arrays) < 0.01
    assert arrays.result.record["cells"]["tissue"] == tissue
    assert len(arrays.design["covariates"]) == arrays.fractions.shape[1] - 1


def test_blood_is_not_taken_for_saliva(arrays):
    leukocytes = panels_for("saliva")[0].profiles["cell_Leukocytes"]
    markers = arrays.measured(pd.DataFrame(np.outer(leukocytes, np.ones(60)), leukocytes.index))
    arrays.betas = arrays.mix("blood").betas.combine_first(markers)
    assert error(arrays.scan(), arrays) < 0.01


@pytest.mark.parametrize("scale", [lambda b: 100 * b, lambda b: np.log2(b / (1 - b))])
def test_any_scale_with_replicate_probes_and_gaps(arrays, rng, scale):
    betas = arrays.mix("blood").betas
    betas = pd.concat([betas.add_suffix("_TC21", axis=0), betas[-50:].add_suffix("_BC22", axis=0)])
    arrays.betas, arrays.genes = scale(betas.mask(rng.random(betas.shape) < 0.1)), None
    assert error(arrays.scan(), arrays) < 0.01


def test_a_phenotype_that_follows_the_cells_gives_no_hits_and_equals_giving_them(arrays, rng):
    arrays.mix("blood").table["y"] += 15 * arrays.fractions["cell_Gran"]
    arrays.scan(factors=0)
    assert "cells" not in arrays.result.record
    assert (arrays.result.sites["q"] <= 0.05).sum() > 100
    arrays.scan(factors=0, cells="blood")
    added = arrays.result.sites
    assert not (added["q"] <= 0.05).any()
    arrays.scan("y", "cell_*", factors=0)
    assert_allclose(arrays.result.sites["p"], added["p"], rtol=1e-6)


@pytest.mark.parametrize(
    ("given", "are_added"), [(["CD4T", "Bcell"], False), (["f1", "f2"], False), (["cd4"], True)]
)
def test_the_user_s_own_fractions_are_enough(arrays, rng, given, are_added):
    f1, f2 = arrays.mix("blood").fractions[["cell_Gran", "cell_NK"]].to_numpy().T
    noise = dict(zip(["CD4T", "Bcell", "cd4"], rng.random((3, 60)), strict=True))
    arrays.table = arrays.table.assign(f1=f1, f2=f2, **noise)
    arrays.scan("y", given)
    assert list(arrays.design["covariates"]) == given + ADDED * are_added


def test_a_fraction_as_the_phenotype_has_no_others_as_covariates(arrays):
    arrays.mix("blood").scan(["cell_NK", "y"], ["sex", "cell_*"])
    designs = arrays.result.record["phenotypes"]
    assert (list(designs["cell_NK"]["covariates"]), len(designs["y"]["covariates"])) == (["sex"], 6)
    arrays.scan("cell_NK")
    assert not arrays.design["covariates"]


def test_a_small_study_is_spared_them_and_one_of_cell_types_is_warned(arrays):
    arrays.mix("blood").table["row"] = np.arange(60)
    arrays.scan(subset={"row": {"max": 15}})
    assert not arrays.design["covariates"]
    assert not [text for text in arrays.design["cautions"] if "Cell fractions" in text]
    arrays.table["y"] = 0.01 * arrays.table["y"] + arrays.fractions["cell_Gran"]
    arrays.scan()
    assert [text for text in arrays.design["cautions"] if "Cell fractions explain 9" in text]


def test_a_matrix_without_the_sites_or_of_another_tissue_gets_none(arrays, rng):
    for options in ({"cells": "blood"}, {"phenotypes": "cell_NK"}):
        with pytest.raises(ww.InputError, match=r"has 0 of the sites|gives no cell fractions"):
            arrays.scan(**options)
    markers = arrays.mix("blood").betas.iloc[500:]
    arrays.betas.iloc[500:] = markers.to_numpy()[rng.permutation(len(markers))]
    assert arrays.scan().filter(like="cell_").empty
    with pytest.raises(ww.InputError, match="do not fit the panel for blood"):
        arrays.scan(cells="blood")


def test_markers_that_only_hold_noise_give_no_fractions(arrays):
    arrays.mix("saliva").betas.iloc[500:] = arrays.measured(np.full((100, 60), 0.5))
    assert arrays.scan().filter(like="cell_").empty


def test_a_user_s_panel_however_it_is_saved(tmp_path):
    profiles, path = panels_for("blood")[0].profiles[:40], tmp_path / "panel.csv"
    plain = profiles.rename(columns=lambda name: name.removeprefix("cell_"))
    for table, options in (
        (plain, {"sep": " ", "index_label": False}),
        (100 * plain, {"sep": ";", "decimal": ","}),
        (plain.T, {}),
        (plain.assign(gene="A").reset_index(), {}),
    ):
        table.to_csv(path, **options)
        pd.testing.assert_frame_equal(
            read_panel(path).profiles, profiles.sort_index(), check_names=False
        )


def test_a_study_with_its_own_panel_few_candidates_and_the_markers_excluded(arrays, tmp_path):
    profiles = panels_for("blood")[0].profiles
    profiles.to_csv(tmp_path / "panel.csv")
    (tmp_path / "markers.txt").write_text("\n".join(profiles.index))
    keys = 'phenotypes = ["y", "cell_B"]\ncells = "panel.csv"'
    study = arrays.mix("blood").write(
        tmp_path, keys, 'exclude = "markers.txt"', 'candidates = ["cg90000001", "cg90000002"]'
    )
    result = ww.run(study)
    samples = pd.read_csv(tmp_path / "results/private/samples.tsv", sep="\t", index_col="sample")
    assert error(samples.loc[arrays.ids].reset_index(), arrays) < 0.01
    assert len(result.table("sites")) == 4
    assert "panel.csv" in str(result.record["files"])


def test_an_empty_array_that_is_kept_has_no_fractions(arrays):
    arrays.mix("blood").betas[3] = np.nan
    assert np.flatnonzero(arrays.scan(checks=False)["cell_B"].isna()).tolist() == [3]
    assert (arrays.design["n"], list(arrays.design["covariates"])) == (60, ADDED)
