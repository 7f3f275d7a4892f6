"""Abbreviations that a document defines, and where they recur.

A definition is "long form (SF)", "SF (long form)" or, in a legend, "SF, long form;".
Letters are matched from right to left, as Schwartz and Hearst (2003) describe.
"""

import numpy as np

from crmt.jit.compiler import kernel, step
from crmt.jit.hashing import NO_KEY, combine, number_keys
from crmt.jit.types import Ints, Key, Keys, Record, Records
from crmt.text.tokens import GLUED, Tokenised, Tokens
from crmt.text.words import CLOSER, COMMA, CONTENT, LOWER, NUMBER, OPENER, PERIOD, SEMICOLON, UPPER

# One record a token. It is filled on the first token of a short or a long form.
FORM = np.dtype([("end", "i4"), ("other_start", "i4"), ("other_end", "i4"), ("role", "i4")])
NEITHER, SHORT, LONG = range(3)

_MOST_SHORT_TOKENS = 6
_MOST_SHORT_CHARACTERS = 12
_MOST_GLOSSED_CHARACTERS = 6
_MOST_GLOSS_TOKENS = 12
_MOST_LONG_TOKENS = 64


def find_abbreviations(tokenised: Tokenised) -> Records:
    """A FORM record for each token. A short form has its first definition in all its document."""
    arrays = tokenised.arrays
    forms = np.zeros(len(arrays.tokens), FORM)
    openings = _mark_long_forms(arrays, tokenised.characters, forms)
    _mark_short_forms(arrays, number_keys(openings)[0], forms)
    return forms


@step
def _short_form_end(arrays: Tokens, start: int) -> int:
    """Where a short form ends that starts at this token, just inside a bracket; 0 if none does."""
    tokens, words = arrays.tokens, arrays.words
    limit = min(arrays.sentences[tokens[start - 1]["sentence"] + 1], start + _MOST_SHORT_TOKENS + 1)
    spaces = letters = 0
    for i in range(start, limit):
        word = words[tokens[i]["word"]]
        if word["kind"] in (CLOSER, COMMA, SEMICOLON):
            length = tokens[i - 1]["end"] - tokens[start]["start"]
            first = words[tokens[start]["word"]]
            is_word = i == start + 1 and first["case"] == LOWER and length > 5
            fits = letters and length <= _MOST_SHORT_CHARACTERS and spaces <= 1 and not is_word
            return i if fits and first["kind"] <= NUMBER else 0
        # A year or a full stop gives a citation away.
        if word["kind"] in (OPENER, PERIOD) or (word["kind"] == NUMBER and word["length"] >= 4):
            return 0
        letters += word["kind"] == CONTENT
        spaces += i > start and tokens[i]["gap"] != GLUED
    return 0


@step
def _latin_letter(code: int) -> int:
    """The lower-case form of an ASCII letter, else 0."""
    return code | 32 if ord("a") <= (code | 32) <= ord("z") else 0


@step
def _long_form_start(arrays: Tokens, characters: Ints, start: int, end: int, long_end: int) -> int:
    """The first token of a long form for this short form that ends at `long_end`, or -1."""
    tokens, words = arrays.tokens, arrays.words
    first, last = tokens[start]["start"], tokens[end - 1]["end"] - 1
    while first < last and not _latin_letter(characters[first]):
        first += 1
    if last > first + 1 and characters[last] == ord("s"):
        last -= 1
    words_left = min(last - first + 6, 2 * (last - first + 1))
    wanted = last
    earliest = max(arrays.sentences[tokens[start]["sentence"]], long_end - _MOST_LONG_TOKENS)
    for i in range(long_end - 1, earliest - 1, -1):
        if words[tokens[i]["word"]]["kind"] in (OPENER, CLOSER) or not words_left:
            break
        for position in range(tokens[i]["end"] - 1, tokens[i]["start"] - 1, -1):
            while wanted > first and not _latin_letter(characters[wanted]):
                wanted -= 1
            letter = _latin_letter(characters[position])
            if not letter or letter != _latin_letter(characters[wanted]):
                continue
            if wanted > first:
                wanted -= 1
            elif position == tokens[i]["start"]:
                is_longer = tokens[long_end - 1]["end"] - position > last - first + 3
                return i if is_longer else -1
        words_left -= tokens[i]["gap"] != GLUED
    return -1


@step
def _glossed_short_form(arrays: Tokens, i: int) -> tuple[int, int]:
    """For "SF (long form)" and a legend's "SF, long form;", given the token after the short form:
    the short form's start and the long form's end. The start is -1 if they do not fit."""
    tokens, words = arrays.tokens, arrays.words
    low, high = arrays.sentences[tokens[i]["sentence"]], arrays.sentences[tokens[i]["sentence"] + 1]
    start, has_capitals = i, False
    while start > low and (start == i or tokens[start]["gap"] == GLUED):
        word = words[tokens[start - 1]["word"]]
        if word["kind"] > NUMBER:
            break
        start, has_capitals = start - 1, has_capitals or word["case"] == UPPER
    is_listed = start == low or words[tokens[start - 1]["word"]]["kind"] in (SEMICOLON, OPENER)
    length = tokens[i - 1]["end"] - tokens[start]["start"]
    if start == i or not (has_capitals or is_listed) or length > _MOST_GLOSSED_CHARACTERS:
        return -1, 0
    if not is_listed and words[tokens[i]["word"]]["kind"] != OPENER:
        return -1, 0
    for end in range(i + 1, min(high, i + _MOST_GLOSS_TOKENS)):
        if OPENER <= words[tokens[end]["word"]]["kind"] <= PERIOD:
            return start, end
    return -1, 0


@step
def _define(form: Record, long_end: int, short_start: int, short_end: int) -> None:
    form["end"], form["role"] = long_end, LONG
    form["other_start"], form["other_end"] = short_start, short_end


@step
def _opening(arrays: Tokens, i: int) -> Key:
    token = arrays.tokens[i]
    word = arrays.words[token["word"]]
    return combine(word["stem"] + np.uint64(word["case"] == LOWER), np.uint64(token["document"]))


@kernel
def _mark_long_forms(arrays: Tokens, characters: Ints, forms: Records) -> Keys:
    """Fill in the long forms. Returns a key a token, equal where the same short form may start."""
    tokens, words = arrays.tokens, arrays.words
    openings = np.full(len(tokens), NO_KEY)
    for i in range(len(tokens)):
        openings[i] = _opening(arrays, i)
        kind = words[tokens[i]["word"]]["kind"]
        if kind not in (OPENER, COMMA, SEMICOLON) or not 0 < i < len(tokens) - 1:
            continue
        if kind == OPENER and tokens[i]["gap"] != GLUED:
            end = _short_form_end(arrays, i + 1)
            start = _long_form_start(arrays, characters, i + 1, end, i) if end else -1
            if start >= 0:
                _define(forms[start], i, i + 1, end)
                continue
        start, end = _glossed_short_form(arrays, i)
        if start >= 0 and _long_form_start(arrays, characters, start, i, end) == i + 1:
            _define(forms[i + 1], end, start, i)
    return openings


@step
def _repeats(arrays: Tokens, i: int, start: int, end: int) -> bool:
    tokens, words = arrays.tokens, arrays.words
    if i + end - start > arrays.sentences[tokens[i]["sentence"] + 1]:
        return False
    for k in range(end - start):
        if words[tokens[i + k]["word"]]["stem"] != words[tokens[start + k]["word"]]["stem"]:
            return False
    return True


@kernel
def _mark_short_forms(arrays: Tokens, openings: Ints, forms: Records) -> None:
    # Chains of the long forms whose short forms open alike, without repeats.
    first_long = np.full(len(forms), -1, np.int32)
    next_long = np.full(len(forms), -1, np.int32)
    for i in range(len(forms)):
        if forms[i]["role"] != LONG:
            continue
        start, end = forms[i]["other_start"], forms[i]["other_end"]
        long = first_long[openings[start]]
        while long >= 0 and not (
            forms[long]["other_end"] - forms[long]["other_start"] == end - start
            and _repeats(arrays, start, forms[long]["other_start"], forms[long]["other_end"])
        ):
            long = next_long[long]
        if long < 0:
            next_long[i], first_long[openings[start]] = first_long[openings[start]], i

    for i in range(len(forms)):
        form, long = forms[i], first_long[openings[i]]
        while long >= 0 and form["role"] != LONG:
            start, end = forms[long]["other_start"], forms[long]["other_end"]
            if i + end - start > form["end"] and _repeats(arrays, i, start, end):
                form["end"], form["role"] = i + end - start, SHORT
                form["other_start"], form["other_end"] = long, forms[long]["end"]
            long = next_long[long]
