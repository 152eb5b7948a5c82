"""A plugin's options are the fields of its dataclass."""

import dataclasses
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from whichway_core.errors import InputError, PluginError, suggest
from whichway_core.offers import offers

Plugin = TypeVar("Plugin")

NOT_OPTIONS = ("name", "traits", "requires", "gives", "input_files")


def options_of(plugin: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(plugin):
        return {}
    fields = (field.name for field in dataclasses.fields(plugin) if field.init)
    return {name: getattr(plugin, name) for name in fields if name not in NOT_OPTIONS}


def configure(plugin: Plugin, options: Mapping[str, Any]) -> Plugin:
    """A copy of the plugin with these options, each checked against its field's type."""
    if not options:
        return plugin
    from pydantic import TypeAdapter, ValidationError

    original: Any = plugin
    known = options_of(plugin)
    hints = get_type_hints(type(plugin), include_extras=True)
    checked = {}
    for name, value in options.items():
        if name not in known:
            raise InputError(f"{original.name!r} has no option {name!r}. {suggest(name, known)}")
        try:
            checked[name] = TypeAdapter(hints[name]).validate_python(value)
        except ValidationError as error:
            raise InputError(
                f"Option {name} = {value!r} of {original.name!r}: {error.errors()[0]['msg']}."
            ) from None
    configured: Plugin = dataclasses.replace(original, **checked)
    return configured


def input_files(plugin: Any) -> list[Path]:
    """The paths in the options that the plugin declares as its `input_files`."""
    return [Path(path) for name in offers(plugin).input_files for path in _paths(plugin, name)]


def with_inputs_in(folder: Path, plugin: Plugin) -> Plugin:
    """The plugin, with the paths of its input files made absolute. Each must open."""
    if not (names := offers(plugin).input_files):
        return plugin
    original: Any = plugin
    located = {}
    for name in names:
        paths = []
        for given in _paths(plugin, name):
            path = (folder / Path(given).expanduser()).absolute()
            try:
                if not path.is_dir():
                    path.open("rb").close()
            except OSError as error:
                raise InputError(
                    f"Option {name} of {original.name!r}: {path} cannot be read "
                    f"({error.strerror}). Paths start from the study's folder."
                ) from None
            paths.append(str(path) if isinstance(given, str) else path)
        if paths:
            value = options_of(plugin)[name]
            located[name] = paths[0] if isinstance(value, str | PathLike) else type(value)(paths)
    found: Plugin = dataclasses.replace(original, **located)
    return found


def _paths(plugin: Any, option: str) -> list[str | PathLike[str]]:
    if option not in (options := options_of(plugin)):
        raise PluginError(f"{plugin.name!r} lists {option!r} in input_files, but not as an option.")
    value = options[option]
    return [value] if value and isinstance(value, str | PathLike) else list(value or ())
