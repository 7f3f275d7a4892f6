"""How often candidates like this one were right in the training documents."""

import numpy as np
from numpy.typing import ArrayLike

from crmt.components.ranker.feature_table import COUNTS
from crmt.jit.compiler import kernel
from crmt.jit.hashing import NO_KEY
from crmt.jit.tables import Table, find_each, make_table
from crmt.jit.types import Floats, Ints, Keys, Records

CONCEPT_COUNTS = COUNTS.index("head")
_COUNT = np.dtype([("key", "u8"), ("hits", "f4"), ("weight", "f4")])


def count_hits(keys: Keys, labels: Floats) -> Table:
    """Count the candidates of one document.

    n candidates weigh the square root of n: an article that repeats a term says little more
    than one that uses it once.
    """
    unique, numbers, counts = np.unique(keys.ravel(), return_inverse=True, return_counts=True)
    hits = np.bincount(numbers, labels.repeat(keys.shape[1]), len(unique))
    return _table(unique, hits / np.sqrt(counts), np.sqrt(counts))


def merge_counts(tables: list[Table]) -> Table:
    entries = np.concatenate([table.entries for table in tables])
    keys, numbers = np.unique(entries["key"], return_inverse=True)
    hits, weights = (np.bincount(numbers, entries[part], len(keys)) for part in ("hits", "weight"))
    return _table(keys, hits, weights)


def _table(keys: Keys, hits: ArrayLike, weights: ArrayLike) -> Table:
    entries = np.empty(len(keys), _COUNT)
    entries["key"], entries["hits"], entries["weight"] = keys, hits, weights
    return make_table(entries)


def read_counts(table: Table, keys: Keys) -> Floats:
    """The hits and the weight under each key."""
    flat = keys.ravel()
    return _counts_at(table.entries, flat, *find_each(table, flat)).reshape(*keys.shape, 2)


@kernel
def _counts_at(entries: Records, keys: Keys, places: Ints, numbers: Ints) -> Floats:
    found = np.zeros((len(keys), 2), np.float32)
    for k in range(len(places)):
        place, entry = places[k], entries[numbers[k]]
        is_key = keys[place] != NO_KEY
        found[place, 0], found[place, 1] = is_key * entry["hits"], is_key * entry["weight"]
    return found
