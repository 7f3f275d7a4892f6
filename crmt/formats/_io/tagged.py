"""Records whose fields are lines that start with a tag, as reference managers export them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crmt.errors import CrmtError
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.source import Source


class Layout(NamedTuple):
    field: re.Pattern[str]
    """Matches a line that starts a field, as its tag and its text."""
    first_tag: str
    expected: str | None = None
    """How a line must start, for messages. None if a field may go on without an indent."""


class Record(NamedTuple):
    fields: list[tuple[str, str]]

    def all(self, *tags: str) -> list[str]:
        """The fields with the first of the tags that the record has."""
        by_tag = ([text for at, text in self.fields if at == tag and text] for tag in tags)
        return next(filter(None, by_tag), [])

    def first(self, *tags: str) -> str:
        return next(iter(self.all(*tags)), "")


def records(source: Source, layout: Layout) -> Iterator[Record]:
    """Each record, with the lines of a field joined. What stands before the first is left out."""
    fields: list[tuple[str, list[str]]] = []
    size = lines = 0
    for number, line in enumerate(source.lines(), 1):
        line = line.lstrip("\ufeff").rstrip()
        field = layout.field.match(line)
        if field and field[1] == layout.first_tag:
            if fields:
                yield _joined(fields)
            fields, size, lines = [(field[1], [field[2].strip()])], 0, 0
        elif layout.expected and line and not (fields and (field or line[0].isspace())):
            raise CrmtError(
                f"{source.name}, line {number}: expected the line to start with {layout.expected}. "
                "Export the records again."
            )
        elif fields and field:
            fields.append((field[1], [field[2].strip()]))
        elif fields and line:
            fields[-1][1].append(line.strip())
        size, lines = size + len(line), lines + 1
        check_record_size(size, source.name, lines)
    if fields:
        yield _joined(fields)
    elif size:
        raise CrmtError(
            f"{source.name}: no record starts with the tag {layout.first_tag}. Check the format."
        )


def _joined(fields: list[tuple[str, list[str]]]) -> Record:
    return Record([(tag, " ".join(lines).strip()) for tag, lines in fields])
