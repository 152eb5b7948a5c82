"""The stretches of the genome that lie near some sites."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from whichway.data.loci import chromosome
from whichway_core import Array, Ints, Mask

# PLINK numbers these, and has names of its own for the parts of X that pair with Y.
PLINK_CODES = {"chr23": "chrX", "chr24": "chrY", "chr25": "chrX", "chr26": "chrM"} | {
    prefix + name: "chrX" for name in ("XY", "PAR1", "PAR2") for prefix in ("", "chr")
}


@dataclass(frozen=True)
class Stretches:
    """For each chromosome: (stretches × 2) first and last positions, sorted and apart."""

    spans: dict[str, Ints]

    @classmethod
    def around(cls, chromosomes: Array, positions: Array, reach: int) -> Self:
        """Everything within `reach` of one of these places."""
        spans = {}
        for name in sorted(set(chromosomes)):
            centres = np.sort(positions[chromosomes == name]).astype(np.int64)
            apart = np.flatnonzero(np.diff(centres) > 2 * reach + 1)
            firsts, lasts = centres[np.r_[0, apart + 1]], centres[np.r_[apart, -1]]
            spans[name] = np.column_stack([np.maximum(firsts - reach, 1), lasts + reach])
        return cls(spans)

    def name_for(self, spelling: str) -> str:
        """Our name for a genotype file's chromosome."""
        name = _standard(spelling)
        # Some species do have a chromosome 23.
        return name if name in self.spans else PLINK_CODES.get(name, name)

    def hold(self, name: str, positions: Array) -> Mask:
        """Which positions of this chromosome are inside a window."""
        if name not in self.spans:
            return np.zeros(len(positions), bool)
        firsts, lasts = self.spans[name].T
        before = firsts.searchsorted(positions, "right") - 1
        inside: Mask = (before >= 0) & (positions <= lasts[before])
        return inside

    def hold_rows(self, variants: pd.DataFrame) -> Mask:
        """Which rows of a table of `chr` and `pos` are inside a window."""
        inside, positions = np.zeros(len(variants), bool), variants["pos"].to_numpy()
        for spelling, rows in variants.groupby("chr", observed=True).indices.items():
            inside[rows] = self.hold(self.name_for(str(spelling)), positions[rows])
        return inside


@cache
def _standard(spelling: str) -> str:
    return chromosome(spelling) or ""
