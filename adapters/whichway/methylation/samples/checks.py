"""The sample checks, each among the samples that the earlier ones have left."""

import numpy as np
import pandas as pd

from whichway.data.draws import Draw
from whichway.data.loci import chromosomes
from whichway.data.site_ids import PROBE_PREFIX, id_series
from whichway.facts.samples import NO_X, Check, SamplesChecked
from whichway.io.genotypes import open_genotypes
from whichway.methylation.first_pass import annotation_of
from whichway.methylation.samples import identity, sex
from whichway.methylation.samples.failed_arrays import failed_arrays
from whichway.methylation.samples.own_genotypes import of_someone_else
from whichway.methylation.scan import Cohort, Scan
from whichway_core import Floats, InputError, Ints, Mask
from whichway_core.errors import examples

MANY = 0.15
FEW = 4
"""Mix-ups in the laboratory touch a few samples in a hundred. More than `MANY` of the samples,
and than `FEW` (two swaps), is a fault of the whole table, which leaving some out cannot mend."""
POSSIBLE_TWIN = "twin or replicate"
CAUSES = {
    Check.ARRAY: "If the matrix joins different arrays, keep the sites that they share.",
    Check.SEX: "The sexes are coded the wrong way round, or the ids join the wrong samples. "
    "Tumours may also have lost an X.",
    Check.PERSON: "The ids join the wrong samples, or people are numbered anew in each arm or "
    "centre and need labels of their own.",
    Check.DUPLICATE: "If they are twins or replicates, name the column that says so in `groups`.",
    Check.GENOTYPES: "The ids of the genotypes join the wrong samples.",
}


def is_many(count: int, total: int) -> bool:
    return count > max(FEW, MANY * total)


def check_samples(
    scan: Scan, drawn: Draw, snps: Floats, with_genotypes: bool
) -> tuple[pd.DataFrame, SamplesChecked]:
    """Each sample's `flag` and whether it `passed`, in order of id, and what was done.

    `drawn` holds betas at sites from everywhere, and `snps` those of the SNP probes.
    """
    order = np.argsort(drawn.columns)
    checker = _Checker(scan, order)
    sites = id_series(drawn.sites)
    if len(sites) and sites.str.match(PROBE_PREFIX).mean() > 0.5:
        checker.fail(Check.ARRAY, failed_arrays(drawn.values))
    # A male's X has half the reads, and few reads scatter a site: the limits are for arrays.
    if not scan.cohort.has_depths:
        checker.check_sex(drawn)
    checker.check_identity(snps)
    if with_genotypes and (options := scan.plan.settings.genotypes):
        genotypes = open_genotypes(options.path, scan.cohort.samples, options.id)
        left, loci = checker.left, _loci(scan.cohort, drawn)
        wrong, telling = of_someone_else(drawn.values[:, left], loci, genotypes, order[left])
        if telling:
            checker.fail(Check.GENOTYPES, wrong)
    passed = np.isin(np.arange(len(order)), checker.left)
    fact = SamplesChecked(
        failures=checker.failures,
        total=len(order),
        possible_twins=int(np.sum(checker.flags == POSSIBLE_TWIN)),
        sex_unchecked=checker.sex_unchecked,
    )
    return pd.DataFrame({"flag": checker.flags, "passed": passed}), fact


def _loci(cohort: Cohort, drawn: Draw) -> pd.DataFrame:
    """`chr` and `pos` of each drawn CpG, where known. A `ch.` probe shows mostly background."""
    table = annotation_of(drawn.sites, cohort.genes)
    loci = table[~table.index.duplicated()].reindex(range(len(drawn.sites)))
    names = chromosomes(loci["chr"].convert_dtypes().astype("str"))
    return loci.assign(chr=names.mask(id_series(drawn.sites).str.lower().str.startswith("ch.")))


class _Checker:
    """`left` holds the places, in order of id, of the samples that have passed so far."""

    def __init__(self, scan: Scan, order: Ints) -> None:
        self.scan, self.samples = scan, scan.cohort.samples.iloc[order]
        self.flags = np.full(len(order), "", object)
        self.left = np.arange(len(order))
        self.failures: dict[Check, int] = {}
        self.sex_unchecked = ""

    def fail(self, check: Check, wrong: Mask) -> None:
        """`wrong` marks some of the samples that are left."""
        if is_many(count := int(wrong.sum()), len(self.left)):
            raise InputError(
                f"{count:,} of {len(self.left):,} samples fail a check ({check}), such as "
                f"{examples(self.samples.index[self.left[wrong]])}. That is too many for mishaps "
                f"with single samples. {CAUSES[check]} Correct the files. Only if you know them "
                "to be right, set checks = false in [samples]."
            )
        self.flags[self.left[wrong]] = str(check)
        self.left, self.failures[check] = self.left[~wrong], count

    def check_sex(self, drawn: Draw) -> None:
        if (name := sex.sex_column(self.samples)) is None:
            return
        betas, loci = drawn.values, _loci(self.scan.cohort, drawn)
        on_x = (loci["chr"] == "chrX").to_numpy()
        autosomal = loci["chr"].str.fullmatch(r"chr\d+", na=False).to_numpy()
        if on_x.sum() < sex.FEWEST_X_SITES:
            self.sex_unchecked = NO_X
            return
        by_x = sex.female_by_x(*(betas[np.ix_(rows, self.left)] for rows in (on_x, autosomal)))
        if by_x is None:
            self.sex_unchecked = "the sites on X do not show two sexes"
            return
        self.fail(Check.SEX, sex.sex_differs(name, self.samples[name].iloc[self.left], by_x))

    def check_identity(self, snps: Floats) -> None:
        if (prints := identity.Fingerprints.of(snps[:, self.left])) is None:
            return
        settings, names = self.scan.plan.settings, list(map(str, self.samples.columns))
        grouping = [
            name
            for term in settings.terms(names)
            for name in (term.groups, term.strata)
            if isinstance(name, str)
        ]
        wrong = identity.differs_from_own(prints, self.samples.iloc[self.left], grouping)
        self.fail(Check.PERSON, wrong)
        named = {*settings.samples.columns_among(names), *dict(settings.other_columns(names))}
        unexpected, possible = identity.duplicates(
            identity.Fingerprints(prints.genotypes[~wrong]),
            self.samples.iloc[self.left],
            grouping,
            [name for name in names if name in named],
        )
        # So many are the study's design, whose groups the next stages find.
        if is_many(int(np.sum(unexpected | possible)), len(self.left)):
            unexpected[:] = possible[:] = False
        self.flags[self.left[possible]] = POSSIBLE_TWIN
        self.fail(Check.DUPLICATE, unexpected)
