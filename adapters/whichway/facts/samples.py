"""The sample checks and the cell fractions. Only counts and means: ids stay in private/."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from whichway.data.phrases import joined, listed
from whichway_core import Fact

NO_X = "too few sites are known to lie on X; a manifest in [genes] gives their chromosomes"
NO_PANEL_FITS = (
    "it lacks the sites of the panels for blood, cord blood and saliva, or fits none. Give a "
    "panel's file as `cells`."
)


class Check(StrEnum):
    """Each check, by the flag of a sample that fails it."""

    ARRAY = "array failed"
    SEX = "sex differs"
    PERSON = "differs from the person's other samples"
    DUPLICATE = "unexpected duplicate"
    GENOTYPES = "genotypes differ"


class Doubt(StrEnum):
    """The flag of a sample that is kept, since what a check saw has an innocent explanation."""

    TWIN = "twin or replicate"
    FOLLOW_UP = "follow-up or duplicate"
    LOST_X = "lost an X, or sex differs"


CHECKED_FOR = {
    Check.ARRAY: "arrays that mostly failed",
    Check.SEX: "a sex other than that of the X chromosome",
    Check.PERSON: "one person's samples that differ at the SNP probes",
    Check.DUPLICATE: "unexpected duplicates",
    Check.GENOTYPES: "methylation that does not fit the sample's genotypes",
}


class SamplesChecked(Fact):
    """`failures` has a count for each check that the data allowed."""

    failures: dict[Check, int]
    total: int
    sex_unchecked: str
    """Why a column of sexes could not be checked."""
    paragraph = "data"

    @property
    def failed(self) -> int:
        return sum(self.failures.values())

    @property
    def reasons(self) -> str:
        return listed({check: count for check, count in self.failures.items() if count})

    @property
    def method(self) -> str:
        if not self.failures:
            return ""
        outcome = "{failed} of {total} failed, and were left out ({reasons})"
        return (
            f"Samples were checked for {joined(CHECKED_FOR[check] for check in self.failures)}; "
            f"{outcome if self.failed else 'none failed'}."
        )

    @property
    def caution(self) -> str:
        text = (
            "Sample checks left out {failed} of {total} samples ({reasons}). The table `samples`, "
            "in private/, names them. Correct any mix-up; `checks = false` keeps them."
        )
        return text if self.failed else ""

    def record(self) -> dict[str, Any]:
        failures = {str(check): count for check, count in self.failures.items()}
        unchecked = {"sex_unchecked": self.sex_unchecked} if self.sex_unchecked else {}
        return {"sample_checks": {"failed": failures, **unchecked}}


class SamplesKept(Fact):
    doubt: Doubt
    count: int

    @property
    def note(self) -> str:
        return {
            Doubt.TWIN: "{count:#sample} share their genotypes with another, and were kept as "
            "twins or replicates. If they are, give them a column, and name it in `groups`.",
            Doubt.LOST_X: "Kept {count:#sample} of women with a male's X: the other chromosomes "
            "are as altered as a tumour's, and tumours often lose an X.",
        }.get(self.doubt, "")

    @property
    def caution(self) -> str:
        return (self.doubt is Doubt.FOLLOW_UP) * (
            "{count:#sample} share their genotypes with one of another age, visit or tissue, and "
            "were kept. If no one gave two samples, that is a mix-up. The "
            "table `samples`, in private/, names them."
        )


class AllButSex(Fact):
    caution = (
        "The levels of {term} all but part the sexes, as read from the X chromosome, so any hit "
        "may be a difference between the sexes. Unless that is the question, add sex as a "
        "covariate, or keep one sex with `subset`."
    )


class CellsEstimated(Fact):
    """A user's panel has no `tissue` or `source`."""

    panel: str
    tissue: str | None
    source: str | None
    was_recognised: bool
    sites: int
    misfit: float
    means: dict[str, float]
    paragraph = "data"

    @property
    def method(self) -> str:
        tissue = str(self.tissue).replace("_", " ")
        panel = f"a panel for {tissue} ({{panel}}, from ewastools)" if self.tissue else "{panel}"
        return (
            f"Cell fractions ({{types}}) were estimated by robust regression on {{sites}} sites of "
            f"{panel}{', which fitted the samples best' if self.was_recognised else ''}."
        )

    @property
    def types(self) -> list[str]:
        return list(self.means)

    @property
    def references(self) -> Sequence[str]:
        return [self.source] if self.source else []

    def record(self) -> dict[str, Any]:
        names = ("panel", "tissue", "sites", "misfit", "means")
        return {"cells": {name: getattr(self, name) for name in names}}


class CellsNotAdded(Fact):
    reason: str
    note = "The estimated cell fractions are not added as covariates, since {reason}."


class MostlyCells(Fact):
    share: float
    caution = (
        "Cell fractions explain {share:.0%} of the phenotype, so this study can hardly tell the "
        "two apart, and adjusting for them hides most differences. If the cell types themselves "
        "are what you compare, set `cells = false` and `factors = 0`."
    )


class Foreseen(Fact):
    """A sentence of the methods, for `whichway check`."""

    text: str
    paragraph = "sample checks and cells"
    note = "{text}"


class ChecksForeseen(Fact):
    wanted: bool
    paragraph = "sample checks and cells"

    @property
    def note(self) -> str:
        if not self.wanted:
            return "No sample is checked."
        return (
            f"Where the data allow, samples will be checked for {joined(CHECKED_FOR.values())}. "
            "A few that fail are left out; many stop the run."
        )


class CellsForeseen(Fact):
    sought: bool
    named: str
    paragraph = "sample checks and cells"

    @property
    def note(self) -> str:
        if not self.sought:
            return "No cell fractions are estimated."
        source = "{named}" if self.named else "a panel for blood, cord blood or saliva, if one fits"
        return f"Cell fractions will come from {source}; they are covariates unless you gave some."
