import numpy as np
import pytest

from whichway.study.load import load_genes
from whichway_core import InputError

# The same two genes in every format: A on bases 101–200 forward, and B on 301–400 in reverse.
FILES = {
    "a.bed": "track name=x\nchr1\t100\t200\tA\t0\t+\nchr1\t300\t400\tB\t0\t-\n",
    "b.bed": "chrom start end name score strand\r\n1 100 200 A 0 +\r\n\r\n1 300 400 B 0 -\r\n",
    "c.bed": '"1";100;200;"A";0;"+"\n"1";300;400;"B";0;"-"\n',
    "genes.gtf.gz": (
        "#!genome-build GRCh38\n"
        '1\ts\tgene\t101\t200\t.\t+\t.\tgene_id "E1"; gene_name "A";\n'
        '1\ts\texon\t101\t120\t.\t+\t.\tgene_id "E1"; transcript_id "T1";\n'
        '1\ts\texon\t181\t200\t.\t+\t.\tgene_id "E1"; transcript_id "T1";\n'
        '1\ts\tgene\t301\t400\t.\t-\t.\tgene_id "B"; level 2;\n'
    ),
    "exons.txt": "".join(
        f'chr1\ts\texon\t{start}\t{end}\t0\t{strand}\t.\tgene_id "{name}"; transcript_id "t";\n'
        for start, end, strand, name in [
            (101, 110, "+", "A"),
            (390, 400, "-", "B"),
            (190, 200, "+", "A"),
            (301, 310, "-", "B"),
        ]
    ),
    "genes.gff3": (
        "##gff-version 3\n"
        "NC_000001.11\ts\tregion\t1\t9999\t.\t+\t.\tID=chr;Name=1\n"
        "NC_000001.11\ts\tmRNA\t101\t200\t.\t+\t.\tID=t1;Parent=g1;Name=A-201\n"
        "NC_000001.11\ts\tgene\t101\t200\t.\t+\t.\tID=g1;Name=%41\n"
        "NC_000001.11\ts\tncRNA_gene\t301\t400\t.\t-\t.\tID=g2;Name=B\n"
        "##FASTA\n>1\nACGT\n"
    ),
}
SITES = [f"chr1:{pos}" for pos in range(1, 500)]


def covering(**spans):
    return {(f"chr1:{p}", gene) for gene, (a, b) in spans.items() for p in range(a, b + 1)}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"flank": 0}, covering(A=(101, 200), B=(301, 400))),
        ({"flank": 60}, covering(A=(41, 260), B=(241, 460))),
        ({"flank": 9, "regions": "upstream"}, covering(A=(92, 100), B=(401, 409))),
        ({"flank": 9, "regions": "downstream"}, covering(A=(201, 209), B=(292, 300))),
        ({"flank": 9, "regions": "promoter"}, covering(A=(92, 110), B=(391, 409))),
        ({"flank": 9, "regions": ["promoter", "body"]}, covering(A=(92, 200), B=(301, 409))),
    ],
)
def test_every_format_covers_the_same_bases(write, pairs, name, options, expected):
    assert pairs(write(name, FILES[name]), SITES, **options) == expected


@pytest.mark.parametrize("seed", range(3))
def test_overlaps_match_enumeration(write, pairs, seed):
    random = np.random.default_rng(seed)
    rows = [
        (random.choice(["1", "2", "X"]), start, start + random.integers(1, 80), f"G{gene}")
        for start, gene in zip(random.integers(0, 900, 60), random.integers(0, 12, 60), strict=True)
    ]
    loci = {(random.choice(["1", "2", "3"]), pos) for pos in random.integers(1, 1000, 400)}
    path = write("g.bed", "".join("\t".join(map(str, row)) + "\n" for row in rows))
    assert pairs(path, [f"chr{c}:{pos}" for c, pos in sorted(loci)[::-1]], flank=7) == {
        (f"chr{c}:{pos}", gene)
        for c, pos in loci
        for chromosome, start, end, gene in rows
        if c == chromosome and start - 7 < pos <= end + 7
    }


def test_every_transcript_has_a_promoter(write, pairs):
    text = "".join(
        f'1\ts\ttranscript\t{start}\t400\t.\t+\t.\tgene_id "A"; transcript_id "t{start}";\n'
        for start in (100, 300)
    )
    found = pairs(write("g.gtf", text), SITES, flank=1, regions="promoter")
    assert found == covering(A=(99, 101)) | covering(A=(299, 301))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "IlmnID,CHR,MAPINFO\ncg1,1,100\ncg2,1,101\ncg3,0,150\n"),
        ("m.tsv", "CpG_chrm\tCpG_beg\tProbe_ID\nchr1\t99\tcg1\nchr1\t100\tcg2\nNA\tNA\tcg3\n"),
        ("m.bed", "chr1\t99\t101\tcg1\nchr1\t100\t102\tcg2\n"),
    ],
)
def test_probes_are_placed_by_a_positions_file(write, name, text):
    genes = write("a.bed", FILES["a.bed"])
    table = load_genes(genes, ["cg1", "cg2", "cg3"], positions=write(name, text), flank=0)
    assert table.fillna({"gene": ""}).values.tolist() == [
        ["cg1", "", "chr1", 100],
        ["cg2", "A", "chr1", 101],
    ]


def test_two_genome_builds_are_refused(write):
    positions = write("m.csv", "IlmnID,Genome_Build,CHR,MAPINFO\ncg1,37,1,150\n")
    with pytest.raises(InputError, match=r"for hg38, but the positions .* hg19"):
        load_genes(write("g.gtf", FILES["genes.gtf.gz"]), positions=positions)


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("g.bed", "chr1\t1\t9\n", {}, "line 1: a BED file needs"),
        ("g.bed", "chr1\t1\t9\tA\nchr1\t9\t1\tB\n", {}, "line 2: '9' and '1'"),
        ("g.bed", "chr1\t1\t9\tA\n", {"regions": "promoter"}, "line 1: 'A' has no strand"),
        ("g.bed", "chr1\t1\t9\t1-Mar\n", {}, "line 1.*is a date"),
        ("g.bed", "scaffold7\t1\t9\tA\n", {}, "has genes on 'scaffold7'.*'chr1'"),
        ("g.bed", "chr2\t1\t9\tA\n", {}, "gives no gene to any site"),
        ("g.gtf", FILES["exons.txt"] + "chr1\ts\tex", {}, "line 5: GTF and GFF3 have 9 columns"),
    ],
)
def test_refusals(write, name, text, options, message):
    with pytest.raises(InputError, match=message):
        load_genes(write(name, text), SITES, **options)


def test_probes_need_positions(write):
    with pytest.raises(InputError, match=r"'cg1' have none\. Add positions"):
        load_genes(write("a.bed", FILES["a.bed"]), ["cg1"])


@pytest.mark.parametrize(
    ("name", "text", "gene"),
    [
        ("g.gff", "NC_000067.7\ts\tgene\t101\t200\t.\t+\t.\tID=g;Name=A\n", "A"),
        ("g.bed", "chr1\t100\t2e+02\tA\t0\t+\t100\t200\nchr9\t1\t2\tB\n", "A"),
        ("g.bed", "chr1   100  200   A\n", "A"),
        ("g.bed", "My genes, March 2024\n\nchr1\t100\t200\tA B\n", "A B"),
        ("g.gtf", '1 s exon 101 200 . + . gene_id "E"; gene_name "PIP1;2";\n', "PIP1;2"),
        ("g.gtf", '1,s,exon,101,200,.,+,.,"gene_id ""E""; gene_name ""A"";"\n', "A"),
        (
            "g.gtf",
            '1\ts\tgene\t101\t200\t.\t+\t.\tgene_id "A"; transcript_id ""; note "a gene B";\n'
            '1\ts\texon\t301\t400\t.\t+\t.\tgene_id ""; transcript_id "unknown";\n',
            "A",
        ),
    ],
)
def test_quirks_of_real_files(write, pairs, name, text, gene):
    assert pairs(write(name, text), SITES, flank=0) == covering(**{gene: (101, 200)})


def test_positions_in_ids(write):
    ids = ["chr1.150.150", "chr1:150-150", "chr1:1.5e+02", "chr1_150", "chr1:150-151"]
    table = load_genes(write("a.bed", FILES["a.bed"]), ids)
    assert dict(zip(table["site"], table["pos"], strict=True)) == dict.fromkeys(ids[:4], 150)


@pytest.mark.parametrize(
    ("header", "cells", "named", "position"),
    [
        ("site,pos", "１０１", None, 101),
        ("site,chromStart,chromEnd", "100,101", None, 101),
        ("site,Start_hg38", "100", "Start_hg38", 101),
        ("site,start,end", "100,102", None, 101),
        ("site,start,end", "100,102", "start", 101),
        ("site,start,end", "101,101", None, 101),
        ("site,start,end", "101,102", "start", 101),
        ("Composite Element REF,Start,End", "101,102", None, 101),
        ("site,start,end", "101,102", None, -1),
        ("site,chromStart,chromEnd", "50,900", None, -1),
        ("site,start", "unknown", None, -1),
    ],
)
def test_a_start_is_a_position_only_where_its_origin_is_clear(
    write, header, cells, named, position
):
    table = load_genes(write("t.csv", f"{header},chr,gene\ncg1,{cells},1,A\n"), pos_column=named)
    assert table["pos"].fillna(-1).tolist() == [position]
