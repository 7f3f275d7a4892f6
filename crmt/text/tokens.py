"""Tokens and sentences for a batch of texts, as flat arrays.

A token is a run of letters, a run of digits, a Greek letter or one other character. A run of
letters also ends where lower case turns to upper, so `XpdTTD` and `hPLAP` are two tokens each.
"""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crmt.jit.arrays import joined
from crmt.jit.compiler import kernel, step
from crmt.jit.hashing import BASE, NO_KEY, combine, number_keys
from crmt.jit.types import Ints, Keys, Records
from crmt.text.word_store import StoredWords, store_words
from crmt.text.words import CAPITALISED, CLOSER, LONGEST_WORD, LOWER, NUMBER, PERIOD

TOKEN = np.dtype(
    [
        ("start", "i4"),  # offsets into the joined text of the batch
        ("end", "i4"),
        ("word", "i4"),
        ("document", "i4"),
        ("sentence", "i4"),
        ("kind", "u1"),  # its word's, kept here for the inner loops
        ("gap", "u1"),  # what comes before the token
    ],
    align=True,
)
GLUED, SPACE, NEW_LINE, NEW_PARAGRAPH = range(4)

_UNKNOWN, _BLANK, _BREAK, _BARRIER, _MARK, _SMALL, _CAPITAL, _DIGIT, _SINGLE = range(9)
_classes = np.zeros(0x110000, np.uint8)


class Tokens(NamedTuple):
    """The arrays that kernels read."""

    tokens: Records
    words: Records
    sentences: Ints
    """The first token of each sentence, then the number of tokens."""


class Tokenised(NamedTuple):
    text: str
    """The texts, joined by line breaks."""
    characters: Ints
    offsets: Ints
    """Where each text starts in `text`, then one past its end."""
    arrays: Tokens
    stored: StoredWords


def tokenise(texts: Sequence[str]) -> Tokenised:
    text = "\n".join(texts)
    characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    offsets = np.cumsum([0, *(len(one) + 1 for one in texts)])
    classes = _classify(characters)
    tokens = np.empty(np.count_nonzero(classes > _MARK), TOKEN)
    keys = np.empty(len(tokens), np.uint64)
    count = _split(characters, classes, offsets, tokens, keys)
    tokens = joined([tokens[:count]])  # A quick copy, which frees the spare rows.
    tokens["word"], firsts = number_keys(keys[:count])
    starts, ends = tokens["start"][firsts], tokens["end"][firsts]
    places = zip(starts.tolist(), np.minimum(ends, starts + LONGEST_WORD).tolist(), strict=True)
    stored = store_words([text[start:end] for start, end in places])
    words = stored.records()
    tokens["kind"] = words["kind"][tokens["word"]]
    sentences = _number_sentences(tokens, words)
    return Tokenised(text, characters, offsets, Tokens(tokens, words, sentences), stored)


def _classify(characters: Ints) -> Ints:
    classes = _classes.take(characters)
    if classes.all():
        return classes
    for code in np.unique(characters[classes == _UNKNOWN]).tolist():
        _classes[code] = _class_of(chr(code))
    return _classes.take(characters)


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    if character in "\n\f\u2028\u2029":
        return _BREAK
    # No output can encode half a character, so no mention may reach across one.
    if category == "Cs":
        return _BARRIER
    if character.isspace() or category == "Cc" or character in "\u200b\ufeff":
        return _BLANK
    if category in ("Mn", "Cf"):
        return _MARK
    if character.isdigit():
        return _DIGIT
    if category not in ("Ll", "Lu") or "\u0370" <= character <= "\u03ff" or character in "µß":
        return _SINGLE
    return _CAPITAL if character.isupper() else _SMALL


@step
def _continues(previous: int, current: int) -> bool:
    if current == _MARK:
        return True
    if previous == _CAPITAL:
        return current in (_CAPITAL, _SMALL)
    return current == previous and current != _SINGLE


@kernel
def _split(characters: Ints, classes: Ints, offsets: Ints, tokens: Records, keys: Keys) -> int:
    count = 0
    for document in range(len(offsets) - 1):
        i, limit = offsets[document], offsets[document + 1] - 1
        gap = NEW_PARAGRAPH
        while i < limit:
            previous = classes[i]
            if previous <= _MARK:
                gap = NEW_PARAGRAPH if previous == _BARRIER else max(gap, SPACE)
                if previous == _BREAK:
                    gap = min(gap + 1, NEW_PARAGRAPH)
                i += 1
                continue
            token = tokens[count]
            token["start"], token["document"], token["gap"] = i, document, gap
            key = np.uint64(characters[i])
            i += 1
            while i < limit and _continues(previous, classes[i]):
                key = key * BASE + np.uint64(characters[i])
                previous = previous if classes[i] == _MARK else classes[i]
                i += 1
            token["end"], keys[count] = i, combine(key, NO_KEY)
            count += 1
            gap = GLUED
    return count


@step
def _opens_sentence(tokens: Records, words: Records, i: int) -> bool:
    gap = tokens[i]["gap"]
    if gap in (GLUED, NEW_PARAGRAPH):
        return bool(gap == NEW_PARAGRAPH)
    word, previous = words[tokens[i]["word"]], words[tokens[i - 1]["word"]]
    if gap == NEW_LINE:
        # Hard-wrapped text goes on in lower case.
        return bool(word["case"] != LOWER or previous["kind"] == PERIOD)
    if previous["kind"] != PERIOD or word["case"] == LOWER or word["kind"] == NUMBER:
        return False
    if tokens[i - 1]["gap"] == NEW_PARAGRAPH:
        return True
    before = words[tokens[i - 2]["word"]]
    is_initial = before["length"] == 1 and before["case"] == CAPITALISED
    return bool(word["kind"] != CLOSER and not (is_initial and word["length"] == 1))


@kernel
def _number_sentences(tokens: Records, words: Records) -> Ints:
    sentences = np.empty(len(tokens) + 1, np.int32)
    count = 0
    for i in range(len(tokens)):
        if _opens_sentence(tokens, words, i):
            sentences[count] = i
            count += 1
        tokens[i]["sentence"] = count - 1
    sentences[count] = len(tokens)
    return sentences[: count + 1]
