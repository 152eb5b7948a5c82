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
    """`instruments` gives, for the terms that have one, (all samples × columns) with gaps."""

    genotypes: Genotypes | None
    instruments: dict[str, Floats]


def open_sources(plan: Plan, cohort: Cohort, designs: Sequence[Design]) -> DirectionSources:
    """Join the genotype files to the samples, and find each term's instrument."""
    settings, samples = plan.settings, cohort.samples
    if plan.directions is None:
        return DirectionSources(None, {})
    named, place = settings.direction.instruments, settings.place("direction", "instruments")
    known = [name for one in designs for name in (one.phenotype, one.record["phenotype"])]
    for name in named.keys() - known:
        raise InputError(f"{place}: {name!r} is not one of the phenotypes. {suggest(name, known)}")

    instruments = {}
    for design in designs:
        # A contrast or a subgroup shares its column's instrument, unless it has its own.
        column = design.record["phenotype"]
        if names := named.get(design.phenotype, named.get(column, ())):
            if column in names:
                raise InputError(f"{place}: {column!r} cannot be its own instrument.")
            coded = [_coded(samples, name, settings.samples.categorical, place) for name in names]
            instruments[design.phenotype] = np.hstack(coded)
    options = settings.genotypes
    genotypes = open_genotypes(options.path, samples, options.id) if options else None
    return DirectionSources(genotypes, instruments)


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
