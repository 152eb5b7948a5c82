"""Signs, in the records and in the numbers, that two cohorts should not be pooled as they are."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from scipy.special import bdtrc, erf

from whichway.data.p_values import SMALLEST_P
from whichway.data.phrases import few
from whichway.meta.terms import Member, SharedTerm
from whichway_core import Columns, Floats, InputError

# Independent cohorts' effects differ by at least their standard errors. As shares of that:
SAME_DATA, SHARED_PEOPLE = 0.3, 0.7
CHANCE = 1e-9
MEDIAN_Z = 0.6745
# One sample's standard error, in one cohort over that in another.
OTHER_UNITS = 3.0
FEWEST_SITES, MANY_SITES = 5, 200
# With fewer samples, a standard error is too unsure to serve as a weight.
SMALL_COHORT = 50
MOST_CAUTIONS = 3


def refuse_shared_files(term: SharedTerm) -> None:
    """By the checksums of the runs' inputs, of which the first is the matrix."""
    for first, second in combinations(term.members, 2):
        ours, theirs = _checksums(first), _checksums(second)
        if not ours or ours[:1] != theirs[:1]:
            continue
        rules = {(one.design["phenotype"], *one.design["subset"]) for one in (first, second)}
        in_matrix = first.source.record["inputs"]["matrix"]["samples"]
        if (ours == theirs and len(rules) == 1) or first.design["n"] + second.design[
            "n"
        ] > in_matrix:
            raise _same_people(term, first, second, "were run on the same samples of one matrix")


def _checksums(member: Member) -> list[str]:
    return [file["sha256"] for file in member.source.record.get("files", ())]


def _same_people(term: SharedTerm, first: Member, second: Member, why: str) -> InputError:
    return InputError(
        f"{first.source.name} and {second.source.name} {why}, so pooling them would count the same "
        f"people twice for {term.name!r}. Give each cohort once."
    )


def compare_cohorts(term: SharedTerm, samples: Mapping[Member, Columns]) -> None:
    """Refuse or add cautions, from each cohort's columns at the same few thousand sites."""
    close, scaled = [], []
    for first, second in combinations(term.members, 2):
        ours, theirs = samples[first], samples[second]
        differences = _finite(
            (ours["effect"] - theirs["effect"]) / np.hypot(ours["se"], theirs["se"])
        )
        ratios = _finite(np.log(ours["se"] / theirs["se"] * np.sqrt(ours["n"] / theirs["n"])))
        # A few correlated sites can all agree by chance, so their standard errors must agree too.
        is_sure = len(differences) >= MANY_SITES or _are_within(
            ratios * first.design["n"] ** 0.5, SAME_DATA
        )
        if _are_equal(ours["p_linear"], theirs["p_linear"]) or (
            is_sure and _are_within(differences, SAME_DATA)
        ):
            raise _same_people(term, first, second, "agree more closely than two cohorts could")
        pair = f"{first.source.name} and {second.source.name}"
        if _are_within(differences, SHARED_PEOPLE):
            close.append(pair)
        if len(ratios) >= FEWEST_SITES and (ratio := np.exp(abs(np.median(ratios)))) > OTHER_UNITS:
            if None in (first.source.record["scale"], second.source.record["scale"]):
                raise InputError(
                    f"For {term.name!r}, the standard errors of {pair} differ {ratio:.0f}-fold for "
                    "their sizes, and the scale is not recorded. Check the phenotype's units, and "
                    'set ds.attrs["scale"] to "beta", "percent" or "M" before each scan.'
                )
            scaled.append(f"{pair} ({ratio:.0f}-fold)")
    if close:
        term.cautions.append(
            f"These agree more closely than separate cohorts should: {few(close, MOST_CAUTIONS)}. "
            "If they share people, the pooled p-values are too small."
        )
    if scaled:
        term.cautions.append(
            f"Standard errors differ more than sizes explain: {few(scaled, MOST_CAUTIONS)}. If "
            f"{term.name!r} is in other units there, the pooled effects mean nothing, though "
            "the p-value for any shape holds."
        )
    small = [one.source.name for one in term.members if one.design["n"] < SMALL_COHORT]
    if small and term.contrast:
        term.cautions.append(
            f"With under {SMALL_COHORT} samples in {few(small)}, the pooled effects' p-values "
            "are too small. Rely on those for any shape, p and q."
        )


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def _are_equal(ours: Floats, theirs: Floats) -> bool:
    """Whether most of the p-values are, which no change of units or of coding would hide."""
    telling = (ours > SMALLEST_P * 2) & (ours < 1) & ~np.isnan(theirs)
    return bool(np.isclose(ours[telling], theirs[telling], 1e-5, 0).sum() > telling.sum() / 2)


def _are_within(differences: Floats, share: float) -> bool:
    """Whether standardised differences have under this share of their spread, beyond chance."""
    small = int(np.sum(np.abs(differences) < share * MEDIAN_Z))
    by_chance = bdtrc(small - 1, len(differences), erf(share * MEDIAN_Z / np.sqrt(2)))
    return bool(small > len(differences) / 2 and by_chance < CHANCE)
