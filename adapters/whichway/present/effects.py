"""Whether methylation rises or falls at the hits, by how much, and what backs that up."""

from collections.abc import Iterator

import numpy as np

from whichway.data.phrases import counted, few
from whichway.design.effect_words import comparison, effect_unit
from whichway.present.wording import CLEAR_SLOPE, estimate_text, number_text, sees_shapes
from whichway.results.view import View
from whichway_core import Columns, Floats, Kind

# For each scale: the factor to the unit of a sentence, and that unit.
SPOKEN = {
    "beta": (100, "percentage points"),
    "percent": (1, "percentage points"),
    "M": (1, "M-values"),
}


def effect_lines(view: View) -> list[str]:
    return [*_slopes(view), *_sensitivity(view), *_sets(view)]


def effect_meaning(view: View) -> str:
    """What a table's effects measure."""
    if not (unit := effect_unit(view.design, view.record.get("scale"))):
        return ""
    tested = " It is a straight line's, while p tests any shape." * sees_shapes(view.design)
    return f"Effect: {unit}.{tested}"


def signs_of(hits: Columns) -> Floats:
    """1 where methylation rises, −1 where it falls, and 0 without a clear slope."""
    return np.where(hits["p_linear"] <= CLEAR_SLOPE, np.sign(np.nan_to_num(hits["effect"])), 0)


def _slopes(view: View) -> Iterator[str]:
    if not (view.design["contrast"] and view.found["sites_significant"]):
        return
    table, term = view.result.tables["sites"], view.phenotype
    rows = np.flatnonzero(table.column(term, "q") <= view.alpha)
    hits = table.take(term, rows, ["effect", "p_linear", "log10_p"])
    sloped = np.flatnonzero(signs := signs_of(hits))
    if not len(sloped):
        yield "Methylation neither rises nor falls on average at any hit."
        return
    up = int(np.sum(signs > 0))
    sides = zip((up, len(sloped) - up), _ways(view), strict=True)
    (most, (phrase, _)), (others, (_, word)) = sorted(sides, key=lambda side: -side[0])
    text = f"{phrase} at {counted(most, 'hit')}" + f", and {word} at {others:,}" * bool(others)
    flat = len(rows) - len(sloped)
    yield text + f"; at {flat:,} more it has no clear slope" * bool(flat) + "."
    yield _size(view.of_rows(rows[sloped[[np.argmin(hits["log10_p"][sloped])]]]))


def _ways(view: View) -> list[tuple[str, str]]:
    """A positive effect and a negative one, each in full and in a word."""
    name, compared = view.design["phenotype"], comparison(view.design)
    words, start, end = ("rises", "falls"), "Methylation", f" with {name}"
    if view.design["kind"] == Kind.TIME_TO_EVENT:
        start, end = "The hazard", " with methylation"
    elif view.design["kind"] == Kind.INTERACTION:
        words, start, end = ("positive", "negative"), "The interaction is", ""
    elif " − " in compared:
        words, start = ("higher", "lower"), "Methylation is"
        end = " in " + compared.replace(" − ", " than in ", 1)
    return [(f"{start} {word}{end}", word) for word in words]


def _size(view: View) -> str:
    """Of the view's one site."""
    site = {name: column[0] for name, column in view.described().items()}
    name, gene = site["site"], (site.get("genes") or "").partition(";")[0]
    factor, unit = SPOKEN.get(view.record.get("scale") or "", (1, "units"))
    effect, low, high = (factor * site[f"effect{end}"] for end in ("", "_low", "_high"))
    said, compared = [], comparison(view.design)
    if view.design["kind"] != Kind.TIME_TO_EVENT:
        interval = f"(95% interval {number_text(low)} to {number_text(high)})"
        per = compared if compared.startswith("per ") else f"for {compared}"
        said.append(f"{'+' * bool(effect > 0)}{number_text(effect)} {unit} {per} {interval}")
    if site.get("outcome_unit", "").startswith(("odds ratio", "hazard ratio")):
        ends = (site[f"outcome_{end}"] for end in ("effect", "low", "high"))
        said.append(f"{site['outcome_unit']}: {estimate_text(*ends)}")
    where = f"The strongest hit with a slope is {name}" + f" in {gene}" * bool(gene)
    return f"{where}: {'; '.join(said)}." if said else f"{where}."


def _sensitivity(view: View) -> Iterator[str]:
    checks = view.result.sensitivity_analyses.get(view.phenotype)
    if checks and len(holds := view.table("hits").get("holds_in", ())):
        count = sum(one == f"{len(checks)} of {len(checks)}" for one in holds)
        yield sensitivity_text(count, len(holds), checks)


def sensitivity_text(held: int, hits: int, checks: list[str]) -> str:
    return (
        f"Sensitivity: {held:,} of {counted(hits, 'hit')} held (p ≤ {CLEAR_SLOPE}, with the same "
        f"sign) in {few([f'“{name}”' for name in checks], 4)}."
    )


def _sets(view: View) -> Iterator[str]:
    if sets := view.table("sets"):
        best, tested = sets["set"][sets["q"] <= view.alpha], int(np.isfinite(sets["q"]).sum())
        named = f": {few(list(best), 3)}" * bool(len(best))
        yield f"Enriched: {len(best):,} of {counted(tested, 'set')}{named}."
