import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import whichway as ww

SAMPLES, SITES, ON_X, PLANTED = 160, 600, 60, 5
SEX = "sex by the X chromosome"


@pytest.fixture
def scan(rng, dataset):
    """Cases are mostly women. The first sites lie on X, and the last ones follow case status."""
    female = np.arange(SAMPLES) % 2 == 0
    case = rng.random(SAMPLES) < np.where(female, 0.75, 0.25)
    logits = rng.choice([-2.5, 0, 2], (SITES, 1), p=[0.4, 0.2, 0.4]) + np.zeros(SAMPLES)
    logits[:ON_X] = np.where(female, 0, rng.choice([-2.5, 2], (ON_X, 1)))
    logits[-PLANTED:] += 0.4 * case
    logits[:ON_X, :20:2] = (logits[:ON_X, :20:2] + logits[:ON_X, 1:2]) * 0.45  # Of unclear sex.
    values = expit(logits + rng.normal(0, 0.3, logits.shape))
    ds = dataset(values, case=1 * case, woman=1 * female, even=np.arange(SAMPLES) // 2 % 2)
    noise = rng.normal(size=SAMPLES)
    others = {"hormone": noise + 30 * female, "spread": noise * (1 + 3 * female), "sex": female}
    others["third"] = np.arange(SAMPLES) % 3
    others["disease"] = female | (np.arange(SAMPLES) == 41)
    ds = ds.assign({name: ("sample", 1 * values) for name, values in others.items()})
    chromosomes = ["X"] * ON_X + [str(1 + row % 22) for row in range(SITES - ON_X)]
    places = {"chr": chromosomes, "pos": 100_000 * np.arange(1, SITES + 1)}
    genes = pd.DataFrame({"site": ds["site"].values, "gene": "G", **places})

    def scan(phenotype, covariates=(), samples=slice(None), **options):
        some = ds.isel(sample=samples)
        result = ww.scan(some, phenotype, covariates, genes, directions=False, **options)
        scan.cautions = " ".join(result.record["phenotypes"][phenotype]["cautions"])
        rows = result.table("hits")["site"].str[2:].astype(int)
        added = list(result.record["phenotypes"][phenotype]["added_covariates"])
        return added, sum(rows < ON_X), sum(rows >= SITES - PLANTED)

    return scan


def test_an_uneven_sex_ratio_gives_no_hits_on_x(scan):
    assert scan("case") == ([SEX], 0, PLANTED)


@pytest.mark.parametrize("phenotype", ["hormone", "spread"])
def test_a_measurement_that_follows_sex_in_any_way_is_adjusted_for_it(scan, phenotype):
    assert scan(phenotype)[:2] == ([SEX], 0)


@pytest.mark.parametrize("phenotype", ["sex", "disease"])
def test_levels_that_part_the_sexes_keep_their_hits_and_are_cautioned_unless_sex(scan, phenotype):
    assert scan(phenotype)[:2] == ([], ON_X)
    assert ("all but part the sexes" in scan.cautions) == (phenotype == "disease")


def test_sex_does_not_take_the_last_degrees_of_freedom(scan):
    assert scan("hormone", ["even"], slice(100, 106))[0] == [SEX]
    assert scan("hormone", ["even", "third"], slice(100, 106))[0] == []


def test_sex_is_added_only_where_it_is_an_unnamed_confounder(scan):
    assert scan("case", ["woman"]) == ([], 0, PLANTED)
    assert scan("even")[0] == scan("case", factors=0)[0] == []
