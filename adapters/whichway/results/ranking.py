"""Which sites are the strongest, whatever the order of the matrix."""

import numpy as np

from whichway.results.term_table import TermTable
from whichway_core import Columns, Ints

RANKED_BY = ("site", "statistic", "log10_p")


def best_first(sites: Columns, among: Ints, count: int) -> Ints:
    """The `count` best of these tested rows of the columns `RANKED_BY`."""
    log10_p = sites["log10_p"]
    if len(among) > count:
        among = among[log10_p[among] <= np.partition(log10_p[among], count)[count]]
    keys = (sites["site"][among], -sites["statistic"][among], log10_p[among])
    return among[np.lexsort(keys)[:count]]


def strongest(sites: TermTable, term: str, count: int) -> Ints:
    """The rows of a term's `count` best sites, best first."""
    log10_p = sites.column(term, "log10_p")
    limit = np.partition(log10_p, count)[count] if len(log10_p) > count else np.nan
    rows = np.flatnonzero(log10_p <= (0 if np.isnan(limit) else limit))
    return rows[best_first(sites.take(term, rows, RANKED_BY), np.arange(len(rows)), count)]
