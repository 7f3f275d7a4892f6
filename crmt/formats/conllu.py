"""CoNLL-U treebanks, read for their words and parts of speech."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from crmt.errors import CrmtError
from crmt.formats._io.source import read_lines

_COLUMNS = 10
# A contraction, whose words follow it (3-4), or an elided word (3.1).
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")


class TaggedSentence(NamedTuple):
    text: str
    """The words, spaced as the treebank says."""
    starts: list[int]
    tags: list[str]
    """The treebank's own tag of each word, or else its universal one."""


def read_conllu(path: Path) -> Iterator[TaggedSentence]:
    rows: list[list[str]] = []
    for number, line in enumerate(read_lines(path), start=1):
        row = line.rstrip().split("\t")
        if row == [""]:
            if rows:
                yield _sentence(rows)
            rows = []
        elif len(row) == _COLUMNS and row[0].isdigit():
            rows.append(row)
        elif not line.startswith("#") and not _NOT_A_WORD.fullmatch(row[0]):
            raise CrmtError(
                f"{path}, line {number}: this is not CoNLL-U, which gives each word a number and "
                f"{_COLUMNS} columns with tabs between them. Mend the file, or remove it."
            )
    if rows:
        yield _sentence(rows)


def _sentence(rows: list[list[str]]) -> TaggedSentence:
    text, starts = "", []
    for _, form, *_, remarks in rows:
        starts.append(len(text))
        text += form if "SpaceAfter=No" in remarks else form + " "
    tags = [universal if own == "_" else own for _, _, _, universal, own, *_ in rows]
    return TaggedSentence(text.rstrip(), starts, tags)
