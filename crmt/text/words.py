"""What is known of a distinct word. It is worked out once, for all its tokens and all sets."""

import re

import numpy as np

from crmt.jit.compiler import kernel, step
from crmt.jit.hashing import BASE, NO_KEY, combine
from crmt.jit.types import Ints, Key, Records
from crmt.text import spelling

# The kinds of word. Up to STOP, a word is part of a name's spelling.
CONTENT, NUMBER, CONJUNCTION, STOP = range(4)
OPENER, CLOSER, COMMA, SEMICOLON, PERIOD, HYPHEN, SLASH, SYMBOL = range(4, 12)
# The letter cases.
UNCASED, LOWER, CAPITALISED, UPPER = range(4)

WORD = np.dtype(
    [
        # Polynomial hashes: `hash * power + next hash` is the hash of two words run together.
        ("cased", "u8"),
        ("cased_power", "u8"),
        ("folded", "u8"),
        ("folded_power", "u8"),
        ("loose", "u8"),
        ("loose_power", "u8"),
        ("stem", "u8"),
        # The stem again, or 0 for stop words and punctuation. A phrase's bag is the sum of these.
        ("bag", "u8"),
        ("shape", "u8"),
        ("affixes", "u8", (4,)),
        ("core", "i4"),  # the word that is left without the prefix, or -1
        ("length", "i4"),
        ("prefix_length", "u1"),
        ("kind", "u1"),
        ("case", "u1"),
    ],
    align=True,
)

LONGEST_WORD = 64
"""Only so many characters of a word are read."""
_SHAPES = str.maketrans("abcdefghijklmnopqrstuvwxyz0123456789", "a" * 26 + "0" * 10)
_KINDS = (
    dict.fromkeys(spelling.STOP_WORDS, STOP)
    | dict.fromkeys(spelling.CONJUNCTIONS, CONJUNCTION)
    | dict.fromkeys("([{", OPENER)
    | dict.fromkeys(")]}", CLOSER)
    | {",": COMMA, ";": SEMICOLON, ":": SEMICOLON}
    | dict.fromkeys(".?!", PERIOD)
    | {"-": HYPHEN, "_": HYPHEN, "/": SLASH, "+": CONTENT}
)
_ACRONYM_PLURAL = re.compile(r"[A-Z]{2,}s")
_END_OF_NUMBER = "#"


def describe_words(words: list[str]) -> Records:
    """A WORD record for each word, followed by one for the core of each prefixed word."""
    descriptions = [_describe(word[:LONGEST_WORD]) for word in words]
    prefixed = [i for i, description in enumerate(descriptions) if description[0]]
    descriptions += [_describe(words[i][descriptions[i][0] : LONGEST_WORD]) for i in prefixed]
    records = np.zeros(len(descriptions), WORD)
    _hash_descriptions(np.frombuffer(b"".join(descriptions), np.uint8), records)
    records["core"] = -1
    records["core"][prefixed] = np.arange(len(words), len(records))
    return records


def _describe(word: str) -> bytes:
    """Four numbers, then five spellings that each end in a zero byte."""
    folded = spelling.fold(word)
    case = _case_of(word)
    kind = _KINDS.get(folded, NUMBER if folded.isdigit() else CONTENT)
    if kind in (STOP, CONJUNCTION) and case == UPPER:
        kind = CONTENT
    if kind == CONTENT and folded != "+" and not folded.isalnum():
        kind = SYMBOL
    singular = folded[:-1] if case == UPPER and _ACRONYM_PLURAL.fullmatch(word) else folded
    loose = spelling.loosen(singular)
    stem = spelling.stem(loose)
    shape = f"{case}{folded[:5].translate(_SHAPES)}{'' if word.isascii() or kind else '*'}"
    numbers = bytes((spelling.prefix_length(word), kind, case, len(word)))
    if not folded.isalpha():
        # Ending each number keeps "4/6" apart from "46".
        word, folded = (s + _END_OF_NUMBER if s.isdigit() else s for s in (word, folded))
    loose += _END_OF_NUMBER if loose.isdigit() else ""
    return numbers + f"{word}\0{folded}\0{loose}\0{stem}\0{shape}\0".encode(errors="replace")


def _case_of(word: str) -> int:
    if word.islower():
        return LOWER
    if not word[:1].isupper():
        return UNCASED
    return CAPITALISED if word.istitle() else UPPER


@step
def _hash_bytes(data: Ints, start: int, end: int) -> tuple[Key, Key]:
    value, power = NO_KEY, np.uint64(1)
    for i in range(start, end):
        value = value * BASE + np.uint64(data[i])
        power *= BASE
    return value, power


@step
def _end_of_field(data: Ints, start: int) -> int:
    while data[start]:
        start += 1
    return start


@kernel
def _hash_descriptions(data: Ints, words: Records) -> None:
    start = 0
    for word in words:
        word["prefix_length"], word["kind"] = data[start], data[start + 1]
        word["case"], word["length"] = data[start + 2], data[start + 3]
        end = start + 3
        for field in range(5):
            start, end = end + 1, _end_of_field(data, end + 1)
            value, power = _hash_bytes(data, start, end)
            if field < 3 and word["kind"] > STOP:
                value, power = NO_KEY, np.uint64(1)
            if field == 0:
                word["cased"], word["cased_power"] = value, power
            elif field == 1:
                word["folded"], word["folded_power"] = value, power
                if end - start > 3:
                    word["affixes"][0] = _hash_bytes(data, end - 2, end)[0]
                    word["affixes"][1] = _hash_bytes(data, end - 3, end)[0]
                if end - start > 5:
                    word["affixes"][2] = _hash_bytes(data, end - 5, end)[0]
                    word["affixes"][3] = _hash_bytes(data, start, start + 4)[0]
            elif field == 2:
                word["loose"], word["loose_power"] = value, power
            elif field == 3:
                word["stem"] = combine(value, power)
                word["bag"] = word["stem"] if word["kind"] < STOP else NO_KEY
            else:
                word["shape"] = value
        start = end + 1
