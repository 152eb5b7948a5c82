"""One study in every layout, with alleles swapped and strands flipped, gives one verdict."""

import gzip

import numpy as np
import pandas as pd
import pytest

from whichway.io.summary_statistics.layouts import LAYOUTS
from whichway_core import InputError

# Each header, with what fills each of its columns. `e` is the effect allele, and `o` the other.
GWAS = {
    "GWAS-SSF": "chromosome=chr base_pair_location=pos effect_allele=e other_allele=o beta=b "
    "standard_error=se effect_allele_frequency=hash_na p_value=zero",
    "OpenGWAS VCF": "#CHROM=chr POS=pos ID=rs REF=o ALT=e QUAL=dot FILTER=dot INFO=dot "
    "FORMAT=format ieu-a-2=fields",
    "PLINK 2": "#CHROM=chr POS=pos ID=rs REF=ref ALT=alt A1=e TEST=test OBS_CT=n BETA=b SE=se",
    "BOLT-LMM": "SNP=rs CHR=chr BP=pos GENPOS=zero ALLELE1=e ALLELE0=o A1FREQ=f BETA=b SE=se",
    "REGENIE": "CHROM=chr GENPOS=pos ID=rs ALLELE0=o ALLELE1=e A1FREQ=f N=n TEST=test BETA=b SE=se",
    "SAIGE": "CHR=chr POS=pos MarkerID=rs Allele1=o Allele2=e AF_Allele2=f BETA=b SE=se "
    "Tstat=n N=n",
    "METAL": "MarkerName=rs Allele1=small_e Allele2=small_o Weight=n Zscore=z P-value=zero",
    "FinnGen": "#chrom=chr pos=pos ref=o alt=e rsids=rs mlogp=zero beta=b sebeta=se af_alt=f",
    "Neale lab": "variant=id minor_allele=ref low_confidence_variant=false n_complete_samples=n "
    "beta=b se=se tstat=z",
    "GCTA-COJO": "SNP=id A1=e A2=o freq=f b=b se=se p=zero n=n",
    "table": "c=chr bp=pos first=o second=e gamma=b sd=se",
}
MQTL = {
    "GoDMC": "cpg=site snp=godmc beta_a1=b se=se pval=zero samplesize=n allele1=e allele2=o "
    "freq_a1=f cistrans=false clumped=false",
    "EPIGEN": "CpG=site SNP=id A1=o A2=e MAF=zero Beta=b SE=se P=zero FDR=zero N=chr n=n",
    "SMR": "SNP=rs Chr=chr BP=pos A1=e A2=o Freq=f Probe=site Probe_bp=zero b=b SE=se",
    "tensorQTL": "phenotype_id=site variant_id=id af=f slope=b slope_se=se",
    "MatrixEQTL": "SNP=rs gene=site beta=b t-stat=z p-value=zero",
    "sparse BESD": "",
    "dense BESD": "",
}
NAMED = {
    "table": {
        "chr": "c",
        "effect_allele": "second",
        "other_allele": "first",
        "beta": "gamma",
        "se": "sd",
    },
    "MatrixEQTL": {"effect_allele": "alt"},
}
FLIP = str.maketrans("ACGT", "TGCA")


def fields(table, side, swapped, flipped):
    b, se, n = table[f"b{side}"], table[f"s{side}"], {"x": 20_000, "y": 200_000}[side]
    ref, alt = (
        table[name].mask(flipped, table[name].str.translate(FLIP)) for name in ("ref", "alt")
    )
    e, o = alt.mask(swapped, ref), ref.mask(swapped, alt)
    b, f = b.mask(swapped, -b), table.f.mask(swapped, 1 - table.f)
    place = table.chr.astype(str) + ":" + table.pos.astype(str)
    return table.assign(
        **{"ref": ref, "alt": alt, "e": e, "o": o, "b": b, "se": se, "z": b / se, "f": f, "n": n},
        **{"zero": 0, "dot": ".", "hash_na": "#NA", "test": "ADD", "false": "false"},
        small_e=e.str.lower(),
        small_o=o.str.lower(),
        id=place + ":" + o + ":" + e,
        godmc="chr" + place + ":SNP",
        format="ES:SE:LP:SS",
        fields=b.astype(str) + ":" + se.astype(str) + f":.:{n}",
    )


def write(folder, layout, table):
    """Gives the options that a user would write."""
    if "BESD" in layout:
        return {"path": write_besd(folder / "m.besd", table, "sparse" in layout)}
    columns = dict(pair.split("=") for pair in (GWAS | MQTL)[layout].split())
    if "test" in columns.values():
        table = pd.concat([table, table.assign(test="AGE", b=-table.b)])
    saved = pd.DataFrame({name: table[source] for name, source in columns.items()})
    separator = {"GoDMC": ",", "REGENIE": " "}.get(layout, "\t")
    text = saved.to_csv(sep=separator, index=False, quoting=2 * (layout == "GoDMC"))
    path, n = folder / f"{layout}.gz", int(table.n.iloc[0])
    options = {"path": path, "columns": NAMED.get(layout, {}), "build": "hg19"}
    if layout == "OpenGWAS VCF":
        text = '##fileformat=VCFv4.2\n##FORMAT=<ID=ES,Number=A,Description="a, b">\n' + text
    if layout == "GWAS-SSF":
        path.with_name(f"{path.name}-meta.yaml").write_text(f"samples:\n- sample_size: {n}\n")
    elif not {"n", "fields"} & {*columns.values()}:
        options["n"] = n
    path.write_bytes(gzip.compress(text.encode()))
    return options


def write_besd(path, table, is_sparse):
    sites = table.site.unique()
    table[["chr", "rs", "zero", "pos", "e", "o", "f"]].to_csv(
        path.with_suffix(".esi"), sep="\t", header=False, index=False
    )
    path.with_suffix(".epi").write_text("".join(f"1\t{site}\t0\t5\tNA\t+\n" for site in sites))
    parts = [np.int32([3 if is_sparse else 5, table.n.iloc[0], len(table), len(sites)] + [-9] * 12)]
    runs = [(table.site == site, table[name]) for site in sites for name in ("b", "se")]
    if is_sparse:
        edges = np.cumsum([0, *(own.sum() for own, _ in runs)])
        parts += [
            np.uint64([edges[-1], *edges]),
            *(np.uint32(np.flatnonzero(own)) for own, _ in runs),
        ]
    parts += [
        np.float32(values[own] if is_sparse else values.where(own, -9)) for own, values in runs
    ]
    path.write_bytes(b"".join(part.tobytes() for part in parts))
    return path


def scrambled(world, folder, mqtl, gwas, seed, share_flipped=None):
    rng, table = np.random.default_rng(seed), world.variants
    swaps = rng.random((3, len(table))) < 0.5
    flips = np.broadcast_to(rng.random((2, 1)) < 0.5, swaps[:2].shape).copy()
    if share_flipped:
        flips[1] ^= rng.random(len(table)) < share_flipped
    if mqtl == "MatrixEQTL":  # Its alleles are the genotypes'.
        swaps[0], flips[0] = swaps[2], False
    ours = write(folder, mqtl, fields(table, "x", swaps[0], flips[0]))
    theirs = write(folder, gwas, fields(table, "y", swaps[1], flips[1]))
    return ours | {"linkage": world.panel(folder / "panel.bed", swaps[2])}, theirs


@pytest.fixture(scope="module")
def plain(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    for table, name in zip(world.tables(), "mg", strict=True):
        table.to_csv(folder / name, index=False)
    linkage = world.panel(folder / "panel.bed")
    return world.verdicts({"path": folder / "m", "linkage": linkage}, folder / "g")


def test_no_layout_is_left_out():
    assert {layout.name for layout in LAYOUTS} <= {*GWAS, *MQTL}


def test_each_kind_of_site_gets_its_grade(plain):
    assert plain[["call", "leans", "ruled_out"]].to_numpy().tolist() == [
        ["x_to_y", "x_to_y", "y_to_x"],
        ["undetermined", "x_to_y", ""],
        ["undetermined", "", "x_to_y"],
        ["undetermined", "x_to_y", ""],
        ["undetermined", "", ""],
    ]
    assert plain.loc["cause", "causal_effect"] == pytest.approx(0.2, abs=0.02)
    assert plain.loc["single", "to_settle"].startswith("a second mQTL")
    assert plain.loc["silent", "to_settle"].startswith("a larger mQTL study")


@pytest.mark.parametrize(("seed", "gwas"), list(enumerate(GWAS)))
def test_every_layout_gives_the_same_verdicts(world, plain, tmp_path, seed, gwas):
    found = world.verdicts(*scrambled(world, tmp_path, [*MQTL][seed % len(MQTL)], gwas, seed))
    same = ["call", "leans", "ruled_out", "reason", "causal_effect", "summary_statistics_second_z"]
    pd.testing.assert_frame_equal(found[same], plain[same], atol=1e-4)


def test_mixed_strands_are_refused_unless_palindromes_may_go(world, plain, tmp_path):
    mqtl, gwas = scrambled(world, tmp_path, "SMR", "PLINK 2", 0, share_flipped=0.3)
    with pytest.raises(InputError, match="mixed strands"):
        world.verdicts(mqtl, gwas)
    found = world.verdicts(mqtl, gwas | {"mixed_strands": True})
    assert not set(found["summary_statistics_variant"]) & {"rs107", "rs207", "rs307"}
    assert found.loc["cause", "causal_effect"] == pytest.approx(0.2, abs=0.03)
    assert found.loc["confounded", "ruled_out"] == "x_to_y"


@pytest.mark.parametrize("layout", ["MatrixEQTL", "tensorQTL"])
def test_alleles_are_not_taken_from_genotypes_unasked(world, tmp_path, layout):
    mqtl, gwas = scrambled(world, tmp_path, "MatrixEQTL", "SAIGE", 0)
    table = fields(world.variants, "x", *np.zeros((2, len(world.variants)), bool))
    path = write(tmp_path, layout, table.assign(id=table.rs))["path"]
    with pytest.raises(InputError, match="effect_allele = "):
        world.verdicts(mqtl | {"path": path, "columns": {}}, gwas)


def test_a_besd_that_was_cut_short_is_refused(world, tmp_path):
    mqtl, gwas = scrambled(world, tmp_path, "sparse BESD", "SAIGE", 0)
    mqtl["path"].write_bytes(mqtl["path"].read_bytes()[:-8])
    with pytest.raises(InputError, match="does not have the size"):
        world.verdicts(mqtl, gwas)


def test_columns_that_only_resemble_a_layout_never_turn_a_sign(world, save):
    mqtl, gwas = world.tables()
    path, turned = save(mqtl, "m.tsv"), np.arange(len(gwas)) % 2 == 0
    gwas = gwas.drop(columns="eaf").rename(columns={"snp": "MarkerName"})
    pair = gwas[["effect_allele", "other_allele"]].to_numpy().T
    first, second = np.where(turned, pair, pair[::-1])
    unclear = gwas.drop(columns="other_allele").assign(Allele1=first, Allele2=second)
    unsigned = gwas.assign(z=abs(gwas.beta / gwas.se)).drop(columns="se")
    expected = world.verdicts(path, save(gwas, "g.tsv"))["causal_effect"]
    for table in (unclear.rename(columns={"se": "StdErr"}), unsigned):
        found = world.verdicts(path, save(table, "g.tsv"))["causal_effect"]
        np.testing.assert_allclose(found, expected, rtol=1e-5)
    with pytest.raises(InputError, match="which allele"):
        world.verdicts(path, save(unclear.drop(columns="effect_allele"), "g.tsv"))


def test_a_gwas_of_cases_is_put_on_the_log_odds_or_refused(world, save):
    mqtl, gwas = world.tables()

    def effects(table):
        study = {"path": save(table, "g.tsv"), "n": 200_000, "cases": 10_000}
        return world.verdicts(save(mqtl, "m.tsv"), study, case_share=0.5)["causal_effect"]

    np.testing.assert_allclose(effects(gwas.assign(n=38_000)), effects(gwas))
    for table in (gwas.assign(beta=np.exp(gwas.beta)), gwas.rename(columns={"beta": "OR"})):
        with pytest.raises(InputError, match="odds ratios"):
            effects(table)
