"""Training a chain with CRFsuite, and compiling its model file into arrays."""

import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pycrfsuite

from crmt.components.crf import chain
from crmt.components.matches import CHANNELS, CODES
from crmt.jit.tables import make_table, read_only
from crmt.jit.types import Floats, Ints, Keys, Mask, Records
from crmt.text.tokens import Tokens

# The word features that count at each distance from the tag.
_NEAR = (chain.STEM, chain.SHAPE, chain.ENDING, chain.VOCABULARY, chain.HEADWORD, chain.FREQUENCY)
_FEATURES_AT = {-2: (chain.STEM,), -1: _NEAR, 0: range(chain.WORD_FEATURES), 1: _NEAR}
_FEATURES_AT[2] = _FEATURES_AT[-2]
_IMPOSSIBLE = -30.0


class Attributes:
    """Spells a batch's features as the strings that CRFsuite takes.

    A feature of a single document is left out. The model then meets unknown words in training,
    and learns to lean on the dictionary for them.
    """

    def __init__(self, arrays: Tokens, features: Keys, codes: Ints) -> None:
        tokens = arrays.tokens
        self._words = tokens["word"].tolist()
        self._sentences = tokens["sentence"].tolist()
        self._codes = codes.T.tolist()
        keys = np.where(np.isin(features, _widespread(tokens, features)), features, 0).tolist()
        self._by_word = {
            distance: [[f"w {distance} {row[k]:x}" for k in kinds if row[k]] for row in keys]
            for distance, kinds in _FEATURES_AT.items()
        }

    def of(self, start: int, end: int) -> list[list[str]]:
        return [self._of_token(i) for i in range(start, end)]

    def _of_token(self, i: int) -> list[str]:
        attributes = []
        for distance, by_word in self._by_word.items():
            source = i - distance
            if 0 <= source < len(self._words) and self._sentences[source] == self._sentences[i]:
                attributes += by_word[self._words[source]]
                if abs(distance) <= chain.CODE_REACH:
                    codes = enumerate(self._codes[source])
                    attributes += [f"c {distance} {k} {code}" for k, code in codes if code]
        return attributes


def _widespread(tokens: Records, features: Keys) -> Keys:
    first = np.full(len(features), np.iinfo(np.int32).max)
    last = np.full(len(features), -1)
    np.minimum.at(first, tokens["word"], tokens["document"])
    np.maximum.at(last, tokens["word"], tokens["document"])
    keys, numbers = np.unique(features, return_inverse=True)
    earliest, latest = np.full(len(keys), first.max(initial=0)), np.full(len(keys), -1)
    np.minimum.at(earliest, numbers.reshape(features.shape), first[:, None])
    np.maximum.at(latest, numbers.reshape(features.shape), last[:, None])
    widespread: Keys = keys[earliest < latest] if last.max(initial=0) else keys
    return widespread


def stretches(arrays: Tokens, kept: Mask) -> Iterator[tuple[int, int]]:
    """The runs of kept tokens, cut at sentences."""
    changes = np.flatnonzero(kept[1:] != kept[:-1]) + 1
    for start, end in pairwise(np.union1d(changes, arrays.sentences).tolist()):
        if kept[start]:
            yield start, end


def train_chain(trainer: pycrfsuite.Trainer, *, without_group: int = -1) -> chain.Chain:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.crfsuite")
        trainer.train(str(path), holdout=without_group)
        return compile_chain(path)


def compile_chain(path: Path) -> chain.Chain:
    tagger = pycrfsuite.Tagger()
    with tagger.open(str(path)):
        model = tagger.info()
    by_key: dict[int, Floats] = {}
    by_code = np.zeros((CHANNELS, CODES, 2 * chain.CODE_REACH + 1, len(chain.TAGS)), np.float32)
    for (attribute, tag), weight in model.state_features.items():
        kind, distance, *name = attribute.split()
        if kind == "c":
            weights = by_code[int(name[0]), int(name[1])]
        else:
            blank = np.zeros((2 * chain.WORD_REACH + 1, len(chain.TAGS)), np.float32)
            weights = by_key.setdefault(int(name[0], 16), blank)
        weights[int(distance) + len(weights) // 2, chain.TAGS.index(tag)] = weight

    transitions = np.zeros((len(chain.TAGS), len(chain.TAGS)))
    for (before, after), weight in model.transitions.items():
        transitions[chain.TAGS.index(before), chain.TAGS.index(after)] = weight
    for number, tag in enumerate(chain.TAGS):
        if tag not in model.labels:
            transitions[:, number] = _IMPOSSIBLE
    words = np.array([(key, _less_outside(w)) for key, w in by_key.items()], chain.WEIGHT)
    return chain.Chain(make_table(words), read_only(_less_outside(by_code)), read_only(transitions))


def _less_outside(weights: Floats) -> Floats:
    relative: Floats = weights[..., 1:] - weights[..., :1]
    return relative
