"""Every run of tokens that spells a name of the ontology, with the concepts that bear it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from crmt.components.name_search import known_words
from crmt.components.neural.arrays import ranges
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table
from crmt.jit.types import Array, Ints, Keys, Mask, Records
from crmt.ontology.lexicon import BAG, SPELLED
from crmt.text.batch import Batch
from crmt.text.phrases import add_word
from crmt.text.runs import USUAL_NAME
from crmt.text.tokens import GLUED
from crmt.text.words import STOP

# Called from Python, these steps of the kernels work on whole arrays.
combine_each: Callable[[Any, Any], Any] = combine
_add_each: Callable[[Any, Any], Any] = add_word

# How closely the text fits a name.
BY_STEMS, LOOSELY, BUT_FOR_CASE, EXACTLY = range(4)
HIT = np.dtype(
    [
        *((field, "i4") for field in ("start", "end", "concept")),
        ("fit", "u1"),
        ("scope", "u1"),
        ("is_lower", "?"),  # whether the name has no capitals
    ]
)


class PhraseKeys(NamedTuple):
    """The fields of a Phrase, for many at once."""

    cased: Keys
    folded: Keys
    loose: Keys
    bag: Keys

    def take(self, chosen: Mask) -> "PhraseKeys":
        return PhraseKeys(*(each[chosen] for each in self))

    def followed_by(self, words: Records) -> "PhraseKeys":
        return PhraseKeys(*_add_each(self, words))


class Phrases(NamedTuple):
    starts: Ints
    ends: Ints
    keys: PhraseKeys


def phrases_of(batch: Batch, lexicon: Table) -> Phrases:
    """The runs of tokens that start and end in a word, and that could be in the lexicon."""
    words, numbers = batch.words, batch.tokens["word"]
    is_word = batch.tokens["kind"] < STOP
    singles = np.flatnonzero(is_word)
    parts = [(singles, singles + 1, *_keys_of(words, numbers[singles])), *_longer(batch, lexicon)]
    starts, ends, *keys = map(np.concatenate, zip(*parts, strict=True))
    return Phrases(starts, ends, PhraseKeys(*keys))


def _keys_of(words: Records, numbers: Ints) -> PhraseKeys:
    return PhraseKeys(*(words[field][numbers] for field in PhraseKeys._fields))


def _longer(batch: Batch, lexicon: Table) -> Iterator[tuple[Array, ...]]:
    tokens, words, runs = batch.tokens, batch.words, batch.runs
    known = known_words(words, lexicon)
    runs = runs[runs["is_glued"] | known[runs["first_word"]] & known[runs["second_word"]]]
    starts, limits = runs["start"], np.minimum(runs["limit"], runs["start"] + USUAL_NAME)
    keys, all_known = _keys_of(words, runs["first_word"]), known[runs["first_word"]]
    is_glued, length = np.ones(len(runs), bool), 1
    while len(starts):
        last = tokens[starts + length]
        length += 1
        keys = keys.followed_by(words[last["word"]])
        all_known &= (last["kind"] >= STOP) | known[last["word"]]
        # Unknown words may still spell a name between them, as "TGF-β" spells "TGFbeta".
        is_glued &= last["gap"] == GLUED
        is_hopeful = all_known | is_glued
        done = is_hopeful & (last["kind"] < STOP)
        yield starts[done], starts[done] + length, *keys.take(done)
        on = is_hopeful & (starts + length < limits)
        starts, limits, all_known, is_glued = starts[on], limits[on], all_known[on], is_glued[on]
        keys = keys.take(on)


def look_up(phrases: Phrases, lexicon: Table, *, by_stems: bool) -> Records:
    """A HIT record for each way in which a phrase is a name."""
    keys = phrases.keys
    routes = [
        (BUT_FOR_CASE, combine_each(keys.folded, SPELLED)),
        (LOOSELY, np.where(keys.loose == keys.folded, NO_KEY, combine_each(keys.loose, SPELLED))),
    ]
    if by_stems:
        routes.append((BY_STEMS, combine_each(keys.bag, BAG)))
    found = []
    for fit, wanted in routes:
        numbers, entries = _entries_under(lexicon, wanted)
        hits = np.empty(len(numbers), HIT)
        hits["start"], hits["end"] = phrases.starts[numbers], phrases.ends[numbers]
        hits["fit"] = fit
        for field in ("concept", "scope", "is_lower"):
            hits[field] = entries[field]
        if fit == BUT_FOR_CASE:
            hits["fit"][entries["detail"] == keys.cased[numbers].astype(np.uint32)] = EXACTLY
            hits["fit"][entries["is_loose"]] = LOOSELY
        found.append(hits)
    return np.concatenate(found)


def _entries_under(table: Table, keys: Keys) -> tuple[Ints, Records]:
    """The entries that have one of the keys, and beside each the number of that key."""
    slots = ((keys >> 32) * np.uint64(len(table.buckets) - 1) >> 32).astype(np.int64)
    starts = table.buckets[slots]
    rows, numbers = ranges(starts, table.buckets[slots + 1] - starts)
    is_right = table.entries["key"][rows] == keys[numbers]
    return numbers[is_right], table.entries[rows[is_right]]
