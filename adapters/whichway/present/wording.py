"""A result's findings and cautions as sentences, for the terminal, the report and notebooks."""

import math

from whichway.data.phrases import counted as counted
from whichway.data.phrases import joined as joined
from whichway.data.phrases import listed as listed
from whichway.results.result import Result

SCALES = {"beta": "beta values", "percent": "percentages", "M": "M-values"}
# Stands for a p-value near or past a float's limit, where its logarithm is not known.
SMALLEST_SHOWN = 1e-300
MARKS = {"extrapolated": "†", "floor": "‡"}
FOOTNOTES = {
    "†": "Extrapolated beyond the permutations: very small, but the exponent is approximate.",
    "‡": "At the limit of the permutations: the true p-value may be smaller.",
}


def p_text(log10_p: float) -> str:
    """A p-value from its log, also where it is too small for a float."""
    if math.isnan(log10_p):
        return "–"
    if math.isinf(log10_p):
        return f"<{SMALLEST_SHOWN}"
    if log10_p >= -3:
        return f"{10**log10_p:.2g}"
    exponent = math.floor(log10_p + 0.002)  # So that 9.97e-5 becomes 1.0e-4.
    return f"{10 ** (log10_p - exponent):.1f}e{exponent}"


def call_text(call: str, phenotype: str) -> str:
    arrows = {
        "site_to_phenotype": f"site → {phenotype}",
        "phenotype_to_site": f"{phenotype} → site",
    }
    return arrows.get(call, call)


def headlines(result: Result, phenotype: str) -> list[str]:
    """What was found for a phenotype."""
    found, alpha = result.findings[phenotype], result.record["settings"]["alpha"]
    hits = f"{found['sites_significant']:,} of {counted(found['sites_tested'], 'site')}"
    if found["genes_tested"]:
        hits += f" and {found['genes_significant']:,} of {counted(found['genes_tested'], 'gene')}"
    n = result.record["phenotypes"][phenotype]["n"]
    lines = [f"{hits} are significant at q ≤ {alpha:g}, in {n:,} samples."]
    explained = result.record.get("inflation_explained", {}).get(phenotype)
    if explained and found["sites_significant"]:
        column = explained[0]["column"]
        lines.append(f"Some may be artefacts of {column!r}, which is not among the covariates.")
    elif missed := found["sites_missed_by_linear"]:
        lines.append(f"A linear scan would have missed {missed:,} of these sites.")
    if others := found["sites_only_linear"]:
        lines.append(f"{counted(others, 'other site')} would be significant in a linear scan.")
    if calls := [
        f"{call_text(call, phenotype)} at {counted(count, 'site')}"
        for call, count in found["calls"].items()
        if count
    ]:
        lines.append(f"Direction: {'; '.join(calls)}.")
    if control := found["negative_control"]:
        lines.append(
            f"Negative control: {control['wrong']:,} of {counted(control['calls'], 'call')} wrong "
            f"({control['rate']:.1%}; 95% interval {control['low']:.1%} to {control['high']:.1%})."
            if control["calls"]
            else "Negative control: no call was made, so there is no error rate."
        )
    return lines


def cautions(result: Result, phenotype: str) -> list[str]:
    """What to know before trusting the findings."""
    found, lines = result.findings[phenotype], []
    explained = result.record.get("inflation_explained", {}).get(phenotype, [])
    unexplained = []
    for pattern in found["inflated_patterns"]:
        size = f"{pattern} (λ = {found['lambda_by_pattern'][pattern]:.2f})"
        if best := next((entry for entry in explained if entry["pattern"] == pattern), None):
            lines.append(
                f"The pattern {size} is inflated, and falls to {best['after']:.2f} with the unused "
                f"column {best['column']!r} as a covariate. If it is a batch, add it and rerun."
            )
        else:
            unexplained.append(size)
    if found["sites_significant"] > found["sites_tested"] / 2 and unexplained:
        lines.append(
            "Most sites are significant, so λ cannot tell a real effect from a batch or cell-type "
            "effect that is missing from the covariates."
        )
    elif unexplained:
        lines.append(
            f"Inflated: {', '.join(unexplained)}. Either many sites are truly associated, or a "
            "batch or cell-type effect is missing from the covariates."
        )
    if not result.record["phenotypes"][phenotype]["curves_allowed_for"]:
        lines.append(
            "There are too few samples to allow for curved effects of so many covariates; such "
            "an effect could pass for an association."
        )
    lines += result.record["phenotypes"][phenotype]["cautions"]
    if floor := found["sites_on_floor"]:
        lines.append(
            f"{counted(floor, 'site')} reached the smallest p-value that the permutations allow, "
            "which may be too large to pass the correction."
        )
    return lines


def omissions(result: Result, phenotype: str) -> list[str]:
    """What was left out for a phenotype, and why."""
    design, lines = result.record["phenotypes"][phenotype], []
    if design["dropped_samples"]:
        lines.append(f"Samples dropped ({listed(design['dropped_samples'])}).")
    lines += [
        f"Covariate {n!r} dropped ({why})." for n, why in design["dropped_covariates"].items()
    ]
    lines += [f"Covariate {n!r} added ({why})." for n, why in design["added_covariates"].items()]
    lines += design["notes"]
    if untested := result.findings[phenotype]["sites_not_tested"]:
        lines.append(f"Sites not tested ({listed(untested)}).")
    return lines
