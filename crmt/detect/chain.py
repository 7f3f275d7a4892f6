"""A linear-chain CRF's weights as arrays, and span probabilities for a whole batch from them."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from crmt.detect.matches import CHANNELS
from crmt.detect.spans import SPAN
from crmt.kernels import NO_KEY, Array, Table, combine, find, kernel, step
from crmt.storage.arrays import load_array, load_table, save_array, save_table
from crmt.text.tokens import Tokens

TAGS = "OBI"
OUTSIDE, BEGIN, INSIDE = range(3)
# A word's features bear on tags up to two tokens away, and a token's codes up to one.
WORD_REACH = 2
CODE_REACH = 1
# Weights are those of B and I less that of O, by the distance from the feature to the tag.
WEIGHT = np.dtype([("key", "u8"), ("weights", "f4", (2 * WORD_REACH + 1, 2))])

ROOT, SHAPE, ENDING, VOCABULARY, HEADWORD, PARTNER = range(6)
FOLDED, CASED, CORE, SHORT_ENDING, LONG_ENDING, OPENING = range(6, 12)
WORD_FEATURES = 12
_LONGEST_SPAN = 24


class Chain(NamedTuple):
    word_weights: Table
    code_weights: Array
    """By channel, code, distance and tag."""
    transitions: Array

    def save(self, folder: Path) -> None:
        save_table(folder, "words", self.word_weights)
        save_array(folder, "codes", self.code_weights)
        save_array(folder, "transitions", self.transitions)

    @classmethod
    def load(cls, folder: Path) -> Self:
        codes, transitions = load_array(folder, "codes"), load_array(folder, "transitions")
        return cls(load_table(folder, "words"), codes, transitions)

    def spans(self, arrays: Tokens, features: Array, codes: Array, floor: float) -> Array:
        """Every span whose probability of being exactly a mention is at least `floor`."""
        scores = _token_scores(arrays, features, codes, self.word_weights, self.code_weights)
        return _probable_spans(arrays.sentences, np.exp(scores), np.exp(self.transitions), floor)


@kernel
def word_features(words: Array, familiarity: Array) -> Array:
    """The keys of each word's features; 0 where it lacks one."""
    keys = np.zeros((len(words), WORD_FEATURES), np.uint64)
    for w in range(len(words)):
        word, values = words[w], keys[w]
        values[ROOT], values[SHAPE] = word["root"], word["shape"]
        values[ENDING] = word["affixes"][1]
        values[VOCABULARY] = 1 + np.int64(familiarity[w, 0]) + 8 * word["kind"]
        values[HEADWORD], values[PARTNER] = familiarity[w, 1], familiarity[w, 2]
        values[FOLDED] = word["folded"]
        values[CASED] = word["cased"] if word["cased"] != word["folded"] else NO_KEY
        values[CORE] = words[word["core"]]["root"] if word["core"] >= 0 else NO_KEY
        values[SHORT_ENDING], values[LONG_ENDING] = word["affixes"][0], word["affixes"][2]
        values[OPENING] = word["affixes"][3]
        for feature in range(WORD_FEATURES):
            if values[feature] != NO_KEY:
                values[feature] = combine(values[feature], np.uint64(feature))
    return keys


@kernel
def _token_scores(
    arrays: Tokens, features: Array, codes: Array, word_weights: Table, code_weights: Array
) -> Array:
    width = 2 * WORD_REACH + 1
    by_word = np.zeros((len(features), width, 2), np.float32)
    for w in range(len(features)):
        for key in features[w]:
            first, last = find(word_weights, key) if key != NO_KEY else (0, 0)
            if first < last:
                weights = word_weights.entries[first]["weights"]
                for slot in range(width):
                    by_word[w, slot, 0] += weights[slot, 0]
                    by_word[w, slot, 1] += weights[slot, 1]

    tokens, sentences = arrays.tokens, arrays.sentences
    scores = np.zeros((len(tokens), 2), np.float32)
    for s in range(len(sentences) - 1):
        start, end = sentences[s], sentences[s + 1]
        for i in range(start, end):
            _spread(by_word[tokens[i]["word"]], WORD_REACH, i, start, end, scores)
            for channel in range(CHANNELS):
                code = codes[channel, i]
                if code:
                    _spread(code_weights[channel, code], CODE_REACH, i, start, end, scores)
    return scores


@step
def _spread(weights: Array, reach: int, i: int, start: int, end: int, scores: Array) -> None:
    for distance in range(-reach, reach + 1):
        if start <= i + distance < end:
            scores[i + distance, 0] += weights[distance + reach, 0]
            scores[i + distance, 1] += weights[distance + reach, 1]


@step
def _look_back(start: int, end: int, potentials: Array, moves: Array, ahead: Array) -> None:
    """The backward pass. `ahead[i]` is the weight of all that follows from B and from I at token
    i, relative to that from O."""
    begin = inside = 1.0
    for i in range(end - 1, start - 1, -1):
        begin, inside = begin * potentials[i, 0], inside * potentials[i, 1]
        ahead[i, 0], ahead[i, 1] = begin, inside
        scale = 1 / _onward(moves, OUTSIDE, begin, inside)
        begin, inside = (
            _onward(moves, BEGIN, begin, inside) * scale,
            _onward(moves, INSIDE, begin, inside) * scale,
        )


@step
def _onward(moves: Array, tag: int, begin: float, inside: float) -> float:
    return float(moves[tag, OUTSIDE] + moves[tag, BEGIN] * begin + moves[tag, INSIDE] * inside)


@kernel
def _probable_spans(sentences: Array, potentials: Array, moves: Array, floor: float) -> Array:
    ahead = np.empty((len(potentials), 2))
    spans = np.empty(_LONGEST_SPAN + len(potentials) // 4, SPAN)
    count = 0
    for s in range(len(sentences) - 1):
        start, end = sentences[s], sentences[s + 1]
        _look_back(start, end, potentials, moves, ahead)
        if count + (end - start) * _LONGEST_SPAN > len(spans):
            spans = np.concatenate(
                (spans, np.empty(len(spans) + (end - start) * _LONGEST_SPAN, SPAN))
            )
        # The forward pass: the weights of B and I given the tokens before, relative to O.
        begin = inside = 1.0
        for i in range(start, end):
            with_begin, with_inside = begin * ahead[i, 0], inside * ahead[i, 1]
            total = 1 + with_begin + with_inside
            if with_begin >= floor * total:
                count = _spans_from(i, end, with_begin / total, ahead, moves, floor, spans, count)
            begin, inside = begin * potentials[i, 0], inside * potentials[i, 1]
            scale = 1 / _onward(moves.T, OUTSIDE, begin, inside)
            begin, inside = (
                _onward(moves.T, BEGIN, begin, inside) * scale,
                _onward(moves.T, INSIDE, begin, inside) * scale,
            )
    return spans[:count].copy()


@step
def _spans_from(
    start: int,
    limit: int,
    mass: float,
    ahead: Array,
    moves: Array,
    floor: float,
    spans: Array,
    count: int,
) -> int:
    """Share out the probability that a mention begins at `start` among its possible ends."""
    tag = BEGIN
    for end in range(start + 1, min(limit, start + _LONGEST_SPAN) + 1):
        goes_on = 0.0
        if end < limit:
            begin, inside = ahead[end, 0], ahead[end, 1]
            goes_on = moves[tag, INSIDE] * inside / _onward(moves, tag, begin, inside)
        if mass * (1 - goes_on) >= floor:
            span = spans[count]
            span["start"], span["end"], span["probability"] = start, end, mass * (1 - goes_on)
            count += 1
        mass, tag = mass * goes_on, INSIDE
        if mass < floor:
            break
    return count
