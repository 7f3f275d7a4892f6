"""The wordings that the training documents used for each concept, as a second lexicon."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crmt.document import NO_ID, Document
from crmt.jit.tables import Table, make_table
from crmt.jit.types import Records
from crmt.ontology import lexicon
from crmt.ontology.index import Index
from crmt.storage.arrays import load_array, save_array

_CONCEPTS_FILE = "concepts.json"
_DORMANT_FILE = "dormant.json"


class Lexicons(NamedTuple):
    """Where a set's names are looked up. Both tables give numbers of the set's index."""

    names: Table
    memory: Table
    cross_fit: bool = False
    """Whether the batch is the training documents, each blind to what it alone contributed."""


class Dormant(NamedTuple):
    """The wordings of concepts that the index lacked, for a larger vocabulary to wake."""

    concepts: list[str]
    wordings: Table

    @classmethod
    def of(cls, documents: Sequence[Document], index: Index) -> "Dormant":
        named = {mention.concept for document in documents for mention in document.mentions}
        concepts = sorted(each for each in named - {NO_ID} if index.number_of(each) < 0)
        return cls(concepts, _wordings(documents, {each: n for n, each in enumerate(concepts)}))

    def save(self, folder: Path) -> None:
        if self.concepts:
            (folder / _DORMANT_FILE).write_text(json.dumps(self.concepts), encoding="utf-8")
            save_array(folder, "dormant", self.wordings.entries)


def build_memory(documents: Sequence[Document], index: Index) -> Table:
    named = {mention.concept for document in documents for mention in document.mentions}
    return _wordings(documents, {concept: index.number_of(concept) for concept in named})


def _wordings(documents: Sequence[Document], numbers: Mapping[str, int]) -> Table:
    wordings = {
        (mention.text, mention.concept, source): None
        for source, document in enumerate(documents)
        for mention in document.mentions
        if numbers.get(mention.concept, -1) >= 0
    }
    names = [(numbers[concept], source, lexicon.EXACT) for _, concept, source in wordings]
    return lexicon.build_lexicon([text for text, _, _ in wordings], np.array(names, lexicon.NAME))


def remembered_concepts(memory: Table, index: Index) -> frozenset[str]:
    numbers = np.unique(memory.entries["concept"])
    return frozenset(index.concepts["id"].take(numbers[numbers != lexicon.NO_CONCEPT]).to_pylist())


def save_memory(folder: Path, memory: Table, index: Index) -> None:
    """Concepts are saved by id, so that the memory outlives this release of the ontology."""
    entries = memory.entries.copy()
    named = entries["concept"] != lexicon.NO_CONCEPT
    numbers, entries["concept"][named] = np.unique(entries["concept"][named], return_inverse=True)
    concepts = index.concepts["id"].take(numbers).to_pylist()
    (folder / _CONCEPTS_FILE).write_text(json.dumps(concepts), encoding="utf-8")
    save_array(folder, "memory", entries)


def load_memory(folder: Path, index: Index) -> Table:
    """The wordings of the concepts that this index has."""
    entries = _placed(load_array(folder, "memory"), folder / _CONCEPTS_FILE, index)
    if (folder / _DORMANT_FILE).is_file():
        woken = _placed(load_array(folder, "dormant"), folder / _DORMANT_FILE, index)
        if (woken["concept"] != lexicon.NO_CONCEPT).any():
            return lexicon.merge_lexicons([entries, woken])
    return make_table(entries)


def _placed(stored: Records, concepts: Path, index: Index) -> Records:
    ids = json.loads(concepts.read_text(encoding="utf-8"))
    numbers = np.array([index.number_of(concept) for concept in ids], np.int32)
    entries, named = stored.copy(), stored["concept"] != lexicon.NO_CONCEPT
    entries["concept"][named] = numbers[entries["concept"][named]]
    placed: Records = entries[~named | (entries["concept"] >= 0)]
    return placed
