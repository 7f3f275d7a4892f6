"""More names for a vocabulary's concepts, from the words that its own synonyms exchange.

If many concepts have both "renal X" and "kidney X", and few pairs of concepts differ by just
that, then any name with the one word may also be written with the other.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations

from crmt.text import spelling

_WORD = re.compile(r"[^\W_]+")
_LEAST_CONCEPTS = 3
_LEAST_ODDS = 3
"""Of the exchange keeping the concept, against its leading to another."""
_MOST_WORDS = 6
_LARGEST_FRAME = 200
_SHORTEST_WORD = 3

_Bag = tuple[str, ...]


def name_variants(names: Sequence[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """For names with their concepts: each with one word exchanged, unless that is a name too."""
    stem = cache(lambda word: spelling.stem(spelling.loosen(spelling.fold(word))))
    words = [
        [word for word in _WORD.findall(text) if word.lower() not in spelling.STOP_WORDS]
        for _, text in names
    ]
    bags = [tuple(sorted(map(stem, own))) for own in words]
    counts = Counter(word.lower() for own in words for word in own)
    spelled = {stem(word): word for word, _ in reversed(counts.most_common())}
    exchanges = _exchanges([concept for concept, _ in names], bags)
    taken, made = set(bags), set()
    for (concept, _), own in zip(names, words, strict=True):
        for at, word in enumerate(own if 1 < len(own) <= _MOST_WORDS else ()):
            for other in exchanges.get(stem(word), ()):
                variant = [*own[:at], spelled[other], *own[at + 1 :]]
                bag = tuple(sorted(map(stem, variant)))
                if bag not in taken and (concept, bag) not in made:
                    made.add((concept, bag))
                    yield concept, " ".join(variant)


def _exchanges(concepts: Sequence[int], bags: Sequence[_Bag]) -> dict[str, list[str]]:
    frames: dict[_Bag, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for concept, bag in zip(concepts, bags, strict=True):
        for at, stem in enumerate(bag if 1 < len(bag) <= _MOST_WORDS else ()):
            if len(stem) >= _SHORTEST_WORD and stem.isalpha():
                frames[bag[:at] + bag[at + 1 :]][stem].add(concept)
    same: dict[tuple[str, str], set[int]] = defaultdict(set)
    different: Counter[tuple[str, str]] = Counter()
    for fillers in frames.values():
        for pair in permutations(fillers if len(fillers) <= _LARGEST_FRAME else (), 2):
            if shared := fillers[pair[0]] & fillers[pair[1]]:
                same[pair] |= shared
            else:
                different[pair] += 1
    exchanges = defaultdict(list)
    for pair, shared in same.items():
        if len(shared) >= max(_LEAST_CONCEPTS, _LEAST_ODDS * different[pair]):
            exchanges[pair[0]].append(pair[1])
    return exchanges
