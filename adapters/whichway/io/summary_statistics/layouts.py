"""Which column is which. Programs disagree above all on whose effect they report."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from whichway.io.text.spelling import name_key
from whichway.io.text.tables import find_column
from whichway_core import InputError
from whichway_core.errors import examples

# Names that mean the same wherever they stand, best first. A1 and Allele1 are not among them.
USUAL_NAMES = {
    "site": "cpg cpg_id site probe probe_id phenotype_id molecular_trait_id",
    "variant": "snp rsid rsids variant_id variant markername markerid snpid id marker",
    "chr": "snp_chr chr chrom chromosome",
    "pos": "snp_pos pos bp position base_pair_location",
    "effect_allele": "effect_allele ea tested_allele coded_allele",
    "other_allele": "other_allele non_effect_allele nea oa",
    "ref": "ref",
    "alt": "alt",
    "beta": "beta b effect slope",
    "odds_ratio": "odds_ratio or hazard_ratio hr",
    "se": "se standard_error stderr sebeta slope_se log(or)_se",
    "z": "z zscore z_stat",
    "n": "n samplesize n_total totalsamplesize obs_ct n_complete_samples",
    "cases": "n_cases n_case ncase",
    "controls": "n_controls n_control n_ctrl ncontrol",
    "frequency": "effect_allele_frequency eaf",
    "clumped": "clumped ld_clump",
}
UNCLEAR_ALLELES = "a1 a2 a0 allele1 allele2 allele0"
# Without such columns, these are the alleles of an id such as 1:5:A:G, or of the genotypes.
REF, ALT = "ref", "alt"


@dataclass(frozen=True)
class SummaryLayout:
    """A file with all the `marks` among its columns. `columns` come before the usual names.

    `keep` gives a column, and its value in the rows that count. `log_odds` says that the effects
    on case status come from a logistic model.
    """

    name: str
    marks: str
    effect_allele: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    keep: tuple[str, str] | None = None
    build: str | None = None
    log_odds: bool = False


ADDITIVE = ("test", "add")
CONFIDENT = ("low_confidence_variant", "false")
GODMC = {"beta": "beta_a1", "frequency": "freq_a1"}
METAL = {"frequency": "freq1", "n": "weight"}
REGENIE = {"pos": "genpos", "frequency": "a1freq"}
VCF = {"beta": "es", "z": "ez", "n": "ss", "cases": "nc", "frequency": "af"}
LAYOUTS = (
    SummaryLayout("GWAS-SSF", "base_pair_location effect_allele other_allele"),
    SummaryLayout("GoDMC", "cpg snp beta_a1 allele1 allele2", "allele1", GODMC, build="hg19"),
    SummaryLayout("EPIGEN", "cpg snp a1 a2 maf fdr n", "a2", build="hg19"),
    SummaryLayout("SMR", "probe snp a1 a2 freq b", "a1", {"frequency": "freq"}),
    SummaryLayout("tensorQTL", "phenotype_id variant_id slope slope_se", ALT, {"frequency": "af"}),
    SummaryLayout("MatrixEQTL", "gene beta t-stat", "", {"site": "gene", "z": "t-stat"}),
    SummaryLayout("OpenGWAS VCF", "ref alt format es", ALT, VCF),
    SummaryLayout("PLINK 2", "ref alt a1 obs_ct", "a1", {"frequency": "a1_freq"}, ADDITIVE),
    SummaryLayout("BOLT-LMM", "bp genpos allele0 allele1", "allele1", {"frequency": "a1freq"}),
    SummaryLayout("REGENIE", "chrom genpos allele0 allele1", "allele1", REGENIE, ADDITIVE),
    SummaryLayout(
        "SAIGE", "allele1 allele2 tstat", "allele2", {"frequency": "af_allele2"}, log_odds=True
    ),
    SummaryLayout("METAL", "markername allele1 allele2 stderr", "allele1", METAL),
    SummaryLayout("METAL", "markername allele1 allele2 zscore", "allele1", METAL),
    SummaryLayout(
        "FinnGen", "ref alt mlogp sebeta", ALT, {"frequency": "af_alt"}, None, "hg38", True
    ),
    SummaryLayout(
        "Neale lab", "variant minor_allele n_complete_samples", ALT, {}, CONFIDENT, "hg19"
    ),
    SummaryLayout("GCTA-COJO", "snp a1 a2 freq b se p n", "a1", {"frequency": "freq"}),
    SummaryLayout("table", ""),
)
EXPECTED = [name for names in USUAL_NAMES.values() for name in names.split()]


def recognise(
    header: Sequence[str], named: Mapping[str, str]
) -> tuple[SummaryLayout, dict[str, str]]:
    """The first layout that fits, and the column for each role. The user's `named` come first."""
    # TwoSampleMR adds the study's role to each name.
    spelt = {name_key(re.sub(r"\.(exposure|outcome)$", "", name)): name for name in header}

    def find(names: str) -> list[str]:
        keys = [name_key(name) for name in names.split()]
        # EPIGEN has both n, for people, and N, for cohorts.
        return [key if key in header else spelt[key] for key in keys if key in spelt]

    layout = next(one for one in LAYOUTS if len(find(one.marks)) == len(one.marks.split()))
    found = {r: find(f"{layout.columns.get(r, '')} {names}") for r, names in USUAL_NAMES.items()}
    found["effect_allele"] += find(layout.effect_allele)  # A column that says so comes first.
    found["keep"] = find(layout.keep[0]) if layout.keep else []
    if layout.effect_allele == ALT and not found["effect_allele"]:
        found["effect_allele"] = [ALT]
    for role, name in named.items():
        if role == "effect_allele" and name.lower() in (REF, ALT):
            found[role] = find(name) or [name.lower()]
        else:
            found[role] = [find_column(header, name, where="it")] if name else []
    effect = found["effect_allele"][:1]
    unclear = [name for name in find(UNCLEAR_ALLELES) if name not in effect]
    if len(unclear) > 1 and {*effect} & {*header}:  # Either may be the other, row by row.
        found["ref"].append(unclear.pop())
        found["alt"].append(unclear.pop())
    found["other_allele"] = [name for name in found["other_allele"] + unclear if name not in effect]
    return layout, {role: names[0] for role, names in found.items() if names}


def require_usable(path: Path, header: Sequence[str], columns: Mapping[str, str]) -> None:
    """Refuse a file whose effects could not be placed, weighed or given their sign."""
    has = columns.keys()
    listed = f"Its columns are {examples(header, 12)}."
    if "effect_allele" not in has:
        raise InputError(
            f"{path} does not say which allele its effects are for, and a guess could turn every "
            'sign. Look it up in the study\'s notes, and add columns = { effect_allele = "…" }: '
            f'a column, or "{ALT}" or "{REF}" of the variants\' ids or of the genotypes. {listed}'
        )
    if "z" not in has and not ("se" in has and has & {"beta", "odds_ratio"}):
        raise InputError(
            f"{path} lacks effects with standard errors, or z-scores. P-values cannot stand in for "
            'them. If it has them, add columns = { beta = "…", se = "…" }. ' + listed
        )
    if "variant" not in has and not has >= {"chr", "pos"}:
        raise InputError(
            f"{path} does not say which variant a row is for. Add columns = "
            '{ chr = "…", pos = "…" } or { variant = "…" }. ' + listed
        )
