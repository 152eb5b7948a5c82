"""The sites of one term that get a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from whichway.data.loci import chromosomes, loci_in_ids
from whichway.data.p_values import as_z
from whichway.methylation.scan import Scan
from whichway.results.ranking import strongest
from whichway_core import Array, Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Hits:
    """One entry for each of the increasing `rows`.

    `margins` and `winners_curse` are those of `Question`: infinite and 0 where a site is not
    significant. A chromosome is "" where the site's position is not known.
    """

    rows: Ints
    with_intervals: Mask
    margins: Floats
    winners_curse: Floats
    chromosomes: Array
    positions: Ints

    @classmethod
    def of(cls, scan: Scan, term: str) -> Self:
        """The sites that the study chooses."""
        tested, options = scan.tested, scan.plan.settings.direction
        rows = np.empty(0, np.intp) if options.sites == "none" else tested.hits(term)
        if options.sites == "all":
            rows = np.flatnonzero(~np.isnan(tested.sites.column(term, "log10_p")))
        found = tested.sites.take(term, rows, ["site", "log10_p", "q"])
        count = min(options.intervals, len(rows))
        top = np.isin(rows, strongest(tested.sites, term, count) if count else [])
        margins = margins_of(found["log10_p"], found["q"], scan.plan.settings.association.alpha)
        curse = winners_curse_of(found["log10_p"], margins)
        places = places_of(found["site"], tested.links.places(rows, ["pos"]))
        return cls(rows, top, margins, curse, *places)

    def take(self, some: Ints) -> Self:
        """Some of them."""
        return type(self)(*(column[some] for column in vars(self).values()))


def margins_of(log10_p: Floats, q: Floats, alpha: float) -> Floats:
    """The share by which each site's z could shrink before it would not be significant."""
    margins, significant = np.full(len(q), np.inf), q <= alpha
    if significant.any():
        log_p = log10_p[significant] * np.log(10)
        # The last hit's q says how much larger its p could have been.
        limit = min(log_p.max() + np.log(alpha / q[significant].max()), np.log(alpha))
        margins[significant] = np.maximum(1 - _z(limit) / _z(log_p), 0)
    return margins


def winners_curse_of(log10_p: Floats, margins: Floats) -> Floats:
    """The winner's curse: the share of each site's z that being picked is expected to have added.

    It is all of it for a site that only just got in, and fades within two units of z. The formula
    is close to, and a little above, the estimate that maximises the likelihood given the picking.
    """
    from scipy.special import erf

    z = _z(log10_p * np.log(10))
    spare = np.maximum(margins * z, 1e-9)
    added = np.sqrt(2 / np.pi) * np.exp(-(spare**2) / 2) / erf(spare / np.sqrt(2))
    # A pool weights each site by its own estimate, which favours the lucky once more.
    return np.where(np.isfinite(margins), np.minimum(added / z + 1 / z**2, 1), 0)


def _z(log_p: Floats) -> Floats:
    z: Floats = np.maximum(as_z(log_p), 1e-9)
    return z


def places_of(sites: Array, annotated: Mapping[str, Any] | pd.DataFrame) -> tuple[Array, Ints]:
    """The annotation's `chr` and `pos` or, failing that, those of ids such as chr1:910856."""
    if not len(sites):
        return np.empty(0, object), np.empty(0, np.int64)
    places = loci_in_ids(pd.Series(sites, dtype="str"))
    if "pos" in annotated:
        names = chromosomes(pd.Series(np.asarray(annotated["chr"]), dtype="str"))
        positions = pd.Series(np.asarray(annotated["pos"], float)).astype("Int64")
        given = pd.DataFrame({"chr": names, "pos": positions})
        places = given.dropna().combine_first(places)
    return places["chr"].fillna("").to_numpy(object), places["pos"].fillna(0).to_numpy(np.int64)
