"""The points behind the top sites, for plots that may be shared.

With exact values, the points of different sites could be joined on the phenotype, and those of
different phenotypes on the site, into one person's profile. So both are made coarse.
"""

import numpy as np
import pyarrow as pa

from whichway.design.designs import Design
from whichway.methylation.scan import Scan
from whichway.results.term_table import WHOLE, StoredPiece, TermTable
from whichway_core import Floats, Kind, Output
from whichway_numerics.ranks import at_ranks, rank_basis

SCHEMA = pa.schema(
    {"site": pa.string(), "phenotype": pa.string(), "y": pa.float64(), "methylation": pa.float64()}
)
PHENOTYPE_TERMS = 4
PEOPLE_A_VALUE = 10
FEWEST_PEOPLE_A_VALUE = 3
METHYLATION_STEPS = 60


def top_points(scan: Scan) -> Output:
    tested = scan.tested
    top = {term: tested.top(term) for term in scan.phenotypes}
    read: dict[int, tuple[str, Floats]] = {}
    for rows, found in tested.fetch(np.unique(np.concatenate(list(top.values())))):
        read.update(zip(rows, zip(found.sites, found.values, strict=True), strict=True))
    pieces = [SCHEMA.empty_table()]
    for design in tested.designs:
        for site, values in (read[row] for row in top[design.phenotype]):
            y, x = points_of(values, design)
            labels = (pa.repeat(name, len(y)) for name in (site, design.phenotype))
            pieces.append(pa.table([*labels, y, x], schema=SCHEMA))
    return Output({"points": TermTable({WHOLE: [StoredPiece.of(pa.concat_tables(pieces))]})})


def points_of(values: Floats, design: Design) -> tuple[Floats, Floats]:
    """The phenotype, and the site less its covariates' part. For a time to event: the event."""
    x, y = values[design.samples].astype(float), design.y.values
    if design.y.events is not None:
        y = 1.0 * design.y.events
    observed = ~np.isnan(x)
    x, y = x[observed], y[observed]
    has_levels = design.y.kind is Kind.CATEGORICAL or len(np.unique(y)) <= 2
    if design.covariates:
        x = _adjusted(x, y, has_levels, design.covariates.smooth[observed])
    step = np.ptp(x) / METHYLATION_STEPS or 1.0
    x, y = np.round(x / step) * step, y if has_levels else _shared_values(y)
    order = np.lexsort((x, y))  # So that rows cannot be matched up by position either.
    return y[order], x[order]


def _adjusted(x: Floats, y: Floats, has_levels: bool, nuisance: Floats) -> Floats:
    """From a joint fit of the covariates and the phenotype's shapes."""
    if has_levels:
        terms = 1.0 * (y[:, None] == np.unique(y)[1:])
    else:
        terms = np.column_stack([y / y.std(), at_ranks(y, rank_basis(len(y))[:, :PHENOTYPE_TERMS])])
    fit = nuisance @ np.linalg.lstsq(np.hstack([nuisance, terms]), x)[0][: nuisance.shape[1]]
    adjusted: Floats = x - fit + fit.mean()
    return adjusted


def _shared_values(y: Floats) -> Floats:
    """Neighbouring values replaced by their mean, until enough people share each."""
    size = int(np.clip(len(y) // 8, FEWEST_PEOPLE_A_VALUE, PEOPLE_A_VALUE))
    _, level, counts = np.unique(y, return_inverse=True, return_counts=True)
    bins, number, filled = np.empty(len(counts), np.intp), 0, 0
    for index, count in enumerate(counts.tolist()):
        bins[index], filled = number, filled + count
        if filled >= size:
            number, filled = number + 1, 0
    bins = np.minimum(bins, max(number - 1, 0))[level]  # A last bin that is not full is merged.
    means: Floats = (np.bincount(bins, y) / np.bincount(bins))[bins]
    return means
