"""A row per mention, for spreadsheets."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import TextIO

from crmt.document import Document
from crmt.formats._io.standoff import flatten

_COLUMNS = ("doc_id", "set", "concept", "label", "start", "end", "spans", "text", "score")


def write(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerow(_COLUMNS)
    for document in documents:
        for each in document.mentions:
            names = map(as_text, (document.id, each.set, each.concept, each.label))
            spans = json.dumps(each.spans, separators=(",", ":"))  # "3-9" would become a date
            writer.writerow((*names, each.start, each.end, spans, as_text(each.text), each.score))


def as_text(cell: str) -> str:
    """On one line, and with an apostrophe where a spreadsheet would see a formula."""
    cell = flatten(cell).replace("\0", " ")
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
