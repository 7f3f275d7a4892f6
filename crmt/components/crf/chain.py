"""A linear-chain CRF's weights as arrays, and span probabilities for a whole batch from them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from crmt.components.frequencies import level_of
from crmt.components.matches import CHANNEL_NAMES, CHANNELS
from crmt.components.spans import SPAN
from crmt.jit.arrays import grown
from crmt.jit.compiler import kernel, step, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, find, read_only
from crmt.jit.types import Floats, Ints, Keys, Records
from crmt.storage.arrays import load_array, load_table, save_array, save_table
from crmt.text.tokens import Tokens

TAGS = "OBI"
OUTSIDE, BEGIN, INSIDE = range(3)
# A word's features bear on tags up to two tokens away, and a token's codes up to one.
WORD_REACH = 2
CODE_REACH = 1
# Weights are those of B and I less that of O, by the distance from the feature to the tag.
WEIGHT = np.dtype([("key", "u8"), ("weights", "f4", (2 * WORD_REACH + 1, 2))])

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
    """By channel, code, distance and tag."""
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

    def spans(
        self, arrays: Tokens, features: Keys, codes: Ints, floor: float, longest: int
    ) -> Records:
        """Every span whose probability of being exactly a mention is at least `floor`."""
        word_scores = _word_scores(features, self.word_weights)
        scores = _token_scores(arrays, word_scores, codes, self.code_weights)
        potentials, moves = np.exp(scores, out=scores), np.exp(self.transitions)
        return _probable_spans(arrays.sentences, potentials, moves, floor, longest)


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
def _word_scores(features: Keys, word_weights: Table) -> Floats:
    scores = np.zeros((len(features), 2 * WORD_REACH + 1, 2), np.float32)
    for w in range(len(features)):
        for feature in range(WORD_FEATURES):
            first, last = find(word_weights, features[w, feature])
            if first < last:
                weights = word_weights.entries[first]["weights"]
                for slot in range(2 * WORD_REACH + 1):
                    scores[w, slot, 0] += weights[slot, 0]
                    scores[w, slot, 1] += weights[slot, 1]
    return scores


@tiny_step
def _add_codes(codes: Ints, weights: Floats, start: int, end: int, scores: Floats) -> None:
    for i in range(start, end):
        code = codes[np.uint64(i)]
        if not code:
            continue
        for distance in range(-CODE_REACH, CODE_REACH + 1):
            if start <= i + distance < end:
                scores[np.uint64(i + distance), 0] += weights[code, distance + CODE_REACH, 0]
                scores[np.uint64(i + distance), 1] += weights[code, distance + CODE_REACH, 1]


@kernel
def _token_scores(arrays: Tokens, word_scores: Floats, codes: Ints, code_weights: Floats) -> Floats:
    # Unsigned indexes spare Numba its test for negative ones.
    tokens, sentences = arrays.tokens, arrays.sentences
    scores = np.empty((len(tokens), 2), np.float32)
    for s in range(len(sentences) - 1):
        start, end = sentences[s], sentences[s + 1]
        for i in range(start, end):
            begin = inside = np.float32(0)
            for distance in range(-WORD_REACH, WORD_REACH + 1):
                if start <= i - distance < end:
                    w = np.uint32(tokens[np.uint64(i - distance)]["word"])
                    begin += word_scores[w, distance + WORD_REACH, 0]
                    inside += word_scores[w, distance + WORD_REACH, 1]
            scores[np.uint64(i), 0], scores[np.uint64(i), 1] = begin, inside
        for channel in range(CHANNELS):
            _add_codes(codes[channel], code_weights[channel], start, end, scores)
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
