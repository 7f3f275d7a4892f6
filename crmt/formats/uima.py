"""UIMA CAS, as INCEpTION imports and exports it: XMI is written, and XMI and JSON are read."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.markup import legal_in_xml, local_name, records
from crmt.formats._io.source import Source
from crmt.formats._io.standoff import stated_mention
from crmt.ids import to_curie, to_iri

JSON_KEY = "%FEATURE_STRUCTURES"
TYPE_SYSTEM_FILE = "TypeSystem.xml"

_NAMED_ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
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
    # Offsets count UTF-16 units, two for each of these characters.
    wide = [m.start() + n for n, m in enumerate(re.finditer("[\U00010000-\U0010ffff]", text))]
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
    cas, entity = _new_cas()
    cas.sofa_string = legal_in_xml(document.text)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        for each in document.mentions:
            iri = to_iri(each.concept)
            cas.add_annotation(
                entity(begin=each.start, end=each.end, value=each.set, identifier=iri)
            )
    yield f"{name}.xmi", cas.to_xmi(pretty_print=True)


def type_system_files() -> Iterator[tuple[str, str]]:
    yield TYPE_SYSTEM_FILE, _new_cas()[0].typesystem.to_xml()


def _new_cas() -> tuple[Any, Any]:
    """An empty CAS, and its type for named entities.

    New releases of cassis pin lxml, so pip may take an old one. All have the older method names.
    """
    try:
        import cassis
    except ImportError:
        raise CrmtError("uima-cas needs an extra. Run: pip install 'crmt[inception]'") from None
    types = cassis.TypeSystem()
    entity = types.create_type(_NAMED_ENTITY)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        for feature in ("value", "identifier"):
            types.add_feature(entity, feature, "uima.cas.String")
    return cassis.Cas(types), entity
