"""The layouts in which tools write one sample's calls, and which of them a file has."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from whichway.io.text.files import decode, line_blocks, suffix_of
from whichway_core import InputError

_NUMBER = r"\d+([.,]\d+)?(e[+-]?\d+)?|NaN"
_CELLS = {
    **dict.fromkeys(["pos", "start", "end", "depth", "methylated", "unmethylated", "n"], r"\d+"),
    **dict.fromkeys(["percent", "percent_unmethylated"], _NUMBER),
    **dict.fromkeys(["chr", "code", "_"], r"\S+"),
    "fraction": r"[01][.,]\d+|\.",
    "strand": r"[+.?*FRCG-]",
    "context": r"[CGHN]{2,3}",
    "list": r"[\d,]+",
    "haplotype": r"Total|hap\d",
    "both_strands": r"C:\S+,G:\S+",
}
_HEADER = re.compile(r"chrom (chromstart|start\w*) \w+ (name|modified_base_code) .*|chrbase .*")
_SUFFIXES = (".cov", ".bedmethyl", ".bed", ".bedgraph", ".methylkit")
_PREAMBLE_LINES = 100


@dataclass(frozen=True)
class CallLayout:
    """`columns` names a file's first columns, and up to `spare` more may follow.

    `pos` counts from 1, and `start` from 0. A layout with a `header` is known by that alone.
    """

    name: str
    columns: str
    spare: int = 0
    header: str | None = None

    @cached_property
    def places(self) -> dict[str, int]:
        return {role: column for column, role in enumerate(self.columns.split())}

    def fits(self, cells: list[str], header: str) -> bool:
        roles = self.columns.split()
        return (
            0 <= len(cells) - len(roles) <= self.spare
            and self.header in (None, header)
            and all(re.fullmatch(_CELLS[r], c, re.I) for r, c in zip(roles, cells, strict=False))
        )


COVERAGE = CallLayout("Bismark coverage", "chr start end percent methylated unmethylated")
_BED9 = "chr start end {} n strand n n list"
_MODKIT = "depth percent methylated n n n n n n"
LAYOUTS = (
    COVERAGE,
    CallLayout("Bismark cytosine report", "chr pos strand methylated unmethylated context", 4),
    CallLayout("bedMethyl", _BED9.format("code") + " n list list " + _MODKIT),
    CallLayout("bedMethyl", _BED9.format("code") + " " + _MODKIT, 20),
    CallLayout("bedMethyl", _BED9.format("_") + " depth percent", 6),
    CallLayout("methylKit", "_ chr pos strand depth percent percent_unmethylated"),
    CallLayout("DSS", "chr pos depth methylated", header="chr pos n x"),
    CallLayout("BISCUIT", "chr start end fraction depth"),
    CallLayout("BISCUIT", "chr start end fraction depth both_strands"),
    CallLayout("BISCUIT", "chr start end strand context _ _ fraction depth"),
    CallLayout("pb-CpG-tools", "chr start end _ haplotype depth methylated n", 2),
)


@dataclass(frozen=True)
class CallFile:
    path: Path
    layout: CallLayout
    width: int
    first_line: int
    zero_based: bool | None
    """For coverage files whose end is one past their start, where the name or header tells."""


def has_calls_suffix(path: Path) -> bool:
    is_report = re.search(r"(CpG|CX|cytosine)_report\.txt(\.gz)?$", path.name)
    return suffix_of(path) in _SUFFIXES or bool(is_report)


def calls_among(paths: list[Path]) -> list[Path]:
    """The files of calls in a folder, by name; or else its text files that start with calls."""
    texts = (path for path in paths if suffix_of(path) in (".txt", ".tsv") and path.stat().st_size)
    return list(filter(has_calls_suffix, paths)) or list(filter(_inspect, texts))


def holds_calls(path: Path) -> bool:
    return _inspect(path) is not None or suffix_of(path) in _SUFFIXES


def inspect(path: Path) -> CallFile:
    if file := _inspect(path):
        return file
    names = ", ".join(dict.fromkeys(layout.name for layout in LAYOUTS))
    raise InputError(
        f"{path} starts with no row of methylation calls in a known layout: {names}. The read "
        "counts are needed, which a plain bedGraph lacks."
    )


def _inspect(path: Path) -> CallFile | None:
    zero_based = True if ".zero." in path.name else False if "merged_CpG" in path.name else None
    header = ""
    for number, raw in islice(line_blocks(path), _PREAMBLE_LINES):
        if raw.startswith(b"!") or (len(raw) > 1000 and not raw.startswith(b"##")):
            break
        cells = decode(raw, path, number).replace('"', "").split()
        line = " ".join(cells).lower()
        if line.startswith("track"):
            zero_based = True
        elif _HEADER.fullmatch(line) or any(line == each.header for each in LAYOUTS):
            header = line
        elif line and not line.startswith("#"):
            layout = next((each for each in LAYOUTS if each.fits(cells, header)), None)
            # A matrix's header "id 1 2 3 4 5" has the shape of a coverage row, but not its sum.
            if layout is None or (layout is COVERAGE and not _adds_up(cells)):
                break
            return CallFile(path, layout, len(cells), number, zero_based)
    return None


def _adds_up(cells: list[str]) -> bool:
    methylated, depth = int(cells[4]), int(cells[4]) + int(cells[5])
    error = abs(float(cells[3].replace(",", ".")) * depth - 100 * methylated)
    return 0 <= int(cells[2]) - int(cells[1]) <= 2 and error <= depth
