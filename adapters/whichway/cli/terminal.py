"""Printing. Users' text is never read as markup."""

import string
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

Item = TypeVar("Item")

LABELS = {
    "survey": "Surveying sites",
    "sites": "Testing sites",
    "directions": "Calling directions",
    "files": "Writing results",
}


def console(*, stderr: bool = False) -> Console:
    screen = Console(markup=False, emoji=False, highlight=False, stderr=stderr)
    if not screen.is_terminal:  # A log or a pipe has no width to fit.
        screen.width = 160
    return screen


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    columns = (Column(header, overflow="fold") for header in headers)
    grid = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        grid.add_row(*row)
    return grid


@dataclass(frozen=True)
class ProgressBars:
    """A bar for each pass of a run."""

    display: Progress

    def track(self, label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        title = LABELS.get(label.rstrip(string.digits), label.capitalize())
        bar = self.display.add_task(title, total=total)
        for done, item in enumerate(items, start=1):
            # The total of a gzip stream is an estimate.
            self.display.update(bar, completed=done, total=max(total, done))
            yield item
        self.display.update(bar, completed=total, total=total)

    def say(self, message: str) -> None:
        self.display.console.print(message)


@contextmanager
def progress_bars() -> Iterator[ProgressBars]:
    screen = console(stderr=True)
    display = Progress(console=screen, disable=not screen.is_terminal)
    with display if screen.is_terminal else nullcontext():  # Starting it adds a line to a log.
        yield ProgressBars(display)
