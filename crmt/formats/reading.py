"""Documents from any input: a file, a folder, an archive or standard input."""

import logging
import sys
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats import (
    bioc,
    conll,
    jats,
    jsonl,
    nbib,
    pdf,
    pubmed,
    pubtator,
    references,
    table,
    uima,
    web_page,
    word,
)
from crmt.formats._io import archives
from crmt.formats._io.columns import ColumnChoice
from crmt.formats._io.decoding import decode
from crmt.formats._io.limits import check_document_size
from crmt.formats._io.markup import RecordError
from crmt.formats._io.source import Source, UnknownFormatError, open_source, split_name, unopenable
from crmt.formats.bionlp import is_own_setting
from crmt.formats.detection import (
    DOCUMENT_SUFFIXES,
    container_format,
    detect_format,
    is_own_output,
)
from crmt.formats.pubmed import Deletion

logger = logging.getLogger(__name__)

STANDARD_INPUT = Path("-")
_Parse = Callable[[Source, "Reader"], Iterable[Document | Deletion]]
_READERS: dict[str, _Parse] = {
    "text": lambda source, _: [_plain_text(source)],
    "pubmed": lambda source, how: how.current(pubmed.read(source)),
    "jats": lambda source, _: jats.read(source),
    "nbib": lambda source, how: how.current(nbib.read(source)),
    "ris": lambda source, _: references.read_ris(source),
    "endnote": lambda source, _: references.read_endnote(source),
    "bibtex": lambda source, _: references.read_bibtex(source),
    "wos": lambda source, _: references.read_web_of_science(source),
    "html": lambda source, _: web_page.read(source),
    "word": lambda source, _: word.read(source),
    "pdf": lambda source, _: pdf.read(source),
    "uima-cas": lambda source, how: uima.read_xmi(source, annotations=how.annotations),
    "bioc-xml": lambda source, how: bioc.read_xml(source, annotations=how.annotations),
    "pubtator": lambda source, how: pubtator.read(source, annotations=how.annotations),
    "conll": lambda source, how: conll.read(source, annotations=how.annotations),
    "jsonl": lambda source, how: jsonl.read(source, how.choice, annotations=how.annotations),
    "table": lambda source, how: table.read(source, how.choice),
    # pyarrow is slow to import.
    "parquet": lambda source, how: import_module("crmt.formats.parquet").read(source, how.choice),
}
_SAME_READER = {"bioc-json": "jsonl", "csv": "table", "tsv": "table", "excel": "table"}
INPUT_FORMATS = tuple(name for name in (*_READERS, *_SAME_READER) if name != "table")
# Found beside documents: checksums, stand-off annotations and their settings, figures, scripts.
_COMPANIONS = frozenset(
    {".md5", ".sha256", ".ann", ".a1", ".a2", ".bionlp", ".conf", ".dtd"}
    | {".jpg", ".jpeg", ".png", ".gif", ".tif", ".tiff", ".css", ".js"}
)


def read_documents(path: Path, **options: Any) -> Iterator[Document]:
    """Stream the documents in a file, a folder or `STANDARD_INPUT`. `Reader` has the options.

    Of a PMID's records in one PubMed file only the last is given, and none if the file deletes it.
    """
    return read_listed(list_files(path), [path], **options)


def read_listed(
    files: Iterable[Path], named: Collection[Path], **options: Any
) -> Iterator[Document]:
    """The documents of what `list_files` gave for the `named` paths."""
    records = Reader(**options).read(files, named)
    return (record for record in records if isinstance(record, Document))


def read_records(path: Path, **options: Any) -> Iterator[Document | Deletion]:
    """Like `read_documents`, but every record in file order, with repeats and deletions."""
    return Reader(history=True, **options).read(list_files(path), [path])


def list_files(path: Path) -> list[Path]:
    """The file itself, or the files in and below a folder that hold documents, sorted."""
    if path == STANDARD_INPUT:
        return [path]
    try:
        path.stat()
    except OSError as error:
        raise unopenable(path, error) from error
    if not path.is_dir():
        return [path]
    if files := [file for file in _walk(path, frozenset()) if _holds_documents(file)]:
        return _without_outputs(files, path)
    raise CrmtError(f"{path}: this folder holds no documents. Check the path.")


@dataclass(frozen=True)
class Reader:
    """How to read documents. What is not stated is told from each file."""

    id_column: str | None = None
    text_column: str | None = None
    input_format: str | None = None
    encoding: str | None = None
    annotations: bool = False
    """Whether documents keep their file's annotations, as mentions whose set is the type."""
    history: bool = False
    """Whether PubMed's replaced records and deletions are given too."""

    @property
    def choice(self) -> ColumnChoice:
        return ColumnChoice(self.id_column, self.text_column)

    def __post_init__(self) -> None:
        if self.input_format not in (None, *INPUT_FORMATS):
            raise CrmtError(
                f"there is no input format {self.input_format!r}. "
                f"Choose from {', '.join(INPUT_FORMATS)}."
            )

    def read(self, files: Iterable[Path], named: Collection[Path]) -> Iterator[Document | Deletion]:
        """The files' records. One of an unknown kind is skipped, unless it is among the `named`."""
        found = not named
        for file in files:
            with self._open(file) as source:
                found |= yield from self._read_or_skip(source, may_skip=file not in named)
        if not found:
            raise CrmtError(f"{next(iter(named))}: no file there can be read. See the warnings.")

    @contextmanager
    def _open(self, file: Path) -> Iterator[Source]:
        if file == STANDARD_INPUT:
            stream = sys.stdin.buffer
            yield Source(stream, "standard input", "stdin", encoding=self.encoding).decompressed()
        else:
            with open_source(file, self.encoding) as source:
                yield source

    def _read_or_skip(
        self, source: Source, *, may_skip: bool
    ) -> Generator[Document | Deletion, None, bool]:
        """The records, and then whether the file was of a known kind."""
        try:
            for record in self._read(source):
                may_skip = False
                yield record
        except UnknownFormatError as error:
            if not may_skip:
                raise
            logger.warning("skipped %s", error)
            return False
        return True

    def _read(self, source: Source) -> Iterator[Document | Deletion]:
        if self.input_format is None:
            kind = detect_format(source, self.choice)
        else:
            kind = container_format(source) or self.input_format
        if kind in ("tar", "zip"):
            yield from self._read_members(source, kind)
            return
        try:
            for record in _READERS[_SAME_READER.get(kind, kind)](source, self):
                if isinstance(record, Document):
                    check_document_size(len(record.text), f"{source.name}, document {record.id}")
                yield record
        except RecordError as error:
            raise CrmtError(f"{source.name}, {error}") from None

    def _read_members(self, archive: Source, kind: str) -> Iterator[Document | Deletion]:
        found = False
        for member in (archives.tar_members if kind == "tar" else archives.zip_members)(archive):
            if not (archives.is_hidden(member.file_name) or _is_companion(member.file_name)):
                found |= yield from self._read_or_skip(member.decompressed(), may_skip=True)
        if not found:
            raise UnknownFormatError(f"{archive.name}: this archive holds no documents.")

    def current(self, records: Iterable[Document | Deletion]) -> Iterable[Document | Deletion]:
        return records if self.history else pubmed.current_records(records)


def _plain_text(source: Source) -> Document:
    text = ""
    for chunk in decode(source.chunks(), source.name, source.encoding):
        text += chunk
        check_document_size(len(text), source.name)
    return Document(source.stem, text)


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in ancestors:  # a link back up the tree
        return
    for path in sorted(folder.iterdir()):
        if archives.is_hidden(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, ancestors | {real})
        elif path.is_file() or not path.exists():  # a broken link is reported, a pipe is not read
            yield path


def _is_companion(file_name: str) -> bool:
    return split_name(file_name)[1] in _COMPANIONS or file_name.endswith(uima.TYPE_SYSTEM_FILE)


def _holds_documents(file: Path) -> bool:
    if _is_companion(file.name):
        return False
    if split_name(file.name)[1] in DOCUMENT_SUFFIXES:
        return True
    with open_source(file) as source:
        try:
            detect_format(source, ColumnChoice())
        except UnknownFormatError as error:
            logger.warning("skipped %s", error)
            return False
    return True


def _without_outputs(files: list[Path], folder: Path) -> list[Path]:
    """A folder's files without crmt's earlier results, unless those are all that it has."""
    outputs = {file for file in files if _is_output(file)}
    folders = {file.parent for file in files} - {folder}
    brat_folders = {each for each in folders if is_own_setting(each / "annotation.conf")}
    outputs.update(file for file in files if file.parent in brat_folders)
    if len(outputs) == len(files):
        return files
    kept = [file for file in files if file not in outputs]
    whole = folders - {above for file in kept for above in file.parents}
    for place in sorted({at.parent if at.parent in whole else at for at in outputs}):
        logger.warning("skipped %s: it looks like crmt's output. To read it too, name it.", place)
    return kept


def _is_output(file: Path) -> bool:
    if split_name(file.name)[1] in (".txt", ".nxml", ".pdf", ".docx"):
        return False
    # A fault is reported when the file is read.
    with suppress(CrmtError), open_source(file) as source:
        return is_own_output(source)
    return False
