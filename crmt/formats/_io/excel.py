"""The cells of an Excel workbook (.xlsx), as text."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from crmt.formats._io.limits import check_expansion
from crmt.formats._io.source import Source

ZIP_MAGIC = b"PK\x03\x04"
_LAST_ROW = 1_048_576

SheetRows = Callable[[], Iterator[tuple[int, list[str]]]]
"""Starts a pass over a sheet's row numbers and cells."""


@contextmanager
def open_sheets(source: Source) -> Iterator[dict[str, SheetRows]]:
    """The visible sheets by name. Formulas give the value that was saved with them."""
    import openpyxl

    with source.seekable() as file:
        with _reading(source):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
        check_expansion(file.seek(0, 2), unpacked, source.name)
        with _reading(source):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            yield {
                sheet.title: partial(_rows, sheet, source)
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }


def _rows(sheet: Any, source: Source) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
    with _reading(source):
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > _LAST_ROW:
                raise ValueError("a row lies beyond the end of the sheet")
            yield number, [_text(cell) for cell in cells]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")  # Excel's escape, which openpyxl leaves in
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) in (int, float) and float(value).is_integer():
        zeros = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
    return str(value)


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    # openpyxl warns about styles, and raises errors of any type on a damaged workbook.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        yield
    except Exception as error:
        raise source.damaged(error) from error
