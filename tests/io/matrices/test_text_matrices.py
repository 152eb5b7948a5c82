import csv
import gzip
import json

import numpy as np
import pandas as pd
import pytest

from whichway.data.matrix import Rows, read_where
from whichway.io.matrices import source
from whichway.io.matrices.options import MatrixOptions
from whichway.io.opening import open_matrix
from whichway_core import InputError

pytestmark = pytest.mark.usefixtures("small_parts")

QUOTED = {"quoting": csv.QUOTE_NONNUMERIC}
SPELLINGS = {
    "plain": lambda f: f.to_csv(),
    "write.csv": lambda f: f.to_csv(na_rep="NA", **QUOTED),
    "write.csv2": lambda f: f.to_csv(sep=";", decimal=",", na_rep="NA"),
    "write.table": lambda f: f.to_csv(sep=" ", index_label=False, na_rep="NA", **QUOTED),
    "tabs without a first name": lambda f: f.to_csv(sep="\t", index_label=False, na_rep="NaN"),
    "spaces and decimal commas": lambda f: f.to_csv(sep=" ", decimal=",", na_rep="NA"),
    "quoted decimal commas": lambda f: f.to_csv(decimal=","),
    "all quoted": lambda f: f.to_csv(quoting=csv.QUOTE_ALL),
    "windows": lambda f: "\ufeff" + f.to_csv(lineterminator="\r\n"),
    "stray spaces": lambda f: f.to_csv().replace(",", " , "),
    "blank rows": lambda f: f.to_csv().replace("\n", "\n\n,,,,,\n"),
    "title": lambda f: "Betas, normalised\n\n" + f.to_csv(),
    "padded title": lambda f: "Betas;;;;;\n;;;;;\n" + f.to_csv(sep=";"),
    "comments": lambda f: "# a, b\n" + f.to_csv().replace("\ncg00000007", "\n# c\ncg00000007"),
    "group row": lambda f: "group,a,a,b,b,b\n" + f.to_csv(),
    "trailing separator": lambda f: f.to_csv(na_rep="NA").replace("\n", ",\n"),
    "write.table, trailing tab": lambda f: f.to_csv(
        sep="\t", index_label=False, na_rep="NA"
    ).replace("\n", "\t\n"),
    "write.table, title": lambda f: "Betas\t\t\t\t\n\n" + f.to_csv(sep="\t", index_label=False),
    "no last line break": lambda f: f.to_csv().rstrip("\n"),
    "row numbers": lambda f: f.reset_index(names="ID_REF").to_csv(),
    "annotation": lambda f: f.assign(CHR=7, Gene="A,B", note="x").to_csv(),
}


@pytest.mark.parametrize("name", ["m.csv", "m.csv.gz"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_exact_values(spelling, name, betas, write, load):
    pd.testing.assert_frame_equal(
        load(write(SPELLINGS[spelling](betas), name)), betas, check_exact=True
    )


@pytest.mark.parametrize(
    "spelling", ["plain", "write.csv2", "write.table", "windows", "blank rows"]
)
def test_sites_as_columns(spelling, betas, write, load):
    pd.testing.assert_frame_equal(
        load(write(SPELLINGS[spelling](betas.T))), betas, check_exact=True
    )


def test_orientation_follows_the_sample_ids_when_sites_have_free_names(betas, write, load):
    betas.index = [f"ELOVL2_{number}" for number in range(len(betas))]
    for frame in (betas, betas.T):
        assert load(write(frame.to_csv()), ["X007", "S.2", "S3", "S.4"]).equals(betas)


def test_a_title_as_wide_as_the_table_is_not_its_header(write, load):
    assert list(load(write("Cohort A, wave 2\nsite,1,2\ncg1,0.1,0.2\n"), ["1", "2"])) == ["1", "2"]
    assert list(load(write("My own study\nid a b\ncg1 0.1 0.2\n"))) == ["a", "b"]


def test_ids_on_both_sides_need_the_option(write, load):
    path = write(",1,2\n1,0.1,0.2\n2,0.3,0.4\n")
    with pytest.raises(InputError, match="sites_in"):
        load(path, ["1", "2"])
    assert load(path, ["1", "2"], sites_in="columns").loc["2", "1"] == 0.2


def test_phenotypes_beside_site_columns_are_left_out(betas, write, gather):
    matrix = open_matrix(write(betas.T.assign(age=44.5, sex="F").to_csv()))
    assert gather(matrix).equals(betas)
    assert matrix.record["columns_left_out"] == {"age": "not a site id", "sex": "text"}


def test_chromosome_and_position_make_an_id(write, load):
    frame = load(write("chr,pos,a,b\nchr1,10,0.1,0.2\nchr1,20,0.3,0.4\n"))
    assert (list(frame.index), list(frame)) == (["chr1:10", "chr1:20"], ["a", "b"])


def test_repeated_samples_stay_and_infinity_is_missing(write, load):
    frame = load(write("id,a,a\ncg1,Inf,0.5\ncg2,-inf,0.25\n"))
    assert list(frame) == ["a", "a"]
    np.testing.assert_array_equal(frame, [[np.nan, 0.5], [np.nan, 0.25]])


@pytest.mark.parametrize(
    "text",
    [
        "ID_REF,a,b,b_Detection_P_value,a_Detection_P_value\ncg1,0.1,0.2,0.5,0\n",
        "ID_REF\ta\tDetection Pval\tb\tDetection Pval\ncg1\t0.1\t0\t0.2\t0.5\n",
        "ID_REF,a,Detection.Pval,b,Detection.Pval.1\ncg1,0.1,0.01,0.2,0.5\n",
        "ID_REF a a_pval b b_pval\ncg1 0.1 <1E-16 0.2 0.5\n",
        "TargetID,a.AVG_Beta,a.Intensity,a.Detection Pval,b.AVG_Beta,b.Intensity,b.Detection Pval\n"
        "cg1,0.1,900,0,0.2,800,0.5\n",
    ],
)
def test_detection_p_values_mask_their_own_sample(text, write, load):
    path = write(text)
    assert load(path).equals(pd.DataFrame({"a": [0.1], "b": [np.nan]}, index=["cg1"]))
    assert list(next(open_matrix(path).parts()).read().dropped.values()) == [1]
    assert load(path, detection_p=1).loc["cg1", "b"] == 0.2


def test_intensities_take_illuminas_offset_and_reads_do_not(write, load):
    header = (
        "id,a Unmethylated signal,b Methylated signal,a Methylated signal,b Unmethylated signal"
    )
    frame = load(write(f"{header}\ncg1,300,1000,600,900\n"))
    assert frame.loc["cg1"].to_dict() == {"a": 0.6, "b": 0.5}
    frame = load(write("id,a_meth,a_unmeth\nchr1:5,6,2\nchr1:9,1,1\n"))
    np.testing.assert_array_equal(frame["a"], [0.75, np.nan])


def test_statistics_and_a_leftover_header_are_left_out(write):
    samples = [f"X2012474800{number}_R01C01" for number in range(10, 16)]
    text = (
        '"#removed 1, 2",,,,,,,,,\nID_REF,SAMPLE 1,Detection Pval,,,,,,,\n'
        f"cpgnames,Group1,f,pval,{','.join(samples)}\ncg1,0.5,12.7,0.01{',0.3' * 6}\n"
    )
    matrix = open_matrix(write(text))
    assert matrix.samples == samples
    assert set(json.loads(json.dumps(matrix.record))["columns_left_out"]) == {"Group1", "f", "pval"}


@pytest.mark.parametrize("name", ["series.txt", "series.txt.gz"])
def test_series_matrix(name, betas, write, load):
    table = betas.to_csv(sep="\t", index_label="ID_REF", na_rep="null")
    text = f'!Series_title\t"A, b"\n\n!series_matrix_table_begin\n{table}'
    assert load(write(text + "!series_matrix_table_end\n", name)).equals(betas)
    with pytest.raises(InputError, match="cut short"):
        load(write(text, name))
    with pytest.raises(InputError, match="supplementary"):
        load(write('!series_matrix_table_begin\n"ID_REF"\t"GSM1"\n!series_matrix_table_end', name))


@pytest.mark.parametrize(
    ("scale", "transform"),
    [("beta", lambda b: b), ("percent", lambda b: 100 * b), ("M", lambda b: np.log2(b / (1 - b)))],
)
def test_scale_is_told_and_values_keep_it(scale, transform, betas, write, gather):
    matrix = open_matrix(write(transform(betas).to_csv()))
    assert matrix.record["scale"] == scale
    assert gather(matrix).equals(transform(betas))


def test_a_code_for_missing_is_refused_until_declared(betas, write, load):
    path = write(betas.fillna(-9).to_csv())
    with pytest.raises(InputError, match=r"missing = \[-9\]"):
        load(path)
    assert load(path, missing=("-9",)).equals(betas)
    with pytest.raises(InputError, match=r"missing = \[-9\]"):
        load(write(np.log2(betas / (1 - betas)).where(betas < 0.7, -9).to_csv()))
    assert load(write(betas.to_csv(na_rep="fail")), missing=("FAIL",)).equals(betas)


@pytest.mark.parametrize("name", ["m.csv", "m.csv.gz"])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("cgx,0.1,0.2", "line 52: this row has 3 cells where 6"),
        ("cgx,0.1,0.2,0.1,0.2,0.1,0.2", "line 52: this row has 7 cells"),
        ("cgx,0.1,0.2,0.1.3,0.2,0.1", "line 52, column 's3': '0.1.3' is not a number"),
        ("cgx,0.1,oops,0.1,0.2,0.1", "line 52, column 'S-2': 'oops'"),
        (",0.1,0.2,0.1,0.2,0.1", "line 52: this row has no site id"),
    ],
)
def test_a_bad_row_is_named_by_its_line(row, message, name, betas, write, load):
    lines = betas.to_csv().splitlines()
    lines[20:20], lines[51:51] = [""], [row]
    with pytest.raises(InputError, match=f"{name}, {message}"):
        load(write("\n".join(lines) + "\n", name))


@pytest.mark.parametrize("name", ["m.csv", "m.csv.gz"])
def test_a_last_number_cut_short_is_refused(name, betas, write, load):
    with pytest.raises(InputError, match="cut short"):
        load(write(betas.fillna(0.5).to_csv(float_format="%.6f")[:-3], name))


def test_a_truncated_gzip_is_refused(betas, tmp_path, load):
    (tmp_path / "m.gz").write_bytes(gzip.compress(betas.to_csv().encode())[:-200])
    with pytest.raises(InputError, match=r"m\.gz, at or after line \d+: .* truncated"):
        load(tmp_path / "m.gz")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b,\ncg1,0.1,0.2\ncg2,0.3,0.4\n", "one cell too far left"),
        ("id,a,b\ncg1,0.1,0.2\nTotal,0.1,0.2\n", "'Total'"),
        ("chr,pos,a\n1,5,0.1\n1,9,0.2\nTotal,14,0.3\n", "'Total:14'"),
        ("id,a,b\ncg1,10%,20%\n", "'10%' is not a number"),
        ("id,a Methylated,a Unmethylated\ncg1,5.432,928\n", "thousands separator"),
        ("id,a,b\n", "no rows"),
        ("cg1,0.1,0.2\ncg2,0.3,0.4\n", "starts with values"),
        ("a,b\n0.1,0.2\n0.3,0.4\n", "no column of site ids"),
        ("id,a,b\ncg1,5432,928\ncg2,5823,1946\n", "not beta, percent or M"),
        ("id,a Methylated,b Unmethylated\ncg1,1,2\n", "lacks its partner"),
        ("id,a,b,Detection Pval,Detection Pval\ncg1,0.1,0.2,0,0\n", "neither names a sample"),
    ],
)
def test_what_is_not_a_matrix_is_explained(content, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write(content))


def test_limits(betas, write, monkeypatch):
    monkeypatch.setitem(source.LIMITS, "samples", (4, ""))
    with pytest.raises(InputError, match="limit is 4"):
        open_matrix(write(betas.to_csv()))


@pytest.mark.parametrize(("name", "portable"), [("rows.csv.gz", True), ("columns.csv", False)])
def test_what_cannot_be_read_by_block_is_stored_once(
    name, portable, betas, write, gather, tmp_path
):
    path = write((betas if portable else betas.T).to_csv(), name)
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def stores(**options):
        matrix = open_matrix(
            path, options=MatrixOptions(**options), scratch=lambda: scratch, portable=portable
        )
        assert not matrix.sequential
        assert gather(matrix).equals(betas)
        return {(store.name, store.stat().st_mtime_ns) for store in scratch.iterdir()}

    first = stores()
    assert len(first) == 1
    assert stores() == first
    assert len(stores(missing=(-9,))) == 2


@pytest.mark.parametrize(
    "text",
    [
        "id,a_meth,a_unmeth\nchr1:5,6000,2000\nchr1:9,1,1\n",
        "id,a_meth,a_unmeth\nELOVL2_1,6000,2000\nELOVL2_2,1,1\n",
        "id,a Methylated reads,a Unmethylated reads\ncg01,6000,2000\ncg02,1,1\n",
        "id,a_cov,a_meth\ncg01,8000,6000\ncg02,2,1\n",
    ],
)
def test_deep_reads_take_no_offset_and_keep_their_depth(text, write):
    rows = next(open_matrix(write(text)).parts()).read()
    np.testing.assert_array_equal(rows.values, [[0.75], [np.nan]])
    assert rows.depths.tolist() == [[8000], [2]]


def test_signals_that_could_be_either_need_the_key(write, load):
    path = write("id,a_meth,a_unmeth\ncg01,600,300\n")
    with pytest.raises(InputError, match='signals = "reads"'):
        load(path)
    assert load(path, signals="reads").iloc[0, 0] == 2 / 3
    assert load(path, signals="intensities").iloc[0, 0] == 0.6
    with pytest.raises(InputError, match="more methylated reads than reads"):
        load(write("id,a_meth,a_cov\ncg01,75,20\n"))
    with pytest.raises(InputError, match="may hold percentages"):
        load(path := write("id,a_meth,a_cov\ncg01,75,2000\n"))
    assert load(path, scale="percent").to_dict("list") == {"a": [75]}


def test_sites_named_after_genes_are_not_annotation(write, load):
    text = "sample,GeneA_CpG1,GeneA_CpG2,x1\n" + "".join(f"P{i},{i % 3},NA,7\n" for i in range(9))
    assert list(load(write(text)).index) == ["GeneA_CpG1", "GeneA_CpG2", "x1"]


@pytest.mark.parametrize("transposed", [False, True])
def test_m_values_after_the_first_rows_are_refused(transposed, write, load):
    values = np.random.default_rng(0).uniform(0.01, 0.99, (60, 30))
    values[25:] = np.log2(values[25:] / (1 - values[25:]))
    frame = pd.DataFrame(values).rename(index="cg{}".format, columns="S{}".format)
    if transposed:
        frame = frame.set_axis(map("S{}".format, range(60)))
        frame.columns = list(map("cg{}".format, range(30)))
    with pytest.raises(InputError, match="off the beta scale"):
        load(write(frame.to_csv()))
    assert load(write(frame.to_csv()), scale="M").size == frame.size


def test_betas_less_a_half_are_not_m_values(betas, write):
    assert open_matrix(write((betas - 0.5).to_csv())).record["scale"] == "beta"


def test_a_report_ends_at_its_next_section(betas, write, load):
    table = betas.to_csv(sep="\t", index_label="TargetID")
    text = f"[Header]\nProject\tx\n[Sample Methylation Profile]\n{table}[Samples Table]\n1\ta\n"
    assert load(write(text)).equals(betas)


def test_a_matrix_as_a_spreadsheet_saves_it(betas, write, load):
    assert load(write(betas.to_csv(sep="\t").encode("utf-16"))).equals(betas)
    broken = betas.rename(columns={"S 4": "S\n4"}).to_csv()
    assert load(write(broken)).equals(betas)


def test_positions_as_r_writes_them(write, load):
    assert list(load(write("chr,pos,a\n1,99,0.1\n1,1e+05,0.2\n")).index) == ["1:99", "1:100000"]


def test_positions_with_thousands_separators(write, load):
    assert list(load(write("chr;pos;a\n1;1.234;0,1\n1;9.876;0,2\n")).index) == ["1:1234", "1:9876"]


def test_several_matrices_are_joined_by_sample(betas, write, load):
    write(betas[:20].to_csv(), "genes/a.csv")
    write(betas[20:45].iloc[:, ::-1].T.to_csv(), "genes/b.csv")
    last = write(betas[45:].drop(columns="s3").to_csv(), "genes/c.csv")
    betas.loc[betas.index[45:], "s3"] = np.nan
    assert load(last.with_name("*.csv")).equals(betas)
    with pytest.raises(InputError, match="different kinds of value"):
        load([last, write((100 * betas).to_csv())])
    with pytest.raises(InputError, match="other samples"):
        load([last, write(betas.add_prefix("other").to_csv())])


@pytest.mark.parametrize("name", ["m.csv", "m.csv.gz"])
@pytest.mark.parametrize("spelling", ["write.csv", "write.table", "comments", "row numbers"])
def test_reading_rows_by_id_equals_choosing_among_all(spelling, name, betas, write):
    def choose(ids):
        return np.flatnonzero([site.endswith("7") for site in ids])

    parts = open_matrix(write(SPELLINGS[spelling](betas), name)).parts()
    rows = Rows.join([read_where(part, choose) for part in parts])
    assert list(rows.sites) == list(betas.index[7::10])
    np.testing.assert_array_equal(rows.values, betas[7::10])


def test_a_very_long_id_is_chosen_by_its_whole_name(betas, write):
    betas.index = ["x" * 400 + site for site in betas.index]
    parts = open_matrix(write(betas.to_csv())).parts()
    found = [read_where(part, lambda ids: np.flatnonzero(ids == betas.index[3])) for part in parts]
    np.testing.assert_array_equal(Rows.join(found).values, betas[3:4])


@pytest.mark.parametrize(("scale", "factor"), [("beta", 1), ("percent", 100)])
def test_a_stated_scale_does_not_let_a_code_through(scale, factor, betas, write, load):
    with pytest.raises(InputError, match=r"missing = \[-9\]"):
        load(write((factor * betas).fillna(-9).to_csv()), scale=scale)
    assert load(write((300 * betas).to_csv()), scale=scale).equals(300 * betas)


def test_a_negative_count_is_missing(write, load):
    frame = load(write("id,a_meth,a_unmeth\nchr1:5,-9,20\nchr1:9,5,15\n"))
    np.testing.assert_array_equal(frame["a"], [np.nan, 0.25])


@pytest.mark.parametrize("header", [",1,2,3\n", ",X1,X2,X3\n"])
def test_row_numbers_in_the_header_above_a_row_of_ids(header, write):
    rows = ["FOLIO,3,1,2\n", "cg1,10.5,20.5,30.5\n"]
    for body in (rows, rows[::-1]):
        with pytest.raises(InputError, match="'FOLIO' seems to hold sample ids"):
            open_matrix(write(header + "".join(body)), sample_ids=list("123"), id_names=["FOLIO"])
