"""An ontology as a model holds it: its concepts, and a lexicon of their names."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from crmt.jit.hashing import key_of
from crmt.jit.tables import Table, entries_under, make_table, read_only
from crmt.jit.types import Ints, Keys, Records
from crmt.ontology import lexicon
from crmt.ontology.terms import Ontology, Term
from crmt.storage.arrays import load_array, load_table, save_array, save_table

# What the ranker knows of a concept.
TRAITS = np.dtype([("key", "u8"), ("parent", "i4"), ("has_children", "?"), ("is_qualified", "?")])
_ID = np.dtype([("key", "u8"), ("concept", "i4")])
_SCOPES = {
    "EXACT": lexicon.EXACT,
    "NARROW": lexicon.NARROW,
    "BROAD": lexicon.BROAD,
    "RELATED": lexicon.RELATED,
}
_QUALIFIED = re.compile(r"(.{3,}) \([^()]+\)")
_BINOMIAL = re.compile(r"([A-Z])[a-z]{3,} ([a-z]{3,})")
_CONCEPTS_FILE = "concepts.arrow"


class Concept(NamedTuple):
    set: str
    id: str
    label: str
    synonyms: tuple[str, ...]
    parents: tuple[str, ...]


@dataclass(frozen=True)
class Index:
    """Concepts are known by their number, which is their row in `concepts` and `traits`."""

    concepts: pa.RecordBatch
    traits: Records
    ids: Table
    names: Table

    @classmethod
    def build(cls, ontology: Ontology, sources: Mapping[str, int] | None = None) -> Self:
        """Index every term. `sources` gives the training document, if any, that one came from."""
        terms = list(ontology.terms.values())
        texts, names = [], []
        for number, term in enumerate(terms):
            source = sources.get(term.id, lexicon.SHARED) if sources else lexicon.SHARED
            for text, scope in _names_of(term):
                texts.append(text)
                names.append((number, source, scope))
        numbers = {term.id: number for number, term in enumerate(terms)}
        parents = {parent for term in terms for parent in term.parents}
        traits = np.zeros(len(terms), TRAITS)
        traits["key"] = np.array([key_of(term.id) for term in terms], np.uint64)
        traits["parent"] = [numbers.get(t.parents[0], -1) if t.parents else -1 for t in terms]
        traits["has_children"] = [term.id in parents for term in terms]
        traits["is_qualified"] = [bool(_QUALIFIED.fullmatch(term.name)) for term in terms]
        ids = np.zeros(len(terms), _ID)
        ids["key"], ids["concept"] = traits["key"], np.arange(len(terms))
        aliases = [(key_of(alias), i) for i, term in enumerate(terms) for alias in term.aliases]
        strings = pa.list_(pa.string())
        concepts = pa.record_batch(
            {
                "id": pa.array([term.id for term in terms], pa.string()),
                "label": pa.array([term.name for term in terms], pa.string()),
                "synonyms": pa.array([[s.text for s in term.synonyms] for term in terms], strings),
                "parents": pa.array([term.parents for term in terms], strings),
            }
        )
        return cls(
            concepts,
            read_only(traits),
            make_table(np.concatenate([ids, np.array(aliases, _ID)])),
            lexicon.build_lexicon(texts, np.array(names, lexicon.NAME)),
        )

    def save(self, folder: Path) -> None:
        with pa.ipc.new_file(str(folder / _CONCEPTS_FILE), self.concepts.schema) as file:
            file.write_batch(self.concepts)
        save_array(folder, "traits", self.traits)
        save_table(folder, "ids", self.ids)
        save_table(folder, "names", self.names)

    @classmethod
    def load(cls, folder: Path) -> Self:
        concepts = pa.ipc.open_file(pa.memory_map(str(folder / _CONCEPTS_FILE))).get_batch(0)
        traits = load_array(folder, "traits")
        return cls(concepts, traits, load_table(folder, "ids"), load_table(folder, "names"))

    def number_of(self, concept: str) -> int:
        """The number of the concept with this id, or this former id; -1 if there is none."""
        entries = entries_under(self.ids, key_of(concept))
        return int(entries["concept"][0]) if len(entries) else -1

    def numbers_of(self, keys: Keys) -> Ints:
        """The same for many ids at once, given as their `key_of`."""
        distinct, places = np.unique(keys, return_inverse=True)
        found = (entries_under(self.ids, key)["concept"] for key in distinct)
        numbers = np.array([each[0] if len(each) else -1 for each in found], np.int32)
        return numbers.take(places)

    def concept(self, number: int, set_name: str) -> Concept:
        row = self.concepts.slice(number, 1).to_pylist()[0]
        return Concept(
            set_name, row["id"], row["label"], tuple(row["synonyms"]), tuple(row["parents"])
        )

    def search(self, name: str) -> list[tuple[int, int]]:
        """The concepts that a name or part of one leads to, each after its distance, 0 to 2."""
        found: dict[int, int] = {}
        for distance, key in lexicon.search_keys(name):
            for number in entries_under(self.names, key)["concept"].tolist():
                found.setdefault(number, distance)
        return [(distance, number) for number, distance in found.items()]


def _names_of(term: Term) -> Iterator[tuple[str, int]]:
    yield term.name, lexicon.PREFERRED
    for synonym in term.synonyms:
        is_label = "label" in synonym.kind.lower()
        yield synonym.text, lexicon.LABEL if is_label else _SCOPES[synonym.scope]
    if qualified := _QUALIFIED.fullmatch(term.name):
        yield qualified[1], lexicon.DERIVED
    if binomial := _BINOMIAL.fullmatch(term.name):
        yield f"{binomial[1]}. {binomial[2]}", lexicon.DERIVED
