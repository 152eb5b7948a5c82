import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import whichway as ww
from whichway.methylation.sets import enrichment

QUICK = {"statistic": "linear", "directions": False, "factors": 0, "groups": False}
GENES, SAMPLES = 1200, 40


@pytest.fixture
def study(dataset, rng, tmp_path):
    """Gene g has 1 to 5 sites, the later genes more. `scan` takes the files' texts by name."""

    class Study:
        gene = np.repeat(np.arange(GENES), 1 + 5 * np.arange(GENES) // GENES)
        values, y = rng.normal(size=(len(gene), SAMPLES)), rng.normal(size=SAMPLES)

        def scan(self, files, **options):
            ds = dataset(self.values, y=self.y)
            for name, text in files.items():
                opener = gzip.open if name.endswith(".gz") else open
                with opener(tmp_path / name, "wt") as file:
                    file.write(text)
            genes = {"site": ds["site"].values, "gene": [f"G{one}" for one in self.gene]}
            return ww.scan(
                ds, "y", (), genes, sets=[tmp_path / next(iter(files))], **QUICK | options
            )

    return Study()


def gmt(**sets):
    lines = ([name, "about", *(f"G{one}" for one in genes)] for name, genes in sets.items())
    return {"sets.gmt": "".join("\t".join(line) + "\n" for line in lines)}


def test_a_set_with_effects_is_found_and_its_genes_lead(study):
    study.values[np.isin(study.gene, range(8))] += study.y
    sets = study.scan(gmt(moved=range(20), other=range(20, 60), tiny=[1, 2], absent=[9999]))
    table = sets.table("sets").set_index("set")
    assert table["q"]["moved"] < 1e-3 < table["q"]["other"]
    assert {f"G{one}" for one in range(8)} <= {*table["leading"]["moved"].split(";")}
    assert table["size"].to_dict() == {"moved": 20, "other": 40, "tiny": 2, "absent": 0}
    assert table["p"][["tiny", "absent"]].isna().all()
    assert "tested in 2 sets" in str(sets.record)


def test_a_set_of_curves_is_not_taken_for_one_correlated_block(study):
    study.values[np.isin(study.gene, range(300, 320))] += 0.5 * study.y + study.y**2
    found = study.scan(gmt(curved=range(300, 330)), statistic="spectral").table("sets")
    assert found["p"].item() < 1e-4


def test_a_few_strong_members_of_a_large_set_are_enough(study):
    study.values[np.isin(study.gene, range(7))] += 2 * study.y
    assert study.scan(gmt(few=[*range(7), *range(700, 800)])).table("sets")["p"].item() < 1e-4


def test_big_genes_are_not_enriched_by_hits_scattered_over_sites(study, rng):
    study.values[rng.random(len(study.gene)) < 0.15] += 2 * study.y
    assert study.scan(gmt(big=range(GENES - 240, GENES, 2))).table("sets")["p"].item() > 0.01


def test_variable_genes_are_not_enriched_where_the_others_can_hardly_vary(study, rng):
    """As in a small sequencing study: one odd sample can give no small p-value."""
    quiet = np.flatnonzero(study.gene % 2)
    study.y[:] = np.arange(SAMPLES) % 2
    study.values[quiet] = 0.1 * (np.arange(SAMPLES) == rng.integers(SAMPLES, size=(len(quiet), 1)))
    study.values[quiet] -= np.roll(study.values[quiet], 2, axis=1)
    assert study.scan(gmt(variable=range(0, 600, 2))).table("sets")["p"].item() > 0.01


def test_a_set_of_correlated_genes_is_not_enriched_by_chance(study, rng):
    """Their factor happens to follow the phenotype at p = 0.1, and lifts all of them at once."""
    factor, y = rng.normal(size=SAMPLES), stats.zscore(study.y)
    factor = stats.zscore(factor - y * (factor @ y) / SAMPLES)
    study.values[study.gene < 40] += 3 * (0.26 * y + 0.97 * factor)
    assert 0.02 < study.scan(gmt(block=range(40))).table("sets")["p"].item() < 0.3


def test_the_tail_is_that_of_a_sum_of_exponentials(rng):
    """Independent units' rank scores are exponential, so a set's sum is gamma."""
    scores = rng.normal(size=(4000, 2001)).astype(np.float32)
    scores[:30, 0] += 0.6
    enrichment.rank_within([np.arange(4000)], scores)
    members = sparse.csr_array((np.arange(4000) < 30)[None].astype(np.float32))
    expected = stats.gamma.logsf(scores[:30, 0].sum(), 30)
    assert expected < -4
    assert np.log(enrichment.p_of_ranks(members, scores).item()) == pytest.approx(expected, rel=0.2)


def test_the_catalogs_download_gives_traits_and_what_is_known_of_each_hit(study):
    study.values[:10] += 2 * study.y
    rows = [(site, "1_smoking") for site in range(12)] + [(0, "2_age"), (0, "3_smoking")]
    results = "".join(f"CG{site:05}\tG1\t1e-9\t{name}\n" for site, name in rows)
    result = study.scan(
        {
            "ewascatalog-results.txt.gz": "CpG\tGene\tP\tStudyID\n" + results,
            "ewascatalog-studies.txt.gz": "Author\tTrait\tStudyID\nA\tSmoking\t1_smoking\n"
            "B\tAge\t2_age\nC\tsmoking\t3_smoking\n",
        }
    )
    best = result.table("sets").iloc[0]
    assert (best["set"], best["size"]) == ("Smoking", 12) and best["q"] < 1e-6
    known = result.table("hits").set_index("site")["known"]
    assert (known["cg00000"], known["cg00001"]) == ("Smoking; Age", "Smoking")


def test_a_table_of_genes_equals_the_same_sets_as_gmt(study):
    table = "Pathway;Gene symbol\n" + "".join(f"a;g{one}\n" for one in range(30))
    weighted = gmt(a=[f"{one},1.0" for one in range(30)])
    found = [study.scan(one).table("sets") for one in ({"t.csv": table}, weighted)]
    pd.testing.assert_frame_equal(*(one[["set", "size", "p", "leading"]] for one in found))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"s.gmt": "a\tb\t7157\t1017\n"}, "names none of this study's sites or genes.*7157"),
        ({"s.gmt": "a b G1 G2\n"}, "line 1: .*has no tab"),
        ({"s.csv": "x,y\n1,2\n"}, "not a file of sets"),
    ],
)
def test_a_file_that_cannot_serve_is_refused_with_its_cause(study, files, message):
    with pytest.raises(ww.InputError, match=message):
        study.scan(files)
