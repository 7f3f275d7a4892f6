"""The keys by which a run of tokens is looked up."""

from typing import NamedTuple

from crmt.jit.compiler import step, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.types import Key, Record, Records


class Phrase(NamedTuple):
    """The three spellings ignore spaces and punctuation, so `TGF-β` is `TGFbeta`."""

    cased: Key
    folded: Key
    loose: Key
    bag: Key
    """The stems in any order, without stop words: `death of cells` is `cell death`."""


@tiny_step
def empty_phrase() -> Phrase:
    return Phrase(NO_KEY, NO_KEY, NO_KEY, NO_KEY)


@tiny_step
def add_word(phrase: Phrase, word: Record) -> Phrase:
    return Phrase(
        phrase.cased * word["cased_power"] + word["cased"],
        phrase.folded * word["folded_power"] + word["folded"],
        phrase.loose * word["loose_power"] + word["loose"],
        phrase.bag + word["bag"],
    )


@tiny_step
def add_tokens(phrase: Phrase, tokens: Records, words: Records, start: int, end: int) -> Phrase:
    for i in range(start, end):
        phrase = add_word(phrase, words[tokens[i]["word"]])
    return phrase


@step
def wordless_phrase(tokens: Records, words: Records, start: int, end: int) -> Phrase:
    """A phrase of signs alone is spelled by them, as each "-" in "Trp53-/-" is."""
    key = NO_KEY
    for i in range(start, end):
        key = combine(key, words[tokens[i]["word"]]["stem"])
    return Phrase(key, key, key, key)
