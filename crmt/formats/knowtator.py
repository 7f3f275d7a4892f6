"""Knowtator's stand-off XML: version 1, which CRAFT uses, and version 2."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from crmt.document import GAP, Span
from crmt.errors import CrmtError
from crmt.formats._io.source import open_source
from crmt.formats._io.standoff import Annotation

_ROOT = re.compile(r"(?:\s|<[?!][^>]*>)*+<(annotations|knowtator-project)[\s/>]")


def is_knowtator(path: Path) -> bool:
    with open_source(path) as source:
        return bool(_ROOT.match(source.preview))


def read_knowtator(path: Path) -> dict[str, list[Annotation]]:
    """The annotations in a file, by the name that it gives to their text file."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise CrmtError(f"{path}: the XML is broken ({error.msg}). Export it again.") from error
    if root.tag == "annotations":
        return {root.get("textSource", ""): list(_version_1(root, path))}
    if root.tag == "knowtator-project":
        return {
            document.get("text-file") or document.get("id", ""): list(_version_2(document, path))
            for document in root.iter("document")
        }
    raise CrmtError(f"{path}: this is not Knowtator XML: its root is {root.tag!r}. Move it away.")


def _version_1(root: etree._Element, path: Path) -> Iterator[Annotation]:
    classes = {
        mention.get("id"): mention.find("mentionClass") for mention in root.iter("classMention")
    }
    for element in root.iter("annotation"):
        mention = element.find("mention")
        concept = None if mention is None else classes.get(mention.get("id"))
        yield Annotation(
            place=f"{path}, line {element.sourceline}",
            concept="" if concept is None else concept.get("id", ""),
            label="" if concept is None else concept.text or "",
            spans=tuple(_span(span, path) for span in element.iter("span")),
            quote=element.findtext("spannedText", ""),
        )


def _version_2(document: etree._Element, path: Path) -> Iterator[Annotation]:
    for element in document.iterfind("annotation"):
        concept = element.find("class")
        quotes = [span.text or "" for span in element.iter("span")]
        yield Annotation(
            place=f"{path}, line {element.sourceline}",
            concept="" if concept is None else concept.get("id", ""),
            label="" if concept is None else concept.get("label", ""),
            spans=tuple(_span(span, path) for span in element.iter("span")),
            quote=GAP.join(quotes) if all(quotes) else "",
        )


def _span(element: etree._Element, path: Path) -> Span:
    try:
        return int(element.get("start", "")), int(element.get("end", ""))
    except ValueError:
        raise CrmtError(
            f"{path}, line {element.sourceline}: a span needs whole numbers as its start and end. "
            "Correct it, or export the file again."
        ) from None
