"""CoNLL: a token a line with its offsets, then an IOB column per set."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import TextIO

from crmt.document import Document, Mention
from crmt.formats.standoff import flatten

logger = logging.getLogger(__name__)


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
