"""The cohorts' numbers side by side, on one scale and contrast, for some sites at a time."""

from dataclasses import dataclass

import numpy as np

from whichway.data.p_values import SMALLEST_P, as_z
from whichway.meta.shapes import SYMMETRIC, TREND
from whichway.meta.sites import SharedSites
from whichway.meta.terms import SharedTerm
from whichway_core import Columns, Floats, InputError, Ints

NUMBERS = ("n", "log10_p", "effect", "se", "p_linear")
SITES_TO_COMPARE = 5000


@dataclass(frozen=True, eq=False)
class Readings:
    """Each array is cohorts × sites, with NaN where a cohort lacks a site."""

    n: Floats
    log_p: Floats
    effect: Floats
    se: Floats
    p_linear: Floats
    patterns: Columns
    """Signed z-scores, with the trend first."""


def pattern_names(term: SharedTerm) -> list[str]:
    """Unordered levels give a pattern no sign."""
    columns = [name for one in term.members if term.contrast for name in one.source.sites.names]
    return list(dict.fromkeys([TREND, *(name[2:] for name in columns if name[:2] == "z_")]))


def read_cohorts(term: SharedTerm, sites: SharedSites, chosen: Ints) -> Readings:
    scores = [f"z_{name}" for name in pattern_names(term)]
    found = {
        name: np.full((len(term.members), len(chosen)), np.nan) for name in (*NUMBERS, *scores)
    }
    for at, member in enumerate(term.members):
        table, rows = member.source.sites, sites.rows[member.source][chosen]
        lengths = {table.length(name) for name in member.source.tests}
        if len(lengths) > 1 or not all(name in table for name in NUMBERS):
            raise InputError(f"The site table of {member.source.name} is incomplete. Run it again.")
        names = [*NUMBERS, *(name for name in scores if name in table and term.contrast)]
        for name, column in table.take(member.term, rows[rows >= 0], names).items():
            factor = {"effect": member.sign * member.unit, "se": member.unit}.get(name, 1)
            turns = name in scores and name[2:] not in SYMMETRIC
            found[name][at, rows >= 0] = column * (member.sign if turns else factor)
    n, log10_p, effect, se, p_linear = (found.pop(name) for name in NUMBERS)
    unusable = ~(np.isfinite(effect) & np.isfinite(se) & (se > 0))
    effect[unusable] = se[unusable] = np.nan
    log_p = np.where(log10_p == -np.inf, np.log(SMALLEST_P), log10_p * np.log(10))
    p_linear = np.maximum(p_linear, SMALLEST_P)
    trend = found[scores[0]]
    for at, member in enumerate(term.members):
        gaps = np.isnan(trend[at])  # Without a score of its own, the test of the line gives one.
        of_line = log_p[at, gaps] if member.test.sees_means_only else np.log(p_linear[at, gaps])
        trend[at, gaps] = np.sign(effect[at, gaps]) * as_z(of_line)
    return Readings(n, log_p, effect, se, p_linear, {name[2:]: z for name, z in found.items()})


def sites_to_compare(term: SharedTerm, sites: SharedSites) -> Ints:
    """A few thousand that cohorts share, among them some of each cohort's."""

    def spread(among: Ints, count: int) -> Ints:
        return among[:: max(len(among) // count, 1)]

    held = [sites.rows[member.source] >= 0 for member in term.members]
    is_shared = np.add.reduce(held, dtype=np.int32) > 1
    chosen = spread(np.flatnonzero(is_shared), SITES_TO_COMPARE)
    for own in held:
        if own[chosen].sum() < SITES_TO_COMPARE // 10:
            more = spread(np.flatnonzero(own & is_shared), SITES_TO_COMPARE // 10)
            chosen = np.union1d(chosen, more)
    return chosen
