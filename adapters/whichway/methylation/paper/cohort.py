"""The stage that describes the samples that each term really used: a paper's Table 1."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from whichway.data.matrix import READ_DEPTH
from whichway.data.small_counts import FEWEST_SHOWN, hidden_cells, is_small
from whichway.design.designs import Design
from whichway.design.options import columns_in
from whichway.design.typed_columns import TypedColumns
from whichway.design.variables import Variable
from whichway.methylation.paper.overlaps import Ledger, People, blurring_step, is_few, people
from whichway.methylation.scan import Scan
from whichway_core import Floats, Ints, Mask, Output

HIDDEN, ABOUT = "hidden", "≈"
MOST_LEVELS_LISTED = 12
# The mean and SD of so few distinct numbers would give away their counts.
MOST_VALUES_COUNTED = 4
# A variable as skewed as this gets quartiles too, unless they would be a few people's own values.
SKEWED, FEWEST_FOR_QUARTILES = 1.0, 20

Row = tuple[str, str, list[str]]
"""A level, what its cells hold, and a cell for everyone and then for each group."""


def describe_cohort(scan: Scan) -> Output:
    columns, ledger = TypedColumns(scan.cohort.samples), Ledger()
    # A term's contrasts share its samples. A sensitivity analysis gets no table.
    firsts = {one.term.name: one for one in reversed(scan.designs) if not one.term.sensitivity}
    factors = {one.phenotype: columns.factor(one) for one in scan.designs}
    for design in scan.designs:  # The methods give each phenotype's own levels' sizes.
        if factor := factors[design.phenotype]:
            ledger.add([people(design.samples)], [factor.name])
    rows = [
        row
        for design in scan.designs
        if firsts.get(design.term.name) is design
        for row in _described(design, factors[design.phenotype], columns, ledger)
    ]
    return Output({"cohort": pd.DataFrame(rows).fillna("")})


def shown_levels(factor: Variable | None) -> dict[str, Mask]:
    """Each level's samples, to be described by themselves; no level's, if one is small."""
    if not (factor and factor.levels):
        return {}
    members = {level: factor.values == code for code, level in enumerate(factor.levels)}
    return members if min(map(np.sum, members.values())) >= FEWEST_SHOWN else {}


def _described(
    design: Design, factor: Variable | None, columns: TypedColumns, ledger: Ledger
) -> Iterator[dict[str, str]]:
    groups, name = {"all": design.samples}, factor.name if factor else ""
    variables = _variables(design, columns, but=name)
    if 0 < len(levels := shown_levels(factor)) <= MOST_LEVELS_LISTED:
        start = f"{name} = " if design.y.events is None else ""
        groups |= {start + level: design.samples[members] for level, members in levels.items()}
    elif factor:
        values = np.full(len(columns.samples), np.nan)
        values[design.samples] = factor.values
        variables.insert(0, replace(factor, values=values))
    sets = [people(samples) for samples in groups.values()]
    exposed = ledger.exposed(sets, [one.name for one in variables])
    found = [("samples", ("", "n", [f"{len(one):,}" for one in groups.values()]))]
    for variable in variables:
        rows = list(_rows(variable, [*groups.values()], exposed[variable.name]))
        found += [(variable.name, row) for row in rows]
        if any(cell[0] != ABOUT and cell != HIDDEN for *_, cells in rows for cell in cells):
            ledger.add(sets, [variable.name])
    for name, (level, summary, cells) in found:
        labels = {"characteristic": name, "level": level, "summary": summary}
        yield {"phenotype": design.phenotype, **labels, **dict(zip(groups, cells, strict=False))}


def _variables(design: Design, columns: TypedColumns, but: str) -> list[Variable]:
    """The phenotype's columns and the covariates', with any that others made redundant."""
    available, record = [str(name) for name in columns.samples.columns], design.record
    named = [*columns_in([design.term.phenotype], available), *record["covariates"]]
    named += [name for name, why in record["dropped_covariates"].items() if "redundant" in why]
    variables = [
        columns.variable(design.term, name)
        for name in dict.fromkeys(named)
        if name not in (but, READ_DEPTH) and name in available
    ]
    # Only an estimated cell fraction can have a gap, where `checks = false` keeps an empty array.
    return [variable for variable in variables if not variable.missing[design.samples].any()]


def _rows(whole: Variable, groups: list[Ints], exposed: set[People]) -> Iterator[Row]:
    """`exposed` are the sets of people whom these cells, less other tables' cells, describe."""
    variable = whole.take(groups[0])
    if variable.levels is None and len(np.unique(variable.values)) > MOST_VALUES_COUNTED:
        yield from _measured([whole.values[one] for one in groups], any(map(is_few, exposed)))
        return
    variable = variable.as_levels()
    levels = np.array(variable.levels, object)
    if len(levels) > MOST_LEVELS_LISTED or variable.is_named_like_id():
        yield "", "number of levels", [f"{len(levels):,}"]
        return
    # Each level's value in the whole column, whose other samples the exposed sets may hold.
    values = whole.values[groups[0]][np.unique(variable.values, return_index=True)[1]]
    members = [people(np.flatnonzero(whole.values == value)) for value in values]
    parts = [people(samples) for samples in groups[1:] or groups]
    sets = [*parts, *exposed]
    counts = np.array([[(one & some).bit_count() for some in sets] for one in members])
    if len(levels) > 2 and (rare := is_small(counts[:, : len(parts)].sum(axis=1))).any():
        counts = np.vstack([counts[~rare], counts[rare].sum(axis=0)])
        levels = np.append(levels[~rare], "rarer levels")  # A name can identify.
    counts, differences = np.hsplit(counts, [len(parts)])
    is_rough = bool(is_small(differences).any())
    with_totals = np.column_stack([counts.sum(axis=1), counts])
    for level, own, masks in zip(levels, with_totals, hidden_cells(counts), strict=True):
        cells = [
            HIDDEN if is_hidden else _count(count, len(samples), is_rough)
            for count, is_hidden, samples in zip(own, masks, groups, strict=False)
        ]
        yield level, "n (%)", cells


def _count(count: int, among: int, is_rough: bool) -> str:
    if not is_rough:
        return f"{count:,} ({count / among:.1%})"
    count = FEWEST_SHOWN * round(count / FEWEST_SHOWN)
    return f"{ABOUT}{count:,} ({min(count / among, 1):.0%})"


def _measured(groups: list[Floats], is_rough: bool) -> Iterator[Row]:
    everyone, smallest = groups[0], min(map(len, groups))
    decimals = max(0, 1 - int(np.floor(np.log10(everyone.std()))), int(everyone.std() < 100))
    if is_rough:
        if np.isnan(step := blurring_step(everyone.std(), smallest)):
            yield "", "mean (SD)", [HIDDEN] * len(groups)
            return
        decimals = min(decimals, -round(float(np.log10(step))))

    def text(value: float) -> str:
        return f"{round(value, decimals) + 0:,.{max(decimals, 0)}f}".replace("-", "−")

    start = ABOUT * is_rough
    means = [f"{start}{text(one.mean())} ({text(one.std(ddof=1))})" for one in groups]
    yield "", "mean (SD)", means
    skew = np.mean((everyone - everyone.mean()) ** 3) / everyone.std() ** 3
    if abs(skew) > SKEWED and smallest >= FEWEST_FOR_QUARTILES:
        quartiles = (map(text, np.quantile(one, [0.5, 0.25, 0.75])) for one in groups)
        yield "", "median (quartiles)", ["{}{} ({} to {})".format(start, *one) for one in quartiles]
