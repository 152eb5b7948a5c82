"""A methods section for a paper, from the settings that the scan really used."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import whichway
from whichway.present.report.inputs import base_name
from whichway.present.report.references import Citations
from whichway.present.wording import SCALES, counted, joined
from whichway.results.result import Result

# By name: a phrase, and the works that it cites. Any other name is a user's own plugin.
STATISTICS = {
    "spectral": (
        "the spectral test, a rank-based test for dependence of any shape that weighs the "
        "low-order Fourier coefficients of the copula of site and phenotype",
    ),
    "linear": ("the partial correlation from a linear model",),
    "mi": ("mutual information, from a self-consistent Fourier density estimate", "obrien"),
    "dmi": (
        "directed mutual information (DMI), which is mutual information weighted by an entropy "
        "ratio, from a self-consistent Fourier density estimate",
        "obrien",
    ),
    "t_kernel": ("the kernel statistic of DirectLiNGAM", "shimizu", "bach"),
    "t_skew": ("the skewness statistic", "hyvarinen"),
    "t_tanh": ("the tanh statistic", "hyvarinen"),
    "t_entropy": ("the maximum-entropy likelihood ratio", "hyvarinen"),
    "location_scale": ("the location-scale likelihood ratio", "immer"),
    "dmi_delta": (
        "a measure of predictive asymmetry that makes no causal claim, the difference between the "
        "two directions in directed mutual information",
    ),
}
COMBINERS = {
    "cauchy": ("the Cauchy combination test", "liu"),
    "bonferroni": ("the Bonferroni-corrected minimum",),
    "simes": ("Simes's method", "simes"),
}
ADJUSTMENTS = {
    "fdr_bh": ("for the false discovery rate by the Benjamini–Hochberg procedure", "bh"),
    "fdr_by": ("for the false discovery rate by the Benjamini–Yekutieli procedure", "by"),
    "bonferroni": ("for the family-wise error rate by Bonferroni's correction",),
    "holm": ("for the family-wise error rate by Holm's procedure", "holm"),
}
INTERVALS = {
    "bootstrap": "intervals from {resamples:,} bootstrap resamples",
    "analytic": "intervals from analytic standard errors",
    "split": "intervals from sample splitting",
}


@dataclass(frozen=True)
class Methods:
    paragraphs: list[str]
    references: list[str]


def methods(result: Result) -> Methods:
    cite = Citations()
    parts = (_data(result), _association(result, cite), _direction(result, cite))
    paragraphs = [" ".join(sentences) for sentences in parts]
    return Methods([text for text in paragraphs if text], cite.references)


def _data(result: Result) -> Iterator[str]:
    record = result.record
    version = record.get("versions", {}).get("whichway", whichway.__version__)
    scale = f" (as {SCALES[record['scale']]})" if record.get("scale") in SCALES else ""
    yield (
        f"Methylation at {counted(result.site_count, 'site')}{scale} was analysed with "
        f"whichway {version} (seed {record['seed']})."
    )
    matrix = record.get("inputs", {}).get("matrix", {})
    if "detection_p" in matrix:
        yield f"Values with a detection p-value above {matrix['detection_p']:g} were set missing."
    if "min_depth" in matrix:
        yield f"Values from fewer than {counted(matrix['min_depth'], 'read')} were set missing."
    yield from _models(record["phenotypes"])


def _models(designs: dict[str, Any]) -> Iterator[str]:
    """One sentence for the phenotypes whose covariates differ only by themselves."""
    everywhere = {name for design in designs.values() for name in design["covariates"]}
    groups = defaultdict(list)
    for name, design in designs.items():
        itself = {name} & everywhere & design["dropped_covariates"].keys()
        groups[frozenset({*design["covariates"], *itself})].append(name)
    for names in groups.values():
        kinds = {key: kind for name in names for key, kind in designs[name]["covariates"].items()}
        covariates = joined(
            key + ("" if kind == "numeric" else f" ({len(kind)} levels)")
            for key, kind in kinds.items()
        )
        adjusted = f"adjusted for {covariates}" if kinds else "without covariates"
        but = " (other than the phenotype itself)" if kinds.keys() & names else ""
        phenotypes = joined(f"{name} (n = {designs[name]['n']:,})" for name in names)
        yield f"Each site was tested against {phenotypes}, {adjusted}{but}."


def _association(result: Result, cite: Citations) -> Iterator[str]:
    settings = result.record["settings"]
    yield f"Dependence was measured by {_named(settings['statistic'], STATISTICS, cite)}."
    yield _p_values(result, cite)
    if settings["statistic"]["name"] != "linear":
        yield "Slopes and linear p-values came from least squares with the same covariates."
    has_genes = any(found["genes_tested"] for found in result.findings.values())
    if has_genes:
        weighted = result.record.get("study", {}).get("genes", {}).get("weights")
        combiner = _named(settings["combiner"], COMBINERS, cite)
        weights = ", with weights" if weighted else ""
        yield f"The p-values of each gene's sites were combined by {combiner}{weights}."
    phrase, *works = ADJUSTMENTS[settings["adjust"]]
    apart = ", sites and genes separately," if has_genes else ""
    yield (
        f"Within each phenotype, p-values were adjusted{apart} {phrase}{cite(*works)}, and "
        f"q ≤ {settings['alpha']:g} was taken as significant."
    )
    if any(found["lambda"] is not None for found in result.findings.values()):
        yield f"Inflation was measured by the genomic control factor λ{cite('devlin')}."


def _p_values(result: Result, cite: Citations) -> str:
    inference = result.record["settings"]["inference"]
    if inference["name"] == "analytic":
        return "P-values came from the statistic's analytic null distribution."
    if inference["name"] != "permutation":
        return f"P-values came from {_named(inference, {}, cite)}."
    strata = next(iter(result.record["phenotypes"].values()))["strata"]
    within = f" within levels of {strata}" if strata else ""
    if "permutations" in result.tables["sites"]:
        return (
            f"P-values came from up to {inference['permutations']:,} permutations of each site's "
            f"residuals{within}{cite('freedman')}, stopping once {inference['stop_after']:,} had "
            f"reached the observed statistic{cite('besag')}."
        )
    return (
        f"P-values came from a permutation null distribution shared by all sites "
        f"({inference['draws']:,} draws{within}), followed into its tail by subset "
        f"simulation{cite('au')} and extrapolated exponentially beyond that."
    )


def _direction(result: Result, cite: Citations) -> Iterator[str]:
    settings = result.record["settings"]
    if not settings["call"] or not any(map(result.tables["directions"].length, result.phenotypes)):
        return
    which = "tested" if settings["direction_sites"] == "all" else "significant"
    yield (
        f"For each {which} site, linear, additive-noise{cite('hoyer')} and "
        f"location-scale{cite('immer')} models were fitted in both directions. A direction was "
        "called only where the residuals were independent of the supposed cause in one direction "
        "and not in the other, the likelihood agreed, and the pair could not be a rescaled "
        "Gaussian one; otherwise it was left undetermined."
    )
    by_interval = defaultdict(list)
    for method in settings["directions"]:
        by_interval[_interval(method["inference"], cite)].append(method["statistic"])
    for index, (interval, statistics) in enumerate(by_interval.items()):
        names = joined(_named(statistic, STATISTICS, cite) for statistic in statistics)
        names += f", with {interval}" if settings["intervals"] else ""
        yield f"{'It also gives' if index else 'Beside the call, the output gives'} {names}."
    if by_interval and settings["intervals"]:
        yield f"Intervals were computed for at most {counted(settings['intervals'], 'top site')}."
    if controls := settings["negative_controls"]:
        yield (
            f"As a negative control, any call of methylation as the cause of {joined(controls)} "
            f"was counted as wrong, with a Clopper–Pearson interval{cite('clopper')}."
        )


def _interval(inference: dict[str, Any], cite: Citations) -> str:
    if inference["name"] not in INTERVALS:
        return f"inference by {_named(inference, {}, cite)}"
    level = f"{100 * inference['level']:g}% " if "level" in inference else ""
    return level + INTERVALS[inference["name"]].format(**inference)


def _named(plugin: dict[str, Any], known: dict[str, tuple[str, ...]], cite: Citations) -> str:
    """Of a plugin's options, only numbers and short words: others may hold paths or ids."""
    options = ", ".join(
        f"{name} = {base_name(value) if isinstance(value, str) else value}"
        for name, value in plugin.items()
        if name != "name" and isinstance(value, int | float | str)
    )
    phrase, *works = known.get(plugin["name"], (f"the study's own plugin “{plugin['name']}”",))
    return phrase + (f" ({options})" if options else "") + cite(*works)
