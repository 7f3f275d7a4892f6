"""Bytes to text, as editors and spreadsheets save it. Line ends are never translated."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from crmt.errors import CrmtError
from crmt.formats._io.limits import check_blank_run, check_record_size

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Like Windows, keep the five bytes that its code page leaves undefined.
_WINDOWS_1252 = {byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256)}
_STRAY_BYTES = {0xDC00 + byte: _WINDOWS_1252[byte] for byte in range(128, 256)}
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_NON_ASCII_BYTES = bytes(range(128, 256))


def read_text(path: Path) -> str:
    """A file's text: UTF-8 with or without a byte-order mark, UTF-16, or Windows-1252."""
    return decode(path.read_bytes(), str(path))


def decode(content: bytes, name: str) -> str:
    return "".join(decode_chunks([content], name))


def decode_chunks(chunks: Iterable[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """Decode a stream. Without `encoding`, the first chunk must hold any byte-order mark whole."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    if encoding := wide_encoding(first) or encoding:
        try:
            yield from codecs.iterdecode(chain([first], chunks), encoding)
        except UnicodeError as error:
            raise CrmtError(
                f"{name}: this is not valid {encoding.upper()}. "
                "Check that the file is whole, or save it as UTF-8."
            ) from error
        return
    held = b""
    for chunk in chain([first.removeprefix(codecs.BOM_UTF8)], chunks):
        # A character may straddle two chunks, but never an ASCII byte.
        held += chunk
        whole = len(held.rstrip(_NON_ASCII_BYTES))
        yield _decode_narrow(held[:whole])
        held = held[whole:]
        check_record_size(len(held), name)
    yield _decode_narrow(held)


def preview(head: bytes) -> str:
    """The start of a file as text, for telling its format. It may end inside a character."""
    if encoding := wide_encoding(head):
        return head.decode(encoding, "replace")
    return _decode_narrow(head.removeprefix(codecs.BOM_UTF8))


def is_binary(text: str) -> bool:
    return len(_CONTROL.findall(text)) > max(3, len(text) // 50)


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, from a byte-order mark or from the zero bytes of Latin letters."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:400:2], head[1:400:2]
    for low, high, encoding in ((even, odd, "utf-16-le"), (odd, even, "utf-16-be")):
        if len(high) > 1 and 0 not in low and high.count(0) > 0.8 * len(high):
            return encoding
    return None


def split_lines(chunks: Iterable[str], name: str) -> Iterator[str]:
    """Lines with their ends. Only LF, CRLF and CR end one, unlike in `str.splitlines`."""
    held, blank = "", 0
    for chunk in chunks:
        blank = 0 if chunk.strip() else blank + len(chunk)
        check_blank_run(blank, name)
        held += chunk
        if "\n" in chunk or "\r" in chunk:
            *lines, held = io.StringIO(held, newline="")
            yield from lines
        check_record_size(len(held), name)
    yield from io.StringIO(held, newline="")


def without_surrogates(text: str) -> str:
    """JSON escapes and file names can hold half a character, which no output can encode."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _decode_narrow(content: bytes) -> str:
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        text = content.decode("utf-8", "surrogateescape")
    stray = len(_SURROGATE.findall(text))
    valid = len(text) - len(text.encode("ascii", "ignore")) - stray
    # A few stray bytes in UTF-8 must not garble all the rest.
    if valid > stray:
        return text.translate(_STRAY_BYTES)
    return content.decode("latin-1").translate(_WINDOWS_1252)
