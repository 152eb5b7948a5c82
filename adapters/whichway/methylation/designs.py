"""The stage that turns each term into numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from whichway.data.matrix import READ_DEPTH
from whichway.design.confounders import allowing_for
from whichway.design.designs import Design
from whichway.design.terms import name_of
from whichway.facts.designs import Modelled, SensitivityAnalysis, covariates_in_words
from whichway.methylation.samples.in_designs import examined_designs
from whichway.methylation.scan import Scan
from whichway_core import Fact, Output

SEX = "sex by the X chromosome"
LEAST_OF_SEX_LEFT = 0.1
"""With less, the phenotype or a covariate is sex itself, but for a few unclear samples."""


def design_terms(scan: Scan) -> Output:
    designs, of_cells = examined_designs(scan)
    scan.plan.check(designs)
    designs = [_with_confounders(scan, design) for design in designs]
    return Output(facts=[*_models(designs), *of_cells], scan=replace(scan, designs=designs))


def _with_confounders(scan: Scan, design: Design) -> Design:
    samples, checked = scan.cohort.samples, scan.checked
    # Most sites on X differ by sex, but they are too few for a hidden factor to remove.
    if checked is not None and "female" in checked and design.term.factors != 0:
        design = allowing_for(design, SEX, checked["female"].to_numpy(float), LEAST_OF_SEX_LEFT)
    # Fewer reads scatter a proportion more, at every site, which would pass for an association.
    is_unlevelled = READ_DEPTH in samples and not scan.cohort.has_depths
    if is_unlevelled and not scan.plan.test_for(design).sees_means_only:
        depths = pd.to_numeric(samples[READ_DEPTH], errors="coerce").to_numpy(float)
        design = allowing_for(design, READ_DEPTH, depths)
    return design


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
