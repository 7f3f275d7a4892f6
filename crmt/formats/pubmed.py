"""PubMed XML: baseline and update files, E-utilities answers, books and the pre-2017 form."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.markup import Element, RecordError, line_text, records
from crmt.formats._io.sections import first_year, join_sections
from crmt.formats._io.source import Source

ROOTS = (
    *("PubmedArticleSet", "PubmedArticle", "MedlineCitationSet", "MedlineCitation"),
    *("PubmedBookArticleSet", "PubmedBookArticle", "BookDocumentSet"),
)
_DOIS = (
    "*/ArticleIdList/ArticleId[@IdType='doi']",
    "*/Article/ELocationID[@EIdType='doi']",
    "Article/ELocationID[@EIdType='doi']",
)
_RECORDS = ("MedlineCitation", "BookDocument", "PubmedArticle", "PubmedBookArticle")
_DELETIONS = ("DeleteCitation", "DeleteDocument")
_CURRENT = """
    SELECT id, text, metadata FROM records AS own
    WHERE version = (SELECT max(version) FROM records WHERE id = own.id) ORDER BY rowid
"""


@dataclass(frozen=True, slots=True)
class Deletion:
    """An order to withdraw the earlier records of one version of a PMID."""

    id: str
    version: int = 1


def read(source: Source) -> Iterator[Document | Deletion]:
    """Every record and deletion, in file order."""
    for element in records(source, (*_RECORDS, *_DELETIONS), ROOTS):
        if element.tag in _DELETIONS:
            for pmid in element.iterfind("PMID"):
                yield Deletion(line_text(pmid), _version(pmid))
        else:
            yield _document(element)


def current_records(history: Iterable[Document | Deletion]) -> Iterator[Document]:
    """For each id, the last record of its highest version that no deletion follows.

    Nothing is known until the end, so records wait in a temporary database on disk.
    """
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute(
                "CREATE TABLE records (id, version, text, metadata, UNIQUE (id, version))"
            )
            for record in history:
                if isinstance(record, Deletion):
                    key = record.id, record.version
                    database.execute("DELETE FROM records WHERE id = ? AND version = ?", key)
                else:
                    fields = record.metadata
                    row = record.id, fields["version"], record.text, json.dumps(fields)
                    database.execute("REPLACE INTO records VALUES (?, ?, ?, ?)", row)
            for pmid, text, metadata in database.execute(_CURRENT):
                yield Document(pmid, text, metadata=json.loads(metadata))
    except sqlite3.OperationalError as error:
        raise CrmtError(
            f"the temporary folder cannot hold the PubMed records ({error}). "
            "Free some space, or set TMPDIR to another folder."
        ) from error


def _version(pmid: Element) -> int:
    version = pmid.get("Version", "")
    return int(version) if re.fullmatch("[0-9]{1,9}", version) else 1


def _document(whole: Element) -> Document:
    record = next(whole.iter("MedlineCitation", "BookDocument"), whole)
    pmid = record.find("PMID")
    if pmid is None or not line_text(pmid):
        raise RecordError(record, "a record has no PMID. Download the file again.")
    if (article := record.find("Article")) is not None:
        journal = line_text(article.find("Journal/Title"))
        date = article.find("Journal/JournalIssue/PubDate")
        title = line_text(article.find("ArticleTitle"))
    else:
        article = record
        journal = line_text(record.find("Book/BookTitle"))
        date = record.find("Book/PubDate")
        title = line_text(record.find("ArticleTitle")) or journal
    parts = [("title", title)]
    parts += _english_abstract(record, article)
    return join_sections(
        line_text(pmid),
        parts,
        version=_version(pmid),
        year=None if date is None else first_year(date.findtext("Year") or line_text(date)),
        journal=journal,
        **indexing(
            doi=line_text(next((at for path in _DOIS for at in whole.iterfind(path)), None)),
            mesh_headings=map(line_text, record.iter("DescriptorName")),
            publication_types=map(line_text, article.iter("PublicationType")),
        ),
    )


def indexing(
    doi: str, mesh_headings: Iterable[str], publication_types: Iterable[str]
) -> dict[str, str | list[str]]:
    """A record's metadata on these three, without those that it lacks."""
    found: dict[str, str | list[str]] = {
        "doi": doi,
        "mesh_headings": list(mesh_headings),
        "publication_types": list(publication_types),
    }
    return {name: value for name, value in found.items() if value}


def _english_abstract(record: Element, article: Element) -> list[tuple[str, str]]:
    """The abstract's sections, or else those of an English one that others wrote."""
    others = (at for at in record.iterfind("OtherAbstract") if at.get("Language", "eng") == "eng")
    for abstract in chain(article.iterfind("Abstract"), others):
        texts = abstract.iterchildren("AbstractText")
        sections = [(each.get("Label") or "abstract", line_text(each)) for each in texts]
        if any(text for _, text in sections):
            return sections
    return []
