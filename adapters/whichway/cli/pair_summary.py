"""What `whichway pair` and `whichway pairwise` print."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from whichway.cli.terminal import console, table
from whichway.data.phrases import counted
from whichway.engine import defaults
from whichway.engine.methods import choose_method
from whichway.engine.verdict import SEPARATOR
from whichway.pairs.alignment import Pair
from whichway.pairs.estimate import Estimate
from whichway.pairs.evaluation import call_direction, evaluate
from whichway.present.wording import p_text, probability_text
from whichway.results.table_files import write_tsv
from whichway_core import Evidence, InputError, Registry, Statistic, Trait
from whichway_core.offers import offers

ALPHA = 0.05
MOST_SHOWN = 40


def show_pair(pair: Pair, registry: Registry, evidence: Sequence[Evidence], seed: int) -> None:
    """The two answers first, then every statistic."""
    if pair.x.levels and not pair.y.levels:  # The tests take their levels as y.
        pair = pair.swapped()
    screen, x, y = console(), pair.x.name, pair.y.name
    test = evaluate(pair, choose_method(registry, defaults.STATISTIC, None), seed)
    verdict = call_direction(pair, evidence, seed)
    dropped = test.get("dropped_covariates", {})
    kept = [covariate.name for covariate in pair.covariates if covariate.name not in dropped]
    screen.print(
        f"{x} and {y}: {test.n:,} complete rows"
        + (f" ({test.n_dropped:,} dropped for a missing value)" if test.n_dropped else "")
        + (f", adjusted for {', '.join(kept)}" if kept else ""),
        style="bold",
    )
    for name, reason in dropped.items():
        screen.print(f"Covariate {name!r} dropped ({reason}).")
    related = f"Yes, as a {test.pattern} pattern" if test.p <= ALPHA else "No evidence of it"
    screen.print(f"\nRelated?    {related} ({defaults.STATISTIC}, p = {p_text(test.log10_p)}).")
    screen.print("Which way?  " + f"\n{'':12}".join(_verdict_lines(pair, verdict)))
    for trait, heading in {
        Trait.DEPENDENCE: "Dependence: larger is more dependent.",
        Trait.DIRECTION: f"Direction: positive leans {x} → {y}. A sign alone is not a call.",
        Trait.ASYMMETRY: f"Asymmetry: positive makes {x} the better predictor, not the cause.",
    }.items():
        statistics = [
            one
            for one in registry.statistics.plugins.values()
            # A statistic that is `tuned` on many sites has nothing to add for one pair.
            if trait in one.traits
            and Trait.TIME_TO_EVENT not in one.traits
            and not offers(one).tuned
        ]
        rows = [_row(pair, registry, statistic, seed) for statistic in statistics]
        headers = ["statistic", "estimate", "95% interval", "p", "remarks"]
        shown = [index for index in range(len(headers)) if any(row[index] for row in rows)]
        screen.print(f"\n{heading}", style="bold")
        screen.print(table([headers[i] for i in shown], ([row[i] for i in shown] for row in rows)))


def _arrows(x: str, y: str) -> dict[str, str]:
    return {"x_to_y": f"{x} → {y}", "y_to_x": f"{y} → {x}"}


def _verdict_lines(pair: Pair, verdict: Estimate) -> Iterator[str]:
    x, y = pair.x.name, pair.y.name
    arrows = _arrows(x, y)
    # The pair may have been swapped, so its own x and y would mean nothing to the reader.
    spelt = dict(arrows)
    for side, name in (("x", x), ("y", y)):
        spelt[f"instruments_{side}"] = f"instruments of {name}"
        spelt[f"instrument of {side}"] = f"instrument of {name}"

    def in_names(text: str) -> str:
        return re.sub("|".join(spelt), lambda found: spelt[found[0]], text)

    yield in_names(f"{verdict.call}: {verdict.reason}.")
    if verdict.leans and verdict.call not in arrows:
        yield f"Leans {arrows[verdict.leans]}."
    if verdict.ruled_out:
        out = "both arrows, which leaves a common cause" if verdict.ruled_out == "both" else ""
        basis = verdict.basis.replace(SEPARATOR, " and ")
        yield in_names(f"Ruled out: {out or verdict.ruled_out} (basis: {basis}).")
    if verdict.get("model"):
        fits = (f"p = {verdict[f'p_{way}']:.2g} for {arrow}" for way, arrow in arrows.items())
        yield f"Fit of the {verdict.model} model: {', '.join(fits)}."
    for effect, side, cause, outcome in (
        ("causal_effect", "x", x, y),
        ("reverse_effect", "y", y, x),
    ):
        if not math.isnan(strength := verdict.get(f"instruments_{side}_f", math.nan)):
            size, low, high = (verdict[effect + end] for end in ("", "_low", "_high"))
            found = f"; effect on {outcome} {size:.3g} (95% interval {low:.3g} to {high:.3g})"
            yield f"Instruments of {cause}: F = {strength:.3g}{'' if math.isnan(low) else found}."
    if verdict.call in arrows and "instruments" not in verdict.basis:
        yield "No test on two variables can exclude a hidden common cause."


def _row(pair: Pair, registry: Registry, statistic: Statistic, seed: int) -> list[str]:
    inferences = [None, *filter(None, [offers(statistic).interval_inference])]
    details: dict[str, Any] = {}
    try:
        for inference in inferences:
            details |= evaluate(pair, choose_method(registry, statistic, inference), seed).details
    except InputError:
        return [statistic.name, "–", "", "", "not defined for these kinds of variable"]
    found = Estimate(statistic.name, details)
    remarks = [found.get("note", "")]
    if assumptions := found.get("assumptions"):
        remarks.append(
            "assumptions hold" if assumptions == "hold" else f"sign does not apply: {assumptions}"
        )
    if not math.isnan(found.get("effect", math.nan)):
        remarks.append(
            f"{pair.x.name} changes by {found.effect:.3g} (SE {found.se:.2g}) "
            f"per unit of {pair.y.name}"
        )
    if flag := found.get("p_flag"):
        remarks.append("p is extrapolated" if flag == "extrapolated" else "p is at its floor")
    return [
        statistic.name,
        "–" if math.isnan(found.estimate) else f"{found.estimate:.3g}",
        "" if math.isnan(found.low) else f"{found.low:.3g} to {found.high:.3g}",
        "" if math.isnan(found.log10_p) else p_text(found.log10_p),
        "; ".join(filter(None, remarks)),
    ]


def check_output(output: Path, source: Path) -> None:
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(f"The output {output} is the table itself. Choose another file.")
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"The output {output} must be a file in a folder that exists.")


def show_pairs(pairs: pd.DataFrame, alpha: float, output: Path | None) -> None:
    """The related pairs. All of them go to the `output`."""
    if output:
        write_tsv(pa.Table.from_pandas(pairs, preserve_index=False), output)
    screen, hits = console(), pairs[pairs["q"] <= alpha]
    tested = counted(int(pairs["p"].count()), "pair")
    screen.print(f"{len(hits):,} of {tested} are related at q ≤ {alpha:g}.", style="bold")
    for name, why in pairs.attrs["skipped"].items():
        screen.print(f"Column {name!r} left out ({why}).")
    for note, count in pairs["note"][pairs["p"].isna()].value_counts().items():
        screen.print(f"{counted(count, 'pair')} not tested: {note}")
    rows = []
    for one in hits.head(MOST_SHOWN).to_dict("records"):
        call = _arrows(one["x"], one["y"]).get(one["call"], one["call"])
        found = f"{one['n']:,}", one["pattern"], p_text(one["log10_p"]), probability_text(one["q"])
        rows.append([one["x"], one["y"], *found, call, one["reason"]])
    if rows:
        screen.print(table(["x", "y", "n", "pattern", "p", "q", "call", "reason"], rows))
    if len(hits) > MOST_SHOWN:
        screen.print(f"… and {len(hits) - MOST_SHOWN:,} more.")
    if (hits["basis"] != "").any():
        screen.print("Each call sees two columns alone, and cannot exclude a common cause.")
    screen.print(f"Every pair is in {output}." if output else "Add -o FILE to save every pair.")
