import pandas as pd
import pytest

from whichway.data.site_ids import id_series
from whichway.io.annotation.opening import Glimpse, open_annotation
from whichway.io.annotation.options import GeneOptions
from whichway.study.load import load_genes
from whichway_core import InputError

MANIFEST = """\
Illumina, Inc.,,,,,
[Heading],,,,,,
Loci Count ,5,,,,,
[Assay],,,,,,
IlmnID,Name,Genome_Build,CHR,MAPINFO,UCSC_RefGene_Name,UCSC_RefGene_Group
cg01,cg01,37,1,100,A;A;B,TSS200;Body;Body
cg02,cg02,37,1,200,B,5'UTR
cg03,cg03,37,X,300,,
cg04,cg04,37,2,400,C;D,3'UTR;TSS1500
rs05,rs05,,,,,
[Controls],,,,,,
34648333,STAINING,Red,DNP (High),,,
"""
EPIC_V2 = """\
IlmnID,Name,CHR,MAPINFO,UCSC_RefGene_Name,UCSC_RefGene_Group
cg01_TC21,cg01,chr1,100,A,exon_1
cg01_TC22,cg01,chr1,100,A;B,exon_1;exon_12
cg02_BC11,cg02,chr0,0,,
cg03_TC21,cg03,chr2,300,C,5UTR
cg03_BC21,cg03,chr7,900,C,TSS200
"""
SESAME = """\
CpG_chrm\tCpG_beg\tCpG_end\tprobe_strand\tprobeID\tgenesUniq\tgeneNames\tdistToTSS
chr1\t99\t101\t-\tcg01\tA;B\tA;A;B\t-1500;9000;1501
chr1\t199\t201\t+\tcg02\tNA\tNA\tNA
NA\tNA\tNA\t*\tcg03\tNA\tNA\tNA
"""


def test_a_manifest_gives_each_gene_once_and_positions(write):
    table = load_genes(write("m.csv.gz", MANIFEST))
    assert table.fillna({"gene": ""}).values.tolist() == [
        ["cg01", "A", "chr1", 100],
        ["cg01", "B", "chr1", 100],
        ["cg02", "B", "chr1", 200],
        ["cg03", "", "chrX", 300],
        ["cg04", "C", "chr2", 400],
        ["cg04", "D", "chr2", 400],
    ]


@pytest.mark.parametrize(
    ("text", "regions", "expected"),
    [
        (MANIFEST, "promoter", "cg01:A cg02:B cg04:D"),
        (MANIFEST, "upstream", "cg01:A cg04:D"),
        (MANIFEST, ["body", "3UTR"], "cg01:A cg01:B cg04:C"),
        (EPIC_V2, "Body", "cg01_TC22:B"),
        (EPIC_V2, "promoter", "cg01_TC21:A cg01_TC22:A cg03_TC21:C cg03_BC21:C"),
        (SESAME, "promoter", "cg01:A"),
        (SESAME, "body", "cg01:A cg01:B"),
        ("site,gene,region\ncg1,A;B,enhancer\ncg2,A,other\n", "Enhancer", "cg1:A cg1:B"),
    ],
)
def test_regions_run_parallel_to_genes(write, pairs, text, regions, expected):
    found = pairs(write("m.txt", text), regions=regions)
    assert found == {tuple(pair.split(":")) for pair in expected.split()}


def test_sesame_starts_count_from_zero(write):
    table = load_genes(write("m.tsv", SESAME))
    assert table.fillna({"gene": ""}).values.tolist() == [
        ["cg01", "A", "chr1", 100],
        ["cg01", "B", "chr1", 100],
        ["cg02", "", "chr1", 200],
    ]


def test_replicate_probes_are_sites_of_their_own(write):
    table = load_genes(write("m.csv", EPIC_V2), ["cg01_TC21", "cg02_BC11", "cg03_BC21"])
    assert table.values.tolist() == [
        ["cg01_TC21", "A", "chr1", 100],
        ["cg03_BC21", "C", "chr7", 900],
    ]


def test_merged_replicates_get_all_genes_and_only_an_agreed_position(write):
    table = load_genes(write("m.csv", EPIC_V2), ["cg01", "cg02", "cg03"])
    assert table[["site", "gene"]].values.tolist() == [["cg01", "A"], ["cg01", "B"], ["cg03", "C"]]
    assert table["pos"].tolist() == [100, 100, pd.NA]


def test_an_unsuffixed_table_serves_every_replicate(write, pairs):
    found = pairs(write("g.csv", "site,gene\ncg01,A\n"), ["cg01_TC21", "cg01_BC12", "cg09_TC21"])
    assert found == {("cg01_TC21", "A"), ("cg01_BC12", "A")}


@pytest.mark.parametrize(
    "text",
    [
        "site,gene\ncg1,A\ncg1,B\ncg2,B\ncg3,\n",
        "site,gene\ncg1,A\ncg1,B\ncg1,A\ncg2,B\ncg3,NA\n",
        '\ufeffMy genes\r\n\r\nSITE;Gene\r\n CG1 ;"A; B"\r\n;\r\ncg2;B\r\ncg3;-\r\n',
        '"","ID","Symbol"\n"cg1",1,"A,B"\n"cg2",2,"B"\n"cg3",3,""\n',
        "Gene Symbol\tProbe ID\nA /// B\tcg1\nb\tcg2\nB\tcg1\n---\tcg3\n",
        "#site chr pos gene\ncg1 1 5 A|B\ncg2 1 7 B\n",
    ],
)
def test_spellings_of_one_table_agree(write, pairs, text):
    found = pairs(write("g.txt", text), ["cg1", "cg2", "cg3"])
    assert found == {("cg1", "A"), ("cg1", "B"), ("cg2", "B")}


def test_sequencing_sites_match_by_position(write, pairs):
    expected = {("chr1:5", "A")}
    assert pairs(write("a.csv", "chr,pos,gene\n1,5,A\n"), ["chr1:5", "chr1:6"]) == expected
    assert pairs(write("b.csv", "site,gene\n1:5,A\n"), ["chr1:5", "chr1:6"]) == expected


@pytest.mark.parametrize(
    ("rows", "is_gene"),
    [
        ("cg1,1,NA\ncg2,1,NA\ncg3,2,\ncg4,2,B", True),
        ("cg1,1,NA\ncg2,5,NA\ncg3,2,\ncg4,2,B", False),
        ("cg1,1,NA\ncg2,1,NA\ncg4,2,B", False),
    ],
)
def test_na_is_a_gene_only_where_blanks_mean_none(write, pairs, rows, is_gene):
    assert (("cg1", "NA") in pairs(write("g.csv", f"site,chr,gene\n{rows}\n"))) == is_gene


@pytest.mark.parametrize(
    "date", ["1-Mar", "02-Sep", "Mar-01", "2021-03-01", "01.03.2021", "3/1/21", "01. Mrz", "44256"]
)
def test_dates_are_refused_or_dropped(write, pairs, date):
    path = write("g.csv", f"site,gene\ncg1,A\ncg2,B;{date}\n")
    with pytest.raises(InputError, match=r"g\.csv, line 3: .* is a date.*drop_dates"):
        pairs(path)
    assert pairs(path, drop_dates=True) == {("cg1", "A"), ("cg2", "B")}


@pytest.mark.parametrize("names", ["MARCH1 SEPT9 DEC1 Oct4 Sep15 NKX2-1 7SK", "44256 7157 1017"])
def test_real_names_are_not_dates(write, pairs, names):
    path = write("g.csv", f"site,gene\ncg1,{names.replace(' ', ';')}\n")
    assert {gene for _, gene in pairs(path)} == set(names.split())


@pytest.mark.parametrize("cell", ["1200000", "1200000.0", "1,200,000", "1.200.000", "1.2e+06"])
def test_spellings_of_a_position(write, cell):
    table = load_genes(write("g.tsv", f"site\tchr\tpos\tgene\ncg1\tchr01\t{cell}\tA\n"))
    assert table.values.tolist() == [["cg1", "A", "chr1", 1_200_000]]


def test_weights_belong_to_a_site_and_gene(write):
    path = write("g.csv", "site;gene;w\ncg1;A;0,5\ncg1;B;2\ncg2;;\ncg3;B;0\n")
    assert load_genes(path, weights="W")["weight"].tolist() == [0.5, 2, 0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("IlmnID,CHR,MAPINFO\ncg1,1,5", {}, "no gene column.*'MAPINFO'.*positions"),
        ("site,gene\ncg1,A", {"gene_column": "gen"}, "no column 'gen'. Did you mean 'gene'"),
        ("site,gene\ncg1,", {}, "names no gene"),
        ("site,gene\ncg1,A", {"flank": 10}, "flank applies to a GTF"),
        ("site,gene\ncg1,A", {"regions": "promoter"}, "no column that says where"),
        (MANIFEST, {"regions": "promotor"}, "Did you mean 'promoter'"),
        ("site,gene,region\ncg1,A;B;C,x;y", {"regions": "x"}, "line 2: there are 3 genes but 2"),
        ("site,chr,pos,gene\ncg1,1,1.2E+08,A", {}, "line 2: '1.2E.08'.*not a position"),
        ("site,chr,pos,gene\ncg1,1,5,A\ncg1,1,6,B", {}, "lines 2 and 3.*two values of pos"),
        ("site,gene,w\ncg1,A,-1", {"weights": "w"}, "line 2: '-1'.*not a weight"),
        ("site,gene,w\ncg1,A,1\ncg2,A,2\ncg3,A,x", {"weights": "w"}, "line 4: 'x'.*not a weight"),
        ("site,gene,w\ncg1,A,1\ncg2,A,", {"weights": "w"}, "line 3.*no weight"),
        ("site,gene,w\ncg1,A,1\ncg1,A,2", {"weights": "w"}, "line 3.*different weight"),
    ],
)
def test_refusals(write, text, options, message):
    with pytest.raises(InputError, match=message):
        load_genes(write("g.csv", text + "\n"), **options)


@pytest.mark.parametrize(
    ("header", "listed", "is_refused"),
    [
        ("IlmnID", range(0, 60_000, 2), True),  # As a 450K manifest lists half of EPIC.
        ("IlmnID", range(5, 60_000), False),
        ("site", range(0, 60_000, 3), False),  # Only the sites that have genes.
        ("site", range(100_000, 130_000), True),
        ("site", range(50_000, 50_020), False),  # A few candidates, beyond the first sites.
    ],
)
def test_another_array_is_told_from_the_first_sites(write, header, listed, is_refused):
    path = write("g.csv", f"{header},gene\n" + "".join(f"cg{i},A\n" for i in listed))
    first = Glimpse("beta.csv", id_series([f"cg{i}" for i in range(1000)]), 60_000)
    if is_refused:
        with pytest.raises(InputError, match=r"first 1,000 sites in beta\.csv.*another array"):
            open_annotation(path, None, GeneOptions(), first)
    options = GeneOptions(min_listed=0 if is_refused else None)
    assert open_annotation(path, None, options, first)[1]["genes"] == 1


def test_a_table_of_many_blocks_keeps_sites_with_their_genes(write, pairs):
    rows = (f"cg{i},{'ACGT' * 100},{'G0;' * (i % 3)}G{i}\n" for i in range(12_000))
    expected = {(f"cg{i}", f"G{i}") for i in range(12_000)}
    expected |= {(f"cg{i}", "G0") for i in range(12_000) if i % 3}
    assert pairs(write("g.csv", "site,sequence,gene\n" + "".join(rows))) == expected


@pytest.mark.parametrize("sought", [[7, 99, 3], list(range(60, 0, -1))], ids=["few", "most"])
def test_any_number_of_sites_finds_its_genes(write, pairs, sought):
    table = write("genes.csv", "site,gene\n" + "".join(f"cg{k:02},G{k}\n" for k in range(50)))
    expected = {(f"cg{k:02}", f"G{k}") for k in sought if k < 50}
    assert pairs(table, [f"cg{k:02}" for k in sought]) == expected
