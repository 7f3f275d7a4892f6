"""PubMed's tagged text export (.nbib, also called MEDLINE format)."""

import re
from collections.abc import Iterator

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.sections import first_year, join_sections
from crmt.formats._io.source import Source

_FIELD = re.compile(r"([A-Z][A-Z0-9]{1,3})\s*[-–](?:\s|$)(.*)")
# The export runs an abstract's sections together, each after its label in capitals.
_LABEL = re.compile(r"(?:^|(?<=[.?!)\]\"] ))([A-Z]{3}[A-Z ,&/()-]{0,60}): ")


def read(source: Source) -> Iterator[Document]:
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    size = 0
    for number, line in enumerate(source.lines(), 1):
        line = line.lstrip("\ufeff").rstrip()
        field = _FIELD.match(line)
        if field and field[1] == "PMID":
            if fields:
                yield _document(fields)
            fields, size = {}, 0
        elif line and not (fields and (field or line[0].isspace())):
            expected = "a tag such as 'AB  - ', or an indent" if fields else "'PMID- '"
            raise CrmtError(
                f"{source.name}, line {number}: expected the line to start with {expected}. "
                "Export the records again in PubMed format."
            )
        if field:
            value = [field[2].strip()]
            fields.setdefault(field[1], value)
        elif line:
            value.append(line.strip())
        size += len(line)
        check_record_size(size, source.name)
    if fields:
        yield _document(fields)


def _document(fields: dict[str, list[str]]) -> Document:
    def first(*tags: str) -> str:
        return next((" ".join(fields[tag]).strip() for tag in tags if tag in fields), "")

    abstract = first("AB")
    parts = [("title", first("TI", "BTI"))]
    if _LABEL.match(abstract) and len(pieces := _LABEL.split(abstract)) > 3:
        parts += zip(pieces[1::2], map(str.strip, pieces[2::2]), strict=True)
    else:
        parts.append(("abstract", abstract))
    return join_sections(
        first("PMID"), parts, version=1, year=first_year(first("DP")), journal=first("JT", "BTI")
    )
