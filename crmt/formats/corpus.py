"""Annotated corpora: CRAFT, or a user's own files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats.craft import Craft, is_craft
from crmt.ontology.selection import Selection
from crmt.ontology.terms import Ontology


class Corpus(Protocol):
    """Small and picklable: it reads its files when it is asked."""

    @property
    def sets(self) -> tuple[str, ...]: ...

    @property
    def default_sets(self) -> tuple[str, ...]: ...

    @property
    def training_ids(self) -> tuple[str, ...]: ...

    @property
    def test_ids(self) -> tuple[str, ...]: ...

    def documents(self, set_name: str, ids: Iterable[str]) -> list[Document]:
        """The documents in the order of `ids`, with their gold mentions in text order."""

    def ontology_path(self, set_name: str) -> Path: ...

    def ontology(self, set_name: str) -> Ontology:
        """The whole file, read anew on each call."""

    def selection(self, set_name: str) -> Selection: ...


def open_corpus(path: Path, *, ontology: Path | None = None, set_name: str | None = None) -> Corpus:
    """The corpus in a folder or file. A user's own needs its `ontology` and a `set_name`."""
    if not path.exists():
        raise CrmtError(f"{path}: there is no such corpus. `crmt fetch craft` downloads CRAFT.")
    if is_craft(path):
        return Craft(path.resolve(), ontology.resolve() if ontology else None)
    raise CrmtError(f"{path}: this is not a CRAFT folder.")


def read_ids(path: Path) -> list[str]:
    """The distinct document ids in a file, one a line."""
    return list(dict.fromkeys(path.read_text(encoding="utf-8-sig").split()))
