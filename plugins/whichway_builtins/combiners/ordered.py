"""Combiners that look at a gene's smallest p-values."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_core import About, Floats, GroupedP


@dataclass(frozen=True)
class Bonferroni:
    """The smallest p-value over its share of the weight: valid under any dependence."""

    name: ClassVar[str] = "bonferroni"
    about: ClassVar[About] = About(
        "The smallest of a gene's p-values, corrected for their number.",
        "the Bonferroni-corrected minimum",
    )

    def combine(self, groups: GroupedP) -> Floats:
        return _smallest(groups.log_p - np.log(groups.shares), groups)


@dataclass(frozen=True)
class Simes:
    """The smallest p-value over the share at or below it (Simes, 1986): for positive dependence."""

    name: ClassVar[str] = "simes"
    about: ClassVar[About] = About(
        "Combines a gene's p-values where its sites are not negatively correlated.",
        "Simes's method",
        (
            "Simes RJ (1986). An improved Bonferroni procedure for multiple tests of "
            "significance. Biometrika 73, 751–754.",
        ),
    )

    def combine(self, groups: GroupedP) -> Floats:
        gene = np.repeat(np.arange(len(groups.starts)), groups.sizes)
        order = np.lexsort((groups.log_p, gene))
        shares = groups.shares[order]
        running = np.cumsum(shares)
        below = running - (running - shares)[groups.starts][gene]
        return _smallest(groups.log_p[order] - np.log(np.maximum(below, shares)), groups)


def _smallest(log_p: Floats, groups: GroupedP) -> Floats:
    smallest: Floats = np.minimum(np.minimum.reduceat(log_p, groups.starts), 0)
    return smallest
