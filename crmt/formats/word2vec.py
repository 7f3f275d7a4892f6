"""Word vectors in word2vec's text or binary form. The text form may lack its header."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crmt.errors import CrmtError
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.source import Source, open_source

_HEADER = re.compile(r"\s*([0-9]{1,12})[ \t]+([0-9]{1,5})[ \t]*[\r\n]")
_TEXT_ROW = re.compile(r"\s*[^ \t\r\n]+(?:[ \t]+[-+.,0-9eE]+)+[ \t]*(?:[\r\n]|\Z)")
_FLOAT = np.dtype("<f4")


def read_word_vectors(
    path: Path, is_wanted: Callable[[int, str], bool]
) -> tuple[list[str], NDArray[np.float32]]:
    """The words that are wanted, by their rank from 0 and their spelling, and a row for each."""
    words, vectors, count = [], [], 0
    with open_source(path) as source:
        header = _HEADER.match(source.preview)
        row = _TEXT_ROW.match(source.preview, header.end() if header else 0)
        if not (header or row):
            raise _faulty(source, "this is not a word2vec file")
        # By chance, the first bytes of a binary vector may look like a number and a line end.
        size = int(header[2]) if header else len(row[0].split()) - 1 if row else 0
        is_text = row and len(row[0].split()) > min(size, 2)
        records = _lines(source, header is not None) if is_text else _records(source, size)
        for count, (word, numbers) in enumerate(records, 1):
            if is_wanted(count - 1, word):
                words.append(word)
                vectors.append(_vector(numbers))
                if len(vectors[-1]) != size or not np.isfinite(vectors[-1]).all():
                    raise _faulty(source, f"word {count}, {word[:40]!r}, has not {size} numbers")
        if header and count < int(header[1]):
            raise _faulty(source, f"it has {count} of the {header[1]} words that its header counts")
        if not (words and size):
            raise _faulty(source, "it holds no vectors")
    return words, np.array(vectors, np.float32)


def _lines(source: Source, has_header: bool) -> Iterator[tuple[str, str | bytes]]:
    # A word may be, or hold, a no-break space.
    rows = (re.split("[ \t]", line, maxsplit=1) for line in source.lines() if line.strip())
    if has_header:
        next(rows)
    return ((row[0], row[-1]) for row in rows)


def _records(source: Source, size: int) -> Iterator[tuple[str, str | bytes]]:
    record = re.compile(rb"\n?([^ ]*) (.{%d})" % (size * _FLOAT.itemsize), re.DOTALL)
    source.read(source.head.find(b"\n") + 1)
    held = b""
    for chunk in source.chunks():
        held, end = held + chunk, 0
        while found := record.match(held, end):
            yield found[1].decode(errors="replace"), found[2]
            end = found.end()
        held = held[end:]
        check_record_size(len(held), source.name)


def _vector(numbers: str | bytes) -> NDArray[np.float32]:
    """The numbers as an array, which is empty if they cannot be read."""
    if isinstance(numbers, bytes):
        return np.frombuffer(numbers, _FLOAT)
    try:
        return np.array(numbers.split(), np.float32)
    except ValueError:
        return np.empty(0, np.float32)


def _faulty(source: Source, fault: str) -> CrmtError:
    return CrmtError(
        f"{source.name}: {fault}. Give a whole file of word vectors in word2vec's text or binary "
        "form."
    )
