"""The Cauchy combination test (Liu and Xie, 2020), carried out on logs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_core import About, Floats, GroupedP

# One p-value near 1 would otherwise cancel any other, however small.
LARGEST_P = 0.99
# Below this, tan(πp) is πp to double precision.
_LOG_TINY = -20.0


@dataclass(frozen=True)
class Cauchy:
    """The weighted mean of 1/tan(πp), whose tail holds under any correlation between sites."""

    name: ClassVar[str] = "cauchy"
    about: ClassVar[About] = About(
        "Combines a gene's p-values whatever their correlation, and follows the smallest.",
        "the Cauchy combination test",
        (
            "Liu Y, Xie J (2020). Cauchy combination test: a powerful test with analytic "
            "p-value calculation under arbitrary dependency structures. Journal of the "
            "American Statistical Association 115, 393–402.",
        ),
    )

    def combine(self, groups: GroupedP) -> Floats:
        starts, sizes = groups.starts, groups.sizes
        log_p = np.minimum(groups.log_mid_p, np.log(LARGEST_P))
        smallest = np.minimum.reduceat(log_p, starts)
        # Terms are in units of the gene's smallest p, so that none overflows.
        angle = np.pi * np.exp(np.maximum(log_p, _LOG_TINY))
        terms = np.exp(np.repeat(smallest, sizes) - log_p) * angle / np.tan(angle) / np.pi
        mean = np.add.reduceat(groups.shares * terms, starts)
        tiny = (smallest < -600) & (mean > 0)
        combined = np.log(np.arctan2(np.exp(np.maximum(smallest, -600)), mean) / np.pi)
        combined[tiny] = smallest[tiny] - np.log(np.pi * mean[tiny])
        # A gene is never more significant than its best site, as mid-p values could make it.
        best: Floats = np.minimum.reduceat(groups.log_p, starts)
        return np.maximum(combined, best)
