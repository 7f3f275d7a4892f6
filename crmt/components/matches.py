"""Dictionary features for each token: the longest name over it, and what it abbreviates."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from crmt.components.spans import SPAN
from crmt.components.stored import StoredPart, save_record
from crmt.jit.compiler import kernel, step, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, find
from crmt.jit.types import Ints, Keys, Mask, Record, Records
from crmt.ontology.lexicon import BAG, EXACT, HEAD, PARTIAL, SHARED, SPELLED, WORD, is_visible
from crmt.ontology.memory import Lexicons
from crmt.text.abbreviations import SHORT
from crmt.text.batch import Batch
from crmt.text.phrases import Phrase, add_word, empty_phrase
from crmt.text.tokens import GLUED, Tokens
from crmt.text.words import CAPITALISED, CONTENT, STOP, UPPER

# A token has one code in each channel. Code 0 says nothing.
CHANNEL_NAMES = ("glue", "names", "memory", "abbreviation", "echo")
CHANNELS = len(CHANNEL_NAMES)
GLUE, NAMES, MEMORY, ABBREVIATION, ECHO = range(CHANNELS)
CODES = 128

_NO_MATCH, _STEMS, _OTHER_CASE, _SAME_CASE = range(4)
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


@kernel
def known_words(words: Records, lexicon: Table) -> Mask:
    """Whether some name has each word. Searches stop at the others."""
    known = np.empty(len(words), np.bool_)
    for w in range(len(words)):
        first, last = find(lexicon, combine(words[w]["bag"], WORD))
        known[w] = first < last
    return known


def token_codes(batch: Batch, lexicons: Lexicons, limits: MatchLimits) -> Ints:
    arrays = batch.arrays
    codes = np.zeros((CHANNELS, len(arrays.tokens)), np.uint8)
    for channel, lexicon in ((NAMES, lexicons.names), (MEMORY, lexicons.memory)):
        known = known_words(arrays.words, lexicon)
        names = longer_names(
            arrays, batch.runs, lexicon, known, lexicons.cross_fit, limits.longest_name
        )
        _mark_names(arrays, lexicon, names, lexicons.cross_fit, limits, codes[channel])
    _mark_glue_and_short_forms(arrays, batch.forms, codes)
    _mark_echoes(arrays, batch.terms, codes)
    return codes


@tiny_step
def _match(lexicon: Table, phrase: Phrase, has_capitals: bool, held_out: int) -> int:
    """0 if the phrase is no name. Else twice its closeness, plus 1 for an exact synonym."""
    best = 0
    for attempt in range(3):
        if attempt == 1 and phrase.loose == phrase.folded:
            continue
        spelling = phrase.loose if attempt else phrase.folded
        key = combine(phrase.bag, BAG) if attempt == 2 else combine(spelling, SPELLED)
        first, last = find(lexicon, key)
        for i in range(first, last):
            entry = lexicon.entries[i]
            if not is_visible(entry, held_out):
                continue
            same_case = entry["detail"] == np.uint32(phrase.cased)
            same_case |= entry["is_lower"] and not has_capitals
            closeness = _STEMS if attempt == 2 else _SAME_CASE if same_case else _OTHER_CASE
            best = max(best, 2 * closeness + (entry["scope"] >= EXACT))
        if best:
            break
    return best


@tiny_step
def _longest_name(
    arrays: Tokens, lexicon: Table, known: Mask, run: Record, held_out: int, longest: int
) -> tuple[int, int]:
    """The end and the quality of the longest name of several tokens that the run starts with."""
    tokens, words = arrays.tokens, arrays.words
    first = words[run["first_word"]]
    phrase, has_capitals = add_word(empty_phrase(), first), first["case"] == UPPER
    all_known, glued = known[run["first_word"]], True
    best_end = best = 0
    for i in range(run["start"] + 1, min(run["limit"], run["start"] + longest)):
        token = tokens[i]
        glued &= token["gap"] == GLUED
        all_known &= (token["kind"] >= STOP) | known[token["word"]]
        # Unknown words may still spell a name between them, as "TGF-β" spells "TGFbeta".
        if not (all_known or glued):
            break
        word = words[token["word"]]
        phrase = add_word(phrase, word)
        has_capitals |= word["case"] >= CAPITALISED
        quality = _match(lexicon, phrase, has_capitals, held_out) if token["kind"] < STOP else 0
        if quality:
            best_end, best = i + 1, quality
    return best_end, best


@kernel
def longer_names(
    arrays: Tokens, runs: Records, lexicon: Table, known: Mask, cross_fit: bool, longest: int
) -> Ints:
    """The start, end and quality of the longest name of several tokens from each token."""
    hopeful = np.empty(len(runs), np.uint32)
    count = 0
    for r in range(len(runs)):
        run, hopeful[count] = runs[r], r
        count += (
            run["is_glued"]
            | known[np.uint32(run["first_word"])] & known[np.uint32(run["second_word"])]
        )
    names = np.empty((count, 3), np.int32)
    found = 0
    for r in hopeful[:count]:
        run = runs[r]
        held_out = arrays.tokens[run["start"]]["document"] if cross_fit else SHARED
        end, quality = _longest_name(arrays, lexicon, known, run, held_out, longest)
        if end:
            names[found, 0], names[found, 1], names[found, 2] = run["start"], end, quality
            found += 1
    return names[:found]


@tiny_step
def word_code(words: Records, w: int, lexicon: Table, held_out: int, limits: MatchLimits) -> int:
    """The code of a word that is a name by itself, or is one without its prefix."""
    word = words[w]
    if word["bag"] == NO_KEY:
        return 0
    has_capitals = word["case"] == UPPER
    quality = _match(lexicon, add_word(empty_phrase(), word), has_capitals, held_out)
    if quality:
        length: int = word["length"]
        return 8 * (length <= limits.short_name) + _IS_LONG * (length >= limits.long_word) + quality
    if word["core"] < 0:
        return 0
    quality = _match(lexicon, add_word(empty_phrase(), words[word["core"]]), False, held_out)
    return _BY_CORE + quality // 2 if quality else 0


@kernel
def _mark_names(
    arrays: Tokens, lexicon: Table, names: Ints, cross_fit: bool, limits: MatchLimits, codes: Ints
) -> None:
    """A code tells the name's quality, and the token's position: alone, first, inside or last."""
    tokens, words = arrays.tokens, arrays.words
    alone = np.empty(len(words), np.uint8)
    for w in range(len(words)):
        alone[w] = word_code(words, w, lexicon, SHARED, limits)
    for i in range(len(tokens)):
        codes[i] = alone[np.uint32(tokens[i]["word"])]
        if cross_fit and codes[i]:
            codes[i] = word_code(words, tokens[i]["word"], lexicon, tokens[i]["document"], limits)
    lengths = np.zeros(len(tokens), np.uint8)
    for n in range(len(names)):
        start, end, quality = names[n, 0], names[n, 1], names[n, 2]
        is_long = tokens[end - 1]["end"] - tokens[start]["start"] >= limits.long_name
        for i in range(start, end):
            if end - start > lengths[i]:
                position = _FIRST if i == start else _LAST if i == end - 1 else _INSIDE
                lengths[i], codes[i] = end - start, _IS_LONG * is_long + 8 * position + quality


@step
def _coverage_of(codes: Ints, start: int, end: int) -> int:
    """Whether names lie nowhere in a long form, within it, at its end, or over all of it."""
    count = 0
    for i in range(start, end):
        count += codes[i] != 0
    return 3 if count == end - start else 2 if codes[end - 1] else 1 if count else 0


@kernel
def _mark_glue_and_short_forms(arrays: Tokens, forms: Records, codes: Ints) -> None:
    tokens = arrays.tokens
    for i in range(len(tokens)):
        opens_sentence = i == arrays.sentences[tokens[i]["sentence"]]
        codes[GLUE, i] = (tokens[i]["gap"] == GLUED) + 2 * opens_sentence
        form = forms[i]
        if form["role"] == SHORT:
            names = _coverage_of(codes[NAMES], form["other_start"], form["other_end"])
            memory = _coverage_of(codes[MEMORY], form["other_start"], form["other_end"])
            for k in range(i, form["end"]):
                codes[ABBREVIATION, k] = 1 + names + 4 * memory + 16 * (k > i)


@tiny_step
def _position_of(code: int) -> int:
    return code % _IS_LONG // 8


@kernel
def _mark_echoes(arrays: Tokens, terms: Ints, codes: Ints) -> None:
    """Mark words that start or end a name elsewhere in the document: once the "replication fork"
    has been named, it is "the fork"."""
    roles = np.zeros(len(terms), np.uint8)
    for i in range(len(terms)):
        for channel in (NAMES, MEMORY):
            position = _position_of(codes[channel, i])
            if position in (_FIRST, _LAST) and arrays.tokens[i]["kind"] == CONTENT:
                roles[terms[i]] |= 1 if position == _FIRST else 2
    for i in range(len(terms)):
        if (
            roles[terms[i]]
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
        position = _position_of(codes[i])
        is_long = codes[i] >= _IS_LONG or _FIRST <= position <= _LAST
        if not is_long or codes[i] % 8 < 2 * _OTHER_CASE:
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
    return merged[:count].copy()
