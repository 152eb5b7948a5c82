"""The direction stage, through `ww.scan`, on cohorts whose truth is planted."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bed_reader import to_bed

import whichway as ww
from whichway.methylation.directions import jobs, screening, variants
from whichway.methylation.directions.hits import margins_of
from whichway.present.report import render_report

QUICK = {"direction_statistics": [], "statistic": "linear", "factors": 0, "groups": False}
APART = 2_000_000


@dataclass
class Cohort:
    """Each site has a megabase and a gene of its own, unless it is given another's."""

    folder: object
    n: int = 900
    seed: int = 0
    sites: dict = field(default_factory=dict)
    genes: dict = field(default_factory=dict)
    variants: list = field(default_factory=list)

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.ids = [f"S{number}" for number in range(self.n)]

    def noise(self):
        return self.rng.normal(size=self.n)

    def allele(self, frequency=0.4):
        return self.rng.binomial(2, frequency, self.n).astype(float)

    def add(self, name, values, gene=None, **nearby):
        """`nearby` gives each variant as (distance, dosages), or dosages alone."""
        self.sites[name], self.genes[name] = values, gene or name.upper()
        for number, (variant, given) in enumerate(nearby.items(), start=1):
            distance, dosages = given if isinstance(given, tuple) else (2000 * number, given)
            self.variants.append((variant, APART * len(self.sites) + distance, dosages))

    def scan(self, y, columns=None, people=slice(None), positions=True, build=None, **options):
        if self.variants:
            names, places, dosages = zip(*self.variants, strict=True)
            about = {"iid": self.ids[people], "sid": names, "bp_position": places}
            same = {"chromosome": "1", "allele_1": "A", "allele_2": "G"}
            about |= {name: [value] * len(names) for name, value in same.items()}
            to_bed(self.folder / "a.bed", np.array(dosages).T[people].copy(), about)
            options.setdefault("genotypes", self.folder / "a.bed")
        ds = xr.Dataset(
            {"methylation": (("site", "sample"), np.array(list(self.sites.values())))},
            {"site": list(self.sites), "sample": self.ids},
            {"build": build},
        ).assign({name: ("sample", values) for name, values in {"y": y, **(columns or {})}.items()})
        genes = pd.DataFrame({"site": list(self.genes), "gene": list(self.genes.values())})
        if positions:
            genes = genes.assign(chr="chr1", pos=APART * np.arange(1, len(genes) + 1))
        options.setdefault("phenotypes", "y")
        self.result = ww.scan(ds, genes=genes, **(QUICK | options))
        return self.result.table("directions").set_index("site")

    @property
    def record(self):
        return self.result.record["phenotypes"]["y"]

    @property
    def methods(self):
        passages = self.result.record["methods"]
        return " ".join(one["text"] for one in passages if one["stage"] == "direction")


@pytest.fixture
def cohort(tmp_path):
    return Cohort(tmp_path)


def plant_three(cohort):
    """A cause, a consequence and a bystander. Returns the phenotype and its score."""
    g, h, k = (cohort.allele() for _ in range(3))
    cause, hidden, score = g + cohort.noise(), cohort.noise(), cohort.noise()
    y = 0.5 * cause + 0.8 * hidden + 0.8 * score + 0.6 * cohort.noise()
    cohort.add("cause", cause, other=cohort.allele(), rs1=g)
    cohort.add("consequence", h + 0.4 * y + cohort.noise(), rs2=h)
    cohort.add("bystander", k + hidden + 0.6 * cohort.noise(), rs3=k)
    return y, score


def verdicts(table):
    return {name: (row["call"], row["ruled_out"]) for name, row in table.iterrows()}


def test_a_cause_a_consequence_and_a_bystander_are_told_apart(cohort):
    y, score = plant_three(cohort)
    table = cohort.scan(y, {"score": score}, instruments={"y": "score"})
    expected = {
        "cause": ("site_to_phenotype", "phenotype_to_site"),
        "consequence": ("phenotype_to_site", "site_to_phenotype"),
        "bystander": ("undetermined", "both"),
    }
    assert verdicts(table) == expected
    genes = cohort.result.table("genes").set_index("gene")
    assert verdicts(genes) == {name.upper(): verdict for name, verdict in expected.items()}
    cause, g = table.loc["cause"], cohort.variants[1][2]
    assert (cause["variant"], cause["basis"]) == ("rs1", "variant; instrument")
    wald = np.cov(g, y)[0, 1] / np.cov(g, cohort.sites["cause"])[0, 1]
    assert cause["causal_effect"] == pytest.approx(wald, rel=1e-4)
    assert cause["causal_effect_low"] < 0.5 < cause["causal_effect_high"]
    assert cause["causal_effect_unit"] == "change in y, per unit of methylation"
    assert table.loc[["consequence", "bystander"], "causal_effect"].isna().all()
    explained = {t for one in cohort.result.record["plugins"].values() for t in one["terms"]}
    assert {phrase for reason in table["reason"] for phrase in reason.split("; ")} <= explained
    assert "two-stage least squares" in cohort.methods


def test_neither_the_size_of_jobs_nor_the_order_of_people_changes_anything(cohort, monkeypatch):
    y, score = plant_three(cohort)
    options = {"columns": {"score": score}, "instruments": {"y": "score"}, "intervals": 1}
    whole, genes = cohort.scan(y, **options), cohort.result.table("genes")
    monkeypatch.setattr(jobs, "CELLS_PER_JOB", 1)
    monkeypatch.setattr(variants, "GENOTYPES_AT_ONCE", 1)
    monkeypatch.setattr(screening, "CELLS_IN_CACHE", 1)
    pd.testing.assert_frame_equal(cohort.scan(y, people=slice(None, None, -1), **options), whole)
    pd.testing.assert_frame_equal(cohort.result.table("genes"), genes)


def test_case_status_with_some_people_not_genotyped_and_no_wasted_methods(cohort):
    y, _ = plant_three(cohort)
    status = np.where(y > np.median(y), "case", "control")
    table = cohort.scan(status, people=slice(750), direction_statistics=None)
    assert table.loc["cause", "call"] == "site_to_phenotype"
    assert table.loc["cause", "variant_n"] == 750
    assert table.loc["bystander", "ruled_out"] == "site_to_phenotype"
    assert table[["t_kernel", "t_kernel_low", "p_site_to_phenotype"]].isna().all(axis=None)
    for word in ("location-scale", "without entering the verdict", "Intervals"):
        assert word not in cohort.methods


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


def test_a_score_that_holds_a_causes_variant_does_not_make_it_a_consequence(cohort):
    g, rest = cohort.allele(), cohort.noise()
    cohort.add("cause", x := g + cohort.noise(), own=g)
    y, score = 0.3 * x + 0.45 * rest + cohort.noise(), {"score": 0.3 * g + 0.45 * rest}
    options = {"instruments": {"y": "score"}, "evidence": "instruments_y"}
    fooled = cohort.scan(y, score, genotypes=None, **options).loc["cause"]
    assert tuple(fooled[["call", "ruled_out"]]) == ("undetermined", "")
    assert fooled["reason"].endswith("may have a second route")
    assert cohort.scan(y, score, **options).loc["cause", "ruled_out"] == "phenotype_to_site"
    assert cohort.record["verdict"]["ruled_out"] == "phenotype_to_site"


def test_a_score_that_has_another_route_to_one_hit_calls_none(cohort):
    g, rest = cohort.allele(), cohort.noise()
    x = g + cohort.noise()
    y, score = 0.3 * x + 0.45 * rest + cohort.noise(), {"score": 0.3 * g + 0.45 * rest}
    options = {"instruments": {"y": "score"}, "evidence": "instruments_y"}
    cohort.add("other", 0.5 * y + cohort.noise())
    found = cohort.scan(y, score, **options).loc["other"]
    assert found["call"] == "phenotype_to_site"
    assert found["reason"].endswith("assuming that it has no other route")
    assert "assumes that score reaches methylation only through y" in repr(cohort.result)

    cohort.add("cause", x)
    found = cohort.scan(y, score, **options).loc["other"]
    assert tuple(found[["call", "leans", "ruled_out"]]) == ("undetermined", "phenotype_to_site", "")
    assert found["reason"].endswith("more than that at other hits")
    assert set(cohort.result.table("genes")["call"]) == {"undetermined"}
    assert cohort.record["verdict"]["call"] == "undetermined"


def test_a_gwas_and_genotypes_give_a_score_whose_parts_must_agree(tmp_path):
    cohort = Cohort(tmp_path, n=2000)
    loci, g = np.array([cohort.allele() for _ in range(9)]), cohort.allele()
    signs = np.resize([1, -1], 9)
    confounder = 0.7 * signs[:3] @ loci[:3] + 1.2 * cohort.noise()
    cohort.add("cause", cause := g + cohort.noise(), own=g)
    y = 0.5 * confounder + 0.35 * signs[3:] @ loci[3:] + 0.35 * cause + 0.5 * cohort.noise()
    cohort.add("consequence", 0.4 * y + cohort.noise())
    cohort.add("bystander", 0.7 * confounder + cohort.noise())
    places = [50_000_000 + APART * number for number in range(9)]
    cohort.variants += [(f"v{k}", *one) for k, one in enumerate(zip(places, loci, strict=True))]
    cohort.variants.append(("copy", places[-1] + 10, loci[-1]))
    gwas = pd.DataFrame({"base_pair_location": [place for _, place, _ in cohort.variants]})
    # Every other variant is listed by its other allele, so all the effects are positive.
    counted = np.r_[1, signs, 1] > 0
    gwas = gwas.assign(chromosome=1, beta=0.35, standard_error=0.01, n=100_000)
    gwas["effect_allele"], gwas["other_allele"] = np.where(counted, [["A"], ["G"]], [["G"], ["A"]])
    gwas.to_csv(tmp_path / "gwas.tsv", sep="\t", index=False)
    options = {"gwas": {"y": tmp_path / "gwas.tsv"}, "evidence": "instruments_y"}
    table = cohort.scan(y, **options)
    assert verdicts(table) == {
        "cause": ("undetermined", "phenotype_to_site"),
        "consequence": ("phenotype_to_site", "site_to_phenotype"),
        "bystander": ("undetermined", ""),
    }
    assert table.loc["bystander", "reason"] == "parts of the instrument disagree"
    assert set(table["instrument"]) == {"a score of 10 variants"}
    r2 = np.corrcoef(signs @ loci + g, y)[0, 1] ** 2
    assert table.loc["consequence", "instrument_r2"] == pytest.approx(r2, rel=1e-3)
    assert "polygenic score of the 10 genome-wide significant variants" in cohort.methods

    gwas.assign(chromosome=2).to_csv(tmp_path / "gwas.tsv", sep="\t", index=False)
    assert "a GWAS of the phenotype" in cohort.scan(y, **options).loc["cause", "to_settle"]
    assert any("No polygenic score was built" in note for note in cohort.record["notes"])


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


def test_noise_shape_alone_leans_and_never_calls(cohort):
    skewed = cohort.rng.exponential(size=cohort.n)
    y = skewed + cohort.rng.uniform(-1, 1, cohort.n)
    cohort.add("marker", skewed + 0.02 * cohort.noise())
    cohort.add("consequence", y + 3 * cohort.rng.uniform(-1, 1, cohort.n))
    assert ww.direction(cohort.sites["marker"], y).call == "x_to_y"
    table = cohort.scan(y)
    assert verdicts(table) == {
        "marker": ("undetermined", "phenotype_to_site"),
        "consequence": ("undetermined", "site_to_phenotype"),
    }
    leans = {"marker": "site_to_phenotype", "consequence": "phenotype_to_site"}
    assert dict(table["leans"]) == leans
    genes = cohort.result.table("genes")
    assert dict(zip(genes["gene"].str.lower(), genes["leans"], strict=True)) == leans
    assert "score" not in table
    assert table.loc["marker", "to_settle"] == "genotypes, or published mQTLs with a GWAS"
    assert table.loc["marker", "reason"] == "fits one way only; could be a common cause"


@pytest.mark.parametrize(
    ("consequences", "expected"),
    [
        (True, ("phenotype_to_site", "site_to_phenotype")),
        (False, ("undetermined", "phenotype_to_site")),
    ],
)
def test_a_weak_instrument_decides_for_a_set_of_sites(cohort, consequences, expected):
    arm, hidden = cohort.rng.integers(0, 2, cohort.n), cohort.noise()
    y = 0.55 * arm + 0.7 * hidden + 0.65 * cohort.noise()
    for number in range(30):
        cohort.add(f"s{number}", 0.2 * (y if consequences else 1.4 * hidden) + cohort.noise(), "G")
    columns = {"arm": np.where(arm, "diet", "usual")}
    table = cohort.scan(y, columns, instruments={"y": "arm"}, evidence="instruments_y")
    assert (table["ruled_out"] != "").mean() < 0.5
    assert verdicts(cohort.result.table("genes").set_index("gene")) == {"G": expected}
    assert (cohort.record["verdict"]["call"], cohort.record["verdict"]["ruled_out"]) == expected
    assert "Taken together" in cohort.record["notes"][0]
    assert "samples would decide" in cohort.record["notes"][-1]


def test_a_gene_with_opposite_calls_is_undetermined(cohort):
    y, score = plant_three(cohort)
    cohort.genes |= {"cause": "MIXED", "consequence": "MIXED"}
    cohort.scan(y, {"score": score}, instruments={"y": "score"})
    gene = cohort.result.table("genes").set_index("gene").loc["MIXED"]
    assert (gene["call"], gene["ruled_out"], gene["n_site_to_phenotype"]) == ("undetermined", "", 1)
    assert "conflicts" in gene["reason"]


def test_one_excluded_site_does_not_exclude_its_gene(cohort):
    y, _ = plant_three(cohort)
    cohort.add("unknown", y + cohort.noise(), "BYSTANDER")
    assert cohort.scan(y).loc["bystander", "ruled_out"] == "site_to_phenotype"
    assert cohort.result.table("genes").set_index("gene").loc["BYSTANDER", "ruled_out"] == ""


def test_a_plugin_keeps_its_names_and_learns_the_term_and_the_places(cohort):
    class Dated:
        name, needs = "index_to_year", ww.Needs.NOTHING

        def weigh(self, question):
            places = zip(question.chromosomes, question.positions, strict=True)
            reason = [f"{{x}} at {c}:{p} on the x axis, for {question.term}" for c, p in places]
            return ww.Claims(np.array(reason), columns={"index_to_year_max": question.positions})

    cohort.add("site", y := cohort.noise())
    found = cohort.scan(y + cohort.noise(), evidence=[Dated()]).loc["site"]
    assert found["index_to_year_reason"] == f"the site at chr1:{APART} on the x axis, for y"
    assert found["index_to_year_max"] == APART


def test_a_negative_control_counts_the_variants_arrows(cohort):
    cohort.scan(plant_three(cohort)[0], negative_controls="y")
    assert cohort.result.findings["y"]["negative_control"]["wrong"] == 1


def test_a_negative_control_counts_wrong_leans_and_the_report_states_the_effects_unit(cohort):
    g, hidden = cohort.allele(), cohort.noise()
    cohort.add("site", g + hidden + cohort.noise(), shared=g)
    status = np.where(0.8 * g + 0.5 * hidden + cohort.noise() > 0.6, "ill", "fit")
    found = cohort.scan(status, negative_controls="y").loc["site"]
    unit = "change in the probability that y is ill, per unit of methylation"
    assert (found["causal_effect_unit"], found["causal_effect"] > 0) == (unit, True)
    assert "1 of 1 lean wrong" in repr(cohort.result)
    assert f"{unit}: " in render_report(cohort.result)


def test_margins_measure_the_way_down_to_the_threshold():
    from scipy.stats import norm

    z = np.array([8.0, 4.0, 1.0, *[0.1] * 97])
    p = 2 * norm.sf(z)
    margins = margins_of(np.log10(p), np.minimum(100 * p, 1), 0.05)
    assert margins[:2] == pytest.approx(1 - norm.isf(0.05 / 200) / z[:2])
    assert np.isinf(margins[2:]).all()


@pytest.mark.parametrize(
    ("instruments", "message"),
    [
        ({"why": "score"}, "'why' is not one of the phenotypes"),
        ({"y": "scor"}, "Did you mean 'score'"),
        ({"y": "y"}, "its own instrument"),
        ({"y": "who"}, "too many levels"),
    ],
)
def test_a_mistaken_instrument_is_refused(cohort, instruments, message):
    cohort.add("site", y := cohort.noise())
    columns = {"score": cohort.noise(), "who": np.array(cohort.ids)}
    with pytest.raises(ww.InputError, match=message):
        cohort.scan(y + cohort.noise(), columns, instruments=instruments)


def test_genotypes_of_another_build_are_not_used(cohort):
    y, _ = plant_three(cohort)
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


def test_factors_that_the_phenotype_causes_do_not_bend_the_shapes(tmp_path):
    cohort = Cohort(tmp_path, n=400)
    y = cohort.rng.uniform(0, 3, cohort.n)
    pattern = 0.4 * y + cohort.noise()
    for number in range(200):
        cohort.add(f"s{number}", cohort.rng.normal() * pattern + cohort.noise())
    cohort.add("curve", np.exp(y) + 2 * cohort.noise())
    options = {"direction_statistics": ["t_skew"], "intervals": 0}
    without, found = (cohort.scan(y, factors=count, **options).loc["curve"] for count in (0, 1))
    assert "Hidden factors were not taken out" in cohort.methods
    assert found["leans"] == without["leans"] == "phenotype_to_site"
    # Not exactly: the search for factors also sets a few outlying samples aside.
    assert found["t_skew"] == pytest.approx(without["t_skew"], rel=0.01)


def test_hits_that_only_just_got_in_do_not_add_up_to_a_consequence(cohort):
    score = cohort.noise()
    y = score + cohort.noise()
    unit = (y - y.mean()) / y.std()
    for number in range(1000):  # Thirty are given z = 3.5, against a threshold of 3.2.
        site = cohort.noise()
        luck = 0.116 - site @ unit / cohort.n if number < 30 else 0
        cohort.add(f"s{number}", site + luck * unit)
    cohort.scan(y, {"score": score}, instruments={"y": "score"}, evidence="instruments_y")
    overall = cohort.record["verdict"]
    assert overall["instrument_observed_low"] > 0.2
    assert overall["call"] == "undetermined"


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
