"""Which arrays are of one person, by their SNP probes, against what the table says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichway.design.groups import PEOPLE_COLUMN, PERSON_COLUMN, codes_of, letters_of
from whichway.design.reused_labels import LIFELONG
from whichway.facts.samples import Check, Doubt
from whichway_core import Array, Floats, Ints, Mask

GENOTYPE_LIMITS = (0.3, 0.7)
FEWEST_PROBES = 40
"""With fewer, two strangers of a large study could agree by chance."""
SAME_PERSON = 0.9
"""The share of equal genotypes: one person's arrays have 0.97 or more, and siblings up to 0.8."""
OTHER_PERSON = 0.65
"""Strangers have under 0.6. A tumour that has lost alleles stays above."""
LEAST_VARYING = 0.05
"""The share of samples that must have another genotype than the commonest, for a probe to count."""
AGE_COLUMN = re.compile(r"age(y|yrs?|years)?(ch1)?")
TIME_COLUMN = re.compile(r"\w*(visit|time|wave|followup|date|day|week|month|year|tissue)\w*|age\w*")
"""What tells one person's samples apart."""
SAMPLES_AT_A_TIME = 512


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """(samples × probes × 3): whether the sample has each genotype; none where it is missing."""

    genotypes: Floats

    @classmethod
    def of(cls, betas: Floats) -> "Fingerprints | None":
        """None if too few of the (probes × samples) tell people apart."""
        calls = np.where(np.isnan(betas), -1, np.digitize(betas, GENOTYPE_LIMITS))
        genotypes = (calls.T[:, :, None] == np.arange(3)).astype(np.float32)
        counts = genotypes.sum(axis=0)
        varies = counts.max(axis=1) < (1 - LEAST_VARYING) * counts.sum(axis=1)
        return cls(genotypes[:, varies]) if varies.sum() >= FEWEST_PROBES else None

    def agreement(self, rows: Ints | slice, columns: Ints | slice) -> Floats:
        """The share of equal genotypes between these samples and those; NaN if few are known."""
        ours, theirs = self.genotypes[rows], self.genotypes[columns]
        equal = ours.reshape(len(ours), -1) @ theirs.reshape(len(theirs), -1).T
        known = ours.sum(axis=2) @ theirs.sum(axis=2).T
        return np.asarray(equal / np.where(known >= FEWEST_PROBES, known, np.nan))

    def identical(self) -> Ints:
        """For each sample, the first that has its genotypes: itself, as a rule."""
        firsts = np.arange(len(self.genotypes))
        for start in range(0, len(firsts), SAMPLES_AT_A_TIME):
            rows = slice(start, start + SAMPLES_AT_A_TIME)
            same = self.agreement(rows, slice(rows.stop)) >= SAME_PERSON
            firsts[rows] = np.where(same.any(axis=1), same.argmax(axis=1), firsts[rows])
        return firsts


def differs_from_own(prints: Fingerprints, samples: pd.DataFrame, grouping: list[str]) -> Mask:
    """The samples that are not most of their person's. Of two that differ, either may be wrong.

    `grouping` holds the columns that the study names as its groups.
    """
    differing = np.zeros(len(samples), bool)
    for name, column in samples.items():
        if not PERSON_COLUMN.fullmatch(letters_of(name)):
            continue
        found, repeated = np.zeros_like(differing), 0
        for members in _sets(codes_of(column)):
            agreement = prints.agreement(members, members)
            others = np.sum(agreement < OTHER_PERSON, axis=1)
            found[members] = (others > 0) & (others >= np.sum(agreement >= SAME_PERSON, axis=1))
            repeated += len(members)
        # A column that mostly holds strangers is something else, unless the study says it is not.
        is_people = name in grouping or 2 * found.sum() < repeated
        differing |= found & is_people
    return differing


def repeats(people: Ints, samples: pd.DataFrame, grouping: list[str], modelled: list[str]) -> Array:
    """A flag for each sample that shares its genotypes, though no column groups them; else ""."""
    flags = np.full(len(samples), "", object)
    if not (sets := list(_sets(people))):
        return flags
    codes = {str(name): codes_of(column) for name, column in samples.items()}

    def named(*patterns: re.Pattern[str]) -> list[str]:
        return [name for name in codes if any(one.fullmatch(letters_of(name)) for one in patterns)]

    # A column of two values, such as "twin: yes or no", links no one.
    linking = {name for name in {*grouping, *named(PEOPLE_COLUMN)} if codes[name].max() > 1}
    ages, times, fixed = named(AGE_COLUMN), named(TIME_COLUMN), named(PERSON_COLUMN, LIFELONG)
    for members in sets:
        shared = {name for name, code in codes.items() if np.ptp(code[members]) == 0}
        if shared & linking:
            continue
        # A label that is theirs alone, under any name, also says that they belong together.
        own = (np.sum(codes[name] == codes[name][members[0]]) == len(members) for name in shared)
        rows = samples.iloc[members]
        differs = rows.replace("", None).nunique() > 1
        if any(own) or (_are_one_age(rows[ages[0]]) if ages else not differs[modelled].any()):
            flags[members] = Doubt.TWIN
        else:
            may_be_one = differs[times].any() and not differs[fixed].any()
            flags[members] = Doubt.FOLLOW_UP if may_be_one else Check.DUPLICATE
    return flags


def _are_one_age(ages: "pd.Series[float]") -> bool:
    """Twins may be seen some months apart. Ages that are unknown do not differ."""
    years = pd.to_numeric(ages.astype(object), errors="coerce")
    return not years.max() - years.min() >= 1


def _sets(codes: Ints) -> Iterator[Ints]:
    """The positions of each code that is repeated."""
    order = np.argsort(codes, kind="stable")
    sets = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return (members for members in sets if len(members) > 1)
