"""Documents as JSON objects: JSON Lines, a JSON list, or BioC JSON, which is read the same way."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats import bioc
from crmt.formats._io import json_stream
from crmt.formats._io.columns import ColumnChoice, Columns
from crmt.formats._io.source import Source

# Legal inside a JSON string, but many programs take them for the end of a line.
_LINE_BREAKS = ("\x85", "\u2028", "\u2029")


def read(source: Source, choice: ColumnChoice, *, annotations: bool) -> Iterator[Document]:
    columns: Columns | None = None
    for count, (place, record) in enumerate(json_stream.records(source), 1):
        fallback_id = f"{source.stem}-{count}"
        if not isinstance(record, dict):
            raise CrmtError(f'{place}: expected an object such as {{"id": "1", "text": "..."}}.')
        if isinstance(record.get("passages"), list) and choice.text is None:
            yield bioc.from_json(record, place, fallback_id, annotations=annotations)
            continue
        if columns is None or columns.names != list(record):
            columns = choice.among(list(record), place, columns)
        yield columns.document(list(record.values()), fallback_id, place)


def write(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    for document in documents:
        file.write(to_json(document.to_dict()) + "\n")


def to_json(value: Any) -> str:
    """JSON on one line, with letters of any script left readable."""
    text = json.dumps(value, ensure_ascii=False)
    for character in _LINE_BREAKS:
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text


def write_list(values: Iterable[Any], file: TextIO) -> None:
    """A JSON list, streamed, with an item a line."""
    file.write("[")
    for index, value in enumerate(values):
        file.write((",\n" if index else "\n") + to_json(value))
    file.write("\n]")
