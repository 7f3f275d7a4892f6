"""A table from the keys of names to their concepts. It holds no text."""

from collections.abc import Iterable, Sequence

import numpy as np

from crmt.jit.compiler import kernel, step, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, sorted_table
from crmt.jit.types import Key, Keys, Mask, Record, Records
from crmt.text.phrases import add_tokens, add_word, empty_phrase, wordless_phrase
from crmt.text.tokens import Tokens, tokenise
from crmt.text.words import LOWER, STOP, UNCASED

ENTRY = np.dtype(
    [
        ("key", "u8"),
        ("concept", "i4"),
        # Under SPELLED the cased spelling, under PARTIAL the stem left out, under WORD a count.
        ("detail", "u4"),
        ("source", "i4"),
        ("scope", "u1"),
        ("is_loose", "?"),
        ("is_lower", "?"),
    ]
)
NAME = np.dtype([("concept", "i4"), ("source", "i4"), ("scope", "u1")])

# The kinds of key. PARTIAL is a name's bag less one word; WORD and HEAD are the lexicon's
# vocabulary: the words of its names, and those that end one.
SPELLED, BAG, PARTIAL, WORD, HEAD = (np.uint64(kind) for kind in range(1, 6))
# How far a name stands for its concept.
DERIVED, RELATED, BROAD, NARROW, EXACT, LABEL, PREFERRED = range(7)

NO_CONCEPT = -1
SHARED = -1
"""The `source` of an entry that does not owe its existence to one training document."""

_MOST_PARTIAL_WORDS = 5
_MOST_PARTIAL_CONCEPTS = 15
_NAMES_AT_ONCE = 100_000
_SLICE_BITS = 4


def build_lexicon(texts: Sequence[str], names: Records) -> Table:
    """Index texts, each with its NAME record."""
    starts = range(0, len(texts), _NAMES_AT_ONCE)
    pieces = (slice(start, start + _NAMES_AT_ONCE) for start in starts)
    return merge_lexicons(_entries_of(tokenise(texts[own]).arrays, names[own]) for own in pieces)


def merge_lexicons(chunks: Iterable[Records]) -> Table:
    """One table of these entries. Millions are sorted a slice of the key space at a time."""
    slices = [[np.empty(0, ENTRY)] for _ in range(1 << _SLICE_BITS)]
    for chunk in chunks:
        numbers = (chunk["key"] >> np.uint64(64 - _SLICE_BITS)).astype(np.uint8)
        for number, own in enumerate(slices):
            own.append(chunk.compress(numbers == number))
    merged = []
    while slices:
        entries = np.concatenate(slices.pop(0))
        entries = entries.take(np.lexsort((-entries["scope"].astype(np.int8), entries["key"])))
        merged.append(entries.compress(_merge_entries(entries)))
    entries = np.concatenate(merged)
    del merged
    return sorted_table(entries)


def search_keys(name: str) -> list[tuple[int, Key]]:
    """The keys to try for a name, each after its distance: spelling, stems, part of a name."""
    keys = _search_keys(tokenise([name]).arrays)
    return list(zip((0, 0, 1, 2), keys, strict=True))


@kernel
def _search_keys(arrays: Tokens) -> Keys:
    phrase = add_tokens(empty_phrase(), arrays.tokens, arrays.words, 0, len(arrays.tokens))
    keys = np.empty(4, np.uint64)
    keys[0], keys[1] = combine(phrase.folded, SPELLED), combine(phrase.loose, SPELLED)
    keys[2], keys[3] = combine(phrase.bag, BAG), combine(phrase.bag, PARTIAL)
    return keys


@tiny_step
def is_visible(entry: Record, held_out: int) -> bool:
    """In training, a document must not see the entries that it alone gave rise to."""
    return bool(held_out == SHARED or entry["source"] != held_out)


# While a lexicon is built, entries that are not names say what they are in `scope`.
_IS_WORD = 255
_IS_PARTIAL = 128
_ONCE = np.uint64(1)


@step
def _put(entries: Records, count: int, name: Record, kind: Key, value: Key, detail: Key) -> int:
    entry = entries[count]
    entry["key"], entry["detail"] = combine(value, kind), detail
    entry["concept"], entry["source"] = name["concept"], name["source"]
    entry["scope"] = _IS_WORD if kind >= WORD else name["scope"] + _IS_PARTIAL * (kind == PARTIAL)
    return count + 1


@kernel
def _entries_of(arrays: Tokens, names: Records) -> Records:
    tokens, words = arrays.tokens, arrays.words
    entries = np.zeros(4 * len(names) + 2 * len(tokens), ENTRY)
    count = end = 0
    while end < len(tokens):
        start, name = end, names[tokens[end]["document"]]
        phrase, size, head, is_lower = empty_phrase(), 0, NO_KEY, True
        while end < len(tokens) and tokens[end]["document"] == tokens[start]["document"]:
            word = words[tokens[end]["word"]]
            phrase = add_word(phrase, word)
            is_lower &= word["case"] in (LOWER, UNCASED)
            if word["kind"] < STOP:
                size, head = size + 1, word["bag"]
            end += 1
        if not size:
            phrase = wordless_phrase(tokens, words, start, end)
            count = _put(entries, count, name, SPELLED, phrase.folded, phrase.cased)
            continue
        first = count
        count = _put(entries, count, name, SPELLED, phrase.folded, phrase.cased)
        if phrase.loose != phrase.folded:
            count = _put(entries, count, name, SPELLED, phrase.loose, NO_KEY)
            entries[count - 1]["is_loose"] = True
        count = _put(entries, count, name, BAG, phrase.bag, NO_KEY)
        count = _put(entries, count, name, HEAD, head, _ONCE)
        for i in range(start, end):
            bag = words[tokens[i]["word"]]["bag"]
            if bag != NO_KEY:
                count = _put(entries, count, name, WORD, bag, _ONCE)
                if 1 < size <= _MOST_PARTIAL_WORDS and name["scope"] != DERIVED:
                    count = _put(entries, count, name, PARTIAL, phrase.bag - bag, bag)
        for i in range(first, count):
            entries[i]["is_lower"] = is_lower
    return entries[:count]


@kernel
def _merge_entries(entries: Records) -> Mask:
    """Merge repeats among sorted entries, and say which entries to keep."""
    keep = np.zeros(len(entries), np.bool_)
    kept = np.empty(len(entries), np.int32)
    end = 0
    while end < len(entries):
        start, count, uses = end, 0, 0
        is_word = entries[start]["scope"] == _IS_WORD or entries[start]["concept"] == NO_CONCEPT
        is_partial = not is_word and entries[start]["scope"] >= _IS_PARTIAL
        while end < len(entries) and entries[end]["key"] == entries[start]["key"]:
            entry, k = entries[end], 0
            uses += entry["detail"]
            while k < count and not is_word:
                other = entries[kept[k]]
                if other["concept"] == entry["concept"] and other["detail"] == entry["detail"]:
                    break
                k += 1
            if k < count:
                if entries[kept[k]]["source"] != entry["source"]:
                    entries[kept[k]]["source"] = SHARED
            elif not is_partial or count <= _MOST_PARTIAL_CONCEPTS:
                kept[count] = end
                count += 1
            end += 1
        if is_word:
            entries[start]["detail"], entries[start]["concept"] = uses, NO_CONCEPT
        # Part of a name that fits many concepts says nothing.
        if not is_partial or count <= _MOST_PARTIAL_CONCEPTS:
            for k in range(count):
                keep[kept[k]] = True
                entries[kept[k]]["scope"] &= _IS_PARTIAL - 1
    return keep
