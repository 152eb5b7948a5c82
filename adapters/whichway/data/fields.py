"""The kinds of value that a study file holds, each forgiving of how people type it."""

import glob
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from whichway_core.errors import suggest

BACKSLASH_FIX = 'Write paths with forward slashes, as in "data/beta.csv"; Windows takes them too.'

TISSUES = ("blood", "cord_blood", "saliva")

Item = TypeVar("Item")


def fold(word: object) -> str:
    """The one spelling of a key or of a fixed choice."""
    return str(word).strip().lower().replace("-", "_").replace(" ", "_")


class Section(BaseModel):
    """A table of the study file. Keys and fixed choices may be in any letter case."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True
    )

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, table: Any) -> Any:
        return _folded_keys(table) if isinstance(table, Mapping) else table

    @field_validator("*", mode="before")
    @classmethod
    def _fold_choice(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        kinds = list(_kinds(annotation))
        if isinstance(value, bool) and bool not in kinds:
            raise ValueError("true or false has no meaning here.")
        choices = {
            fold(choice): choice
            for kind in kinds
            if get_origin(kind) is Literal
            for choice in get_args(kind)
        }
        if not choices or not isinstance(value, str):
            return value
        if fold(value) not in choices:
            raise ValueError(f"{value!r} is not a choice. {suggest(value, choices.values())}")
        return choices[fold(value)]


def _kinds(annotation: Any) -> Iterator[Any]:
    """A type and, for a union or an annotated type, all the types inside it."""
    yield annotation
    if get_origin(annotation) in (Annotated, Union, UnionType):
        for inner in get_args(annotation):
            yield from _kinds(inner)


def _folded_keys(table: Mapping[Any, Any]) -> dict[str, Any]:
    folded: dict[str, Any] = {}
    for key, value in table.items():
        if fold(key) in folded:
            raise ValueError(f"{fold(key)!r} is given twice. Remove one.")
        folded[fold(key)] = value
    return folded


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | Mapping | os.PathLike) else value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _plugin_choice(value: Any, info: ValidationInfo) -> Any:
    """A name, or a table of a name and options. From Python it may be the plugin itself."""
    if not (info.context or {}).get("typed"):
        return value
    if isinstance(value, Mapping):
        table = _folded_keys(value)
        if not isinstance(table.get("name"), str):
            raise ValueError('the table needs a name, as in { name = "…", option = 1 }.')
        return table
    if not isinstance(value, str):
        raise ValueError('give one name in quotes, or a table such as { name = "…", option = 1 }.')
    return value.strip()


def _resolved(value: Any, info: ValidationInfo) -> Path:
    if not isinstance(value, str | os.PathLike) or not (text := os.fspath(value).strip()):
        raise ValueError("give a path, in quotes.")
    # In double quotes TOML reads the \b of "data\beta.csv" as a control character.
    if any(ord(letter) < ord(" ") for letter in text) or (os.sep != "\\" and "\\" in text):
        raise ValueError(f"the path has a backslash. {BACKSLASH_FIX}")
    return _folder(info) / Path(text).expanduser()


def _folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""))


def _existing(path: Path) -> Path:
    if path.exists():
        return path
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent}. Paths start from the study's folder.")
    neighbours = sorted(other.name for other in path.parent.iterdir())
    raise ValueError(f"there is no file {path}. {suggest(path.name, neighbours)}")


def files_matching(pattern: Path, folder: Path) -> list[Path]:
    """In order, without hidden files or the indexes that lie beside compressed ones."""
    matches = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
    return [folder / match for match in sorted(matches) if not match.endswith((".tbi", ".csi"))]


def _matching_files(value: Any, info: ValidationInfo) -> list[Path]:
    found = []
    for pattern in _as_list(value):
        path = _resolved(pattern, info)
        if path.exists() or not glob.has_magic(os.fspath(pattern)):
            found.append(_existing(path))
        elif matches := files_matching(Path(pattern).expanduser(), _folder(info)):
            found += matches
        else:
            raise ValueError(f"no file matches {path}. Paths start from the study's folder.")
    if not found:
        raise ValueError("give at least one path.")
    return found


def _file_or_names(value: Any, info: ValidationInfo) -> Any:
    """A path is a file of names; so is a lone string, if it names a file or looks like one."""
    if isinstance(value, str | os.PathLike):
        path = _resolved(value, info)
        is_name = isinstance(value, str) and "/" not in value and not path.suffix[1:].isalpha()
        return (str(value).strip(),) if is_name and not path.is_file() else _existing(path)
    if not isinstance(value, Collection) or not all(isinstance(one, str) for one in value):
        raise ValueError("give the path of a file, or a list of names in quotes.")
    return tuple(name.strip() for name in value)


def _tissue_or_file(value: Any, info: ValidationInfo) -> Any:
    """True leaves the tissue to be recognised, as leaving the key out does."""
    if value is None or isinstance(value, bool):
        return False if value is False else None
    if isinstance(value, str) and fold(value) in TISSUES:
        return fold(value)
    path = _resolved(value, info)
    if not (path.suffix or path.is_file()):
        raise ValueError(f"give {', '.join(TISSUES)}, a panel's file, or false.")
    return _existing(path)


def distinct(names: tuple[Item, ...]) -> tuple[Item, ...]:
    for position, name in enumerate(names):
        if name in names[:position]:
            raise ValueError(f"{name!r} is listed twice.")
    return names


Many = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]
Text = Annotated[str, StringConstraints(strip_whitespace=True), BeforeValidator(_as_text)]
Name = Annotated[Text, StringConstraints(min_length=1)]
Names = Annotated[Many[Name], AfterValidator(distinct)]
PluginChoice = Annotated[Any, BeforeValidator(_plugin_choice)]
OutputPath = Annotated[Path, BeforeValidator(_resolved)]
InputPath = Annotated[OutputPath, AfterValidator(_existing)]
InputPaths = Annotated[tuple[Path, ...], BeforeValidator(_matching_files)]
TissueOrFile = Annotated[bool | str | Path | None, PlainValidator(_tissue_or_file)]
FileOrNames = Annotated[Path | tuple[str, ...], BeforeValidator(_file_or_names)]
