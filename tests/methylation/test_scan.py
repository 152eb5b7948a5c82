import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.stats import binomtest, false_discovery_control

import whichway as ww
from whichway.methylation import association
from whichway.results.findings import control_errors


@ww.statistic(ww.Trait.DEPENDENCE)
def abs_r(x, y):
    return abs(np.corrcoef(x, y)[0, 1])


@pytest.fixture
def ds(rng, dataset):
    age, bp = rng.uniform(-2, 2, (2, 160))
    x = (rng.normal(size=(40, 160)) + 0.5 * age).round(1)
    x[:3] += 2 * bp**2
    x[5:10][rng.random((5, 160)) < 0.02] = np.nan
    x[10:14][rng.random((4, 160)) < 0.3] = np.nan
    x[13:17] = np.maximum(x[13:17], 0.5)
    bp[:4] = np.nan
    return dataset(x, age=age, bp=bp, sex=rng.choice(["F", "M"], 160))


@pytest.mark.parametrize("statistic", ["spectral", "linear", "mi", abs_r])
def test_a_site_gets_the_same_result_in_any_run(rng, ds, monkeypatch, statistic):
    def sites(ds, phenotypes, **options):
        if statistic != "linear":
            options["inference"] = {"name": "permutation", "draws": 1_000, "permutations": 99}
        found = ww.scan(
            ds, phenotypes, ["age", "sex"], statistic=statistic, directions=False, **options
        )
        return found.sites.sel(phenotype="bp")[["statistic", "p", "effect", "se", "p_linear"]]

    whole = sites(ds, ["bp"], threads=1)
    monkeypatch.setattr(association, "BLOCK_CELLS", 500)
    shuffled = ds.isel(site=rng.permutation(40)[:31], sample=rng.permutation(160))
    other = sites(shuffled.transpose().chunk(site=7), ["age", "bp"], threads=3)
    xr.testing.assert_equal(other, whole.sel(site=other["site"]))


def test_bad_sites_keep_their_rows_with_a_note(ds):
    x = ds["methylation"].values
    x[20], x[21, 9], x[22, 40:], x[23] = 0.1, np.inf, np.nan, np.nan
    x[24], x[25] = 3 * ds["age"], 1 - ds["bp"]
    sites = ww.scan(ds, "bp", "age", directions=False).table("sites")
    assert list(sites["note"][19:27]) == [
        "",
        "constant",
        "",
        "mostly missing",
        "mostly missing",
        "determined by the covariates",
        "perfectly correlated with the phenotype",
        "",
    ]
    assert (sites["p"].isna() == (sites["note"] != "")).all()
    assert (sites["n"][21], x[21, 9]) == (sites["n"][19] - 1, np.inf)
    tested = sites.dropna(subset="p")
    assert_allclose(tested["q"], false_discovery_control(tested["p"]))


def test_genes_count_each_tested_site_once(ds):
    ds["methylation"][1] = 0.5
    links = [(0, "A"), (0, "A"), (0, "B"), (1, "A"), (20, "A"), (1, "C"), (21, None), (99, "D")]
    table = pd.DataFrame([(f"cg{row:05}", gene) for row, gene in links], columns=["site", "gene"])
    found = ww.scan(ds, "bp", genes=table, directions=False)
    genes, p = found.genes.sel(phenotype="bp"), found.sites["p"].values[:, 0]
    assert genes["n_sites"].to_series().to_dict() == {"A": 2, "B": 1, "C": 0}
    assert_allclose(genes["p"], [ww.combine(p[[0, 20]]), p[0], np.nan])
    assert list(genes["lead_site"].values) == ["cg00000", "cg00000", ""]


def test_directions_cover_the_hits_and_intervals_the_strongest(ds):
    options = {"direction_statistics": ["t_skew"], "intervals": 2, "adjust": "bonferroni"}
    genes = {"site": ds["site"].values[:5], "gene": ["A"] * 5}
    plain = ww.scan(ds, "bp", "age", genes, **options)
    found = ww.scan(ds, "bp", "age", genes, negative_controls="bp", **options)
    table = found.table("directions")
    assert sorted(table["site"]) == ["cg00000", "cg00001", "cg00002"]
    assert list(table["t_skew_low"].notna()) == [True, True, False]
    assert found.genes["leans"].item() == "phenotype_to_site"
    assert found.genes["n_undetermined"].item() == 3
    assert found.findings["bp"]["negative_control"]["wrong"] == 0
    xr.testing.assert_equal(found.directions, plain.directions)


def test_a_two_level_phenotype_is_undetermined(ds):
    table = ww.scan(ds.isel(site=[0]), "sex", directions="all").table("directions")
    assert list(table["call"]) == ["undetermined"]
    assert table["t_kernel"].isna().all()


def test_the_control_interval_is_exact():
    calls = np.array(["site_to_phenotype"] * 2 + ["phenotype_to_site"] * 30 + ["undetermined", ""])
    errors = control_errors(calls)
    assert_allclose([errors["low"], errors["high"]], binomtest(2, 32).proportion_ci())


def test_a_failing_plugin_is_named_with_its_site(ds):
    @ww.statistic(ww.Trait.DEPENDENCE)
    def fussy(x, y):
        return 1 / int(x.max() < 1_000)

    ds["methylation"][27, 50] = 5_000
    with pytest.raises(ww.PluginError, match=r"'fussy'.*'cg00027'.*ZeroDivisionError"):
        ww.scan(ds, "bp", statistic=fussy)


def test_lazy_input_is_read_by_chunk(ds):
    sizes = []

    def counted(chunk):
        sizes.append(len(chunk))
        return chunk

    lazy = dask.array.from_array(ds["methylation"].values, (10, -1))
    lazy = lazy.map_blocks(counted, meta=np.empty((0, 0)))
    ww.scan(ds.assign(methylation=(("site", "sample"), lazy)), "bp", directions=False)
    assert set(sizes) == {10}


@pytest.mark.parametrize("dimension", ["site", "sample"])
def test_duplicate_ids_are_refused(ds, dimension):
    with pytest.raises(ww.InputError, match="uplicate"):
        ww.scan(ds.isel({dimension: [0, *range(30)]}), "bp")


def test_a_very_large_matrix_gives_its_prior_from_some_of_its_parts(rng, dataset, monkeypatch):
    spreads = np.sqrt(4 / rng.chisquare(4, (6_000, 1)))
    ds = dataset(spreads * rng.normal(size=(6_000, 10)), y=np.arange(10) % 2)
    monkeypatch.setattr("whichway.data.arrays.PART_CELLS", 5_000)
    monkeypatch.setattr("whichway.methylation.sites.SITES_TO_SURVEY", 2_000)

    def prior(data):
        result = ww.scan(data, "y", statistic="moderated", factors=0, groups=False)
        return result.record["settings"]["statistic"]["prior_freedom"]

    assert prior(ds) == prior(ds.isel(site=np.arange(6_000) // 500 % 3 == 0))
    assert prior(ds) == pytest.approx(4, rel=0.2)


def test_a_word_among_numbers_is_traced_to_its_sample(rng, dataset):
    ages = np.array(["x", *map(str, rng.normal(size=39))], object)
    ds = dataset(rng.normal(size=(3, 40)), age=ages)
    with pytest.raises(ww.InputError, match="sample id P39: 'x'"):
        ww.scan(ds.assign_coords(sample=[f"P{39 - k}" for k in range(40)]), "age")
