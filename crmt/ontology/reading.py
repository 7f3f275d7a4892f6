"""Read an ontology file, whatever its format and compression."""

import codecs
import gzip
import itertools
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from crmt.errors import CrmtError
from crmt.ontology.readers.obo import parse_obo
from crmt.ontology.readers.obograph import parse_obograph
from crmt.ontology.readers.table import parse_table, read_workbook
from crmt.ontology.terms import Ontology, collector_paused
from crmt.storage.checksums import sha256_of

MAX_BYTES = 2 << 30
_BLOCK_BYTES = 1 << 22
_TEXT_BYTES_A_NAME, _WORKBOOK_BYTES_A_NAME = 100, 15
_OBO_LINE = re.compile(r"^[ \t]*(\[Term\]|format-version:)", re.MULTILINE)
_OWL_START = re.compile(r"\s*(<\?xml|<rdf|<Ontology|@prefix|Prefix[(:])")
# bzip2, xz and Zstandard.
_OTHER_COMPRESSION = re.compile(rb"BZh[1-9]1|\xfd7zXZ|\x28\xb5\x2f\xfd")


def read_ontology(path: Path) -> Ontology:
    """Every class in an OBO, OBO Graph JSON or table file, plain, gzipped or zipped."""
    if not path.is_file():
        raise CrmtError(
            f"{path}: there is no such file. Name an ontology file; `crmt fetch` downloads "
            "those of the OBO Foundry."
        )
    try:
        with collector_paused():
            ontology = read_workbook(path) if _is_workbook(path) else _read_text_file(path)
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
        raise CrmtError(f"{path}: the file is damaged ({error}). Get it again.") from error
    if not ontology.terms:
        raise CrmtError(f"{path}: there are no classes in it. Check that it is the right file.")
    return replace(ontology, checksum=sha256_of(path))


def estimate_names(path: Path) -> int:
    """About how many labels and synonyms a file holds, found far faster than by reading it."""
    # A fault is reported when the file is read.
    with suppress(zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error):
        if _is_workbook(path):
            return path.stat().st_size // _WORKBOOK_BYTES_A_NAME
        names = size = 0
        with _open(path) as stream:
            while size <= MAX_BYTES and (block := stream.read(_BLOCK_BYTES)):
                names += block.count(b"\nname:") + block.count(b"\nsynonym:")
                size += len(block)
        return names or size // _TEXT_BYTES_A_NAME
    return 0


def _is_workbook(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), path)
        return "xl/workbook.xml" in archive.namelist()


def _read_text_file(path: Path) -> Ontology:
    with _open(path) as stream:
        rest = _blocks(stream, path)
        first = next(rest, "")
        blocks = itertools.chain([first], rest)
        if first.lstrip().startswith("{"):
            return parse_obograph("".join(blocks), path)
        if _OBO_LINE.search(first):
            return parse_obo(blocks)
        if _OWL_START.match(first):
            raise CrmtError(
                f"{path}: OWL, RDF and other XML cannot be read. Use the ontology's .obo or .json "
                "file, or make one with `robot convert`."
            )
        return parse_table("".join(blocks), path)


@contextmanager
def _open(path: Path) -> Iterator[BufferedIOBase]:
    with path.open("rb") as file:
        magic = file.peek(5)[:5]
        if magic.startswith(b"\x1f\x8b"):
            yield gzip.GzipFile(fileobj=file)
        elif magic.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(file) as archive:
                yield _open_member(archive, path)
        elif _OTHER_COMPRESSION.match(magic):
            raise CrmtError(f"{path}: of compressed files, only gzip and zip are read. Unpack it.")
        else:
            yield file


def _open_member(archive: zipfile.ZipFile, path: Path) -> BufferedIOBase:
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not re.search(r"(^|/)(__MACOSX|\.\w)", name)
    ]
    names = [name for name in names if name.lower().endswith(".obo")] or names
    if len(names) != 1:
        raise CrmtError(f"{path}: it holds {len(names)} files. Unpack it and name the ontology.")
    try:
        return cast(BufferedIOBase, archive.open(names[0]))
    except RuntimeError as error:
        # It is encrypted, or packed by a method that Python lacks, as Windows does large files.
        raise CrmtError(f"{path}: it cannot be unzipped ({error}). Unpack it first.") from error


def _blocks(stream: BufferedIOBase, path: Path) -> Iterator[str]:
    """The text in blocks of whole lines, with a line feed for any kind of line end."""
    block = stream.read(_BLOCK_BYTES)
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield _unix_lines((block + _rest(stream.read, path)).decode("utf-16"))
        return
    block, size = block.removeprefix(codecs.BOM_UTF8), 0
    while block:
        block += _rest(stream.readline, path)
        _check_size(size := size + len(block), path)
        try:
            text = block.decode("utf-8")
        except UnicodeDecodeError:
            text = "".join(map(_decode_line, block.splitlines(keepends=True)))
        yield _unix_lines(text)
        block = stream.read(_BLOCK_BYTES)


def _rest(read: Callable[[int], bytes], path: Path) -> bytes:
    data = read(MAX_BYTES + 1)
    _check_size(len(data), path)
    return data


def _check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise CrmtError(
            f"{path}: it holds more than the limit of {MAX_BYTES / 2**30:g} GiB. "
            "Use the OBO form of the ontology, or a part of it."
        )


def _decode_line(line: bytes) -> str:
    try:
        return line.decode("utf-8")
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
