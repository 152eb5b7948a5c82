"""A result in brief: for the terminal, a prompt and a notebook."""

from collections.abc import Iterator
from typing import Literal

from whichway.data.phrases import counted
from whichway.present.listings import Listing
from whichway.present.overview import HITS_MEANING
from whichway.present.summary import shortened, summarise
from whichway.results.result import Result

Paragraph = tuple[Literal["heading", "text", "caution", "note"], str | Listing]

HINT = 'See .table("sites"), .table("genes"), .table("directions") and ww.plots.'
OVERVIEW = ("Phenotype", "Samples", "Hits", "Hold", "Genes", "λ", "Strongest", "Direction")
OVERVIEW_ROWS = 12


def in_brief(result: Result) -> Iterator[Paragraph]:
    """Each line or table, with its style. Of many phenotypes, it is what fits a screen."""
    summary = summarise(result)
    cautions, notes = summary.cautions, summary.notes
    if table := summary.overview:
        yield "heading", " ".join(summary.opening)
        count = table.significant if len(table) > OVERVIEW_ROWS else len(table)
        if count:
            yield "text", table.only(OVERVIEW, min(count, OVERVIEW_ROWS))
            if (more := count - OVERVIEW_ROWS) > 0:
                yield "note", f"The report has {counted(more, 'more phenotype')} with hits."
            yield "note", HITS_MEANING
        cautions, notes = shortened(cautions, "caution"), shortened(notes, "note")
    for account in summary.accounts:
        yield "heading", account.name
        yield from (("text", line) for line in account.headlines)
        yield from _remarks(account.cautions, account.notes)
        if account.best:
            yield "text", account.best
            yield "note", " ".join([account.below, *account.best.footnotes]).strip()
    compared = [text for one in summary.comparisons if (text := one.sentence())]
    if summary.accounts and (compared or cautions or notes):
        yield "heading", "The whole study"
    yield from (("text", line) for line in compared)
    yield from _remarks(cautions, notes)


def _remarks(cautions: list[str], notes: list[str]) -> Iterator[Paragraph]:
    yield from (("caution", f"Caution. {line}") for line in cautions)
    yield from (("note", line) for line in notes)


def as_lines(result: Result) -> str:
    lines = [_title(result)]
    for style, said in in_brief(result):
        indent = "" if style == "heading" else "  "
        lines += [indent + one for one in ([said] if isinstance(said, str) else _aligned(said))]
    return "\n".join([*lines, HINT])


def as_html(result: Result) -> str:
    from whichway.present.report.environment import environment

    paragraphs = [("heading", _title(result)), *in_brief(result), ("note", HINT)]
    return environment().get_template("notebook.html").render(paragraphs=paragraphs)


def _title(result: Result) -> str:
    sizes = {
        "site": result.site_count,
        "gene": result.gene_count,
        "phenotype": len(result.phenotypes),
    }
    return f"whichway result: {', '.join(counted(size, noun) for noun, size in sizes.items())}"


def _aligned(listing: Listing) -> list[str]:
    rows = [tuple(column.heading for column in listing.columns), *listing.rows()]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
