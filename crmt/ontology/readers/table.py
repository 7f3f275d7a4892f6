"""An ontology as a table of ids and names, and optionally synonyms and parents."""

import re
from collections.abc import Iterable
from itertools import chain

from crmt.errors import CrmtError
from crmt.formats._io.rows import column_key, table_in
from crmt.formats._io.source import Source
from crmt.ids import prefix, to_curie
from crmt.ontology.terms import Ontology, Synonym, Term

# By role, the headers in order of preference: lower case, without spaces or punctuation.
_HEADERS = {
    "id": ("id", "classid", "conceptid", "termid", "curie", "iri", "uri", "identifier", "code"),
    "name": ("name", "label", "preferredlabel", "preferredname", "preflabel", "termname", "term"),
    "synonyms": ("synonyms", "synonym", "aliases", "alias", "altlabel"),
    "parents": ("parents", "parent", "parentids", "parentid", "isa", "subclassof"),
    "obsolete": ("obsolete", "isobsolete", "deprecated"),
}
_PREFIXED_ID = re.compile(r"[A-Za-z][\w.-]*:[^\s,;|]+")


def read_table(source: Source) -> Ontology:
    """Delimited text or a workbook. Without a header, the columns are an id and a name."""
    terms: dict[str, Term] = {}
    with table_in(source, [*chain(*_HEADERS.values())], comment="#") as table:
        keys = [column_key(name).rstrip("0123456789") for name in table.columns]
        columns = {
            role: [at for header in headers for at, key in enumerate(keys) if key == header]
            for role, headers in _HEADERS.items()
        }
        rows = table.rows
        if not (columns["id"] and columns["name"]):
            if len(keys) < 2 or any(keys[2:]) or not _PREFIXED_ID.fullmatch(table.columns[0]):
                raise CrmtError(
                    f"{source.name}: this is not OBO, OBO Graph JSON or a table of concepts. A "
                    "table needs columns headed id and name, and may have synonyms and parents."
                )
            columns, rows = {"id": [0], "name": [1]}, chain([table.header], rows)
        for number, row in rows:
            cells = {role: [row[at].strip() for at in columns.get(role, ())] for role in _HEADERS}
            _add_row(terms, cells, f"{table.name}, row {number}")
    # Whoever lists a class in a table means it, whatever its prefix.
    return Ontology(terms, prefixes=tuple(dict.fromkeys(map(prefix, terms))))


def _add_row(terms: dict[str, Term], cells: dict[str, list[str]], place: str) -> None:
    concept, name = to_curie(cells["id"][0]), cells["name"][0]
    if not concept or " " in concept or not (name or concept in terms):
        raise CrmtError(
            f"{place}: a row needs a name and an id without spaces, but has {name!r} and "
            f"{concept!r}. Complete the row, or delete it."
        )
    # An id that recurs gains a synonym: the usual shape of a dictionary file.
    term = terms.setdefault(concept, Term(concept, name))
    names = (text for text in (name, *_items(cells["synonyms"], r";\s+")) if text != term.name)
    term.synonyms = tuple(dict.fromkeys((*term.synonyms, *map(Synonym, filter(None, names)))))
    parents = map(to_curie, _items(cells["parents"], r"[;,\s]+"))
    term.parents = tuple(dict.fromkeys((*term.parents, *parents)))
    term.obsolete = any(cell.lower() in ("true", "yes", "1") for cell in cells["obsolete"])


def _items(cells: Iterable[str], other_separator: str) -> list[str]:
    parts = (cell.split("|") if "|" in cell else re.split(other_separator, cell) for cell in cells)
    return [item.strip() for part in parts for item in part if item.strip()]
