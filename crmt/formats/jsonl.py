"""Documents as JSON objects: JSON Lines, a JSON list, or BioC JSON, which is read the same way."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, repeat
from typing import Any, TextIO

from crmt.document import Document
from crmt.formats import bioc, uima
from crmt.formats._io import json_stream
from crmt.formats._io.columns import ColumnChoice, Columns
from crmt.formats._io.source import Source, UnknownFormatError

logger = logging.getLogger(__name__)

_JOINED = "%s: the field %r is a list. Its items are read as the lines of one document."
# Legal inside a JSON string, but many programs take them for the end of a line.
_LINE_BREAKS = ("\x85", "\u2028", "\u2029")
_encode = json.JSONEncoder(ensure_ascii=False).encode


def read(source: Source, choice: ColumnChoice, *, annotations: bool) -> Iterator[Document]:
    columns: Columns | None = None
    numbers, has_warned = count(1), False
    for place, record in json_stream.records(source):
        if not isinstance(record, dict):
            raise UnknownFormatError(
                f'{place}: expected an object such as {{"id": "1", "text": "..."}}.'
            )
        if isinstance(record.get("passages"), list) and choice.text is None:
            name = f"{source.stem}-{next(numbers)}"
            yield bioc.from_json(record, place, name, annotations=annotations)
        elif uima.JSON_KEY in record:
            yield uima.from_json(record, place, source.stem, annotations=annotations)
        else:
            if columns is None or columns.names != list(record):
                columns = choice.among(list(record), place, columns)
            for cells in _rows(list(record.values()), columns):
                lists = [at for at in columns.text if isinstance(cells[at], list) and cells[at][1:]]
                if lists and not has_warned:
                    has_warned = True
                    logger.warning(_JOINED, place, columns.names[lists[0]])
                yield columns.document(cells, f"{source.stem}-{next(numbers)}", place)


def _rows(cells: list[Any], columns: Columns) -> Iterable[Sequence[Any]]:
    """The object's values; or its rows, if it is a table with a list of ids and a list of texts."""
    ids = None if columns.id is None else cells[columns.id]

    def is_column(cell: Any) -> bool:
        return isinstance(ids, list) and isinstance(cell, list) and len(cell) == len(ids)

    if not all(is_column(cells[at]) for at in columns.text):
        return [cells]
    return zip(*(cell if is_column(cell) else repeat(None) for cell in cells), strict=False)


def write(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    for document in documents:
        file.write(to_json(document.to_dict()) + "\n")


def to_json(value: Any) -> str:
    """JSON on one line, with letters of any script left readable."""
    text = _encode(value)
    for character in _LINE_BREAKS:
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text


def write_list(values: Iterable[Any], file: TextIO) -> None:
    """A JSON list, streamed, with an item a line."""
    file.write("[")
    for index, value in enumerate(values):
        file.write((",\n" if index else "\n") + to_json(value))
    file.write("\n]")
