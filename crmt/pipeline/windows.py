"""Cutting the input into batches of bounded size, so that memory stays flat."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")

WINDOW_CHARACTERS = 500_000
# Larger ones would share more words, but their arrays would have to be mapped anew for each.
BATCH_CHARACTERS = 750_000
BATCH_DOCUMENTS = 2_000
_CUTS = ("\n\n", "\n\r\n", ".\n", ". ", "\n", " ")


class Window(NamedTuple):
    """A document, or part of a book-length one. Context, such as an abbreviation, stays inside."""

    document: int
    offset: int
    text: str


def windows(texts: Iterable[str]) -> Iterator[Window]:
    for document, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"item {document} is a {type(text).__name__}, not a str")
        start = 0
        while len(text) - start > WINDOW_CHARACTERS:
            limit = start + WINDOW_CHARACTERS
            cuts = (text.rfind(cut, limit - WINDOW_CHARACTERS // 2, limit) + 1 for cut in _CUTS)
            end = next(filter(None, cuts), limit)
            yield Window(document, start, text[start:end])
            start = end
        yield Window(document, start, text[start:])


def batches(items: Iterable[Item], length: Callable[[Item], int]) -> Iterator[list[Item]]:
    group, characters = [], 0
    for item in items:
        group.append(item)
        characters += length(item)
        if characters >= BATCH_CHARACTERS or len(group) == BATCH_DOCUMENTS:
            yield group
            group, characters = [], 0
    if group:
        yield group
