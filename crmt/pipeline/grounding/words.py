"""The words of a model's names, against which a misspelled word is corrected."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import islice, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import process
from rapidfuzz.distance import OSA

from crmt.jit.types import Ints
from crmt.ontology.index import Index

_SHORTEST = 5
_SHORTEST_WITH_TWO_ERRORS = 9
_WORD = re.compile(f"[A-Za-z]{{{_SHORTEST},}}")
_MOST_CORRECTIONS = 4
_RARE = 5
"""Vocabularies have slips of their own, so a rare word may give way to a far commoner one."""
_NAMES_AT_ONCE = 2**18
_LETTERS = np.frombuffer(re.sub(rb"[^a-z]", b" ", bytes(range(256)).lower()), np.uint8)
_LABELS_SAMPLED = 20_000
_LEAST_HEAD_SHARE = 0.02


class Speller:
    def __init__(self, indexes: Iterable[Index]) -> None:
        self._indexes = list(indexes)
        self._nearest = lru_cache(2**16)(self._search)
        self._group = cache(self._words_like)

    @cached_property
    def _words(self) -> tuple[pa.Table, Ints]:
        """Each word with its count, sorted by a key of its initial and length; and those keys."""
        counted = [
            _count_words(names[start : start + _NAMES_AT_ONCE])
            for index in self._indexes
            for names in (index.concepts["label"], index.concepts["synonyms"].flatten())
            for start in range(0, len(names) + 1, _NAMES_AT_ONCE)
        ]
        table = pa.concat_tables(counted).combine_chunks()
        content, starts, lengths = _bytes_of(table["values"].combine_chunks())
        keys = content[starts].astype(np.int64) << 32 | lengths
        order = keys.argsort(kind="stable")
        return table.take(order), keys[order]

    def _words_like(self, initial: str, length: int) -> tuple[list[str], Counter[str]]:
        table, keys = self._words
        start, end = keys.searchsorted((ord(initial) << 32 | length) + np.arange(2))
        own = table[start:end].group_by("values", use_threads=False).aggregate([("counts", "sum")])
        words = own["values"].to_pylist()
        return words, Counter(dict(zip(words, own["counts_sum"].to_pylist(), strict=True)))

    def _search(self, word: str) -> list[tuple[str, int]]:
        """The word if it is known, and those with its initial and the fewest edits from it."""
        uses = sum(self._group(word[0], len(w))[1][w] for w in {word, word.removesuffix("s")})
        most = 1 + (len(word) >= _SHORTEST_WITH_TWO_ERRORS and not uses)
        found = []
        for length in range(len(word) - most, len(word) + most + 1) if uses <= _RARE else ():
            words, counts = self._group(word[0], length)
            near = process.extract(word, words, scorer=OSA.distance, score_cutoff=most, limit=None)
            found += [(n, -counts[w], w) for w, n, _ in near if n and counts[w] > _RARE * uses]
        others = [(other, edits) for edits, _, other in sorted(found)[:_MOST_CORRECTIONS]]
        return [(word, 0), *others] if uses or not others else others

    def corrections(self, name: str) -> list[tuple[str, int]]:
        """Other spellings of a name that has unknown words, each with its number of edits."""
        between = _WORD.split(name)
        choices = [self._nearest(word.lower()) for word in _WORD.findall(name)]
        corrected = []
        for words in islice(product(*choices), _MOST_CORRECTIONS):
            if edits := sum(count for _, count in words):
                parts = (word + rest for (word, _), rest in zip(words, between[1:], strict=True))
                corrected.append((between[0] + "".join(parts), edits))
        return corrected


def _bytes_of(texts: pa.Array) -> tuple[Ints, Ints, Ints]:
    """The bytes of some strings, where each starts, and its length."""
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[texts.offset :][: len(texts) + 1]
    content = np.frombuffer(content or b"", np.uint8)[bounds[0] : bounds[-1]]
    return content, bounds[:-1] - bounds[0], np.diff(bounds)


def _count_words(names: pa.Array) -> pa.Table:
    """The runs of ASCII letters in lower case, as `values`, and their `counts`."""
    content, starts, _ = _bytes_of(names)
    offsets = np.append(starts, len(content)).astype(np.int32)
    letters = pa.StringArray.from_buffers(
        len(names), pa.py_buffer(offsets), pa.py_buffer(_LETTERS.take(content))
    )
    words = pc.ascii_split_whitespace(letters).flatten()
    is_long = pc.greater_equal(pc.binary_length(words), _SHORTEST - 1)
    return pa.Table.from_struct_array(pc.value_counts(words.filter(is_long)))


def head_words(index: Index) -> list[str]:
    """The words that many of a set's labels end in, and that people leave out: "disease"."""
    labels = index.concepts["label"]
    sample = labels.take(
        pa.array(range(0, len(labels), len(labels) // _LABELS_SAMPLED + 1), "int64")
    )
    counts = Counter(
        label.lower().rpartition(" ")[2] for label in sample.to_pylist() if " " in label
    )
    common = counts.most_common(4)
    return [w for w, n in common if n >= max(2, _LEAST_HEAD_SHARE * len(sample)) and len(w) > 3]
