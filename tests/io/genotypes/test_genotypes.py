import sys

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

from whichway.io.genotypes import Panel, Stretches, open_genotypes, vcf
from whichway_core import InputError

PEOPLE = [f"P{number}" for number in range(7)]
SAMPLES = pd.DataFrame(index=["P3", "absent", "P0", "P6"])
CHROMOSOMES = np.repeat(["1", "23"], 10)
POSITIONS = np.tile(np.arange(1, 11) * 1000, 2)
NAMES = [f"rs{number}" for number in range(20)]
DOSAGES = np.random.default_rng(0).integers(0, 3, (20, 7)).astype(float)
DOSAGES[4, 0] = np.nan
WINDOWS = Stretches.around(np.array(["chr1", "chrX"], object), np.array([5000, 9500]), 1000)
HEADER = """##fileformat=VCFv4.2
##FILTER=<ID=bad,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
##FILTER=<ID=GENOTYPED,Description="">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="">
##FORMAT=<ID=HDS,Number=.,Type=Float,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##contig=<ID=PAR1>
##contig=<ID=0>
##contig=<ID=1,length=248956422>
##contig=<ID=23>
"""


def write_bed(path, rows=slice(None), people=PEOPLE):
    places = {"chromosome": CHROMOSOMES[rows], "bp_position": POSITIONS[rows], "sid": NAMES[rows]}
    to_bed(path, DOSAGES[rows].T, {"iid": people, "fid": list("abcdefg"), **places})
    return path


def write_lines(path, lines, people=PEOPLE):
    columns = "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *people])
    path.write_text(HEADER + "\n".join([columns, *lines]).replace(" ", "\t") + "\n")
    return path


def write_vcf(path, people=PEOPLE):
    calls = {0: "0/0", 1: "1|0", 2: "1/1"}
    lines = [
        " ".join([f"{c} {p} {name} A G . PASS . GT", *(calls.get(d, "./.") for d in row)])
        for c, p, name, row in zip(CHROMOSOMES, POSITIONS, NAMES, DOSAGES, strict=True)
    ]
    return write_lines(path, lines, people)


def write_pgen(path):
    pgenlib = pytest.importorskip("pgenlib")
    with pgenlib.PgenWriter(bytes(path), 7, 20, False) as writer:
        writer.append_biallelic_batch(np.nan_to_num(DOSAGES, nan=-9).astype(np.int8))
    table = pd.DataFrame({"#CHROM": CHROMOSOMES, "POS": POSITIONS, "ID": NAMES})
    table.assign(REF="A", ALT="G").to_csv(path.with_suffix(".pvar"), sep="\t", index=False)
    path.with_suffix(".psam").write_text("#IID\n" + "\n".join(PEOPLE))
    return path


def write_bgen(path, people=PEOPLE):
    with pytest.importorskip("bgen").BgenWriter(path, 7, people) as writer:
        for c, p, name, row in zip(CHROMOSOMES, POSITIONS, NAMES, DOSAGES, strict=True):
            chances = np.where(np.isnan(row[:, None]), np.nan, row[:, None] == np.arange(3))
            writer.add_variant(name, name, str(c), int(p), ["A", "G"], chances)
    return path


def read(*paths, samples=SAMPLES, id_column=None):
    with Panel.open(open_genotypes(paths, samples, id_column), WINDOWS, 6) as panel:
        found = [track.variants(slice(None)) for track in panel.near.values()]
        near, spread = (
            [one.name(row) for one in tracks for row in range(len(one.positions))]
            for tracks in (panel.near.values(), panel.spread)
        )
    dosages = np.vstack([one.dosages(slice(None), np.arange(len(samples))) for one in found])
    return near, dosages, spread


NEAR = [3, 4, 5, 18, 19]
EXPECTED = np.insert(DOSAGES[NEAR][:, [3, 0, 6]], 1, np.nan, axis=1)


@pytest.mark.parametrize(
    ("write", "name"),
    [(write_bed, "a.bed"), (write_vcf, "a.vcf"), (write_pgen, "a.pgen"), (write_bgen, "a.bgen")],
)
def test_every_format_gives_the_same_variants_joined_by_id(tmp_path, write, name):
    names, dosages, spread = read(write(tmp_path / name))
    assert names == [NAMES[row] for row in NEAR]
    np.testing.assert_array_equal(dosages, EXPECTED)
    assert spread == NAMES[::4]


def test_one_file_for_each_chromosome_with_its_companions(tmp_path):
    write_bed(tmp_path / "chr1.bed", slice(10))
    write_bed(tmp_path / "chrX.bed", slice(10, 20))
    np.testing.assert_array_equal(read(*sorted(tmp_path.glob("chr*")))[1], EXPECTED)
    with pytest.raises(InputError, match=r"Both .* hold chr1"):
        read(tmp_path / "chr1.bed", write_bed(tmp_path / "all.bed"))


def test_an_index_gives_what_reading_through_gives(tmp_path, monkeypatch):
    from cyvcf2 import VCF, Writer

    plain, path = VCF(str(write_vcf(tmp_path / "a.vcf"))), tmp_path / "a.bcf"
    writer = Writer(str(path), plain, mode="wb")
    for variant in plain:
        writer.write_record(variant)
    writer.close()
    build_index(path)
    monkeypatch.setattr(vcf, "WORTH_AN_INDEX", 0)
    names, dosages, spread = read(path)
    assert (names, spread) == ([NAMES[row] for row in NEAR], ["rs0", "rs10"])
    np.testing.assert_array_equal(dosages, EXPECTED)


def build_index(path):
    """cyvcf2 has no call for this, but its htslib does."""
    import ctypes

    import cyvcf2

    library = ctypes.CDLL(cyvcf2.cyvcf2.__file__)
    if not hasattr(library, "bcf_index_build"):
        pytest.skip("this build of cyvcf2 hides htslib")
    assert library.bcf_index_build(bytes(path), 14) == 0


def test_dosages_haploid_calls_and_failed_variants_in_a_vcf(tmp_path):
    lines = [
        "1 4000 . A G . PASS . GT:DS 0/0:0.3 1/1:1.9 ./.:.",
        "1 4100 a A G,T . . . GT 0/2 1 ./1",
        "1 4200 b A G . bad . GT 0/1 0/1 0/1",
    ]
    path = write_lines(tmp_path / "a.vcf", lines, ["a", "b", "c"])
    samples = pd.DataFrame(index=["a", "b", "c"])
    names, dosages, _ = read(path, samples=samples)
    assert names == ["chr1:4000", "a", "b"]
    expected = [[0.3, 1.9, np.nan], [1, 2, np.nan], [np.nan] * 3]
    np.testing.assert_allclose(dosages, expected, atol=0.008)
    assert open_genotypes([path], samples).builds == {"hg38"}


@pytest.mark.parametrize("spelling", ["{0}_{0}", "0_{0}"])
def test_ids_as_plink_exports_them(tmp_path, spelling):
    path = write_vcf(tmp_path / "a.vcf", [spelling.format(name) for name in PEOPLE])
    np.testing.assert_array_equal(read(path)[1], EXPECTED)


def test_a_column_can_hold_the_ids_and_is_suggested(tmp_path):
    path = write_bed(tmp_path / "a.bed")
    visits = pd.DataFrame({"who": ["P3", "P0", "P3", None]}, index=list("wxyz"))
    with pytest.raises(InputError, match='add id = "who"'):
        read(path, samples=visits)
    people = open_genotypes([path], visits, "who").people
    assert people[0] == people[2] != people[1]
    assert people[3] == -1


def test_an_id_of_two_people_is_refused(tmp_path):
    with pytest.raises(InputError, match="'P0' more than once"):
        read(write_bed(tmp_path / "a.bed", people=["P0", *PEOPLE[:-1]]))


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".bed", lambda data: data[:-2], "does not have the size"),
        (".bed", lambda data: b"chr1\t5\t9\n", "not a PLINK bed"),
        (".bim", lambda data: data.replace(b"3000", b"x"), r"a\.bim cannot be read"),
        (".fam", None, r"a\.fam does not exist"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, suffix, damage, message):
    path = write_bed(tmp_path / "a.bed")
    harmed = path.with_suffix(suffix)
    harmed.write_bytes(damage(harmed.read_bytes())) if damage else harmed.unlink()
    with pytest.raises(InputError, match=message):
        read(path)


@pytest.mark.parametrize(("module", "extra"), [("pgenlib", "pgen"), ("bgen", "bgen")])
def test_an_absent_extra_gives_the_command(tmp_path, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    (path := tmp_path / f"a.{extra}").touch()
    with pytest.raises(InputError, match=rf"pip install .*\[{extra}\]"):
        read(path)


@pytest.mark.parametrize(
    "line",
    [
        "1 4000 . A G . PASS;GENOTYPED . GT 0/0 0/1 1/1",
        "1 4000 . A G . GENOTYPED . GT:DS 0/0 0/0:1 1/1:.",
        "1 4000 . A G . . . GP 1,0,0 0.25,0.5,0.25 0,0,1",
        "1 4000 . A G . . . GP 1,0 0.5,0.5 0,1",
        "1 4000 . A G,T . . . GP 1,0,0,0,0,0 0,0,0,1,0,0 0,0,0,0,1,0",
        "1 4000 . A G . . . GT:GP 0/0:0,30,90 0/1:40,0,40 1/1:90,30,0",
        "1 4000 . A G . . . HDS 0,0 0.2,0.8 1",
        "1 4000 . A G,T . . . DS 0,0 0.4,0.6 0,2",
        "23 9000 . A G . . . GT:DS 0:0 0/1:1 1:1",
        "23 9000 . A G . . . GT:DS 0:0 0/1:1 1:2",
        "PAR1 9000 . A G . . . GT 0/0 0/1 1/1",
    ],
)
def test_every_way_to_write_a_dosage_in_a_vcf(tmp_path, line):
    path = write_lines(tmp_path / "a.vcf", [line], list("abc"))
    np.testing.assert_array_equal(read(path, samples=pd.DataFrame(index=[*"abc"]))[1], [[0, 1, 2]])


@pytest.mark.parametrize(
    ("line", "message"),
    [("1 4000 . A G . . . DP 9", "holds no genotypes"), ("0 9 . A G . . . GT 0/1", "chromosome")],
)
def test_a_file_without_genotypes_or_places_is_refused(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read(write_lines(tmp_path / "a.vcf", [line], ["a"]), samples=pd.DataFrame(index=["a"]))


@pytest.mark.parametrize("write", [write_vcf, write_pgen, write_bgen])
def test_dosages_count_the_effect_allele(tmp_path, write):
    path = write(tmp_path / f"a.{write.__name__.removeprefix('write_')}")
    with Panel.open(open_genotypes([path], SAMPLES), WINDOWS, 6) as panel:
        listed = panel.listed().query("chr == 'chr1'")
    assert set(zip(listed["effect_allele"], listed["other_allele"], strict=True)) == {("G", "A")}


def test_a_pvar_gives_its_build_and_further_alleles_count(tmp_path):
    pgenlib, path = pytest.importorskip("pgenlib"), tmp_path / "a.pgen"
    with pgenlib.PgenWriter(bytes(path), 4, 1, False, allele_ct_limit=3) as writer:
        writer.append_alleles(np.array([0, 0, 0, 2, 1, 2, -9, -9], np.int32), allele_ct=3)
    header = "##reference=GRCh38\n#CHROM\tPOS\tID\tREF\tALT\n"
    path.with_suffix(".pvar").write_text(header + "1\t5000\tv\tA\tG,T\n")
    path.with_suffix(".psam").write_text("#IID\na\nb\nc\nd\n")
    samples = pd.DataFrame(index=list("abcd"))
    np.testing.assert_array_equal(read(path, samples=samples)[1], [[0, 1, 2, np.nan]])
    assert open_genotypes([path], samples).builds == {"hg38"}


@pytest.mark.parametrize("family", ["0", "P0", "P{}"])
@pytest.mark.parametrize("inside", [None, [f"(anonymous_sample_{n})" for n in range(7)]])
def test_a_bgen_is_joined_by_the_person_in_any_listed_sample_file(tmp_path, family, inside):
    rows = [f"{family.format(6 - at)} {name} 0" for at, name in enumerate(PEOPLE)]
    (listed := tmp_path / "all.sample").write_text("\n".join(["ID_1 ID_2 missing", "0 0 0", *rows]))
    path = write_bgen(tmp_path / "chr1.bgen", inside)
    np.testing.assert_array_equal(read(path, listed)[1], EXPECTED)
    listed.write_text("\n".join(["ID_1 ID_2 missing", "0 0 0", *rows[1:]]))
    with pytest.raises(InputError, match="lists 6 people"):
        read(path, listed)


@pytest.mark.parametrize(
    ("alleles", "chances", "options"),
    [
        ("AGT", np.eye(6)[[0, 3, 4]], {}),
        ("AG", [[1, 0, np.nan], [0, 1, 0], [0, 1, np.nan]], {"ploidy": np.uint8([1, 2, 1])}),
        ("AGT", [[1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 0, 1], [0, 1, 0, 0, 0, 1]], {"phased": True}),
    ],
)
def test_further_alleles_and_single_copies_in_a_bgen(tmp_path, alleles, chances, options):
    with pytest.importorskip("bgen").BgenWriter(tmp_path / "a.bgen", 3, list("abc")) as writer:
        writer.add_variant("v", "v", "1", 5000, list(alleles), np.array(chances, float), **options)
    dosages = read(tmp_path / "a.bgen", samples=pd.DataFrame(index=list("abc")))[1]
    np.testing.assert_array_equal(dosages, [[0, 1, 2]])
