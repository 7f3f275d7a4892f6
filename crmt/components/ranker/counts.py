"""How often candidates like this one were right in the training documents."""

import numpy as np
from numpy.typing import ArrayLike

from crmt.components.ranker.feature_table import COUNTS
from crmt.jit.compiler import kernel
from crmt.jit.hashing import NO_KEY
from crmt.jit.tables import Table, find, make_table
from crmt.jit.types import Floats, Keys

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


@kernel
def read_counts(table: Table, keys: Keys) -> Floats:
    """The hits and the weight under each key."""
    found = np.zeros((len(keys), keys.shape[1], 2), np.float32)
    for c in range(len(keys)):
        for t in range(keys.shape[1]):
            first, last = find(table, keys[c, t]) if keys[c, t] != NO_KEY else (0, 0)
            if first < last:
                entry = table.entries[first]
                found[c, t, 0], found[c, t, 1] = entry["hits"], entry["weight"]
    return found
