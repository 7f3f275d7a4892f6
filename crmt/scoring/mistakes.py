"""The list of errors: a row for each gold or predicted mention that has no exact match."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from crmt.document import Document, Mention
from crmt.formats.spreadsheet import tsv_cell
from crmt.scoring.metric import Match
from crmt.scoring.report import SetReport

CONTEXT_CHARACTERS = 60

_MENTION_COLUMNS = ("text", "concept", "label", "spans")
_COLUMNS = (
    *("set", "doc_id", "error", "credit"),
    *(f"{side}_{name}" for side in ("gold", "predicted") for name in _MENTION_COLUMNS),
    *("score", "context"),
)


def write_mistakes(reports: Iterable[SetReport], file: TextIO) -> None:
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerow(_COLUMNS)
    for report in reports:
        for document, match, kind in report.mistakes:
            row = (
                *(report.name, document.id, kind, f"{match.score:.3f}"),
                *_cells(match.gold),
                *_cells(match.predicted),
                f"{match.predicted.score:.3f}" if match.predicted else "",
                _context(document, match),
            )
            writer.writerow(map(tsv_cell, row))


def is_mistakes_file(path: Path) -> bool:
    """Whether a file is empty or an earlier list, so that replacing it loses nothing."""
    header = "\t".join(_COLUMNS).encode()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(header)) in (header, b"")


def _cells(mention: Mention | None) -> tuple[str, ...]:
    if mention is None:
        return ("",) * len(_MENTION_COLUMNS)
    spans = json.dumps(mention.spans, separators=(",", ":"))
    return mention.text, mention.concept, mention.label, spans


def _context(document: Document, match: Match) -> str:
    start, end = match.extent
    before = document.text[max(start - CONTEXT_CHARACTERS, 0) : start]
    return f"{before}[[{document.text[start:end]}]]{document.text[end : end + CONTEXT_CHARACTERS]}"
