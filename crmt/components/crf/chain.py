"""A linear-chain CRF's weights as arrays, and span probabilities for a whole batch from them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from crmt.components.frequencies import level_of
from crmt.components.matches import CHANNEL_NAMES, CHANNELS, CODES
from crmt.components.spans import SPAN
from crmt.jit.arrays import grown
from crmt.jit.compiler import kernel, step, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, find_each, read_only
from crmt.jit.types import Array, Floats, Ints, Keys, Records
from crmt.storage.arrays import load_array, load_table, save_array, save_table
from crmt.text.batch import Batch

TAGS = "OBI"
OUTSIDE, BEGIN, INSIDE = range(3)
# A word's features bear on tags up to two tokens away, and a token's codes up to one.
WORD_REACH = 2
CODE_REACH = 1
_WORD_SLOTS, _CODE_SLOTS = 2 * WORD_REACH + 1, 2 * CODE_REACH + 1
# Weights are those of B and I less that of O, by the distance from the feature to the tag.
WEIGHT = np.dtype([("key", "u8"), ("weights", "f4", (_WORD_SLOTS, 2))])

WORD_FEATURE_NAMES = (
    *("stem", "shape", "ending", "vocabulary", "headword", "partner"),
    *("folded", "cased", "core", "short_ending", "long_ending", "opening"),
    *("frequency", "size"),
)
STEM, SHAPE, ENDING, VOCABULARY, HEADWORD, PARTNER = range(6)
FOLDED, CASED, CORE, SHORT_ENDING, LONG_ENDING, OPENING = range(6, 12)
FREQUENCY, SIZE = range(12, 14)
WORD_FEATURES = len(WORD_FEATURE_NAMES)
_SMALLEST = 1e-100
_TAGS = np.dtype([("outside", "f8"), ("begin", "f8"), ("inside", "f8")])

Weights = tuple[float, float, float]
"""One for each tag."""
Moves = tuple[Weights, Weights, Weights]
"""From each tag to each. Unlike an array, these stay in registers."""


class Chain(NamedTuple):
    word_weights: Table
    code_weights: Floats
    """By channel, code, distance and tag. Those of code 0 are zeros."""
    transitions: Floats

    def save(self, folder: Path) -> None:
        save_table(folder, "words", self.word_weights)
        save_array(folder, "codes", self.code_weights)
        save_array(folder, "transitions", self.transitions)

    @classmethod
    def load(cls, folder: Path, channels: Sequence[str]) -> Self:
        """`channels` names those that it was trained with. Any others get no weight."""
        stored = load_array(folder, "codes")
        codes = np.zeros((CHANNELS, *stored.shape[1:]), np.float32)
        codes[list(map(CHANNEL_NAMES.index, channels))] = stored
        return cls(load_table(folder, "words"), read_only(codes), load_array(folder, "transitions"))

    def word_scores(self, features: Keys) -> Floats:
        """For each word, the sum of its features' weights."""
        places, entries = find_each(self.word_weights, features.ravel())
        return _word_scores(len(features), places, entries, self.word_weights.entries)

    def spans(
        self, batch: Batch, word_scores: Floats, codes: Ints, floor: float, longest: int
    ) -> Records:
        """Every span whose probability of being exactly a mention is at least `floor`."""
        sentences, words = batch.arrays.sentences, batch.word_numbers
        by_word, by_code = _paired(word_scores), _paired(self.code_weights)
        pairs = _token_scores(sentences, words, by_word, codes, by_code)
        scores = pairs.view(np.float32).reshape(-1, 2)
        potentials, moves = np.exp(scores, out=scores), np.exp(self.transitions)
        return _probable_spans(sentences, potentials, moves, floor, longest)


@kernel
def word_features(words: Records, familiarity: Keys, frequencies: Table, salts: Ints) -> Keys:
    """The keys of each word's features, each hashed with its salt; 0 where it lacks one."""
    keys = np.zeros((len(words), WORD_FEATURES), np.uint64)
    for w in range(len(words)):
        word, values = words[w], keys[w]
        values[STEM], values[SHAPE] = word["stem"], word["shape"]
        values[ENDING] = word["affixes"][1]
        values[VOCABULARY] = 1 + np.int64(familiarity[w, 0]) + 8 * word["kind"]
        values[HEADWORD], values[PARTNER] = familiarity[w, 1], familiarity[w, 2]
        values[FOLDED] = word["folded"]
        values[CASED] = word["cased"] if word["cased"] != word["folded"] else NO_KEY
        values[CORE] = words[word["core"]]["stem"] if word["core"] >= 0 else NO_KEY
        values[SHORT_ENDING], values[LONG_ENDING] = word["affixes"][0], word["affixes"][2]
        values[OPENING] = word["affixes"][3]
        levels = 16 * level_of(frequencies, word["folded"]) + level_of(frequencies, word["cased"])
        values[FREQUENCY] = 1 + levels // 32 * 32 + levels % 16 // 3 * 4 + word["case"]
        values[SIZE] = 1 + 4 * min(word["length"], 14) + word["case"]
        for feature in range(WORD_FEATURES):
            if salts[feature] < 0:
                values[feature] = NO_KEY
            elif values[feature] != NO_KEY:
                values[feature] = combine(values[feature], np.uint64(salts[feature]))
    return keys


@kernel
def _word_scores(count: int, places: Ints, numbers: Ints, entries: Records) -> Floats:
    scores = np.zeros((count, _WORD_SLOTS, 2), np.float32)
    for k in range(len(places)):
        w, weights = places[k] // np.uint32(WORD_FEATURES), entries[numbers[k]]["weights"]
        for slot in range(_WORD_SLOTS):
            scores[w, slot, 0] += weights[slot, 0]
            scores[w, slot, 1] += weights[slot, 1]
    return scores


def _paired(scores: Floats) -> Array:
    """Those of B and I as one complex number, so that one instruction adds both."""
    return scores.view(np.complex64).ravel()


@kernel
def _token_scores(
    sentences: Ints, words: Ints, by_word: Array, codes: Ints, by_code: Array
) -> Array:
    # Unsigned indexes spare Numba its test for negative ones.
    scores = np.empty(len(words), np.complex64)
    for s in range(len(sentences) - 1):
        start, end = sentences[s], sentences[s + 1]
        for i in range(start, end):
            total = np.complex64(0)
            for slot in range(_WORD_SLOTS):
                k = i + WORD_REACH - slot
                if start <= k < end:
                    total += by_word[np.uint64(words[np.uint64(k)] * _WORD_SLOTS + slot)]
            for channel in range(CHANNELS):
                for slot in range(_CODE_SLOTS - 1, -1, -1):
                    k = i + CODE_REACH - slot
                    if start <= k < end:
                        code = channel * CODES + codes[channel, np.uint64(k)]
                        total += by_code[np.uint64(code * _CODE_SLOTS + slot)]
            scores[np.uint64(i)] = total
    return scores


@tiny_step
def _as_moves(moves: Floats) -> Moves:
    return (
        (moves[OUTSIDE, OUTSIDE], moves[OUTSIDE, BEGIN], moves[OUTSIDE, INSIDE]),
        (moves[BEGIN, OUTSIDE], moves[BEGIN, BEGIN], moves[BEGIN, INSIDE]),
        (moves[INSIDE, OUTSIDE], moves[INSIDE, BEGIN], moves[INSIDE, INSIDE]),
    )


@tiny_step
def _onward(moves: Weights, weights: Weights) -> float:
    total = moves[OUTSIDE] * weights[OUTSIDE] + moves[BEGIN] * weights[BEGIN]
    return total + moves[INSIDE] * weights[INSIDE]


@tiny_step
def _advance(moves: Moves, weights: Weights) -> Weights:
    """One step along the chain. Only ratios matter, so rescale just before they would overflow."""
    outside = _onward(moves[OUTSIDE], weights)
    begin, inside = _onward(moves[BEGIN], weights), _onward(moves[INSIDE], weights)
    if _SMALLEST < outside < 1 / _SMALLEST:
        return outside, begin, inside
    return 1.0, begin / outside, inside / outside


@step
def _both_passes(potentials: Floats, transitions: Floats, behind: Records, ahead: Records) -> None:
    """Forward and backward over a sentence, in one loop so that the CPU works on both at once.

    `behind[i]` is the weight of each tag given the tokens before. `ahead[i]` is that of token i and
    all that follows it, given B and given I, relative to that given O.
    """
    moves, arrivals = _as_moves(transitions), _as_moves(transitions.T)
    forward = backward = (1.0, 1.0, 1.0)
    for i in range(len(potentials)):
        outside, begin, inside = forward
        behind[i]["outside"], behind[i]["begin"], behind[i]["inside"] = forward
        forward = _advance(arrivals, (outside, begin * potentials[i, 0], inside * potentials[i, 1]))

        k = np.uint64(len(potentials) - 1 - i)
        outside, begin, inside = backward
        begin, inside, scale = begin * potentials[k, 0], inside * potentials[k, 1], 1 / outside
        ahead[k]["begin"], ahead[k]["inside"] = begin * scale, inside * scale
        backward = _advance(moves, (outside, begin, inside))


@kernel
def _probable_spans(
    sentences: Ints, potentials: Floats, moves: Floats, floor: float, longest: int
) -> Records:
    behind, ahead = np.empty(len(potentials), _TAGS), np.empty(len(potentials), _TAGS)
    spans = np.empty(len(potentials) // 4, SPAN)
    count = 0
    for s in range(len(sentences) - 1):
        start, end = sentences[s], sentences[s + 1]
        _both_passes(potentials[start:end], moves, behind, ahead)
        room = (end - start) * longest
        if count + room > len(spans):
            spans = grown(spans, room)
        for i in range(end - start):
            with_begin = behind[i]["begin"] * ahead[i]["begin"]
            total = behind[i]["outside"] + with_begin + behind[i]["inside"] * ahead[i]["inside"]
            if with_begin >= floor * total:
                mass, own = with_begin / total, ahead[i : end - start]
                count = _spans_from(start + i, mass, own, moves, floor, longest, spans, count)
    return spans[:count]


@tiny_step
def _spans_from(
    start: int,
    mass: float,
    ahead: Records,
    moves: Floats,
    floor: float,
    longest: int,
    spans: Records,
    count: int,
) -> int:
    """Share out the probability that a mention begins at `start` among its possible ends."""
    _, onward, from_inside = _as_moves(moves)
    for size in range(1, min(len(ahead), longest) + 1):
        goes_on = 0.0
        if size < len(ahead):
            begin, inside = ahead[size]["begin"], ahead[size]["inside"]
            goes_on = onward[INSIDE] * inside / _onward(onward, (1.0, begin, inside))
        if mass * (1 - goes_on) >= floor:
            span = spans[count]
            span["start"], span["probability"] = start, mass * (1 - goes_on)
            span["gap_start"] = span["gap_end"] = span["end"] = start + size
            count += 1
        mass, onward = mass * goes_on, from_inside
        if mass < floor:
            break
    return count
