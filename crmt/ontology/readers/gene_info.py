"""NCBI Gene's `gene_info` tables. A gene's label is its symbol."""

import re
from sys import intern

from crmt.formats._io.source import Source
from crmt.ontology.readers.columns import items, rows
from crmt.ontology.terms import Ontology, Scope, Synonym, Term

NEEDED = ("geneid", "tax_id", "symbol")
_SCOPES: dict[str, Scope] = {
    "symbol_from_nomenclature_authority": "EXACT",
    "full_name_from_nomenclature_authority": "EXACT",
    "description": "EXACT",
    "synonyms": "NARROW",
    "other_designations": "BROAD",
    "locustag": "RELATED",
}
# NCBI's own spellings of other databases' prefixes.
_XREF_PREFIX = re.compile(r"^(?:(MIM)|(\w+):\2)(?=:)")
# Thousands of genes share these, which name none of them.
_NO_NAME = re.compile(r"(putative )?(uncharacterized|hypothetical|unknown)\b|ncRNA$|pseudo$")
# Enhancers, and the mapped traits that would make each disease's name a gene's.
_NO_GENES = ("biological-region", "unknown")
_PLACEHOLDER = "NEWENTRY"


def read_gene_info(source: Source) -> Ontology:
    terms, latest = {}, ""
    for row in rows(source.lines(), source.name, NEEDED):
        symbol, kind = row["symbol"], row.get("type_of_gene", "")
        if symbol == _PLACEHOLDER or kind in _NO_GENES:
            continue
        names: dict[str, Scope] = {}
        for column, scope in _SCOPES.items():
            for text in items(row.get(column, "")):
                if text != symbol and not _NO_NAME.match(text):
                    names.setdefault(text, scope)
        concept = f"NCBIGene:{row['geneid']}"
        terms[concept] = Term(
            concept,
            symbol,
            synonyms=tuple(Synonym(*name) for name in names.items()),
            definition="".join(items(row.get("description", ""))),
            xrefs=tuple(map(_xref, items(row.get("dbxrefs", "")))),
            taxon=intern(f"NCBITaxon:{row['tax_id']}"),
            category=intern(kind),
        )
        latest = max(latest, row.get("modification_date", ""))
    return Ontology(terms, latest, prefixes=("NCBIGene",))


def _xref(stated: str) -> str:
    return _XREF_PREFIX.sub(lambda match: match[2] or "OMIM", stated)
