"""PubTator's text format: a title line, an abstract line, then a line per annotation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TextIO

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.sections import join_sections
from crmt.formats._io.source import Source
from crmt.formats._io.standoff import flatten, stated_mention

_TEXT_LINE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_OFFSET = re.compile("[0-9]{1,12}")


def read(source: Source, *, annotations: bool) -> Iterator[Document]:
    document_id = None
    texts: dict[str, str] = {}
    rows: list[list[str]] = []
    size = 0
    for number, line in enumerate(source.lines(), 1):
        line = line.lstrip("\ufeff").rstrip("\r\n")
        cells = line.split("\t", 6)
        if match := _TEXT_LINE.fullmatch(line):
            if match[1].strip() != document_id or match[2] in texts:
                if document_id is not None:
                    yield _document(document_id, texts, rows)
                document_id, texts, rows, size = match[1].strip(), {}, [], 0
            texts[match[2]] = match[3]
        elif len(cells) > 2 and cells[0].strip() == document_id:
            # The other lines are relations.
            if annotations and len(cells) > 4 and all(map(_OFFSET.fullmatch, cells[1:3])):
                rows.append(cells)
        elif line.strip():
            raise CrmtError(
                f"{source.name}, line {number}: {line[:60]!r} is not PubTator. Expected "
                "ID|t|title, ID|a|abstract, or a tab-separated annotation with the same ID."
            )
        size += len(line)
        check_record_size(size, source.name, len(rows))
    if document_id is not None:
        yield _document(document_id, texts, rows)


def write(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    """Write the first line as the title, and a discontinuous mention as its whole extent."""
    for document in documents:
        name = flatten(document.id).replace("|", "_")
        title, _, abstract = document.text.partition("\n")
        file.write(f"{name}|t|{flatten(title)}\n{name}|a|{flatten(abstract)}\n")
        for each in document.mentions:
            quoted = document.text[each.start : each.end]
            cells = (name, str(each.start), str(each.end), quoted, each.set, each.concept)
            file.write("\t".join(map(flatten, cells)) + "\n")
        file.write("\n")


def _document(document_id: str, texts: dict[str, str], rows: Iterable[list[str]]) -> Document:
    title, abstract = texts.get("t", ""), texts.get("a", "")
    if title or not abstract:
        document = join_sections(document_id, [("title", title), ("abstract", abstract)])
    else:  # offsets count the separator after the title even when that is empty
        section = {"name": "abstract", "start": 1, "end": len(abstract) + 1}
        document = Document(document_id, "\n" + abstract, metadata={"sections": [section]})
    mentions = (
        stated_mention(
            document.text,
            [(int(start), int(end))],
            quoted,
            set_name=kind.strip(),
            concept=next(iter(rest), "").strip() or kind.strip(),
        )
        for _, start, end, quoted, kind, *rest in rows
    )
    return replace(document, mentions=tuple(mentions))
