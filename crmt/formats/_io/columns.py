"""Which columns of a table, or fields of a JSON object, hold a document's id and text."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.rows import column_key
from crmt.formats._io.sections import join_sections
from crmt.formats._io.source import UnknownFormatError

logger = logging.getLogger(__name__)

_IDS = ("id", "docid", "documentid", "pmid", "pubmedid", "pmcid", "sourceid", "identifier", "doi")
_TITLES = ("title", "articletitle", "documenttitle")
_ABSTRACTS = ("abstract", "abstracttext", "abstractnote")
_BODIES = ("fulltext", "body", "content", "contents", "sentence", "passage", "paragraph")
_NOT_TEXT = (*_IDS, "author", "authors", "date", "journal", "publicationyear", "url", "year")


@dataclass(frozen=True)
class Columns:
    """Positions among a record's cells. Several text columns are joined, one a line."""

    names: Sequence[str]
    id: int | None
    text: tuple[int, ...]

    def document(self, cells: Sequence[object], fallback_id: str, place: str) -> Document:
        def cell(index: int) -> str:
            return _text(cells[index], self.names[index], place)

        if self.id is not None and isinstance(ids := cells[self.id], list) and len(ids) > 1:
            raise CrmtError(
                f"{place}: the field {self.names[self.id]!r} is a list, not one id. "
                "Give each document an object of its own, or choose with --id-column."
            )
        document_id = ("" if self.id is None else cell(self.id).strip()) or fallback_id
        if len(self.text) == 1:
            return Document(document_id, cell(self.text[0]))
        parts = ((self.names[index].lower(), cell(index).strip()) for index in self.text)
        return join_sections(document_id, parts)


@dataclass(frozen=True)
class ColumnChoice:
    """The user's `--id-column` and `--text-column`. What is not given is found by its name."""

    id: str | None = None
    text: str | None = None

    @property
    def expected(self) -> list[str]:
        given = [self.id or "", self.text or "", *(self.text or "").split(",")]
        return [*filter(column_key, given), "text", *_IDS, *_TITLES, *_ABSTRACTS, *_BODIES]

    def among(self, names: Sequence[str], place: str, earlier: Columns | None = None) -> Columns:
        """The columns to use. `earlier` is the last record's, where records differ in fields."""
        keys = [column_key(name) for name in names]
        if self.id is None:
            id_column = next((keys.index(key) for key in _IDS if key in keys), None)
        else:
            id_column = column_position(self.id, names, place, "--id-column")
        if self.text is not None:
            wanted = [self.text] if self.text in names else self.text.split(",")
            text = [column_position(name, names, place, "--text-column") for name in wanted]
        elif earlier is None:
            text = _first_choice(keys, id_column, place)
        else:
            used = [earlier.names[index] for index in earlier.text]
            text = _well_named(keys) or [names.index(name) for name in used if name in names]
        if not text:
            raise UnknownFormatError(
                f"{place}: it is not clear which column holds the text. "
                f"The columns are {_listing(names)}. Choose with --text-column."
            )
        return Columns(names, id_column, tuple(text))


def _text(value: object, name: str, place: str) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    if isinstance(value, list | dict | bool):
        raise CrmtError(
            f"{place}: the field {name!r} is not text. "
            "Correct it, or choose another with --text-column or --id-column."
        )
    # pandas stores whole numbers as floats once one is missing.
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return value.decode() if isinstance(value, bytes) else "" if value is None else str(value)


def _first_choice(keys: Sequence[str], id_column: int | None, place: str) -> list[int]:
    text = _well_named(keys)
    others = [at for at, key in enumerate(keys) if key and at != id_column and at not in text]
    if not text:
        # With no id column to vouch for it, the header could be the first document.
        return others if id_column is not None and len(others) == 1 else []
    if len(text) == 1 and keys[text[0]] in _TITLES:
        is_pubmed_export = {"pmid", "citation"}.issubset(keys)
        if not is_pubmed_export and any(keys[at] not in _NOT_TEXT for at in others):
            return []
        logger.warning(
            "%s has no abstracts, so only the titles are annotated. "
            "To get abstracts from PubMed, save the search in PubMed format.",
            place,
        )
    elif any(keys[at] in _TITLES + _ABSTRACTS + _BODIES for at in others):
        logger.info("%s: annotating the column 'text' only. Add others with --text-column.", place)
    return text


def _well_named(keys: Sequence[str]) -> list[int]:
    """The columns whose names say that they are the text. None if the names compete."""
    plain, titles, abstracts, bodies = (
        [index for index, key in enumerate(keys) if key in group]
        for group in (("text",), _TITLES, _ABSTRACTS, _BODIES)
    )
    if plain:
        return plain if len(plain) == 1 else []
    return titles + abstracts + bodies if len(titles) < 2 and len(abstracts + bodies) < 2 else []


def column_position(name: str, names: Sequence[str], place: str, flag: str) -> int:
    matches = [index for index, each in enumerate(names) if each == name] or [
        index for index, each in enumerate(names) if column_key(each) == column_key(name)
    ]
    if len(matches) != 1:
        problem = "several columns are" if matches else "no column is"
        raise UnknownFormatError(
            f"{place}: {problem} named {name!r}. "
            f"The columns are {_listing(names)}. Choose with {flag}."
        )
    return matches[0]


def _listing(names: Sequence[str]) -> str:
    shown = [repr(name[:40]) for name in names if name]
    return ", ".join(shown[:60]) + (" and more" if len(shown) > 60 else "") or "none"
