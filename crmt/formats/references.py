"""The exports of reference managers and databases: RIS, EndNote, BibTeX and Web of Science."""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io import markup, tagged
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.rows import table_in
from crmt.formats._io.sections import first_year, join_sections
from crmt.formats._io.source import Source
from crmt.formats._io.tagged import Layout, Record
from crmt.formats._io.tex import tex_to_text

logger = logging.getLogger(__name__)

_RIS = Layout(re.compile(r"([A-Z][A-Z0-9])\s{1,2}[-–](?:\s|$)(.*)"), first_tag="TY")
_ENDNOTE = Layout(re.compile(r"(%\S)(?:\s|$)(.*)"), first_tag="%0")
_WEB_OF_SCIENCE = Layout(re.compile(r"([A-Z][A-Z0-9])(?:\s|$)(.*)"), first_tag="PT")
_FROM_PUBMED = re.compile("pubmed|medline|nlm", re.IGNORECASE)
_DOI = re.compile(r"10\.[0-9]+/\S+")


class _Reference(NamedTuple):
    id: str
    title: str
    abstract: str
    doi: str
    date: str
    journal: str


def read_ris(source: Source) -> Iterator[Document]:
    def reference(record: Record) -> _Reference:
        return _Reference(
            id=_pmid(record.first("AN", "ID"), record.first("DB") + record.first("DP")),
            title=record.first("TI", "T1", "CT", "BT"),
            abstract=" ".join(record.all("AB", "N2")),
            doi=record.first("DO"),
            date=record.first("PY", "Y1", "DA"),
            journal=record.first("JF", "T2", "JO", "JA"),
        )

    return _documents(map(reference, tagged.records(source, _RIS)), source)


def read_endnote(source: Source) -> Iterator[Document]:
    """EndNote's tagged export (.enw), or its XML."""

    def from_tags(record: Record) -> _Reference:
        pmid = _pmid(record.first("%M"), record.first("%~") + record.first("%W"))
        title, abstract = record.first("%T"), " ".join(record.all("%X"))
        return _Reference(pmid, title, abstract, *map(record.first, ("%R", "%D", "%J")))

    def from_xml(record: markup.Element) -> _Reference:
        def text(path: str) -> str:
            return markup.line_text(record.find(path))

        database = text("remote-database-name") + text("remote-database-provider")
        return _Reference(
            id=_pmid(text("accession-num"), database),
            title=text("titles/title"),
            abstract=text("abstract"),
            doi=text("electronic-resource-num"),
            date=text("dates/year"),
            journal=text("periodical/full-title") or text("titles/secondary-title"),
        )

    if source.preview.lstrip().startswith("<"):
        return _documents(map(from_xml, markup.records(source, ["record"])), source)
    return _documents(map(from_tags, tagged.records(source, _ENDNOTE)), source)


def read_web_of_science(source: Source) -> Iterator[Document]:
    """The plain text export, or the tab-delimited one, whose header has the same tags."""

    def rows() -> Iterator[Record]:
        with table_in(source, ["PT", "AU", "TI", "AB", "UT"]) as table:
            for row in table.rows:
                tags = map(str.upper, table.columns)
                yield Record(list(zip(tags, map(str.strip, row.cells), strict=True)))

    def reference(record: Record) -> _Reference:
        fields = map(record.first, ("TI", "AB", "DI", "PY", "SO"))
        return _Reference(record.first("PM", "UT"), *fields)

    is_table = has_web_of_science_header(source.preview)
    records = rows() if is_table else tagged.records(source, _WEB_OF_SCIENCE)
    return _documents(map(reference, records), source)


def has_web_of_science_header(text: str) -> bool:
    """Whether a table starts with the export's tags, however a spreadsheet has saved it since."""
    if not re.search(r"pt\b", text[:4000].lower()):  # far quicker, and true of most prose
        return False
    lines = (set(re.split(r'[\s",;]+', line.upper())) for line in text[:4000].splitlines()[:10])
    return any({"PT", "AU", "TI", "AB"} <= cells for cells in lines)


def read_bibtex(source: Source) -> Iterator[Document]:
    from bibtexparser.entrypoint import parse_string  # slow to import
    from bibtexparser.model import Entry, ParsingFailedBlock

    def reference(entry: Entry) -> _Reference:
        fields = {field.key.lower(): str(field.value) for field in entry.fields}

        def text(*names: str) -> str:
            return tex_to_text(next(filter(None, map(fields.get, names)), ""))

        date, journal = text("year", "date"), text("journal", "journaltitle", "booktitle")
        return _Reference(entry.key, text("title"), text("abstract"), text("doi"), date, journal)

    content, parts = "", 0
    for block in source.blocks():
        content, parts = content + block, parts + block.count("=") + block.count("@")
        check_record_size(len(content), source.name, parts)
    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)
    entries = []
    for item in parse_string(content).blocks:
        # An entry that repeats a key or a field counts as failed, but has been read.
        read = item.ignore_error_block if isinstance(item, ParsingFailedBlock) else item
        if read is None:
            raise CrmtError(
                f"{source.name}, line {(item.start_line or 0) + 1}: this BibTeX entry is broken or "
                "cut short. Check its braces and commas."
            )
        entries += [read] if isinstance(read, Entry) else []
    return _documents(map(reference, entries), source)


def _pmid(accession: str, database: str) -> str:
    return accession if accession.isdecimal() and _FROM_PUBMED.search(database) else ""


def _documents(references: Iterable[_Reference], source: Source) -> Iterator[Document]:
    count = abstracts = 0
    for count, each in enumerate(references, 1):
        abstracts += bool(each.abstract)
        doi = match[0] if (match := _DOI.search(each.doi)) else ""
        yield join_sections(
            each.id or doi or f"{source.stem}-{count}",
            [("title", each.title), ("abstract", each.abstract)],
            year=first_year(each.date),
            journal=each.journal,
            **({"doi": doi} if doi else {}),
        )
    if not count:
        raise CrmtError(f"{source.name}: there are no references in it. Check the format.")
    if not abstracts:
        logger.warning(
            "%s has no abstracts, so only the titles are annotated. Export it with abstracts.",
            source.name,
        )
