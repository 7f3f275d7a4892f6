"""An ontology as a model holds it: its concepts, and a lexicon of their names."""

from array import array
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.jit.hashing import key_of
from crmt.jit.tables import Table, entries_under, make_table, read_only
from crmt.jit.types import Ints, Keys, Records
from crmt.ontology import lexicon
from crmt.ontology.names import QUALIFIED, are_capitalised, names_of, plurals_of
from crmt.ontology.selection import Selection
from crmt.ontology.terms import Ontology
from crmt.ontology.variants import name_variants
from crmt.storage.arrays import load_array, load_table, save_array, save_table

# What the ranker knows of a concept.
TRAITS = np.dtype([("key", "u8"), ("parent", "i4"), ("has_children", "?"), ("is_qualified", "?")])
_ID = np.dtype([("key", "u8"), ("concept", "i4")])
_ENDS_QUALIFIED = f"^{QUALIFIED.pattern}$"
_CONCEPTS_FILE = "concepts.arrow"
_MOST_VARIED_NAMES = 200_000
_STRINGS = pa.list_(pa.string())
DETAILS = {
    "aliases": _STRINGS,
    "xrefs": _STRINGS,
    "definition": pa.string(),
    "taxon": pa.string(),
    "category": pa.string(),
}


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
    """Of `DETAILS`, it has the columns that some concept fills."""
    traits: Records
    ids: Table
    names: Table
    is_partial: bool = False
    """Whether it was cut down to some concepts, so that a near miss may be one that it lacks."""

    @classmethod
    def build(cls, ontology: Ontology, rules: Selection | None = None) -> Self:
        concepts, texts, names = tabulate(ontology, rules or Selection())
        return cls.of(concepts, lexicon.build_lexicon(texts, names))

    @classmethod
    def of(cls, concepts: pa.RecordBatch, names: Table) -> Self:
        """The index of concepts whose lexicon is built."""
        parents = concepts["parents"]
        first = pc.list_element(
            pc.if_else(pc.list_value_length(parents).cast("bool"), parents, None), 0
        )
        traits = np.zeros(len(concepts), TRAITS)
        traits["key"] = _keys_of(concepts["id"])
        traits["parent"] = pc.index_in(first, concepts["id"]).fill_null(-1)
        traits["has_children"] = pc.is_in(concepts["id"], parents.flatten())
        traits["is_qualified"] = pc.match_substring_regex(concepts["label"], _ENDS_QUALIFIED)
        ids = np.zeros(len(concepts), _ID)
        ids["key"], ids["concept"] = traits["key"], np.arange(len(concepts))
        ids = np.concatenate([ids, _id_records(concepts, "aliases")])
        return cls(concepts, read_only(traits), make_table(ids), names)

    def save(self, folder: Path) -> None:
        with pa.ipc.new_file(str(folder / _CONCEPTS_FILE), self.concepts.schema) as file:
            file.write_batch(self.concepts)
        save_array(folder, "traits", self.traits)
        save_table(folder, "ids", self.ids)
        save_table(folder, "names", self.names)

    @classmethod
    def load(cls, folder: Path, *, is_partial: bool = False) -> Self:
        concepts = pa.ipc.open_file(pa.memory_map(str(folder / _CONCEPTS_FILE))).get_batch(0)
        tables = load_table(folder, "ids"), load_table(folder, "names")
        return cls(concepts, load_array(folder, "traits"), *tables, is_partial)

    def column(self, name: str) -> pa.Array:
        """One of `DETAILS`, empty for each concept if the vocabulary does not state it."""
        if name in self.concepts.schema.names:
            return self.concepts[name]
        empty = pa.scalar([] if DETAILS[name] == _STRINGS else "", DETAILS[name])
        return pa.repeat(empty, len(self.concepts))

    def keys_of(self, name: str, numbers: Ints) -> Keys:
        """The keys of these concepts' values in a column of text; 0 for none."""
        if name not in self.concepts.schema.names:
            return np.zeros(len(numbers), np.uint64)
        values = self.concepts[name].take(numbers).dictionary_encode()
        keys = [key_of(value) if value else 0 for value in values.dictionary.to_pylist()]
        own: Keys = np.array(keys, np.uint64).take(values.indices.to_numpy())
        return own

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


def tabulate(ontology: Ontology, rules: Selection) -> tuple[pa.RecordBatch, list[str], Records]:
    """The concepts' table, and their names, each with its NAME record."""
    terms = ontology.terms.values()
    columns = {
        "id": pa.array((term.id for term in terms), pa.string()),
        "label": pa.array((term.name for term in terms), pa.string()),
        "synonyms": pa.array(([s.text for s in term.synonyms] for term in terms), _STRINGS),
        "parents": pa.array((term.parents for term in terms), _STRINGS),
    }
    for name, kind in DETAILS.items():
        if any(map(attrgetter(name), terms)):
            columns[name] = pa.array(map(attrgetter(name), terms), kind)
    texts, names = [], array("i")
    capitalised = rules.capitalised or (rules.adaptive and are_capitalised(terms))
    for number, term in enumerate(terms):
        for text, scope in names_of(term, capitalised=capitalised):
            texts.append(text)
            names.extend((number, scope))
    for position, plural in plurals_of(texts):
        texts.append(plural)
        names.extend((names[2 * position], min(names[2 * position + 1], lexicon.EXACT)))
    if rules.variants or (rules.adaptive and len(texts) <= _MOST_VARIED_NAMES):
        for number, text in name_variants(list(zip(names[::2], texts, strict=True))):
            texts.append(text)
            names.extend((number, lexicon.DERIVED))
    records = np.full(len(texts), np.array((0, lexicon.SHARED, 0), lexicon.NAME))
    records["concept"], records["scope"] = names[::2], names[1::2]
    return pa.record_batch(columns), texts, records


def _keys_of(ids: pa.Array) -> Keys:
    return np.fromiter(map(key_of, ids.to_pylist()), np.uint64, len(ids))


def _id_records(concepts: pa.RecordBatch, column: str) -> Records:
    """The key of each id in a column of lists, with its concept."""
    if column not in concepts.schema.names:
        return np.empty(0, _ID)
    records = np.empty(len(ids := concepts[column].flatten()), _ID)
    records["key"], records["concept"] = _keys_of(ids), pc.list_parent_indices(concepts[column])
    return records
