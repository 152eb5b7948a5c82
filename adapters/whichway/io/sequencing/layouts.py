"""The layouts in which tools write one sample's calls, and which of them a file has."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from whichway.data.notation import is_number, to_number
from whichway.io.text.cells import is_comment, separator_in, split_line
from whichway.io.text.files import decode, line_blocks, suffix_of
from whichway_core import InputError

_WHOLE = r"\d+([.,]0+|(\.\d+)?e\+\d+)?"
_NUMBER = r"\d+([.,]\d+)?(e[+-]?\d+)?|NaN"
_CELLS = {
    **dict.fromkeys(["pos", "start", "end", "depth", "methylated", "unmethylated", "n"], _WHOLE),
    **dict.fromkeys(["percent", "percent_unmethylated"], _NUMBER),
    **dict.fromkeys(["chr", "code"], r"\S+"),
    "_": r".*",
    "fraction": r"[01][.,]\d+|\.",
    "strand": r"[+.?*FRCG-]",
    "context": r"[CGHN]{2,3}",
    "list": r"[\d,]+",
    "haplotype": r"Total|hap\d",
    "both_strands": r"C:\S+,G:\S+",
}
_HEADER = re.compile(r"chrom (chromstart|start\w*) \w+ (name|modified_base_code) .*|chrbase .*")
_DSS = {"chr": "chr", "pos": "pos", "n": "depth", "x": "methylated"}
"""DSS's rows look like a matrix's, so its files are known by these names in the header."""
_SUFFIXES = (".cov", ".bedmethyl", ".bed", ".bedgraph", ".methylkit")
_PREAMBLE_LINES = 100


@dataclass(frozen=True)
class CallLayout:
    """`columns` names a file's first columns, and up to `spare` more may follow.

    `pos` counts from 1, and `start` from 0.
    """

    name: str
    columns: str
    spare: int = 0

    @cached_property
    def places(self) -> dict[str, int]:
        return {role: column for column, role in enumerate(self.columns.split())}

    def fits(self, cells: list[str]) -> bool:
        roles = self.columns.split()
        matches = (re.fullmatch(_CELLS[r], c, re.I) for r, c in zip(roles, cells, strict=False))
        fits = 0 <= len(cells) - len(roles) <= self.spare and all(matches)
        if not fits or self is not COVERAGE:
            return fits
        # A matrix's header "id 1 2 3 4 5" has the shape of a coverage row, but not its sum.
        start, end, percent, methylated, unmethylated = map(to_number, cells[1:])
        depth = methylated + unmethylated
        return 0 <= end - start <= 2 and abs(percent * depth - 100 * methylated) <= depth


COVERAGE = CallLayout("Bismark coverage", "chr start end percent methylated unmethylated")
_BED9 = "chr start end {} n strand n n list"
_MODKIT = "depth percent methylated n n n n n n"
LAYOUTS = [
    COVERAGE,
    CallLayout("Bismark cytosine report", "chr pos strand methylated unmethylated context", 4),
    CallLayout("bedMethyl", _BED9.format("code") + " n list list " + _MODKIT),
    CallLayout("bedMethyl", _BED9.format("code") + " " + _MODKIT, 20),
    CallLayout("bedMethyl", _BED9.format("_") + " depth percent", 6),
    CallLayout("methylKit", "_ chr pos strand depth percent percent_unmethylated"),
    CallLayout("BISCUIT", "chr start end fraction depth"),
    CallLayout("BISCUIT", "chr start end fraction depth both_strands"),
    CallLayout("BISCUIT", "chr start end strand context _ _ fraction depth"),
    CallLayout("pb-CpG-tools", "chr start end _ haplotype depth methylated n", 2),
]


@dataclass(frozen=True)
class CallFile:
    path: Path
    layout: CallLayout
    separator: str
    width: int
    first_line: int
    zero_based: bool | None
    """For coverage files whose end is one past their start, where the name or header tells."""


def has_calls_suffix(path: Path) -> bool:
    is_report = re.search(r"(CpG|CX|cytosine)_report\.txt(\.gz)?$", path.name)
    return suffix_of(path) in _SUFFIXES or bool(is_report)


def calls_among(paths: list[Path]) -> list[Path]:
    """The files of calls in a folder, by name; or else its text files that start with calls."""
    texts = (p for p in paths if suffix_of(p) in (".txt", ".tsv", ".csv") and p.stat().st_size)
    return list(filter(has_calls_suffix, paths)) or list(filter(_inspect, texts))


def holds_calls(path: Path) -> bool:
    return _inspect(path) is not None or suffix_of(path) in _SUFFIXES


def inspect(path: Path) -> CallFile:
    if file := _inspect(path):
        return file
    names = ", ".join(dict.fromkeys([*(layout.name for layout in LAYOUTS), "DSS"]))
    raise InputError(
        f"{path} starts with no row of methylation calls in a known layout: {names}. The read "
        "counts are needed, which a plain bedGraph lacks."
    )


def _inspect(path: Path) -> CallFile | None:
    """By the first row with numbers. Above it may stand comments, titles and a header."""
    zero_based = True if ".zero." in path.name else False if "merged_CpG" in path.name else None
    dss, header_widths = list[str](), set[int]()
    for number, raw in islice(line_blocks(path), _PREAMBLE_LINES):
        if raw.startswith(b"!") or (len(raw) > 1000 and not raw.startswith(b"##")):
            break
        text = decode(raw, path, number)
        separator = separator_in(text).replace("\t", " ")  # modkit mixes the two.
        cells = split_line(text.replace("\t", " ").strip().rstrip(separator), separator) or [""]
        names = [cell.lower() for cell in cells]
        if names[0].startswith("track"):
            zero_based = True
        elif _DSS.keys() <= set(names) and len(names) <= len(_DSS) + 2:
            dss = [_DSS.get(name, "_") for name in names]
        elif is_comment(text) or _HEADER.fullmatch(" ".join(names)):
            continue
        elif sum(map(is_number, cells)) < 2:
            header_widths |= {len(cells), len(cells) + 1}  # R writes no name above its row names.
        elif len(cells) in header_widths and not (dss or has_calls_suffix(path)):
            break  # Under a header that no tool of calls writes, this is a row of a matrix.
        else:
            layout = next((each for each in LAYOUTS if each.fits(cells)), None)
            if dss:
                layout = CallLayout("DSS", " ".join(["_"] * (len(cells) - len(dss) == 1) + dss))
            width = max(len(cells), len(dss))
            return CallFile(path, layout, separator, width, number, zero_based) if layout else None
    return None
