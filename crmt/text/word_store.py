"""The words of earlier batches. Most of a batch's distinct words were in one of them."""

import os
import threading
from collections.abc import Callable
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from crmt.jit.arrays import joined
from crmt.jit.types import Array, Ints, Mask, Records
from crmt.text.words import WORD, describe_words

STORED_WORDS = 150_000


class WordStore:
    """WORD records that keep their places. A full store is replaced, not emptied."""

    def __init__(self, capacity: int) -> None:
        self.records = np.empty(capacity, WORD)
        self._places: dict[str, int] = {}
        self._size = 0

    def has_room(self, count: int) -> bool:
        return self._size + 2 * count <= len(self.records)  # Each word may have a core.

    def add(self, words: list[str]) -> Ints:
        """The place of each of these words."""
        places = np.fromiter(map(self._places.get, words, repeat(-1)), np.int32, len(words))
        unknown = np.flatnonzero(places < 0)
        new = [words[number] for number in unknown.tolist()]
        records = describe_words(new)
        records["core"][records["core"] >= 0] += self._size
        places[unknown] = self._size + np.arange(len(new))
        # In this order, an interrupt can lose a word but not confuse two.
        self._size, start = self._size + len(records), self._size
        self.records[start : self._size] = records
        self._places.update(zip(new, places[unknown].tolist(), strict=True))
        return places


class StoredWords(NamedTuple):
    store: WordStore
    places: Ints

    def records(self) -> Records:
        """As `describe_words` gives them."""
        own = self.store.records.take(self.places)
        prefixed = np.flatnonzero(own["core"] >= 0)
        cores = self.store.records.take(own["core"][prefixed])
        own["core"][prefixed] = len(own) + np.arange(len(cores))
        return joined([own, cores])


_lock = threading.Lock()
_current = WordStore(0)
if hasattr(os, "register_at_fork"):
    # A child must not inherit the lock while another thread holds it.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def store_words(words: list[str]) -> StoredWords:
    global _current
    if 2 * len(words) > STORED_WORDS:
        own = WordStore(2 * len(words))
        return StoredWords(own, own.add(words))
    with _lock:
        if not _current.has_room(len(words)):
            _current = WordStore(STORED_WORDS)
        return StoredWords(_current, _current.add(words))


class _Answers(NamedTuple):
    sources: tuple[object, ...]
    rows: Array
    is_known: Mask


class WordMemo:
    """Remembers what a function says of each stored word. Threads may share one, since two that
    race write the same values."""

    _answers: _Answers | None = None

    def __call__(self, words: StoredWords, function: Callable[..., Array], *tables: Any) -> Array:
        """`function(records, *tables)`, whose row for a word depends on no other word."""
        store, places = words
        answers, sources = self._answers, (store, *tables)
        if not answers or any(a is not b for a, b in zip(answers.sources, sources, strict=True)):
            kind, size = function(store.records[:0], *tables), len(store.records)
            rows = np.empty((size, *kind.shape[1:]), kind.dtype)
            self._answers = answers = _Answers(sources, rows, np.zeros(size, bool))
        if len(new := places.compress(~answers.is_known.take(places))):
            answers.rows[new] = function(StoredWords(store, new).records(), *tables)[: len(new)]
            answers.is_known[new] = True
        return answers.rows.take(places, axis=0)

    def __reduce__(self) -> tuple[type["WordMemo"], tuple[()]]:
        return WordMemo, ()
