"""The wordings that the training documents used for each concept, as a second lexicon."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crmt.document import Document
from crmt.jit.tables import Table, make_table
from crmt.ontology import lexicon
from crmt.ontology.index import Index
from crmt.storage.arrays import load_array, save_array

_CONCEPTS_FILE = "concepts.json"


class Lexicons(NamedTuple):
    """Where a set's names are looked up. Both tables give numbers of the set's index."""

    names: Table
    memory: Table
    cross_fit: bool = False
    """Whether the batch is the training documents, each blind to what it alone contributed."""


def build_memory(documents: Sequence[Document], index: Index) -> Table:
    wordings = {
        (mention.text, mention.concept, source): None
        for source, document in enumerate(documents)
        for mention in document.mentions
    }
    numbers = {concept: index.number_of(concept) for _, concept, _ in wordings}
    known = [wording for wording in wordings if numbers[wording[1]] >= 0]
    names = [(numbers[concept], source, lexicon.EXACT) for _, concept, source in known]
    return lexicon.build_lexicon([text for text, _, _ in known], np.array(names, lexicon.NAME))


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
    """Wordings of concepts that the index no longer has are left out."""
    concepts = json.loads((folder / _CONCEPTS_FILE).read_text(encoding="utf-8"))
    numbers = np.array([index.number_of(concept) for concept in concepts], np.int32)
    entries = load_array(folder, "memory").copy()
    named = entries["concept"] != lexicon.NO_CONCEPT
    entries["concept"][named] = numbers[entries["concept"][named]]
    return make_table(entries[~named | (entries["concept"] >= 0)])
