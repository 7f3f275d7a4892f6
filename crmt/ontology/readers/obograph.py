"""OBO Graph JSON, as ROBOT writes it and the OBO Foundry serves it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from crmt.errors import CrmtError
from crmt.ids import OBO_IRI, ontology_prefix, to_curie
from crmt.ontology.readers import properties
from crmt.ontology.terms import Ontology, Term

_IS_A = ("is_a", "subClassOf", "rdfs:subClassOf")
_Record = Mapping[str, Any]


def parse_obograph(text: str, name: str) -> Ontology:
    try:
        return _ontology(json.loads(text)["graphs"])
    except json.JSONDecodeError as error:
        raise CrmtError(
            f"{name}, line {error.lineno}: the JSON is broken ({error.msg}). Get the file again."
        ) from error
    except RecursionError as error:
        raise CrmtError(f"{name}: the JSON is nested too deeply to be an ontology.") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise CrmtError(
            f'{name}: this JSON is not an OBO Graph, which has "graphs" of "nodes" with an "id" '
            "each. Convert it with `robot convert`, or save a table of ids and names."
        ) from error


def _ontology(graphs: list[_Record]) -> Ontology:
    terms: dict[str, Term] = {}
    for graph in graphs:
        for node in graph.get("nodes") or ():
            if _is_class(node):
                term = _term(node)
                # An imported graph may name a class that another graph only refers to.
                if term.id not in terms or not terms[term.id].name:
                    terms[term.id] = term
    for graph in graphs:
        for subject, relation, target in _links(graph):
            if (known := terms.get(to_curie(subject))) and relation in _IS_A:
                properties.add_parent(known, to_curie(target))
            elif known:
                properties.add_relation(known, relation, to_curie(target))
    return Ontology(
        terms,
        version=str((graphs[0].get("meta") or {}).get("version", "")),
        prefixes=(ontology_prefix(graphs[0].get("id", "")),),
    )


def _is_class(node: _Record) -> bool:
    if "type" in node:
        return bool(node["type"] == "CLASS")
    # Subsets and synonym types also come without a type, under ids such as `obo/go#goslim_yeast`.
    is_subset = node["id"].startswith(OBO_IRI) and "#" in node["id"]
    return not is_subset and bool(node.get("lbl") or (node.get("meta") or {}).get("deprecated"))


def _term(node: _Record) -> Term:
    meta = node.get("meta") or {}
    term = Term(to_curie(node["id"].strip()), (node.get("lbl") or "").strip())
    term.obsolete = meta.get("deprecated") is True
    term.definition = ((meta.get("definition") or {}).get("val") or "").strip()
    for synonym in meta.get("synonyms") or ():
        scope = properties.SCOPES.get(properties.local_name(synonym.get("pred", "")), "RELATED")
        kind = properties.local_name(synonym.get("synonymType", ""))
        properties.add_synonym(term, synonym.get("val") or "", scope, kind)
    for xref in meta.get("xrefs") or ():
        properties.add_xref(term, xref.get("val") or "")
    for pair in meta.get("basicPropertyValues") or ():
        name = properties.local_name(pair.get("pred", ""))
        properties.add_property(term, name, str(pair.get("val", "")))
    return term


def _links(graph: _Record) -> Iterator[tuple[str, str, str]]:
    """Each (class, relation, target) that holds without conditions."""
    for edge in graph.get("edges") or ():
        if "gci_" not in str(edge.get("meta", "")):
            yield edge["sub"], properties.local_name(edge["pred"]), edge["obj"]
    for axiom in graph.get("logicalDefinitionAxioms") or ():
        defined = axiom["definedClassId"]
        yield from ((defined, "is_a", genus) for genus in axiom.get("genusIds") or ())
        for each in filter(None, axiom.get("restrictions") or ()):
            yield defined, to_curie(each.get("propertyId", "")), each.get("fillerId", "")
