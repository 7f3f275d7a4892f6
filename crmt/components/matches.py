"""Dictionary features for each token: the longest name over it, and what it abbreviates."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from crmt.components.name_search import (
    OTHER_CASE,
    hopeful_runs,
    known_words,
    longer_names,
    quality_of,
)
from crmt.components.spans import SPAN
from crmt.components.stored import StoredPart, save_record
from crmt.jit.compiler import kernel, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, find
from crmt.jit.types import Ints, Keys, Records
from crmt.ontology.lexicon import HEAD, PARTIAL, SHARED, WORD
from crmt.ontology.memory import Lexicons
from crmt.text.batch import Batch
from crmt.text.phrases import add_word, empty_phrase
from crmt.text.tokens import Tokens
from crmt.text.words import CONTENT, UPPER

# A token has one code in each channel. Code 0 says nothing.
CHANNEL_NAMES = ("glue", "names", "memory", "abbreviation", "echo")
CHANNELS = len(CHANNEL_NAMES)
GLUE, NAMES, MEMORY, ABBREVIATION, ECHO = range(CHANNELS)
CODES = 128

_FIRST, _INSIDE, _LAST = 2, 3, 4
_BY_CORE = 60
_IS_LONG = 64


class MatchLimits(NamedTuple):
    """The constants behind the codes. A trained detector stores its own."""

    short_name: int = 3
    long_word: int = 9
    long_name: int = 13
    """These three are in characters."""
    familiar: tuple[int, int, int] = (3, 20, 200)
    """The numbers of names at which a word's familiarity goes up a step."""
    longest_name: int = 48
    """In tokens."""

    @classmethod
    def load(cls, part: StoredPart) -> "MatchLimits":
        record = part.record("matches")
        part.require(record, cls._fields)
        record["familiar"] = tuple(record["familiar"])
        return cls(**record)

    def save(self, folder: Path) -> None:
        save_record(folder, "matches", self._asdict())


@kernel
def familiarity(words: Records, names: Table, limits: MatchLimits) -> Keys:
    """For each word: how many names have it and how many end in it, each on a scale of 0 to 4,
    and a word that makes a name with it, as "complex" does with "dynein"."""
    facts = np.zeros((len(words), 3), np.uint64)
    for w in range(len(words)):
        for column, kind in enumerate((WORD, HEAD, PARTIAL)):
            first, last = find(names, combine(words[w]["bag"], kind))
            if first < last and names.entries[first]["source"] == SHARED:
                detail = names.entries[first]["detail"]
                few, some, many = limits.familiar
                scale = 1 + (detail >= few) + (detail >= some) + (detail >= many)
                facts[w, column] = detail if kind == PARTIAL else scale
            elif kind == WORD:
                break
    return facts


def word_matches(words: Records, lexicons: Lexicons, limits: MatchLimits) -> Ints:
    """For each word and lexicon: whether some name has the word, and its code as a name."""
    both = [
        (known_words(words, lexicon), word_codes(words, lexicon, limits))
        for lexicon in (lexicons.names, lexicons.memory)
    ]
    return np.array(both, np.uint8).transpose(2, 0, 1)


def token_codes(
    batch: Batch, lexicons: Lexicons, limits: MatchLimits, matches: Ints | None = None
) -> Ints:
    """`matches` are the batch's `word_matches`, if they are at hand."""
    arrays, cross_fit = batch.arrays, lexicons.cross_fit
    if matches is None:
        matches = word_matches(batch.words, lexicons, limits)
    codes = np.zeros((CHANNELS, len(arrays.tokens)), np.uint8)
    codes[GLUE], found = batch.glue, []
    for channel, lexicon, (known, alone) in zip(
        (NAMES, MEMORY), lexicons[:2], matches.transpose(1, 2, 0).copy(), strict=True
    ):
        _mark_words(batch.word_numbers, alone, codes[channel])
        if cross_fit:
            _blind_words(arrays, lexicon, limits, codes[channel])
        is_known = known.view(np.bool_)
        runs = hopeful_runs(batch, lexicon, is_known)
        names = longer_names(arrays, runs, lexicon, is_known, cross_fit, limits.longest_name)
        _mark_names(arrays, names, limits, codes[channel])
        found.append(names)
    _mark_short_forms(batch.forms, batch.short_forms, codes)
    _mark_echoes(arrays, batch.terms, np.concatenate(found), codes)
    return codes


@tiny_step
def _word_code(words: Records, w: int, lexicon: Table, held_out: int, limits: MatchLimits) -> int:
    """The code of a word that is a name by itself, or is one without its prefix."""
    word = words[w]
    if word["bag"] == NO_KEY:
        return 0
    has_capitals = word["case"] == UPPER
    quality = quality_of(lexicon, add_word(empty_phrase(), word), has_capitals, held_out)
    if quality:
        length: int = word["length"]
        return 8 * (length <= limits.short_name) + _IS_LONG * (length >= limits.long_word) + quality
    if word["core"] < 0:
        return 0
    quality = quality_of(lexicon, add_word(empty_phrase(), words[word["core"]]), False, held_out)
    return _BY_CORE + quality // 2 if quality else 0


@kernel
def word_codes(words: Records, lexicon: Table, limits: MatchLimits) -> Ints:
    codes = np.empty(len(words), np.uint8)
    for w in range(len(words)):
        codes[w] = _word_code(words, w, lexicon, SHARED, limits)
    return codes


@kernel
def _mark_words(words: Ints, alone: Ints, codes: Ints) -> None:
    for i in range(len(words)):
        codes[i] = alone[words[i]]


@kernel
def _blind_words(arrays: Tokens, lexicon: Table, limits: MatchLimits, codes: Ints) -> None:
    """Each word's code again, without what its own document gave the lexicon."""
    for i, token in enumerate(arrays.tokens):
        if codes[i]:
            codes[i] = _word_code(arrays.words, token["word"], lexicon, token["document"], limits)


@kernel
def _mark_names(arrays: Tokens, names: Ints, limits: MatchLimits, codes: Ints) -> None:
    """A code tells the name's quality, and the token's position: alone, first, inside or last."""
    tokens = arrays.tokens
    lengths = np.zeros(len(tokens), np.uint8)
    for n in range(len(names)):
        start, end, quality = names[n, 0], names[n, 1], names[n, 2]
        is_long = tokens[end - 1]["end"] - tokens[start]["start"] >= limits.long_name
        for i in range(start, end):
            if end - start > lengths[i]:
                position = _FIRST if i == start else _LAST if i == end - 1 else _INSIDE
                lengths[i], codes[i] = end - start, _IS_LONG * is_long + 8 * position + quality


@tiny_step
def _coverage_of(codes: Ints, start: int, end: int) -> int:
    """Whether names lie nowhere in a long form, within it, at its end, or over all of it."""
    count = 0
    for i in range(start, end):
        count += codes[i] != 0
    return 3 if count == end - start else 2 if codes[end - 1] else 1 if count else 0


@kernel
def _mark_short_forms(forms: Records, starts: Ints, codes: Ints) -> None:
    by_names, by_memory = codes[NAMES], codes[MEMORY]
    for i in starts:
        form = forms[i]
        names = _coverage_of(by_names, form["other_start"], form["other_end"])
        memory = _coverage_of(by_memory, form["other_start"], form["other_end"])
        for k in range(i, form["end"]):
            codes[ABBREVIATION, k] = 1 + names + 4 * memory + 16 * (k > i)


@tiny_step
def _position_of(code: int) -> int:
    return code % _IS_LONG // 8


@kernel
def _mark_echoes(arrays: Tokens, terms: Ints, names: Ints, codes: Ints) -> None:
    """Mark words that start or end a name elsewhere in the document: once the "replication fork"
    has been named, it is "the fork"."""
    roles = np.zeros(len(terms), np.uint8)
    for n in range(len(names)):
        for i in (names[n, 0], np.int32(names[n, 1] - 1)):
            for channel in (NAMES, MEMORY):
                position = _position_of(codes[channel, i])
                if position in (_FIRST, _LAST) and arrays.tokens[i]["kind"] == CONTENT:
                    roles[terms[i]] |= 1 if position == _FIRST else 2
    for i in range(len(terms)):
        if (
            roles[np.uint32(terms[i])]
            and max(_position_of(codes[NAMES, i]), _position_of(codes[MEMORY, i])) < _FIRST
        ):
            codes[ECHO, i] = (
                roles[terms[i]] + 4 * (codes[NAMES, i] > 0) + 8 * (codes[MEMORY, i] > 0)
            )


@kernel
def with_long_names(spans: Records, codes: Ints, probability: float) -> Records:
    """The spans, and among them the long words and phrases that these codes mark as names."""
    merged = np.empty(len(spans) + len(codes), SPAN)
    count = taken = 0
    start = -1
    for i in range(len(codes)):
        if codes[i] < 8 * _FIRST:
            start = -1
            continue
        position = _position_of(codes[i])
        is_long = codes[i] >= _IS_LONG or _FIRST <= position <= _LAST
        if not is_long or codes[i] % 8 < 2 * OTHER_CASE:
            start = -1
        elif position <= _FIRST:
            start = i
        if start < 0 or position in (_FIRST, _INSIDE):
            continue
        while taken < len(spans) and (spans[taken]["start"], spans[taken]["end"]) <= (start, i + 1):
            merged[count] = spans[taken]
            count, taken = count + 1, taken + 1
        if not count or (merged[count - 1]["start"], merged[count - 1]["end"]) != (start, i + 1):
            name = merged[count]
            name["start"], name["probability"] = start, probability
            name["gap_start"] = name["gap_end"] = name["end"] = i + 1
            count += 1
        start = -1
    for k in range(taken, len(spans)):
        merged[count] = spans[k]
        count += 1
    return merged[:count]
