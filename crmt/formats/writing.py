"""Annotated documents out, in any format. Every writer streams."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, TextIO

from crmt.document import Document, further_fields
from crmt.errors import CrmtError
from crmt.formats import (
    bioc_writing,
    bionlp,
    conll,
    html_page,
    jsonl,
    pubannotation,
    pubtator,
    spreadsheet,
    uima,
)
from crmt.formats._io.file_names import UniqueNames
from crmt.formats._io.source import split_name
from crmt.formats._io.targets import Inputs, as_text, binary_output, folder_output

logger = logging.getLogger(__name__)

_TEXT_WRITERS: dict[str, Callable[[Iterable[Document], TextIO, Sequence[str]], None]] = {
    "jsonl": jsonl.write,
    "html": html_page.write,
    "bioc-xml": bioc_writing.write_xml,
    "bioc-json": bioc_writing.write_json,
    "pubtator": pubtator.write,
    "pubannotation": pubannotation.write,
    "pubannotation-jsonl": pubannotation.write_lines,
    "conll": conll.write,
}
_FOLDER_WRITERS = {"bionlp": bionlp.bionlp_files, "brat": bionlp.brat_files, "uima-cas": uima.files}
_WITHOUT_FURTHER = ("pubtator", "conll", *_FOLDER_WRITERS)
_BY_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".tsv": "tsv",
    ".csv": "csv",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".xml": "bioc-xml",
    ".pubtator": "pubtator",
    ".conll": "conll",
    ".html": "html",
    ".htm": "html",
}
_MISLEADING_SUFFIXES = (".xls", ".pdf", ".docx", ".zip", ".ann", ".bionlp", ".xmi")

_MENTION_COLUMNS = ("doc_id", "set", "concept", "label", "start", "end", "spans", "text", "score")

FORMATS = (*_TEXT_WRITERS, *spreadsheet.FORMATS, "parquet", *_FOLDER_WRITERS)


def infer_format(target: Path | None) -> str:
    """The format that the output's extension stands for, else JSON Lines."""
    stem, suffix = split_name(target.name) if target else ("", "")
    if suffix == ".json" and stem.lower().endswith(".bioc"):
        return "bioc-json"
    if suffix in _MISLEADING_SUFFIXES:
        raise CrmtError(
            f"{target}: no format is written to a {suffix} file. For a spreadsheet, name a .tsv, "
            f".csv or .xlsx file; or choose with --format from {', '.join(FORMATS)}."
        )
    return _BY_SUFFIX.get(suffix, "jsonl")


def write_documents(
    documents: Iterable[Document],
    format: str,
    target: Path | None,
    *,
    sets: Sequence[str],
    inputs: Iterable[Path | IO[Any]] = (),
    further: Sequence[str] = (),
) -> int:
    """Write to a file, a folder (BioNLP, brat, CAS) or standard output, and count the documents.

    On any error the target is left as it was. None of the `inputs` is ever overwritten.
    `further` names the fields that the mentions have beyond the usual: negated, mapped.
    """
    if format not in FORMATS:
        raise CrmtError(f"there is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if further and format in _WITHOUT_FURTHER:
        logger.warning("%s has no place for %s. Use jsonl or tsv.", format, " and ".join(further))
    count = 0

    def counted() -> Iterator[Document]:
        nonlocal count
        for document in documents:
            count += 1
            yield document

    if format in _FOLDER_WRITERS:
        if target is None:
            raise CrmtError(f"the {format} format writes a folder of files. Name one with -o.")
        with folder_output(target, Inputs(inputs)) as folder:
            for name, content in _files(counted(), format, sets, target):
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content.encode())
        return count
    if format in spreadsheet.FORMATS:
        header = (*_MENTION_COLUMNS, *further)
        write_table(header, _mention_rows(counted()), target, format, inputs=inputs)
        return count
    with binary_output(target, Inputs(inputs)) as file:
        if format == "parquet":
            from crmt.formats import parquet  # pyarrow is slow to import

            if file.isatty():
                raise CrmtError("Parquet is not for a terminal. Name a file with -o.")
            parquet.write(counted(), file, sets, further)
        else:
            with as_text(file) as text:
                _TEXT_WRITERS[format](counted(), text, sets)
    return count


def write_batches(
    batches: Iterable[tuple[Sequence[Document], Any]],
    target: Path | None,
    *,
    inputs: Iterable[Path | IO[Any]] = (),
) -> int:
    """The JSON Lines of `write_documents`, far quicker, from documents and a mention table."""
    from crmt.formats.json_columns import json_documents  # pyarrow is slow to import

    count = 0
    with binary_output(target, Inputs(inputs)) as file:
        for documents, mentions in batches:
            file.write(
                "".join(f"{line}\n" for line in json_documents(documents, mentions)).encode()
            )
            count += len(documents)
    return count


def write_table(
    header: Sequence[str],
    rows: spreadsheet.Rows,
    target: Path | None,
    format: str | None = None,
    *,
    inputs: Iterable[Path | IO[Any]] = (),
) -> None:
    """Write rows as `tsv`, `csv` or `xlsx`: by default as the extension says, else as TSV.

    No cell is ever taken for a formula. The target and `inputs` are as for `write_documents`.
    """
    suffix = split_name(target.name)[1].removeprefix(".") if target else ""
    format = format or (suffix if suffix in spreadsheet.FORMATS else "tsv")
    with binary_output(target, Inputs(inputs)) as file:
        if format == "xlsx" and file.isatty():
            raise CrmtError("a workbook is not for a terminal. Name a file with -o.")
        spreadsheet.write_rows(header, rows, format, file)


def _mention_rows(documents: Iterable[Document]) -> Iterator[Sequence[object]]:
    for document in documents:
        for each in document.mentions:
            spans = json.dumps(each.spans, separators=(",", ":"))  # "3-9" would become a date
            names, place = (each.set, each.concept, each.label), (each.start, each.end, spans)
            yield document.id, *names, *place, each.text, each.score, *further_fields(each).values()


def _files(
    documents: Iterable[Document], format: str, sets: Sequence[str], target: Path
) -> Iterator[tuple[str, str]]:
    """The path and content of each file in a format that writes a folder."""
    names, prefixes = UniqueNames(), set[str]()
    for document in documents:
        prefixes.update(bionlp.brat_id(each).partition(":")[0] for each in document.mentions)
        yield from _FOLDER_WRITERS[format](document, names.take(document.id), sets)
    if format == "uima-cas":
        yield from uima.type_system_files()
    elif format == "brat":
        for name, content in bionlp.brat_settings(sets, sorted(prefixes)):
            if bionlp.is_own_setting(target / name) or not (target / name).exists():
                yield name, content
