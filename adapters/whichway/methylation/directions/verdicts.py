"""The engine's rule, applied to a term's sites, to its genes and to all its hits together."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from whichway.engine import verdict
from whichway.engine.verdict import BRIEF_VERDICT, OPPOSITE, OWN, SEPARATOR, UNDETERMINED, Answer
from whichway.methylation.directions import words
from whichway.methylation.directions.findings import Findings
from whichway.methylation.directions.words import name_in_scan
from whichway_core import Array, Claims, Columns, Evidence, Ints, Mask
from whichway_core.arrays import gather_columns
from whichway_core.evidence import BOTH, EFFECT_PARTS, EFFECTS, X_TO_Y
from whichway_core.offers import offers


def blank_verdicts(rows: int, variants: Iterable[str] = ()) -> Columns:
    """The table's first columns, which programs can rely on even without genotypes."""
    texts = dict.fromkeys([*verdict.VERDICT, "variant", *variants], np.full(rows, "", object))
    effect = {EFFECTS[X_TO_Y] + part: np.full(rows, np.nan) for part in EFFECT_PARTS}
    return texts | effect | {EFFECTS[X_TO_Y] + "_unit": texts["variant"]}


def site_verdicts(found: Findings) -> Columns:
    """The columns of the table of directions, but for its labels."""
    rows, taken = len(found.hits.rows), [*words.LABELS, *found.variants, *found.statistics]
    answers = _answers(zip(found.evidence, found.claims, strict=True))
    decided = _decide(found, answers, rows, taken)
    return blank_verdicts(rows, found.variants) | found.variants | decided | found.statistics


def gene_verdicts(found: Findings, sites: Columns) -> Columns:
    """A verdict for each gene that has a hit, blank for the others, and counts of its sites' calls.

    A gene's sites support an arrow if any of them is called so, lean if any leans, and rule it out
    if all of them do. A site whose evidence conflicts leans both ways. The instrument's claim on
    their pool is weighed with that.
    """
    links, (genes, linked) = found.links, found.linked

    def count(among: Mask) -> Ints:
        return np.bincount(genes[among[linked]], minlength=len(links.names))

    def reason_at(among: Mask) -> Array:
        """For each gene, that of one such site: it names what the claim assumes."""
        reasons, chosen = np.full(len(links.names), "", object), among[linked]
        reasons[genes[chosen]] = sites["reason"][linked[chosen]]
        return reasons

    calls = [*map(name_in_scan, OPPOSITE), UNDETERMINED]
    counts = {f"n_{call}": count(sites["call"] == call) for call in calls}
    hits = np.bincount(genes, minlength=len(links.names))
    judged = np.flatnonzero(hits)
    if not len(judged):  # The usual case among a thousand terms, so it takes no memory.
        blank = np.broadcast_to(np.array("", object), len(links.names))
        return dict.fromkeys(BRIEF_VERDICT, blank) | counts

    any_call = (count(sites["call"] != UNDETERMINED) > 0)[judged]
    disputed = np.array([reason.startswith(verdict.CONFLICT) for reason in sites["reason"]])
    answers = []
    for arrow in OPPOSITE:
        ours = name_in_scan(arrow)
        called = counts[f"n_{ours}"][judged] > 0
        excluded = (count(np.isin(sites["ruled_out"], [ours, BOTH])) == hits)[judged]
        leaning = (count((sites["leans"] == ours) | disputed) > 0)[judged] & ~any_call
        for_call = words.AT_A_HIT + SEPARATOR + reason_at(sites["call"] == ours)[judged]
        for_lean = words.LEANS_AT_A_HIT + SEPARATOR + reason_at(sites["leans"] == ours)[judged]
        reasons: list[Any] = [for_call, "", for_lean, words.AT_EVERY_HIT]
        reason = np.select([called, any_call, leaning, excluded], reasons, "")
        supports, leans, against = (np.where(one, arrow, "") for one in (called, leaning, excluded))
        said = Claims(reason, supports, against, leans=leans)
        answers.append(Answer("sites", verdict.as_columns(said, len(judged))))
    pooled = (
        (one, gather_columns([(judged.searchsorted(found.genes), claims)], len(judged)))
        for one, claims in found.pooled_claims(slice(-1))
    )
    decided = _decide(found, [*answers, *_answers(pooled)], len(judged))
    brief = {name: decided[name] for name in BRIEF_VERDICT}
    return gather_columns([(judged, brief)], len(links.names)) | counts


def overall_verdict(found: Findings) -> dict[str, Any] | None:
    """On all of a term's hits together, for the record; None without an instrument or a hit."""
    if not (answers := _answers(found.pooled_claims(slice(-1, None)))):
        return None
    # A sum of sites has no units, so only the columns under the evidence's own name are kept.
    kept = (*BRIEF_VERDICT, *(f"{answer.name}_" for answer in answers))
    decided = _decide(found, answers, 1)
    values = {n: one.tolist()[0] for n, one in decided.items() if n.startswith(kept)}
    known = {name: None if value != value else value for name, value in values.items()}
    return {"n_sites": int(found.pool_sizes[-1]), **known}


def _answers(said: Iterable[tuple[Evidence, Columns]]) -> list[Answer]:
    """Of the kinds that were asked, under a scan's names."""

    def renamed(key: str) -> str:
        return OWN + name_in_scan(key.removeprefix(OWN)) if key.startswith(OWN) else key

    return [
        Answer(
            name_in_scan(evidence.name),
            {renamed(key): column for key, column in claims.items()},
            offers(evidence).fooled_by_markers,
        )
        for evidence, claims in said
        if claims
    ]


def _decide(
    found: Findings, answers: Sequence[Answer], rows: int, taken: Sequence[str] = ()
) -> Columns:
    worded = words.words_for(found.inquiry.design.record, found.inquiry.scale)
    return verdict.decide(
        answers, rows, words=worded, markers_likely=True, lacking=found.inquiry.lacking, taken=taken
    )
