from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from whichway.cli.studies import init
from whichway.data.site_ids import id_series
from whichway.study.config import read_study
from whichway.study.inputs import open_inputs
from whichway_core import InputError

IDS = [f"s{i}" for i in range(12)]
SITES = ["cg1", "cg2", "cg3"]


@pytest.fixture
def beta(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    columns = {"age": range(30, 42), "slide": [7001, 7002, 7003] * 4, 'a "b"': random.random(12)}
    pd.DataFrame({"who": IDS, **columns}).to_csv("one.csv", index=False)
    return pd.DataFrame(random.uniform(size=(3, 12)).round(2), SITES, IDS)


@pytest.mark.parametrize("transposed", [False, True])
def test_files_are_told_apart_by_content(beta, transposed):
    (beta.T if transposed else beta).to_csv("two.csv.gz")
    (beta / 1e3).to_csv("detection_p.csv")
    Path("three.txt").write_text("IlmnID\tUCSC_RefGene_Name\ncg1\tA\ncg2\tB\n")
    Path("another_array.csv").write_text("IlmnID,UCSC_RefGene_Name\ncg8,A\ncg9,B\n")
    Path("notes.txt").write_text("Ask about the slides.\n")
    init(covariate=["Age,slide"])
    study = read_study("study.toml")
    assert (study.methylation.path, study.genes.path) == ((Path("two.csv.gz"),), Path("three.txt"))
    assert (study.samples.path, study.samples.id) == (Path("one.csv"), "who")
    assert (study.samples.phenotypes, study.samples.covariates) == (('a "b"',), ("age", "slide"))
    assert study.samples.categorical == ("slide",)
    assert '#   "age": numbers from 30 to 41' in Path("study.toml").read_text()
    assert open_inputs(study).matrix.samples == IDS


def test_patterns_interactions_and_fractions_are_taken_as_in_a_study(beta):
    beta.to_csv("beta.csv")
    init(phenotype=["Age:slide"], covariate=["sl*, cell_NK"])
    samples = read_study("study.toml").samples
    assert (samples.phenotypes, samples.covariates) == (("age:slide",), ("slide", "cell_NK"))
    assert samples.categorical == ("slide",)


def test_sequencing_files_and_a_bed_file(beta):
    Path("calls").mkdir()
    for name in IDS:
        Path(f"calls/{name}.bismark.cov").write_text("chr1\t15\t15\t50\t5\t5\n")
    Path("genes.bed").write_text("chr1\t10\t20\tA\t0\t+\n")
    init(phenotype=["age"])
    assert 'path = "calls/*.cov"' in Path("study.toml").read_text()
    inputs = open_inputs(read_study("study.toml"))
    assert inputs.sites.annotation(id_series(["chr1:15"]))["gene"].tolist() == ["A"]


def test_named_files_and_another_folder(beta):
    beta.to_csv("two.csv")
    beta.to_csv("beta.csv")
    Path("work").mkdir()
    init(methylation=Path("two.csv"), samples=Path("one.csv"), output=Path("work/s.toml"))
    assert read_study("work/s.toml").methylation.path[0].samefile("two.csv")


def test_it_never_overwrites(beta):
    beta.to_csv("two.csv")
    Path("study.toml").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        init()
    assert Path("study.toml").read_text() == "mine"


def test_refusals_leave_no_file(beta):
    with pytest.raises(InputError, match="--methylation and --samples"):
        init()
    beta.add_prefix("other").to_csv("two.csv")
    with pytest.raises(InputError, match=r"Only 0 of the 12 samples in two\.csv"):
        init()
    beta.to_csv("two.csv")
    with pytest.raises(InputError, match="Did you mean 'age'"):
        init(phenotype=["agee"])
    assert not Path("study.toml").exists()


@pytest.mark.parametrize("site", ["cg{}{}", "G{}_CpG{}", "G{}_{}"])
def test_one_matrix_for_each_gene(beta, site):
    Path("one.csv").rename("samples.csv")
    for gene in range(3):
        beta.set_axis([site.format(gene, cpg) for cpg in range(3)]).T.to_csv(f"G{gene}.csv")
    (beta[:2] / 2).set_axis(["CD4T", "NK"]).T.to_csv("cells.csv")
    init(phenotype=["age"])
    study = read_study("study.toml")
    assert [path.name for path in study.methylation.path] == ["G0.csv", "G1.csv", "G2.csv"]
    assert len(open_inputs(study).sites.first.sites) == 9


def test_a_genes_matrix_is_not_taken_for_the_sample_table(beta):
    for gene in "AB":
        beta.set_axis([f"{gene}_CpG{cpg}" for cpg in range(3)]).T.to_csv(f"{gene}.csv")
    init()
    assert read_study("study.toml").samples.path == Path("one.csv")


def test_another_version_of_the_same_sites_is_not_added(beta):
    beta.to_csv("beta.csv")
    (beta / 2).to_csv("raw.csv")
    init()
    assert read_study("study.toml").methylation.path == (Path("beta.csv"),)
