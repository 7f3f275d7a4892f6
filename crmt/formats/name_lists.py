"""Names to ground, from lines or from a table's column, and that table with its new columns."""

import logging
import re
import sys
from collections import UserString
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from crmt.errors import CrmtError
from crmt.formats._io.columns import column_position
from crmt.formats._io.decoding import without_surrogates
from crmt.formats._io.excel import ZIP_MAGIC
from crmt.formats._io.rows import column_key, looks_like_table, table_in
from crmt.formats._io.source import Source, open_source
from crmt.formats.reading import STANDARD_INPUT

logger = logging.getLogger(__name__)

_USUAL = ("name", "names", "term", "terms", "text", "mention", "query", "entity", "label")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?%?")


class NameRow(NamedTuple):
    name: str
    context: str | None
    cells: list[str]


class NameTable(NamedTuple):
    header: list[str]
    rows: Iterator[NameRow]


@contextmanager
def open_names(
    path: Path | None,
    typed: Sequence[str],
    column: str | None,
    context_column: str | None,
    encoding: str | None,
) -> Iterator[NameTable]:
    """The typed names, and then those of the file."""
    names = list(map(without_surrogates, typed))
    if path is None:
        if column or context_column:
            raise CrmtError("--column and --context-column need a table. Name its file.")
        yield NameTable(["name"], (NameRow(name, None, [name]) for name in names))
        return
    expected = [*filter(None, (column, context_column))] or _USUAL
    with _open(path, encoding) as source:
        is_table = source.suffix in (".csv", ".tsv") or source.head.startswith(ZIP_MAGIC)
        if not (is_table or column or context_column or looks_like_table(source.preview, _USUAL)):
            lines = chain(names, filter(None, map(str.strip, source.lines())))
            yield NameTable(["name"], (NameRow(name, None, [name]) for name in lines))
            return
        with table_in(source, expected) as table:
            header = table.columns
            at = _name_column(header, column, table.name)
            context = context_column and column_position(
                context_column, header, table.name, "--context-column"
            )
            rows = chain(
                ([name if n == at else "" for n in range(len(header))] for name in names),
                (row.cells for row in table.rows),
            )
            yield NameTable(
                header,
                (
                    NameRow(
                        row[at].strip(), row[context] if isinstance(context, int) else None, row
                    )
                    for row in rows
                ),
            )


def _open(path: Path, encoding: str | None) -> AbstractContextManager[Source]:
    if path != STANDARD_INPUT:
        return open_source(path, encoding)
    return nullcontext(Source(sys.stdin.buffer, "standard input", "stdin", encoding=encoding))


def _name_column(header: Sequence[str], column: str | None, place: str) -> int:
    if column is not None:
        return column_position(column, header, place, "--column")
    usual = [at for at, name in enumerate(header) if column_key(name) in _USUAL]
    if len(usual) == 1:
        return usual[0]
    if len(named := [at for at, name in enumerate(header) if name]) == 1:
        logger.warning("%s: taking its first row, %r, for the header", place, header[named[0]])
        return named[0]
    raise CrmtError(
        f"{place}: it is not clear which column holds the names. The columns are "
        f"{', '.join(repr(name[:40]) for name in header[:60])}. Choose with --column."
    )


def widened(header: Sequence[str], fields: Sequence[str], top: int) -> list[str]:
    """The header with columns for each rank, all of which start with `crmt_` if any is taken."""
    new = [field + f"_{rank}" * (rank > 1) for rank in range(1, top + 1) for field in fields]
    while not {*map(column_key, header)}.isdisjoint(map(column_key, new)):
        new = [f"crmt_{name}" for name in new]
    return [*header, *new]


def beside(
    row: NameRow, candidates: Sequence[Any], fields: Sequence[str], top: int, format: str
) -> list[object]:
    """A row's own cells, and then the fields of its candidates."""
    values = [getattr(candidate, field) for candidate in candidates for field in fields]
    new = ["|".join(value) if isinstance(value, tuple) else value for value in values]
    return [
        *(_own(cell, format) for cell in row.cells),
        *new,
        *[None] * (top * len(fields) - len(new)),
    ]


def _own(cell: str, format: str) -> object:
    """A number stays one, where as text "-1" would be guarded against being a formula."""
    if not _NUMBER.fullmatch(cell):
        return cell or None
    if format != "xlsx":
        return UserString(cell)
    # Only if no digit is lost, as those of "007" would be.
    is_whole = re.fullmatch(r"0|-?[1-9]\d{0,14}", cell)
    is_fraction = re.fullmatch(r"-?(0|[1-9]\d{0,14})\.\d+(e-\d+)?", cell)
    return int(cell) if is_whole else float(cell) if is_fraction else cell
