"""Features of tokens as 64-bit keys, and linear weights over them.

A feature is one view of a token, such as its ending, seen from a distance. Views are looked up
once for each distinct word, and all sets share that work. Saved models hold the keys, which
hash the views' names: renaming a view changes their answers.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from crmt.jit.hashing import BASE, key_of
from crmt.jit.types import Array, Floats, Ints, Keys
from crmt.storage.arrays import load_array, save_array
from crmt.text.tokens import NEW_PARAGRAPH, Tokens

_BEYOND_SENTENCE = key_of("beyond the sentence")


class Template(NamedTuple):
    view: str
    distance: int
    """From the token that is tagged to the one that is viewed."""


def templates(**distances: Sequence[int]) -> tuple[Template, ...]:
    return tuple(Template(view, each) for view in distances for each in distances[view])


class Features:
    def __init__(self, arrays: Tokens) -> None:
        tokens, words = arrays.tokens, arrays.words
        self.sentences = arrays.sentences
        self.token_count = len(tokens)
        self._sentence_of = tokens["sentence"].copy()
        # Tokens fall into classes, by word for one. A view has a value for each class.
        self._classes: dict[str, tuple[Ints, int]] = {}
        self._views: dict[str, tuple[str, Keys]] = {}
        self._neighbours: dict[tuple[str, int], Ints] = {}
        self._distinct_keys: dict[Template, tuple[Keys, Ints]] = {}
        self.add_views(tokens["gap"], spacing=np.arange(NEW_PARAGRAPH + 1))
        self.add_views(
            tokens["word"],
            # Punctuation has a stem, but no spelling.
            word=words["folded"] * BASE + words["stem"],
            cased=words["cased"] * BASE + words["stem"],
            case=words["case"],
            root=words["stem"],
            core=np.where(words["core"] < 0, words["stem"], words["stem"][words["core"]]),
            shape=words["shape"],
            last_two=words["affixes"][:, 0],
            last_three=words["affixes"][:, 1],
            last_five=words["affixes"][:, 2],
            first_four=words["affixes"][:, 3],
        )

    def add_views(self, classes: Ints, **views: Array) -> None:
        """Each view gives a value for each number in `classes`, which has one for each token."""
        family = next(iter(views))
        self._classes[family] = classes.astype(np.int32), len(views[family])
        for view, values in views.items():
            self._views[view] = family, np.append(values.astype(np.uint64), _BEYOND_SENTENCE)

    def number(self, wanted: Sequence[Template], tokens: Ints) -> tuple[Keys, Ints]:
        """The keys of the templates, and for each of the tokens the positions of its own."""
        keys, columns, count = [], [], 0
        for template in wanted:
            distinct, by_class = self._keys(template)
            classes = self._around(self._views[template.view][0], template.distance)
            columns.append((by_class[classes[tokens]] + count).astype(np.int32))
            keys.append(distinct)
            count += len(distinct)
        return np.concatenate(keys), np.stack(columns, axis=1)

    def scores(self, wanted: Sequence[Template], weights: "Weights") -> Floats:
        """The sum of the weights of each token's features, by label."""
        tables: dict[tuple[str, int], Floats | int] = defaultdict(int)
        for template in wanted:
            distinct, by_class = self._keys(template)
            source = self._views[template.view][0], template.distance
            tables[source] += weights.of(distinct).take(by_class, axis=0)
        scores = np.zeros((self.token_count, weights.values.shape[1]), np.float32)
        for source, table in tables.items():
            scores += np.take(table, self._around(*source), axis=0)
        return scores

    def _keys(self, template: Template) -> tuple[Keys, Ints]:
        """The template's keys in order, and the position among them of each class's."""
        if template not in self._distinct_keys:
            keys = self._views[template.view][1] ^ key_of(f"{template.view} {template.distance}")
            self._distinct_keys[template] = np.unique(keys, return_inverse=True)
        return self._distinct_keys[template]

    def _around(self, family: str, distance: int) -> Ints:
        """For each token, the class of the one at a distance."""
        if (family, distance) not in self._neighbours:
            classes, beyond = self._classes[family]
            positions = np.arange(self.token_count) + distance
            within = positions.clip(0, max(self.token_count - 1, 0))
            is_near = (within == positions) & (self._sentence_of[within] == self._sentence_of)
            self._neighbours[family, distance] = np.where(is_near, classes[within], beyond)
        return self._neighbours[family, distance]


class Weights(NamedTuple):
    keys: Keys
    """In order."""
    values: Floats
    """By key and label, and then a row of zeros for unknown keys."""

    @classmethod
    def compile(cls, keys: Keys, values: Floats) -> Self:
        used = np.flatnonzero(values.any(axis=1))
        used = used[np.argsort(keys[used])]
        return cls(keys[used], np.pad(values[used], ((0, 1), (0, 0))))

    def of(self, keys: Keys) -> Floats:
        rows = np.searchsorted(self.keys, keys)
        if len(self.keys):
            rows[self.keys.take(rows, mode="clip") != keys] = len(self.keys)
        return self.values.take(rows, axis=0).astype(np.float32, copy=False)

    def save(self, folder: Path, name: str) -> None:
        save_array(folder, f"{name}.keys", self.keys)
        save_array(folder, f"{name}.weights", self.values)

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        return cls(load_array(folder, f"{name}.keys"), load_array(folder, f"{name}.weights"))
