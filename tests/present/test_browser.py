import re

import numpy as np
import pandas as pd

import whichway as ww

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


def test_terms_are_linked_from_where_they_are_used(instrumented, show):
    page = show(instrumented)
    for place, words, meaning in [
        ("#findings", "not a consequence", "An effect of the phenotype on the site is ruled out"),
        ("#sites-1", "→ site", "supports the site as a consequence"),
        (".verdict", "instrument lacks the predicted effect", "does not follow"),
    ]:
        page.locator(place).get_by_role("link", name=words, exact=True).first.click()
        assert meaning in page.inner_text("dt:target + dd")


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
    for name in HOSTILE:
        page.fill("#search input", name)
        assert name in column(page, 1, "#found")
    assert page.locator("b, i, img").count() == 0
    assert page.locator("script:not([type])").count() == 1
    assert phenotype in page.locator(".chart text").all_text_contents()
    assert "<script" not in result._repr_html_()
