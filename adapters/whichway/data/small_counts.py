"""Choosing the counts of a shared table that must be hidden."""

from collections.abc import Mapping

import numpy as np

from whichway_core import Ints, Mask

# The usual rule of statistical offices and registries: no count from 1 to 4 is published.
FEWEST_SHOWN = 5


def is_small(counts: Ints) -> Mask:
    return (counts > 0) & (counts < FEWEST_SHOWN)


def shown_sizes(sizes: Mapping[str, int] | None) -> Mapping[str, int]:
    """None of the levels' sizes if one is small, since the total would give it away."""
    return sizes if sizes and not is_small(np.array([*sizes.values()])).any() else {}


def hidden_cells(counts: Ints) -> Mask:
    """For (levels × groups) counts: which to hide, with each level's total as a first column.

    Subtraction would give away a count that was hidden alone. So whole levels are hidden, the
    rarest next, until they are at least two, and not even their sum in any group is small.
    """
    totals, rows = counts.sum(axis=1), np.asarray(is_small(counts).any(axis=1))
    for level in np.argsort(totals, kind="stable"):
        if rows.sum() == 1 or is_small(counts[rows].sum(axis=0)).any():
            rows[level] = True
    # Where one group has all of these levels' samples, the totals would be its cells.
    in_totals = is_small(totals).any() or np.count_nonzero(counts[rows].sum(axis=0)) < 2
    return np.column_stack([rows & in_totals, *[rows] * counts.shape[1]])
