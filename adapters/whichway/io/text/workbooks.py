"""A spreadsheet's cells as text, so that it is read by the same rules as a text file."""

import csv
import io
import warnings
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from whichway_core import InputError
from whichway_core.errors import examples, suggest


def sheet_as_text(path: Path, sheet: str | None) -> str:
    """One tab-separated line a row: of the named sheet, or of the only one that holds a table."""
    quiet = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
    with path.open("rb") as stream, quiet:
        book = CalamineWorkbook.from_filelike(stream)
        name = _only_table(book, path) if sheet is None else sheet
        if name not in book.sheet_names:
            raise InputError(f"{path} has no sheet {name!r}. {suggest(name, book.sheet_names)}")
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([cell_text(cell) for cell in row] for row in rows)
    return text.getvalue()


def _only_table(book: CalamineWorkbook, path: Path) -> str:
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if len(visible) == 1:
        return visible[0]
    sheets = [book.get_sheet_by_name(name) for name in visible]
    tables = [sheet.name for sheet in sheets if sheet.height > 1 and sheet.width > 1]
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on the sheets {examples(tables, 8)}. "
            f'Keep one or, if this is a section\'s `path`, add sheet = "{tables[0]}" to it.'
        )
    return (tables or book.sheet_names)[0]


def cell_text(cell: object) -> str:
    """Whole numbers lose the `.0` that a spreadsheet never showed: they may be ids."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).replace("\n", " ").replace("\r", " ")
