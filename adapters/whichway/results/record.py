"""What a result says of its run: the content of run.json."""

from typing import Any, NotRequired, TypedDict

from whichway.design.record import DesignRecord


class Passage(TypedDict):
    """A sentence of the methods, written by the stage that did what it says."""

    stage: str
    text: str
    references: list[str]


class PluginWords(TypedDict):
    """A plugin's `About`, kept so that a result explains itself without the plugin."""

    kind: str
    description: str
    columns: dict[str, str]
    terms: dict[str, str]
    patterns: dict[str, str]


class InputFile(TypedDict):
    path: str
    bytes: int
    sha256: str


class Record(TypedDict):
    """The keys that are not required come from `whichway run`, and `ww.scan` has none of them."""

    seed: int
    settings: dict[str, Any]
    phenotypes: dict[str, DesignRecord]
    scale: str | None
    dropped: dict[str, int]
    methods: list[Passage]
    plugins: dict[str, PluginWords]
    inflation_explained: dict[str, list[dict[str, Any]]]
    study: NotRequired[dict[str, Any]]
    study_file: NotRequired[str]
    inputs: NotRequired[dict[str, Any]]
    files: NotRequired[list[InputFile]]
    versions: NotRequired[dict[str, str]]
    started: NotRequired[str]
