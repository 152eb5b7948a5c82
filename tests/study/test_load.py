import numpy as np
import pandas as pd
import pytest
import xarray as xr

import whichway as ww
from whichway.study import load as loading

SERIES = """\
!Series_title\t"A series"
!Sample_title\t"one"\t"two"
!Sample_geo_accession\t"GSM1"\t"GSM2"
!Sample_characteristics_ch1\t"age: 31"\t"age: 45"
!series_matrix_table_begin
"ID_REF"\t"GSM2"\t"GSM1"
"cg1"\t0.1\t0.2
!series_matrix_table_end
"""


@pytest.fixture
def beta(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    ids, sites = [f"s{i}" for i in range(36)], [f"cg{i}" for i in range(30)]
    beta = pd.DataFrame(random.uniform(size=(30, 36)).round(4), sites, ids)
    beta.to_csv("beta.csv")
    beta.to_csv("beta.csv.gz")
    columns = {"age": random.normal(50, 9, 36), "slide": [7001, 7002, 7003] * 12, "site": "north"}
    pd.DataFrame({"id": ids, **columns})[::-1].to_csv("samples.csv", index=False)
    pd.DataFrame({"site": sites, "gene": ["A", "A;B", ""] * 10}).to_csv("genes.csv", index=False)
    (tmp_path / "study.toml").write_text(
        '[methylation]\npath = "beta.csv"\nexclude = "cg0"\n[samples]\npath = "samples.csv"\n'
        'phenotypes = "age"\ncovariates = "slide"\ncategorical = "slide"\n'
        '[genes]\npath = "genes.csv"\n[association]\nstatistic = "linear"\n'
        '[direction]\nsites = "none"'
    )
    return beta


def test_a_study_and_keywords_give_the_same_dataset(beta):
    ds = ww.load("study.toml")
    np.testing.assert_array_equal(ds["methylation"], beta.iloc[1:])
    assert ds["site"].values.tolist() == beta.index[1:].tolist()
    assert ds.attrs["scale"] == "beta"
    assert set(ds["site_"].values) == {"north"}
    by_keywords = ww.load("beta.csv", "samples.csv", categorical="slide", exclude={"cg0"})
    xr.testing.assert_identical(by_keywords, ds)


def test_scanning_what_was_loaded_equals_running_the_study(beta):
    ds, genes = ww.load("study.toml"), ww.load_genes("study.toml")
    scanned = ww.scan(ds, "age", "slide", genes, statistic="linear", directions=False)
    ran = ww.run("study.toml")
    xr.testing.assert_allclose(scanned.sites["p"], ran.sites["p"])
    xr.testing.assert_allclose(scanned.genes["p"], ran.genes["p"])
    assert scanned.genes["n_sites"].values.ravel().tolist() == [19, 10]


@pytest.mark.parametrize("name", ["beta.csv", "beta.csv.gz"])
def test_a_large_matrix_is_lazy(beta, monkeypatch, name):
    monkeypatch.setattr(loading, "MOST_CELLS_IN_MEMORY", 400)
    monkeypatch.setattr("whichway.io.matrices.delimited.PART_BYTES", 2000)
    values = ww.load(name)["methylation"]
    assert len(values.chunks[0]) > 1
    np.testing.assert_array_equal(values, beta)


def test_a_series_matrix_is_its_own_sample_table(tmp_path):
    (tmp_path / "series.txt").write_text(SERIES)
    assert ww.load(tmp_path / "series.txt")["age"].to_series().to_dict() == {"GSM2": 45, "GSM1": 31}


def test_a_store_is_its_own_sample_table(beta):
    ds = ww.load("beta.csv", "samples.csv")[["methylation", "age"]]
    ds.to_netcdf("cohort.nc", engine="h5netcdf")
    xr.testing.assert_equal(ww.load("cohort.nc"), ds)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["beta.csv"], {"exlude": []}, "Did you mean 'exclude'"),
        (["study.toml"], {"id": "id"}, "holds its own options"),
        (["beta.csv"], {"phenotypes": "age"}, "give the path of the sample table"),
        (["twice.csv"], {}, "duplicate sites: 'cg0'"),
    ],
)
def test_refusals(beta, arguments, options, message):
    beta.iloc[[0, 1, 0]].to_csv("twice.csv")
    with pytest.raises(ww.InputError, match=message):
        ww.load(*arguments, **options)


def test_tables_in_memory_give_what_their_files_give(beta):
    table, genes = pd.read_csv("samples.csv"), pd.read_csv("genes.csv")
    expected = ww.load("beta.csv", "samples.csv", "genes.csv", candidates="B", categorical="slide")
    for matrix, samples in (
        (beta, table),
        (beta.T, table.set_index("id")),
        (beta.reset_index(names="probe"), table.to_dict("list")),
        (xr.DataArray(beta, dims=("site", "sample")), "samples.csv"),
        ("beta.csv", table),
    ):
        found = ww.load(matrix, samples, genes, candidates="B", categorical="slide")
        xr.testing.assert_allclose(
            found.drop_vars(["slide", "site_"]), expected.drop_vars(["slide", "site_"])
        )
        assert list(found["slide"].values) == list(expected["slide"].values)
    with pytest.raises(ww.InputError, match="never joined by position"):
        ww.load(beta, table[["age"]])


def test_a_bare_array_follows_its_table_s_order(beta):
    table = pd.read_csv("samples.csv")[::-1]
    for values, samples in ((beta.to_numpy(), table), (beta.to_numpy().T, table.set_index("id"))):
        found = ww.load(values, samples, sites=beta.index)
        np.testing.assert_array_equal(found["methylation"].loc[:, "s3"], beta["s3"])
        assert list(found["site"].values) == list(beta.index)
    nameless = ww.load(beta.to_numpy(), {"age": table["age"].to_numpy()})
    np.testing.assert_array_equal(nameless["age"], table["age"])
    for values, message in ((np.ones((36, 36)), "square"), (np.ones((5, 35)), "does not fit")):
        with pytest.raises(ww.InputError, match=message):
            ww.load(values, table)
    with pytest.raises(ww.InputError, match="come with a DataFrame"):
        ww.load(beta.to_numpy(), "samples.csv")


def test_a_file_for_each_gene_gives_the_genes(beta, tmp_path):
    (tmp_path / "by gene").mkdir()
    beta[:3].to_csv("by gene/beta_FGF5.csv")
    beta[2:6].iloc[:, ::-1].T.to_csv("by gene/beta_HLA-A.csv")
    (tmp_path / "study.toml").write_text(
        '[methylation]\npath = "by gene/*.csv"\n[samples]\npath = "samples.csv"\n'
        'phenotypes = "age"\n[association]\nstatistic = "linear"\n[direction]\nsites = "none"\n'
    )
    ds = ww.load("by gene", "samples.csv")
    np.testing.assert_array_equal(ds["methylation"], beta[:6])
    for result in (ww.scan(ds, "age", statistic="linear", directions=False), ww.run("study.toml")):
        assert result.table("genes").set_index("gene")["n_sites"].to_dict() == {
            "FGF5": 3,
            "HLA-A": 4,
        }
    for source in ("study.toml", "by gene/*.csv"):
        assert ww.load_genes(source).groupby("gene").size().to_dict() == {"FGF5": 3, "HLA-A": 4}
    assert ww.load("by gene", candidates="FGF5").sizes["site"] == 3
    (beta[2:6] / 2).to_csv("by gene/beta_HLA-A.csv")
    with pytest.raises(ww.InputError, match="duplicate sites: 'cg2'"):
        ww.load("by gene")


def test_sites_numbered_within_each_gene_and_files_that_are_no_genes(beta):
    for start, name in enumerate(["ACE", "AGT"]):
        beta[start::15].set_axis(["CpG1", "CpG2"]).to_csv(f"{name}.csv")
        beta[start::15].to_csv(f"chr{start + 1}.csv")
    sites = ww.load(["ACE.csv", "AGT.csv"], "samples.csv")["site"].values
    assert list(sites) == ["ACE_CpG1", "ACE_CpG2", "AGT_CpG1", "AGT_CpG2"]
    assert "gene" not in ww.load("chr*.csv").coords


def test_the_dataset_carries_the_genome_build(beta):
    pd.DataFrame({"site": beta.index, "gene": "A", "chr": 1, "pos": 9}).to_csv("g.csv", index=False)
    assert ww.load("beta.csv", genes="g.csv", build="hg19").attrs["build"] == "hg19"
