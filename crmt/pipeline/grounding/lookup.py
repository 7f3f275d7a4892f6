"""The concepts that have a text as one of their names, and how closely."""

from collections.abc import Sequence

import numpy as np

from crmt.components.neural.arrays import ranges
from crmt.jit.compiler import kernel
from crmt.jit.hashing import combine
from crmt.jit.tables import Table
from crmt.jit.types import Floats, Ints, Keys
from crmt.ontology.lexicon import BAG, SPELLED
from crmt.text.phrases import add_word, empty_phrase
from crmt.text.tokens import Tokens, tokenise

# By spelling but for letter case; but for plurals and the like; by stems in any order.
_FITS = np.array([0.97, 0.93, 0.8])
# From DERIVED to PREFERRED.
_SCOPES = np.array([0.92, 0.86, 0.86, 0.88, 0.98, 0.99, 1.0])
_LONGEST_SYMBOL = 4
_SYMBOL_IN_OTHER_CASE = 0.85


class Queries:
    def __init__(self, texts: Sequence[str]) -> None:
        self._keys = _keys_of(tokenise(texts).arrays, len(texts))
        self._is_short = np.array([len(text) <= _LONGEST_SYMBOL for text in texts], bool)

    def look_up(self, lexicon: Table) -> tuple[Ints, Ints, Floats]:
        """For each match: the number of the text, that of the concept, and a fit from 0 to 1."""
        keys = self._keys[:, 1:].ravel()
        slots = ((keys >> 32) * np.uint64(len(lexicon.buckets) - 1) >> 32).astype(np.int64)
        starts = lexicon.buckets[slots]
        rows, owners = ranges(starts, lexicon.buckets[slots + 1] - starts)
        is_match = lexicon.entries["key"][rows] == keys[owners]
        entries, (texts, kinds) = lexicon.entries[rows[is_match]], np.divmod(owners[is_match], 3)
        is_exact = (kinds == 0) & (entries["detail"] == self._keys[texts, 0].astype(np.uint32))
        fits = np.where(is_exact, 1, _FITS[np.maximum(kinds, entries["is_loose"])])
        fits[self._is_short[texts] & ~is_exact & ~entries["is_lower"]] *= _SYMBOL_IN_OTHER_CASE
        return texts, entries["concept"], fits * _SCOPES[entries["scope"]]


@kernel
def _keys_of(arrays: Tokens, count: int) -> Keys:
    """Each text's cased spelling, and its three keys. A text with no word has none."""
    keys = np.zeros((count, 4), np.uint64)
    phrase, tokens = empty_phrase(), arrays.tokens
    for i in range(len(tokens)):
        phrase, text = add_word(phrase, arrays.words[tokens[i]["word"]]), tokens[i]["document"]
        if i + 1 == len(tokens) or tokens[i + 1]["document"] != text:
            if phrase.bag:
                keys[text, 0], keys[text, 1] = phrase.cased, combine(phrase.folded, SPELLED)
                keys[text, 2], keys[text, 3] = (
                    combine(phrase.loose, SPELLED),
                    combine(phrase.bag, BAG),
                )
            phrase = empty_phrase()
    return keys
