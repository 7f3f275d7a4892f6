"""An ontology as a table of ids and names, with optional columns for a term's other fields."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from crmt.errors import CrmtError
from crmt.formats._io.rows import Table, column_key, table_in
from crmt.formats._io.source import Source
from crmt.ids import prefix, to_curie
from crmt.ontology.readers.properties import add_parent, add_xref
from crmt.ontology.terms import Ontology, Synonym, Term

ROLES = {
    "id": ("id", "classid", "conceptid", "termid", "curie", "iri", "uri", "identifier", "code"),
    "name": ("name", "label", "preferredlabel", "preferredname", "preflabel", "termname", "term"),
    "synonyms": ("synonyms", "synonym", "aliases", "alias", "altlabel"),
    "parents": ("parents", "parent", "parentids", "parentid", "isa", "subclassof"),
    "definition": ("definition", "definitions", "def", "description"),
    "xrefs": ("xrefs", "xref", "dbxrefs", "dbxref", "crossreferences", "databasecrossreference"),
    "alt_ids": ("altids", "altid", "alternativeids", "alternativeid", "hasalternativeid"),
    "taxon": ("taxon", "taxonid", "taxid", "ncbitaxon"),
    "obsolete": ("obsolete", "isobsolete", "deprecated"),
}
"""What a column can hold, and its usual headers in order of preference, as `column_key`s."""

_PREFIXED_ID = re.compile(r"[A-Za-z][\w.-]*:[^\s,;|]+")
_TAXON = re.compile(r"(?:NCBITaxon[:_]|taxon:|txid)?([0-9]+)(?:\.0)?", re.IGNORECASE)
_BETWEEN_IDS = r"[;,\s]+"


def read_table(source: Source, headers: Mapping[str, str]) -> Ontology:
    """Delimited text or a workbook. `headers` names the columns of some of the `ROLES`.

    A table without a header has two columns: an id and a name.
    """
    terms: dict[str, Term] = {}
    with table_in(source, [*headers.values(), *chain(*ROLES.values())], comment="#") as table:
        columns, rows = _find_columns(table, headers), table.rows
        if not (columns["id"] and columns["name"]):
            first, *others = table.columns
            if not others or any(others[1:]) or not _PREFIXED_ID.fullmatch(first):
                raise CrmtError(
                    f"{source.name}: this is not OBO, OWL, OBO Graph JSON or a table of concepts. "
                    "A table needs columns headed id and name, or --column id=HEADER and "
                    "--column name=HEADER."
                )
            columns, rows = {"id": [0], "name": [1]}, chain([table.header], rows)
        for number, row in rows:
            cells = {role: [row[at].strip() for at in columns.get(role, ())] for role in ROLES}
            _add_row(terms, cells, f"{table.name}, row {number}")
    # Whoever lists a class in a table means it, whatever its prefix.
    return Ontology(terms, prefixes=tuple(dict.fromkeys(map(prefix, terms))))


def _find_columns(table: Table, headers: Mapping[str, str]) -> dict[str, list[int]]:
    keys = list(map(column_key, table.columns))
    named = set(map(column_key, headers.values()))
    usual = ["" if key in named else key.rstrip("0123456789") for key in keys]
    columns = {role: _positions(ROLES[role], usual) for role in ROLES}
    for role, header in headers.items():
        columns[role] = _positions([column_key(header)], keys)
        if not columns[role]:
            raise CrmtError(
                f"{table.name}: no column is named {header!r}. The columns are "
                f"{', '.join(map(repr, table.columns))}. Correct --column."
            )
    return columns


def _positions(wanted: Iterable[str], keys: Sequence[str]) -> list[int]:
    return [at for header in wanted for at, key in enumerate(keys) if key == header]


def _add_row(terms: dict[str, Term], cells: dict[str, list[str]], place: str) -> None:
    concept, name = to_curie(cells["id"][0]), re.sub(r"\s*[\r\n]\s*", " ", cells["name"][0])
    if not concept or " " in concept or not (name or concept in terms):
        raise CrmtError(
            f"{place}: a row needs a name and an id without spaces, but has {name!r} and "
            f"{concept!r}. Complete the row, or delete it."
        )
    # An id that recurs gains a synonym: the usual shape of a dictionary file.
    term = terms.setdefault(concept, Term(concept, name))
    names = (text for text in (name, *_items(cells["synonyms"], r";\s+")) if text != term.name)
    term.synonyms = tuple(dict.fromkeys((*term.synonyms, *map(Synonym, filter(None, names)))))
    for parent in _items(cells["parents"], _BETWEEN_IDS):
        add_parent(term, to_curie(parent))
    for xref in _items(cells["xrefs"], _BETWEEN_IDS):
        add_xref(term, xref)
    aliases = map(to_curie, _items(cells["alt_ids"], _BETWEEN_IDS))
    term.aliases = tuple(dict.fromkeys((*term.aliases, *aliases)))
    term.definition = term.definition or next(filter(None, cells["definition"]), "")
    term.obsolete = any(cell.lower() in ("true", "yes", "1") for cell in cells["obsolete"])
    # A column headed "taxon" may also hold names, which say nothing certain.
    if taxon := next(filter(None, map(_TAXON.fullmatch, map(to_curie, cells["taxon"]))), None):
        term.taxon = f"NCBITaxon:{taxon[1]}"


def _items(cells: Iterable[str], other_separator: str) -> list[str]:
    lines = (line for cell in cells for line in cell.splitlines())
    parts = (line.split("|") if "|" in line else re.split(other_separator, line) for line in lines)
    return [item for part in parts for each in part if (item := each.strip().removesuffix(";"))]
