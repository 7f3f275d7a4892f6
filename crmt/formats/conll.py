"""CoNLL: a token a line with its offsets, then a column of tags per set.

IOB tags are written. IO, IOB and IOBES tags are read, as are the four columns of Furrer et al.
"""

import logging
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TextIO

from crmt.document import Document, Mention
from crmt.errors import CrmtError
from crmt.formats._io.limits import check_document_size, check_expansion, check_record_size
from crmt.formats._io.source import Source
from crmt.formats._io.standoff import flatten, stated_mention

logger = logging.getLogger(__name__)

_ROW = re.compile(r"([^ \t]+)[ \t]+([0-9]{1,12})[ \t]+([0-9]{1,12})(?:[ \t]+(.*))?")
_COLUMNS = re.compile(r"(?:#\s*columns\s*=\s*)?token\s+start\s+end\b(.*)", re.IGNORECASE)
_DOCUMENT = re.compile(r"#\s*doc_id\s*=(.*)|-DOCSTART-.*")
_TAG = re.compile(r"([OBIES])(?:-(.*))?")


class _Row(NamedTuple):
    line: int
    start: int
    end: int
    tags: list[str]


@dataclass
class _Pending:
    id: str
    parts: list[str] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)
    length: int = 0


def is_conll(text: str) -> bool:
    """Whether a file that starts so has crmt's header, or a first token with offsets and a tag."""
    for line in map(_clean, text.splitlines()):
        if _DOCUMENT.match(line):
            continue
        if row := _ROW.fullmatch(line):
            tag = _TAG.fullmatch((row[4] or "?").split()[0])
            return tag is not None and ("\t" in line or _token_of(row) is not None)
        is_comment, is_header = line.startswith("#"), _COLUMNS.match(line) is not None
        if is_comment and is_header:
            return True
        if line and not (is_comment or is_header):
            break
    return False


def read(source: Source, *, annotations: bool) -> Iterator[Document]:
    """The documents, with each token at its offset and white space in between."""
    draft, sets, after_blank = None, [""], False
    count = size = unpacked = 0
    for number, line in enumerate(map(_clean, source.lines()), 1):
        size += len(line)
        if opening := _DOCUMENT.fullmatch(line):
            if draft:
                yield _document(draft, sets, source.name)
            count += 1
            draft = _Pending((opening[1] or "").strip() or f"{source.stem}-{count}")
        elif (row := _ROW.fullmatch(line)) and (token := _token_of(row)):
            draft, start, end = draft or _Pending(source.stem), int(row[2]), int(row[3])
            if (gap := start - draft.length) < 0:
                raise CrmtError(
                    f"{source.name}, line {number}: {token[:60]!r} starts before the last token "
                    "ends. Put a line `# doc_id = ID` before each document."
                )
            unpacked += gap
            check_document_size(end, f"{source.name}, line {number}")
            check_expansion(size, unpacked, source.name)
            draft.parts += ("\n\n"[: gap * after_blank].ljust(gap), token)
            draft.length, after_blank = end, False
            if annotations:
                draft.rows.append(
                    _Row(number, start, end, (row[4] or "").split(maxsplit=len(sets)))
                )
        elif header := _COLUMNS.fullmatch(line):
            if draft and draft.parts:
                yield _document(draft, sets, source.name)
                draft = None
            check_record_size(0, source.name, len(line))
            sets = header[1].split() if line.startswith("#") else [""]
        elif not line:
            after_blank = True
        elif not line.startswith("#") or line.startswith("#\t"):
            raise CrmtError(
                f"{source.name}, line {number}: {line[:60]!r} is not CoNLL as crmt reads it. Give "
                "a token, its start and its end in characters, and then its tags."
            )
    if draft:
        yield _document(draft, sets, source.name)


def _clean(line: str) -> str:
    return line.lstrip("\ufeff").strip()


def _token_of(row: re.Match[str]) -> str | None:
    """The token, if it is as long as its offsets say. A spreadsheet may have put it in quotes."""
    token = row[1]
    spellings = [token, token[1:-1].replace('""', '"')] if token[0] == token[-1] == '"' else [token]
    return next((each for each in spellings if len(each) == int(row[3]) - int(row[2])), None)


def _document(draft: _Pending, sets: Sequence[str], name: str) -> Document:
    text = "".join(draft.parts)
    mentions = [
        stated_mention(text, [(start, end)], "", set_name=set_name, concept=concept)
        for column, set_name in enumerate(sets)
        for start, end, concept in _chunks(draft.rows, column, name)
    ]
    return Document(draft.id, text, tuple(sorted(mentions, key=lambda mention: mention.spans)))


def _chunks(rows: Iterable[_Row], column: int, name: str) -> list[tuple[int, int, str]]:
    """A column's mentions as (start, end, concept). An I or E with no B before it starts one."""
    chunks: list[tuple[int, int, str]] = []
    open_concept = None
    for row in rows:
        if not (tag := _TAG.fullmatch("".join(row.tags[column : column + 1]))):
            raise CrmtError(
                f"{name}, line {row.line}: column {column + 4} has no tag. Give O, or B, I, E or S "
                "with an id, as in B-CL:0000540."
            )
        letter, concept = tag[1], tag[2] or ""
        if letter != "O":
            goes_on = letter in "IE" and concept == open_concept
            chunks.append((chunks.pop()[0] if goes_on else row.start, row.end, concept))
        open_concept = concept if letter in "BI" else None
    return chunks


def write(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    from crmt.text.tokens import tokenise  # Numba is slow to import

    file.write(f"# columns = token start end {' '.join(sets)}\n")
    left_out = 0
    for document in documents:
        tokens = tokenise([document.text]).arrays.tokens
        starts, ends, sentences = (tokens[field].tolist() for field in ("start", "end", "sentence"))
        columns = {name: ["O"] * len(tokens) for name in sets}
        for mention in sorted(document.mentions, key=_priority):
            left_out += not _tag(mention, columns[mention.set], starts, ends)
        file.write(f"# doc_id = {flatten(document.id)}\n")
        for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
            if index and sentences[index] != sentences[index - 1]:
                file.write("\n")
            tags = (column[index] for column in columns.values())
            file.write("\t".join([document.text[start:end], str(start), str(end), *tags]) + "\n")
        file.write("\n")
    if left_out:
        logger.warning(
            "CoNLL holds one tag per token and set. Overlapping mentions left out: %d.", left_out
        )


def _priority(mention: Mention) -> tuple[int, int, float]:
    return len(mention.spans), mention.start - mention.end, -mention.score


def _tag(mention: Mention, column: list[str], starts: Sequence[int], ends: Sequence[int]) -> bool:
    """Tag each of the mention's spans as a chunk, unless one of its tokens is taken."""
    chunks = [range(bisect_right(ends, a), bisect_left(starts, b)) for a, b in mention.spans]
    if any(column[index] != "O" for chunk in chunks for index in chunk):
        return False
    concept = "_".join(mention.concept.split())
    for chunk in chunks:
        for index in chunk:
            column[index] = f"{'B' if index == chunk.start else 'I'}-{concept}"
    return True
