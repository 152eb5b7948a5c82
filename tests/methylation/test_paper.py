"""The table of hits and Table 1, against statsmodels and pandas."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.discrete.conditional_models import ConditionalLogit

import whichway as ww
from whichway.data.small_counts import hidden_cells

N = 240
PLAIN = {"factors": 0, "groups": False, "directions": False, "statistic": "linear"}
OUTCOME = ["outcome_effect", "outcome_low", "outcome_high"]
STAGES = ["mild", "moderate", "grave"]


@pytest.fixture
def people(rng):
    x, age = rng.normal(0.5, 0.05, N), rng.uniform(20, 80, N)
    liability = 20 * (x - 0.5) + age / 30 + rng.normal(size=(3, N))
    return pd.DataFrame(
        {
            "x": x,
            "z": (x - x.mean()) / x.std(ddof=1),
            "age": age,
            "bmi": 25 + liability[0],
            "ra": 1 * (liability[1] > 1.7),
            "stage": np.array(STAGES)[np.digitize(liability[2], [1, 2.5])],
            "sex": rng.choice(["F", "M"], N),
        }
    )


@pytest.fixture
def scan(rng, dataset, people):
    """The first site is the column `x`, and the others are noise."""

    def run(*arguments, **options):
        ds = dataset(np.vstack([people["x"], rng.normal(0.5, 0.05, (3, N))]), **people)
        return ww.scan(ds.assign_attrs(scale="beta"), *arguments, **PLAIN | options)

    return run


def first_site(result):
    return result.table("hits").query("site == 'cg00000'").set_index("phenotype")


def with_interval(fit, name):
    return [fit.params[name], *fit.conf_int().loc[name]]


def test_a_hit_has_its_interval_its_means_and_its_effect_as_a_predictor(scan, people):
    rows = first_site(scan(["bmi", "ra"], "age"))
    bmi, ra = rows.loc["bmi"], rows.loc["ra"]
    line = with_interval(smf.ols("x ~ ra + age", people).fit(), "ra")
    assert_allclose([*ra[["effect", "effect_low", "effect_high"]]], line, 1e-4)
    assert_allclose([*ra[["mean_ra_0", "mean_ra_1"]]], people.groupby("ra")["x"].mean(), 1e-6)
    odds = np.exp(with_interval(smf.logit("ra ~ z + age", people).fit(), "z"))
    assert_allclose([*ra[OUTCOME]], odds, 1e-4)
    change = with_interval(smf.ols("bmi ~ z + age", people).fit(), "z")
    assert_allclose([*bmi[OUTCOME]], change, 1e-4)
    assert ra["effect_unit"].endswith("percentage point), ra=1 − ra=0")
    assert ra["outcome_unit"] == "odds ratio of ra=1 against ra=0, per SD of methylation"


def test_a_levels_odds_ratio_compares_it_with_the_reference_alone(scan, people):
    rows = first_site(scan("stage", "age", reference={"stage": "mild"}))
    two = people.query("stage != 'moderate'").assign(y=lambda t: 1 * (t["stage"] == "grave"))
    odds = np.exp(with_interval(smf.logit("y ~ z + age", two).fit(), "z"))
    assert_allclose([*rows.loc["stage[grave]", OUTCOME]], odds, 1e-4)
    assert np.isnan(rows.loc["stage", "outcome_effect"])


@pytest.mark.filterwarnings("ignore:Dropped .* groups")
@pytest.mark.parametrize(("key", "size"), [("strata", 3), ("covariates", 2), ("strata", 6)])
def test_matched_sets_get_the_conditional_odds_ratio(scan, people, key, size):
    """Triples hold one case each, and the others any number."""
    people["set"] = [f"m{number // size}" for number in range(N)]
    if size == 3:
        people["ra"] = 1 * (people["bmi"] == people.groupby("set")["bmi"].transform("max"))
    row = first_site(scan("ra", **{key: "set"})).iloc[0]
    fit = ConditionalLogit(people["ra"], people[["z"]], groups=people["set"]).fit(method="newton")
    assert_allclose([*row[OUTCOME]], np.exp(with_interval(fit, "z")), 1e-3)


def test_a_hit_says_in_how_many_sensitivity_analyses_it_holds(scan):
    checks = [
        {"name": "women", "phenotype": "bmi", "subset": {"sex": "F"}, "sensitivity": True},
        {"name": "few", "phenotype": "bmi", "subset": {"z": {"min": 0, "max": 0.2}}},
    ]
    result = scan("bmi", analyses=[one | {"sensitivity": True} for one in checks])
    rows, sites = first_site(result), result.table("sites").query("site == 'cg00000'")
    assert rows["holds_in"].to_dict() == {"bmi": "1 of 2"}
    assert rows.loc["bmi", "p_in_women"] == sites.set_index("phenotype").loc["women", "p"]
    assert set(result.table("cohort")["phenotype"]) == {"bmi"}


def test_another_reference_level_hides_no_turned_sign(scan, people):
    people["x"] += 0.1 * people["ra"] * np.where(people["age"] > 68, -2, 1)
    check = {"phenotype": "ra", "reference": {"ra": 1}, "sensitivity": True}
    checks = [check | {"name": "all"}, check | {"name": "old", "subset": {"age": {"min": 68}}}]
    row = first_site(scan("ra", analyses=checks)).iloc[0]
    assert row["p_in_old"] < 0.01 and row["holds_in"] == "1 of 2"


@pytest.mark.parametrize("declared", ["in the study", "as a factor"])
def test_an_ordered_factor_gains_a_test_of_trend(rng, dataset, people, declared):
    people["step"] = people["stage"].map(STAGES.index)
    values = np.vstack([people["x"], rng.normal(size=N) + 2 * (people["step"] == 1)])
    ds, options = dataset(values, **people), {"ordered": {"stage": ["none", *STAGES]}}
    if declared == "as a factor":
        ds["stage"], options = ("sample", pd.Categorical(people["stage"], STAGES, True)), {}
    result = ww.scan(ds, "stage", **PLAIN | {"statistic": None}, **options)
    whole, trend = (rows for _, rows in result.table("sites").groupby("phenotype"))
    assert set(trend["contrast"]) == {"per level of stage (mild < moderate < grave)"}
    assert_allclose(trend["effect"].iloc[0], smf.ols("x ~ step", people).fit().params["step"], 1e-5)
    assert trend["p"].iloc[0] < 1e-6 and whole["p"].iloc[1] < 1e-6 and trend["p"].iloc[1] > 0.01


def test_a_level_that_the_order_lacks_is_named(scan):
    with pytest.raises(ww.InputError, match="also holds 'grave'"):
        scan("stage", ordered={"stage": STAGES[:2]})


def test_table_1_describes_the_samples_that_were_used_and_hides_the_rare(scan, people):
    people.loc[:19, "age"] = np.nan
    people["origin"] = ["Faroe"] * 22 + ["north"] * 100 + ["south"] * 98 + ["east"] * 20
    table = scan("ra", ["age", "sex", "origin"]).table("cohort")
    rows, cases = table.set_index(["characteristic", "level"]), people[20:].query("ra == 1")
    assert list(rows.loc["samples", ""][["all", "ra = 1"]]) == ["220", str(len(cases))]
    assert rows.loc[("age", ""), "ra = 1"] == "{:.1f} ({:.1f})".format(
        *cases["age"].agg(["mean", "std"])
    )
    men = cases["sex"] == "M"
    assert rows.loc[("sex", "M"), "ra = 1"] == f"{men.sum()} ({men.mean():.1%})"
    assert "Faroe" not in table.to_string()
    assert list(rows.query("all == 'hidden'").loc["origin"].index) == ["east", "rarer levels"]


def exact_cells(table, phenotype, characteristic):
    rows = table.query("phenotype == @phenotype and characteristic == @characteristic")
    cells = rows.set_index("level")["all"]
    return cells[cells.str.match(r"[−\d]")].str.split().str[0].astype(float)


def test_two_tables_that_differ_by_a_few_people_cannot_be_subtracted(scan, people):
    people.loc[:1, "bmi"] = np.nan
    people["later"] = people["z"] + np.sin(people["age"])
    people["third"] = people["z"] + np.cos(people["age"])
    result = scan(["bmi", "later", "third"], ["age", "sex"])
    table = result.table("cohort").set_index(["phenotype", "characteristic"])["all"]
    assert not table["bmi"].str.contains("≈|hidden").any()
    age, women = people["age"], 5 * round((people["sex"] == "F").sum() / 5)
    for later in ("later", "third"):
        n, mean, first, _ = table[later].drop(later)
        assert (n, mean) == ("240", f"≈{age.mean():.0f} ({age.std():.0f})")
        assert first == f"≈{women} ({women / 240:.0%})"
    means, x = first_site(result)["mean"], people["x"]
    assert means["bmi"] == pytest.approx(x[2:].mean())
    assert means["later"] == means["third"] == round(x.mean(), 2)


def test_a_larger_difference_rounds_only_counts_that_it_would_give_away(scan, people):
    people["town"] = ["a"] * 2 + ["b"] * 8 + ["c"] * 10 + [*np.resize(list("abc"), N - 20)]
    people.loc[:19, "bmi"] = np.nan
    table = scan(["z", "bmi"], ["age", "town"]).table("cohort")
    exact = [len(exact_cells(table, *one)) for one in product(["z", "bmi"], ["town", "age"])]
    assert exact == [3, 1, 0, 1]


def test_everyone_less_two_subgroups_shows_nobody(scan, people):
    people.loc[:1, "sex"] = "X"
    analyses = [{"name": one, "phenotype": "bmi", "subset": {"sex": one}} for one in "FM"]
    table = scan("bmi", "age", analyses=analyses).table("cohort")
    assert [len(exact_cells(table, one, "age")) for one in ("bmi", "F", "M")] == [1, 1, 0]


def test_level_means_do_not_give_away_a_small_level(scan, people):
    people["ra"] = 1 * (people["x"].rank() > N - 4)
    people.loc[people["ra"] == 1, "x"] += 0.2
    hit = first_site(scan("ra")).loc["ra"]
    assert hit["mean"] == pytest.approx(people["x"].mean())
    assert not hit.filter(like="mean_").notna().any()


def test_no_hidden_small_count_follows_from_the_totals(rng):
    """Some other table has the same shown cells and totals, but differs in that count."""
    for _ in range(200):
        counts = rng.choice([0, 1, 2, 4, 5, 9, 30], (rng.integers(2, 5), rng.integers(1, 4)))
        counts = counts[counts.sum(axis=1) > 0]
        if not counts.size or counts.sum(axis=0).min() < 5:
            continue
        hidden, (levels, groups) = hidden_cells(counts), counts.shape
        for level, group in np.argwhere((counts > 0) & (counts < 5)):
            assert hidden[level, 1 + group]
            others = []
            for partner, column, sign in product(range(levels), range(groups), (1, -1)):
                change = np.zeros_like(counts)
                change[[level, partner], group] += [sign, -sign]
                if column != group:
                    change[[level, partner], column] -= [sign, -sign]
                seen = np.column_stack([change.sum(axis=1), change])[~hidden]
                others.append(partner != level and not seen.any() and (counts + change).min() >= 0)
            assert any(others)


def test_people_with_their_own_slopes_give_no_hits_but_a_shared_course_does(rng, dataset):
    person, years = np.divmod(np.arange(200), 5)
    levels, slopes = rng.normal(size=(2, 200, 40))[:, :, person]
    values = rng.normal(size=(200, 200)) + levels + slopes * years
    values[:2] += [1.5 * years, (years - 2) ** 2]
    ds = dataset(values, years=years, subject=[f"P{one}" for one in person])
    sites = ww.scan(ds, "years", directions=False).table("sites")
    assert list(np.flatnonzero(sites["q"] < 0.01)) == [0, 1]
    assert list(np.flatnonzero(sites["q_linear"] < 0.01)) == [0]
