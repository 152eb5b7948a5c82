import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import whichway as ww
from whichway.data.links import Loci
from whichway.methylation.regions import search, windows

RUNS, LENGTH, PLANTED = 20, 12, np.arange(37, 47)
PLAIN = {"directions": False, "factors": 0, "groups": False, "threads": 1}


def correlated(rng, n, share=0.3):
    shared = rng.normal(size=(RUNS, n)).repeat(LENGTH, axis=0)
    return np.sqrt(share) * shared + np.sqrt(1 - share) * rng.normal(size=shared.shape)


def places():
    run, step = np.divmod(np.arange(RUNS * LENGTH), LENGTH)
    return pd.DataFrame(
        {
            "site": [f"cg{row:05}" for row in range(len(run))],
            "gene": [f"G{row // 40}" for row in range(len(run))],
            "chr": np.where(run < 10, "chr1", "chr2"),
            "pos": 10_000 * (run % 10) + 100 * step + 1,
        }
    )


def regions(ds, phenotypes="y", covariates=None, **options):
    return ww.scan(ds, phenotypes, covariates, places(), **(PLAIN | options)).table("regions")


def rows_of(region):
    table = places()
    return np.flatnonzero((table.chr == region.chr) & table.pos.between(region.start, region.end))


@pytest.fixture
def planted(rng, dataset):
    y, age = rng.normal(size=(2, 120))
    values = correlated(rng, 120) + age
    values[PLANTED] += 0.6 * y
    return dataset(values, y=y, age=age)


def test_a_region_has_its_bounds_genes_and_the_effect_on_its_mean(planted):
    table = regions(planted, covariates="age")
    assert list(table)[:10] == [
        "chr",
        "start",
        "end",
        "phenotype",
        "n_sites",
        "effect",
        "se",
        "p",
        "q",
        "genes",
    ]
    (region,) = table.itertuples()
    assert rows_of(region).tolist() == PLANTED.tolist()
    assert (region.n_sites, region.genes) == (10, "G0;G1")
    design = sm.add_constant(np.column_stack([planted.y, planted.age]))
    fit = sm.OLS(planted.methylation.values[PLANTED].mean(axis=0), design).fit()
    assert (region.effect, region.se) == pytest.approx((fit.params[1], fit.bse[1]), rel=1e-5)


def test_the_linear_test_is_of_the_standardised_sum_and_counts_every_window(planted):
    (region,) = regions(planted, covariates="age", statistic="linear").itertuples()
    nuisance = sm.add_constant(planted.age.values)
    left = [sm.OLS(row, nuisance).fit().resid for row in planted.methylation.values[PLANTED]]
    fit = sm.OLS(sum(row / row.std() for row in left), np.c_[nuisance, planted.y]).fit()
    assert np.log(region.p) == pytest.approx(np.log(fit.pvalues[2]), rel=1e-5)
    # A run of 12 has five windows of 8, three of 10 and one of 12, in one of three classes.
    assert region.q / region.p == pytest.approx(RUNS * 9 * 3)


def test_the_matrix_order_and_the_memory_allowed_change_nothing(planted, rng, monkeypatch):
    planted.methylation.values[204:210] -= planted.y.values
    whole = regions(planted, covariates="age")
    monkeypatch.setattr(search, "MOST_VALUES_HELD", 600)
    monkeypatch.setattr(search, "VALUES_AT_ONCE", 600)
    monkeypatch.setattr(windows, "SITES_AT_ONCE", 50)
    shuffled = planted.isel(site=rng.permutation(RUNS * LENGTH))
    assert len(whole) == 2
    pd.testing.assert_frame_equal(regions(shuffled, covariates="age"), whole)


def test_the_gap_and_the_positions_decide_whether_there_are_regions(planted):
    assert regions(planted, regions={"gap": 99}).empty
    assert "regions" not in ww.scan(planted, "y", **PLAIN).tables


def test_ids_that_are_positions_give_the_regions_that_a_table_gives(planted):
    table = places()
    table["site"] = table.chr + ":" + table.pos.astype(str)
    ds, expected = planted.assign_coords(site=table.site.to_numpy(object)), regions(planted)
    some = table.loc[30:60, ["site", "gene"]]
    assert len(expected)
    pd.testing.assert_frame_equal(ww.scan(ds, "y", genes=some, **PLAIN).table("regions"), expected)
    alone = ww.scan(ds, "y", **PLAIN).table("regions")
    pd.testing.assert_frame_equal(alone, expected.assign(genes=""))
    with pytest.raises(ww.InputError, match="gives no gene to any site"):
        ww.scan(ds, "y", genes=places()[["site", "gene"]], **PLAIN)


def test_one_strong_site_or_the_probes_of_one_cpg_make_no_region():
    def chosen(z, positions):
        loci = Loci(np.array(["chr1"], object), np.zeros(len(z), np.int8), np.array(positions))
        return len(windows.choose_windows(np.array(z), windows.genome_order(loci), loci, 500))

    assert chosen([6.0, 6.0], [1, 50]) == 1
    assert chosen([6.0, 3.0], [1, 50]) == 0
    assert chosen([6.0, 6.0, 6.0], [7, 7, 8]) == 0


def null_share(dataset, values, phenotypes, depth=None, **columns):
    named = {f"y{number}": y for number, y in enumerate(phenotypes)}
    ds = dataset(values, **named, **columns)
    if depth is not None:
        ds["depth"] = ("site", "sample"), depth
    found = regions(ds, list(named), statistic="linear", groups="family" if columns else False)
    return found.phenotype.nunique() / len(named)


def test_correlated_sites_give_few_false_regions(rng, dataset):
    assert null_share(dataset, correlated(rng, 60, 0.8), rng.normal(size=(40, 60))) <= 0.1


def test_relatives_give_few_false_regions(rng, dataset):
    values = correlated(rng, 30).repeat(4, axis=1) + 0.3 * rng.normal(size=(RUNS * LENGTH, 120))
    phenotypes = rng.normal(size=(15, 30)).repeat(4, axis=1)
    assert null_share(dataset, values, phenotypes, family=np.arange(120) // 4) <= 0.15


def test_a_small_group_with_few_reads_gives_no_false_region(rng, dataset):
    y = 1 * (np.arange(100) < 15)
    depth = np.broadcast_to(np.where(y, 3, 60), (RUNS * LENGTH, 100))
    assert null_share(dataset, rng.binomial(depth, 0.5) / depth, [y], depth) == 0


@pytest.mark.parametrize("n", [40, 100])
def test_one_odd_person_makes_no_region(rng, dataset, n):
    values, y = correlated(rng, n), rng.normal(size=n)
    values[PLANTED, 0], y[0] = 30, 9
    ds = dataset(values, y=y)
    assert len(regions(ds, statistic="linear")) == 1
    assert regions(ds).empty


@pytest.mark.parametrize("n", [12, 100])
def test_counts_give_their_region_in_small_and_large_studies(rng, dataset, n):
    y, shares = np.arange(n) % 2, np.full((RUNS * LENGTH, n), 0.3)
    shares[PLANTED] += 0.4 * y
    depth = rng.integers(10, 40, shares.shape)
    ds = dataset(rng.binomial(depth, shares) / depth, y=y)
    (region,) = regions(ds.assign(depth=(("site", "sample"), depth))).itertuples()
    assert rows_of(region).tolist() == PLANTED.tolist()
    assert region.effect == pytest.approx(0.4, abs=0.05)


def test_gaps_leave_the_region_and_its_effect(planted, rng):
    (whole,) = regions(planted, covariates="age").itertuples()
    values = planted.methylation.values
    values += 10 * rng.normal(size=(len(values), 1))
    values[rng.random(values.shape) < 0.15] = np.nan
    values[[40, 43]] = np.nan
    (region,) = regions(planted, covariates="age").itertuples()
    assert (region.start, region.end, region.n_sites) == (whole.start, whole.end, 8)
    assert region.effect == pytest.approx(whole.effect, abs=whole.se)


def test_contrasts_interactions_and_times_have_regions_and_levels_a_note(rng, dataset):
    n = 240
    x, sex, level = rng.normal(size=n), np.arange(n) % 2, np.resize(["a", "b", "c"], n)
    values = correlated(rng, n)
    values[0:8] += 0.9 * (level == "c")
    values[24:32] -= 0.9 * x * (sex - 0.5)
    time = rng.exponential(size=n) / np.exp(0.8 * values[48:56].mean(axis=0))
    ds = dataset(values, x=x, sex=sex, level=level, time=time, died=np.ones(n, int))
    terms = ["level", "x:sex", {"time": "time", "event": "died"}]
    found = regions(ds, terms, reference={"level": "a"})
    signs = {
        (one.phenotype, rows_of(one)[0] // LENGTH): one.effect > 0 for one in found.itertuples()
    }
    assert signs == {("level[c]", 0): True, ("x:sex", 2): False, ("time to died", 4): True}
    record = ww.scan(ds, "level", genes=places(), **PLAIN).record
    assert any("No regions" in note for note in record["phenotypes"]["level"]["notes"])


def test_q_values_are_benjamini_and_hochberg_s_over_all_windows():
    p = np.array([1e-9, 3e-6, 2e-6, 1e-4])
    expected = stats.false_discovery_control(np.append(p, np.ones(996)))[:4]
    assert search.region_q_values(p, np.full(4, 1000), "fdr_bh") == pytest.approx(expected)
    assert search.region_q_values(p, np.full(4, 1000), "holm") == pytest.approx(1000 * p)


def test_few_events_and_many_factors_give_the_true_region_alone(rng, dataset):
    n, values = 150, correlated(rng, 150)
    values += rng.normal(size=(len(values), 15)) @ rng.normal(size=(15, n))
    died = np.arange(n) < 15
    values[PLANTED] += 2.5 * died
    ds = dataset(values, time=rng.exponential(size=n), died=1 * died, age=rng.normal(size=n))
    found = regions(ds, {"time": "time", "event": "died"}, "age", factors=15)
    assert [rows_of(one)[0] // LENGTH for one in found.itertuples()] == [PLANTED[0] // LENGTH]
