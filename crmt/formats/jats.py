"""JATS, the XML of PubMed Central: single articles, E-utilities sets and OAI-PMH answers."""

from collections.abc import Iterator

from crmt.document import Document
from crmt.formats._io.markup import Element, line_text, local_name, records
from crmt.formats._io.sections import first_year, join_sections
from crmt.formats._io.source import Source

ROOTS = ("article", "pmc-articleset", "OAI-PMH")
_PARAGRAPHS = frozenset({"p", "title", "term", "verse-line"})
_CAPTIONED = frozenset({"fig", "fig-group", "table-wrap", "supplementary-material"})
_NOT_PROSE = frozenset({"ref-list", "table", "array", "tex-math", "disp-formula", "permissions"})
# These can stand inside a paragraph, and get lines of their own after it.
_BLOCKS = _PARAGRAPHS | _CAPTIONED | {"list", "def-list", "boxed-text", "disp-quote", "fn"}


def read(source: Source) -> Iterator[Document]:
    for count, article in enumerate(records(source, ["{*}article"]), 1):
        yield _document(article, source.stem if count == 1 else f"{source.stem}-{count}")


def _document(article: Element, fallback_id: str) -> Document:
    about = "{*}front/{*}article-meta/"
    ids = {
        each.get("pub-id-type"): line_text(each)
        for each in article.iterfind(about + "{*}article-id")
    }
    pmcid = ids.get("pmcid") or ids.get("pmc")
    parts = [
        ("title", line_text(title, _BLOCKS | _NOT_PROSE))
        for tag in ("article-title", "subtitle")
        for title in article.iterfind(about + "{*}title-group/{*}" + tag)
    ]
    for abstract in article.iterfind(about + "{*}abstract"):
        parts.append(("abstract", "\n".join(_lines(abstract))))
    for part in article.iterfind("{*}body/*"):
        name = line_text(part.find("{*}title")) if local_name(part) == "sec" else ""
        parts.append((name or "body", "\n".join(_lines(part))))
    for tag, name in (("back/{*}app-group", "appendix"), ("floats-group", "captions")):
        parts += ((name, "\n".join(_lines(part))) for part in article.iterfind("{*}" + tag))
    return join_sections(
        "PMC" + pmcid.removeprefix("PMC") if pmcid else ids.get("pmid") or fallback_id,
        parts,
        year=first_year(article.findtext(about + "{*}pub-date/{*}year")),
        journal=line_text(article.find("{*}front/{*}journal-meta//{*}journal-title")),
        **{name: ids[name] for name in ("pmid", "doi") if ids.get(name)},
    )


def _lines(element: Element) -> Iterator[str]:
    """Headings, paragraphs and captions, one a line."""
    name = local_name(element)
    if name in _NOT_PROSE:
        return
    if name in _PARAGRAPHS and (text := line_text(element, _BLOCKS | _NOT_PROSE)):
        yield text
    for child in element:
        yield from _lines(child)
