"""How closely each of many variants follows each of a few columns. This is the costly step."""

from dataclasses import dataclass

import numpy as np

from whichway.io.genotypes import Variants
from whichway_core import Floats, Ints, Mask
from whichway_numerics.residuals import centred

MOST_UNTYPED = 0.25
LEAST_VARIANCE = 0.02  # That of an allele with a frequency of 1%.
FEWEST_COPIES = 8
LINKED = 0.05  # r²
CELLS_IN_CACHE = 250_000


@dataclass(frozen=True, eq=False)
class VariantScores:
    """`scores` is (targets × variants): each correlation, and 0 where not usable.

    A usable variant is well called, which is to have few gaps, and common enough too.
    """

    scores: Floats
    well_called: Mask
    usable: Mask


def are_linked(dosages: Floats, lead: int) -> Mask:
    """Which rows of (variants × samples) dosages go with this one."""
    filled = centred(dosages)
    sizes = np.einsum("ij,ij->i", filled, filled)
    linked: Mask = (filled @ filled[lead]) ** 2 > LINKED * sizes * sizes[lead]
    return linked


def screen(variants: Variants, samples: Ints, targets: Floats, spans: Ints) -> VariantScores:
    """Correlate each of the (targets × samples), at length 1, with the variants in its span.

    `spans` is (targets × 2): the first variant of each, and the one after its last. A missing
    genotype counts as the variant's mean.
    """
    # Moving the few targets to the file's people is far cheaper than moving the genotypes.
    columns, (count, people) = variants.columns[samples], variants.codes.shape
    present = columns >= 0
    rows = np.vstack([np.ones(len(samples)), targets])[:, present]
    moved = np.array([np.bincount(columns[present], row, people) for row in rows], np.float32)
    sums, in_gaps = np.zeros((2, len(moved), count), np.float32)
    squares = np.zeros(count, np.float32)
    firsts, stops = np.vstack([[0, count], spans]).T
    step = max(CELLS_IN_CACHE // people, 1)
    for start in range(0, count, step):
        some = slice(start, start + step)
        active = np.flatnonzero((firsts < some.stop) & (stops > start))
        if len(active) == 1:  # Only the row of ones: no target looks here.
            continue
        codes, weights = variants.codes[some], moved[active].T
        if codes.min() < 0:
            gaps = codes < 0
            in_gaps[active, some] = (gaps.astype(np.float32) @ weights).T
            codes = codes * ~gaps
        values = codes.astype(np.float32)
        sums[active, some] = (values @ weights).T
        squares[some] = np.square(values, out=values) @ moved[0]

    over_known = moved.sum(axis=1, keepdims=True) - in_gaps
    known = over_known[0]
    means = sums[0] / np.maximum(known, 1)
    spread = squares - means * sums[0]
    well_called = known >= max((1 - MOST_UNTYPED) * present.sum(), 1)
    least = np.maximum(LEAST_VARIANCE * known, FEWEST_COPIES) * variants.steps**2
    usable = well_called & (spread >= least)
    products = sums[1:] - means * over_known[1:]
    return VariantScores(products / np.sqrt(np.where(usable, spread, np.inf)), well_called, usable)
