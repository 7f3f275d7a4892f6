"""Where output goes: it appears only when complete, and never in place of an input."""

import gzip
import io
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from crmt.errors import CrmtError
from crmt.storage.atomic import atomic_file, scratch_beside

FileIdentity = tuple[int, int]


def identity(file: Path | IO[Any]) -> FileIdentity | None:
    """A regular file's device and inode, which are the same through any link or stream."""
    try:
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


class Inputs:
    """The files that are being read."""

    def __init__(self, files: Iterable[Path | IO[Any]]) -> None:
        self._identities = set(map(identity, files)) - {None}

    def protect(self, target: Path) -> None:
        if identity(target) in self._identities:
            raise CrmtError(f"{target}: the output would overwrite an input. Choose another -o.")


@contextmanager
def binary_output(target: Path | None, inputs: Inputs) -> Iterator[Any]:
    """Standard output, or a file, which is compressed if its name ends in `.gz`."""
    if target is not None:
        inputs.protect(target)
    # /dev/stdout can lead to a file that the shell appends to, which must not be replaced.
    if target is None or (target.is_file() and identity(target) == identity(sys.stdout)):
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    if target.is_dir():
        raise CrmtError(f"{target}: this is a folder, and the format writes one file. Name a file.")
    if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
        with _blaming(target), target.open("wb") as file:
            yield file
        return
    with _blaming(target), atomic_file(target.resolve()) as scratch, scratch.open("wb") as file:
        if target.is_file():
            shutil.copymode(target, scratch)
        if target.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as compressed:
                yield compressed
        else:
            yield file


@contextmanager
def as_text(file: IO[bytes]) -> Iterator[TextIO]:
    """UTF-8 with bare line feeds, whatever the platform and locale."""
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    try:
        yield text
    finally:
        text.detach()


@contextmanager
def folder_output(target: Path, inputs: Inputs) -> Iterator[Path]:
    """Yield a folder to fill. On success its files join `target`, replacing those of their name."""
    if target.exists() and not target.is_dir():
        raise CrmtError(f"{target}: this is a file, and the format writes a folder. Name a folder.")
    merge = target.is_dir()
    beside = target / "output" if merge else target.resolve()
    with _blaming(target), scratch_beside(beside, folder=True) as scratch:
        yield scratch
        if merge:
            _merge(scratch, target, inputs)
        else:
            scratch.rename(target.resolve())


def _merge(scratch: Path, target: Path, inputs: Inputs) -> None:
    moves = [(path, target / path.relative_to(scratch)) for path in sorted(scratch.rglob("*"))]
    for path, destination in moves:
        inputs.protect(destination)
        if destination.exists() and destination.is_dir() != path.is_dir():
            raise CrmtError(f"{destination}: this is in the output's way. Choose another -o.")
    for path, destination in moves:
        if path.is_dir():
            destination.mkdir(exist_ok=True)
        else:
            path.replace(destination)


@contextmanager
def _blaming(target: Path) -> Iterator[None]:
    # The system's message would name a scratch file that the user has never heard of.
    try:
        yield
    except OSError as error:
        if error.errno is None:  # not the file system's, so it comes from the documents' source
            raise
        raise CrmtError(
            f"{target}: it cannot be written ({error.strerror}). Choose another -o."
        ) from error
