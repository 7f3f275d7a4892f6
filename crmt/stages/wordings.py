"""A list of wordings, and the places where a text has one in any of its usual spellings."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from crmt.jit.compiler import kernel, step
from crmt.jit.hashing import combine
from crmt.jit.tables import Table, find, make_table
from crmt.jit.types import Ints, Key, Records
from crmt.text import spelling
from crmt.text.batch import Batch
from crmt.text.mending import mend
from crmt.text.phrases import add_word, empty_phrase
from crmt.text.tokens import GLUED, Tokens, tokenise
from crmt.text.words import STOP

MATCH = np.dtype([("start", "i4"), ("end", "i4"), ("wording", "i4")])

_WHOLE, _PREFIX = np.uint64(1), np.uint64(2)
_REMEMBERED = 2**17
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")
# As the tokeniser cuts: a Greek letter, other letters, digits, or a sign that a name may need.
_WORD = re.compile(r"[\u0370-\u03ffµß+]|(?:[^\W\d_\u0370-\u03ffµß][\u0300-\u036f\xad]*)+|\d+")
_BREAK = re.compile(r"[,;:)\]]\s|\s[(\[]")
_SYMBOL = re.compile(r"([A-Z]{2,4})s?")


def spellings(text: str) -> tuple[str, ...]:
    """Keys of which two variants of a wording share one, the most exact first.

    They ignore letter case, spaces, hyphens, plurals, British spelling and how a Greek letter is
    written. A short symbol's first key is its own, so that "WAS" need not be "was".
    """
    words = [_spell(word) for word in _WORD.findall(_CASE_CHANGE.sub(" ", text))]
    if not words:
        return (signs,) if (signs := "".join(text.split())) else ()
    # A comma or a bracket parts words, and short ones do not join up: "as a" is not "Asa".
    are_short = all(len(word) < 4 and word.isalpha() for word, _ in words) and text[1:].islower()
    shape = f" {len(_BREAK.findall(text.strip()))} {are_short * (len(words) - 1)}"
    keys = tuple("".join(each) + shape for each in zip(*words, strict=True))
    return (symbol[1], *keys) if (symbol := _SYMBOL.fullmatch(text.strip())) else keys


@lru_cache(maxsize=_REMEMBERED)
def _spell(word: str) -> tuple[str, str]:
    folded = spelling.fold(word)
    if folded.isdigit():
        return folded + "#", folded + "#"
    loose = spelling.loosen(folded[:-1] if word[-1] == "s" and word[:-1].isupper() else folded)
    return folded, loose + "#" * loose.isdigit()


class Wordings:
    """Variants of one wording have one number."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._numbers: dict[str, int] = {}
        self.numbers = [self._add(text, number) for number, text in enumerate(texts)]
        """Each text's number: the position of its first variant."""
        self._table = make_table(_phrase_keys(tokenise([*{*texts, *map(mend, texts)}]).arrays))
        self.number_of = lru_cache(_REMEMBERED)(self._number_of)

    def _add(self, text: str, position: int) -> int:
        keys = spellings(text)[: 1 if _SYMBOL.fullmatch(text) else None]
        number = next((self._numbers[key] for key in keys if key in self._numbers), position)
        for key in keys:
            self._numbers.setdefault(key, number)
        return number

    def _number_of(self, text: str) -> int:
        """The number of the wording that the text spells, or -1."""
        return next((self._numbers[key] for key in spellings(text) if key in self._numbers), -1)

    def find(self, batch: Batch) -> Records:
        """A MATCH record for each run of whole words that spells a wording. They may overlap."""
        found = _search(batch.arrays, self._table)
        if batch.mended and len(found):
            # A deletion's Δ has been mended into a sign, which no match takes in.
            after = batch.tokens["end"][found["end"] - 1].tolist()
            deletions = found[[batch.text[at : at + 1] in ("Δ", "∆") for at in after]]
            deletions["end"] += 1
            found = np.concatenate([found, deletions])
        starts, ends = batch.tokens["start"][found["start"]], batch.tokens["end"][found["end"] - 1]
        text, number_of = batch.text, self.number_of
        bounds = zip(starts.tolist(), ends.tolist(), strict=True)
        found["wording"] = [number_of(text[start:end]) for start, end in bounds]
        matches: Records = found[found["wording"] >= 0]
        return matches


def longest_first(matches: Records) -> Ints:
    """The numbers of the matches that are left when the earlier, and then the longer, wins."""
    order = np.lexsort((-matches["end"], matches["start"]))
    kept, free = [], 0
    for number, (start, end, _) in zip(order.tolist(), matches[order].tolist(), strict=True):
        if start >= free:
            kept.append(number)
            free = end
    return np.array(kept, np.int64)


_KEY = np.dtype([("key", "u8")])


@kernel
def _phrase_keys(arrays: Tokens) -> Records:
    """Two keys for each text, and two for each of its beginnings."""
    tokens = arrays.tokens
    keys = np.empty(2 * len(tokens), _KEY)
    phrase = empty_phrase()
    for i in range(len(tokens)):
        phrase = add_word(phrase, arrays.words[tokens[i]["word"]])
        is_last = i + 1 == len(tokens) or tokens[i + 1]["document"] != tokens[i]["document"]
        keys[2 * i]["key"] = combine(phrase.folded, _WHOLE if is_last else _PREFIX)
        keys[2 * i + 1]["key"] = combine(phrase.loose, _WHOLE if is_last else _PREFIX)
        if is_last:
            phrase = empty_phrase()
    return keys


@step
def _has(table: Table, folded: Key, loose: Key, kind: Key) -> bool:
    first, limit = find(table, combine(folded, kind))
    if first == limit and loose != folded:
        first, limit = find(table, combine(loose, kind))
    return first < limit


@step
def _is_inside_word(tokens: Records, i: int) -> bool:
    """Whether token i goes on with the word before it, as the 6 of Pax6 does."""
    is_glued = i < len(tokens) and tokens[i]["gap"] == GLUED
    return bool(is_glued and tokens[i]["kind"] <= STOP and tokens[i - 1]["kind"] <= STOP)


@kernel
def _search(arrays: Tokens, table: Table) -> Records:
    tokens = arrays.tokens
    found = np.empty(1024, MATCH)
    count = 0
    for start in range(len(tokens)):
        if tokens[start]["kind"] > STOP or _is_inside_word(tokens, start):
            continue
        phrase, size = empty_phrase(), 0
        for i in range(start, min(arrays.sentences[tokens[start]["sentence"] + 1], start + 64)):
            if tokens[i]["kind"] > STOP:
                continue
            phrase, size = add_word(phrase, arrays.words[tokens[i]["word"]]), size + 1
            if _is_inside_word(tokens, i + 1):
                continue
            if _has(table, phrase.folded, phrase.loose, _WHOLE):
                if count == len(found):
                    found = np.concatenate((found, found))
                found[count]["start"], found[count]["end"] = start, i + 1
                count += 1
            # The text may have two words where the wording has one.
            if size > 1 and not _has(table, phrase.folded, phrase.loose, _PREFIX):
                break
    return found[:count]
