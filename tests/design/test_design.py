import numpy as np
import pandas as pd
import pytest

import whichway as ww
from whichway.design import coding
from whichway.design.terms import Term


def build_designs(samples, phenotypes, covariates=(), **keys):
    return coding.build_designs(samples, [Term(one, one, covariates, **keys) for one in phenotypes])


@pytest.fixture
def samples(rng):
    cells = pd.DataFrame(rng.dirichlet([20, 8, 4, 1], 120), columns=["Neu", "CD4", "NK", "Eos"])
    return cells.assign(
        bp=rng.normal(size=120), age=rng.integers(20, 80, 120), sex=rng.choice(["F", "M"], 120)
    )


@pytest.mark.parametrize("decimals", [15, 4, 2])
def test_the_largest_of_fractions_that_sum_to_one_is_dropped(samples, decimals):
    (design,) = build_designs(samples.round(decimals), ["bp"], ["Neu", "CD4", "NK", "Eos", "age"])
    assert list(design.record["dropped_covariates"]) == ["Neu"]


def test_a_phenotype_leaves_the_covariates_for_its_own_test(samples):
    age, bp = build_designs(samples, ["age", "bp"], ["age", "sex"])
    assert age.record["covariates"] == {"sex": ["F", "M"]}
    assert list(bp.record["covariates"]) == ["age", "sex"]


def test_a_phenotype_that_the_covariates_determine_is_refused(samples):
    with pytest.raises(ww.InputError, match="determine the phenotype 'NK'"):
        build_designs(samples, ["NK"], ["Neu", "CD4", "NK", "Eos"])


def test_missing_values_drop_samples_for_one_phenotype_alone(samples):
    samples.loc[:4, "bp"] = np.nan
    samples.loc[4:6, "sex"] = None
    bp, age = build_designs(samples, ["bp", "age"], ["sex"])
    assert bp.record["dropped_samples"] == {"missing bp": 5, "missing sex": 2}
    assert (bp.record["n"], age.record["n"]) == (113, 117)


@pytest.mark.parametrize(
    ("name", "labels"),
    [("chip_no", [3, 17, 40]), ("v7", [7800246024, 7800246087, 5730053010]), ("g", range(1, 7))],
)
def test_batch_numbers_must_be_declared(samples, name, labels):
    samples[name] = np.resize(labels, 120)
    with pytest.raises(ww.InputError, match=f"{name}.*categorical.*numeric"):
        build_designs(samples, ["bp"], [name])
    for kind, columns in (("categorical", len(labels) - 1), ("numeric", 1)):
        (design,) = build_designs(samples, ["bp"], [name], **{kind: [name]})
        assert design.covariates.values.shape == (120, columns)


def test_a_stray_word_never_turns_numbers_into_levels(samples):
    samples["age"] = [*samples["age"][:-1], "unknown"]
    with pytest.raises(ww.InputError, match="'unknown'"):
        build_designs(samples, ["bp"], ["age"])


def test_a_misspelt_column_gets_a_suggestion(samples):
    with pytest.raises(ww.InputError, match="Did you mean 'sex'"):
        build_designs(samples, ["bp"], ["Sexx"])
