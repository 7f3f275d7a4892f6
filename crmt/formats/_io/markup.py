"""Streaming XML records, with no network, no DTD and no unbounded entities."""

import codecs
import html.entities
import re
from collections.abc import Collection, Iterator, Sequence

from lxml import etree

from crmt.errors import CrmtError
from crmt.formats._io.decoding import decode
from crmt.formats._io.limits import check_record_size
from crmt.formats._io.source import Source

Element = etree._Element

_MAX_ENTITY_CHARACTERS = 1000
_DECLARED_ENCODING = re.compile(
    rb"""<(?:\?xml|meta)[^>]*?(?:encoding|charset)\s*=\s*["']?([\w.-]+)""", re.IGNORECASE
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LINE_BREAK = re.compile(r"[\t\n\r\x85\u2028\u2029]")
_PARSER_ADVICE = re.compile(r",? (line \d+, column \d+|(use|try) XML_PARSE_HUGE.*|see xml.*)")
_NOT_PROSE = frozenset({"annotation", "annotation-xml"})  # MathML's source code of a formula


class RecordError(Exception):
    """A fault in one element. The caller of the reader adds the file's name."""

    def __init__(self, element: Element, problem: str) -> None:
        super().__init__(f"line {element.sourceline}: {problem}")


def records(
    source: Source, tags: Sequence[str], may_be_empty: Collection[str] = ()
) -> Iterator[Element]:
    """Each outermost element with one of the tags. It is freed when the next is asked for.

    A file without any is an error, unless its root is one of those that `may_be_empty`.
    """
    parser = etree.XMLPullParser(
        events=("end",),
        tag=tags,
        encoding="utf-8",
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )

    def finished() -> Iterator[Element]:
        ended = (element for _, element in parser.read_events())
        return (each for each in ended if next(each.iterancestors(*tags), None) is None)

    size = parts = 0
    started = found = False
    try:
        for chunk in decode(source.chunks(), source.name, declared_encoding(source)):
            parser.feed((chunk if started else chunk.lstrip()).encode())
            started = started or bool(chunk.strip())
            # With entities left unresolved, lxml lets an undefined one end the document in silence.
            for fault in parser.feed_error_log.filter_from_fatals():
                raise etree.XMLSyntaxError(fault.message, fault.type, fault.line, fault.column)
            size, parts = size + len(chunk), parts + chunk.count("<") + chunk.count("=")
            for element in finished():
                size, parts, found = 0, 0, True
                yield element
                _free(element)
            check_record_size(size, source.name, parts)
        root = local_name(parser.close())
        for element in finished():
            found = True
            yield element
    except etree.XMLSyntaxError as error:
        raise _refusal(source, error) from error
    if not found and root not in may_be_empty:
        raise CrmtError(
            f"{source.name}: this <{root}> holds no <{tags[0].rpartition('}')[2]}>. "
            "Check that it is the right file, and the right format."
        )


def legal_in_xml(text: str) -> str:
    """The text with a space for each character that XML cannot hold, so that offsets stay."""
    return _NOT_IN_XML.sub(" ", text)


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def inner_text(element: Element | None, skip: Collection[str] = ()) -> str:
    """An element's text as it is, through inline markup. `skip` names tags to leave out."""
    if element is None:
        return ""
    if not len(element):
        return element.text or ""
    return "".join(_pieces(element, skip, in_math=False))


def line_text(element: Element | None, skip: Collection[str] = ()) -> str:
    """`inner_text` on one line: the line breaks and indents of the file's layout become a space."""
    text = inner_text(element, skip)
    if not text.isprintable():
        text = " ".join(filter(None, (part.strip(" ") for part in _LINE_BREAK.split(text))))
    return text.strip()


def _pieces(element: Element, skip: Collection[str], *, in_math: bool) -> Iterator[str]:
    # Inside a formula, white space between elements is only the file's layout.
    layout = in_math and len(element) > 0
    yield (element.text or "").strip() if layout else element.text or ""
    for child in element:
        name = local_name(child)
        if isinstance(child, etree._Entity):
            yield _entity_text(child, element)
        elif name == "break" or name in skip:
            yield "\n"
        elif not (in_math and name in _NOT_PROSE):
            yield from _pieces(child, skip, in_math=in_math or name == "math")
        yield (child.tail or "").strip() if layout else child.tail or ""


def _entity_text(entity: etree._Entity, parent: Element) -> str:
    own_dtd = parent.getroottree().docinfo.internalDTD
    declared = {each.name: each.content for each in own_dtd.iterentities()} if own_dtd else {}
    # The DTDs of PubMed and JATS, which are never fetched, define HTML's names for characters.
    text = declared.get(entity.name, html.entities.html5.get(f"{entity.name};"))
    nested = entity.name in declared and re.search("[&<]", text or "")
    if text is None or nested or len(text) > _MAX_ENTITY_CHARACTERS:
        raise RecordError(
            parent,
            f"the entity &{entity.name}; is unknown, external, nested or very long, "
            "so it is not expanded. Replace it with its text.",
        )
    return text


def declared_encoding(source: Source) -> str | None:
    """The user's encoding, or a rare one that the file declares: editors change others unsaid."""
    if source.encoding:
        return source.encoding
    declaration = _DECLARED_ENCODING.search(source.head[:2048])
    try:
        name = codecs.lookup(declaration[1].decode()).name if declaration else "utf-8"
        b"<".decode(name, "ignore")  # refuses codecs that are not for text
    except LookupError:
        return None
    return None if name.startswith("utf") or name in ("ascii", "cp1252", "iso8859-1") else name


def _refusal(source: Source, error: etree.XMLSyntaxError) -> CrmtError:
    place = f"{source.name}, line {error.lineno or 1}"
    reason = " ".join(_PARSER_ADVICE.sub("", error.msg).split())
    if re.search("XML_PARSE_HUGE|amplification", error.msg):
        return CrmtError(f"{place}: the XML is over a limit ({reason}). Split or simplify it.")
    return CrmtError(
        f"{place}: the XML is broken or cut short ({reason}). Download or save the file again."
    )


def _free(element: Element) -> None:
    element.clear()
    while (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]
        element = parent
