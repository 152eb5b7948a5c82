"""What a finished run prints."""

from pathlib import Path

from whichway.cli.terminal import console, table
from whichway.present import wording
from whichway.present.listings import gene_listing, site_listing
from whichway.present.report.inputs import left_out
from whichway.results.result import Result
from whichway.results.stored import REPORT
from whichway.results.view import View

SHOWN = 8
HEADINGS = {
    "gene": ("Gene", "p", "q", "Sites", "Lead's pattern", "Lead's direction"),
    "site": ("Site", "p", "q", "Slope", "Pattern", "Direction"),
}


def show_summary(result: Result, folder: Path) -> None:
    screen, footnotes = console(), set()
    scale = wording.SCALES.get(result.record["scale"], "values")
    screen.print(f"Read {wording.counted(result.site_count, 'site')} as {scale}.")
    for line in left_out(result.record):
        screen.print(line)
    for phenotype in result.phenotypes:
        screen.print(f"\n{phenotype}", style="bold")
        for lines, style in (
            (wording.headlines, None),
            (wording.omissions, "dim"),
            (wording.cautions, "yellow"),
        ):
            for line in lines(result, phenotype):
                screen.print(line, style=style)
        view = View.of(result, phenotype)
        if view.found["genes_tested"]:
            best = gene_listing(view, SHOWN)
        else:
            best = site_listing(view, view.best_sites(SHOWN), len(view.tested))
        shown = [column for column in best.columns if column.heading in HEADINGS[best.noun]]
        if len(best):
            rows = zip(*(column.cells for column in shown), strict=True)
            screen.print(table([column.heading for column in shown], rows))
        footnotes.update(best.footnotes)
    screen.print()
    for line in sorted(footnotes):
        screen.print(line, style="dim")
    screen.print(f"The tables are in {folder}. Start with {folder / REPORT}.")
