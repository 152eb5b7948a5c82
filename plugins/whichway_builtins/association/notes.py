"""Why a statistic of the linear family leaves a site untested."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from whichway_core import Ints, Mask


class Fault(IntEnum):
    """A position in `NOTES`; 0 is a site without a fault."""

    INFINITE = 1
    CONSTANT = 2
    FEW_SAMPLES = 3
    DETERMINED = 4
    PHENOTYPE_CONSTANT = 5
    PERFECT = 6
    FEW_GROUPS = 7
    FEW_EVENTS = 8

    @staticmethod
    def first(checks: Mapping["Fault", Mask]) -> Ints:
        """For each site, the first fault whose check is true."""
        masks = list(checks.values())
        return np.select(masks, list(checks)) if np.any(masks) else np.zeros(len(masks[0]), np.intp)


NOTES = np.array(
    [
        "",
        "infinite values",
        "constant",
        "too few samples",
        "determined by the covariates",
        "phenotype does not vary among the observed",
        "perfectly correlated with the phenotype",
        "too few groups",
        "too few events among the observed",
    ],
    dtype=object,
)
