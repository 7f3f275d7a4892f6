"""Finding a lexicon's names in a batch."""

from typing import NamedTuple

import numpy as np

from crmt.jit.compiler import kernel, tiny_step
from crmt.jit.hashing import combine
from crmt.jit.tables import Table, find, may_have
from crmt.jit.types import Ints, Keys, Mask, Record, Records
from crmt.ontology.lexicon import BAG, EXACT, SHARED, SPELLED, WORD, is_visible
from crmt.text.batch import Batch
from crmt.text.phrases import Phrase, add_word, empty_phrase
from crmt.text.tokens import GLUED, Tokens
from crmt.text.words import CAPITALISED, STOP, UPPER

BY_STEMS, OTHER_CASE, SAME_CASE = range(1, 4)
_PHRASES_PER_TOKEN = 2


class _Phrases(NamedTuple):
    keys: Keys
    """Three for each phrase, as `quality_of` tries them."""
    runs: Ints
    left_out: Ints
    """The runs for which there was no room, as in a text with no spaces."""


@kernel
def known_words(words: Records, lexicon: Table) -> Mask:
    """Whether some name has each word. Searches stop at the others."""
    known = np.empty(len(words), np.bool_)
    for w in range(len(words)):
        first, last = find(lexicon, combine(words[w]["bag"], WORD))
        known[w] = first < last
    return known


def hopeful_runs(batch: Batch, lexicon: Table, known: Mask) -> Records:
    """The runs that may start with a name, by the lexicon's sieve."""
    is_hopeful = np.zeros(len(batch.runs), bool)
    of_known = _phrases(batch.arrays, batch.runs, _known_pairs(batch.runs, known), known)
    glued = batch.shared("glued phrases", lambda: _glued_phrases(batch))
    for keys, runs, left_out in (of_known, glued):
        _sift(lexicon, keys, runs, is_hopeful)
        is_hopeful[left_out] = True
    return batch.runs.compress(is_hopeful)


def _glued_phrases(batch: Batch) -> _Phrases:
    glued = np.flatnonzero(batch.runs["is_glued"]).astype(np.uint32)
    return _phrases(batch.arrays, batch.runs, glued, np.zeros(len(batch.words), bool))


@kernel
def _known_pairs(runs: Records, known: Mask) -> Ints:
    numbers, count = np.empty(len(runs), np.uint32), 0
    for r in range(len(runs)):
        run, numbers[count] = runs[r], r
        count += known[np.uint32(run["first_word"])] & known[np.uint32(run["second_word"])]
    return numbers[:count]


@kernel
def _phrases(arrays: Tokens, runs: Records, numbers: Ints, known: Mask) -> _Phrases:
    """Those that `_longest_name` would try for the numbered runs."""
    most = _PHRASES_PER_TOKEN * len(arrays.tokens)
    keys, owners = np.empty((most, 3), np.uint64), np.empty(most, np.uint32)
    count = np.uint64(0)
    for done, r in enumerate(numbers):
        if np.int64(count) + runs[r]["limit"] - runs[r]["start"] > most:
            return _Phrases(keys[:count], owners[:count], numbers[done:])
        first = np.uint32(runs[r]["first_word"])
        phrase, all_known, glued = add_word(empty_phrase(), arrays.words[first]), known[first], True
        for i in range(runs[r]["start"] + 1, runs[r]["limit"]):
            token = arrays.tokens[np.uint64(i)]
            w = np.uint32(token["word"])
            glued &= token["gap"] == GLUED
            all_known &= (token["kind"] >= STOP) | known[w]
            if not (all_known | glued):
                break
            phrase = add_word(phrase, arrays.words[w])
            keys[count, 0] = combine(phrase.folded, SPELLED)
            keys[count, 1] = combine(phrase.loose, SPELLED)
            keys[count, 2], owners[count] = combine(phrase.bag, BAG), r
            count += np.uint64(token["kind"] < STOP)
    return _Phrases(keys[:count], owners[:count], numbers[:0])


@kernel
def _sift(lexicon: Table, keys: Keys, runs: Ints, is_hopeful: Mask) -> None:
    for p in range(len(runs)):
        is_spelled = may_have(lexicon, keys[p, 0]) | may_have(lexicon, keys[p, 1])
        is_hopeful[runs[p]] |= is_spelled | may_have(lexicon, keys[p, 2])


@tiny_step
def quality_of(lexicon: Table, phrase: Phrase, has_capitals: bool, held_out: int) -> int:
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
            closeness = BY_STEMS if attempt == 2 else SAME_CASE if same_case else OTHER_CASE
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
        if token["kind"] >= STOP:
            continue
        quality = quality_of(lexicon, phrase, has_capitals, held_out)
        if quality:
            best_end, best = i + 1, quality
    return best_end, best


@kernel
def longer_names(
    arrays: Tokens, runs: Records, lexicon: Table, known: Mask, cross_fit: bool, longest: int
) -> Ints:
    """The start, end and quality of the longest name of several tokens that starts each run."""
    names, found = np.empty((len(runs), 3), np.int32), 0
    for run in runs:
        held_out = arrays.tokens[run["start"]]["document"] if cross_fit else SHARED
        end, quality = _longest_name(arrays, lexicon, known, run, held_out, longest)
        if end:
            names[found, 0], names[found, 1], names[found, 2] = run["start"], end, quality
            found += 1
    return names[:found]
