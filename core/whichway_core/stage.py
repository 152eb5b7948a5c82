"""What a stage of a scan gives back: tables, and facts about what it did and found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, dataclass_transform


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _Fields:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class Fact(_Fields):
    """One thing that a stage did or found. A subclass lists its fields, as a dataclass does.

    It also sets any of the templates `method`, `note` and `caution`, which the run's journal fills
    in from the fields: `{share:.0%}` as usual, a list as "a, b and c", `{names:few}` as the first
    of them, and `{count:#site}` as "1 site" or "2 sites". Results are shared, so a fact holds no
    sample's id or value. In a note or a caution, put the study file's keys and the tables' columns
    in backticks, in a later sentence of their own: the report leaves such advice out.

    Parameters
    ----------
    term
        The phenotype or analysis that it concerns, or None for the whole study.
    """

    term: str | None = None

    @property
    def method(self) -> str:
        """A sentence for the methods. The same one for several terms is said once."""
        return ""

    @property
    def paragraph(self) -> str:
        """Of the methods: "data", "model", "association", "direction", or one of its own."""
        return "other"

    @property
    def references(self) -> Sequence[str]:
        """The works that `method` cites, each in full."""
        return ()

    @property
    def note(self) -> str:
        """A remark beside the findings."""
        return ""

    @property
    def caution(self) -> str:
        """What a reader must know before trusting them, and what to do about it."""
        return ""

    def record(self) -> Mapping[str, Any]:
        """Entries for run.json: under the term, if there is one."""
        return {}


@dataclass(frozen=True, eq=False)
class Output:
    """What a stage's `run` returns.

    Parameters
    ----------
    tables
        DataFrames, by names that the stage `gives`. Each is written to the result folder, and
        shown in the report unless its name starts with "private/".
    facts
        For the methods, the notes and the record.
    scan
        For a built-in stage that changes the samples or the designs: the scan from here on.
    """

    tables: Mapping[str, Any] = field(default_factory=dict)
    facts: Sequence[Fact] = ()
    scan: Any = None
