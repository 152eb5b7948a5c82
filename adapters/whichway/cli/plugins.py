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
    from whichway.study.config import read_study
    from whichway_core import Registry
    from whichway_core.options import options_of
    from whichway_core.registry import suits

    named = (read_study(one).plugins if one.suffix == ".toml" else [one] for one in files or ())
    registry, screen = Registry([path for paths in named for path in paths]), console()
    inferences = registry.inferences.plugins

    def cells(plugin: Any, origin: str, kind: str) -> dict[str, str]:
        summary = (plugin.__doc__ or "").strip().partition("\n")[0]
        source = "" if origin == "whichway_builtins" else f"From {origin}."
        row = {kind.split()[-1]: plugin.name, "": "\n".join(filter(None, [summary, source]))}
        row["options"] = ", ".join(
            # A bundle of thresholds would fill the screen.
            f"{name}={'…' if isinstance(value, dict) or is_dataclass(value) else repr(value)}"
            for name, value in options_of(plugin).items()
        )
        if "statistic" in row:
            row["traits"] = " ".join(trait.name.lower() for trait in plugin.traits)
            row["inference"] = " ".join(n for n, one in inferences.items() if suits(plugin, one))
        if "evidence" in row:
            row["needs"] = " ".join(need.name.lower() for need in plugin.needs) or "nothing"
        return row

    for its in registry.catalogues.values():
        if rows := [cells(one, its.origins[name], its.kind) for name, one in its.plugins.items()]:
            screen.print(table([*rows[0]], ([*row.values()] for row in rows)), "")
    for line in registry.broken:
        screen.print(line, style="yellow")
