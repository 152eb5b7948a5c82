"""Numbers and verdicts as text, spelt the same in the terminal, the report and notebooks."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import repeat
from typing import Any

from whichway.data.phrases import counted as counted
from whichway.design.record import DesignRecord
from whichway.engine.verdict import UNDETERMINED
from whichway.results.columns import GRADES as GRADES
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


@lru_cache(maxsize=1024)  # Neighbouring rows mostly share their q-value.
def probability_text(p: float) -> str:
    return p_text(-math.inf if p < SMALLEST_SHOWN else math.log10(p))


def number_text(value: float, digits: int = 3) -> str:
    """As with p-values, one under 0.001 gets an exponent, without a leading zero."""
    if math.isnan(value):
        return ""
    if not math.isfinite(value) or value == 0 or 1e-3 <= abs(value) < 1e6:
        text = f"{value + 0:.{digits}g}"
        return f"{float(text):.15g}" if "e" in text else text
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"


def estimate_text(estimate: float, low: float, high: float) -> str:
    if math.isnan(estimate + low):
        return number_text(estimate)
    return f"{number_text(estimate)} ({number_text(low)} to {number_text(high)})"


def arrow_texts(phenotype: str) -> dict[str, str]:
    return dict(zip(ARROWS, (f"site → {phenotype}", f"{phenotype} → site"), strict=True))


@cache
def verdict_text(call: str, leans: str, ruled_out: str, phenotype: str) -> str:
    """The arrow that is called or leans, or else what is ruled out."""
    arrows = arrow_texts(phenotype)
    if call in arrows or leans:
        return arrows.get(call) or f"leans {arrows[leans]}"
    return RULED_OUT.get(ruled_out, call)


def verdict_counts(directions: Columns, phenotype: str) -> dict[str, int]:
    """How many sites got each answer, the firmest first."""
    grades = zip(*(directions.get(name, repeat("")) for name in GRADES), strict=False)
    counts = Counter(verdict_text(*one, phenotype) for one in grades)
    arrows = arrow_texts(phenotype).values()
    order = [*arrows, *(f"leans {one}" for one in arrows), *RULED_OUT.values(), UNDETERMINED]
    return {text: counts[text] for text in order if counts[text]}


def plugin_title(record: Mapping[str, Any], name: str) -> str:
    """The start of its phrase in the methods, where that names it; or else its name in words."""
    words = record.get("plugins", {}).get(name, {})
    is_noun = words.get("kind") in ("statistic", "inference", "combiner")
    phrase = words.get("methods", "") if is_noun else ""
    title = re.sub(r"^(the|an?) |(,| \().*", "", phrase) or name.replace("_", " ")
    return title[:1].upper() + title[1:]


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
