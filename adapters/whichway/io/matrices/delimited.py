"""A matrix in delimited text, plain or gzip, or on a workbook's sheet."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import dropwhile, takewhile

import numpy as np

from whichway.data.arrays import sites_per_part
from whichway.data.matrix import Part, Rows
from whichway.data.notation import is_fraction, is_missing, is_number, missing_words
from whichway.data.site_ids import looks_like_site
from whichway.io.matrices import axes
from whichway.io.matrices.columns import plan_columns
from whichway.io.matrices.source import Request, Source, require_within_limits
from whichway.io.matrices.text_parts import TextPart, ids_in
from whichway.io.matrices.transposing import transposed_parts
from whichway.io.text.cells import Dialect, split_cells, split_line
from whichway.io.text.files import container_of, open_lines
from whichway.io.text.layout import Layout, TextRow, commonest_length, find_layout
from whichway_core import Floats, InputError

PART_BYTES = 1 << 24
_PREVIEW_BYTES = 1 << 20
_TAIL_BYTES = 1 << 16
_LINE_START_BYTES = 1000
_FORMATS = {"gzip": "delimited text, gzip", "workbook": "workbook"}


def open_delimited(request: Request) -> Source:
    path = request.path
    layout = find_layout(path, (), request.options.sheet)
    require_within_limits(path, columns=len(layout.names))
    layout = _with_sample_header(layout, request)
    head = axes.Head(request, layout.names, [row.cells for row in layout.head])
    kind = _FORMATS.get(container_of(path), "delimited text")
    opener = _sites_in_rows if axes.orientation(head) == "rows" else _sites_in_columns
    return opener(head, layout, "GEO series matrix" if layout.is_series_matrix else kind)


def _with_sample_header(layout: Layout, request: Request) -> Layout:
    """Of several rows of words above the numbers, the header is the one that names the samples."""
    path = request.path
    if not layout.head:
        hint = "Its values are in the series' supplementary files." * layout.is_series_matrix
        raise InputError(f"{path} has a header but no rows of values. {hint}".strip())
    width = commonest_length(layout.head)
    worded = takewhile(partial(_could_be_header, request, width), layout.head[:-1])
    rows = [list(layout.names), *(row.cells for row in worded)]

    def merit(position: int) -> tuple[int, bool, int, int]:
        cells = rows[position]
        distinct = set(_above_values(cells, width)[:2000]) - {""}
        ids = sum(request.is_sample(cell) or looks_like_site(cell) for cell in distinct)
        fits = len(cells) <= width
        return ids, fits, len(distinct), -position if any(map(is_number, distinct)) else position

    best = max(range(len(rows)), key=merit)
    body = list(dropwhile(_is_labels, layout.head[best:])) or layout.head[best:]
    if best:
        return replace(layout, head=[layout.head[best - 1], *body]).with_header(0)
    names = layout.names[:200]
    fractions = [name for name in names[1:] if is_fraction(name) and not request.is_sample(name)]
    under_site = looks_like_site(names[0]) and any(map(is_number, names[1:2]))
    if under_site or 2 * len(fractions) >= len(names):
        raise InputError(
            f"{path}, line {layout.header_line:,}: the table starts with values. Add a first row "
            "that names the columns."
        )
    return replace(layout, head=body)


def _above_values(cells: list[str], width: int) -> list[str]:
    """A header's cells without the one above the ids, which R does not write."""
    return cells if len(cells) == width - 1 else cells[1:]


def _could_be_header(request: Request, width: int, row: TextRow) -> bool:
    """Mostly words, or else nothing but samples' ids, which may be whole numbers."""
    names = _above_values(row.cells, width)
    first = row.cells[0] if len(names) < len(row.cells) else ""
    cells = [cell for cell in names[:200] if not is_missing(cell)]
    numbers = list(filter(is_number, cells))
    if not all(map(str.isdigit, numbers)) or looks_like_site(first):
        return False
    only_ids = len(set(filter(request.is_sample, cells))) == len(cells) > bool(first)
    return 2 * len(numbers) < len(cells) or (only_ids and not request.is_sample(first))


def _is_labels(row: TextRow) -> bool:
    """A row of groups or units under the header."""
    cells = row.cells[:200]
    words = [cell for cell in cells[1:] if not is_missing(cell)]
    has_data = any(map(is_number, words)) or any(map(looks_like_site, cells[:2]))
    is_note = cells[0].startswith("#") and len(words) < 2
    return is_note or (not has_data and (not cells[0] or len(words) > len(cells) / 3))


def _sites_in_rows(head: axes.Head, layout: Layout, kind: str) -> Source:
    path, start, (recipe, samples, details) = layout.path, layout.head[0].offset, plan_columns(head)
    # A part travels to its worker, so it leaves the layout's rows behind.
    part = TextPart(Dialect(path, layout.separator, layout.names), recipe)
    with open_lines(path, layout.sheet) as lines:
        first_line, block = next(layout.blocks_in(lines, _PREVIEW_BYTES))
        total = lines.offset / lines.share_read - start
    preview = part.carrying(first_line, block).read()
    row_bytes = len(block) / max(1, len(preview.sites))
    size = int(min(PART_BYTES, row_bytes * sites_per_part(len(samples))))
    source = partial(Source, kind, samples, preview=preview, details=details, scale=recipe.scale)

    def streamed() -> Iterator[Part]:
        return (part.carrying(*block) for block in _blocks(layout, size))

    # A table under a marker ends at the next one, which only reading it through can find.
    if container_of(path) != "text" or layout.section:
        return source(streamed, round(total / row_bytes), stream_length=math.ceil(total / size))
    with path.open("rb") as stream:
        end = path.stat().st_size
        stream.seek(max(start, end - _TAIL_BYTES))
        _require_whole_ending(stream.read(), layout)
    spans = [part.spanning(at, min(at + size, end)) for at in range(start, end, size)]
    return source([*spans], round((end - start) / row_bytes))


def _sites_in_columns(head: axes.Head, layout: Layout, kind: str) -> Source:
    column, kept, details = axes.site_positions(head)
    sites = np.array(layout.names, object)[kept]
    missing = missing_words(head.request.options.missing)
    samples: list[str] = []
    for number, line in _blocks(layout, 0):
        # Only the start of a long line is cut into cells, so that this is as fast as the disk.
        start = split_line(line[:_LINE_START_BYTES].decode(errors="replace"), layout.separator)
        if len(start) > column + 1 and start[column] and not start[0].startswith("#"):
            samples.append(start[column])
        else:
            samples.extend(ids_in(split_cells(line, layout, number), (column,), "sample"))
        require_within_limits(layout.path, samples=len(samples))

    def by_sample() -> Iterator[Floats]:
        for number, block in _blocks(layout, _PREVIEW_BYTES):
            yield split_cells(block, layout, number).numbers(kept, missing, decimal_comma=True)

    parts = partial(transposed_parts, sites, by_sample, head.request.spool)
    return Source(kind, samples, parts, len(sites), Rows(sites, next(by_sample()).T), details)


def _blocks(layout: Layout, size: int) -> Iterator[tuple[int, bytes]]:
    tail = b""
    for first_line, block in layout.blocks(size):
        _require_whole_ending(tail := tail[-_TAIL_BYTES:] + block[-_TAIL_BYTES:], layout)
        yield first_line, block


def _require_whole_ending(tail: bytes, layout: Layout) -> None:
    """Refuse a last cell without a line break that is too short for its column and its row."""
    if tail.endswith((b"\n", b"\r")) or not tail or not layout.names[-1]:
        return
    lines = tail.decode(errors="replace").splitlines()[-30:]
    *above, row = (split_line(line, layout.separator) or [""] for line in lines)
    others = [cells[-1] for cells in above[1:]] + row[1:-1][-30:]
    lengths = [len(cell.lstrip("-")) for cell in others if is_number(cell)]
    if not row[0] or (row[-1] and not is_number(row[-1])) or "" in others or len(lengths) < 3:
        return
    fixed_width = min(lengths) == max(lengths) and len(lengths) >= 20
    if len(row[-1].lstrip("-")) < min(lengths) - (0 if fixed_width else 2):
        raise InputError(
            f"{layout.path} looks cut short: its last line has no line break, and its last number "
            "is shorter than the others. Copy it again or, if it is whole, add a line break."
        )
