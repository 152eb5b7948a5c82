"""Checking a table of options, with messages that name the key and its line."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import PrivateAttr, ValidationError

from whichway.data.fields import Section, fold
from whichway_core import InputError
from whichway_core.errors import suggest

Model = TypeVar("Model", bound=Section)


class Document(Section):
    """Sections that remember the file that they were read from, so that messages give lines."""

    _file: Path | None = PrivateAttr(None)
    _text: str = PrivateAttr("")

    @property
    def file(self) -> Path | None:
        return self._file

    def place(self, *keys: str) -> str:
        """Where a key stands, to begin a message: "study.toml, line 4, [samples] id"."""
        return _place(type(self), self._file, self._text, keys)


def validate(
    model: type[Model], table: Mapping[str, Any], file: Path | None = None, text: str = ""
) -> Model:
    """Check a table of keys that came from this file, or from keywords in Python."""
    try:
        context = {"folder": file.parent if file else Path(), "typed": file is not None}
        checked = model.model_validate(table, context=context)
    except ValidationError as error:
        # A misspelt key also shows as a missing one: the misspelling is the cause.
        fault = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        keys, cause = _explain(model, fault)
        raise InputError(f"{_place(model, file, text, keys)}: {cause}") from None
    if isinstance(checked, Document):
        checked._file, checked._text = file, text
    return checked


def _sections(model: type[Section]) -> dict[str, type[Section]]:
    """The keys that hold a section, or a list of them."""
    found = {name: _section_in(field.annotation) for name, field in model.model_fields.items()}
    return {name: section for name, section in found.items() if section}


def _section_in(annotation: Any) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _explain(model: type[Section], fault: Mapping[str, Any]) -> tuple[tuple[str, ...], str]:
    """The section and key at fault, and the cause. An entry of a list of sections is numbered."""
    sections, path = _sections(model), list(fault["loc"])
    section = sections.get(path[0]) if path else None
    if section and len(path) > 1 and isinstance(path[1], int):
        path[:2] = [f"{path[0]} {path[1] + 1}"]
    keys = tuple(map(str, path[: 2 if section else 1]))
    is_nested = len(path) > len(keys)
    if fault["type"] == "extra_forbidden" and is_nested:
        known = (_sections(section or model).get(keys[-1]) or Section).model_fields
        return keys, f"there is no key {path[-1]!r} here. {suggest(path[-1], known)}"
    if fault["type"] == "extra_forbidden":
        homes = {"above the first section": model} | {
            f"in [{n}]": s
            for n, s in sections.items()
            if get_origin(model.model_fields[n].annotation) is not tuple
        }
        found = [home for home, one in homes.items() if keys[-1] in one.model_fields]
        if section and keys[-1].removesuffix("s") in section.model_fields:
            return keys, f"here the key is {keys[-1].removesuffix('s')!r}, and takes one value."
        if found:
            return keys, f"this key belongs {' or '.join(found)}."
        kind = "section" if len(keys) == 1 and isinstance(fault["input"], Mapping) else "key"
        hint = suggest(keys[-1], (section or model).model_fields)
        return keys, f"there is no such {kind}. {hint}"
    if fault["type"] == "missing":
        what = repr(path[-1]) if is_nested else "this"
        return keys, f"{what} is missing. Add it; docs/study-file.md has an example."
    if fault["type"] == "model_type":
        return keys, f"this is a section: write [{keys[0]}] on a line of its own, then its keys."
    if fault["type"] == "dict_type":
        return keys, f"say which column this is for, as in {keys[-1]} = {{ column = … }}."
    if fault["type"] == "value_error":
        return keys, str(fault["ctx"]["error"])
    return keys, f"{fault['input']!r} cannot be used: {fault['msg'].replace('Input', 'it', 1)}."


def _keys_by_line(text: str) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Where each section and key starts, which tomllib does not tell."""
    section: tuple[str, ...] = ()
    entries: Counter[str] = Counter()
    for number, line in enumerate(text.split("\n"), start=1):
        if match := re.match(r"""\s*(\[*)([\w"'. -]+?)\s*(\]+\s*(#|$)|=)""", line):
            keys = tuple(fold(key.strip("\"' ")) for key in match[2].split("."))
            if match[1] == "[[":
                entries[keys[0]] += 1
                keys = (f"{keys[0]} {entries[keys[0]]}",)
            if match[1]:
                section = keys
            yield number, keys if match[1] else section + keys


def _place(model: type[Section], file: Path | None, text: str, keys: tuple[str, ...]) -> str:
    lines = {found: number for number, found in reversed(list(_keys_by_line(text)))}
    line = lines.get(keys) or lines.get(keys[:1])
    named = " ".join(
        f"[{key}]" if depth == 0 and (len(keys) > 1 or key in _sections(model)) else key
        for depth, key in enumerate(keys)
    )
    return ", ".join(filter(None, [str(file or ""), f"line {line}" if line else "", named]))
