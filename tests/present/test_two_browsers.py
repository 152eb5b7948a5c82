"""What a reader does with the page, in Chromium and in Firefox."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import whichway as ww
from whichway.present.report import render_report, sections

BOX = "#search input"


@pytest.fixture(scope="module")
def chromium(browser):
    page = browser.new_page()
    return SimpleNamespace(
        goto=page.goto,
        back=page.go_back,
        click=page.click,
        fill=page.fill,
        pdf=page.pdf,
        run=lambda script: page.evaluate(f"() => {{ {script} }}"),
    )


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Through Marionette, since Playwright drives only its own build."""
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if not executable:
        pytest.skip("Firefox is not installed")
    marionette = pytest.importorskip("marionette_driver.marionette")
    folder = str(tmp_path_factory.mktemp("firefox"))
    driver = marionette.Marionette(
        bin=executable, headless=True, port=0, workspace=folder, gecko_log=f"{folder}/log"
    )
    driver.start_session()

    def fill(selector, text):
        box = driver.find_element("css selector", selector)
        box.clear()
        box.send_keys(text)

    yield SimpleNamespace(
        goto=driver.navigate,
        back=driver.go_back,
        click=lambda selector: driver.find_element("css selector", selector).click(),
        fill=fill,
        pdf=lambda: driver._send_message("WebDriver:Print", {"pageRanges": ["1"]}),
        run=lambda script: driver.execute_script(script, sandbox=None),
    )
    driver.cleanup()


@pytest.fixture(params=["chromium", "firefox"])
def visit(request, tmp_path):
    page = request.getfixturevalue(request.param)

    def open_report(result):
        (path := tmp_path / "report.html").write_text(render_report(result), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    return open_report


def reading(selector):
    return f"[...document.querySelectorAll('{selector}')].map((one) => one.textContent)"


def texts(page, selector):
    return page.run(f"return {reading(selector)}")


def search(page, query):
    """The names that head the rows found, and what is said of the absent ones."""
    page.fill(BOX, query)
    return set(texts(page, "#found td:first-child")), texts(page, "#search [role=status]")[0]


@pytest.fixture(scope="module")
def named(cohort):
    """Genes whose names begin others', or are words of the page; the first sites make a region."""
    data = cohort(40).rename(y="dbp")
    data["methylation"].values[2:5] += 0.03 * data["dbp"].values
    genes = ["AHRR", "CD44", "TP53INP2", "ARHGAP1", *(f"G{k}" for k in range(34)), "REN", "DBP"]
    places = np.append(373_000 + 100 * np.arange(5), 10_000 * np.arange(100, 135))
    links = pd.DataFrame({"site": data["site"], "gene": genes, "chr": "5", "pos": places})
    return ww.scan(data, "dbp", genes=links, direction_statistics=[])


def test_one_search_finds_whole_names_and_places_and_says_what_is_absent(named, visit):
    page = visit(named)
    (region,) = named.table("regions").query("q <= 0.05").itertuples()
    region = f"{region.chr}:{region.start}-{region.end}"
    found, absent = search(page, "AHRR, TP53, CD4, AR")
    assert found - {region} == {"AHRR", "cg00000000"}
    assert absent == "Not on this page: TP53, CD4, AR. Names that begin so: ARHGAP1."
    assert search(page, " ren;DBP g1") == (
        {"REN", "DBP", "G1", "cg00000038", "cg00000039", "cg00000005"},
        "",
    )
    assert search(page, "cg00000039") == ({"DBP", "cg00000039"}, "")
    assert search(page, "5:373300") == ({"cg00000003", region}, "")
    assert search(page, "chr5:1,000,000-1,010,000, G9")[0] == {
        *("cg00000005", "cg00000006", "G9", "cg00000013")
    }
    assert search(page, "chr6:373300") == (set(), "Not on this page: chr6:373300.")
    assert search(page, "curve")[0] == {"CD44", "cg00000001"}


def test_search_reaches_genes_beyond_the_cut(named, visit, monkeypatch):
    monkeypatch.setattr(sections, "GENE_ROWS", 12)
    monkeypatch.setattr(sections, "SITE_ROWS", 12)
    page, last = visit(named), named.table("genes").iloc[-1]
    assert search(page, last["gene"]) == ({last["gene"]}, "")
    assert float(texts(page, "#found td.p")[0]) == pytest.approx(last["p"], rel=0.05)
    assert "only the best rows of sites.tsv" in search(page, last["lead_site"])[1]


def test_search_finds_the_top_gene_of_an_overview(cohort, visit, monkeypatch):
    monkeypatch.setattr(sections, "MOST_SECTIONS", 1)
    others = {f"y{k}": lambda y, k=k: (y + k / 9) ** 2 for k in range(4)}
    data = cohort(2, **others)
    genes = pd.DataFrame({"site": data["site"], "gene": ["LINE", "BEND"]})
    page = visit(ww.scan(data, ["y", *others], genes=genes, statistic="linear", directions=False))
    assert search(page, "LINE")[0] >= {"y", "LINE"}


def test_after_back_the_box_and_the_rows_agree(named, visit):
    page = visit(named)
    for leave in (lambda: page.click("nav a[href='#methods']"), lambda: page.goto("about:blank")):
        search(page, "REN")
        leave()
        page.back()
        query = page.run(f"return document.querySelector('{BOX}').value")
        rows = set(texts(page, "#found td:first-child"))
        assert (query, rows) in [("REN", {"REN", "cg00000038"}), ("", set())]


def test_paper_gets_every_hit_however_the_table_is_sorted(result, visit, edited):
    page, genes = visit(edited(result, "genes", q=[0.01] * 17)), result.table("genes")["gene"]
    rows = "#genes-1 td:first-child"
    page.click("#genes-1 th:first-child button")
    page.run(f"addEventListener('beforeprint', () => (window.printed = {reading(rows)}))")
    assert page.pdf()
    by_name = sorted(genes[:17], key=lambda name: int(name.removeprefix("GENE")))
    assert page.run("return window.printed") == by_name
    assert texts(page, rows) == [f"GENE{number}" for number in range(10)]
