"""The sample checks, each among the samples that the earlier ones have left."""

from functools import cached_property

import numpy as np
import pandas as pd

from whichway.data.draws import Draw
from whichway.data.loci import chromosomes
from whichway.data.site_ids import PROBE_PREFIX, id_series
from whichway.facts.samples import NO_X, Check, Doubt, SamplesChecked, SamplesKept
from whichway.io.genotypes import Genotypes
from whichway.methylation.first_pass import annotation_of
from whichway.methylation.samples import identity, sex
from whichway.methylation.samples.failed_arrays import failed_arrays
from whichway.methylation.samples.own_genotypes import of_someone_else
from whichway.methylation.scan import Scan
from whichway_core import Fact, Floats, InputError, Ints, Mask
from whichway_core.errors import examples

MANY = 0.15
FEW = 4
"""Mix-ups in the laboratory touch a few samples in a hundred. More than `MANY` of the samples,
and than `FEW` (two swaps), is a fault of the whole table, which leaving some out cannot mend."""
CAUSES = {
    Check.ARRAY: "If the matrix joins different arrays, keep the sites that they share.",
    Check.SEX: "The sexes are coded the wrong way round, or the ids join the wrong samples.",
    Check.PERSON: "The ids join the wrong samples, or people are numbered anew in each arm or "
    "centre and need labels of their own.",
    Check.DUPLICATE: "If they are twins or replicates, name the column that says so in `groups`.",
    Check.GENOTYPES: "The ids of the genotypes join the wrong samples.",
}


def is_many(count: int, total: int) -> bool:
    return count > max(FEW, MANY * total)


def check_samples(
    scan: Scan, drawn: Draw, snps: Floats, genotypes: Genotypes | None
) -> tuple[pd.DataFrame, list[Fact]]:
    """The table `Scan.checked`, in order of id, and what was done.

    `drawn` holds betas at sites from everywhere, and `snps` those of the SNP probes.
    """
    order = np.argsort(drawn.columns)
    checker, sites = _Checker(scan, drawn, order), id_series(drawn.sites)
    if len(sites) and sites.str.match(PROBE_PREFIX).mean() > 0.5:
        checker.fail(Check.ARRAY, failed_arrays(drawn.values))
    # A male's X has half the reads, and few reads scatter a site: the limits are for arrays.
    sex_unchecked = "" if scan.cohort.has_depths else checker.check_sex()
    checker.check_identity(snps)
    if genotypes:
        left = checker.left
        wrong = of_someone_else(drawn.values[:, left], checker.loci, genotypes, order[left])
        if wrong is not None:
            checker.fail(Check.GENOTYPES, wrong)
    flags = checker.table["flag"]
    return checker.table, [
        SamplesChecked(failures=checker.failures, total=len(order), sex_unchecked=sex_unchecked),
        *(SamplesKept(doubt=one, count=n) for one in Doubt if (n := int(sum(flags == one)))),
    ]


class _Checker:
    def __init__(self, scan: Scan, drawn: Draw, order: Ints) -> None:
        self.scan, self.drawn, self.samples = scan, drawn, scan.cohort.samples.iloc[order]
        self.table = pd.DataFrame({"flag": "", "passed": True}, range(len(order)))
        self.terms = scan.plan.settings.terms(list(map(str, self.samples.columns)))
        self.failures: dict[Check, int] = {}

    @property
    def left(self) -> Ints:
        """The samples that have passed so far."""
        return np.flatnonzero(self.table["passed"])

    @cached_property
    def loci(self) -> pd.DataFrame:
        """`chr` and `pos` of each drawn CpG, where known. A `ch.` probe shows mostly background."""
        table = annotation_of(self.drawn.sites, self.scan.cohort.genes)
        loci = table[~table.index.duplicated()].reindex(range(len(self.drawn.sites)))
        names = chromosomes(loci["chr"].convert_dtypes().astype("str"))
        names = names.mask(id_series(self.drawn.sites).str.lower().str.startswith("ch."))
        return loci.assign(chr=names, autosomal=names.str.fullmatch(r"chr\d+", na=False))

    def flag(self, flag: Check | Doubt, marked: Mask) -> None:
        """`marked` covers the samples that are left."""
        rows = pd.Index(self.left[marked])
        self.table.loc[rows, ["flag", "passed"]] = str(flag), isinstance(flag, Doubt)

    def fail(self, check: Check, wrong: Mask) -> None:
        if is_many(count := int(wrong.sum()), len(wrong)):
            raise InputError(
                f"{count:,} of {len(wrong):,} samples fail a check ({check}), such as "
                f"{examples(self.samples.index[self.left[wrong]])}. That is too many for mishaps "
                f"with single samples. {CAUSES[check]} Correct the files. Only if you know them "
                "to be right, set checks = false in [samples]."
            )
        self.flag(check, wrong)
        self.failures[check] = count

    def check_sex(self) -> str:
        """Give the column `female`, and say why any column of sexes could not be checked."""
        name, left = sex.sex_column(self.samples), self.left
        if name is None and all(term.factors == 0 for term in self.terms):
            return ""
        if (on_x := self.loci["chr"] == "chrX").sum() < sex.FEWEST_X_SITES:
            return NO_X if name else ""
        x, autosomal = (self.drawn.values[rows][:, left] for rows in (on_x, self.loci["autosomal"]))
        if (by_x := sex.female_by_x(x, autosomal)) is None:
            return "the sites on X do not show two sexes" if name else ""
        if name:
            differs = sex.sex_differs(name, self.samples[name].iloc[left], by_x)
            may_be_lost = sex.are_like_tumours(autosomal, differs & (by_x == 0))
            by_x[may_be_lost] = 1
            self.flag(Doubt.LOST_X, may_be_lost)
            self.fail(Check.SEX, differs & ~may_be_lost)
        self.table["female"] = pd.Series(by_x, left)
        return ""

    def check_identity(self, snps: Floats) -> None:
        """Give the column `person`, equal for samples that share their genotypes."""
        if (prints := identity.Fingerprints.of(snps[:, self.left])) is None:
            return
        settings, names = self.scan.plan.settings, list(map(str, self.samples.columns))
        grouping = [name for name in names if any(name in (t.groups, t.strata) for t in self.terms)]
        wrong = identity.differs_from_own(prints, self.samples.iloc[self.left], grouping)
        self.fail(Check.PERSON, wrong)
        people, left = identity.Fingerprints(prints.genotypes[~wrong]).identical(), self.left
        self.table["person"] = pd.Series(people, left)
        named = {*settings.samples.columns_among(names), *dict(settings.other_columns(names))}
        flags = identity.repeats(people, self.samples.iloc[left], grouping, [*named & {*names}])
        if is_many(int(np.sum(flags != "")), len(left)):  # So many are the study's design.
            flags[:] = ""
        for doubt in (Doubt.TWIN, Doubt.FOLLOW_UP):
            self.flag(doubt, flags == doubt)
        self.fail(Check.DUPLICATE, flags == Check.DUPLICATE)
