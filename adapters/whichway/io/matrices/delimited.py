"""A matrix in delimited text, plain or gzip, or on a workbook's sheet."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import dropwhile, starmap, takewhile
from pathlib import Path

import numpy as np

from whichway.data.arrays import sites_per_part
from whichway.data.matrix import Part, Rows
from whichway.data.notation import is_missing, is_number, missing_words, proves_decimal_comma
from whichway.data.site_ids import looks_like_site
from whichway.io.matrices import axes
from whichway.io.matrices.columns import plan_columns
from whichway.io.matrices.source import Request, Source, require_within_limits
from whichway.io.matrices.text_parts import TextPart, ids_in
from whichway.io.matrices.transposing import transposed_parts
from whichway.io.text.cells import Dialect, split_cells
from whichway.io.text.files import container_of, open_lines
from whichway.io.text.layout import Layout, TextRow, commonest_length, find_layout, split_line
from whichway.io.text.tables import TAIL_BYTES, require_whole_ending, table_blocks
from whichway_core import Floats, InputError

PART_BYTES = 1 << 24
_PREVIEW_BYTES = 1 << 20
_LINE_START_BYTES = 1000
_FORMATS = dict.fromkeys(("text", "recoded"), "delimited text")
_FORMATS |= {"gzip": "delimited text, gzip", "workbook": "workbook"}


def open_delimited(request: Request) -> Source:
    path = request.path
    layout = find_layout(path, (), request.options.sheet)
    require_within_limits(path, columns=len(layout.names))
    layout = _with_sample_header(layout, request)
    head = axes.Head(request, layout.names, [record.cells for record in layout.head])
    by_rows = axes.orientation(head) == "rows"
    source = (_sites_in_rows if by_rows else _sites_in_columns)(head, layout)
    return replace(source, format="GEO series matrix") if layout.is_series_matrix else source


def _with_sample_header(layout: Layout, request: Request) -> Layout:
    """Of several rows of words above the numbers, the header is the one that names the samples."""
    path = request.path
    if not layout.head:
        hint = "Its values are in the series' supplementary files." * layout.is_series_matrix
        raise InputError(f"{path} has a header but no rows of values. {hint}".strip())
    probe = axes.Head(request, layout.names, [layout.names])
    width = commonest_length(layout.head)
    worded = list(takewhile(partial(_could_be_header, request, width), layout.head[:-1]))
    rows = [layout.names, *(record.cells for record in worded)]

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
    unknown = [c for c, name in enumerate(layout.names[:200]) if c and not request.is_sample(name)]
    under_site = looks_like_site(layout.names[0]) and any(map(is_number, layout.names[1:2]))
    if under_site or 2 * sum(map(probe.has_fractions, unknown)) >= min(200, len(layout.names)):
        raise InputError(
            f"{path}, line {layout.header_line:,}: the table starts with values. Add a first row "
            "that names the columns."
        )
    return replace(layout, head=body)


def _above_values(cells: list[str], width: int) -> list[str]:
    """A header's cells without the one above the ids, which R does not write."""
    return cells if len(cells) == width - 1 else cells[1:]


def _could_be_header(request: Request, width: int, record: TextRow) -> bool:
    """Mostly words, or else nothing but samples' ids, which may be whole numbers."""
    names = _above_values(record.cells, width)
    first = record.cells[0] if len(names) < len(record.cells) else ""
    cells = [cell for cell in names[:200] if not is_missing(cell)]
    numbers = list(filter(is_number, cells))
    if not all(map(str.isdigit, numbers)) or looks_like_site(first):
        return False
    only_ids = len(set(filter(request.is_sample, cells))) == len(cells) > bool(first)
    return 2 * len(numbers) < len(cells) or (only_ids and not request.is_sample(first))


def _is_labels(record: TextRow) -> bool:
    """A row of groups or units under the header."""
    cells = record.cells[:200]
    words = [cell for cell in cells[1:] if not is_missing(cell)]
    has_data = any(map(is_number, words)) or any(map(looks_like_site, cells[:2]))
    is_note = cells[0].startswith("#") and len(words) < 2
    return is_note or (not has_data and (not cells[0] or len(words) > len(cells) / 3))


def _sites_in_rows(head: axes.Head, layout: Layout) -> Source:
    request, path, start = head.request, head.request.path, layout.head[0].offset
    (recipe, samples, details), container = plan_columns(head), container_of(path)
    # Beta, percent and M-values never reach 1,000, so there a comma is a decimal mark.
    decimal_comma = recipe.partners is None or any(
        proves_decimal_comma(cell) for row in head.rows[:20] for cell in row
    )
    part = TextPart(Dialect(path, layout.separator, layout.names), recipe, decimal_comma)
    with open_lines(path, request.options.sheet) as lines:
        first_line, block = next(table_blocks(lines, layout, _PREVIEW_BYTES))
        total_bytes = lines.offset / lines.share_read - start
    preview = part.carrying(first_line, block).read()
    row_bytes = len(block) / max(1, len(preview.sites))
    size = int(min(PART_BYTES, row_bytes * sites_per_part(len(samples))))
    # A table under a marker ends at the next one, which only reading it through can find.
    if not (sequential := container != "text" or bool(layout.section)):
        total_bytes = path.stat().st_size - start
        with path.open("rb") as stream:
            stream.seek(start + max(0, int(total_bytes) - TAIL_BYTES))
            require_whole_ending(stream.read(), layout)

    def parts() -> Iterator[Part]:
        if sequential:
            return starmap(part.carrying, _blocks(request, layout, size))
        return starmap(part.spanning, _byte_ranges(path, start, start + int(total_bytes), size))

    count = round(total_bytes / row_bytes)
    source = Source(_FORMATS[container], samples, parts, count, preview, details, recipe.scale)
    return replace(source, known_part_count=math.ceil(total_bytes / size), sequential=sequential)


def _byte_ranges(path: Path, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    with path.open("rb") as stream:
        for target in range(start + size, end + size, size):
            stream.seek(target - 1)
            stop = min(end, target - 1 + len(stream.readline()))
            yield start, stop
            start = stop


def _blocks(request: Request, layout: Layout, size: int) -> Iterator[tuple[int, bytes]]:
    tail = b""
    with open_lines(request.path, request.options.sheet) as lines:
        for first_line, block in table_blocks(lines, layout, size):
            require_whole_ending(tail := tail[-TAIL_BYTES:] + block[-TAIL_BYTES:], layout)
            yield first_line, block


def _sites_in_columns(head: axes.Head, layout: Layout) -> Source:
    request, dialect = head.request, Dialect(layout.path, layout.separator, layout.names)
    column, kept, details = axes.site_positions(head)
    sites, missing = np.array(layout.names, object)[kept], missing_words(request.options.missing)
    samples: list[str] = []
    for first_line, line in _blocks(request, layout, 0):
        # Only the start of a long line is cut into cells, so that this is as fast as the disk.
        start = split_line(line[:_LINE_START_BYTES].decode(errors="replace"), dialect.separator)
        if len(start) > column + 1 and start[column] and not start[0].startswith("#"):
            samples.append(start[column])
        else:
            cells = split_cells(line, dialect, partial(int, first_line))
            samples.extend(ids_in(cells, (column,), "sample"))
        require_within_limits(request.path, samples=len(samples))

    def by_sample() -> Iterator[Floats]:
        for first_line, block in _blocks(request, layout, _PREVIEW_BYTES):
            cells = split_cells(block, dialect, partial(int, first_line))
            yield cells.numbers(kept, missing, decimal_comma=True)

    parts = partial(transposed_parts, sites, by_sample, request.spool)
    kind, preview = _FORMATS[container_of(request.path)], Rows(sites, next(by_sample()).T)
    source = Source(kind, samples, parts, len(sites), preview, details)
    return replace(source, sequential=True, rearranged=True)
