"""Which rows of two files are one variant, and whether they count the same allele.

A wrong match turns a sign, so whatever could be matched in two ways is left out.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichway_core import Floats, InputError, Ints, Mask

COMPLEMENTS = str.maketrans("ACGT", "TGCA")
# Fewer variants than this say too little of a whole file to refuse it.
FEWEST_TO_JUDGE = 20
# A sparse GWAS has a quarter of an imputed study's variants; another build has under 1 in 100.
LEAST_OVERLAP = 0.05
# Unrelated variants at one position have the same alleles, on either strand, in about 1 in 3.
LEAST_AGREEMENT = 0.7
# Two variants at one position can look like one on the other strand, but rarely.
MOST_STRAYS = 0.001
# Frequencies tell the alleles apart where both are this far from a half, and a few may disagree.
TELLING_FREQUENCY = 0.15
MOST_OPPOSED = 0.25


@dataclass(frozen=True, eq=False)
class Matches:
    """Row `left[i]` is row `right[i]`, whose effect times `signs[i]` is for the left's allele.

    `overlap` is the share of the left's positions that the right has too.
    """

    left: Ints
    right: Ints
    signs: Floats
    overlap: float
    strand: str


def match_alleles(
    left: pd.DataFrame, right: pd.DataFrame, names: tuple[str, str], *, mixed_strands: bool = False
) -> Matches:
    """Match on position and both alleles, with one strand for each whole file.

    Parameters
    ----------
    left, right
        `chr pos effect_allele other_allele`, and perhaps the effect allele's `frequency`.
    names
        What messages call the two.
    mixed_strands
        Leave out A/T and C/G variants if the strands are mixed, rather than refuse the files.

    Returns
    -------
    The matches, in the left's order.
    """
    pairs = _places(left).merge(_places(right), on=["chr", "pos"])
    ours, theirs = pairs["row_x"].to_numpy(), pairs["row_y"].to_numpy()
    signs, flipped_signs, is_plain = _compare(left.take(ours), right.take(theirs))
    both, shared = " and ".join(names), len(pairs.drop_duplicates(["chr", "pos"]))
    agreeing = len(pairs[(signs != 0) | (flipped_signs != 0)].drop_duplicates(["chr", "pos"]))
    if shared >= FEWEST_TO_JUDGE and agreeing < LEAST_AGREEMENT * shared:
        raise InputError(
            f"{both} share {shared:,} positions, but have the same alleles at only {agreeing:,}. "
            "Are they of one genome build, with alleles written as A, C, G and T?"
        )

    same, flipped = (int(np.sum(is_plain & (one != 0))) for one in (signs, flipped_signs))
    if min(same, flipped) < MOST_STRAYS * (same + flipped):
        strand, signs = (
            ("the same strand", signs) if same > flipped else ("the other strand", flipped_signs)
        )
    elif mixed_strands or not same + flipped:
        strand = "mixed strands" if same + flipped else "an unknown strand"
        signs = np.where(signs * flipped_signs == 0, signs + flipped_signs, 0)
    else:
        raise InputError(
            f"{both} are on mixed strands: of the variants that show it, {same:,} are on the same "
            f"strand and {flipped:,} on the other. The sign of an A/T or C/G variant is then "
            "unknown. Use harmonised files, or leave those variants out: add mixed_strands = true "
            "to the file's table in [gwas]."
        )

    # T/TG and TG/T may be two variants, and a file may list one twice.
    found = pairs[signs != 0]
    repeated = found["row_x"].duplicated(keep=False) | found["row_y"].duplicated(keep=False)
    signs[found.index[repeated]] = 0
    signs[_opposed(left.take(ours), right.take(theirs), signs, both)] = 0
    overlap, kept = shared / max(len(left.drop_duplicates(["chr", "pos"])), 1), signs != 0
    return Matches(ours[kept], theirs[kept], signs[kept], overlap, strand)


def require_overlap(
    matches: Matches, variants: int, names: tuple[str, str], advice: str = ""
) -> None:
    """Refuse two files that share almost no position, which is how another build shows."""
    if variants >= FEWEST_TO_JUDGE and matches.overlap < LEAST_OVERLAP:
        raise InputError(
            f"Only {matches.overlap:.1%} of {variants:,} variants of {names[0]} are in {names[1]}. "
            "Is one of them for another genome build, or only a list of top variants? Use whole "
            f"files of one build.{advice}"
        )


def _places(variants: pd.DataFrame) -> pd.DataFrame:
    places = variants[["chr", "pos"]].reset_index(drop=True).reset_index(names="row")
    return places[places["pos"] > 0]


def _compare(left: pd.DataFrame, right: pd.DataFrame) -> tuple[Floats, Floats, Mask]:
    """Each pair's sign (0 for other alleles) on the same strand and on opposite strands.

    Also whether the pair shows which it is: an A/T variant fits both, and an indel is not flipped.
    """
    columns = [one[name] for one in (left, right) for name in ("effect_allele", "other_allele")]
    table = pd.DataFrame({at: column.array for at, column in enumerate(columns)})
    kinds = table.groupby([0, 1, 2, 3], observed=True, sort=False).ngroup().to_numpy()
    found = [_signs(*alleles) for alleles in table.drop_duplicates().itertuples(index=False)]
    same, flipped, is_snp = np.array(found, float).reshape(-1, 3)[kinds].T
    return same.copy(), flipped.copy(), (is_snp > 0) & (same * flipped == 0)


def _signs(effect: str, other: str, *theirs: str) -> tuple[int, int, bool]:
    ours: tuple[str, ...] = (effect, other)
    if "" in ours or "" in theirs or effect == other:
        return 0, 0, False
    if {"I", "D"} in ({*ours}, {*theirs}):
        ours, theirs = _as_indel(*ours), _as_indel(*theirs)
    is_snp = all(allele in tuple("ACGT") for allele in ours)
    flipped = tuple(allele.translate(COMPLEMENTS) for allele in theirs) if is_snp else ()
    same, opposite = ((ours == one) - (ours == one[::-1]) for one in (theirs, flipped))
    return same, opposite, is_snp


def _as_indel(first: str, second: str) -> tuple[str, str]:
    """GoDMC writes I for the longer allele, and D for the shorter."""
    if len(first) == len(second):
        return first, second
    return ("I", "D") if len(first) > len(second) else ("D", "I")


def _opposed(left: pd.DataFrame, right: pd.DataFrame, signs: Floats, both: str) -> Mask:
    """Where the allele that is rare in one file is common in the other."""
    if "frequency" not in left or "frequency" not in right:
        return np.zeros(len(signs), bool)
    ours, theirs = (one["frequency"].to_numpy() - 0.5 for one in (left, right))
    telling = (np.minimum(abs(ours), abs(theirs)) > TELLING_FREQUENCY) & (signs != 0)
    opposed: Mask = telling & (ours * theirs * signs < 0)
    if telling.sum() >= FEWEST_TO_JUDGE and opposed.sum() > MOST_OPPOSED * telling.sum():
        raise InputError(
            f"{both} disagree on which allele is the common one, at {opposed.sum():,} of "
            f"{telling.sum():,} variants. One of them has another effect allele than was taken, "
            "or gives the other allele's frequency. Look both up in the studies' notes, and name "
            'them as columns = { effect_allele = "…", frequency = "…" }.'
        )
    return opposed
