"""Text as the arrays that the network reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from crmt.baselines.furrer.dictionary import Dictionary
from crmt.baselines.furrer.names import combine_each
from crmt.components.iobes import covered_tokens, simplify, spans_to_tags
from crmt.components.neural.arrays import embedding_rows
from crmt.formats.word2vec import read_word_vectors
from crmt.jit.hashing import NO_KEY
from crmt.jit.types import Floats, Ints, Keys, Mask
from crmt.ontology.index import Index
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED
from crmt.text.words import describe_words

# A token's features. The first three name something; the dictionary gives CONCEPT and MATCH.
WORD, STEM, CONCEPT, MATCH, SHAPE, SETTING = range(6)

_SPELLED_BYTES = 20
_COMMON_VECTORS = 50_000
_VECTOR_SCALE = 0.3


class TokenKeys(NamedTuple):
    """A batch's features as keys, before a vocabulary numbers them."""

    batch: Batch
    keys: Keys
    """By token and feature."""
    matched: Ints
    """The number of each token's concept by the dictionary, or -1."""

    @classmethod
    def of(cls, batch: Batch, is_inserted: Mask, dictionary: Dictionary, index: Index) -> Self:
        tokens, words = batch.tokens, batch.words
        matches = dictionary.matches(batch, index)
        spans, kept = simplify(matches.spans)
        covered, numbers = covered_tokens(spans)
        matched = np.full(len(tokens), -1, np.int32)
        matched[covered] = matches.concepts[kept[numbers]]
        values = np.zeros((len(tokens), SETTING + 1), np.uint64)
        for feature, field in ((WORD, "folded"), (STEM, "stem"), (SHAPE, "shape")):
            values[:, feature] = words[field][tokens["word"]]
        values[covered, CONCEPT] = index.traits["key"][matched[covered]]
        # Where in a match the token lies, and how well that fits its name.
        values[:, MATCH] = 1 + spans_to_tags(len(tokens), spans)
        values[covered, MATCH] += (100 * matches.scores[kept[numbers]]).round().astype(np.uint64)
        values[:, SETTING] = 1 + (tokens["gap"] == GLUED) + 2 * is_inserted
        keys = combine_each(values, np.arange(SETTING + 1, dtype=np.uint64))
        return cls(batch, np.where(values, keys, NO_KEY), matched)


@dataclass(frozen=True)
class Text:
    sentences: Ints
    features: Ints
    """By token and feature, rows of the embedding table."""
    matched: Ints
    groups: Ints
    """Neighbouring tokens with the same number share their scores."""
    words: Ints
    """Each token's row of `spellings` and `vectors`."""
    spellings: Ints
    vectors: Floats


@dataclass(frozen=True)
class Vocabulary:
    """What the members of an ensemble share. Each array of keys is sorted."""

    features: Keys
    labels: Keys
    """The keys of the concepts that the id head has a label for."""
    vector_keys: Keys
    vectors: Floats

    def encode(self, keyed: TokenKeys, groups: Ints) -> Text:
        batch = keyed.batch
        spelled = [word.encode() for word in batch.distinct_words()]
        spellings = np.array(spelled, f"S{_SPELLED_BYTES}").view(np.uint8)
        return Text(
            batch.arrays.sentences,
            embedding_rows(keyed.keys, self.features),
            keyed.matched,
            groups,
            batch.tokens["word"].copy(),
            spellings.reshape(-1, _SPELLED_BYTES),
            self.vectors[embedding_rows(batch.words["folded"][: len(spelled)], self.vector_keys)],
        )

    def save(self, folder: Path) -> None:
        for name, array in vars(self).items():
            save_array(folder, f"joint-{name}", array)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(load_array(folder, f"joint-{name}") for name in cls.__dataclass_fields__))


def pretrained_vectors(path: str | None, batch: Batch) -> tuple[Keys, Floats]:
    """The keys and vectors of the file's first words and of the batch's. NO_KEY has zeros."""
    if path is None:
        return np.array([NO_KEY]), np.zeros((1, 0), np.float16)
    own = {word.lower() for word in batch.distinct_words()}
    words, vectors = read_word_vectors(
        Path(path).expanduser(), lambda rank, word: rank < _COMMON_VECTORS or word.lower() in own
    )
    vectors *= _VECTOR_SCALE / (vectors.std() or 1)
    # Of a word's spellings the first stays, which is the most frequent.
    keys = np.append(NO_KEY, describe_words(words)["folded"][: len(words)])
    keys, rows = np.unique(keys, return_index=True)
    return keys, np.pad(vectors, ((1, 0), (0, 0)))[rows].astype(np.float16)
