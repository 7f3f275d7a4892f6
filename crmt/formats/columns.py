"""Which columns of a table, or fields of a JSON object, hold a document's id and text."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats.rows import column_key
from crmt.formats.sections import join_sections

logger = logging.getLogger(__name__)

_IDS = ("id", "docid", "documentid", "pmid", "pubmedid", "pmcid", "sourceid", "identifier", "doi")
_TITLES = ("title", "articletitle", "documenttitle")
_ABSTRACTS = ("abstract", "abstracttext", "abstractnote")
_BODIES = ("fulltext", "body", "content", "contents", "sentence", "passage", "paragraph")


@dataclass(frozen=True)
class Columns:
    """Positions among a record's cells. Several text columns are joined, one a line."""

    names: Sequence[str]
    id: int | None
    text: tuple[int, ...]

    def document(self, cells: Sequence[str], fallback_id: str) -> Document:
        document_id = ("" if self.id is None else cells[self.id].strip()) or fallback_id
        if len(self.text) == 1:
            return Document(document_id, cells[self.text[0]])
        parts = ((self.names[index].lower(), cells[index]) for index in self.text)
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

    def among(self, names: Sequence[str], place: str, *, quiet: bool = False) -> Columns:
        keys = [column_key(name) for name in names]
        if self.id is None:
            id_column = next((keys.index(key) for key in _IDS if key in keys), None)
        else:
            id_column = _position(self.id, names, place, "--id-column")
        if self.text is not None:
            wanted = [self.text] if self.text in names else self.text.split(",")
            text = [_position(name, names, place, "--text-column") for name in wanted]
            return Columns(names, id_column, tuple(text))
        text = _text_columns(keys, id_column)
        if not text:
            raise CrmtError(
                f"{place}: it is not clear which column holds the text. "
                f"The columns are {_listing(names)}. Choose with --text-column."
            )
        if not quiet and len(text) == 1 and keys[text[0]] in _TITLES:
            logger.warning(
                "%s has no abstracts, so only the titles are annotated. For abstracts, save the "
                "PubMed search in PubMed format; for another column, use --text-column.",
                place,
            )
        return Columns(names, id_column, tuple(text))


def _text_columns(keys: Sequence[str], id_column: int | None) -> list[int]:
    """No columns if the choice is not clear."""
    plain, titles, abstracts, bodies = (
        [index for index, key in enumerate(keys) if key in group]
        for group in (("text",), _TITLES, _ABSTRACTS, _BODIES)
    )
    if plain:
        return plain if len(plain) == 1 else []
    if len(titles) > 1 or len(abstracts + bodies) > 1:
        return []
    if titles or abstracts or bodies:
        return titles + abstracts + bodies
    # With no id column to vouch for it, the header could be the first document.
    others = [index for index, key in enumerate(keys) if key and index != id_column]
    return others if id_column is not None and len(others) == 1 else []


def _position(name: str, names: Sequence[str], place: str, flag: str) -> int:
    matches = [index for index, each in enumerate(names) if each == name] or [
        index for index, each in enumerate(names) if column_key(each) == column_key(name)
    ]
    if len(matches) != 1:
        problem = "several columns are" if matches else "no column is"
        raise CrmtError(
            f"{place}: {problem} named {name!r}. "
            f"The columns are {_listing(names)}. Choose with {flag}."
        )
    return matches[0]


def _listing(names: Sequence[str]) -> str:
    shown = [repr(name[:40]) for name in names if name]
    return ", ".join(shown[:60]) + (" and more" if len(shown) > 60 else "") or "none"
