"""How often candidates like this one were right in the training documents."""

import numpy as np

from crmt.jit.compiler import kernel
from crmt.jit.hashing import NO_KEY
from crmt.jit.tables import Table, find, make_table
from crmt.jit.types import Array

TALLIES = (
    "spelling",  # the concept, spelled so
    "roots",  # the concept, with these roots
    "concept",
    "before",  # the concept and roots, after this word
    "after",
    "head",  # any concept, where the place ends in this word
    "missing",  # any concept whose name has this word more than the text
    "extra",
    "swap",
    "next",  # any concept, before this word
    "opening",  # any place with a gap that starts with this word
    "pattern",  # any gap with these stop words and signs
)
CONCEPT_TALLIES = TALLIES.index("head")
_TALLY = np.dtype([("key", "u8"), ("hits", "f4"), ("weight", "f4")])


def count_tallies(keys: Array, labels: Array) -> Table:
    """Tally the candidates of one document.

    n candidates weigh the square root of n: an article that repeats a term says little more
    than one that uses it once.
    """
    unique, numbers, counts = np.unique(keys.ravel(), return_inverse=True, return_counts=True)
    hits = np.bincount(numbers, labels.repeat(keys.shape[1]), len(unique))
    return _table(unique, hits / np.sqrt(counts), np.sqrt(counts))


def merge_tallies(tables: list[Table]) -> Table:
    entries = np.concatenate([table.entries for table in tables])
    keys, numbers = np.unique(entries["key"], return_inverse=True)
    hits, weights = (np.bincount(numbers, entries[part], len(keys)) for part in ("hits", "weight"))
    return _table(keys, hits, weights)


def _table(keys: Array, hits: Array, weights: Array) -> Table:
    entries = np.empty(len(keys), _TALLY)
    entries["key"], entries["hits"], entries["weight"] = keys, hits, weights
    return make_table(entries)


@kernel
def read_tallies(table: Table, keys: Array) -> Array:
    """The hits and the weight under each key."""
    found = np.zeros((len(keys), keys.shape[1], 2), np.float32)
    for c in range(len(keys)):
        for t in range(keys.shape[1]):
            first, last = find(table, keys[c, t]) if keys[c, t] != NO_KEY else (0, 0)
            if first < last:
                entry = table.entries[first]
                found[c, t, 0], found[c, t, 1] = entry["hits"], entry["weight"]
    return found
