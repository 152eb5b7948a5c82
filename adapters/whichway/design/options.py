"""The keys that say which sample columns enter the model, and how."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, model_validator

from whichway.data.fields import Many, Name, Names, Section, Text, TissueOrFile, distinct

CELL_PREFIX = "cell_"
"""Starts the name of each sample column that holds an estimated cell fraction."""


class TimeToEvent(Section):
    """Follow-up runs from `entry`, or from 0, until `time`; `event` says how it ended."""

    time: Name
    event: Name
    entry: Name | None = None

    @property
    def columns(self) -> list[str]:
        return [self.time, self.event, *filter(None, [self.entry])]


class Range(Section):
    """Both ends are included."""

    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a range needs an end, as in { min = 18, max = 65 }.")
        return self


def _one_of(table: type[Section]) -> BeforeValidator:
    """Check a table as this section, so that its mistakes are not hidden by the alternatives."""
    return BeforeValidator(
        lambda value: table.model_validate(value) if isinstance(value, Mapping) else value
    )


def _column_or_false(groups: Any) -> Any:
    if groups is True:
        raise ValueError("name a column, write false for none, or leave it out to have them found.")
    return groups


Level: TypeAlias = Annotated[Text, BeforeValidator(lambda v: str(v) if isinstance(v, bool) else v)]
Outcome: TypeAlias = Annotated[Name | TimeToEvent, _one_of(TimeToEvent)]
Subset: TypeAlias = dict[Name, Annotated[Range | Many[Level], _one_of(Range)]]
Groups: TypeAlias = Annotated[bool | Name, BeforeValidator(_column_or_false)]


class ModelKeys(Section):
    """What an analysis may set for itself. `groups` of None are found."""

    covariates: Names = ()
    groups: Groups | None = None
    reference: dict[Name, Level] = {}  # noqa: RUF012  # pydantic copies it.
    subset: Subset = {}  # noqa: RUF012

    def named_columns(self, available: Sequence[str]) -> Iterator[tuple[str, str]]:
        """(column, key) for each sample column that these keys name."""
        yield from ((name, "covariates") for name in columns_in(self.covariates, available))
        yield from ((name, "reference") for name in self.reference)
        yield from ((name, "subset") for name in self.subset)
        if isinstance(self.groups, str):
            yield self.groups, "groups"

    @property
    def labels(self) -> set[str]:
        """The columns that hold categories, even if these are written as numbers."""
        return {*self.reference, *([self.groups] if isinstance(self.groups, str) else [])}


class ModelOptions(ModelKeys):
    """The model's keys of `[samples]`."""

    phenotypes: Annotated[Many[Outcome], AfterValidator(distinct)] = ()
    categorical: Names = ()
    numeric: Names = ()
    cells: TissueOrFile = None
    checks: bool = True
    ordered: dict[Name, Annotated[Many[Level], AfterValidator(distinct)]] = {}  # noqa: RUF012

    @model_validator(mode="after")
    def _one_kind_each(self) -> Self:
        if both := [name for name in self.categorical if name in self.numeric]:
            raise ValueError(f"{both[0]!r} is listed as both categorical and numeric.")
        return self

    def columns_among(self, available: Sequence[str]) -> dict[str, str]:
        """Each sample column that is named, with the key that first names it.

        `available` is the sample table's header, or empty before that is known.
        """
        named = dict.fromkeys(columns_in(self.phenotypes, available), "phenotypes")
        for name, key in self.named_columns(available):
            named.setdefault(name, key)
        for key in ("categorical", "numeric", "ordered"):
            for name in getattr(self, key):
                named.setdefault(name, key)
        return named

    @property
    def labels(self) -> set[str]:
        return super().labels | {*self.categorical, *self.ordered}


def columns_in(entries: Iterable[str | TimeToEvent], available: Sequence[str]) -> Iterator[str]:
    """The columns behind these entries. Without a header, only those that are certain."""
    for entry in entries:
        if isinstance(entry, TimeToEvent):
            yield from entry.columns
        elif available:
            for name in expanded(entry, available):
                yield from parts_of(name, available)
        elif not set(entry) & set(":*?"):
            yield entry


def expanded(entry: str, available: Sequence[str]) -> list[str]:
    """What a pattern such as `metab_*` or `metab_*:sex` stands for; any other entry is itself."""
    if not set(entry) & set("*?"):
        return [entry]
    names = [""]
    for part in parts_of(entry, available):
        pattern = part.casefold().replace("[", "[[]")
        matches = [name for name in available if fnmatchcase(name.casefold(), pattern)]
        if _is_column(part, available) or not matches:
            matches = [part]
        names = [f"{start}:{name}" if start else name for start in names for name in matches]
    return names


def parts_of(entry: str, available: Sequence[str]) -> list[str]:
    """The columns of an interaction `a:b`. A column's own name may hold a colon, as GEO's do."""
    if ":" not in entry or _is_column(entry, available):
        return [entry]
    pieces = entry.split(":")
    for length in range(len(pieces) - 1, 0, -1):
        first = ":".join(pieces[:length]).strip()
        if length == 1 or _is_column(first, available):
            break
    return [first, *parts_of(":".join(pieces[length:]).strip(), available)]


def _is_column(name: str, available: Sequence[str]) -> bool:
    return any(name.casefold() == column.casefold() for column in available)
