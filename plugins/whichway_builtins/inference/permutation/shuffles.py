"""Permutations that respect strata and groups."""

import numpy as np
from scipy.special import gammaln

from whichway_core import Floats, Ints, Problem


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
        rows = makeup.view(f"V{makeup[0].nbytes}").ravel()  # Far quicker than `axis=0`.
        self.kinds = np.unique(rows, return_inverse=True)[1]
        self.places = np.lexsort((self.strata, self.groups, self.kinds[self.groups]))
        self.seats = np.argsort(self.places)

    @property
    def log_group_orders(self) -> float:
        """The log of the number of ways in which whole groups can change places."""
        return float(gammaln(np.bincount(self.kinds) + 1).sum())

    def draw(self, count: int, generator: np.random.Generator) -> Ints:
        """(count × samples): for each place, the sample that moves there."""
        groups = len(self.kinds) if len(self.kinds) > 1 else 0
        return self.ranked(generator.random((count, len(self.places) + groups)))[:, self.seats]

    def ranked(self, noise: Floats) -> Ints:
        """The samples as in `places`, but with those that may change places ordered by noise.

        Each row of uniform `noise` has a value for each sample, and then one for each group.
        """
        n = len(self.places)
        keys = self.strata + noise[:, :n]
        if len(self.kinds) > 1:
            order = np.argsort(self.kinds + noise[:, n:], axis=1)
            keys += (self.strata.max() + 1) * np.argsort(order, axis=1)[:, self.groups]
        return keys.argsort(axis=1)

    def noise_like(self, values: Floats, generator: np.random.Generator) -> Floats:
        """One row of noise that orders the samples by these values, and groups by their sums."""

        def ordered_like(sizes: Floats, cells: Ints) -> Floats:
            noise, tie_breakers = generator.random((2, len(sizes)), np.float32)
            noise[np.lexsort((tie_breakers, sizes, cells))] = noise[np.lexsort((noise, cells))]
            return np.asarray(noise)

        of_samples = ordered_like(values, self.groups * (self.strata.max() + 1) + self.strata)
        of_groups = ordered_like(np.bincount(self.groups, values).astype(float), self.kinds)
        return np.concatenate([of_samples, of_groups])[None]
