"""One sample's methylation calls from sequencing: Bismark's files, or bedMethyl."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.loci import chromosome
from whichway.io.matrices.options import MatrixOptions
from whichway.io.text.cells import Cells, Dialect, split_cells
from whichway.io.text.files import decode, open_lines, suffix_of
from whichway_core import Array, Floats, InputError, Mask
from whichway_core.errors import examples

Kind: TypeAlias = Literal["Bismark coverage", "Bismark cytosine report", "bedMethyl"]

CALL = np.dtype([("position", "<u4"), ("source", "u1"), ("methylated", "<f8"), ("depth", "<u4")])
"""`position` is 1-based. Calls at one position add up if their `source` differs."""

_SUFFIXES = (".cov", ".bedmethyl", ".bed", ".bedgraph")
_ROW = r"\S+\s+\d+\s+"
_FIRST_ROWS: dict[Kind, re.Pattern[str]] = {
    "Bismark coverage": re.compile(_ROW + r"\d+\s+[\d.,e+-]+\s+\d+\s+\d+"),
    "Bismark cytosine report": re.compile(_ROW + r"[+-]\s+\d+\s+\d+\s+C[GH]+\s+\w+"),
    "bedMethyl": re.compile(
        _ROW + r"\d+\s+\S+\s+\d+\s+[+.?-]\s+\d+\s+\d+\s+[\d,]+\s+\d+\s+([\d.,]+|NaN)(\s+\S+)*", re.I
    ),
}
_CODES = {"5mC": ("m",), "5hmC": ("h",), "5mC+5hmC": ("m", "h")}
_BLOCK_BYTES = 1 << 21
_BLOCKS_SEARCHED_FOR_CODES = 400
_PREAMBLE_LINES = 100


@dataclass(frozen=True)
class CallFile:
    path: Path
    kind: Kind
    width: int
    first_line: int
    zero_based: bool | None
    """For coverage files whose end is one past their start, where the name or header tells."""

    @property
    def has_codes(self) -> bool:
        """modkit's rows each count one modification; ENCODE's 11 columns do not say which."""
        return self.kind == "bedMethyl" and self.width >= 18


def has_calls_suffix(path: Path) -> bool:
    return suffix_of(path) in _SUFFIXES or path.name.removesuffix(".gz").endswith("CpG_report.txt")


def calls_among(paths: list[Path]) -> list[Path]:
    """Beside its coverage files, Bismark writes the same calls in two other forms."""
    found = [path for path in paths if has_calls_suffix(path)]
    if any(suffix_of(path) == ".cov" for path in found):
        return [path for path in found if suffix_of(path) not in (".bedgraph", ".txt")]
    return found


def holds_calls(path: Path) -> bool:
    """A matrix has a header, so a file that starts with a row of calls is not one."""
    return _inspect(path) is not None or suffix_of(path) in _SUFFIXES


def inspect(path: Path) -> CallFile:
    if file := _inspect(path):
        return file
    raise InputError(
        f"{path} starts with no row of methylation calls. Expected are Bismark's coverage columns "
        "(chromosome, start, end, percent, methylated, unmethylated), its cytosine report, or "
        "bedMethyl. A plain bedGraph lacks the read counts."
    )


def _inspect(path: Path) -> CallFile | None:
    zero_based = True if ".zero." in path.name else False if "merged_CpG" in path.name else None
    with open_lines(path) as lines:
        while (number := lines.number) < _PREAMBLE_LINES and (raw := lines.read()):
            if raw.startswith(b"!") or len(raw) > 1000:
                break
            line = decode(raw, path, number).strip()
            if line.startswith("track"):
                zero_based = True
            elif line and not re.match(r"#|chrom\s+(chromStart|start)\s+\w+\s+name", line):
                kinds = [kind for kind, row in _FIRST_ROWS.items() if row.fullmatch(line)]
                # A header such as "id 1 2 3 4 5" has the shape of a coverage row, but not its sum.
                if not kinds or (kinds[0] == "Bismark coverage" and not _adds_up(line.split())):
                    break
                return CallFile(path, kinds[0], len(line.split()), number, zero_based)
    return None


def _adds_up(cells: list[str]) -> bool:
    methylated, depth = int(cells[4]), int(cells[4]) + int(cells[5])
    percent = float(cells[3].replace(",", "."))
    return (
        0 <= int(cells[2]) - int(cells[1]) <= 2 and abs(percent * depth - 100 * methylated) <= depth
    )


def choose_codes(file: CallFile, options: MatrixOptions) -> tuple[str, ...]:
    """The modification codes to read, () where the format has none."""
    if not file.has_codes:
        if options.modification == "5hmC":
            raise InputError(
                f"{file.path} is a {file.kind} file, which does not tell 5hmC from 5mC. Remove "
                "the option modification."
            )
        return ()
    found: set[str] = set()
    for cells in islice(_blocks(file, _BLOCK_BYTES // 16), _BLOCKS_SEARCHED_FOR_CODES):
        found.update(_codes(cells).unique().to_pylist())
        if found == {"C"} or found.issuperset(_CODES[options.modification or "5mC"]):
            break
    # With --combine-mods, modkit writes the base itself, C, for all its modifications together.
    if found == {"C"} and options.modification in (None, "5mC+5hmC"):
        return ("C",)
    wanted = _CODES[options.modification or ("5hmC" if found == {"h"} else "5mC")]
    if not found.issuperset(wanted):
        raise InputError(
            f"{file.path} has no rows for {options.modification or '5mC'}: its modification codes "
            f"are {examples(sorted(found), 6)}, where m is 5mC, h is 5hmC and C is both together. "
            "Set modification to one that it has."
        )
    return wanted


def read_calls(
    file: CallFile, codes: tuple[str, ...], options: MatrixOptions, size: int = _BLOCK_BYTES
) -> Iterator[tuple[str, Array]]:
    """Runs of `CALL` records, each on one chromosome, in the file's order."""
    for cells in _blocks(file, size):
        calls, wanted = _calls(cells, file, codes, options)
        chromosomes = cells.text(0).dictionary_encode()
        indices = chromosomes.indices.to_numpy()
        order = np.flatnonzero(wanted)
        order = order[np.argsort(indices[order], kind="stable")]
        for run in np.split(order, np.flatnonzero(np.diff(indices[order])) + 1):
            if len(run):
                name = chromosomes.dictionary[indices[run[0]]].as_py()
                yield chromosome(name) or name, calls[run]


def _blocks(file: CallFile, size: int) -> Iterator[Cells]:
    dialect = Dialect(file.path, " ", file.width)
    with open_lines(file.path) as lines:
        lines.skip_to(file.first_line)
        first_line = lines.number
        while block := lines.read(size):
            # Some versions of modkit put spaces between the last columns.
            block = block.removeprefix(b"\xef\xbb\xbf").replace(b"\t", b" ")
            yield split_cells(block, dialect, partial(int, first_line))
            first_line = lines.number


def _codes(cells: Cells) -> pa.Array:
    """With several motifs, modkit writes "m,CG,0"."""
    return pc.list_element(pc.split_pattern(cells.text(3), ",", max_splits=1), 0)


def _calls(
    cells: Cells, file: CallFile, codes: tuple[str, ...], options: MatrixOptions
) -> tuple[Array, Mask]:
    calls = np.zeros(len(cells), CALL)
    wanted = np.ones(len(cells), bool)
    strand_column = None
    if file.kind == "Bismark coverage":
        start, end, methylated, unmethylated = _whole_numbers(cells, [1, 2, 4, 5])
        position = start + _coverage_shift(cells, file, end - start, options)
        depth = methylated + unmethylated
        _require_sum(cells, _numbers(cells, [3])[0], methylated, depth)
    elif file.kind == "Bismark cytosine report":
        position, methylated, unmethylated = _whole_numbers(cells, [1, 3, 4])
        position = position + bool(options.zero_based)
        depth, strand_column = methylated + unmethylated, 2
        wanted = _equal(cells.text(5), "CG")
    else:
        start, depth = _whole_numbers(cells, [1, 9])
        position, strand_column = start + 1, 5
        percent = _numbers(cells, [10])[0]
        methylated = _whole_numbers(cells, [11])[0] if codes else depth * percent / 100
        _require_sum(cells, percent, methylated, depth)
    if codes:
        code = _codes(cells)
        wanted = _equal(code, codes[0])
        if codes[1:]:  # Both rows of a position count the same reads.
            second = _equal(code, codes[1])
            wanted, depth, calls["source"] = wanted | second, depth * ~second, 2 * second
    if options.merge_strands:
        if strand_column is None:
            raise InputError(
                f"{file.path} does not give strands, so merge_strands cannot apply. Merge them "
                "with Bismark's coverage2cytosine --merge_CpG, or use its cytosine reports."
            )
        reverse = _equal(cells.text(strand_column), "-") & (position > 1)
        position = position - reverse
        calls["source"] += reverse
    calls["position"], calls["depth"] = position, depth
    calls["methylated"] = np.nan_to_num(methylated)
    return calls, wanted


def _coverage_shift(cells: Cells, file: CallFile, spans: Floats, options: MatrixOptions) -> int:
    """What makes starts 1-based. End − start is 0 if they are, 2 if they are not, or else 1."""
    if not spans.any():
        return 0
    if (spans == 2).any():
        return 1
    zero_based = file.zero_based if options.zero_based is None else options.zero_based
    if zero_based is None:
        raise InputError(
            f"{cells.place(int(spans.argmax()))}: start and end differ, so the start could count "
            "from 0 (Bismark's --zero_based, MethylDackel) or from 1 (Bismark's --merge_CpG). Say "
            "which, with zero_based = true or false."
        )
    return int(zero_based)


def _require_sum(cells: Cells, percent: Floats, methylated: Floats, depth: Floats) -> None:
    """The percentage is redundant, which exposes other column orders and a count cut short."""
    wrong = (np.abs(percent * depth - 100 * methylated) > depth) | (methylated > depth)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{cells.place(row)}: {methylated[row]:g} methylated reads of {depth[row]:g} are not "
            f"the {percent[row]:g}% that the row gives. Is it cut short, or in other columns?"
        )


def _numbers(cells: Cells, columns: list[int]) -> Floats:
    names = [str(column + 1) for column in range(columns[-1] + 1)]
    return cells.numbers(np.array(columns), names, decimal_comma=True).T


def _whole_numbers(cells: Cells, columns: list[int]) -> Floats:
    numbers = _numbers(cells, columns)
    wrong = ~((numbers >= 0) & (numbers < 2**32 - 1) & (numbers == np.floor(numbers)))
    if wrong.any():
        row, column = np.argwhere(wrong.T)[0]
        raise InputError(
            f"{cells.place(row)}, column {columns[column] + 1}: "
            f"{cells.text(columns[column])[row].as_py()!r} is not a position or a count of reads."
        )
    return numbers


def _equal(cells: pa.Array, text: str) -> Mask:
    return np.asarray(pc.equal(cells, text))
