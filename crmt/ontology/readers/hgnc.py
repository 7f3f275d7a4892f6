"""The HUGO Gene Nomenclature Committee's complete set. A gene's label is its symbol."""

from sys import intern

from crmt.formats._io.source import Source
from crmt.ontology.readers.columns import items, rows
from crmt.ontology.terms import Ontology, Scope, Synonym, Term

NEEDED = ("hgnc_id", "symbol")
_HUMAN = "NCBITaxon:9606"
_SCOPES: dict[str, Scope] = {
    "name": "EXACT",
    "alias_symbol": "NARROW",
    "prev_symbol": "NARROW",
    "alias_name": "BROAD",
    "prev_name": "BROAD",
}
_XREF_COLUMNS = {
    "entrez_id": "NCBIGene",
    "ensembl_gene_id": "Ensembl",
    "uniprot_ids": "UniProtKB",
    "omim_id": "OMIM",
}


def read_hgnc(source: Source) -> Ontology:
    terms = {}
    for row in rows(source.lines(), source.name, NEEDED):
        cells = {column: items(row.get(column, "")) for column in (*_SCOPES, *_XREF_COLUMNS)}
        terms[row["hgnc_id"]] = Term(
            row["hgnc_id"],
            row["symbol"],
            synonyms=tuple(Synonym(text, s) for c, s in _SCOPES.items() for text in cells[c]),
            obsolete="withdrawn" in row.get("status", "").lower(),
            definition=row.get("name", ""),
            xrefs=tuple(f"{own}:{each}" for c, own in _XREF_COLUMNS.items() for each in cells[c]),
            taxon=_HUMAN,
            category=intern(row.get("locus_group", "")),
        )
    return Ontology(terms, prefixes=("HGNC",))
