"""OBO Graph JSON, as ROBOT writes it and the OBO Foundry serves it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from crmt.errors import CrmtError
from crmt.ids import ontology_prefix, to_curie
from crmt.ontology.readers.obo import ADJECTIVE, ADJECTIVE_PROPERTIES
from crmt.ontology.terms import Ontology, Scope, Synonym, Term

_SCOPES: dict[str, Scope] = {
    "hasExactSynonym": "EXACT",
    "hasNarrowSynonym": "NARROW",
    "hasBroadSynonym": "BROAD",
}
_REPLACED_BY = "IAO:0100001"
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
            if node.get("type", "CLASS") == "CLASS":
                term = _term(node)
                # An imported graph may name a class that another graph only refers to.
                if term.id not in terms or not terms[term.id].name:
                    terms[term.id] = term
    for graph in graphs:
        for child, parent in _parent_links(graph):
            if child in terms and parent not in terms[child].parents:
                terms[child].parents += (parent,)
    return Ontology(
        terms,
        version=str((graphs[0].get("meta") or {}).get("version", "")),
        prefixes=(ontology_prefix(graphs[0].get("id", "")),),
    )


def _term(node: _Record) -> Term:
    meta = node.get("meta") or {}
    term = Term(to_curie(node["id"].strip()), (node.get("lbl") or "").strip())
    term.obsolete = meta.get("deprecated") is True
    for synonym in meta.get("synonyms") or ():
        if text := (synonym.get("val") or "").strip():
            scope = _SCOPES.get(_local_name(synonym.get("pred", "")), "RELATED")
            term.synonyms += (Synonym(text, scope, _local_name(synonym.get("synonymType", ""))),)
    for pair in meta.get("basicPropertyValues") or ():
        name, value = _local_name(pair.get("pred", "")), str(pair.get("val", ""))
        if name == "hasOBONamespace":
            term.namespace = value
        elif name == "hasAlternativeId":
            term.aliases += (to_curie(value),)
        elif name == _REPLACED_BY:
            term.replaced_by = term.replaced_by or to_curie(value)
        elif name in ADJECTIVE_PROPERTIES and value:
            term.synonyms += (Synonym(value, "RELATED", ADJECTIVE),)
    return term


def _parent_links(graph: _Record) -> Iterator[tuple[str, str]]:
    for edge in graph.get("edges") or ():
        if _local_name(edge["pred"]) in ("is_a", "subClassOf", "rdfs:subClassOf"):
            yield to_curie(edge["sub"]), to_curie(edge["obj"])
    for axiom in graph.get("logicalDefinitionAxioms") or ():
        for genus in axiom.get("genusIds") or ():
            yield to_curie(axiom["definedClassId"]), to_curie(genus)


def _local_name(iri: str) -> str:
    return to_curie(iri.rpartition("#")[2])
