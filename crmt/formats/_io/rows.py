"""The header and rows of a CSV, TSV or Excel table, however a person saved it."""

import csv
import io
import logging
import re
import statistics
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from crmt.errors import CrmtError
from crmt.formats._io import excel
from crmt.formats._io.limits import MAX_DOCUMENT_CHARACTERS, check_record_size
from crmt.formats._io.source import Source, UnknownFormatError, open_source

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 60
_DELIMITERS = "\t,;|"
_CELL_END = re.compile(f"[{_DELIMITERS}\r\n]")
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?\s', re.IGNORECASE)
_OPEN_QUOTE = "%s, line %d: a quotation mark is read as text, since the next lines are whole rows."
_CODE_FENCE = re.compile(r"```\w*\s*\Z")


class Row(NamedTuple):
    number: int
    """The line or spreadsheet row on which it starts, from 1."""
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """A header, and the rows under it that are not blank, each padded to the header's width."""

    name: str
    header: Row
    rows: Iterator[Row]

    @property
    def columns(self) -> list[str]:
        return self.header.cells


@lru_cache(maxsize=1000)
def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: "Doc ID" and "doc_id" are the same."""
    return re.sub(r"[\W_]+", "", name.casefold())


@contextmanager
def open_table(path: Path, expected: Collection[str]) -> Iterator[Table]:
    """Open a table, compressed or not. `expected` column names tell its header from title rows."""
    with open_source(path) as source, table_in(source, expected) as table:
        yield table


@contextmanager
def table_in(source: Source, expected: Collection[str], comment: str = "") -> Iterator[Table]:
    """The table in a source. Rows under the header that start with `comment` are left out."""
    keys = set(map(column_key, expected))
    if source.head.startswith(excel.ZIP_MAGIC):
        with excel.open_sheets(source) as sheets:
            samples = {name: _sample(map(Row._make, read())) for name, read in sheets.items()}
            filled = [name for name, sample in samples.items() if sample]
            name = max(filled, key=lambda name: _fit(samples[name], keys)[0], default="")
            place = f"{source.name}, sheet {name!r}" if len(filled) > 1 else source.name
            yield _table(
                place, map(Row._make, sheets[name]() if filled else ()), keys, comment, ragged=True
            )
    else:
        dialect, _ = _choose_dialect(source.preview, keys)
        rows = _split(source.lines(), dialect, source.name)
        yield _table(source.name, rows, keys, comment, ragged=False)


def looks_like_table(text: str, expected: Collection[str]) -> bool:
    """Whether the start of a file is a header with an expected name over rows of its width."""
    keys = set(map(column_key, expected))
    # Most prose ends here: trying each dialect would take longer than annotating it.
    is_plain = '"' not in text and not _DELIMITER_LINE.match(text)
    if is_plain and not _hits(map(str.strip, _CELL_END.split(text)), keys):
        return False
    dialect, sample = _choose_dialect(text, keys)
    if not sample:
        return False
    position = _header_position(sample, keys)
    header, body = sample[position].cells, sample[position + 1 :]
    names = [cell.strip() for cell in header if cell.strip()]
    hits = _hits(header, keys)
    return (
        len(names) > 1
        and hits > 0
        and all(len(name.split()) < 6 and not name.endswith((".", "!")) for name in names)
        # Prose also has spaces after its commas, and a form has its names down the side.
        and (not dialect.padded or any(column_key(name).endswith("id") for name in names))
        and (hits > 1 or not _hits((row.cells[0] for row in body), keys))
        and position < 5
        and all(len("".join(row.cells)) < 120 for row in sample[:position])
        and bool(body or hits > 1)
        and sum(len(row.cells) == len(header) for row in body) >= 0.75 * len(body)
    )


class _Dialect(NamedTuple):
    delimiter: str
    padded: bool = False


def _choose_dialect(text: str, keys: set[str]) -> tuple[_Dialect, list[Row]]:
    """The delimiter that gives the best header and the most even rows, and those rows."""
    stated = _DELIMITER_LINE.match(text)
    samples: dict[str, list[Row]] = {}
    for delimiter in stated[1] if stated else _DELIMITERS:
        rows = _split(io.StringIO(text, newline=""), _Dialect(delimiter, padded=True), name=None)
        samples[delimiter] = _sample(rows)
    delimiter = max(samples, key=lambda each: _fit(samples[each], keys))
    if not (sample := samples[delimiter]):
        return _Dialect(delimiter), sample
    header = sample[_header_position(sample, keys)]
    line = next(islice(io.StringIO(text, newline=""), header.number - 1, None))
    return _Dialect(delimiter, padded=f"{delimiter} " in line), sample


def _split(lines: Iterable[str], dialect: _Dialect, name: str | None) -> Iterator[Row]:
    """The rows of delimited text. Broken quoting is an error only if the file is named."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_CHARACTERS + 1))
    unread = iter(lines)
    returned: deque[str] = deque()
    taken: list[str] = []

    def take() -> Iterator[str]:
        size = parts = 0
        while line := returned.popleft() if returned else next(unread, ""):
            taken.append(line)
            size, parts = size + len(line), parts + 1 + line.count(dialect.delimiter)
            check_record_size(size, name or "the table", parts)
            yield line

    number, width = 1, 0
    while True:
        reader = csv.reader(
            take(), delimiter=dialect.delimiter, skipinitialspace=dialect.padded, strict=True
        )
        try:
            cells = next(reader, None)
            if dialect.delimiter == "\t" and _are_whole_rows(taken, width):
                if name:
                    logger.warning(_OPEN_QUOTE, name, number)
                raise csv.Error
        except csv.Error as error:
            cells = _split_leniently(taken[0], dialect)
            if cells is None and name is not None:
                raise CrmtError(
                    f"{name}, line {number}: a quoted cell is not closed properly or is too long "
                    f"({error}). Double each quotation mark inside a quoted cell."
                ) from error
            cells = cells or taken[0].rstrip("\r\n").split(dialect.delimiter)
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
        if cells is None:
            return
        if not (_CODE_FENCE.match(taken[0]) or (number == 1 and _DELIMITER_LINE.match(taken[0]))):
            yield Row(number, cells)
        number, width = number + len(taken), max(width, len(cells))
        taken.clear()


def _are_whole_rows(lines: Sequence[str], width: int) -> bool:
    """Whether the lines that a quotation mark joins are each as wide as the table."""
    widths = [line.count("\t") + 1 for line in lines if line.strip()]
    return len(widths) > 1 and width > 1 and set(widths) == {width}


def _split_leniently(line: str, dialect: _Dialect) -> list[str] | None:
    line = line.rstrip("\r\n")
    # Programs write TSV with no quoting, so a quotation mark that closes no cell is text.
    if dialect.delimiter == "\t":
        return line.split("\t")
    tight = re.sub(f'" +(?={re.escape(dialect.delimiter)}|$)', '"', line)
    try:
        return next(
            csv.reader([tight], delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
        )
    except csv.Error:
        return None


def _table(name: str, rows: Iterable[Row], keys: set[str], comment: str, *, ragged: bool) -> Table:
    filled = (row for row in rows if _width(row.cells))
    sample = _sample(filled)
    if not sample:
        raise UnknownFormatError(
            f"{name}: the table is empty. It needs a header row, then the data."
        )
    position = _header_position(sample, keys)
    columns = [cell.strip() for cell in sample[position].cells]

    def body() -> Iterator[Row]:
        named = max(at for at, column in enumerate(columns, 1) if column)
        short = first_short = 0
        for number, cells in chain(sample[position + 1 :], filled):
            if comment and cells[0].startswith(comment):
                continue
            if not ragged and _width(cells[len(columns) :]):
                raise CrmtError(
                    f"{name}, line {number}: {len(cells)} cells under a header of {len(columns)}. "
                    "Put quotation marks around any cell that holds the delimiter."
                )
            if not ragged and len(cells) < named:
                short, first_short = short + 1, first_short or number
            cells = cells[: len(columns)] + [""] * (len(columns) - len(cells))
            # Files that were joined end to end repeat their header.
            if any(a.strip("\ufeff ") != b for a, b in zip(cells, columns, strict=True)):
                yield Row(number, cells)
        if short:
            logger.warning(
                "%s, line %d: a row has fewer cells than the header (%d in all). The last ones are "
                "taken as empty. Check for a missing cell, or a line break outside quotes.",
                *(name, first_short, short),
            )

    return Table(name, Row(sample[position].number, columns), body())


def _header_position(sample: Sequence[Row], keys: set[str]) -> int:
    """The row with the most expected names. Title rows above it are narrower than the data."""
    widths = [_width(row.cells) for row in sample]
    hits = [_hits(row.cells, keys) for row in sample]
    usual = statistics.median_high(widths[len(widths) // 2 :])
    first_wide = next(index for index, width in enumerate(widths) if width >= usual)
    # Further down, one expected name is more likely a value, unless it stands alone.
    candidates = [
        index
        for index in range(len(sample))
        if index <= first_wide or hits[index] > 1 or hits[index] == widths[index] == usual
    ]
    return max(candidates, key=lambda index: (hits[index], widths[index]))


def _fit(sample: Sequence[Row], keys: set[str]) -> tuple[int, float]:
    if not sample:
        return 0, 0.0
    position = _header_position(sample, keys)
    header, rest = sample[position].cells, sample[position:]
    even = sum(len(row.cells) == len(header) for row in rest) / len(sample)
    return _hits(header, keys), even if len(header) > 1 else 0.5 * even


def _sample(rows: Iterable[Row]) -> list[Row]:
    return list(islice((row for row in rows if _width(row.cells)), _SAMPLE_ROWS))


def _width(cells: Iterable[str]) -> int:
    return sum(1 for cell in cells if cell and not cell.isspace())


def _hits(cells: Iterable[str], keys: set[str]) -> int:
    # A cell that still holds a delimiter was split with the wrong one.
    names = (cell for cell in cells if len(cell) < 100 and set(cell).isdisjoint(_DELIMITERS))
    return len(keys.intersection(map(column_key, names)))
