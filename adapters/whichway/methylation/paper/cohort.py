"""The stage that describes the samples that each term really used: a paper's Table 1."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whichway.data.matrix import READ_DEPTH
from whichway.data.small_counts import FEWEST_SHOWN, hidden_cells, is_small
from whichway.design.designs import Design
from whichway.design.options import columns_in
from whichway.design.typed_columns import TypedColumns
from whichway.design.variables import Variable
from whichway.methylation.scan import Scan
from whichway_core import Floats, Mask, Output

HIDDEN = "hidden"
MOST_LEVELS_LISTED = 12
# The mean and SD of so few distinct numbers would give away their counts.
MOST_VALUES_COUNTED = 4
# A variable as skewed as this gets quartiles too, unless they would be a few people's own values.
SKEWED, FEWEST_FOR_QUARTILES = 1.0, 20

Row = tuple[str, str, list[str]]
"""A level, what its cells hold, and a cell for everyone and then for each group."""


def describe_cohort(scan: Scan) -> Output:
    columns, rows = TypedColumns(scan.cohort.samples), list[dict[str, str]]()
    # A term's contrasts share its samples. A check's table, beside it, would show who was left out.
    firsts = {one.term.name: one for one in reversed(scan.designs) if not one.term.sensitivity}
    for design in (one for one in scan.designs if firsts.get(one.term.name) is one):
        rows += _described(design, columns)
    return Output({"cohort": pd.DataFrame(rows).fillna("")})


def _described(design: Design, columns: TypedColumns) -> Iterator[dict[str, str]]:
    factor, n = columns.factor(design), len(design.samples)
    groups = {"all": np.ones(n, bool)}
    variables = [factor] if factor else []
    variables += _variables(design, columns, but=factor.name if factor else "")
    if factor and factor.levels and len(factor.levels) <= MOST_LEVELS_LISTED:
        members = [factor.values == code for code in range(len(factor.levels))]
        if min(map(np.sum, members)) >= FEWEST_SHOWN:
            start = f"{factor.name} = " if design.y.events is None else ""
            headers = (start + level for level in factor.levels)
            groups |= zip(headers, members, strict=True)
            variables.remove(factor)
    found = [("samples", ("", "n", [f"{one.sum():,}" for one in groups.values()]))]
    found += [(one.name, row) for one in variables for row in _rows(one, [*groups.values()])]
    for name, (level, summary, cells) in found:
        labels = {"characteristic": name, "level": level, "summary": summary}
        yield {"phenotype": design.phenotype, **labels, **dict(zip(groups, cells, strict=False))}


def _variables(design: Design, columns: TypedColumns, but: str) -> list[Variable]:
    """The phenotype's columns and the covariates', with any that others made redundant."""
    available, record = [str(name) for name in columns.samples.columns], design.record
    named = [*columns_in([design.term.phenotype], available), *record["covariates"]]
    named += [name for name, why in record["dropped_covariates"].items() if "redundant" in why]
    variables = [
        columns.variable(design.term, name).take(design.samples)
        for name in dict.fromkeys(named)
        if name not in (but, READ_DEPTH) and name in available
    ]
    # Only an estimated cell fraction can have a gap, where `checks = false` keeps an empty array.
    return [variable for variable in variables if not variable.missing.any()]


def _rows(variable: Variable, groups: list[Mask]) -> Iterator[Row]:
    if variable.levels is None and len(np.unique(variable.values)) > MOST_VALUES_COUNTED:
        yield from _measured([variable.values[members] for members in groups])
        return
    variable = variable.as_levels()
    levels, codes = np.array(variable.levels, object), variable.values.astype(np.intp)
    if len(levels) > MOST_LEVELS_LISTED or variable.is_named_like_id():
        yield "", "number of levels", [f"{len(levels):,}"]
        return
    parts = groups[1:] or groups
    counts = np.column_stack([np.bincount(codes[one], minlength=len(levels)) for one in parts])
    if len(levels) > 2 and (rare := is_small(counts.sum(axis=1))).any():  # A name can identify.
        counts = np.vstack([counts[~rare], counts[rare].sum(axis=0)])
        levels = np.append(levels[~rare], "rarer levels")
    with_totals = np.column_stack([counts.sum(axis=1), counts])
    for level, own, hidden in zip(levels, with_totals, hidden_cells(counts), strict=True):
        cells = [
            HIDDEN if is_hidden else f"{count:,} ({count / members.sum():.1%})"
            for count, is_hidden, members in zip(own, hidden, groups, strict=False)
        ]
        yield level, "n (%)", cells


def _measured(groups: list[Floats]) -> Iterator[Row]:
    everyone = groups[0]
    decimals = max(0, 1 - int(np.floor(np.log10(everyone.std()))), int(everyone.std() < 100))

    def text(value: float) -> str:
        return f"{round(value, decimals) + 0:,.{decimals}f}".replace("-", "−")

    yield "", "mean (SD)", [f"{text(one.mean())} ({text(one.std(ddof=1))})" for one in groups]
    skew = np.mean((everyone - everyone.mean()) ** 3) / everyone.std() ** 3
    if abs(skew) > SKEWED and min(map(len, groups)) >= FEWEST_FOR_QUARTILES:
        quartiles = (map(text, np.quantile(one, [0.5, 0.25, 0.75])) for one in groups)
        yield "", "median (quartiles)", ["{} ({} to {})".format(*one) for one in quartiles]
