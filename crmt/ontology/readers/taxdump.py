"""The NCBI Taxonomy's `taxdump` archive: names.dmp, nodes.dmp and merged.dmp."""

from collections.abc import Iterable, Iterator
from sys import intern

from crmt.errors import CrmtError
from crmt.formats._io.source import Source
from crmt.ontology.terms import Ontology, Scope, Synonym, Term

# The other classes, such as `authority` and `type material`, hold no wordings of the taxon.
_SCOPES: dict[str, Scope] = {
    **dict.fromkeys(("genbank common name", "genbank acronym", "equivalent name"), "EXACT"),
    **dict.fromkeys(("common name", "acronym", "synonym", "genbank synonym"), "NARROW"),
    **dict.fromkeys(("anamorph", "genbank anamorph", "teleomorph", "blast name"), "BROAD"),
    **dict.fromkeys(("misspelling", "misnomer", "includes"), "RELATED"),
}


def read_taxdump(members: Iterable[Source], name: str) -> Ontology:
    terms: dict[str, Term] = {}

    def term(taxon: str) -> Term:
        concept = f"NCBITaxon:{taxon}"
        return terms.get(concept) or terms.setdefault(concept, Term(concept))

    found = set()
    for member in members:
        found.add(file := member.file_name.rpartition("/")[2])
        if file == "names.dmp":
            for taxon, text, _, kind in _rows(member, 4):
                if kind == "scientific name":
                    term(taxon).name = text
                elif kind in _SCOPES:
                    term(taxon).synonyms += (Synonym(text, _SCOPES[kind]),)
        elif file == "nodes.dmp":
            for taxon, parent, rank in _rows(member, 3):
                own = term(taxon)
                own.parents = (term(parent).id,) if parent != taxon else ()
                own.category = intern(rank)
        elif file == "merged.dmp":
            for old, taxon in _rows(member, 2):
                term(taxon).aliases += (f"NCBITaxon:{old}",)
    if not found >= {"names.dmp", "nodes.dmp"}:
        raise CrmtError(
            f"{name}: this archive is not NCBI's taxdump, which has names.dmp and nodes.dmp. "
            "Unpack it and name the ontology."
        )
    for concept in [concept for concept, each in terms.items() if not each.name]:
        del terms[concept]
    return Ontology(terms, prefixes=("NCBITaxon",))


def _rows(source: Source, width: int) -> Iterator[list[str]]:
    for number, line in enumerate(source.lines(), start=1):
        cells = line.rstrip("\t|\r\n").split("\t|\t", width)[:width]
        if len(cells) == width:
            yield cells
        elif line.strip():
            raise CrmtError(f"{source.name}, line {number}: it is cut short. Download it again.")
