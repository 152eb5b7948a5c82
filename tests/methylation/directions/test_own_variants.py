"""Each site's own variants: which are chosen, and what they show."""

import numpy as np
import pytest


def test_each_site_without_a_variant_says_why(cohort):
    y = cohort.noise()
    a, b, c, g, h, k = (cohort.allele() for _ in range(6))
    tag = np.where(np.arange(cohort.n) % 10, h, cohort.allele())
    cases = {
        "no variant nearby": (a, {"far": (600_000, a)}),
        "weak variant": (0.1 * b, {"weak": b}),
        "too many missing genotypes": (c, {"gappy": np.where(np.arange(900) % 3, c, np.nan)}),
        "only rare variants nearby": (0 * g, {"rare": 1.0 * (np.arange(900) < 4)}),
        "variant under the probe": (g, {"under": (-30, g)}),
    }
    for reason, (effect, nearby) in cases.items():
        cohort.add(reason, effect + y + cohort.noise(), **nearby)
    cohort.add("tagged", h + 0.7 * tag + y + cohort.noise(), lead=h, probe=(1, tag))
    cohort.add("innocent", k + y + cohort.noise(), real=k, idle=(1, cohort.allele()))
    table = cohort.scan(y)
    assert list(table.loc[list(cases), "variant_reason"]) == list(cases)
    assert table.loc["tagged", "variant_reason"] == "variant under the probe"
    assert list(table.index[table["ruled_out"] != ""]) == ["innocent"]

    assert set(cohort.scan(y, positions=False)["variant_reason"]) == {"no position for the site"}
    assert any("positions" in note for note in cohort.record["notes"])


def test_a_variant_that_acts_through_the_phenotype_is_not_chosen(cohort):
    g, own = cohort.allele(), cohort.allele()
    y = 1.5 * g + cohort.noise()
    cohort.add("site", y + 0.7 * own + cohort.noise(), through=g, own=own)
    assert tuple(cohort.scan(y).loc["site", ["variant", "ruled_out"]]) == (
        "own",
        "site_to_phenotype",
    )


def test_a_linked_second_variant_is_found_in_the_window(cohort):
    g, hidden = cohort.allele(), cohort.noise()
    linked = np.where(np.arange(cohort.n) % 2, g, cohort.allele())
    cohort.add("site", g + hidden + cohort.noise(), lead=g, second=linked)
    table = cohort.scan(0.9 * linked + 0.7 * hidden + cohort.noise())
    assert table.loc["site", "variant_reason"] == "linked second variant"


def test_all_of_a_sites_variants_serve_but_not_their_proxies_or_the_phenotypes(cohort):
    g, h, k = (cohort.allele() for _ in range(3))
    proxy = np.where(np.arange(cohort.n) % 10, g, cohort.allele())
    cohort.add("cause", x := g + 0.6 * h + cohort.noise(), proxy=proxy, g=g, h=h, of_y=k)
    found = cohort.scan(y := 0.5 * x + 0.6 * k + cohort.noise()).loc["cause"]
    assert tuple(found[["variant", "variant_others", "call"]]) == ("g", "h", "site_to_phenotype")
    both = np.column_stack([np.ones(cohort.n), g, h])
    fitted = both @ np.linalg.lstsq(both, x)[0]
    assert found["causal_effect"] == pytest.approx(np.polyfit(fitted, y, 1)[0], rel=1e-4)


def test_a_site_that_shares_a_variant_with_the_phenotype_only_leans(cohort):
    g, hidden = cohort.allele(), cohort.noise()
    cohort.add("site", g + hidden + cohort.noise(), shared=g)
    found = cohort.scan(0.6 * g + 0.5 * hidden + cohort.noise()).loc["site"]
    assert tuple(found[["call", "leans", "ruled_out"]]) == ("undetermined", "site_to_phenotype", "")
    assert found["to_settle"].startswith("a second, independent variant")


def test_ancestry_does_not_make_variants_instruments(cohort):
    origin = 1.0 * (np.arange(cohort.n) % 2)
    for number in range(120):
        nearby = {f"rs{number}": cohort.allele(0.25 + 0.4 * origin)}
        own = nearby[f"rs{number}"] + 2 * origin if number < 10 else 0
        cohort.add(f"s{number}", own + cohort.noise(), **nearby)
    table = cohort.scan(origin + cohort.noise())
    assert len(table) >= 10
    assert set(table["call"]) == {"undetermined"}
    assert "ancestry by 1 principal component" in cohort.methods
    assert not cohort.record["cautions"]


def test_linkage_in_one_place_is_not_taken_for_ancestry(cohort):
    g = cohort.allele()
    weakly_linked = {
        f"v{number}": np.where(cohort.rng.random(cohort.n) < 0.35, g, cohort.allele())
        for number in range(40)
    }
    cohort.add("cause", site := g + cohort.noise(), lead=g, **weakly_linked)
    assert cohort.scan(0.3 * site + cohort.noise()).loc["cause", "call"] == "site_to_phenotype"
    assert "No component of ancestry" in cohort.methods
    assert "too few to measure ancestry" in cohort.record["cautions"][0]


def test_visits_of_one_person_count_once(cohort):
    person = np.arange(cohort.n) % 300
    g = cohort.allele()[person]
    site = g + cohort.noise()[person]
    cohort.add("site", site, lead=g)
    y, options = 0.5 * site + cohort.noise()[person], {"path": cohort.folder / "a.bed", "id": "who"}
    found = cohort.scan(y, {"who": np.array(cohort.ids)[person]}, genotypes=options).loc["site"]
    r2 = np.corrcoef(g[:300], site[:300])[0, 1] ** 2
    assert found["variant_f"] == pytest.approx(298 * r2 / (1 - r2), rel=0.15)


def test_genotypes_of_another_build_are_not_used(cohort):
    y, _ = cohort.plant_three()
    genotypes = {"path": cohort.folder / "a.bed", "build": "GRCh38"}
    assert cohort.scan(y, build="hg38", genotypes=genotypes).loc["cause", "variant"] == "rs1"
    table = cohort.scan(y, build="hg19", genotypes=genotypes)
    assert set(table["variant_reason"]) == {"genotypes in another genome build"}
    assert "hg38" in cohort.record["cautions"][0]
    cohort.scan(y, genotypes=genotypes)
    assert "genome build is not stated" in cohort.result.record["cautions"][0]


def test_sites_that_chance_made_hits_are_not_called_causes(cohort):
    y = cohort.noise()
    unit = (y - y.mean()) / y.std()
    for number in range(20):  # Each has its variant, and z = 3.6, against a threshold of 3.3.
        g = cohort.allele()
        while not 0.08 < np.corrcoef(g, y)[0, 1] < 0.09:
            g = cohort.allele()
        site = (site := g + 0.9 * cohort.noise()) / site.std()
        cohort.add(
            f"s{number}", site + (0.119 - site @ unit / cohort.n) * unit, **{f"v{number}": g}
        )
    for number in range(980):
        cohort.add(f"null{number}", cohort.noise())
    table = cohort.scan(y, evidence="instruments_x")
    assert (table["variant_reason"] == "variant has the predicted effect").sum() >= 3
    assert set(table["call"]) == {"undetermined"}


def test_a_variant_of_the_phenotype_alone_is_no_instrument(cohort):
    g = cohort.allele()
    y = 1.5 * g + cohort.noise()
    cohort.add("site", y + cohort.noise(), through=g)
    assert cohort.scan(y).loc["site", "variant_reason"] == "weak variant"


def test_an_outlier_does_not_choose_the_variant(cohort):
    g, y = cohort.allele(), cohort.noise()
    site = 0.5 * g + y + cohort.noise()
    site[0] = 70
    cohort.add("site", site, common=g, rare=1.0 * (np.arange(cohort.n) < 20))
    assert cohort.scan(y).loc["site", "variant"] == "common"
