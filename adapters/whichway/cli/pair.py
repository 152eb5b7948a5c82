"""`whichway pair`."""

from pathlib import Path
from typing import Annotated

import typer

Names = list[str] | None


def pair(
    table: Annotated[Path, typer.Argument(help="Any table: text, xlsx or Parquet.")],
    x: Annotated[str, typer.Argument(help="One column.")],
    y: Annotated[str, typer.Argument(help="Another column.")],
    covariates: Annotated[
        Names,
        typer.Option("--covariates", "--covariate", "-c", help="Columns to adjust for: age,sex."),
    ] = None,
    categorical: Annotated[Names, typer.Option(help="Columns whose numbers are labels.")] = None,
    numeric: Annotated[Names, typer.Option(help="Batch-like columns that are numbers.")] = None,
    missing: Annotated[Names, typer.Option(help="A code for missing, as in --missing=-9.")] = None,
    plugin: Annotated[list[Path] | None, typer.Option(help="A Python file of statistics.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The worksheet of an xlsx file.")] = None,
    seed: int = 0,
) -> None:
    """Are two columns of a table related, and which way?"""
    from whichway.cli.pair_summary import show_pair
    from whichway.engine.plan import registry_with
    from whichway.pairs.table import read_pair

    registry = registry_with(plugin or ())
    roles = (_split(covariates), _split(categorical), _split(numeric))
    show_pair(read_pair(table, x, y, *roles, missing or (), sheet), registry, seed)


def _split(names: Names) -> list[str]:
    return [name.strip() for given in names or () for name in given.split(",") if name.strip()]
