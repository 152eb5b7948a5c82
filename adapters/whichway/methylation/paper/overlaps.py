"""Whom a reader could single out, by subtracting one phenotype's published table from another's."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from whichway.data.small_counts import FEWEST_SHOWN
from whichway_core import Floats, Ints

People = int
"""A set of samples, with a bit for each: a thousand phenotypes make a million comparisons."""


def people(samples: Ints) -> People:
    bits = np.packbits(np.bincount(samples) > 0, bitorder="little")
    return int.from_bytes(bits.tobytes(), "little")


def is_few(some: People) -> bool:
    return 0 < some.bit_count() < FEWEST_SHOWN


def blurring_step(sd: Floats, n: int) -> Floats:
    """The power of ten to round a mean of n to, so that subtracting it says nothing of a few.

    Rounding then blurs their mean by more than chance would. NaN where it would blur the SD too.
    """
    step: Floats = 10 ** np.ceil(np.log10(np.sqrt(12 * (FEWEST_SHOWN - 1)) * sd / n))
    return np.where(step <= sd, step, np.nan)


class Ledger:
    """The sets of people that tables have described exactly so far, and what was said of each."""

    def __init__(self) -> None:
        self.described: dict[People, set[str]] = defaultdict(set)

    def add(self, columns: Collection[People], names: Collection[str]) -> None:
        for column in columns:
            self.described[column].update(names)

    def exposed(
        self, columns: Collection[People], names: Collection[str]
    ) -> dict[str, set[People]]:
        """For each name: the further sets that a table with these columns would describe too."""
        found = defaultdict(set)
        for column in columns:
            new = {*names} - self.described.get(column, set())
            for earlier, said in self.described.items():
                if shared := new & said:
                    for difference in self._differences(column, earlier):
                        for name in () if difference in columns else shared:
                            found[name].add(difference)
        return found

    def _differences(self, first: People, second: People) -> Iterator[People]:
        """Where each has many whom the other lacks, a subtraction describes nobody."""
        lacking = min((first & ~second).bit_count(), (second & ~first).bit_count())
        if lacking < FEWEST_SHOWN:
            yield (rest := first ^ second)
            # Everyone, less the women, less the men.
            for part in () if lacking else self.described:
                if part & rest == part:
                    yield (rest := rest ^ part)
