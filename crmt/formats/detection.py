"""Telling a file's format from its content. The extension settles only what that leaves open."""

import json
import re

from crmt.errors import CrmtError
from crmt.formats import bioc, conll, jats, pubmed, references, uima
from crmt.formats._io.columns import ColumnChoice
from crmt.formats._io.excel import ZIP_MAGIC
from crmt.formats._io.rows import looks_like_table, table_in
from crmt.formats._io.source import Source, UnknownFormatError
from crmt.sets import KNOWN_SETS

_XML_ROOTS = {
    **dict.fromkeys(pubmed.ROOTS, "pubmed"),
    **dict.fromkeys(jats.ROOTS, "jats"),
    **dict.fromkeys(bioc.ROOTS, "bioc-xml"),
    "XMI": "uima-cas",
}
_XML_SUFFIXES = (".xml", ".nxml", ".xmi")
_BY_SUFFIX = {
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "table",
    ".tsv": "table",
    ".nbib": "nbib",
    ".pubtator": "pubtator",
    ".conll": "conll",
    ".ris": "ris",
    ".enw": "endnote",
    ".bib": "bibtex",
    ".ciw": "wos",
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
}
_CONTAINER_SUFFIXES = (".xlsx", ".xlsm", ".parquet", ".tar", ".tgz", ".zip", ".docx", ".pdf")
DOCUMENT_SUFFIXES = frozenset({".txt", *_XML_SUFFIXES, *_BY_SUFFIX, *_CONTAINER_SUFFIXES})
_NOT_FOR_PAGES = DOCUMENT_SUFFIXES - {".txt", ".html", ".htm", ".xhtml"}

_OTHER_PROGRAMS = {
    b"{\\rtf": "an RTF file. Save it as plain text",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file. Save it as .docx or .xlsx",
}
_OFFICE_SUFFIXES = (".pptx", ".odt", ".ods", ".xlsb")
_OFFICE_PART = re.compile(rb"ppt/presentation|mimetypeapplication/vnd\.oasis")
_WORKBOOK_PART = re.compile(rb"xl/(workbook|worksheets|theme|styles|_rels)|\[Content_Types\]\.xml")
# Declarations, comments, and the pieces of a DOCTYPE, then the root element's name.
_XML_START = re.compile(
    r"""(?:\s|<\?.*?\?>|<!--.*?-->|<!(?:"[^"]*"|'[^']*'|[^>\["'])*+[>\[]|%[\w.-]+;|\]\s*>)*+"""
    r"<(?:[\w.-]+:)?([\w.-]+)",
    re.DOTALL,
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_JSON_START = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:')
_OWN_OUTPUT = re.compile(
    r'\{"id": "[^\n]*?", "text": "[^\n]*?", "mentions": \[(\]|\{"set": )'
    r"|doc_id(.)set\2concept\2label\2start"
    r"|# columns = token start end"
    r'|(\[\n)?\{"sourcedb": "\w+", "sourceid": "[^\n]*?"denotations": '
    r'|\{"source": "crmt"|<\?xml[^>]*>\n<!DOCTYPE collection [^>]*>\n<collection>\n<source>crmt<'
    r"|<!DOCTYPE html>(?s:.{,500}?)<title>Concept mentions</title>"
    rf"|<\?xml[^>]*>\n<!--{uima.MARK}-->"
    # PubTator has no place for a mark, but others' types are not the names of sets.
    r"|(?:[^|\t\n]+\|[ta]\|[^\t\n]*\n+)++[^\t\n]+\t\d+\t\d+\t[^\t\n]+\t"
    rf"(?:(?:{'|'.join(KNOWN_SETS)})\t|(?P<set>\w+)\t(?P=set):)"
)
_PARQUET_FOOTER_BYTES = 4096
_STARTS = {
    "nbib": re.compile(r"PMID- *[0-9]+ *[\r\n]+[A-Z]{2,4} *- "),
    "pubtator": re.compile(
        r"([^|\t\r\n]+)\|t\|[^\r\n]*[\r\n]+\1[|\t]|[^|\s]+\|t\|[^\r\n]*\s*(\Z|[\r\n][^|\s]+\|t\|)"
    ),
    # Publishers put a few lines about themselves first.
    "ris": re.compile(r"([^\r\n]*+[\r\n]++){0,9}?TY {1,2}- *\w+ *[\r\n]+[A-Z][A-Z0-9] {1,2}-"),
    "endnote": re.compile(r"%0 [^\r\n]+[\r\n]+%\S "),
    "wos": re.compile(r"FN [^\r\n]+[\r\n]+VR |PT [A-Z] *[\r\n]+[A-Z]{2} "),
    "bibtex": re.compile(
        r"((%|Scopus|EXPORT DATE)[^\r\n]*+\s*+)*+@\w+\s*[{(]\s*([^\s,]*\s*,\s*)?[\w-]+\s*="
    ),
}


def container_format(source: Source) -> str | None:
    """The file's format if it is a binary one, told from its first bytes."""
    head = source.head
    if head[257:262] == b"ustar" and b"\0" in head[:265]:
        return "tar"
    if head.startswith(b"PAR1") and (b"\0" in head or source.suffix == ".parquet"):
        return "parquet"
    if head.lstrip().startswith(b"%PDF-"):
        return "pdf"
    if not head.startswith(ZIP_MAGIC):
        return None
    if source.suffix == ".zip":
        return "zip"
    if source.suffix == ".docx" or b"word/document.xml" in head:
        return "word"
    if source.suffix in _OFFICE_SUFFIXES or _OFFICE_PART.search(head):
        raise _unknown(source, "an office document. Save it as .docx, .xlsx or plain text")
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
        raise _damaged(source, "not text. Check the file, or name its encoding with --encoding")
    if kind := next((kind for kind, start in _STARTS.items() if start.match(text)), None):
        return kind
    if references.has_web_of_science_header(text):
        return "wos"
    if conll.is_conll(text):
        return "conll"
    if source.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[source.suffix]
    if looks_like_table(source.preview, choice.expected):
        return "table"
    if source.suffix in (*_XML_SUFFIXES, *_CONTAINER_SUFFIXES):
        raise _damaged(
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
    if root == "xml" and "<records>" in text:
        return "endnote"
    if root and (root.lower() == "html" or text[:14].lower() == "<!doctype html"):
        if source.suffix in _NOT_FOR_PAGES:  # as a failed download leaves it
            raise _damaged(source, f"a web page, not a {source.suffix} file. Download it again")
        return "html"
    if root and (text.startswith("<?xml") or source.suffix in _XML_SUFFIXES):
        if _BY_SUFFIX.get(source.suffix) != "html":
            kind = f"XML with the root <{root}>, not PubMed, JATS, BioC, EndNote or UIMA"
            raise _unknown(source, f"{kind}. Check the file, or use --input-format")
    elif text.startswith("<?xml"):
        raise _damaged(source, "XML that is broken or cut short. Download it again")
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


def _damaged(source: Source, description: str) -> CrmtError:
    """An error that also stops a folder's reading, if the file's name promised documents."""
    kind = CrmtError if source.suffix in _NOT_FOR_PAGES else UnknownFormatError
    return kind(f"{source.name}: this is {description}.")


def is_own_output(source: Source) -> bool:
    """Whether `crmt annotate` or `crmt export` wrote the file, where its format shows that."""
    if (container := container_format(source)) == "parquet":
        with source.seekable() as file:
            file.seek(max(file.seek(0, 2) - _PARQUET_FOOTER_BYTES, 0))
            return b"crmt.format_version" in file.read()
    if container == "table":
        with table_in(source, ["doc_id"]) as table:
            return table.columns[:5] == ["doc_id", "set", "concept", "label", "start"]
    return bool(_OWN_OUTPUT.match(source.preview))
