"""The sites of one term that get a verdict."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from whichway.data.loci import chromosomes, loci_in_ids
from whichway.methylation.scan import Scan, Tested
from whichway.results.ranking import strongest
from whichway_core import Array, Floats, Ints, Mask


def chosen_rows(scan: Scan, tested: Tested, term: str) -> Ints:
    """The rows of the matrix that get a verdict."""
    settings = scan.plan.settings
    if settings.direction.sites == "none":
        return np.empty(0, np.intp)
    limit = 1 if settings.direction.sites == "all" else settings.association.alpha
    return np.flatnonzero(tested.sites.column(term, "q") <= limit)


@dataclass(frozen=True, eq=False)
class Hits:
    """One entry for each of the increasing `rows`.

    `margins` are those of `Question`, and infinite where a site is not significant. A chromosome
    is "" where the site's position is not known.
    """

    rows: Ints
    with_intervals: Mask
    margins: Floats
    chromosomes: Array
    positions: Ints

    @classmethod
    def of(cls, scan: Scan, tested: Tested, term: str, rows: Ints) -> Self:
        """`rows` are the term's `chosen_rows`."""
        settings = scan.plan.settings
        found = tested.sites.take(term, rows, ["site", "log10_p", "q"])
        count = min(settings.direction.intervals, len(rows))
        top = strongest(tested.sites, term, count) if count else rows[:0]
        margins = margins_of(found["log10_p"], found["q"], settings.association.alpha)
        return cls(rows, np.isin(rows, top), margins, *_places(tested, rows, found["site"]))


def margins_of(log10_p: Floats, q: Floats, alpha: float) -> Floats:
    """The share by which each site's z could shrink before it would not be significant."""
    from scipy.special import ndtri_exp

    margins, significant = np.full(len(q), np.inf), q <= alpha
    if significant.any():
        log_p = log10_p[significant] * np.log(10)
        # The last hit's q says how much larger its p could have been.
        limit = min(log_p.max() + np.log(alpha / q[significant].max()), np.log(alpha))
        needed, z = (-ndtri_exp(one - np.log(2)) for one in (limit, log_p))
        margins[significant] = np.maximum(1 - needed / np.maximum(z, 1e-9), 0)
    return margins


def _places(tested: Tested, rows: Ints, sites: Array) -> tuple[Array, Ints]:
    """From the annotation or, failing that, from ids such as chr1:910856."""
    if not len(rows):
        return np.empty(0, object), np.empty(0, np.int64)
    places = loci_in_ids(pd.Series(sites, dtype="str"))
    if loci := tested.links.loci:
        codes, positions = loci.codes[rows], loci.positions[rows].astype(np.int64)
        known = (codes >= 0) & (positions >= 0)
        names = chromosomes(pd.Series(loci.chromosomes, dtype="str")).to_numpy()
        places.loc[known, "chr"], places.loc[known, "pos"] = names[codes[known]], positions[known]
    return places["chr"].fillna("").to_numpy(object), places["pos"].fillna(0).to_numpy(np.int64)
