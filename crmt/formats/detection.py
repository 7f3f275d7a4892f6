"""Telling a file's format from its content. The extension settles only what that leaves open."""

import json
import re

from crmt.errors import CrmtError
from crmt.formats import bioc, conll, jats, pubmed
from crmt.formats._io.columns import ColumnChoice
from crmt.formats._io.excel import ZIP_MAGIC
from crmt.formats._io.rows import looks_like_table
from crmt.formats._io.source import Source

_XML_ROOTS = {
    **dict.fromkeys(pubmed.ROOTS, "pubmed"),
    **dict.fromkeys(jats.ROOTS, "jats"),
    **dict.fromkeys(bioc.ROOTS, "bioc-xml"),
}
_XML_SUFFIXES = (".xml", ".nxml")
_BY_SUFFIX = {
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "table",
    ".tsv": "table",
    ".nbib": "nbib",
    ".pubtator": "pubtator",
    ".conll": "conll",
}
_CONTAINER_SUFFIXES = (".xlsx", ".xlsm", ".parquet", ".tar", ".tgz", ".zip")
DOCUMENT_SUFFIXES = frozenset({".txt", *_XML_SUFFIXES, *_BY_SUFFIX, *_CONTAINER_SUFFIXES})

_OTHER_PROGRAMS = {
    b"%PDF-": "a PDF file. Save its text as a plain text file",
    b"{\\rtf": "an RTF file. Save it as plain text",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file. Save it as .xlsx, CSV or plain text",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it first",
}
_OFFICE_SUFFIXES = (".docx", ".pptx", ".odt", ".ods", ".xlsb")
_OFFICE_PART = re.compile(rb"word/document\.xml|ppt/presentation|mimetypeapplication/vnd\.oasis")
_WORKBOOK_PART = re.compile(rb"xl/(workbook|worksheets|theme|styles|_rels)|\[Content_Types\]\.xml")
# Declarations, comments, and the pieces of a DOCTYPE, then the root element's name.
_XML_START = re.compile(
    r"""(?:\s|<\?.*?\?>|<!--.*?-->|<!(?:"[^"]*"|'[^']*'|[^>\["'])*+[>\[]|%[\w.-]+;|\]\s*>)*+"""
    r"<(?:[\w.-]+:)?([\w.-]+)",
    re.DOTALL,
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_JSON_START = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:')
_NBIB_START = re.compile(r"PMID- *[0-9]+ *[\r\n]+[A-Z]{2,4} *- ")
_PUBTATOR_START = re.compile(
    r"([^|\t\r\n]+)\|t\|[^\r\n]*[\r\n]+\1[|\t]|[^|\s]+\|t\|[^\r\n]*\s*(\Z|[\r\n][^|\s]+\|t\|)"
)


class UnknownFormatError(CrmtError):
    """The file is of a kind that holds no documents that can be read."""


def container_format(source: Source) -> str | None:
    """The file's format if it is a binary one, told from its first bytes."""
    head = source.head
    if head[257:262] == b"ustar" and b"\0" in head[:265]:
        return "tar"
    if head.startswith(b"PAR1") and (b"\0" in head or source.suffix == ".parquet"):
        return "parquet"
    if not head.startswith(ZIP_MAGIC):
        return None
    if source.suffix == ".zip":
        return "zip"
    if source.suffix in _OFFICE_SUFFIXES or _OFFICE_PART.search(head):
        raise _unknown(source, "an office document. Save it as plain text, CSV or .xlsx")
    return "table" if source.suffix == ".xlsx" or _WORKBOOK_PART.search(head) else "zip"


def detect_format(source: Source, choice: ColumnChoice) -> str:
    if container := container_format(source):
        return container
    if other := next(filter(source.head.startswith, _OTHER_PROGRAMS), None):
        raise _unknown(source, _OTHER_PROGRAMS[other])
    text = source.preview.lstrip()
    if kind := _xml_format(source, text):
        return kind
    if _is_json(text):
        return "jsonl"
    if len(_CONTROL.findall(text)) > max(3, len(text) // 50):
        raise _unknown(source, "not text. Check the file, or name its encoding with --encoding")
    if _NBIB_START.match(text):
        return "nbib"
    if _PUBTATOR_START.match(text):
        return "pubtator"
    if conll.is_conll(text):
        return "conll"
    if source.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[source.suffix]
    if looks_like_table(source.preview, choice.expected):
        return "table"
    if source.suffix in (*_XML_SUFFIXES, *_CONTAINER_SUFFIXES):
        raise _unknown(
            source,
            f"{'not' if text else 'empty, not'} the {source.suffix} file that its name promises. "
            "Download it again, or use --input-format text",
        )
    return "text"


def _xml_format(source: Source, text: str) -> str | None:
    start = _XML_START.match(text)
    root = start[1] if start else None
    if root in _XML_ROOTS:
        return _XML_ROOTS[root]
    if root and root.lower() == "html":
        raise _unknown(source, "a web page. Save its text, or use --input-format text")
    if text.startswith("<?xml") or (root and source.suffix in _XML_SUFFIXES):
        kind = f"XML with the root <{root}>" if root else "XML that is broken or cut short"
        raise _unknown(
            source, f"{kind}, not PubMed, JATS or BioC. Check the file, or use --input-format"
        )
    return None


def _is_json(text: str) -> bool:
    if not _JSON_START.match(text):
        return False
    try:
        _, end = json.JSONDecoder(parse_int=str).raw_decode(text)
    except (ValueError, RecursionError):
        return True  # cut off by the preview, or broken, which the reader will say
    return text[end:].lstrip(" \t")[:1] in ("", "\n", "\r", "{")


def _unknown(source: Source, description: str) -> UnknownFormatError:
    return UnknownFormatError(f"{source.name}: this is {description}.")
