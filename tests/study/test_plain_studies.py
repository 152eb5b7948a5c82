"""Small, hand-made studies: numbered samples, made-up site ids and few columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import whichway as ww
from whichway.data import arrays
from whichway.io.matrices import delimited
from whichway.study import sites as study_sites
from whichway.study.setup.discovery import discover
from whichway.study.setup.template import write_study
from whichway_core import InputError

NUMBERS = [str(number) for number in range(1, 41)]


@pytest.fixture(autouse=True)
def inside_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_matrix(samples, sites=("s1", "s2", "s3")):
    values = np.random.default_rng(0).normal(size=(len(sites), len(samples)))
    frame = pd.DataFrame(values, index=list(sites), columns=samples)
    frame.to_csv("m.csv")
    return frame


def write_table(index=False, **columns):
    pd.DataFrame(columns).rename(lambda row: row + 1).to_csv("t.csv", index=index)


def test_init_does_not_take_numbered_samples_for_a_bed_record(tmp_path):
    write_matrix(NUMBERS)
    write_table(id=NUMBERS, y=np.linspace(0, 1, 40))
    assert discover([tmp_path], None, None, None).methylation[0].name == "m.csv"


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("sample", "site"), [("S", "s"), ("", "x")])
def test_sites_that_loosely_match_the_samples(sample, site, transposed):
    ids = [sample + number for number in NUMBERS]
    frame = write_matrix(ids, [site + number for number in NUMBERS])
    (frame.T if transposed else frame).to_csv("m.csv")
    write_table(id=ids)
    np.testing.assert_array_equal(ww.load("m.csv", "t.csv")["methylation"], frame)


def test_row_numbers_and_ages_are_not_ids():
    write_matrix(NUMBERS)
    ages = [10 + row % 28 for row in range(40)]
    write_table(index=True, id=NUMBERS[::-1], age=ages)
    assert ww.load("m.csv", "t.csv")["age"].values.tolist() == ages[::-1]
    write_table(index=True, id=["P" + number for number in NUMBERS], age=ages)
    with pytest.raises(InputError, match="Only 0 of the 40"):
        ww.load("m.csv", "t.csv")
    assert ww.load("m.csv", "t.csv", id="column 1")["age"].values.tolist() == ages


def test_ids_written_as_floats():
    write_matrix(NUMBERS)
    write_table(id=np.arange(40.0, 0, -1), y=np.arange(40) + 0.5)
    assert ww.load("m.csv", "t.csv")["y"].values.tolist() == (np.arange(40) + 0.5)[::-1].tolist()


def test_a_phenotype_in_the_matrix_is_not_a_site():
    frame = write_matrix(["P" + number for number in NUMBERS], ["s1", "y", "s2"])
    frame.T.rename_axis("sample").to_csv("m.csv")
    assert ww.load("m.csv", "m.csv", phenotypes=["y"])["site"].values.tolist() == ["s1", "s2"]


def test_slides_that_a_spreadsheet_rounded():
    write_matrix(NUMBERS)
    write_table(id=NUMBERS, slide=["2.00144E+11", "2.00145E+11"] * 20)
    assert ww.load("m.csv", "t.csv").sizes["sample"] == 40
    with pytest.raises(InputError, match=r"'slide', line 2: .* a spreadsheet has rounded"):
        ww.load("m.csv", "t.csv", categorical=["slide"])


@pytest.mark.parametrize("title", ["", "Methylation of cohort A\n"])
@pytest.mark.parametrize("style", [{}, {"sep": " ", "index_label": False, "quoting": 2}])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("sites", "samples"), [(1, 9), (2, 9), (3, 9), (9, 1), (9, 2), (9, 3)])
def test_few_columns_under_a_title(sites, samples, transposed, style, title, tmp_path):
    frame = write_matrix(NUMBERS[:samples], [f"site_{number}" for number in range(sites)])
    (tmp_path / "m.csv").write_text(title + (frame.T if transposed else frame).to_csv(**style))
    write_table(id=NUMBERS)
    read = ww.load("m.csv", "t.csv")["methylation"].to_pandas()
    assert read.to_dict() == frame.to_dict()


def test_init_finds_calls_in_a_folder_for_each_sample(tmp_path):
    for name in ("A", "B", "C"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "calls.cov").write_text("1\t100\t100\t50\t5\t5\n")
    write_table(id=["A", "B", "C"])
    assert list(discover([Path()], None, None, None).matrix.samples) == ["A", "B", "C"]


def test_init_with_phenotypes_beside_the_sites():
    frame = write_matrix(NUMBERS, ["cg01", "cg02", "cg03", "bmi"])
    frame.T.rename_axis("sample").to_csv("m.csv")
    both = Path("m.csv")
    write_study(discover([Path()], both, both, None), Path("study.toml"), [], [])
    read = ww.load("study.toml")
    assert read["site"].values.tolist() == ["cg01", "cg02", "cg03"]
    np.testing.assert_array_equal(read["bmi"], frame.loc["bmi"])


def test_init_with_a_gene_column_among_the_phenotypes():
    write_matrix(NUMBERS)
    pd.DataFrame({"ID": NUMBERS, "gene": ["APOE", "none"] * 20}).to_csv("samples.csv")
    found = discover([Path()], None, None, None)
    assert (found.table.path.name, found.genes) == ("samples.csv", None)


def test_gene_tables_from_geo_and_without_a_header():
    rows = "cg01\tA\ncg02\tB\n"
    Path("g.txt").write_text(
        f"^PLATFORM = GPL1\n!platform_table_begin\nID\tgene\n{rows}!platform_table_end\n"
    )
    assert ww.load_genes("g.txt")["gene"].tolist() == ["A", "B"]
    Path("g.txt").write_text(rows)
    with pytest.raises(InputError, match="Add a first row"):
        ww.load_genes("g.txt")


def test_a_phenotype_far_down_the_first_part_is_not_a_site(monkeypatch):
    monkeypatch.setattr(arrays, "PART_CELLS", 2_000_000)
    monkeypatch.setattr(study_sites, "PART_CELLS", 1)
    monkeypatch.setattr(delimited, "_PREVIEW_BYTES", 10_000)
    sites = [f"s{number}" for number in range(1_500)]
    frame = write_matrix(
        ["P" + number for number in NUMBERS], [*sites[:1_400], "y", *sites[1_400:]]
    )
    write_table(id=frame.columns, y=frame.loc["y"].to_numpy())
    assert ww.load("m.csv", "t.csv", phenotypes=["y"])["site"].values.tolist() == sites
