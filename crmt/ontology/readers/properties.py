"""What the annotation properties of OBO ontologies mean for a term, in any file format."""

from sys import intern

from crmt.ids import to_curie
from crmt.ontology.terms import Scope, Synonym, Term

ADJECTIVE = "adjective"
"""The kind of a synonym made from a relational adjective: `renal` for kidney."""
ADJECTIVE_PROPERTIES = ("has_relational_adjective", "UBPROP:0000007")
TAXON_RELATIONS = ("in_taxon", "only_in_taxon", "RO:0002162", "RO:0002160")
SCOPES: dict[str, Scope] = {
    "hasExactSynonym": "EXACT",
    "hasNarrowSynonym": "NARROW",
    "hasBroadSynonym": "BROAD",
    "hasRelatedSynonym": "RELATED",
    "altLabel": "EXACT",
    "IAO:0000118": "EXACT",  # "alternative label"
}
# ChEBI's structures and formulas, and the synonyms that HPO has discarded.
_NOT_WORDINGS = frozenset({"smiles", "inchi", "inchikey", "formula", "obsolete_synonym"})


def local_name(iri: str) -> str:
    """A property's short name: `hasDbXref`, or `IAO:0000115`."""
    return to_curie(iri.rpartition("#")[2])


def add_synonym(term: Term, text: str, scope: Scope, kind: str = "") -> None:
    if (text := text.strip()) and kind.rpartition(":")[2].lower() not in _NOT_WORDINGS:
        term.synonyms += (Synonym(text, scope, intern(kind)),)


def add_parent(term: Term, parent: str) -> None:
    if parent and parent not in term.parents:
        term.parents += (intern(parent),)


def add_xref(term: Term, value: str) -> None:
    """Keep a cross-reference if it is an id, and not a web address or a remark."""
    xref = to_curie(value.strip())
    name, _, local = xref.partition(":")
    if name and local and "//" not in local and " " not in xref and xref not in term.xrefs:
        term.xrefs += (xref,)


def add_relation(term: Term, relation: str, target: str) -> None:
    if relation in TAXON_RELATIONS and target.startswith("NCBITaxon:"):
        term.taxon = term.taxon or intern(target)


def add_property(term: Term, name: str, value: str) -> None:
    """Record one annotation of a class, given by its `local_name`. Most mean nothing to us."""
    if name in SCOPES:
        add_synonym(term, value, SCOPES[name])
    elif name in ADJECTIVE_PROPERTIES:
        add_synonym(term, value, "RELATED", ADJECTIVE)
    elif name == "hasDbXref":
        add_xref(term, value)
    elif name in ("IAO:0000115", "definition", "hasDefinition"):
        term.definition = term.definition or value
    elif name == "hasOBONamespace":
        term.namespace = intern(value)
    elif name == "hasAlternativeId":
        term.aliases += (to_curie(value),)
    elif name in ("IAO:0100001", "replacedBy"):
        term.replaced_by = term.replaced_by or to_curie(value)
    elif name == "deprecated":
        term.obsolete = value.lower() in ("true", "1")
