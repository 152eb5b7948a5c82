"""Contrasts, interactions, subgroups and times to an event, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control
from statsmodels.discrete.conditional_models import ConditionalLogit

import whichway as ww

N = 240
PLAIN = {"factors": 0, "groups": False, "directions": False}


@pytest.fixture
def people(rng):
    return pd.DataFrame(
        {
            "age": rng.uniform(15, 80, N),
            "bmi": rng.normal(26, 4, N),
            "sex": rng.choice(["F", "M"], N),
            "smoking": rng.choice(["never", "former", "current"], N),
            "status": rng.choice(["case", "control"], N),
            "grade": rng.choice([1, 2, 3], N, p=[0.6, 0.3, 0.1]),
            "metab_a": rng.normal(size=N),
            "metab_b": np.where(rng.random(N) < 0.1, np.nan, rng.normal(size=N)),
            "years": rng.exponential(5, N),
            "died": rng.integers(2, size=N),
            "x": rng.normal(size=N),
        }
    )


@pytest.fixture
def scan(rng, dataset, people):
    """The site table's first row for each term. That site is the column `x`."""

    def first_rows(*arguments, **options):
        values = np.vstack([people["x"], rng.normal(size=(5, N))])
        table = ww.scan(dataset(values, **people), *arguments, **PLAIN, **options).table("sites")
        return table[table["site"] == "cg00000"].set_index("phenotype")

    return first_rows


def assert_coefficient(row, people, formula, name):
    fit = smf.ols(f"x ~ {formula}", people).fit()
    found = row[["effect", "se", "p_linear", "n"]].to_numpy(float)
    assert_allclose(found, [fit.params[name], fit.bse[name], fit.pvalues[name], fit.nobs], 1e-6)


def test_a_reference_adds_each_level_against_it(scan, people):
    rows = scan("smoking", ["age", "sex"], reference={"smoking": "Never"})
    assert list(rows.index) == ["smoking", "smoking[current]", "smoking[former]"]
    assert list(rows["contrast"]) == ["", "current − never", "former − never"]
    coded = "C(smoking, Treatment('never'))"
    for level in ("current", "former"):
        name = f"{coded}[T.{level}]"
        assert_coefficient(rows.loc[f"smoking[{level}]"], people, f"{coded} + age + sex", name)


def test_the_contrast_shows_the_sign_and_a_reference_turns_it(scan):
    usual = scan(["status", "died", "bmi"])
    turned = scan(["status", "died"], reference={"status": "control", "died": 1})
    assert list(usual["contrast"]) == ["control − case", "died=1 − died=0", "per unit of bmi"]
    assert list(turned["contrast"]) == ["case − control", "died=0 − died=1"]
    assert_allclose(turned["effect"], -usual["effect"][:2])


@pytest.mark.parametrize(
    ("phenotype", "term", "formula", "name"),
    [
        ("bmi:sex", "bmi:sex", "bmi * sex + age", "bmi:sex[T.M]"),
        ("bmi:age", "bmi:age", "bmi * age", "bmi:age"),
        ("status:sex", "status:sex", "status * sex + age", "status[T.control]:sex[T.M]"),
        ("bmi:smoking", "bmi:smoking[never]", "bmi * smoking + age", "bmi:smoking[T.never]"),
        ("bmi:sex:age", "bmi:sex:age", "bmi * sex * age", "bmi:sex[T.M]:age"),
    ],
)
def test_an_interaction_has_its_main_effects(scan, people, phenotype, term, formula, name):
    people.loc[:6, "sex"] = None
    assert_coefficient(scan(phenotype, "age").loc[term], people, formula, name)


def test_an_interaction_as_covariate_leaves_the_test_of_its_own_column(scan, people):
    rows = scan(["bmi", "age"], ["age:smoking"])
    assert_coefficient(rows.loc["bmi"], people, "bmi + age * smoking", "bmi")
    assert_coefficient(rows.loc["age"], people, "age + smoking", "age")


def test_a_colon_in_a_columns_own_name_is_no_interaction(scan, people):
    people["age:ch1"] = people["age"]
    rows = scan(["age:ch1", "age:ch1:sex"])
    assert_coefficient(rows.loc["age:ch1"], people, "age", "age")
    assert_coefficient(rows.loc["age:ch1:sex"], people, "age * sex", "age:sex[T.M]")


def test_analyses_inherit_what_they_do_not_give(scan, people):
    analyses = [
        {"name": "women", "phenotype": "bmi", "subset": {"sex": "F", "grade": [1, 2]}},
        {"name": "crude", "phenotype": "bmi", "covariates": [], "statistic": "linear"},
    ]
    rows = scan("bmi", ["age", "sex"], subset={"age": {"min": 18, "max": 65}}, analyses=analyses)
    adults = people.query("18 <= age <= 65")
    assert_coefficient(rows.loc["bmi"], adults, "bmi + age + sex", "bmi")
    assert_coefficient(
        rows.loc["women"], adults.query("sex == 'F' and grade < 3"), "bmi + age", "bmi"
    )
    assert_coefficient(rows.loc["crude"], adults, "bmi", "bmi")
    assert rows.loc["crude", "p"] == rows.loc["crude", "p_linear"]


def test_a_pattern_gives_many_phenotypes_and_q_study_spans_them(rng, dataset, people):
    ds = dataset(rng.normal(size=(30, N)) + 0.2 * people["metab_a"].to_numpy(), **people)
    table = ww.scan(ds, "metab_*", **PLAIN).table("sites")
    assert list(table["phenotype"].unique()) == ["metab_a", "metab_b"]
    assert_allclose(table["q_study"], false_discovery_control(table["p"]))
    for _, rows in table.groupby("phenotype"):
        assert_allclose(rows["q_linear"], false_discovery_control(rows["p_linear"]))


def test_an_event_may_be_coded_in_words(scan, people):
    with pytest.raises(ww.InputError, match="follow-up goes in `time`"):
        scan({"time": "died", "event": "years"}, "age")
    coded = scan({"time": "years", "event": "died"}, "age")
    people["died"] = np.where(people["died"], "dead", "living")
    with pytest.raises(ww.InputError, match="name the censored one"):
        scan({"time": "years", "event": "died"}, "age")
    worded = scan({"time": "years", "event": "died"}, "age", reference={"died": "living"})
    assert list(coded.index) == ["time to died"]
    assert_allclose(worded[["p", "effect"]], coded[["p", "effect"]])


@pytest.mark.parametrize("name", ["censored", "OS_cens", "CNSR", "isAlive", "relapse_free"])
def test_an_event_whose_name_may_mean_its_absence_needs_a_reference(scan, people, name):
    people[name] = 1 - people["died"]
    with pytest.raises(ww.InputError, match="name the censored one"):
        scan({"time": "years", "event": name})
    turned = scan({"time": "years", "event": name}, reference={name: 1})
    assert_allclose(turned["effect"], scan({"time": "years", "event": "died"})["effect"])


@pytest.mark.parametrize(
    ("column", "outcome", "value", "said"),
    [
        ("years", 0, np.nan, "censored samples"),
        ("years", 0, 0, "censored samples"),
        ("years", 1, np.nan, "samples with an event"),
        ("died", 0, np.nan, "marks only events"),
    ],
)
def test_follow_up_that_one_outcome_lacks_is_refused(scan, people, column, outcome, value, said):
    people[column] = people[column].mask(people["died"] == outcome, value)
    with pytest.raises(ww.InputError, match=said):
        scan({"time": "years", "event": "died"})


def test_uneven_loss_of_follow_up_is_cautioned_against(rng, dataset, people):
    def cautions(lost):
        ds = dataset(rng.normal(size=(3, N)), **people.assign(years=people["years"].mask(lost)))
        result = ww.scan(ds, {"time": "years", "event": "died"}, **PLAIN)
        return " ".join(result.record["phenotypes"]["time to died"]["cautions"])

    assert "by its outcome" in cautions((people["died"] == 0) & (people.index < N / 3))
    assert not cautions(people.groupby("died").cumcount() < 40)


def test_matched_sets_give_the_conditional_estimate(scan, people):
    people["set"], people["died"], people["years"] = np.arange(N) // 3, np.arange(N) % 3 == 0, 1
    people["age"], people["set"] = people["set"] / 2, "m" + people["set"].astype(str)
    people.loc[1:2, "bmi"] = np.nan
    row = scan({"time": "years", "event": "died"}, ["age", "bmi"], strata="set").iloc[0]
    used = people[3:]
    model = ConditionalLogit(1 * used["died"], used[["x", "bmi"]], groups=used["set"])
    fit = model.fit(method="newton")
    assert_allclose([row["effect"], row["se"]], [fit.params["x"], fit.bse["x"]], rtol=1e-3)
    assert row["n"] == N - 3


@pytest.mark.parametrize("lacking", ["F", "M"])
def test_an_empty_cell_costs_an_interaction_only_its_own_test(scan, people, lacking):
    people.loc[(people["sex"] == lacking) & (people["smoking"] == "former"), "smoking"] = "never"
    rows = scan("sex:smoking")
    assert list(rows.index) == ["sex:smoking[never]"]
    means = people.groupby(["sex", "smoking"])["x"].mean().unstack()
    assert_allclose(rows["effect"], (means["never"] - means["current"]).diff()["M"], rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"subset": {"age": {"min": 200}}}, "subset is empty.*age ≥ 200"),
        ({"subset": {"age": ">50"}}, r"For a range, write age = \{ min"),
        ({"subset": {"sex": "W"}}, "no level 'W'"),
        ({"subset": {"sex": {"min": 1}}}, "range needs numbers"),
        ({"subset": {"age": {"mni": 1}}}, "no key 'mni'"),
        ({"reference": {"smoking": "nevr"}}, "Did you mean 'never'"),
        ({"analyses": [{"name": "a", "phenotype": "age"}] * 2}, "two analyses are named 'a'"),
        ({"analyses": [{"name": "bmi", "phenotype": "age"}]}, "Two tests are named 'bmi'"),
        ({"phenotypes": "sex:pregnant"}, "main effects determine it"),
        ({"phenotypes": "lone"}, "'rare' has only one sample"),
        ({"phenotypes": "lipid_*"}, r"no column 'lipid_\*'"),
        ({"phenotypes": {"time": "metab_a", "event": "died"}}, "negative times"),
        ({"phenotypes": {"time": "years", "event": "died", "entry": "age"}}, "not before"),
        (
            {
                "phenotypes": "smoking",
                "reference": {"smoking": "never"},
                "subset": {"smoking": ["former", "current"]},
            },
            "reference level",
        ),
        ({"negative_controls": "age"}, "not one of the phenotypes"),
        ({"groups": True}, "name a column"),
        ({"alfa": 0.1}, "Did you mean 'alpha'"),
    ],
)
def test_a_mistake_is_refused_before_any_methylation_is_read(dataset, people, options, said):
    import dask.array

    people["pregnant"] = (people["sex"] == "F") & (people["age"] < 30)
    people["lone"] = ["rare", *people["sex"][1:]]
    unreadable = dask.array.zeros((3, N)).map_blocks(lambda _: 1 / 0, meta=np.empty((0, 0)))
    with pytest.raises(ww.InputError, match=said):
        ww.scan(dataset(unreadable, **people), **{"phenotypes": "bmi"} | options)


def test_a_later_model_is_worded_by_its_difference_from_the_first(rng, dataset, people):
    shared = ["age", "sex", "grade", "metab_a"]
    more = {"name": "more", "phenotype": "bmi", "covariates": [*shared, "years"]}
    other = {"name": "other", "phenotype": "bmi", "covariates": ["years"]}
    ds = dataset(rng.normal(size=(3, N)), **people)
    result = ww.scan(ds, "bmi", [*shared, "died"], analyses=[more, other], **PLAIN)
    models = [one["text"] for one in result.record["methods"] if "tested against" in one["text"]]
    assert [text.partition("), adjusted ")[2] for text in models] == [
        "for age, sex (2 levels), grade, metab_a and died.",
        "as for bmi, but also for years and not for died.",
        "for years.",
    ]
