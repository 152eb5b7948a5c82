"""Facts into sentences and entries of the record. The report's methods say nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from string import Formatter
from typing import Any

from whichway.data.phrases import counted, few, joined
from whichway.results.record import Passage
from whichway_core import Fact

PLACEHOLDER = r"((?<!\{)\{[^{}]*\}(?!\}))"


class _Placeholders(Formatter):
    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return getattr(args[0], str(key))

    def format_field(self, value: Any, spec: str) -> Any:
        if spec.startswith("#"):
            return counted(value, spec[1:])
        if isinstance(value, list | tuple):
            return (few if spec == "few" else joined)([str(one) for one in value])
        return format(value, spec or ("," if isinstance(value, int) else ""))


def worded(template: str, fact: Fact) -> str:
    """Users' names come in through the fields, so their braces are never read as placeholders."""
    text: str = _Placeholders().format(template, fact)
    return text


def write_journal(record: dict[str, Any], facts: Sequence[Fact]) -> dict[str, Any]:
    """A copy of the record with each fact's entries, notes, cautions and methods."""
    terms = {name: dict(design) for name, design in record["phenotypes"].items()}
    record = record | {"phenotypes": terms, "methods": list(_methods(facts, list(terms)))}
    for fact in facts:
        place = record if fact.term is None else terms[fact.term]
        for key, value in fact.record().items():
            # The study's tables of entries grow; a term's entry is one value.
            grows = fact.term is None and isinstance(value, dict)
            place[key] = place.get(key, {}) | value if grows else value
        for key, template in (("notes", fact.note), ("cautions", fact.caution)):
            if template and (text := worded(template, fact)) not in place[key]:
                place[key] = [*place[key], text]
    return record


def _methods(facts: Sequence[Fact], every: list[str]) -> Iterator[Passage]:
    """Each sentence once, naming its terms or the few exceptions, unless it holds for all."""
    alike: dict[tuple[str, str], list[Fact]] = defaultdict(list)
    for fact in (one for one in facts if one.method):
        alone = fact.term is None
        alike[fact.paragraph, worded(fact.method, fact) if alone else fact.method].append(fact)
    for (paragraph, _), some in alike.items():
        for text, told in _sentences(some):
            terms = [*dict.fromkeys(fact.term for fact in told)]
            if None not in terms and (others := [name for name in every if name not in terms]):
                is_few = len(terms) <= 2 * len(others)
                start = f"For {_quoted(terms)}" if is_few else f"Except for {_quoted(others)}"
                text = f"{start}, {text[0].lower()}{text[1:]}"
            works = dict.fromkeys(work for fact in told for work in fact.references)
            yield Passage(stage=paragraph, text=text, references=list(works))


def _sentences(facts: list[Fact]) -> list[tuple[str, list[Fact]]]:
    """Those of one template, each with its facts.

    Where each term has one and they differ in one phrase, they become one that lists the phrases.
    """
    template, variants = facts[0].method, defaultdict[tuple[str, ...], list[Fact]](list)
    for fact in facts:
        variants[tuple(worded(one, fact) for one in re.split(PLACEHOLDER, template))].append(fact)
    differing = [at for at, texts in enumerate(zip(*variants, strict=True)) if len({*texts}) > 1]
    has_one_each = len({fact.term for fact in facts}) == len(facts)
    if len(differing) != 1 or not has_one_each or template.startswith("{"):
        return [("".join(pieces), told) for pieces, told in variants.items()]
    at, ranked = differing[0], sorted(variants.items(), key=lambda pair: -len(pair[1]))
    scopes = [f"for {_quoted([fact.term for fact in told])}" for _, told in ranked]
    pieces, commonest = ranked[0]
    scopes[0] = "as a rule" if len(commonest) > 2 else scopes[0]
    *first, last = (f"{own[at]} ({scope})" for (own, _), scope in zip(ranked, scopes, strict=True))
    choices = f"{'; '.join(first)}{';' * (len(first) > 1)} or {last}"
    return [("".join([*pieces[:at], choices, *pieces[at + 1 :]]), facts)]


def _quoted(terms: Sequence[str | None]) -> str:
    return few([f"“{name}”" for name in terms])
