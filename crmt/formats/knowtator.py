"""Knowtator's stand-off XML: version 1, which CRAFT uses, and version 2."""

import re
from collections.abc import Iterator
from pathlib import Path

from crmt.document import GAP, Span
from crmt.errors import CrmtError
from crmt.formats._io.markup import Element, records
from crmt.formats._io.source import open_source
from crmt.formats._io.standoff import Annotation

_ROOT = re.compile(r"(?:\s|<[?!][^>]*>)*+<(annotations|knowtator-project)[\s/>]")


def is_knowtator(path: Path) -> bool:
    with open_source(path) as source:
        return bool(_ROOT.match(source.preview))


def read_knowtator(path: Path) -> dict[str, list[Annotation]]:
    """The annotations in a file, by the name that it gives to their text file."""
    with open_source(path) as source:
        return {
            _text_file(element): list(_annotations(element, path))
            for element in records(source, ["annotations", "document"], ["knowtator-project"])
        }


def _text_file(element: Element) -> str:
    return element.get("textSource") or element.get("text-file") or element.get("id", "")


def _annotations(document: Element, path: Path) -> Iterator[Annotation]:
    # Version 1 keeps the classes apart, and quotes an annotation whole rather than by span.
    classes = {each.get("id"): each.find("mentionClass") for each in document.iter("classMention")}
    for element in document.iterfind("annotation"):
        mention = element.find("mention")
        concept = element.find("class") if mention is None else classes.get(mention.get("id"))
        quotes = [span.text or "" for span in element.iter("span")]
        yield Annotation(
            place=f"{path}, line {element.sourceline}",
            concept="" if concept is None else concept.get("id", ""),
            label="" if concept is None else concept.get("label") or concept.text or "",
            spans=tuple(_span(span, path) for span in element.iter("span")),
            quote=element.findtext("spannedText", GAP.join(quotes) if all(quotes) else ""),
        )


def _span(element: Element, path: Path) -> Span:
    try:
        return int(element.get("start", "")), int(element.get("end", ""))
    except ValueError:
        raise CrmtError(
            f"{path}, line {element.sourceline}: a span needs whole numbers as its start and end. "
            "Correct it, or export the file again."
        ) from None
