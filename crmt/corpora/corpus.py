"""What sets learn from and are scored on: CRAFT, a user's own files, or a collection of corpora."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from crmt.corpora.collection import find_description, read_collection
from crmt.corpora.craft import FETCH_HINT, Craft, is_craft
from crmt.corpora.own_corpus import read_own_corpus
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.decoding import read_text
from crmt.ontology.vocabulary import Vocabulary
from crmt.sets import SetRules, choose_sets, new_set_name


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
        """The documents in the order of `ids`, with their gold mentions in text order.

        Those that say nothing about this set are left out.
        """

    def treebank(self, ids: Iterable[str]) -> tuple[Path, ...]:
        """The CoNLL-U files that it has for these documents."""

    def rules(self, set_name: str) -> SetRules: ...

    def vocabulary(self, set_name: str) -> Vocabulary: ...


def open_corpus(
    path: Path,
    *,
    ontology: Path | Vocabulary | None = None,
    set_name: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """The corpus in a folder or file. A user's own needs its `ontology` and a `set_name`.

    Given with CRAFT, `ontology` takes the place of CRAFT's own for the one set that is named.
    """
    if not path.exists():
        raise CrmtError(f"{path}: there is no such corpus. `crmt fetch craft` downloads CRAFT.")
    if isinstance(ontology, Path):
        ontology = Vocabulary((ontology,))
    if ontology is not None:
        if missing := [file for file in ontology.files if not file.is_file()]:
            raise CrmtError(f"{missing[0]}: there is no such ontology file. Check the path.")
        ontology = replace(ontology, files=tuple(file.resolve() for file in ontology.files))
    if description := find_description(path, set_name, is_own=ontology is not None):
        if ontology is not None:
            raise CrmtError(f"{path} names its own vocabularies. Leave --ontology out.")
        return read_collection(description, path if path.is_dir() else path.parent, encoding)
    if is_craft(path):
        return _open_craft(path, ontology, set_name)
    if ontology is None or not set_name:
        inside = [folder for folder in sorted(path.glob("*")) if is_craft(folder)]
        raise CrmtError(
            f"{path}: this is not a CRAFT folder. "
            + (f"Did you mean {inside[0]}? " if inside else "")
            + "For a corpus of your own, give its ontology with --ontology and a name for its "
            "set with --sets."
        )
    return read_own_corpus(path, ontology, new_set_name(set_name), encoding)


def read_ids(path: Path) -> list[str]:
    """The distinct document ids in a file, one a line. Lines that start with # are comments."""
    lines = (line.strip().strip('"') for line in read_text(path).splitlines())
    ids = list(dict.fromkeys(line for line in lines if line and not line.startswith("#")))
    if not ids:
        raise CrmtError(f"{path}: there are no document ids in it. List one on each line.")
    return ids


def _open_craft(path: Path, ontology: Vocabulary | None, set_name: str | None) -> Craft:
    craft = Craft(path.resolve())
    if not craft.sets:
        raise CrmtError(f"{path}: it has no annotation sets. {FETCH_HINT}")
    if ontology is None:
        return craft
    names = choose_sets(set_name, craft.sets, owner="the corpus")
    if len(names) > 1:
        raise CrmtError("--ontology replaces the ontology of one set. Name that set with --sets.")
    return Craft(craft.folder, replacement=(names[0], ontology))
