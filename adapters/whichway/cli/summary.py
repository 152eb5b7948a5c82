"""What a finished run prints."""

from pathlib import Path

from rich.console import Console

from whichway.cli.terminal import console, table
from whichway.data.phrases import counted
from whichway.present.inputs import left_out
from whichway.present.listings import Listing
from whichway.present.summary import Remarks, summarise
from whichway.present.wording import SCALES
from whichway.results.result import Result
from whichway.results.stored import REPORT


def show_summary(result: Result, folder: Path) -> None:
    screen, summary = console(), summarise(result)
    scale = SCALES.get(result.record["scale"] or "", "values")
    _show_lines(screen, [f"Read {counted(result.site_count, 'site')} as {scale}."])
    _show_lines(screen, left_out(result.record))
    if summary.opening:
        screen.print()
        _show_lines(screen, summary.opening, "bold")
        _show_listing(screen, summary.brief_overview)
    for account in summary.accounts:
        screen.print(f"\n{account.name}", style="bold")
        _show_lines(screen, account.headlines)
        _show_remarks(screen, account.remarks)
        _show_listing(screen, account.best)
        _show_lines(screen, [f"{account.below} {account.effect}".strip()], "dim")
    _show_lines(screen, summary.footnotes, "dim")
    screen.print()
    _show_lines(screen, [one.sentence() for one in summary.comparisons])
    _show_remarks(screen, summary.brief_shared)
    screen.print(f"The tables are in {folder}. Start with {folder / REPORT}.")


def _show_lines(screen: Console, lines: list[str], style: str | None = None) -> None:
    for line in filter(None, lines):
        screen.print(line, style=style)


def _show_remarks(screen: Console, remarks: Remarks) -> None:
    _show_lines(screen, [f"Caution. {line}" for line in remarks.cautions], "yellow")
    _show_lines(screen, remarks.notes, "dim")


def _show_listing(screen: Console, listing: Listing | None) -> None:
    if listing:
        screen.print(table([column.heading for column in listing.columns], listing.rows()))
