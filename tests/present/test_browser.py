import re

import numpy as np
import pandas as pd
import pytest

import whichway as ww
from whichway.present.report import sections

HOSTILE = [
    "<script>alert(1)</script>",
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    "$x^$",
    "{{ 7 * 7 }}",
    "<!--",
    'a"b\\$\x07基因',
]


def column(page, number, table="#genes-1"):
    return page.locator(f"{table} tbody td:nth-child({number})").all_text_contents()


def sort_by(page, heading):
    page.locator("#genes-1").get_by_role("button", name=re.compile(rf"^{heading}\W*$")).click()


def test_sorting_covers_rows_that_are_not_shown(result, show):
    page, table = show(result), result.table("genes")
    assert column(page, 1) == list(table["gene"][:10])
    sort_by(page, "p")
    assert column(page, 1) == list(table["gene"][::-1][:10])
    sort_by(page, "Gene")
    assert column(page, 1) == [f"GENE{number}" for number in range(10)]
    sort_by(page, "Sites")
    sort_by(page, "Sites")
    assert column(page, 4)[:2] == ["14", "4"]


def test_p_values_below_the_smallest_float_sort_and_print(result, show, edited):
    page = show(edited(result, "genes", log10_p=[-5000, -999, -400]))
    sort_by(page, "Gene")
    sort_by(page, "p")
    assert [text.rstrip("†") for text in column(page, 2)[:3]] == [
        "1.0e-5000",
        "1.0e-999",
        "1.0e-400",
    ]


def search(page, query, table="#genes-1"):
    page.locator(f"{table} input").fill(query)
    return column(page, 1, table)


@pytest.fixture(scope="module")
def named(cohort):
    """Genes whose names are in other words of the table, and a site with five genes."""
    data = cohort(40).rename(y="dbp")
    sites = list(data["site"].values)
    genes = ["FIRST", "SECOND", "RENBP", *(f"G{k}" for k in range(35)), "REN", "DBP"]
    links = pd.DataFrame({"site": sites + sites[:1] * 4, "gene": [*genes, "H1", "H2", "H3", "H4"]})
    return ww.scan(data, "dbp", genes=links, direction_statistics=[])


def test_search_finds_whole_names_and_lists_of_them(named, show):
    page = show(named)
    assert "trend" in page.inner_text("#genes-1")
    assert "dbp → site" in page.inner_text("#genes-1")
    assert search(page, " ren ") == ["REN"]
    assert search(page, "DBP") == ["DBP"]
    assert search(page, "G1") == ["G1"]
    assert search(page, "SEC") == search(page, "curve") == ["SECOND"]
    assert sorted(search(page, "G3, dbp;REN (NOPE")) == ["DBP", "G3", "REN"]
    assert "Not found: (NOPE." in page.inner_text("#genes-1 [role=status]")
    assert search(page, "H4", "#sites-1") == ["cg00000000"]
    search(page, "")
    page.click("#genes-1 .more")
    assert len(column(page, 1)) == 44


def test_search_reaches_genes_beyond_the_cut(named, show, monkeypatch):
    monkeypatch.setattr(sections, "GENE_ROWS", 12)
    monkeypatch.setattr(sections, "SITE_ROWS", 12)
    page, last = show(named), named.table("genes").iloc[-1]
    assert search(page, last["gene"]) == [last["gene"]]
    assert float(column(page, 2)[0]) == pytest.approx(last["p"], rel=0.05)
    assert search(page, last["lead_site"], "#sites-1") == []
    assert "perhaps in sites.tsv" in page.inner_text("#sites-1 [role=status]")


def test_after_back_the_box_and_the_table_agree(named, show):
    page = show(named)
    for leave in (lambda: page.click("nav a[href='#methods']"), lambda: page.goto("about:blank")):
        search(page, "REN")
        leave()
        page.go_back()
        page.wait_for_timeout(100)
        rows = column(page, 1)
        assert rows == ["REN"] if page.input_value("#genes-1 input") else len(rows) == 10


def test_paper_gets_every_hit_and_says_what_is_left_out(result, show, edited):
    page = show(edited(result, "genes", q=[0.01] * 17))
    read = "window.printed = document.querySelector('#genes-1').innerText"
    page.evaluate(f"addEventListener('beforeprint', () => {{ {read} }})")
    assert page.pdf().startswith(b"%PDF")
    printed = page.evaluate("window.printed")
    assert printed.count("GENE") == 17
    assert "Showing 17 of 30 genes. All are in genes.tsv." in printed
    page.emulate_media(media="print")
    assert page.is_visible("#genes-1 [role=status]")
    assert len(column(page, 1)) == 10


def test_tables_show_without_scripts_and_the_page_fits_a_phone(result, show):
    page = show(result, java_script_enabled=False, viewport={"width": 360, "height": 700})
    assert column(page, 1) == list(result.table("genes")["gene"][:10])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    label = page.locator(".overview .narrow .name").first
    assert label.text_content() in ("GENE0", "GENE1")
    assert label.bounding_box()["height"] >= 11


def test_names_from_files_stay_text(cohort, show):
    names = [*HOSTILE, *(f"{name}2" for name in HOSTILE)]
    phenotype, group = "$y^$<script>alert(2)</script>", "<b>$g^$"
    data = cohort(14, names, **{group: lambda y: np.array(HOSTILE[1:4])[np.digitize(y, [-1, 1])]})
    genes = pd.DataFrame({"site": names, "gene": HOSTILE[::-1] * 2, "pos": range(14)})
    genes["chr"] = ["$c^$<i>"] * 13 + ["<b>"]
    result = ww.scan(
        data.rename(y=phenotype), [phenotype, group], genes=genes, direction_statistics=[]
    )
    page = show(result)
    assert sorted(column(page, 1)) == sorted(HOSTILE)
    assert page.inner_text("#phenotype-1 h2") == phenotype
    assert page.locator("b, i, img").count() == 0
    assert page.locator("script:not([type])").count() == 1
    assert phenotype in page.locator(".chart text").all_text_contents()
    assert "<script" not in result._repr_html_()
