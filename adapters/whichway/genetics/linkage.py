"""A panel's variants by name, and their correlations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichway.io.genotypes import Panel, Stretches
from whichway.io.genotypes.panel import Track
from whichway_core import Floats, Ints
from whichway_numerics.residuals import centred

LISTED = ["chr", "pos", "name", "effect_allele", "other_allele"]
# With fewer copies of the rarer allele, or more gaps, a panel says too little of a variant.
FEWEST_COPIES = 5
MOST_MISSING = 0.1
# A few thousand people fix a correlation as well as it carries over to another study.
MOST_PEOPLE = 5_000


def variants_of(panel: Panel, among: Stretches | None = None) -> pd.DataFrame:
    """The `LISTED` columns of its variants near the sites, with each one's `row` in its track."""
    tables = [one.listed(among) for one in panel.near.values()]
    empty = pd.DataFrame(columns=[*LISTED, "row"]).astype({"pos": int, "row": int})
    return pd.concat(tables, ignore_index=True) if tables else empty


def directory_of(variants: pd.DataFrame) -> pd.DataFrame:
    """The `LISTED` columns by name, without the names that several variants share."""
    return (
        variants[LISTED]
        .astype({"chr": "str"})
        .drop_duplicates("name", keep=False)
        .set_index("name")
    )


@dataclass(frozen=True, eq=False)
class Linkage:
    """Some variants' `rows` in a track, with `signs` that turn it to their alleles, or 0."""

    track: Track
    rows: Ints
    signs: Ints

    def __call__(self, lead: int) -> tuple[Floats, int]:
        """See `Locus.linkage`."""
        people = self.track.people
        r, present = np.full(len(self.rows), np.nan), np.flatnonzero(self.signs)
        if not self.signs[lead]:
            return r, people
        variants = self.track.variants(self.rows[present])
        step = -(-people // MOST_PEOPLE)
        codes = variants.codes[:, ::step]
        gaps = np.flatnonzero(codes.min(axis=1) < 0)
        missing, dosages = codes[gaps] < 0, codes.astype(np.float32)
        dosages -= dosages.mean(axis=1, keepdims=True)
        dosages[gaps] = centred(np.where(missing, np.nan, dosages[gaps]))
        sizes = np.einsum("ij,ij->i", dosages, dosages)
        usable = sizes >= FEWEST_COPIES * variants.steps**2
        usable[gaps] &= missing.mean(axis=1) <= MOST_MISSING
        scales = np.where(usable, self.signs[present], np.nan) / np.sqrt(np.maximum(sizes, 1))
        at = int(present.searchsorted(lead))
        r[present] = dosages @ dosages[at] * scales * scales[at]
        return r, codes.shape[1]
