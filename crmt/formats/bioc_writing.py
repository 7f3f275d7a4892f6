"""Writing BioC, in XML and JSON. Offsets count code points, and the file says so."""

from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from lxml import etree
from lxml.builder import E

from crmt.document import Document, Mention, further_fields
from crmt.formats._io.markup import Element, legal_in_xml
from crmt.formats.bioc import OFFSET_UNIT
from crmt.formats.jsonl import to_json, write_list

_HEADER = {"source": "crmt", "date": "", "key": ""}


def write_json(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    header = to_json(_HEADER | {"infons": {}}).removesuffix("}")
    file.write(f'{header}, "documents": ')
    write_list(map(_document, documents), file)
    file.write("}\n")


def write_xml(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE collection SYSTEM "BioC.dtd">\n')
    file.write("<collection>\n")
    file.writelines(f"<{name}>{value}</{name}>\n" for name, value in _HEADER.items())
    for record in map(_document, documents):
        passages = map(_passage_element, record["passages"])
        document = E.document(E.id(legal_in_xml(record["id"])), *_infons(record), *passages)
        file.write(etree.tostring(document, encoding="unicode", pretty_print=True))
    file.write("</collection>\n")


def _document(document: Document) -> dict[str, Any]:
    facts = {
        name: str(value)
        for name, value in document.metadata.items()
        if isinstance(value, str | int)
    }
    passages = [
        {
            "infons": {"type": name},
            "offset": start,
            "text": document.text[start:end],
            "sentences": [],
            "annotations": [
                _annotation(number, mention, document.text)
                for number, mention in enumerate(document.mentions, 1)
                if start <= mention.start < end
            ],
            "relations": [],
        }
        for name, start, end in _passages(document)
    ]
    return {
        "id": document.id,
        "infons": facts | {OFFSET_UNIT: "code points"},
        "passages": passages,
        "annotations": [],
        "relations": [],
    }


def _passages(document: Document) -> list[tuple[str, int, int]]:
    """The sections if they hold all of the text and cut no mention, else the text in one piece."""
    parts = [
        (each["name"], each["start"], each["end"]) for each in document.metadata.get("sections", ())
    ]
    whole = "\n".join(document.text[start:end] for _, start, end in parts) == document.text
    uncut = all(
        any(start <= mention.start and mention.end <= end for _, start, end in parts)
        for mention in document.mentions
    )
    return parts if parts and whole and uncut else [("text", 0, len(document.text))]


def _annotation(number: int, mention: Mention, text: str) -> dict[str, Any]:
    return {
        "id": str(number),
        "infons": {
            "type": mention.set,
            "identifier": mention.concept,
            "label": mention.label,
            "score": str(mention.score),
            **further_fields(mention),
        },
        "text": " ".join(text[start:end] for start, end in mention.spans),
        "locations": [{"offset": start, "length": end - start} for start, end in mention.spans],
    }


def _passage_element(passage: dict[str, Any]) -> Element:
    offset, text = E.offset(str(passage["offset"])), E.text(legal_in_xml(passage["text"]))
    annotations = map(_annotation_element, passage["annotations"])
    return E.passage(*_infons(passage), offset, text, *annotations)


def _annotation_element(node: dict[str, Any]) -> Element:
    locations = (E.location({k: str(v) for k, v in at.items()}) for at in node["locations"])
    return E.annotation(
        *_infons(node), *locations, E.text(legal_in_xml(node["text"])), id=node["id"]
    )


def _infons(node: dict[str, Any]) -> list[Element]:
    return [E.infon(legal_in_xml(value), key=key) for key, value in node["infons"].items()]
