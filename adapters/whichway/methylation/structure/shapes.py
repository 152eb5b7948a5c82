"""The functions of a phenotype that a site may truly follow, and that no factor may take away."""

import numpy as np

from whichway.design.designs import Design
from whichway.design.groups import phenotype_columns
from whichway.methylation.structure import limits
from whichway_core import Floats, Kind, Phenotype
from whichway_numerics.ranks import at_ranks, rank_basis


def phenotype_shapes(design: Design) -> Floats:
    """(samples × k) columns, the plainest first."""
    y, n = design.y, len(design.samples)
    if y.kind is Kind.TIME_TO_EVENT:
        return np.column_stack([_martingale_residuals(y), 1.0 * np.asarray(y.events)])
    if y.kind is not Kind.CONTINUOUS:
        return phenotype_columns(design)
    count = np.clip(n // limits.SAMPLES_PER_FACTOR, 2, limits.MOST_CURVES)
    count = min(count, len(np.unique(y.values)) - 1)
    return at_ranks(y.values, rank_basis(n)[:, :count])


def _martingale_residuals(y: Phenotype) -> Floats:
    """Events less those expected by Nelson and Aalen: what Cox's score test sets sites against."""
    assert y.events is not None
    entry = np.full(len(y.values), -np.inf) if y.entry is None else y.entry
    times = np.sort(y.values[y.events])
    at_risk = np.searchsorted(np.sort(entry), times) - np.searchsorted(np.sort(y.values), times)
    hazard = np.concatenate([[0], np.cumsum(1 / np.maximum(at_risk, 1))])
    until_exit, until_entry = hazard[np.searchsorted(times, [y.values, entry], side="right")]
    residuals: Floats = y.events - (until_exit - until_entry)
    return residuals
