"""The engine's rule, applied to a term's sites, to its genes and to all its hits together."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from whichway.data.significance import q_values
from whichway.engine import verdict
from whichway.engine.verdict import BRIEF_VERDICT, OPPOSITE, OWN, SEPARATOR, UNDETERMINED, Answer
from whichway.methylation.directions import words
from whichway.methylation.directions.findings import Findings
from whichway.methylation.directions.words import name_in_scan
from whichway_core import Array, Claims, Columns, Evidence, Ints, Mask, Needs
from whichway_core.arrays import gather_columns
from whichway_core.evidence import BOTH, EFFECT_PARTS, EFFECTS, X_TO_Y
from whichway_core.offers import offers

REFUTING_LEVEL = 0.01


def blank_verdicts(rows: int, variants: Iterable[str] = ()) -> Columns:
    """The table's first columns, which programs can rely on even without genotypes."""
    texts = dict.fromkeys([*verdict.VERDICT, "variant", *variants], np.full(rows, "", object))
    effect = {EFFECTS[X_TO_Y] + part: np.full(rows, np.nan) for part in EFFECT_PARTS}
    return texts | effect | {EFFECTS[X_TO_Y] + "_unit": texts["variant"]}


def site_verdicts(found: Findings) -> Columns:
    """The columns of the table of directions, but for its labels."""
    rows, taken = len(found.hits.rows), [*words.LABELS, *found.variants, *found.statistics]
    answers = _answers(found, zip(found.evidence, found.claims, strict=True))
    decided = _decide(found, [*answers], rows, taken)
    return blank_verdicts(rows, found.variants) | found.variants | decided | found.statistics


def gene_verdicts(found: Findings, sites: Columns) -> Columns:
    """A verdict for each gene that has a hit, blank for the others, and counts of its sites' calls.

    A gene's sites support an arrow if any of them is called so, lean if any leans, and rule it out
    if all of them do. A site whose evidence conflicts leans both ways. The instrument's claim on
    their pool is weighed with that.
    """
    links, rows = found.links, found.hits.rows
    inside = np.flatnonzero(np.isin(links.sites, rows))
    genes, linked = links.genes[inside], rows.searchsorted(links.sites[inside])

    def count(among: Mask) -> Ints:
        return np.bincount(genes[among[linked]], minlength=len(links.names))

    def reason_at(among: Mask) -> Array:
        """For each gene, that of one such site: it names what the claim assumes."""
        reasons, chosen = np.full(len(links.names), "", object), among[linked]
        reasons[genes[chosen]] = sites["reason"][linked[chosen]]
        return reasons

    calls = [*map(name_in_scan, OPPOSITE), UNDETERMINED]
    counts = {f"n_{call}": count(sites["call"] == call) for call in calls}
    hits = count(np.ones(len(rows), bool))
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
    decided = _decide(found, [*answers, *_answers(found, pooled)], len(judged))
    brief = {name: decided[name] for name in BRIEF_VERDICT}
    return gather_columns([(judged, brief)], len(links.names)) | counts


def overall_verdict(found: Findings) -> dict[str, Any] | None:
    """On all of a term's hits together, for the record; None without an instrument or a hit."""
    if not (answers := [*_answers(found, found.pooled_claims(slice(-1, None)))]):
        return None
    # A sum of sites has no units, so only the columns under the evidence's own name are kept.
    kept = (*BRIEF_VERDICT, *(f"{answer.name}_" for answer in answers))
    decided = _decide(found, answers, 1)
    values = {n: one.tolist()[0] for n, one in decided.items() if n.startswith(kept)}
    known = {name: None if value != value else value for name, value in values.items()}
    return {"n_sites": int(found.pool_sizes[-1]), **known}


def _answers(found: Findings, said: Iterable[tuple[Evidence, Columns]]) -> Iterator[Answer]:
    """Under a scan's names. A supplied instrument that overshoots at any hit can only lean."""
    direct = [one[name] for one in found.claims if (name := f"{OWN}instruments_y_p_direct") in one]
    refuted = not found.inquiry.score and any((q_values(p) <= REFUTING_LEVEL).any() for p in direct)
    for evidence, given in said:
        claims = {
            OWN + name_in_scan(name.removeprefix(OWN)) if name.startswith(OWN) else name: column
            for name, column in given.items()
        }
        if claims and refuted and Needs.INSTRUMENTS_Y in evidence.needs:
            called = claims["supports"] != ""
            claims["leans"] = np.where(called, claims["supports"], claims["leans"])
            instead = {"supports": "", "reason": words.OTHER_ROUTES, "to_settle": words.OWN_SCORE}
            claims |= {name: np.where(called, text, claims[name]) for name, text in instead.items()}
        if claims:
            yield Answer(name_in_scan(evidence.name), claims, offers(evidence).fooled_by_markers)


def _decide(
    found: Findings, answers: Sequence[Answer], rows: int, taken: Sequence[str] = ()
) -> Columns:
    worded = words.words_for(found.inquiry.design.record, found.inquiry.scale)
    return verdict.decide(
        answers, rows, words=worded, markers_likely=True, lacking=found.inquiry.lacking, taken=taken
    )
