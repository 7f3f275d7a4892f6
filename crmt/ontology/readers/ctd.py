"""The Comparative Toxicogenomics Database's tables of diseases (MEDIC) and chemicals."""

import re
from sys import intern

from crmt.formats._io.source import Source
from crmt.ids import prefix
from crmt.ontology.readers.columns import has_columns, items, rows
from crmt.ontology.terms import Ontology, Synonym, Term

DISEASES, CHEMICALS = ("diseaseid", "diseasename"), ("chemicalid", "chemicalname")
_CREATED = re.compile(r"Report created: ([^\r\n\t]*)")
_SYNONYM_COLUMNS = ("synonyms", "meshsynonyms", "ctdcuratedsynonyms")
_XREF_COLUMNS = {"casrn": "CAS", "pubchemcid": "PUBCHEM.COMPOUND", "dtxsid": "COMPTOX"}


def read_ctd(source: Source) -> Ontology:
    created = _CREATED.search(source.preview)
    id_column, name = needed = DISEASES if has_columns(source.preview, DISEASES) else CHEMICALS
    terms = {}
    for row in rows(source.lines(), source.name, needed):
        others = items(row.get("altdiseaseids", ""))
        xrefs = [other.removeprefix("DO:") for other in others]
        for column, own in _XREF_COLUMNS.items():
            xrefs += [f"{own}:{each.removeprefix('CID:')}" for each in items(row.get(column, ""))]
        synonyms = (text for column in _SYNONYM_COLUMNS for text in items(row.get(column, "")))
        terms[row[id_column]] = Term(
            row[id_column],
            row[name],
            synonyms=tuple(map(Synonym, dict.fromkeys(synonyms))),
            parents=tuple(map(intern, items(row.get("parentids", "")))),
            aliases=tuple(other for other in others if not other.startswith("DO:")),
            definition=row.get("definition", ""),
            xrefs=tuple(xrefs),
            category=_category(row[id_column], row.get("treenumbers", "")),
        )
    return Ontology(
        terms, created[1] if created else "", prefixes=tuple(sorted({*map(prefix, terms)}))
    )


def _category(concept: str, tree_numbers: str) -> str:
    """The kind of record and its branch of MeSH: `D D12.776` is a descriptor of a protein."""
    kind = concept[5:6] if concept.startswith("MESH:") else prefix(concept)
    return intern(f"{kind} {tree_numbers[: 7 if tree_numbers.startswith('D12') else 3]}")
