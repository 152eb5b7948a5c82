"""The points behind the top sites, for plots that may be shared.

With exact values, the points of different sites could be joined on the phenotype, and those of
different phenotypes on the site, into one person's profile. So both are made coarse.
"""

from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.design.designs import Design
from whichway.design.variables import Variable
from whichway.facts.designs import PlottedAcross
from whichway.methylation.scan import Scan
from whichway.results.term_table import WHOLE, StoredPiece, TermTable
from whichway_core import Array, Columns, Floats, Ints, Kind, Output
from whichway_numerics.basis import NEGLIGIBLE, orthonormal
from whichway_numerics.ranks import at_ranks, rank_basis
from whichway_numerics.residuals import without

SCHEMA = pa.schema(
    {"site": pa.string(), "phenotype": pa.string(), "y": pa.float64(), "methylation": pa.float64()}
    | {"line": pa.string()}
)
PHENOTYPE_TERMS = 4
PEOPLE_A_VALUE = 10
FEWEST_PEOPLE_A_VALUE = 3
METHYLATION_STEPS = 60
KIND_OF_ARROW = ["call", "leans", "basis"]


def top_points(scan: Scan) -> Output:
    tested = scan.tested
    top = {term: _shown(scan, term) for term in scan.phenotypes}
    read: dict[int, tuple[str, Floats]] = {}
    for rows, found in tested.fetch(np.unique(np.concatenate(list(top.values())))):
        read.update(zip(rows, zip(found.sites, found.values, strict=True), strict=True))
    pieces, facts = [SCHEMA.empty_table()], []
    for design in tested.designs:
        across = _across(design)
        for site, values in (read[row] for row in top[design.phenotype]):
            points = _coarse(points_of(values, design, adjust=True), has_levels=_has_levels(across))
            labels = (pa.repeat(name, len(points["y"])) for name in (site, design.phenotype))
            pieces.append(pa.table([*labels, *points.values()], schema=SCHEMA))
        if design.mains:
            facts.append(
                PlottedAcross(term=design.phenotype, name=across.name, levels=_names(across))
            )
    return Output({"points": TermTable({WHOLE: [StoredPiece.of(pa.concat_tables(pieces))]})}, facts)


def _shown(scan: Scan, term: str) -> Ints:
    """The best sites, and the best hit of each kind of arrow, which the report gives a card."""
    top, hits = scan.tested.top(term), scan.tested.hits(term)
    verdicts = pd.DataFrame(scan.tables["directions"].take(term, names=["site", *KIND_OF_ARROW]))
    best = verdicts[verdicts["leans"] != ""].drop_duplicates(KIND_OF_ARROW)["site"]
    ids = pd.Index(scan.tested.sites.take(term, hits, ["site"])["site"])
    return np.append(top, np.setdiff1d(hits[ids.isin(best)], top))


def points_of(values: Floats, design: Design, adjust: bool) -> Columns:
    """Each sample's `y`, its `methylation`, perhaps less the covariates' part, and its `line`.

    For a time to event, y is the event. For an interaction it is one variable, and the others'
    levels are the lines.
    """
    x, across = values[design.samples].astype(float), _across(design)
    observed, lines = ~np.isnan(x), np.full(len(x), "", object)
    if design.compared is not None:
        observed &= design.compared
    for main in design.mains:
        if main.name != across.name:
            lines += np.where(lines == "", "", ", ") + _as_lines(main)
    x, y = x[observed], across.values[observed]
    if adjust and design.covariates:
        if design.mains:
            cells = 1.0 * (lines[observed, None] == np.unique(lines[observed]))
            columns = across.columns()[observed]
            terms = np.hstack([cells, *(cells * one[:, None] for one in columns.T)])
            x = _adjusted(x, terms, _beside_mains(design)[observed])
        else:
            x = _adjusted(x, _shapes(y, _has_levels(across)), design.covariates.smooth[observed])
    return {"y": y, "methylation": x, "line": lines[observed]}


def _across(design: Design) -> Variable:
    """What goes on the horizontal axis: of an interaction, the variable with the most values."""
    if design.mains:
        return max(design.mains, key=lambda main: len(np.unique(main.values)))
    y = design.y
    codes = tuple(map(str, np.unique(y.values))) if y.kind is Kind.CATEGORICAL else None
    return Variable(design.phenotype, y.values if y.events is None else 1.0 * y.events, codes)


def _has_levels(variable: Variable) -> bool:
    return variable.levels is not None or len(np.unique(variable.values)) <= 2


def _names(variable: Variable) -> list[str] | None:
    """Of its levels, in the order of their values."""
    if not _has_levels(variable):
        return None
    return list(variable.levels or (f"{value:g}" for value in np.unique(variable.values)))


def _as_lines(variable: Variable) -> Array:
    """Each sample's level in words, or else its half of the range."""
    if names := _names(variable):
        codes = np.unique(variable.values, return_inverse=True)[1]
    else:
        middle = np.median(variable.values)
        is_high = (
            variable.values > middle
            if middle < variable.values.max()
            else variable.values == middle
        )
        names, codes = ["lower half", "upper half"], is_high.astype(np.intp)
    return np.array([f"{variable.name}: {name}" for name in names], object)[codes]


def _beside_mains(design: Design) -> Floats:
    """The covariates that an interaction's own variables do not determine."""
    mains = [main.columns() for main in design.mains]
    own = reduce(
        lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1),
        [np.column_stack([np.ones(len(one)), one]) for one in mains],
    )
    values = design.covariates.values
    left = np.linalg.norm(without(values, orthonormal(own)), axis=0)
    return values[:, left > NEGLIGIBLE * np.linalg.norm(values, axis=0)]


def _shapes(y: Floats, has_levels: bool) -> Floats:
    if has_levels:
        return np.asarray(y[:, None] == np.unique(y)[1:], float)
    return np.column_stack([y / y.std(), at_ranks(y, rank_basis(len(y))[:, :PHENOTYPE_TERMS])])


def _adjusted(x: Floats, terms: Floats, nuisance: Floats) -> Floats:
    """From a joint fit of the covariates and the phenotype's terms."""
    fit = nuisance @ np.linalg.lstsq(np.hstack([nuisance, terms]), x)[0][: nuisance.shape[1]]
    adjusted: Floats = x - fit + fit.mean()
    return adjusted


def _coarse(points: Columns, *, has_levels: bool) -> Columns:
    y, x, lines = points.values()
    step = np.ptp(x) / METHYLATION_STEPS or 1.0
    x, y, codes = np.round(x / step) * step, y.copy(), pd.factorize(lines, sort=True)[0]
    for code in () if has_levels else np.unique(codes):
        y[codes == code] = _shared_values(y[codes == code])
    order = np.lexsort((x, y, codes))  # So that rows cannot be matched up by position either.
    return {"y": y[order], "methylation": x[order], "line": lines[order]}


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
