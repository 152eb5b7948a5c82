"""The direction statistics, which are reported beside the verdict and play no part in it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from whichway.engine.blocks import blaming, run_plugin
from whichway.engine.methods import Method
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.words import OUR_COLUMNS, name_in_scan
from whichway_core import Block, Columns, Floats
from whichway_core.options import options_of
from whichway_core.registry import accepts


def statistic_columns(
    methods: Sequence[Method],
    block: Block,
    inquiry: Inquiry,
    known: Mapping[str, Floats],
    *,
    with_intervals: bool,
) -> Columns:
    """Each statistic under its own name, and its details after that name.

    `known` holds the estimates that some evidence has computed on its way, by the name of a
    statistic that has no options.
    """
    columns: Columns = {}
    design, blank = inquiry.design, np.full(len(block), np.nan)
    for method, prefix in zip(methods, column_prefixes(methods), strict=True):
        estimate = blank if options_of(method.statistic) else known.get(prefix, blank)
        if not accepts(method.statistic, design.y.kind):
            note = np.full(len(block), f"{design.y.kind} phenotype", object)
            found = {"estimate": blank, "note": note}
        elif not (with_intervals or np.isnan(estimate).any()):
            found = {"estimate": estimate}
        else:
            with blaming(method.label):
                procedure = method.bind(inquiry.problem, infer=with_intervals)
            found = run_plugin(procedure, block, method.label, design.phenotype)
        columns[prefix] = found.pop("estimate")
        for name, column in ({"low": blank, "high": blank} | found).items():
            columns[_unused(f"{prefix}_{name_in_scan(name)}", (*OUR_COLUMNS, *columns))] = column
    return columns


def column_prefixes(methods: Sequence[Method]) -> list[str]:
    """Each statistic's name, numbered where that is taken, as by its use with other options."""
    prefixes: list[str] = []
    for method in methods:
        prefixes.append(_unused(method.statistic.name, (*OUR_COLUMNS, *prefixes)))
    return prefixes


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 3)))
    return next(one for one in numbered if one not in taken)
