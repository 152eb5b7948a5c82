"""`whichway init`."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="A folder or files to look at.", show_default="this folder"),
    ] = None,
    methylation: Annotated[
        Path | None,
        typer.Option("--methylation", "--matrix", help="The matrix, or sequencing files' folder."),
    ] = None,
    samples: Annotated[Path | None, typer.Option(help="The sample table.")] = None,
    genes: Annotated[Path | None, typer.Option(help="A manifest, table, GTF, GFF3 or BED.")] = None,
    phenotype: Annotated[
        list[str] | None, typer.Option(help="A column to test. Repeat it for more.")
    ] = None,
    covariate: Annotated[
        list[str] | None, typer.Option(help="A column to adjust for. Repeat it for more.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write.", show_default="study.toml"),
    ] = None,
) -> None:
    """Look at your files and write a commented study file for them."""
    from whichway.study.setup.discovery import discover
    from whichway.study.setup.template import refuse_existing, write_study

    is_folder = paths is not None and len(paths) == 1 and paths[0].is_dir()
    target = output or (paths[0] if paths and is_folder else Path()) / "study.toml"
    refuse_existing(target)
    found = discover(paths or [Path()], methylation, samples, genes)
    for line in write_study(found, target, phenotype or [], covariate or []):
        typer.echo(line)
    typer.echo(f"\nWrote {target}. Edit it, then: whichway check {target}")
