"""Permutations that respect strata and groups."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from whichway_builtins.numerics.long_keys import random_bits
from whichway_core import Array, Floats, Ints, Mask, Problem
from whichway_numerics.compiled import compiled
from whichway_numerics.groups import Grouping

# What begins at a place in a site's line of samples. Each implies those before it.
SAMPLE, STRATUM, GROUP, KIND = range(4)


class Shuffles:
    """Orders of each site's `observed` samples that are all as likely under the null.

    Samples change places within their group and stratum. Whole groups change places with others
    of their kind, which hold as many samples of each stratum. Independent samples are one group.
    """

    def __init__(self, problem: Problem, observed: Mask) -> None:
        alike = np.zeros(observed.shape[1], np.intp)
        strata = alike if problem.strata is None else problem.strata - problem.strata.min()
        grouping = problem.covariates.grouping or Grouping(alike)
        self.largest_unit = GROUP if problem.covariates.grouping else SAMPLE
        # Sums of the strata's random tags are equal only for groups of one kind.
        tags = np.random.default_rng(0).integers(2**63, size=strata.max() + 1)[strata]
        kinds = np.where(observed, grouping.sums((observed * tags).T).T[:, grouping.codes], 0)
        line = np.lexsort((strata, grouping.codes))
        places = line[np.argsort(kinds[:, line], axis=1, kind="stable")]
        kinds = np.take_along_axis(kinds, places, axis=1)
        self.places, self.begins = places.astype(np.uint32), np.zeros(places.shape, np.uint8)
        for what, labels in enumerate((strata[places], grouping.codes[places], kinds), STRATUM):
            self.begins[:, 1:][labels[:, 1:] != labels[:, :-1]] = what
        self.begins[:, 0] = self.begins[kinds == 0] = KIND  # So a gap never moves.

    def log_group_orders(self, site: int) -> float:
        """The log of the number of ways in which whole groups can change places."""
        begins = self.begins[site]
        return float(gammaln(np.bincount(np.cumsum(begins[begins >= GROUP] == KIND)) + 1).sum())

    def shuffled(self, values: Floats, sites: Ints, seeds: Array) -> Floats:
        """Shuffle each row in place, as its site allows."""
        _shuffle(values, sites, seeds, self.places, self.begins, self.largest_unit)
        return values

    def by_noise(
        self, site: int, values: Floats, generator: np.random.Generator
    ) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The noise that leaves `values` as they are, and a function from noise to shuffles.

        A row of uniform noise has an entry for each sample and each group. Values are dealt out by
        size, and groups by their sums, so that redrawing a few entries changes the site little.
        Swapping a few values would too, but reaches the extremes of a long tail far more slowly.
        """
        place, begins, n = self.places[site], self.begins[site], len(values)
        cell, group = (np.cumsum(begins >= what) - 1 for what in (STRATUM, GROUP))
        kind = np.cumsum(begins[begins >= GROUP] == KIND)
        stratum = cell - cell[begins >= GROUP][group]
        strata = stratum.max() + 1

        def ranked(noise: Floats) -> Ints:
            turn = (kind + noise[:, n:]).argsort(axis=1).argsort(axis=1)
            keys = turn[:, group] * strata + stratum + noise[:, :n]
            return np.asarray(place[keys.argsort(axis=1)])

        def dealt(noise: Floats) -> Floats:
            shuffled = np.empty((len(noise), n))
            shuffled[np.arange(len(noise))[:, None], ranked(noise)] = by_size
            return shuffled

        sizes = np.append(values[place], np.bincount(group, values[place]))
        pools = np.append(cell, n + kind)
        own, ties = generator.random((2, len(sizes)), np.float32)
        own[np.lexsort((ties, sizes, pools))] = own[np.lexsort((own, pools))]
        by_size = values[ranked(own[None])]
        return own[None], dealt


@compiled
def _shuffle(
    values: Floats, sites: Ints, seeds: Array, places: Ints, begins: Ints, top: int
) -> None:
    """Fisher and Yates's shuffle: each unit swaps with one of those like it so far, or itself."""
    n = values.shape[1]
    for row in range(len(values)):
        line, place, begin = values[row], places[sites[row]], begins[sites[row]]
        for unit in range(SAMPLE, top + 1, GROUP):
            count = back = start = 0
            for i in range(n):
                if begin[i] >= unit:
                    count = 1 if begin[i] > unit else count + 1
                    back = (i - start) * int(random_bits(seeds[row], unit * n + i) * count >> 32)
                    start = i
                one, other = place[np.uintp(i)], place[np.uintp(i - back)]
                line[one], line[other] = line[other], line[one]
