"""JATS, the XML of PubMed Central: single articles, E-utilities sets and OAI-PMH answers."""

import re
from collections.abc import Iterator
from itertools import chain

from crmt.document import Document
from crmt.formats._io.markup import (
    Element,
    inner_text,
    legal_in_xml,
    line_text,
    local_name,
    records,
)
from crmt.formats._io.sections import first_year, join_sections
from crmt.formats._io.source import Source
from crmt.formats._io.tex import tex_to_text

ROOTS = ("article", "pmc-articleset", "OAI-PMH")
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_TITLES, _TRANSLATED_TITLES = ("article-title", "subtitle"), ("trans-title", "trans-subtitle")
_BETWEEN_MARKS = re.compile(r"\s*[-–−,;]?\s*")
_PARAGRAPHS = frozenset({"p", "title", "term", "verse-line", "preformat"})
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
    _drop_citations(article)
    _print_formulas(article)
    parts = list(_parts(article))
    for other in article.iterfind("{*}sub-article[@article-type='translation']"):
        parts += _parts(other) if _is_english(other) else ()
    return join_sections(
        "PMC" + pmcid.removeprefix("PMC") if pmcid else ids.get("pmid") or fallback_id,
        parts,
        year=first_year(article.findtext(about + "{*}pub-date/{*}year")),
        journal=line_text(article.find("{*}front/{*}journal-meta//{*}journal-title")),
        **{name: ids[name] for name in ("pmid", "doi") if ids.get(name)},
    )


def _parts(article: Element) -> Iterator[tuple[str, str]]:
    """The name and text of each section of an article, or of its translation."""
    for about in chain(
        article.iterfind("{*}front/{*}article-meta"), article.iterfind("{*}front-stub")
    ):
        for title in about.iterfind("{*}title-group//*"):
            name = local_name(title)
            if name in _TITLES or (name in _TRANSLATED_TITLES and _is_english(title)):
                yield "title", line_text(title, _BLOCKS | _NOT_PROSE)
        translated = filter(_is_english, about.iterfind("{*}trans-abstract"))
        for abstract in chain(about.iterfind("{*}abstract"), translated):
            yield "abstract", "\n".join(_lines(abstract))
    for part in chain(article.iterfind("{*}body/*"), article.iterfind("{*}back/{*}sec")):
        name = line_text(part.find("{*}title")) if local_name(part) == "sec" else ""
        yield name or "body", "\n".join(_lines(part))
    for tag, name in (("back/{*}app-group", "appendix"), ("floats-group", "captions")):
        yield from ((name, "\n".join(_lines(part))) for part in article.iterfind("{*}" + tag))


def _is_english(translation: Element) -> bool:
    """Whether it, or a group of titles around it, says so. JATS's default is English."""
    stated = (
        at.get(_LANGUAGE)
        for at in (translation, *translation.iterancestors("{*}trans-title-group"))
    )
    return next(filter(None, stated), "en").lower().startswith("en")


def _drop_citations(article: Element) -> None:
    """Remove the reference marks that would join a word: Bmp with reference 4 is not Bmp4."""
    after_dropped = None
    for mark in list(article.iter("{*}xref")):
        parent, before = mark.getparent(), mark.getprevious()
        if parent is None:  # its superscript has been emptied
            continue
        left = (parent.text if before is None else before.tail or line_text(before)) or ""
        is_raised = local_name(parent) == "sup" or mark.find("{*}sup") is not None
        is_glued = (
            left[-1:].isalnum() and mark.get("ref-type") == "bibr" and line_text(mark)[:1].isdigit()
        )
        goes_on = before is not None and before is after_dropped and _BETWEEN_MARKS.fullmatch(left)
        if is_raised or is_glued or goes_on:
            if goes_on and before is not None:
                before.tail = None
            mark.clear(keep_tail=True)
            after_dropped = mark
            if local_name(parent) == "sup" and not re.search(r"[^\W_]|\+", line_text(parent)):
                parent.clear(keep_tail=True)


def _print_formulas(article: Element) -> None:
    """Replace each inline formula by its text: that of its MathML, or else what its TeX prints."""
    for formula in list(article.iter("{*}inline-formula")):
        code = inner_text(formula.find(".//{*}tex-math"))
        code = code.rpartition(r"\begin{document}")[2].partition(r"\end{document}")[0]
        text = line_text(formula, _NOT_PROSE) or tex_to_text(f"${code.strip().strip('$')}$")
        formula.clear(keep_tail=True)
        formula.text = legal_in_xml(text)


def _lines(element: Element) -> Iterator[str]:
    """Headings, paragraphs and captions, one a line."""
    name = local_name(element)
    if name in _NOT_PROSE:
        return
    if name in _PARAGRAPHS and (text := line_text(element, _BLOCKS | _NOT_PROSE)):
        yield text
    for child in element:
        yield from _lines(child)
