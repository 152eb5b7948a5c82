"""Files without a header, line by line."""

from collections.abc import Iterator
from pathlib import Path

from whichway.io.text.files import decode, open_lines
from whichway_core import InputError

BLOCK_BYTES = 1 << 18


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number."""
    with open_lines(path) as lines:
        first = lines.number
        while block := lines.read(BLOCK_BYTES):
            for number, line in enumerate(decode(block, path, first).split("\n"), first):
                if "\r" in (stripped := line.strip()):
                    raise InputError(
                        f"{path}, line {number}: a line ends in a lone carriage return. Save the "
                        "file with Unix or Windows line ends."
                    )
                if stripped:
                    yield number, stripped
            first = lines.number
