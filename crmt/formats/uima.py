"""UIMA CAS, as INCEpTION imports and exports it: XMI is written, and XMI and JSON are read.

dkpro-cassis is not used: it pins lxml to one release, and cannot read XMI without its type system.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lxml import etree
from lxml.builder import ElementMaker

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.markup import Element, legal_in_xml, local_name, records
from crmt.formats._io.source import Source
from crmt.formats._io.standoff import stated_mention
from crmt.ids import to_curie, to_iri

JSON_KEY = "%FEATURE_STRUCTURES"
TYPE_SYSTEM_FILE = "TypeSystem.xml"
MARK = "Written by crmt"

_NAMED_ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
_NAMESPACES = {
    "xmi": "http://www.omg.org/XMI",
    "cas": "http:///uima/cas.ecore",
    "ner": "http:///de/tudarmstadt/ukp/dkpro/core/api/ner/type.ecore",
}
_XMI = f"{{{_NAMESPACES['xmi']}}}"
_SPECIFIER = "http://uima.apache.org/resourceSpecifier"
# Offsets count UTF-16 units, two for each of these characters.
_WIDE = re.compile("[\U00010000-\U0010ffff]")
_LAYER = re.compile(r".*\.ner\.type\.\w+|webanno\.custom\.\w+")
_ID = re.compile(r"[A-Za-z][\w.-]*:\S+")
_Structure = tuple[str, Mapping[str, Any]]
"""The name of a type, and the features."""


def read_xmi(source: Source, *, annotations: bool) -> Iterator[Document]:
    """XMI names its types and features, so the type system's file is not needed."""
    for root in records(source, ["{*}XMI"]):
        structures = []
        for element in root.iterchildren("*"):
            namespace = str(element.tag).partition("///")[2].partition(".ecore")[0]
            name = f"{namespace.replace('/', '.')}.{local_name(element)}"
            structures.append((name, dict(element.attrib)))
        yield _document(structures, source.name, source.stem, annotations)


def from_json(record: Mapping[str, Any], place: str, name: str, *, annotations: bool) -> Document:
    items = record[JSON_KEY] if isinstance(record[JSON_KEY], list) else []
    structures = [(str(each.get("%TYPE")), each) for each in items if isinstance(each, dict)]
    return _document(structures, place, name, annotations)


def _document(structures: Sequence[_Structure], place: str, name: str, keep: bool) -> Document:
    def values(feature: str) -> list[str]:
        return [each[feature] for _, each in structures if isinstance(each.get(feature), str)]

    if len(texts := values("sofaString")) != 1:
        raise CrmtError(f"{place}: this CAS has {len(texts)} texts. Export it with one view.")
    text = texts[0]
    wide = [m.start() + n for n, m in enumerate(_WIDE.finditer(text))]
    mentions = []
    for kind, features in structures if keep else ():
        # A relation between spans has offsets too.
        is_relation = any(key.lstrip("@") == "Governor" for key in features)
        if _LAYER.fullmatch(kind) and "end" in features and not is_relation:
            offsets = [str(features.get(key, 0)) for key in ("begin", "end")]
            if not all(re.fullmatch("[0-9]{1,12}", offset) for offset in offsets):
                raise CrmtError(f"{place}: an annotation's offsets are {offsets}. Export it again.")
            start, end = (int(offset) - bisect_left(wide, int(offset)) for offset in offsets)
            set_name = str(features.get("value") or kind.rpartition(".")[2])
            concept = to_curie(_concept(features) or set_name)
            mentions.append(
                stated_mention(text, [(start, end)], "", set_name=set_name, concept=concept)
            )
    # In an exported project the file is named after its annotator.
    document_id = re.sub(r"\.(txt|xmi)$", "", next(iter(values("documentTitle")), name))
    return Document(document_id, text, tuple(sorted(mentions, key=lambda each: each.spans)))


def _concept(features: Mapping[str, Any]) -> str:
    """The named entity's identifier, or any feature of a custom layer that holds an id."""
    ids = (each for each in map(str, features.values()) if _ID.fullmatch(each))
    return str(features.get("identifier") or next(ids, ""))


def files(document: Document, name: str, sets: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The document's XMI. A mention is a named entity, with its set as the value."""
    root = etree.Element(_XMI + "XMI", {_XMI + "version": "2.0"}, nsmap=_NAMESPACES)

    def add(prefix: str, kind: str, **features: str) -> str:
        element = etree.SubElement(root, f"{{{_NAMESPACES[prefix]}}}{kind}", features)
        element.set(_XMI + "id", number := str(len(root) - 1))
        return number

    add("cas", "NULL")
    text = legal_in_xml(document.text)
    sofa = add("cas", "Sofa", sofaNum="1", sofaID="_InitialView", mimeType="text", sofaString=text)
    wide = [match.start() for match in _WIDE.finditer(text)]
    members = []
    for each in document.mentions:
        begin, end = (str(at + bisect_left(wide, at)) for at in (each.start, each.end))
        features = {"value": each.set, "identifier": legal_in_xml(to_iri(each.concept))}
        members.append(add("ner", "NamedEntity", sofa=sofa, begin=begin, end=end, **features))
    etree.SubElement(root, f"{{{_NAMESPACES['cas']}}}View", sofa=sofa, members=" ".join(members))
    root.addprevious(etree.Comment(MARK))
    yield f"{name}.xmi", _as_file(root)


def type_system_files() -> Iterator[tuple[str, str]]:
    make = ElementMaker(namespace=_SPECIFIER, nsmap={None: _SPECIFIER})
    features = (
        make.featureDescription(make.name(name), make.rangeTypeName("uima.cas.String"))
        for name in ("value", "identifier")
    )
    parts = make.name(_NAMED_ENTITY), make.supertypeName("uima.tcas.Annotation")
    entity = make.typeDescription(*parts, make.features(*features))
    yield TYPE_SYSTEM_FILE, _as_file(make.typeSystemDescription(make.types(entity)))


def _as_file(root: Element) -> str:
    tree = root.getroottree()
    return etree.tostring(tree, encoding="UTF-8", xml_declaration=True, pretty_print=True).decode()
