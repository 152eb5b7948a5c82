"""`whichway pair` and `whichway pairwise`."""

from pathlib import Path
from typing import Annotated

import typer

from whichway.cli.options import Names, split_at_commas

Table = Annotated[Path, typer.Argument(help="Any table: text, xlsx or Parquet.")]
Covariates = Annotated[
    Names, typer.Option("--covariates", "--covariate", "-c", help="Columns to adjust for: age,sex.")
]
Categorical = Annotated[Names, typer.Option(help="Columns whose numbers are labels.")]
Numeric = Annotated[Names, typer.Option(help="Columns whose numbers are all measurements.")]
Missing = Annotated[Names, typer.Option(help="A code for missing, as in --missing=-9.")]
Sheet = Annotated[str | None, typer.Option(help="The worksheet of an xlsx file.")]


def pair(
    table: Table,
    x: Annotated[str, typer.Argument(help="One column.")],
    y: Annotated[str, typer.Argument(help="Another column.")],
    covariates: Covariates = None,
    instruments_x: Annotated[
        Names, typer.Option(help="Columns that reach Y only through X.")
    ] = None,
    instruments_y: Annotated[
        Names, typer.Option(help="Columns that reach X only through Y.")
    ] = None,
    evidence: Annotated[Names, typer.Option(help="The kinds of evidence to weigh.")] = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    missing: Missing = None,
    plugin: Annotated[list[Path] | None, typer.Option(help="A Python file of plugins.")] = None,
    sheet: Sheet = None,
    seed: int = 0,
) -> None:
    """Are two columns of a table related, and which way?"""
    from whichway.cli.pair_summary import show_pair
    from whichway.engine.methods import registry_with
    from whichway.pairs.evaluation import chosen_evidence
    from whichway.pairs.table import TableFile

    registry = registry_with(plugin or ())
    kinds = chosen_evidence(registry, split_at_commas(evidence) or None)
    *declared, of_x, of_y = map(
        split_at_commas, (covariates, categorical, numeric, instruments_x, instruments_y)
    )
    expect = [x, y, *of_x, *of_y, *declared[0]]
    file = TableFile(table, *declared, expect=expect, missing=missing or (), sheet=sheet)
    show_pair(file.pair(x, y, of_x, of_y), registry, kinds, seed)


def pairwise(
    table: Table,
    columns: Annotated[Names, typer.Option(help="The columns to test.", show_default="all")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A TSV file for every pair's result.")
    ] = None,
    covariates: Covariates = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    missing: Missing = None,
    sheet: Sheet = None,
    alpha: Annotated[float, typer.Option(help="The false-discovery rate.")] = 0.05,
    seed: int = 0,
) -> None:
    """Which columns of a table are related, and which way? At most 200 columns."""
    from whichway.cli.pair_summary import check_output, show_pairs
    from whichway.pairs.all_pairs import all_pairs
    from whichway.pairs.table import TableFile

    if output:
        check_output(output, table)
    names, *declared = map(split_at_commas, (columns, covariates, categorical, numeric))
    expect = [*names, *declared[0]]
    file = TableFile(table, *declared, expect=expect, missing=missing or (), sheet=sheet)
    show_pairs(all_pairs(*file.columns(names or None), alpha, seed), alpha, output)
