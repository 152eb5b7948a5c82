"""`whichway convert`: any matrix to a Zarr store."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option


def convert(
    sources: Annotated[
        list[Path], Argument(metavar="MATRIX...", help="A file, several, a folder or a pattern.")
    ],
    store: Annotated[Path, Argument(metavar="STORE", help="The new store, such as beta.zarr.")],
    samples: Annotated[
        Path | None, Option(help="A sample table, whose ids help to find the samples.")
    ] = None,
    scale: Annotated[
        Literal["beta", "percent", "M"] | None,
        Option(help="Instead of telling it from the values."),
    ] = None,
    sites_in: Annotated[
        Literal["rows", "columns"] | None, Option(help="Instead of telling it from the ids.")
    ] = None,
    site_column: Annotated[str | None, Option(help="The column of site ids.")] = None,
    sample_column: Annotated[
        str | None, Option(help="The column of sample ids, where samples are rows.")
    ] = None,
    signals: Annotated[
        Literal["reads", "intensities"] | None,
        Option(help="What the methylated and unmethylated columns hold."),
    ] = None,
    missing: Annotated[
        list[str] | None, Option(help="A code for missing values; may be repeated.")
    ] = None,
    detection_p: Annotated[
        float | None,
        Option(min=0, max=1, help="Mask values whose detection p-value is above this (0.01)."),
    ] = None,
    min_depth: Annotated[int | None, Option(min=1, help="Fewest reads for a value (5).")] = None,
    modification: Annotated[
        Literal["5mC", "5hmC", "5mC+5hmC"] | None, Option(help="Which to read from bedMethyl.")
    ] = None,
    merge_strands: Annotated[
        bool, Option("--merge-strands", help="Add up the two strands of each CpG.")
    ] = False,
    zero_based: Annotated[
        bool | None,
        Option("--zero-based/--one-based", help="How starts count, if they differ from ends."),
    ] = None,
    variable: Annotated[str | None, Option(help="The array in NetCDF or Zarr.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet in a workbook.")] = None,
) -> None:
    """Convert a methylation matrix to a Zarr store, which is the quickest to scan."""
    given = dict(locals())

    from rich.console import Console
    from rich.progress import Progress

    from whichway.data.documents import validate
    from whichway.engine.execution import available_cores
    from whichway.io.matrices.options import MatrixOptions
    from whichway.io.matrices.store_writing import require_free, write_store
    from whichway.io.opening import open_matrix
    from whichway.io.samples.reading import read_samples
    from whichway_core import InputError
    from whichway_core.errors import examples

    require_free(store)
    if not store.absolute().parent.is_dir():
        raise InputError(f"The folder {store.parent} does not exist. Create it first.")
    ids = None if samples is None else set(read_samples(samples).to_numpy().ravel())
    # Each of the matrix's options has a flag of its name.
    keys = {key: given[key] for key in MatrixOptions.model_fields if given[key] is not None}
    options, threads = validate(MatrixOptions, keys), available_cores()
    matrix = open_matrix(
        sources, sample_ids=ids, options=options, spool=store.parent, threads=threads
    )
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Converting", total=matrix.part_count)
        sites, dropped = write_store(
            matrix, matrix.record, store, matrix.sample_variables, lambda: progress.advance(task)
        )
    record = matrix.record
    typer.echo(f"Read {matrix.name}: {record['format']}, {record['orientation']}.")
    for reason in dict.fromkeys((reasons := record["columns_left_out"]).values()):
        columns = (column for column in reasons if reasons[column] == reason)
        typer.echo(f"Left out ({reason}): {examples(columns, 6)}.")
    for reason, count in dropped.items():
        typer.echo(f"Made missing: {count:,} {reason}.")
    typer.echo(
        f"Wrote {store}: {sites:,} sites × {len(matrix.samples):,} samples, "
        f"{record['scale']} values."
    )
