"""How common each word is in PubMed. A name that is also an everyday word matches by chance."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from crmt.components.stored import StoredPart
from crmt.jit.compiler import kernel, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, find, make_table
from crmt.jit.types import Key, Keys
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED
from crmt.text.words import NUMBER, STOP

PACKAGED = Path(__file__).parent.parent / "data"
_NAME = "frequencies"
# Level n is a share of abstracts of about 2 ** (n - 11).
_LEVEL = np.dtype([("key", "u8"), ("level", "u1")])
_LEVELS = 11


def count_words(texts: Sequence[str]) -> Table:
    """The level of each word, and each word with a number ("CO2"), in over 0.1% of the texts."""
    batch = Batch(texts)
    tokens = batch.tokens
    own, powers = (batch.words[field][tokens["word"]] for field in ("cased", "cased_power"))
    is_word = (tokens["kind"] <= STOP) & (tokens["kind"] != NUMBER)
    has_number = is_word[:-1] & (tokens["kind"][1:] == NUMBER) & (tokens["gap"][1:] == GLUED)
    spellings = np.concatenate([own[is_word], (own[:-1] * powers[1:] + own[1:])[has_number]])
    documents = np.concatenate([tokens["document"][is_word], tokens["document"][1:][has_number]])
    distinct, numbers = np.unique(spellings, return_inverse=True)
    counts = np.bincount(np.unique(numbers * len(texts) + documents) // len(texts))
    levels = np.floor(np.log2(counts / len(texts)) + _LEVELS) * (counts > 1)
    entries = np.empty(np.count_nonzero(levels > 0), _LEVEL)
    entries["key"], entries["level"] = _spread(distinct[levels > 0]), levels[levels > 0]
    return make_table(entries)


@cache
def packaged_frequencies() -> Table:
    return make_table(load_array(PACKAGED, _NAME))


def save_frequencies(folder: Path, frequencies: Table) -> None:
    save_array(folder, _NAME, frequencies.entries)


def load_frequencies(part: StoredPart) -> Table:
    """Those that the part was trained with."""
    is_stored = (part.folder / f"{_NAME}.npy").is_file()
    return make_table(load_array(part.folder, _NAME) if is_stored else np.empty(0, _LEVEL))


@kernel
def _spread(keys: Keys) -> Keys:
    for i in range(len(keys)):
        keys[i] = combine(keys[i], NO_KEY)
    return keys


@tiny_step
def level_of(frequencies: Table, spelling: Key) -> int:
    first, last = find(frequencies, combine(spelling, NO_KEY))
    return int(frequencies.entries[first]["level"]) if first < last else 0
