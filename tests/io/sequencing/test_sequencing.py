import numpy as np
import pandas as pd
import pytest

from whichway.io.opening import open_matrix
from whichway_core import InputError

pytestmark = pytest.mark.usefixtures("small_parts")


def coverage(chromosome, position, methylated, unmethylated, span=0):
    percent = 100 * methylated / (methylated + unmethylated)
    return f"{chromosome}\t{position}\t{position + span}\t{percent}\t{methylated}\t{unmethylated}\n"


def bedmethyl(start, code, modified, depth, strand="+", gap="\t"):
    first = ["chr1", start, start + 1, code, depth, strand, start, start + 1, "255,0,0", depth]
    counts = [f"{100 * modified / depth:.2f}", modified, depth - modified, 0, 0, 0, 0, 0]
    return "\t".join(map(str, first)) + gap + gap.join(map(str, counts)) + "\n"


def test_merge_equals_an_outer_join_whatever_the_order(write, load, gather, tmp_path):
    rng = np.random.default_rng(2)
    expected = {}
    for sample in range(7):
        lines, betas = [], {}
        for chromosome in rng.permutation(["1", "2", "10", "X"])[:3]:
            for position in rng.choice(60, 30, replace=False) + 1:
                methylated, unmethylated = rng.integers(0, 6), rng.integers(1, 6)
                name = chromosome if sample % 2 else f"chr{chromosome}"
                lines.append(coverage(name, position, methylated, unmethylated))
                if (depth := methylated + unmethylated) >= 4:
                    betas[f"chr{chromosome}:{position}"] = methylated / depth
        write("".join(lines), f"calls/s{sample}_R1_val_1_bismark_bt2_pe.bismark.cov.gz")
        write("track type=bedGraph\n", f"calls/s{sample}_R1_val_1_bismark_bt2_pe.bedGraph.gz")
        expected[f"s{sample}"] = betas
    merged = load(tmp_path / "calls", min_depth=4)
    assert merged.sort_index().equals(pd.DataFrame(expected).sort_index())
    assert list(merged.index.str.split(":").str[0].unique()) == ["chr1", "chr2", "chr10", "chrX"]
    assert load(tmp_path / "calls" / "*.cov.gz", min_depth=4).equals(merged)
    stored = open_matrix(tmp_path / "calls", scratch=lambda: tmp_path, portable=True)
    direct = open_matrix(tmp_path / "calls", threads=3)
    assert gather(direct).equals(gather(stored))
    assert next(stored.parts()).read().dropped == next(direct.parts()).read().dropped != {}


def test_every_format_names_the_same_cytosine_alike(write, load):
    files = [
        write(coverage("chr1", 101, 3, 7), "a.cov"),
        write(coverage("chr1", 100, 3, 7, span=1), "b.bismark.zero.cov"),
        write(coverage("chr1", 101, 3, 7, span=1), "c.CpG_report.merged_CpG_evidence.cov"),
        write('track type="bedGraph"\n' + coverage("chr1", 100, 3, 7, span=1), "d_CpG.bedGraph"),
        write("chr1\t101\t+\t3\t7\tCG\tCGA\nchr1\t102\t-\t0\t0\tCG\tCGT\n", "e.CpG_report.txt"),
        write(coverage("chr1", 100, 3, 7, span=2), "f.CpG_report.merged_CpG_evidence.cov"),
        write("chr1\t100\t101\t.\t10\t+\t100\t101\t0,255,0\t10\t30\n", "g.bed"),
    ]
    assert load(files).to_dict("index") == {"chr1:101": dict.fromkeys("abcdefg", 0.3)}
    for gap in "\t ":
        path = write(bedmethyl(100, "m", 3, 10, gap=gap), "g.bedmethyl")
        assert load(path).to_dict() == {"g": {"chr1:101": 0.3}}


def test_an_ambiguous_start_is_not_guessed(write, load):
    path = write(coverage("chr1", 100, 3, 7, span=1), "a.cov")
    with pytest.raises(InputError, match="zero_based"):
        load(path)
    assert list(load(path, zero_based=True).index) == ["chr1:101"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"chr1:101": 0.5, "chr1:102": 0.1}),
        ({"modification": "5hmC"}, {"chr1:101": 0.2, "chr1:102": 0.0}),
        ({"modification": "5mC+5hmC"}, {"chr1:101": 0.7, "chr1:102": 0.1}),
        ({"merge_strands": True, "min_depth": 35}, {"chr1:101": 8 / 40}),
        ({"merge_strands": True, "modification": "5mC+5hmC"}, {"chr1:101": 10 / 40}),
    ],
)
def test_modifications_and_strands(options, expected, write, load):
    rows = [(100, "h", 2, 10), (100, "m", 5, 10), (101, "h", 0, 30, "-"), (101, "m", 3, 30, "-")]
    path = write("".join(bedmethyl(*row) for row in rows), "a.bed")
    assert load(path, **options)["a"].to_dict() == expected


def test_combined_modifications_are_not_passed_off_as_5mc(write, load):
    path = write(bedmethyl(100, "C", 5, 10), "a.bed")
    assert open_matrix(path).record["modification"] == "5mC+5hmC"
    with pytest.raises(InputError, match="no rows for 5mC"):
        load(path, modification="5mC")
    with pytest.raises(InputError, match="files of one kind"):
        load([path, write(bedmethyl(100, "m", 5, 10), "b.bed")])


def test_samples_in_folders_of_their_own(write, load, tmp_path):
    for name in "ab":
        write(bedmethyl(100, "m", 5, 10), f"{name}/pileup.bed")
    assert list(load(tmp_path / "*" / "pileup.bed")) == ["a", "b"]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("chr1\t9\t9\t50\t15\t1", "line 2: 15 methylated reads of 16"),
        ("chr1\t9\t9\t50", "line 2: this row has 4 cells"),
        ("chr1\t9\t9\t50\t-1\t1\n", "line 2, column 5"),
        (coverage("chr1", 5, 1, 1), "chr1:5 .* has several rows"),
    ],
)
def test_damage_is_named(last, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write(coverage("chr1", 5, 5, 5) + last, "a.cov"))


def test_no_site_deep_enough(write, load):
    with pytest.raises(InputError, match="min_depth"):
        load(write(coverage("chr1", 5, 1, 1), "a.cov"))


# Three of ten reads at chr1:101, as each tool writes that.
ONE_CALL = {
    "a.CpG_report.txt": "chr1 101 + 3 7 CG CGA CGAT CGATT AACGAT\nchr1 105 + 9 0 CHH CAA x x x",
    "a.bed": "chr1 100 101 m 10 + 100 101 255,0,0 1 1 0 10 30.00 3 7 0 0 0 0 0",
    "a.wf_mods.bedmethyl": "chr1 100 101 m 10 + 100 101 255,0,0 10 30.00 3 7 0 0 0 0 0 1 2 3",
    "a_CpG.methylKit": "chrBase chr base strand coverage freqC freqT\nchr1.101 chr1 101 F 10 30 70",
    "a.myCpG.txt": "1.101 1 101 R 10 0.3 0.7",
    "a.txt": '"chr" "pos" "N" "X"\n"chr1" 101 10 3',
    "a.biscuit.bed": "chr1 100 101 0.300 10",
    "a_mergecg.bed": "chr1 100 102 0.300 10 C:0.300:10,G:.:0",
    "a.sorted.bed": "chr1 100 101 C CG CG AACGT 0.300 10\nchr1 104 105 C CHH CA AACAT 0.000 9",
    "a.combined.bed": "##version=3\n#chrom begin end\nchr1 100 101 33.8 Total 10 3 7 30.0",
    "a.count.combined.bed": "NC_000001.11 100 101 30.0 Total 10 3 7 0.9 0.1",
    "a.sorted.markDups_CpG.bedGraph": "track type=bedGraph\nchr1 100 101 30 3 7",
    "a_S7_L001_R1_001_val_1_bismark_bt2_pe.bismark.cov": "MT 5 5 0 0 1\nchr1 101 101 30 3 7",
}


@pytest.mark.parametrize("name", ONE_CALL)
def test_each_tool_gives_the_same_call(name, write):
    path = write(ONE_CALL[name].replace(" ", "\t") + "\n", f"calls/{name}")
    matrix = open_matrix(path.parent, sample_ids={"a"})
    (rows,) = (part.read() for part in matrix.parts())
    assert (matrix.samples, rows.sites.tolist()) == (["a"], ["chr1:101"])
    assert (rows.values.item(), rows.depths.item()) == (pytest.approx(0.3), 10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1 100 101 30", "known layout"),
        ("chr1 100 101 3 10", "known layout"),
        ("chr1 100 900 GENE 0 + 100 900 0 2 100,200, 0,600,", "known layout"),
        ("chr1 100 101 0.0 10\nchr1 200 201 30.0 10", "line 2: 300 methylated reads of 10"),
        ("chr pos N X\nchr1 101 3 10", "line 2: 10 methylated reads of 3"),
        (bedmethyl(100, "m,CHH,0", 3, 10), "no rows for 5mC at CpGs"),
        (bedmethyl(100, "m,m,C", 3, 10), "no rows for 5mC at CpGs"),
    ],
)
def test_what_only_resembles_calls_is_refused(text, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write(text, "a.bed"))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"chr1:101": 0.5, "chr1:102": 0.1}),
        ({"merge_strands": True}, {"chr1:101": 8 / 40}),
        ({"merge_strands": True, "modification": "5mC+5hmC"}, {"chr1:101": 10 / 40}),
    ],
)
def test_modkit_rows_that_are_not_the_cpg_are_left_out(options, expected, write, load):
    rows = [
        *[(100, "m,CGCG,2", 7, 11), (100, "m,CG,0", 5, 10), (100, "h,CG,0", 2, 10)],
        *[(100, "m,CG,0", 2, 2, "-"), (101, "m,CG,0", 1, 1), (101, "m,CG,0", 3, 30, "-")],
        *[(100, "a,CG,0", 1, 9), (150, "m,CHH,0", 1, 9), (160, "m,GCH,1", 1, 9)],
    ]
    path = write("".join(bedmethyl(*row) for row in rows), "a.bed")
    assert load(path, **options)["a"].to_dict() == expected


def test_combined_modifications_beside_6ma(write, load):
    path = write(bedmethyl(99, "A", 1, 10) + bedmethyl(100, "C", 5, 10), "a.bed")
    assert load(path)["a"].to_dict() == {"chr1:101": 0.5}


def test_one_file_a_sample_is_chosen(write, load, tmp_path):
    write(coverage("chr1", 101, 3, 7), "calls/a.bismark.cov")
    write(coverage("chr1", 100, 9, 1, span=1), "calls/a.bedGraph.gz.bismark.zero.cov")
    write("chr1\t101\t+\t9\t1\tCG\tCGA\n", "calls/a.CX_report.txt")
    write("chr1\t100\t101\t40\tTotal\t10\t4\t6\t40\n", "calls/b.combined.bed")
    write("chr1\t100\t101\t80\thap1\t5\t4\t1\t80\n", "calls/b.hap1.bed")
    for path in (tmp_path / "calls", tmp_path / "calls" / "*"):
        assert load(path).to_dict("index") == {"chr1:101": {"a": 0.3, "b": 0.4}}
    assert list(load(tmp_path / "calls", sample_ids={"a", "b", "b.hap1"})) == ["a", "b", "b.hap1"]


def test_other_contexts_do_not_count_towards_the_limit_on_sites(write):
    rows = (f"chr1\t{at}\t+\t3\t7\t{'CHH' if at % 10 else 'CG'}\tCNN\n" for at in range(1, 101))
    path = write("\ufeff" + "".join(rows), "a.CX_report.txt")
    assert open_matrix(path).record["estimated_sites"] == 10


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cov", "chr1,101,101,30,3,7"),
        ("a.cov", '"chr1";101;101;30,0;3;7;\n;;;;;;'),
        ("a.cov", "chr start end percent M U\nchr1 101.0 101.0 30.0 3.0 7.0"),
        ("a.txt", "Calls of 2024\n\nchr1\t101\t101\t30\t3\t7"),
        ("a.csv", "My calls,,,\nchr,pos,N,X\n,bp,reads,reads\nchr1,101,10,3"),
        ("a.csv", '"","X","N","chr","pos"\n"1",3,10,"chr1",101'),
        ("a.txt", '"chr" "pos" "N" "X"\n"1" "chr1" 101 10 3'),
    ],
)
def test_calls_as_a_spreadsheet_or_r_saves_them(name, text, write, load):
    assert load(write(text + "\n", name)).to_dict() == {"a": {"chr1:101": 0.3}}


def test_a_matrix_whose_first_row_could_be_calls_stays_a_matrix(write, load):
    frame = load(write("chr,start,end,a,b,c\nchr1,5,5,0,0,0\nchr1,9,9,0.1,0.2,0.3\n"))
    assert frame.loc["chr1:9"].to_dict() == {"a": 0.1, "b": 0.2, "c": 0.3}


def test_a_row_of_totals_is_no_chromosome(write, load):
    with pytest.raises(InputError, match="a row 'Total'"):
        load(write("chr pos N X\nchr1 101 10 3\nTotal 101 10 3\n", "a.txt"))
