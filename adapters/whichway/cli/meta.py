"""`whichway meta`."""

from pathlib import Path
from typing import Annotated

import typer


def meta(
    folders: Annotated[list[Path], typer.Argument(help="Two or more result folders.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write.")
    ] = Path("meta"),
    phenotype: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Combine only this; may be repeated.")
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Another cohort's word for a phenotype or a level."),
    ] = None,
    alpha: Annotated[float, typer.Option(help="The largest significant q-value.")] = 0.05,
) -> None:
    """Combine the result folders of separate cohorts in a meta-analysis."""
    from whichway.cli.terminal import console
    from whichway.study.meta import meta_analyse
    from whichway_core import InputError

    names = {}
    for entry in rename or ():
        old, _, new = entry.partition("=")
        if not (old and new):
            raise InputError(f"--rename takes OLD=NEW, as in RA=arthritis, not {entry!r}.")
        names[old] = new
    result = meta_analyse(folders, output, phenotypes=phenotype or (), rename=names, alpha=alpha)
    console().print(f"{result!r}\nOpen {output / 'report.html'}; the tables are beside it.")
