"""Documents made of named parts, such as a title and the sections of an abstract."""

import re
from collections.abc import Iterable
from typing import Any

from crmt.document import Document


def join_sections(document_id: str, parts: Iterable[tuple[str, str]], **metadata: Any) -> Document:
    """One (name, text) part a line, with their names and offsets as metadata. Empty parts go."""
    lines = []
    sections = []
    start = 0
    for name, text in parts:
        if text:
            lines.append(text)
            sections.append({"name": name, "start": start, "end": start + len(text)})
            start += len(text) + 1
    return Document(document_id, "\n".join(lines), metadata={**metadata, "sections": sections})


def first_year(date: str | None) -> int | None:
    """The year of a date in free form, such as "1998 Dec-1999 Jan"."""
    match = re.search("[0-9]{4}", date or "")
    return int(match[0]) if match else None
