"""The commands that take a study from its files to its figures."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from whichway.cli.options import Names, split_at_commas

StudyFile = Annotated[Path, typer.Argument(help="The study file.")]
STUDY = Path("study.toml")


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("whichway-demo"),
) -> None:
    """Simulate a cohort with planted effects, write its files and run its study."""
    from whichway.study.setup.demo import write_demo

    study = write_demo(folder)
    typer.echo(f"Wrote a simulated cohort and {study}; planted.csv lists the true effects.")
    run(study)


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
    phenotype: Annotated[Names, typer.Option(help="A column to test. Repeat it for more.")] = None,
    covariate: Annotated[
        Names, typer.Option(help="A column to adjust for. Repeat it for more.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write.", show_default="study.toml"),
    ] = None,
) -> None:
    """Look at your files and write a commented study file for them."""
    from whichway.study.setup.discovery import discover
    from whichway.study.setup.template import refuse_existing, write_study

    paths = paths or [Path()]
    target = output or (paths[0] / STUDY if len(paths) == 1 and paths[0].is_dir() else STUDY)
    refuse_existing(target)
    found = discover(paths, methylation, samples, genes)
    for line in write_study(found, target, phenotype or [], covariate or []):
        typer.echo(line)
    typer.echo(f"\nWrote {target}. Edit it, then: whichway check {target}")


def check(study: StudyFile = STUDY) -> None:
    """Show what is understood of a study and its files, without running it."""
    from whichway.study.config import read_study
    from whichway.study.setup.checking import check_study

    for heading, lines in check_study(read_study(study)).items():
        typer.secho(heading, bold=True)
        typer.echo("".join(f"  {line}\n" for line in lines), nl=False)
    typer.echo(f"\nReady to run: whichway run {study}")


def run(study: StudyFile = STUDY) -> None:
    """Run a study, or resume it, and write its result folder."""
    gc.disable()  # Imports make many objects and free none, so the collector need never see them.
    from whichway.cli.summary import show_summary
    from whichway.cli.terminal import progress_bars
    from whichway.study.config import read_study
    from whichway.study.run import run as run_study

    gc.freeze()
    gc.enable()
    settings = read_study(study)
    with progress_bars() as progress:
        result = run_study(settings, progress=progress)
    show_summary(result, settings.output.path)


def figures(
    study: StudyFile = STUDY,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder.")] = Path("figures"),
    phenotype: Annotated[Names, typer.Option(help="By default, each main one.")] = None,
    site: Annotated[Names, typer.Option(help="Sites to draw. By default, the best.")] = None,
    gene: Annotated[Names, typer.Option(help="Genes to draw.")] = None,
    region: Annotated[Names, typer.Option(help="Regions to draw, as chr5:373000-374000.")] = None,
) -> None:
    """Draw a finished study's figures for a paper, as PDF and PNG."""
    from whichway.study.config import read_study
    from whichway.study.figures import write_figures

    wanted = {
        "sites": split_at_commas(site),
        "genes": split_at_commas(gene),
        "regions": region or [],
    }
    for path in write_figures(read_study(study), output, phenotype or [], **wanted):
        typer.echo(f"Wrote {path} and .png")
    typer.echo("Figures of sites, genes and regions show each sample's own values.")
