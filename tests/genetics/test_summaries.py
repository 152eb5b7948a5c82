"""What is refused, case status, clumps and the cache."""

import numpy as np
import pandas as pd
import pytest

from whichway.data.summary_options import GwasOptions
from whichway.genetics.alleles import match_alleles
from whichway.genetics.mqtls import windows_around
from whichway.genetics.studies import as_cases
from whichway.io.genotypes import Panel, open_reference
from whichway.io.summary_statistics import Selection, SummaryFiles, opening, text
from whichway.methylation.directions.score import weights_in
from whichway_core import InputError

SWAPPED = {"effect_allele": "other_allele", "other_allele": "effect_allele"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(pos=t.pos + 35_301), {}, "another genome build"),
        (lambda t: t.assign(pos=t.pos + 3000), {}, "same alleles at only"),
        (lambda t: t, {"build": "GRCh38"}, "different genome builds"),
        (
            lambda t: t.rename(columns={"effect_allele": "A1", "other_allele": "A2"}),
            {},
            "which allele",
        ),
        (lambda t: t.rename(columns=SWAPPED), {}, "which allele is the common one"),
        (lambda t: t.drop(columns="other_allele"), {}, "both are needed"),
        (lambda t: t.drop(columns="se").assign(p=0.5), {}, "standard errors"),
        (lambda t: t.assign(se=np.nan), {}, "standard errors"),
        (lambda t: t.drop(columns="n"), {}, "add n = "),
        (lambda t: t.assign(n=5), {}, "add n = "),
        (lambda t: t.assign(n="200,000"), {}, "is not a number"),
        (lambda t: t, {"cases": 5000}, "is a quantity"),
        (lambda t: t, {"columns": {"beta": "betta"}}, "Did you mean 'beta'"),
        (lambda t: t.drop(columns=["chr", "pos"]).assign(snp="x" + t.snp), {}, "has no positions"),
    ],
)
def test_an_unclear_gwas_is_refused(world, save, change, options, message):
    mqtl, gwas = world.tables()
    with pytest.raises(InputError, match=message):
        world.verdicts(save(mqtl, "m"), {"path": save(change(gwas), "g"), **options}, build="hg19")


def test_sites_of_another_build_are_refused_and_those_without_a_place_named(world, save):
    paths = [save(*one) for one in zip(world.tables(), "mg", strict=True)]
    with pytest.raises(InputError, match="sites' positions of another genome build"):
        world.verdicts(*paths, world.hits.assign(pos=4_000_000))
    found = world.verdicts(*paths, world.hits.assign(chr=["", "chr2", "", "", ""]))
    assert found.loc["cause", "reason"] == "no position for the site"
    assert found.loc["single", "leans"] == "x_to_y"
    assert set(world.verdicts(*paths, world.hits.assign(chr=""))["basis"]) == {""}


def test_a_variant_in_the_probe_rules_nothing_out(world, save):
    paths = [save(*one) for one in zip(world.tables(), "mg", strict=True)]
    found = world.verdicts(*paths, world.hits.assign(pos=2_007_001))
    assert set(found["reason"][:4]) == {"mQTL under the probe"}
    assert set(found["basis"]) == {""}


def test_without_a_panel_only_the_publishers_clumps_give_a_call(world, save):
    mqtl, gwas = world.tables()
    found = world.verdicts(save(mqtl, "m"), save(gwas, "g")).loc["cause"]
    assert (found["call"], found["leans"]) == ("undetermined", "x_to_y")
    assert "a reference panel" in found["to_settle"]
    clumps = mqtl.assign(clumped=mqtl.snp.str.endswith(("07", "22")))
    found = world.verdicts(save(clumps[clumps.beta.abs() > 4 * clumps.se], "m"), save(gwas, "g"))
    assert found["call"].tolist() == ["x_to_y", *["undetermined"] * 4]


def test_a_stronger_gwas_signal_at_an_unlisted_variant_is_no_colocalisation(world, save):
    mqtl, gwas = world.tables()
    rival = gwas[gwas.chr == 2][:1].assign(pos=2_200_000, beta=lambda row: 40 * row.se)
    found = world.verdicts(save(mqtl, "m"), save(pd.concat([gwas, rival]), "g"))
    assert found.loc["single", "reason"] == "GWAS signal may be another variant's"


def test_cases_give_one_effect_whether_the_gwas_was_linear_or_logistic(world, save):
    mqtl, linear = world.tables()
    share, path = 0.1, save(mqtl, "m")
    # On a 0/1 outcome, a linear effect is k(1 − k) times the log odds.
    unit = 1 / np.sqrt(share * (1 - share))
    logistic = linear.assign(OR=np.exp(linear.beta * unit), se=linear.se * unit)
    studies = [
        {"path": save(linear, "linear"), "cases": 20_000},
        {"path": save(logistic.drop(columns=["beta", "n", "eaf"]), "logistic")},
    ]
    for gwas in studies:
        found = world.verdicts(path, gwas, case_share=share)
        assert found.loc["cause", "causal_effect"] == pytest.approx(0.2 * unit, rel=0.05)
        assert found["leans"].tolist() == ["x_to_y", "x_to_y", "", "x_to_y", ""]
    with pytest.raises(InputError, match="cases = "):
        world.verdicts(path, studies[0]["path"], case_share=share)


def test_the_cases_are_told_by_name_or_by_the_reference():
    contrasts = "per unit of y", "2 − 1", "0 − 1", "control − Case", "RA − control"
    assert [as_cases(one, "")[0] for one in contrasts] == [1, 1, -1, -1, 1]
    assert as_cases("A − B", "", has_reference=True) == (1, "A − B")
    for unclear, has_reference in (("B − A", False), ("1 − 2", True)):
        with pytest.raises(InputError, match="Name them"):
            as_cases(unclear, "Name them.", has_reference=has_reference)


def test_a_hit_of_unknown_size_gets_no_grade(world, save):
    mqtl, gwas = world.tables()
    files = save(mqtl, "m.tsv"), save(gwas.assign(beta=-gwas.beta), "g.tsv")
    found = world.verdicts(*files, hits=world.hits.assign(n=np.nan))
    assert set(found["leans"]) | set(found["ruled_out"]) == {""}


def test_indels_match_by_length_unless_two_share_their_alleles():
    def variants(*rows):
        table = pd.DataFrame([row.split() for row in rows], columns=["pos", *SWAPPED])
        return table.astype({"pos": int}).assign(chr="chr1")

    left = variants("1 A G", "2 I D", "3 T TG", "4 T TG", "5 A T", "6 A C")
    right = variants("1 G A", "2 C CAT", "3 T TG", "3 TG T", "4 T TGG", "5 A T", "6 A G", "6 A C")
    found = match_alleles(left, right, ("a", "b"))
    assert np.c_[found.left, found.right, found.signs].tolist() == [
        [0, 0, -1],
        [1, 1, -1],
        [4, 5, 1],
        [5, 7, 1],
    ]
    assert not len(match_alleles(left[4:5], right, ("a", "b")).left)  # Nothing shows the strand.


def test_weights_are_for_the_allele_that_the_genotypes_count(world, save, tmp_path):
    options = GwasOptions(path=save(world.tables()[1], "g"))
    turned = np.arange(len(world.variants)) % 2 == 0
    variants = SummaryFiles.open(options).read(Selection(least_z=5.4513))
    panel = world.panel(tmp_path / "p.bed", turned)
    with Panel.open(open_reference([panel]), windows_around(variants, 0), 1) as opened:
        weights = weights_in(opened, variants, options)
    truth = world.variants.assign(weight=np.where(turned, -1, 1) * world.variants.by)
    truth = truth[(truth.by / truth.sy).abs() > 5.4513]
    assert weights["name"].tolist() == truth["rs"].tolist()
    np.testing.assert_allclose(weights["beta"], truth["weight"], rtol=1e-6)


def test_the_cache_serves_the_same_question_of_the_same_file_only(
    world, save, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(opening, "WORTH_A_CACHE", 0)
    monkeypatch.setattr(text, "FIRST_BYTES", 6000)
    mqtl, gwas = world.tables()
    paths = save(mqtl, "m"), save(gwas, "g")
    world.verdicts(*paths, world.hits[1:])
    first, pieces, asked = world.verdicts(*paths), text.TextFile.pieces, []
    assert first.loc["cause", "leans"] == "x_to_y"
    monkeypatch.setattr(
        text.TextFile, "pieces", lambda *both: asked.append(both[1]) or pieces(*both)
    )
    pd.testing.assert_frame_equal(world.verdicts(*paths), first)
    assert not any(selection.sites or selection.windows for selection in asked)
    save(gwas.assign(beta=0), "g")
    assert world.verdicts(*paths).loc["cause", "ruled_out"] == "x_to_y"
