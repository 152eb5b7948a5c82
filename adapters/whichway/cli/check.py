"""`whichway check`."""

from pathlib import Path
from typing import Annotated

import typer


def check(
    study: Annotated[Path, typer.Argument(help="The study file.")] = Path("study.toml"),
) -> None:
    """Show what is understood of a study and its files, without running it."""
    from whichway.cli.terminal import console
    from whichway.study.config import read_study
    from whichway.study.setup.checking import check_study

    screen = console()
    for heading, lines in check_study(read_study(study)).items():
        screen.print(heading, style="bold", soft_wrap=True)
        for line in lines:
            screen.print(f"  {line}", soft_wrap=True)
    screen.print(f"\nReady to run: whichway run {study}", soft_wrap=True)
