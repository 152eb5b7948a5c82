"""The stage that turns each term into numbers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from whichway.data.matrix import READ_DEPTH
from whichway.design.designs import Design
from whichway.design.read_depth import allowing_for_depth
from whichway.design.terms import name_of
from whichway.facts.designs import Modelled, SensitivityAnalysis, covariates_in_words
from whichway.methylation.samples.in_designs import examined_designs
from whichway.methylation.scan import Scan
from whichway_core import Fact, Output


def design_terms(scan: Scan) -> Output:
    plan, samples = scan.plan, scan.cohort.samples
    designs, of_cells = examined_designs(scan)
    plan.check(designs)
    if READ_DEPTH in samples.columns and not scan.cohort.has_depths:
        depths = pd.to_numeric(samples[READ_DEPTH], errors="coerce").to_numpy(float)
        designs = [
            design
            if plan.test_for(design).sees_means_only
            else allowing_for_depth(design, READ_DEPTH, depths)
            for design in designs
        ]
    by_model = defaultdict(list)
    for design in designs:
        term = design.term
        analysis = "" if term.name == name_of(term.phenotype) else term.name
        by_model[analysis, tuple(design.record["subset"]), covariates_in_words(design)].append(
            design
        )
    facts: list[Fact] = []
    before = None
    for (analysis, subset, covariates), alike in by_model.items():
        facts.append(
            Modelled(
                designs=alike,
                analysis=analysis,
                subset=subset,
                covariates=covariates,
                as_before=covariates == before,
            )
        )
        before = covariates
    facts += [
        SensitivityAnalysis(term=one.phenotype, main=main_of(one, designs).phenotype)
        for one in designs
        if one.term.sensitivity
    ]
    return Output(facts=[*facts, *of_cells], scan=replace(scan, designs=designs))


def main_of(check: Design, designs: Sequence[Design]) -> Design:
    """What a sensitivity analysis checks: the first main term of its column and its contrast.

    One of another column, such as a logarithm of the phenotype, checks the study's first.
    """

    def unlike(main: Design) -> tuple[bool, ...]:
        return tuple(main.record[key] != check.record[key] for key in ("phenotype", "contrast"))

    return min((one for one in designs if not one.term.sensitivity), key=unlike)
