"""What a finished run prints."""

from pathlib import Path

from whichway.cli.terminal import console, table
from whichway.data.phrases import counted
from whichway.present.display import in_brief
from whichway.present.inputs import left_out
from whichway.present.wording import SCALES
from whichway.results.result import Result
from whichway.results.stored import REPORT

STYLES = {"heading": "bold", "text": None, "caution": "yellow", "note": "dim"}


def show_summary(result: Result, folder: Path) -> None:
    screen, scale = console(), SCALES.get(result.record["scale"] or "", "values")
    screen.print(f"Read {counted(result.site_count, 'site')} as {scale}.")
    for line in left_out(result.record):
        screen.print(line)
    for style, said in in_brief(result):
        if isinstance(said, str):
            screen.print("\n" * (style == "heading") + said, style=STYLES[style])
        else:
            screen.print(table([column.heading for column in said.columns], said.rows()))
    screen.print(f"\nThe tables are in {folder}. Start with {folder / REPORT}.")
