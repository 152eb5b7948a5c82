"""What an effect measures, in words that stand by themselves in a table."""

import re

from whichway.design.record import DesignRecord
from whichway_core import Kind

MINUS = " − "
# Levels that say nothing without their column's name.
BARE_CODE = re.compile(r"-?[\d.]+|true|false|yes|no|y|n", re.IGNORECASE)
# For each scale: the unit of a difference, and the step that a unit of methylation is.
UNITS = {
    "beta": ("proportion methylated (0.01 is a percentage point)", "from 0% to 100% methylated"),
    "percent": ("percentage points", "per percentage point"),
    "M": ("M-values", "per unit of M-value"),
    None: ("units of methylation", "per unit of methylation"),
}


def level_in_words(column: str, level: str) -> str:
    return f"{column}={level}" if BARE_CODE.fullmatch(level) else level


def comparison(record: DesignRecord) -> str:
    """The record's `contrast`, with the column's name where its levels are mere codes."""
    contrast, column = record["contrast"], record["phenotype"]
    if record["kind"] == Kind.INTERACTION:
        has_codes = re.search(rf"\(({BARE_CODE.pattern}) − ", contrast, re.IGNORECASE)
        return f"{contrast} in {column}" if has_codes else contrast
    return MINUS.join(level_in_words(column, level) for level in contrast.split(MINUS))


def contrast_in(words: str) -> str:
    """The record's `contrast` again, from a table's `comparison`."""
    words = re.sub(r"(?<=\)) in [^()]*:[^()]*$", "", words)
    coded = rf"(.*[^<>])=({BARE_CODE.pattern})"
    return MINUS.join(
        found[2] if (found := re.fullmatch(coded, level, re.IGNORECASE)) else level
        for level in words.split(MINUS)
    )


def effect_unit(record: DesignRecord, scale: str | None) -> str:
    """Such as "percentage points, current − never"; empty where there is no single effect."""
    difference, step = UNITS.get(scale, UNITS[None])
    if record["kind"] == Kind.TIME_TO_EVENT:
        return f"log hazard ratio, {step}"
    return record["contrast"] and f"{difference}, {comparison(record)}"
