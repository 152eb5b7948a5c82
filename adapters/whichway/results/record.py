"""What a result says of its run: the content of run.json."""

from typing import Any, NotRequired, TypedDict

from whichway.design.record import DesignRecord

PRIVATE = "private"
"""The one folder of a result that holds individual data."""


class Passage(TypedDict):
    """A sentence of the methods, worded from a fact. `stage` names its paragraph."""

    stage: str
    text: str
    references: list[str]


class PluginWords(TypedDict):
    """A plugin's `About`, kept so that a result explains itself without the plugin."""

    kind: str
    description: str
    methods: NotRequired[str]
    columns: dict[str, str]
    terms: dict[str, str]
    patterns: dict[str, str]


class Checksum(TypedDict):
    path: str
    bytes: int
    sha256: str


class TableRecord(TypedDict):
    file: str
    """Its place in the folder, without the suffix."""
    stage: str
    by_term: bool
    """Whether its column `phenotype` divides it among the terms."""


class Record(TypedDict):
    """The keys that are not required come from `whichway run`, and `ww.scan` has none of them."""

    seed: int
    settings: dict[str, Any]
    phenotypes: dict[str, DesignRecord]
    scale: str | None
    dropped: dict[str, int]
    tables: dict[str, TableRecord]
    notes: list[str]
    cautions: list[str]
    methods: list[Passage]
    plugins: dict[str, PluginWords]
    inflation_explained: dict[str, list[dict[str, Any]]]
    study: NotRequired[dict[str, Any]]
    study_file: NotRequired[str]
    inputs: NotRequired[dict[str, Any]]
    unmatched: NotRequired[dict[str, int]]
    """How many ids are in one file only, and how many people are repeated."""
    files: NotRequired[list[Checksum]]
    versions: NotRequired[dict[str, str]]
    started: NotRequired[str]
