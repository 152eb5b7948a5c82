"""`whichway plugins`."""

from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def plugins(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Python files of your own, or a study that names some."),
    ] = None,
) -> None:
    """List the statistics, inferences, combiners, stages and kinds of evidence."""
    from whichway.cli.terminal import console, table
    from whichway_core import Registry
    from whichway_core.options import options_of
    from whichway_core.registry import suits

    registry, screen = (
        Registry([path for file in files or [] for path in _named_by(file)]),
        console(),
    )

    def about(plugin: Any, origin: str) -> list[str]:
        summary = (plugin.__doc__ or "").strip().partition("\n")[0]
        options = ", ".join(
            # A bundle of thresholds would fill the screen.
            f"{name}={'…' if isinstance(value, dict) or is_dataclass(value) else repr(value)}"
            for name, value in options_of(plugin).items()
        )
        source = "" if origin == "whichway_builtins" else f"From {origin}."
        return [plugin.name, "\n".join(filter(None, [summary, source])), options]

    statistics = [
        [
            *about(statistic, registry.statistics.origins[name]),
            " ".join(str(trait.name).lower() for trait in statistic.traits),
            " ".join(n for n, one in registry.inferences.plugins.items() if suits(statistic, one)),
        ]
        for name, statistic in registry.statistics.plugins.items()
    ]
    screen.print(table(["statistic", "", "options", "traits", "inference"], statistics))
    for catalogue in (registry.inferences, registry.combiners, registry.stages):
        if not catalogue.plugins:
            continue
        rows = [about(plugin, catalogue.origins[n]) for n, plugin in catalogue.plugins.items()]
        screen.print()
        screen.print(table([catalogue.kind, "", "options"], rows))
    evidence = [
        [
            *about(kind, registry.evidence.origins[name]),
            " ".join(str(need.name).lower() for need in kind.needs) or "nothing",
        ]
        for name, kind in registry.evidence.plugins.items()
    ]
    screen.print()
    screen.print(table(["evidence", "", "options", "needs"], evidence))
    for line in registry.broken:
        screen.print(line, style="yellow")


def _named_by(file: Path) -> list[Path]:
    from whichway.study.config import read_study

    return list(read_study(file).plugins) if file.suffix == ".toml" else [file]
