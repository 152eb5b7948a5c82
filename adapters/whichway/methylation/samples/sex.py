"""Each sample's sex by its X chromosome, against the sex in the table.

An inactive X is methylated where the active one is not, so females have many X sites near 0.5.
That gives a first guess, with no reference. The study's own males and females then show which X
sites differ between the sexes, and each sample is placed on the line between the two.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from whichway.design.variables import Variable
from whichway.io.text.spelling import name_key
from whichway.methylation.samples.medians import observed_medians
from whichway_core import Floats, InputError, Mask

SEX_COLUMN = re.compile(
    r"(biological|reported|is)?(?P<word>sex[eo]?|geschlecht|gender)?(?P<one>f|m|(fe)?male)?(:?ch1)?"
)
FEMALE = re.compile(r"f|w|female|wom[ae]n|girl|xx|weiblich|femme|femenino|mujer", re.I)
MALE = re.compile(r"m|male|m[ae]n|boy|xy|männlich|homme|masculino|hombre", re.I)

FEWEST_X_SITES = 20
HALF_METHYLATED = (0.3, 0.7)
FEMALE_RATIO = 1.15
"""Half-methylated X sites, as a share, over the autosomes' share: males have up to about 1.0,
and females 1.3 or more."""
SEX_DIFFERENCE = 0.2
LEAST_DIFFERING = 0.15
"""The share of X sites that differ so between the sexes, beyond the autosomes' share, is 0.3 or
more. It is less where the guess split one sex, or sex has been regressed out."""
CLEAR = 0.25
"""How near to a sex's end of the line a sample must lie. Mixed samples lie between."""
FAR, CLONAL = 0.3, 0.02
"""Two people's normal tissue is so far apart at under 1% of the sites, where variants act."""


def sex_column(samples: pd.DataFrame) -> str | None:
    """The column that is named for the samples' own sex, or else their gender."""
    found = ((str(name), SEX_COLUMN.fullmatch(name_key(str(name)))) for name in samples.columns)
    named = [name for name, it in found if it and (it["word"] or len(it["one"] or "") > 1)]
    return min(named, key=lambda name: "gender" in name.lower(), default=None)


def female_by_x(on_x: Floats, autosomal: Floats) -> Floats | None:
    """1 for a clear female, 0 for a clear male, else NaN. None unless X shows both sexes."""
    if min(len(on_x), len(autosomal)) < FEWEST_X_SITES:
        return None
    ratios = _half_methylated(on_x) / np.maximum(_half_methylated(autosomal), 1 / len(autosomal))
    # In a matrix of chosen sites, both sexes may lie on one side of the usual ratio.
    for limit in (FEMALE_RATIO, (ratios.min() + ratios.max()) / 2):
        if (places := _places(on_x, autosomal, ratios > limit)) is not None:
            return np.where(places < CLEAR, 0.0, np.where(places > 1 - CLEAR, 1.0, np.nan))
    return None


def _places(on_x: Floats, autosomal: Floats, female: Mask) -> Floats | None:
    """On the line from the males, at 0, to the females, at 1. The guess is bettered once."""
    for _ in range(2):
        if female.all() or not female.any():
            return None
        males, gaps = _sexes_apart(on_x, female)
        differs = np.abs(gaps) > SEX_DIFFERENCE
        elsewhere = np.abs(_sexes_apart(autosomal[: 4 * len(on_x)], female)[1]) > SEX_DIFFERENCE
        if differs.mean() - elsewhere.mean() < LEAST_DIFFERING:
            return None
        places = observed_medians((on_x[differs].T - males[differs]) / gaps[differs])
        female = places > 0.5
    return places


def sex_differs(name: str, column: "pd.Series[Any]", by_x: Floats) -> Mask:
    """Where the table's sex is clearly not the X chromosome's."""
    try:
        variable = Variable.of(name, column, categorical=True)
    except InputError:  # Such as a code for "unknown", in a column that the model does not use.
        variable = Variable.of(name, column.astype("category"))
    levels, codes = variable.levels or (), np.nan_to_num(variable.values, nan=-1).astype(int)
    meanings = _meanings(name, levels)
    if meanings is None:
        # Codes such as 1 and 2 have no fixed meaning: they mean what most of their samples are.
        two = np.argsort(-np.bincount(codes + 1, minlength=len(levels) + 1)[1:], kind="stable")[:2]
        meanings = np.full(len(levels), np.nan)
        meanings[two] = [0, 1][: len(two)]
        told = np.append(meanings, np.nan)[codes]
        if np.sum(told == 1 - by_x) > np.sum(told == by_x):
            meanings = 1 - meanings
    return np.asarray(np.append(meanings, np.nan)[codes] == 1 - by_x)


def are_like_tumours(autosomal: Floats, suspects: Mask) -> Mask:
    """Those of the suspects that are unlike nearly all other samples, at many autosomal sites.

    A sample shows the loss of an X only if it is mostly one clone, which has changed elsewhere too.
    """
    found = suspects.copy()
    for sample in np.flatnonzero(suspects):
        shares = np.mean(np.abs(autosomal - autosomal[:, [sample]]) > FAR, axis=0)
        found[sample] = np.quantile(np.delete(shares, sample), 0.1) > CLONAL
    return found


def _meanings(name: str, levels: tuple[str, ...]) -> Floats | None:
    """1 for each level that says female, and 0 for male, if the words settle that."""
    said = [1 if FEMALE.fullmatch(one) else 0 if MALE.fullmatch(one) else np.nan for one in levels]
    # M alone, beside an unknown word, may be "mujer".
    if {0, 1} <= set(said):
        return np.array(said, float)
    about = SEX_COLUMN.fullmatch(name_key(name))
    if about and about["one"] and set(levels) == {"0", "1"}:
        return np.array([(one == "1") == about["one"].startswith("f") for one in levels], float)
    return None


def _half_methylated(betas: Floats) -> Floats:
    low, high = HALF_METHYLATED
    counts = np.sum((betas > low) & (betas < high), axis=0)
    return np.asarray(counts / np.maximum(np.sum(~np.isnan(betas), axis=0), 1))


def _sexes_apart(betas: Floats, female: Mask) -> tuple[Floats, Floats]:
    """Each site's median in males, and how far above it the females' lies."""
    males, females = (observed_medians(betas[:, sex]) for sex in (~female, female))
    return males, females - males
