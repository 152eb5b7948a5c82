import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

from whichway.design.column_types import typed_column
from whichway.io.samples.ids import match_ids
from whichway.io.samples.reading import read_samples
from whichway.io.text.tables import find_column, read_table
from whichway_core import InputError

CLEAN = "id,age,sex\n007,41.5,F\n008,,M\n009,60,F\n"
CELLS = {"id": ["007", "008", "009"], "age": ["41.5", "", "60"], "sex": ["F", "M", "F"]}


@pytest.mark.parametrize("expect", [(), ("AGE",)])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        "Age, by sample\n" + CLEAN,
        "Cohort,,\n,,\n" + CLEAN,
        "sep=,\n# note, note, note\n" + CLEAN,
        "#" + CLEAN,
        "[Header],,\nDate,today,\n[Data],,\n" + CLEAN + "[Controls],,\n1,2,3,4\n",
    ],
)
def test_spellings(text, expect, write):
    for name in ("t.csv", "t.csv.gz"):
        assert read_table(write(text, name), expect=expect).to_dict("list") == CELLS


def test_rows_are_indexed_by_line_and_quotes_are_undone(write):
    table = read_table(write('Title\n\nid,note,x\na,"1, ""b""",1\n\nb,"two\nlines",2\n#3,c,3\n'))
    assert table["note"].to_dict() == {4: '1, "b"', 6: "two lines", 8: "c"}


def test_lists_of_genes_do_not_decide_the_separator(write):
    table = read_table(write("site,gene\ncg1,A;B\ncg2,C;D\ncg3,E;F\n"), columns=["GENE", "other"])
    assert table.to_dict("list") == {"gene": ["A;B", "C;D", "E;F"]}


def test_row_names_without_a_header_cell(write):
    table = read_table(write('"age" "sex"\n"a b" 4,5 "F"\n"c" 5,5 "M"\n'))
    assert table.iloc[0].to_dict() == {"column 1": "a b", "age": "4,5", "sex": "F"}


def test_workbooks_and_parquet(tmp_path):
    frame = pd.DataFrame({**CELLS, "age": [41.5, np.nan, 60]})
    frame.set_index("id").to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").to_dict("list") == CELLS
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        frame.head(2).to_excel(book, sheet_name="old", index=False)
        frame.to_excel(book, sheet_name="new", index=False, startrow=2, startcol=1)
    table = read_table(tmp_path / "t.xlsx", sheet="new")
    assert (table.to_dict("list"), table.index[0]) == (CELLS, 4)
    with pytest.raises(InputError, match="'old', 'new'"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "010,5\n", "line 5: this row has 2 cells"),
        (CLEAN + "010,41,5,F\n", "line 5: this row has 4 cells"),
        (CLEAN + '010,41,"F\n\n011,42,M\n', "line 5: a quotation mark"),
        (b"\0\1\2" * 99, "not UTF-8"),
    ],
)
def test_damage_is_named(text, message, write):
    with pytest.raises(InputError, match=message):
        read_table(write(text))


def test_find_column(write):
    assert find_column(["Age", "age"], "age", where="t") == "age"
    assert find_column(["Sample ID"], "sample_id", where="t") == "Sample ID"
    with pytest.raises(InputError, match="Did you mean 'age'"):
        find_column(["age"], "agee", where="t")
    with pytest.raises(InputError, match=r"'age \(column 2\)', 'age \(column 3\)'"):
        find_column(read_table(write("id,age,age\na,1,2\n")).columns, "age", where="t")


def test_sample_sheet_gains_its_sentrix_id(write):
    text = "[Header],,\n[Data],,\nSample_Name,Sentrix_ID,Sentrix_Position\na,200144450018,R04C01\n"
    assert read_samples(write(text))["Sentrix"].tolist() == ["200144450018_R04C01"]


def test_series_matrix_characteristics_go_by_key_not_by_line(write):
    text = (
        '!Series_title\t"t"\n\n!Sample_geo_accession\t"GSM1"\t"GSM2"\n'
        '!Sample_characteristics_ch1\t"age: 41"\t"sex: M"\n'
        '!Sample_characteristics_ch1\t"sex: F"\t""\n!series_matrix_table_begin\n'
    )
    expected = {"geo_accession": ["GSM1", "GSM2"], "age": ["41", ""], "sex": ["F", "M"]}
    assert read_samples(write(text, "s.txt.gz")).to_dict("list") == expected


def typed(*cells, **options):
    return typed_column(pd.Series(cells, range(2, len(cells) + 2), name="x"), where="t", **options)


def test_numbers():
    numbers = typed("1,5", "1,234", "NA", "", "-9,0", "−2", missing=[-9])
    np.testing.assert_array_equal(numbers, [1.5, 1.234, np.nan, np.nan, np.nan, -2])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["41", "unknown", "43"], "line 3: 'unknown' is not a number"),
        (["0", "1", "yes", "1"], "line 4: 'yes'"),
        (["41", "42", "x", "x", "x"], "line 4: 'x'"),
        (["41 kg", "52 kg"], "line 2: '41 kg'"),
        (["900", "1,234"], "could be 1234 or 1.234"),
        (["900", "1.234"], "could be 1234 or 1.234"),
        (["1.5", "2.5", "1,25"], "line 4: '1,25'"),
        (["1", "inf"], "finite"),
    ],
)
def test_doubtful_numbers_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        typed(*cells)


def test_categories():
    levels = typed("Male", "male ", "Male", "Female", "n/a", "None")
    assert list(levels.cat.categories) == ["Female", "Male", "None"]
    assert levels.cat.codes.tolist() == [1, 1, 1, 0, -1, 2]
    assert list(typed("10", "2", "2", "2.0", categorical=True).cat.categories) == ["2", "10"]
    assert typed("+", "-").notna().all()


@pytest.mark.parametrize(
    ("in_matrix", "in_table", "pairs"),
    [
        (["007", "7"], ["7"], {"7": "7"}),
        (["X007", "a.1", "B"], ["007", "a-1", "b"], {"X007": "007", "a.1": "a-1", "B": "b"}),
        (["1-a"], ["X1.a"], {"1-a": "X1.a"}),
        (["a.1"], ["a-1", "a 1"], {}),
        (["a+1"], ["a-1"], {}),
        (["X1", "1"], ["1"], {"1": "1"}),
        (["ab", "AB"], ["Ab"], {}),
        (["Xa"], ["a"], {}),
        (["007", "X010", "100"], ["7", "10", "100"], {"007": "7", "X010": "10", "100": "100"}),
        (["007"], ["7", "008"], {}),
        (["GSM1_200144450018_R04C01"], ["GSM1"], {"GSM1_200144450018_R04C01": "GSM1"}),
        (["GSM1_a"], ["GSM1_b"], {}),
    ],
)
def test_match_ids(in_matrix, in_table, pairs):
    assert match_ids(in_matrix, in_table) == pairs


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("cp1252", "\r\n"), ("utf-16", "\r\n"), ("utf-16-le", "\n"), ("mac_roman", "\r")],
)
def test_text_as_spreadsheets_save_it(encoding, line_end, write):
    text = "id,town\na,León\nb,Mérida\n".replace("\n", line_end)
    assert read_table(write(text.encode(encoding)))["town"].to_dict() == {2: "León", 3: "Mérida"}


@pytest.mark.parametrize("expect", [(), ("sex",)])
def test_a_line_break_in_the_header(expect, write):
    table = read_table(write(CLEAN.replace("age", '"age\n(years,\r\nwhole)"')), expect=expect)
    assert (list(table), list(table.index)) == (["id", "age (years, whole)", "sex"], [4, 5, 6])


def test_quotes_within_cells(write):
    table = read_table(write('"id" "note"\n"1" "a" "x \\"y\\", z"\n"2" "b" "w, v"\n'))
    assert table["note"].tolist() == ['x "y", z', "w, v"]
    assert read_table(write('id,tall\na,70"\nb,61"\n'))["tall"].tolist() == ['70"', '61"']
    series = '!Sample_title\t"a"\t"b"\n!Sample_characteristics_ch1\t"tall: 70""\t"tall: 61""\n'
    assert read_samples(write(series))["tall"].tolist() == ['70"', '61"']


@pytest.mark.parametrize("name", ["t.parquet", "t.rds", "t.sav", "t.dta"])
def test_a_factor_keeps_its_order(name, tmp_path):
    path, codes = tmp_path / name, [2, 1, 2, 1]
    groups = pd.Categorical.from_codes(np.array(codes) - 1, ["control", "case"])
    if name == "t.parquet":
        pd.DataFrame({"g": groups}).to_parquet(path)
    elif name == "t.rds":
        rdata.write_rds(path, pd.DataFrame({"g": groups}))
    else:
        labels = {"g": {1: "control", 2: "case"}, "age": {999: "not recorded"}}
        writer = pyreadstat.write_sav if name == "t.sav" else pyreadstat.write_dta
        frame = pd.DataFrame({"g": codes, "age": [41.0, 999, 52, 60]})
        writer(frame, str(path), variable_value_labels=labels)
        np.testing.assert_array_equal(typed_column(read_samples(path)["age"]), [41, np.nan, 52, 60])
    levels = typed_column(read_samples(path)["g"])
    assert (list(levels.cat.categories), list(levels)) == (["control", "case"], list(groups))


def test_sas_and_its_missing_library(tmp_path, monkeypatch):
    pyreadstat.write_xport(pd.DataFrame({"id": ["a", "b"], "x": [0, 1.5]}), str(tmp_path / "t.xpt"))
    assert read_samples(tmp_path / "t.xpt").to_dict("list") == {"id": ["a", "b"], "x": ["0", "1.5"]}
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r'SAS file .* pip install "\.\[readstat\]"'):
        read_samples(tmp_path / "t.xpt")


def test_a_point_may_part_thousands_where_the_decimal_mark_is_a_comma(write):
    with pytest.raises(InputError, match=r"could be 73045 or 73\.045"):
        typed_column(read_samples(write("id;bmi;income\na;21,5;73.045\n"))["income"])
    assert typed_column(read_samples(write("id;bmi;x\na;21.5;73.045\n"))["x"]).tolist() == [73.045]


def labelled(folder, labels, name="t.dta"):
    """Answers of 1 to 10, and then each code that has a label."""
    writer = pyreadstat.write_sav if name == "t.sav" else pyreadstat.write_dta
    frame = pd.DataFrame({"x": np.array([*range(1, 11), *labels], float)})
    writer(frame, str(folder / name), variable_value_labels={"x": labels})
    return read_samples(folder / name)["x"]


@pytest.mark.parametrize("name", ["t.sav", "t.dta"])
def test_codes_labelled_as_non_answers_are_missing(name, tmp_path):
    labels = {98: "Did not know", 99: "Refused to answer", -8: "-8. Don't know/not sure"}
    assert typed_column(labelled(tmp_path, labels, name)).dropna().tolist() == [*range(1, 11)]


@pytest.mark.parametrize(("code", "label"), [(98, "weiß nicht"), (-3, "Filter"), (0, "N/K")])
def test_a_labelled_code_that_may_be_a_non_answer_is_asked_about(code, label, tmp_path):
    cells = labelled(tmp_path, {code: label})
    with pytest.raises(InputError, match=f"{code} = {label}"):
        typed_column(cells)
    for declared in (code, label, f"{code} = {label}"):
        assert typed_column(cells, missing=[str(declared)]).count() == 10


def test_the_labelled_ends_of_a_scale_are_values(tmp_path):
    labels = {0: "none", 11: "excellent", 99: "99 or more"}
    assert typed_column(labelled(tmp_path, labels)).tolist()[10:] == [0, 11, 99]
