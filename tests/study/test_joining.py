"""Samples are joined by their ids, or the study is refused: never by row numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import whichway as ww
from whichway.cli.studies import init
from whichway.io.errors import UndecidedError
from whichway.io.samples.ids import locate_samples
from whichway_core import InputError

PEOPLE = 24
ID_KINDS = {
    "text": lambda rng: [f"P{number}" for number in rng.permutation(PEOPLE)],
    "numbers": lambda rng: list(map(str, 5001 + rng.permutation(PEOPLE))),
    "row numbers": lambda rng: list(map(str, 1 + rng.permutation(PEOPLE))),
    "with gaps": lambda rng: list(map(str, 1 + rng.permutation(PEOPLE + 6)[:PEOPLE])),
}


@pytest.fixture(autouse=True)
def inside_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(frame, path, name, rng, may_be_row_names=True):
    """With the index as a column of this name, and perhaps row numbers as R or pandas add them."""
    style = rng.choice(
        ["none", "from 1", "from 0", "shuffled", "row names"][: 4 + may_be_row_names]
    )
    if style == "row names":
        frame.to_csv(path)
        return None
    columns = frame.reset_index(names=name)
    if rng.random() < 0.5:
        columns = columns[[*frame.columns, name]]
    columns.index = (rng.permutation if style == "shuffled" else np.arange)(len(frame))
    columns.rename(lambda row: row + (style != "from 0")).to_csv(path, index=style != "none")
    return name


def write_layout(seed):
    """The first site is each person's dbp / 200. Returns the keys that name the id columns."""
    rng = np.random.default_rng(seed)
    ids = ID_KINDS[rng.choice(list(ID_KINDS))](rng)
    table = pd.DataFrame({"dbp": rng.uniform(60, 110, PEOPLE).round(3)}, ids)
    if rng.random() < 0.5:
        table["pulse"] = rng.integers(5, 30, PEOPLE)
    spelling = rng.choice(["cg0000010{}", "GeneA_CpG{}"])
    values = np.column_stack([table["dbp"] / 200, rng.uniform(0.1, 0.9, (PEOPLE, 3))])
    matrix = pd.DataFrame(values, ids, [spelling.format(number) for number in range(4)])
    matrix, table = (f.iloc[rng.permutation(PEOPLE)[rng.choice([0, 3]) :]] for f in (matrix, table))
    keys = {"id": save(table, "t.csv", rng.choice(["FOLIO", "sample_id"]), rng) or "column 1"}
    if rng.random() < 0.6:
        name = save(matrix, "m.csv", rng.choice(["FOLIO", "foliocc", "sample"]), rng)
        keys["sample_column"] = name or "column 1"
    else:
        save(matrix.T, "m.csv", "site", rng)
    return keys, len(matrix.index.intersection(table.index))


def assert_true_join(data, count):
    assert (data.sizes["sample"], data.sizes["site"]) == (count, 4)
    np.testing.assert_allclose(data["methylation"][0] * 200, data["dbp"])


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_any_layout_gives_the_true_join_or_a_refusal(first):
    refused = 0
    for seed in range(first, first + 20):
        keys, count = write_layout(seed)
        assert_true_join(ww.load("m.csv", "t.csv", **keys), count)
        for given in ({}, {"id": keys["id"]}):
            try:
                assert_true_join(ww.load("m.csv", "t.csv", phenotypes="dbp", **given), count)
            except UndecidedError:
                refused += 1
    assert refused <= 15


def write_numbered(matrix_ids, table_ids):
    """As write.csv saves two data frames whose people are in opposite orders."""
    dbp = np.linspace(60.5, 110.5, PEOPLE)
    sites = {f"cg0{site}": dbp / 200 for site in range(4)}
    rows = range(1, PEOPLE + 1)
    pd.DataFrame(sites | matrix_ids, rows).to_csv("m.csv")
    pd.DataFrame({"dbp": dbp} | table_ids).iloc[::-1].set_axis(rows).to_csv("t.csv")


FOLIOS = np.random.default_rng(0).permutation(PEOPLE) + 1


def test_init_writes_its_guess_where_a_run_refuses():
    write_numbered({"foliocc": FOLIOS}, {"FOLIO": FOLIOS})
    with pytest.raises(UndecidedError, match='sample_column = "foliocc"'):
        ww.load("m.csv", "t.csv", id="FOLIO")
    init(phenotype=["dbp"])
    assert 'sample_column = "foliocc"   # a guess' in Path("study.toml").read_text()
    assert_true_join(ww.load("study.toml"), PEOPLE)


@pytest.mark.parametrize("matrix_ids", [{}, {"code": [f"P{n}" for n in FOLIOS]}])
def test_row_numbers_are_no_stand_in_for_ids_even_in_init(matrix_ids):
    write_numbered(matrix_ids, {"id": FOLIOS})
    init(phenotype=["dbp"])
    with pytest.raises(UndecidedError, match="row numbers"):
        ww.load("study.toml")


def test_a_table_with_only_row_numbers_is_not_joined_by_them():
    write_numbered({"id": FOLIOS}, {})
    with pytest.raises(UndecidedError, match=r"t\.csv: 'column 1' may hold row numbers"):
        ww.load("m.csv", "t.csv")


def test_min_matched_is_not_advised_for_numbers():
    write_numbered({"id": FOLIOS}, {"id": FOLIOS + 20})
    with pytest.raises(InputError, match="Only 4 of the 24") as refusal:
        ww.load("m.csv", "t.csv")
    assert "min_matched" not in str(refusal.value)


def test_a_rounded_slide_is_named_as_the_cause():
    Path("m.csv").write_text("site,207723860040_R01C01\ncg01,0.5\n")
    Path("t.csv").write_text("Sample_Name,Sentrix_ID,Sentrix_Position\na,2.07724E+11,R01C01\n")
    with pytest.raises(InputError, match="rounded the long numbers in 'Sentrix_ID'"):
        ww.load("m.csv", "t.csv")


def test_locating_samples_in_another_file():
    found = locate_samples(["X1.a", "b", "c", "b"], ["B", "z", "1-a"], "g.fam")
    assert found.tolist() == [2, 0, -1, 0]
    with pytest.raises(InputError, match=r"Only 1 of the 3 .* g\.fam"):
        locate_samples(["a", "b", "c"], ["a", "y", "z"], "g.fam")
    with pytest.raises(InputError, match="more than once"):
        locate_samples(["a", "b"], ["a", "b", "b"], "g.fam")


def test_a_column_that_matches_half_is_named_before_row_numbers():
    write_numbered({"id": FOLIOS}, {"FOLIO": np.where(FOLIOS % 2, FOLIOS, FOLIOS + 100)})
    with pytest.raises(UndecidedError, match=r"t\.csv: 'FOLIO' matches 12 of the 24") as doubt:
        ww.load("m.csv", "t.csv")
    assert_true_join(ww.load("m.csv", "t.csv", id=doubt.value.likeliest), 12)
