"""The plugins that one call or one study can use."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeAlias, TypeVar

import pluggy

from whichway_core import hooks
from whichway_core.data import Kind
from whichway_core.errors import InputError, PluginError, examples, suggest
from whichway_core.loading import load_file, load_installed
from whichway_core.options import configure, with_inputs_in
from whichway_core.protocols import Combiner, Evidence, Inference, Stage, Statistic
from whichway_core.traits import Trait, spell

Plugin = TypeVar("Plugin", Statistic, Inference, Combiner, Evidence, Stage)

Named: TypeAlias = str | Mapping[str, Any]
"""A plugin's name, or a table of its `name` and options."""


class Catalogue(Generic[Plugin]):
    """The plugins of one kind, by name."""

    def __init__(self, kind: str, protocol: Any, broken: list[str], folder: Path) -> None:
        self.kind = kind
        self.protocol = protocol
        self.broken = broken
        self.folder = folder
        self.plugins: dict[str, Plugin] = {}
        self.origins: dict[str, str] = {}

    def accepts(self, plugin: object) -> bool:
        return isinstance(plugin, self.protocol) and not isinstance(plugin, type)

    def add(self, plugin: Plugin, origin: str) -> None:
        if not self.accepts(plugin):
            raise PluginError(f"{origin} offers {plugin!r}, which is not a {self.kind} object.")
        if self.plugins.setdefault(plugin.name, plugin) != plugin:
            raise PluginError(
                f"Both {self.origins[plugin.name]} and {origin} offer a {self.kind} named "
                f"{plugin.name!r}. Rename one of them."
            )
        self.origins.setdefault(plugin.name, origin)

    def get(self, choice: Named | Plugin) -> Plugin:
        """With its options set, and its input files found."""
        return with_inputs_in(self.folder, self._configured(choice))

    def _configured(self, choice: Named | Plugin) -> Plugin:
        if isinstance(choice, Mapping):
            options = dict(choice)
            if "name" not in options:
                raise InputError(f"The {self.kind} {options} needs a name.")
            return configure(self._configured(options.pop("name")), options)
        if not isinstance(choice, str):
            if not self.accepts(choice):
                raise InputError(
                    f"{choice!r} is not a {self.kind}. Give a name or a plugin object; "
                    "a plain function needs @ww.statistic(traits)."
                )
            return choice
        for name in (choice, choice.strip().lower()):
            if name in self.plugins:
                return self.plugins[name]
        hints = " ".join([suggest(choice, self.plugins), *self.broken])
        raise InputError(f"There is no {self.kind} named {choice!r}. {hints}")


class Registry:
    """Installed plugins, plus `extra` ones: paths of Python files, modules or plugin objects.

    The paths of their input files start from `folder`.
    """

    def __init__(self, extra: Iterable[object] = (), folder: Path = Path()) -> None:
        installed, self.broken = load_installed()
        self.statistics = Catalogue[Statistic]("statistic", Statistic, self.broken, folder)
        self.inferences = Catalogue[Inference]("inference", Inference, self.broken, folder)
        self.combiners = Catalogue[Combiner]("combiner", Combiner, self.broken, folder)
        self.evidence = Catalogue[Evidence]("kind of evidence", Evidence, self.broken, folder)
        self.stages = Catalogue[Stage]("stage", Stage, self.broken, folder)
        self.catalogues: dict[str, Catalogue[Any]] = {
            f"whichway_{name}": one for name, one in vars(self).items() if name != "broken"
        }
        """By the name of their hook."""
        for origin, provider in installed.items():
            self._register(provider, origin)
        for provider in extra:
            if isinstance(provider, str | PathLike):
                self._register(load_file(Path(provider)), str(provider))
            else:
                self._register(provider, getattr(provider, "__name__", "a Python object"))

    def _register(self, provider: object, origin: str) -> None:
        offered = _call_hooks(provider, origin, self.catalogues)
        if not any(offered.values()):
            # Without hooks, a module offers the plugin objects that it holds.
            members = vars(provider).values() if isinstance(provider, ModuleType) else [provider]
            offered = {
                hook: [member for member in members if catalogue.accepts(member)]
                for hook, catalogue in self.catalogues.items()
            }
        if not any(offered.values()):
            raise PluginError(
                f"{origin} offers no plugin. Mark a function with @ww.statistic(traits), "
                "or a hook with @ww.hookimpl."
            )
        for hook, plugins in offered.items():
            for plugin in plugins:
                self.catalogues[hook].add(plugin, origin)

    def check_pairing(self, statistic: Statistic, inference: Inference) -> None:
        """Refuse a procedure that is not valid for the statistic, naming those that are."""
        if suits(statistic, inference):
            return
        needs = " or ".join(spell(traits) for traits in _alternatives(inference))
        valid = [name for name, one in self.inferences.plugins.items() if suits(statistic, one)]
        raise InputError(
            f"{inference.name!r} needs a statistic that is {needs}, but {statistic.name!r} is "
            f"{spell(statistic.traits)}." + (f" Use one of {examples(valid, 9)}." if valid else "")
        )


def suits(statistic: Statistic, inference: Inference) -> bool:
    return any(traits in statistic.traits for traits in _alternatives(inference))


def accepts(statistic: Statistic, kind: Kind) -> bool:
    """Whether the statistic is defined for this kind of phenotype."""
    if (kind is Kind.TIME_TO_EVENT) != (Trait.TIME_TO_EVENT in statistic.traits):
        return False
    if kind is Kind.INTERACTION:
        return Trait.INTERACTION in statistic.traits
    if kind is Kind.CATEGORICAL:
        return Trait.CATEGORICAL in statistic.traits
    return kind is Kind.CONTINUOUS or Trait.CONTINUOUS not in statistic.traits


def _alternatives(inference: Inference) -> tuple[Trait, ...]:
    return inference.requires if isinstance(inference.requires, tuple) else (inference.requires,)


def _call_hooks(provider: object, origin: str, names: Iterable[str]) -> dict[str, list[Any]]:
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    try:
        manager.register(provider, name=origin)
        manager.check_pending()  # Otherwise a misspelt hook does nothing, in silence.
        return {
            name: [plugin for offer in getattr(manager.hook, name)() for plugin in offer]
            for name in names
        }
    except (Exception, SystemExit) as error:
        cause = "it called sys.exit()" if isinstance(error, SystemExit) else error
        raise PluginError(
            f"{origin}: a hook failed: {cause}. The hooks are {examples(names, 5)}; each takes no "
            "argument and returns a list."
        ) from error
