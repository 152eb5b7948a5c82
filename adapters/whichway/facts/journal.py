"""Facts into sentences and entries of the record. The report's methods say nothing else."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from string import Formatter
from typing import Any

from whichway.data.phrases import counted, few, joined
from whichway.results.record import Passage
from whichway_core import Fact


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


def _methods(facts: Sequence[Fact], every: list[str]) -> Iterable[Passage]:
    """Each sentence once, naming its terms or the few exceptions, unless it holds for all."""
    terms_of: dict[tuple[str, ...], dict[str | None, None]] = defaultdict(dict)
    for fact in facts:
        if fact.method:
            terms_of[fact.paragraph, worded(fact.method, fact), *fact.references][fact.term] = None
    for (paragraph, text, *references), terms in terms_of.items():
        if None not in terms and (others := [name for name in every if name not in terms]):
            start, named = (
                ("For", terms) if len(terms) <= 2 * len(others) else ("Except for", others)
            )
            text = f"{start} {few([f'“{name}”' for name in named])}, {text[0].lower()}{text[1:]}"
        yield Passage(stage=paragraph, text=text, references=list(dict.fromkeys(references)))
