"""Read a table of samples as text cells, or the `!Sample_` lines of a GEO series matrix."""

import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd

from whichway.data.notation import proves_decimal_comma
from whichway.design.column_types import DECIMAL_COMMA
from whichway.io.text.cells import separator_in, split_line
from whichway.io.text.files import decode, is_text, line_blocks
from whichway.io.text.layout import SERIES_MATRIX_START
from whichway.io.text.loaded import with_row_names
from whichway.io.text.spelling import ARRAY_ID, present
from whichway.io.text.tables import cells_of, read_table
from whichway_core import InputError

_SLIDE = ("Sentrix_ID", "SentrixBarcode_A", "SentrixBarcode", "Slide")
_POSITION = ("Sentrix_Position", "SentrixPosition_A", "Array")
_PREFIX = "!sample_"
_LABELS = ("geo_accession", "title", "source_name_ch1", "description", "platform_id")
_CHARACTERISTICS = "characteristics_ch1"
_IDAT_LINKS = "supplementary_file"
_MOST_TITLE_LINES = 5
_WANTED = tuple((_PREFIX + field).encode() for field in (*_LABELS, _CHARACTERISTICS, _IDAT_LINKS))


def read_samples(
    path: Path,
    *,
    expect: Collection[str] = (),
    sheet: str | None = None,
    frame: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Text cells as from `read_table`, one row a sample.

    A GEO series matrix gives its samples' characteristics. A table with an array's slide and
    position gains the column `Sentrix`, which joins them as IDAT names and matrices do. A `frame`
    stands in for the file, and `path` then only names it.
    """
    table: pd.DataFrame | None
    if frame is not None:
        table = cells_of(with_row_names(frame), None, factors=True)
    elif (table := read_characteristics(Path(path))) is None:
        table = read_table(path, expect=expect, sheet=sheet, factors=True)
    if table.empty:
        raise InputError(f"{path} has a header but no samples under it.")
    # Columns inherit this. Where commas are decimal marks, 1.234 may mean 1234.
    table.attrs[DECIMAL_COMMA] = any(map(proves_decimal_comma, table.head(20).to_numpy().ravel()))
    parts = [name for names in (_SLIDE, _POSITION) for name in present(table.columns, names)[:1]]
    if len(parts) < 2 or "Sentrix" in table:
        return table
    slides, positions = (table[name].astype("str").str.removesuffix(".0") for name in parts)
    ids = (slides + "_" + positions).where((slides != "") & (positions != ""), "")
    # A second column with the same ids would make the choice of id column ambiguous.
    is_new = not any((ids == table[name].astype("str")).all() for name in table.columns)
    return table.assign(Sentrix=ids) if is_new else table


def read_characteristics(path: Path) -> pd.DataFrame | None:
    """One row a sample, or None if this is not a series matrix.

    Each `key: value` cell goes to the column `key`, whichever line it is on: GEO moves the cells
    up where a sample lacks one.
    """
    if not is_text(path) or not (fields := list(_sample_lines(path))):
        return None
    count = len("\t".join(fields[0][2]).rstrip().split("\t"))
    samples: list[dict[str, str]] = [{} for _ in range(count)]
    for line, field, cells in fields:
        if len(cells) < count or any(cells[count:]):
            raise InputError(
                f"{path}, line {line:,}: this row has {len(cells):,} cells for {count:,} samples. "
                "Download the file again."
            )
        for sample, cell in zip(samples, cells, strict=False):
            key, colon, value = map(str.strip, cell.partition(":"))
            if field != _CHARACTERISTICS or not colon:
                key, value = field, cell.strip()
            if cell:
                names = (f"{key}_{copy}" if copy > 1 else key for copy in itertools.count(1))
                sample[next(name for name in names if name not in sample)] = value
    table = pd.DataFrame(samples, index=pd.RangeIndex(1, count + 1, name="sample"), dtype="str")
    if _IDAT_LINKS in table:
        table["Sentrix"] = table[_IDAT_LINKS].str.extract(f"({ARRAY_ID})", expand=False)
    table = table.drop(columns=[name for name in table.columns if name.startswith(_IDAT_LINKS)])
    return table.dropna(axis="columns", how="all").fillna("")


def _sample_lines(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    other_lines = 0
    for number, raw in line_blocks(path):
        start = raw.lstrip(b'\xef\xbb\xbf" \t\r\n')[:50].lower()
        other_lines += start[:1] not in b"!#"
        if start.startswith(SERIES_MATRIX_START) or other_lines > _MOST_TITLE_LINES:
            return
        if start.startswith(_WANTED):
            text = decode(raw, path, number)
            field, *cells = split_line(text, separator := separator_in(text))
            if separator == "\t":  # GEO wraps cells in quotes, and escapes none within them.
                cells = [re.sub(r'^"(.*)"$', r"\1", c.strip()) for c in text.split("\t")[1:]]
            yield number, field.lower().removeprefix(_PREFIX), cells
