"""Permutations that respect strata and groups."""

import numpy as np
from scipy.special import gammaln

from whichway_core import Ints, Problem


class Shuffles:
    """Orders of some samples that are all as likely under the null.

    Samples change places within their group and stratum. Whole groups change places with others
    that hold as many samples of each stratum. Independent samples count as one group.
    """

    def __init__(self, problem: Problem, samples: Ints) -> None:
        def codes(labels: Ints | None) -> Ints:
            chosen = np.zeros(len(samples)) if labels is None else labels[samples]
            return np.unique(chosen, return_inverse=True)[1]

        grouping = problem.covariates.grouping
        self.strata, self.groups = (
            codes(problem.strata),
            codes(grouping.codes if grouping else None),
        )
        makeup = np.zeros((self.groups.max() + 1, self.strata.max() + 1), np.intp)
        np.add.at(makeup, (self.groups, self.strata), 1)
        self.kinds = np.unique(makeup, axis=0, return_inverse=True)[1].ravel()
        self.places = np.lexsort((self.strata, self.groups, self.kinds[self.groups]))

    @property
    def log_group_orders(self) -> float:
        """The log of the number of ways in which whole groups can change places."""
        return float(gammaln(np.bincount(self.kinds) + 1).sum())

    def draw(self, count: int, generator: np.random.Generator) -> Ints:
        """(count × samples): for each place, the sample that moves there."""
        keys = self.strata + generator.random((count, len(self.strata)))
        if len(self.kinds) > 1:
            order = np.argsort(self.kinds + generator.random((count, len(self.kinds))), axis=1)
            keys += (self.strata.max() + 1) * np.argsort(order, axis=1)[:, self.groups]
        shuffles = np.empty(keys.shape, np.intp)
        shuffles[:, self.places] = np.argsort(keys, axis=1)
        return shuffles
