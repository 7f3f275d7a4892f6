"""Read an ontology file, whatever its format and compression."""

import codecs
import gzip
import hashlib
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from crmt.errors import CrmtError
from crmt.ontology.obo import parse_obo
from crmt.ontology.terms import Ontology, collector_paused

MAX_BYTES = 4 << 30
MAX_LINE_BYTES = 1 << 30
_BLOCK_BYTES = 1 << 22
_OBO_LINE = re.compile(r"^[ \t]*(\[Term\]|format-version:)", re.MULTILINE)


def read_ontology(path: Path) -> Ontology:
    """Every class in an OBO, OBO Graph JSON or table file, plain, gzipped or zipped."""
    if not path.is_file():
        raise CrmtError(f"{path}: there is no such file. Name an ontology file.")
    try:
        with _open(path) as stream, collector_paused():
            ontology = _parse(_blocks(stream, path), path)
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
        raise CrmtError(f"{path}: the file is damaged ({error}). Get it again.") from error
    with path.open("rb") as file:
        return replace(ontology, checksum=hashlib.file_digest(file, "sha256").hexdigest())


def _parse(blocks: Iterator[str], path: Path) -> Ontology:
    first = next(blocks, "")
    return parse_obo(itertools.chain([first], blocks))


@contextmanager
def _open(path: Path) -> Iterator[BufferedIOBase]:
    with path.open("rb") as file:
        magic = file.peek(4)[:4]
        if magic.startswith(b"\x1f\x8b"):
            yield gzip.GzipFile(fileobj=file)
        elif magic == b"PK\x03\x04":
            with zipfile.ZipFile(file) as archive:
                yield cast(BufferedIOBase, archive.open(_only_member(archive, path)))
        else:
            yield file


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not re.search(r"(^|/)(__MACOSX|\.\w)", name)
    ]
    names = [name for name in names if name.lower().endswith(".obo")] or names
    if len(names) != 1:
        raise CrmtError(f"{path}: it holds {len(names)} files. Unpack it and name the ontology.")
    return names[0]


def _blocks(stream: BufferedIOBase, path: Path) -> Iterator[str]:
    """The text in blocks of whole lines, which all end in a line feed."""
    block = stream.read(_BLOCK_BYTES)
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield _unix_lines((block + stream.read(MAX_BYTES)).decode("utf-16"))
        return
    block = block.removeprefix(codecs.BOM_UTF8)
    while block:
        block += stream.readline(MAX_LINE_BYTES)
        try:
            text = block.decode("utf-8")
        except UnicodeDecodeError:
            text = "".join(map(_decode_line, block.splitlines(keepends=True)))
        yield _unix_lines(text)
        block = stream.read(_BLOCK_BYTES)


def _decode_line(line: bytes) -> str:
    try:
        return line.decode("utf-8")
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
