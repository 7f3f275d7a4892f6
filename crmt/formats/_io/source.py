"""A file, standard input or an archive's member, decompressed and ready to be read once."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from crmt.errors import CrmtError
from crmt.formats._io import decoding, limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 1 << 16
DAMAGE = (
    EOFError,
    OSError,
    lzma.LZMAError,
    zstd.ZstdError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
"""What the standard library raises on a truncated or corrupt container."""

_COMPRESSED_SUFFIX = re.compile(r"(?<=.)(\.(gz|bz2|xz|zstd?))+$", re.IGNORECASE)
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}


class UnknownFormatError(CrmtError):
    """The file is of a kind that holds no documents that can be read. In a folder it is skipped."""


class Source:
    """A named stream whose first bytes, `head`, can be looked at before it is read.

    `name` is for messages. `container` is the source that this one is unpacked from, whose
    `encoding` it shares.
    """

    def __init__(
        self,
        stream: IO[bytes],
        name: str,
        file_name: str,
        container: "Source | None" = None,
        encoding: str | None = None,
    ) -> None:
        self.name = name
        self.file_name = file_name
        self.stem, self.suffix = split_name(file_name)
        self.encoding: str | None = container.encoding if container else encoding
        self.depth: int = container.depth + 1 if container else 0
        if self.depth > limits.MAX_CONTAINERS:
            raise CrmtError(
                f"{name}: it is packed in over the limit of {limits.MAX_CONTAINERS} layers. "
                "Unpack it first."
            )
        self._stream = stream
        self._outermost: Source = container._outermost if container else self
        self._packed_bytes = self._unpacked_bytes = 0
        self.head = self._unread = self._pull(CHUNK_BYTES)

    @cached_property
    def preview(self) -> str:
        """The head as text, for telling the format."""
        return "".join(decoding.decode([self.head], self.name, self.encoding, "replace"))

    def decompressed(self) -> "Source":
        for magic, decompress in _DECOMPRESSORS.items():
            if re.match(magic, self.head):
                return Source(decompress(self), self.name, self.file_name, self).decompressed()
        return self

    def read(self, size: int, /) -> bytes:
        if not self._unread:
            return self._pull(size)
        data, self._unread = self._unread[:size], self._unread[size:]
        return data + self._pull(size - len(data)) if len(data) < size else data

    def chunks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(CHUNK_BYTES), b"")

    def blocks(self, ends: str = "\n\r", errors: str = "strict") -> Iterator[str]:
        """The text in blocks, each but the last ending in one of the characters `ends`."""
        held = ""
        for chunk in decoding.decode(self.chunks(), self.name, self.encoding, errors):
            # The last character may be the first half of a CRLF.
            if cut := max(chunk.rfind(end, 0, len(chunk) - (end == "\r")) for end in ends) + 1:
                yield held + chunk[:cut]
                held = ""
            held += chunk[cut:]
            limits.check_record_size(len(held), self.name)
        yield held

    def lines(self) -> Iterator[str]:
        """The lines with their ends. Only LF, CRLF and CR end one, unlike in `str.splitlines`."""
        blank = 0
        for block in self.blocks():
            blank = 0 if block.strip() else blank + len(block)
            limits.check_blank_run(blank, self.name)
            yield from io.StringIO(block, newline="")

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The content with random access, for formats whose index is at the end."""
        if self.depth == 0 and self._stream.seekable():
            self._packed_bytes = self._stream.seek(0, 2)
            self._stream.seek(0)
            yield self._stream
            return
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self.chunks())
            copy.seek(0)
            yield copy

    def damaged(self, error: Exception) -> CrmtError:
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        return CrmtError(
            f"{self.name}: the file is truncated or corrupt ({reason}). Download or save it again."
        )

    def _pull(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except DAMAGE as error:
            raise self.damaged(error) from error
        # Counted on the outermost file, so that neither layers nor members multiply the limit.
        if (total := self._outermost) is self:
            total._packed_bytes += len(data)
        else:
            total._unpacked_bytes += len(data)
            limits.check_expansion(total._packed_bytes, total._unpacked_bytes, total.name)
        return data


@contextmanager
def open_source(path: Path, encoding: str | None = None) -> Iterator[Source]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise unopenable(path, error) from error
    with file:
        yield Source(file, str(path), path.name, encoding=encoding).decompressed()


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    with open_source(path, encoding) as source:
        yield from source.lines()


def unopenable(path: Path, error: OSError) -> CrmtError:
    reason = "no such file or folder" if isinstance(error, FileNotFoundError) else error.strerror
    return CrmtError(f"{path}: {reason}. Check the path.")


def split_name(file_name: str) -> tuple[str, str]:
    """The name without its extension, and the extension in lower case, `.gz` and the like aside."""
    name = PurePosixPath(_COMPRESSED_SUFFIX.sub("", decoding.without_surrogates(file_name)))
    return name.stem, name.suffix.lower()
