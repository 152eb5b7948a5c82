"""`whichway figures`."""

from pathlib import Path
from typing import Annotated

import typer

Names = list[str] | None


def figures(
    study: Annotated[Path, typer.Argument(help="The study file.")] = Path("study.toml"),
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder.")] = Path("figures"),
    phenotype: Annotated[Names, typer.Option(help="By default, each main one.")] = None,
    site: Annotated[Names, typer.Option(help="Sites to draw. By default, the best.")] = None,
    gene: Annotated[Names, typer.Option(help="Genes to draw.")] = None,
    region: Annotated[Names, typer.Option(help="Regions to draw, as chr5:373000-374000.")] = None,
) -> None:
    """Draw a finished study's figures for a paper, as PDF and PNG."""
    from whichway.study.config import read_study
    from whichway.study.figures import Wanted, write_figures

    def listed(options: Names) -> list[str]:
        return [name.strip() for one in options or () for name in one.split(",") if name.strip()]

    wanted = Wanted(phenotype or [], listed(site), listed(gene), region or [])
    for path in write_figures(read_study(study), output, wanted):
        typer.echo(f"Wrote {path} and .png")
    typer.echo("Figures of sites, genes and regions show each sample's own values.")
