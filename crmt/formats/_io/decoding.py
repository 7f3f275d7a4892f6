"""Bytes to text. Line ends are never translated."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import charset_normalizer

from crmt.errors import CrmtError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# What the encodings differ in: a byte-order mark, or the first characters outside ASCII.
_SAMPLE = re.compile(rb"\A\xff\xfe|\A\xfe\xff|[\x80-\xff].{0,200}[\x80-\xbf]*", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, in the given encoding or else in UTF-8, UTF-16 or Windows-1252."""
    return "".join(decode([path.read_bytes()], str(path), encoding))


def decode(
    chunks: Iterable[bytes], name: str, encoding: str | None = None, errors: str = "strict"
) -> Iterator[str]:
    """The text of a stream, in chunks, without a byte-order mark."""
    chunks, start = iter(chunks), b""
    if encoding is None:
        while (start := next(chunks, b"")) and start.isascii():
            yield start.decode()
        start += next(chunks, b"")
        encoding = _detect(start)
    try:
        text = codecs.iterdecode(chain([start], chunks), encoding, errors)
        yield next(text, "").removeprefix("\ufeff")
        yield from text
    except UnicodeError as error:
        raise CrmtError(
            f"{name}: this is not valid {codecs.lookup(encoding).name.upper()}. Check that the "
            "file is whole, and name its encoding with --encoding or save it as UTF-8."
        ) from error


def _detect(content: bytes) -> str:
    if not (sample := _SAMPLE.search(content)):
        return "utf_8"
    # Its statistics are turned off, because they take "TNF-α" or "±5 µm" for noise.
    match = charset_normalizer.from_bytes(
        sample[0], cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=100
    ).best()
    return match.encoding if match else "utf_8"


def without_surrogates(text: str) -> str:
    """The text with U+FFFD for each half character, as JSON escapes and file names can hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
