"""The engine's rule, applied to a term's sites, to its genes and to all its hits together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whichway.data.links import Links
from whichway.engine.verdict import OPPOSITE, UNDETERMINED, VERDICT, Answer, decide
from whichway.methylation.directions.jobs import Findings
from whichway.methylation.directions.pooling import Pool
from whichway.methylation.directions.words import (
    AT_A_HIT,
    AT_EVERY_HIT,
    LABELS,
    name_in_scan,
    phrases_in_scan,
)
from whichway_core import Array, Columns, Evidence, Ints, Mask
from whichway_core.arrays import gather_columns
from whichway_core.evidence import BOTH

# In the table even without genotypes, so that programs which read it can rely on them.
CAUSAL_EFFECT = ("causal_effect", "causal_effect_low", "causal_effect_high")
GENES_SITES = "sites"


def site_verdicts(evidence: Sequence[Evidence], findings: Findings | None, rows: int) -> Columns:
    """The columns of the table of directions, but for its labels."""
    findings = findings or Findings({}, {}, [])
    answers = [_answer(*one) for one in zip(evidence, findings.claims, strict=True) if one[1]]
    variants = findings.variants or {"variant": np.empty(0, object)}
    decided = _decide(answers, rows, [*LABELS, *variants, *findings.statistics])
    verdict = {name: decided[name] for name in VERDICT}
    effect = {name: decided.get(name, np.full(rows, np.nan)) for name in CAUSAL_EFFECT}
    return verdict | variants | effect | decided | findings.statistics


def gene_verdicts(
    evidence: Sequence[Evidence], links: Links, rows: Ints, sites: Columns, pool: Pool
) -> Columns:
    """A verdict for each gene that has a hit, blank for the others, and counts of its sites' calls.

    A gene's sites support an arrow if any of them is called so, and rule it out if all of them
    do. The instrument's claim on their pool is weighed with that.
    """
    inside = np.flatnonzero(np.isin(links.sites, rows))
    genes, linked = links.genes[inside], rows.searchsorted(links.sites[inside])

    def count(among: Mask) -> Ints:
        return np.bincount(genes[among[linked]], minlength=len(links.names))

    calls = [*map(name_in_scan, OPPOSITE), UNDETERMINED]
    counts = {f"n_{call}": count(sites["call"] == call) for call in calls}
    hits = count(np.ones(len(rows), bool))
    judged = np.flatnonzero(hits)
    if not len(judged):  # The usual case among a thousand terms, so it takes no memory.
        blank = np.broadcast_to(np.array("", object), len(links.names))
        return dict.fromkeys(VERDICT, blank) | counts

    any_call = (count(sites["call"] != UNDETERMINED) > 0)[judged]
    answers = []
    for arrow in OPPOSITE:
        ours = name_in_scan(arrow)
        called = counts[f"n_{ours}"][judged] > 0
        excluded = (count(np.isin(sites["ruled_out"], [ours, BOTH])) == hits)[judged]
        claims = {
            "reason": np.select(
                [called, any_call, excluded], [AT_A_HIT, "", AT_EVERY_HIT], ""
            ).astype(object),
            "supports": _where(called, arrow),
            "rules_out": _where(excluded, arrow),
        }
        answers.append(Answer(GENES_SITES, claims))
    for one, claims in pool.claims(evidence, slice(-1)):
        placed = gather_columns([(judged.searchsorted(pool.genes), claims)], len(judged))
        answers.append(_answer(one, placed))
    decided = _decide(answers, len(judged))
    verdict = {name: decided[name] for name in VERDICT}
    return gather_columns([(judged, verdict)], len(links.names)) | counts


def overall_verdict(evidence: Sequence[Evidence], pool: Pool) -> dict[str, Any] | None:
    """On all of a term's hits together, for the record; None without an instrument or a hit."""
    answers = [_answer(*one) for one in pool.claims(evidence, slice(-1, None))]
    if not answers:
        return None
    # A sum of sites has no units, so only the columns under the evidence's own name are kept.
    kept = (*VERDICT, *(f"{answer.name}_" for answer in answers))
    values = {n: one.tolist()[0] for n, one in _decide(answers, 1).items() if n.startswith(kept)}
    known = {name: None if value != value else value for name, value in values.items()}
    return {"n_sites": int(pool.sizes[-1]), **known}


def _answer(evidence: Evidence, claims: Columns) -> Answer:
    renamed = {name_in_scan(name): column for name, column in claims.items()}
    return replace(Answer.of(evidence, renamed), name=name_in_scan(evidence.name))


def _decide(answers: Sequence[Answer], rows: int, taken: Sequence[str] = ()) -> Columns:
    decided = decide(answers, rows, x_may_be_marker=True, taken=taken)
    phrased = (*VERDICT, *(f"{answer.name}_reason" for answer in answers))
    return decided | {name: phrases_in_scan(decided[name]) for name in phrased}


def _where(mask: Mask, word: str) -> Array:
    return np.where(mask, word, "").astype(object)
