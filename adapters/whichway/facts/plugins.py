"""Plugins bring their own words."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath, PureWindowsPath
from typing import Any, Self

from whichway.results.record import PluginWords
from whichway_core import About, Fact
from whichway_core.about import about_of
from whichway_core.options import options_of


class PluginUsed(Fact):
    """Keeps a plugin's words, so that a result explains itself without the plugin.

    `phrase` is its `methods`, with its options filled in.
    """

    kind: str
    name: str
    about: About
    phrase: str

    @classmethod
    def of(cls, kind: str, plugin: Any, about: About | None = None) -> Self:
        about = about or about_of(plugin)
        return cls(kind=kind, name=plugin.name, about=about, phrase=_phrase(plugin, about))

    def record(self) -> dict[str, Any]:
        words = PluginWords(
            kind=self.kind,
            description=self.about.description,
            methods=self.phrase,
            columns=dict(self.about.columns),
            terms=dict(self.about.terms),
            patterns=dict(self.about.patterns),
        )
        return {"plugins": {self.name: words}}


class CitesPlugin(Fact):
    """A sentence around `{plugin.phrase}`, with that plugin's references."""

    plugin: PluginUsed

    @property
    def references(self) -> Sequence[str]:
        return self.plugin.about.references


def _phrase(plugin: Any, about: About) -> str:
    """Of a plugin's options, only numbers and short words: others may hold paths or ids."""
    options = {
        name: value if isinstance(value, int | float) else PureWindowsPath(value).name
        for name, value in options_of(plugin).items()
        if isinstance(value, int | float | str | PurePath)
    }
    if about.methods:
        try:
            return about.methods.format_map(defaultdict(str, options))
        except (ValueError, LookupError, AttributeError):  # Its braces are part of the text.
            return about.methods
    listed = ", ".join(f"{name} = {value}" for name, value in options.items())
    return f"the study's own plugin “{plugin.name}”" + (f" ({listed})" if listed else "")
