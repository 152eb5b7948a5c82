"""The published studies of a scan, opened and checked. Nothing large is read yet."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from whichway.data.summary_options import GwasOptions, MqtlOptions
from whichway.design.effect_words import MINUS
from whichway.io.genotypes import Genotypes, open_reference
from whichway.io.summary_statistics import SummaryFiles
from whichway_core import Floats, InputError
from whichway_core.errors import examples, suggest

CONTROLS = {"0", "false", "no", "n", "ctrl", "healthy", "normal", "unaffected"}
CONTROLS |= {"control", "controls"}
CASES = {"true", "yes", "y", "case", "cases", "patient", "affected", "disease"}
# Of log odds and of z. Signs are arbitrary, so a GWAS's medians are near 0.
MOST_MEDIAN = pd.Series({"beta": 0.5, "z": 2})


@dataclass(frozen=True, eq=False)
class Studies:
    """`panel` gives linkage: the one that is named, or else the cohort's own genotypes."""

    options: MqtlOptions
    mqtl: SummaryFiles
    gwas: dict[str, SummaryFiles]
    panel: Genotypes | None

    @classmethod
    def open(
        cls,
        options: MqtlOptions,
        gwas: Mapping[str, GwasOptions],
        build: str | None,
        genotypes: Genotypes | None = None,
    ) -> Self:
        """`build` is the sites'."""
        if not gwas:
            raise InputError('[mqtl] needs a GWAS too. Add [gwas], with a line such as bmi = "…".')
        mqtl = SummaryFiles.open(options)
        opened = {name: SummaryFiles.open(one) for name, one in gwas.items()}
        builds = {"the sites' positions": build}
        builds |= {one.name: one.build for one in (mqtl, *opened.values()) if one.has_positions}
        if options.linkage:
            genotypes = open_reference(options.linkage)
            builds[str(options.linkage[0])] = min(genotypes.builds, default=None)
        known = _one_build(builds)
        if genotypes and known and genotypes.builds - {known}:
            genotypes = None
        if mqtl.needs_directory and not genotypes:
            raise InputError(
                f"{mqtl.name} names its variants, as in {examples(mqtl.start['name'][:2])}, but "
                "does not give their positions and alleles. Add genotypes that do: linkage = … in "
                "[mqtl]."
            )
        _require_size(mqtl, mqtl.start, of_cases=False)
        return cls(options, mqtl, opened, genotypes)

    def is_of_cases(self, name: str) -> bool:
        """Whether this GWAS is known to be one of cases and controls."""
        gwas = self.gwas[name]
        return gwas.has_odds_ratios or bool(_cases(gwas, gwas.start).any())

    def require_fit(self, name: str, phenotype: str, *, of_cases: bool) -> None:
        """Refuse a GWAS whose effects cannot be put on this phenotype's scale."""
        gwas = self.gwas[name]
        if not of_cases and self.is_of_cases(name):
            raise InputError(
                f"{gwas.name} is a GWAS of cases and controls, but {phenotype!r} is a quantity, so "
                "their effects cannot be compared. Give a GWAS of the same trait."
            )
        if of_cases and (gwas.start[["beta", "z"]].median().abs() > MOST_MEDIAN).all():
            raise InputError(
                f"{gwas.name}: the effects lie far from none at most variants. Are odds ratios "
                "taken for their logarithms, or the reverse? Say which column is which, as in "
                'columns = { odds_ratio = "…", beta = "" }.'
            )
        # The mQTL study may give the frequencies that the GWAS lacks.
        lent = gwas.start["frequency"].fillna(self.mqtl.start["frequency"].mean())
        _require_size(gwas, gwas.start.assign(frequency=lent), of_cases=of_cases)


def require_named(given: Collection[str], phenotypes: Collection[str], key: str = "[gwas]") -> None:
    """Refuse a GWAS, or another input, that is given for none of the phenotypes."""
    for name in set(given) - set(phenotypes):
        raise InputError(
            f"{key}: {name!r} is not one of the phenotypes. {suggest(name, phenotypes)}"
        )


def as_cases(contrast: str, fix: str, *, has_reference: bool = False) -> tuple[int, str]:
    """The sign that turns a contrast such as "RA − OA" into cases − controls, and what it becomes.

    `fix` tells the user how to say which are the cases.
    """
    levels = contrast.split(MINUS, 1)
    if len(levels) == 1:
        return 1, contrast
    ours, reference = (level.casefold() for level in levels)
    if reference in CASES or ours in CONTROLS:
        return -1, MINUS.join(reversed(levels))
    # Against 2, the 1 is a control in PLINK's coding and a case in a survey's.
    step = np.subtract(*pd.to_numeric(pd.Series(levels), errors="coerce"))
    if reference in CONTROLS or ours in CASES or step > 0 or (has_reference and np.isnan(step)):
        return 1, contrast
    raise InputError(
        f"A GWAS gives the effect on being a case, but which of {examples(levels)} are the cases "
        f"is unclear. {fix}"
    )


def standard_errors(study: SummaryFiles, rows: pd.DataFrame, *, of_cases: bool) -> Floats:
    """Each row's `Associations.se`; NaN where a row lacks what that takes.

    It rests on z and n alone, so the study's units do not matter, nor whether a GWAS of cases was
    linear or logistic.
    """
    z, n, f, beta = (rows[name].to_numpy(float) for name in ("z", "n", "frequency", "beta"))
    if of_cases and study.options.n:  # The rows may count an effective size, not people.
        n = n * study.options.n / n.max(initial=1)
    errors: Floats = 1 / np.sqrt(n + z**2)
    if of_cases:
        share = _cases(study, rows)
        if share.max(initial=0) >= 1:
            raise InputError(f"{study.name} has no fewer cases than people. n must count both.")
        errors /= np.sqrt(np.where(share > 0, share * (1 - share), np.nan))
        if study.has_log_odds:
            own = np.divide(beta, z, out=np.full(len(z), np.nan), where=z != 0)
            errors = np.where(np.isnan(errors), own * np.sqrt(2 * f * (1 - f)), errors)
    return errors


def _require_size(study: SummaryFiles, rows: pd.DataFrame, *, of_cases: bool) -> None:
    if np.isnan(standard_errors(study, rows, of_cases=of_cases)).all():
        wanted = "n = … and cases = …, the numbers of people and of cases"
        raise InputError(
            f'{study.name} does not give its size. Write it as {{ path = "…" }}, and add '
            f"{wanted if of_cases else 'n = …, the number of people'} in it."
        )


def _cases(study: SummaryFiles, rows: pd.DataFrame) -> Floats:
    """The share of cases behind each row; 0 if unknown."""
    stated = study.options.cases if isinstance(study.options, GwasOptions) else None
    people = study.options.n or study.files[0].n or rows["n"].max()
    usual = (stated or study.files[0].cases or 0) / people
    return (rows["cases"] / rows["n"]).fillna(usual).fillna(0).to_numpy(float)


def _one_build(builds: Mapping[str, str | None]) -> str | None:
    known = {build: name for name, build in builds.items() if build}
    if len(known) > 1:
        which = ", but ".join(f"{name}: {build}" for build, name in known.items())
        raise InputError(
            f"These are for different genome builds ({which}). Use files of one build. If one has "
            "been lifted over already, give its build = … . A GWAS of another build can be matched "
            'by rs number instead, with columns = { chr = "", pos = "" }.'
        )
    return next(iter(known), None)
