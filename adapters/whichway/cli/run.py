"""`whichway run` and `whichway demo`."""

from pathlib import Path
from typing import Annotated

import typer


def run(
    study: Annotated[Path, typer.Argument(help="The study file.")] = Path("study.toml"),
) -> None:
    """Run a study, or resume it, and write its result folder."""
    from whichway.cli.progress import progress_bars
    from whichway.cli.summary import show_summary
    from whichway.study.config import read_study
    from whichway.study.run import run as run_study

    settings = read_study(study)
    with progress_bars() as progress:
        result = run_study(settings, progress=progress)
    show_summary(result, settings.output.path)


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("whichway-demo"),
) -> None:
    """Simulate a cohort with planted effects, write its files and run its study."""
    from whichway.study.setup.demo import write_demo

    study = write_demo(folder)
    typer.echo(f"Wrote a simulated cohort and {study}; planted.csv lists the true effects.")
    run(study)
