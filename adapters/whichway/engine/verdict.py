"""The one rule that turns the claims of every kind of evidence into a verdict on direction.

`ask` gathers one kind's claims, block by block. `decide` needs all the rows at once, for the
false-discovery rate. `judge` does both for a single question.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from whichway.data.p_values import SMALLEST_P
from whichway.data.significance import q_values
from whichway.engine.blocks import apart_from, blaming
from whichway_core import About, Array, Claims, Columns, Evidence, Floats, PluginError, Question
from whichway_core.arrays import gather_columns
from whichway_core.evidence import BOTH, EFFECT_PARTS, EFFECTS, X_TO_Y, Y_TO_X
from whichway_core.offers import offers

UNDETERMINED = "undetermined"
OPPOSITE = {X_TO_Y: Y_TO_X, Y_TO_X: X_TO_Y}
BRIEF_VERDICT = ("call", "leans", "ruled_out", "basis", "reason")
VERDICT = (*BRIEF_VERDICT, "to_settle")
SAID = ("reason", "to_settle", "supports", "leans", "rules_out")
SEPARATOR = "; "
FALSE_DISCOVERY_RATE = 0.05
# Marks a plugin's own columns among its claims, so that the two cannot collide.
OWN = "own:"

PAIR_WORDS = {
    **{word: word for word in ("x", "y", *OPPOSITE)},
    **{f"{side}_scale": side for side in "xy"},
    **{f"per_{side}": f"per unit of {side}" for side in "xy"},
    **{f"instrument_{side}": f"instrument of {side}" for side in "xy"},
}
"""What each placeholder becomes for one pair. A scan has words of its own."""

CONFLICT = "evidence conflicts"
MARKER = "could be a common cause"
BY_CHANCE = "could be chance among the hits"
NOT_ASKED = "no evidence to weigh"
ABOUT = About(
    methods="A direction was called where some evidence supported it and none ruled it out. It was "
    "said to lean where the evidence favoured it, but had another explanation too.",
    columns={
        "call": "The arrow whose evidence survived a test of the other explanations, or "
        "undetermined.",
        "leans": "The arrow that the evidence favours. Without a call, something else could "
        "explain that, and the reason says what.",
        "ruled_out": "The arrows that do not explain the relation. With both ruled out, a common "
        "cause is left.",
        "basis": "The kinds of evidence behind the verdict.",
        "reason": "Why, in a phrase from each kind of evidence.",
        "to_settle": "What could decide a relation that has no call.",
    },
    terms={
        CONFLICT: "The kinds of evidence point opposite ways. The effect may run both ways, or an "
        "assumption fails.",
        MARKER: "The reverse is ruled out. But a close marker of the true cause, such as a "
        "genotype or a cell type, would look just the same as the cause.",
        BY_CHANCE: "The claim does not survive the false-discovery rate over all that were tested.",
        NOT_ASKED: "None of the chosen kinds of evidence has the inputs that it needs.",
    },
)
MORE_SAMPLES = "more samples"
THE_COMMON_CAUSE = "the common cause, measured and added as a covariate"
OTHER_EVIDENCE = "evidence of another kind, such as an experiment"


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
    lacking = {
        X_TO_Y: "" if question.instruments_x else "an {instrument_x}",
        Y_TO_X: "" if question.instruments_y else "an {instrument_y}",
    }
    answers = [Answer.of(one, ask(one, question)) for one in asked]
    return decide(answers, len(question.x), lacking=lacking)


def ask(evidence: Evidence, question: Question) -> Columns:
    """One kind's claims, checked, as flat columns that can be saved and joined."""
    with blaming(f"The evidence {evidence.name!r}"):
        return as_columns(evidence.weigh(question), len(question.x))


def ask_some(
    evidence: Evidence, question: Question, lacks: Array, would_serve: Mapping[str, str]
) -> Columns:
    """As `ask`, for rows of which some lack an input. The question is of those whose lack is ""."""
    lacking = lacks != ""
    wanted = np.array([would_serve[lack] for lack in lacks[lacking]], object)
    unasked = as_columns(Claims(lacks[lacking], to_settle=wanted), len(wanted))
    asked = {} if lacking.all() else ask(evidence, question)
    pieces = [(np.flatnonzero(lacking), unasked), (np.flatnonzero(~lacking), asked)]
    return gather_columns(pieces, len(lacks))


def as_columns(claims: Claims, rows: int) -> Columns:
    """The claims of an `Answer`."""
    columns = {
        "reason": _column("reason", claims.reason, rows),
        "supports": _arrows("supports", claims.supports, rows, [*OPPOSITE]),
        "leans": _arrows("leans", claims.leans, rows, [*OPPOSITE]),
        "rules_out": _arrows("rules_out", claims.rules_out, rows, [*OPPOSITE, BOTH]),
        "to_settle": _texts("to_settle", claims.to_settle, rows),
    }
    if claims.p is not None:
        p = _column("p", claims.p, rows).astype(float)
        if ((p < 0) | (p > 1)).any():
            raise PluginError("it gave a p-value outside 0 to 1.")
        columns["p"] = np.maximum(p, SMALLEST_P)
    return columns | {OWN + name: _column(name, one, rows) for name, one in claims.columns.items()}


def decide(
    answers: Sequence[Answer],
    rows: int,
    *,
    words: Mapping[str, str] = PAIR_WORDS,
    markers_likely: bool = False,
    lacking: Mapping[str, str] | None = None,
    taken: Collection[str] = (),
) -> Columns:
    """Weigh all the claims on each row.

    An arrow is called where something supports it and nothing rules it out, and the reverse is
    then ruled out. Failing a call, it leans where something favours it and nothing rules it out.
    Where support meets an exclusion, or both arrows are favoured, none of the claims stands.

    Parameters
    ----------
    answers
        One for each kind of evidence that was asked.
    rows
        The number of rows.
    words
        What the placeholders become, and the arrows.
    markers_likely
        True in a scan. The support of evidence that is fooled by markers then only leans.
    lacking
        For each arrow, an input that would test it and was not given.
    taken
        Names that the caller's own columns have.

    Returns
    -------
    The columns of `VERDICT`; each arrow's effect, where some kind estimates it; then each kind's
    own columns, `<name>_reason` and, for a test, `<name>_p` and `<name>_q`.
    """
    details: Columns = {}
    voices, voice = list[list[Voice]](), cache(_voice)
    for answer in answers:
        claims = answer.claims
        ours = {"reason": _worded(claims["reason"], words)}
        if "p" in claims:
            ours |= {"p": claims["p"], "q": _claims_q(claims)}
        details |= {f"{answer.name}_{name}": column for name, column in ours.items()}
        stands = ours["q"] <= FALSE_DISCOVERY_RATE if "q" in ours else np.ones(rows, bool)
        fooled = markers_likely and answer.fooled_by_markers
        said = zip(*(claims[name] for name in SAID), stands.tolist(), strict=True)
        voices.append([voice(answer.name, fooled, *row) for row in said])

    @cache  # Most rows say the same as some other.
    def worded_verdict(*heard: Voice) -> tuple[str, ...]:
        *arrows, basis, reason, to_settle = _verdict(heard, lacking or {})
        # Two phrases may prove the same once they are worded.
        texts = (_listed([fill(text, words)]) for text in (reason, to_settle))
        return *(words.get(arrow, arrow) for arrow in arrows), basis, *texts

    verdicts = [worded_verdict(*(one[row] for one in voices)) for row in range(rows)]
    table = np.array(verdicts, object).reshape(rows, len(VERDICT))
    verdict = dict(zip(VERDICT, table.T, strict=True))
    own: Columns = {}
    for arrow in EFFECTS:
        own |= _effect(arrow, answers, verdict["ruled_out"], words)
    effects = set(own)
    for answer in answers:
        names = (key.removeprefix(OWN) for key in answer.claims if key.startswith(OWN))
        its = {name: answer.claims[OWN + name] for name in names if name not in effects}
        own |= apart_from({*VERDICT, *taken, *details, *own}, its, answer.name)
    return verdict | own | details


def fill(text: str, words: Mapping[str, str]) -> str:
    """The text with these placeholders filled. Other braces stay, since they may name options."""
    return re.sub(r"\{(\w+)\}", lambda found: words.get(found[1], found[0]), text)


class Voice(NamedTuple):
    """What one kind of evidence is allowed to say of one row. Support is a lean too."""

    name: str
    reason: str
    to_settle: str
    supports: str = ""
    leans: str = ""
    against: frozenset[str] = frozenset()


def _voice(name: str, fooled: bool, *said: str) -> Voice:
    """From one row's entries for `SAID`, and then whether they stand."""
    reason, to_settle, supports, leans, rules_out, stands = said
    against = frozenset(
        arrow for arrow in OPPOSITE if rules_out in (arrow, BOTH) or supports == OPPOSITE[arrow]
    )
    if (against or leans) and not stands:
        return Voice(name, BY_CHANCE, MORE_SAMPLES)
    if fooled and supports:
        return Voice(name, reason + SEPARATOR + MARKER, to_settle, "", supports, against)
    return Voice(name, reason, to_settle, supports, supports or leans, against)


def _verdict(voices: Sequence[Voice], lacking: Mapping[str, str]) -> tuple[str, ...]:
    """One row's entries for `VERDICT`."""
    supported = {voice.supports for voice in voices} - {""}
    favoured = {voice.leans for voice in voices} - {""}
    against = {arrow for voice in voices for arrow in voice.against}
    if supported & against or len(favoured) > 1:
        claiming = [voice for voice in voices if voice.against or voice.leans]
        basis, sides = _listed(voice.name for voice in claiming), map(_side, claiming)
        return UNDETERMINED, "", "", basis, _listed([CONFLICT, *sides]), OTHER_EVIDENCE

    leans = "".join(favoured - against)
    ruled_out = BOTH if len(against) > 1 else "".join(against)
    grounds = [voice for voice in voices if voice.against or (leans and voice.leans == leans)]
    basis = _listed(voice.name for voice in grounds)
    if supported:
        reasons = (voice.reason.removesuffix(SEPARATOR + MARKER) for voice in grounds)
        return leans, leans, ruled_out, basis, _listed(reasons), ""
    wanted = [voice.to_settle for voice in voices]
    wanted += [text for arrow, text in lacking.items() if arrow not in against]
    to_settle = THE_COMMON_CAUSE if ruled_out == BOTH else _listed(wanted) or OTHER_EVIDENCE
    # An arrow needs only its own grounds. Without one, each kind says what held it back.
    reason = _listed(one.reason for one in (grounds if leans else voices)) if voices else NOT_ASKED
    return UNDETERMINED, leans, ruled_out, basis, reason, to_settle


def _side(voice: Voice) -> str:
    arrows = [voice.leans] if voice.leans else sorted(voice.against)
    placeholders = " and ".join(f"{{{arrow}}}" for arrow in arrows)
    return f"{voice.name}: {'for' if voice.leans else 'against'} {placeholders}"


def _effect(
    arrow: str, answers: Sequence[Answer], ruled_out: Array, words: Mapping[str, str]
) -> Columns:
    """The first estimate from a kind that favours the arrow, or else from any kind.

    There is none where the arrow is ruled out, since a number there would be read as an effect.
    """
    names = [EFFECTS[arrow] + part for part in EFFECT_PARTS]
    estimates = [answer.claims for answer in answers if OWN + names[0] in answer.claims]
    unfilled, pieces = ~np.isin(ruled_out, [words.get(arrow, arrow), BOTH]), []
    for must_favour in (True, False):
        for claims in estimates:
            favours = (claims["supports"] == arrow) | (claims["leans"] == arrow)
            chosen = unfilled & np.isfinite(claims[OWN + names[0]]) & (favours == must_favour)
            unfilled &= ~chosen
            given = {name: claims[OWN + name][chosen] for name in names if OWN + name in claims}
            pieces.append((np.flatnonzero(chosen), given))
    columns = gather_columns(pieces, len(ruled_out))
    return {n: _worded(one, words) if one.dtype == object else one for n, one in columns.items()}


def _claims_q(claims: Mapping[str, Array]) -> Floats:
    """Benjamini and Hochberg's, for each claim; NaN without one.

    Favouring and ruling out are separate families, or many sound exclusions would pay for a few
    false arrows.
    """
    p, favouring = claims["p"], (claims["supports"] != "") | (claims["leans"] != "")
    tested, q = ~np.isnan(p), np.full(len(p), np.nan)
    for family in (favouring, ~favouring & (claims["rules_out"] != "")):
        if (family & tested).any():
            adjusted = q_values(np.where(family, p, 1)[tested], "fdr_bh")
            q[family & tested] = adjusted[family[tested]]
    return q


def _listed(texts: Iterable[str]) -> str:
    each = (phrase for text in texts for phrase in text.split(SEPARATOR) if phrase)
    return SEPARATOR.join(dict.fromkeys(each))


def _worded(texts: Array, words: Mapping[str, str]) -> Array:
    filled = {text: fill(text, words) for text in set(texts)}
    return np.array([filled[text] for text in texts], object)


def _column(name: str, values: object, rows: int) -> Array:
    array = np.asarray(values)
    if array.shape != (rows,):
        raise PluginError(f"its {name!r} has shape {array.shape} for {rows} rows.")
    return array.astype(object) if array.dtype.kind in "UT" else array


def _texts(name: str, values: Array | None, rows: int) -> Array:
    return np.full(rows, "", object) if values is None else _column(name, values, rows)


def _arrows(name: str, values: Array | None, rows: int, allowed: list[str]) -> Array:
    arrows = _texts(name, values, rows)
    if unknown := set(arrows) - {"", *allowed}:
        raise PluginError(f"its {name!r} holds {unknown.pop()!r}. Give '' or one of {allowed}.")
    return arrows
