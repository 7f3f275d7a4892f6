"""PubMed's tagged text export (.nbib, also called MEDLINE format)."""

import re
from collections.abc import Iterator
from itertools import pairwise

from crmt.document import Document
from crmt.formats._io.sections import first_year, join_sections
from crmt.formats._io.source import Source
from crmt.formats._io.tagged import Layout, Record, records
from crmt.formats.pubmed import indexing

_LAYOUT = Layout(
    re.compile(r"([A-Z][A-Z0-9]{1,3})\s*[-–](?:\s|$)(.*)"),
    first_tag="PMID",
    expected="a tag such as 'PMID- ' or 'AB  - ', or an indent",
)
# The export runs an abstract's sections together, each after its label in capitals.
_LABEL = re.compile(r"(?:^|(?<=[.?!)\]\"] ))([A-Z]{3}[A-Z ,&/()-]{0,60}): ")
_MOST_SECTIONS = 100


def read(source: Source) -> Iterator[Document]:
    return map(_document, records(source, _LAYOUT))


def _document(record: Record) -> Document:
    abstract = record.first("AB") or _other_english_abstract(record)
    parts = [("title", record.first("TI", "BTI"))]
    if _LABEL.match(abstract) and len(pieces := _LABEL.split(abstract, _MOST_SECTIONS)) > 3:
        parts += zip(pieces[1::2], map(str.strip, pieces[2::2]), strict=True)
    else:
        parts.append(("abstract", abstract))
    dois = (each for each in record.all("AID") + record.all("LID") if each.endswith("[doi]"))
    return join_sections(
        record.first("PMID"),
        parts,
        version=1,
        year=first_year(record.first("DP")),
        journal=record.first("JT", "BTI"),
        **indexing(
            doi=next(dois, "").removesuffix("[doi]").strip(),
            # A star marks a major topic, and qualifiers follow a slash.
            mesh_headings=(each.lstrip("*").partition("/")[0] for each in record.all("MH")),
            publication_types=record.all("PT"),
        ),
    )


def _other_english_abstract(record: Record) -> str:
    for (tag, text), (next_tag, language) in pairwise([*record.fields, ("", "")]):
        if tag == "OAB" and (next_tag != "OABL" or language == "eng"):
            return text
    return ""
