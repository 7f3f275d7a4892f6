"""Varying a name as writers do, so that the network learns to see through inflection."""

import random
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from operator import eq

_LEAST_STEM = 3
_CONTEXT = 1
_LONGEST_ENDING = 10
_PLURALS = [("y", "ies"), ("us", "i"), ("um", "a"), ("a", "ae"), ("is", "es"), ("x", "xes")]


class Noise:
    """Besides plurals and spacing, it swaps the endings that the corpus's mentions swap."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        """`pairs` are plain mentions, each with the joined name that it translates to."""
        self._endings: dict[str, list[str]] = defaultdict(list)
        for name_ending, ending in _PLURALS:
            self._endings[name_ending].append(ending)
        for mention, name in pairs:
            shared = len(list(takewhile(bool, map(eq, mention.replace(" ", ""), name))))
            name_ending, ending = name[shared - _CONTEXT :], _after(mention, shared - _CONTEXT)
            is_short = max(len(name_ending), len(ending)) <= _LONGEST_ENDING
            if shared >= _LEAST_STEM and is_short and ending != name_ending:
                self._endings[name_ending].append(ending)

    def vary(self, name: str, generator: random.Random) -> str:
        chance = generator.random()
        if chance < 0.1:
            name += "s"
        elif chance < 0.5:
            name = self._inflected(name, generator)
        if generator.random() < 0.15:
            name = _respaced(name, generator)
        return name

    def _inflected(self, name: str, generator: random.Random) -> str:
        starts = range(max(_LEAST_STEM - _CONTEXT, len(name) - _LONGEST_ENDING - 1), len(name))
        options = [
            (start, endings)
            for start in starts
            if name[start] != " " and (endings := self._endings.get(name[start:].replace(" ", "")))
        ]
        if not options:
            return name
        [(start, endings)] = generator.choices(options, [len(endings) for _, endings in options])
        return name[:start] + generator.choice(endings)


def _after(text: str, letters: int) -> str:
    """What follows that many characters, not counting spaces."""
    positions = [position for position, character in enumerate(text) if character != " "]
    return text[positions[letters] :] if 0 <= letters < len(positions) else ""


def _respaced(name: str, generator: random.Random) -> str:
    """With one space fewer, or with one more before a number."""
    positions = [
        position
        for position in range(1, len(name))
        if name[position] == " " or (name[position].isdigit() and name[position - 1].isalpha())
    ]
    if not positions:
        return name
    position = generator.choice(positions)
    return name[:position] + (
        name[position + 1 :] if name[position] == " " else " " + name[position:]
    )
