"""The text of an HTML page, a block a line."""

import re
from collections.abc import Iterator

from lxml import etree

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.decoding import decode
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.markup import Element, declared_encoding
from crmt.formats._io.sections import LOWER, RAISE, join_sections, without_citations
from crmt.formats._io.source import Source

_NOT_PROSE = frozenset(
    {"head", "script", "style", "noscript", "template", "svg", "iframe", "annotation"}
    | {"nav", "button", "select"}
)
_BLOCKS = frozenset(
    {"p", "div", "br", "hr", "pre", "blockquote", "address", "form", "details", "summary"}
    | {"h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dl", "dt", "dd"}
    | {"table", "caption", "tr", "td", "th", "figure", "figcaption"}
    | {"main", "article", "section", "header", "footer", "aside"}
)
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")


def read(source: Source) -> Iterator[Document]:
    # The HTML parser is told that it gets UTF-8, whatever the page declares.
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    size = parts = 0
    for chunk in decode(source.chunks(), source.name, declared_encoding(source)):
        size, parts = size + len(chunk), parts + chunk.count("<") + chunk.count("=")
        check_record_size(size, source.name, parts)
        parser.feed(chunk.encode())
    parser.feed(b"<p>")  # an empty page is no error
    page = parser.close()
    for fault in parser.feed_error_log.filter_from_fatals():
        raise CrmtError(
            f"{source.name}, line {fault.line}: the page is nested too deeply, or too large. "
            "Save its text as a plain text file."
        )
    lines = (_WHITE_SPACE.sub(" ", line).strip() for line in "".join(_pieces(page)).split("\n"))
    body = [without_citations(line) for line in lines if line]
    title = " ".join(page.findtext("head/title", "").split())
    sections = [("title", "" if title in body else title), ("body", "\n".join(body))]
    yield join_sections(source.stem, sections)


def _pieces(element: Element, *, preformatted: bool = False) -> Iterator[str]:
    if element.tag in _NOT_PROSE or element.get("hidden") is not None:
        return
    preformatted = preformatted or element.tag == "pre"

    def text(content: str | None) -> str:
        return (content or "") if preformatted else _WHITE_SPACE.sub(" ", content or "")

    edge = "\n" if element.tag in _BLOCKS else ""
    yield (RAISE if element.tag == "sup" else edge) + text(element.text)
    for child in element:
        yield from _pieces(child, preformatted=preformatted)
        yield text(child.tail)
    yield LOWER if element.tag == "sup" else edge
