"""Progress bars for a run."""

import string
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

from rich.progress import Progress

from whichway.cli.terminal import console

Item = TypeVar("Item")

LABELS = {
    "survey": "Surveying sites",
    "sites": "Testing sites",
    "directions": "Calling directions",
    "files": "Writing results",
}


@dataclass(frozen=True)
class Bars:
    display: Progress

    def track(self, label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        bar = self.display.add_task(
            LABELS.get(label.rstrip(string.digits), label.capitalize()), total=total
        )
        for done, item in enumerate(items, start=1):
            # The total of a gzip stream is an estimate.
            self.display.update(bar, completed=done, total=max(total, done))
            yield item
        self.display.update(bar, completed=total, total=total)

    def say(self, message: str) -> None:
        self.display.console.print(message)


@contextmanager
def progress_bars() -> Iterator[Bars]:
    screen = console(stderr=True)
    display = Progress(console=screen, disable=not screen.is_terminal)
    with display if screen.is_terminal else nullcontext():  # It may leave a blank line in a log.
        yield Bars(display)
