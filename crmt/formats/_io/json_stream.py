"""The records in JSON Lines or in one big JSON value, read without holding the whole file."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import ijson

from crmt.errors import CrmtError
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.source import Source

_WRAPPERS = ("documents", "PubTator3")
_HALF_CHARACTER = re.compile(
    r"\\ud[89ab]..(?!\\ud[c-f])|\\ud[c-f]..(?<!\\ud[89ab]..\\ud[c-f]..)", re.IGNORECASE
)
_NOT_JSON = re.compile(r"(NaN|-?Infinity)|,(?=\s*[]}])|\ufeff")


def records(source: Source) -> Iterator[tuple[str, Any]]:
    """Each record with its place: top-level values, or the items of a list or BioC collection."""
    parser = _Parser(source)
    try:
        for first in parser.events:
            for event in parser.inside() if first[0] == "start_array" else [first]:
                for record in parser.records(*event):
                    parser.size = parser.parts = 0
                    yield record
    except (ijson.JSONError, RecursionError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise CrmtError(
            f"{parser.place}: the JSON is broken or cut short "
            f"({'it is nested too deeply' if isinstance(error, RecursionError) else reason}). "
            "Correct it, or use --input-format text if the file is plain text."
        ) from error


class _Parser:
    """Builds values from ijson's events. `size` and `parts` count since the last record."""

    def __init__(self, source: Source) -> None:
        self.place, self.size, self.parts = source.name, 0, 0
        self.events = self._events(source)

    def inside(self) -> Iterator[tuple[str, Any]]:
        """The first event of each item, or each key, in the list or object that is open."""
        return takewhile(lambda event: not event[0].startswith("end_"), self.events)

    def records(self, event: str, value: Any) -> Iterator[tuple[str, Any]]:
        place, fields, is_wrapper = self.place, {}, False
        for _, key in self.inside() if event == "start_map" else ():
            first = next(self.events)
            if key in _WRAPPERS and first[0] == "start_array":
                is_wrapper = True
                yield from ((self.place, self._value(*item)) for item in self.inside())
            else:
                fields[key] = self._value(*first)
        if not is_wrapper:
            yield place, fields if event == "start_map" else self._value(event, value)

    def _value(self, event: str, value: Any) -> Any:
        if event == "start_map":
            return {key: self._value(*next(self.events)) for _, key in self.inside()}
        if event == "start_array":
            return [self._value(*item) for item in self.inside()]
        return str(value) if event == "number" else value  # ids are strings

    def _events(self, source: Source) -> Iterator[tuple[str, Any]]:
        events, line, is_blank = ijson.sendable_list(), 1, True
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        for block in _strict(source):
            is_blank = is_blank and not block.strip()
            for piece in block.encode().splitlines(keepends=True):
                self.place, self.size = f"{source.name}, line {line}", self.size + len(piece)
                self.parts += sum(map(piece.count, b",[{")) or 1
                check_record_size(self.size, self.place, self.parts)
                parser.send(piece)
                yield from events
                events.clear()
                line += piece.endswith(b"\n")
        if not is_blank:
            parser.close()
        yield from events


def _strict(source: Source) -> Iterator[str]:
    """Mend what people and Python write, but JSON forbids: NaN, last commas, half characters."""
    in_string, held = 0, ""
    for block in source.blocks(ends='"}'):
        # After this, every quotation mark starts or ends a string.
        block = block.replace("\\\\", r"\u005c").replace('\\"', r"\u0022")
        parts = _HALF_CHARACTER.sub(r"\\ufffd", block).split('"')
        if outside := parts[in_string::2]:
            mended = _NOT_JSON.sub(lambda m: "null" if m[1] else "", '"'.join(outside))
            parts[in_string::2] = mended.split('"')
        held += '"'.join(parts)
        check_record_size(len(held), source.name)
        # The parser would scan a long string anew for each piece of it.
        if outside:
            yield held
            held = ""
        in_string = (in_string + len(parts) - 1) % 2
    yield held
