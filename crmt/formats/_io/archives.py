"""The members of tar and zip archives, as streams. Nothing is ever unpacked onto the disk."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from typing import Any

from crmt.errors import CrmtError
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.source import DAMAGE, Source

_HIDDEN = re.compile(r"(^|/)(\.(?!\.?/)|~\$|(__MACOSX|Thumbs\.db|desktop\.ini)(/|$))")


class _CheckedHeader(tarfile.TarInfo):
    # tarfile takes a damaged or missing header for the archive's end, and drops the rest.
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Any:
        try:
            header = super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if buf == bytes(tarfile.BLOCKSIZE):
                raise
            raise tarfile.ReadError(str(error)) from error
        if not header.isreg():  # long names and extended headers are read into memory
            check_record_size(header.size, header.name)
        return header


def tar_members(source: Source) -> Iterator[Source]:
    """The archive's regular files. Links and devices are passed over."""
    stream: Any = source
    try:
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_CheckedHeader) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if member.isreg() and (content := archive.extractfile(member)):
                    yield Source(content, f"{source.name}/{member.name}", member.name, source)
    except (tarfile.TarError, ValueError) as error:
        raise source.damaged(error) from error
    for _ in source.chunks():  # a compressed file's checksum is at its very end
        pass


def zip_members(source: Source) -> Iterator[Source]:
    with source.seekable() as file:
        try:
            with zipfile.ZipFile(file) as archive:
                for member in archive.infolist():
                    if member.flag_bits & 1:
                        raise CrmtError(f"{source.name}: it is encrypted. Unpack it first.")
                    if not member.is_dir():
                        with archive.open(member) as content:
                            path = member.filename
                            yield Source(content, f"{source.name}/{path}", path, source)
        except (*DAMAGE, NotImplementedError, ValueError) as error:
            raise source.damaged(error) from error


def is_hidden(path: str) -> bool:
    """Whether a file, or a folder on the path to it, is one that systems and programs hide."""
    return bool(_HIDDEN.search(path))
