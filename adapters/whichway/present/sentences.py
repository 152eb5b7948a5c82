"""One phenotype's findings, notes and cautions as sentences."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from whichway.data.phrases import counted, few, joined, listed
from whichway.data.small_counts import shown_sizes
from whichway.design.effect_words import level_in_words
from whichway.present.effects import effect_lines
from whichway.present.overview import held
from whichway.present.wording import verdict_counts
from whichway.results.findings import ARROWS
from whichway.results.inflation import OVERALL, inflation_limit
from whichway.results.view import View
from whichway_core import Columns

MOST_WRONG = 0.1


def headlines(view: View) -> list[str]:
    """What was found, how large it is, which way it runs, and how the checks came out."""
    return [
        _hits(view),
        *effect_lines(view),
        *direction_lines(view.directions, view.phenotype),
        *_shapes(view),
        *_limits(view),
        *_checks(view),
    ]


def _hits(view: View) -> str:
    design = view.design
    sizes = [
        f"{size:,} {level_in_words(design['phenotype'], level)}"
        if level[:1].isalpha()
        else f"{size:,} with {design['phenotype']}={level}"
        for level, size in shown_sizes(design["level_sizes"]).items()
    ]
    among = f" with {joined(design['subset'])}" if design["subset"] else ""
    among += f" ({few(sizes)})" if sizes else ""
    samples = counted(design["n"], "sample") + among
    return f"{significant_text(view.found, view.alpha)}, in {samples}."


def significant_text(found: Mapping[str, Any], alpha: float) -> str:
    """Of a scan or a meta-analysis."""
    hits = [f"{found['sites_significant']:,} of {counted(found['sites_tested'], 'site')}"]
    if found["genes_tested"]:
        hits.append(f"{found['genes_significant']:,} of {counted(found['genes_tested'], 'gene')}")
    if found.get("regions_significant"):
        hits.append(counted(found["regions_significant"], "region"))
    return f"{joined(hits)} are significant at q ≤ {alpha:g}"


def _limits(view: View) -> Iterator[str]:
    found = view.found
    if (kept := held(found)) < found["sites_significant"]:
        yield (
            f"Corrected over all the study's {len(view.result.main_phenotypes):,} phenotypes, "
            f"{kept:,} of the {counted(found['sites_significant'], 'hit')} would hold."
        )
    further = found["sites_only_without_factors"]
    if further and not any(f"{further:,} further sites" in one for one in view.design["cautions"]):
        yield (
            f"{counted(further, 'further site')} {'follows' if further == 1 else 'follow'} "
            f"{view.design['phenotype']} only through broad patterns, which the hidden factors "
            "take out."
        )


def _shapes(view: View) -> Iterator[str]:
    found = view.found
    if patterns := found["patterns"]:
        yield f"Patterns: {', '.join(f'{count:,} {name}' for name, count in patterns.items())}."
    explained = view.record["inflation_explained"].get(view.phenotype)
    if explained and found["sites_significant"]:
        yield (
            f"Some may be artefacts of {explained[0]['column']!r}, which is not among the "
            "covariates."
        )
    elif (missed := found["sites_missed_by_linear"]) and not found["inflated_patterns"]:
        yield f"A linear scan would have missed {missed:,} of these sites."
    if others := found["sites_only_linear"]:
        yield f"{counted(others, 'other site')} would be significant in a linear scan."


def direction_lines(directions: Columns, phenotype: str) -> list[str]:
    counts = verdict_counts(directions, phenotype)
    said = [f"{text} at {counted(count, 'site')}" for text, count in counts.items()]
    return [f"Direction: {'; '.join(said)}."] if said else []


def _checks(view: View) -> Iterator[str]:
    if control := view.found["negative_control"]:
        text = (
            f"Negative control: {control['wrong']:,} of {counted(control['calls'], 'call')} wrong "
            f"({control['rate']:.1%}; 95% interval {control['low']:.1%} to {control['high']:.1%})"
            if control["calls"]
            else "Negative control: no call was made, so there is no error rate"
        )
        leans = view.directions.get("leans", ())
        if leaning := Counter(
            a for a, b in zip(leans, view.directions["call"], strict=False) if a and a != b
        ):
            text += f"; {leaning[ARROWS[0]]:,} of {counted(leaning.total(), 'lean')} wrong"
        if (excluded := control.get("wrongly_ruled_out")) is not None and control["sites"]:
            text += f"; the true direction was ruled out at {counted(excluded, 'site')}"
        yield f"{text}."
    if view.found["lambda"] is not None and not view.found["inflated_patterns"]:
        limit = inflation_limit(view.found["sites_tested"], view.design)
        yield f"Inflation: λ = {view.found['lambda']:.2f}, within the limit of {limit:.2f}."


def cautions(view: View) -> list[str]:
    """What to know before trusting the findings."""
    lines = list(_inflation(view))
    if not view.design["curves_allowed_for"]:
        lines.append(
            "There are too few samples to allow for curved effects of so many covariates; such "
            "an effect could pass for an association."
        )
    lines += view.design["cautions"]
    wrong = (view.found["negative_control"] or {}).get("wrongly_ruled_out", 0)
    answers = sum(view.found["ruled_out"].values())
    if wrong > max(1, MOST_WRONG * answers):
        lines.append(
            f"The negative control failed: {wrong:,} of its {answers:,} answers rule out the true "
            "direction. Do not rely on this study's verdicts."
        )
    if floor := view.found["sites_on_floor"]:
        lines.append(
            f"{counted(floor, 'site')} reached the smallest p-value that the permutations allow, "
            "which may be too large to pass the correction."
        )
    return lines


def _inflation(view: View) -> Iterator[str]:
    found, unexplained = view.found, []
    explained = view.record["inflation_explained"].get(view.phenotype, [])
    for pattern in found["inflated_patterns"]:
        what = "the p-values" if pattern == OVERALL else f"the pattern {pattern}"
        size = f"{what} (λ = {found['lambda_by_pattern'][pattern]:.2f})"
        if best := next((entry for entry in explained if entry["pattern"] == pattern), None):
            yield (
                f"Inflated: {size}. It falls to {best['after']:.2f} with the unused column "
                f"{best['column']!r} as a covariate. If that is a batch, the analysis should be "
                "repeated with it."
            )
        else:
            unexplained.append(size)
    if found["sites_significant"] > found["sites_tested"] / 2 and unexplained:
        yield (
            "Most sites are significant, so λ cannot tell a real effect from a batch or cell-type "
            "effect that is missing from the covariates."
        )
    elif unexplained:
        yield (
            f"Inflated: {joined(unexplained)}. Either many sites are truly associated, or a "
            "batch or cell-type effect is missing from the covariates."
        )


def notes(view: View) -> list[str]:
    """What was allowed for or left out, and why."""
    design = view.design
    lines = list(design["notes"])
    if design["dropped_samples"]:
        lines.append(f"Samples dropped ({listed(design['dropped_samples'])}).")
    for verb, why in (
        ("dropped", design["dropped_covariates"]),
        ("added", design["added_covariates"]),
    ):
        lines += [f"Covariate {name!r} {verb} ({why[name]})." for name in why]
    if untested := view.found["sites_not_tested"]:
        lines.append(f"Sites not tested ({listed(untested)}).")
    return lines
