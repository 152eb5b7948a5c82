"""What the reader of each genotype format gives."""

import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from whichway.data.loci import build_named_in
from whichway.io.genotypes.windows import Stretches
from whichway.io.text.files import reading
from whichway_core import Array, Floats, Ints, Mask

Codes: TypeAlias = NDArray[np.int8]
"""(variants × people) copies of any allele but `ref`, in a byte each; negative where missing.

Someone with one copy of a chromosome counts it twice, as PLINK does.
"""

# Imputed dosages run from 0 to 2, and are kept in this many steps for each copy.
STEPS = 63
# Names of reference genomes, and the lengths of chromosome 1, that headers give for a build.
HEADER_BUILDS = {
    "hg19": r"hs37d5|human_g1k_v37|assembly=b37|assembly19|length=249250621\b",
    "hg38": r"hs38|assembly38|length=248956422\b",
}

Reader: TypeAlias = Callable[[Ints], Codes]
Listing: TypeAlias = tuple[Iterable[pd.DataFrame], Reader]
"""Tables of a file's variants, and a function that reads those at some rows of them all.

The columns are `chr pos name ref alt`. Commas separate several alleles in `alt`, and outside the
windows the alleles may be blank. A list of only some variants adds `ordinal`: each one's place in
the file, or −1 where that is not known.
"""


class GenotypeFile(Protocol):
    """`people` lists each way to spell the file's ids, best first. A copy is `steps` codes."""

    path: Path
    people: list[list[str]]
    build: str | None
    steps: int

    def listing(self, windows: Stretches, spread: int) -> AbstractContextManager[Listing]:
        """At least the variants in the windows, and those that `is_spread` picks."""


def as_codes(dosages: Floats) -> Codes:
    """Dosages in `STEPS`. Anything outside 0 to 2 is missing."""
    known = (dosages >= 0) & (dosages <= 2.001)
    return np.where(known, np.rint(dosages * STEPS), -1).astype(np.int8)


def from_probabilities(chances: Floats, alleles: int, haploid: Array) -> Floats:
    """Dosages from (people × genotypes) probabilities, in the order that VCF and BGEN share."""
    chances = np.nan_to_num(chances)
    copies_of_ref = np.zeros(max(chances.shape[1], alleles * (alleles + 1) // 2))
    copies_of_ref[np.arange(alleles).cumsum()] = 1
    copies_of_ref[0] = 2
    of_ref = np.where(haploid, 2 * chances[:, 0], chances @ copies_of_ref[: chances.shape[1]])
    total = chances.sum(axis=1)
    # Older files may hold Phred scores instead, which do not add up to 1.
    known: Floats = np.where(abs(total - 1) < 0.1, total, np.nan)
    return np.clip(2 - of_ref / known, 0, 2)


def build_in_header(header: str, path: Path) -> str | None:
    """From the header of a VCF or pvar file, or else from the file's name."""
    lines = re.findall(r"^##(?:reference|contig)=.*", header, re.MULTILINE)
    known = [build for build, signs in HEADER_BUILDS.items() if re.search(signs, "\n".join(lines))]
    return build_named_in([*known, *lines, path.name])


def spellings(ids: list[str]) -> list[list[str]]:
    """The ids, and the person's part of each: PLINK exports family_person, or the id twice."""
    return [ids, [re.sub(r"^(.+)_\1$|^[^_]+_(.+)", r"\1\2", name) for name in ids]]


def is_spread(ordinals: Ints, spread: int) -> Mask:
    """Every variant at first, then every second, fourth, …: an even sample of any length."""
    strides = 2 ** np.ceil(np.log2(np.maximum((ordinals + 1) / spread, 1))).astype(np.int64)
    chosen: Mask = (ordinals >= 0) & (ordinals % strides == 0)
    return chosen


def with_alleles(
    piece: pd.DataFrame, windows: Stretches, alleles: Callable[[int], list[str]], start: int = 0
) -> pd.DataFrame:
    """Add `ref` and `alt` inside the windows only, where each variant's take a call to look up."""
    refs, alts = np.full((2, len(piece)), "", object)
    for place in np.flatnonzero(windows.hold_rows(piece)).tolist():
        refs[place], *others = alleles(start + place)
        alts[place] = ",".join(others)
    return piece.assign(ref=refs, alt=alts)


def beside(path: Path, *suffixes: str) -> Path:
    """The file that must come with this one, under the first of these suffixes that exists."""
    options = [path.with_suffix(suffix) for suffix in suffixes]
    companion = next((option for option in options if option.exists()), options[0])
    with reading(companion), companion.open("rb"):
        return companion
