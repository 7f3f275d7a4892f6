"""OWL in RDF/XML, read a class at a time."""

from functools import lru_cache
from urllib.parse import urljoin

from crmt.errors import CrmtError
from crmt.formats._io.markup import Element, RecordError, line_text, records
from crmt.formats._io.source import Source
from crmt.ids import ontology_prefix, to_curie
from crmt.ontology.readers import properties
from crmt.ontology.terms import Ontology, Term

_OWL = "{http://www.w3.org/2002/07/owl#}"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_CLASS, _AXIOM, _ONTOLOGY = f"{_OWL}Class", f"{_OWL}Axiom", f"{_OWL}Ontology"
# Individuals are named only so that they are freed as they are read.
_TAGS = (_CLASS, _AXIOM, _ONTOLOGY, f"{_RDF}Description", f"{_OWL}NamedIndividual")


def read_owl(source: Source) -> Ontology:
    """The named classes. Imports are not followed, and nothing is inferred."""
    terms: dict[str, Term] = {}
    version = name = ""
    try:
        for element in records(source, _TAGS):
            if element.tag == _ONTOLOGY:
                name = element.get(f"{_RDF}about", "")
                version = _value(element.find(f"{_OWL}versionIRI"), shorten=False)
                version = version or _value(element.find(f"{_OWL}versionInfo"))
            elif element.tag == _AXIOM:
                _type_synonym(element, terms)
            elif (concept := _target(element)) in terms or (concept and _is_class(element)):
                _read_class(element, terms.setdefault(concept, Term(concept)))
    except RecordError as error:
        raise CrmtError(f"{source.name}, {error}") from None
    terms.pop("http://www.w3.org/2002/07/owl#Thing", None)
    return Ontology(terms, version=version, prefixes=(ontology_prefix(name),))


def _is_class(element: Element) -> bool:
    types = map(_value, element.iterfind(f"{_RDF}type"))
    return element.tag == _CLASS or "http://www.w3.org/2002/07/owl#Class" in types


def _read_class(element: Element, term: Term) -> None:
    foreign_name = ""
    for child in element.iterchildren("*"):
        name = _property(str(child.tag))
        if not (child.get(_LANGUAGE) or "en").lower().startswith("en"):
            foreign_name = foreign_name or (line_text(child) if name == "label" else "")
        elif name in ("label", "prefLabel"):
            term.name = term.name or line_text(child)
            if line_text(child) != term.name:
                properties.add_synonym(term, line_text(child), "EXACT")
        elif name == "subClassOf":
            for superclass in child if len(child) else [child]:
                _read_superclass(superclass, term)
        elif name == "equivalentClass":
            for part in child.iterfind(f"{_CLASS}/{_OWL}intersectionOf/*"):
                _read_superclass(part, term)
        else:
            properties.add_property(term, name, _value(child))
    term.name = term.name or foreign_name


def _read_superclass(element: Element, term: Term) -> None:
    if element.tag == f"{_OWL}Restriction":
        relation = _value(element.find(f"{_OWL}onProperty"))
        properties.add_relation(term, relation, _value(element.find(f"{_OWL}someValuesFrom")))
    elif not (parent := _target(element)).endswith("owl#Thing"):
        properties.add_parent(term, parent)


def _type_synonym(axiom: Element, terms: dict[str, Term]) -> None:
    """A synonym's type is stated apart from it, in an axiom that follows its class."""
    kind = axiom.find("{*}hasSynonymType")
    if kind is None or not (term := terms.get(_value(axiom.find(f"{_OWL}annotatedSource")))):
        return
    text = _value(axiom.find(f"{_OWL}annotatedTarget"))
    if untyped := next((each for each in term.synonyms if each.text == text), None):
        term.synonyms = tuple(each for each in term.synonyms if each != untyped)
        name = properties.local_name(_value(kind, shorten=False))
        properties.add_synonym(term, text, untyped.scope, name)


@lru_cache(1024)
def _property(tag: str) -> str:
    return properties.local_name(tag.replace("{", "").replace("}", ""))


def _value(element: Element | None, *, shorten: bool = True) -> str:
    return "" if element is None else _target(element, shorten=shorten) or line_text(element)


def _target(element: Element, *, shorten: bool = True) -> str:
    """The id of what an element describes or points to, if that has a name."""
    iri = element.get(f"{_RDF}resource") or element.get(f"{_RDF}about") or ""
    if not iri and (fragment := element.get(f"{_RDF}ID")):
        iri = f"#{fragment}"
    if iri and ":" not in iri:
        iri = urljoin(element.base or "", iri)
    return to_curie(iri) if shorten else iri
