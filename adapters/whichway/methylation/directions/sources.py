"""The inputs that only the direction stage uses. Opening them is quick, and shows mistakes."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from whichway.design.designs import Design
from whichway.design.variables import Variable
from whichway.genetics.studies import CONTROLS, Studies, as_cases, require_named
from whichway.io.genotypes import Genotypes, open_genotypes
from whichway.methylation.scan import Scan
from whichway_core import Floats, InputError, Kind
from whichway_core.errors import examples, suggest


@dataclass(frozen=True, eq=False)
class DirectionSources:
    """For the terms that have one: an instrument's columns by name, and the name of a GWAS.

    Each column is (all samples × codes), with gaps.
    """

    genotypes: Genotypes | None
    studies: Studies | None
    instruments: dict[str, dict[str, Floats]]
    gwas: dict[str, str]


def genotypes_of(scan: Scan) -> Genotypes | None:
    """The genotype files, joined to the samples."""
    if not (options := scan.plan.settings.genotypes):
        return None
    opening = partial(open_genotypes, options.path, scan.cohort.samples, options.id)
    return scan.once("genotypes", opening)


def open_sources(scan: Scan) -> DirectionSources:
    """Check the inputs against each other, and against the phenotypes."""
    settings = scan.plan.settings
    if scan.plan.directions is None:
        return DirectionSources(None, None, {}, {})
    named, place = settings.direction.instruments, settings.place("direction", "instruments")
    # A contrast or a subgroup shares its column's instrument and GWAS, unless it has its own.
    keys = {one.phenotype: (one.phenotype, one.record["phenotype"]) for one in scan.designs}
    known = [key for both in keys.values() for key in both]
    require_named(named, known, place)
    require_named(settings.gwas, known)
    instruments, gwas = {}, {}
    for term, (_, column) in keys.items():
        if column in (names := named.get(term, named.get(column, ()))):
            raise InputError(f"{place}: {column!r} cannot be its own instrument.")
        instruments[term] = {name: _coded(scan, name, place) for name in names}
        if listed := [key for key in keys[term] if key in settings.gwas]:
            gwas[term] = listed[0]
    # One analysis among others may adjust for it, and then only gets no verdict from it.
    for name in dict.fromkeys(chain(*instruments.values())):
        users = (one for one in scan.designs if name in instruments[one.phenotype])
        if all(name in one.record["covariates"] for one in users):
            raise InputError(
                f"{place}: {name!r} is a covariate too, which takes out all that it could show. "
                "Leave it out of the covariates, or of the instruments."
            )

    genotypes, studies = genotypes_of(scan), None
    if settings.mqtl:
        opening = partial(Studies.open, settings.mqtl, settings.gwas, scan.cohort.build, genotypes)
        studies = scan.once("published studies", opening)
        for design in scan.designs:
            if (name := gwas.get(design.phenotype, "")) and orientation(design, studies, name)[0]:
                studies.require_fit(
                    name, design.phenotype, of_cases=design.y.kind is Kind.TWO_LEVEL
                )
    elif settings.gwas and not genotypes:
        raise InputError("[gwas] needs [mqtl], to test causes, or [genotypes], for a score.")
    return DirectionSources(genotypes, studies, instruments, gwas)


def orientation(design: Design, studies: Studies, gwas: str) -> tuple[int, str]:
    """As `as_cases`. The sign is 0 if the term has no slope to compare with the GWAS."""
    if design.y.kind is not Kind.TWO_LEVEL:
        is_graded_case = design.is_trend and studies.is_of_cases(gwas)
        return int(design.y.kind is Kind.CONTINUOUS and not is_graded_case), ""
    column = design.record["phenotype"]
    fix = (
        f'Name the controls, as reference = {{ {column} = "…" }}. If they are the higher number, '
        "write the levels as case and control instead."
    )
    has_controls = CONTROLS & {level.casefold() for level in design.record["level_sizes"] or ()}
    is_named = column in design.term.reference and not has_controls
    return as_cases(design.record["contrast"], fix, has_reference=is_named)


def _coded(scan: Scan, name: str, place: str) -> Floats:
    samples, categorical = scan.cohort.samples, scan.plan.settings.samples.categorical
    if name not in samples.columns:
        raise InputError(f"{place}: the samples have no column {name!r}. {suggest(name, samples)}")
    variable = Variable.of(name, samples[name], categorical=name in categorical)
    if variable.has_too_many_levels:
        raise InputError(
            f"{place}: {name!r} is not numeric, and has too many levels for an instrument "
            f"({examples(variable.levels or ())})."
        )
    return np.where(variable.missing[:, None], np.nan, variable.columns())
