"""How a result looks at a prompt and in a notebook."""

from whichway.data.phrases import counted
from whichway.present.listings import Listing
from whichway.present.report.environment import environment
from whichway.present.summary import Remarks, summarise
from whichway.results.result import Result

HINT = 'See .table("sites"), .table("genes"), .table("directions") and ww.plots.'


def as_lines(result: Result) -> str:
    summary = summarise(result)
    lines = [_title(result), *summary.opening]
    if brief := summary.brief_overview:
        lines += [*_aligned(brief), *summary.footnotes]
    for account in summary.accounts:
        said = [*account.headlines, *filter(None, [account.effect]), *_remarks(account.remarks)]
        lines += [f"{account.name}:", *(f"  {line}" for line in said)]
    lines += [one.sentence() for one in summary.comparisons]
    return "\n".join([*lines, *_remarks(summary.brief_shared), HINT])


def as_html(result: Result) -> str:
    template = environment().get_template("notebook.html")
    return template.render(title=_title(result), summary=summarise(result), hint=HINT)


def _title(result: Result) -> str:
    sizes = {
        "site": result.site_count,
        "gene": result.gene_count,
        "phenotype": len(result.phenotypes),
    }
    return f"whichway result: {', '.join(counted(size, noun) for noun, size in sizes.items())}"


def _remarks(remarks: Remarks) -> list[str]:
    return [*(f"Caution. {line}" for line in remarks.cautions), *remarks.notes]


def _aligned(listing: Listing) -> list[str]:
    rows = [tuple(column.heading for column in listing.columns), *listing.rows()]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
