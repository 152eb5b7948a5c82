"""The checks and the cell fractions, as they enter the designs."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from whichway.design.coding import build_designs
from whichway.design.designs import Design
from whichway.design.groups import phenotype_columns
from whichway.design.options import CELL_PREFIX, columns_in, expanded
from whichway.design.terms import Term
from whichway.facts import samples as facts
from whichway.methylation.scan import Scan
from whichway_core import Fact, Floats, InputError
from whichway_numerics.basis import NEGLIGIBLE, gram_schmidt
from whichway_numerics.residuals import centred, unit_residuals, without
from whichway_numerics.tails import FEWEST_FREEDOMS

CELL_TYPE = re.compile(
    r"((cell|pct|prop|frac|est)[a-z]*)?"
    r"(cd[48]\w{0,4}|b(cells?|mem|nv)?|nk|treg|nrbc|gr|mo|neu|eos|baso?|epi|ic|fib"
    r"|(gran|mono|neut|eosin|baso|lymph|leuk|epith)(ro|ul|o|el)*(cytes?|phils?|ial)?)"
    r"(t?cells?|pct|percent|prop(ortion)?|frac(tion)?|count)*"
)
"""How tables name a cell fraction, in small letters and without signs."""
SAME_FRACTION = 0.8
"""The correlation at which a covariate of any name is one of the fractions."""
FREEDOMS_PER_TYPE = 4
"""A smaller study cannot spare the degrees of freedom, and relies on its hidden factors."""
MOSTLY_CELLS = 0.8
"""The share of the phenotype past which the fractions leave too little of it to test."""
FAILED = "failed a sample check"


def examined_designs(scan: Scan) -> tuple[list[Design], list[Fact]]:
    """Every term's designs, among the samples that passed, and with any fractions."""
    samples, checked = scan.cohort.samples, scan.checked
    names = [str(name) for name in samples.columns]
    checked = pd.DataFrame({"passed": True}, samples.index) if checked is None else checked
    fractions, passed = checked.filter(regex=f"^{CELL_PREFIX}"), np.flatnonzero(checked["passed"])
    terms = [
        _without_rivals(one, names, list(fractions.columns))
        for one in scan.plan.settings.terms(names)
    ]
    # Unless the first pass has changed them, these are the designs that were foreseen.
    build = partial(build_designs, samples.iloc[passed], terms)
    designs = scan.once(("designs", passed.tobytes(), repr([names, terms])), build)
    if failed := len(samples) - len(passed):
        designs = [
            replace(one, samples=passed[one.samples]).noting(
                dropped_samples={FAILED: failed} | one.record["dropped_samples"]
            )
            for one in designs
        ]
    if fractions.empty:
        return designs, []
    is_named = scan.plan.settings.samples.cells is not None
    outcomes = [_with_fractions(design, fractions, names, is_named) for design in designs]
    return [design for design, _ in outcomes], [fact for _, fact in outcomes if fact]


def _without_rivals(term: Term, names: list[str], fractions: list[str]) -> Term:
    """Fractions sum to 1, so the others would determine one that is the phenotype."""
    if term.phenotype not in fractions:
        return term
    covariates = (name for entry in term.covariates for name in expanded(entry, names))
    return replace(term, covariates=[name for name in covariates if name not in fractions])


def _with_fractions(
    design: Design, fractions: pd.DataFrame, names: list[str], is_named: bool
) -> tuple[Design, Fact | None]:
    term, given = design.term, design.covariates
    if term.factors == 0 and not is_named:
        return design, None
    fractions = fractions.iloc[design.samples]
    freedom = len(fractions) - given.plain.shape[1] - phenotype_columns(design).shape[1]
    events = freedom if design.y.events is None else int(design.y.events.sum())
    reason = ""
    if any(_names_cells(name, fractions) for name in columns_in([term.phenotype], names)):
        reason = "the phenotype is a cell fraction"
    elif _has_fractions(design, fractions):
        reason = "the study gives some as covariates"
    elif not is_named and min(freedom, events) < FREEDOMS_PER_TYPE * fractions.shape[1]:
        reason = "the study is too small for them"
    if reason:
        return design, facts.CellsNotAdded(term=design.phenotype, reason=reason)
    added = _independent(fractions, given.plain)
    if freedom - len(added) < FEWEST_FREEDOMS:
        raise InputError(
            f"{design.phenotype!r}: too few samples ({len(fractions)}) for {len(added)} cell "
            "fractions as covariates. Leave `cells` out."
        )
    design, y = design.adjusted_for(added), phenotype_columns(design)
    before, after = (np.sum(without(y, one.plain) ** 2) for one in (given, design.covariates))
    explained = 1 - (after / (freedom + 1 - len(added))) / (before / (freedom + 1))
    fact = facts.MostlyCells(term=design.phenotype, share=float(explained))
    return design, fact if explained > MOSTLY_CELLS else None


def _names_cells(name: str, fractions: pd.DataFrame) -> bool:
    return name in fractions or bool(CELL_TYPE.fullmatch(re.sub(r"[\W_]", "", name.lower())))


def _has_fractions(design: Design, fractions: pd.DataFrame) -> bool:
    """By their names or their values. One count of cells, such as a CD4 count, is not enough."""
    numeric = [name for name, kind in design.record["covariates"].items() if kind == "numeric"]
    constant = design.covariates.plain[:, :1]
    ours = unit_residuals(fractions.to_numpy().T, constant)
    likeness = np.abs(unit_residuals(design.covariates.curved.T, constant) @ ours.T)
    by_value = np.sum(likeness.max(axis=1) > SAME_FRACTION)
    by_name = sum(_names_cells(name, fractions) for name in numeric)
    is_chosen = any(name in fractions for name in numeric)
    return is_chosen or max(by_name, by_value) >= min(2, fractions.shape[1] - 1)


def _independent(fractions: pd.DataFrame, basis: Floats) -> dict[str, Floats]:
    """All but the commonest type, which the others determine. An unknown fraction is the mean."""
    means = fractions.mean().fillna(0)
    others = fractions.fillna(means).drop(columns=means.idxmax())
    columns = centred(others.to_numpy().T).T
    lengths = gram_schmidt(basis, columns, NEGLIGIBLE * np.linalg.norm(columns, axis=0))[1]
    return {name: others[name].to_numpy() for name in others.columns[lengths > 0]}
