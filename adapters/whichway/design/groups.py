"""The sample columns that say which samples belong together: people, and batches."""

import re
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from whichway.design.designs import Design
from whichway.design.variables import words_of
from whichway_core import Floats, Ints, Kind, Mask
from whichway_numerics.basis import NEGLIGIBLE, orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import without
from whichway_numerics.tails import FEWEST_FREEDOMS

_PERSON = (
    "subject|subj|participant|patient|person|individual|indiv|ind|donor|volunteer|child|animal"
    "|mouse|rat"
)
_PEOPLE = (
    f"{_PERSON}|proband|family|fam|pedigree|household|sibship|twin|twinpair|sibpair|pair|couple"
    "|mother|dam|litter|cellline|clone"
)
_BATCHES = "slide|chip|beadchip|sentrix|plate|batch|flowcell|run"
_LABEL = "(?:id|ids|identifier|no|nr|num|number|code|name|label|barcode)?"
# Whole names only, so that `family_history` and `donor_age` are not taken for labels.
PEOPLE_COLUMN = re.compile(
    f"(?:id|study|unique|matched|u)?(?:(?:{_PEOPLE}){{1,2}}{_LABEL}|[fips]id|ptid)(?:ch1)?"
)
PERSON_COLUMN = re.compile(f"(?:id|study|unique|u)?(?:(?:{_PERSON}){_LABEL}|iid|ptid)(?:ch1)?")
# Sought in a name's last words: `bisulfite_plate` is a plate, and `template` is none.
BATCH_COLUMN = re.compile(rf"(?:sample|amp|bcd|array|scan)?(?:{_BATCHES}){{1,2}}{_LABEL}(?:ch)?\d?")
SENTRIX_ID = re.compile(r"(?<!\d)(\d{9,12})_R\d\dC\d\d")
SLIDES = "the slides in"
ANSWERS = {"0", "1", "0.0", "1.0", "yes", "no", "y", "n", "true", "false"}


class Origin(StrEnum):
    NAMED = "named"
    PEOPLE = "people"
    BATCHES = "batches"
    MATRIX = "matrix"


@dataclass(frozen=True, eq=False)
class SampleGroups(Grouping):
    """Groups of samples, with `names` that say where they came from."""

    origin: Origin
    names: tuple[str, ...]

    def take(self, samples: Ints) -> "SampleGroups":
        return SampleGroups(renumbered(self.codes[samples]), self.origin, self.names)

    @property
    def members(self) -> int:
        """How many samples share their group with another."""
        return int(self.sizes[self.sizes > 1].sum())


def letters_of(name: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())


def renumbered(codes: Ints) -> Ints:
    """Codes in order of first appearance, so that the labels' spelling has no effect."""
    return np.asarray(pd.factorize(codes)[0], np.intp)


def codes_of(labels: "pd.Series[str]") -> Ints:
    """One code for each label. A sample without a label is a group of its own."""
    codes = pd.factorize(labels.astype(object).replace("", None))[0]
    return renumbered(np.where(codes < 0, -1 - np.arange(len(codes)), codes))


def groupings_in(samples: pd.DataFrame) -> list[SampleGroups]:
    """The repeating columns that are named for people or batches, and the slides of Sentrix ids."""
    found, barcodes = [], {"the sample ids": samples.index.to_series()}
    for name, column in samples.items():
        letters, words = letters_of(name), re.split(r"[\W_]+", words_of(str(name)))
        is_people = PEOPLE_COLUMN.fullmatch(letters)
        # CHIP, yes or no, is clonal haematopoiesis.
        may_be_question = is_people or "chip" in words
        if may_be_question and set(column.dropna().astype(str).str.lower()) <= ANSWERS:
            continue
        if is_people or any(BATCH_COLUMN.fullmatch("".join(words[k:])) for k in range(len(words))):
            origin = Origin.PEOPLE if is_people else Origin.BATCHES
            found.append(SampleGroups(codes_of(column), origin, (repr(name),)))
        if not pd.api.types.is_numeric_dtype(column):
            barcodes[repr(name)] = column
    for name, column in barcodes.items():
        slides = column.astype(str).str.extract(SENTRIX_ID, expand=False)
        if slides.notna().mean() > 0.5:
            codes = codes_of(slides)
            if not any(np.array_equal(codes, one.codes) for one in found):
                found.append(SampleGroups(codes, Origin.BATCHES, (f"{SLIDES} {name}",)))
            break
    return [grouping for grouping in found if grouping.members]


def is_adjusted_for(grouping: SampleGroups, design: Design) -> bool:
    """Whether the covariates, strata among them, already give each group its own mean."""
    # One irregular value for each group stands for any that they might have.
    sizes = grouping.sizes
    probe = np.where(sizes > 1, np.sin(np.sqrt(2 + np.arange(len(sizes))) * 1e3), 0)[grouping.codes]
    left = without(probe, design.covariates.plain)
    if design.y.strata is not None:
        strata = Grouping(renumbered(design.y.strata))
        basis = orthonormal(strata.deviations(design.covariates.values))
        left = without(strata.deviations(probe[:, None])[:, 0], basis)
    return bool(np.linalg.norm(left) <= NEGLIGIBLE * np.linalg.norm(probe))


def phenotype_columns(design: Design) -> Floats:
    """(samples × k): the phenotype, or a 0/1 column for each of its levels."""
    values = design.y.values[:, None]
    if design.y.kind is Kind.CATEGORICAL:
        return np.asarray(values == pd.unique(design.y.values), float)
    return np.asarray(values - values.mean(), float)


def share_between(grouping: Grouping, design: Design) -> float:
    """The share of the phenotype's variance that lies between the groups, beyond chance."""
    return grouping.share_between(phenotype_columns(design))


def freedom_of(design: Design) -> int:
    """The degrees of freedom that the covariates and the phenotype leave."""
    used = design.covariates.plain.shape[1] + phenotype_columns(design).shape[1]
    return int(len(design.samples) - used)


def freedom_between(grouping: Grouping, design: Design, among: Mask | slice = slice(None)) -> float:
    """The few degrees of freedom of a phenotype that varies only between groups; else infinity."""
    plain, groups = design.covariates.plain, Grouping(renumbered(grouping.codes[among]))
    model = np.hstack([plain, phenotype_columns(design)])
    if len(groups.sizes) >= model.shape[1] + FEWEST_FREEDOMS:
        return np.inf
    model = (model / np.linalg.norm(model, axis=0))[among]
    (whole, covariates), (inside, covariates_inside) = (
        [np.linalg.matrix_rank(columns, 1e-8) for columns in (part, part[:, : plain.shape[1]])]
        for part in (model, groups.deviations(model))
    )
    only_between = inside - covariates_inside < whole - covariates
    return float(len(groups.sizes) - (whole - inside)) if only_between else np.inf
