"""Finds the texts and annotations of a user's corpus, in any of the forms that crmt reads."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from crmt.corpora.gold import as_stated, check_annotations, warn_of
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.columns import ColumnChoice
from crmt.formats._io.decoding import read_text
from crmt.formats._io.source import open_source
from crmt.formats._io.standoff import Annotation
from crmt.formats.bionlp import read_mentions
from crmt.formats.detection import detect_format
from crmt.formats.knowtator import is_knowtator, read_knowtator
from crmt.formats.reading import read_documents
from crmt.formats.uima import TYPE_SYSTEM_FILE

STANDOFF_SUFFIXES = (".bionlp", ".ann", ".a1")

_SELF_CONTAINED = ("bioc-xml", "conll", "jsonl", "pubtator", "uima-cas", "tar", "zip")
_ANNOTATED = re.compile(rb'"(passages|mentions|%TYPES|%FEATURE_STRUCTURES)"|\APK(?s:.*)\.xmi')
_ONTOLOGY_SUFFIXES = (".obo", ".owl")


@dataclass(frozen=True)
class AnnotatedText:
    id: str
    text: str
    annotations: Sequence[Annotation]
    file: Path


def read_annotated_texts(
    path: Path, set_name: str, ontology: Sequence[Path] | None, encoding: str | None = None
) -> Iterator[AnnotatedText]:
    """Each text in a file or folder, once for each file that annotates it.

    With no `set_name`, stand-off annotations keep their types.
    """
    files = _files(path, set_name, ontology)
    beside = files if path.is_dir() else sorted(path.parent.glob("*.txt"))
    texts = _Texts([file for file in beside if file.suffix.lower() == ".txt"])
    others = []
    for file in files:
        if file.suffix.lower() in STANDOFF_SUFFIXES:
            text_file = texts.find(file.stem, file)
            text = read_text(text_file, encoding)
            # Read against no text, every mention keeps the words that the file quotes.
            stated = [
                as_stated(mention, str(file))
                for mention in read_mentions(file, "", "" if set_name else None, encoding)
            ]
            yield _with_fitting_newlines(text_file.stem, text, stated, file)
        elif is_knowtator(file):
            for name, stated in read_knowtator(file).items():
                text_file = texts.find(name or file.name.partition(".")[0], file)
                text = read_text(text_file, encoding)
                yield _with_fitting_newlines(text_file.stem, text, stated, file)
        else:
            others.append(file)
    unused = []
    for file in others:
        if file in texts.used:
            continue
        if not (kind := _annotated_format(file, encoding, named=file == path)):
            unused += [str(file)] if file.suffix.lower() in (".txt", ".xml") else []
            continue
        documents = list(read_documents(file, annotations=True, encoding=encoding))
        other_sets = _other_sets(documents, set_name) if kind == "conll" else set()
        for document in documents:
            place = f"{file}, document {document.id}"
            own = (mention for mention in document.mentions if mention.set not in other_sets)
            stated = [as_stated(mention, place) for mention in own]
            yield AnnotatedText(document.id, document.text, stated, file)
    warn_of(unused, "files left out because nothing annotates them")


class _Texts:
    """Finds the text file of stand-off annotations: beside them, else anywhere in the corpus."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.used: set[Path] = set()
        self._by_stem = defaultdict(list)
        for file in files:
            self._by_stem[file.stem].append(file)

    def find(self, name: str, annotations: Path) -> Path:
        stem = PureWindowsPath(name).name.removesuffix(".txt")
        files = self._by_stem[stem]
        files = [file for file in files if file.parent == annotations.parent] or files
        if len(files) != 1:
            raise CrmtError(
                f"{annotations}: the corpus has {len(files) or 'no'} texts named {stem}.txt. "
                "Put the right one beside this file."
            )
        self.used.add(files[0])
        return files[0]


def _files(path: Path, set_name: str, ontology: Sequence[Path] | None) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(path).parts)
        and file.is_file()
        and file.name != TYPE_SYSTEM_FILE
        and not any(map(file.samefile, ontology or ()))
        and not set(file.suffixes).intersection(_ONTOLOGY_SUFFIXES)
    ]
    # `annotate --format bionlp` writes a folder for each set.
    folders = {file: file.parent.name.lower() for file in files if file.suffix == ".bionlp"}
    if set_name.lower() in folders.values():
        return [file for file in files if folders.get(file) in (None, set_name.lower())]
    return files


def _other_sets(documents: Sequence[Document], set_name: str) -> set[str]:
    """The other columns of a CoNLL file, if it has a column for this set."""
    sets = {mention.set for document in documents for mention in document.mentions}
    others = {name for name in sets if name.lower() != set_name.lower()}
    return others if others != sets else set()


def _annotated_format(file: Path, encoding: str | None, *, named: bool) -> str | None:
    with open_source(file, encoding) as source:
        try:
            kind = detect_format(source, ColumnChoice())
        except CrmtError:
            if named:
                raise
            return None
        # Folders also hold settings in JSON, and archives of other things.
        is_other = kind in ("jsonl", "tar", "zip") and not _ANNOTATED.search(source.head)
    return kind if kind in _SELF_CONTAINED and (named or not is_other) else None


def _with_fitting_newlines(
    document_id: str, text: str, annotations: Sequence[Annotation], file: Path
) -> AnnotatedText:
    """The text with the line ends that fit the offsets: some tools count CRLF as one character."""
    if "\r\n" in text:
        text = min(
            (text, text.replace("\r\n", "\n")),
            key=lambda candidate: len(check_annotations(annotations, candidate, "")[1]),
        )
    return AnnotatedText(document_id, text, annotations, file)
