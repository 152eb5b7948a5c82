"""The stage that turns each term into numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from whichway.data.matrix import READ_DEPTH
from whichway.design.confounders import allowing_for
from whichway.design.designs import Design
from whichway.design.groups import phenotype_columns
from whichway.design.terms import name_of
from whichway.facts.designs import Modelled, SensitivityAnalysis, covariates_in_words
from whichway.facts.samples import AllButSex
from whichway.methylation.samples.in_designs import examined_designs
from whichway.methylation.samples.sex import sex_column
from whichway.methylation.scan import Scan
from whichway.methylation.structure.shapes import phenotype_shapes
from whichway_core import Fact, Output
from whichway_numerics.basis import orthonormal
from whichway_numerics.residuals import without

SEX = "sex by the X chromosome"
LEAST_OF_SEX_LEFT = 0.1
"""If its levels leave less of the variance of sex, a phenotype may be sex, with a few errors."""


def design_terms(scan: Scan) -> Output:
    designs, said = examined_designs(scan)
    scan.plan.check(designs)
    for number, design in enumerate(designs):
        design, of_sex = _with_sex(scan, design)
        designs[number] = _with_depth(scan, design)
        said += of_sex
    return Output(facts=[*_models(designs), *said], scan=replace(scan, designs=designs))


def _with_sex(scan: Scan, design: Design) -> tuple[Design, list[Fact]]:
    """Most sites on X differ by sex, but they are too few for a hidden factor to remove."""
    if scan.checked is None or "female" not in scan.checked or design.term.factors == 0:
        return design, []
    female = scan.checked["female"].to_numpy(float)[design.samples]
    adjusted = allowing_for(design, SEX, female, phenotype_shapes(design))
    if adjusted is design or design.record["level_sizes"] is None:
        return adjusted, []
    clear = ~np.isnan(female)
    levels = orthonormal(np.hstack([design.covariates.plain, phenotype_columns(design)])[clear])
    if without(female[clear], levels).var() > LEAST_OF_SEX_LEFT * female[clear].var():
        return adjusted, []
    is_named = design.record["phenotype"] == sex_column(scan.cohort.samples)
    return design, [] if is_named else [AllButSex(term=design.phenotype)]


def _with_depth(scan: Scan, design: Design) -> Design:
    """Fewer reads scatter a proportion more, at every site, which would pass for an association."""
    samples = scan.cohort.samples
    is_unlevelled = READ_DEPTH in samples and not scan.cohort.has_depths
    if not is_unlevelled or scan.plan.test_for(design).sees_means_only:
        return design
    depths = pd.to_numeric(samples[READ_DEPTH], errors="coerce").to_numpy(float)
    return allowing_for(design, READ_DEPTH, depths[design.samples], phenotype_shapes(design))


def _models(designs: Sequence[Design]) -> Iterator[Fact]:
    by_model = defaultdict(list)
    for one in designs:
        analysis = "" if one.term.name == name_of(one.term.phenotype) else one.term.name
        by_model[analysis, tuple(one.record["subset"]), covariates_in_words(one)].append(one)
    before = None
    for (analysis, subset, covariates), alike in by_model.items():
        yield Modelled(
            designs=alike,
            analysis=analysis,
            subset=subset,
            covariates=covariates,
            as_before=covariates == before,
            first=designs[0],
        )
        before = covariates
    for one in designs:
        if one.term.sensitivity:
            yield SensitivityAnalysis(term=one.phenotype, main=_main_of(one, designs).phenotype)


def _main_of(check: Design, designs: Sequence[Design]) -> Design:
    """What a sensitivity analysis checks: the first main term of its column and its contrast.

    One of another column, such as a logarithm of the phenotype, checks the study's first.
    """

    def unlike(main: Design) -> tuple[bool, ...]:
        return tuple(main.record[key] != check.record[key] for key in ("phenotype", "contrast"))

    return min((one for one in designs if not one.term.sensitivity), key=unlike)
