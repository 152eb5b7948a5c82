"""Numbers and verdicts as text, spelt the same in the terminal, the report and notebooks."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from whichway.data.phrases import counted as counted
from whichway.design.record import DesignRecord
from whichway.results.findings import ARROWS
from whichway_core import Columns

SCALES = {"beta": "beta values", "percent": "percentages", "M": "M-values"}
# Stands for a p-value near or past a float's limit, where its logarithm is not known.
SMALLEST_SHOWN = 1e-300
MARKS = {"extrapolated": "†", "floor": "‡"}
FOOTNOTES = {
    "†": "Extrapolated beyond the permutations: very small, but the exponent is approximate.",
    "‡": "At the limit of the permutations: the true p-value may be smaller.",
}
CLEAR_SLOPE = 0.05
"""The linear p up to which an effect's sign is stated: its 95% interval then excludes 0."""
UNDETERMINED = "undetermined"
GRADES = ("call", "leans", "ruled_out")
RULED_OUT = {
    "site_to_phenotype": "not the cause",
    "phenotype_to_site": "not a consequence",
    "both": "bystander",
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


def probability_text(p: float) -> str:
    return p_text(-math.inf if p < SMALLEST_SHOWN else math.log10(p))


def number_text(value: float, digits: int = 3) -> str:
    """As with p-values, one under 0.001 gets an exponent, without a leading zero."""
    if math.isnan(value):
        return ""
    if not math.isfinite(value) or value == 0 or 1e-3 <= abs(value) < 1e6:
        return f"{float(f'{value:.{digits}g}') + 0:.15g}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.15g}e{int(exponent)}"


def estimate_text(estimate: float, low: float, high: float) -> str:
    interval = "" if math.isnan(low) else f" ({number_text(low)} to {number_text(high)})"
    return number_text(estimate) and number_text(estimate) + interval


def arrow_texts(phenotype: str) -> dict[str, str]:
    return dict(zip(ARROWS, (f"site → {phenotype}", f"{phenotype} → site"), strict=True))


def verdict_texts(verdicts: Mapping[str, Iterable[str]], phenotype: str) -> list[str]:
    """From columns of `GRADES`: the arrow that is called or leans, or else what is ruled out."""
    arrows = arrow_texts(phenotype)
    leaning = {arrow: f"leans {text}" for arrow, text in arrows.items()}
    rows = len(list(verdicts.get("call", ())))
    columns = (verdicts.get(name, [""] * rows) for name in GRADES)
    return [
        arrows.get(call) or leaning.get(leans) or RULED_OUT.get(excluded, call)
        for call, leans, excluded in zip(*columns, strict=True)
    ]


def verdict_counts(directions: Columns, phenotype: str) -> dict[str, int]:
    """How many sites got each answer, the firmest first."""
    ranked = [(arrow, "", "") for arrow in ARROWS] + [("", arrow, "") for arrow in ARROWS]
    ranked += [(UNDETERMINED, "", excluded) for excluded in (*RULED_OUT, "")]
    order = verdict_texts(dict(zip(GRADES, zip(*ranked, strict=True), strict=True)), phenotype)
    counts = Counter(verdict_texts(directions, phenotype))
    return {text: counts[text] for text in order if counts[text]}


def basis_text(basis: str) -> str:
    return basis.replace("_", " ").replace("; ", ", ")


def for_readers(remark: str) -> str:
    """A note or a caution, for someone without the study file or the tables.

    Their keys and columns stand in backticks. A later sentence that has one is advice to the
    analyst, and is left out.
    """
    first, *later = re.split(r"(?<=\.) (?=[A-Z`])", remark)
    return " ".join([first.replace("`", ""), *(one for one in later if "`" not in one)])


def sees_shapes(design: DesignRecord) -> bool:
    """Whether the term's `p` tests more than its `effect`."""
    return not design.get("sees_means_only", False)
