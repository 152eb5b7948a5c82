import html
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import whichway as ww
from whichway.present.report import render_report
from whichway.results.term_table import StoredPiece, TermTable

SAMPLES = 200


def cohort_of(sites=120, names=None, **phenotypes):
    """Site 0 follows `y` in a line and site 1 in a U; the rest are noise."""
    generator = np.random.default_rng(1)
    y = generator.uniform(-2, 2, SAMPLES)
    values = generator.normal(size=(max(sites, 2), SAMPLES))
    values[0] += 2 * y
    values[1] += 2 * y**2
    return xr.Dataset(
        {
            "methylation": (("site", "sample"), 0.4 + 0.03 * values[:sites]),
            "y": ("sample", y),
            **{name: ("sample", column(y)) for name, column in phenotypes.items()},
        },
        {
            "site": names or [f"cg{row:08}" for row in range(sites)],
            "sample": [f"PERSON{number}" for number in range(SAMPLES)],
        },
    )


@pytest.fixture(scope="session")
def cohort():
    return cohort_of


@pytest.fixture(scope="session")
def result():
    """Thirty genes on three chromosomes, with a few sites that have no gene or position."""
    data = cohort_of()
    rows = np.arange(110)
    genes = pd.DataFrame(
        {
            "site": data["site"].values[rows],
            "gene": [f"GENE{row % 30 if row < 100 else 5}" for row in rows],
            "chr": [("chr10", "chrX", "chr2")[row % 3] for row in rows],
            "pos": 1000.0 * (rows + 1),
        }
    )
    return ww.scan(
        data, "y", genes=genes, direction_statistics=["t_skew", "dmi_delta"], intervals=0
    )


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: its event loop would get in the way of other tests."""
    executable = shutil.which("chromium")
    if not executable:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report. Any error, dialog or request fails the test."""
    faults, pages = [], []

    def open_report(result, **options):
        path = tmp_path / "report.html"
        path.write_text(render_report(result), encoding="utf-8")
        page = browser.new_page(**options)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(scope="session")
def edited():
    """A copy of a one-phenotype result, with some columns of a table starting with other values."""

    def edit(result, name, rows=None, **starts):
        (term,) = result.phenotypes
        frame = result.table(name).iloc[:rows].copy()
        for column, values in starts.items():
            frame.loc[: len(values) - 1, column] = values
        schema = result.tables[name].schema
        table = TermTable({term: [StoredPiece.of(pa.Table.from_pandas(frame, schema))]})
        return replace(result, tables={**result.tables, name: table})

    return edit


@pytest.fixture(scope="session")
def words():
    """The text of a result's report, or of the section with some id."""

    def read(result, section=None):
        page = re.sub(r"(?s)<(script|style).*?</\1>", "", render_report(result))
        assert not re.search(r'<path d="[^"]*(nan|inf)', page)
        if section:
            page = re.search(rf'(?s)<section id="{section}".*?</section>', page)[0]
        text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())
        assert not re.search(r"\b(nan|inf|None(?! (is|of|was)))\b", text)
        return text

    return read


@pytest.fixture(scope="session")
def instrumented():
    """A score moves y. Site 0 follows y, and site 1 shares a hidden cause with it."""
    generator = np.random.default_rng(2)
    score, hidden, noise = generator.normal(size=(3, 600))
    y = score + hidden + 0.3 * noise
    values = generator.normal(size=(6, 600))
    values[:2] += [y, 2 * hidden]
    data = xr.Dataset(
        {
            "methylation": (("site", "sample"), values),
            "y": ("sample", y),
            "score": ("sample", score),
        },
        {"site": [f"cg{row}" for row in range(6)]},
    )
    genes = pd.DataFrame({"site": data["site"], "gene": list("ABCDEF")})
    return ww.scan(
        data,
        "y",
        genes=genes,
        instruments={"y": "score"},
        statistic="linear",
        direction_statistics=[],
    )
