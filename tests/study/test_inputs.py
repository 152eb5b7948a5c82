import json
import pickle

import numpy as np
import pytest

from whichway.data.site_ids import id_series
from whichway.study.config import read_study
from whichway.study.inputs import open_inputs
from whichway_core import InputError

BETA = "site,a,b,c,d\ncg1,.1,.2,.3,.4\ncg2,.5,NA,.7,.8\ncg3,.15,.25,.35,.45\ncg4,.9,.8,.7,.6\n"
SAMPLES = "name,Age,sex\nd,4,F\nb,2,M\na,1,F\nc,3,M\n"
GENES = "site,chr,pos,gene\ncg1,1,10,A;B\ncg2,X,20,B\ncg3,Y,30,\ncg4,2,40,C\n"


@pytest.fixture
def opened(tmp_path):
    def opened(beta=BETA, table=SAMPLES, *, methylation="", samples="", genes=None, files=()):
        path = "*.cov" if beta is None else "beta.csv"
        study = f'[methylation]\npath = "{path}"\n{methylation}\n'
        study += f'[samples]\npath = "samples.csv"\nphenotypes = ["age"]\n{samples}\n'
        study += "" if genes is None else f"[genes]\n{genes}"
        given = {"beta.csv": beta or "", "samples.csv": table, "genes.csv": GENES, **dict(files)}
        for name, text in {**given, "study.toml": study}.items():
            (tmp_path / name).write_text(text)
        return open_inputs(read_study(tmp_path))

    return opened


def rows(inputs, chosen=None):
    part = next(inputs.matrix.parts())
    return pickle.loads(pickle.dumps(part)).read(chosen)


def test_samples_are_joined_by_id(opened):
    inputs = opened(table="name,Age,sex,note\nd,4,F,1\nz,oops,F,2\na,1,F,x\n,9,M,3\nc,-9,M,4\n",
                    samples="missing = -9")  # fmt: skip
    assert inputs.matrix.samples == inputs.samples.index.tolist() == ["a", "c", "d"]
    np.testing.assert_array_equal(inputs.samples["age"], [1, np.nan, 4])
    assert inputs.samples.columns.tolist() == ["age", "sex", "note"]
    assert rows(inputs).values[0].tolist() == [0.1, 0.3, 0.4]
    record = json.loads(json.dumps(inputs.record))["samples"]
    assert (record["id"], record["without_id"]) == ("name", 1)
    assert (record["only_in_matrix"], record["only_in_table"]) == (["b"], ["z"])
    assert inputs.sites.annotation is None
    assert [file.name for file in inputs.files] == ["beta.csv", "samples.csv"]


def test_ids_stay_text_and_match_across_rs_renaming(opened):
    inputs = opened("site,X007,X7,a.1\ncg1,.1,.2,.3\n", "id,age\n7,1\na-1,2\n007,3\n")
    assert inputs.samples["age"].to_dict() == {"007": 3, "7": 1, "a-1": 2}


def test_two_columns_that_match_differently_need_a_choice(opened):
    table = "first,second,age\na,b,1\nb,a,2\nc,c,3\nd,d,4\n"
    with pytest.raises(InputError, match=r"'first', 'second' each match.*id = "):
        opened(table=table)
    assert opened(table=table, samples='id = "second"').samples["age"].tolist() == [2, 1, 3, 4]


@pytest.mark.parametrize(
    ("table", "samples", "message"),
    [
        ("id,age\nw,1\nx,2\ny,3\na,4\n", "", "Only 1 of the 4 .*has 'b'.*has 'w'.*min_matched"),
        ("age\n1\n2\n3\n4\n", "", "never joined by position"),
        (SAMPLES, 'covariates = "sexx"', "line 7, .*no column 'sexx'. Did you mean 'sex'"),
        (SAMPLES, 'covariates = "Age"', "Spell it one way"),
        (SAMPLES.replace("2,M", "two,M"), "", "line 3: 'two' is not a number"),
        (SAMPLES + "a,1,F\n", "", "lines 4 and 6: the id 'a' is repeated.*repeats = "),
        (SAMPLES + "a,7,F\n", 'repeats = "average"', "'age' differs"),
        (SAMPLES + "a,1,M\n", 'repeats = "average"\ncovariates = "sex"', "'sex' differs"),
    ],
)
def test_refusals(opened, table, samples, message):
    with pytest.raises(InputError, match=message):
        opened(table=table, samples=samples)


@pytest.mark.parametrize(
    ("repeats", "ids", "values"),
    [
        ("first", ["a", "c", "d"], [[0.1, 0.3, 0.4], [0.5, 0.7, 0.8]]),
        ("drop", ["c", "d"], [[0.3, 0.4], [0.7, 0.8]]),
        ("average", ["a", "c", "d"], [[0.15, 0.3, 0.4], [0.5, 0.7, 0.8]]),
    ],
)
@pytest.mark.parametrize("by_person", [False, True])
def test_repeats_and_technical_replicates(opened, repeats, ids, values, by_person):
    beta = BETA if by_person else BETA.replace("a,b", "a,a")
    table = "id,age,who\na,1,p1\nb,1,p1\nc,3,\nd,4,\n"
    person = 'person = "who"\n' * by_person
    with pytest.raises(InputError, match=r"replicates of 'p1'" if by_person else "'a' is repeated"):
        opened(beta, table, samples=person)
    inputs = opened(beta, table, samples=f'{person}repeats = "{repeats}"')
    assert inputs.matrix.samples == inputs.samples.index.tolist() == ids
    np.testing.assert_allclose(rows(inputs).values[:2], values)


def test_averaging_rows_averages_measured_covariates(opened):
    table = "id,age,nk,chip\na,1,0.1,x\na,1,0.2,y\nb,2,0.3,x\nc,3,0.3,x\n"
    samples = opened(table=table, samples='covariates = "nk"\nrepeats = "average"').samples
    assert samples["nk"].tolist() == pytest.approx([0.15, 0.3, 0.3])
    assert samples["chip"].isna().tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("methylation", "genes", "sites"),
    [
        ("", "", "cg1 cg2 cg3 cg4"),
        ('sex_chromosomes = "drop"', "", "cg1 cg4"),
        ('sex_chromosomes = "drop_y"', "", "cg1 cg2 cg4"),
        ('exclude = ["cg2", "cg9"]', "", "cg1 cg3 cg4"),
        ('exclude = "plain.txt"', "", "cg2 cg3"),
        ('exclude = "table.csv"', "", "cg1 cg2 cg4"),
        ('exclude = "cg1"', 'candidates = ["b", "C", "Z"]', "cg2 cg4"),
    ],
)
def test_sites_are_left_out_and_counted(opened, methylation, genes, sites):
    files = {"plain.txt": "cg1\r\n\n# cg2\ncg4_TC21\n", "table.csv": "n,TargetID,near\n1,cg3,cg1\n"}
    inputs = opened(methylation=methylation, genes=f'path = "genes.csv"\n{genes}', files=files)
    read = rows(inputs)
    assert read.sites.tolist() == sites.split()
    assert sum(read.dropped.values()) == 4 - len(read.sites)
    second = rows(inputs, np.array([1]))
    assert second.sites[0] == read.sites[1]
    np.testing.assert_array_equal(second.values[0], read.values[1])


def test_only_candidates_are_tested_as_genes(opened):
    inputs = opened(genes='path = "genes.csv"\ncandidates = ["A", "Z"]')
    assert inputs.sites.annotation(id_series(rows(inputs).sites))["gene"].tolist() == ["A"]
    assert inputs.record["genes"]["candidates_not_found"] == ["Z"]


@pytest.mark.parametrize(
    ("methylation", "genes", "message"),
    [
        ('sex_chromosomes = "drop"', None, "line 3, .*chromosomes are not known"),
        ('exclude = ["cg1", "cg2", "cg3", "cg4"]', None, "No site .* is left"),
        ('exclude = "regions.bed"', None, "not site ids like the matrix's"),
        ('exclude = "mask.csv"', None, "'mask' marks rows TRUE or FALSE"),
        ("", 'path = "genes.csv"\ncandidates = "Z"', "has no site for 'Z'"),
        ("", 'path = "genes.csv"\ncandidates = ["A", "1-Mar"]', "look like dates"),
        ("", 'candidates = "A"', "need a gene file"),
        ("", 'path = "other.csv"', "another array.*'cg1'.*'cg7'"),
    ],
)
def test_site_refusals(opened, methylation, genes, message):
    files = {
        "other.csv": "site,gene\ncg7,A\n",
        "regions.bed": "chr1\t5\t90\n",
        "mask.csv": "Probe_ID,mask\ncg1,TRUE\ncg2,FALSE\n",
    }
    with pytest.raises(InputError, match=message):
        opened(methylation=methylation, genes=genes, files=files)


def test_sequencing_sites_have_positions_genes_and_filters(opened):
    calls = "".join(f"{c}\t{p}\t{p}\t50\t5\t5\n" for c, p in [("1", 10), ("1", 11), ("X", 5)])
    files = {"a.cov": calls, "b.cov": calls, "g.bed": "chr1\t10\t20\tA\nchrX\t1\t9\tB\n"}
    inputs = opened(None, methylation='sex_chromosomes = "drop"', files=files)
    table = inputs.sites.annotation(id_series(rows(inputs).sites))
    assert table[["chr", "pos"]].values.tolist() == [["chr1", 10], ["chr1", 11]]
    inputs = opened(None, genes='path = "g.bed"\nflank = 0\ncandidates = "A"', files=files)
    assert inputs.sites.annotation(id_series(rows(inputs).sites))[
        ["gene", "pos"]
    ].values.tolist() == [["A", 11]]


@pytest.mark.parametrize("site", ["cg1999", "cg2000"])
def test_a_short_gene_table_is_looked_for_further_down(opened, monkeypatch, site):
    monkeypatch.setattr("whichway.io.matrices.delimited._PREVIEW_BYTES", 500)
    monkeypatch.setattr("whichway.io.matrices.delimited.PART_BYTES", 2000)
    monkeypatch.setattr("whichway.study.sites.PART_CELLS", 100)
    beta = "site,a,b\n" + "".join(f"cg{i},0.1,0.2\n" for i in range(2000))
    keys = {"genes": 'path = "g.csv"', "files": {"g.csv": f"site,gene\n{site},A\n"}}
    if site == "cg1999":
        assert len(opened(beta, **keys).sites.first.sites) == 2000
    else:
        with pytest.raises(InputError, match="another array"):
            opened(beta, **keys)


def test_with_groups_a_person_may_have_several_samples(opened):
    table, person = "id,age,who\na,1,p1\nb,2,p1\nc,3,p2\nd,4,p3\n", 'person = "who"\n'
    with pytest.raises(InputError, match='groups = "who"'):
        opened(table=table, samples=person)
    assert len(opened(table=table, samples=f'{person}groups = "who"').samples) == 4
