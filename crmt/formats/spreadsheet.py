"""Any header and rows as TSV, CSV or an Excel workbook, with text that stays text."""

import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO

from crmt.errors import CrmtError
from crmt.formats._io.markup import legal_in_xml
from crmt.formats._io.standoff import flatten
from crmt.formats._io.targets import as_text

FORMATS = ("tsv", "csv", "xlsx")
MAX_SHEET_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767

Rows = Iterable[Sequence[object]]


def write_rows(header: Sequence[str], rows: Rows, format: str, file: IO[bytes]) -> None:
    """Numbers stay numbers, None is an empty cell, and anything else is written as text."""
    if format == "xlsx":
        _write_workbook(chain([header], rows), file)
        return
    with as_text(file) as text:
        if format == "csv":
            writer, clean = csv.writer(text), _inert
        else:
            writer, clean = csv.writer(text, "excel-tab", lineterminator="\n"), tsv_cell
        for row in chain([header], rows):
            writer.writerow(clean(cell) if isinstance(cell, str) else cell for cell in row)


def tsv_cell(cell: str) -> str:
    """A cell's text on one line, and safe from being taken for a formula."""
    return _inert(flatten(cell))


def _inert(cell: str) -> str:
    """The cell with an apostrophe in front, if a spreadsheet would see a formula."""
    cell = cell.replace("\0", " ")
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _write_workbook(rows: Rows, file: IO[bytes]) -> None:
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell

    def cell(value: object) -> object:
        if value is None or isinstance(value, int | float):
            return None if value != value else value
        if len(text := legal_in_xml(str(value))) > MAX_CELL_CHARACTERS:
            raise _over_limit(f"{MAX_CELL_CHARACTERS:,} characters in a cell")
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # never a formula
        return made

    book = Workbook(write_only=True)
    sheet = book.create_sheet("crmt")
    sheet.freeze_panes = "A2"
    try:
        for number, row in enumerate(rows, 1):
            if number > MAX_SHEET_ROWS:
                raise _over_limit(f"{MAX_SHEET_ROWS:,} rows")
            sheet.append(list(map(cell, row)))
    except BaseException:
        sheet.close()
        raise
    book.save(file)


def _over_limit(limit: str) -> CrmtError:
    return CrmtError(f"Excel holds at most {limit}. Write a .tsv or .csv file instead.")
