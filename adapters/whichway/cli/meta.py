"""`whichway meta`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from whichway.cli.options import Names


def _repeated(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{meaning}; may be repeated.")


def meta(
    cohorts: Annotated[
        list[Path], typer.Argument(help="Two or more result folders, or tables from other tools.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write.")
    ] = Path("meta"),
    phenotype: Annotated[Names, _repeated("NAME", "Combine only this")] = None,
    rename: Annotated[
        Names, _repeated("OLD=NEW", "Another word for a phenotype or a level")
    ] = None,
    same: Annotated[
        Names, _repeated("COHORT:PHENOTYPE", "Its effects measure what the others' do")
    ] = None,
    opposite: Annotated[
        Names, _repeated("COHORT:PHENOTYPE", "Its effects measure the reverse")
    ] = None,
    scale: Annotated[
        Names, _repeated("COHORT=SCALE", "A table's scale: beta, percent or M")
    ] = None,
    column: Annotated[
        Names, _repeated("COHORT:ROLE=NAME", "A table's site, effect, se, t, p or n")
    ] = None,
    mqtl: Annotated[
        str | None, typer.Option(metavar="FILE", help="Published mQTLs, for verdicts on the hits.")
    ] = None,
    gwas: Annotated[Names, _repeated("PHENOTYPE=FILE", "A published GWAS")] = None,
    linkage: Annotated[
        str | None, typer.Option(metavar="FILE", help="A reference panel, for the mQTLs.")
    ] = None,
    positions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A manifest, if the tables lack positions.")
    ] = None,
    alpha: Annotated[float, typer.Option(help="The largest significant q-value.")] = 0.05,
) -> None:
    """Combine the results of separate cohorts in a meta-analysis."""
    from whichway.cli.terminal import console
    from whichway.study.meta import meta_analyse

    studies = _pairs(gwas, "--gwas takes PHENOTYPE=FILE, as in bmi=bmi.tsv.gz")
    result = meta_analyse(
        cohorts,
        output,
        phenotypes=phenotype or (),
        rename=_pairs(rename, "--rename takes OLD=NEW, as in RA=arthritis"),
        same=same or (),
        opposite=opposite or (),
        scales=_pairs(scale, "--scale takes COHORT=SCALE, as in york=beta"),
        columns=_pairs(column, "--column takes COHORT:ROLE=NAME, as in york:se=SE_robust"),
        mqtl=(_keys(mqtl) if mqtl else {}) | ({"linkage": linkage} if linkage else {}),
        gwas={name: _keys(study) for name, study in studies.items()},
        positions=positions,
        alpha=alpha,
    )
    console().print(f"{result!r}\nOpen {output / 'report.html'}; the tables are beside it.")


def _keys(text: str) -> dict[str, Any]:
    """A path, or a table of keys as a study file would have it."""
    import tomllib

    from whichway_core import InputError

    try:
        return dict(tomllib.loads(f"keys = {text}")["keys"]) if text[0] == "{" else {"path": text}
    except tomllib.TOMLDecodeError:
        raise InputError(
            f'Give a file, or {{ path = "…", n = … }} in quotes, not {text}.'
        ) from None


def _pairs(entries: Names, usage: str) -> dict[str, str]:
    from whichway_core import InputError

    pairs = {}
    for entry in entries or ():
        key, _, value = entry.partition("=")
        if not (key and value):
            raise InputError(f"{usage}, not {entry!r}.")
        pairs[key] = value
    return pairs
