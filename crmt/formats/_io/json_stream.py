"""The records in JSON Lines or in one big JSON value, read without holding the whole file."""

import json
import re
from collections.abc import Iterator
from typing import Any

from crmt.errors import CrmtError
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.source import CHUNK_BYTES, Source

_WRAPPERS = ("documents", "PubTator3")
_CONTENT = re.compile(r"[^\s\ufeff]")
# Numbers stay as they are spelled, because ids are strings.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_LONGEST_TOKEN = len("-Infinity") + 3


def records(source: Source) -> Iterator[tuple[int, Any]]:
    """Each record with its line: top-level values, and the items of a list or a BioC collection."""
    scanner = _Scanner(source)
    while scanner.peek():
        if scanner.peek() == "[":
            for _ in scanner.items("]"):
                yield from _unwrap(scanner)
        else:
            yield from _unwrap(scanner)


def _unwrap(scanner: "_Scanner") -> Iterator[tuple[int, Any]]:
    is_object = scanner.peek() == "{"
    line, start = scanner.line, scanner.offset
    if not is_object:
        yield line, scanner.value()
        return
    fields = {}
    wrapper = False
    for _ in scanner.items("}"):
        if scanner.peek() != '"':
            raise scanner.broken("expected a name in double quotes")
        key = scanner.value()
        scanner.expect(":")
        if key in _WRAPPERS and scanner.peek() == "[":
            wrapper = True
            for _ in scanner.items("]"):
                scanner.peek()
                yield scanner.line, scanner.value()
            start = scanner.offset
        else:
            fields[key] = scanner.value()
            check_record_size(scanner.offset - start, scanner.place)
    if not wrapper:
        yield line, fields


class _Scanner:
    """Steps through the outer levels of JSON, and leaves whole values to the standard decoder."""

    def __init__(self, source: Source) -> None:
        self.line = 1
        self.offset = 0
        self._name = source.name
        self._chunks = source.text_chunks()
        self._text = ""
        self._position = 0

    @property
    def place(self) -> str:
        return f"{self._name}, line {self.line}"

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (match := _CONTENT.search(self._text, self._position)):
            self._advance(len(self._text))
            if not self._read_more():
                return ""
        self._advance(match.start())
        return match[0]

    def expect(self, character: str) -> None:
        if self.peek() != character:
            raise self.broken(f"expected {character!r}")
        self._advance(self._position + 1)

    def items(self, closer: str) -> Iterator[None]:
        """Enter a list or an object, and stop before each item for the caller to take it."""
        self._advance(self._position + 1)
        while self.peek() != closer:
            yield
            if self.peek() != closer:
                self.expect(",")
        self.expect(closer)

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or self._near_end(error.pos)
                if not (cut_off and self._read_more()):
                    self._advance(error.pos)
                    raise self.broken(re.sub("( starting)? at$", "", error.msg.lower())) from error
            except RecursionError:
                raise self.broken("it is nested too deeply") from None
            else:
                # A number may go on in the next chunk.
                if not (self._near_end(end) and self._read_more()):
                    self._advance(end)
                    return value

    def broken(self, reason: str) -> CrmtError:
        return CrmtError(
            f"{self.place}: the JSON is broken or cut short ({reason}). "
            "Correct it, or use --input-format text if the file is plain text."
        )

    def _near_end(self, position: int) -> bool:
        return len(self._text) - position < _LONGEST_TOKEN

    def _advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self.offset += position - self._position
        self._position = position

    def _read_more(self) -> bool:
        """Double what is unread, so that a long value is parsed only a few times."""
        unread = len(self._text) - self._position
        check_record_size(unread, self.place)
        added, size = [], 0
        for chunk in self._chunks:
            added.append(chunk)
            size += len(chunk)
            if size >= max(unread, CHUNK_BYTES):
                break
        if size:
            self._text, self._position = "".join([self._text[self._position :], *added]), 0
        return size > 0
