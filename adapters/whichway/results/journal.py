"""What the stages of a run did, in their own words. The report's methods say nothing else."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Any

from whichway.results.record import Passage, PluginWords
from whichway_core import About
from whichway_core.about import about_of
from whichway_core.options import options_of


class Journal:
    def __init__(self) -> None:
        self.methods: list[Passage] = []
        self.plugins: dict[str, PluginWords] = {}

    def did(self, stage: str, text: str, references: Iterable[str] = ()) -> None:
        """Add a sentence to the methods, unless it is there already. A stage makes a paragraph."""
        passage = Passage(stage=stage, text=text, references=list(dict.fromkeys(references)))
        if passage not in self.methods:
            self.methods.append(passage)

    def used(self, kind: str, plugin: Any, about: About | None = None) -> About:
        """Keep a plugin's words for the report, and give them back with `methods` filled in."""
        about = about or about_of(plugin)
        self.plugins[plugin.name] = PluginWords(
            kind=kind,
            description=about.description,
            columns=dict(about.columns),
            terms=dict(about.terms),
            patterns=dict(about.patterns),
        )
        return About(methods=_phrase(plugin, about), references=about.references)


def _phrase(plugin: Any, about: About) -> str:
    """Of a plugin's options, only numbers and short words: others may hold paths or ids."""
    options = {
        name: PureWindowsPath(value).name if isinstance(value, str) else value
        for name, value in options_of(plugin).items()
        if isinstance(value, int | float | str)
    }
    if about.methods:
        try:
            return about.methods.format_map(defaultdict(str, options))
        except (ValueError, LookupError, AttributeError):  # Its braces are part of the text.
            return about.methods
    listed = ", ".join(f"{name} = {value}" for name, value in options.items())
    return f"the study's own plugin “{plugin.name}”" + (f" ({listed})" if listed else "")
