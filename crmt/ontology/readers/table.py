"""An ontology as a table of ids and names, and optionally synonyms and parents."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from crmt.errors import CrmtError
from crmt.ids import prefix, to_curie
from crmt.ontology.terms import Ontology, Synonym, Term

MAX_TITLE_ROWS = 50

_DELIMITERS = "\t,;|"
# By role, the headers in order of preference: lower case, without spaces or punctuation.
_HEADERS = {
    "id": ("id", "classid", "conceptid", "termid", "curie", "iri", "uri", "identifier", "code"),
    "name": ("name", "label", "preferredlabel", "preferredname", "preflabel", "termname", "term"),
    "synonyms": ("synonyms", "synonym", "aliases", "alias", "altlabel"),
    "parents": ("parents", "parent", "parentids", "parentid", "isa", "subclassof"),
    "obsolete": ("obsolete", "isobsolete", "deprecated"),
}
_PREFIXED_ID = re.compile(r"[A-Za-z][\w.-]*:[^\s,;|]+")
_Columns = dict[str, list[int]]


def parse_table(text: str, path: Path) -> Ontology:
    """Delimited text. The delimiter is the one that reveals the columns."""
    head = text.split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
    for delimiter in _DELIMITERS:
        if _find_columns([[cell.strip('"') for cell in line.split(delimiter)] for line in head]):
            return _ontology(_split(text, delimiter, path), path)
    raise _no_columns(path)


def read_workbook(path: Path) -> Ontology:
    """The first sheet of an Excel file that has the columns."""
    import openpyxl

    with path.open("rb") as file:
        try:
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [
                [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
                for sheet in workbook.worksheets
            ]
        except (KeyError, ValueError, SyntaxError) as error:
            raise CrmtError(f"{path}: the workbook is damaged. Save it again.") from error
    for rows in sheets:
        if _find_columns(rows):
            return _ontology(rows, path)
    raise _no_columns(path)


def _split(text: str, delimiter: str, path: Path) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    try:
        return list(reader)
    except csv.Error as error:
        if delimiter == "\t":
            # Programs write tab-separated files without quoting, so a quote is part of a name.
            return [line.split("\t") for line in text.split("\n")]
        raise CrmtError(
            f"{path}, line {reader.line_num}: the table is broken ({error}). Check its quotes."
        ) from error


def _find_columns(rows: Sequence[Sequence[str]]) -> tuple[int, _Columns] | None:
    """The first row of data, and the columns of each role."""
    for number, row in enumerate(rows[:MAX_TITLE_ROWS]):
        names = [re.sub(r"[\W_]|\d+$", "", cell.lower()) for cell in row]
        columns = {
            role: [at for header in headers for at, name in enumerate(names) if name == header]
            for role, headers in _HEADERS.items()
        }
        if columns["id"] and columns["name"]:
            return number + 1, columns
    # With no header, the first row that holds anything must be an id and a name.
    first = next((row for row in rows if "".join(row).strip()), ())
    if len(first) >= 2 and _PREFIXED_ID.fullmatch(first[0].strip()):
        return 0, {"id": [0], "name": [1]}
    return None


def _ontology(rows: Sequence[Sequence[str]], path: Path) -> Ontology:
    if not (found := _find_columns(rows)):
        raise _no_columns(path)
    start, columns = found
    header = rows[start - 1] if start else None
    width = len(header) if header else 2
    terms: dict[str, Term] = {}
    for number, row in enumerate(rows[start:], start=start + 1):
        if row == header or not "".join(row).strip() or row[0].startswith("#"):
            continue
        cells = {
            role: [row[at].strip() if at < len(row) else "" for at in columns.get(role, ())]
            for role in _HEADERS
        }
        concept, name = to_curie(cells["id"][0]), cells["name"][0]
        if "".join(row[width:]).strip():
            raise CrmtError(
                f"{path}, row {number}: it has more than {width} cells. Give every column a "
                "header, and put quotes around names that hold the delimiter."
            )
        if not concept or " " in concept or not (name or concept in terms):
            raise CrmtError(
                f"{path}, row {number}: a row needs a name and an id without spaces, but has "
                f"{name!r} and {concept!r}. Complete the row, or delete it."
            )
        # An id that recurs gains a synonym: the usual shape of a dictionary file.
        term = terms.setdefault(concept, Term(concept, name))
        names = (text for text in (name, *_items(cells["synonyms"], r";\s+")) if text != term.name)
        term.synonyms = tuple(dict.fromkeys((*term.synonyms, *map(Synonym, filter(None, names)))))
        parents = map(to_curie, _items(cells["parents"], r"[;,\s]+"))
        term.parents = tuple(dict.fromkeys((*term.parents, *parents)))
        term.obsolete = any(cell.lower() in ("true", "yes", "1") for cell in cells["obsolete"])
    # Whoever lists a class in a table means it, whatever its prefix.
    return Ontology(terms, prefixes=tuple(dict.fromkeys(map(prefix, terms))))


def _items(cells: Iterable[str], other_separator: str) -> list[str]:
    parts = (cell.split("|") if "|" in cell else re.split(other_separator, cell) for cell in cells)
    return [item.strip() for part in parts for item in part if item.strip()]


def _no_columns(path: Path) -> CrmtError:
    return CrmtError(
        f"{path}: this is not OBO, OBO Graph JSON or a table of concepts. A table needs columns "
        "headed id and name, and may have synonyms and parents."
    )
