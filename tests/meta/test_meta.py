import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects
from typer.testing import CliRunner

import whichway as ww
from whichway.cli.meta import meta
from whichway.present.report import render_report
from whichway.results import stored
from whichway.study.meta import meta_analyse

SITES = [f"cg{row:08}" for row in range(60)]
FORMAT_1 = Path(__file__).parents[1] / "results" / "format_1"


def cohort(dataset, seed, n=100):
    """Site 0 rises with age, 1 is U-shaped in it, 2 is higher in cases, and 3 goes either way."""
    rng = np.random.default_rng(seed)
    age, case, values = rng.normal(size=n), np.arange(n) % 2, rng.normal(size=(len(SITES), n))
    values[:4] += [0.5 * age, 0.5 * age**2, case, (-1) ** seed * age]
    status, level = np.where(case, "case", "control"), np.resize(["a", "b", "c"], n)
    ds = dataset(0.5 + 0.03 * values, age=age, status=status, case=case, level=level)
    return ds.assign_coords(site=SITES).assign_attrs(scale="beta")


def scan(ds, phenotypes="age", shift=0, **options):
    rows = np.arange(ds.sizes["site"])
    genes = {"site": ds.site.values, "gene": [f"G{row // 2}" for row in rows], "chr": "chr1"}
    options = {"genes": genes | {"pos": 1 + 1000 * rows + shift}, "directions": False} | options
    return ww.scan(ds, phenotypes, factors=0, groups=False, threads=1, **options)


def saved(result, folder, **record):
    folder.mkdir(parents=True)
    result = replace(result, record=result.record | record)
    for write in stored.table_writers(result, folder):
        write()
    stored.write_record(result, folder)
    return folder


@pytest.fixture(scope="module")
def data(dataset):
    return [cohort(dataset, seed) for seed in range(3)]


@pytest.fixture(scope="module")
def results(data):
    return [scan(ds) for ds in data]


def pooled(*results, **options):
    return meta_analyse(results, **options).table("sites").set_index("site")


def test_the_table_has_effects_signs_shapes_and_genes(results):
    result = meta_analyse(results)
    table = result.table("sites")
    own = pd.concat([one.table("sites").iloc[[3]] for one in results])
    oracle, row = combine_effects(own.effect.values, own.se.values**2, "dl"), table.iloc[3]
    assert [row.effect, row.effect_random, row.se_random, row.cochran_q, row.tau2] == pytest.approx(
        [oracle.mean_effect_fe, oracle.mean_effect_re, oracle.sd_eff_w_re, oracle.q, oracle.tau2]
    )
    assert (row.signs, row.n, row.genes, row.pos) == ("+-+", 300, "G1", 3001)
    hits = table[table.q <= 0.01]
    assert hits.site.tolist() == SITES[:2]
    assert hits.pattern.tolist() == ["trend", "curve"]
    assert set(hits.replication) == {"replicates"}
    assert (row.replication, row.p > 0.05, row.q_any < 1e-10) == ("opposite signs", True, True)
    assert f"Replicated, 2 sites: {SITES[0]} (G0) and {SITES[1]} (G0)." in repr(result)
    assert "Not counted, as the cohorts have opposite signs: 1 site." in repr(result)
    assert table.q.values == pytest.approx(stats.false_discovery_control(table.p))
    genes = result.table("genes").set_index("gene")
    assert genes.index[genes.q <= 0.01].tolist() == ["G0"]
    assert genes.lead_site["G0"] == SITES[0]
    assert result.sites.p.shape == (60, 1)


def test_null_p_values_are_uniform(dataset, rng):
    cohorts = [dataset(rng.lognormal(size=(2000, 80)), age=rng.lognormal(size=80)) for _ in "abcd"]
    p = pooled(*(scan(ds, genes=None) for ds in cohorts)).p
    assert 0.035 < np.mean(p < 0.05) < 0.07
    assert np.sum(p < 1e-3) <= 6


def test_cohorts_may_differ_in_sites_order_and_array(data, results):
    twice = data[1].isel(site=[*range(59, 4, -1), 0, 0]).copy(deep=True)
    twice.methylation[-2, :10] = np.nan
    twice["site"] = [f"{site}_TC21" for site in twice.site.values[:-1]] + [f"{SITES[0]}_TC22"]
    result = meta_analyse([scan(twice), results[0]])
    table, whole = result.table("sites").set_index("site"), pooled(results[1], results[0])
    both = [SITES[0], *SITES[5:]]
    assert table.effect[both].values == pytest.approx(whole.effect[both].values)
    alone = table.loc[SITES[3]]
    assert (alone.signs, alone.n_cohorts, len(table)) == ("?+", 1, 60)
    assert alone.p == pytest.approx(results[0].table("sites").p[3])
    assert set(table.genes[SITES[0]].split(";")) == {"G0", "G28"}
    assert "1 replicate probe" in repr(result)


def test_percentages_and_a_flipped_reference_are_put_right(data):
    first, plain = (scan(ds, "status") for ds in data[:2])
    percent = data[1].assign(methylation=100 * data[1].methylation).assign_attrs(scale="percent")
    contrast = plain.record["phenotypes"]["status"]["contrast"]
    other = scan(percent, "status", reference={"status": contrast.split(" − ")[0]})
    expected, table = pooled(first, plain), pooled(first, other)
    for name in ("effect", "se", "tau2", "p"):
        assert table[name].values == pytest.approx(
            expected[name].values, rel=0.05 if name == "p" else 1e-6
        )
    assert table.signs.equals(expected.signs)
    assert "were turned" in repr(meta_analyse([first, other]))


def test_other_names_and_codes_are_refused_until_renamed(data):
    both = [scan(data[0], "status", reference={"status": "control"}), scan(data[1], "case")]
    with pytest.raises(ww.InputError, match="No two cohorts share a phenotype"):
        meta_analyse(both)
    both[1] = scan(data[1].assign(Status=data[1].case), "Status")
    with pytest.raises(ww.InputError, match=r"case − control.*1 − 0"):
        meta_analyse(both)
    row = pooled(*both, rename={"1": "case", "0": "control"}).iloc[2]
    assert (row.signs, row.contrast) == ("++", "case − control")


def test_other_codes_are_asked_about_and_no_sign_is_guessed(data):
    first = scan(data[0], "case")
    expected = pooled(first, scan(data[1], "case")).effect.values
    for codes, answer in ((1 + data[1].case, "same"), (2 - data[1].case, "opposite")):
        both = {"a": first, "b": scan(data[1].assign(case=codes), "case")}
        with pytest.raises(ww.InputError, match=r"1 − 0.*2 − 1.*--same b:case.*--opposite b:case"):
            meta_analyse(both)
        table = meta_analyse(both, **{answer: "b:case"}).table("sites")
        assert table.effect.values == pytest.approx(expected, abs=1e-8)
        assert table.contrast[0] == "case=1 − case=0"
    with pytest.raises(ww.InputError, match="both sides of 1 − 0 one name"):
        meta_analyse(both, rename={"2": "1", "1": "0"})
    with pytest.raises(ww.InputError, match="name the others"):
        meta_analyse(both, opposite=["a", "b"])
    with pytest.raises(ww.InputError, match="not 'c'"):
        meta_analyse(both, same="c")


def test_other_codes_in_an_interaction_are_asked_about_too(data):
    a, b = scan(data[0], "age:case"), scan(data[1].assign(case=2 - data[1].case), "age:case")
    with pytest.raises(ww.InputError, match=r"1 − 0.*2 − 1.*--opposite b:age:case"):
        meta_analyse({"a": a, "b": b})
    table = meta_analyse({"a": a, "b": b}, opposite="b").table("sites")
    assert table.contrast[0] == "(per unit of age) × (1 − 0) in age:case"


def test_a_u_is_still_a_u_in_a_cohort_whose_phenotype_is_reversed(data):
    both = {"a": scan(data[0]), "b": scan(data[1].assign(age=-data[1].age))}
    turned, expected = meta_analyse(both, opposite="b").table("sites"), pooled(*map(scan, data[:2]))
    assert turned.log10_p[:2].values == pytest.approx(expected.log10_p[:2].values, rel=0.05)


def test_genes_have_the_studies_combiner_and_weights(data, tmp_path):
    genes = pd.DataFrame({"site": SITES, "gene": np.resize(["B", "A"], 60), "weight": range(60)})
    a, b = (scan(ds, genes=genes, combiner="bonferroni") for ds in data[:2])
    for cohorts in ([a, b], [saved(a, tmp_path / "a"), saved(b, tmp_path / "b")]):
        result = meta_analyse(cohorts)
        own = genes.assign(p=result.table("sites").p).query("weight > 0")
        shares = own.weight / own.groupby("gene").weight.transform("sum")
        expected = (own.p / shares).groupby(own.gene).min().clip(upper=1)
        assert result.table("genes").set_index("gene").p.to_dict() == pytest.approx(dict(expected))


def test_a_sensitivity_analysis_is_set_beside_its_phenotype(data):
    check = {"name": "adjusted", "phenotype": "age", "covariates": ["case"], "sensitivity": True}
    result = meta_analyse([scan(ds, analyses=[check]) for ds in data[:2]])
    assert (result.phenotypes, result.main_phenotypes) == (["age", "adjusted"], ["age"])
    page = render_report(result)
    assert "<h1>Meta-analysis of age</h1>" in page
    for text in (page, repr(result)):
        assert "Sensitivity: 2 of 2 hits held" in text
        assert text.count("are significant at") == 1


def test_the_report_states_factors_and_groups(dataset, rng):
    def run(**options):
        values = rng.normal(size=(400, 40)) + np.outer(rng.normal(size=400), rng.normal(size=40))
        ds = dataset(values, y=rng.normal(size=40), age=rng.random(40), twins=np.arange(40) // 2)
        return ww.scan(ds, "y", "age", directions=False, threads=1, **options)

    page = render_report(
        meta_analyse([run(factors=1, groups=False), run(factors=0, groups="twins")])
    )
    assert "adjusted for age and 1 hidden factor." in page
    assert re.search("for age, with a random intercept for 20 groups from .*twins", page)


def test_the_report_states_batches_that_a_run_found(dataset, rng):
    def run():
        plate = np.arange(40) % 2
        values = rng.normal(size=(400, 40)) + np.outer(rng.normal(size=400), plate)
        ds = dataset(values, y=rng.normal(size=40), plate=np.array(["p1", "p2"])[plate])
        return ww.scan(ds, "y", directions=False, threads=1)

    assert "adjusted for plate" in render_report(meta_analyse([run(), run()]))


def test_levels_are_combined_without_effects_and_need_one_reference(data):
    first, second, other = (
        scan(ds, "level", reference={"level": level}) for ds, level in zip(data, "aab", strict=True)
    )
    whole = pooled(first, second, phenotypes="level")
    assert whole.effect.isna().all()
    own = [one.table("sites").p[:60] for one in (first, second)]
    assert whole.p.values == pytest.approx(stats.combine_pvalues(own, axis=0).pvalue, abs=0.011)
    with pytest.raises(ww.InputError, match=r"c − a.*c − b"):
        meta_analyse([first, other])


def test_other_scales_and_units_are_never_pooled_silently(data, results):
    logits = data[1].assign(methylation=np.log2(data[1].methylation / (1 - data[1].methylation)))
    with pytest.raises(ww.InputError, match="different scales"):
        meta_analyse([results[0], scan(logits.assign_attrs(scale="M"))])
    unknown = scan(logits)
    with pytest.raises(ww.InputError, match="scale is not recorded"):
        meta_analyse([results[0], replace(unknown, record=unknown.record | {"scale": None})])
    months = scan(data[1].assign(age=12 * data[1].age))
    assert "other units" in repr(meta_analyse([results[0], months]))


def test_builds_are_refused_for_positions_and_set_aside_for_probes(data, results):
    result = meta_analyse([results[0], scan(data[1], shift=500)])
    assert "another genome build" in repr(result)
    assert result.table("sites").pos[0] == 1

    def by_position(ds, ids, build):
        one = scan(ds.assign_coords(site=[f"chr1:{at}" for at in ids]))
        return replace(one, record=one.record | {"inputs": {"genes": {"build": build}}})

    first = by_position(data[0], range(1, 61), "hg19")
    with pytest.raises(ww.InputError, match="different genome builds"):
        meta_analyse([first, by_position(data[1], range(1, 61), "hg38")])
    with pytest.raises(ww.InputError, match="shares 2 of its 60 sites"):
        meta_analyse([first, by_position(data[1], range(59, 119), None)])


def test_a_file_is_not_taken_for_an_unfinished_run(results, tmp_path):
    with pytest.raises(ww.InputError, match="Give the folder of results"):
        meta_analyse([saved(results[0], tmp_path / "a") / "run.json", results[1]])


def test_the_same_people_are_refused(data, results, tmp_path):
    folder = saved(results[0], tmp_path / "a")
    with pytest.raises(ww.InputError, match="given twice"):
        meta_analyse([folder, folder / ".." / "a"])
    again = [
        shutil.copytree(folder, tmp_path / "copy"),
        scan(data[0].assign(age=12 * data[0].age), seed=5),
        scan(data[0].isel(sample=slice(3, None)), covariates="case"),
    ]
    for other in again:
        with pytest.raises(ww.InputError, match="same people twice"):
            meta_analyse([folder, results[1], other])


def test_separate_cohorts_that_agree_by_chance_at_correlated_sites_are_pooled(dataset, rng):
    age = np.arange(100) % 2
    people = rng.normal(size=(2, 50)).repeat(2, axis=1) * [[1], [1.2]]
    cohorts = [dataset(own + 0.1 * rng.normal(size=(60, 100)), age=age) for own in people]
    assert "agree more closely" in repr(meta_analyse([scan(ds) for ds in cohorts]))


def test_checksums_refuse_one_matrix_unless_it_holds_both_cohorts(results):
    def run_on(samples):
        inputs = {"matrix": {"samples": samples}}
        files = ([{"sha256": "matrix"}, {"sha256": sheet}] for sheet in "ab")
        return [
            replace(one, record=one.record | {"files": own, "inputs": inputs})
            for one, own in zip(results, files, strict=False)
        ]

    assert pooled(*run_on(200)).n.max() == 200
    with pytest.raises(ww.InputError, match="same samples of one matrix"):
        meta_analyse(run_on(150))


def test_a_folder_of_format_1_is_combined(dataset, rng):
    old = ww.open_results(FORMAT_1).table("sites").query("phenotype == 'status'")
    status = np.resize(["case", "control"], 80)
    ds = dataset(rng.beta(9, 9, (len(old), 80)), status=status).assign_coords(site=list(old.site))
    new = scan(ds.assign_attrs(scale="beta"), "status", reference={"status": "control"})
    table = pooled(new, FORMAT_1)
    assert [signs[1] for signs in table.signs] == [
        *np.select([old.effect > 0, old.effect < 0], [*"-+"], "?")
    ]


def test_the_command_writes_inert_files_from_folders_without_individual_data(data, tmp_path):
    hostile = ["=<script>x</script>", *SITES[1:]]
    folders = [tmp_path / name / "results" for name in ("leeds", "york")]
    for ds, folder in zip(data, folders, strict=False):
        saved(scan(ds.assign_coords(site=hostile), ["age", "level"]), folder)
        (folder / "points.parquet").unlink()
    app, output = typer.Typer(), tmp_path / "meta"
    app.command()(meta)
    for _ in range(2):
        ran = CliRunner().invoke(
            app, [*map(str, folders), "-o", str(output)], catch_exceptions=False
        )
        assert "age: 2 of 60 sites" in ran.output
    assert pd.read_csv(output / "sites.tsv", sep="\t").site[0] == "'" + hostile[0]
    assert len(pd.read_csv(output / "genes.tsv", sep="\t")) == 60
    assert list(json.loads((output / "meta.json").read_bytes())["cohorts"]) == ["leeds", "york"]
    page = (output / "report.html").read_text(encoding="utf-8")
    assert (page.count('class="forest"'), page.count("<script>x")) == (13, 0)
    assert pd.read_csv(output / "sites.tsv", sep="\t").signs[3] == "[+-]"
    opened = ww.open_results(output)
    assert repr(opened).splitlines()[1] in ran.output
    assert render_report(opened) == page


@pytest.mark.parametrize("moves", [1, 5, 10, 15])
def test_a_run_killed_while_publishing_can_be_run_again(results, tmp_path, monkeypatch, moves):
    def killed(wanted):
        for source, target in wanted[:moves]:
            if source.exists():
                source.replace(target)
        if wanted:
            raise KeyboardInterrupt

    meta_analyse(results, tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("whichway.study.folder.move_all_or_none", killed)
        meta_analyse(results[1:], tmp_path)
    again = meta_analyse(results[:2], tmp_path)
    pd.testing.assert_frame_equal(ww.open_results(tmp_path).table("sites"), again.table("sites"))


def test_no_input_or_foreign_file_is_replaced(results, tmp_path):
    folder = saved(results[0], tmp_path / "a")
    with pytest.raises(ww.InputError, match="holds a cohort's results"):
        meta_analyse([folder, results[1]], folder)
    (tmp_path / "genes.tsv").write_text("mine")
    with pytest.raises(ww.InputError, match="would be replaced"):
        meta_analyse(results, tmp_path)
    assert (tmp_path / "genes.tsv").read_text() == "mine"
