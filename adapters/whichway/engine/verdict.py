"""The one rule that turns the claims of every kind of evidence into a verdict on direction.

`ask` gathers one kind's claims, block by block. `decide` needs all the rows at once, for the
false-discovery rate. `judge` does both for a single question.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whichway.data.p_values import SMALLEST_P
from whichway.data.significance import q_values
from whichway.engine.blocks import blaming
from whichway_core import About, Array, Columns, Evidence, Floats, PluginError, Question
from whichway_core.evidence import BOTH, X_TO_Y, Y_TO_X
from whichway_core.offers import offers

UNDETERMINED = "undetermined"
OPPOSITE = {X_TO_Y: Y_TO_X, Y_TO_X: X_TO_Y}
VERDICT = ("call", "ruled_out", "basis", "reason")
SEPARATOR = "; "
FALSE_DISCOVERY_RATE = 0.05
# Marks a plugin's own columns among its claims, so that the two cannot collide.
OWN = "own:"

CONFLICT = "evidence conflicts"
MARKER = "could be a common cause"
BY_CHANCE = "could be chance among the hits"
NOT_ASKED = "no evidence to weigh"
ABOUT = About(
    methods="A direction was called where some evidence supported it and none ruled it out.",
    columns={
        "call": "The arrow that the evidence supports, or undetermined.",
        "ruled_out": "The arrows that do not explain the relation. With both ruled out, a common "
        "cause is left.",
        "basis": "The kinds of evidence behind the call, or behind what is ruled out.",
        "reason": "Why, in a phrase from each kind of evidence.",
    },
    terms={
        CONFLICT: "One kind of evidence supports an arrow that another rules out. The effect may "
        "run both ways, or an assumption fails.",
        MARKER: "The reverse is ruled out. But a close marker of the true cause, such as a "
        "genotype or a cell type, would look just the same as the cause.",
        BY_CHANCE: "The claim does not survive the false-discovery rate over all that were tested.",
        NOT_ASKED: "None of the chosen kinds of evidence has the inputs that it needs.",
    },
)


@dataclass(frozen=True, eq=False)
class Answer:
    """What `ask` gave for all the rows, and from whom."""

    name: str
    claims: Mapping[str, Array]
    fooled_by_markers: bool = False

    @classmethod
    def of(cls, evidence: Evidence, claims: Mapping[str, Array]) -> Self:
        """Under the plugin's own name."""
        return cls(evidence.name, claims, offers(evidence).fooled_by_markers)


def judge(evidence: Sequence[Evidence], question: Question) -> Columns:
    """The verdict on each row, from each kind of evidence whose inputs the question holds."""
    asked = [one for one in evidence if question.offers(one.needs)]
    return decide([Answer.of(one, ask(one, question)) for one in asked], len(question.x))


def ask(evidence: Evidence, question: Question) -> Columns:
    """One kind's claims, checked, as flat columns that can be saved and joined."""
    rows = len(question.x)
    with blaming(f"The evidence {evidence.name!r}"):
        claims = evidence.weigh(question)
        columns = {
            "reason": _column("reason", claims.reason, rows),
            "supports": _arrows("supports", claims.supports, rows, [*OPPOSITE]),
            "rules_out": _arrows("rules_out", claims.rules_out, rows, [*OPPOSITE, BOTH]),
        }
        if claims.p is not None:
            p = _column("p", claims.p, rows).astype(float)
            if ((p < 0) | (p > 1)).any():
                raise PluginError("it gave a p-value outside 0 to 1.")
            columns["p"] = np.maximum(p, SMALLEST_P)
        own = {OWN + name: _column(name, one, rows) for name, one in claims.columns.items()}
    return columns | own


def decide(
    answers: Sequence[Answer],
    rows: int,
    *,
    x_may_be_marker: bool = False,
    taken: Collection[str] = (),
) -> Columns:
    """Weigh all the claims on each row.

    An arrow is called where something supports it and nothing rules it out. Support for one arrow
    rules out the other. Where claims contradict each other, none of them stands.

    Parameters
    ----------
    answers
        One for each kind of evidence that was asked.
    rows
        The number of rows.
    x_may_be_marker
        True in a scan. Evidence that is fooled by markers then cannot support x → y.
    taken
        Names that the caller's own columns have.

    Returns
    -------
    `call`, `ruled_out`, `basis` and `reason`; then each kind's own columns, `<name>_reason` and,
    for a test, `<name>_p` and `<name>_q`.
    """
    details: Columns = {}
    voices: list[list[Voice]] = []
    for answer in answers:
        claims = answer.claims
        ours = {"reason": claims["reason"]}
        if "p" in claims:
            ours |= {"p": claims["p"], "q": _claims_q(claims)}
        details |= {f"{answer.name}_{name}": column for name, column in ours.items()}
        stands = ours["q"] <= FALSE_DISCOVERY_RATE if "q" in ours else np.ones(rows, bool)
        fooled = x_may_be_marker and answer.fooled_by_markers
        said = zip(claims["reason"], claims["supports"], claims["rules_out"], stands, strict=True)
        voices.append([_voice(answer.name, *one, fooled=fooled) for one in said])

    own: Columns = {}
    for answer in answers:
        for key in (key for key in answer.claims if key.startswith(OWN)):
            name = key.removeprefix(OWN)
            while name in (*VERDICT, *taken, *details, *own):
                name = f"{answer.name}_{name}"
            own[name] = answer.claims[key]

    verdicts = [_verdict([voice[row] for voice in voices]) for row in range(rows)]
    table = np.array(verdicts, object).reshape(rows, len(VERDICT))
    return dict(zip(VERDICT, table.T, strict=True)) | own | details


@dataclass(frozen=True)
class Voice:
    """What one kind of evidence is allowed to say of one row."""

    name: str
    reasons: tuple[str, ...]
    supports: str = ""
    against: frozenset[str] = frozenset()


def _voice(
    name: str, reason: str, supports: str, rules_out: str, stands: bool, *, fooled: bool
) -> Voice:
    against = frozenset(
        arrow for arrow in OPPOSITE if rules_out in (arrow, BOTH) or supports == OPPOSITE[arrow]
    )
    if against and not stands:
        return Voice(name, (BY_CHANCE,))
    if fooled and supports == X_TO_Y:
        return Voice(name, (reason, MARKER), "", against)
    return Voice(name, (reason,), supports, against)


def _verdict(voices: Sequence[Voice]) -> tuple[str, str, str, str]:
    """One row's `call`, `ruled_out`, `basis` and `reason`."""
    claiming = [voice for voice in voices if voice.against]
    supported = {voice.supports for voice in claiming if voice.supports}
    against = {arrow for voice in claiming for arrow in voice.against}
    basis = SEPARATOR.join(dict.fromkeys(voice.name for voice in claiming))
    if supported & against:
        return (
            UNDETERMINED,
            "",
            basis,
            SEPARATOR.join([CONFLICT, *dict.fromkeys(map(_side, claiming))]),
        )
    # A call needs only its own grounds. Without one, each kind says what held it back.
    reasons = [reason for voice in (claiming if supported else voices) for reason in voice.reasons]
    shown = dict.fromkeys(one for one in reasons if one and not (supported and one == MARKER))
    return (
        supported.pop() if supported else UNDETERMINED,
        BOTH if len(against) > 1 else "".join(against),
        basis,
        SEPARATOR.join(shown) if voices else NOT_ASKED,
    )


def _side(voice: Voice) -> str:
    if voice.supports:
        return f"{voice.name}: for {voice.supports}"
    return f"{voice.name}: against {' and '.join(sorted(voice.against))}"


def _claims_q(claims: Mapping[str, Array]) -> Floats:
    """Benjamini and Hochberg's, for each claim; NaN without one.

    Support and ruling out are separate families, or many sound exclusions would pay for a few
    false arrows.
    """
    p, supporting = claims["p"], claims["supports"] != ""
    tested, q = ~np.isnan(p), np.full(len(p), np.nan)
    for family in (supporting, ~supporting & (claims["rules_out"] != "")):
        if (family & tested).any():
            adjusted = q_values(np.where(family, p, 1)[tested], "fdr_bh")
            q[family & tested] = adjusted[family[tested]]
    return q


def _column(name: str, values: object, rows: int) -> Array:
    array = np.asarray(values)
    if array.shape != (rows,):
        raise PluginError(f"its {name!r} has shape {array.shape} for {rows} rows.")
    return array.astype(object) if array.dtype.kind in "UT" else array


def _arrows(name: str, values: Array | None, rows: int, allowed: list[str]) -> Array:
    arrows = np.full(rows, "", object) if values is None else _column(name, values, rows)
    if unknown := set(arrows) - {"", *allowed}:
        raise PluginError(f"its {name!r} holds {unknown.pop()!r}. Give '' or one of {allowed}.")
    return arrows
