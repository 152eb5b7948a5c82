"""One sample's calls, in any layout, as counts at 1-based positions."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from whichway.data.loci import chromosome
from whichway.io.matrices.options import MatrixOptions
from whichway.io.matrices.scale import refuse_totals
from whichway.io.sequencing.layouts import COVERAGE, CallFile
from whichway.io.text.cells import Cells, Dialect, split_cells
from whichway.io.text.files import line_blocks, open_lines
from whichway_core import Array, Floats, InputError, Mask
from whichway_core.errors import examples

CALL = np.dtype([("key", "<i8"), ("methylated", "<f8"), ("depth", "<u4"), ("motif", "<u4")])
"""`key` is 4 · position + 2 on the reverse strand + 1 for the second of two modifications.
`motif` tells apart the motifs that cover one position, and is least for the shortest."""

CODES = {"5mC": ("m",), "5hmC": ("h",), "5mC+5hmC": ("m", "h")}
_WORDS = ("chr", "strand", "code", "context")
_TYPES = {
    **dict.fromkeys(_WORDS, pa.string()),
    **dict.fromkeys(["pos", "start", "end", "depth", "methylated", "unmethylated"], pa.uint32()),
    **dict.fromkeys(["percent", "percent_unmethylated", "fraction"], pa.float64()),
}
_BLOCK_BYTES = 1 << 20
_BLOCKS_SEARCHED_FOR_CODES = 400


@dataclass(frozen=True)
class _Block:
    """Some lines of a file of calls."""

    file: CallFile
    first_line: int
    text: bytes

    @cached_property
    def cells(self) -> Cells:
        """Slower than Arrow's reader, but it takes spaces and decimal commas, and names lines."""
        file = self.file
        dialect = Dialect(file.path, file.separator, [str(at + 1) for at in range(file.width)])
        text = self.text.removeprefix(b"\xef\xbb\xbf").replace(b"\t", b" ")
        return split_cells(text, dialect, self.first_line)

    @cached_property
    def columns(self) -> dict[str, pa.Array]:
        places = {role: at for role, at in self.file.layout.places.items() if role in _TYPES}
        names = [next((r for r in places if places[r] == at), "") for at in range(self.file.width)]
        try:
            table = csv.read_csv(
                pa.BufferReader(self.text),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=2 * _BLOCK_BYTES),
                csv.ParseOptions(delimiter=self.file.separator.replace(" ", "\t")),
                csv.ConvertOptions(
                    column_types=_TYPES, include_columns=list(places), null_values=[]
                ),
            )
        except pa.ArrowInvalid:
            return {role: self._column(role, at) for role, at in places.items()}
        return {role: table[role].combine_chunks() for role in places}

    def words(self, role: str) -> tuple[list[str], Array]:
        """A column's distinct words, and which of them each row has."""
        encoded = self.columns[role].dictionary_encode()
        return [word.strip() for word in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()

    def _column(self, role: str, at: int) -> pa.Array:
        if role in _WORDS:
            return self.cells.text(at)
        numbers = self.cells.numbers(np.array([at]), None, decimal_comma=True)[:, 0]
        whole = (numbers >= 0) & (numbers < 2**32 - 1) & (numbers == np.floor(numbers))
        if _TYPES[role] == pa.uint32() and not whole.all():
            row = int(whole.argmin())
            raise InputError(
                f"{self.cells.place(row)}, column {at + 1}: {self.cells.text(at)[row].as_py()!r} "
                "is not a position or a count of reads."
            )
        return pa.array(numbers)


def choose_codes(file: CallFile, options: MatrixOptions) -> tuple[str, ...]:
    """The modification codes to read, () where the layout has none. Refuses unfit options."""
    if options.merge_strands and "strand" not in file.layout.places:
        raise InputError(
            f"{file.path} does not give strands, so merge_strands cannot apply. Merge them with "
            "the tool that made the calls, or use its output with strands."
        )
    if "code" not in file.layout.places:
        if options.modification == "5hmC":
            raise InputError(
                f"{file.path} is a {file.layout.name} file, which does not tell 5hmC from 5mC. "
                "Remove the option modification."
            )
        return ()
    names: set[str] = set()
    found: set[str] = set()
    for block in islice(_blocks(file, _BLOCK_BYTES // 8), _BLOCKS_SEARCHED_FOR_CODES):
        names.update(block.words("code")[0])
        found = set(map(_code_at_cpg, names)) & {"m", "h", "C"}
        if found == {"C"} or found.issuperset(CODES[options.modification or "5mC"]):
            break
    # With --combine-mods, modkit writes the base itself, C, for all its modifications together.
    if found == {"C"} and options.modification in (None, "5mC+5hmC"):
        return ("C",)
    wanted = CODES[options.modification or ("5hmC" if found == {"h"} else "5mC")]
    if not found.issuperset(wanted):
        raise InputError(
            f"{file.path} has no rows for {options.modification or '5mC'} at CpGs: its codes are "
            f"{examples(sorted(names), 6)}, where m is 5mC, h is 5hmC and C is both together. "
            + ("Set modification to one that it has." if found else "Make a pileup of CpGs.")
        )
    return wanted


def _code_at_cpg(name: str) -> str:
    """With several motifs, modkit writes "m,CG,0": the code, the motif and the place in it."""
    code, *motif = name.split(",")
    is_cpg = not motif or (motif[-1].isdecimal() and motif[0][int(motif[-1]) :].startswith("CG"))
    return code if is_cpg else ""


def _motif_rank(name: str) -> int:
    motif = name.partition(",")[2].encode()
    return min(len(motif), 0xFF) << 24 | zlib.crc32(motif) >> 8


def read_calls(
    file: CallFile, codes: tuple[str, ...], options: MatrixOptions
) -> Iterator[tuple[str, Array]]:
    """Runs of `CALL` records, each on one chromosome, in the file's order."""
    for block in _blocks(file, _BLOCK_BYTES):
        calls, (names, indices) = _calls(block, codes, options), block.words("chr")
        refuse_totals(names, str(file.path))
        order = np.flatnonzero(calls["key"] >= 0)
        if len(names) == 1 and len(order) == len(calls):  # As nearly always.
            yield chromosome(names[0]) or names[0], calls
            continue
        order = order[np.argsort(indices[order], kind="stable")]
        for run in np.split(order, np.flatnonzero(np.diff(indices[order])) + 1):
            if len(run):
                name = names[indices[run[0]]]
                yield chromosome(name) or name, calls.take(run)


def first_ids(file: CallFile, codes: tuple[str, ...], options: MatrixOptions) -> tuple[Array, int]:
    """Some ids from the file's start, and about how many sites it has in all."""
    with open_lines(file.path) as lines:
        lines.skip_to(file.first_line)
        block, share = _Block(file, file.first_line, lines.read(1 << 22)), lines.share_read
    calls, (names, indices) = _calls(block, codes, options), block.words("chr")
    keys = calls["key"][(calls["key"] >= 0) & (calls["depth"] > 0) & (indices == 0)]
    positions = np.unique((keys >> 2) - options.merge_strands * (keys & 2 > 0))
    # As few as one row in fifty may be a CpG.
    count = max(int(np.sum(calls["key"] >= 0)), len(calls) / 50, 1) / share
    return site_ids(chromosome(names[0]) or names[0], positions[:20_000]), round(count)


def site_ids(name: str, positions: Array) -> Array:
    return np.array([f"{name}:{position}" for position in positions.tolist()], dtype=object)


def _blocks(file: CallFile, size: int) -> Iterator[_Block]:
    return (_Block(file, *block) for block in line_blocks(file.path, size, file.first_line))


def _calls(block: _Block, codes: tuple[str, ...], options: MatrixOptions) -> Array:
    """A record for each row, with the key −1 for another context or modification."""

    def marked(role: str, test: Callable[[str], bool]) -> Mask:
        words, indices = block.words(role)
        return np.array(list(map(test, words)), bool)[indices]

    columns = block.columns
    numbers = {
        role: np.asarray(cells, float) for role, cells in columns.items() if role not in _WORDS
    }
    calls = np.zeros(len(columns["chr"]), CALL)
    calls["methylated"], calls["depth"] = _counts(block, numbers)
    keys = 4 * _positions(block, numbers, options)
    if "strand" in columns:
        keys += 2 * marked("strand", lambda strand: strand in ("-", "R", "G"))
    if codes[1:]:
        keys += marked("code", lambda name: _code_at_cpg(name) == codes[1])
    if codes:
        keys[marked("code", lambda name: _code_at_cpg(name) not in codes)] = -1
        names, indices = block.words("code")
        calls["motif"] = np.array(list(map(_motif_rank, names)), np.uint32)[indices]
    if "context" in columns:
        keys[marked("context", lambda context: context.upper() not in ("CG", "CPG", "HCG"))] = -1
    calls["key"] = keys
    return calls


def _counts(block: _Block, numbers: dict[str, Floats]) -> tuple[Floats, Floats]:
    """Methylated reads and all reads. A percentage beside them exposes a row that is misread."""
    share = numbers.get("fraction", numbers.get("percent", np.nan) / 100)
    if "percent_unmethylated" in numbers:  # methylKit's need not add up to 100.
        with np.errstate(invalid="ignore"):
            share = numbers["percent"] / (numbers["percent"] + numbers["percent_unmethylated"])
    if (depth := numbers.get("depth")) is None:
        depth = numbers["methylated"] + numbers["unmethylated"]
    methylated = numbers["methylated"] if "methylated" in numbers else depth * share
    wrong = (methylated > depth) | (methylated < 0)
    wrong |= np.abs(share * depth - methylated) > 0.01 * depth + 1e-9
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{block.cells.place(row)}: {methylated[row]:g} methylated reads of {depth[row]:g} "
            "do not fit the row. Is it cut short, or in other columns?"
        )
    unknown = np.isnan(methylated)
    return np.where(unknown, 0, methylated), np.where(unknown, 0, depth)


def _positions(block: _Block, numbers: dict[str, Floats], options: MatrixOptions) -> Floats:
    """Counting from 1. A start does so already if it equals its end."""
    if "pos" in numbers:
        return numbers["pos"] + bool(options.zero_based)
    file, spans = block.file, numbers["end"] - numbers["start"]
    if file.layout is not COVERAGE or not spans.any() or (spans == 2).any():
        return numbers["start"] + spans.any()
    zero_based = file.zero_based if options.zero_based is None else options.zero_based
    if zero_based is None:
        raise InputError(
            f"{block.cells.place(int(spans.argmax()))}: start and end differ, so it could count "
            "from 0 (Bismark's --zero_based, MethylDackel) or from 1 (Bismark's --merge_CpG). Say "
            "which, with zero_based = true or false."
        )
    return numbers["start"] + zero_based
