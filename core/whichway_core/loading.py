"""Finding plugins: installed packages, and Python files that a study names."""

import importlib.util
import sys
import traceback
from hashlib import blake2b
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

import cloudpickle

from whichway_core.errors import PluginError
from whichway_core.hooks import PROJECT


def load_installed() -> tuple[dict[str, object], list[str]]:
    """Every entry point by origin, and a line for each that is broken.

    pluggy's own loader would stop at the first broken one and skip repeated names in silence.
    """
    loaded: dict[str, object] = {}
    broken = []
    for point in entry_points(group=PROJECT):
        try:
            loaded[point.value] = point.load()
        except (Exception, SystemExit) as error:
            broken.append(f"The installed plugin {point.value!r} failed to load: {error!r}.")
    return loaded, broken


def load_file(path: Path) -> ModuleType:
    if not path.is_file() or path.suffix != ".py":
        raise PluginError(f"{path}: there is no such Python file. Check the list of plugins.")
    name = f"whichway_plugin_{blake2b(bytes(path.resolve()), digest_size=8).hexdigest()}"
    module = ModuleType(name)
    module.__file__ = str(path)
    sys.modules[name] = module  # Dataclasses look their module up here.
    try:
        # Not through the import system, whose cache misses an edit made within a second.
        source = importlib.util.decode_source(path.read_bytes())
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        raise PluginError(
            f"{place}: the plugin failed to load: {type(error).__name__}: {error}"
        ) from error
    cloudpickle.register_pickle_by_value(module)  # A cluster's workers cannot import it.
    return module
