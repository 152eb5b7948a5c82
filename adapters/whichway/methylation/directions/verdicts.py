"""The engine's rule, applied to a term's sites, to its genes and to all its hits together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whichway.data.links import Links
from whichway.data.significance import q_values
from whichway.engine.verdict import (
    BRIEF_VERDICT,
    CONFLICT,
    OPPOSITE,
    OWN,
    SEPARATOR,
    UNDETERMINED,
    VERDICT,
    Answer,
    as_columns,
    decide,
)
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.jobs import Gathered
from whichway.methylation.directions.pooling import Pool
from whichway.methylation.directions.words import (
    AT_A_HIT,
    AT_EVERY_HIT,
    LABELS,
    LEANS_AT_A_HIT,
    OTHER_ROUTES,
    SCAN_WORDS,
    name_in_scan,
    words_for,
)
from whichway_core import Array, Claims, Columns, Evidence, Ints, Mask, Needs
from whichway_core.arrays import gather_columns
from whichway_core.evidence import BOTH, EFFECT_PARTS, EFFECTS, X_TO_Y

GENES_SITES = "sites"
REFUTING_LEVEL = 0.01


def is_refuted(inquiry: Inquiry, findings: Gathered) -> bool:
    """Whether a supplied instrument reaches some hit by more than the phenotype passes on."""
    p = [one[name] for one in findings.claims if (name := f"{OWN}instruments_y_p_direct") in one]
    return not inquiry.score and any((q_values(one) <= REFUTING_LEVEL).any() for one in p)


def site_verdicts(
    evidence: Sequence[Evidence],
    findings: Gathered | None,
    rows: int,
    inquiry: Inquiry | None = None,
) -> Columns:
    """The columns of the table of directions, but for its labels."""
    findings = findings or Gathered({}, {}, [])
    refuted = bool(inquiry and is_refuted(inquiry, findings))
    answers = [
        _answer(*one, refuted) for one in zip(evidence, findings.claims, strict=True) if one[1]
    ]
    variants = findings.variants or {"variant": np.empty(0, object)}
    decided = _decide(answers, rows, inquiry, [*LABELS, *variants, *findings.statistics])
    verdict = {name: decided[name] for name in VERDICT}
    # In the table even without genotypes, so that programs which read it can rely on them.
    effect = {
        EFFECTS[X_TO_Y] + part: np.full(rows, "", object)
        if part == "_unit"
        else np.full(rows, np.nan)
        for part in EFFECT_PARTS
    }
    return verdict | variants | effect | decided | findings.statistics


def gene_verdicts(
    evidence: Sequence[Evidence],
    links: Links,
    rows: Ints,
    sites: Columns,
    pool: Pool,
    refuted: bool,
) -> Columns:
    """A verdict for each gene that has a hit, blank for the others, and counts of its sites' calls.

    A gene's sites support an arrow if any of them is called so, lean if any leans, and rule it out
    if all of them do. A site whose evidence conflicts leans both ways. The instrument's claim on
    their pool is weighed with that.
    """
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
    disputed = np.array([reason.startswith(CONFLICT) for reason in sites["reason"]])
    answers = []
    for arrow in OPPOSITE:
        ours = name_in_scan(arrow)
        called = counts[f"n_{ours}"][judged] > 0
        excluded = (count(np.isin(sites["ruled_out"], [ours, BOTH])) == hits)[judged]
        leaning = (count((sites["leans"] == ours) | disputed) > 0)[judged] & ~any_call
        for_call = AT_A_HIT + SEPARATOR + reason_at(sites["call"] == ours)[judged]
        for_lean = LEANS_AT_A_HIT + SEPARATOR + reason_at(sites["leans"] == ours)[judged]
        reason = np.select(
            [called, any_call, leaning, excluded], [for_call, "", for_lean, AT_EVERY_HIT], ""
        )
        said = Claims(
            reason, _where(called, arrow), _where(excluded, arrow), leans=_where(leaning, arrow)
        )
        answers.append(Answer(GENES_SITES, as_columns(said, len(judged))))
    for one, claims in pool.claims(evidence, slice(-1)):
        placed = gather_columns([(judged.searchsorted(pool.genes), claims)], len(judged))
        answers.append(_answer(one, placed, refuted))
    decided = _decide(answers, len(judged), pool.inquiry)
    verdict = {name: decided[name] for name in BRIEF_VERDICT}
    return gather_columns([(judged, verdict)], len(links.names)) | counts


def overall_verdict(
    evidence: Sequence[Evidence], pool: Pool, refuted: bool
) -> dict[str, Any] | None:
    """On all of a term's hits together, for the record; None without an instrument or a hit."""
    answers = [_answer(*one, refuted) for one in pool.claims(evidence, slice(-1, None))]
    if not answers:
        return None
    # A sum of sites has no units, so only the columns under the evidence's own name are kept.
    kept = (*BRIEF_VERDICT, *(f"{answer.name}_" for answer in answers))
    decided = _decide(answers, 1, pool.inquiry)
    values = {n: one.tolist()[0] for n, one in decided.items() if n.startswith(kept)}
    known = {name: None if value != value else value for name, value in values.items()}
    return {"n_sites": int(pool.sizes[-1]), **known}


def _answer(evidence: Evidence, claims: Columns, refuted: bool) -> Answer:
    if refuted and Needs.INSTRUMENTS_Y in evidence.needs:
        called = claims["supports"] != ""
        claims = claims | {
            "supports": np.full(len(called), "", object),
            "leans": np.where(called, claims["supports"], claims["leans"]),
            "reason": np.where(called, OTHER_ROUTES, claims["reason"]),
            "to_settle": np.where(called, "genotypes with a GWAS of {y}", claims["to_settle"]),
        }
    renamed = {
        OWN + name_in_scan(name.removeprefix(OWN)) if name.startswith(OWN) else name: column
        for name, column in claims.items()
    }
    return replace(Answer.of(evidence, renamed), name=name_in_scan(evidence.name))


def _decide(
    answers: Sequence[Answer], rows: int, inquiry: Inquiry | None, taken: Sequence[str] = ()
) -> Columns:
    words = words_for(inquiry.design.record, inquiry.scale) if inquiry else SCAN_WORDS
    lacking = inquiry.lacking if inquiry else {}
    return decide(answers, rows, words=words, markers_likely=True, lacking=lacking, taken=taken)


def _where(mask: Mask, word: str) -> Array:
    return np.where(mask, word, "").astype(object)
