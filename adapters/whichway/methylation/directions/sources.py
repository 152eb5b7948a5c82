"""The inputs that only the direction stage uses. Opening them is quick, and shows mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichway.design.designs import Design
from whichway.design.variables import Variable
from whichway.engine.plan import Plan
from whichway.io.genotypes import Genotypes, open_genotypes
from whichway.methylation.scan import Cohort
from whichway_core import Floats, InputError
from whichway_core.errors import examples, suggest

MOST_LEVELS = 20


@dataclass(frozen=True, eq=False)
class DirectionSources:
    """For the terms that have one: an instrument's columns by name, and the name of a GWAS.

    Each column is (all samples × codes), with gaps.
    """

    genotypes: Genotypes | None
    instruments: dict[str, dict[str, Floats]]
    gwas: dict[str, str]


def open_sources(plan: Plan, cohort: Cohort, designs: Sequence[Design]) -> DirectionSources:
    """Join the genotype files to the samples, and find each term's instrument."""
    settings, samples = plan.settings, cohort.samples
    if plan.directions is None:
        return DirectionSources(None, {}, {})
    named, place = settings.direction.instruments, settings.place("direction", "instruments")
    known = [name for one in designs for name in (one.phenotype, one.record["phenotype"])]
    for name in named.keys() - known:
        raise InputError(f"{place}: {name!r} is not one of the phenotypes. {suggest(name, known)}")

    instruments, gwas = {}, {}
    for design in designs:
        # A contrast or a subgroup shares its column's instrument and GWAS, unless it has its own.
        column = design.record["phenotype"]
        if names := named.get(design.phenotype, named.get(column, ())):
            if column in names:
                raise InputError(f"{place}: {column!r} cannot be its own instrument.")
            instruments[design.phenotype] = {
                name: _coded(samples, name, settings.samples.categorical, place) for name in names
            }
        if listed := [name for name in (design.phenotype, column) if name in settings.gwas]:
            gwas[design.phenotype] = listed[0]
    options = settings.genotypes
    genotypes = open_genotypes(options.path, samples, options.id) if options else None
    return DirectionSources(genotypes, instruments, gwas)


def _coded(samples: pd.DataFrame, name: str, categorical: Sequence[str], place: str) -> Floats:
    if name not in samples.columns:
        raise InputError(f"{place}: the samples have no column {name!r}. {suggest(name, samples)}")
    variable = Variable.of(name, samples[name], categorical=name in categorical)
    if len(variable.levels or ()) > MOST_LEVELS:
        raise InputError(
            f"{place}: {name!r} is not numeric, and has too many levels for an instrument "
            f"({examples(variable.levels or ())})."
        )
    return np.where(variable.missing[:, None], np.nan, variable.columns())
