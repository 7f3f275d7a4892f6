"""Documents made of named parts, such as a title and the sections of an abstract."""

import re
from collections.abc import Iterable
from typing import Any

from crmt.document import Document

RAISE, LOWER = "\ufdd0", "\ufdd1"
"""Marks for a reader to put around a superscript. Unicode keeps them out of all text."""
_CITATION = re.compile(
    rf"(?:(?<=[^\W\d_]\w\w)|(?<=[^\W\d_]\w\w\w)|(?<=[^\W\d_]-\d)){RAISE}\[?\d+(?:\s*[-–,]\s*\d+)*\]?{LOWER}"
)


def without_citations(text: str) -> str:
    """The text without its marks, and without raised numbers after words, which are references.

    `cm2` and `Ca2+` stay whole, but Bmp with reference 4 must not become Bmp4.
    """
    return _CITATION.sub("", text).replace(RAISE, "").replace(LOWER, "")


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
