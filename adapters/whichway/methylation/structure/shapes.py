"""The functions of a phenotype that a site may truly follow, and that no factor may take away."""

import numpy as np

from whichway.design.designs import Design
from whichway.design.groups import phenotype_columns, renumbered
from whichway.methylation.structure import limits
from whichway_core import Floats, Kind, Phenotype
from whichway_numerics.groups import Grouping
from whichway_numerics.ranks import at_ranks, rank_basis


def phenotype_shapes(design: Design) -> Floats:
    """(samples × k) columns, the plainest first."""
    y, n = design.y, len(design.samples)
    if y.kind is Kind.TIME_TO_EVENT:
        events = 1.0 * np.asarray(y.events)[:, None]
        if y.strata is not None:
            events = Grouping(renumbered(y.strata)).deviations(events)
        return np.column_stack([_martingale_residuals(y), events])
    if y.kind is not Kind.CONTINUOUS:
        return phenotype_columns(design)
    count = np.clip(n // limits.SAMPLES_PER_FACTOR, 2, limits.MOST_CURVES)
    count = min(count, len(np.unique(y.values)) - 1)
    return at_ranks(y.values, rank_basis(n)[:, :count])


def _martingale_residuals(y: Phenotype) -> Floats:
    """Events less those expected by Nelson and Aalen: what Cox's score test sets sites against."""
    assert y.events is not None
    entry = np.full(len(y.values), -np.inf) if y.entry is None else y.entry
    # As ranks, with a stretch of the time axis for each stratum, so that each has its own hazard.
    ranks = np.unique([entry, y.values], return_inverse=True)[1].reshape(2, -1)
    entry, leave = ranks + ranks.size * (0 if y.strata is None else y.strata)
    times = np.sort(leave[y.events])
    at_risk = np.searchsorted(np.sort(entry), times) - np.searchsorted(np.sort(leave), times)
    hazard = np.concatenate([[0], np.cumsum(1 / np.maximum(at_risk, 1))])
    until_exit, until_entry = hazard[np.searchsorted(times, [leave, entry], side="right")]
    residuals: Floats = y.events - (until_exit - until_entry)
    return residuals
