"""Sizes far above real use, past which input is refused rather than left to fill the memory."""

from crmt.errors import CrmtError

MAX_DOCUMENT_CHARACTERS = 10_000_000
MAX_RECORD_SIZE = 64_000_000
"""Characters in one line, JSON value or XML record, markup included."""
MAX_RECORD_PARTS = 2_000_000
"""Tags and attributes, values, cells or lines in one record: each takes 100 bytes or more."""
MAX_BLANK_RUN = 1_000_000
"""Characters of white space in a row, in a format that is read line by line."""
MAX_CONTAINERS = 4
"""Layers of compression and archives around a file."""
MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 100_000_000
"""Up to this size a file may be compressed at any ratio."""


def check_document_size(characters: int, place: str) -> None:
    if characters > MAX_DOCUMENT_CHARACTERS:
        raise CrmtError(
            f"{place}: a document is over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. "
            "Split it into smaller ones."
        )


def check_record_size(size: int, place: str, parts: int = 0) -> None:
    if parts > MAX_RECORD_PARTS:
        raise CrmtError(
            f"{place}: a record is over the limit of {MAX_RECORD_PARTS:,} tags, values, cells or "
            "lines. Check that the file is whole, or split the record."
        )
    if size > MAX_RECORD_SIZE:
        raise CrmtError(
            f"{place}: a record is over the limit of {MAX_RECORD_SIZE:,} characters. "
            "Check that the file is whole, or split the record."
        )


def check_blank_run(size: int, place: str) -> None:
    if size > MAX_BLANK_RUN:
        raise CrmtError(
            f"{place}: a run of blank lines is over the limit of {MAX_BLANK_RUN:,} characters. "
            "Check that it is the right file."
        )


def check_expansion(packed: int, unpacked: int, place: str) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, packed * MAX_EXPANSION):
        raise CrmtError(
            f"{place}: it unpacks to over the limit of {MAX_EXPANSION} times its size. "
            "If you trust the file, unpack it first."
        )
