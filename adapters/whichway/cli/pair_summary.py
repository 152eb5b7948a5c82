"""What `whichway pair` prints: the two answers first, then every statistic."""

import math
from typing import Any

from whichway.cli.terminal import console, table
from whichway.engine.plan import choose_method
from whichway.pairs import call_direction, evaluate
from whichway.pairs.alignment import Pair
from whichway.pairs.estimate import Estimate
from whichway.present.wording import p_text
from whichway_core import InputError, Registry, Statistic, Trait

ALPHA = 0.05


def show_pair(pair: Pair, registry: Registry, seed: int) -> None:
    if pair.x.levels and not pair.y.levels:  # The tests take their levels as y.
        pair = pair.swapped()
    screen, x, y = console(), pair.x.name, pair.y.name
    test = evaluate(pair, choose_method(registry, "spectral", None), seed)
    verdict = call_direction(pair, seed)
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
    arrows = {"x_to_y": f"{x} → {y}", "y_to_x": f"{y} → {x}"}
    screen.print(f"\nRelated?    {related} (spectral, p = {p_text(test.log10_p)}).")
    screen.print(f"Which way?  {arrows.get(verdict.call, 'undetermined')}: {verdict.reason}.")
    if verdict.model:
        fits = ", ".join(
            f"p = {verdict[f'p_{way}']:.2g} for {arrow}" for way, arrow in arrows.items()
        )
        screen.print(f"            Fit of the {verdict.model} model: {fits}.")
    if verdict.call in arrows:
        screen.print("            No test on two variables can exclude a hidden common cause.")
    for trait, heading in {
        Trait.DEPENDENCE: "Dependence: larger is more dependent.",
        Trait.DIRECTION: f"Direction: positive leans {x} → {y}. A sign alone is not a call.",
        Trait.ASYMMETRY: f"Asymmetry: positive makes {x} the better predictor, not the cause.",
    }.items():
        statistics = [one for one in registry.statistics.plugins.values() if trait in one.traits]
        rows = [_row(pair, registry, statistic, seed) for statistic in statistics]
        headers = ["statistic", "estimate", "95% interval", "p", "remarks"]
        shown = [index for index in range(len(headers)) if any(row[index] for row in rows)]
        screen.print(f"\n{heading}", style="bold")
        screen.print(table([headers[i] for i in shown], ([row[i] for i in shown] for row in rows)))


def _row(pair: Pair, registry: Registry, statistic: Statistic, seed: int) -> list[str]:
    inferences = [
        None,
        *(["split"] if Trait.DEPENDENCE | Trait.CROSS_FITTED in statistic.traits else []),
    ]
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
